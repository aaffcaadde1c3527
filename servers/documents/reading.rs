//! Reads a document: all of it, some pages, or a section.

use std::ops::Range;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::document::Document;
use super::headings::{self, Heading};
use super::reply::{Reply, listed};
use super::shelf::Shelf;
use super::tables::{Table, describe};
use crate::servers::notes::{Place, SECTIONS};

/// More would not fit a reply.
const MAX_READ_MB: usize = 8;
/// A longer text is more than a model is usually shown.
const LONG_BYTES: usize = 16_000;
const MAX_HEADINGS: usize = 60;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Wanted {
    /// The document's path inside the folder.
    name: String,
    /// The pages to read, such as 4 or 4-9, if not all.
    pages: Option<String>,
    /// The heading or the number of the section to read, if not all.
    section: Option<String>,
}

pub(super) fn read(shelf: &Shelf, wanted: &Wanted) -> Result<Reply, String> {
    let (name, document) = shelf.named(&wanted.name)?;
    let mut reply = Reply::default();
    let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let spans = match (given(&wanted.pages), given(&wanted.section)) {
        (_, Some(section)) => Some(of_section(&name, &document, &section)?),
        (Some(pages), None) if last_page(&document).is_some() => Some(of_pages(&name, &document, &pages)?),
        (Some(_), None) => {
            reply.say(&format!("[{name} has no pages, so this is all of it]"));
            None
        }
        (None, None) => None,
    };
    match spans {
        Some(spans) => some(&name, &document, &spans, &mut reply)?,
        None => all(&name, &document, &mut reply)?,
    }
    reply.name_skipped("Not read", &document.gaps);
    Ok(reply)
}

pub(super) fn check_length(name: &str, bytes: usize) -> Result<(), String> {
    match bytes > MAX_READ_MB << 20 {
        true => Err(format!("Cannot read {name} whole: its text is larger than {MAX_READ_MB} MB. Search it instead.")),
        false => Ok(()),
    }
}

fn all(name: &str, document: &Document, reply: &mut Reply) -> Result<(), String> {
    if document.text.len() > LONG_BYTES && document.sections.iter().all(|section| section.is_prose()) {
        check_length(name, document.text.len())?;
        outline(name, &headings::find(&document.text), reply);
    }
    reply.lacks(&Vec::from_iter(document.unread().iter().map(|gap| format!("in {name}, {gap}"))));
    let mut mentions = Vec::new();
    for (section, tables) in Table::all(name, document) {
        if section.is_prose() {
            mentions.extend(tables.unwrap_or_default());
        } else {
            match tables.and_then(|tables| describe::sheet(name, document, section, &tables, reply)) {
                Ok(()) => continue,
                Err(fault) if section.is_sheet() => {
                    reply.begin(&format!("[{} is not read as a table: {fault}]", section.name(name)))
                }
                Err(_) => {}
            }
        }
        check_length(name, document.text.len())?;
        let text = document.text_of(section);
        let text = if let Place::Paragraph(_) = section.place { text.trim_end() } else { text };
        reply.quote(&section.name(name), text, section.place.clone());
    }
    mentions.iter().take(describe::MAX_TABLES).for_each(|table| table.mention(reply));
    Ok(())
}

/// As many levels of headings as make a short list.
fn outline(name: &str, headings: &[Heading<'_>], reply: &mut Reply) {
    let down_to = |level| headings.iter().filter(move |it| it.level <= level).map(|it| it.title.to_owned());
    let levels = (1..=6).filter(|level| down_to(*level).count() > 1);
    let Some(level) = levels.clone().rfind(|level| down_to(*level).count() <= MAX_HEADINGS).or(levels.min()) else {
        return;
    };
    let titles: Vec<_> = down_to(level).collect();
    reply.say(&format!("[Headings of {name}: {}]\n", listed(&titles, MAX_HEADINGS, "; ")));
    reply.offer(SECTIONS, titles);
}

fn some(name: &str, document: &Document, spans: &[Range<usize>], reply: &mut Reply) -> Result<(), String> {
    check_length(name, spans.iter().map(Range::len).sum())?;
    for span in spans {
        for section in &document.sections {
            let own = span.start.max(section.span.start)..span.end.min(section.span.end);
            if own.start < own.end {
                let (source, place) = (section.name(name), document.place_at(own.start));
                reply.quote(&source, document.text[own].trim_end(), place.unwrap_or(section.place.clone()));
                reply.is_part_of(&source, document.text.len());
            }
        }
    }
    if reply.is_empty() {
        return Err(format!("That part of {name} has no text that can be read."));
    }
    Ok(())
}

fn last_page(document: &Document) -> Option<usize> {
    document.sections.iter().filter_map(|section| section.place.page()).max()
}

/// `pages` is a list such as `2, 4-9`.
fn of_pages(name: &str, document: &Document, pages: &str) -> Result<Vec<Range<usize>>, String> {
    let (last, mut ranges) = (last_page(document).unwrap_or(0), Vec::new());
    for range in pages.split(',') {
        let (from, to) = range.split_once(['-', '–']).unwrap_or((range, range));
        let to = if to.trim().is_empty() { Ok(last) } else { to.trim().parse() };
        match (from.trim().parse(), to) {
            (Ok(from @ 1..), Ok(to)) if from <= to.min(last) => ranges.push(from..=to),
            _ => return Err(format!("{name} has pages 1 to {last}. Name some of them, as in 4 or 4-9.")),
        }
    }
    let is_wanted = |page| ranges.iter().any(|range| range.contains(&page));
    Ok(document.sections.iter().filter(|it| it.place.page().is_some_and(is_wanted)).map(|it| it.span.clone()).collect())
}

fn of_section(name: &str, document: &Document, wanted: &str) -> Result<Vec<Range<usize>>, String> {
    let headings = headings::find(&document.text);
    let mut spans: Vec<_> = headings::named(&headings, wanted).iter().map(|it| it.span.clone()).collect();
    spans.dedup_by(|inner, outer| inner.end <= outer.end);
    let titles: Vec<_> = headings.iter().map(|it| it.title.to_owned()).collect();
    match (spans.is_empty(), titles.is_empty()) {
        (false, _) => Ok(spans),
        (true, true) => Err(format!("{name} has no headings. Read all of it, or search it.")),
        (true, false) => Err(format!("{name} has no such section. It has: {}.", listed(&titles, MAX_HEADINGS, "; "))),
    }
}
