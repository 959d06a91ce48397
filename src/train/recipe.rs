//! What to train, and the plan for one step of it.

use std::sync::Arc;

use super::RowFormat;
use crate::Result;
use crate::device::Program;
use crate::error::ensure;
use crate::kernel::loss::Loss;
use crate::kernel::{Gather, Head, Levels, Optimizer, State};
use crate::network::{Architecture, Direction, Hidden, Parameters, Pass};
use crate::plan::{Kernels, Matrix, Plan, Routine};

/// What sets one network of a recipe apart from the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NetworkSettings {
    /// For its first weights, its shuffles and its other draws.
    pub seed: u32,
    /// AdamW's peak learning rate.
    pub learning_rate: f32,
    /// AdamW's weight decay.
    pub weight_decay: f32,
}

impl NetworkSettings {
    pub(crate) fn state(&self) -> State {
        State::new(self.seed, self.learning_rate, self.weight_decay)
    }
}

/// Networks of one shape that train side by side.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// Their shape. With `levels`, the last input is the level's.
    pub architecture: Architecture,
    /// Their loss.
    pub loss: Arc<dyn Loss>,
    /// How rows draw quantile levels.
    pub levels: Levels,
    /// Rows in a step.
    pub batch_size: usize,
    /// If set, the learning rate warms up and then falls to zero over this many steps.
    pub anneal_over: Option<u32>,
    /// How much of the weights' running average each step keeps; 0 follows the weights.
    pub average_decay: f32,
    /// The share of hidden dense units that each step drops.
    pub dropout: f32,
    /// Stores the hidden dense units' outputs as f16.
    pub half_activations: bool,
    /// Images move by up to this many pixels each way.
    pub max_shift: u32,
    /// Takes the fused step if the network is dense and, on a GPU, small enough.
    pub fuse: bool,
    /// One entry a network.
    pub networks: Vec<NetworkSettings>,
}

impl Recipe {
    /// One network under plain Adam at 10⁻³.
    pub fn new(architecture: Architecture, loss: impl Loss + 'static, batch_size: usize) -> Self {
        Self {
            architecture,
            loss: Arc::new(loss),
            levels: Levels::None,
            batch_size,
            anneal_over: None,
            average_decay: 0.0,
            dropout: 0.0,
            half_activations: false,
            max_shift: 0,
            fuse: true,
            networks: vec![NetworkSettings { seed: 0, learning_rate: 1e-3, weight_decay: 0.0 }],
        }
    }

    /// Multiply-adds in one step of all its networks.
    pub fn step_work(&self) -> f64 {
        3.0 * self.architecture.multiply_adds() as f64 * self.batch_size as f64 * self.networks.len() as f64
    }

    pub(crate) fn validate(&self, format: RowFormat) -> Result<()> {
        self.architecture.validate()?;
        let inputs = format.features + usize::from(self.levels != Levels::None);
        ensure!(
            inputs == self.architecture.input.values(),
            Setting,
            "the rows give {inputs} inputs, which the network does not take"
        );
        ensure!(
            self.loss.takes_level() == (self.levels != Levels::None),
            Setting,
            "a quantile loss needs `levels`, and no other loss takes them"
        );
        let side = self.architecture.input.height.min(self.architecture.input.width);
        ensure!(
            (self.max_shift as usize) < side,
            Setting,
            "a shift must be less than the image's shorter side, {side}"
        );
        ensure!(
            (0.0..=1.0).contains(&self.average_decay) && format.targets_present > 0.0,
            Setting,
            "the average's decay must be 0 to 1, and some targets present"
        );
        let targets = if self.levels == Levels::None { 1 } else { self.architecture.outputs };
        ensure!(
            format.targets == targets,
            Setting,
            "the rows have {} targets and the loss takes {targets}",
            format.targets
        );
        ensure!(
            self.batch_size > 0 && !self.networks.is_empty(),
            Setting,
            "training takes at least one network and one row a batch"
        );
        ensure!((0.0..=0.95).contains(&self.dropout), Setting, "dropout must be 0 to 0.95");
        for NetworkSettings { learning_rate, weight_decay, .. } in &self.networks {
            ensure!(
                learning_rate.is_finite() && *learning_rate > 0.0,
                Setting,
                "the learning rate must be above 0"
            );
            ensure!(
                weight_decay.is_finite() && *weight_decay >= 0.0,
                Setting,
                "the weight decay must be 0 or more"
            );
        }
        Ok(())
    }
}

/// A recipe's training step within a plan.
#[derive(Clone, Debug)]
pub struct Step {
    /// Each network's [`State`].
    pub state: Matrix,
    /// The weights being trained.
    pub parameters: Parameters,
    /// Their running average.
    pub average: Parameters,
    /// The batch's way through the layers.
    pub pass: Pass,
    /// The loss's matrices.
    pub head: Head,
    /// How the batch is drawn.
    pub gather: Gather,
    /// The splits of the gradient, for consecutive runs of parameters.
    pub gradients: Vec<Matrix>,
    /// One step.
    pub routine: Routine,
}

impl Step {
    /// Lays out a step on rows of that format, which are in `ring` unless that is empty. A step that
    /// is not laid out `on_gpu` can only run on the CPU.
    pub fn allocate(plan: &mut Plan, recipe: &Recipe, format: RowFormat, ring: Matrix, on_gpu: bool) -> Self {
        let state = State::allocate(plan);
        let parameters = Parameters::allocate(plan, &recipe.architecture);
        let stride = parameters.all.quads;
        plan.matrix(3, parameters.all.columns());
        let optimizer = Optimizer {
            state,
            stride,
            warmup_steps: recipe.anneal_over.map_or(0, |steps| steps / 30),
            total_steps: recipe.anneal_over.unwrap_or(1).max(1),
            final_share: if recipe.anneal_over.is_some() { 0.0 } else { 1.0 },
            average_decay: recipe.average_decay,
        };

        let hidden = Hidden { dropout: recipe.dropout, is_half: recipe.half_activations };
        let pass = Pass::allocate(plan, &parameters, recipe.batch_size, Direction::ToParameters, hidden);
        let target_columns = format.targets + usize::from(recipe.levels != Levels::None);
        let head = pass.head(plan, target_columns, 1.0 / (recipe.batch_size as f32 * format.targets_present));
        let gather = Gather {
            state,
            inputs: pass.inputs(),
            targets: head.targets,
            ring,
            features: format.features as u32,
            target_count: format.targets as u32,
            storage: format.storage,
            levels: recipe.levels,
            image_width: recipe.architecture.input.width as u32,
            image_channels: recipe.architecture.input.channels as u32,
            max_shift: recipe.max_shift,
        };
        let mut kernels: Kernels =
            match pass.fused(gather, &recipe.loss, head, on_gpu).filter(|_| recipe.fuse) {
                Some(fused) => vec![Box::new(fused)],
                None => [Box::new(gather) as _]
                    .into_iter()
                    .chain(pass.forward_and_backward(state, &recipe.loss, head))
                    .collect(),
            };
        let (update, gradients) = pass.update(plan, optimizer);
        kernels.extend(update);
        let average = parameters.moved(stride.wrapping_mul(3));
        Self { state, parameters, average, pass, head, gather, gradients, routine: plan.routine(kernels) }
    }

    /// Gives each network its first weights.
    pub fn initialize(&self, program: &mut Program, recipe: &Recipe) -> Result<()> {
        for (network, settings) in recipe.networks.iter().enumerate() {
            let packed = self.parameters.pack(&recipe.architecture.initial_weights(settings.seed));
            program.write(network, self.parameters.all, &packed)?;
            program.write(network, self.average.all, &packed)?;
            program.write(network, self.state, settings.state().values())?;
        }
        Ok(())
    }

    /// The weights, AdamW's moments and the average, as one row.
    pub(crate) fn learned(&self) -> Matrix {
        self.parameters.all.through(self.average.all)
    }
}
