//! Finds numbers in running text, with every value that a spelling can mean.

use std::str::FromStr;

use bigdecimal::BigDecimal;

use crate::servers::text::{Token, fold, tokens};

const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen \
    fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const SCALES: [(&str, u32); 4] =
    [("hundred", 100), ("thousand", 1_000), ("million", 1_000_000), ("billion", 1_000_000_000)];
/// Words that give a number but claim none, in English, German, French, Spanish, Italian and
/// Portuguese. Many have other meanings too, so they only ever support a figure.
const HINTS: [(&str, &str); 16] = [
    ("0.25", "quarter viertel quart cuarto"),
    ("0.5", "half halb halbe halfte moitie demi mitad meta metade"),
    ("1", "one first single once ein eine einen un une uno una um uma"),
    ("2", "second twice double pair couple both half zwei beide deux dos due dois duas"),
    ("3", "third triple drei trois tres tre"),
    ("4", "fourth quarter vier quatre cuatro quattro quatro"),
    ("5", "fifth funf cinq cinco cinque"),
    ("6", "sixth sechs seis sei"),
    ("7", "seventh sieben sept siete sette sete"),
    ("8", "eighth acht huit ocho otto oito"),
    ("9", "ninth neun neuf nueve nove"),
    ("10", "tenth zehn dix diez dieci dez"),
    ("11", "elf onze undici"),
    ("12", "dozen zwolf dutzend douze doce dodici doze"),
    ("14", "fortnight vierzehn quatorze catorce"),
    ("20", "zwanzig vingt veinte venti vinte"),
];

/// A number as it stands in a text, without its sign.
#[derive(Debug)]
pub(super) struct Figure {
    pub(super) written: String,
    /// `1.234` has two readings. Each keeps the precision with which it was written.
    pub(super) readings: Vec<BigDecimal>,
    /// The next word, folded, or `%`.
    pub(super) unit: String,
    /// Whether writing it asserts a figure. "One" and "half" are too common to.
    pub(super) is_claim: bool,
}

pub(super) fn find(text: &str) -> Vec<Figure> {
    let tokens = tokens(text);
    let mut figures = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let rest = &tokens[at..];
        let found = if rest[0].is_digits() { Some(in_digits(rest)) } else { in_words(rest) };
        let is_claim = found.is_some();
        let (mut readings, used) = found.unwrap_or_else(|| (hinted(&rest[0]), 1));
        at += used;
        if readings.is_empty() {
            continue;
        }
        let end = rest[used - 1].span.end;
        let unit = match tokens.get(at) {
            _ if text[end..].trim_start_matches([' ', '\u{a0}']).starts_with('%') => "%".into(),
            Some(next) if ["", " ", "-"].contains(&next.gap) => fold(next.text),
            _ => String::new(),
        };
        if rest[0].is_digits() {
            let factor = scale(&unit).or((unit == "k").then_some(1_000));
            let scaled = |factor: u32| readings.iter().map(move |n| times_ten_to(n, factor.ilog10()));
            readings.extend(factor.map(scaled).into_iter().flatten().collect::<Vec<_>>());
        }
        let written = text[rest[0].span.start..end].to_owned();
        figures.push(Figure { written, readings, unit, is_claim });
    }
    figures
}

/// Moves the point, so that `1.2 million` stays a figure of two significant digits.
fn times_ten_to(value: &BigDecimal, exponent: u32) -> BigDecimal {
    let (digits, scale) = value.as_bigint_and_exponent();
    BigDecimal::new(digits, scale - i64::from(exponent))
}

/// `1,234.50`, `1.234,50`, `1 234,50`, `1'234.50`, `12,34,567`.
fn in_digits(tokens: &[Token]) -> (Vec<BigDecimal>, usize) {
    let first = &tokens[0];
    let joined = |token: &&Token| {
        let spaced = [" ", "\u{a0}", "\u{202f}", "\u{2009}", "'", "’"].contains(&token.gap);
        let grouped = spaced && token.text.len() == 3 && first.text.len() <= 3;
        token.is_digits() && (grouped || [".", ","].contains(&token.gap))
    };
    let parts = &tokens[..1 + tokens[1..].iter().take(12).take_while(joined).count()];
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
    let mut spellings = Vec::new();
    if is_whole(parts) {
        spellings.push(digits(parts));
    }
    if let [whole @ .., before, fraction] = parts
        && [".", ","].contains(&fraction.gap)
        && (whole.is_empty() || before.gap != fraction.gap)
        && is_whole(&parts[..parts.len() - 1])
    {
        spellings.push(format!("{}{}.{}", digits(whole), before.text, fraction.text));
    }
    // A list such as `4,8,15` or a version is read a part at a time.
    let used = if spellings.is_empty() { 1 } else { parts.len() };
    if spellings.is_empty() || parts.get(1).is_some_and(|part| part.gap == " ") {
        spellings.extend(parts[..used].iter().map(|part| part.text.to_owned()));
    }
    const LONGEST: usize = 1_100;
    let parse = |text: &String| BigDecimal::from_str(&text[..text.len().min(LONGEST)]).ok();
    (spellings.iter().filter_map(parse).collect(), used)
}

/// `sixty-three`, `two hundred and five`.
fn in_words(tokens: &[Token]) -> Option<(Vec<BigDecimal>, usize)> {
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
    (used > 0 && value != 1).then(|| (vec![value.into()], used))
}

fn scale(word: &str) -> Option<u32> {
    SCALES.iter().find(|(name, _)| *name == word).map(|(_, value)| *value)
}

fn hinted(token: &Token) -> Vec<BigDecimal> {
    let word = fold(token.text);
    let hints = HINTS.iter().filter(|(_, words)| words.split(' ').any(|known| known == word));
    hints.filter_map(|(value, _)| value.parse().ok()).collect()
}
