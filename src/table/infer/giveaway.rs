//! Columns that give the target away, so that a model looks perfect and learns nothing of use.

use std::collections::HashMap;

use crate::table::{Schema, Targets, names};

/// Fewer rows fit by chance; more add nothing.
const FEWEST_ROWS: usize = 30;
const MOST_ROWS: usize = 2_000;
const MOST_TERMS: usize = 4;
/// The share of a target's variance that rounding might leave unexplained.
const ROUNDING: f64 = 1e-6;

/// A warning for each target that some columns determine.
pub fn giveaways(schema: &Schema, features: &[f32], targets: &Targets) -> Vec<String> {
    // With one input, predicting from it is the whole point.
    if schema.inputs.len() < 2 {
        return Vec::new();
    }
    let rows = features.chunks_exact(schema.width());
    let step = rows.len().div_ceil(MOST_ROWS).max(1);
    let culprits = |target: usize| match targets {
        Targets::None => Vec::new(),
        Targets::Numbers(numbers) => {
            let values = numbers.iter().copied().skip(target).step_by(schema.targets.len());
            linear_terms(
                schema,
                &rows.clone().zip(values).step_by(step).filter(|(_, y)| !y.is_nan()).collect::<Vec<_>>(),
            )
        }
        Targets::Classes(classes) => {
            let labelled =
                rows.clone().zip(&classes.labels).step_by(step).filter_map(|(x, y)| Some((x, (*y)?)));
            synonyms(schema, &labelled.collect::<Vec<_>>())
        }
    };
    let warn = |(target, name): (usize, &str)| {
        let columns: Vec<&str> =
            culprits(target).iter().map(|&input| &*schema.inputs[input].column.name).collect();
        (!columns.is_empty()).then(|| {
            format!(
                "{name:?} follows exactly from {}; pass --ignore for what will not be known when you predict",
                names::list(&columns, 8)
            )
        })
    };
    schema.target_names().into_iter().enumerate().filter_map(warn).collect()
}

/// The inputs in a short weighted sum that equals the target, found by greedy Gram-Schmidt; or none.
fn linear_terms(schema: &Schema, rows: &[(&[f32], f64)]) -> Vec<usize> {
    let owners: Vec<usize> =
        schema.inputs.iter().enumerate().flat_map(|(at, input)| vec![at; input.width()]).collect();
    let mut residual = standardised(rows.iter().map(|&(_, y)| y).collect());
    let mut columns: Vec<Vec<f64>> =
        (0..owners.len()).map(|at| standardised(rows.iter().map(|(x, _)| x[at].into()).collect())).collect();
    let mut terms = Vec::new();
    while rows.len() >= FEWEST_ROWS && terms.len() < MOST_TERMS && dot(&residual, &residual) > ROUNDING {
        let gain = |column: &Vec<f64>| dot(column, &residual).powi(2) / dot(column, column).max(ROUNDING);
        let gains = columns.iter().map(gain).enumerate();
        let Some((best, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        let direction = standardised(columns[best].clone());
        for vector in columns.iter_mut().chain([&mut residual]) {
            let along = dot(vector, &direction);
            vector.iter_mut().zip(&direction).for_each(|(value, unit)| *value -= along * unit);
        }
        terms.push(owners[best]);
    }
    terms.sort_unstable();
    terms.dedup();
    if dot(&residual, &residual) <= ROUNDING { terms } else { Vec::new() }
}

/// The inputs with few values, each of which goes with one class only.
fn synonyms(schema: &Schema, rows: &[(&[f32], u32)]) -> Vec<usize> {
    if rows.len() < FEWEST_ROWS || rows.iter().all(|(_, class)| *class == rows[0].1) {
        return Vec::new();
    }
    let mut end = 0;
    let is_synonym = |&input: &usize| {
        let start = end;
        end += schema.inputs[input].width();
        let mut classes = HashMap::new();
        rows.iter().all(|&(x, class)| {
            let value: Vec<u32> = x[start..end].iter().map(|feature| feature.to_bits()).collect();
            *classes.entry(value).or_insert(class) == class && 10 * classes.len() <= rows.len()
        })
    };
    (0..schema.inputs.len()).filter(is_synonym).collect()
}

/// Centres a vector and scales it to length 1, or to 0 if it is constant.
fn standardised(mut vector: Vec<f64>) -> Vec<f64> {
    let first = vector.first().copied().unwrap_or(0.0);
    let mean = first + vector.iter().map(|value| value - first).sum::<f64>() / vector.len() as f64;
    vector.iter_mut().for_each(|value| *value -= mean);
    let length = dot(&vector, &vector).sqrt().max(f64::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
