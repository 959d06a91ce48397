//! A live trainer's plan, and what it reads back.

use super::calibrator::Sample;
use super::options::{LiveOptions, centre_and_spread};
use crate::Result;
use crate::device::Program;
use crate::kernel::{AppendRows, Gather, Levels, State};
use crate::plan::{Matrix, Plan, Routine};
use crate::train::{Recipe, Step};

/// The most training rows that one calibration reads back, to fit certificates on.
const SAMPLE_ROWS: usize = 2048;

#[derive(Clone, Debug)]
pub struct Layout {
    pub step: Step,
    pub appending: AppendRows,
    pub append: Routine,
    pub draw_sample: Routine,
    /// The inputs and the targets of some training rows.
    sample: [Matrix; 2],
}

/// The counters of a program at one moment.
pub struct Counters {
    pub steps: u32,
    pub rows: usize,
    pub training_rows: usize,
}

impl Counters {
    fn new(state: &[f32], cursor: &[f32]) -> Self {
        let state = State::from_values(state);
        Self {
            steps: state.finished[0],
            rows: cursor[1].to_bits() as usize,
            training_rows: state.row_count as usize,
        }
    }
}

/// Splits values that were read back into the matrices that they came from.
fn cut<const N: usize>(mut values: &[f32], matrices: [Matrix; N]) -> [&[f32]; N] {
    matrices.map(|matrix| values.split_off(..matrix.span().len()).unwrap_or_default())
}

impl Layout {
    pub fn allocate(plan: &mut Plan, options: &LiveOptions, recipe: &Recipe) -> Self {
        let format = options.format();
        let ring = plan.matrix(options.ring_rows, format.features + format.targets);
        let step = Step::allocate(plan, recipe, format, ring, true);
        let appending = AppendRows {
            state: step.state,
            cursor: plan.matrix(1, 2),
            count: plan.matrix(1, 1),
            scaling: plan.matrix(2, ring.columns()),
            ring,
            features: format.features as u32,
            classes: options.classes() as u32,
            advance: false,
        };
        let sample = plan.matrix(SAMPLE_ROWS.min(options.ring_rows), format.features);
        let targets = plan.matrix(sample.rows(), format.targets);
        Self {
            append: plan
                .routine(vec![Box::new(appending), Box::new(AppendRows { advance: true, ..appending })]),
            draw_sample: plan.routine(vec![Box::new(Gather {
                inputs: sample,
                targets,
                levels: Levels::None,
                ..step.gather
            })]),
            step,
            appending,
            sample: [sample, targets],
        }
    }

    /// Sets the program to step 0, with an empty ring.
    pub fn reset(&self, program: &mut Program, options: &LiveOptions, recipe: &Recipe) -> Result<()> {
        let (learned, ring) = (self.step.learned(), self.appending.ring);
        program.write(0, learned, &vec![0.0; learned.columns()])?;
        program.write(0, self.step.head.losses, &vec![0.0; recipe.batch_size])?;
        self.step.initialize(program, recipe)?;

        // An empty window draws the first row, so that one must teach nothing.
        let mut blank = vec![0.0; options.inputs.len()];
        blank.resize(ring.columns(), self.appending.missing_target());
        program.write(0, ring, &blank)?;

        let scales = options.ranges().map(centre_and_spread).chain([(0.0, 1.0)]).take(ring.columns());
        let (centres, factors): (Vec<f32>, Vec<f32>) =
            scales.map(|(centre, spread)| (centre as f32, spread.recip() as f32)).unzip();
        program.write(0, self.appending.scaling, &[centres, factors].concat())
    }

    pub fn progress_matrices(&self) -> [Matrix; 3] {
        [self.step.state, self.appending.cursor, self.step.head.losses]
    }

    /// The counters, and the losses' sum.
    pub fn progress(&self, values: &[f32]) -> (Counters, f32) {
        let [state, cursor, losses] = cut(values, self.progress_matrices());
        (Counters::new(state, cursor), losses.iter().sum())
    }

    pub fn sample_matrices(&self) -> [Matrix; 6] {
        let ring = self.appending.ring;
        [
            self.step.state,
            self.appending.cursor,
            self.step.average.all,
            self.sample[0],
            self.sample[1],
            ring.slice(ring.rows() / 8 * 7..ring.rows()),
        ]
    }

    pub fn sample(&self, values: &[f32]) -> Sample {
        let [state, cursor, weights, inputs, targets, reserved] = cut(values, self.sample_matrices());
        let Counters { steps, rows, training_rows } = Counters::new(state, cursor);
        let first = |rows: usize, matrix: Matrix, values: &[f32]| {
            matrix.unpad(&values[..values.len().min(rows * matrix.stride())])
        };
        let rows_with = |inputs: &[f32], targets: &[f32]| {
            let [inputs, targets] = [(inputs, 0), (targets, 1)]
                .map(|(values, index)| values.chunks(self.sample[index].columns()));
            inputs.zip(targets).flat_map(|(inputs, targets)| inputs.iter().chain(targets)).copied().collect()
        };
        Sample {
            steps,
            weights: self.step.average.unpack(weights),
            training: rows_with(
                &first(training_rows, self.sample[0], inputs),
                &first(training_rows, self.sample[1], targets),
            ),
            reserved: first(rows - training_rows, self.appending.ring, reserved),
        }
    }
}
