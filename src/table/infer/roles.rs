//! What the user said each column is for.

use crate::table::names::Index;
use crate::table::{Problem, ReadOptions};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A feature, of whatever kind it looks like.
    Guessed,
    Categorical,
    Numeric,
    Target,
    Group,
    Ignored,
}

pub struct Roles {
    /// The role of each column.
    pub of: Vec<Role>,
    /// The targets' positions, in the order they were asked for.
    pub targets: Vec<usize>,
    /// The column that orders the rows, which has a role besides.
    pub time: Option<usize>,
}

impl Roles {
    pub fn assign(names: &[String], options: &ReadOptions) -> Result<Self, Problem> {
        let index = Index::new(names);
        let time = options.time.as_deref().map(|name| index.column(name)).transpose()?;
        let mut roles = Self { of: vec![Role::Guessed; names.len()], targets: Vec::new(), time };
        // Later roles override earlier ones, where the two make sense together.
        for (role, references) in [
            (Role::Categorical, &options.categorical[..]),
            (Role::Numeric, &options.numeric),
            (Role::Ignored, &options.ignore),
            (Role::Group, options.group.as_slice()),
            (Role::Target, &options.targets),
        ] {
            for reference in references {
                let position = index.column(reference)?;
                let conflict = match (std::mem::replace(&mut roles.of[position], role), role) {
                    (Role::Categorical, Role::Numeric) => {
                        Some("is given to both --categorical and --numeric")
                    }
                    (Role::Target, _) => Some("is given to --target twice"),
                    (Role::Ignored, Role::Target) => Some("is given to both --target and --ignore"),
                    (Role::Group, Role::Target) => Some("is given to both --target and --group"),
                    _ => None,
                };
                if let Some(conflict) = conflict {
                    return Err(Problem::unsuitable(&names[position], conflict));
                }
                roles.targets.extend((role == Role::Target).then_some(position));
            }
        }
        Ok(roles)
    }

    /// Whether a column's values have any bearing on the schema.
    pub fn matters(&self, position: usize) -> bool {
        !matches!(self.of[position], Role::Ignored | Role::Group) || self.time == Some(position)
    }
}
