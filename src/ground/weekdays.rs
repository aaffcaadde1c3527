//! Finds days of the week in running text, as numbers from 0 for Monday.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::text::{Token, WordTable, fold, tokens};

/// English, German, French, Spanish, Italian and Portuguese, without accents.
const NAMES: [&str; 7] = [
    "monday mondays montag montags lundi lunes lunedi",
    "tuesday tuesdays dienstag dienstags mardi martes martedi terca",
    "wednesday wednesdays mittwoch mittwochs mercredi miercoles mercoledi",
    "thursday thursdays donnerstag donnerstags jeudi jueves giovedi",
    "friday fridays freitag freitags vendredi viernes venerdi",
    "saturday saturdays samstag samstags samedi sabado sabato",
    "sunday sundays sonntag sonntags dimanche domingo domenica",
];
/// Some are other words too, so they support a day and never claim one.
const ABBREVIATIONS: [&str; 7] = ["mon mo", "tue tues", "wed weds", "thu thur thurs", "fri fr", "sat sa", "sun"];
const RANGE_WORDS: [&str; 7] = ["to", "through", "until", "bis", "au", "a", "al"];

pub(super) fn named(word: &str) -> Option<usize> {
    static TABLE: LazyLock<WordTable> = LazyLock::new(|| WordTable::of(NAMES));
    TABLE.row_of(word)
}

/// Every day that `text` gives, with those inside a range such as `Mon–Fri`.
pub(super) fn given(text: &str) -> HashSet<usize> {
    static SHORT: LazyLock<WordTable> = LazyLock::new(|| WordTable::of(ABBREVIATIONS));
    let day = |token: &Token| named(token.text).or_else(|| SHORT.row_of(token.text));
    let tokens = tokens(text);
    let mut days = HashSet::new();
    for (at, token) in tokens.iter().enumerate() {
        let Some(first) = day(token) else { continue };
        let last = match &tokens[at + 1..] {
            [next, ..] if ["-", "–"].contains(&next.gap.trim_matches([' ', '.'])) => day(next),
            [word, next, ..] if RANGE_WORDS.contains(&fold(word.text).as_str()) => day(next),
            _ => None,
        };
        let length = last.map_or(0, |last| (last + 7 - first) % 7);
        days.extend((first..=first + length).map(|day| day % 7));
    }
    days
}
