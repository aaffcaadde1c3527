//! Keeps the writer to what it was given.
//!
//! Left alone, a small model completes a name, pads a list, makes up a value that nobody gave and
//! overlooks one that somebody did. A word of its own still wins where it is sure, as of a time zone.

use std::collections::BTreeSet;
use std::ops::Bound;

use serde::de::IgnoredAny;

use crate::servers::text::{fold, tokens};
use crate::write::pack::Leanings;
use crate::write::{Assignment, Field};

const STEM_LETTERS: usize = 5;

pub(super) struct Copying {
    /// The words of the request and the material.
    given: BTreeSet<String>,
    /// Those that describe the values, which may list or show some.
    described: BTreeSet<String>,
    request: String,
    leanings: Leanings,
}

/// A token that may come next.
pub(super) struct Contender {
    pub(super) token: usize,
    pub(super) piece: String,
    pub(super) logit: f32,
}

fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
    texts.into_iter().flat_map(tokens).map(|word| fold(word.text)).collect()
}

fn has_beginning(words: &BTreeSet<String>, beginning: &str) -> bool {
    let mut from = words.range::<str, _>((Bound::Included(beginning), Bound::Unbounded));
    from.next().is_some_and(|word| word.starts_with(beginning))
}

impl Copying {
    /// `None` where a value is prose of the writer's own.
    pub(super) fn of(assignment: &Assignment, fields: &[Field]) -> Option<Self> {
        let fields: Vec<_> = fields.iter().flat_map(Field::with_parts).collect();
        let listed = || fields.iter().flat_map(|field| &field.among).filter_map(|value| value.as_str());
        let about = fields.iter().flat_map(|field| [&*field.label, &field.assignment]);
        let material = assignment.material.iter().map(|item| &*item.text);
        fields.iter().all(|field| !field.free).then(|| Self {
            given: words(material.chain([&*assignment.request, "true false"]).chain(listed())),
            // Nearly every description holds the article, with which a made-up title begins.
            described: &words(about.chain(["null"])) - &words(["the"]),
            request: assignment.request.clone(),
            leanings: assignment.pack.embedded.leanings,
        })
    }

    /// Lowers the scores of tokens that would leave the known words. Where a value begins that the
    /// model would nearly have left out, it adds that place to `doubts`.
    pub(super) fn charge(&self, written: &str, contenders: &mut [Contender], doubts: &mut Vec<usize>) {
        let is_known = |text: &str| {
            let is_begun = |word: &str| has_beginning(&self.given, word) || has_beginning(&self.described, word);
            tokens(&fold(text)).iter().all(|word| word.is_digits() || is_begun(word.text))
        };
        let begun = &written[written.trim_end_matches(char::is_alphabetic).len()..];
        let best = contenders.iter().map(|it| it.logit).fold(f32::MIN, f32::max);
        // What the request has in quotation marks is whole.
        let text = written.rsplit('"').next().filter(|text| text.contains(char::is_alphabetic)).unwrap_or("\0");
        let is_whole = ["''", "\"\"", "“”", "‘’"].iter().any(|marks| {
            let (open, close) = marks.split_at(marks.len() / 2);
            self.request.contains(&format!("{open}{text}{close}"))
        });
        for Contender { piece, logit, .. } in contenders {
            if piece == " null" && written.ends_with("\":") {
                doubts.extend((best - *logit < self.leanings.guess).then_some(written.len()));
                *logit -= self.leanings.null;
            } else if (is_whole && !piece.starts_with('"'))
                || (is_known(begun) && !is_known(&format!("{begun}{piece}")))
            {
                *logit -= self.leanings.own_word;
            }
        }
    }

    /// Writes null for each doubted value of which nothing was given.
    pub(super) fn withdraw_guesses(&self, json: &mut String, doubts: &[usize]) {
        for &start in doubts.iter().rev() {
            let rest = json.get(start..).unwrap_or_default();
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            let Some(Ok(_)) = values.next() else { continue };
            let (length, value) = (values.byte_offset(), fold(&rest[..values.byte_offset()]));
            let is_given = |word: &str| match word.char_indices().nth(STEM_LETTERS - 1) {
                Some((at, letter)) => has_beginning(&self.given, &word[..at + letter.len_utf8()]),
                None => self.given.contains(word) || self.given.contains(&format!("{word}s")),
            };
            if !tokens(&value).iter().any(|word| is_given(word.text)) {
                json.replace_range(start..start + length, " null");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copying() -> Copying {
        let leanings = Leanings { own_word: 4.0, null: 2.0, guess: 3.0 };
        Copying {
            given: words(["A room in Zürich for 2"]),
            described: words(["the city"]),
            request: "At 'Lux'".into(),
            leanings,
        }
    }

    #[test]
    fn only_null_and_the_piece_that_leaves_the_known_words_pay() {
        for (written, piece, cost) in [
            ("\"", "Zur", 0.0),
            ("\"Zur", "ich", 0.0),
            ("ich", "\",", 0.0),
            ("a\":", " null", 2.0),
            ("\"Zurich", " West", 4.0),
            ("Swi", "ss", 0.0),
            ("\"Lux", ":", 4.0),
        ] {
            let mut contenders = [Contender { token: 0, piece: piece.into(), logit: 0.0 }];
            copying().charge(written, &mut contenders, &mut Vec::new());
            assert_eq!(contenders[0].logit, -cost, "{written}|{piece}");
        }
    }

    #[test]
    fn a_doubted_value_stays_only_if_some_of_it_was_given() {
        let mut json = r#"{"a": "Zurich", "b": 25, "c": ["Bern"], "d": 2, "e": 52}"#.to_owned();
        let doubts: Vec<_> = json.match_indices("\":").map(|(at, _)| at + 2).take(4).collect();
        copying().withdraw_guesses(&mut json, &doubts);
        assert_eq!(json, r#"{"a": "Zurich", "b": null, "c": null, "d": 2, "e": 52}"#);
    }
}
