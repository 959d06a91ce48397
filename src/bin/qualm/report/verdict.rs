//! What the numbers mean, in plain words.

use maud::{Markup, html};
use qualm::metrics::text::{level, percent};

use super::parts::count;

/// With fewer rows than this, chance hides all but gross faults.
const FEW_ROWS: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Grade {
    Good,
    Note,
    Warning,
}

pub struct Finding {
    pub grade: Grade,
    /// One sentence that can stand alone as the page's headline.
    pub claim: String,
    pub evidence: String,
}

impl Finding {
    pub fn new(grade: Grade, claim: impl Into<String>, evidence: impl Into<String>) -> Self {
        Self { grade, claim: claim.into(), evidence: evidence.into() }
    }

    /// Whether `subject`, which is plural, held as many true values as it promised.
    pub fn of_coverage(subject: &str, promised: f64, coverage: f64, rows: usize) -> Self {
        let allowance = allowance(promised, rows);
        let (grade, claim, advice) = match coverage - promised {
            gap if gap < -allowance => {
                (Grade::Warning, "miss too often", " Do not rely on them for data like this.")
            }
            _ if rows < FEW_ROWS => (Grade::Note, "cannot be judged on so few rows", ""),
            gap if gap > allowance => (Grade::Good, "are on the safe side", ""),
            _ => (Grade::Good, "keep their promise", ""),
        };
        let (held, promised, rows) = (percent(coverage), level(promised), count(rows, "row"));
        let evidence =
            format!("They held the truth in {held} of {rows}, and {promised} was promised.{advice}");
        Self::new(grade, format!("{subject} {claim}."), evidence)
    }
}

/// How far a share of `rows` may stray from `expected` without meaning anything: two and a half standard
/// errors, and a point for the model's own calibration, which also came from a sample.
pub fn allowance(expected: f64, rows: usize) -> f64 {
    2.5 * (expected * (1.0 - expected) / rows as f64).sqrt() + 0.01
}

/// The first warning, or else the first finding, as the headline; then the rest.
pub fn render(findings: &[&Finding]) -> Markup {
    let lead = findings.iter().position(|finding| finding.grade == Grade::Warning).unwrap_or(0);
    html! {
        header {
            @if let Some(finding) = findings.get(lead) {
                div.lead.(class(finding)) { h1 { (finding.claim) } p { (finding.evidence) } }
            }
            ul.findings {
                @for (_, finding) in findings.iter().enumerate().filter(|&(index, _)| index != lead) {
                    li.(class(finding)) { b { (finding.claim) } " " (finding.evidence) }
                }
            }
        }
    }
}

fn class(finding: &Finding) -> &'static str {
    match finding.grade {
        Grade::Good => "good",
        Grade::Note => "note",
        Grade::Warning => "warning",
    }
}
