//! The parts of a long result that the writer is given, and the check of its notes on each.

use std::ops::Range;

use indexmap::IndexSet;

use super::View;
use super::questions::READ_THROUGH;
use crate::ground::{Evidence, figure_spans, without_list_marker};
use crate::record::{Note, Noted, Problem};
use crate::text::passages::{self, Ranking};
use crate::text::{fill, fold, on_one_line};
use crate::write::{Assignment, Basis, Material, SECOND_TRY_TOKENS, Task};

const MAX_PARTS: usize = 400;
/// A failed note may be about any sentence that scores this share of the best, up to so many.
const ALIKE: f64 = 0.7;
const MAX_COPIES: usize = 5;
const NOTHING: [&str; 5] = ["", "none", "nothing", "null", "n/a"];

impl View {
    /// The next parts of the longest result that the writer would see only in part, each without its notes yet.
    pub(crate) fn next_parts(&self) -> Result<Vec<(Noted, Assignment)>, String> {
        let Some((step, attempt, output)) = self.cut_results().max_by_key(|(_, it, output)| it.shown(output).len())
        else {
            return Ok(Vec::new());
        };
        // A model overlooks more in a part that fills its whole budget.
        let (reading, text, bytes) = (&attempt.reading, attempt.shown(output), self.budgets.writer / 2);
        if text.len() > MAX_PARTS * bytes {
            let (size, most) = (text.len() / 1_000, MAX_PARTS * bytes / 1_000);
            return Err(format!(
                "a text of {size} KB is more than the {most} KB that can be read through. Ask about some pages or a section."
            ));
        }
        if !reading.may_go_on() {
            return Err("the notes are more than the writer can be shown at once. Ask for less, or about some pages or a section.".into());
        }
        let layout = &self.catalog.writer.layout;
        let whole = self.material_of(attempt, output, String::new());
        let part = |part: Range<usize>| {
            let item = match whole.basis {
                Basis::Notes(_) => whole.clone(),
                _ => Material { caption: fill(&layout.part, &[("caption", &whole.caption)]), ..whole.clone() },
            };
            let assignment = Assignment {
                material: vec![Material { text: text[part.clone()].to_owned(), ..item }],
                max_tokens: SECOND_TRY_TOKENS,
                ..self.bare_assignment(Task::Notes)
            };
            (Noted { step, round: reading.rounds, part, of: text.len(), notes: Vec::new() }, assignment)
        };
        // Notes that were cut off would be cut off again.
        let bytes = bytes >> self.history.failures(READ_THROUGH, &Problem::InvalidValue).min(3);
        Ok(reading.unread(text, bytes).take(self.budgets.at_once.max(1)).map(part).collect())
    }

    /// Adds the notes of `reply`, and gives how many its part did not bear out. Each of those gives way to the
    /// sentences that it may be about, so that nothing is lost.
    pub(crate) fn check_notes(&self, noted: &mut Noted, assignment: &Assignment, reply: &str) -> usize {
        let (evidence, text) = (Evidence::of(assignment), &assignment.material[0].text);
        let earlier = self.history.reading(noted.step).filter(|_| noted.round > 0);
        let (sentences, start) = (passages::sentences(text), noted.part.start);
        let ranked = |line: &str| {
            let mut ranking = Ranking::new(line);
            sentences.iter().for_each(|span| ranking.add(&[&text[span.clone()]], span.clone()));
            ranking.best()
        };
        let copy = |span: Range<usize>, offset: usize| {
            let (sentence, at) = (start + span.start..start + span.end, start + span.start + offset);
            let noted_before = earlier.and_then(|reading| reading.note_at(at)).cloned();
            noted_before.unwrap_or_else(|| Note { text: on_one_line(&text[span]), sentence, at })
        };
        let (sound, failed): (Vec<_>, _) = lines(reply).into_iter().partition(|line| evidence.check_text(line).is_ok());
        for line in sound {
            // A note in another language may share no word with its part.
            let span = ranked(&line).into_iter().next().map_or(0..0, |(_, span)| span);
            let figure = figure_spans(&line).into_iter().find_map(|it| text[span.clone()].find(&line[it]));
            noted.notes.push(Note { text: line, ..copy(span, figure.unwrap_or(0)) });
        }
        for ranked in failed.iter().map(|line| ranked(line)) {
            let best = ranked.iter().take_while(|(score, _)| *score >= ALIKE * ranked[0].0).map(|(_, span)| span);
            // With no word in common, it may be about any figure.
            let others =
                sentences.iter().filter(|span| ranked.is_empty() && !figure_spans(&text[(*span).clone()]).is_empty());
            let alike = best.take(MAX_COPIES).chain(others).map(|span| copy(span.clone(), 0));
            let is_new = |note: &Note| noted.notes.iter().all(|known| known.sentence != note.sentence);
            let mut new: Vec<_> = alike.clone().filter(is_new).collect();
            // One sentence may hold two things, of which only one has been noted.
            new.extend(
                alike
                    .take(usize::from(new.is_empty()))
                    .filter(|it| !noted.notes.iter().any(|known| known.text == it.text)),
            );
            noted.notes.extend(new);
        }
        noted.notes.sort_by_key(|note| note.sentence.start);
        failed.len()
    }
}

/// Without the marks of a list, and without words that say only that there is nothing to note.
fn lines(reply: &str) -> IndexSet<String> {
    let listed = serde_json::from_str::<Vec<String>>(reply);
    let lines = listed.unwrap_or_else(|_| reply.lines().map(str::to_owned).collect());
    let bare = |line: &String| {
        let line = without_list_marker(line);
        on_one_line(["- ", "* ", "• "].iter().find_map(|mark| line.strip_prefix(mark)).unwrap_or(line))
    };
    let says_something = |line: &String| !NOTHING.contains(&fold(line).trim_matches(|c: char| !c.is_alphanumeric()));
    lines.iter().map(bare).filter(says_something).collect()
}
