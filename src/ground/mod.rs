//! Checks that what the writer wrote comes from what it was shown, and means the same there.

mod amounts;
mod answers;
mod context;
mod days;
mod fields;
mod given;
mod labels;
mod meaning;
mod names;
mod operands;
mod records;
mod seen;
mod signs;
mod spans;
mod times;
mod weekdays;
mod words;

use std::collections::HashSet;

use self::days::SeenDay;
pub(crate) use self::fields::Source;
use self::seen::Seen;
#[cfg(any(feature = "local", test))]
pub(crate) use self::spans::spelled_like;
pub(crate) use self::spans::{figure_spans, figures, numbers_in, without_list_marker};
pub(crate) use self::words::names_a_place;
use crate::text::figures::{Unit, with_plain_digits};
use crate::text::{fold, spoken, tokens};
use crate::write::{Assignment, Basis, Field, Task};

/// What is at fault, as it was written.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Ungrounded(String),
    /// Its digits were seen, but with another sign, scale or unit, as `given` says.
    Misread {
        written: String,
        given: String,
    },
    /// The writer chose one reading of a date such as 03/04/2031.
    AmbiguousDate(String),
    /// A formula cannot be worked out as it stands, for this cause.
    Malformed(String),
}

impl Fault {
    pub(crate) fn into_words(self) -> String {
        let (Self::Ungrounded(words)
        | Self::AmbiguousDate(words)
        | Self::Malformed(words)
        | Self::Misread { written: words, .. }) = self;
        words
    }
}

/// Where a figure or a date was seen.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Support {
    /// With its sign, scale and unit.
    pub(crate) spelled: String,
    /// Its row and column, or the words around it.
    pub(crate) label: String,
    /// Its place among the material. The request has none.
    pub(crate) material: Option<usize>,
    pub(crate) line: String,
}

impl std::fmt::Display for Support {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.label.is_empty() { f.write_str(&self.spelled) } else { write!(f, "{} ({})", self.spelled, self.label) }
    }
}

/// A checked value.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Meaning {
    /// With the labels of its operands, as in "840 (Rent, 2031) - 700 (Rent, 2030)".
    pub(crate) text: String,
    pub(crate) operands: Vec<Support>,
}

/// The request and the material of one assignment, read for their figures.
#[derive(Default)]
pub(crate) struct Evidence {
    request: String,
    /// All of it, the request last.
    text: String,
    /// The same with each note's sentence in its place, since notes are the writer's own words.
    verbatim: String,
    figures: Vec<Seen>,
    /// Each that is named anywhere.
    units: Vec<Unit>,
    days: Vec<SeenDay>,
    months: HashSet<u32>,
    weekdays: HashSet<usize>,
    times: HashSet<u32>,
}

impl Evidence {
    pub(crate) fn of(assignment: &Assignment) -> Self {
        let mut evidence = Self { request: plain(&assignment.request), ..Self::default() };
        evidence.read(&assignment.request, None);
        evidence.read(&assignment.wishes, None);
        if let Task::Record(fields) = &assignment.task {
            let listed = fields.iter().flat_map(Field::with_parts).flat_map(|field| &field.among);
            listed.for_each(|value| evidence.read(&spoken(value), None));
        }
        for (at, item) in assignment.material.iter().enumerate() {
            match &item.basis {
                Basis::Read | Basis::Query => {
                    [&item.checked_caption, &item.text].into_iter().for_each(|text| evidence.read(text, Some(at)))
                }
                Basis::Calculation(formula) => {
                    evidence.read_result(&item.checked_caption, &item.text, formula.as_deref(), at)
                }
                Basis::Notes(sentences) => {
                    let known = evidence.verbatim.len();
                    [&item.checked_caption, &item.text].into_iter().for_each(|text| evidence.read(text, Some(at)));
                    evidence.verbatim.replace_range(known.., &plain(sentences));
                }
                Basis::Failure(own) => evidence.read(&without_words_of(&item.text, own), Some(at)),
            }
        }
        evidence.text.drain(..=evidence.request.len());
        evidence.text += &evidence.request;
        evidence
    }

    pub(crate) fn from_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut evidence = Self::default();
        texts.into_iter().enumerate().for_each(|(at, text)| evidence.read(text, Some(at)));
        evidence
    }

    #[cfg(any(feature = "local", test))]
    pub(crate) fn names_a_currency(&self) -> bool {
        self.units.iter().any(|unit| unit.is_currency)
    }

    fn read(&mut self, text: &str, material: Option<usize>) {
        let text = plain(text);
        let rest = self.read_days(&text, material);
        self.read_figures(&text, &rest, material);
        self.weekdays.extend(weekdays::given(&text));
        self.times.extend(times::find(&rest, true).into_iter().flat_map(|time| time.readings));
        self.text.extend([&*text, "\n"]);
        self.verbatim.extend([&*text, "\n"]);
    }
}

/// With plain digits, and without the marks of bold text, which would part a figure from its unit.
fn plain(text: &str) -> String {
    with_plain_digits(text).replace("**", "")
}

/// Where the line of a [`Support`] starts in `text`. Evidence is read without some marks, so a line is known by the rest.
pub(crate) fn start_of_line(text: &str, line: &str) -> Option<usize> {
    let (wanted, mut at, mut found) = (plain(line), 0, [None, None]);
    for own in text.split_inclusive('\n').filter(|_| !line.is_empty()) {
        if own.len() >= line.len()
            && let own = plain(own)
            && own.contains(&wanted)
        {
            found[usize::from(own.trim() != wanted)].get_or_insert(at);
        }
        at += own.len();
    }
    found[0].or(found[1])
}

fn without_words_of(text: &str, own: &str) -> String {
    let own: HashSet<_> = tokens(own).iter().map(|word| fold(word.text)).collect();
    spans::blanked(text, tokens(text).into_iter().filter(|word| own.contains(&fold(word.text))).map(|word| word.span))
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
