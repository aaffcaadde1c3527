//! Keeps the writer to what it was given.
//!
//! Left alone, a small model completes a name, pads a list, makes up a value that nobody gave and
//! overlooks one that somebody did. A word of its own still wins where it is sure, as of a time zone.

mod false_starts;

use std::collections::BTreeSet;
use std::ops::Bound;

use serde::de::IgnoredAny;

use crate::catalog::profile::writer::Leanings;
use crate::ground::Evidence;
use crate::text::{STEM_LETTERS, fold, tokens};
use crate::write::{Assignment, Field};

pub(super) struct Copying {
    /// The words of the request and the material.
    given: BTreeSet<String>,
    /// Those that describe the values, which may list or show some.
    described: BTreeSet<String>,
    request: String,
    evidence: Evidence,
    leanings: Leanings,
}

/// A token that may come next.
pub(super) struct Contender {
    pub(super) token: usize,
    pub(super) piece: String,
    pub(super) logit: f32,
}

/// What has come to light while one record was written.
#[derive(Default)]
pub(super) struct Notes {
    /// Where values begin that the model would nearly have left out.
    doubts: BTreeSet<usize>,
    /// The text up to each token that turned out to be a wrong turn.
    false_starts: BTreeSet<String>,
}

impl Notes {
    /// Notes that the last token of `text` is to be chosen again. False if it has been already.
    pub(super) fn retry(&mut self, text: &str) -> bool {
        let is_new = self.false_starts.insert(text.to_owned());
        self.doubts.retain(|at| !is_new || *at < text.len());
        is_new
    }
}

fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(char::is_alphabetic).len()..]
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
    pub(super) fn of(assignment: &Assignment, fields: &[Field], leanings: Leanings) -> Option<Self> {
        let fields: Vec<_> = fields.iter().flat_map(Field::with_parts).collect();
        let listed = || fields.iter().flat_map(|field| &field.among).filter_map(|value| value.as_str());
        let about = fields.iter().flat_map(|field| [&*field.label, &field.assignment]);
        let material = assignment.material.iter().map(|item| &*item.text);
        fields.iter().all(|field| !field.free).then(|| Self {
            given: words(material.chain([&*assignment.request, "true false"]).chain(listed())),
            // Nearly every description holds the article, with which a made-up title begins.
            // The `e` is an exponent's.
            described: &words(about.chain(["null e"])) - &words(["the"]),
            request: assignment.request.clone(),
            evidence: Evidence::of(assignment),
            leanings,
        })
    }

    /// Whether each word of `text` is, or may yet become, one that was given or described.
    fn is_known(&self, text: &str) -> bool {
        let is_begun = |word: &str| has_beginning(&self.given, word) || has_beginning(&self.described, word);
        tokens(&fold(text)).iter().all(|word| word.is_digits() || is_begun(word.text))
    }

    /// Lowers the scores of tokens that would leave the known words, or that were found to.
    pub(super) fn charge(&self, written: &str, contenders: &mut [Contender], notes: &mut Notes) {
        let begun = last_word(written);
        let is_copying = self.is_known(begun);
        let best = contenders.iter().map(|it| it.logit).fold(f32::MIN, f32::max);
        // What the request has in quotation marks is whole.
        let text = written.rsplit('"').next().filter(|text| text.contains(char::is_alphabetic)).unwrap_or("\0");
        let is_whole = ["''", "\"\"", "“”", "‘’"].iter().any(|marks| {
            let (open, close) = marks.split_at(marks.len() / 2);
            self.request.contains(&format!("{open}{text}{close}"))
        });
        let is_false_start = |piece| notes.false_starts.iter().any(|text| text.strip_prefix(written) == Some(piece));
        let mut is_doubted = false;
        let opens_doubted_text = notes.doubts.last().is_some_and(|at| written.get(*at..) == Some(" \""));
        for Contender { piece, logit, .. } in contenders {
            if piece == " null" && written.ends_with("\":") {
                is_doubted = best - *logit < self.leanings.guess;
                *logit -= self.leanings.null;
            } else if (is_whole && !piece.starts_with('"'))
                || (is_copying && !self.is_known(&format!("{begun}{piece}")))
                || is_false_start(piece.as_str())
            {
                *logit -= self.leanings.own_word;
            } else if opens_doubted_text && !has_beginning(&self.given, &fold(piece)) {
                // Such a text would be withdrawn, while the next best may be the one that was given.
                *logit -= self.leanings.default;
            }
        }
        if is_doubted {
            notes.doubts.insert(written.len());
        }
    }

    /// Writes null for each doubted value of which nothing was given, or which repeats an earlier text.
    pub(super) fn withdraw_guesses(&self, json: &mut String, notes: &Notes) {
        for &start in notes.doubts.iter().rev() {
            let Some((earlier, rest)) = json.split_at_checked(start) else { continue };
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            let Some(Ok(_)) = values.next() else { continue };
            let value = &rest[..values.byte_offset()];
            let text = value.strip_prefix(" \"").and_then(|text| text.strip_suffix('"'));
            let is_repeated =
                text.is_some_and(|text| self.is_said_once(text) && earlier.contains(&format!(":{value}")));
            if !self.has_trace(value) || is_repeated {
                json.replace_range(start..start + value.len(), " null");
            }
        }
    }

    fn has_trace(&self, value: &str) -> bool {
        value.trim().parse().is_ok_and(|number| self.evidence.states_or_converts(&number))
            || tokens(&fold(value)).iter().any(|word| self.is_given(word.text))
    }

    /// Whatever its ending.
    fn is_given(&self, word: &str) -> bool {
        match word.char_indices().nth(STEM_LETTERS - 1) {
            Some((at, letter)) => has_beginning(&self.given, &word[..at + letter.len_utf8()]),
            None => self.given.contains(word) || self.given.contains(&format!("{word}s")),
        }
    }

    /// What the request says once fills one place.
    fn is_said_once(&self, text: &str) -> bool {
        fold(&self.request).matches(&fold(text)).count() == 1
    }
}

#[cfg(test)]
mod tests;
