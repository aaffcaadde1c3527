//! What a column holds, and how its cells are spelled.

use chrono::NaiveDate;
use indexmap::IndexMap;
use rust_decimal::Decimal;

use super::cells::{self, Figure};
use super::{Table, cell};
use crate::text::dates::{self, Order};
use crate::text::fold;

/// A column's kind is judged by this many rows.
const SAMPLE_ROWS: u64 = 500;

/// By its folded spelling, each value with its count.
type Sample = IndexMap<String, (String, usize)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Number,
    Date,
}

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
}

impl Table<'_> {
    /// The columns that hold anything, as the first rows show them.
    pub(super) fn columns(&self) -> Result<Vec<Column>, String> {
        let mut samples = vec![IndexMap::new(); self.header.len()];
        let mut seen = 0;
        self.rows(|_, row| {
            for (sample, cell) in samples.iter_mut().zip(row.iter().map(str::trim)).filter(|it| !it.1.is_empty()) {
                sample.entry(fold(cell)).or_insert_with(|| (cell.to_owned(), 0)).1 += 1;
            }
            seen += 1;
            Ok(seen < SAMPLE_ROWS)
        })?;
        let column = |(at, (name, sample)): (usize, (&str, Sample))| {
            let most_are = |test: fn(&str) -> bool| {
                let count = |wanted| sample.values().filter(|it| test(&it.0) == wanted).map(|it| it.1).sum::<usize>();
                count(true) > count(false)
            };
            let kind = if most_are(|cell| Figure::of(cell).is_some()) {
                Kind::Number
            } else if most_are(|cell| cells::day(cell, None).is_some()) {
                Kind::Date
            } else {
                Kind::Text
            };
            let values = sample.into_values().map(|(value, _)| value).collect();
            Column { at, name: name.to_owned(), kind, values, mark: None, order: None }
        };
        let all = self.header.iter().zip(samples).enumerate().map(column);
        Ok(all.filter(|column| !column.values.is_empty() || !column.name.starts_with("(column")).collect())
    }

    /// The column of that name, with its spelling settled: by its own cells, then the other columns', then the separator.
    pub(super) fn column(&self, name: &str, all: &[Column]) -> Result<Column, String> {
        let found = all.iter().find(|it| it.name == name).or(all.iter().find(|it| fold(&it.name) == fold(name.trim())));
        let names = || all.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ");
        let mut column =
            found.ok_or_else(|| format!("{} has no column \"{name}\". It has {}.", self.name, names()))?.clone();
        let (at, kind) = (column.at, column.kind);
        let mut learn = |cell: &str| {
            match kind {
                Kind::Number => column.mark = column.mark.or_else(|| Figure::of(cell)?.mark()),
                Kind::Date => column.order = column.order.or_else(|| dates::order_shown(cell)),
                Kind::Text => {}
            }
            column.mark.is_none() && column.order.is_none()
        };
        let is_in_doubt = |cell: &str| match kind {
            Kind::Number => cell.contains(['.', ',']),
            Kind::Date => cell.contains(['/', '.']) || (cell.contains('-') && cell.find('-') != Some(4)),
            Kind::Text => false,
        };
        if kind != Kind::Text {
            self.rows(|_, row| Ok(!is_in_doubt(cell(row, at)) || learn(cell(row, at))))?;
        }
        // 03.2031 is a month, and says nothing about decimal marks.
        let is_telling =
            |cell: &&String| kind != Kind::Number || cell.rsplit(['.', ',']).next().is_none_or(|end| end.len() != 4);
        all.iter()
            .filter(|other| other.kind == kind)
            .flat_map(|other| &other.values)
            .filter(is_telling)
            .for_each(|cell| _ = learn(cell));
        // Money seldom has three decimals, so 1.200 € stays in doubt whatever the separator.
        let is_money =
            |cell: &String| cell.contains('.') && Figure::of(cell).is_some_and(|it| !["", "%"].contains(&it.unit));
        column.mark = column.mark.or((self.separator == b',' && !column.values.iter().any(is_money)).then_some('.'));
        Ok(column)
    }
}

impl Column {
    /// The cell's number and its unit, or `None` if it is not one.
    pub(super) fn number<'a>(&self, cell: &'a str) -> Result<Option<(Decimal, &'a str)>, String> {
        let Some(figure) = Figure::of(cell) else { return Ok(None) };
        let name = &self.name;
        if self.mark.is_none() && figure.depends_on_mark() {
            return Err(format!(
                "In {name}, \"{cell}\" may have a decimal mark or a thousands separator, and no other cell settles it. \
                 Save the table without thousands separators, or with two decimals."
            ));
        }
        let value = figure.value(self.mark.unwrap_or('.'));
        let mixed = || format!("{name} mixes decimal points and decimal commas, as in \"{cell}\". Use one of them.");
        Ok(Some((value.ok_or_else(mixed)?, figure.unit)))
    }

    pub(super) fn day(&self, cell: &str) -> Result<Option<NaiveDate>, String> {
        let name = &self.name;
        // Dots mean day first, unless the column has shown otherwise.
        let slashed = (self.order == Some(Order::MonthFirst) && cell.starts_with(|c: char| c.is_ascii_digit()))
            .then(|| cell.replace('.', "/"));
        match cells::day(slashed.as_deref().unwrap_or(cell), self.order) {
            Some((_, Some(_))) => Err(format!(
                "In {name}, \"{cell}\" may be day first or month first, and no other cell settles it. \
                 Save the dates as 2031-04-23."
            )),
            Some(_) if self.order.is_some_and(|order| dates::order_shown(cell).is_some_and(|own| own != order)) => {
                Err(format!("{name} mixes day-first and month-first dates, as in \"{cell}\". Use one order."))
            }
            found => Ok(found.map(|(day, _)| day)),
        }
    }
}
