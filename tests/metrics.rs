//! Metrics against outside implementations (`reference/metrics.py`), and on input that has no answer.

use approx::{assert_relative_eq, relative_eq};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qualm::metrics::{
    self, ClassificationRows, ClassificationSummary, Error, Intervals, NoveltyRows, NoveltySummary,
    Quantiles, RegressionRows, RegressionSummary,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

/// Reads from the reference file by JSON pointer.
fn reference<T: DeserializeOwned>(pointer: &str) -> T {
    let file: Value = serde_json::from_str(include_str!("reference/metrics.json")).unwrap();
    T::deserialize(file.pointer(pointer).unwrap()).unwrap()
}

/// Every number in `expected` is at the same place in `found`. NaN serialises as null, and so fails.
fn assert_holds(found: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| assert_holds(&found[key], field, &format!("{path}/{key}")));
        }
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "length of {path}");
            items
                .iter()
                .enumerate()
                .for_each(|(i, item)| assert_holds(&found[i], item, &format!("{path}/{i}")));
        }
        _ => {
            let [found, expected] = [found, expected].map(|value| value.as_f64().unwrap_or(NAN));
            assert!(relative_eq!(found, expected, epsilon = 1e-12), "{path} is {found}, not {expected}");
        }
    }
}

fn names(classes: usize) -> Vec<String> {
    (0..classes).map(|class| format!("class {class}")).collect()
}

#[test]
fn regression_matches_the_reference() {
    let targets: Vec<Option<f64>> = reference("/regression/targets");
    let [medians, lower, upper, taus]: [Vec<f64>; 4] =
        ["medians", "lower", "upper", "taus"].map(|key| reference(&format!("/regression/{key}")));
    let values: Vec<Vec<f64>> = reference("/regression/quantiles");
    let summary = RegressionSummary::new(RegressionRows {
        targets: &Vec::from_iter(targets.iter().map(|target| target.unwrap_or(NAN))),
        medians: &medians,
        intervals: Intervals { level: reference("/regression/level"), lower: &lower, upper: &upper },
        other_intervals: &[],
        quantiles: &Vec::from_iter(taus.iter().zip(&values).map(|(&tau, values)| Quantiles { tau, values })),
    });
    assert_holds(&json!(summary.unwrap()), &reference("/regression/expected"), "");
}

#[test]
fn classification_matches_the_reference() {
    let summary = ClassificationSummary::new(ClassificationRows {
        classes: &names(4),
        labels: &reference::<Vec<_>>("/classification/labels"),
        probabilities: &reference::<Vec<_>>("/classification/probabilities"),
        uncertainties: &reference::<Vec<_>>("/classification/uncertainties"),
        sets: &reference::<Vec<_>>("/classification/sets"),
        level: 0.9,
    });
    assert_holds(&json!(summary.unwrap()), &reference("/classification/expected"), "");
}

#[test]
fn novelty_matches_the_reference() {
    let scores: Vec<f64> = reference("/novelty/familiar");
    let summary = NoveltySummary::new(NoveltyRows {
        scores: &scores,
        flags: &vec![false; scores.len()],
        unfamiliar: Some(&reference::<Vec<_>>("/novelty/unfamiliar")),
    });
    assert_holds(&json!(summary.unwrap()), &reference("/novelty/expected"), "");
}

#[test]
fn crps_on_an_uneven_grid_approaches_the_closed_form() {
    // A uniform forecast on [0, 1] scores y² − y + ⅓. The levels are crowded near 0, and in falling order.
    let taus: Vec<_> = (1..200).rev().map(|step| [(f64::from(step) / 200.0).powi(2)]).collect();
    let quantiles: Vec<_> = taus.iter().map(|values| Quantiles { tau: values[0], values }).collect();
    assert_relative_eq!(metrics::crps(&[0.3], &quantiles).unwrap(), 0.09 - 0.3 + 1.0 / 3.0, epsilon = 1e-4);
}

#[test]
fn calibration_error_is_defined_for_confidences_of_0_and_1() {
    assert_eq!(metrics::calibration_error(&[0.0, 1.0], &[false, true], 15), Ok(0.0));
    assert_eq!(metrics::calibration_error(&[0.0, 1.0], &[true, false], 15), Ok(1.0));
    assert_eq!(metrics::reliability(&[0.0, 0.01, 0.99, 1.0], &[true; 4], 15).unwrap().len(), 2);
}

#[test]
fn an_infinite_interval_covers_and_is_infinitely_wide() {
    let intervals = Intervals { level: 0.95, lower: &[-INFINITY], upper: &[INFINITY] };
    assert_eq!(metrics::coverage(&[1.0], intervals), Ok(1.0));
    assert_eq!(metrics::interval_score(&[1.0], intervals), Ok(INFINITY));
}

#[test]
fn a_class_with_no_rows_has_no_recall() {
    assert_eq!(metrics::recall_by_class(&[0, 0, 2], &[0, 1, 2], 3), Ok(vec![Some(0.5), None, Some(1.0)]));
}

#[test]
fn errors_name_their_cause() {
    let intervals = |level, lower| Intervals { level, lower, upper: &[1.0] };
    let cases = [
        (metrics::rmse(&[], &[]), "there are no rows to measure"),
        (metrics::rmse(&[NAN], &[1.0]), "there are no rows to measure"),
        (metrics::auroc(&[1.0], &[]), "there are no rows to measure"),
        (metrics::mae(&[1.0, 2.0], &[1.0]), "expected 2 predictions, found 1"),
        (metrics::mae(&[1.0], &[NAN]), "predictions cannot be NaN"),
        (metrics::coverage(&[1.0], intervals(95.0, &[0.0])), "an interval's level cannot be 95"),
        (metrics::coverage(&[1.0], intervals(0.9, &[3.0])), "an interval's width cannot be -2"),
        (metrics::log_loss(&[2], &[0.5, 0.5], 2), "a class index cannot be 2"),
        (metrics::brier_score(&[0], &[1.5, -0.5], 2), "probabilities cannot be 1.5"),
        (metrics::set_size(&[true; 3], 2), "expected 4 set flags, found 3"),
        (metrics::calibration_error(&[0.5], &[true], 0), "the number of bins cannot be 0"),
    ];
    for (result, message) in cases {
        assert_eq!(result.map_err(|error| error.to_string()), Err(message.to_owned()));
    }
}

#[test]
fn a_summary_prints_as_aligned_text() -> Result<(), Error> {
    let summary = RegressionSummary::new(RegressionRows {
        targets: &[1.0, 5.0, NAN],
        medians: &[1.0, 2.0, 3.0],
        intervals: Intervals { level: 0.9, lower: &[0.0; 3], upper: &[2.0, 4.0, 9.0] },
        other_intervals: &[Intervals { level: 0.5, lower: &[1.0; 3], upper: &[2.0; 3] }],
        quantiles: &[Quantiles { tau: 0.5, values: &[1.0, 2.0, 3.0] }],
    })?;
    let expected = "\
rows                      2  with a known target; 1 without were skipped
coverage              50.0%  of targets are in their 90% interval
width                     3  on average; 4 with no model
interval score           13  width plus a penalty for misses
RMSE                  2.121  root mean squared error of the median
MAE                     1.5  mean absolute error of the median
CRPS                    1.5  error of the whole distribution

level  coverage  width  interval score
50%       50.0%      1               7
90%       50.0%      3              13

mean width  rows  coverage
2              1      100%
4              1        0%
";
    assert_eq!(summary.to_string(), expected);
    Ok(())
}

/// So short that the lengths often match, with values that are often unfit.
fn awkward(lengths: std::ops::Range<usize>) -> impl Strategy<Value = Vec<f64>> {
    let edges = proptest::sample::select(&[0.0, 1.0, -1.0, NAN, INFINITY, -INFINITY]);
    vec(prop_oneof![3 => 0.0..1.0, 1 => edges], lengths)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn awkward_input_gives_an_error_or_numbers(
        [a, b, c] in [awkward(0..3), awkward(0..3), awkward(0..3)],
        probabilities in awkward(0..5),
        labels in vec(0..2usize, 0..3),
        classes in 0..3usize,
    ) {
        let flags = |values: &[f64]| Vec::from_iter(values.iter().map(|&value| value > 0.5));
        let regression = RegressionSummary::new(RegressionRows {
            targets: &a,
            medians: &b,
            intervals: Intervals { level: 0.9, lower: &b, upper: &c },
            other_intervals: &[],
            quantiles: &[Quantiles { tau: 0.3, values: &c }],
        });
        let classification = ClassificationSummary::new(ClassificationRows {
            classes: &names(classes),
            labels: &labels,
            probabilities: &probabilities,
            uncertainties: &a,
            sets: &flags(&probabilities),
            level: 0.9,
        });
        let flags = &flags(&b);
        let novelty = NoveltySummary::new(NoveltyRows { scores: &a, flags, unfamiliar: Some(&c) });
        let found = format!("{:?}", (regression.ok(), classification.ok(), novelty.ok()));
        prop_assert!(!found.contains("NaN"), "{found}");
    }
}
