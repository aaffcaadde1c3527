//! Checks that the figures in a text or a value come from what the writer was shown.

mod given;
mod times;
mod weekdays;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use bigdecimal::{BigDecimal, One, RoundingMode};
use serde_json::Value;

use crate::text::dates::{self, Day, Mention};
use crate::text::figures::{self, Figure, Force, Sign, Unit};
use crate::text::{fold, spoken, tokens};
use crate::write::{Assignment, Field, Shape};

/// What is at fault, as it was written.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Ungrounded(String),
    /// The writer chose one reading of a date such as 03/04/2031.
    AmbiguousDate(String),
}

/// The request and the material of one assignment, read for their figures.
#[derive(Default)]
pub(crate) struct Evidence {
    text: String,
    numbers: BTreeSet<BigDecimal>,
    /// What a calculation may take in besides: 0.15 and 1.15 for 15%, 21 for three weeks.
    operands: BTreeSet<BigDecimal>,
    dates: Vec<(Mention, String)>,
    weekdays: HashSet<usize>,
    times: HashSet<u32>,
}

impl Evidence {
    pub(crate) fn of(assignment: &Assignment) -> Self {
        let material = assignment.material.iter().flat_map(|item| [&*item.checked_caption, &item.text]);
        Self::from_texts(material.chain([&*assignment.request]))
    }

    pub(crate) fn from_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut evidence = Self::default();
        texts.into_iter().for_each(|text| evidence.read(text));
        evidence
    }

    fn read(&mut self, text: &str) {
        self.text.push_str(text);
        self.text.push('\n');
        let (mentions, rest) = without_dates(text);
        for mention in mentions {
            self.numbers.extend(mention.day.year.map(BigDecimal::from));
            let written = text[mention.span.clone()].to_owned();
            // "Jan 18" may as well be a month and its figure.
            if mention.day.year.is_none() && written.ends_with(|c: char| c.is_ascii_digit()) {
                self.numbers.insert(mention.day.day.into());
            }
            self.dates.push((mention, written));
        }
        for figure in figures::find(&rest) {
            let sizes: Vec<_> = figure.sizes().collect();
            let Figure { readings, parts, unlikely, marks, .. } = figure;
            for value in readings.into_iter().chain(sizes).chain(parts).chain(unlikely) {
                if marks.unit == Some(Unit::PERCENT) {
                    let share = &value / BigDecimal::from(100);
                    self.operands.extend([BigDecimal::one() + &share, BigDecimal::one() - &share, share]);
                } else if marks.unit.is_some_and(|unit| unit.name == "week") {
                    self.operands.insert(&value * BigDecimal::from(7));
                }
                self.numbers.insert(value);
            }
        }
        self.numbers.extend(list_lengths(text).into_iter().map(BigDecimal::from));
        self.weekdays.extend(weekdays::given(text));
        self.times.extend(times::find(&rest).into_iter().flat_map(|time| time.readings));
    }

    /// Checks each number, date, time, weekday, quotation and link in an answer.
    pub(crate) fn check_text(&self, text: &str) -> Result<(), Fault> {
        let ungrounded = |written: &str| Err(Fault::Ungrounded(written.to_owned()));
        if let Some(link) = links(text).find(|link| !links(&self.text).any(|seen| seen == *link)) {
            return ungrounded(link);
        }
        let words = plain_words(&self.text);
        if let Some(quote) = quotations(text).find(|quote| !words.contains(&plain_words(quote))) {
            return ungrounded(quote);
        }
        let is_new = |word: &&str| weekdays::named(word).is_some_and(|day| !self.weekdays.contains(&day));
        if let Some(day) = tokens(text).iter().map(|token| token.text).find(is_new) {
            return ungrounded(day);
        }
        let unmarked = text.lines().map(without_list_marker).collect::<Vec<_>>().join("\n");
        let (mentions, rest) = without_dates(&unmarked);
        for mention in mentions {
            self.check_date(&mention, &unmarked[mention.span.clone()])?;
        }
        let is_given = |time: &times::Time| time.readings.iter().any(|minutes| self.times.contains(minutes));
        let rest = blanked(&rest, times::find(&rest).into_iter().filter(is_given).map(|time| time.span));
        let is_invented = |figure: &Figure| {
            figure.force == Force::Claim && !self.supports(figure) && !self.is_foreign_date(figure, &rest)
        };
        figures::find(&rest).into_iter().find(is_invented).map_or(Ok(()), |figure| ungrounded(&rest[figure.span]))
    }

    /// Whether a figure is the day of a given date, before a month in a language that code cannot read.
    fn is_foreign_date(&self, figure: &Figure, text: &str) -> bool {
        let year = text[figure.span.end..].trim_start_matches('.').split_whitespace().nth(1).unwrap_or_default();
        self.dates.iter().any(|(Mention { day, .. }, _)| {
            figure.readings == [BigDecimal::from(day.day)] && day.year.is_some_and(|n| year.starts_with(&n.to_string()))
        })
    }

    /// Checks a value that a calculation takes in, since a tool's echo of an invented operand
    /// would pass as evidence afterwards.
    pub(crate) fn check_value(&self, field: &Field, value: &Value) -> Result<(), Fault> {
        if let Value::Array(items) = value {
            return items.iter().try_for_each(|item| self.check_value(field, item));
        }
        let written = spoken(value);
        let grounded = match (field.shape, dates::find(&written).as_slice()) {
            (Shape::Date, [mention]) => return self.check_date(mention, &written),
            (Shape::Number | Shape::Integer, _) => written.parse::<BigDecimal>().is_ok_and(|n| {
                let size = n.abs();
                field.constants.iter().any(|constant| size == *constant)
                    || self.operands.contains(&size)
                    || self.has_rounded(&size, size.fractional_digit_count().max(2))
            }),
            _ => plain_words(&self.text).contains(&plain_words(&written)),
        };
        if grounded { Ok(()) } else { Err(Fault::Ungrounded(written)) }
    }

    /// Whether there is any figure at all of the kind that a field must copy.
    pub(crate) fn could_fill(&self, field: &Field) -> bool {
        match field.shape {
            Shape::Date if field.grounded => !self.dates.is_empty(),
            Shape::Number if field.grounded => !self.numbers.is_empty(),
            // A count can be implied, as the 1 in "the day after".
            _ => true,
        }
    }

    fn check_date(&self, claim: &Mention, written: &str) -> Result<(), Fault> {
        let same = |seen: Day, claim: Day| {
            (seen.month, seen.day) == (claim.month, claim.day)
                && match (seen.year, claim.year) {
                    (Some(seen), Some(claim)) => seen == claim,
                    // A document often gives its year once, in the title.
                    (None, Some(claim)) => self.numbers.contains(&claim.into()),
                    (_, None) => true,
                }
        };
        let mut fault = Fault::Ungrounded(written.to_owned());
        for (seen, spelling) in &self.dates {
            match seen.other_reading {
                _ if spelling == written => return Ok(()),
                None if same(seen.day, claim.day) => return Ok(()),
                None if claim.other_reading.is_some_and(|day| same(seen.day, day)) => return Ok(()),
                Some(other) if same(seen.day, claim.day) || same(other, claim.day) => {
                    fault = Fault::AmbiguousDate(spelling.clone());
                }
                _ => {}
            }
        }
        Err(fault)
    }

    fn supports(&self, figure: &Figure) -> bool {
        let is_given = |value: &BigDecimal| {
            let places = value.fractional_digit_count();
            let is_day = |(seen, _): &(Mention, String)| *value == seen.day.day;
            self.has_rounded(value, places)
                || match figure.next.as_str() {
                    "st" | "nd" | "rd" | "th" => self.dates.iter().any(is_day),
                    "pm" | "p" => self.numbers.contains(&(value + BigDecimal::from(12))),
                    _ if figure.marks.unit == Some(Unit::PERCENT) => {
                        self.has_rounded(&(value / BigDecimal::from(100)), places + 2)
                    }
                    _ => false,
                }
        };
        figure.readings.iter().any(is_given)
            || figure.sizes().any(|size| is_given(&size))
            || (!figure.parts.is_empty() && figure.parts.iter().all(is_given))
    }

    /// Whether some number of the evidence is `value` once rounded to `places`.
    fn has_rounded(&self, value: &BigDecimal, places: i64) -> bool {
        let step = BigDecimal::new(1.into(), places);
        let mut near = self.numbers.range(value - &step..=value + &step);
        near.any(|seen| {
            [RoundingMode::HalfUp, RoundingMode::HalfEven]
                .iter()
                .any(|mode| seen.with_scale_round(places, *mode) == *value)
        })
    }
}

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
fn without_dates(text: &str) -> (Vec<Mention>, String) {
    let mentions = dates::find(text);
    let rest = blanked(text, mentions.iter().map(|mention| mention.span.clone()));
    (mentions, rest)
}

fn blanked(text: &str, spans: impl Iterator<Item = Range<usize>>) -> String {
    let mut rest = text.to_owned();
    spans.for_each(|span| rest.replace_range(span.clone(), &"|".repeat(span.len())));
    rest
}

fn without_list_marker(line: &str) -> &str {
    let line = line.trim_start();
    let after = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_marker = (1..=2).contains(&(line.len() - after.len()))
        && dates::find(line).first().is_none_or(|date| date.span.start > 0);
    let rest = after.strip_prefix(". ").or(after.strip_prefix(") "));
    rest.filter(|_| is_marker).unwrap_or(line)
}

/// The number of items in each list or table.
fn list_lengths(text: &str) -> Vec<u64> {
    let is_item = |line: &&str| {
        let line = line.trim_start();
        ["- ", "* ", "• ", "|"].iter().any(|mark| line.starts_with(mark)) || without_list_marker(line) != line
    };
    let lines: Vec<_> = text.lines().collect();
    let lists = lines.split(|line| !is_item(line)).filter(|list| !list.is_empty());
    let header = |list: &[&str]| {
        if list.get(1).is_some_and(|row| row.contains("--") && row.trim_start().starts_with('|')) { 2 } else { 0 }
    };
    let array = serde_json::from_str::<Vec<Value>>(text).map(|items| items.len());
    lists.map(|list| list.len() - header(list)).chain(array).map(|n| n as u64).collect()
}

fn links(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "<>()[]\"`".contains(c))
        .filter_map(|word| Some(&word[word.find("http").filter(|_| word.contains("://")).or(word.find("www."))?..]))
        .map(|link| link.trim_end_matches(['.', ',', ';', ':', '!', '?', '/', '*', '\'']))
}

fn quotations(text: &str) -> impl Iterator<Item = &str> {
    let parts: Vec<_> = text.split(['"', '“', '”', '„', '«', '»']).collect();
    let closed = parts.len() - 1;
    parts.into_iter().take(closed).skip(1).step_by(2)
}

/// Letters and digits alone, so that a quotation may differ in case and punctuation.
fn plain_words(text: &str) -> String {
    fold(text).chars().filter(|c| c.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests;
