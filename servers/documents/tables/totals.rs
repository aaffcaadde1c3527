//! Tells rows of totals and balances from data.
//!
//! A word alone is weak evidence, since Total is also a company, and so is a figure that happens to add up. A row is a
//! total where two of three things agree: its label, its figures, and its place and form. One alone leaves a doubt.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::Table;
use super::cells::{self, Kind};
use super::column::Column;
use super::roles::Role;
use crate::servers::documents::grid::Row;
use crate::text::{fold, tokens};

const TOTALS: &str = "total totals sum overall altogether net gesamt ergebnis insgesamt totale totales totaal totalt \
                      somme suma soma somma summa razem celkem osszesen toplam yhteensa итого всего итог 合計 合计 总计 小計 小计 합계";
/// No firm or product is called so.
const SURE_TOTALS: &str = "subtotal subtotals summe zwischensumme gesamtsumme gesamtergebnis gesamtbetrag subtotaal";
/// Words that only qualify those.
const QUALIFIERS: &str = "grand sub sous general all in of the";
const STATISTICS: &str =
    "average avg mean median count min max minimum maximum durchschnitt mittelwert moyenne promedio";
const BALANCES: &str = "balance saldo solde";
const SURE_BALANCES: &str =
    "anfangssaldo endsaldo schlusssaldo kontostand ubertrag anfangsbestand endbestand beginsaldo eindsaldo";
const BALANCE_QUALIFIERS: &str = "opening closing beginning ending starting previous prior final initial brought carried forward \
                                  b c f fwd as at on of am vom alter neuer inicial anterior ancien nouveau au";
const MAX_COLUMNS: usize = 16;
/// A total may reach back to any of this many earlier breaks.
const MAX_BREAKS: usize = 64;
const CHUNK_ROWS: usize = 10_000;
const MAX_LABELS_KEPT: usize = 4_096;
const MAX_LABEL_BYTES: usize = 120;

/// From the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Missing,
    Other,
    Statistic,
    /// As in "Total costs" and "Total Energies".
    HasWord,
    /// Nothing but "Total".
    IsWord,
    Sure,
}

fn label(text: &str) -> Label {
    if text.len() > MAX_LABEL_BYTES {
        return Label::Other;
    }
    let text = fold(text);
    let words: Vec<_> = tokens(&text).iter().filter(|token| !token.is_digits()).map(|token| token.text).collect();
    let among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    let has = |list: &str| words.iter().any(|word| among(list, word));
    let only = |lists: &[&str]| words.iter().all(|word| lists.iter().any(|list| among(list, word)));
    // "Balance transfer" and "New Balance" are payments.
    let is_balance = has(BALANCES)
        && words.len() > 1
        && words.iter().take(2).all(|it| among(BALANCES, it) || among(BALANCE_QUALIFIERS, it));
    match words.as_slice() {
        [] if text.is_empty() => Label::Missing,
        ["brought" | "carried", "forward", ..] | ["grand" | "sub" | "sous", "total", ..] => Label::Sure,
        _ if has(SURE_TOTALS) || has(SURE_BALANCES) || is_balance => Label::Sure,
        ["all"] => Label::IsWord,
        _ if (has(TOTALS) || has(BALANCES)) && only(&[TOTALS, BALANCES, QUALIFIERS]) => Label::IsWord,
        [first, ..] if has(TOTALS) || has(BALANCES) || *first == "all" => Label::HasWord,
        [only] if among(STATISTICS, only) => Label::Statistic,
        _ => Label::Other,
    }
}

/// By column, the sum of the rows so far, and how far rounding may have moved it.
#[derive(Clone)]
struct Sums {
    rows: usize,
    columns: Vec<(f64, f64)>,
}

/// How well a row's figures add up some other rows.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Fit {
    in_every_column: bool,
    columns: usize,
    rows: usize,
}

type Figures = Vec<Option<(f64, f64)>>;

impl Sums {
    fn add(&mut self, figures: &Figures) {
        self.rows += 1;
        for (sum, figure) in self.columns.iter_mut().zip(figures) {
            let (value, slack) = figure.unwrap_or_default();
            *sum = (sum.0 + value, sum.1 + slack);
        }
    }

    /// How `figures` fit the rows between `earlier` and this. Only a labelled row may be off by rounding.
    fn fit(&self, earlier: &Self, figures: &Figures, may_round: bool) -> Fit {
        let (mut columns, mut in_every_column) = (0, true);
        for ((now, then), figure) in self.columns.iter().zip(&earlier.columns).zip(figures) {
            let Some((value, slack)) = figure.filter(|(value, _)| *value != 0.0) else { continue };
            let slack = if may_round { (slack + now.1 - then.1).min(value.abs() / 100.0) } else { 0.0 };
            let adds_up = (now.0 - then.0 - value).abs() <= slack + 1e-11 * (now.0.abs() + value.abs());
            (columns, in_every_column) = (columns + usize::from(adds_up), in_every_column && adds_up);
        }
        if columns == 0 { Fit::default() } else { Fit { in_every_column, columns, rows: self.rows - earlier.rows } }
    }
}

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
                *known.entry(text).or_insert_with(|| if cells::is_value(text) { Label::Missing } else { label(text) }),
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
    // Most of a long table lies before the first row that needs a closer look.
    let is_plain = |at: &usize| {
        let head = table.body[*at].head;
        labels[*at] == (Label::Other, false) && roles[*at] == Role::Data && !head.follows_gap && !head.sums_up
    };
    let plain = (0..last).take_while(is_plain).count().saturating_sub(1);
    let last_plain = labels[..=last].iter().rposition(|label| label.0 <= Label::Other).unwrap_or_default();
    let mut sums = reader.sums(&table.body[..plain], &zero);
    let (mut breaks, mut figures, mut follows_one) = (vec![zero.clone()], Vec::new(), false);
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
                Label::Statistic if is_last => Role::Doubt,
                Label::Missing if lacks_labels && fit.rows >= 2 && (fit.in_every_column || is_last) => Role::Total,
                Label::Other if is_last && is_whole && fit.rows >= 2 && stands_out => Role::Total,
                Label::Other | Label::Missing if is_last && is_whole && fit.rows >= least_rows(&figures) => Role::Doubt,
                _ => Role::Data,
            };
        }
        follows_one = roles[at] == Role::Total;
        if !follows_one {
            sums.add(&figures);
        }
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
