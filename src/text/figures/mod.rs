//! The one reader of figures: their digits, sign, scale and unit, in running text and in cells.

mod amount;
mod digits;
mod headings;
mod marks;
mod units;
mod words;

use std::ops::Range;

use bigdecimal::BigDecimal;

pub(crate) use self::amount::Amount;
use self::digits::{Digits, GROUP_MARKS};
use self::marks::Reader;
pub(crate) use self::marks::{Marks, Sign};
pub(crate) use self::units::{Unit, scale_of};
use super::{Token, fold, tokens};

/// A number as it stands in a text.
#[derive(Debug, Default)]
pub(crate) struct Figure {
    /// Its digits or its words, without its marks.
    pub(crate) span: Range<usize>,
    /// Without sign and scale. `1.234` has two readings. Each keeps the precision with which it was written.
    pub(crate) readings: Vec<BigDecimal>,
    /// Its numbers, if it may be several side by side, as in `18,24,30`.
    pub(crate) parts: Vec<BigDecimal>,
    /// `36,000` as a decimal: a document may mean that, but the reader of an answer would not see it.
    pub(crate) unlikely: Option<BigDecimal>,
    pub(crate) marks: Marks,
    /// Where the marks after its digits end.
    pub(crate) end: usize,
    /// The next word, folded.
    pub(crate) next: String,
    pub(crate) force: Force,
}

/// How surely a spelling states a number. Any of them supports one.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) enum Force {
    #[default]
    Claim,
    Numeral,
    Hint,
}

impl Figure {
    /// Its readings, times its scale.
    pub(crate) fn sizes(&self) -> impl Iterator<Item = BigDecimal> {
        self.readings.iter().map(|value| times_ten_to(value.clone(), self.marks.scale))
    }
}

pub(crate) fn find(text: &str) -> Vec<Figure> {
    let tokens = tokens(text);
    let mut figures = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let rest = &tokens[at..];
        let found = if rest[0].is_digits() { Some(in_digits(text, rest)) } else { words::in_words(rest) };
        let Some((mut figure, used)) = found.or_else(|| Some((words::in_one_word(&rest[0])?, 1))) else {
            at += 1;
            continue;
        };
        at += used;
        if figure.span.is_empty() {
            figure.span = rest[0].span.start..rest[used - 1].span.end;
        }
        let around = Reader::read(&text[..figure.span.start], &text[figure.span.end..], false);
        (figure.marks, figure.end) = (around.marks, text.len() - around.after.len());
        let next = tokens.get(at).filter(|next| ["", " ", "-"].contains(&next.gap));
        figure.next = next.map(|next| fold(next.text)).unwrap_or_default();
        figures.push(figure);
    }
    // In "2 to 3 million" the scale holds for both.
    for at in 1..figures.len() {
        let (next, between) = (figures[at].marks, text.get(figures[at - 1].span.end..figures[at].span.start));
        let is_range =
            ["-", "–", "to", "bis"].contains(&between.unwrap_or_default().trim_matches([' ', '$', '€', '£']));
        if is_range
            && figures[at - 1].marks.scale == 0
            && figures[at - 1].readings.first() < figures[at].readings.first()
        {
            figures[at - 1].marks.scale = next.scale;
        }
    }
    figures
}

/// With the digits of other scripts as 0 to 9, and with `1½` as 1.5.
pub(crate) fn with_plain_digits(text: &str) -> String {
    const ZEROS: [u32; 6] = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50, 0xff10];
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        let follows_digit = plain.ends_with(|c: char| c.is_ascii_digit());
        let digit = ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10));
        match (c, [('½', ".5"), ('¼', ".25"), ('¾', ".75")].iter().find(|it| it.0 == c)) {
            (_, Some((_, fraction))) => plain.extend([if follows_digit { "" } else { "0" }, fraction]),
            ('٫' | '．', _) if follows_digit => plain.push('.'),
            ('٬', _) => plain.push(','),
            _ => plain.push(digit.unwrap_or(c)),
        }
    }
    plain
}

/// Moves the point, so that `1.2 million` stays a figure of two significant digits.
pub(crate) fn times_ten_to(value: BigDecimal, exponent: u32) -> BigDecimal {
    let (digits, scale) = value.into_bigint_and_scale();
    BigDecimal::new(digits, scale - i64::from(exponent))
}

fn in_digits(text: &str, tokens: &[Token]) -> (Figure, usize) {
    let first = &tokens[0];
    let joined = |token: &&Token| {
        let is_mark = token.gap.chars().count() == 1 && GROUP_MARKS.contains(token.gap);
        let is_group = is_mark && token.text.len() == 3 && first.text.len() <= 3;
        token.is_digits() && (is_group || [".", ","].contains(&token.gap))
    };
    let parts = &tokens[..1 + tokens[1..].iter().take_while(joined).count()];
    // The point of ".5", which ends no sentence and no abbreviation.
    let before_point = text[..first.span.start].strip_suffix('.').filter(|_| parts.len() == 1);
    let has_point = before_point.is_some_and(|it| it.chars().next_back().is_none_or(|c| " \n\t|(-$€£".contains(c)));
    let span = first.span.start - usize::from(has_point)..parts[parts.len() - 1].span.end;
    if let [.., e, power] = &tokens[..tokens.len().min(parts.len() + 2)]
        && tokens.len() >= parts.len() + 2
        && let long = Digits(&text[span.start..power.span.end])
        && e.text.eq_ignore_ascii_case("e")
        && let Some(value) = long.value('.').or(long.value(','))
    {
        return (
            Figure { span: span.start..power.span.end, readings: vec![value], ..Figure::default() },
            parts.len() + 2,
        );
    }
    let digits = Digits(&text[span.clone()]);
    let mut figure = Figure { span, ..Figure::default() };
    figure.readings.extend(digits.value('.').into_iter().chain(digits.value(',')));
    figure.readings.sort_by_key(BigDecimal::fractional_digit_count);
    figure.readings.dedup();
    if figure.readings.len() == 2 && digits.0.ends_with('0') {
        figure.unlikely = figure.readings.pop();
    }
    let is_even = parts.len() > 2 && parts.iter().all(|part| part.text.len() == first.text.len());
    if figure.readings.is_empty() || is_even || parts.get(1).is_some_and(|part| part.gap == " ") {
        figure.parts = side_by_side(parts);
    }
    (figure, parts.len())
}

/// The numbers of a list such as `4,8.5,15`, or of a version.
fn side_by_side(parts: &[Token]) -> Vec<BigDecimal> {
    let spell = |item: &[Token]| match item {
        [whole, fraction] => vec![format!("{}.{}", whole.text, fraction.text)],
        _ => item.iter().map(|part| part.text.to_owned()).collect(),
    };
    parts.chunk_by(|_, next| next.gap == ".").flat_map(spell).filter_map(|text| Digits(&text).value('.')).collect()
}

pub(crate) fn is_year(text: &str) -> bool {
    text.parse().is_ok_and(|year: u32| (1900..2200).contains(&year))
}
