//! The loss's gradient by an image's pixels, for saliency and for adversarial steps.

use super::Classifier;
use crate::data::Encoding;
use crate::error::ensure;
use crate::kernel::State;
use crate::network::{Direction, Evaluator, Hidden, Parameters, Pass};
use crate::plan::Plan;
use crate::{Device, Error, Result, Rows};

impl Classifier {
    /// For each image, the gradient of the training loss against its entry of `classes`, by its
    /// pixels scaled to 0..1, in the order of the pixels. Several networks' gradients are summed.
    pub fn pixel_gradient(&self, device: &Device, images: Rows, classes: &[usize]) -> Result<Vec<f32>> {
        let (Encoding::Pixels(shape), Some(ensemble)) = (&self.core.encoding, &self.core.ensemble) else {
            return Err(Error::Data("the model was not fitted on images".into()));
        };
        self.core.encoding.check(images)?;
        let are_known =
            classes.len() == images.len() && classes.iter().all(|&class| class < self.classes.len());
        ensure!(are_known, Data, "each image needs the index of one of the model's classes");

        let device = device.for_work(2.0 * images.len() as f64 * self.core.work_per_row(1));
        let capacity = Evaluator::capacity_for(&device, Some(ensemble), shape.values(), 3, images.len());
        let mut plan = Plan::new(ensemble.members.len());
        let state = State::allocate(&mut plan);
        let parameters = Parameters::allocate(&mut plan, &ensemble.architecture);
        let pass = Pass::allocate(&mut plan, &parameters, capacity, Direction::ToInputs, Hidden::default());
        let head = pass.head(&mut plan, 1, 1.0);
        let routine =
            plan.routine(pass.forward_and_backward(state, &self.objective.loss(self.classes.len(), 0), head));
        let mut program = device.load(plan)?;
        for (network, weights) in ensemble.members.iter().enumerate() {
            program.write(network, parameters.all, &parameters.pack(weights))?;
        }

        let stored_channels = pass.deltas[0].columns() / (shape.height * shape.width);
        let mut gradient = vec![0.0; images.len() * shape.values()];
        for (block, (classes, gradient)) in
            classes.chunks(capacity).zip(gradient.chunks_mut(capacity * shape.values())).enumerate()
        {
            let rows = block * capacity..block * capacity + classes.len();
            program.write_all(pass.inputs(), &self.core.encoding.encode_all(images, rows, shape.values()))?;
            program
                .write_all(head.targets, &classes.iter().map(|&class| class as f32).collect::<Vec<_>>())?;
            program.run(routine, 1)?;
            for deltas in program.read_all(pass.deltas[0])? {
                let deltas = deltas.chunks(stored_channels).flat_map(|pixel| &pixel[..shape.channels]);
                gradient.iter_mut().zip(deltas).for_each(|(total, delta)| *total += delta);
            }
        }
        Ok(gradient)
    }
}
