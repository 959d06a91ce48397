//! The experiments of Sensoy, Kaplan and Kandemir (2018).

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use qualm::classifier::Objective;
use qualm::image_file::{Images, read_images, read_labels};
use qualm::metrics::{self, text::percent};
use qualm::table::Classes;
use qualm::{Classification, Classifier, ClassifierOptions, Device, Labels, Training};

use super::save;
use crate::input::image_rows;
use crate::picture::digits::{Attack, Entropy, Pair, Rejection, Rotation};

const NAMES: [&str; 4] = ["rotation", "entropy", "rejection", "attack"];
/// Test images that are attacked.
const ATTACKED: usize = 2000;

#[derive(clap::Args)]
pub struct Args {
    /// The folder with MNIST's four files, gzipped or not
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Other images of that size, such as notMNIST's, or their folder [default: the test digits with shuffled quarters]
    #[arg(long, value_name = "FILE")]
    unfamiliar: Option<PathBuf>,
    /// Passes over the training images, for each of the two networks
    #[arg(long, default_value_t = 6, value_name = "N")]
    epochs: usize,
}

/// MNIST's files go by `train-images-idx3-ubyte.gz`, `train-images.idx3-ubyte` and the like.
fn find(folder: &Path, prefix: &str) -> Result<PathBuf> {
    let entries =
        std::fs::read_dir(folder).with_context(|| format!("cannot open the folder {}", folder.display()))?;
    let matches = entries.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    matches
        .map(|entry| entry.path())
        .filter(|path| path.is_file())
        .min()
        .with_context(|| format!("{} has no {prefix} file", folder.display()))
}

fn read_part(folder: &Path, part: &str) -> Result<(Images, Classes)> {
    let images = read_images(find(folder, &format!("{part}-images"))?)?;
    let classes = read_labels(find(folder, &format!("{part}-labels"))?, images.count)?;
    ensure!(images.height == images.width && images.channels == 1, "the demo takes square grey images");
    ensure!(
        classes.names.iter().map(|name| name.parse()).eq((0..10).map(Ok::<u8, _>)),
        "the {part} labels are not the digits 0 to 9"
    );
    ensure!(classes.labels.iter().all(Option::is_some), "some {part} labels are missing");
    Ok((images, classes))
}

/// Other pixels of the same shape.
fn like(images: &Images, pixels: Vec<u8>) -> Images {
    Images {
        count: pixels.len() / (images.height * images.width),
        pixels,
        height: images.height,
        width: images.width,
        channels: 1,
    }
}

/// Turns an image anticlockwise about its centre, with bilinear sampling.
fn rotate(image: &[u8], side: usize, degrees: f64) -> Vec<u8> {
    let ((sin, cos), centre) = (degrees.to_radians().sin_cos(), (side - 1) as f64 / 2.0);
    let sample = |index: usize| {
        let (x, y) = ((index % side) as f64 - centre, (index / side) as f64 - centre);
        let (x, y) = (centre + cos * x - sin * y, centre + sin * x + cos * y);
        let corners = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)]
            .map(|(right, down)| (x.floor() + right, y.floor() + down));
        let inside = corners.into_iter().filter(|&(u, v)| u.min(v) >= 0.0 && u.max(v) < side as f64);
        let weighted = inside.map(|(u, v)| {
            (1.0 - (x - u).abs()) * (1.0 - (y - v).abs()) * f64::from(image[v as usize * side + u as usize])
        });
        weighted.sum::<f64>().round() as u8
    };
    (0..side * side).map(sample).collect()
}

/// Swaps each image's opposite quarters: the same strokes, and no digit.
fn scramble(images: &Images) -> Images {
    let side = images.width;
    let source = |index: usize| (index / side + side / 2) % side * side + (index % side + side / 2) % side;
    like(
        images,
        images
            .pixels
            .chunks(side * side)
            .flat_map(|image| (0..side * side).map(|index| image[source(index)]))
            .collect(),
    )
}

fn entropies(prediction: &Classification) -> Vec<f64> {
    prediction
        .probabilities
        .chunks(10)
        .map(|row| -row.iter().map(|p| p * p.max(1e-300).ln()).sum::<f64>())
        .collect()
}

fn hits(prediction: &Classification, truth: &[usize]) -> Vec<bool> {
    truth.iter().enumerate().map(|(row, &class)| prediction.class(row) == class).collect()
}

fn mean(values: impl IntoIterator<Item: Into<f64>, IntoIter: ExactSizeIterator>) -> f64 {
    let values = values.into_iter();
    (values.len() as f64).recip() * values.map(Into::into).sum::<f64>()
}

fn pair<T>(both: &[Vec<T>; 2]) -> Pair<&[T]> {
    Pair { softmax: &both[0], evidential: &both[1] }
}

/// The softmax network and then the evidential one.
struct Rivals<'a> {
    models: [Classifier; 2],
    device: &'a Device,
    test: Images,
    truth: Vec<usize>,
    folder: &'a Path,
}

pub fn run(args: Args, device: &Device, seed: u64, folder: &Path) -> Result<()> {
    NAMES.iter().try_for_each(|name| super::check(folder, name))?;
    let ((train, classes), (test, test_classes)) =
        (read_part(&args.data, "train")?, read_part(&args.data, "t10k")?);
    let unfamiliar = match args.unfamiliar {
        Some(path) if path.is_dir() => read_images(find(&path, "t10k-images")?)?,
        Some(path) => read_images(path)?,
        None => scramble(&test),
    };
    ensure!(
        image_rows(&unfamiliar).columns() == image_rows(&train).columns(),
        "the unfamiliar images have another size than the digits"
    );

    let labels = Labels { names: classes.names, classes: classes.labels };
    let fit = |objective, name| -> Result<Classifier> {
        eprintln!("training the {name} network");
        let training = Training {
            seed,
            epochs: Some(args.epochs),
            on_progress: Some(crate::progress::listener(false)?),
            ..Training::default()
        };
        Ok(Classifier::fit(
            device,
            image_rows(&train),
            &labels,
            &ClassifierOptions { training, objective, ..Default::default() },
        )?)
    };
    let models = [fit(Objective::Softmax, "softmax")?, fit(Objective::default(), "evidential")?];
    let rivals = Rivals {
        models,
        device,
        test,
        truth: test_classes.labels.iter().flatten().map(|&class| class as usize).collect(),
        folder,
    };
    let findings = [rivals.familiarity(&unfamiliar)?, rivals.rotation()?, rivals.attack()?];
    crate::print(format!("\n{}", findings.join("\n")))
}

impl Rivals<'_> {
    fn predict(&self, images: &Images) -> Result<[Classification; 2]> {
        let [softmax, evidential] =
            self.models.each_ref().map(|model| model.predict(self.device, image_rows(images), 0.95));
        Ok([softmax?, evidential?])
    }

    fn familiarity(&self, unfamiliar: &Images) -> Result<String> {
        let (known, unknown) = (self.predict(&self.test)?, self.predict(unfamiliar)?);
        let [familiar, unfamiliar] = [&known, &unknown].map(|both| both.each_ref().map(entropies));
        save(
            &Entropy { familiar: pair(&familiar), unfamiliar: pair(&unfamiliar) }.picture(),
            self.folder,
            NAMES[1],
        )?;

        let correct = known.each_ref().map(|prediction| hits(prediction, &self.truth));
        let [softmax, evidential] =
            [0, 1].map(|index| metrics::risk_coverage(&known[index].uncertainty, &correct[index]));
        save(&Rejection { curves: pair(&[softmax?, evidential?]) }.picture(), self.folder, NAMES[2])?;

        let [softmax, evidential] = correct.map(|correct| percent(mean(correct)));
        let [softmax_entropy, evidential_entropy] = unfamiliar.map(mean);
        let novel = percent(mean(unknown[1].novelty.iter().map(|&novelty| qualm::is_novel(novelty))));
        Ok(format!(
            "Test accuracy: softmax {softmax}, evidential {evidential}.\n\
             Mean entropy on unfamiliar images, of at most 2.30: softmax {softmax_entropy:.2}, evidential {evidential_entropy:.2}. \
             The certificates flag {novel} of them."
        ))
    }

    fn rotation(&self) -> Result<String> {
        let side = self.test.width;
        let ones: Vec<&[u8]> = self
            .test
            .pixels
            .chunks(side * side)
            .zip(&self.truth)
            .filter_map(|(image, &class)| (class == 1).then_some(image))
            .collect();
        let uncertainty_at = |degrees: f64| -> Result<Vec<f64>> {
            let turned = like(&self.test, ones.iter().flat_map(|one| rotate(one, side, degrees)).collect());
            Ok(self.models[1].predict(self.device, image_rows(&turned), 0.95)?.uncertainty)
        };
        let (upright, sideways) = (uncertainty_at(0.0)?, uncertainty_at(90.0)?);
        // The one that is drawn is the median in how unsure it leaves the network when on its side.
        let mut ranked: Vec<usize> = (0..ones.len()).collect();
        ranked.sort_by(|&a, &b| sideways[a].total_cmp(&sideways[b]));

        let angles: Vec<f64> = (0..=36).map(|step| f64::from(5 * step)).collect();
        let images: Vec<Vec<u8>> =
            angles.iter().map(|&degrees| rotate(ones[ranked[ranked.len() / 2]], side, degrees)).collect();
        let [softmax, evidential] = self.predict(&like(&self.test, images.concat()))?;
        let probabilities =
            Pair { softmax: &softmax.probabilities[..], evidential: &evidential.probabilities[..] };
        save(
            &Rotation {
                angles: &angles,
                images: &images,
                probabilities,
                uncertainty: &evidential.uncertainty,
            }
            .picture(),
            self.folder,
            NAMES[0],
        )?;
        Ok(format!(
            "Mean u over the {} test ones: {:.3} upright, {:.3} turned by 90°.",
            ones.len(),
            mean(upright),
            mean(sideways)
        ))
    }

    /// The fast gradient sign method: each pixel moves by ε in the direction that raises the loss.
    fn attack(&self) -> Result<String> {
        let truth = &self.truth[..ATTACKED.min(self.truth.len())];
        let clean = like(&self.test, self.test.pixels[..truth.len() * self.test.width.pow(2)].to_vec());
        let epsilons: Vec<f64> = (0..=10).map(|step| f64::from(step) / 20.0).collect();
        let [mut accuracy, mut entropy]: [[Vec<f64>; 2]; 2] = Default::default();
        for (index, model) in self.models.iter().enumerate() {
            let gradient = model.pixel_gradient(self.device, image_rows(&clean), truth)?;
            for epsilon in &epsilons {
                let step =
                    |slope: f32| if slope == 0.0 { 0.0 } else { (255.0 * epsilon).copysign(slope.into()) };
                let pixels = clean
                    .pixels
                    .iter()
                    .zip(&gradient)
                    .map(|(&pixel, &slope)| (f64::from(pixel) + step(slope)).round() as u8);
                let prediction =
                    model.predict(self.device, image_rows(&like(&clean, pixels.collect())), 0.95)?;
                accuracy[index].push(mean(hits(&prediction, truth)));
                entropy[index].push(mean(entropies(&prediction)));
            }
        }
        save(
            &Attack { epsilons: &epsilons, accuracy: pair(&accuracy), entropy: pair(&entropy) }.picture(),
            self.folder,
            NAMES[3],
        )?;
        Ok(format!(
            "Mean entropy under the strongest attack: softmax {:.2}, evidential {:.2}.",
            entropy[0][10], entropy[1][10]
        ))
    }
}
