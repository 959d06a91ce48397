//! The scheduler: keeps rows and weights on a device and advances by steps.

use super::{Examples, Recipe, Step};
use crate::device::Program;
use crate::kernel::{Gather, Levels, State};
use crate::network::{Direction, Hidden, Pass, Weights};
use crate::plan::{Kernels, Matrix, Plan, Routine};
use crate::{Device, Error, Result};

/// Rows in a batch of the held-out loss.
const HELD_OUT_BATCH: usize = 256;
/// With few held-out rows, each is scored at several quantile levels, to make this many draws.
const LEAST_LEVEL_DRAWS: usize = 1024;

/// Each network's mean loss.
#[derive(Clone, Debug, PartialEq)]
pub struct Losses {
    /// On the batches since the last measurement.
    pub training: Vec<f32>,
    /// Of the averaged weights, on the held-out rows; empty if there are none.
    pub held_out: Vec<f32>,
}

/// The held-out loss, on the same draws every time.
#[derive(Debug)]
struct Validation {
    state: Matrix,
    losses: Matrix,
    batches: u32,
    routine: Routine,
}

/// Networks in training.
///
/// ```
/// use qualm::kernel::{Levels, loss::Pinball};
/// use qualm::network::Architecture;
/// use qualm::train::{Examples, Recipe, RowFormat, Trainer};
///
/// let rows: Vec<f32> = (0..200).flat_map(|i| [i as f32 / 100.0, i as f32 / 50.0]).collect();
/// let examples = Examples::new(RowFormat::floats(1, 1), &rows)?;
/// let architecture = Architecture::dense(2, &[32, 32], 1);
/// let recipe = Recipe { levels: Levels::Tails, ..Recipe::new(architecture, Pinball::default(), 64) };
///
/// let mut trainer = Trainer::new(&qualm::Device::cpu(), &recipe, examples)?;
/// trainer.advance(100)?;
/// let early = trainer.measure()?.training[0];
/// trainer.advance(100)?;
/// assert!(trainer.measure()?.training[0] < early);
/// # Ok::<(), qualm::Error>(())
/// ```
#[derive(Debug)]
pub struct Trainer {
    recipe: Recipe,
    examples: Examples,
    program: Program,
    layout: Step,
    validation: Option<Validation>,
    /// The chunk that the networks' states point into.
    chunk: Option<usize>,
    step: u32,
    measured_at: u32,
}

impl Trainer {
    /// Builds the pipelines, uploads the rows and draws the first weights.
    pub fn new(device: &Device, recipe: &Recipe, examples: Examples) -> Result<Self> {
        recipe.validate(examples.format)?;
        let on_gpu = device.for_work(f64::INFINITY).is_gpu();
        let mut plan = Plan::new(recipe.networks.len());
        let layout = Step::allocate(&mut plan, recipe, examples.format, Matrix::default(), on_gpu);
        let validation = examples
            .held_out
            .as_ref()
            .map(|rows| Validation::allocate(&mut plan, recipe, &layout, rows.longest_window()));

        let mut program = device.load(plan)?;
        layout.initialize(&mut program, recipe)?;
        let mut trainer = Self {
            recipe: recipe.clone(),
            examples,
            program,
            layout,
            validation,
            chunk: None,
            step: 0,
            measured_at: 0,
        };
        trainer.bind_rows()?;
        Ok(trainer)
    }

    /// Steps taken so far.
    pub fn step(&self) -> u32 {
        self.step
    }

    /// Dispatches in one step.
    pub fn dispatches(&self) -> usize {
        self.program.plan().kernels(self.layout.routine).len()
    }

    /// Takes that many steps. How they are divided among calls does not change the result.
    pub fn advance(&mut self, steps: u32) -> Result<()> {
        let end = self.step.saturating_add(steps);
        while self.step < end {
            let run = self.bind_rows()?.min(end - self.step);
            self.program.run(self.layout.routine, run)?;
            self.step += run;
        }
        Ok(())
    }

    /// Binds the chunk whose turn it is, and returns the steps left in that turn.
    fn bind_rows(&mut self) -> Result<u32> {
        let (chunks, turn) =
            (&self.examples.chunks, self.examples.steps_per_chunk(self.recipe.batch_size) as u32);
        let index = (self.step / turn) as usize % chunks.len();
        if self.chunk != Some(index) {
            let chunk = &chunks[index];
            self.program.set_data(&chunk.data)?;
            for (network, settings) in self.recipe.networks.iter().enumerate() {
                // The counters are left alone, as the only evidence of steps that were dropped.
                let state = settings.state().drawing(chunk.window(network), chunk.rows);
                self.program.write(network, self.layout.state.slice(2..4), &state.values()[8..])?;
            }
            self.chunk = Some(index);
        }
        Ok(if chunks.len() == 1 { u32::MAX } else { turn - self.step % turn })
    }

    /// Waits for the device, makes sure that it took every step, and reads the losses.
    pub fn measure(&mut self) -> Result<Losses> {
        self.confirm(self.layout.state, self.step)?;
        let training = self.drain(self.layout.head.losses, self.step - self.measured_at)?;
        self.measured_at = self.step;
        let mut held_out = Vec::new();
        if let (Some(validation), Some(rows)) = (&self.validation, &self.examples.held_out) {
            let Validation { state, losses, batches, routine } = *validation;
            // The start of an epoch, late enough that an annealed loss has its final form.
            let start = (1u32 << 30).next_multiple_of(batches);
            for network in 0..self.recipe.networks.len() {
                self.program.write(
                    network,
                    state,
                    State::default().drawing(rows.window(network), rows.rows).at_step(start).values(),
                )?;
            }
            self.program.set_data(&rows.data)?;
            self.chunk = None;
            self.program.run(routine, batches)?;
            self.confirm(state, start + batches)?;
            held_out = self.drain(losses, batches)?;
        }
        Ok(Losses { training, held_out })
    }

    fn confirm(&mut self, state: Matrix, steps: u32) -> Result<()> {
        self.program.read_all(state)?.iter().try_for_each(|state| State::from_values(state).confirm(steps))
    }

    fn drain(&mut self, losses: Matrix, batches: u32) -> Result<Vec<f32>> {
        let sums = self.program.read_all(losses)?;
        self.program.write_all(losses, &vec![0.0; losses.rows()])?;
        Ok(sums.iter().map(|rows| rows.iter().sum::<f32>() / batches.max(1) as f32).collect())
    }

    /// Each network's averaged weights.
    pub fn weights(&mut self) -> Result<Vec<Weights>> {
        let packed = self.program.read_all(self.layout.average.all)?;
        Ok(packed.iter().map(|packed| self.layout.average.unpack(packed)).collect())
    }

    /// All that the next steps depend on, apart from the step's number.
    pub(super) fn save(&mut self) -> Result<Vec<Vec<f32>>> {
        self.confirm(self.layout.state, self.step)?;
        let (mut learned, losses) =
            (self.program.read_all(self.layout.learned())?, self.program.read_all(self.layout.head.losses)?);
        learned.iter_mut().zip(losses).for_each(|(learned, losses)| learned.extend(losses));
        Ok(learned)
    }

    pub(super) fn restore(&mut self, networks: &[Vec<f32>], step: u32, measured_at: u32) -> Result<()> {
        let (learned, losses) = (self.layout.learned(), self.layout.head.losses);
        let fits = networks.len() == self.recipe.networks.len()
            && networks.iter().all(|values| values.len() == learned.columns() + losses.rows());
        if !fits || measured_at > step {
            return Err(Error::Model("the checkpoint does not fit these networks".into()));
        }
        for (network, values) in networks.iter().enumerate() {
            self.program.write(network, learned, &values[..learned.columns()])?;
            self.program.write(network, losses, &values[learned.columns()..])?;
        }
        self.program.write_all(self.layout.state, State::default().at_step(step).values())?;
        (self.step, self.measured_at, self.chunk) = (step, measured_at, None);
        self.bind_rows().map(drop)
    }
}

impl Validation {
    fn allocate(plan: &mut Plan, recipe: &Recipe, step: &Step, rows: usize) -> Self {
        let draws =
            if recipe.levels == Levels::None { rows } else { rows * LEAST_LEVEL_DRAWS.div_ceil(rows) };
        let most =
            if recipe.architecture.convolutions.is_empty() { HELD_OUT_BATCH } else { recipe.batch_size };
        let batches = draws.div_ceil(most);
        let batch_size = draws.div_ceil(batches).min(most);

        let state = State::allocate(plan);
        let pass = Pass::allocate(plan, &step.average, batch_size, Direction::Forward, Hidden::default());
        let head = pass.head(
            plan,
            step.head.targets.columns(),
            step.head.scale * recipe.batch_size as f32 / batch_size as f32,
        );
        let mut kernels: Kernels = vec![Box::new(Gather {
            state,
            inputs: pass.inputs(),
            targets: head.targets,
            max_shift: 0,
            ..step.gather
        })];
        kernels.extend(pass.forward_and_backward(state, &recipe.loss, head));
        Self { state, losses: head.losses, batches: batches as u32, routine: plan.routine(kernels) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::loss::Softmax;
    use crate::network::Architecture;
    use crate::train::RowFormat;

    #[test]
    fn steps_that_a_driver_dropped_are_noticed() {
        let examples = Examples::new(RowFormat::floats(1, 1), &[0.0, 0.0, 1.0, 1.0]).unwrap();
        let recipe = Recipe::new(Architecture::dense(1, &[], 2), Softmax, 2);
        let mut trainer = Trainer::new(&Device::gpu().unwrap(), &recipe, examples).unwrap();
        trainer.advance(3).unwrap();
        // As if a submit of two steps had been killed and reported complete.
        trainer.step += 2;
        assert!(trainer.measure().unwrap_err().to_string().contains("3 of 5 steps ran"));
    }
}
