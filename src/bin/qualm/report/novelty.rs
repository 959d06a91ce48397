//! How much the rows look like the training data.

use maud::{Markup, html};
use qualm::metrics::text::{Table, level, number, percent};
use qualm::metrics::{NoveltyRows, NoveltySummary, Separation};

use super::Chapter;
use super::parts::{self, Places, count, highest};
use super::verdict::{Finding, Grade, allowance};
use crate::picture::style::{BLUE, ORANGE};
use crate::picture::{Axis, Chart, Mark, NOVELTY_THRESHOLD};

/// The share of familiar rows that the threshold is set to flag.
const FALSE_ALARMS: f64 = 0.05;

pub struct Novelty<'a> {
    pub rows: NoveltyRows<'a>,
    pub summary: &'a NoveltySummary,
}

impl Novelty<'_> {
    pub(super) fn chapter(&self, places: Places) -> Chapter {
        let NoveltyRows { scores, flags, .. } = self.rows;
        let strangest = highest((0..scores.len()).filter(|&row| flags[row]), |row| scores[row]);
        let strangest = strangest.into_iter().map(|row| [places.of(row), number(scores[row])]);
        Chapter {
            findings: [self.familiarity()]
                .into_iter()
                .chain(self.summary.separation.map(separation))
                .collect(),
            figures: html! {},
            sections: self.section(),
            notable_rows: parts::notable_rows(
                "The most novel rows",
                "These are least like the training data. Look for typos, other units or new kinds of case.",
                &Table::new([places.heading(), "novelty"], strangest),
            ),
        }
    }

    fn familiarity(&self) -> Finding {
        let NoveltySummary { novel_rows, novel_share, .. } = *self.summary;
        // The threshold is itself estimated from few rows, so a small excess is only worth a note.
        let (grade, claim) = match novel_share - allowance(FALSE_ALARMS, self.rows.scores.len()) {
            ..=FALSE_ALARMS => (Grade::Good, "The rows look like the training data."),
            ..=0.1 => (Grade::Note, "Some rows look unlike the training data."),
            _ => (Grade::Warning, "Many rows look unlike the training data."),
        };
        let (flagged, share, usual) = (count(novel_rows, "row"), percent(novel_share), level(FALSE_ALARMS));
        Finding::new(
            grade,
            claim,
            format!("Flagged as novel: {flagged}, or {share}. About {usual} is normal."),
        )
    }

    fn section(&self) -> Markup {
        let mut sets = vec![("these rows", self.rows.scores, BLUE)];
        sets.extend(self.rows.unfamiliar.map(|scores| ("unfamiliar rows", scores, ORANGE)));
        // A few extreme scores must not squeeze the rest into one bar.
        let scores = sets.iter().flat_map(|(_, scores, _)| *scores).map(|score| score.clamp(1e-3, 1e4));
        let x = Axis::logarithmic("novelty", scores.chain([NOVELTY_THRESHOLD]));
        let chart = Chart::histogram("Scores", x, "share of rows", &sets)
            .key("threshold", Mark::guide((NOVELTY_THRESHOLD, 0.0), (NOVELTY_THRESHOLD, 1.0)));
        html! {
            section {
                h2 { "Novelty" }
                div.pair {
                    (parts::chart(&chart, "Rows to the right of the threshold are flagged as novel."))
                    div {
                        p {
                            "Novelty grows as a row looks less like the training data. "
                            "The model's promises hold only for similar data, so treat novel rows with care."
                        }
                        (parts::figures(&self.summary.figures()))
                    }
                }
            }
        }
    }
}

fn separation(Separation { unfamiliar_rows, auroc, fpr_at_95 }: Separation) -> Finding {
    let (grade, claim) = match auroc {
        0.9.. => (Grade::Good, "Novelty tells the unfamiliar rows apart."),
        0.7.. => (Grade::Note, "Novelty tells only some of the unfamiliar rows apart."),
        _ => (Grade::Warning, "Novelty does not tell the unfamiliar rows apart."),
    };
    let (caught, rows) = (percent(1.0 - fpr_at_95), count(unfamiliar_rows, "unfamiliar row"));
    Finding::new(grade, claim, format!("At the cost of 5% false alarms it catches {caught} of {rows}."))
}
