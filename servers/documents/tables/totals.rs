//! Tells rows of totals and balances from data.
//!
//! A word alone is weak evidence, since Total is also a company, and so is a figure that happens to add up. A row is a
//! total where two of three things agree: its label, its figures, and its place and form. One alone leaves a doubt.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::cells::{self, Kind};
use super::column::Column;
use super::labels::Label;
use super::roles::Role;
use super::sums::{Figures, Fit, Sums};
use super::{Table, groups};
use crate::servers::documents::grid::Row;

const MAX_COLUMNS: usize = 16;
/// A total may reach back to any of this many earlier breaks.
const MAX_BREAKS: usize = 64;
const CHUNK_ROWS: usize = 10_000;
const MAX_LABELS_KEPT: usize = 4_096;
/// A table with more rows is an export, and no pivot table.
const MAX_GROUPED_ROWS: usize = 5_000;
/// What follows an invoice's total has at most this many rows.
const TRAILER_ROWS: usize = 8;

struct Reader<'a> {
    numbers: Vec<Column>,
    /// The columns of words and dates that most rows fill.
    labels: Vec<&'a Column>,
}

impl<'a> Reader<'a> {
    fn read(&self, row: Row, figures: &mut Figures) {
        figures.clear();
        figures.extend(self.numbers.iter().map(|column| column.estimate(row.cell(column.at))));
    }

    fn sums(&self, rows: &[Row], zero: &Sums) -> Sums {
        let sum = |rows: &[Row]| {
            let (mut sums, mut figures) = (zero.clone(), Vec::new());
            for row in rows {
                self.read(*row, &mut figures);
                sums.add(&figures);
            }
            sums.columns.into_iter().map(Some).collect::<Figures>()
        };
        let mut whole = zero.clone();
        rows.par_chunks(CHUNK_ROWS).map(sum).collect::<Vec<_>>().iter().for_each(|part| whole.add(part));
        Sums { rows: rows.len(), ..whole }
    }

    /// The most telling of its labels, and whether it lacks some that other rows have.
    fn label(&self, row: Row<'a>, known: &mut HashMap<&'a str, Label, RandomState>) -> (Label, bool) {
        let mut best = Label::Missing;
        for text in row.filled().filter(|cell| cell.value.is_none()).map(|cell| cell.text) {
            if text.starts_with(|c: char| c.is_ascii_digit()) && text.bytes().all(|byte| byte < b'A') {
                continue;
            }
            if known.len() > MAX_LABELS_KEPT {
                known.clear();
            }
            best = best.max(
                *known
                    .entry(text)
                    .or_insert_with(|| if cells::is_value(text) { Label::Missing } else { Label::of(text) }),
            );
        }
        let is_lacking = |column: &&&Column| {
            let cell = row.cell(column.at);
            cell.text.is_empty()
                || (best > Label::Other && column.kind == Kind::Date && cells::kind(cell) != Some(Kind::Date))
        };
        let lacking = self.labels.iter().filter(is_lacking).count();
        (if lacking < self.labels.len() { best.max(Label::Other) } else { best }, lacking > 0)
    }
}

pub(super) fn find<'a>(table: &Table<'a>, columns: &'a [Column], roles: &mut [Role]) {
    let numbers = columns.iter().filter(|column| column.kind == Kind::Number).take(MAX_COLUMNS);
    let numbers: Vec<_> = numbers.map(|column| table.settled(column, columns)).collect();
    let first: Vec<_> = table.with_role(roles, Role::Data).take(MAX_BREAKS).collect();
    let is_usual = |column: &&Column| {
        column.kind != Kind::Text && column.kind != Kind::Number
            || column.kind == Kind::Text
                && 2 * first.iter().filter(|row| !row.cell(column.at).text.is_empty()).count() >= first.len()
    };
    let zero = Sums { rows: 0, columns: vec![(0.0, 0.0); numbers.len()] };
    let reader = Reader { numbers, labels: columns.iter().filter(is_usual).collect() };
    let labels: Vec<_> =
        table.body.par_iter().map_init(HashMap::default, |known, row| reader.label(*row, known)).collect();
    let Some(last) = roles.iter().rposition(|role| *role == Role::Data) else { return };
    // A list of balances, or of each shop's total, has nothing else to add up.
    let are_all =
        |wanted: Label| roles.iter().zip(&labels).all(|(role, label)| *role != Role::Data || label.0 == wanted);
    if reader.numbers.is_empty() || are_all(Label::Sure) || are_all(Label::HasWord) {
        return;
    }
    find_groups(&reader, table, &labels, roles);
    // Most of a long table lies before the first row that needs a closer look.
    let is_plain = |at: &usize| {
        let head = table.body[*at].head;
        labels[*at] == (Label::Other, false) && roles[*at] == Role::Data && !head.follows_gap && !head.sums_up
    };
    let plain = (0..last).take_while(is_plain).count().saturating_sub(1);
    let last_plain = labels[..=last].iter().rposition(|label| label.0 <= Label::Other).unwrap_or_default();
    let mut sums = reader.sums(&table.body[..plain], &zero);
    let (mut breaks, mut figures, mut follows_one) = (vec![zero.clone()], Vec::new(), false);
    // The last total of everything above it, unless a later one adds up rows of its own.
    let mut closing = None;
    for (at, row) in table.body.iter().enumerate().skip(plain) {
        let (label, lacks_labels) = labels[at];
        if row.head.follows_gap || follows_one || roles[at] != Role::Data {
            breaks.push(sums.clone());
        }
        if roles[at] != Role::Data {
            continue;
        }
        reader.read(*row, &mut figures);
        let is_last = at >= last_plain;
        let stands_out = lacks_labels || (row.head.follows_gap && !table.body[at.saturating_sub(1)].head.follows_gap);
        if row.head.sums_up || label != Label::Other || is_last || stands_out {
            let starts = breaks.iter().rev().take(MAX_BREAKS).chain([&zero]);
            let mut fits: Vec<_> = starts.map(|start| sums.fit(start, &figures, label > Label::Other)).collect();
            if label > Label::Statistic || (at == 0 && label == Label::Missing) {
                fits.push(below(&reader, table, (&labels, roles), at, &zero).fit(
                    &zero,
                    &figures,
                    label > Label::Other,
                ));
            }
            let fit = fits.into_iter().fold(Fit::default(), |best, fit| if fit > best { fit } else { best });
            let is_strong = fit.rows >= 2 || fit.columns >= 2;
            let is_whole = fit.in_every_column && fit.rows == sums.rows;
            roles[at] = match label {
                _ if row.head.sums_up => Role::Total,
                Label::Sure => Role::Total,
                Label::IsWord | Label::HasWord if is_strong || (fit.rows > 0 && (stands_out || is_last)) => Role::Total,
                Label::IsWord if stands_out || (is_last && !table.grid.hidden.is_empty()) => Role::Total,
                Label::IsWord if is_last || fit.rows > 0 => Role::Doubt,
                Label::HasWord if stands_out && is_last => Role::Total,
                Label::Statistic if follows_one || (is_last && stands_out) => Role::Total,
                Label::Statistic if is_last && labels.get(at + 1).is_some_and(|next| next.0 == label) => Role::Total,
                Label::Statistic if is_last => Role::Doubt,
                Label::Missing if lacks_labels && fit.rows >= 2 && (fit.in_every_column || is_last) => Role::Total,
                Label::Other if is_last && is_whole && fit.rows >= least_rows(&figures) && stands_out => Role::Total,
                Label::Other | Label::Missing if is_last && is_whole && fit.rows >= least_rows(&figures) => Role::Doubt,
                _ => Role::Data,
            };
            if roles[at] == Role::Total && fit.rows > 0 {
                closing = (fit.rows == sums.rows && label >= Label::IsWord).then_some(at);
            }
        }
        follows_one = roles[at] == Role::Total;
        if !follows_one {
            sums.add(&figures);
        }
    }
    // Below an invoice's total come its tax, its payments and what is left.
    for at in closing.filter(|at| roles.len() - at <= TRAILER_ROWS).map_or(0..0, |at| at + 1..roles.len()) {
        match (roles[at], labels[at]) {
            (Role::Data, (_, true)) => roles[at] = Role::Total,
            (Role::Data, _) if reader.labels.len() < 2 => roles[at] = Role::Doubt,
            _ => {}
        }
    }
}

/// Totals that only their figures give away are in doubt, unless a labelled total agrees with them.
fn find_groups(reader: &Reader, table: &Table, labels: &[(Label, bool)], roles: &mut [Role]) {
    if roles.len() > MAX_GROUPED_ROWS {
        return;
    }
    let mut figures = Vec::new();
    let mut values = |at: &usize| -> groups::Values {
        reader.read(table.body[*at], &mut figures);
        figures.iter().map(|figure| figure.unwrap_or_default().0).collect()
    };
    let data = (0..roles.len()).filter(|at| roles[*at] == Role::Data);
    let (plain, labelled): (Vec<_>, Vec<_>) = data.partition(|at| labels[*at].0 <= Label::Other);
    let rows: Vec<_> = plain.iter().map(&mut values).collect();
    // The first row may be the whole, as World is among countries.
    let is_whole = |first: &&groups::Values| {
        let least = least_rows(&first.iter().map(|value| Some((*value, 0.0))).collect());
        rows.len() > least && groups::adds_up(first, &groups::sum(&rows[1..]))
    };
    let stated = labelled.last().map(values);
    let agrees = |totals: &Vec<usize>| {
        let rest = (0..rows.len()).filter(|at| totals.binary_search(at).is_err()).map(|at| rows[at].clone());
        stated.as_ref().is_some_and(|stated| groups::adds_up(stated, &groups::sum(&rest.collect::<Vec<_>>())))
    };
    let totals = groups::totals(&rows, 1).filter(agrees).or_else(|| groups::totals(&rows, 2));
    let Some(totals) = totals.or_else(|| rows.first().filter(is_whole).map(|_| vec![0])) else { return };
    let is_confirmed = agrees(&totals);
    for at in totals.into_iter().map(|at| plain[at]) {
        roles[at] = if is_confirmed || labels[at].1 { Role::Total } else { Role::Doubt };
    }
}

/// How many rows must add up to these figures before chance is unlikely. 10, 20 and 30 are no rarity.
fn least_rows(figures: &Figures) -> usize {
    let digits = |value: f64| format!("{:.0}", (value * 100.0).abs()).trim_end_matches('0').len();
    if figures.iter().flatten().any(|(value, _)| digits(*value) >= 3) { 2 } else { 3 }
}

/// The rows that a total above them might add up: down to the next label that may be a total's.
fn below(reader: &Reader, table: &Table, (labels, roles): (&[(Label, bool)], &[Role]), at: usize, zero: &Sums) -> Sums {
    let (mut sums, mut figures) = (zero.clone(), Vec::new());
    for next in (at + 1..roles.len())
        .take_while(|next| labels[*next].0 <= Label::Statistic || at == 0 && labels[*next].0 < labels[0].0)
    {
        if roles[next] == Role::Data && labels[next].0 <= Label::Statistic {
            reader.read(table.body[next], &mut figures);
            sums.add(&figures);
        }
    }
    sums
}
