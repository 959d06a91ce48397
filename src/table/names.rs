//! Names of columns and sheets: finding them as people type them, and listing them in messages.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::Problem;

/// The name of a column that has none.
pub fn by_position(position: usize) -> String {
    format!("column {}", position + 1)
}

/// A different name for every cell of a header. A repeated `x` becomes `x (2)`.
pub fn from_header<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut repeats = HashMap::new();
    let mut taken = HashSet::new();
    let name = |(position, cell): (usize, &str)| {
        let words: Vec<&str> = cell.split_whitespace().collect();
        let base = if words.is_empty() { by_position(position) } else { words.join(" ") };
        let mut name = base.clone();
        while !taken.insert(name.clone()) {
            let count = repeats.entry(base.clone()).and_modify(|count| *count += 1).or_insert(2);
            name = format!("{base} ({count})");
        }
        name
    };
    cells.enumerate().map(name).collect()
}

/// What is left of a name without case, accents, spaces and punctuation: `Body Mass (g)` is `bodymassg`.
pub fn essence(name: &str) -> String {
    let significant = |c: &char| c.is_alphanumeric() || "%+<>".contains(*c);
    name.nfkd().filter(significant).flat_map(char::to_lowercase).collect()
}

/// Ever looser ways to compare names.
const FORMS: [fn(&str) -> String; 3] = [str::to_owned, str::to_lowercase, essence];

/// A list of names, ready to be searched.
pub struct Index<'a> {
    names: &'a [String],
    /// For each of the [`FORMS`], the position of each name, or `None` where several look alike.
    positions: [HashMap<String, Option<usize>>; 3],
}

impl<'a> Index<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let positions = FORMS.map(|form| {
            let mut positions = HashMap::new();
            for (position, name) in names.iter().enumerate() {
                positions.entry(form(name)).and_modify(|shared| *shared = None).or_insert(Some(position));
            }
            positions
        });
        Self { names, positions }
    }

    /// The position of the one name that matches most closely.
    pub fn by_name(&self, name: &str) -> Option<usize> {
        let lookup = |(form, positions): (&fn(&str) -> String, &HashMap<_, _>)| {
            Some(form(name)).filter(|key| !key.is_empty()).and_then(|key| *positions.get(&key)?)
        };
        FORMS.iter().zip(&self.positions).find_map(lookup)
    }

    /// The position of a name or, failing that, of a 1-based number.
    pub fn by_name_or_number(&self, reference: &str) -> Option<usize> {
        let number = || reference.trim().parse::<usize>().ok()?.checked_sub(1);
        self.by_name(reference).or_else(|| number().filter(|&position| position < self.names.len()))
    }

    /// The column that a user asked for.
    pub fn column(&self, reference: &str) -> Result<usize, Problem> {
        self.by_name_or_number(reference).ok_or_else(|| self.no_column(reference))
    }

    pub fn no_column(&self, name: &str) -> Problem {
        Problem::UnknownColumn { name: name.into(), known: list(self.names, 30) }
    }
}

/// Up to `most` names for a message, quoted so that control characters cannot reach a terminal.
pub fn list(names: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<String> =
        names.iter().take(most).map(|name| format!("{:?}", excerpt(name.as_ref()))).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The start of a text that may be too long for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// `1 row`, `2 rows`.
pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
