//! Labels, probabilities and prediction sets.

use anyhow::Result;
use maud::{Markup, html};
use qualm::metrics::text::{Table, level, number, percent};
use qualm::metrics::{ClassificationRows, ClassificationSummary, most_probable};

use super::Chapter;
use super::parts::{self, Places, count, highest};
use super::verdict::{Finding, Grade, allowance};
use crate::picture::style::{BLUE, ORANGE};
use crate::picture::{Axis, Chart, Mark};

/// A calibration error that is worth a warning, beyond what chance gives.
const NOTABLE_GAP: f64 = 0.03;

pub struct Classification<'a> {
    pub rows: ClassificationRows<'a>,
    pub summary: &'a ClassificationSummary,
}

impl Classification<'_> {
    pub(super) fn chapter(&self, places: Places) -> Result<Chapter> {
        let ClassificationSummary { rows, level: promised, coverage, .. } = *self.summary;
        let (predicted, confidences) = most_probable(self.rows.probabilities, self.rows.classes.len())?;
        let sets = Finding::of_coverage(&format!("The {} sets", level(promised)), promised, coverage, rows);
        Ok(Chapter {
            findings: [self.accuracy(), sets, self.honesty()]
                .into_iter()
                .chain(self.neglected_class())
                .collect(),
            figures: parts::figures(&self.summary.figures()),
            sections: html! { (self.calibration()) (self.predictions(&predicted)) },
            notable_rows: self.confident_mistakes(&predicted, &confidences, places),
        })
    }

    fn accuracy(&self) -> Finding {
        let ClassificationSummary { accuracy, baseline_accuracy, .. } = *self.summary;
        let (right, baseline) = (percent(accuracy), percent(baseline_accuracy));
        let grade = if accuracy > baseline_accuracy { Grade::Good } else { Grade::Warning };
        let claim = match grade {
            Grade::Good => format!("The model labels {right} of rows correctly."),
            _ => format!("At {right}, the labels are no better than a guess."),
        };
        Finding::new(
            grade,
            claim,
            format!("Always answering with the commonest class would get {baseline} right."),
        )
    }

    fn honesty(&self) -> Finding {
        let ClassificationSummary { rows, accuracy, calibration_error, ref reliability, .. } = *self.summary;
        let over_rows = |term: fn(f64, f64) -> f64| {
            reliability.iter().map(|bin| term(bin.rows as f64, bin.confidence)).sum::<f64>() / rows as f64
        };
        let confidence = over_rows(|rows, confidence| rows * confidence);
        // Even an honest model's bins are off by about a standard error each.
        let chance = over_rows(|rows, confidence| (rows * confidence * (1.0 - confidence)).max(0.0).sqrt());
        let (grade, claim) = match calibration_error - chance {
            ..NOTABLE_GAP => (Grade::Good, "The confidences can be taken at face value."),
            _ if confidence > accuracy => (Grade::Warning, "The model is surer than it should be."),
            _ => (Grade::Note, "The model is less sure than it could be."),
        };
        let [confidence, accuracy] = [confidence, accuracy].map(percent);
        Finding::new(
            grade,
            claim,
            format!("On average it is {confidence} sure, and right {accuracy} of the time."),
        )
    }

    fn neglected_class(&self) -> Option<Finding> {
        let promised = self.summary.level;
        // Among many classes one will look bad by chance, hence twice the allowance.
        let (class, coverage) = (self.summary.by_class.iter())
            .filter_map(|class| Some((class, class.coverage?)))
            .filter(|(class, coverage)| {
                class.rows >= 10 && *coverage < promised - 2.0 * allowance(promised, class.rows)
            })
            .min_by(|a, b| a.1.total_cmp(&b.1))?;
        let evidence = format!("They held it in {} of its {}.", percent(coverage), count(class.rows, "row"));
        Some(Finding::new(
            Grade::Warning,
            format!("The sets often leave out the class {}.", class.class),
            evidence,
        ))
    }

    fn calibration(&self) -> Markup {
        let ClassificationSummary { rows, reliability, risk_coverage, .. } = self.summary;
        let mut honesty = parts::diagonal_chart("Accuracy by confidence", "confidence", "right");
        for bin in reliability {
            let radius = 2.5 + 6.0 * (bin.rows as f64 / *rows as f64).sqrt();
            honesty =
                honesty.mark(Mark::Dots(vec![(bin.confidence, bin.accuracy)], radius, BLUE.faded(0.85)));
        }
        let risks: Vec<_> = risk_coverage.iter().map(|point| (point.coverage, point.risk)).collect();
        let x = Axis::covering("rows answered, surest first", [0.0, 1.0]).in_percent();
        let y = Axis::covering("wrong", risks.iter().map(|&(_, risk)| risk).chain([0.0, 0.01])).in_percent();
        let risk = Chart::new("Risk against coverage", x, y)
            .mark(Mark::down_to(0.0, risks.clone(), BLUE.faded(0.12)))
            .mark(Mark::Line(risks, BLUE.stroke(2.0)));
        html! {
            section {
                h2 { "Calibration" }
                div.pair {
                    (parts::chart(&honesty, "Dots below the line are overconfident. Larger ones are more rows."))
                    (parts::chart(&risk, "The share of mistakes if the most uncertain rows are set aside."))
                }
            }
        }
    }

    fn predictions(&self, predicted: &[usize]) -> Markup {
        let ClassificationRows { labels, uncertainties, .. } = self.rows;
        let uncertainty_if = |right: bool| -> Vec<f64> {
            let rows = (0..labels.len()).filter(|&row| (predicted[row] == labels[row]) == right);
            rows.map(|row| uncertainties[row]).collect()
        };
        let (right, wrong) = (uncertainty_if(true), uncertainty_if(false));
        let sets = [("right", &right[..], BLUE), ("wrong", &wrong[..], ORANGE)];
        let chart = Chart::histogram(
            "Uncertainty",
            Axis::linear("uncertainty u", 0.0, 1.0),
            "share of each kind",
            &sets,
        );
        html! {
            section {
                h2 { "Predictions" }
                div.pair {
                    (parts::chart(&chart, "Wrong answers should come with more uncertainty than right ones."))
                    div { @for table in self.summary.tables() { (parts::table(&table)) } }
                }
            }
        }
    }

    fn confident_mistakes(&self, predicted: &[usize], confidences: &[f64], places: Places) -> Markup {
        let ClassificationRows { classes, labels, uncertainties, .. } = self.rows;
        let wrong = (0..labels.len()).filter(|&row| predicted[row] != labels[row]);
        let rows = highest(wrong, |row| confidences[row]).into_iter().map(|row| {
            let [label, answer] = [labels, predicted].map(|indices| classes[indices[row]].clone());
            [places.of(row), label, answer, percent(confidences[row]), number(uncertainties[row])]
        });
        parts::notable_rows(
            "The most confident mistakes",
            "When the model is this sure, it may be the label that is wrong.",
            &Table::new([places.heading(), "label", "predicted", "confidence", "u"], rows),
        )
    }
}
