//! The result of a query, in words. Its headings are made by code, since an alias could pass for a fact.

use bigdecimal::RoundingMode;
use rusqlite::types::Value as Sql;

use super::compile::{Plan, Term};
use super::data::{Data, Origin};
use super::sorts::{BARE, By};
use super::watch::Ledger;
use super::{coverage, numbers};
use crate::servers::documents::reply::Reply;
use crate::servers::documents::tables::cells::clock;
use crate::servers::documents::tables::column::TIME;
use crate::servers::notes::Place;
use crate::text::shorten;

pub(super) const MAX_ROWS: usize = 200;
pub(super) const MAX_TIED: usize = 10;
const MAX_VALUE_BYTES: usize = 2_000;
/// A longer number is the rest of a division, if any has not ended.
const MAX_EXACT_DIGITS: u64 = 12;
const ROUNDED_PLACES: i64 = 6;

/// Rows as the database gives them: each value, and then its origin.
#[derive(Default)]
pub(super) struct Found {
    pub(super) rows: Vec<Vec<Sql>>,
    pub(super) more: usize,
    /// Those past the limit that are level with the last.
    pub(super) tied: Vec<Vec<Sql>>,
    pub(super) has_inner_tie: bool,
}

pub(in super::super::super) struct Outcome {
    pub(in super::super) labels: Vec<String>,
    pub(in super::super) rows: Vec<Vec<String>>,
    /// How many more there are.
    pub(in super::super) more: usize,
    remarks: Vec<String>,
    /// Each table's name, with what was used of it.
    coverage: Vec<(String, String)>,
}

impl Outcome {
    pub(super) fn of(plan: &Plan, found: Found, ledger: &Ledger, is_rounded: bool) -> Self {
        let write = |row: &Vec<Sql>| -> Vec<_> {
            plan.outputs
                .iter()
                .zip(row.chunks(2))
                .map(|(term, pair)| written(&plan.data, term, pair, is_rounded))
                .collect()
        };
        let mut outcome = Self {
            labels: plan.outputs.iter().map(|term| term.label.clone()).collect(),
            rows: found.rows.iter().map(write).collect(),
            more: found.more,
            remarks: Vec::new(),
            coverage: coverage::of(&plan.data, &ledger.uses, plan.lists_rows),
        };
        if !found.tied.is_empty() {
            let tied: Vec<_> = found.tied.iter().map(|row| outcome.spell(&write(row), 0)).collect();
            let more = if tied.len() == MAX_TIED { " | perhaps more" } else { "" };
            outcome.remarks.push(format!("A tie. Level with the last row: {}{more}", tied.join(" | ")));
        }
        if found.has_inner_tie || ledger.has_tie {
            outcome.remarks.push("A tie: several rows are level, and only one of them was taken".into());
        }
        outcome
    }

    /// All of one column, unless rows were left out or a tie decided which were taken.
    pub(in super::super::super) fn column(&self, label: &str) -> Option<Vec<&str>> {
        let at = self.labels.iter().position(|it| it == label)?;
        (self.more == 0 && self.remarks.is_empty()).then(|| self.rows.iter().map(|row| &*row[at]).collect())
    }

    /// The values of a row from `start` on, each with its name.
    pub(in super::super) fn spell(&self, row: &[String], start: usize) -> String {
        let named = self.labels.iter().zip(row).skip(start).filter(|(_, value)| !value.is_empty());
        named.map(|(label, value)| format!("{label} {value}")).collect::<Vec<_>>().join("; ")
    }

    pub(in super::super::super) fn into_reply(self) -> Reply {
        let line = |cells: &[String]| {
            format!("| {} |", cells.iter().map(|it| it.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
        };
        let mut lines: Vec<_> = match self.rows.as_slice() {
            [] => vec!["No row meets the conditions.".into()],
            [only] => {
                let line = |(label, value): (_, &String)| {
                    format!("{label}: {}", if value.is_empty() { "none" } else { value })
                };
                self.labels.iter().zip(only).map(line).collect()
            }
            rows => [line(&self.labels)].into_iter().chain(rows.iter().map(|row| line(row))).collect(),
        };
        if self.more > 0 {
            lines.push(format!("[and {} more]", self.more));
        }
        self.reply(lines.join("\n"))
    }

    /// `text`, and then what it rests on.
    pub(in super::super) fn reply(self, mut text: String) -> Reply {
        text.extend(self.remarks.iter().map(|remark| format!("\n[{remark}]")));
        let mut reply = Reply::default();
        reply.worked_out(&text, self.coverage.iter().map(|(name, words)| (&**name, Place::Whole(words.clone()))));
        for (name, words) in &self.coverage {
            reply.say(&if self.coverage.len() > 1 { format!("[{name}: {words}]") } else { format!("[{words}]") });
        }
        reply
    }
}

fn written(data: &Data, term: &Term, pair: &[Sql], is_rounded: bool) -> String {
    let origin = if let Sql::Integer(packed) = pair[1] { Some(Origin::of(packed)) } else { None };
    let loaded = origin.map(|it| it.loaded).or(term.measure).map(|at| &data.loaded[at]);
    let on_one_line = |text: &str| shorten(&text.split_whitespace().collect::<Vec<_>>().join(" "), MAX_VALUE_BYTES);
    if let (true, Some(origin), Some(loaded)) = (term.is_verbatim(), origin, loaded)
        && let Some(at) = loaded.at()
    {
        return on_one_line(data.sources[loaded.source].row(origin.row).cell(at).text);
    }
    let Some(mut number) = numbers::decimal((&pair[0]).into()).map(|it| it.normalized()) else {
        return if let Sql::Text(text) = &pair[0] { on_one_line(text) } else { String::new() };
    };
    let is_rounded = is_rounded && number.digits() > MAX_EXACT_DIGITS;
    if is_rounded {
        let leading_zeros = (number.fractional_digit_count() - number.digits() as i64).max(0);
        number = number.with_scale_round(ROUNDED_PLACES + leading_zeros, RoundingMode::HalfUp).normalized();
    }
    number = number.with_scale(number.fractional_digit_count().max(term.places));
    let units = loaded.filter(|_| term.has_unit).and_then(|it| it.sortings.iter().find(|it| it.by == By::Unit));
    let text =
        match units.filter(|it| origin.is_some() || !it.is_mixed()).and_then(|it| it.of(origin.map_or(0, |it| it.row)))
        {
            Some(unit) if unit.name == TIME.name => clock(&number),
            Some(unit) if unit.name != BARE => format!("{} {}", number.to_plain_string(), unit.written),
            _ => number.to_plain_string(),
        };
    text + if is_rounded { " (rounded)" } else { "" }
}
