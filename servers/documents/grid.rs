//! Cells in rows, as a file holds them. A cell that its format typed keeps its value beside its text.

use std::fmt;
use std::ops::Range;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::text::figures::Unit;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Grid {
    /// The texts of all cells, and where each ends.
    text: String,
    ends: Vec<u32>,
    /// By cell, as far as the last typed one.
    values: Vec<Option<Value>>,
    heads: Vec<Head>,
    /// Its text in the document.
    pub(super) span: Range<usize>,
    /// The numbers of the rows that hold something and are hidden, and so are not here.
    pub(super) hidden: Vec<u32>,
    /// What split its cells, if it came from delimited text.
    pub(super) separator: Option<u8>,
    /// Whether the format says that its first row is a header.
    pub(super) has_header: bool,
    /// Whether the first row holds the keys and each other one a record, so that nothing need be guessed of its layout.
    #[serde(default)]
    pub(super) holds_records: bool,
    /// Whether those are a server's own, among which no total stands.
    #[serde(default)]
    pub(super) is_list: bool,
}

/// What is known of a row that holds anything.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Head {
    pub(super) number: u32,
    pub(super) follows_gap: bool,
    /// Whether a formula in it adds up other rows.
    pub(super) sums_up: bool,
    /// The index past its last cell.
    end: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Value {
    /// As it is shown, so 15% is 15.
    Number(f64, Option<Unit>),
    Day(NaiveDate),
    Seconds(f64),
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Cell<'a> {
    pub(super) text: &'a str,
    pub(super) value: Option<Value>,
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    grid: &'a Grid,
    start: u32,
    end: u32,
    pub(super) head: Head,
}

impl Head {
    pub(super) fn new(number: u32, follows_gap: bool) -> Self {
        Self { number, follows_gap, ..Self::default() }
    }
}

impl Grid {
    /// Rows of text, numbered from 1.
    pub(super) fn of<Text: AsRef<str>>(rows: impl IntoIterator<Item = impl IntoIterator<Item = Text>>) -> Self {
        let mut grid = Self::default();
        for (number, row) in (1..).zip(rows) {
            row.into_iter().for_each(|text| grid.push(text.as_ref(), None));
            grid.end_row(Head::new(number, false));
        }
        grid
    }

    #[inline]
    pub(super) fn push(&mut self, text: &str, value: Option<Value>) {
        if value.is_some() {
            self.values.resize(self.ends.len(), None);
            self.values.push(value);
        }
        // Most cells have nothing to trim, which is quickly seen.
        let is_bare = matches!(text.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~']);
        self.text.push_str(if is_bare { text } else { text.trim() });
        self.ends.push(self.text.len() as u32);
    }

    /// Makes a row of the cells since the last one, and gives whether it holds anything. An empty one is dropped.
    pub(super) fn end_row(&mut self, head: Head) -> bool {
        let start = self.heads.last().map_or(0, |last| last.end as usize);
        let is_filled = self.text.len() > self.start_of(start);
        if is_filled {
            self.heads.push(Head { end: self.ends.len() as u32, ..head });
        } else {
            self.ends.truncate(start);
            self.values.truncate(start);
        }
        is_filled
    }

    fn start_of(&self, cell: usize) -> usize {
        cell.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }

    pub(super) fn row(&self, index: usize) -> Row<'_> {
        let (head, start) = (self.heads[index], index.checked_sub(1).map_or(0, |before| self.heads[before].end));
        Row { grid: self, start, end: head.end, head }
    }

    pub(super) fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.heads.len()).map(|index| self.row(index))
    }

    pub(super) fn weight(&self) -> usize {
        self.text.len() + size_of_val(&*self.ends) + size_of_val(&*self.values) + size_of_val(&*self.heads)
    }
}

impl<'a> Row<'a> {
    /// How many cells the file gives it, empty ones included.
    pub(super) fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub(super) fn cell(self, column: usize) -> Cell<'a> {
        let (grid, at) = (self.grid, self.start as usize + column);
        if column >= self.len() {
            return Cell::default();
        }
        let text = &grid.text[grid.start_of(at)..grid.ends[at] as usize];
        Cell { text, value: grid.values.get(at).copied().flatten() }
    }

    pub(super) fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        (0..self.len()).map(move |column| self.cell(column))
    }

    pub(super) fn filled(self) -> impl Iterator<Item = Cell<'a>> {
        self.cells().filter(|cell| !cell.text.is_empty())
    }

    /// How many cells it has up to its last filled one.
    pub(super) fn extent(self) -> usize {
        (0..self.len()).rfind(|column| !self.cell(*column).text.is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn within(self, columns: &Range<usize>) -> Self {
        let at = |column: usize| self.start + column.min(self.len()) as u32;
        Self { start: at(columns.start), end: at(columns.end), ..self }
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for cell in self.cells() {
            write!(f, "| {} ", cell.text.replace('|', "\\|").replace('\n', " "))?;
        }
        f.write_str("|")
    }
}
