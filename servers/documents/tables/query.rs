//! A query that the decider builds from a table's own names, checked against what the table holds.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::Table;
use super::cells::Kind;
use super::collection::KIND;
use super::column::Column;
use super::filter::{Comparison, Filter, key, stands_for_all};
use super::roles::{Census, Role};
use super::tally::Tally;
use crate::servers::documents::reply::Reply;
use crate::text::figures::Unit;
use crate::text::fold;

const CURRENCY_WORDS: [&str; 7] = ["currency", "ccy", "wahrung", "waehrung", "devise", "moneda", "valuta"];
const COUNT_WORDS: [&str; 9] = ["quantity", "qty", "units", "shares", "count", "hours", "menge", "anzahl", "stuck"];
const PERIODS: [(&str, &str); 2] = [("month of ", "%B %Y"), ("year of ", "%Y")];
/// Banks often give each amount without a sign, and its direction in a column of these values.
const DIRECTIONS: &str = "debit/credit dr/cr d/c dbit/crdt out/in outgoing/incoming expense/income withdrawal/deposit \
                          soll/haben s/h ausgabe/einnahme af/bij débit/crédit gasto/ingreso 支出/收入 支出/収入";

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
pub(super) enum Operation {
    Sum,
    Average,
    Count,
    Highest,
    Lowest,
    List,
}

impl Query {
    /// The columns that it names.
    pub(in super::super) fn columns(&self) -> Vec<&str> {
        let column = self.column.as_deref().filter(|_| ![Operation::Count, Operation::List].contains(&self.operation));
        let per = self.per.as_deref().map(|name| PERIODS.iter().find_map(|it| name.strip_prefix(it.0)).unwrap_or(name));
        [column, per, self.r#where.as_deref(), self.and.as_deref()].into_iter().flatten().collect()
    }

    pub(in super::super) fn run(&self, table: &Table) -> Result<Reply, String> {
        let census = table.census()?;
        let mut tally = self.prepare(table, &census)?;
        tally.add_all(&[Role::Data, Role::Doubt])?;
        if let Err(fault) = tally.filters.iter().try_for_each(Filter::check_found) {
            // A total is never added in, but it can be asked for by its label.
            tally = self.prepare(table, &census)?;
            tally.add_all(&[Role::Total])?;
            tally.filters.iter().try_for_each(Filter::check_found).map_err(|_| fault)?;
        }
        Ok(tally.reply())
    }

    fn prepare<'a>(&'a self, table: &'a Table, census: &'a Census) -> Result<Tally<'a>, String> {
        let find = |name: &str| table.column(name, &census.columns);
        let mut tally = Tally::new(table, census, self.operation);
        for (name, test, value) in
            [(&self.r#where, self.test, &self.value), (&self.and, self.and_test, &self.and_value)]
        {
            match (name, value) {
                (Some(name), Some(value)) => {
                    let column = find(name)?;
                    if !stands_for_all(&column, test, value) {
                        tally.filters.push(Filter::new(table, column, test, value)?);
                    }
                }
                (None, None) => {}
                _ => return Err("A filter needs both a column and a value.".into()),
            }
        }
        let period = |name: &str| {
            let period =
                PERIODS.iter().find_map(|(words, form)| Some((find(name.strip_prefix(words)?).ok()?, Some(*form))));
            find(name).map(|column| (column, None)).or_else(|fault| period.ok_or(fault))
        };
        tally.per = self.per.as_deref().filter(|_| self.operation != Operation::List).map(period).transpose()?;
        tally.measure = match (self.operation, &self.column) {
            (Operation::Count | Operation::List, _) => None,
            (_, None) => return Err("This operation needs a column of numbers.".into()),
            (operation, Some(name)) => Some(find(name).and_then(|column| match (column.kind, operation) {
                (Kind::Number, _) | (Kind::Date, Operation::Highest | Operation::Lowest) => Ok(column),
                _ => match column.values.first() {
                    None => Err(format!("{name} holds no values.")),
                    Some(value) => Err(format!("Most cells of {name} are not numbers. One is \"{value}\".")),
                },
            })?),
        };
        // A count of pieces has no currency, and neither has a date.
        let is_money = |column: &&Column| column.kind == Kind::Number && !has_word(column, &COUNT_WORDS);
        if let Some(measure) = tally.measure.as_ref().filter(is_money) {
            // An export may give each of several amounts its own, mostly right after it.
            let currencies = census.columns.iter().filter(|column| holds_currencies(column));
            tally.currencies =
                currencies.min_by_key(|it| (it.at.abs_diff(measure.at), it.at < measure.at)).map(|it| it.at);
            let are_directions = |column: &&Column| {
                let holds = |word: &str| column.values.iter().any(|value| key(value) == word);
                column.values.len() == 2 && DIRECTIONS.split_whitespace().any(|pair| pair.split('/').all(holds))
            };
            let is_signed = measure.values.iter().any(|value| value.contains(['-', '−', '(']));
            let is_added = [Operation::Sum, Operation::Average].contains(&self.operation);
            tally.apart.extend(census.columns.iter().find(are_directions).filter(|_| is_added && !is_signed));
        }
        if table.files.is_some() && self.operation != Operation::List {
            tally.apart.extend(census.columns.iter().find(|column| column.name == KIND));
        }
        let groups =
            tally.filters.iter().map(|filter| &filter.column).chain(tally.per.iter().map(|(column, _)| column));
        groups.into_iter().try_for_each(|column| check_labelled(table, census, column))?;
        Ok(tally)
    }
}

fn has_word(column: &Column, words: &[&str]) -> bool {
    crate::text::words(&column.name).iter().any(|word| words.contains(&&*fold(word)))
}

fn holds_currencies(column: &Column) -> bool {
    let known = column.values.iter().filter(|value| Unit::of(value).is_some_and(|unit| unit.is_currency)).count();
    column.kind == Kind::Text && (has_word(column, &CURRENCY_WORDS) || 2 * known > column.values.len())
}

/// A first column may name each group once, as merged cells do once they are saved as text.
fn check_labelled(table: &Table, census: &Census, column: &Column) -> Result<(), String> {
    if column.at > 0 || column.kind != Kind::Text {
        return Ok(());
    }
    let filled: Vec<_> = table.with_role(&census.roles, Role::Data).map(|row| !row.cell(0).text.is_empty()).collect();
    let count = filled.iter().filter(|is| **is).count();
    if count > 0 && count == column.values.len() && 3 * count <= 2 * filled.len() {
        let name = &column.name;
        return Err(format!(
            "{name} is empty in many rows, which may belong to a {name} above or below. Fill it in each row."
        ));
    }
    Ok(())
}
