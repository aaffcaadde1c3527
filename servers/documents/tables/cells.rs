//! Reads numbers and dates in cells. A spelling with two readings is settled by its column, or refused.

use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate};
use rust_decimal::Decimal;

use crate::text::dates::{self, Order};

const SIGNS: &str = "$€£¥₹₽₩₺₪%";

/// A cell that is a number, before anyone knows which mark is the decimal one.
pub(super) struct Figure<'a> {
    digits: &'a str,
    is_negative: bool,
    /// A currency or a percent sign.
    pub(super) unit: &'a str,
}

impl<'a> Figure<'a> {
    pub(super) fn of(cell: &'a str) -> Option<Self> {
        let start = cell.find(|c: char| c.is_ascii_digit())?;
        let start = start - usize::from(matches!(&cell[..start], "." | "-." | "$."));
        let end = cell.rfind(|c: char| c.is_ascii_digit())? + 1;
        let (before, digits, after) = (&cell[..start], &cell[start..end], &cell[end..]);
        // "12,-" is a whole price, and "12-" a negative one.
        let after = after.strip_prefix(",-").or(after.strip_prefix(".-")).unwrap_or(after);
        let bare = |side: &'a str| side.trim_matches(|c: char| c.is_whitespace() || "+-−–()".contains(c));
        let unit = match (bare(before), bare(after)) {
            ("", unit) | (unit, "") => unit,
            (sign, code) => is_unit(code).then_some(sign)?,
        };
        // INV-12 is a name.
        let is_name = unit.starts_with(char::is_alphabetic)
            && before.ends_with(|c: char| !c.is_whitespace() && !SIGNS.contains(c))
            && !before.contains(' ');
        let is_negative = [before, after].iter().any(|side| side.contains(['-', '−', '–'])) || before.contains('(');
        let figure = Self { digits, is_negative, unit };
        let is_number = (unit.is_empty() || is_unit(unit)) && !is_name;
        (is_number && (figure.value('.').is_some() || figure.value(',').is_some())).then_some(figure)
    }

    /// `None` if the digits make no sense with this decimal `mark`, or are more than 28.
    pub(super) fn value(&self, mark: char) -> Option<Decimal> {
        let (mut mantissa, mut places, mut group, mut is_grouped) = (0_i128, None, 0, false);
        let mut exponent = 0;
        for (at, c) in self.digits.char_indices() {
            if let Some(digit) = c.to_digit(10) {
                mantissa = mantissa.checked_mul(10)?.checked_add(digit.into())?;
                *places.as_mut().unwrap_or(&mut group) += 1;
            } else if c == mark && places.is_none() {
                places = Some(0);
            } else if places.is_none() && ".,'’ \u{a0}\u{202f}".contains(c) && mantissa > 0 && group <= 3 {
                // Two digits make an inner group in India.
                (!is_grouped || group >= 2).then_some(())?;
                (group, is_grouped) = (0, true);
            } else if matches!(self.digits.as_bytes()[at..], [b'e' | b'E', b'+' | b'-', ..]) && !is_grouped {
                // Programs write the sign. Without it, 12E4 is more likely a code.
                exponent = self.digits[at + 1..].parse::<i8>().ok()?;
                break;
            } else {
                return None;
            }
        }
        (!is_grouped || group == 3).then_some(())?;
        let (places, shift) = (places.unwrap_or(0_u32), i32::from(exponent));
        let zeros = u32::try_from(shift).map_or(0, |shift| shift.saturating_sub(places));
        let mantissa = mantissa.checked_mul(10_i128.checked_pow(zeros)?)?;
        let scale = places.saturating_add_signed(-shift);
        Decimal::try_from_i128_with_scale(if self.is_negative { -mantissa } else { mantissa }, scale).ok()
    }

    /// The decimal mark, if only one of the two makes sense.
    pub(super) fn mark(&self) -> Option<char> {
        match (self.value('.'), self.value(',')) {
            (Some(_), None) => Some('.'),
            (None, Some(_)) => Some(','),
            _ => None,
        }
    }

    pub(super) fn depends_on_mark(&self) -> bool {
        self.digits.contains(['.', ','])
    }
}

fn is_unit(text: &str) -> bool {
    let is_code = text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_sign = text.len() <= 5 && text.ends_with(|c| SIGNS.contains(c));
    is_code || is_sign || ["eur", "euro", "usd", "gbp", "chf", "kr", "kr.", "zł", "kč"].contains(&&*text.to_lowercase())
}

/// One name for a currency, whether it is written as its sign or its code.
pub(super) fn currency(unit: &str) -> String {
    match unit {
        "€" => "EUR".into(),
        "£" => "GBP".into(),
        "$" | "US$" => "USD".into(),
        _ => unit.to_uppercase().replace("EURO", "EUR"),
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

/// The days that a value to compare with stands for.
pub(super) enum Period {
    Days(RangeInclusive<NaiveDate>),
    /// In any year.
    Month(u32),
}

impl Period {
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

    /// Whether a day is before it, in it or after it.
    pub(super) fn place_of(&self, day: NaiveDate) -> std::cmp::Ordering {
        match self {
            Self::Days(days) => day.cmp(&day.clamp(*days.start(), *days.end())),
            Self::Month(month) => day.month().cmp(month),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_in_any_spelling_that_has_one_reading() {
        for (cells, expected) in [
            (
                &["1234.50", "1,234.50", "1.234,50", "1 234,50 €", "$1,234.50", "CHF 1'234.50", "1234,50 EUR"][..],
                "1234.50",
            ),
            (&["-12.5", "(12.5)", "12.5-", "-$12.5", "€ -12,5", "−12,5", "EUR -12.5"], "-12.5"),
            (&["12,34,567", "1.234.567", "1.234567E+06", "1,234567e+6"], "1234567"),
            (&["1.2E+03", "1,200e+3"], "1200"),
            (&["0,125", ".125", "1.25E-01"], "0.125"),
        ] {
            for cell in cells {
                let figure = Figure::of(cell).unwrap_or_else(|| panic!("{cell}"));
                assert_eq!(figure.value(figure.mark().unwrap()).unwrap().to_string(), expected, "{cell}");
            }
        }
        assert!(Figure::of("1,234").is_some_and(|figure| figure.mark().is_none() && figure.depends_on_mark()));
        for cell in
            ["INV-12", "SKU12", "2031-04-23", "23.04.2031", "12 boxes", "1.2.3", "12:30", "n/a", "12E4", "1e+99"]
        {
            assert!(Figure::of(cell).is_none(), "{cell}");
        }
    }

    #[test]
    fn a_period_holds_its_days() {
        let day = NaiveDate::from_ymd_opt(2031, 3, 31).unwrap();
        for text in ["31 March 2031", "March 2031", "2031-03", "03/2031", "März", "Q1 2031", "2031"] {
            assert!(Period::of(text, None).unwrap().place_of(day).is_eq(), "{text}");
        }
        assert!(Period::of("April 2031", None).unwrap().place_of(day).is_lt());
        assert!(["03/04/2031", "soon", "3 March"].iter().all(|text| Period::of(text, None).is_none()));
    }
}
