//! A condition on the cells of one column.

use bigdecimal::BigDecimal;
use indexmap::IndexSet;
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};

use unicode_normalization::UnicodeNormalization;

use super::cells::{self, Kind, Period};
use super::column::{Column, Reading};
use super::{Table, describe};
use crate::servers::documents::formats::marks::unmarked;
use crate::servers::documents::grid::Cell;
use crate::text::figures::{Amount, Unit};
use crate::text::fold;

const MAX_VALUES_NAMED: usize = 20;
const MAX_NEAR_NAMED: usize = 3;

/// Texts with the same key are one value. Accents count, since in many languages they tell words apart.
pub(super) fn key(text: &str) -> String {
    let bare = unmarked(text);
    let bare = if bare.is_empty() { text } else { bare.trim_end_matches(['.', '!']) };
    if bare.is_ascii() { bare.to_ascii_lowercase() } else { bare.nfkc().flat_map(char::to_lowercase).collect() }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub(in super::super) enum Comparison {
    #[default]
    Is,
    Not,
    Contains,
    Above,
    Below,
    #[serde(rename = "at least")]
    AtLeast,
    #[serde(rename = "at most")]
    AtMost,
    After,
    Before,
}

impl Comparison {
    /// The comparison and the rest of a value such as "above 850".
    fn before(written: &str) -> Option<(Self, &str)> {
        written.match_indices(' ').take(2).find_map(|(at, _)| {
            Some((serde_json::from_value(written[..at].to_lowercase().into()).ok()?, written[at..].trim_start()))
        })
    }
}

/// Whether a condition such as "Status is all" is none. It is one in a column that may hold that word.
pub(super) fn stands_for_all(column: &Column, comparison: Comparison, written: &str) -> bool {
    let word = key(written.trim());
    let may_hold_it = column.kind == Kind::Text
        && (column.values.len() > MAX_VALUES_NAMED || column.values.iter().any(|value| key(value) == word));
    comparison == Comparison::Is && ["all", "any", "*"].contains(&&*word) && !may_hold_it
}

pub(super) struct Filter<'a> {
    pub(super) column: Column,
    comparison: Comparison,
    written: &'a str,
    value: Value,
    /// Whether any cell has held the text.
    was_found: bool,
    /// What it turned away and a person might not have: cells that hold more than the text, and empty ones.
    near: IndexSet<String>,
    empty: u64,
}

enum Value {
    Text(String),
    Number(BigDecimal, Option<Unit>),
    Period(Period),
}

impl<'a> Filter<'a> {
    pub(super) fn new(table: &Table, column: Column, comparison: Comparison, written: &'a str) -> Result<Self, String> {
        let (name, written) = (&column.name, written.trim());
        let (comparison, written) = match Comparison::before(written) {
            Some(own) if column.kind != Kind::Text && [Comparison::Is, own.0].contains(&comparison) => own,
            _ => (comparison, written),
        };
        let value = match (column.kind, comparison) {
            (_, Comparison::Contains) => Value::Text(fold(&key(written))),
            (Kind::Text, Comparison::Is | Comparison::Not) => Value::Text(as_spelled(table, &column, written)?),
            (Kind::Number, Comparison::Is | Comparison::Not) if column.holds_codes() => Value::Text(key(written)),
            (Kind::Text, _) => return Err(format!("{name} holds text, which is neither above nor below a value.")),
            (Kind::Number, _) if let Some(seconds) = cells::seconds(written) => Value::Number(seconds.into(), None),
            (Kind::Number, _) => {
                // In a request 5,000 is five thousand, whatever the column's own spelling.
                let usual = column.mark.filter(|_| !written.contains(',')).unwrap_or('.');
                let amount = Amount::of(written).and_then(|it| Some((it.value(it.digits.mark().unwrap_or(usual))?, it.marks.unit)));
                let (number, unit) = amount.ok_or(format!("{name} holds numbers, and \"{written}\" is not one."))?;
                Value::Number(number, unit)
            }
            (Kind::Date, _) => Value::Period(Period::of(written, column.order).ok_or(format!(
                "{name} holds dates. Compare it with a day, a month or a year, such as 23 April 2031, not \"{written}\"."
            ))?),
        };
        Ok(Self { column, comparison, written, value, was_found: false, near: IndexSet::new(), empty: 0 })
    }

    pub(super) fn passes(&mut self, cell: Cell) -> Result<Reading<bool>, String> {
        let order = match &self.value {
            Value::Text(text) => {
                let own = key(cell.text);
                // "Unpaid" does not contain "paid".
                let contains = |own: String| {
                    own.match_indices(text).any(|(at, _)| !own[..at].ends_with(|c: char| c.is_ascii_alphabetic()))
                };
                let holds = if self.comparison == Comparison::Contains { contains(fold(&own)) } else { own == *text };
                if self.comparison == Comparison::Is && !holds {
                    self.empty += u64::from(own.is_empty());
                    let is_near = own.strip_prefix(text).is_some_and(|rest| rest.starts_with([' ', ',']));
                    if is_near && self.near.len() < MAX_NEAR_NAMED {
                        self.near.insert(format!("\"{}\"", cell.text));
                    }
                }
                self.was_found |= holds;
                return Ok(Reading::Is(holds != (self.comparison == Comparison::Not)));
            }
            Value::Number(value, unit) => match self.column.number(cell)? {
                Reading::Is(number) if number.unit.zip(*unit).is_some_and(|(own, unit)| own != unit) => {
                    return Err(format!(
                        "{} holds \"{}\", which cannot be compared with {}.",
                        self.column.name, cell.text, self.written
                    ));
                }
                reading => reading.map(|number| number.value.cmp(value)),
            },
            Value::Period(period) => self.column.day(cell)?.map(|day| period.place_of(day)),
        };
        Ok(order.map(|order| match self.comparison {
            Comparison::Is | Comparison::Contains => order.is_eq(),
            Comparison::Not => order.is_ne(),
            Comparison::Above | Comparison::After => order.is_gt(),
            Comparison::Below | Comparison::Before => order.is_lt(),
            Comparison::AtLeast => order.is_ge(),
            Comparison::AtMost => order.is_le(),
        }))
    }

    pub(super) fn remarks(&self) -> impl Iterator<Item = String> {
        let (name, near) = (&self.column.name, Vec::from_iter(self.near.iter().cloned()).join(", "));
        let near = (!near.is_empty()).then(|| format!("; not counted: {name} {near}"));
        near.into_iter().chain((self.empty > 0).then(|| format!("; {name} is empty in {}", self.empty)))
    }

    pub(super) fn is_on_text(&self) -> bool {
        matches!(self.value, Value::Text(_))
    }

    /// A word that no cell holds is more often a slip than a true zero.
    pub(super) fn check_found(&self) -> Result<(), String> {
        if self.was_found || !self.is_on_text() {
            return Ok(());
        }
        let (name, known) = (&self.column.name, describe::values(&self.column, MAX_VALUES_NAMED));
        Err(format!("No {name} is \"{}\". It holds {known}.", self.written))
    }
}

/// The key of `written`, or of the one value that differs from it only by accents, which people often leave out.
fn as_spelled(table: &Table, column: &Column, written: &str) -> Result<String, String> {
    let (wanted, mut alike) = (key(written), IndexSet::new());
    let folded = fold(&wanted);
    for own in table.body.iter().map(|row| key(row.cell(column.at).text)) {
        if own == wanted {
            return Ok(wanted);
        }
        alike.extend(Some(own).filter(|own| fold(own) == folded));
    }
    match Vec::from_iter(alike).as_slice() {
        [] => Ok(wanted),
        [only] => Ok(only.clone()),
        [a, b, ..] => Err(format!("\"{written}\" may be \"{a}\" or \"{b}\". Spell it as {} does.", column.name)),
    }
}

impl std::fmt::Display for Filter<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is = if matches!(self.comparison, Comparison::Is | Comparison::Contains) { "" } else { "is " };
        write!(f, "{} {is}", self.column.name)?;
        self.comparison.serialize(&mut *f)?;
        write!(f, " {}", self.written)
    }
}
