//! A query that the decider builds from a table's own names. It is put into SQL, so that both tools agree.

use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};

use super::cells::{self, Kind, key};
use super::sql::Statement;
use super::sql::outcome::Outcome;
use super::{Table, header};
use crate::servers::documents::reply::Reply;

const PERIODS: [(&str, &str); 2] = [("month of ", "%B %Y"), ("year of ", "%Y")];
const MAX_GROUPS_SHOWN: usize = 40;
const MAX_ROWS_LISTED: usize = 20;
const MAX_ROWS_RANKED: usize = 3;
/// A column with more values than this may well hold the word "all" further down.
const MAX_VALUES_KNOWN: usize = 20;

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

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Comparison {
    #[default]
    Is,
    Not,
    Contains,
    Above,
    Below,
    #[serde(rename = "at least")]
    AtLeast,
    #[serde(rename = "at most")]
    AtMost,
    After,
    Before,
}

struct Filter<'a> {
    column: &'a str,
    comparison: Comparison,
    value: &'a str,
}

impl Query {
    /// The columns that it names.
    pub(in super::super) fn columns(&self) -> Vec<&str> {
        let column = self.column.as_deref().filter(|_| ![Operation::Count, Operation::List].contains(&self.operation));
        let per = self.per.as_deref().map(|name| PERIODS.iter().find_map(|it| name.strip_prefix(it.0)).unwrap_or(name));
        [column, per, self.r#where.as_deref(), self.and.as_deref()].into_iter().flatten().collect()
    }

    pub(in super::super) fn run(&self, table: &Table) -> Result<Reply, String> {
        let filters = self.filters(table)?;
        let per = self.per.as_deref().filter(|_| self.operation != Operation::List).map(|name| group(table, name));
        let outcome = Statement::parse(&self.sql(&filters, per.as_ref().map(|it| &*it.0))?)?.run(&[("t", table)])?;
        let mut title = self.title(whole_name(table, self.column.as_deref().unwrap_or_default()));
        title.extend(per.iter().map(|(_, column)| format!(" per {}", whole_name(table, column))));
        for (filter, word) in filters.iter().zip(["where", "and"]) {
            let is = if matches!(filter.comparison, Comparison::Is | Comparison::Contains) { "" } else { "is " };
            let comparison = crate::text::spoken(&serde_json::json!(filter.comparison));
            title += &format!(" {word} {} {is}{comparison} {}", whole_name(table, filter.column), filter.value);
        }
        let lines = self.lines(&outcome, per.is_some());
        let gap = if lines.len() > 1 { "\n" } else { " " };
        Ok(outcome.reply(format!("{title}:{gap}{}", lines.join("\n"))))
    }

    fn filters(&self, table: &Table) -> Result<Vec<Filter<'_>>, String> {
        let mut filters = Vec::new();
        for (column, comparison, value) in
            [(&self.r#where, self.test, &self.value), (&self.and, self.and_test, &self.and_value)]
        {
            match (column, value) {
                (Some(column), Some(value)) => filters.push(Filter { column, comparison, value: value.trim() }),
                (None, None) => {}
                _ => return Err("A filter needs both a column and a value.".into()),
            }
        }
        filters.retain(|filter| !filter.stands_for_all(table));
        Ok(filters)
    }

    fn sql(&self, filters: &[Filter], per: Option<&str>) -> Result<String, String> {
        let measure = || self.column.as_deref().map(quoted_name).ok_or("This operation needs a column of numbers.");
        let (shown, order) = match (self.operation, per) {
            (Operation::Sum, _) => (format!("SUM({})", measure()?), "2 DESC".into()),
            (Operation::Average, _) => (format!("AVG({})", measure()?), "2 DESC".into()),
            (Operation::Count, _) => ("COUNT(*)".into(), "2 DESC".into()),
            (Operation::Highest, Some(_)) => ("*".into(), format!("MAX({}) DESC", measure()?)),
            (Operation::Lowest, Some(_)) => ("*".into(), format!("MIN({})", measure()?)),
            (Operation::Highest, None) => ("*".into(), format!("{} DESC", measure()?)),
            (Operation::Lowest, None) => ("*".into(), measure()?),
            (Operation::List, _) => ("*".into(), String::new()),
        };
        let conditions: String =
            filters.iter().zip([" WHERE", " AND"]).map(|(it, word)| format!("{word} {}", it.sql())).collect();
        Ok(match per {
            Some(per) => format!("SELECT {per}, {shown} FROM t{conditions} GROUP BY {per} ORDER BY {order}"),
            None if self.ranks() => format!("SELECT * FROM t{conditions} ORDER BY {order} LIMIT {MAX_ROWS_RANKED}"),
            None => format!("SELECT {shown} FROM t{conditions}"),
        })
    }

    fn ranks(&self) -> bool {
        [Operation::Highest, Operation::Lowest].contains(&self.operation)
    }

    fn title(&self, measure: &str) -> String {
        match self.operation {
            Operation::Sum => format!("Sum of {measure}"),
            Operation::Average => format!("Average {measure}"),
            Operation::Count => "Count".into(),
            Operation::Highest => format!("Highest {measure} first"),
            Operation::Lowest => format!("Lowest {measure} first"),
            Operation::List => "Rows".into(),
        }
    }

    fn lines(&self, outcome: &Outcome, is_grouped: bool) -> Vec<String> {
        let or = |text: &String, other: &str| if text.is_empty() { other.to_owned() } else { text.clone() };
        let line = |row: &Vec<String>| {
            let start = usize::from(is_grouped);
            let text = if self.ranks() || self.operation == Operation::List {
                outcome.spell(row, start)
            } else {
                or(&row[start], "none")
            };
            if is_grouped { format!("{}: {text}", or(&row[0], "(empty)")) } else { text }
        };
        let most = if is_grouped { MAX_GROUPS_SHOWN } else { MAX_ROWS_LISTED };
        let mut lines: Vec<_> = outcome.rows.iter().take(most).map(line).collect();
        match outcome.rows.len() + outcome.more - lines.len() {
            0 if lines.is_empty() => lines.push("none".into()),
            0 => {}
            more => lines.push(format!("[and {more} more]")),
        }
        lines
    }
}

impl Filter<'_> {
    fn sql(&self) -> String {
        let (column, value) = (quoted_name(self.column), format!("'{}'", self.value.replace('\'', "''")));
        let operator = match self.comparison {
            Comparison::Contains => return format!("mentions({column}, {value})"),
            Comparison::Is => "=",
            Comparison::Not => "<>",
            Comparison::Above | Comparison::After => ">",
            Comparison::Below | Comparison::Before => "<",
            Comparison::AtLeast => ">=",
            Comparison::AtMost => "<=",
        };
        format!("{column} {operator} {value}")
    }

    /// Whether a condition such as "Status is all" is none. It is one in a column that may hold that word.
    fn stands_for_all(&self, table: &Table) -> bool {
        let (word, at) = (key(self.value), header::find(&table.names, self.column));
        let lacks_it = || {
            let column = table.columns(table.body.iter().copied()).into_iter().find(|column| Some(column.at) == at)?;
            let may_hold_it = column.values.len() > MAX_VALUES_KNOWN || column.values.iter().any(|it| key(it) == word);
            Some(column.kind != Kind::Text || !may_hold_it)
        };
        self.comparison == Comparison::Is && ["all", "any", "*"].contains(&&*word) && lacks_it() == Some(true)
    }
}

/// What `name` groups by, and its column.
fn group<'a>(table: &Table, name: &'a str) -> (String, &'a str) {
    let period = PERIODS.iter().find_map(|(words, form)| Some((name.strip_prefix(words)?, form)));
    match period.filter(|_| header::find(&table.names, name).is_none()) {
        Some((column, form)) => (format!("strftime('{form}', {})", quoted_name(column)), column),
        None if has_times(table, name) => (format!("date({})", quoted_name(name)), name),
        None => (quoted_name(name), name),
    }
}

/// Whether the column holds dates with their times, which are grouped by the day.
fn has_times(table: &Table, name: &str) -> bool {
    let first = header::find(&table.names, name)
        .and_then(|at| table.body.iter().map(|row| row.cell(at)).find(|it| !it.text.is_empty()));
    first.is_some_and(|cell| cells::kind(cell) == Some(Kind::Date) && cells::time(cell.text).is_some())
}

fn whole_name<'a>(table: &'a Table, name: &'a str) -> &'a str {
    header::find(&table.names, name).map_or(name, |at| &table.names[at].whole)
}

fn quoted_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
