//! Finds the best passages of a folder. A table, or a set of files of one form, is given as its outline.

mod forms;
pub(super) mod meaning;
mod ranking;

use std::collections::HashSet;

use self::meaning::Meaning;
use self::ranking::Hit;
use super::folder::Listing;
use super::reply::Reply;
use super::shelf::Shelf;
use super::tables::fields::Fields;
use super::tables::{Table, describe};
use crate::text::fold;

const MAX_HITS: usize = 5;
/// A passage that scores below this share of the best one is noise.
const MIN_SHARE_OF_BEST: f64 = 0.4;

/// `name` keeps the search to one document, and so does a document's name among the words.
pub(super) fn search(
    shelf: &Shelf,
    meaning: Option<&Meaning>,
    query: &str,
    name: Option<&str>,
) -> Result<Reply, String> {
    if let Some(name) = name {
        let only = Listing { documents: vec![shelf.folder.resolve(name)?], skipped: Vec::new() };
        return Ok(search_in(shelf, meaning, &only, query).0);
    }
    let listing = shelf.folder.list()?;
    if let Some((name, rest)) = named_document(&listing, query) {
        let only = Listing { documents: vec![name.clone()], skipped: Vec::new() };
        if let (mut reply, true) = search_in(shelf, meaning, &only, &rest) {
            reply.begin(&format!("[Searched only {name}]"));
            return Ok(reply);
        }
    }
    Ok(search_in(shelf, meaning, &listing, query).0)
}

/// The one document that a word of the query names with its ending, and the other words.
fn named_document<'a>(listing: &'a Listing, query: &str) -> Option<(&'a String, String)> {
    let (names, rest): (Vec<_>, Vec<_>) =
        query.split_whitespace().partition(|word| super::formats::Format::of(word).is_some());
    let [name] = names.as_slice() else { return None };
    let ending = format!("/{}", fold(name));
    let mut named = listing.documents.iter().filter(|document| format!("/{}", fold(document)).ends_with(&ending));
    Some((named.next().filter(|_| named.next().is_none() && !rest.is_empty())?, rest.join(" ")))
}

/// The reply, and whether it found anything.
fn search_in(shelf: &Shelf, meaning: Option<&Meaning>, listing: &Listing, query: &str) -> (Reply, bool) {
    let (mut ranked, mut unread) = ranking::by_words(shelf, &listing.documents, query);
    let floor = |ranked: &[(f64, Hit)]| ranked.first().map_or(0.0, |(best, _)| best * MIN_SHARE_OF_BEST);
    let mut reply = Reply::default();
    let pattern = forms::outline(shelf, listing, &ranked, (query, floor(&ranked)), &mut reply);
    let is_covered = |name: &str| {
        pattern.as_ref().is_some_and(|(_, form)| shelf.open(name).is_ok_and(|it| Fields::of(&it.text).are_like(form)))
    };
    let singled_out = forms::singled_out(shelf, &ranked, query, is_covered);
    let remark = meaning.and_then(|it| ranking::add_meaning(shelf, it, (&listing.documents, query), &mut ranked));
    let (floor, mut outlined, mut shown, mut covered) = (floor(&ranked), HashSet::new(), 0, 0);
    for (at, (score, hit)) in ranked.iter().enumerate() {
        if outlined.contains(&(hit.name, hit.section)) {
            covered += 1;
        } else if shown == MAX_HITS || *score < floor || at - covered > 10 * forms::MAX_COMPARED {
            continue;
        } else if is_covered(hit.name) && !singled_out.contains(hit.name) {
            covered += 1;
        } else {
            shown += 1;
            match show(shelf, hit, &mut reply) {
                Some(is_whole) => {
                    if is_whole {
                        outlined.insert((hit.name, hit.section));
                    }
                }
                None => unread.push(format!("{} (it has just changed)", hit.name)),
            }
        }
    }
    let has_found = !reply.is_empty();
    if !has_found || ranked.iter().filter(|(score, _)| *score >= floor).count() > shown + covered {
        reply.mark_as_selection();
    }
    match ranked.len() - shown - covered {
        0 if !has_found => reply.begin("No document has these words."),
        0 => {}
        weaker => reply.begin(&format!("[Weaker matches left out: {weaker}]")),
    }
    if let Some(remark) = remark {
        reply.begin(&format!("[{remark}]"));
    }
    // A query will name those under the pattern, but a pattern for the whole folder says nothing about a file.
    let place = pattern.as_ref().map(|(it, _)| it.trim_end_matches('*')).filter(|place| !place.is_empty());
    reply.lacks(&unread);
    unread.extend(listing.skipped.iter().map(ToString::to_string));
    unread.retain(|entry| place.is_none_or(|place| !entry.starts_with(place)));
    reply.name_skipped("Not searched", &unread);
    (reply, has_found)
}

/// Gives whether that shows the hit's whole section, or `None` if its file has changed.
fn show(shelf: &Shelf, Hit { name, section, span }: &Hit<'_>, reply: &mut Reply) -> Option<bool> {
    let document = shelf.open(name).ok()?;
    let found = Table::all(name, &document);
    let (section, tables) = found.get(*section)?;
    let mut fault = None;
    if !section.is_prose() {
        let tables = tables.as_ref().map_err(String::clone);
        match tables.and_then(|tables| describe::sheet(name, &document, section, tables, reply)) {
            Ok(()) => return Some(true),
            Err(cause) => fault = section.is_sheet().then_some(cause),
        }
    }
    let passage = document.text_of(section).get(span.clone())?;
    let (source, end) = (section.name(name), section.span.start + span.end);
    let start = end - passage.trim_start().len();
    let place = document.place_at(start).unwrap_or(section.place.clone());
    reply.begin(&match passage.len() < document.text.len() {
        true => format!("From part of {source}, {place}:"),
        false => format!("From {source}:"),
    });
    reply.quote(&source, passage.trim(), place);
    if passage.len() < document.text.len() {
        reply.is_part_of(&source, document.text.len());
    }
    if let Some(fault) = fault {
        reply.say(&format!("[Not read as a table: {fault}]"));
    }
    let tables = found.iter().flat_map(|(_, tables)| tables).flatten().filter(|_| section.is_prose());
    for table in tables.filter(|table| table.span.as_ref().is_some_and(|span| span.start < end && span.end > start)) {
        table.mention(reply);
    }
    Some(false)
}
