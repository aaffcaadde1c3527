//! Ranks the passages of a whole folder. A table, or a set of files of one form, is given as its outline.

use std::collections::HashSet;
use std::ops::Range;

use rayon::prelude::*;

use super::folder::Listing;
use super::formats::Format;
use super::reply::Reply;
use super::shelf::Shelf;
use super::tables::Table;
use super::tables::collection::{self, Fields};
use crate::text::passages::{self, Ranking};
use crate::text::{fold, tokens};

const MAX_HITS: usize = 5;
/// A passage that scores below this share of the best one is noise.
const MIN_SHARE_OF_BEST: f64 = 0.4;
/// If this many files of one form match about as well, the query is about all of them.
const MIN_ALIKE: usize = 3;
/// This many of the best files are looked at for that.
const MAX_COMPARED: usize = 12;

struct Hit<'a> {
    name: &'a str,
    section: usize,
    /// Within the section.
    span: Range<usize>,
}

pub(super) fn search(shelf: &Shelf, query: &str) -> Result<Reply, String> {
    let listing = shelf.folder.list()?;
    let (ranked, unreadable) = rank(shelf, &listing.documents, query);
    let floor = ranked.first().map_or(0.0, |(best, _)| best * MIN_SHARE_OF_BEST);
    let mut reply = Reply::default();
    let pattern = outline_form(shelf, &listing, &ranked, (query, floor), &mut reply);
    let is_covered = |name: &str| {
        pattern.as_ref().is_some_and(|(_, form)| shelf.open(name).is_ok_and(|it| Fields::of(&it.text).are_like(form)))
    };
    let singled_out = singled_out(shelf, &ranked, query, is_covered);
    let (mut outlined, mut shown, mut covered) = (HashSet::new(), 0, 0);
    for (at, (score, hit)) in ranked.iter().enumerate() {
        if outlined.contains(&(hit.name, hit.section)) {
            covered += 1;
        } else if shown == MAX_HITS || *score < floor || at - covered > 10 * MAX_COMPARED {
            continue;
        } else if is_covered(hit.name) && !singled_out.contains(hit.name) {
            covered += 1;
        } else {
            shown += 1;
            outlined.extend(show(shelf, hit, &mut reply)?.then_some((hit.name, hit.section)));
        }
    }
    match ranked.len() - shown - covered {
        0 if reply.is_empty() => reply.begin("No document has these words."),
        0 => {}
        weaker => reply.begin(&format!("[Weaker matches left out: {weaker}]")),
    }
    // A query will name those under the pattern, but a pattern for the whole folder says nothing about a file.
    let place = pattern.as_ref().map(|(it, _)| it.trim_end_matches('*')).filter(|place| !place.is_empty());
    let is_named_later = |entry: &String| place.is_some_and(|place| entry.starts_with(place));
    let skipped: Vec<_> =
        unreadable.into_iter().chain(listing.skipped.iter().cloned()).filter(|it| !is_named_later(it)).collect();
    reply.name_skipped("Not searched", &skipped);
    Ok(reply)
}

/// The hits, best first, and each file that could not be read with the cause.
fn rank<'a>(shelf: &Shelf, documents: &'a [String], query: &str) -> (Vec<(f64, Hit<'a>)>, Vec<String>) {
    let blank = Ranking::<()>::new(query);
    let start = || (blank.sibling(), Vec::new());
    let add = |(mut ranking, mut unreadable): (Ranking<Hit<'a>>, Vec<String>), name: &'a String| {
        match shelf.open(name) {
            Ok(content) => {
                for (section, it) in content.sections.iter().enumerate() {
                    let (text, sheet) = (&content.text[it.span.clone()], it.sheet.as_deref().unwrap_or_default());
                    for span in passages::split(text) {
                        ranking.add(&[name, sheet, &text[span.clone()]], Hit { name, section, span });
                    }
                }
            }
            Err(cause) => unreadable.push(format!("{name} ({cause})")),
        }
        (ranking, unreadable)
    };
    let join = |a: (Ranking<_>, Vec<_>), b: (_, Vec<_>)| (a.0.followed_by(b.0), [a.1, b.1].concat());
    let (ranking, unreadable) = documents.par_iter().fold(start, add).reduce(start, join);
    (ranking.best(), unreadable)
}

/// The files of a form that alone hold some word of the query, as an invoice holds its number.
fn singled_out<'a>(
    shelf: &Shelf,
    ranked: &[(f64, Hit<'a>)],
    query: &str,
    is_of_form: impl Fn(&str) -> bool,
) -> HashSet<&'a str> {
    let words = |text: &str| tokens(text).iter().map(|word| fold(word.text)).collect::<HashSet<_>>();
    let alike = best_files(ranked).filter(|(_, hit)| is_of_form(hit.name));
    let files: Vec<_> =
        alike.filter_map(|(_, hit)| Some((hit.name, words(&shelf.open(hit.name).ok()?.text)))).collect();
    let only_holder = |word: &String| {
        let mut holders = files.iter().filter(|(_, own)| own.contains(word));
        holders.next().filter(|_| holders.next().is_none()).map(|(name, _)| *name)
    };
    words(query).iter().filter_map(only_holder).collect()
}

/// The best hit of each of the best files.
fn best_files<'a, 'b>(ranked: &'b [(f64, Hit<'a>)]) -> impl Iterator<Item = &'b (f64, Hit<'a>)> {
    let mut seen = HashSet::new();
    ranked.iter().filter(move |(_, hit)| seen.insert(hit.name)).take(MAX_COMPARED)
}

/// Gives whether the hit was shown as a table.
fn show(shelf: &Shelf, Hit { name, section, span }: &Hit<'_>, reply: &mut Reply) -> Result<bool, String> {
    let changed = || format!("{name} has just changed.");
    let content = shelf.open(name).map_err(|_| changed())?;
    let section = content.sections.get(*section).ok_or_else(changed)?;
    let fault = match Table::of(name, &content, section).and_then(|table| table.describe(reply)) {
        Ok(()) => return Ok(true),
        Err(fault) => Some(fault).filter(|_| matches!(Format::of(name), Some(Format::Delimited | Format::Xlsx))),
    };
    let text = &content.text[section.span.clone()];
    let passage = text.get(span.clone()).ok_or_else(changed)?;
    let place = section.place.after(text[..span.end - passage.trim_start().len()].matches('\n').count());
    let source = Table::name(name, section);
    reply.begin(&match passage.len() < content.text.len() {
        true => format!("From part of {source}, {place}:"),
        false => format!("From {source}:"),
    });
    reply.quote(&source, passage.trim(), place);
    fault.inspect(|fault| reply.say(&format!("[Not read as a table: {fault}]")));
    Ok(false)
}

/// Outlines the files of one form that the query is about, and gives their pattern and their fields.
fn outline_form(
    shelf: &Shelf,
    listing: &Listing,
    ranked: &[(f64, Hit<'_>)],
    (query, floor): (&str, f64),
    reply: &mut Reply,
) -> Option<(String, Fields)> {
    let prose =
        best_files(ranked).filter(|(_, hit)| !matches!(Format::of(hit.name), Some(Format::Delimited | Format::Xlsx)));
    let forms = prose.filter_map(|(score, hit)| Some((*score, Fields::of(&shelf.open(hit.name).ok()?.text))));
    let mut forms: Vec<_> = forms.filter(|(_, fields)| fields.are_several()).collect();
    let is_one_of_many = |(at, (best, sample)): &(usize, &(f64, Fields))| {
        let stands_out = forms[..*at].iter().any(|(_, earlier)| earlier.are_like(sample));
        let rivals =
            forms[*at..].iter().filter(|(score, it)| *score >= best * MIN_SHARE_OF_BEST && it.are_like(sample));
        !stands_out && rivals.count() >= MIN_ALIKE
    };
    let (score, sample) = forms.swap_remove(forms.iter().enumerate().find(is_one_of_many)?.0);
    let pattern = collection::pattern(shelf, &listing.documents, &sample)?;
    let table = Table::of_files(shelf, &pattern, &listing.documents, &listing.skipped).ok()?;
    // A word that all of them hold counts for little in the ranking, but it may be their very name.
    let mut by_name = Ranking::new(query);
    by_name.add(&[&pattern, &table.column_names()], ());
    (score >= floor || !by_name.best().is_empty()).then_some(())?;
    table.describe(reply).ok()?;
    Some((pattern, sample))
}
