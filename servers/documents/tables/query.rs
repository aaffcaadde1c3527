//! Filters, groups, sorts and aggregates a table, in exact decimals.

use chrono::Datelike;
use csv::StringRecord;
use indexmap::IndexMap;
use rmcp::schemars::{self, JsonSchema};
use rust_decimal::Decimal;
use serde::Deserialize;

use super::cells::currency;
use super::column::{Column, Kind};
use super::filter::{Comparison, Filter, key, stands_for_all};
use super::{Census, Table, cell};
use crate::servers::documents::reply::{Reply, listed};
use crate::servers::notes::Place;
use crate::text::fold;

const MAX_GROUPS_SHOWN: usize = 40;
const MAX_ROWS_LISTED: usize = 20;
const MAX_ROWS_RANKED: usize = 3;
const MAX_SKIPPED_NAMED: usize = 20;
const MEAN_PLACES: u32 = 6;
const CURRENCY_COLUMNS: [&str; 7] = ["currency", "currency code", "ccy", "wahrung", "devise", "moneda", "valuta"];
const COUNT_COLUMNS: [&str; 6] = ["quantity", "qty", "units", "hours", "menge", "anzahl"];

#[derive(Deserialize, JsonSchema)]
pub(in super::super) struct Query {
    /// The table's name, as a read or a search gave it.
    pub(in super::super) table: String,
    operation: Operation,
    /// The column to add, average or sort by.
    column: Option<String>,
    /// A column to group by, or "month of" or "year of" and a column of dates.
    per: Option<String>,
    /// A column to filter on.
    r#where: Option<String>,
    #[serde(default)]
    test: Comparison,
    /// What to compare it with: a text, a number, a day, a month or a year.
    value: Option<String>,
    /// A second column to filter on.
    and: Option<String>,
    #[serde(default)]
    and_test: Comparison,
    and_value: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Operation {
    Sum,
    Average,
    Count,
    Highest,
    Lowest,
    List,
}

#[derive(Default)]
struct Group {
    /// As it is first spelled.
    name: String,
    rows: u64,
    sum: Decimal,
    unit: String,
    /// The rows to show, in their order, each with its number.
    kept: Vec<(Decimal, u64, StringRecord)>,
}

/// One pass over a table.
struct Tally<'a> {
    table: &'a Table<'a>,
    operation: Operation,
    measure: Option<Column>,
    /// The place of a column that gives each row's currency.
    currencies: Option<usize>,
    /// With the form of a date that makes its key, if that is not the cell.
    per: Option<(Column, Option<&'static str>)>,
    filters: Vec<Filter<'a>>,
    groups: IndexMap<String, Group>,
    key: String,
    skipped: u64,
    named: Vec<String>,
}

impl Query {
    pub(in super::super) fn run(&self, table: &Table<'_>) -> Result<Reply, String> {
        let columns = table.columns()?;
        let find = |name: &str| table.column(name, &columns);
        let mut filters = Vec::new();
        for (name, test, value) in
            [(&self.r#where, self.test, &self.value), (&self.and, self.and_test, &self.and_value)]
        {
            match (name, value) {
                (Some(name), Some(value)) => {
                    let column = find(name)?;
                    if !stands_for_all(&column, test, value) {
                        filters.push(Filter::new(column, test, value)?);
                    }
                }
                (None, None) => {}
                _ => return Err("A filter needs both a column and a value.".into()),
            }
        }
        let period = |name: &str| {
            let mut periods = [("month of ", "%B %Y"), ("year of ", "%Y")].into_iter();
            let period = periods.find_map(|(words, form)| Some((find(name.strip_prefix(words)?).ok()?, Some(form))));
            find(name).map(|column| (column, None)).or_else(|fault| period.ok_or(fault))
        };
        let measure = match (self.operation, &self.column) {
            (Operation::Count | Operation::List, _) => None,
            (_, None) => return Err("This operation needs a column of numbers.".into()),
            (operation, Some(name)) => Some(find(name).and_then(|column| match (column.kind, operation) {
                (Kind::Number, _) | (Kind::Date, Operation::Highest | Operation::Lowest) => Ok(column),
                _ if column.values.is_empty() => Err(format!("{name} holds no values.")),
                _ => Err(format!("Most cells of {name} are not numbers.")),
            })?),
        };
        let per = self.per.as_deref().filter(|_| self.operation != Operation::List).map(period).transpose()?;
        let is_of_currencies = |column: &&Column| CURRENCY_COLUMNS.contains(&&*fold(&column.name));
        // A count of pieces has no currency, and neither has a date.
        let is_money = |column: &Column| column.kind == Kind::Number && !COUNT_COLUMNS.contains(&&*fold(&column.name));
        let currencies = columns
            .iter()
            .find(is_of_currencies)
            .filter(|_| measure.as_ref().is_some_and(is_money))
            .map(|column| column.at);
        let (groups, key, named) = Default::default();
        let mut tally = Tally {
            table,
            operation: self.operation,
            measure,
            currencies,
            per,
            filters,
            groups,
            key,
            skipped: 0,
            named,
        };
        let census = table.rows(|number, row| tally.add(number, row).map(|()| true))?;
        tally.filters.iter().try_for_each(Filter::check_found)?;
        Ok(tally.reply(&census, &columns))
    }
}

impl Tally<'_> {
    fn add(&mut self, number: u64, row: &StringRecord) -> Result<(), String> {
        let are_files = self.table.unused_files.is_some();
        let mut lacking = None;
        let mut passes = true;
        for filter in &mut self.filters {
            let cell = cell(row, filter.column.at);
            // A file that does not state a field may still belong to the total.
            match filter.passes(cell)?.filter(|_| !(are_files && cell.is_empty())) {
                Some(passed) => passes &= passed,
                None => lacking = Some(filter.column.name.clone()),
            }
        }
        if !passes {
            return Ok(());
        }
        let measured = match &self.measure {
            None => Some((Decimal::ZERO, "")),
            Some(it) if it.kind == Kind::Date => {
                it.day(cell(row, it.at))?.map(|day| (day.num_days_from_ce().into(), ""))
            }
            Some(it) => it.number(cell(row, it.at))?,
        };
        let Some((value, unit)) = measured.filter(|_| lacking.is_none()) else {
            let column = lacking.or(self.measure.as_ref().map(|it| it.name.clone())).unwrap_or_default();
            let name = if are_files { cell(row, 0).to_owned() } else { format!("row {number}") };
            self.skipped += 1;
            if self.named.len() < MAX_SKIPPED_NAMED {
                self.named.push(format!("{name} (no readable {column})"));
            }
            return Ok(());
        };
        let unit = self.currencies.filter(|_| unit.is_empty()).map_or(unit, |at| cell(row, at));
        let operation = self.operation;
        let group = self.group(row)?;
        if !unit.is_empty() && group.unit != unit {
            if !group.unit.is_empty() && currency(&group.unit) != currency(unit) {
                return Err(format!(
                    "The amounts mix {} and {unit}, so they cannot be put together. Group or filter by currency.",
                    group.unit
                ));
            }
            group.unit = unit.to_owned();
        }
        // Past 28 digits a sum would be rounded, which shows in its scale.
        let sum = group.sum.checked_add(value).filter(|sum| sum.scale() >= value.scale() || value.is_zero());
        (group.rows, group.sum) = (group.rows + 1, sum.ok_or("The sum has more than 28 digits.")?);
        let (rank, most) = match operation {
            Operation::Highest => (-value, MAX_ROWS_RANKED),
            Operation::Lowest => (value, MAX_ROWS_RANKED),
            Operation::List => (value, MAX_ROWS_LISTED),
            Operation::Sum | Operation::Average | Operation::Count => return Ok(()),
        };
        let place = group.kept.partition_point(|(known, ..)| *known <= rank);
        if place < most {
            group.kept.insert(place, (rank, number, row.clone()));
            group.kept.truncate(most);
        }
        Ok(())
    }

    fn group(&mut self, row: &StringRecord) -> Result<&mut Group, String> {
        let name: std::borrow::Cow<'_, str> = match &self.per {
            None => "".into(),
            Some((column, form)) if column.kind == Kind::Date => {
                let day = column.day(cell(row, column.at))?;
                day.map(|day| day.format(form.unwrap_or("%Y-%m-%d")).to_string()).unwrap_or_default().into()
            }
            Some((column, _)) => cell(row, column.at).into(),
        };
        // Most rows find their group without an allocation.
        name.trim_end_matches(['.', '!']).clone_into(&mut self.key);
        if self.key.is_ascii() {
            self.key.make_ascii_lowercase()
        } else {
            self.key = key(&name)
        }
        let at = self.groups.get_index_of(&self.key).unwrap_or_else(|| {
            let name = if name.is_empty() { "(empty)".into() } else { name.into_owned() };
            self.groups.insert_full(self.key.clone(), Group { name, ..Group::default() }).0
        });
        Ok(&mut self.groups[at])
    }

    fn reply(mut self, census: &Census, columns: &[Column]) -> Reply {
        let mut groups: Vec<_> = std::mem::take(&mut self.groups).into_values().collect();
        let coverage = self.coverage(census, &groups);
        groups.sort_by_cached_key(|group| group.kept.first().map_or(-self.figure(group), |(rank, ..)| *rank));
        let shown = |group: &Group| {
            let most = if self.per.is_some() { 1 } else { usize::MAX };
            let rows = group.kept.iter().take(most).map(|(.., row)| Table::spell(row, columns));
            let figure = || {
                let figure = self.figure(group);
                let is_rounded =
                    self.operation == Operation::Average && figure.checked_mul(group.rows.into()) != Some(group.sum);
                format!("{figure} {}", group.unit).trim().to_owned() + if is_rounded { " (rounded)" } else { "" }
            };
            let text = if group.kept.is_empty() { figure() } else { rows.collect::<Vec<_>>().join("\n") };
            if self.per.is_some() { format!("{}: {text}", group.name) } else { text }
        };
        let mut lines: Vec<_> = groups.iter().take(MAX_GROUPS_SHOWN).map(shown).collect();
        let unlisted =
            groups.first().filter(|_| self.operation == Operation::List).map(|it| it.rows - it.kept.len() as u64);
        match unlisted.unwrap_or((groups.len() - lines.len()) as u64) {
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

    fn figure(&self, group: &Group) -> Decimal {
        match self.operation {
            Operation::Count => group.rows.into(),
            Operation::Average => (group.sum / Decimal::from(group.rows)).round_dp(MEAN_PLACES).normalize(),
            Operation::Sum | Operation::Highest | Operation::Lowest | Operation::List => group.sum,
        }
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
    fn coverage(&self, census: &Census, groups: &[Group]) -> String {
        let unused = self.table.unused_files.as_deref().unwrap_or_default();
        let used: u64 = groups.iter().map(|group| group.rows).sum();
        let mut words = format!("{used} of {} used", self.table.unit(census.data + unused.len() as u64));
        match groups {
            _ if self.table.unused_files.is_some() || census.data == 0 => {}
            [only] if used == 1 && !only.kept.is_empty() => words += &format!(", row {}", only.kept[0].1),
            _ => words += &format!(", in rows {} to {}", self.table.top + 1, census.last),
        }
        words.extend(self.filters.iter().flat_map(Filter::remarks));
        let mut named = [unused, &self.named].concat();
        if self.skipped > self.named.len() as u64 {
            named.push("more of that kind".into());
        }
        named.extend((census.other > 0).then(|| {
            format!(
                "{} of totals, headers or remarks (row {})",
                self.table.unit(census.other),
                census.others.join(", ")
            )
        }));
        match self.skipped + census.other + unused.len() as u64 {
            0 => words + "; none skipped",
            count => format!("{words}; {count} skipped: {}", listed(&named, 2 * MAX_SKIPPED_NAMED, ", ")),
        }
    }
}
