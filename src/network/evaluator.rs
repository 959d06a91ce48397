//! Running trained networks, and certificates on their layers, a block of rows at a time.

use super::{Direction, Ensemble, Hidden, Parameters, Pass};
use crate::certificates::Detector;
use crate::device::Program;
use crate::error::ensure;
use crate::kernel::State;
use crate::plan::{Kernels, Matrix, Plan, Routine};
use crate::{Device, Result};

/// A NaN that no kernel makes. If it is still there after a run, a driver has dropped that run.
const UNWRITTEN: u32 = 0x7fc5_4321;

/// A loaded program for blocks of up to `capacity` rows.
///
/// A row may take several passes, each with its own last input (a quantile level). Pass p of row r
/// is matrix row `p * capacity + r`, and certificates see the first pass of the first network.
#[derive(Debug)]
pub struct Evaluator {
    program: Program,
    is_on_gpu: bool,
    pub capacity: usize,
    activations: Vec<Matrix>,
    scores: Matrix,
    routines: [Routine; 2],
}

impl Evaluator {
    /// The capacity to ask for when there are `rows` rows to get through.
    pub fn capacity_for(
        device: &Device,
        ensemble: Option<&Ensemble>,
        width: usize,
        passes: usize,
        rows: usize,
    ) -> usize {
        let layers = ensemble.map_or_else(Vec::new, |ensemble| ensemble.architecture.layers());
        let members = ensemble.map_or(1, |ensemble| ensemble.members.len());
        let values =
            members * passes * (width + layers.iter().map(|layer| layer.stored_outputs()).sum::<usize>());
        // A product wants a few hundred rows, even where they overflow the cache.
        let wanted = (device.values_per_pass() / values).max(256 / passes);
        // Half of the memory, for three matrices a layer; and 65,535 tiles of 16 rows, a pixel each.
        let pixels = ensemble
            .map_or(1, |ensemble| ensemble.architecture.input.height * ensemble.architecture.input.width);
        let allowed = (device.max_bytes().min(1 << 30) as usize / (24 * values))
            .min((1 << 17) / passes)
            .min(16 * 65_535 / pixels);
        rows.next_power_of_two().min(wanted).min(allowed).max(1)
    }

    /// With no `ensemble`, the certificates work on `width` inputs alone.
    pub fn new(
        device: &Device,
        ensemble: Option<&Ensemble>,
        width: usize,
        detectors: &[Detector],
        capacity: usize,
        passes: usize,
    ) -> Result<Self> {
        let members = ensemble.map_or(&[][..], |ensemble| &ensemble.members);
        let mut plan = Plan::new(members.len().max(1));
        let state = State::allocate(&mut plan);
        let parameters = ensemble.map(|ensemble| Parameters::allocate(&mut plan, &ensemble.architecture));
        let (forward, activations) = match &parameters {
            Some(parameters) => {
                let pass = Pass::allocate(
                    &mut plan,
                    parameters,
                    capacity * passes,
                    Direction::Forward,
                    Hidden::default(),
                );
                (pass.forward(state), pass.activations)
            }
            None => (Kernels::new(), vec![plan.matrix(capacity, width)]),
        };

        let scores = plan.matrix(detectors.len() * capacity, 2);
        let (mut certify, mut constants) = (Kernels::new(), Vec::new());
        for (index, detector) in detectors.iter().enumerate() {
            let features = activations[detector.layer].slice(0..capacity);
            let scores = scores.slice(index * capacity..(index + 1) * capacity);
            let (kernels, contents) = detector.directions.lay_out(&mut plan, state, features, scores);
            certify.extend(kernels);
            constants.extend(contents);
        }
        let routines = [plan.routine(forward), plan.routine_for_first(certify)];

        let mut program = device.load(plan)?;
        if let Some(parameters) = parameters {
            for (network, weights) in members.iter().enumerate() {
                program.write(network, parameters.all, &parameters.pack(weights))?;
            }
        }
        constants.iter().try_for_each(|(matrix, values)| program.write(0, *matrix, values))?;
        Ok(Self { program, is_on_gpu: device.is_gpu(), capacity, activations, scores, routines })
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> u64 {
        self.program.plan().bytes()
    }

    /// Runs a block of rows, once for each of `levels` as the last input, or once if there are none.
    pub fn run(&mut self, inputs: &mut [f32], levels: &[f32]) -> Result<()> {
        let matrix = self.activations[0];
        for pass in 0..levels.len().max(1) {
            if let Some(&level) = levels.get(pass) {
                inputs.chunks_mut(matrix.columns()).for_each(|row| row[row.len() - 1] = level);
            }
            self.program.write_all(matrix.slice(pass * self.capacity..(pass + 1) * self.capacity), inputs)?;
        }
        let results = self.activations[1..]
            .last()
            .into_iter()
            .chain(Some(&self.scores).filter(|scores| scores.rows > 0));
        for result in results.filter(|_| self.is_on_gpu) {
            self.program.write(0, result.slice(0..1), &vec![f32::from_bits(UNWRITTEN); result.columns()])?;
        }
        self.routines.iter().try_for_each(|&routine| self.program.run(routine, 1))
    }

    /// The mean of the networks' outputs.
    pub fn outputs(&mut self) -> Result<Vec<f32>> {
        let mut members = self.program.read_all(self.activations[self.activations.len() - 1])?;
        confirm(&members[0])?;
        let (share, mut mean) = (1.0 / members.len() as f32, members.swap_remove(0));
        for member in members {
            mean.iter_mut().zip(member).for_each(|(mean, output)| *mean += output);
        }
        mean.iter_mut().for_each(|mean| *mean *= share);
        Ok(mean)
    }

    /// The first network's inputs to a layer, for the block's first rows.
    pub fn features(&mut self, layer: usize, rows: usize) -> Result<Vec<f32>> {
        self.program.read(0, self.activations[layer].slice(0..rows))
    }

    /// For detector d and row r, at `d * capacity + r`: the mean squared certificate and feature.
    pub fn scores(&mut self) -> Result<Vec<[f32; 2]>> {
        let scores = self.program.read(0, self.scores)?;
        confirm(&scores)?;
        Ok(scores.as_chunks().0.to_vec())
    }
}

fn confirm(result: &[f32]) -> Result<()> {
    ensure!(result.first().is_none_or(|first| first.to_bits() != UNWRITTEN), Device, "it dropped some work");
    Ok(())
}
