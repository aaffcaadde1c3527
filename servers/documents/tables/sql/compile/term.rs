//! A compiled expression, with all that is known of its value.

use crate::servers::documents::tables::cells::Kind;

#[derive(Clone, Default)]
pub(in super::super) struct Term {
    pub(super) sql: String,
    /// `NULL` has none.
    pub(super) kind: Option<Kind>,
    /// Its heading in a result.
    pub(in super::super) label: String,
    /// What it says, if it is a literal.
    pub(super) literal: Option<String>,
    pub(super) cell: Option<Cell>,
    /// The SQL for the origin of the amount that it is made from.
    pub(super) origin: Option<String>,
    /// That amount's loaded column, if it is always the same.
    pub(in super::super) measure: Option<usize>,
    /// Whether it is still in that amount's unit.
    pub(in super::super) has_unit: bool,
    /// It is written with at least this many decimals.
    pub(in super::super) places: i64,
    /// By source and place, the columns that it reads.
    pub(super) reads: Vec<(usize, usize)>,
    /// Whether it reads a row of the innermost select.
    pub(super) is_local: bool,
    /// Whether it reads any table of a join but the first.
    pub(super) is_looked_up: bool,
}

/// A term that is just a cell.
#[derive(Clone)]
pub(super) struct Cell {
    /// The value without the check that it is there.
    pub(super) raw: String,
    pub(super) loaded: usize,
    /// The mention of its table, unless it has come through an inner query.
    pub(super) mention: Option<usize>,
    /// Whether only its case or spaces are changed, which no comparison minds.
    pub(super) is_changed: bool,
}

impl Term {
    /// One that is worked out from `parts`.
    pub(super) fn of(sql: String, kind: Kind, label: String, parts: &[&Self]) -> Self {
        Self {
            // Cells are stored in one spelling, and other texts are not.
            sql: if kind == Kind::Text { format!("({sql} COLLATE alike)") } else { sql },
            kind: Some(kind),
            label,
            reads: parts.iter().flat_map(|part| part.reads.clone()).collect(),
            is_local: parts.iter().any(|part| part.is_local),
            is_looked_up: parts.iter().any(|part| part.is_looked_up),
            ..Self::default()
        }
    }

    /// A condition. Its heading leaves out its literals, which are no facts.
    pub(super) fn test(sql: String, parts: &[&Self]) -> Self {
        Self::of(format!("({sql})"), Kind::Number, "Condition".into(), parts)
    }

    /// In the unit of `amount`.
    pub(super) fn measured_as(self, amount: &Self) -> Self {
        let Self { measure, has_unit, places, .. } = *amount;
        Self { origin: amount.origin.clone(), measure, has_unit, places, ..self }
    }

    pub(super) fn is(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    /// Whether a result can show the cell's own text for it.
    pub(in super::super) fn is_verbatim(&self) -> bool {
        self.cell.as_ref().is_some_and(|cell| !cell.is_changed)
    }

    /// For a value that is only passed on, so that a missing one spoils nothing yet.
    pub(super) fn raw(&self) -> &str {
        self.cell.as_ref().filter(|cell| !cell.is_changed).map_or(&self.sql, |cell| &cell.raw)
    }

    pub(super) fn origin_or_null(&self) -> &str {
        self.origin.as_deref().unwrap_or("NULL")
    }
}
