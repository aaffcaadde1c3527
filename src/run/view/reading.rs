//! The notes on one long result, round by round.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use crate::ground::figure_spans;
use crate::record::{Note, Noted};
use crate::text::passages::first_part;

const MAX_ROUNDS: usize = 5;

#[derive(Clone, Default)]
pub(crate) struct Reading {
    /// The rounds that are complete.
    pub(super) rounds: usize,
    /// Those of the last of them, and the same as one text with a line for each.
    pub(super) notes: Vec<Note>,
    text: String,
    /// How many notes the later rounds have lost.
    pub(super) left_out: usize,
    /// Whether that round made the notes hardly any shorter.
    is_stuck: bool,
    /// The parts of the next round that have been read, by their first bytes.
    parts: BTreeMap<usize, Noted>,
}

impl Reading {
    /// What stands in for the result, once it has been read through.
    pub(super) fn text(&self) -> Option<&str> {
        (self.rounds > 0).then_some(&self.text)
    }

    pub(super) fn may_go_on(&self) -> bool {
        !self.is_stuck && self.rounds < MAX_ROUNDS
    }

    /// The note in whose line of the text the byte `at` stands.
    pub(super) fn note_at(&self, at: usize) -> Option<&Note> {
        self.notes.get(self.text.get(..at)?.matches('\n').count())
    }

    /// The parts of `text` that this round has yet to read.
    pub(super) fn unread<'a>(&'a self, text: &'a str, bytes: usize) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut start = 0;
        std::iter::from_fn(move || {
            while let Some(read) = self.parts.get(&start).filter(|read| read.part.end > start) {
                start = read.part.end;
            }
            let end = self.parts.range(start..).next().map_or(text.len(), |(next, _)| *next);
            let part = start..start + first_part(text.get(start..end)?, bytes).len();
            start = part.end;
            (!part.is_empty()).then_some(part)
        })
    }

    /// It gives whether that completes a round.
    pub(super) fn add(&mut self, noted: Noted) -> bool {
        let whole = noted.of;
        self.parts.insert(noted.part.start, noted);
        if self.parts.values().map(|it| it.part.len()).sum::<usize>() < whole {
            return false;
        }
        let notes: Vec<_> = std::mem::take(&mut self.parts).into_values().flat_map(|it| it.notes).collect();
        self.text = notes.iter().map(|note| format!("- {}\n", note.text)).collect();
        self.left_out += count_lost(&self.notes, &notes);
        self.notes = notes;
        self.is_stuck = self.rounds > 0 && 10 * self.text.len() > 9 * whole;
        self.rounds += 1;
        true
    }
}

/// A note lives on in one that has its figures, or without figures in one about its sentence.
fn count_lost(earlier: &[Note], later: &[Note]) -> usize {
    let figures =
        |note: &Note| Vec::from_iter(figure_spans(&note.text).into_iter().map(|span| note.text[span].to_owned()));
    let mut left = HashMap::<_, usize>::new();
    later.iter().flat_map(figures).for_each(|figure| *left.entry(figure).or_default() += 1);
    let sentences: HashSet<_> = later.iter().map(|note| &note.sentence).collect();
    let mut takes =
        |figure: &String| left.get_mut(figure).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    let is_lost = |note: &&Note| match figures(note).as_slice() {
        [] => !sentences.contains(&note.sentence),
        own => !own.iter().any(&mut takes),
    };
    earlier.iter().filter(is_lost).count()
}
