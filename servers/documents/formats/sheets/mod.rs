//! Workbooks, with a section for each sheet. `calamine` gives the values, and how they are shown is read beside it.

mod excel;
mod formats;
mod formulas;
mod older_excel;
mod open_document;

use std::collections::BTreeMap;

use super::package::{COMPOUND_FILE, Package};
use super::plot::{Plot, Position};
use super::{Format, marks};
use crate::servers::documents::document::Document;
use crate::servers::notes::Place;

const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

#[derive(Default)]
struct Sheet {
    name: String,
    is_hidden: bool,
    plot: Plot,
    /// By the name of its cell.
    comments: BTreeMap<String, String>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    let sheets = if bytes.starts_with(COMPOUND_FILE) {
        older_excel::read(bytes)?
    } else if bytes.starts_with(b"PK") {
        let mut package = Package::open(bytes)?;
        let is_open_document = package.names().iter().any(|name| name == "content.xml");
        if is_open_document { open_document::read(&mut package)? } else { excel::read(&mut package)? }
    } else {
        // Banks and shops call a page or a text .xls, since Excel opens it all the same.
        let is_page =
            super::decode(bytes).map_err(|_| super::damaged("it is no workbook"))?.trim_start().starts_with('<');
        return if is_page { Format::Html } else { Format::Delimited }.parse(bytes);
    };
    let mut document = Document::default();
    for Sheet { name, is_hidden, plot, comments } in sheets {
        let hides_columns = plot.hides_columns();
        let mut grid = plot.into_grid()?;
        if grid.rows().len() == 0 {
            continue;
        } else if is_hidden {
            document.gaps.push(format!("the hidden sheet {name}"));
            continue;
        }
        for (what, is_any) in [("rows", !grid.hidden.is_empty()), ("columns", hides_columns)] {
            if is_any {
                document.gaps.push(format!("hidden {what} of {name}"));
            }
        }
        // Each row stands on the line of its number.
        let (start, mut lines) = (document.text.len(), 0);
        for row in grid.rows() {
            document.text.extend(std::iter::repeat_n('\n', (row.head.number - 1 - lines) as usize));
            document.text.extend([&row.to_string(), "\n"]);
            lines = row.head.number;
        }
        grid.span = start..document.text.len();
        document.keep_table(grid);
        document.close(Place::Row(1), Some(name.clone()));
        if !comments.is_empty() {
            comments.iter().for_each(|(cell, words)| document.say(&format!("Cell {cell}{}", marks::comment(words))));
            document.close(Place::Whole("comments".into()), Some(name));
        }
    }
    if document.sections.iter().filter(|section| section.is_sheet()).count() == 1 {
        document.sections.iter_mut().for_each(|section| section.part = None);
    }
    Ok(document)
}

/// The position of a cell such as `$B$7`.
fn position(name: &str) -> Option<Position> {
    let name = name.replace(['$', '.', '[', ']'], "");
    let (letters, row) =
        name.split_at(name.find(|c: char| !c.is_ascii_alphabetic()).filter(|at| (1..=3).contains(at))?);
    let column =
        letters.bytes().fold(0, |column, letter| column * 26 + u32::from(letter.to_ascii_uppercase() - b'A') + 1);
    Some((row.parse::<u32>().ok()?.checked_sub(1)?, column - 1))
}
