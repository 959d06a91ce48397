//! How a table's columns become features. Model files store this as JSON, so names here never change.

use serde::{Deserialize, Serialize};

use super::{DateOrder, Decimal, Problem, limits, names};

/// The encoding that a model was trained with.
///
/// ```
/// let schema = qualm::table::Schema::positional(2, 1, None);
/// assert_eq!(schema.feature_names(), ["column 1", "column 2"]);
/// assert_eq!(schema.target_names(), ["column 3"]);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The columns that give features, in the order of those features.
    pub inputs: Vec<Input>,
    /// The columns to predict.
    pub targets: Vec<Column>,
    /// The classes of the one target, if it is not a quantity.
    pub classes: Option<Vec<String>>,
    /// How many columns the training file had, used or not.
    pub column_count: usize,
    /// Whether the training file named its columns. If not, they are matched by position.
    pub named: bool,
    /// How the training file was written.
    pub habits: Habits,
}

/// A column of the training file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// Its name, or `column N` if it had none.
    pub name: String,
    /// Its place in the file, from 0.
    pub position: usize,
    /// What stood beside its numbers, such as `kg`, `%` or `$`.
    pub unit: Option<String>,
}

/// A column that gives features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Where the values come from.
    pub column: Column,
    /// What they become.
    pub encoding: Encoding,
    /// Whether one more feature follows, which is 1 where the value is missing. The others are then 0.
    pub missing_indicator: bool,
}

/// The features of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Encoding {
    /// One feature: the value less `origin`. Yes and no count as 1 and 0.
    Number {
        /// A typical value, subtracted in `f64` so that a large offset costs no precision in `f32`.
        origin: f64,
    },
    /// One feature for each `common` value, one for all `rare` ones if there are any, and one for any
    /// other. That last is constant in training, which is what makes an unseen category novel.
    Category {
        /// The values that have a feature to themselves.
        common: Vec<String>,
        /// The other values seen in training.
        rare: Vec<String>,
    },
    /// A [`Trend`](Self::Trend) in seconds since 1970 (UTC), then a sine and a cosine for each cycle.
    Date {
        /// The earliest date in training.
        first: f64,
        /// The latest.
        last: f64,
        /// The cycles that the training dates cover.
        cycles: Vec<Cycle>,
    },
    /// One feature that runs from -1 at `first` to 1 at `last` and stays there, so later is not novel.
    Trend {
        /// The least value in training.
        first: f64,
        /// The greatest.
        last: f64,
    },
    /// The sine and cosine of the time of day.
    TimeOfDay,
}

/// A period of the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cycle {
    /// 24 hours.
    Day,
    /// 7 days.
    Week,
    /// 365.2425 days.
    Year,
}

/// How the training file was written, which settles what a later, shorter file leaves open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    /// The values declared to mean "missing".
    pub missing: Vec<String>,
    /// The character between cells, if it was a text file.
    pub separator: Option<char>,
    /// Its decimal mark, if it showed one.
    pub decimal: Option<Decimal>,
    /// Its order of day and month, if it showed one.
    pub dates: Option<DateOrder>,
}

impl Schema {
    /// The schema of a model that was trained on bare numbers: `features` columns taken as they are, by
    /// position, then `targets` columns. A classifier has one target and its `classes`.
    pub fn positional(features: usize, targets: usize, classes: Option<Vec<String>>) -> Self {
        let column = |position| Column { name: names::by_position(position), position, unit: None };
        let input =
            |column| Input { column, encoding: Encoding::Number { origin: 0.0 }, missing_indicator: false };
        Self {
            inputs: (0..features).map(column).map(input).collect(),
            targets: (features..features + targets).map(column).collect(),
            classes,
            column_count: features + targets,
            named: false,
            habits: Habits::default(),
        }
    }

    /// The number of features in a row.
    pub fn width(&self) -> usize {
        self.inputs.iter().map(Input::width).sum()
    }

    /// A name for each feature, such as `age`, `age missing` or `port=Cork`.
    pub fn feature_names(&self) -> Vec<String> {
        self.inputs.iter().flat_map(Input::feature_names).collect()
    }

    /// The features that run from −1 to 1 over the training dates.
    pub fn trend_features(&self) -> Vec<usize> {
        let starts = self
            .inputs
            .iter()
            .scan(0, |next, input| Some((std::mem::replace(next, *next + input.width()), input)));
        starts
            .filter(|(_, input)| matches!(input.encoding, Encoding::Date { .. } | Encoding::Trend { .. }))
            .map(|(start, _)| start)
            .collect()
    }

    /// For each feature, what was subtracted from its column's numbers; 0 for the other kinds.
    pub fn feature_origins(&self) -> Vec<f64> {
        let origins = |input: &Input| {
            let origin = if let Encoding::Number { origin } = input.encoding { origin } else { 0.0 };
            std::iter::once(origin).chain(std::iter::repeat(0.0)).take(input.width())
        };
        self.inputs.iter().flat_map(origins).collect()
    }

    /// The name of each target.
    pub fn target_names(&self) -> Vec<&str> {
        self.targets.iter().map(|target| target.name.as_str()).collect()
    }

    /// Checks a schema that came from a file.
    pub fn validate(&self) -> Result<(), Problem> {
        let require = |holds: bool, fault| holds.then_some(()).ok_or(Problem::InvalidSchema(fault));
        let mut positions: Vec<usize> = self.columns().map(|column| column.position).collect();
        positions.sort_unstable();
        require(!self.inputs.is_empty(), "it has no inputs")?;
        require(self.column_count as u64 <= limits::COLUMNS, "it has too many columns")?;
        require(self.width() as u64 <= limits::FEATURES, "it has too many features")?;
        require(positions.is_sorted_by(|a, b| a < b), "two columns share a position")?;
        require(positions.last() < Some(&self.column_count), "a column lies outside the table")?;
        require(self.inputs.iter().all(|input| input.encoding.is_sound()), "a number is out of range")?;
        let fits = |classes: &Vec<String>| (1..=limits::CLASSES).contains(&(classes.len() as u64));
        require(
            self.classes.as_ref().is_none_or(|classes| fits(classes) && self.targets.len() == 1),
            "its classes do not fit its target",
        )
    }

    /// The inputs' columns, then the targets'.
    pub(super) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.inputs.iter().map(|input| &input.column).chain(&self.targets)
    }
}

impl Input {
    /// The number of features that this column gives.
    pub fn width(&self) -> usize {
        let values = match &self.encoding {
            Encoding::Number { .. } | Encoding::Trend { .. } => 1,
            Encoding::Category { common, rare } => common.len() + usize::from(!rare.is_empty()) + 1,
            Encoding::Date { cycles, .. } => 1 + 2 * cycles.len(),
            Encoding::TimeOfDay => 2,
        };
        values + usize::from(self.missing_indicator)
    }

    fn feature_names(&self) -> Vec<String> {
        let waves = |cycle: &Cycle| ["sine", "cosine"].map(|wave| format!(" {} {wave}", cycle.name()));
        let mut suffixes: Vec<String> = match &self.encoding {
            Encoding::Number { .. } | Encoding::Trend { .. } => vec![String::new()],
            Encoding::Category { common, rare } => {
                let others = (!rare.is_empty()).then_some(" rare").into_iter().chain([" unseen"]);
                common.iter().map(|value| format!("={value}")).chain(others.map(String::from)).collect()
            }
            Encoding::Date { cycles, .. } => {
                [" trend".into()].into_iter().chain(cycles.iter().flat_map(waves)).collect()
            }
            Encoding::TimeOfDay => waves(&Cycle::Day).into(),
        };
        suffixes.extend(self.missing_indicator.then(|| " missing".into()));
        suffixes.iter().map(|suffix| format!("{}{suffix}", self.column.name)).collect()
    }
}

impl Encoding {
    fn is_sound(&self) -> bool {
        match *self {
            Self::Number { origin } => origin.is_finite(),
            Self::Date { first, last, .. } | Self::Trend { first, last } => {
                first <= last && (last - first).is_finite()
            }
            Self::Category { .. } | Self::TimeOfDay => true,
        }
    }
}

impl Cycle {
    pub(super) fn seconds(self) -> f64 {
        let days = match self {
            Self::Day => 1.0,
            Self::Week => 7.0,
            Self::Year => 365.2425,
        };
        days * 86_400.0
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Year => "year",
        }
    }
}
