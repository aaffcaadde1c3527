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

pub(crate) fn without_list_marker(line: &str) -> &str {
    let line = line.trim_start();
    let after = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_marker = (1..=2).contains(&(line.len() - after.len()))
        && dates::find(line).first().is_none_or(|date| date.span.start > 0);
    let rest = after.strip_prefix(". ").or(after.strip_prefix(") "));
    rest.filter(|_| is_marker).unwrap_or(line)
}

/// With plain digits, and without the marks of Markdown that would part a figure from its unit. A bold line is a heading.
pub(super) fn without_emphasis(text: &str) -> String {
    let plain = |line: &str| {
        let inner = line.trim().strip_prefix("**").and_then(|it| it.strip_suffix("**")).filter(|it| !it.contains("**"));
        let is_heading = inner.is_some() && text.trim() != line.trim();
        format!("{}{}", if is_heading { "# " } else { "" }, line.replace("**", "").replace('`', "").replace("{,}", ","))
    };
    figures::with_plain_digits(text).lines().map(plain).collect::<Vec<_>>().join("\n")
}

/// `text` with each figure spelled as in `model`, where that has it rounded or as a percentage. A bare figure takes
/// over its scale and unit too.
#[cfg(any(feature = "local", test))]
pub(crate) fn spelled_like(text: &str, model: &str) -> String {
    let (mut text, others) = (text.replace(" (rounded)", ""), figures::find(model));
    for figure in figures::find(&text).iter().rev() {
        let is_same = |other: &&Figure| {
            let factors = [1].into_iter().chain((other.marks.unit == Some(figures::Unit::PERCENT)).then_some(100));
            let mut values = factors.flat_map(|factor| figure.readings.iter().map(move |value| value * factor));
            values.any(|value| other.readings.iter().any(|own| super::meaning::rounds_to(&value, own)))
        };
        if let Some(other) = others.iter().filter(|it| it.force == Force::Claim).find(is_same) {
            let is_bare = figure.end == figure.span.end && other.marks.sign != Sign::Brackets;
            let end = if is_bare { other.end } else { other.span.end };
            text.replace_range(figure.span.clone(), &model[other.span.start..end]);
        }
    }
    text
}
