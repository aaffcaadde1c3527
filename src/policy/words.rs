//! Which texts and numbers the user typed, whole. A result never makes one the user's.

use std::collections::BTreeSet;
use std::ops::Range;

use bigdecimal::BigDecimal;
use chrono::{Datelike, NaiveDate};

use crate::text::{dates, quoted};

const OPENING: &str = "\"'`([{<“‘„«¿¡「『";
const CLOSING: &str = "\"'`)]}>”’“».,;:!?…」』";
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '#'];
const SEPARATORS: [char; 2] = ['/', '\\'];

pub(super) struct UserWords {
    request: String,
    /// Quotations, paths with a space in them, and patterns with braces. Each is a value whole, and no part of one is.
    units: Vec<Range<usize>>,
    numbers: BTreeSet<BigDecimal>,
}

impl UserWords {
    pub(super) fn new(turns: &[&str]) -> Self {
        let mut words = Self { request: String::new(), units: Vec::new(), numbers: BTreeSet::new() };
        // Turn by turn, so that a stray quotation mark in one cannot pair with a mark in the next.
        for turn in turns {
            let start = words.request.len();
            let units = quoted(turn).into_iter().chain(spaced_paths(turn)).chain(brace_patterns(turn));
            words.units.extend(units.map(|span| start + span.start..start + span.end));
            words.request.extend([turn, "\n"]);
        }
        for span in tokens(&words.request) {
            let token = &words.request[span.clone()];
            let value = token.split_once('=').filter(|(name, _)| is_name(name)).map_or(token, |(_, value)| value);
            let is_in_longer_unit = |unit: &Range<usize>| {
                unit.start < span.end && span.start < unit.end && number(&words.request[unit.clone()]).is_none()
            };
            if !words.units.iter().any(is_in_longer_unit) {
                words.numbers.extend(number(value));
            }
        }
        words
    }

    pub(super) fn has_number(&self, number: &serde_json::Number) -> bool {
        number.to_string().parse().is_ok_and(|number| self.numbers.contains(&number))
    }

    /// In any spelling that has one reading. Without a year, it is that day of any.
    pub(super) fn names_day(&self, date: NaiveDate) -> bool {
        dates::find(&self.request).iter().any(|dates::Mention { day, other_reading, .. }| {
            other_reading.is_none()
                && (day.month, day.day) == (date.month(), date.day())
                && day.year.is_none_or(|year| year == date.year())
        })
    }

    /// Whether `text` stands in the request as whole tokens. A part of an address, a path, a pattern,
    /// a number or a quotation is not the user's, and neither is another letter case.
    pub(super) fn contains(&self, text: &str) -> bool {
        let is_a_unit = self.units.iter().any(|unit| self.request[unit.clone()] == *text);
        let mut places = self.request.match_indices(text).map(|(at, _)| at..at + text.len());
        !text.trim().is_empty() && (is_a_unit || places.any(|span| self.stands_at(span)))
    }

    /// The same for a URL, which people type without its scheme or its last slash.
    pub(super) fn contains_link(&self, link: &str) -> bool {
        let bare = link.strip_prefix("https://").or(link.strip_prefix("http://")).unwrap_or(link);
        let is_host = bare.split('/').next().is_some_and(|host| host.contains(['.', ':']));
        let spellings = [link].into_iter().chain(is_host.then_some(bare));
        spellings.flat_map(|it| [it, it.strip_suffix('/').unwrap_or(it)]).any(|spelling| self.contains(spelling))
    }

    fn stands_at(&self, span: Range<usize>) -> bool {
        let cuts = |unit: &Range<usize>| {
            unit.start < span.end && span.start < unit.end && (unit.start < span.start || span.end < unit.end)
        };
        if self.units.iter().any(cuts) {
            return false;
        }
        let (text, before, after) =
            (&self.request[span.clone()], &self.request[..span.start], &self.request[span.end..]);
        // Punctuation alone, such as `..` or `*`, must not be a piece of other punctuation.
        if !text.contains(char::is_alphanumeric) {
            return is_gap(before.chars().next_back()) && is_gap(after.chars().next());
        }
        // One star may be a wildcard, and two on each side are bold type.
        let (before, after) = before.strip_suffix("**").zip(after.strip_prefix("**")).unwrap_or((before, after));
        begins(before, text) && ends(text, after)
    }
}

fn begins(before: &str, text: &str) -> bool {
    let before = before.strip_suffix(['#', '@']).unwrap_or(before).trim_end_matches(|c| OPENING.contains(c));
    let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    match word.chars().next_back() {
        None => true,
        Some('=') => is_name(&word[..word.len() - 1]),
        Some(',' | ';') => !text.starts_with(char::is_numeric) && !word.contains("://"),
        Some(c) if is_unspaced(c) => {
            let goes_on_a_name = word.trim_end_matches(is_unspaced_letter).ends_with(['/', '\\', '_', '-', '.']);
            text.starts_with(|c: char| c.is_ascii_alphanumeric()) && !goes_on_a_name
        }
        Some(_) => false,
    }
}

fn ends(text: &str, after: &str) -> bool {
    if text.ends_with(SEPARATORS) && after.starts_with("..") {
        return false;
    }
    if after.starts_with([',', ';']) && !text.ends_with(char::is_numeric) {
        return true;
    }
    let after = after.strip_prefix("'s").or(after.strip_prefix("’s")).unwrap_or(after);
    let rest = after.trim_start_matches(|c| CLOSING.contains(c));
    match rest.chars().next() {
        Some(c) if is_unspaced_letter(c) => {
            let goes_on = rest.trim_start_matches(is_unspaced_letter).starts_with(['/', '\\', '_', '-', '.']);
            let may_be_longer = !has_extension(text) && (goes_on || text.contains(SEPARATORS));
            text.ends_with(|c: char| c.is_ascii_alphanumeric()) && !may_be_longer
        }
        next => is_gap(next) || next.is_some_and(is_unspaced),
    }
}

fn is_gap(neighbour: Option<char>) -> bool {
    neighbour.is_none_or(char::is_whitespace)
}

/// Chinese and Japanese put no space around a Latin word.
fn is_unspaced(c: char) -> bool {
    c >= '\u{3000}'
}

fn is_unspaced_letter(c: char) -> bool {
    is_unspaced(c) && c.is_alphanumeric()
}

fn has_extension(path: &str) -> bool {
    let name = path.trim_end_matches(|c| CLOSING.contains(c)).rsplit(SEPARATORS).next().unwrap_or_default();
    name.rsplit_once('.').is_some_and(|(stem, ending)| {
        !stem.is_empty() && ending.starts_with(|c: char| c.is_ascii_alphabetic()) && ending.len() <= 5
    })
}

pub(super) fn tokens(text: &str) -> Vec<Range<usize>> {
    let start = |token: &str| token.as_ptr().addr() - text.as_ptr().addr();
    text.split_whitespace().map(|token| start(token)..start(token) + token.len()).collect()
}

/// Tokens such as `logs/{a,b}.txt`, whose commas divide no list.
fn brace_patterns(text: &str) -> Vec<Range<usize>> {
    let mut patterns = tokens(text);
    patterns.retain(|span| {
        text[span.clone()].split_once('{').is_some_and(|(_, rest)| rest.contains(',') && !rest.contains('"'))
    });
    for span in &mut patterns {
        span.end = span.start + text[span.clone()].trim_end_matches(['.', ',', ';', '!', '?']).len();
    }
    patterns
}

/// Paths that go on after a space without quotation marks, as in `/home/My Files/a.txt` or `My\ Files`.
fn spaced_paths(text: &str) -> Vec<Range<usize>> {
    let is_rooted =
        |word: &str| word.starts_with(['/', '~']) || word.starts_with("./") || word.get(1..3) == Some(":\\");
    let mut paths: Vec<Range<usize>> = Vec::new();
    for pair in tokens(text).windows(2) {
        let start = paths.last().filter(|path| path.end > pair[0].start).map_or(pair[0].start, |path| path.start);
        let (left, right) = (&text[start..pair[0].end], &text[pair[1].clone()]);
        let is_open = is_rooted(left) && left.ends_with(char::is_alphanumeric) && !has_extension(left);
        let goes_on =
            !is_rooted(right) && !right.contains(['@', ':']) && (right.contains(SEPARATORS) || has_extension(right));
        if &text[pair[0].end..pair[1].start] == " " && (left.ends_with('\\') || (is_open && goes_on)) {
            paths.pop_if(|path| path.start == start);
            paths.push(start..pair[1].start + right.trim_end_matches(|c| CLOSING.contains(c)).len());
        }
    }
    paths
}

/// Whether a word could be the name in `name=value`.
fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

/// The number that a whole token is, apart from its punctuation and its currency.
fn number(token: &str) -> Option<BigDecimal> {
    let bare = token.trim_start_matches(|c| OPENING.contains(c)).trim_end_matches(|c| CLOSING.contains(c));
    let bare = bare.strip_prefix("**").and_then(|rest| rest.strip_suffix("**")).unwrap_or(bare);
    let bare = bare.trim_matches(CURRENCIES).trim_end_matches('%');
    let (whole, fraction) = bare.split_once('.').unwrap_or((bare, ""));
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3) && !whole.starts_with("0,");
    let is_plain = bare.bytes().all(|byte| b"0123456789.,-".contains(&byte)) && !fraction.contains(',');
    (is_grouped && is_plain).then(|| bare.replace(',', "").parse().ok())?
}
