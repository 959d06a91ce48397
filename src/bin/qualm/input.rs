//! A saved model, and a file of rows or images read as that model's training file was.

use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, bail, ensure};
use qualm::image_file::{self, Images};
use qualm::model::{Model, ModelFile};
use qualm::table::{Batch, OpenOptions, Schema, Targets};
use qualm::{ImageShape, Rows};

/// Values in a block: a few megabytes, however long the file.
const BLOCK_VALUES: usize = 1 << 18;
/// The least novelty of a row with a category or a gap that training never had.
const UNFAMILIAR: f32 = 2.0;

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
}

/// Some consecutive rows of a file.
pub struct Block<'a> {
    pub rows: Rows<'a>,
    pub batch: &'a Batch,
}

impl Block<'_> {
    /// Raises the novelty of rows whose strangeness was lost in encoding them.
    pub fn mark_unfamiliar(&self, novelty: &mut [f32]) {
        for (novelty, _) in
            novelty.iter_mut().zip(&self.batch.unfamiliar).filter(|(_, unfamiliar)| **unfamiliar)
        {
            *novelty = novelty.max(UNFAMILIAR);
        }
    }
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
        Ok(Self { model, schema, is_for_tables })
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
