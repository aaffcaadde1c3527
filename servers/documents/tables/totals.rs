//! Tells rows of totals from data. A word alone is weak evidence, since Total is also a company, so the figures are added up too.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use csv::StringRecord;
use rust_decimal::Decimal;

use super::cells::Figure;
use super::{cell, filled};
use crate::text::fold;

const TOTALS: &str = "total totals subtotal sub-total sum summe zwischensumme gesamt gesamtsumme insgesamt ergebnis \
                      gesamtergebnis totale totaal totales sous-total somme suma soma 合計 合计";
const STATISTICS: &str = "average mean median count min max minimum maximum durchschnitt mittelwert moyenne promedio";
/// A longer table is added up only if it holds one of those words.
const ALWAYS_ADDED_BYTES: usize = 200_000;

static WORDS: LazyLock<Option<AhoCorasick>> =
    LazyLock::new(|| AhoCorasick::builder().ascii_case_insensitive(true).build(TOTALS.split_whitespace()).ok());

pub(super) fn is_worth_adding(text: &str) -> bool {
    text.len() <= ALWAYS_ADDED_BYTES || WORDS.as_ref().is_some_and(|words| words.is_match(text))
}

/// By column, under a decimal point and under a decimal comma.
type Sums = Vec<[Decimal; 2]>;

pub(super) struct Totals {
    /// The columns that hold words in the first row of data.
    labels: Vec<usize>,
    /// Since the last row of totals, and of all data.
    sums: Option<[Sums; 2]>,
    follows_one: bool,
}

fn readings(cell: &str) -> Option<[Decimal; 2]> {
    let figure = Figure::of(cell)?;
    let (point, comma) = (figure.value('.'), figure.value(','));
    Some([point.or(comma)?, comma.or(point)?])
}

fn is_in(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

impl Totals {
    pub(super) fn new(first: &StringRecord, width: usize, adds: bool) -> Self {
        let labels =
            (0..first.len()).filter(|at| Figure::of(cell(first, *at)).is_none() && !cell(first, *at).is_empty());
        let zeros = vec![[Decimal::ZERO; 2]; width];
        Self { labels: labels.collect(), sums: adds.then(|| [zeros.clone(), zeros]), follows_one: false }
    }

    /// Takes each row in turn, and gives whether it sums up others.
    pub(super) fn take(&mut self, row: &StringRecord, is_last: bool) -> bool {
        let blanks = self.labels.iter().filter(|at| cell(row, **at).is_empty()).count();
        let is_unlabelled = blanks > 0 && blanks == self.labels.len();
        let first = || fold(filled(row).next().unwrap_or_default().trim_end_matches(':'));
        let Some(sums) = &mut self.sums else {
            return is_last && (is_unlabelled || (blanks > 0 && is_in(STATISTICS, &first())));
        };
        let figures: Vec<_> = row.iter().map(|cell| readings(cell.trim())).collect();
        let is_sum = |(figure, sum): (&Option<[Decimal; 2]>, &[Decimal; 2])| {
            figure.is_some_and(|figure| figure.iter().zip(sum).any(|(figure, sum)| figure == sum && !sum.is_zero()))
        };
        let adds_up = sums.iter().any(|sums| figures.iter().zip(sums).any(is_sum));
        let words =
            |label: &str| label.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| is_in(TOTALS, word));
        let first = first();
        let is_at_the_end = is_last || self.follows_one;
        self.follows_one = (adds_up && (is_unlabelled || filled(row).any(|label| words(&fold(label)))))
            || (is_in(TOTALS, first.trim_start_matches("grand "))
                && (blanks > 0 || is_at_the_end || self.labels.len() < 2))
            || (is_at_the_end && blanks > 0 && blanks + 1 == self.labels.len() && words(&first))
            || (is_in(STATISTICS, &first) && (self.follows_one || (is_last && blanks > 0)));
        if self.follows_one {
            sums[0].fill([Decimal::ZERO; 2]);
        } else {
            for (sum, figure) in sums.iter_mut().flat_map(|sums| sums.iter_mut().zip(&figures)) {
                sum.iter_mut()
                    .zip(figure.iter().flatten())
                    .for_each(|(sum, figure)| *sum = sum.saturating_add(*figure));
            }
        }
        self.follows_one
    }
}
