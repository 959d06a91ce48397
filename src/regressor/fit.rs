//! Training and calibrating a regressor.

use std::ops::Range;

use super::grid::Curve;
use super::{
    HeldOutIntervals, KNOTS, MAX_TARGETS, REALTIME_KNOTS, Reaches, Regressor, RegressorOptions, Target,
    TargetScale,
};
use crate::data::{Encoding, Fold, Holdout, Split, hash};
use crate::error::ensure;
use crate::kernel::{Levels, loss::Pinball};
use crate::model::Core;
use crate::train::{Job, Settings};
use crate::{Device, Result, Rows};

/// How much more the tails count in the loss; see [`Pinball`].
const TAIL_WEIGHT: f32 = 0.25;
/// The most rows of one fold that calibrate, and the most scores in all: they go into the file's header.
const MAX_CALIBRATION_ROWS: usize = 50_000;
const MAX_SCORES: usize = 2_000_000;

impl Regressor {
    /// Trains on `inputs` and `targets`, which have a row each for every example, and calibrates on
    /// rows that it holds out. A NaN target is missing, and left out.
    pub fn fit(device: &Device, inputs: Rows, targets: Rows, options: &RegressorOptions) -> Result<Self> {
        let (training, count) = (&options.training, targets.columns());
        inputs.validate("input", false)?;
        targets.validate("target", true)?;
        ensure!(
            inputs.len() == targets.len(),
            Data,
            "there are {} rows of inputs but {} of targets",
            inputs.len(),
            targets.len()
        );
        ensure!(count <= MAX_TARGETS, Data, "a regressor takes up to {MAX_TARGETS} targets, not {count}");
        training.validate(inputs.len())?;

        let target_key = |row| targets.row(row).any(f64::is_finite).then(|| hash(targets.bytes(row)));
        let usable = (0..targets.len()).filter(|&row| targets.row(row).any(f64::is_finite)).count();
        let mut settings = Settings::for_table(usable, false, training);
        if options.plain {
            settings.trial_steps = 0;
        }
        let split = Split::new(&Holdout::new(inputs, &target_key, training), settings.folds)?;

        let known = |column| targets.column(column).filter(|value| value.is_finite());
        let present: Vec<usize> = (0..count).map(|column| known(column).count()).collect();
        if let Some(column) = present.iter().position(|&rows| rows == 0) {
            return Err(crate::Error::Data(format!("target {} has no values", column + 1)));
        }
        let present: usize = present.iter().sum();
        let scale = |column| {
            if options.plain {
                TargetScale::plain(known(column))
            } else {
                TargetScale::adapted(known(column))
            }
        };
        let scales: Vec<TargetScale> = (0..count).map(scale).collect();

        let (levels, tail_weight) =
            if options.plain { (Levels::Uniform, 0.0) } else { (Levels::Tails, TAIL_WEIGHT) };
        let write_targets = |row: usize, values: &mut [f32]| {
            for ((value, target), scale) in values.iter_mut().zip(targets.row(row)).zip(&scales) {
                *value = scale.to_network(target);
            }
        };
        let job = Job {
            inputs,
            encoding: Encoding::standardise(inputs),
            write_targets: &write_targets,
            targets: count,
            targets_present: present as f32 / usable as f32,
            outputs: count,
            loss: &|_| std::sync::Arc::new(Pinball { tail_weight }),
            levels,
            anneal: !options.plain,
            split: &split,
            settings: &settings,
            training,
        };
        let (mut core, device) = job.fit(device)?;
        core.report.missing_targets = targets.len() * count - present;

        let knots = if training.realtime { &REALTIME_KNOTS[..] } else { &KNOTS };
        let mut model = Self::uncalibrated(core, levels, knots, scales);
        model.calibrate(&device, inputs, targets, &split, !options.plain)?;
        Ok(model)
    }

    pub(crate) fn uncalibrated(core: Core, levels: Levels, knots: &[f64], scales: Vec<TargetScale>) -> Self {
        let targets = scales
            .into_iter()
            .map(|scale| Target { scale, reaches: Reaches::Uncalibrated, held_out: None })
            .collect();
        Self { core, levels, knots: knots.to_vec(), targets }
    }

    /// Fits the certificates and, if `conformal`, the intervals, and measures those on the stopping rows.
    pub(crate) fn calibrate(
        &mut self,
        device: &Device,
        inputs: Rows,
        targets: Rows,
        split: &Split,
        conformal: bool,
    ) -> Result<()> {
        self.core.certify(device, inputs, split, Some(self.levels.input(0.5)))?;
        let curves =
            |part: fn(&Fold) -> &Range<usize>| self.held_out_curves(device, inputs, targets, split, part);
        let calibration = curves(|fold| &fold.calibration)?;
        let stopping = if split.folds[0].stopping == split.folds[0].calibration {
            None
        } else {
            Some(curves(|fold| &fold.stopping)?)
        };

        let mut calibrated = self.targets.clone();
        for (column, target) in calibrated.iter_mut().enumerate() {
            let position = |(curve, value): &(Curve, f64)| {
                curve.position_of(target.scale.nearest_output(*value, curve.median))
            };
            if conformal {
                target.reaches = Reaches::new(&calibration[column].iter().map(position).collect::<Vec<_>>());
            }
            target.held_out = target.measure(&stopping.as_ref().unwrap_or(&calibration)[column]);
        }
        self.targets = calibrated;
        self.core.keep_members(split.kept_networks());
        Ok(())
    }

    /// For each target, the curve and the true value of held-out rows, from networks that never saw them.
    fn held_out_curves(
        &self,
        device: &Device,
        inputs: Rows,
        targets: Rows,
        split: &Split,
        part: fn(&Fold) -> &Range<usize>,
    ) -> Result<Vec<Vec<(Curve<'_>, f64)>>> {
        let count = self.targets.len();
        let limit = MAX_CALIBRATION_ROWS.min(MAX_SCORES / count / split.folds.len());
        let mut curves: Vec<Vec<_>> = (0..count).map(|_| Vec::new()).collect();
        for (member, fold) in split.folds.iter().enumerate() {
            let rows = split.sample(part(fold), limit);
            self.core.with_members(member..member + 1).for_each_block(
                device,
                inputs,
                &rows,
                &self.level_inputs(&self.knots),
                |evaluator, block| {
                    let outputs = evaluator.outputs()?;
                    for (index, &row) in rows[block].iter().enumerate() {
                        for (column, value) in
                            targets.row(row).enumerate().filter(|(_, value)| value.is_finite())
                        {
                            let output =
                                |pass: usize| outputs[(pass * evaluator.capacity + index) * count + column];
                            curves[column].push((Curve::new(&self.knots, output), value));
                        }
                    }
                    Ok(())
                },
            )?;
        }
        Ok(curves)
    }
}

impl Target {
    fn measure(&self, rows: &[(Curve, f64)]) -> Option<HeldOutIntervals> {
        let level = 0.95;
        let [below, above] = self.reaches.at(level).ok().filter(|_| !rows.is_empty())?;
        let (mut covered, mut width) = (0.0, 0.0);
        for (curve, value) in rows {
            let [lower, upper] =
                [-below, above].map(|position| self.scale.to_target(curve.value_at(position)));
            covered += f64::from(u8::from((lower..=upper).contains(value)));
            width += (upper - lower) / rows.len() as f64;
        }
        Some(HeldOutIntervals { level, coverage: covered / rows.len() as f64, width: width.min(f64::MAX) })
    }
}
