//! The shape of a network, and where its parameters lie on a device.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;
use crate::kernel::LONGEST_REDUCTION;

/// The most layers in a network.
pub const MAX_LAYERS: usize = 64;
/// The most parameters in a network.
pub const MAX_PARAMETERS: usize = 1 << 27;
/// The most values (height × width × channels) in an image or in a convolution's output.
pub const MAX_IMAGE_VALUES: usize = 1 << 24;

/// The size of an image, whose values go row by row with a pixel's channels together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageShape {
    /// Rows of pixels.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// Values in a pixel.
    pub channels: usize,
}

impl ImageShape {
    /// A row of features, as one pixel.
    pub fn flat(features: usize) -> Self {
        Self { height: 1, width: 1, channels: features }
    }

    /// Values in one image.
    pub fn values(self) -> usize {
        self.pixels().saturating_mul(self.channels)
    }

    fn pixels(self) -> usize {
        self.height.saturating_mul(self.width)
    }
}

/// A convolution without padding, with ReLU and 2 × 2 max pooling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filters {
    /// How many filters.
    pub count: usize,
    /// The side of each.
    pub size: usize,
}

/// Convolutions, then dense layers with ReLU, then a linear layer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    /// The input.
    pub input: ImageShape,
    /// The convolutions.
    pub convolutions: Vec<Filters>,
    /// The widths of the hidden dense layers.
    pub hidden: Vec<usize>,
    /// The width of the last layer.
    pub outputs: usize,
}

/// One layer, seen as `units` filters. A dense layer's filters cover its whole input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LayerShape {
    pub units: usize,
    pub input: ImageShape,
    /// The input's channels on a device, where a convolution pads its filters to whole quads.
    pub stored_channels: usize,
    /// The side of a convolution's filters.
    pub size: Option<usize>,
}

impl LayerShape {
    fn taps(&self) -> usize {
        self.size.map_or(self.input.pixels(), |size| size.saturating_mul(size))
    }

    pub fn fan_in(&self) -> usize {
        self.taps().saturating_mul(self.input.channels)
    }

    /// Columns of the weights on a device.
    pub fn stored_fan_in(&self) -> usize {
        self.taps().saturating_mul(self.stored_channels)
    }

    pub fn output(&self) -> ImageShape {
        let pooled =
            |side: usize| self.size.map_or(1, |size| side.saturating_add(1).saturating_sub(size) / 2);
        ImageShape {
            height: pooled(self.input.height),
            width: pooled(self.input.width),
            channels: self.units,
        }
    }

    /// Columns of the outputs on a device.
    pub fn stored_outputs(&self) -> usize {
        self.size.map_or(self.units, |_| self.output().pixels() * self.units.next_multiple_of(4))
    }

    /// The weight's shape in PyTorch.
    pub fn tensor_shape(&self) -> Vec<usize> {
        match self.size {
            Some(size) => vec![self.units, self.input.channels, size, size],
            None => vec![self.units, self.fan_in()],
        }
    }

    /// Where each weight, taken in PyTorch's order (channels before pixels), lies in the device's
    /// matrix (pixels before channels).
    pub fn stored_offsets(self) -> impl Iterator<Item = usize> {
        let (taps, stride) = (self.taps(), self.stored_fan_in().next_multiple_of(4));
        (0..self.units).flat_map(move |unit| {
            (0..self.input.channels).flat_map(move |channel| {
                (0..taps).map(move |tap| unit * stride + tap * self.stored_channels + channel)
            })
        })
    }
}

impl Architecture {
    /// A network without convolutions.
    pub fn dense(inputs: usize, hidden: &[usize], outputs: usize) -> Self {
        Self { input: ImageShape::flat(inputs), convolutions: Vec::new(), hidden: hidden.to_vec(), outputs }
    }

    pub(crate) fn layers(&self) -> Vec<LayerShape> {
        let convolutions = self.convolutions.iter().map(|filters| (filters.count, Some(filters.size)));
        let dense = self.hidden.iter().chain([&self.outputs]).map(|&units| (units, None));
        let (mut input, mut stored_channels) = (self.input, self.input.channels);
        let next = |(units, size): (usize, Option<usize>)| {
            let layer = LayerShape { units, input, stored_channels, size };
            input = layer.output();
            stored_channels = if size.is_some() { units.saturating_add(3) & !3 } else { units };
            layer
        };
        convolutions.chain(dense).map(next).collect()
    }

    /// How many weights and biases it has.
    pub fn parameters(&self) -> usize {
        self.layers().iter().map(|layer| layer.units * (layer.fan_in() + 1)).sum()
    }

    /// Multiply-adds in one row's forward pass.
    pub fn multiply_adds(&self) -> usize {
        let positions = |layer: &LayerShape| layer.size.map_or(1, |_| 4 * layer.output().pixels());
        self.layers().iter().map(|layer| positions(layer) * layer.units * layer.fan_in()).sum()
    }

    /// Refuses a shape that is empty somewhere or past a limit.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            self.convolutions.len() + self.hidden.len() < MAX_LAYERS,
            Setting,
            "a network has at most {MAX_LAYERS} layers"
        );
        for (number, layer) in (1..).zip(self.layers()) {
            let (inputs, units) = (layer.stored_fan_in(), layer.units);
            let backward = layer.size.map_or(units, |_| layer.taps().saturating_mul(units));
            ensure!(
                inputs.min(units) > 0 && inputs.max(backward) <= LONGEST_REDUCTION,
                Setting,
                "layer {number} has {units} units of {inputs} inputs each; both must be 1 to {LONGEST_REDUCTION}"
            );
            ensure!(layer.output().values() > 0, Setting, "the image is too small for convolution {number}");
            ensure!(
                layer.input.values().max(layer.output().values()) <= MAX_IMAGE_VALUES,
                Setting,
                "an image has at most {MAX_IMAGE_VALUES} values, at layer {number} too"
            );
        }
        let parameters = self.parameters();
        ensure!(
            parameters <= MAX_PARAMETERS,
            Setting,
            "{parameters} parameters are more than the limit of {MAX_PARAMETERS}"
        );
        Ok(())
    }
}
