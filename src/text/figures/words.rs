//! Numbers that are written as words.

use std::sync::LazyLock;

use super::{Figure, Force};
use crate::text::{Token, WordTable, fold};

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

/// `sixty-three`, `two hundred and five`.
pub(super) fn in_words(tokens: &[Token]) -> Option<(Figure, usize)> {
    if tokens.first()?.text.eq_ignore_ascii_case("half") && tokens.get(1)?.text == "a" {
        let (whole, used) = in_words(&tokens[1..])?;
        return Some((
            Figure { readings: whole.readings.iter().map(|it| it.half().normalized()).collect(), ..whole },
            used + 1,
        ));
    }
    let position = |words: &str, word: &str| words.split(' ').position(|known| known == word);
    let (mut total, mut group, mut used) = (0u64, 0u64, 0);
    // The next word must be worth less than this, or it starts another number.
    let mut below = u64::MAX;
    for (at, token) in tokens.iter().enumerate().take(16) {
        if at > 0 && ![" ", "-"].contains(&token.gap) {
            break;
        }
        let word = token.text.to_ascii_lowercase();
        let is_one = at == 0 && word == "a" && tokens.get(1).is_some_and(|next| scale(next.text).is_some());
        let small = position(UNITS, &word).or(position(TENS, &word).map(|n| 20 + 10 * n)).or(is_one.then_some(1));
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

pub(super) fn in_one_word(token: &Token) -> Option<Figure> {
    static OF_NUMERALS: LazyLock<WordTable> = LazyLock::new(|| WordTable::of(NUMERALS.map(|row| row.1)));
    static OF_HINTS: LazyLock<WordTable> = LazyLock::new(|| WordTable::of(HINTS.map(|row| row.1)));
    let word = fold(token.text);
    let look_up = |rows: &[(&str, &str)], table: &WordTable, force| {
        let readings: Vec<_> = table.rows(&word).iter().filter_map(|row| rows[*row].0.parse().ok()).collect();
        (!readings.is_empty()).then(|| Figure { readings, force, ..Figure::default() })
    };
    look_up(&NUMERALS, &OF_NUMERALS, Force::Numeral).or_else(|| look_up(&HINTS, &OF_HINTS, Force::Hint))
}
