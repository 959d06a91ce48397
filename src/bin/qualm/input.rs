//! A saved model, and a file of rows or images read as that model's training file was.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, bail, ensure};
use qualm::image_file::{self, Images};
use qualm::model::{Model, ModelFile};
use qualm::table::{Batch, OpenOptions, Schema, Targets};
use qualm::{Device, ImageShape, Rows, is_novel};

/// Values in a block: a few megabytes, however long the file.
const BLOCK_VALUES: usize = 1 << 18;
/// The least novelty of a row with a category or a gap that training never had.
const UNFAMILIAR: f32 = 2.0;
/// Dates within training at which a later row is tried.
const DATES_TRIED: usize = 32;

/// A file's length and the checksum of its start, or null for a pipe.
pub fn fingerprint(path: &Path) -> serde_json::Value {
    let read = || -> std::io::Result<_> {
        let (file, mut start) = (std::fs::File::open(path)?, Vec::new());
        (&file).take(1 << 20).read_to_end(&mut start)?;
        Ok([file.metadata()?.len(), crc32fast::hash(&start).into()])
    };
    serde_json::json!(path.is_file().then(read).and_then(Result::ok))
}

pub fn image_rows(images: &Images) -> Rows<'_> {
    Rows::images(
        &images.pixels,
        ImageShape { height: images.height, width: images.width, channels: images.channels },
    )
}

pub fn warn(warnings: impl IntoIterator<Item = String>) {
    warnings.into_iter().for_each(|warning| eprintln!("warning: {warning}"));
}

pub struct SavedModel {
    pub model: Model,
    pub schema: Schema,
    /// Whether the schema came from a table, so that images cannot stand in for it.
    is_for_tables: bool,
    training_file: serde_json::Value,
}

/// Some consecutive rows of a file.
pub struct Block<'a> {
    pub rows: Rows<'a>,
    pub batch: &'a Batch,
}

/// A file to take through a model.
pub struct Source {
    pub path: PathBuf,
    pub labels: Option<PathBuf>,
    pub options: OpenOptions,
}

impl SavedModel {
    pub fn load(path: &Path) -> Result<Self> {
        let ModelFile { model, annotations } = match ModelFile::load(path) {
            Err(error @ qualm::Error::Model(_)) => bail!("{}: {error}", path.display()),
            loaded => loaded?,
        };
        let (targets, classes) = match &model {
            Model::Regressor(model) => (model.target_count(), None),
            Model::Classifier(model) => (1, Some(model.classes().to_vec())),
            Model::Certificates(_) => (0, None),
        };
        let damaged = || format!("{}: its description of the columns is damaged", path.display());
        let stored: Option<Schema> =
            serde_json::from_value(annotations["schema"].clone()).with_context(damaged)?;
        let is_for_tables = stored.is_some();
        let schema = stored.unwrap_or_else(|| Schema::positional(model.columns(), targets, classes.clone()));
        ensure!(
            schema.width() == model.columns() && schema.targets.len() == targets && schema.classes == classes,
            damaged()
        );
        Ok(Self { model, schema, is_for_tables, training_file: annotations["training_file"].clone() })
    }

    /// Corrects a block's novelty for what the model cannot see of its columns.
    pub fn revise_novelty(&self, device: &Device, block: &Block, novelty: &mut [f32]) -> Result<()> {
        // A row dated after training is only as novel as it would have been on its best date within it.
        let (trends, width) = (self.schema.trend_features(), self.schema.width());
        let features = |row: usize| &block.batch.features[row * width..][..width];
        let is_later =
            |&row: &usize| is_novel(novelty[row]) && trends.iter().any(|&trend| features(row)[trend] >= 1.0);
        let mut later: Vec<usize> = (0..novelty.len()).filter(is_later).collect();
        for step in 1..=DATES_TRIED {
            let mut moved: Vec<f32> = later.iter().flat_map(|&row| features(row)).copied().collect();
            for row in moved.chunks_mut(width) {
                trends.iter().for_each(|&trend| {
                    row[trend] -= if row[trend] >= 1.0 { 2.0 * step as f32 / DATES_TRIED as f32 } else { 0.0 }
                });
            }
            for (&row, then) in later.iter().zip(self.model.novelty(device, Rows::new(&moved, width))?) {
                novelty[row] = novelty[row].min(then);
            }
            later.retain(|&row| is_novel(novelty[row]));
        }
        for (novelty, _) in
            novelty.iter_mut().zip(&block.batch.unfamiliar).filter(|(_, unfamiliar)| **unfamiliar)
        {
            *novelty = novelty.max(UNFAMILIAR);
        }
        Ok(())
    }

    /// Whether a file is, byte for byte, the one that the model was fitted on.
    pub fn was_fitted_on(&self, path: &Path) -> bool {
        !self.training_file.is_null() && fingerprint(path) == self.training_file
    }

    /// Roughly, the multiply-adds to get through a file.
    pub fn work_for(&self, path: &Path) -> f64 {
        let bytes_per_value = if self.is_for_tables { 6.0 } else { 1.0 };
        let values = path.metadata().map_or(0, |metadata| metadata.len()) as f64 / bytes_per_value;
        values / self.schema.inputs.len() as f64 * self.model.work_per_row()
    }

    /// Calls `visit` with each block of a file. A table is read on another thread meanwhile.
    pub fn for_each_block(&self, source: &Source, mut visit: impl FnMut(Block) -> Result<()>) -> Result<()> {
        if image_file::is_image_file(&source.path) {
            return self.visit_images(source, visit);
        }
        ensure!(source.labels.is_none(), "--labels goes with images; a table holds its own target column");
        let width = self.schema.width();
        let outputs = self.schema.classes.as_ref().map_or(self.schema.targets.len(), Vec::len);
        let (sender, batches) = sync_channel(1);
        std::thread::scope(|scope| {
            let reading = scope.spawn(move || -> Result<()> {
                let mut reader = self.schema.open(&source.path, &source.options)?;
                while let Some(batch) =
                    reader.next_batch(BLOCK_VALUES.div_ceil(width + outputs).next_power_of_two())?
                {
                    if sender.send(batch.clone()).is_err() {
                        return Ok(());
                    }
                }
                warn(reader.warnings());
                Ok(())
            });
            batches.into_iter().try_for_each(|batch: Batch| {
                visit(Block { rows: Rows::new(&batch.features, width), batch: &batch })
            })?;
            reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn visit_images(&self, source: &Source, mut visit: impl FnMut(Block) -> Result<()>) -> Result<()> {
        ensure!(
            !self.is_for_tables,
            "{} holds images, and the model was fitted on a table",
            source.path.display()
        );
        ensure!(source.options.keep.is_empty(), "images have no columns to --keep");
        let images = image_file::read_images(&source.path)?;
        let mut batch = Batch::default();
        if let Some(names) = self.schema.classes.as_ref().filter(|_| source.options.with_targets) {
            let path = source.labels.as_ref().context("give the images' classes with --labels")?;
            let (classes, unseen) = image_file::read_labels(path, images.count)?.relabel(names);
            warn(
                (!unseen.is_empty())
                    .then(|| format!("the model does not know the classes {}", unseen.join(", "))),
            );
            batch.targets = Targets::Classes(classes);
        }
        visit(Block { rows: image_rows(&images), batch: &batch })
    }
}
