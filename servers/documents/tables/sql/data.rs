//! The tables of a query, and those of their columns that it uses, read into values.

use std::collections::HashMap;

use chrono::{NaiveDate, NaiveTime};
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::numbers::{self, Stored};
use super::sorts::{self, Sorting};
use crate::servers::documents::grid::Row;
use crate::servers::documents::tables::Table;
use crate::servers::documents::tables::cells::{self, Kind};
use crate::servers::documents::tables::column::{Column, Reading};
use crate::servers::documents::tables::roles::{Census, Role};
use crate::text::figures::Unit;
use crate::text::shorten;

pub(super) const MAX_CELL_BYTES: usize = 120;
const MAX_CELLS: usize = 30_000_000;

pub(super) struct Data<'a> {
    pub(super) sources: Vec<Source<'a>>,
    pub(super) loaded: Vec<Loaded<'a>>,
    /// By its key, the first spelling of each text. Stored so, texts that people take for one are equal.
    spellings: HashMap<String, &'a str, RandomState>,
}

pub(super) struct Source<'a> {
    /// What the query calls it.
    pub(super) name: &'a str,
    pub(super) table: &'a Table<'a>,
    pub(super) census: Census,
    /// Their places in the body: first the `data` rows, then the totals. A row's number counts from 1 here.
    pub(super) rows: Vec<u32>,
    pub(super) data: usize,
    pub(super) remarks: IndexSet<String>,
    /// The loaded column of texts by which its rows are stored, so that SQLite need not sort them into groups.
    pub(super) stored_by: Option<usize>,
}

/// A column in one form.
pub(super) struct Loaded<'a> {
    pub(super) source: usize,
    /// The rows' own numbers have none.
    pub(super) column: Option<Column>,
    /// It is text where the cells are wanted as they are written.
    pub(super) kind: Kind,
    pub(super) values: Vec<Value<'a>>,
    /// The texts of its data rows.
    pub(super) texts: IndexSet<&'a str, RandomState>,
    pub(super) has_gaps: bool,
    pub(super) has_flaws: bool,
    /// The most decimal places of a cell.
    pub(super) places: i64,
    pub(super) sortings: Vec<Sorting>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value<'a> {
    Empty,
    /// It holds something that cannot be read as the others are.
    Flawed,
    Number(Stored, u8, Option<Unit>),
    Day(NaiveDate, Option<NaiveTime>),
    Text(&'a str),
}

/// Where a value comes from. It travels through the database as one integer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub(super) loaded: usize,
    /// Counted from 0.
    pub(super) row: usize,
}

impl Origin {
    pub(super) fn sql(loaded: usize, alias: &str) -> String {
        format!("({alias}.r + {})", (loaded as i64) << 32)
    }

    pub(super) fn of(packed: i64) -> Self {
        Self { loaded: (packed >> 32) as usize, row: (packed as u32).saturating_sub(1) as usize }
    }
}

impl<'a> Source<'a> {
    pub(super) fn row(&self, at: usize) -> Row<'a> {
        self.table.body[self.rows[at] as usize]
    }

    pub(super) fn role(&self, at: usize) -> Role {
        self.census.roles[self.rows[at] as usize]
    }
}

impl<'a> Data<'a> {
    pub(super) fn of(tables: &[(&'a str, &'a Table<'a>)]) -> Result<Self, String> {
        let (mut sources, mut loaded) = (Vec::new(), Vec::new());
        for (name, table) in tables {
            let census = table.census()?;
            let with =
                |roles: &'static [Role]| (0..).zip(&census.roles).filter(|it| roles.contains(it.1)).map(|it| it.0);
            let rows = with(&[Role::Data, Role::Doubt]).chain(with(&[Role::Total])).collect();
            let source =
                Source { name, table, data: census.data(), census, rows, remarks: IndexSet::new(), stored_by: None };
            loaded.push(Loaded { sortings: sorts::of_rows(&source), ..Loaded::new(sources.len(), None, Kind::Number) });
            sources.push(source);
        }
        Ok(Self { sources, loaded, spellings: HashMap::default() })
    }

    /// The place in `loaded` of the column `at`. The rows of each source have its own place there.
    pub(super) fn load(&mut self, source: usize, at: usize, as_text: bool) -> Result<usize, String> {
        let Source { table, census, .. } = &self.sources[source];
        let column = census.columns.iter().find(|it| it.at == at).ok_or("That column holds nothing.")?;
        let is_text = as_text || column.kind == Kind::Text || holds_spelled_codes(column);
        let kind = if is_text { Kind::Text } else { column.kind };
        let is_it = |it: &Loaded| it.source == source && it.kind == kind && it.at() == Some(at);
        if let Some(known) = self.loaded.iter().position(is_it) {
            return Ok(known);
        }
        if self.loaded.iter().map(|it| it.values.len()).sum::<usize>() + table.body.len() > MAX_CELLS {
            return Err(format!("The query reads more than {MAX_CELLS} cells. Name fewer columns."));
        }
        let column = if is_text { column.clone() } else { table.settled(column, &census.columns) };
        let mut loaded = Loaded::new(source, Some(column.clone()), kind);
        if is_text {
            self.read_texts(&mut loaded, at);
        } else {
            let source = &self.sources[source];
            let read = |row: usize| read(&column, source.row(row)).unwrap_or(Value::Flawed);
            loaded.values = (0..source.rows.len()).into_par_iter().map(read).collect();
            loaded.sortings = sorts::of_amounts(source, &column, &loaded.values);
        }
        for value in &loaded.values {
            loaded.has_gaps |= matches!(value, Value::Empty);
            loaded.has_flaws |= matches!(value, Value::Flawed);
            if let Value::Number(_, places, _) = value {
                loaded.places = loaded.places.max((*places).into());
            }
        }
        self.loaded.push(loaded);
        Ok(self.loaded.len() - 1)
    }

    fn read_texts(&mut self, loaded: &mut Loaded<'a>, at: usize) {
        let (source, mut known) = (&self.sources[loaded.source], HashMap::<_, _, RandomState>::default());
        for row in 0..source.rows.len() {
            let text = source.row(row).cell(at).text;
            let value = *known.entry(text).or_insert_with(|| {
                if is_blank(text) {
                    return Value::Empty;
                }
                let first = *self.spellings.entry(cells::key(text)).or_insert(text);
                if row < source.data {
                    loaded.texts.insert(first);
                }
                Value::Text(first)
            });
            loaded.values.push(value);
        }
    }

    /// Why the cell at `origin` gives no value.
    pub(super) fn flaw(&self, origin: Origin) -> String {
        let loaded = &self.loaded[origin.loaded];
        let (source, Some(column)) = (&self.sources[loaded.source], &loaded.column) else { return String::new() };
        let (table, row) = (source.table, source.row(origin.row));
        let (place, name, text) = (table.row_name(row), &column.name, row.cell(column.at).text);
        match (text, read(column, row)) {
            // Such a file may state it under another label.
            ("", _) => {
                format!("{place} gives no single {name}, so a total of {} would lack it. Read that file.", table.name)
            }
            (_, Err(cause)) => cause,
            _ => format!(
                "In {place} of {}, {name} is \"{}\", which cannot be read as a value. Correct it or empty it.",
                table.name,
                shorten(text, MAX_CELL_BYTES)
            ),
        }
    }
}

impl Loaded<'_> {
    fn new(source: usize, column: Option<Column>, kind: Kind) -> Self {
        Self {
            source,
            column,
            kind,
            values: Default::default(),
            texts: Default::default(),
            has_gaps: false,
            has_flaws: false,
            places: 0,
            sortings: Default::default(),
        }
    }

    pub(super) fn at(&self) -> Option<usize> {
        self.column.as_ref().map(|column| column.at)
    }
}

/// "None" and "NA" may be a real choice or a country, so they stay texts.
pub(super) fn is_blank(text: &str) -> bool {
    !text.contains(char::is_alphabetic) && cells::is_nothing(text) && !text.contains(['$', '€', '£'])
        || text.eq_ignore_ascii_case("n/a")
}

/// Whether its cells only look like numbers, as 007 and 1.10 do.
fn holds_spelled_codes(column: &Column) -> bool {
    let is_plain = |text: &String| text.parse::<i64>().is_ok_and(|number| number.to_string() == *text);
    column.kind == Kind::Number && column.holds_codes() && !column.values.iter().all(is_plain)
}

fn read<'a>(column: &Column, row: Row) -> Result<Value<'a>, String> {
    let cell = row.cell(column.at);
    let reading = match column.kind {
        Kind::Date => column.day(cell)?.map(|day| Some(Value::Day(day, cells::time(cell.text)))),
        _ => column.number(cell)?.map(|number| {
            let places = number.value.fractional_digit_count().clamp(0, u8::MAX.into()) as u8;
            let (stored, is_exact) = numbers::stored(&number.value);
            // A program prints a double with up to 17 digits, of which the last mean nothing.
            (is_exact || places > 8).then_some(Value::Number(stored, places, number.unit))
        }),
    };
    match reading {
        Reading::Is(Some(value)) => Ok(value),
        Reading::Is(None) => {
            Err(format!("\"{}\" has too many digits to calculate with.", shorten(cell.text, MAX_CELL_BYTES)))
        }
        Reading::Empty => Ok(Value::Empty),
        Reading::Unreadable => Ok(Value::Flawed),
    }
}
