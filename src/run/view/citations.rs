//! Where in its sources an answer's facts stand. Code finds the places; no model names them.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::history::History;
use crate::ground::figures;
use crate::record::Citation;
use crate::servers::notes::Place;
use crate::text::passages::{self, Ranking};

/// Only the lines that best fit the request, the answer and the operands are searched for their figures.
const MAX_LINES: usize = 200;

/// For each figure that was stated or calculated with, the best line that holds it; for an answer
/// without any, the best line. A source in which nothing is found is cited whole, unless
/// only an earlier turn read it and others are cited.
pub(crate) fn of(history: &History, request: &str, answer: &str) -> Vec<Citation> {
    let used = format!("{answer}\n{}", history.operands().join("\n"));
    let mut wanted: BTreeSet<_> = figures(&used).difference(&figures(request)).cloned().collect();
    let mut ranking = Ranking::new(&format!("{request}\n{used}"));
    let mut places = Vec::new();
    for (_, output) in history.steps().filter(|(_, output)| output.ok) {
        for part in &output.notes.parts {
            let text = output.text.get(part.span.clone()).unwrap_or_default();
            if let Place::Whole(_) = part.place {
                wanted = &wanted - &figures(text);
                places.push((&part.source, part.place.clone()));
            } else {
                for (n, line) in text.lines().enumerate() {
                    // A long line counts as several, so that a file without line ends costs no more than another.
                    for piece in passages::split(line) {
                        ranking.add(&[&line[piece.clone()]], (part, n, &line[piece]));
                    }
                }
            }
        }
    }
    let lines: Vec<_> = ranking.best().into_iter().map(|(_, line)| line).take(MAX_LINES).collect();
    let mut cited = Vec::new();
    for entry @ (.., line) in &lines {
        let own = figures(line);
        if !own.is_disjoint(&wanted) {
            wanted = &wanted - &own;
            cited.push(entry);
        }
    }
    if cited.is_empty() && places.is_empty() {
        cited.extend(lines.first());
    }
    cited.sort_by_key(|(part, n, _)| (part.span.start, *n));
    places.extend(cited.into_iter().map(|(part, n, _)| (&part.source, part.place.after(*n))));
    let mut citations = IndexSet::new();
    for source in history.sources() {
        let own: Vec<_> =
            places.iter().filter(|it| *it.0 == source).map(|(_, place)| Some(place.to_string())).collect();
        let is_current = || history.steps_of_turn().any(|(_, output)| output.sources.contains(&source));
        let own = if own.is_empty() && (places.is_empty() || is_current()) { vec![None] } else { own };
        citations.extend(own.into_iter().map(|place| Citation { source: source.clone(), place }));
    }
    citations.into_iter().collect()
}
