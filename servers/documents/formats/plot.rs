//! Cells by their positions, with merged and hidden ones, on their way to a grid.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::RangeInclusive;

use super::{MAX_CELLS, too_many_cells};
use crate::servers::documents::grid::{Grid, Head, Value};
use crate::text::figures::Amount;

/// A row and a column, counted from 0.
pub(super) type Position = (u32, u32);

#[derive(Default)]
pub(super) struct Plot {
    rows: BTreeMap<u32, BTreeMap<u32, (String, Option<Value>)>>,
    count: usize,
    /// The first cell of each merged area, and its last row.
    merged: Vec<(Position, u32)>,
    pub(super) hidden_rows: Vec<RangeInclusive<u32>>,
    pub(super) hidden_columns: Vec<RangeInclusive<u32>>,
    /// The rows in which a formula adds up other rows.
    pub(super) totals: HashSet<u32>,
}

impl Plot {
    pub(super) fn put(&mut self, (row, column): Position, text: String, value: Option<Value>) -> Result<(), String> {
        if !text.trim().is_empty() {
            self.rows.entry(row).or_default().insert(column, (text, value));
            self.count += 1;
        }
        if self.count > MAX_CELLS { Err(too_many_cells()) } else { Ok(()) }
    }

    pub(super) fn get(&self, (row, column): Position) -> Option<&(String, Option<Value>)> {
        self.rows.get(&row)?.get(&column)
    }

    pub(super) fn merge(&mut self, first: Position, last_row: u32) {
        if last_row > first.0 {
            self.merged.push((first, last_row));
        }
    }

    /// Whether a hidden column holds anything.
    pub(super) fn hides_columns(&self) -> bool {
        self.columns().iter().any(|column| self.is_hidden(*column))
    }

    fn columns(&self) -> BTreeSet<u32> {
        let mut columns = BTreeSet::new();
        columns.extend(self.rows.values().flat_map(BTreeMap::keys));
        columns
    }

    fn is_hidden(&self, column: u32) -> bool {
        self.hidden_columns.iter().any(|hidden| hidden.contains(&column))
    }

    pub(super) fn into_grid(mut self) -> Result<Grid, String> {
        self.spread_labels()?;
        // Any number of empty columns become one.
        let (mut columns, mut next) = (Vec::new(), None);
        for column in self.columns() {
            if !self.is_hidden(column) {
                if next.is_some_and(|next| (next..column).any(|between| !self.is_hidden(between))) {
                    columns.push(None);
                }
                columns.push(Some(column));
                next = Some(column.saturating_add(1));
            }
        }
        if columns.len() * self.rows.len() > MAX_CELLS {
            return Err(too_many_cells());
        }
        self.hidden_rows.sort_by_key(|rows| *rows.start());
        let (mut grid, mut next) = (Grid::default(), None);
        for (row, cells) in &self.rows {
            let follows_gap = next.replace(row.saturating_add(1)).is_some_and(|next| next < *row);
            let before = self.hidden_rows.partition_point(|rows| rows.start() <= row);
            if self.hidden_rows[..before].last().is_some_and(|rows| rows.contains(row)) {
                grid.hidden.push(row.saturating_add(1));
                continue;
            }
            for column in &columns {
                let cell = column.and_then(|column| cells.get(&column));
                grid.push(cell.map_or("", |(text, _)| text), cell.and_then(|(_, value)| *value));
            }
            let mut head = Head::new(row.saturating_add(1), follows_gap);
            head.sums_up = self.totals.contains(row);
            grid.end_row(head);
        }
        Ok(grid)
    }

    /// A merged label holds for each of its rows. A merged amount counts once.
    fn spread_labels(&mut self) -> Result<(), String> {
        let leftmost = self.columns().first().copied();
        for ((top, column), bottom) in std::mem::take(&mut self.merged) {
            let Some(cell) = self.get((top, column)).cloned() else { continue };
            let is_amount =
                matches!(cell.1, Some(Value::Number(..) | Value::Seconds(_))) || Amount::of(&cell.0).is_some();
            if is_amount && Some(column) != leftmost {
                continue;
            }
            for (_, cells) in self.rows.range_mut(top + 1..=bottom) {
                cells.insert(column, cell.clone());
                self.count += 1;
                if self.count > MAX_CELLS {
                    return Err(too_many_cells());
                }
            }
        }
        Ok(())
    }
}
