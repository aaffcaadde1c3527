//! Where in its sources an answer's facts stand. Code finds the places; no model names them.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::grounding::numbers_in;
use super::history::History;
use crate::servers::notes::Place;
use crate::servers::text::dates;
use crate::servers::text::passages::Ranking;

/// Only the lines that best fit the request, the answer and the operands are searched for their figures.
const MAX_LINES: usize = 200;

/// A place that an answer rests on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    /// A file, a sheet, a pattern of files or a URL.
    pub source: String,
    /// Where in it, in words such as "line 4", "page 57" or "20 of 60 files used".
    pub place: Option<String>,
}

/// For each figure that was stated or calculated with, the best line that holds it; for an answer
/// without any, the best line. A source in which nothing is found is cited whole, unless
/// only an earlier turn read it and others are cited.
pub(super) fn of(history: &History, request: &str, answer: &str) -> Vec<Citation> {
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
                text.lines().enumerate().for_each(|(n, line)| ranking.add(&[line], (part, n, line)));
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
    cited.extend(lines.first().filter(|_| cited.is_empty() && places.is_empty()));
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

/// The numbers and days in a text, each in one spelling.
pub(crate) fn figures(text: &str) -> BTreeSet<String> {
    let (days, years): (Vec<_>, Vec<_>) =
        dates::find(text).iter().map(|date| (format!("{}/{}", date.day.month, date.day.day), date.day.year)).unzip();
    let numbers = numbers_in(text).into_iter().filter(|n| !years.iter().flatten().any(|year| n == year));
    numbers.map(|n| n.abs().normalized().to_plain_string()).chain(days).collect()
}
