//! Whether the targets are quantities or classes.

use super::kind::{FEW_VALUES, Kind};
use super::survey::{Survey, sorted_names};
use crate::table::{Problem, Task, limits, names};

/// The classes of a target, or `None` if it is a quantity.
pub fn classes(name: &str, survey: &Survey, task: Option<Task>) -> Result<Option<Vec<String>>, Problem> {
    let kind = Kind::of(survey);
    let entries = &survey.tally.entries;
    let examples = || names::list(&entries.iter().take(3).map(|entry| &entry.name).collect::<Vec<_>>(), 3);
    if kind == Kind::Empty {
        return Err(Problem::unsuitable(name, "is the target, but has no values"));
    }
    match task.map_or_else(|| guess_task(name, survey, kind), Ok)? {
        Task::Regress if kind == Kind::Number || 2 * Kind::Number.values(survey) > survey.present() => {
            Ok(None)
        }
        Task::Regress => Err(Problem::unsuitable(
            name,
            format!("must hold numbers for regression, but holds {}", examples()),
        )),
        Task::Classify if entries.len() as u64 > limits::CLASSES => {
            let reason =
                format!("has more than {} classes, which is the limit ({}, …)", limits::CLASSES, examples());
            Err(Problem::unsuitable(name, reason))
        }
        Task::Classify => Ok(Some(sorted_names(entries))),
    }
}

fn guess_task(name: &str, survey: &Survey, kind: Kind) -> Result<Task, Problem> {
    let distinct = survey.tally.distinct_numbers();
    let is_clean = distinct == survey.tally.entries.len();
    let are_codes =
        distinct <= FEW_VALUES && !survey.numbers.has_fractions && survey.numbers.count > distinct as u64;
    match kind {
        Kind::Number if distinct == 2 && is_clean => Ok(Task::Classify),
        Kind::Number if distinct > 1 && are_codes => {
            Err(Problem::AmbiguousTask { column: name.into(), distinct })
        }
        Kind::Number => Ok(Task::Regress),
        Kind::Date | Kind::Time => Err(Problem::unsuitable(
            name,
            "holds dates or times; pass --task classify to take them as classes",
        )),
        _ if distinct > FEW_VALUES => {
            Err(Problem::unsuitable(name, "mixes numbers and words; pass --task regress or --task classify"))
        }
        _ => Ok(Task::Classify),
    }
}
