//! Finds numbers in running text, with every value that a spelling can mean.

use std::ops::Range;
use std::str::FromStr;

use bigdecimal::BigDecimal;

use super::{Token, fold, tokens};

const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const SCALES: [(&str, u32); 4] =
    [("hundred", 100), ("thousand", 1_000), ("million", 1_000_000), ("billion", 1_000_000_000)];
/// Numerals in German, French, Spanish, Italian, Portuguese and Dutch, and "one". Many have other
/// meanings too, so they claim no figure.
const NUMERALS: [(&str, &str); 21] = [
    ("1", "one eins uno"),
    ("2", "zwei deux dos due dois duas twee"),
    ("3", "drei trois tres tre drie"),
    ("4", "vier quatre cuatro quattro quatro"),
    ("5", "funf cinq cinco cinque vijf"),
    ("6", "sechs seis sei zes"),
    ("7", "sieben sept siete sette sete zeven"),
    ("8", "acht huit ocho otto oito"),
    ("9", "neun neuf nueve nove negen"),
    ("10", "zehn dix diez dieci dez tien"),
    ("11", "elf onze undici"),
    ("12", "dozen zwolf dutzend douze doce dodici doze twaalf"),
    ("13", "dreizehn treize trece tredici treze dertien"),
    ("14", "vierzehn quatorze catorce quattordici veertien"),
    ("15", "funfzehn quinze quince quindici vijftien"),
    ("20", "zwanzig vingt veinte venti vinte twintig"),
    ("30", "dreißig dreissig trente treinta trenta trinta dertig"),
    ("40", "vierzig quarante cuarenta quaranta quarenta veertig"),
    ("50", "funfzig cinquante cincuenta cinquanta cinquenta vijftig"),
    ("60", "sechzig soixante sesenta sessanta sessenta zestig"),
    ("100", "hundert cien cem honderd"),
];
/// Words that only imply a number.
const HINTS: [(&str, &str); 13] = [
    ("0.25", "quarter viertel quart cuarto"),
    ("0.5", "half halb halbe halfte moitie demi mitad meta metade"),
    ("1", "first single once ein eine einen un une una um uma een"),
    ("2", "second twice double pair couple both half beide semiannual semiannually"),
    ("3", "third triple"),
    ("4", "fourth quarter quarterly"),
    ("5", "fifth"),
    ("6", "sixth"),
    ("7", "seventh"),
    ("8", "eighth"),
    ("9", "ninth"),
    ("10", "tenth decade"),
    ("14", "fortnight"),
];

/// A number as it stands in a text, without its sign.
#[derive(Debug, Default)]
pub(crate) struct Figure {
    pub(crate) span: Range<usize>,
    /// `1.234` has two readings. Each keeps the precision with which it was written.
    pub(crate) readings: Vec<BigDecimal>,
    /// Its numbers, if it may be several side by side, as in `18,24,30`.
    pub(crate) parts: Vec<BigDecimal>,
    /// `36,000` as a decimal: a document may mean that, but the reader of an answer would not see it.
    pub(crate) unlikely: Option<BigDecimal>,
    /// The next word, folded, or `%`.
    pub(crate) unit: String,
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

pub(crate) fn find(text: &str) -> Vec<Figure> {
    let tokens = tokens(text);
    let mut figures = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let rest = &tokens[at..];
        let found = if rest[0].is_digits() { Some(in_digits(rest)) } else { in_words(rest) };
        let Some((mut figure, used)) = found.or_else(|| Some((in_one_word(&rest[0])?, 1))) else {
            at += 1;
            continue;
        };
        at += used;
        figure.span = rest[0].span.start..rest[used - 1].span.end;
        figure.unit = match tokens.get(at) {
            _ if text[figure.span.end..].trim_start_matches([' ', '\u{a0}']).starts_with('%') => "%".into(),
            Some(next) if next.gap == " " && is_per_cent(&tokens[at..]) => "%".into(),
            Some(next) if ["", " ", "-"].contains(&next.gap) => fold(next.text),
            _ => String::new(),
        };
        let factor = scale(&figure.unit).or((figure.unit == "k").then_some(1_000));
        if let Some(factor) = factor.filter(|_| rest[0].is_digits()) {
            let scaled: Vec<_> = figure.readings.iter().map(|n| times_ten_to(n, factor.ilog10())).collect();
            figure.readings.extend(scaled);
        }
        figures.push(figure);
    }
    figures
}

/// The word as two, in the languages whose numerals are read.
fn is_per_cent(tokens: &[Token]) -> bool {
    let [first, second, ..] = tokens else { return false };
    ["per", "pour", "por"].contains(&&*fold(first.text)) && ["cent", "cento", "ciento"].contains(&&*fold(second.text))
}

/// Moves the point, so that `1.2 million` stays a figure of two significant digits.
fn times_ten_to(value: &BigDecimal, exponent: u32) -> BigDecimal {
    let (digits, scale) = value.as_bigint_and_exponent();
    BigDecimal::new(digits, scale - i64::from(exponent))
}

/// `1,234.50`, `1.234,50`, `1 234,50`, `1'234.50`, `12,34,567`.
fn in_digits(tokens: &[Token]) -> (Figure, usize) {
    let first = &tokens[0];
    let joined = |token: &&Token| {
        let spaced = [" ", "\u{a0}", "\u{202f}", "\u{2009}", "'", "’"].contains(&token.gap);
        let grouped = spaced && token.text.len() == 3 && first.text.len() <= 3;
        token.is_digits() && (grouped || [".", ","].contains(&token.gap))
    };
    let parts = &tokens[..1 + tokens[1..].iter().take_while(joined).count()];
    let digits = |parts: &[Token]| parts.iter().map(|part| part.text).collect::<String>();
    let is_whole = |parts: &[Token]| match parts {
        [] | [_] => true,
        [head, middle @ .., last] => {
            head.text.len() <= 3
                && !head.text.starts_with('0')
                && last.text.len() == 3
                && middle.iter().all(|part| part.gap == last.gap && (2..=3).contains(&part.text.len()))
        }
    };
    let mut figure = Figure::default();
    figure.readings.extend(is_whole(parts).then(|| parse(&digits(parts))).flatten());
    if let [whole @ .., before, fraction] = parts
        && [".", ","].contains(&fraction.gap)
        && (whole.is_empty() || before.gap != fraction.gap)
        && is_whole(&parts[..parts.len() - 1])
    {
        let decimal = parse(&format!("{}{}.{}", digits(whole), before.text, fraction.text));
        if is_whole(parts) && fraction.text.ends_with('0') {
            figure.unlikely = decimal;
        } else {
            figure.readings.extend(decimal);
        }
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
    parts.chunk_by(|_, next| next.gap == ".").flat_map(spell).filter_map(|text| parse(&text)).collect()
}

fn parse(digits: &str) -> Option<BigDecimal> {
    const LONGEST: usize = 1_100;
    BigDecimal::from_str(&digits[..digits.len().min(LONGEST)]).ok()
}

/// `sixty-three`, `two hundred and five`.
fn in_words(tokens: &[Token]) -> Option<(Figure, usize)> {
    let position = |words: &str, word: &str| words.split(' ').position(|known| known == word);
    let (mut total, mut group, mut used) = (0u64, 0u64, 0);
    // The next word must be worth less than this, or it starts another number.
    let mut below = u64::MAX;
    for (at, token) in tokens.iter().enumerate().take(16) {
        if at > 0 && ![" ", "-"].contains(&token.gap) {
            break;
        }
        let word = token.text.to_ascii_lowercase();
        let small = position(UNITS, &word).or(position(TENS, &word).map(|n| 20 + 10 * n));
        match (small.map(|n| n as u64), scale(&word).map(u64::from)) {
            (Some(value), _) if value < below => {
                group += value;
                below = if value >= 20 { 10 } else { 0 };
            }
            (_, Some(100)) if (1..100).contains(&group) => (group, below) = (group * 100, 100),
            (_, Some(scale)) if group > 0 => (total, group, below) = (total + group * scale, 0, 1_000),
            _ if word == "and" && used == at && at > 0 && below >= 100 => continue,
            _ => break,
        }
        used = at + 1;
    }
    let value = total + group;
    (used > 0 && value != 1).then(|| (Figure { readings: vec![value.into()], ..Figure::default() }, used))
}

fn scale(word: &str) -> Option<u32> {
    SCALES.iter().find(|(name, _)| *name == word).map(|(_, value)| *value)
}

fn in_one_word(token: &Token) -> Option<Figure> {
    let word = fold(token.text);
    let look_up = |table: &[(&str, &str)], force| {
        let rows = table.iter().filter(|(_, words)| words.split(' ').any(|known| known == word));
        let readings: Vec<_> = rows.filter_map(|(value, _)| parse(value)).collect();
        (!readings.is_empty()).then(|| Figure { readings, force, ..Figure::default() })
    };
    look_up(&NUMERALS, Force::Numeral).or_else(|| look_up(&HINTS, Force::Hint))
}
