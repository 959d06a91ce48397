//! `qualm evaluate`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use qualm::metrics::{
    ClassificationRows, ClassificationSummary, Intervals, NoveltyRows, NoveltySummary, Quantiles,
    RegressionRows, RegressionSummary,
};
use qualm::model::Model;
use qualm::table::{Dialect, OpenOptions, Targets};
use qualm::{Classifier, Device, Regressor, Rows, is_novel};
use serde_json::{Value, json};

use crate::flags::{DeviceFlag, DialectFlags, check_output};
use crate::input::{Block, SavedModel, Source};
use crate::report::{self, CurvePoint, Report, Task};

/// Levels at which coverage is given beside the one asked for.
const OTHER_LEVELS: [f64; 5] = [0.5, 0.8, 0.9, 0.95, 0.99];
/// Evenly spaced quantiles that stand for a whole distribution in the CRPS.
const CRPS_QUANTILES: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A model from `qualm fit`
    model: PathBuf,
    /// Rows with their targets, or images; best, ones that the model was not fitted on
    data: PathBuf,
    /// The images' classes
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The level of the intervals or sets
    #[arg(long, default_value_t = 0.95)]
    level: f64,
    /// Rows or images that ought to be novel, to measure how well they are told apart
    #[arg(long, value_name = "FILE")]
    unfamiliar: Option<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    /// Also write a page with the verdict, charts and the rows that deserve a look
    #[arg(long, value_name = "OUT.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    dialect: DialectFlags,
}

struct Evaluation<'a> {
    saved: &'a SavedModel,
    device: Device,
    source: Source,
    level: f64,
    model_path: &'a Path,
    report: Option<&'a Path>,
    json: bool,
    unfamiliar: Option<Vec<f64>>,
    /// Of the rows so far.
    novelty: Vec<f64>,
    lines: Vec<u64>,
    /// Rows whose class is missing, or is one that the model does not know.
    left_out: usize,
}

pub fn run(
    Args { model, data, labels, level, unfamiliar, json, report, device, dialect }: Args,
) -> Result<()> {
    if let Some(report) = &report {
        check_output(
            report,
            [&model, &data].into_iter().chain(&labels).chain(&unfamiliar).map(PathBuf::as_path),
        )?;
    }
    let saved = SavedModel::load(&model)?;
    let (device, dialect) = (device.open_for(saved.work_for(&data))?, Dialect::from(dialect));
    let source = |path, labels, with_targets| Source {
        path,
        labels,
        options: OpenOptions { keep: Vec::new(), with_targets, dialect: dialect.clone() },
    };
    let unfamiliar =
        unfamiliar.map(|path| novelty_of(&saved, &device, &source(path, None, false))).transpose()?;
    let source = source(data, labels, !saved.schema.targets.is_empty());
    let mut evaluation = Evaluation {
        saved: &saved,
        device,
        source,
        level,
        model_path: &model,
        report: report.as_deref(),
        json,
        unfamiliar,
        novelty: Vec::new(),
        lines: Vec::new(),
        left_out: 0,
    };
    match &saved.model {
        Model::Regressor(model) => evaluation.regression(model),
        Model::Classifier(model) => evaluation.classification(model),
        Model::Certificates(_) => {
            evaluation.novelty = novelty_of(&saved, &evaluation.device, &evaluation.source)?;
            evaluation.conclude(Task::Novelty, json!({ "rows": evaluation.novelty.len() }), String::new())
        }
    }
}

fn novelty_of(saved: &SavedModel, device: &Device, source: &Source) -> Result<Vec<f64>> {
    let mut all = Vec::new();
    saved.for_each_block(source, |block| {
        let mut novelty = saved.model.novelty(device, block.rows)?;
        saved.revise_novelty(device, &block, &mut novelty)?;
        all.extend(novelty.into_iter().map(f64::from));
        Ok(())
    })?;
    Ok(all)
}

impl Evaluation<'_> {
    /// `predict` returns a block's novelty, and which of its rows it kept.
    fn read(&mut self, mut predict: impl FnMut(&Block) -> Result<(Vec<f32>, Vec<usize>)>) -> Result<()> {
        self.saved.for_each_block(&self.source, |block| {
            let (mut novelty, kept) = predict(&block)?;
            self.saved.revise_novelty(&self.device, &block, &mut novelty)?;
            self.novelty.extend(kept.iter().map(|&row| f64::from(novelty[row])));
            self.left_out += novelty.len() - kept.len();
            self.lines.extend(kept.iter().filter_map(|&row| block.batch.lines.get(row)));
            Ok(())
        })?;
        ensure!(!self.novelty.is_empty(), "{} has no rows with a known target", self.source.path.display());
        Ok(())
    }

    fn regression(&mut self, model: &Regressor) -> Result<()> {
        let (mut predictor, count, level) = (model.predictor(&self.device), model.target_count(), self.level);
        let no_rows = Rows::new(&[0f32; 0], self.saved.model.columns());
        let levels: Vec<f64> = OTHER_LEVELS
            .into_iter()
            .filter(|&level| predictor.predict(no_rows, level, &[]).is_ok())
            .collect();
        let even = (0..CRPS_QUANTILES).map(|index| (index as f64 + 0.5) / CRPS_QUANTILES as f64);
        let taus: Vec<f64> =
            even.chain(levels.iter().flat_map(|level| [0.5 - level / 2.0, 0.5 + level / 2.0])).collect();

        // For each target: its true values, medians, lower and upper ends, and quantiles.
        let mut columns = vec![vec![Vec::new(); 4 + taus.len()]; count];
        self.read(|block| {
            let Targets::Numbers(truth) = &block.batch.targets else {
                anyhow::bail!("a regressor is evaluated on a table with its targets")
            };
            let all = predictor.predict(block.rows, level, &taus)?;
            for (index, values) in
                [truth, &all.median, &all.lower, &all.upper].into_iter().chain(&all.quantiles).enumerate()
            {
                columns.iter_mut().enumerate().for_each(|(target, columns)| {
                    columns[index].extend(values.iter().skip(target).step_by(count))
                });
            }
            Ok((all.novelty, (0..block.rows.len()).collect()))
        })?;

        let spreads: Vec<(Vec<Quantiles>, Vec<Intervals>)> = columns
            .iter()
            .map(|columns| {
                let (even, ends) = columns[4..].split_at(CRPS_QUANTILES);
                let intervals = levels.iter().zip(ends.chunks(2)).map(|(&level, ends)| Intervals {
                    level,
                    lower: &ends[0],
                    upper: &ends[1],
                });
                (
                    taus.iter().zip(even).map(|(&tau, values)| Quantiles { tau, values }).collect(),
                    intervals.collect(),
                )
            })
            .collect();
        let rows =
            columns.iter().zip(&spreads).map(|(columns, (quantiles, other_intervals))| RegressionRows {
                targets: &columns[0],
                medians: &columns[1],
                intervals: Intervals { level, lower: &columns[2], upper: &columns[3] },
                other_intervals,
                quantiles,
            });
        let summaries = rows.clone().map(RegressionSummary::new).collect::<Result<Vec<_>, _>>()?;
        let names = self.saved.schema.target_names();
        let named = || names.iter().copied().zip(&summaries);
        let figures = match &summaries[..] {
            [summary] => json!(summary),
            _ => {
                json!({ "targets": named().map(|(name, summary)| (name, json!(summary))).collect::<Value>() })
            }
        };
        let text = named().map(|(name, summary)| format!("{name}\n\n{summary}\n")).collect();
        let chapters =
            named().zip(rows).map(|((name, summary), rows)| report::Regression { name, rows, summary });
        self.conclude(Task::Regression(chapters.collect()), figures, text)
    }

    fn classification(&mut self, model: &Classifier) -> Result<()> {
        let (mut predictor, classes, level) = (model.predictor(&self.device), model.classes(), self.level);
        let (mut labels, mut probabilities, mut uncertainties, mut sets) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        self.read(|block| {
            let Targets::Classes(truth) = &block.batch.targets else {
                anyhow::bail!("a classifier is evaluated on rows with their classes")
            };
            let all = predictor.predict(block.rows, level)?;
            let kept: Vec<usize> = (0..block.rows.len()).filter(|&row| truth.labels[row].is_some()).collect();
            labels.extend(truth.labels.iter().flatten().map(|&class| class as usize));
            for &row in &kept {
                probabilities.extend_from_slice(all.probabilities_of(row));
                uncertainties.push(all.uncertainty[row]);
                sets.extend_from_slice(&all.sets[row * classes.len()..][..classes.len()]);
            }
            Ok((all.novelty, kept))
        })?;
        let rows = ClassificationRows {
            classes,
            labels: &labels,
            probabilities: &probabilities,
            uncertainties: &uncertainties,
            sets: &sets,
            level,
        };
        let summary = ClassificationSummary::new(rows)?;
        self.conclude(
            Task::Classification(report::Classification { rows, summary: &summary }),
            json!(summary),
            format!("{summary}\n"),
        )
    }

    /// Adds novelty to a task's figures, writes the report and prints the result.
    fn conclude(&self, task: Task, mut figures: Value, text: String) -> Result<()> {
        let flags: Vec<bool> = self.novelty.iter().map(|&novelty| is_novel(novelty as f32)).collect();
        let rows =
            NoveltyRows { scores: &self.novelty, flags: &flags, unfamiliar: self.unfamiliar.as_deref() };
        let summary = NoveltySummary::new(rows)?;
        let mut caveats = Vec::new();
        if self.saved.was_fitted_on(&self.source.path) {
            caveats.push(
                "These are the rows that the model was fitted on, so the figures flatter it.".to_owned(),
            );
        }
        if self.left_out > 0 {
            caveats.push(format!(
                "{} rows were left out: their class is missing, or unknown to the model.",
                self.left_out
            ));
            figures["left_out_rows"] = json!(self.left_out);
        }
        crate::input::warn(caveats.clone());
        if let Some(path) = self.report {
            let point = |at: &qualm::train::Measurement| CurvePoint {
                step: at.step.into(),
                training: at.training.into(),
                held_out: at.held_out.into(),
            };
            let [model, data] = [self.model_path, &self.source.path]
                .map(|path| path.file_name().unwrap_or_default().to_string_lossy());
            let training: Vec<_> = self.saved.model.report().history.iter().map(point).collect();
            let lines = (!self.lines.is_empty()).then_some(&self.lines[..]);
            Report {
                model: &model,
                data: &data,
                caveats: &caveats,
                lines,
                training: &training,
                task,
                novelty: report::Novelty { rows, summary: &summary },
            }
            .save(path)?;
            eprintln!("wrote {}", path.display());
        }
        if let (Some(figures), Value::Object(novelty)) = (figures.as_object_mut(), json!(summary)) {
            figures.extend(novelty);
        }
        if self.json { crate::print(figures) } else { crate::print(format!("{text}{summary}")) }
    }
}
