//! The words that stand for a sign.

use crate::text::{fold, tokens};

/// Their beginnings. Some of the first only ask for a size, as "difference" does.
const DOWN: &str = "loss lose lost decreas declin drop fall fell down reduc less lower fewer smaller cheaper shorter contract \
    dip slip shrank shrunk negativ minus defici short owe overdra debit outflow spen paid withdr refund discount below under \
    before earlier ago behind differ apart gap ruckgang zuruck weniger sank gesunken unter vor \
    perte baiss diminu recul moins ecart perdid menos caida diferen perdit meno calo verlies minder";
const UP: &str = "profit gain increas rise rose grew grow up higher more above surplus later gewinn stieg anstieg mehr hauss augment aument";
const COSTS: &str =
    "cost expens expendit charge purchas payment deprec amortis amortiz allowanc provision kosten aufwand";
/// These end German compounds.
const LOSSES: [&str; 2] = ["verlust", "fehlbetrag"];
const MAX_ENDING_LETTERS: usize = 4;

fn is_among(word: &str, beginnings: &str) -> bool {
    let ending = |start: &str| {
        word.strip_prefix(start).is_some_and(|rest| rest.len() <= MAX_ENDING_LETTERS.min(start.len() - 1))
    };
    beginnings.split_whitespace().any(ending)
}

pub(super) fn is_a_cost(label: &str) -> bool {
    tokens(&fold(label)).iter().any(|word| is_among(word.text, COSTS))
}

/// Whether the words around a figure say that it is below zero. Of those before it the last counts, and then the first after it.
pub(super) fn says_below_zero(before: &str, after: &str) -> bool {
    let (before, after) = (fold(before), fold(after));
    let is_down =
        |word: &str| is_among(word, DOWN) || is_among(word, COSTS) || LOSSES.iter().any(|it| word.ends_with(it));
    let mut words = tokens(&before).into_iter().rev().chain(tokens(&after)).map(|word| word.text);
    words.find(|word| is_down(word) || is_among(word, UP)).is_some_and(is_down)
}
