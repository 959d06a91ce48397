//! `qualm predict`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use qualm::model::Model;
use qualm::table::{OpenOptions, Writer};
use qualm::{Device, Rows, is_novel};

use crate::flags::{DeviceFlag, DialectFlags, check_output};
use crate::input::{Block, SavedModel, Source};

#[derive(clap::Args)]
pub struct Args {
    /// A model from `qualm fit`
    model: PathBuf,
    /// The new rows or images; - for standard input
    data: PathBuf,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "OUT.csv")]
    output: Option<PathBuf>,
    /// How often an interval or a set should hold the truth
    #[arg(long, default_value_t = 0.95)]
    level: f64,
    /// Further quantiles to give, such as 0.1,0.9
    #[arg(long, value_name = "Q,..", value_delimiter = ',')]
    quantiles: Vec<f64>,
    /// Columns of the data to copy in front of the predictions
    #[arg(long, value_name = "COL,..", value_delimiter = ',')]
    keep: Vec<String>,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    dialect: DialectFlags,
}

pub fn run(Args { model, data, output, level, quantiles, keep, device, dialect }: Args) -> Result<()> {
    if let Some(output) = &output {
        check_output(output, [model.as_path(), &data])?;
    }
    let saved = SavedModel::load(&model)?;
    ensure!(
        quantiles.is_empty() || matches!(saved.model, Model::Regressor(_)),
        "--quantiles is for regression models"
    );
    let device = device.open_for(saved.work_for(&data))?;
    let source = Source {
        path: data,
        labels: None,
        options: OpenOptions { keep, with_targets: false, dialect: dialect.into() },
    };
    let job = Job { saved: &saved, source: &source, device: &device, level, quantiles: &quantiles };
    match output {
        Some(path) => qualm::output::write_atomically(&path, |file| job.write(file)),
        None => job.write(&mut std::io::stdout().lock()),
    }
}

struct Job<'a> {
    saved: &'a SavedModel,
    source: &'a Source,
    device: &'a Device,
    level: f64,
    quantiles: &'a [f64],
}

type Csv<'a> = Writer<&'a mut dyn Write>;

fn write_novelty(csv: &mut Csv, novelty: f32) -> std::io::Result<()> {
    csv.f32(novelty)?;
    csv.boolean(is_novel(novelty))
}

impl Job<'_> {
    fn header(&self) -> Vec<String> {
        let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        let targets = self.saved.schema.target_names();
        let for_targets = |columns: Vec<String>| match targets.len() {
            1 => columns,
            _ => targets
                .iter()
                .flat_map(|target| columns.iter().map(move |column| format!("{target}_{column}")))
                .collect(),
        };
        let (before, after) = match &self.saved.model {
            Model::Regressor(_) => (
                for_targets(names(&["median", "lower", "upper"])),
                for_targets(self.quantiles.iter().map(|q| format!("q{q}")).collect()),
            ),
            Model::Classifier(model) => (
                names(&["label", "confidence", "uncertainty", "set"]),
                model.classes().iter().map(|class| format!("p_{class}")).collect(),
            ),
            Model::Certificates(_) => Default::default(),
        };
        [before, names(&["novelty", "novel"]), after].concat()
    }

    /// Streams the file through `predict`, and has `write_row` write each row's cells.
    fn stream<P>(
        &self,
        output: &mut dyn Write,
        mut predict: impl FnMut(Rows) -> qualm::Result<P>,
        novelty: fn(&mut P) -> &mut [f32],
        write_row: impl Fn(&mut Csv, &P, usize) -> std::io::Result<()>,
    ) -> Result<()> {
        // A level out of reach is an error even for a file with no rows.
        predict(Rows::new(&[0f32; 0], self.saved.model.columns()))?;
        let mut csv = Writer::new(output);
        let mut header = Some(self.header());
        let mut write_header =
            |csv: &mut Csv| {
                let Some(header) = header.take() else { return Ok(()) };
                // A kept column that shares its name with a prediction would be mistaken for it.
                let kept =
                    self.source.options.keep.iter().map(|name| {
                        if header.contains(name) { format!("input_{name}") } else { name.clone() }
                    });
                kept.chain(header.clone()).try_for_each(|name| csv.text(&name))?;
                csv.end_row()
            };
        self.saved.for_each_block(self.source, |block: Block| {
            let mut prediction = predict(block.rows)?;
            self.saved.revise_novelty(self.device, &block, novelty(&mut prediction))?;
            write_header(&mut csv)?;
            for row in 0..block.rows.len() {
                block.batch.kept(row).try_for_each(|cell| csv.text(cell))?;
                write_row(&mut csv, &prediction, row)?;
                csv.end_row()?;
            }
            Ok(())
        })?;
        write_header(&mut csv)?;
        Ok(csv.finish()?)
    }

    fn write(&self, output: &mut dyn Write) -> Result<()> {
        match &self.saved.model {
            Model::Regressor(model) => {
                let (mut predictor, count) = (model.predictor(self.device), model.target_count());
                let predict = |rows: Rows| predictor.predict(rows, self.level, self.quantiles);
                self.stream(
                    output,
                    predict,
                    |all| &mut all.novelty,
                    |csv, all, row| {
                        let entries = || row * count..(row + 1) * count;
                        entries()
                            .flat_map(|at| [all.median[at], all.lower[at], all.upper[at]])
                            .try_for_each(|value| csv.f64(value))?;
                        write_novelty(csv, all.novelty[row])?;
                        entries().try_for_each(|at| {
                            all.quantiles.iter().try_for_each(|values| csv.f64(values[at]))
                        })
                    },
                )
            }
            Model::Classifier(model) => {
                let mut predictor = model.predictor(self.device);
                self.stream(
                    output,
                    |rows| predictor.predict(rows, self.level),
                    |all| &mut all.novelty,
                    |csv, all, row| {
                        csv.text(all.label(row))?;
                        csv.f32(all.confidence(row) as f32)?;
                        csv.f32(all.uncertainty[row] as f32)?;
                        csv.text(&all.set(row).collect::<Vec<_>>().join("|"))?;
                        write_novelty(csv, all.novelty[row])?;
                        all.probabilities_of(row)
                            .iter()
                            .try_for_each(|&probability| csv.f32(probability as f32))
                    },
                )
            }
            Model::Certificates(model) => self.stream(
                output,
                |rows| model.score(self.device, rows),
                |all| all,
                |csv, all, row| write_novelty(csv, all[row]),
            ),
        }
    }
}
