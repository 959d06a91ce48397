//! `qualm evaluate --report`: one self-contained page, whose size does not grow with the rows.

mod classification;
mod novelty;
mod parts;
mod regression;
#[cfg(test)]
mod tests;
mod training;
mod verdict;

use std::path::Path;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use classification::Classification;
pub use novelty::Novelty;
use parts::{Places, count};
pub use regression::Regression;
pub use training::CurvePoint;
use verdict::Finding;

/// Everything on the page. Each summary must have been made from the rows beside it.
pub struct Report<'a> {
    /// The names of the model file and the data file.
    pub model: &'a str,
    pub data: &'a str,
    /// What the reader should know before trusting the figures.
    pub caveats: &'a [String],
    /// Each row's line in the data file. Without lines, rows are numbered from 1.
    pub lines: Option<&'a [u64]>,
    /// May be empty.
    pub training: &'a [CurvePoint],
    pub task: Task<'a>,
    pub novelty: Novelty<'a>,
}

pub enum Task<'a> {
    /// One entry for each target.
    Regression(Vec<Regression<'a>>),
    Classification(Classification<'a>),
    /// The model predicts nothing else.
    Novelty,
}

/// What a target, the labels or novelty contributes to each part of the page.
struct Chapter {
    findings: Vec<Finding>,
    figures: Markup,
    sections: Markup,
    notable_rows: Markup,
}

impl Report<'_> {
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(qualm::output::save(path.as_ref(), self.html()?.as_bytes())?)
    }

    fn html(&self) -> Result<String> {
        let places = Places(self.lines);
        let mut chapters = match &self.task {
            Task::Regression(targets) => targets.iter().map(|target| target.chapter(places)).collect(),
            Task::Classification(labels) => vec![labels.chapter(places)?],
            Task::Novelty => Vec::new(),
        };
        chapters.push(self.novelty.chapter(places));
        let caveats: Vec<_> =
            self.caveats.iter().map(|caveat| Finding::new(verdict::Grade::Note, caveat, "")).collect();
        let mut findings: Vec<_> = chapters.iter().flat_map(|chapter| &chapter.findings).collect();
        // Directly under the headline.
        findings.splice(1..1, &caveats);
        let rows = count(self.novelty.rows.scores.len(), "row");

        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.model) " on " (self.data) " · qualm" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body { main {
                    p.source { b { (self.model) } " on " (rows) " of " b { (self.data) } }
                    (verdict::render(&findings))
                    @for chapter in &chapters { (chapter.figures) }
                    (training::section(self.training))
                    @for chapter in &chapters { (chapter.sections) }
                    section {
                        h2 { "Rows that deserve a look" }
                        @for chapter in &chapters { (chapter.notable_rows) }
                    }
                    footer { "Made by qualm " (env!("CARGO_PKG_VERSION")) }
                } }
            }
        };
        Ok(page.into_string())
    }
}
