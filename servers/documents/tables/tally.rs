//! One pass over a table, which filters, groups, sorts and adds in exact decimals.

use std::collections::HashMap;

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use chrono::Datelike;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::Table;
use super::cells::{Kind, clock};
use super::column::{Column, Number, Reading, TIME};
use super::describe::spell;
use super::filter::{Filter, key};
use super::query::Operation;
use super::roles::{Census, Role};
use crate::servers::documents::grid::{Cell, Row};
use crate::servers::documents::reply::{Reply, listed};
use crate::servers::notes::Place;
use crate::text::figures::{Amount, Unit};
use crate::text::shorten;

const MAX_GROUPS_SHOWN: usize = 40;
const MAX_ROWS_LISTED: usize = 20;
const MAX_ROWS_RANKED: usize = 3;
const MAX_SKIPPED_NAMED: usize = 20;
const MAX_OTHERS_NAMED: usize = 5;
const MAX_CELL_BYTES: usize = 120;
const MEAN_PLACES: i64 = 6;
/// A number with more digits is a code.
const MAX_DIGITS: u64 = 28;

#[derive(Default)]
struct Group<'a> {
    /// As it is first spelled.
    name: String,
    rows: usize,
    sum: BigDecimal,
    /// By its name, and as it is first written.
    unit: Option<(&'a str, String)>,
    has_bare_number: bool,
    /// Its value in each column that keeps rows apart.
    sorts: HashMap<usize, &'a str>,
    /// The rows to show, in their order.
    kept: Vec<(BigDecimal, Row<'a>)>,
}

pub(super) struct Tally<'a> {
    table: &'a Table<'a>,
    census: &'a Census,
    operation: Operation,
    pub(super) measure: Option<Column>,
    /// The place of a column that gives each row's currency.
    pub(super) currencies: Option<usize>,
    /// Rows that differ in one of these columns may not be put together.
    pub(super) apart: Vec<&'a Column>,
    /// With the form of a date that makes its key, if that is not the cell.
    pub(super) per: Option<(Column, Option<&'static str>)>,
    pub(super) filters: Vec<Filter<'a>>,
    groups: IndexMap<String, Group<'a>>,
    /// By a cell's text, the place of its group.
    known: HashMap<&'a str, usize, RandomState>,
    looks_up_totals: bool,
    skipped: usize,
    named: Vec<String>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(table: &'a Table, census: &'a Census, operation: Operation) -> Self {
        let (measure, currencies, apart, per, filters, groups, known, looks_up_totals, skipped, named) =
            Default::default();
        Self {
            table,
            census,
            operation,
            measure,
            currencies,
            apart,
            per,
            filters,
            groups,
            known,
            looks_up_totals,
            skipped,
            named,
        }
    }

    pub(super) fn add_all(&mut self, roles: &[Role]) -> Result<(), String> {
        if let Some(unread) = self.table.files.map(|files| &files.unread).filter(|it| !it.is_empty() && self.adds()) {
            let (table, unread) = (&self.table.name, listed(unread, MAX_OTHERS_NAMED, ", "));
            return Err(format!("A total of {table} would lack what could not be read: {unread}."));
        }
        self.looks_up_totals = roles == [Role::Total];
        for (row, role) in self.table.body.iter().zip(&self.census.roles) {
            if roles.contains(role) {
                self.add(*row, *role)?;
            }
        }
        Ok(())
    }

    /// Whether its result is one figure, in which a missing row would not show.
    fn adds(&self) -> bool {
        [Operation::Sum, Operation::Average].contains(&self.operation)
    }

    fn add(&mut self, row: Row<'a>, role: Role) -> Result<(), String> {
        let (mut lacking, mut passes) = (None, true);
        for filter in &mut self.filters {
            let cell = row.cell(filter.column.at);
            match filter.passes(cell)? {
                // A file that does not state a field may still belong to the total.
                Reading::Is(passed) if self.table.files.is_none() || !cell.text.is_empty() => passes &= passed,
                reading => lacking = Some((filter.column.at, matches!(reading, Reading::Unreadable))),
            }
        }
        if !passes {
            return Ok(());
        }
        let reading = match &self.measure {
            None => Reading::Is(Number { value: BigDecimal::zero(), unit: None }),
            Some(it) if it.kind == Kind::Date => {
                it.day(row.cell(it.at))?.map(|day| Number { value: day.num_days_from_ce().into(), unit: None })
            }
            Some(it) => it.number(row.cell(it.at))?,
        };
        let measured = self.measure.as_ref().map_or(0, |column| column.at);
        let number = match (reading, lacking) {
            (Reading::Is(number), None) => number,
            (Reading::Empty, _) => return self.skip(row, measured, false),
            (_, Some((column, is_unreadable))) => return self.skip(row, column, is_unreadable),
            (Reading::Unreadable, None) => return self.skip(row, measured, true),
        };
        if role == Role::Doubt && self.operation != Operation::List && !self.filters.iter().any(Filter::is_on_text) {
            let (number, cells) = (row.head.number, shorten(&spell(row, &self.census.columns), MAX_CELL_BYTES));
            return Err(format!(
                "Row {number} of {} ({cells}) may be a total or a balance of other rows, or one more of them. Leave it out with a \
                 filter, label it Subtotal or Grand total, or move it among the others.",
                self.table.name
            ));
        }
        let (operation, at) = (self.operation, self.group(row)?);
        self.check_alike(at, row, &number)?;
        let group = &mut self.groups[at];
        group.rows += 1;
        group.sum += &number.value;
        let (rank, most) = match operation {
            Operation::Highest => (-number.value, MAX_ROWS_RANKED),
            Operation::Lowest => (number.value, MAX_ROWS_RANKED),
            Operation::List => (number.value, MAX_ROWS_LISTED),
            Operation::Sum | Operation::Average | Operation::Count => return Ok(()),
        };
        let place = group.kept.partition_point(|(known, _)| *known <= rank);
        if place < most {
            group.kept.insert(place, (rank, row));
            group.kept.truncate(most);
        }
        Ok(())
    }

    /// A row with nothing in `column` is left out and named. One with something else there could change the result.
    fn skip(&mut self, row: Row, column: usize, is_unreadable: bool) -> Result<(), String> {
        let (table, name) = (self.table, &self.table.names[column].whole);
        let (place, text) = (table.row_name(row), shorten(row.cell(column).text, MAX_CELL_BYTES));
        if is_unreadable && self.operation != Operation::List {
            return Err(format!(
                "In {place} of {}, {name} is \"{text}\", which cannot be read as a value. Correct it or empty it.",
                table.name
            ));
        }
        // Such a file may state it under another label.
        if table.files.is_some() && text.is_empty() && self.adds() {
            return Err(format!(
                "{place} gives no single {name}, so a total of {} would lack it. Read that file.",
                table.name
            ));
        }
        self.skipped += 1;
        if self.named.len() < MAX_SKIPPED_NAMED {
            self.named.push(format!("{place} (no readable {name})"));
        }
        Ok(())
    }

    /// Whether a row may join those of its group: in its unit, its kind and its size.
    fn check_alike(&mut self, group: usize, row: Row<'a>, number: &Number) -> Result<(), String> {
        let (adds, group) = (self.adds(), &mut self.groups[group]);
        for column in &self.apart {
            let (name, own) = (&column.name, row.cell(column.at).text);
            let first = if own.is_empty() { own } else { *group.sorts.entry(column.at).or_insert(own) };
            if !first.eq_ignore_ascii_case(own) {
                return Err(format!(
                    "In {name}, some are \"{first}\" and some \"{own}\", so they cannot be put together. Group or filter by {name}."
                ));
            }
        }
        let Some(cell) = self.measure.as_ref().map(|column| row.cell(column.at)) else { return Ok(()) };
        if adds && cell.text.len() > MAX_DIGITS as usize && number.value.digits() > MAX_DIGITS {
            return Err(format!(
                "\"{}\" has more than {MAX_DIGITS} digits, and is no amount to add.",
                shorten(cell.text, MAX_CELL_BYTES)
            ));
        }
        let stated = self
            .currencies
            .map(|at| row.cell(at).text)
            .filter(|it| !it.is_empty() && number.unit.is_none_or(|it| it.is_currency));
        let unit =
            stated.map(|text| Unit::of(text).map_or(text, |unit| unit.name)).or(number.unit.map(|unit| unit.name));
        let written = |name: &str| stated.or_else(|| written_unit(cell)).unwrap_or(name).to_owned();
        group.has_bare_number |= unit.is_none() && !number.value.is_zero();
        match (unit, &group.unit) {
            (Some(name), None) => group.unit = Some((name, written(name))),
            (Some(name), Some((known, first))) if name != *known => {
                let own = written(name);
                return Err(format!(
                    "The amounts mix {first} and {own}, so they cannot be put together. Group or filter by currency or unit."
                ));
            }
            _ => {}
        }
        // 0.15 beside 15% may be the same, or a hundredth of it.
        match &group.unit {
            Some((name, first)) if group.has_bare_number && [Unit::PERCENT.name, TIME.name].contains(name) => {
                Err(format!(
                    "The amounts mix {first} and bare numbers, so they cannot be put together. Write them all alike."
                ))
            }
            _ => Ok(()),
        }
    }

    /// The place of the row's group.
    fn group(&mut self, row: Row<'a>) -> Result<usize, String> {
        let cell = self.per.as_ref().map(|(column, _)| row.cell(column.at)).unwrap_or_default();
        if let Some(at) = self.known.get(cell.text) {
            return Ok(*at);
        }
        let name = match &self.per {
            Some((column, form)) if column.kind == Kind::Date => match column.day(cell)? {
                Reading::Is(day) => day.format(form.unwrap_or("%Y-%m-%d")).to_string(),
                Reading::Empty | Reading::Unreadable => cell.text.to_owned(),
            },
            _ => cell.text.to_owned(),
        };
        let entry = self.groups.entry(key(&name));
        let at = entry.index();
        entry.or_insert_with(|| Group {
            name: if name.is_empty() { "(empty)".into() } else { name },
            ..Group::default()
        });
        self.known.insert(cell.text, at);
        Ok(at)
    }

    pub(super) fn reply(mut self) -> Reply {
        let mut groups: Vec<_> = std::mem::take(&mut self.groups).into_values().collect();
        let coverage = self.coverage(&groups);
        groups.sort_by_cached_key(|group| group.kept.first().map_or(-self.figure(group), |(rank, _)| rank.clone()));
        let shown = |group: &Group| {
            let most = if self.per.is_some() { 1 } else { usize::MAX };
            let rows = group.kept.iter().take(most).map(|(_, row)| spell(*row, &self.census.columns));
            let text = if group.kept.is_empty() { self.written(group) } else { rows.collect::<Vec<_>>().join("\n") };
            if self.per.is_some() { format!("{}: {text}", group.name) } else { text }
        };
        let mut lines: Vec<_> = groups.iter().take(MAX_GROUPS_SHOWN).map(shown).collect();
        let unlisted = groups.first().filter(|_| self.operation == Operation::List).map(|it| it.rows - it.kept.len());
        match unlisted.unwrap_or(groups.len() - lines.len()) {
            0 if lines.is_empty() => lines.push(if self.operation == Operation::Count { "0" } else { "none" }.into()),
            0 => {}
            more => lines.push(format!("[and {more} more]")),
        }
        let gap = if lines.len() > 1 || lines[0].contains('\n') { "\n" } else { " " };
        let mut reply = Reply::default();
        let text = format!("{}:{gap}{}\n[{coverage}]", self.title(), lines.join("\n"));
        reply.quote(&self.table.name, &text, Place::Whole(coverage));
        reply
    }

    fn figure(&self, group: &Group) -> BigDecimal {
        let rows = BigDecimal::from(group.rows as u64);
        match self.operation {
            Operation::Count => rows,
            Operation::Average => {
                (&group.sum / rows).with_scale_round(MEAN_PLACES, RoundingMode::HalfEven).normalized()
            }
            Operation::Sum | Operation::Highest | Operation::Lowest | Operation::List => group.sum.clone(),
        }
    }

    fn written(&self, group: &Group) -> String {
        let figure = self.figure(group);
        let is_rounded =
            self.operation == Operation::Average && &figure * BigDecimal::from(group.rows as u64) != group.sum;
        let text = match &group.unit {
            Some((name, _)) if *name == TIME.name => clock(&figure),
            Some((_, written)) => format!("{} {written}", figure.to_plain_string()),
            None => figure.to_plain_string(),
        };
        text + if is_rounded { " (rounded)" } else { "" }
    }

    fn title(&self) -> String {
        let measure = self.measure.as_ref().map_or("", |column| &column.name);
        let mut title = match self.operation {
            Operation::Sum => format!("Sum of {measure}"),
            Operation::Average => format!("Average {measure}"),
            Operation::Count => "Count".into(),
            Operation::Highest => format!("Highest {measure} first"),
            Operation::Lowest => format!("Lowest {measure} first"),
            Operation::List => "Rows".into(),
        };
        title.extend(self.per.iter().map(|(column, _)| format!(" per {}", column.name)));
        title.extend(self.filters.iter().zip([" where", " and"]).map(|(filter, word)| format!("{word} {filter}")));
        title
    }

    /// How many rows were used, and which were skipped.
    fn coverage(&self, groups: &[Group]) -> String {
        let (table, Census { roles, .. }) = (self.table, self.census);
        let unused = table.files.map(|files| [&*files.unread, &files.unused].concat()).unwrap_or_default();
        let used: usize = groups.iter().map(|group| group.rows).sum();
        let mut words = format!("{used} of {} used", table.unit(self.census.data() + unused.len()));
        if self.looks_up_totals {
            words = format!("{} of totals used", table.unit(used));
        }
        let last =
            roles.iter().rposition(|role| matches!(role, Role::Data | Role::Doubt)).filter(|_| table.files.is_none());
        match (groups, last) {
            (_, None) => {}
            ([only], _) if used == 1 && !only.kept.is_empty() => {
                words += &format!(", row {}", only.kept[0].1.head.number)
            }
            _ if self.looks_up_totals => {}
            (_, Some(last)) => {
                words += &format!(", in rows {} to {}", table.header_end + 1, table.body[last].head.number)
            }
        }
        words += &match &table.places {
            Some([first, last]) if first != last => format!(", from {first} to {last}"),
            Some([only, _]) => format!(", on {only}"),
            None => String::new(),
        };
        words.extend(self.filters.iter().flat_map(Filter::remarks));
        if self.looks_up_totals {
            return words;
        }
        let (mut count, mut named) = (self.skipped + unused.len(), [unused, self.named.clone()].concat());
        named.extend((self.skipped > self.named.len()).then(|| "more of that kind".into()));
        let others = table.body.iter().zip(roles).filter(|(_, role)| matches!(role, Role::Total | Role::Aside));
        let hidden = table.grid.hidden.iter().filter(|number| **number > table.header_end).map(u32::to_string);
        for (what, numbers) in [
            ("of totals, headers or remarks", others.map(|(row, _)| row.head.number.to_string()).collect::<Vec<_>>()),
            ("hidden in the file", hidden.collect()),
        ] {
            count += numbers.len();
            let words =
                || format!("{} {what} (row {})", table.unit(numbers.len()), listed(&numbers, MAX_OTHERS_NAMED, ", "));
            named.extend((!numbers.is_empty()).then(words));
        }
        match count {
            0 => words + "; none skipped",
            count => format!("{words}; {count} skipped: {}", listed(&named, 2 * MAX_SKIPPED_NAMED, ", ")),
        }
    }
}

fn written_unit(cell: Cell<'_>) -> Option<&str> {
    Amount::of(cell.text).map(|amount| amount.unit).filter(|unit| !unit.is_empty())
}
