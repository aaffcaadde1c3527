//! Which rows can be a header, and the names that they give the columns.

use std::collections::HashSet;

use super::cells::{self, Kind};
use crate::servers::documents::formats::marks::unmarked;
use crate::servers::documents::grid::{Cell, Row};
use crate::text::figures::Unit;
use crate::text::fold;

const MAX_ROWS: usize = 3;

#[derive(Clone)]
pub(super) struct Name {
    pub(super) whole: String,
    /// From each row of the header.
    parts: Vec<String>,
}

pub(super) fn is_year(cell: Cell) -> bool {
    crate::text::figures::is_year(&unmarked(cell.text))
}

/// Whether a row holds a number or a date.
pub(super) fn has_value(row: Row) -> bool {
    row.filled().any(|cell| cells::kind(cell).is_some_and(|kind| kind != Kind::Text))
}

/// Whether `row` could name the columns of `next`. Years and days can, when other numbers stand under them.
pub(super) fn can_head(row: Row, next: Option<Row>) -> bool {
    let names = |(at, cell): (usize, Cell)| {
        let below = next.map(|next| next.cell(at)).unwrap_or_default();
        match cells::kind(cell) {
            Some(Kind::Number) => is_year(cell) && (at > 0 || !is_year(below)),
            Some(Kind::Date) => at > 0 && cells::kind(below) == Some(Kind::Number),
            _ => at > 0 || !cell.text.ends_with(':') || row.filled().all(|cell| cell.text.ends_with(':')),
        }
    };
    row.cells().enumerate().all(names)
}

/// How many of these rows, from the first, make the header.
pub(super) fn height(rows: &[Row]) -> usize {
    let is_lower = |at: usize| can_head(rows[at], rows.get(at + 1).copied()) && !rows[at].head.follows_gap;
    let most = (1..rows.len().min(MAX_ROWS + 1)).take_while(|at| is_lower(*at)).count() + 1;
    // Only numbers below show that rows of words are no data.
    let Some(data) = rows.get(most).filter(|_| most <= MAX_ROWS) else { return 1 };
    let numbers: Vec<_> = (0..data.len()).filter(|at| cells::kind(data.cell(*at)) == Some(Kind::Number)).collect();
    let goes_on = |pair: &&[Row]| {
        let (upper, lower) = (pair[0], pair[1]);
        let named = || numbers.iter().map(|at| lower.cell(*at)).filter(|cell| cells::kind(*cell).is_some());
        let is_unit = |cell: Cell| Unit::of(cell.text).is_some() || cell.text.starts_with(['(', '[']);
        let spans = numbers.iter().any(|at| upper.cell(*at).text.is_empty());
        let is_merged = lower.cell(0).text.is_empty() || lower.cell(0).text == upper.cell(0).text;
        let are_names =
            named().map(|cell| cell.text).collect::<HashSet<_>>().len() > 1 && named().count() == numbers.len();
        named().next().is_some() && (is_merged || named().all(is_unit) || (spans && are_names))
    };
    1 + rows[..most].windows(2).take_while(goes_on).count()
}

/// A name in an upper row holds for the columns to its right that have none.
pub(super) fn names(rows: &[Row], width: usize) -> Vec<Name> {
    let (mut names, mut taken) = (Vec::new(), HashSet::new());
    let mut spanning = vec![String::new(); rows.len()];
    for column in 0..width {
        let mut parts = Vec::<String>::new();
        for (at, row) in rows.iter().enumerate() {
            let own = unmarked(row.cell(column).text).split_whitespace().collect::<Vec<_>>().join(" ");
            let has_lower = rows[at + 1..].iter().any(|lower| !lower.cell(column).text.is_empty());
            if !own.is_empty() || !has_lower || column == 1 {
                spanning[at] = own;
            }
            if !spanning[at].is_empty() && !parts.contains(&spanning[at]) {
                parts.push(spanning[at].clone());
            }
        }
        let mut whole = parts.join(" ");
        if whole.is_empty() || !taken.insert(whole.clone()) {
            whole = format!("{whole} (column {})", column + 1).trim().to_owned();
        }
        names.push(Name { whole, parts });
    }
    names
}

/// The column of that name, or the only one that has it as a part.
pub(super) fn find(names: &[Name], wanted: &str) -> Option<usize> {
    let folded = fold(wanted.trim());
    let mut by_part = (0..names.len()).filter(|at| names[*at].parts.iter().any(|part| fold(part) == folded));
    let whole = names.iter().position(|name| name.whole == wanted);
    whole
        .or_else(|| names.iter().position(|name| fold(&name.whole) == folded))
        .or_else(|| by_part.next().filter(|_| by_part.next().is_none()))
}
