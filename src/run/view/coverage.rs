//! How much the writer has seen of what it has not seen whole.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::View;
use super::history::Attempt;
use crate::catalog::Candidates;
use crate::servers::notes::Place;
use crate::tools::Output;
use crate::write::Shape;

/// The rest may be the spaces between passages.
const WHOLE: f64 = 0.97;

pub(crate) struct Coverage {
    /// A document, or words for a result that has no one source.
    pub(crate) name: String,
    /// What was seen of it, as in "18% of msa.pdf".
    pub(crate) words: String,
    pub(crate) cause: Cause,
    pub(crate) is_of_turn: bool,
}

/// Why no more was seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// A search gave its best passages.
    Search,
    /// The present request names these pages.
    Asked,
    /// The decider picked a section, or the pages were for another request.
    Section,
    /// The result is longer than the writer's budget.
    Cut,
    /// Some of it cannot be read.
    Gap,
    /// Notes were left out when they were shortened.
    Shortened,
}

impl View {
    /// The reads that the writer sees only in part, each with its place among the steps.
    pub(crate) fn cut_results(&self) -> impl Iterator<Item = (usize, &Attempt, &Output)> {
        let share = self.history.writers_share(self.budgets.writer);
        self.history.numbered_reads().filter(move |(_, attempt, output)| attempt.shown(output).len() > share)
    }

    pub(crate) fn coverage(&self) -> Vec<Coverage> {
        let mut all = self.shares();
        for (step, attempt, output) in self.history.numbered_reads() {
            let (name, is_of_turn) = (name_of(attempt, output), self.history.is_of_turn(step));
            let mut add = |words, cause| all.push(Coverage { name: name.clone(), words, cause, is_of_turn });
            if output.notes.is_selection {
                add("the best passages of a search".into(), Cause::Search);
            }
            if !output.notes.unread.is_empty() && !is_search(attempt) {
                add(format!("part of {name} ({})", output.notes.unread.join("; ")), Cause::Gap);
            }
            let mut later = self.history.numbered_reads().filter(|(other, ..)| *other > step);
            if output.notes.has_more && !later.any(|(_, it, _)| it.call.action == attempt.call.action) {
                add(format!("some of the pages of {name}"), Cause::Gap);
            }
            if attempt.reading.left_out > 0 {
                add(
                    format!("shortened notes on {name}, which lack {} of the first ones", attempt.reading.left_out),
                    Cause::Shortened,
                );
            }
        }
        // Once a document has been read or queried, a search was only the way to it.
        let own: Vec<_> = self.history.numbered_reads().filter(|(step, ..)| self.history.is_of_turn(*step)).collect();
        let has_gone_on = own.iter().any(|(_, attempt, output)| !is_search(attempt) && !output.sources.is_empty());
        all.retain(|it| it.is_of_turn || !has_gone_on || it.cause == Cause::Cut);
        all.retain(|it| it.cause != Cause::Search || (!has_gone_on && (it.is_of_turn || own.is_empty())));
        all
    }

    /// The share of each text that was cut, or of which only some was asked for.
    fn shares(&self) -> Vec<Coverage> {
        let budget = self.history.writers_share(self.budgets.writer) as f64;
        let (mut found, mut whole, mut counted) =
            (IndexMap::<String, (f64, Cause, bool)>::new(), HashSet::new(), HashSet::new());
        for (step, attempt, output) in self.history.numbered_reads() {
            let (notes, seen) = (&output.notes, (budget / attempt.shown(output).len() as f64).min(1.0));
            let is_of_turn = self.history.is_of_turn(step);
            let mut add = |name: String, share: f64, cause: Cause| {
                let known = found.entry(name).or_insert((0.0, cause, false));
                // What was cut may be the same passages again.
                let share = if cause == Cause::Cut { known.0.max(share) } else { known.0 + share };
                let cause = if is_of_turn && !known.2 && known.1 != Cause::Cut { cause } else { known.1.max(cause) };
                *known = (share, cause, is_of_turn);
            };
            if seen < 1.0 && notes.lengths.is_empty() {
                add(name_of(attempt, output), seen, Cause::Cut);
                continue;
            }
            let cause = if seen < 1.0 { Cause::Cut } else { cause_of(attempt, is_of_turn) };
            for (source, length) in &notes.lengths {
                let parts = notes.parts.iter().filter(|part| part.source == *source);
                let new = parts.filter(|part| counted.insert((source, output.text.get(part.span.clone()))));
                add(
                    source.clone(),
                    seen * new.map(|part| part.span.len()).sum::<usize>() as f64 / *length as f64,
                    cause,
                );
            }
            whole.extend(
                output.sources.iter().filter(|source| is_quoted(output) && !notes.lengths.contains_key(*source)),
            );
        }
        found.retain(|name, (share, cause, _)| *cause == Cause::Cut || (*share < WHOLE && !whole.contains(name)));
        let coverage = |(name, (share, cause, is_of_turn)): (String, (f64, Cause, bool))| Coverage {
            words: format!("{:.0}% of {name}", (share * 100.0).clamp(1.0, 99.0)),
            name,
            cause,
            is_of_turn,
        };
        found.into_iter().map(coverage).collect()
    }
}

/// Whether it is the text of its sources, and not worked out from them.
fn is_quoted(output: &Output) -> bool {
    !output.notes.parts.iter().any(|part| matches!(part.place, Place::Whole(_)))
}

fn name_of(attempt: &Attempt, output: &Output) -> String {
    match output.sources.as_slice() {
        [only] if is_quoted(output) => only.clone(),
        _ => format!("the result of {}", attempt.call.action),
    }
}

fn is_search(attempt: &Attempt) -> bool {
    attempt.recipe().is_some_and(|recipe| recipe.written().any(|(_, field)| field.shape == Shape::Keywords))
}

fn cause_of(attempt: &Attempt, is_of_turn: bool) -> Cause {
    let has = |kind| {
        let mut choices = attempt.recipe().into_iter().flat_map(|recipe| recipe.choices());
        choices.any(|(name, choice)| choice.from == kind && attempt.call.arguments.contains_key(name))
    };
    match is_search(attempt) {
        true => Cause::Search,
        false if is_of_turn && has(Candidates::Pages) && !has(Candidates::Offers) => Cause::Asked,
        false => Cause::Section,
    }
}

pub(crate) fn in_words(all: &[Coverage]) -> String {
    Vec::from_iter(indexmap::IndexSet::<_>::from_iter(all.iter().map(|it| it.words.as_str()))).join(" and ")
}
