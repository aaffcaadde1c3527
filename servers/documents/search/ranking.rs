//! Ranks the passages of many files by their words, and by their meaning where a model is at hand.

use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::MAX_HITS;
use super::meaning::Meaning;
use crate::servers::documents::shelf::Shelf;
use crate::text::passages::{self, Ranking};

/// Past this many passages, the rest are searched by words alone.
const MAX_PASSAGES: usize = 50_000;
/// Meaning counts only once this many of the best passages by words have vectors, so that none of them loses for lack of one.
const FIRST: usize = 8;
/// A likeness up to this is chance.
const CHANCE: f64 = 0.15;
/// What a passage without any of the words needs, and what it needs once another holds a telling share of them.
const MIN_LIKENESS: f64 = 0.25;
const MIN_LIKENESS_BESIDE_WORDS: f64 = 0.4;
const TELLING_SHARE: f64 = 0.4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Hit<'a> {
    pub(super) name: &'a str,
    pub(super) section: usize,
    /// Within the section.
    pub(super) span: Range<usize>,
}

pub(super) type Ranked<'a> = Vec<(f64, Hit<'a>)>;

/// The hits, best first, each scored by how much of the query it holds. Then what could not be read, with the cause.
pub(super) fn by_words<'a>(shelf: &Shelf, documents: &'a [String], query: &str) -> (Ranked<'a>, Vec<String>) {
    let blank = Ranking::<()>::new(query);
    let start = || (blank.sibling(), Vec::new());
    let add = |(mut ranking, mut unread): (Ranking<Hit<'a>>, Vec<String>), name: &'a String| {
        match shelf.open(name) {
            Ok(document) => {
                for (section, it) in document.sections.iter().enumerate() {
                    let (text, part) = (document.text_of(it), it.part.as_deref().unwrap_or_default());
                    for span in passages::split(text) {
                        ranking.add(&[name, part, &text[span.clone()]], Hit { name, section, span });
                    }
                }
                unread.extend(document.gaps.iter().map(|gap| format!("{name} ({gap})")));
            }
            Err(cause) => unread.push(format!("{name} ({cause})")),
        }
        (ranking, unread)
    };
    let join = |a: (Ranking<_>, Vec<_>), b: (_, Vec<_>)| (a.0.followed_by(b.0), [a.1, b.1].concat());
    shelf.expect(documents.len());
    let (ranking, unread) = documents.par_iter().fold(start, add).reduce(start, join);
    (ranking.shares(), unread)
}

/// Adds each passage's likeness to the query to its score. It gives a remark if that could not be done for all.
pub(super) fn add_meaning<'a>(
    shelf: &Shelf,
    meaning: &Meaning,
    (documents, query): (&'a [String], &str),
    ranked: &mut Ranked<'a>,
) -> Option<String> {
    let (mut passages, mut is_whole) = (Vec::new(), true);
    for (name, document) in documents.iter().filter_map(|name| Some((name, shelf.open(name).ok()?))) {
        if passages.len() >= MAX_PASSAGES {
            is_whole = false;
            break;
        }
        for (section, it) in document.sections.iter().enumerate() {
            // The header and first rows of a sheet say what it is about.
            let (text, most) = (document.text_of(it), if it.is_sheet() { 1 } else { MAX_PASSAGES });
            let spans = passages::split(text).into_iter().filter(|span| !text[span.clone()].trim().is_empty());
            passages.extend(
                spans.take(most).map(|span| (text[span.clone()].trim().to_owned(), Hit { name, section, span })),
            );
        }
    }
    let first: HashSet<_> = ranked.iter().take(FIRST).map(|(_, hit)| hit.clone()).collect();
    passages.sort_by_key(|(_, hit)| !first.contains(hit));
    let (texts, hits): (Vec<_>, Vec<_>) = passages.into_iter().unzip();
    let likeness = match meaning.likeness(query, texts) {
        Ok(likeness) => likeness,
        Err(cause) => return Some(format!("Searched by words alone: {cause}")),
    };
    let is_ready = hits.iter().zip(&likeness).all(|(hit, likeness)| likeness.is_some() || !first.contains(hit));
    let mut known: Vec<_> =
        hits.into_iter().zip(&likeness).filter_map(|(hit, it)| Some((hit, it.filter(|_| is_ready)?))).collect();
    let remark = format!("Searched by meaning in {} passages so far, and by words in all", known.len());
    let remark = (!is_whole || known.len() < likeness.len()).then_some(remark);
    if !is_ready {
        return remark;
    }
    let has_word_hit = ranked.first().is_some_and(|(share, _)| *share >= TELLING_SHARE);
    let least = if has_word_hit { MIN_LIKENESS_BESIDE_WORDS } else { MIN_LIKENESS };
    // Squared, so that a "how" or a "the" that a passage shares counts for next to nothing beside its meaning.
    let mut scores: IndexMap<_, _> = ranked.drain(..).map(|(share, hit)| (hit, share * share)).collect();
    known.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (rank, (hit, likeness)) in known.into_iter().enumerate() {
        if (likeness >= least && rank < MAX_HITS) || scores.contains_key(&hit) {
            *scores.entry(hit).or_default() += (likeness - CHANCE).max(0.0);
        }
    }
    ranked.extend(scores.into_iter().map(|(hit, score)| (score, hit)));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    remark
}
