//! What `qualm fit` says when it is done.

use std::fmt;
use std::path::Path;

use qualm::metrics::text::{level, number, percent};
use qualm::model::Model;
use qualm::table::{ColumnSummary, Schema};
use serde_json::json;

/// Columns of one description that are named; the rest are counted.
const NAMED_COLUMNS: usize = 12;

pub struct Summary<'a> {
    pub model: &'a Model,
    pub schema: Option<&'a Schema>,
    pub columns: &'a [ColumnSummary],
    pub seconds: f64,
    pub output: &'a Path,
}

fn list(names: &[impl AsRef<str>]) -> String {
    let named = names.iter().take(NAMED_COLUMNS).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > NAMED_COLUMNS {
        format!("{named} and {} more", names.len() - NAMED_COLUMNS)
    } else {
        named
    }
}

impl Summary<'_> {
    fn targets(&self) -> Vec<&str> {
        self.schema.map_or_else(|| vec!["the labels"], Schema::target_names)
    }

    pub fn json(&self) -> serde_json::Value {
        let (task, held_out) = match self.model {
            Model::Regressor(model) => ("regress", json!(model.held_out())),
            Model::Classifier(model) => ("classify", json!(model.held_out())),
            Model::Certificates(_) => ("novelty", json!(null)),
        };
        let mut object = json!(self.model.report());
        object["task"] = json!(task);
        object["targets"] = json!(self.schema.map(Schema::target_names));
        object["columns"] = self
            .columns
            .iter()
            .map(|column| json!({ "name": column.name, "as": column.description }))
            .collect();
        object["held_out"] = held_out;
        object["seconds"] = json!(self.seconds);
        object
    }

    fn write_columns(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut kinds: Vec<(&str, Vec<&str>)> = Vec::new();
        for ColumnSummary { name, description } in self.columns {
            match kinds.iter_mut().find(|(kind, _)| kind == description) {
                Some((_, names)) => names.push(name),
                None => kinds.push((description, vec![name])),
            }
        }
        let mut heading = "columns";
        kinds.iter().try_for_each(|(kind, names)| {
            writeln!(f, "{:<10}{}: {kind}", std::mem::take(&mut heading), list(names))
        })
    }

    fn write_held_out(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.model {
            Model::Regressor(model) => self.targets().iter().zip(model.held_out()).try_for_each(|(name, held_out)| match held_out {
                Some(at) => writeln!(f, "held out  {} intervals for {name} held {} of the true values, and were {} wide on average", level(at.level), percent(at.coverage), number(at.width)),
                None => writeln!(f, "held out  too few rows of {name} for a 95% interval, which takes 19; predict with a lower --level"),
            }),
            Model::Classifier(model) => {
                let at = model.held_out();
                writeln!(f, "held out  {} of labels were right; 95% sets held {}, with {:.2} classes on average", percent(at.accuracy), percent(at.coverage), at.set_size)
            }
            Model::Certificates(_) => writeln!(f, "held out  the threshold flags about 5% of familiar rows as novel"),
        }
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (report, targets) = (self.model.report(), list(&self.targets()));
        match self.model {
            Model::Regressor(_) => writeln!(f, "task      regression: intervals for {targets}")?,
            Model::Classifier(model) => {
                writeln!(f, "task      classification of {targets} as {}", list(model.classes()))?
            }
            Model::Certificates(_) => writeln!(f, "task      novelty: how unlike these rows a new one is")?,
        }
        self.write_columns(f)?;
        let latest = if report.in_time_order { "the latest " } else { "" };
        match report.networks {
            0 | 1 => write!(
                f,
                "rows      {} used; {latest}{} were held out of training",
                report.rows, report.held_out_rows
            )?,
            folds => {
                write!(f, "rows      {} used; each was held out of one of {folds} networks", report.rows)?
            }
        }
        match report.missing_targets {
            0 => writeln!(f)?,
            missing => writeln!(f, "; {missing} missing target values were left out")?,
        }
        let steps = if report.steps > 0 { format!("{} steps, ", report.steps) } else { String::new() };
        writeln!(f, "training  {steps}{:.1} s in all, on {}", self.seconds, report.device)?;
        self.write_held_out(f)?;
        writeln!(f, "saved     {}", self.output.display())?;
        if report.interrupted {
            writeln!(f, "stopped   early; the same command with --resume goes on from here")?;
        }
        Ok(())
    }
}
