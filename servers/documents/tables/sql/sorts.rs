//! What keeps rows apart, so that no sum adds euros to yen, debits to credits, or quotes to invoices.

use super::data::{Source, Value};
use super::numbers::Stored;
use crate::servers::documents::grid::Row;
use crate::servers::documents::tables::cells::{Kind, key};
use crate::servers::documents::tables::collection::KIND;
use crate::servers::documents::tables::column::{Column, TIME};
use crate::text::figures::{Amount, Unit};
use crate::text::fold;

const CURRENCY_WORDS: [&str; 7] = ["currency", "ccy", "wahrung", "waehrung", "devise", "moneda", "valuta"];
const COUNT_WORDS: [&str; 16] = [
    "quantity", "qty", "units", "shares", "count", "hours", "days", "time", "weight", "year", "id", "number", "menge",
    "anzahl", "stuck", "gewicht",
];
/// Banks often give each amount without a sign, and its direction in a column of these values.
const DIRECTIONS: &str = "debit/credit dr/cr d/c dbit/crdt out/in outgoing/incoming expense/income withdrawal/deposit \
                          soll/haben s/h ausgabe/einnahme af/bij débit/crédit gasto/ingreso 支出/收入 支出/収入";
pub(super) const BARE: &str = "bare numbers";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Unit,
    Direction,
    KindOfFile,
}

/// The rows of a column, by one thing in which they may differ.
#[derive(Clone)]
pub(super) struct Sorting {
    pub(super) by: By,
    /// The place and name of the column that says it, unless each cell does.
    pub(super) column: Option<(usize, String)>,
    pub(super) sorts: Vec<Sort>,
    /// By row, the place in `sorts`. It is empty if there is only one.
    rows: Vec<Option<u16>>,
}

#[derive(Clone)]
pub(super) struct Sort {
    /// The same for all of its spellings.
    pub(super) name: String,
    pub(super) written: String,
}

impl Sorting {
    /// `sort` gives a row's name, and `written` its spelling.
    fn new<'a>(
        (by, column): (By, Option<&Column>),
        source: &Source<'a>,
        sort: impl Fn(usize) -> Option<&'a str>,
        written: impl Fn(Row<'a>) -> Option<&'a str>,
    ) -> Option<Self> {
        let (mut sorts, mut rows) = (Vec::<Sort>::new(), Vec::new());
        for row in 0..source.rows.len() {
            rows.push(sort(row).map(|name| {
                // Once two differ, more tell nothing new, and a column of codes would make this slow.
                let known = sorts.iter().position(|it| it.name.eq_ignore_ascii_case(name));
                known.or((sorts.len() > 400).then_some(400)).unwrap_or_else(|| {
                    let written = written(source.row(row)).filter(|_| name != BARE).unwrap_or(name);
                    sorts.push(Sort { name: name.to_owned(), written: written.to_owned() });
                    sorts.len() - 1
                }) as u16
            }));
        }
        let rows = if sorts.len() > 1 { rows } else { Vec::new() };
        (!sorts.is_empty()).then(|| Self { by, column: column.map(|it| (it.at, it.name.clone())), sorts, rows })
    }

    fn by_cells(by: By, column: &Column, source: &Source) -> Option<Self> {
        let sort = |row: usize| Some(source.row(row).cell(column.at).text).filter(|text| !text.is_empty());
        Self::new((by, Some(column)), source, sort, |_| None).filter(Self::is_mixed)
    }

    pub(super) fn is_mixed(&self) -> bool {
        self.sorts.len() > 1
    }

    pub(super) fn of(&self, row: usize) -> Option<&Sort> {
        self.sorts.get(self.rows.get(row).map_or(Some(0), |at| at.map(usize::from))?)
    }

    pub(super) fn complaint(&self, first: &str, own: &str) -> String {
        match (self.by, &self.column) {
            (By::Direction | By::KindOfFile, Some((_, name))) => format!(
                "In {name}, some are \"{first}\" and some \"{own}\", so they cannot be put together. Group or filter by {name}."
            ),
            _ if [first, own].contains(&BARE) => {
                format!("The amounts mix {first} and {own}, so they cannot be put together. Write them all alike.")
            }
            _ => format!(
                "The amounts mix {first} and {own}, so they cannot be put together. Group or filter by currency or unit."
            ),
        }
    }
}

pub(super) fn of_rows(source: &Source) -> Vec<Sorting> {
    let kinds = source.census.columns.iter().find(|column| source.table.files.is_some() && column.name == KIND);
    kinds.and_then(|column| Sorting::by_cells(By::KindOfFile, column, source)).into_iter().collect()
}

pub(super) fn of_amounts<'a>(source: &Source<'a>, measure: &Column, values: &[Value]) -> Vec<Sorting> {
    // A count of pieces has no currency, and neither has a date.
    let is_money = measure.kind == Kind::Number && !is_named(measure, &COUNT_WORDS);
    let columns = || source.census.columns.iter().filter(|_| is_money);
    // An export may give each of several amounts its own, mostly right after it.
    let currencies =
        columns().filter(|it| holds_currencies(it)).min_by_key(|it| (it.at.abs_diff(measure.at), it.at < measure.at));
    let stated = |row: Row<'a>| currencies.map(|it| row.cell(it.at).text).filter(|text| !text.is_empty());
    // 0.15 beside 15% may be the same, or a hundredth of it.
    let minds_bare =
        values.iter().any(|it| matches!(it, Value::Number(.., Some(unit)) if [Unit::PERCENT, TIME].contains(unit)));
    let unit = |row: usize| match values[row] {
        Value::Number(.., Some(unit)) if !unit.is_currency => Some(unit.name),
        Value::Number(number, _, own) => currencies
            .and_then(|_| stated(source.row(row)))
            .map(|text| Unit::of(text).map_or(text, |unit| unit.name))
            .or(own.map(|unit| unit.name))
            .or((minds_bare && number != Stored::Whole(0)).then_some(BARE)),
        _ => None,
    };
    let written = |row: Row<'a>| {
        let own = Amount::of(row.cell(measure.at).text).filter(|it| !it.unit.is_empty());
        stated(row)
            .filter(|_| own.is_none_or(|it| it.marks.unit.is_some_and(|unit| unit.is_currency)))
            .or(own.map(|it| it.unit))
    };
    let is_signed = measure.values.iter().any(|value| value.contains(['-', '−', '(']));
    let directions = columns().find(|it| holds_directions(it)).filter(|_| !is_signed);
    let directions = directions.and_then(|column| Sorting::by_cells(By::Direction, column, source));
    directions.into_iter().chain(Sorting::new((By::Unit, currencies), source, unit, written)).collect()
}

fn is_named(column: &Column, words: &[&str]) -> bool {
    crate::text::words(&column.name).iter().any(|word| words.contains(&&*fold(word)))
}

fn holds_currencies(column: &Column) -> bool {
    let known = column.values.iter().filter(|value| Unit::of(value).is_some_and(|unit| unit.is_currency)).count();
    column.kind == Kind::Text && (is_named(column, &CURRENCY_WORDS) || 2 * known > column.values.len())
}

fn holds_directions(column: &Column) -> bool {
    let holds = |word: &str| column.values.iter().any(|value| key(value) == word);
    column.values.len() == 2 && DIRECTIONS.split_whitespace().any(|pair| pair.split('/').all(holds))
}
