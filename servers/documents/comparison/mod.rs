//! What differs between two documents, word by word.

mod words;

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use self::words::Words;
use super::reading::check_length;
use super::reply::Reply;
use super::shelf::Shelf;
use crate::servers::notes::Place;

/// After this long the differences are still all there, but no longer the shortest.
const TIME: Duration = Duration::from_secs(5);
/// A change is shown in its sentence, as far as this many words on each side.
const CONTEXT_WORDS: usize = 30;

/// Words of the first document, and those that stand for them in the second.
type Change = [Range<usize>; 2];

pub(super) fn compare(shelf: &Shelf, first: &str, second: &str) -> Result<Reply, String> {
    let documents = [shelf.named(first)?, shelf.named(second)?];
    let names = documents.each_ref().map(|(name, _)| name.as_str());
    if names[0] == names[1] {
        return Err(format!("Both names stand for {}. Name two documents.", names[0]));
    }
    documents.iter().try_for_each(|(name, document)| check_length(name, document.text.len()))?;
    let sides = documents.each_ref().map(|(name, document)| Words::of(name, document));
    let (changes, mut reply) = (changes(&sides), Reply::default());
    let running = [0, 1].map(|own| Vec::from_iter(sides[own].running.difference(&sides[1 - own].running).cloned()));
    // A format without pages has no running heads to compare.
    let has_other_heads = running.iter().any(|lines| !lines.is_empty())
        && sides.iter().all(|side| side.lines.iter().any(|line| line.place.page().is_some()));
    let [first, second] = names;
    let heading = match changes.len() + usize::from(has_other_heads) {
        0 => format!("{first} and {second} have the same text."),
        1 => format!("1 difference from {first} to {second}:"),
        count => format!("{count} differences from {first} to {second}:"),
    };
    reply.worked_out(&heading, names.into_iter().map(|name| (name, Place::Whole("all compared".into()))));
    for (change, around) in &changes {
        let (label, shown) =
            match (change[0] == around[0] && change[1].is_empty(), change[1] == around[1] && change[0].is_empty()) {
                (true, _) => ("Removed", 0..1),
                (_, true) => ("Added", 1..2),
                _ => ("Changed", 0..2),
            };
        reply.begin(&format!("{label}:"));
        shown.for_each(|side| quote(&sides[side], around[side].clone(), &mut reply));
    }
    if has_other_heads {
        reply.begin("Changed, at the top or bottom of the pages:");
        for (name, lines) in names.iter().zip(running) {
            reply.say(&format!("{name}: {}", if lines.is_empty() { "(nothing)".into() } else { lines.join("; ") }));
        }
    }
    for (name, document) in &documents {
        let gaps: Vec<_> = document.gaps.iter().map(|gap| format!("in {name}, {gap}")).collect();
        reply.name_skipped("Not compared", &gaps);
        reply.lacks(&Vec::from_iter(document.unread().iter().map(|gap| format!("in {name}, {gap}"))));
    }
    Ok(reply)
}

/// Each change, and the same with the words around it. Those in one sentence count as one.
fn changes(sides: &[Words; 2]) -> Vec<(Change, Change)> {
    let mut known = HashMap::new();
    let [old, new] = sides.each_ref().map(|side| {
        let number = |word: &words::Word| {
            let next = known.len();
            *known.entry(word.key()).or_insert(next)
        };
        side.words.iter().map(number).collect::<Vec<_>>()
    });
    let steps = similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + TIME));
    let mut found = Vec::<(Change, Change)>::new();
    for (tag, from, to) in steps.iter().map(|step| step.as_tag_tuple()) {
        if tag == DiffTag::Equal {
            continue;
        }
        let floor = found.last().map_or([0, 0], |(last, _)| [last[0].end, last[1].end]);
        let mut change = slid([from, to], sides, [&old, &new], floor);
        while let Some((last, _)) = found.pop_if(|(_, last)| overlaps(last, &in_sentences(&change, sides))) {
            change = [0, 1].map(|side| last[side].start..change[side].end);
        }
        found.push((change.clone(), in_sentences(&change, sides)));
    }
    found
}

fn overlaps(earlier: &Change, later: &Change) -> bool {
    (0..2).any(|side| later[side].start < earlier[side].end)
}

/// A sentence that is added or removed often begins as the next one does, and may be found to start amid it.
fn slid(change: Change, sides: &[Words; 2], keys: [&[usize]; 2], floor: [usize; 2]) -> Change {
    let Some(side) = (0..2).find(|side| change[1 - side].is_empty()) else { return change };
    let Range { start, end } = change[side];
    let room = (0..2).map(|side| change[side].start.saturating_sub(floor[side])).min().unwrap_or(0);
    let mut shifts =
        (0..=room.min(CONTEXT_WORDS)).take_while(|by| *by == 0 || keys[side][start - by] == keys[side][end - by]);
    let by = shifts.find(|by| is_boundary(&sides[side], start - by)).unwrap_or(0);
    change.map(|span| span.start - by..span.end - by)
}

/// Whether a sentence or a row begins with the word `at`.
fn is_boundary(side: &Words, at: usize) -> bool {
    let (Some(before), Some(word)) = (side.words.get(at.wrapping_sub(1)), side.words.get(at)) else { return true };
    let is_row = |word: &words::Word| side.lines[word.line].is_row();
    if is_row(before) || is_row(word) { before.line != word.line } else { before.ends_sentence() }
}

/// Both sides get the same words around them, so that only the change differs.
fn in_sentences(change: &Change, sides: &[Words; 2]) -> Change {
    let reach = |is_at_boundary: &dyn Fn(usize, usize) -> bool| {
        let own = |side| (0..CONTEXT_WORDS).find(|by| is_at_boundary(side, *by)).unwrap_or(CONTEXT_WORDS);
        own(0).max(own(1))
    };
    let before = reach(&|side, by| is_boundary(&sides[side], change[side].start - by));
    let after = reach(&|side, by| is_boundary(&sides[side], change[side].end + by));
    [0, 1]
        .map(|side| change[side].start.saturating_sub(before)..(change[side].end + after).min(sides[side].words.len()))
}

/// One line for each page or row that the words stand in.
fn quote(side: &Words, span: Range<usize>, reply: &mut Reply) {
    let line = |word: &words::Word| &side.lines[word.line];
    let goes_on = |a: &words::Word, b: &words::Word| {
        a.line == b.line || (!line(a).is_row() && !line(b).is_row() && line(a).place.page() == line(b).place.page())
    };
    for words in side.words[span].chunk_by(goes_on) {
        let text: String = words.iter().flat_map(|word| [if word.is_glued { "" } else { " " }, &word.text]).collect();
        let first = line(&words[0]);
        let text = if first.is_row() { &first.text } else { text.trim_start() };
        reply.quote(&first.source, &format!("{}, {}: {text}", first.source, first.place), first.place.clone());
    }
}
