//! Which rows of a table are data, and which cannot be trusted at all.

use rayon::prelude::*;

use super::cells::{self, Kind};
use super::column::Column;
use super::{Table, totals};
use crate::servers::documents::formats::marks::unmarked;
use crate::servers::documents::grid::Row;
use crate::text::figures::Amount;

/// A footer has at most this many rows.
const FOOTER_ROWS: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Data,
    /// A total, a balance or a statistic of other rows. It can be looked up, and is never added in.
    Total,
    /// It may be either.
    Doubt,
    /// A repeated header, a remark, or a row that is struck out.
    Aside,
}

/// A table, read through once.
pub(super) struct Census {
    /// By row of the body.
    pub(super) roles: Vec<Role>,
    pub(super) columns: Vec<Column>,
}

impl Census {
    pub(super) fn data(&self) -> usize {
        self.roles.iter().filter(|role| matches!(role, Role::Data | Role::Doubt)).count()
    }
}

impl Table<'_> {
    pub(super) fn census(&self) -> Result<Census, String> {
        let mut roles = vec![Role::Data; self.body.len()];
        if self.files.is_none() && !self.grid.is_list {
            roles
                .par_iter_mut()
                .zip(&self.body)
                .filter(|(_, row)| !self.grid.holds_records && self.is_aside(**row))
                .for_each(|(role, _)| *role = Role::Aside);
            let columns = self.columns(self.with_role(&roles, Role::Data));
            self.find_footer(&columns, &mut roles);
            self.check_lengths(&columns, &roles)?;
            totals::find(self, &columns, &mut roles);
        }
        let rows = self.body.iter().zip(&roles).filter(|(_, role)| matches!(role, Role::Data | Role::Doubt));
        Ok(Census { columns: self.columns(rows.map(|(row, _)| *row)), roles })
    }

    fn is_aside(&self, row: Row) -> bool {
        let first = row.cell(0).text;
        if first == self.top.cell(0).text && row.filled().map(|it| it.text).eq(self.top.filled().map(|it| it.text)) {
            return true;
        }
        if first.starts_with('[') && row.filled().all(|cell| unmarked(cell.text).is_empty()) {
            return true;
        }
        // Official tables number their columns under the header.
        if row.head.number == self.header_end + 1
            && row.len() > 2
            && (1..).zip(row.cells()).all(|(n, cell)| cell.text.parse() == Ok(n))
            && self
                .body
                .get(1)
                .is_some_and(|next| cells::kind(next.cell(0)) != Some(Kind::Number) || next.cell(0).text == "1")
        {
            return true;
        }
        let is_alone = (self.names.len() > 2 || row.len() < self.names.len()) && row.filled().nth(1).is_none();
        is_alone && row.filled().all(|cell| cells::kind(cell) != Some(Kind::Number))
    }

    /// Below a gap, the last rows of an export often give balances, in columns that mean something else above.
    fn find_footer(&self, columns: &[Column], roles: &mut [Role]) {
        let Some(gap) = (2..self.body.len()).find(|at| self.body[*at].head.follows_gap) else { return };
        let breaks = |row: Row, column: &Column| {
            column.kind != Kind::Text && cells::kind(row.cell(column.at)) == Some(Kind::Text)
        };
        if self.body.len() - gap <= FOOTER_ROWS && !self.body[1].head.follows_gap {
            for (row, role) in self.body.iter().zip(roles).skip(gap).filter(|(_, role)| **role == Role::Data) {
                // Its label stands where a number or a date should.
                if columns.first().is_some_and(|first| breaks(*row, first)) {
                    *role = Role::Total;
                }
            }
        }
    }

    /// A separator inside a value moves the cells after it.
    fn check_lengths(&self, columns: &[Column], roles: &[Role]) -> Result<(), String> {
        let Some(separator) = self.grid.separator else { return Ok(()) };
        let rows = || self.with_role(roles, Role::Data);
        let usual = rows().map(Row::len).min().unwrap_or_default().max(self.top.len());
        for row in
            rows().filter(|row| row.len() > usual || (row.len() > self.top.len() && row.extent() > self.top.len()))
        {
            let is_cut_number = |at: usize| {
                let (left, right) = (row.cell(at).text, row.cell(at + 1).text);
                right.starts_with(|c: char| c.is_ascii_digit()) && Amount::of(&format!("{left},{right}")).is_some()
            };
            let is_moved = |column: &Column| {
                let is_text = cells::kind(row.cell(column.at)) == Some(Kind::Text);
                let next = cells::kind(row.cell(column.at + 1));
                is_text
                    && (next == Some(column.kind) || (column.at + 1 == self.top.len() && next == Some(Kind::Number)))
                    && (column.kind != Kind::Text || next == Some(Kind::Number))
            };
            if (separator == b',' && (0..row.len()).any(is_cut_number)) || columns.iter().any(is_moved) {
                return Err(format!(
                    "Row {} of {} has more cells than the header. A value may hold the separator, as a decimal comma \
                     does; put it in quotes.",
                    row.head.number, self.name
                ));
            }
        }
        Ok(())
    }
}

impl<'a> Table<'a> {
    pub(super) fn with_role(&self, roles: &[Role], role: Role) -> impl Iterator<Item = Row<'a>> {
        self.body.iter().zip(roles).filter(move |(_, own)| **own == role).map(|(row, _)| *row)
    }
}
