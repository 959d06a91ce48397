//! Chooses a schema from one pass over a table.

mod advice;
mod giveaway;
mod kind;
mod roles;
mod survey;
mod target;

pub use giveaway::giveaways;

use super::cell::Cell;
use super::sheet::Sheet;
use super::source::Row;
use super::{Column, ColumnSummary, Input, Problem, ReadOptions, Schema, Task, limits, names};
use kind::Kind;
use roles::{Role, Roles};
use survey::Survey;

/// Everything that is decided before a table is encoded.
pub struct Plan {
    pub schema: Schema,
    pub rows: usize,
    /// The positions of the columns that order and group the rows.
    pub time: Option<usize>,
    pub group: Option<usize>,
    pub summary: Vec<ColumnSummary>,
    pub warnings: Vec<String>,
}

pub fn plan(mut sheet: Sheet, options: &ReadOptions) -> Result<Plan, Problem> {
    let roles = Roles::assign(&sheet.names, options)?;
    let (surveys, rows) = survey(&mut sheet, &roles)?;
    let kinds: Vec<Kind> = surveys.iter().map(Kind::of).collect();
    let is_all_numeric = kinds.iter().all(|kind| matches!(kind, Kind::Number | Kind::Empty));
    let warnings = std::mem::take(&mut sheet.warnings);
    Planner { sheet, roles, surveys, kinds, is_all_numeric, rows, warnings }.plan(options.task)
}

fn survey(sheet: &mut Sheet, roles: &Roles) -> Result<(Vec<Survey>, u64), Problem> {
    let start = |position: usize| {
        let cells = sheet.preview().map(|row| sheet.spellings[position].read(row.cell(position)));
        let mut present = cells.filter(|&cell| cell != Cell::Missing).peekable();
        let is_plain = present.peek().is_some() && present.all(|cell| matches!(cell, Cell::Number(_)));
        let needs_values = matches!(roles.of[position], Role::Target | Role::Categorical);
        Survey::new(needs_values || !is_plain || kind::is_identifier_name(&sheet.names[position]))
    };
    let mut surveys: Vec<Survey> = (0..sheet.names.len()).map(start).collect();
    let positions: Vec<usize> = (0..surveys.len()).filter(|&position| roles.matters(position)).collect();

    let (mut row, mut rows) = (Row::default(), 0);
    while sheet.read(&mut row)? {
        rows += 1;
        limits::check(rows * positions.len() as u64, limits::VALUES, "values")?;
        for &position in &positions {
            let text = row.cell(position);
            surveys[position].add(sheet.spellings[position].read(text), text, row.line);
        }
    }
    if rows == 0 { Err(Problem::NoRows) } else { Ok((surveys, rows)) }
}

struct Planner {
    sheet: Sheet,
    roles: Roles,
    surveys: Vec<Survey>,
    /// What each column looks like, whatever its role.
    kinds: Vec<Kind>,
    is_all_numeric: bool,
    rows: u64,
    warnings: Vec<String>,
}

impl Planner {
    fn plan(mut self, task: Option<Task>) -> Result<Plan, Problem> {
        let classes = self.classes(task)?;
        let time = self.time()?;
        let (mut inputs, mut summary) = (Vec::new(), Vec::new());
        for position in 0..self.surveys.len() {
            let mut description = match self.roles.of[position] {
                Role::Ignored => "left out: --ignore".into(),
                Role::Group => "groups the rows".into(),
                Role::Target => self.describe_target(position, classes.as_deref()),
                Role::Guessed | Role::Categorical | Role::Numeric => {
                    let (input, description) = self.input(position)?;
                    inputs.extend(input);
                    description
                }
            };
            if time == Some(position) {
                description += "; orders the rows in time";
            }
            summary.push(ColumnSummary { name: self.sheet.names[position].clone(), description });
        }

        let schema = Schema {
            inputs,
            targets: self.roles.targets.iter().map(|&position| self.column(position)).collect(),
            classes,
            column_count: self.surveys.len(),
            named: self.sheet.named,
            habits: self.sheet.habits.clone(),
        };
        self.warnings.extend(advice::missing_codes(&schema, &self.surveys));
        let group = self.roles.of.iter().position(|&role| role == Role::Group);
        Ok(Plan { schema, rows: self.rows as usize, time, group, summary, warnings: self.warnings })
    }

    fn column(&self, position: usize) -> Column {
        Column {
            name: self.sheet.names[position].clone(),
            position,
            unit: self.sheet.spellings[position].unit.clone(),
        }
    }

    fn classes(&self, task: Option<Task>) -> Result<Option<Vec<String>>, Problem> {
        let task = match (&self.roles.targets[..], task) {
            (&[_, second, ..], Some(Task::Classify)) => {
                return Err(Problem::unsuitable(
                    &self.sheet.names[second],
                    "is a second target; a classifier has one",
                ));
            }
            ([_, _, ..], _) => Some(Task::Regress),
            _ => task,
        };
        self.roles.targets.iter().try_fold(None, |_, &position| {
            let (name, survey) = (&self.sheet.names[position], &self.surveys[position]);
            survey.require_settled(name)?;
            target::classes(name, survey, task)
        })
    }

    /// The column that was named as the time, or else the first column of dates that is in order.
    fn time(&self) -> Result<Option<usize>, Problem> {
        let Some(position) = self.roles.time else {
            let orders = |&at: &usize| {
                self.roles.of[at] == Role::Guessed
                    && self.kinds[at] == Kind::Date
                    && self.surveys[at].dates.is_ordered()
            };
            return Ok((0..self.kinds.len()).find(orders));
        };
        let (name, survey, kind) =
            (&self.sheet.names[position], &self.surveys[position], self.kinds[position]);
        survey.require_settled(name)?;
        match (kind, self.rows - kind.values(survey)) {
            (Kind::Date | Kind::Number, 0) => Ok(Some(position)),
            (Kind::Date | Kind::Number, gaps) => Err(Problem::unsuitable(
                name,
                format!("is --time, but has no time in {}", names::count(gaps, "row")),
            )),
            _ => Err(Problem::unsuitable(name, "is --time, but holds neither dates nor numbers")),
        }
    }

    /// What becomes of a column that could be a feature, and a few words on that.
    fn input(&mut self, position: usize) -> Result<(Option<Input>, String), Problem> {
        let kind = self.input_kind(position)?;
        let (column, survey) = (self.column(position), &self.surveys[position]);
        let is_guessed = self.roles.of[position] == Role::Guessed;
        let is_time = self.roles.time == Some(position);
        if is_guessed && !is_time {
            // pandas and R write their row index as a first column with no name.
            let is_index =
                self.sheet.named && column.name == names::by_position(0) && !survey.numbers.has_fractions;
            if kind == Kind::Number && (is_index || kind::is_identifier(&column.name, survey)) {
                // In a table of nothing but numbers, 1, 2, 3 may well be the x of a curve.
                if is_index || !self.is_all_numeric {
                    return Ok((None, "left out: row number or identifier".into()));
                }
                let has_rivals = self.surveys.len() > self.roles.targets.len() + 1;
                self.warnings.extend(has_rivals.then(|| advice::row_number(&column.name)));
            }
            self.warnings.extend(advice::on_guess(&column.name, survey, kind));
        }
        self.warnings.extend(advice::on_values(&column.name, survey, kind));

        let (encoding, mut description) = kind.encoding(survey, is_time);
        let Some(encoding) = encoding else { return Ok((None, description)) };
        if let (Some(unit), Kind::Number) = (&column.unit, kind) {
            description += &format!(" in {unit:?}");
        }
        let missing = self.rows - kind.values(survey);
        Ok((
            Some(Input { column, encoding, missing_indicator: missing > 0 }),
            with_missing(description, missing),
        ))
    }

    /// What a feature column is read as: what the user said, or else what it looks like.
    fn input_kind(&self, position: usize) -> Result<Kind, Problem> {
        let (name, survey, kind) =
            (&self.sheet.names[position], &self.surveys[position], self.kinds[position]);
        match self.roles.of[position] {
            Role::Categorical if survey.tally.overflowed => {
                let reason = format!("has more than {} categories, which is the limit", limits::CATEGORIES);
                Err(Problem::unsuitable(name, reason))
            }
            Role::Categorical if kind != Kind::Empty => Ok(Kind::Category),
            Role::Numeric if survey.numbers.count + survey.ambiguous == 0 => {
                Err(Problem::unsuitable(name, "is given to --numeric, but holds no numbers"))
            }
            role => {
                survey.require_settled(name).map(|()| if role == Role::Numeric { Kind::Number } else { kind })
            }
        }
    }

    fn describe_target(&mut self, position: usize, classes: Option<&[String]>) -> String {
        let (name, survey) = (&self.sheet.names[position], &self.surveys[position]);
        let (kind, description) = match classes {
            Some(classes) => (Kind::Category, format!("the target: classes {}", names::list(classes, 8))),
            None => (Kind::Number, "the target: number".into()),
        };
        let missing = self.rows - kind.values(survey);
        if missing > 0 {
            self.warnings.push(format!("the target {name:?} is missing in {}", names::count(missing, "row")));
        }
        self.warnings.extend(classes.and_then(|_| advice::on_values(name, survey, kind)));
        with_missing(description, missing)
    }
}

fn with_missing(description: String, missing: u64) -> String {
    if missing == 0 { description } else { format!("{description}, {missing} missing") }
}
