//! The pieces that sections are made of.

use maud::{Markup, PreEscaped, html};
use qualm::metrics::text::{Figure, Table};

use crate::picture::{Axis, Chart, Mark, Picture};

const NOTABLE_ROWS: usize = 10;

/// Where each row is in the data file.
#[derive(Clone, Copy)]
pub struct Places<'a>(pub Option<&'a [u64]>);

impl Places<'_> {
    pub fn heading(self) -> &'static str {
        if self.0.is_some() { "line" } else { "row" }
    }

    pub fn of(self, row: usize) -> String {
        self.0.map_or(row as u64 + 1, |lines| lines[row]).to_string()
    }
}

pub fn figures(figures: &[Figure]) -> Markup {
    html! {
        dl.figures {
            @for figure in figures {
                div { dt { (figure.name) } dd.value { (figure.value) } dd { (figure.meaning) } }
            }
        }
    }
}

pub fn chart(chart: &Chart, caption: &str) -> Markup {
    html! { figure { (PreEscaped(Picture::of_chart(chart, 450.0, 340.0).svg())) figcaption { (caption) } } }
}

/// A chart of one share against another that should equal it.
pub fn diagonal_chart(title: &str, x: &str, y: &str) -> Chart {
    let axis = |label| Axis::linear(label, 0.0, 1.0).widened(0.02).in_percent();
    Chart::new(title, axis(x), axis(y)).key("ideal", Mark::guide((0.0, 0.0), (1.0, 1.0)))
}

pub fn table(table: &Table) -> Markup {
    html! {
        div.table tabindex="0" { table {
            thead { tr { @for name in table.header() { th { (name) } } } }
            tbody { @for row in table.rows() { tr { @for cell in row { td { (cell) } } } } }
        } }
    }
}

pub fn notable_rows(title: &str, explanation: &str, rows: &Table) -> Markup {
    html! {
        h3 { (title) }
        @if rows.rows().is_empty() { p { "There are none." } } @else { p { (explanation) } (table(rows)) }
    }
}

/// The few rows with the highest scores, highest first.
pub fn highest(rows: impl Iterator<Item = usize>, score: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut scored: Vec<_> = rows.map(|row| (row, score(row))).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().take(NOTABLE_ROWS).map(|(row, _)| row).collect()
}

/// At most `most` items, evenly spread from the first to the last.
pub fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let kept = items.len().min(most);
    (0..kept).map(|index| items[index * (items.len() - 1) / (kept - 1).max(1)]).collect()
}

/// `1 row`, `12,345 rows`.
pub fn count(number: usize, noun: &str) -> String {
    let mut digits = number.to_string();
    for comma in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(comma, ',');
    }
    format!("{digits} {noun}{}", if number == 1 { "" } else { "s" })
}
