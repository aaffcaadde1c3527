//! The figures of a text by themselves, for scores and for marking them on a page.

use std::collections::BTreeSet;
use std::ops::Range;

use bigdecimal::BigDecimal;

use crate::text::dates::{self, Mention};
use crate::text::figures::{self, Figure, Force, Sign};

/// Every value that the numbers in `text` can mean, with its sign. Of a date, only the year counts.
pub(crate) fn numbers_in(text: &str) -> Vec<BigDecimal> {
    let (mentions, rest) = without_dates(text);
    let signed = |figure: Figure| {
        let is_negative = figure.marks.sign == Sign::Minus;
        let mut values: Vec<_> = figure.sizes().filter(|_| figure.marks.scale > 0).collect();
        values.extend(if figure.readings.is_empty() { figure.parts } else { figure.readings });
        values.into_iter().map(move |value| if is_negative { -value } else { value })
    };
    let figures = figures::find(&rest).into_iter().filter(|figure| figure.force != Force::Hint);
    figures.flat_map(signed).chain(mentions.iter().filter_map(|date| date.day.year.map(Into::into))).collect()
}

/// The numbers and days in a text, each in one spelling.
pub(crate) fn figures(text: &str) -> BTreeSet<String> {
    let (days, years): (Vec<_>, Vec<_>) =
        dates::find(text).iter().map(|date| (format!("{}/{}", date.day.month, date.day.day), date.day.year)).unzip();
    let numbers = numbers_in(text).into_iter().filter(|n| !years.iter().flatten().any(|year| n == year));
    numbers.map(|n| n.abs().normalized().to_plain_string()).chain(days).collect()
}

/// Where the dates and the numbers of `text` stand, in order.
pub(crate) fn figure_spans(text: &str) -> Vec<Range<usize>> {
    let (mentions, rest) = without_dates(text);
    let numbers =
        figures::find(&rest).into_iter().filter(|figure| figure.force != Force::Hint).map(|figure| figure.span);
    let mut spans: Vec<_> = mentions.into_iter().map(|mention| mention.span).chain(numbers).collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| later.start < earlier.end);
    spans
}

/// The dates of `text`, and the text with them blanked, so that 7 March does not vouch for a 7.
pub(super) fn without_dates(text: &str) -> (Vec<Mention>, String) {
    let mentions = dates::find(text);
    let rest = blanked(text, mentions.iter().map(|mention| mention.span.clone()));
    (mentions, rest)
}

pub(super) fn blanked(text: &str, spans: impl Iterator<Item = Range<usize>>) -> String {
    let mut rest = text.to_owned();
    spans.for_each(|span| rest.replace_range(span.clone(), &"|".repeat(span.len())));
    rest
}

pub(super) fn without_list_marker(line: &str) -> &str {
    let line = line.trim_start();
    let after = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_marker = (1..=2).contains(&(line.len() - after.len()))
        && dates::find(line).first().is_none_or(|date| date.span.start > 0);
    let rest = after.strip_prefix(". ").or(after.strip_prefix(") "));
    rest.filter(|_| is_marker).unwrap_or(line)
}
