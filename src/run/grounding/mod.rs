//! Checks that the figures in a text or a value come from what the writer was shown.

mod numbers;

use std::collections::{BTreeSet, HashSet};

use bigdecimal::{BigDecimal, One, RoundingMode};
use serde_json::Value;

use self::numbers::Figure;
use crate::servers::text::dates::{self, Day, Mention};
use crate::servers::text::{fold, tokens};
use crate::text::spoken;
use crate::write::{Assignment, Field, Scalar};

/// English, German, French, Spanish, Italian and Portuguese, without accents.
const WEEKDAYS: [&str; 7] = [
    "monday mondays montag lundi lunes lunedi",
    "tuesday tuesdays dienstag mardi martes martedi terca",
    "wednesday wednesdays mittwoch mercredi miercoles mercoledi",
    "thursday thursdays donnerstag jeudi jueves giovedi",
    "friday fridays freitag vendredi viernes venerdi",
    "saturday saturdays samstag samedi sabado sabato",
    "sunday sundays sonntag dimanche domingo domenica",
];

/// What is at fault, as it was written.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Ungrounded(String),
    /// The writer chose one reading of a date such as 03/04/2031.
    AmbiguousDate(String),
}

/// The request and the material of one assignment, read for their figures.
pub(crate) struct Evidence {
    text: String,
    numbers: BTreeSet<BigDecimal>,
    /// What a calculation may take in besides: 0.15 and 1.15 for 15%, 21 for three weeks.
    operands: BTreeSet<BigDecimal>,
    dates: Vec<(Mention, String)>,
    weekdays: HashSet<usize>,
}

impl Evidence {
    pub(crate) fn of(assignment: &Assignment) -> Self {
        let material = assignment.material.iter().flat_map(|item| [&*item.caption, &item.text]);
        Self::from_texts(material.chain([&*assignment.request]))
    }

    fn from_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut evidence = Self {
            text: String::new(),
            numbers: BTreeSet::new(),
            operands: BTreeSet::new(),
            dates: Vec::new(),
            weekdays: HashSet::new(),
        };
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
            self.dates.push((mention, written));
        }
        for Figure { readings, unit, .. } in numbers::find(&rest) {
            for value in readings {
                if is_percent(&unit) {
                    let share = &value / BigDecimal::from(100);
                    self.operands.extend([BigDecimal::one() + &share, BigDecimal::one() - &share, share]);
                } else if ["week", "woche", "semaine", "semana", "settiman"].iter().any(|w| unit.starts_with(w)) {
                    self.operands.insert(&value * BigDecimal::from(7));
                }
                self.numbers.insert(value);
            }
        }
        self.numbers.extend(list_lengths(text).into_iter().map(BigDecimal::from));
        self.weekdays.extend(tokens(text).iter().filter_map(|token| weekday(token.text)));
    }

    /// Checks each number, date, weekday, quotation and link in an answer.
    pub(crate) fn check_text(&self, text: &str) -> Result<(), Fault> {
        let ungrounded = |written: &str| Err(Fault::Ungrounded(written.to_owned()));
        if let Some(link) = links(text).find(|link| !links(&self.text).any(|seen| seen == *link)) {
            return ungrounded(link);
        }
        let words = plain_words(&self.text);
        if let Some(quote) = quotations(text).find(|quote| !words.contains(&plain_words(quote))) {
            return ungrounded(quote);
        }
        let is_new = |word: &&str| weekday(word).is_some_and(|day| !self.weekdays.contains(&day));
        if let Some(day) = tokens(text).iter().map(|token| token.text).find(is_new) {
            return ungrounded(day);
        }
        let unmarked = text.lines().map(without_list_marker).collect::<Vec<_>>().join("\n");
        let (mentions, rest) = without_dates(&unmarked);
        for mention in mentions {
            self.check_date(&mention, &unmarked[mention.span.clone()])?;
        }
        match numbers::find(&rest).iter().find(|figure| figure.is_claim && !self.supports(figure)) {
            Some(figure) => ungrounded(&figure.written),
            None => Ok(()),
        }
    }

    /// Checks a value that a calculation takes in, since a tool's echo of an invented operand
    /// would pass as evidence afterwards.
    pub(crate) fn check_value(&self, field: &Field, value: &Value) -> Result<(), Fault> {
        if let Value::Array(items) = value {
            return items.iter().try_for_each(|item| self.check_value(field, item));
        }
        let written = spoken(value);
        let grounded = match (field.shape, dates::find(&written).as_slice()) {
            (Scalar::Date, [mention]) => return self.check_date(mention, &written),
            (Scalar::Date | Scalar::Text, _) => plain_words(&self.text).contains(&plain_words(&written)),
            (Scalar::Number | Scalar::Integer, _) => written.parse::<BigDecimal>().is_ok_and(|n| {
                let size = n.abs();
                field.constants.iter().any(|constant| size == *constant)
                    || self.operands.contains(&size)
                    || self.has_rounded(&size, size.fractional_digit_count().max(2))
            }),
        };
        if grounded { Ok(()) } else { Err(Fault::Ungrounded(written)) }
    }

    /// Whether there is any figure at all of the kind that a field must copy.
    pub(crate) fn could_fill(&self, field: &Field) -> bool {
        match field.shape {
            Scalar::Date if field.grounded => !self.dates.is_empty(),
            Scalar::Number if field.grounded => !self.numbers.is_empty(),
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
        figure.readings.iter().any(|value| {
            let places = value.fractional_digit_count();
            let is_day = |(seen, _): &(Mention, String)| *value == seen.day.day;
            self.has_rounded(value, places)
                || match figure.unit.as_str() {
                    "st" | "nd" | "rd" | "th" => self.dates.iter().any(is_day),
                    "pm" | "p" => self.numbers.contains(&(value + BigDecimal::from(12))),
                    unit if is_percent(unit) => self.has_rounded(&(value / BigDecimal::from(100)), places + 2),
                    _ => false,
                }
        })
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

/// Every value that the numbers in `text` can mean, dates aside.
pub(crate) fn numbers_in(text: &str) -> Vec<BigDecimal> {
    let figures = numbers::find(&without_dates(text).1).into_iter();
    figures.filter(|figure| figure.is_claim).flat_map(|figure| figure.readings).collect()
}

/// The dates of `text`, and the text with them blanked, so that 7 March does not vouch for a 7.
fn without_dates(text: &str) -> (Vec<Mention>, String) {
    let mentions = dates::find(text);
    let mut rest = text.to_owned();
    for Mention { span, .. } in &mentions {
        rest.replace_range(span.clone(), &"|".repeat(span.len()));
    }
    (mentions, rest)
}

fn is_percent(unit: &str) -> bool {
    ["%", "percent", "prozent", "pourcent"].contains(&unit)
}

fn weekday(word: &str) -> Option<usize> {
    let word = fold(word);
    WEEKDAYS.iter().position(|names| names.split(' ').any(|name| name == word))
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
    let header = |list: &[&str]| if list.get(1).is_some_and(|row| row.contains("--")) { 2 } else { 0 };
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
