//! What a column holds, and how its cells are spelled.

use bigdecimal::BigDecimal;
use chrono::NaiveDate;
use indexmap::IndexMap;

use super::Table;
use super::cells::{self, Kind, key};
use crate::servers::documents::formats::marks::unmarked;
use crate::servers::documents::grid::{Cell, Row, Value};
use crate::text::dates::{self, Order};
use crate::text::figures::{self, Amount, Sign, Unit};
use crate::text::{fold, tokens};

/// A column's kind is judged by this many rows.
const SAMPLE_ROWS: usize = 500;
/// This much of the text around a table may settle its decimal mark.
const AROUND_BYTES: usize = 20_000;
const DATE_WORDS: &str = "date dates dated day datum buchungstag valuta wertstellung fecha data due";
/// Under these, 1.10 is not 1.1 and 007 is not 7.
const CODE_WORDS: &str =
    "version release clause section id code sku zip postcode plz phone account ref reference no nr";
/// Where such words stand, a comma parts thousands.
const ENGLISH: &str =
    "the and of with amount price cost revenue sales fee salary quantity invoice customer due income expenses year";
/// A duration has no unit of its own, and is shown as a clock shows it.
pub(super) const TIME: Unit = Unit { name: "h:mm:ss", is_currency: false };

#[derive(Clone)]
pub(super) struct Column {
    pub(super) at: usize,
    pub(super) name: String,
    pub(super) kind: Kind,
    /// The sample's values, each as it is first spelled.
    pub(super) values: Vec<String>,
    /// The decimal mark and the order of day and month, where they are known.
    pub(super) mark: Option<char>,
    pub(super) order: Option<Order>,
    /// On a card's statement only credits are marked, and they count against the rest.
    credit_is_negative: bool,
}

pub(super) enum Reading<T> {
    Empty,
    Unreadable,
    Is(T),
}

impl<T> Reading<T> {
    pub(super) fn map<U>(self, change: impl FnOnce(T) -> U) -> Reading<U> {
        match self {
            Self::Empty => Reading::Empty,
            Self::Unreadable => Reading::Unreadable,
            Self::Is(value) => Reading::Is(change(value)),
        }
    }
}

pub(super) struct Number {
    pub(super) value: BigDecimal,
    pub(super) unit: Option<Unit>,
}

fn has_word(text: &str, words: &str) -> bool {
    let is_known =
        |word: &str| words.split(' ').any(|known| known == word || (known == "datum" && word.ends_with(known)));
    tokens(text).iter().any(|token| is_known(&fold(token.text)))
}

impl<'a> Table<'a> {
    /// The columns that hold anything, as the first of `rows` show them.
    pub(super) fn columns(&self, rows: impl Iterator<Item = Row<'a>>) -> Vec<Column> {
        let (sample, mut columns): (Vec<_>, _) = (rows.take(SAMPLE_ROWS).collect(), Vec::new());
        for (at, name) in self.names.iter().map(|name| name.whole.clone()).enumerate() {
            let (mut values, mut kinds) = (IndexMap::new(), Vec::new());
            let names_dates = has_word(&crate::text::words(&name).join(" "), DATE_WORDS);
            for cell in sample.iter().map(|row| row.cell(at)).filter(|cell| !cell.text.is_empty()) {
                values.entry(key(cell.text)).or_insert_with(|| cell.text.to_owned());
                let is_day = names_dates && cells::numbered_day(cell.text).is_some();
                kinds.extend(if is_day { Some(Kind::Date) } else { cells::kind(cell) });
            }
            let is_usual = |kind: &Kind| 2 * kinds.iter().filter(|it| *it == kind).count() >= kinds.len().max(1);
            let kind = [Kind::Date, Kind::Number].into_iter().find(is_usual).unwrap_or(Kind::Text);
            if !values.is_empty() || !name.starts_with("(column") {
                let values = values.into_values().collect();
                columns.push(Column { at, name, kind, values, mark: None, order: None, credit_is_negative: false });
            }
        }
        columns
    }

    /// The spelling is settled by the column's own cells, then by the other columns', then by the kind of file.
    pub(super) fn settled(&self, column: &Column, all: &[Column]) -> Column {
        let mut column = column.clone();
        // A typed cell has no spelling.
        let texts =
            |at: usize| self.body.iter().map(move |row| row.cell(at)).filter(|it| it.value.is_none()).map(|it| it.text);
        let others =
            all.iter().filter(|other| other.kind == column.kind).flat_map(|other| texts(other.at).take(SAMPLE_ROWS));
        if column.kind == Kind::Date {
            let is_in_doubt = |text: &&str| text.contains(['/', '.']) || text.find('-').is_some_and(|at| at != 4);
            column.order = texts(column.at).chain(others).filter(is_in_doubt).find_map(dates::order_shown);
        } else if column.kind == Kind::Number {
            // 03.2031 is a month, and says nothing about decimal marks.
            let others = others.filter(|text| text.rsplit(['.', ',']).next().is_none_or(|end| end.len() != 4));
            let mut spelled = texts(column.at).chain(others).filter(|text| text.contains(['.', ',', '．', '，']));
            column.mark = spelled
                .find_map(|text| Amount::of(&unmarked(text))?.digits.mark())
                .or_else(|| self.usual_mark(&column));
            let signs = || {
                texts(column.at).filter(|it| it.ends_with(['R', 'r'])).filter_map(|it| Some(Amount::of(it)?.marks.sign))
            };
            column.credit_is_negative = !signs().any(|sign| sign == Sign::Debit);
        }
        column
    }

    fn usual_mark(&self, column: &Column) -> Option<char> {
        let is_money =
            |text: &&String| Amount::of(text).is_some_and(|it| it.marks.unit.is_some_and(|unit| unit.is_currency));
        // Money seldom has three decimals, so 1.200 € stays in doubt whatever the separator.
        let has_dotted_money = column.values.iter().filter(is_money).any(|text| text.contains('.'));
        if let Some(separator) = self.grid.separator {
            return (separator == b',' && !has_dotted_money).then_some('.');
        }
        let around = &self.around[..self.around.floor_char_boundary(AROUND_BYTES)];
        let is_telling = |digits: &&str| digits.rsplit(['.', ',']).next().is_some_and(|end| end.len() == 2);
        let shown = || {
            figures::find(around)
                .iter()
                .map(|it| &around[it.span.clone()])
                .filter(is_telling)
                .find_map(|it| Amount::of(it)?.digits.mark())
        };
        // A sheet's own text shows typed numbers with a point, whatever its language.
        let shown = self.places.as_ref().and_then(|_| shown());
        let has_dollars = around.contains(['$', '£']) && !column.values.iter().any(|text| text.contains('.'));
        let is_english = has_dollars || (has_word(around, ENGLISH) && !has_dotted_money);
        shown.or((is_english && (self.places.is_some() || self.files.is_some())).then_some('.'))
    }
}

impl Column {
    pub(super) fn holds_codes(&self) -> bool {
        has_word(&self.name, CODE_WORDS)
    }

    pub(super) fn number(&self, cell: Cell) -> Result<Reading<Number>, String> {
        let typed = |value, unit| {
            Ok(cells::decimal(value).map_or(Reading::Unreadable, |value| Reading::Is(Number { value, unit })))
        };
        let text = match cell.value {
            Some(Value::Number(value, unit)) => return typed(value, unit),
            Some(Value::Seconds(value)) => return typed(value, Some(TIME)),
            Some(Value::Day(_)) => return Ok(Reading::Unreadable),
            None => unmarked(cell.text),
        };
        let Some(amount) = Amount::of(&text) else {
            return match cells::seconds(&text) {
                Some(seconds) => typed(seconds as f64, Some(TIME)),
                None => Ok(if cells::is_nothing(&text) { Reading::Empty } else { Reading::Unreadable }),
            };
        };
        let name = &self.name;
        if self.mark.is_none() && amount.digits.depends_on_mark() {
            return Err(format!(
                "In {name}, \"{text}\" may have a decimal mark or a thousands separator, and no other cell settles it. \
                 Save the table without thousands separators, or with two decimals."
            ));
        }
        let mixed = || format!("{name} mixes decimal points and decimal commas, as in \"{text}\". Use one of them.");
        let value = amount.value(self.mark.unwrap_or('.')).ok_or_else(mixed)?;
        let value = if amount.marks.sign == Sign::Credit && self.credit_is_negative { -value } else { value };
        Ok(Reading::Is(Number { value, unit: amount.marks.unit }))
    }

    /// Nearly the cell's number, and half a step of its last decimal.
    pub(super) fn estimate(&self, cell: Cell) -> Option<(f64, f64)> {
        if let Some(Value::Number(value, _) | Value::Seconds(value)) = cell.value {
            return Some((value, if value.fract() == 0.0 { 0.0 } else { 0.005 }));
        }
        let text = unmarked(cell.text);
        let Some(amount) = Amount::of(&text) else { return cells::seconds(&text).map(|seconds| (seconds as f64, 0.0)) };
        let (size, places) = amount.digits.estimate(self.mark.unwrap_or('.'))?;
        let is_negative = amount.is_negative() || (amount.marks.sign == Sign::Credit && self.credit_is_negative);
        let scale = 10_f64.powi(amount.marks.scale as i32);
        Some((
            if is_negative { -size } else { size } * scale,
            if places > 0 { 0.5 * scale / 10_f64.powi(places as i32) } else { 0.0 },
        ))
    }

    pub(super) fn day(&self, cell: Cell) -> Result<Reading<NaiveDate>, String> {
        if let Some(Value::Day(day)) = cell.value {
            return Ok(Reading::Is(day));
        }
        let (name, text) = (&self.name, unmarked(cell.text));
        // Dots mean day first, unless the column has shown otherwise.
        let slashed = (self.order == Some(Order::MonthFirst) && text.starts_with(|c: char| c.is_ascii_digit()))
            .then(|| text.replace('.', "/"));
        match cells::day(slashed.as_deref().unwrap_or(&text), self.order) {
            Some((_, Some(_))) => Err(format!(
                "In {name}, \"{text}\" may be day first or month first, and no other cell settles it. \
                 Save the dates as 2031-04-23."
            )),
            Some(_) if self.order.is_some_and(|order| dates::order_shown(&text).is_some_and(|own| own != order)) => {
                Err(format!("{name} mixes day-first and month-first dates, as in \"{text}\". Use one order."))
            }
            Some((day, None)) => Ok(Reading::Is(day)),
            None if cells::is_nothing(&text) => Ok(Reading::Empty),
            None => Ok(cells::numbered_day(&text).map_or(Reading::Unreadable, Reading::Is)),
        }
    }
}
