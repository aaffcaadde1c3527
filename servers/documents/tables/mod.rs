//! Tables as people save them: where each begins, which rows are data, and what the columns hold.

pub(super) mod cells;
pub(super) mod collection;
mod column;
pub(super) mod describe;
pub(super) mod fields;
mod groups;
mod header;
mod kinds;
mod labels;
pub(super) mod query;
mod regions;
mod roles;
pub(super) mod sql;
mod sums;
mod totals;

use std::collections::HashMap;
use std::ops::Range;

use self::header::Name;
use super::document::{Document, Section};
use super::grid::{Grid, Row};
use crate::servers::notes::Place;
use crate::text::fold;

/// More text than a heading and a page's footer parts two tables.
const MAX_BYTES_BETWEEN: usize = 300;

pub(super) struct Table<'a> {
    /// What it is called in a query.
    pub(super) name: String,
    grid: &'a Grid,
    /// The titles and other rows between it and the table before.
    above: Vec<Row<'a>>,
    /// The first row of its header, as it stands, and the number of the last.
    top: Row<'a>,
    header_end: u32,
    names: Vec<Name>,
    body: Vec<Row<'a>>,
    /// The text around it, which may show how numbers are spelled.
    around: &'a str,
    /// Its text in the document, if that is amid other text, and then its first and last place.
    pub(super) span: Option<Range<usize>>,
    places: Option<[Place; 2]>,
    /// If each row is a file: what became of the others.
    files: Option<&'a collection::Files>,
}

/// The tables of a section, or why it has none.
pub(super) type Found<'a> = (&'a Section, Result<Vec<Table<'a>>, String>);

impl<'a> Table<'a> {
    /// The tables of each section of the document `file`.
    pub(super) fn all(file: &str, document: &'a Document) -> Vec<Found<'a>> {
        let mut found = Vec::<Found>::new();
        for section in &document.sections {
            let grids = document.grids(section);
            found.push((section, grids.clone().map(|_| Vec::new())));
            for grid in grids.unwrap_or_default() {
                let mut tables = regions::tables(grid);
                let last = found.iter_mut().rev().flat_map(|(_, tables)| tables).find_map(|tables| tables.last_mut());
                if let Some(last) = last.filter(|last| tables.is_empty() && section.is_prose() && last.goes_on_in(grid))
                {
                    last.add_rows(grid);
                }
                for table in &mut tables {
                    (table.name, table.around) = (section.name(file), &document.text);
                    table.span = section.is_prose().then(|| grid.span.clone());
                }
                if let Some((_, Ok(all))) = found.last_mut() {
                    all.append(&mut tables);
                }
            }
        }
        for (section, tables) in &mut found {
            if section.is_sheet() && tables.as_ref().is_ok_and(Vec::is_empty) {
                *tables = Err("it has no header row; add one".into());
            }
        }
        let mut namesakes = HashMap::<String, Vec<&mut String>>::new();
        for table in found.iter_mut().flat_map(|(_, tables)| tables).flatten() {
            let places = |span: &Range<usize>| {
                Some([document.place_at(span.start)?, document.place_at(span.end.saturating_sub(1))?])
            };
            table.places = table.span.as_ref().and_then(places);
            namesakes.entry(table.name.clone()).or_default().push(&mut table.name);
        }
        for names in namesakes.into_values().filter(|names| names.len() > 1) {
            (1..).zip(names).for_each(|(number, name)| *name += &format!("#{number}"));
        }
        found
    }

    /// Whether `grid`, which has no header, follows closely and holds the same kinds of values, as on the next slide.
    fn goes_on_in(&self, grid: &Grid) -> bool {
        let is_near = self.span.as_ref().is_some_and(|span| grid.span.start <= span.end + MAX_BYTES_BETWEEN);
        let fits = |row: Row| {
            let agree = |(a, b)| cells::kind(a).zip(cells::kind(b)).is_none_or(|(a, b)| a == b);
            row.len() == self.top.len()
                && self
                    .body
                    .iter()
                    .find(|row| header::has_value(**row))
                    .is_none_or(|known| row.cells().zip(known.cells()).all(agree))
        };
        is_near && grid.rows().next().is_some_and(fits)
    }

    fn add_rows(&mut self, grid: &'a Grid) {
        let last = self.body.last().map_or(self.header_end, |row| row.head.number);
        for mut row in grid.rows() {
            row.head.number += last;
            self.body.push(row);
        }
        if let Some(span) = &mut self.span {
            span.end = grid.span.end;
        }
    }

    /// The table that `part` names in `file`. Of several in one place, it is the only one with these `columns`.
    pub(super) fn named(
        file: &str,
        document: &'a Document,
        part: Option<&str>,
        columns: &[&str],
    ) -> Result<Self, String> {
        let (mut tables, mut fault) = (Vec::new(), "it holds no table with a header row".to_owned());
        let wanted = fold(&part.map_or(file.to_owned(), |part| format!("{file}#{part}")));
        // A lone sheet has no name of its own here, and answers to any.
        let is_lone = document.sections.iter().all(|section| section.part.is_none());
        for (section, found) in Self::all(file, document) {
            match found {
                Ok(found) => tables.extend(found),
                Err(cause) if fold(&section.name(file)) == wanted || is_lone => fault = cause,
                Err(_) => {}
            }
        }
        let all: Vec<_> = tables.iter().map(|table| format!("{} ({})", table.name, table.column_names(", "))).collect();
        let choose = || format!("{file} has {} tables. Name one: {}.", all.len(), super::reply::listed(&all, 20, "; "));
        if let Some(at) = tables.iter().position(|table| fold(&table.name) == wanted || (is_lone && all.len() == 1)) {
            return Ok(tables.swap_remove(at));
        }
        tables.retain(|table| fold(&table.name).strip_prefix(&wanted).is_some_and(|rest| rest.starts_with('#')));
        let has_columns = |table: &&Self| columns.iter().all(|name| header::find(&table.names, name).is_some());
        // In a sheet, a table of the same width may well go on with the same things under other names.
        let stands_out = |table: &Self| {
            let mut others =
                tables.iter().filter(|other| other.name != table.name && std::ptr::eq(other.grid, table.grid));
            others.all(|other| other.names.len() < table.names.len())
        };
        let name = match tables.iter().filter(has_columns).collect::<Vec<_>>().as_slice() {
            _ if all.is_empty() => return Err(format!("Cannot query {file}: {fault}.")),
            [only] if stands_out(only) && (tables.len() == 1 || !columns.is_empty()) => only.name.clone(),
            _ => return Err(choose()),
        };
        tables.into_iter().find(|table| table.name == name).ok_or_else(choose)
    }

    pub(super) fn is_amid_text(&self) -> bool {
        self.places.is_some()
    }

    pub(super) fn column_names(&self, separator: &str) -> String {
        self.names.iter().map(|name| &*name.whole).collect::<Vec<_>>().join(separator)
    }

    fn unit(&self, count: usize) -> String {
        let unit = if self.files.is_some() { "file" } else { "row" };
        format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
    }

    /// What a row is called in a message.
    fn row_name(&self, row: Row) -> String {
        if self.files.is_some() { row.cell(0).text.to_owned() } else { format!("row {}", row.head.number) }
    }
}

#[cfg(test)]
mod properties;
#[cfg(test)]
pub(super) mod tests;
