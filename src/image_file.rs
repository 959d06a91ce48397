//! Sets of images and their labels, from IDX files (as MNIST ships) and NumPy's `.npy` files, gzipped or not.
//!
//! ```
//! use qualm::image_file::{is_image_file, read_images, read_labels};
//!
//! let folder = tempfile::tempdir()?;
//! let (images, labels) = (folder.path().join("images.idx"), folder.path().join("labels.txt"));
//! std::fs::write(&images, [0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 2, 0, 255, 255, 0])?;
//! std::fs::write(&labels, "right\nleft\n")?;
//!
//! assert!(is_image_file(&images));
//! let images = read_images(&images)?;
//! assert_eq!((images.count, images.height, images.width, images.channels), (2, 1, 2, 1));
//! assert_eq!(read_labels(&labels, images.count)?.names, ["left", "right"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::path::Path;

use crate::table::source::array::{Array, Kind, Layout};
use crate::table::source::stream::{self, Stream};
use crate::table::{Classes, Error, Problem, limits, read_classes};

/// Grey, grey with alpha, colour, or colour with alpha.
const MOST_CHANNELS: usize = 4;

/// Images of one size.
#[derive(Clone, Debug, PartialEq)]
pub struct Images {
    /// Values from 0 to 255, as `[image][row][column][channel]`.
    pub pixels: Vec<u8>,
    /// The number of images.
    pub count: usize,
    /// Rows in each image.
    pub height: usize,
    /// Columns in each image.
    pub width: usize,
    /// Values in each pixel.
    pub channels: usize,
}

/// Whether `path` is an array of three or more dimensions. Pipes are not looked into, and give `false`.
pub fn is_image_file(path: impl AsRef<Path>) -> bool {
    let layout = |path| Layout::read(&mut Stream::open(path)?);
    stream::is_file(path.as_ref()) && layout(path.as_ref()).is_ok_and(|layout| layout.shape.len() >= 3)
}

/// Reads an array of shape n×h×w, n×h×w×c or n×c×h×w, with values from 0 to 255 or floats from 0 to 1.
pub fn read_images(path: impl AsRef<Path>) -> Result<Images, Error> {
    load_images(path.as_ref()).map_err(|problem| problem.in_file(path.as_ref()))
}

/// Reads the classes of `count` images from an IDX or `.npy` vector, or from text with one label a line.
pub fn read_labels(path: impl AsRef<Path>, count: usize) -> Result<Classes, Error> {
    load_labels(path.as_ref(), count).map_err(|problem| problem.in_file(path.as_ref()))
}

fn load_images(path: &Path) -> Result<Images, Problem> {
    let mut stream = Stream::open(path)?;
    let layout = Layout::read(&mut stream)?;
    let axes = axes(&layout.shape)?;
    // A grey image has no fourth axis: one channel, to which no stride applies.
    let [count, height, width, channels] = axes.map(|axis| layout.shape.get(axis).copied().unwrap_or(1));
    limits::check(height.max(width) as u64, limits::IMAGE_SIDE, "pixels along the side of an image")?;
    let array = layout.load(stream.bytes)?;
    let strides = axes.map(|axis| array.strides.get(axis).copied().unwrap_or(0));
    let scale = scale(&array)?;

    let mut pixels = Vec::with_capacity(array.element_count());
    for image in 0..count {
        for row in 0..height {
            for column in 0..width {
                let pixel = image * strides[0] + row * strides[1] + column * strides[2];
                let values = (0..channels).map(|channel| array.get(pixel + channel * strides[3]));
                pixels.extend(values.map(|value| (value * scale + 0.5) as u8));
            }
        }
    }
    Ok(Images { pixels, count, height, width, channels })
}

/// The axes of the image, the row, the column and the channel.
fn axes(shape: &[usize]) -> Result<[usize; 4], Problem> {
    let fault = match *shape {
        [_, _, _] => return Ok([0, 1, 2, 3]),
        [_, first, _, last] => match (first <= MOST_CHANNELS, last <= MOST_CHANNELS) {
            (false, true) => return Ok([0, 1, 2, 3]),
            (true, false) => return Ok([0, 2, 3, 1]),
            (true, true) if first == 1 && last == 1 => return Ok([0, 1, 2, 3]),
            (true, true) => "could have its channels first or last",
            (false, false) => "has no axis of 1 to 4 channels",
        },
        _ => "is not n×h×w, n×h×w×c or n×c×h×w",
    };
    Err(Problem::Unsupported(format!("as images, an array of shape {shape:?} {fault}")))
}

/// The factor that takes the array's values to the range 0 to 255.
fn scale(array: &Array) -> Result<f64, Problem> {
    // Resampling leaves values a rounding error outside their range.
    const SLACK: f64 = 1e-3;
    let mut greatest = 0.0_f64;
    for value in (0..array.element_count()).map(|offset| array.get(offset)) {
        if !(-SLACK..=255.0 + SLACK).contains(&value) {
            return Err(Problem::Unsupported(format!(
                "pixels must be from 0 to 1 or 0 to 255, but one is {value}"
            )));
        }
        greatest = greatest.max(value);
    }
    Ok(if array.layout.kind == Kind::Float && greatest <= 1.0 + SLACK { 255.0 } else { 1.0 })
}

fn load_labels(path: &Path, count: usize) -> Result<Classes, Problem> {
    let copy = stream::copy_if_pipe(path)?;
    let path = copy.as_ref().map_or(path, |copy| copy.path());
    // A word on the first line could be a header or a label. The number of images tells which.
    let classes = read_classes(path, Some(0))?;
    let classes = if classes.labels.len() == count + 1 { read_classes(path, None)? } else { classes };
    match classes.labels.len() {
        found if found == count => Ok(classes),
        found => Err(Problem::Unsupported(format!("it has {found} labels for {count} images"))),
    }
}
