use qualm::metrics::{
    ClassificationRows, ClassificationSummary, Intervals, NoveltyRows, NoveltySummary, RegressionRows,
    RegressionSummary,
};

use super::*;

fn page(rows: usize, task: Task) -> Result<String> {
    let novelty = NoveltyRows { scores: &vec![0.5; rows], flags: &vec![false; rows], unfamiliar: None };
    let loss = |step| CurvePoint { step, training: 1.0 / (step + 1) as f64, held_out: f64::NAN };
    let report = Report {
        model: "<model>",
        data: "<data>",
        caveats: &[],
        lines: Some(&Vec::from_iter((1000..).take(rows))),
        training: &Vec::from_iter((0..rows as u64).map(loss)),
        task,
        novelty: Novelty { rows: novelty, summary: &NoveltySummary::new(novelty)? },
    };
    report.html()
}

/// Targets spread evenly over (−1, 1), all predicted as 0 with the same 90% interval.
fn regression_page(count: usize, half_width: f64) -> Result<String> {
    let rows = RegressionRows {
        targets: &Vec::from_iter((0..count).map(|row| (2 * row + 1) as f64 / count as f64 - 1.0)),
        medians: &vec![0.0; count],
        intervals: Intervals {
            level: 0.9,
            lower: &vec![-half_width; count],
            upper: &vec![half_width; count],
        },
        other_intervals: &[],
        quantiles: &[],
    };
    let summary = &RegressionSummary::new(rows)?;
    page(count, Task::Regression(vec![Regression { name: "<y>", rows, summary }]))
}

#[test]
fn the_headline_says_how_the_intervals_did() -> Result<()> {
    let cases = [
        (1000, 0.9, "keep their promise"),
        (1000, 0.8, "miss too often"),
        (1000, 0.99, "are on the safe side"),
        (1, 0.0, "cannot be judged on so few rows"),
    ];
    for (rows, half_width, claim) in cases {
        let headline = format!("<h1>The 90% intervals for &lt;y&gt; {claim}.</h1>");
        assert!(regression_page(rows, half_width)?.contains(&headline), "{claim}");
    }
    assert!(regression_page(10, f64::INFINITY)?.contains("<h1>Too few rows were fitted"));
    Ok(())
}

#[test]
fn the_page_stays_small_for_many_rows() -> Result<()> {
    let page = regression_page(200_000, 0.9)?;
    assert!(page.len() < 200_000, "{} bytes", page.len());
    assert!(page.contains("200,000 rows"));
    Ok(())
}

#[test]
fn a_confident_mistake_is_listed_by_its_line_with_names_escaped() -> Result<()> {
    let rows = ClassificationRows {
        classes: &["<cat>".to_owned(), "<dog>".to_owned()],
        labels: &[0, 1, 0],
        probabilities: &[1.0, 0.0, 0.0, 1.0, 0.1, 0.9],
        uncertainties: &[0.0, 0.0, 0.2],
        sets: &[true, false, false, true, true, true],
        level: 0.9,
    };
    let page =
        page(3, Task::Classification(Classification { rows, summary: &ClassificationSummary::new(rows)? }))?;
    assert!(page.contains("<td>1002</td><td>&lt;cat&gt;</td><td>&lt;dog&gt;</td><td>90.0%</td>"));
    assert!(["<cat>", "<model>", "<data>"].iter().all(|name| !page.contains(name)));
    Ok(())
}

#[test]
fn a_novelty_model_leads_with_novelty() -> Result<()> {
    assert!(page(100, Task::Novelty)?.contains("<h1>The rows look like the training data.</h1>"));
    Ok(())
}
