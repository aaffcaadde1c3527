//! Tells when a search is about all the files of one form, and when about one of them.

use std::collections::HashSet;

use super::MIN_SHARE_OF_BEST;
use super::ranking::Hit;
use crate::servers::documents::folder::Listing;
use crate::servers::documents::formats::Format;
use crate::servers::documents::reply::Reply;
use crate::servers::documents::shelf::Shelf;
use crate::servers::documents::tables::collection::{self, Files};
use crate::servers::documents::tables::fields::Fields;
use crate::text::passages::Ranking;
use crate::text::{fold, tokens};

/// If this many files of one form match about as well, the query is about all of them.
const MIN_ALIKE: usize = 3;
/// This many of the best files are looked at for that.
pub(super) const MAX_COMPARED: usize = 12;

/// The files of a form that alone hold some word of the query, as an invoice holds its number.
pub(super) fn singled_out<'a>(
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

/// Outlines the files of one form that the query is about, and gives their pattern and their fields.
pub(super) fn outline(
    shelf: &Shelf,
    listing: &Listing,
    ranked: &[(f64, Hit<'_>)],
    (query, floor): (&str, f64),
    reply: &mut Reply,
) -> Option<(String, Fields)> {
    let prose = best_files(ranked)
        .filter(|(_, hit)| !matches!(Format::of(hit.name), Some(Format::Delimited | Format::Workbook)));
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
    let files = Files::of(shelf, &pattern, listing).ok()?;
    let table = files.table();
    // A word that all of them hold counts for little in the ranking, but it may be their very name.
    let mut by_name = Ranking::new(query);
    by_name.add(&[&pattern, &table.column_names(" ")], ());
    (score >= floor || !by_name.best().is_empty()).then_some(())?;
    table.describe(reply).ok()?;
    Some((pattern, sample))
}
