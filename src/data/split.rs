//! Which rows train, which choose the stopping point, and which calibrate.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use rayon::prelude::*;

use super::Rows;
use crate::kernel::random::{derive, permutation, unit_interval};
use crate::{Error, Result, Training};

/// The fewest rows that can be split.
const MIN_ROWS: usize = 10;
/// Calibration rows that a 95% level takes.
const ENOUGH_TO_CALIBRATE: usize = 19;

/// The fewest rows in time order that leave each rolling origin some to stop on.
const ROWS_TO_ROLL: usize = 100;

/// What a split has to respect.
pub struct Holdout<'a> {
    pub inputs: Rows<'a>,
    /// The bits of a row's targets, or `None` if the row is not to be used.
    pub target_key: &'a (dyn Fn(usize) -> Option<u64> + Sync),
    /// Gives every part its share of each distinct `target_key`.
    pub stratify: bool,
    pub groups: Option<&'a [u32]>,
    pub times: Option<&'a [f64]>,
    pub seed: u32,
}

/// Held-out rows, and the networks that train without them.
#[derive(Clone, Debug)]
pub struct Fold {
    /// Wraps around past the end of the order.
    pub training: Range<usize>,
    pub stopping: Range<usize>,
    pub calibration: Range<usize>,
}

/// The usable rows in an order that makes every part a range.
#[derive(Clone, Debug)]
pub struct Split {
    pub order: Vec<u32>,
    pub folds: Vec<Fold>,
}

impl Split {
    /// With one fold, training, stopping and calibration rows are all different. With more, each fold
    /// stops and calibrates the network that the others train, or in time order see [`rolling_origins`].
    pub fn new(holdout: &Holdout, folds: usize) -> Result<Self> {
        let (order, is_boundary) = holdout.arrange();
        let count = order.len();
        let boundaries: Vec<usize> = (1..count).filter(|&position| is_boundary[position]).collect();
        let need = MIN_ROWS.max(folds);
        if count < need {
            return Err(Error::TooFewRows { have: count, need });
        }
        if boundaries.len() < 2 {
            return Err(Error::Data(
                "the rows fall into fewer than 3 groups, so none can be held out".into(),
            ));
        }

        if holdout.times.is_some() && holdout.groups.is_none() && folds > 1 && count >= ROWS_TO_ROLL {
            return Ok(Self { order, folds: rolling_origins(count, folds) });
        }
        let folds = if holdout.times.is_some() && holdout.groups.is_none() { 1 } else { folds };
        let folds = folds.min(boundaries.len() + 1);
        let wanted: Vec<usize> = if folds > 1 {
            (1..folds).map(|fold| fold * count / folds).collect()
        } else {
            let held_out = (count / 4).min(20 * count.isqrt());
            let calibration = (held_out * 2 / 3).max(ENOUGH_TO_CALIBRATE.min(count / 2));
            vec![count - calibration - (held_out / 3).max(1), count - calibration]
        };
        // Each cut moves to a boundary between groups, and leaves one for each cut after it.
        let (mut cuts, mut first_free) = (vec![0], 0);
        for (index, &position) in wanted.iter().enumerate() {
            let before = boundaries.partition_point(|&boundary| boundary <= position).saturating_sub(1);
            let chosen = before.clamp(first_free, boundaries.len() - (wanted.len() - index));
            cuts.push(boundaries[chosen]);
            first_free = chosen + 1;
        }
        cuts.push(count);

        let fold = |cut: &[usize]| Fold {
            training: cut[1]..cut[0] + count,
            stopping: cut[0]..cut[1],
            calibration: cut[0]..cut[1],
        };
        let folds = match folds {
            1 => vec![Fold { training: 0..cuts[1], stopping: cuts[1]..cuts[2], calibration: cuts[2]..count }],
            _ => cuts.windows(2).map(fold).collect(),
        };
        Ok(Self { order, folds })
    }

    /// The networks that the model keeps: all that were cross-validated, or the latest origin's.
    pub fn kept_networks(&self) -> usize {
        if self.folds[0].stopping == self.folds[0].calibration { self.folds.len() } else { 1 }
    }

    /// How many rows one of those does not train on.
    pub fn held_out(&self) -> usize {
        self.folds[..self.kept_networks()].iter().map(|fold| fold.calibration.end - fold.stopping.start).sum()
    }

    /// At most `limit` of the rows at some positions of the order, evenly spread.
    pub fn sample(&self, positions: &Range<usize>, limit: usize) -> Vec<usize> {
        let count = positions.len().min(limit);
        let position = |index: usize| positions.start + index * positions.len() / count;
        (0..count).map(|index| self.order[position(index) % self.order.len()] as usize).collect()
    }
}

/// Folds for rows in time order, latest first. Each network trains up to its origin, from 88% back to
/// 70% of the rows, and is calibrated on what comes after. One stretch of the future says little of
/// the next, since its errors move together; several show how far a forecast really strays.
fn rolling_origins(count: usize, folds: usize) -> Vec<Fold> {
    let fold = |index: usize| {
        let origin = 0.88 - 0.18 * index as f64 / (folds - 1) as f64;
        let [origin, stopped, horizon] =
            [0.0, 0.04, 0.16].map(|later: f64| ((origin + later).min(1.0) * count as f64) as usize);
        Fold { training: 0..origin, stopping: origin..stopped, calibration: stopped..horizon }
    };
    (0..folds).map(fold).collect()
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn distinct(mut keys: Vec<u64>) -> usize {
    keys.par_sort_unstable();
    keys.dedup();
    keys.len()
}

impl<'a> Holdout<'a> {
    pub fn new(
        inputs: Rows<'a>,
        target_key: &'a (dyn Fn(usize) -> Option<u64> + Sync),
        training: &'a Training,
    ) -> Self {
        Self {
            inputs,
            target_key,
            stratify: false,
            groups: training.groups.as_deref(),
            times: training.times.as_deref(),
            seed: training.key(),
        }
    }

    /// The usable rows in order, and for each whether it starts a group.
    fn arrange(&self) -> (Vec<u32>, Vec<bool>) {
        let usable: Vec<u32> =
            (0..self.inputs.len() as u32).filter(|&row| (self.target_key)(row as usize).is_some()).collect();
        let leaders = self.group_leaders(&usable);
        let shuffle = permutation(self.inputs.len() as u32, derive(self.seed, 0x5b11));
        let leader = |row: u32| leaders[row as usize];

        let mut order = usable;
        if let Some(times) = self.times {
            order.par_sort_by(|&a, &b| {
                times[leader(a) as usize]
                    .total_cmp(&times[leader(b) as usize])
                    .then(leader(a).cmp(&leader(b)))
            });
        } else {
            order.par_sort_by_cached_key(|&row| shuffle(leader(row)));
            if self.stratify {
                self.interleave(&mut order, leader);
            }
        }
        let starts =
            (0..order.len()).map(|at| at == 0 || leader(order[at]) != leader(order[at - 1])).collect();
        (order, starts)
    }

    /// Spreads each stratum evenly along the order. A lone row lands among the training rows.
    fn interleave(&self, order: &mut [u32], leader: impl Fn(u32) -> u32) {
        let stratum = |row: u32| (self.target_key)(leader(row) as usize).unwrap_or(0);
        order.sort_by_cached_key(|&row| stratum(row));
        let mut placed = Vec::with_capacity(order.len());
        for rows in order.chunk_by(|&a, &b| stratum(a) == stratum(b)) {
            let mut rank = 0;
            for group in rows.chunk_by(|&a, &b| leader(a) == leader(b)) {
                // Without this jitter the order would be periodic, and every k-th row might miss a class.
                let jitter = 0.5 * f64::from(unit_interval(derive(self.seed, group[0])));
                let place = (rank as f64 + jitter * group.len() as f64) / rows.len() as f64;
                placed.extend(group.iter().map(|&row| (place, row)));
                rank += group.len();
            }
        }
        placed.sort_by(|a, b| a.0.total_cmp(&b.0));
        order.iter_mut().zip(placed).for_each(|(slot, (_, row))| *slot = row);
    }

    /// For each row, the first row of its group. Without given groups, copies of a row make one,
    /// since a copy of a training row is no test of the model. But where inputs are so coarse that
    /// equal rows come up by themselves, new rows will repeat old ones too, and each row stands alone.
    fn group_leaders(&self, usable: &[u32]) -> Vec<u32> {
        let mut leaders: Vec<u32> = (0..self.inputs.len() as u32).collect();
        let input_key = |row: u32| hash(self.inputs.bytes(row as usize));
        let key = |row: u32| match self.groups {
            Some(groups) => groups[row as usize].into(),
            None => hash((input_key(row), (self.target_key)(row as usize))),
        };
        let mut keyed: Vec<(u32, u32, u32)> = usable
            .par_iter()
            .map(|&row| (key(row), row))
            .map(|(key, row)| ((key >> 32) as u32, key as u32, row))
            .collect();
        keyed.par_sort_unstable();
        let same = |a: &(u32, u32, u32), b: &(u32, u32, u32)| (a.0, a.1) == (b.0, b.1);
        let count = keyed.chunk_by(same).count();
        let are_copies = || {
            count >= MIN_ROWS
                && 10 * distinct(usable.par_iter().map(|&row| input_key(row)).collect()) >= 7 * count
        };
        if count < usable.len() && (self.groups.is_some() || are_copies()) {
            for group in keyed.chunk_by(same) {
                group.iter().for_each(|member| leaders[member.2 as usize] = group[0].2);
            }
        }
        leaders
    }
}
