//! Named classes and categories, matched however they are spelled.

use std::collections::HashMap;

use super::cell::{Cell, Spelling};

/// The class of each row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Classes {
    /// The classes as they were typed: numbers in numerical order, then words in alphabetical order.
    pub names: Vec<String>,
    /// For each row an index into `names`, or `None` where the class is missing or not among them.
    pub labels: Vec<Option<u32>>,
}

impl Classes {
    /// The same rows, labelled with a model's classes, and the names of those that the model lacks.
    pub fn relabel(&self, names: &[String]) -> (Self, Vec<String>) {
        let mut levels = Levels::new(names.iter().zip(0..));
        let found: Vec<Option<u32>> =
            self.names.iter().map(|name| levels.find(Spelling::stored().read(name), name)).collect();
        let labels = self.labels.iter().map(|&label| *found.get(label? as usize)?).collect();
        let unseen = self.names.iter().zip(&found).filter(|(_, found)| found.is_none());
        (Self { names: names.into(), labels }, unseen.map(|(name, _)| name.clone()).collect())
    }
}

/// A number for each known value of a column.
#[derive(Default)]
pub(super) struct Levels {
    numbers: HashMap<String, u32>,
    /// Reused, so that a lookup does not allocate.
    key: String,
}

impl Levels {
    pub fn new<'a>(known: impl Iterator<Item = (&'a String, u32)>) -> Self {
        let mut levels = Self::default();
        for (name, number) in known {
            // What is a number in one file, such as `1.5`, is a word in one with decimal commas.
            for cell in [Spelling::stored().read(name), Cell::Word] {
                cell.key(name, &mut levels.key);
                levels.numbers.entry(levels.key.clone()).or_insert(number);
            }
        }
        levels
    }

    pub fn find(&mut self, cell: Cell, text: &str) -> Option<u32> {
        cell.key(text, &mut self.key);
        self.numbers.get(&self.key).copied()
    }

    /// Finds a value, or gives it the next number: 0, then 1, and so on.
    pub fn find_or_add(&mut self, cell: Cell, text: &str) -> u32 {
        self.find(cell, text).unwrap_or_else(|| {
            let number = self.numbers.len() as u32;
            self.numbers.insert(self.key.clone(), number);
            number
        })
    }
}
