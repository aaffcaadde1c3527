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
    share: f64,
    pub(crate) cause: Cause,
    pub(crate) is_of_turn: bool,
}

/// Why no more was seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// A search gave its best passages.
    Search,
    /// The request names these pages.
    Asked,
    Section,
    /// The result is longer than the writer's budget.
    Cut,
}

impl std::fmt::Display for Coverage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.0}% of {}", (self.share * 100.0).clamp(1.0, 99.0), self.name)
    }
}

impl View {
    /// The reads that the writer sees only in part, each with its place among the steps.
    pub(crate) fn cut_results(&self) -> impl Iterator<Item = (usize, &Attempt, &Output)> {
        let share = self.history.writers_share(self.budgets.writer);
        self.history.numbered_reads().filter(move |(_, attempt, output)| attempt.shown(output).len() > share)
    }

    pub(crate) fn coverage(&self) -> Vec<Coverage> {
        let budget = self.history.writers_share(self.budgets.writer) as f64;
        let (mut found, mut whole, mut counted) = (IndexMap::<String, Coverage>::new(), HashSet::new(), HashSet::new());
        for (step, attempt, output) in self.history.numbered_reads() {
            let (notes, seen) = (&output.notes, (budget / attempt.shown(output).len() as f64).min(1.0));
            let mut add = |name: &str, share: f64, cause: Cause| {
                let blank = Coverage { name: name.to_owned(), share: 0.0, cause, is_of_turn: false };
                let known = found.entry(name.to_owned()).or_insert(blank);
                // What was cut may be the same passages again.
                known.share = if cause == Cause::Cut { known.share.max(share) } else { known.share + share };
                known.cause = known.cause.max(cause);
                known.is_of_turn |= self.history.is_of_turn(step);
            };
            let is_quoted = !notes.parts.iter().any(|part| matches!(part.place, Place::Whole(_)));
            if seen < 1.0 && notes.lengths.is_empty() {
                match output.sources.as_slice() {
                    [only] if is_quoted => add(only, seen, Cause::Cut),
                    _ => add(&format!("the result of {}", attempt.call.action), seen, Cause::Cut),
                }
                continue;
            }
            let cause = if seen < 1.0 { Cause::Cut } else { cause_of(attempt) };
            for (source, length) in &notes.lengths {
                let parts = notes.parts.iter().filter(|part| part.source == *source);
                let new = parts.filter(|part| counted.insert((source, output.text.get(part.span.clone()))));
                add(source, seen * new.map(|part| part.span.len()).sum::<usize>() as f64 / *length as f64, cause);
            }
            whole.extend(output.sources.iter().filter(|source| is_quoted && !notes.lengths.contains_key(*source)));
        }
        found
            .into_values()
            .filter(|it| it.cause == Cause::Cut || (it.share < WHOLE && !whole.contains(&it.name)))
            .collect()
    }
}

fn cause_of(attempt: &Attempt) -> Cause {
    let has = |name: &String| attempt.call.arguments.contains_key(name);
    match attempt.recipe() {
        Some(recipe) if recipe.written().any(|(_, field)| field.shape == Shape::Keywords) => Cause::Search,
        Some(recipe) if recipe.choices().any(|(name, it)| it.from == Candidates::Pages && has(name)) => Cause::Asked,
        _ => Cause::Section,
    }
}

pub(crate) fn in_words<'a>(all: impl IntoIterator<Item = &'a Coverage>) -> String {
    all.into_iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ")
}
