//! ODS. Each cell states its own type, currency and spans, none of which `calamine` passes on.

use std::collections::HashSet;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

use super::super::office::open_document::reveal;
use super::super::package::{Package, Piece, Tag, walk};
use super::super::{encrypted, marks};
use super::formats::{self, NumberFormat, Shown};
use super::{MAX_COLUMNS, MAX_ROWS, Sheet, formulas};
use crate::text::figures::Amount;

#[derive(Default)]
struct Cell {
    column: u32,
    repeats: u32,
    rows: u32,
    kind: String,
    value: String,
    currency: String,
    formula: Option<String>,
    text: String,
}

#[derive(Default)]
struct Reader {
    sheets: Vec<Sheet>,
    /// The styles of hidden sheets, and the style that is being read.
    hiding: HashSet<String>,
    style: String,
    row: u32,
    repeats: u32,
    column: u32,
    cells: Vec<Cell>,
    is_text: bool,
}

pub(super) fn read(package: &mut Package) -> Result<Vec<Sheet>, String> {
    if package.part("META-INF/manifest.xml")?.contains("encryption-data") {
        return Err(encrypted());
    }
    reveal(package)?;
    let (mut reader, mut outcome) = (Reader::default(), Ok(()));
    walk(&package.part("content.xml")?, |piece, _| match piece {
        Piece::Open(tag) => reader.open(tag),
        Piece::Text(text) => reader.write(text),
        Piece::Close("p") => reader.is_text = false,
        Piece::Close("table-row") if outcome.is_ok() => outcome = reader.end_row(),
        Piece::Close(_) => {}
    })?;
    outcome.map(|()| reader.sheets)
}

impl Reader {
    fn write(&mut self, text: &str) {
        let is_comment = text.trim_start().starts_with(marks::COMMENT);
        match (self.cells.last_mut(), self.sheets.last_mut()) {
            (Some(cell), _) if self.is_text => cell.text += text,
            (Some(cell), Some(sheet)) if is_comment => {
                let words = text.trim().trim_start_matches(marks::COMMENT).trim_end_matches(']');
                sheet.comments.insert(format!("in row {}, column {}", self.row + 1, cell.column + 1), words.into());
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        let count = |name| tag.number(name).unwrap_or(1).clamp(1, MAX_ROWS);
        let is_hidden = || tag.get("visibility").is_some_and(|it| it != "visible");
        match (tag.name, self.sheets.last_mut()) {
            ("style", _) => self.style = tag.get("name").unwrap_or_default(),
            ("table-properties", _) if tag.get("display").is_some_and(|it| it == "false") => {
                self.hiding.insert(self.style.clone());
            }
            ("table", _) => {
                let is_hidden = tag.get("style-name").is_some_and(|style| self.hiding.contains(&style));
                self.sheets.push(Sheet { name: tag.get("name").unwrap_or_default(), is_hidden, ..Sheet::default() });
                (self.row, self.column) = (0, 0);
            }
            ("table-column", Some(sheet)) => {
                let next = self.column.saturating_add(count("number-columns-repeated"));
                if is_hidden() {
                    sheet.plot.hidden_columns.push(self.column..=next - 1);
                }
                self.column = next;
            }
            ("table-row", Some(sheet)) => {
                (self.column, self.repeats) = (0, count("number-rows-repeated"));
                if is_hidden() {
                    sheet.plot.hidden_rows.push(self.row..=self.row + self.repeats - 1);
                }
            }
            ("table-cell" | "covered-table-cell", _) => {
                let (column, repeats) = (self.column, count("number-columns-repeated"));
                self.column = column.saturating_add(repeats);
                self.cells.push(Cell {
                    column,
                    // What a merged cell covers is not shown.
                    repeats: if tag.name == "table-cell" { repeats } else { 0 },
                    rows: count("number-rows-spanned"),
                    kind: tag.get("value-type").unwrap_or_default(),
                    value: ["value", "date-value", "time-value"].iter().find_map(|it| tag.get(it)).unwrap_or_default(),
                    currency: tag.get("currency").unwrap_or_default(),
                    formula: tag.get("formula"),
                    text: String::new(),
                });
            }
            ("p" | "s" | "tab" | "line-break", _) => {
                self.is_text = true;
                self.write(if tag.name == "s" { " " } else { "\n" });
            }
            _ => {}
        }
    }

    fn end_row(&mut self) -> Result<(), String> {
        let rows = self.row..(self.row + self.repeats).min(MAX_ROWS);
        self.row = rows.end;
        let (cells, Some(Sheet { plot, .. })) = (std::mem::take(&mut self.cells), self.sheets.last_mut()) else {
            return Ok(());
        };
        for cell in cells.into_iter().filter(|cell| cell.column < MAX_COLUMNS && cell.repeats > 0) {
            let ((text, value), first) = (cell.shown(), (rows.start, cell.column));
            for row in rows.clone().take_while(|_| !text.is_empty()) {
                for column in cell.column..(cell.column + cell.repeats).min(MAX_COLUMNS) {
                    plot.put((row, column), text.clone(), value)?;
                }
            }
            plot.merge(first, rows.start + cell.rows - 1);
            if let Some(formula) = cell.formula {
                formulas::note(plot, &[(first, formula)], false)?;
                if cell.kind.is_empty() && cell.text.is_empty() {
                    formulas::note_unsaved(plot, first)?;
                }
            }
        }
        Ok(())
    }
}

impl Cell {
    fn shown(&self) -> Shown {
        let mut text = String::new();
        self.text.lines().for_each(|line| marks::join(&mut text, line));
        let typed = match &*self.kind {
            // A formula that failed has a value of 0.
            _ if text.starts_with('#') || text.starts_with("Err:") => None,
            "float" | "percentage" | "currency" => self.value.parse().ok().map(|number| {
                let mut format = NumberFormat::default();
                format.is_percent = self.kind == "percentage";
                format.unit = Amount::of(&text).map_or("", |amount| amount.unit).to_owned();
                if !self.currency.is_empty() {
                    (format.unit, format.places) = (self.currency.clone(), Some(2));
                }
                let is_padded = text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
                let (shown, value) = format.number(number);
                (if is_padded && number >= 1.0 { text.clone() } else { shown }, value)
            }),
            "date" => {
                let day = || Some(self.value.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN));
                self.value.parse::<NaiveDateTime>().ok().or_else(day).map(formats::moment)
            }
            "time" => duration(&self.value).map(formats::seconds),
            _ => None,
        };
        typed.unwrap_or((text, None))
    }
}

/// The seconds of `PT01H30M00S`.
fn duration(text: &str) -> Option<f64> {
    let (hours, rest) = text.split_once("PT")?.1.split_once('H')?;
    let (minutes, seconds) = rest.strip_suffix('S')?.split_once('M')?;
    let size =
        hours.parse::<f64>().ok()? * 3_600.0 + minutes.parse::<f64>().ok()? * 60.0 + seconds.parse::<f64>().ok()?;
    Some(if text.starts_with('-') { -size } else { size })
}
