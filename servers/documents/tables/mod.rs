//! Tables as people save them: where the header is, which rows are data, and what the columns hold.

mod cells;
pub(super) mod collection;
mod column;
mod describe;
mod filter;
pub(super) mod query;
mod records;
mod totals;

use std::borrow::Cow;
use std::collections::HashMap;

use csv::StringRecord;

use self::cells::Figure;
use self::totals::Totals;
use super::formats::{Content, Format, Section};

/// The header and the separator are sought in this many rows.
const HEAD_ROWS: usize = 40;
const MAX_OTHERS_NAMED: usize = 5;

pub(super) struct Table<'a> {
    /// What it is called in a query.
    pub(super) name: String,
    text: Cow<'a, str>,
    separator: u8,
    header: StringRecord,
    /// The number of the header's row.
    top: u64,
    may_have_totals: bool,
    /// If each row is a file: those that could not become one, with the cause.
    unused_files: Option<Vec<String>>,
}

/// What became of the rows below the header.
#[derive(Default)]
struct Census {
    data: u64,
    /// Totals, repeated headers and remarks.
    other: u64,
    /// The numbers of the first few of those.
    others: Vec<String>,
    last: u64,
}

impl<'a> Table<'a> {
    /// The table that a section of the file `name` is, or why it is none.
    pub(super) fn of(name: &str, content: &'a Content, section: &Section) -> Result<Self, String> {
        let text = &content.text[section.span.clone()];
        let (text, separator) = match Format::of(name) {
            Some(Format::Delimited) => (text.into(), separator(text)),
            Some(Format::Xlsx) => (text.into(), b','),
            Some(Format::Json) => (records::as_rows(text)?.into(), b','),
            _ => return Err("it is not a table".into()),
        };
        Self::new(Self::name(name, section), text, separator)
    }

    pub(super) fn name(file: &str, section: &Section) -> String {
        section.sheet.as_ref().map_or(file.to_owned(), |sheet| format!("{file}#{sheet}"))
    }

    fn new(name: String, text: Cow<'a, str>, separator: u8) -> Result<Self, String> {
        let head = head(&text, separator);
        let width = usual_width(&head).0;
        let is_header = |row: &StringRecord| {
            let is_year = |cell: &str| cell.parse().is_ok_and(|year: u32| (1900..2200).contains(&year));
            let is_value = |cell: &str| Figure::of(cell).is_some() && !is_year(cell);
            let is_dated = |cell: &str| cells::day(cell, None).is_some();
            // A first column of row names often has no name of its own.
            let corner = usize::from(row.get(0).is_some_and(|cell| cell.trim().is_empty()));
            filled(row).count() + corner >= width && !filled(row).any(is_value) && !filled(row).take(2).any(is_dated)
        };
        let mut headers = head.iter().enumerate().filter(|(_, (_, row))| is_header(row));
        // A title may be as wide as a narrow table, and then stands apart from it.
        let stands_apart = |at: usize| matches!(&head[at..], [(n, _), (m, next), (_, data), ..] if *m > n + 1 && is_header(next) && !is_header(data));
        let (_, (top, row)) = headers.find(|(at, _)| !stands_apart(*at)).ok_or("it has no header row; add one")?;
        let mut header = StringRecord::new();
        for (number, cell) in (1..).zip(row.iter().map(|cell| cell.split_whitespace().collect::<Vec<_>>().join(" "))) {
            let is_taken = header.iter().any(|earlier| earlier == cell);
            header.push_field(&if cell.is_empty() || is_taken {
                format!("{cell} (column {number})").trim().into()
            } else {
                cell
            });
        }
        Ok(Self {
            name,
            top: *top,
            may_have_totals: totals::is_worth_adding(&text),
            text,
            separator,
            header,
            unused_files: None,
        })
    }

    /// Visits each row of data with its number, while `visit` wants more.
    fn rows(&self, mut visit: impl FnMut(u64, &StringRecord) -> Result<bool, String>) -> Result<Census, String> {
        let (mut census, mut rows) = (Census::default(), Rows::new(&self.text, self.separator));
        let (mut row, mut next) = (StringRecord::new(), StringRecord::new());
        let mut number = std::iter::from_fn(|| rows.next(&mut row)).find(|number| *number > self.top);
        let mut totals = Totals::new(&row, self.header.len(), self.may_have_totals);
        let figures: Vec<_> = (0..row.len()).filter(|at| Figure::of(cell(&row, *at)).is_some()).collect();
        while let Some(current) = number {
            number = rows.next(&mut next);
            if self.unused_files.is_none() && (self.is_header_or_remark(&row) || totals.take(&row, number.is_none())) {
                census.other += 1;
                if census.others.len() < MAX_OTHERS_NAMED {
                    census.others.push(current.to_string());
                }
            } else {
                let stands_apart = census.data > 0 && current > census.last + 1 && self.unused_files.is_none();
                if let Some(fault) = self.fault(&row, &figures, stands_apart, number.is_none()) {
                    return Err(format!("Row {current} of {} {fault}", self.name));
                }
                (census.data, census.last) = (census.data + 1, current);
                if !visit(current, &row)? {
                    break;
                }
            }
            std::mem::swap(&mut row, &mut next);
        }
        Ok(census)
    }

    fn is_header_or_remark(&self, row: &StringRecord) -> bool {
        let is_header = cell(row, 0) == cell(&self.header, 0) && row.iter().map(str::trim).eq(&self.header);
        is_header
            || (self.header.len() > 2
                && filled(row).nth(1).is_none()
                && filled(row).all(|cell| Figure::of(cell).is_none()))
    }

    /// Why a row cannot be trusted as data. `figures` are the columns that hold numbers.
    fn fault(&self, row: &StringRecord, figures: &[usize], stands_apart: bool, is_last: bool) -> Option<&'static str> {
        let is_digits = |at: usize| cell(row, at).starts_with(|c: char| c.is_ascii_digit());
        let is_split = || {
            (self.header.len()..row.len()).any(is_digits)
                || figures.iter().any(|at| !figures.contains(&(at + 1)) && is_digits(*at) && is_digits(at + 1))
        };
        let is_name = |at: &usize| cell(row, *at).chars().filter(|c| c.is_alphabetic()).count() > 3;
        if (self.header.len()..row.len()).any(|at| !cell(row, at).is_empty()) && is_split() {
            Some(
                "has more cells than the header. A value may hold the separator, as a decimal comma does; put it in quotes.",
            )
        } else if stands_apart && !figures.is_empty() && figures.iter().all(is_name) && !(0..row.len()).any(is_digits) {
            Some("begins a second table. Give each table a file or a sheet of its own.")
        } else if is_last
            && row.iter().any(|cell| cell.trim_end().contains('\n'))
            && self.text.matches('"').count() % 2 == 1
        {
            Some("has a quotation mark that is never closed, and so takes in the rows before it. Close it.")
        } else {
            None
        }
    }

    pub(super) fn column_names(&self) -> String {
        self.header.iter().collect::<Vec<_>>().join(" ")
    }

    fn unit(&self, count: u64) -> String {
        let unit = if self.unused_files.is_some() { "file" } else { "row" };
        format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
    }
}

fn cell(row: &StringRecord, column: usize) -> &str {
    row.get(column).unwrap_or_default().trim()
}

fn filled(row: &StringRecord) -> impl Iterator<Item = &str> {
    row.iter().map(str::trim).filter(|cell| !cell.is_empty())
}

/// The rows that hold anything.
struct Rows<'a> {
    text: &'a str,
    reader: csv::Reader<&'a [u8]>,
}

impl<'a> Rows<'a> {
    fn new(text: &'a str, separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        Self {
            text,
            reader: builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes()),
        }
    }

    /// Reads into `row`, and gives the number of the line on which it ends.
    fn next(&mut self, row: &mut StringRecord) -> Option<u64> {
        // Text in memory, with rows of any length, leaves the reader no error.
        while self.reader.read_record(row).ok()? {
            if filled(row).next().is_some() {
                let end = self.reader.position();
                return Some(end.line() - u64::from(self.text[..end.byte() as usize].ends_with('\n')));
            }
        }
        None
    }
}

fn head(text: &str, separator: u8) -> Vec<(u64, StringRecord)> {
    let (mut rows, mut row) = (Rows::new(text, separator), StringRecord::new());
    let all = std::iter::from_fn(|| Some((rows.next(&mut row)?, row.clone())));
    all.filter(|(number, row)| !(*number == 1 && cell(row, 0).starts_with("sep="))).take(HEAD_ROWS).collect()
}

/// The commonest count of filled cells above one, and how many rows have it.
fn usual_width(head: &[(u64, StringRecord)]) -> (usize, usize) {
    let mut counts = HashMap::new();
    let widths = head.iter().map(|(_, row)| filled(row).count());
    widths.filter(|width| *width > 1).for_each(|width| *counts.entry(width).or_default() += 1);
    counts.into_iter().max_by_key(|(width, rows)| (*rows, *width)).unwrap_or((1, 0))
}

/// The one that splits most rows. A comma also stands in numbers and names, so it loses a tie.
fn separator(text: &str) -> u8 {
    let split_rows = |separator: &u8| head(text, *separator).iter().filter(|(_, row)| row.len() > 1).count();
    let counts = [b',', b'|', b';', b'\t'].map(|separator| (split_rows(&separator), separator));
    // A title or a remark may hold a comma where no other separator stands.
    let most = counts.iter().map(|(rows, _)| *rows).max().unwrap_or_default();
    counts.into_iter().rfind(|(rows, _)| *rows > 0 && 3 * rows >= 2 * most).map_or(b';', |(_, separator)| separator)
}

#[cfg(test)]
mod tests;
