//! Leans the writer toward the words that it was given.
//!
//! Left alone, a small model completes a name, pads a list or makes up an address. A word of its own
//! still wins where the model is sure of it, as for a code or a time zone.

use std::collections::BTreeSet;
use std::ops::Bound;

use crate::servers::text::{fold, tokens};

pub(super) struct Copying {
    words: BTreeSet<String>,
    /// In logits.
    penalty: f32,
}

impl Copying {
    pub(super) fn of<'a>(texts: impl IntoIterator<Item = &'a str>, penalty: f32) -> Self {
        let words = texts.into_iter().chain(["null true false"]).flat_map(tokens).map(|word| fold(word.text));
        Self { words: words.collect(), penalty }
    }

    /// What it costs to write `piece` after `written`. Only the piece that leaves the given words pays.
    pub(super) fn cost(&self, written: &str, piece: &str) -> f32 {
        let begun = &written[written.trim_end_matches(char::is_alphabetic).len()..];
        let is_given = |text: &str| {
            tokens(&fold(text)).iter().filter(|word| !word.is_digits()).all(|word| {
                let mut from = self.words.range::<str, _>((Bound::Included(word.text), Bound::Unbounded));
                from.next().is_some_and(|known| known.starts_with(word.text))
            })
        };
        if is_given(begun) && !is_given(&format!("{begun}{piece}")) { self.penalty } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_piece_that_leaves_the_given_words_pays() {
        let copying = Copying::of(["A room in Zürich"], 2.0);
        for (written, piece, cost) in [
            ("\"", "Zur", 0.0),
            ("\"Zur", "ich", 0.0),
            ("ich", "\",", 0.0),
            (": ", "null", 0.0),
            ("\"Zurich", " West", 2.0),
            ("Swi", "ss", 0.0),
        ] {
            assert_eq!(copying.cost(written, piece), cost, "{written}|{piece}");
        }
    }
}
