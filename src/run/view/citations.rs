//! What an answer rests on, and where in its sources that stands. Code finds the places; no model names them.

use indexmap::IndexSet;
use unicode_segmentation::UnicodeSegmentation;

use super::View;
use super::history::Attempt;
use crate::ground::{Evidence, Support, start_of_line};
use crate::record::Citation;
use crate::servers::notes::{Part, Place};
use crate::text::passages::{self, Ranking};
use crate::tools::Output;
use crate::write::{Basis, Task};

/// Only the lines that best fit an answer are set against each of its sentences.
const MAX_LINES: usize = 200;

/// A part of a result, and a line of that part.
type Spot<'a> = (&'a Part, usize);

impl View {
    /// The figures of `answer`, and the operands of this turn's calculations.
    pub(crate) fn supports(&self, answer: &str) -> Vec<Support> {
        let evidence = Evidence::of(&self.assignment(Task::Answer));
        let operands =
            self.history.successes().flat_map(|attempt| self.meanings(attempt, &evidence)).flat_map(|it| it.operands);
        evidence
            .check_text(answer)
            .unwrap_or_default()
            .into_iter()
            .chain(operands)
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }

    /// The figures that `answer` takes from what was read, and not from the request or a calculation.
    pub(crate) fn stated(&self, answer: &str) -> Vec<String> {
        let assignment = self.assignment(Task::Answer);
        let (evidence, mut stated) = (Evidence::of(&assignment), Vec::new());
        for support in evidence
            .check_text(answer)
            .unwrap_or_default()
            .iter()
            .filter(|it| !it.line.is_empty() && !it.label.is_empty() && !is_in_a_code(&it.spelled, answer))
        {
            match support.material.map(|at| &assignment.material[at].basis) {
                Some(Basis::Read | Basis::Notes(_)) => stated.push(support.to_string()),
                // Beside a result, the other figures are only its working.
                Some(_) => return Vec::new(),
                None => {}
            }
        }
        stated
    }

    /// The place of each support, and for a sentence without figures the line that fits it best.
    pub(crate) fn citations(&self, answer: &str) -> Vec<Citation> {
        let outputs: Vec<_> = self.history.content().map(|(.., output)| output).collect();
        let mut spots = Vec::new();
        for Support { material, line, .. } in self.supports(answer) {
            if let Some((_, attempt, output)) = material.and_then(|at| self.history.content().nth(at)) {
                spots.extend(spots_of(attempt, output, &line));
            }
        }
        let has_figures = !spots.is_empty();
        let request = self.conversation.typed().pop().unwrap_or_default();
        let sentences =
            answer.unicode_sentences().filter(|it| !has_figures || !it.contains(|c: char| c.is_ascii_digit()));
        let best = best_lines(&outputs, &format!("{request}\n{answer}"), sentences, request);
        spots.extend(best);
        spots.sort_by_key(|(part, line)| (part.span.start, *line));
        let mut citations = IndexSet::new();
        for source in self.history.sources() {
            let own = spots.iter().filter(|(part, _)| part.source == source);
            let mut places: Vec<_> = own.map(|(part, line)| Some(part.place.after(*line).to_string())).collect();
            // Of the files that a search showed, only those are named that the answer draws on.
            let was_read = |output: &&Output| {
                output.sources.contains(&source) && (output.sources.len() == 1 || output.notes.parts.is_empty())
            };
            let read: Vec<_> = self.history.steps_of_turn().map(|(_, output)| output).filter(was_read).collect();
            if places.is_empty() && (spots.is_empty() || !read.is_empty()) {
                let mut parts = read.iter().rev().flat_map(|output| &output.notes.parts);
                places
                    .push(parts.find(|part| matches!(part.place, Place::Whole(_))).map(|part| part.place.to_string()));
            }
            citations.extend(places.into_iter().map(|place| Citation { source: source.clone(), place }));
        }
        citations.into_iter().collect()
    }
}

/// Where `line` stands. The result of a join stands in several parts at once.
fn spots_of<'a>(attempt: &Attempt, output: &'a Output, line: &str) -> Vec<Spot<'a>> {
    let mut at = start_of_line(attempt.shown(output), line);
    if attempt.reading.text().is_some() {
        at = at.and_then(|at| attempt.reading.note_at(at)).map(|note| note.at);
    }
    at.map_or(Vec::new(), |at| output.notes.spots(&output.text, at))
}

/// For each of `sentences`, its best line among those that fit `topic`.
fn best_lines<'a>(
    outputs: &[&'a Output],
    topic: &str,
    sentences: impl Iterator<Item = &'a str>,
    request: &str,
) -> Vec<Spot<'a>> {
    let mut ranking = Ranking::new(topic);
    for output in outputs.iter().filter(|output| output.ok) {
        for part in &output.notes.parts {
            for (n, line) in output.text.get(part.span.clone()).unwrap_or_default().lines().enumerate() {
                // A long line counts as several, so that a file without line ends costs no more than another.
                for piece in passages::split(line) {
                    ranking.add(&[&line[piece.clone()]], ((part, n), &line[piece]));
                }
            }
        }
    }
    let lines: Vec<_> = ranking.best().into_iter().map(|(_, line)| line).take(MAX_LINES).collect();
    let best = |query: &str| {
        let mut ranking = Ranking::new(query);
        lines.iter().for_each(|(spot, line)| ranking.add(&[line], *spot));
        Some(ranking.best().first()?.1)
    };
    sentences
        .take(MAX_LINES)
        .filter_map(|sentence| best(sentence).and(best(&format!("{sentence} {request}"))))
        .collect()
}

/// Whether `answer` has these digits only as the end of a name such as `INV-204`, which is no figure of anything.
fn is_in_a_code(digits: &str, answer: &str) -> bool {
    let follows_letters = |at: usize| answer[..at].strip_suffix('-').is_some_and(|it| it.ends_with(char::is_uppercase));
    answer.contains(digits) && answer.match_indices(digits).all(|(at, _)| follows_letters(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digits_of_a_code_are_no_figure_to_ask_about() {
        assert!(is_in_a_code("204", "It is invoice INV-204."));
        assert!(
            ["It is 204.", "It fell to -204.", "INV-204 is for 204.", "Two hundred."]
                .iter()
                .all(|it| !is_in_a_code("204", it))
        );
    }
}
