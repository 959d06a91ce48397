//! `qualm fit`

mod args;
mod summary;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use qualm::model::{Model, ModelFile, Precision};
use qualm::table::{self, Classes, ReadOptions, Targets};
use qualm::{
    CertificateOptions, Certificates, Classifier, ClassifierOptions, Labels, Regressor, RegressorOptions,
    Rows, Training, image_file,
};

pub use args::Args;
use args::{Method, Task};
use summary::Summary;

use crate::flags::{announce, check_output};
use crate::input::{fingerprint, image_rows, warn};

pub fn run(args: Args) -> Result<()> {
    let started = Instant::now();
    let Args { data, labels, target, output, task, json, f16, resume, device, columns, method, dialect } =
        args;
    let [checkpoint, partial] = ["checkpoint", "partial"].map(|suffix| output.with_added_extension(suffix));
    let inputs = || [data.as_path()].into_iter().chain(labels.as_deref());
    check_output(&output, inputs())?;
    let extension = output.extension().unwrap_or_default().to_ascii_lowercase();
    let is_table =
        ["csv", "tsv", "gz", "xls", "xlsx", "parquet", "npy"].iter().any(|table| extension == *table);
    ensure!(
        !is_table || !output.is_file(),
        "{} looks like data, and -o names the model file to write",
        output.display()
    );
    // An output such as /dev/null has no place for a checkpoint beside it.
    let checkpoint = (output.is_file() || !output.exists()).then_some(checkpoint);
    if let Some(checkpoint) = &checkpoint {
        [checkpoint, &partial].into_iter().try_for_each(|path| check_output(path, inputs()))?;
        ensure!(
            !resume || checkpoint.exists(),
            "there is nothing to resume: {} does not exist",
            checkpoint.display()
        );
        ensure!(
            resume || !checkpoint.exists(),
            "{} holds an unfinished fit; go on with --resume, or delete it",
            checkpoint.display()
        );
    }
    let device = device.open()?;
    let training = Training {
        checkpoint: checkpoint.clone(),
        resume,
        half_precision: f16,
        on_progress: Some(crate::progress::listener(true)?),
        ..method.training()
    };

    let (model, schema, described) = if image_file::is_image_file(&data) {
        ensure!(
            target.is_empty() && task != Some(Task::Regress),
            "{} holds images, which take --labels and are classified",
            data.display()
        );
        ensure!(columns.are_unset(), "images have no columns to name");
        let images = image_file::read_images(&data)?;
        let targets = match task {
            Some(Task::Novelty) => Targets::None,
            _ => {
                let path =
                    labels.context("give the images' classes with --labels, or pass --task novelty")?;
                Targets::Classes(image_file::read_labels(path, images.count)?)
            }
        };
        (fit(&device, image_rows(&images), targets, training, &method)?, None, Vec::new())
    } else {
        ensure!(
            labels.is_none() || !data.exists(),
            "--labels goes with images; name a table's column with --target"
        );
        let (targets, ignore) = match task {
            Some(Task::Novelty) => (Vec::new(), [columns.ignore, target].concat()),
            _ => (target, columns.ignore),
        };
        ensure!(
            !targets.is_empty() || task == Some(Task::Novelty) || !data.exists() && data.as_os_str() != "-",
            "name the column to predict with --target, or pass --task novelty"
        );
        let options = ReadOptions {
            targets,
            task: task
                .map(|task| if task == Task::Classify { table::Task::Classify } else { table::Task::Regress })
                .filter(|_| task != Some(Task::Novelty)),
            ignore,
            categorical: columns.categorical,
            numeric: columns.numeric,
            time: columns.time,
            group: columns.group,
            dialect: dialect.into(),
        };
        let table = table::read(&data, &options)?;
        warn(table.warnings);
        let training = Training { groups: table.groups, times: table.time, ..training };
        (
            fit(&device, Rows::new(&table.features, table.width), table.targets, training, &method)?,
            Some(table.schema),
            table.summary,
        )
    };

    // An unfinished model never replaces one that is there.
    let is_unfinished = model.report().interrupted;
    let output = if is_unfinished && output.is_file() { partial } else { output };
    let file = ModelFile {
        model,
        annotations: serde_json::json!({ "schema": schema, "training_file": fingerprint(&data) }),
    };
    file.save(&output, if f16 { Precision::Half } else { Precision::Single })?;
    if let Some(checkpoint) = checkpoint.filter(|checkpoint| !is_unfinished && checkpoint.exists()) {
        std::fs::remove_file(&checkpoint).with_context(|| {
            format!("the model is saved, but {} could not be removed", checkpoint.display())
        })?;
    }
    let summary = Summary {
        model: &file.model,
        schema: schema.as_ref(),
        columns: &described,
        seconds: started.elapsed().as_secs_f64(),
        output: &output,
    };
    if json { crate::print(summary.json()) } else { crate::print(summary) }
}

fn fit(
    device: &qualm::Device,
    inputs: Rows,
    targets: Targets,
    training: Training,
    method: &Method,
) -> Result<Model> {
    ensure!(method.solver.is_none() || targets == Targets::None, "--solver is for --task novelty");
    Ok(match targets {
        Targets::Numbers(values) => {
            ensure!(
                !method.has_class_flags(),
                "--loss, --evidence, --kl-weight and --shift are for classification"
            );
            let targets = Rows::new(&values, (values.len() / inputs.len().max(1)).max(1));
            Model::Regressor(Regressor::fit(
                device,
                inputs,
                targets,
                &RegressorOptions { training, plain: method.paper },
            )?)
        }
        Targets::Classes(Classes { names, labels }) => {
            ensure!(
                !method.paper,
                "--paper is for regression; its classifier is --loss squared --evidence relu --kl-weight 1"
            );
            let options = ClassifierOptions {
                training,
                objective: method.objective(),
                convolutions: None,
                max_shift: method.shift,
            };
            Model::Classifier(Classifier::fit(device, inputs, &Labels { names, classes: labels }, &options)?)
        }
        Targets::None => {
            ensure!(
                !method.shapes_a_network(),
                "--task novelty trains no network; of the training flags it takes --seed and --solver"
            );
            let device = device.for_work((inputs.len() * inputs.columns() * inputs.columns()) as f64);
            announce(&device);
            let options =
                CertificateOptions { training, solver: method.solver.unwrap_or_default(), count: None };
            Model::Certificates(Certificates::fit(&device, inputs, &options)?)
        }
    })
}
