//! Reads numbers, dates and durations in cells. A spelling with two readings is settled by its column, or refused.

use std::ops::RangeInclusive;

use bigdecimal::{BigDecimal, Signed, ToPrimitive};
use chrono::{NaiveDate, NaiveTime};
use unicode_normalization::UnicodeNormalization;

use crate::servers::documents::formats::marks::unmarked;
use crate::servers::documents::grid::{Cell, Value};
use crate::text::dates::{self, Order};
use crate::text::figures::Amount;

/// What people and programs write where there is no value.
const NOTHING: [&str; 15] =
    ["", "-", "--", "–", "—", "−", "n/a", "na", "n.a.", "n. a.", "k.a.", "null", "none", "nan", "nil"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Number,
    Date,
}

/// `None` for a cell that holds nothing.
pub(super) fn kind(cell: Cell) -> Option<Kind> {
    match cell.value {
        Some(Value::Day(_)) => return Some(Kind::Date),
        Some(_) => return Some(Kind::Number),
        None => {}
    }
    let text = unmarked(cell.text);
    if is_nothing(&text) {
        None
    } else if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        Some(Kind::Text)
    } else if Amount::of(&text).is_some() || seconds(&text).is_some() {
        Some(Kind::Number)
    } else {
        Some(if day(&text, None).is_some() { Kind::Date } else { Kind::Text })
    }
}

/// Texts with the same key are one value. Accents count, since in many languages they tell words apart.
pub(super) fn key(text: &str) -> String {
    let bare = unmarked(text);
    let bare = if bare.is_empty() { text } else { bare.trim_end_matches(['.', '!']) };
    let bare = if bare.contains('\n') { &bare.split_whitespace().collect::<Vec<_>>().join(" ") } else { bare };
    if bare.is_ascii() { bare.to_ascii_lowercase() } else { bare.nfkc().flat_map(char::to_lowercase).collect() }
}

/// Whether a text is a number or a date.
pub(in super::super) fn is_value(text: &str) -> bool {
    kind(Cell { text, value: None }).is_some_and(|kind| kind != Kind::Text)
}

pub(super) fn is_nothing(text: &str) -> bool {
    // Accountants write a nil amount as "$ -".
    let text = text.trim_matches(['$', '€', '£', ' ']);
    text.len() <= 5 && NOTHING.iter().any(|mark| mark.eq_ignore_ascii_case(text))
}

/// A spreadsheet shows 15 digits. The rest are the error of binary fractions.
pub(in super::super) fn decimal(number: f64) -> Option<BigDecimal> {
    let exact = format!("{number:.14e}").parse::<BigDecimal>().ok()?.normalized();
    Some(exact.with_scale(exact.fractional_digit_count().max(0)))
}

/// The seconds of `1:05:30`.
pub(super) fn seconds(text: &str) -> Option<u64> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) =
        rest.split_once(':').filter(|(minutes, seconds)| minutes.len() == 2 && seconds.len() == 2)?;
    let [hours, minutes, seconds] = [hours, minutes, seconds].map(|part| part.parse::<u32>().ok().map(u64::from));
    Some(hours? * 3_600 + minutes? * 60 + seconds?)
}

pub(in super::super) fn clock(seconds: &BigDecimal) -> String {
    let (sign, whole) = (if seconds.is_negative() { "-" } else { "" }, seconds.abs().to_u64().unwrap_or_default());
    let fraction = (seconds.abs() - BigDecimal::from(whole)).normalized().to_plain_string();
    format!("{sign}{}:{:02}:{:02}{}", whole / 3_600, whole / 60 % 60, whole % 60, fraction.trim_start_matches('0'))
}

/// The day that a bare number stands for in a column of dates: 20310423, or a spreadsheet's count of days.
pub(super) fn numbered_day(text: &str) -> Option<NaiveDate> {
    match text.split('.').next()?.parse::<u32>().ok()? {
        number @ 19_000_101..22_000_101 => {
            NaiveDate::from_ymd_opt((number / 10_000) as i32, number / 100 % 100, number % 100)
        }
        number @ 10_000..80_000 => {
            NaiveDate::from_ymd_opt(1899, 12, 30)?.checked_add_days(chrono::Days::new(number.into()))
        }
        _ => None,
    }
}

/// The day that a cell is, and its other reading if it has two.
pub(super) fn day(cell: &str, order: Option<Order>) -> Option<(NaiveDate, Option<NaiveDate>)> {
    if let Some(day) = cell.get(..10).filter(|text| text.find('-') == Some(4)).and_then(|text| text.parse().ok()) {
        return Some((day, None));
    }
    let found = dates::find(cell);
    let [only] = found.as_slice() else { return None };
    // Room for a weekday or a time, but not for a sentence.
    (cell.len() - only.span.len() <= 12).then_some(())?;
    match (only.other_reading, order) {
        (Some(other), Some(Order::MonthFirst)) => Some((other.date()?, None)),
        (Some(other), None) => Some((only.day.date()?, other.date())),
        _ => Some((only.day.date()?, None)),
    }
}

/// The time of day that follows the date in a cell.
pub(super) fn time(cell: &str) -> Option<NaiveTime> {
    let colon = cell.find(':')?;
    let start = cell[..colon].rfind(|c: char| !c.is_ascii_digit()).map_or(0, |at| cell.ceil_char_boundary(at + 1));
    let forms = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"];
    forms.iter().find_map(|form| Some(NaiveTime::parse_and_remainder(&cell[start..], form).ok()?.0))
}

/// As it is stored, so that its text sorts as it does.
pub(super) fn moment(day: NaiveDate, time: Option<NaiveTime>) -> String {
    time.filter(|time| *time != NaiveTime::MIN).map_or(day.to_string(), |time| format!("{day} {time}"))
}

/// The days that a value to compare with stands for.
pub(super) enum Period {
    Days(RangeInclusive<NaiveDate>),
    /// In any year.
    Month(u32),
}

impl Period {
    /// A text that sorts as its beginning does.
    pub(super) fn start(&self) -> String {
        match self {
            Self::Days(days) => days.start().to_string(),
            Self::Month(month) => format!("{month:02}"),
        }
    }

    pub(super) fn of(text: &str, order: Option<Order>) -> Option<Self> {
        if let Some((day, other)) = day(text, order) {
            return other.is_none().then_some(Self::Days(day..=day));
        }
        let (mut year, mut months) = (None, None);
        let words = crate::text::tokens(text);
        for (at, word) in words.iter().enumerate() {
            let is_quarter = at > 0 && words[at - 1].text.eq_ignore_ascii_case("q");
            let named = match (word.text.parse::<u32>(), dates::month_of(word)) {
                (Ok(n @ 1000..=9999), _) if year.is_none() => {
                    year = Some(n as i32);
                    continue;
                }
                (Ok(n @ 1..=4), _) if is_quarter => (3 * n - 2, 3),
                (Ok(n @ 1..=12), _) | (_, Some(n)) => (n, 1),
                _ if ["q", "in", "of", "de"].contains(&&*word.text.to_lowercase()) => continue,
                _ => return None,
            };
            months.replace(named).is_none().then_some(())?;
        }
        match (year, months) {
            (None, Some((month, 1))) => Some(Self::Month(month)),
            _ => {
                let (month, count) = months.unwrap_or((1, 12));
                let first = NaiveDate::from_ymd_opt(year?, month, 1)?;
                Some(Self::Days(first..=first.checked_add_months(chrono::Months::new(count))?.pred_opt()?))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_holds_its_days() {
        let day = NaiveDate::from_ymd_opt(2031, 3, 31).unwrap();
        let holds = |text| match Period::of(text, None).unwrap() {
            Period::Days(days) => days.contains(&day),
            Period::Month(month) => month == 3,
        };
        for text in ["31 March 2031", "March 2031", "2031-03", "03/2031", "März", "Q1 2031", "2031"] {
            assert!(holds(text), "{text}");
        }
        assert!(!holds("April 2031"));
        assert!(["03/04/2031", "soon", "3 March"].iter().all(|text| Period::of(text, None).is_none()));
    }
}
