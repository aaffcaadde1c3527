//! A cell's value with what its number format says about it: percent, currency, unit or time.

use bigdecimal::{BigDecimal, RoundingMode};
use calamine::Data;
use chrono::{NaiveDateTime, NaiveTime};

use crate::servers::documents::grid::Value;
use crate::servers::documents::tables::cells::{clock, decimal};
use crate::text::figures::Unit;

/// A value with more decimals than this was computed, and is shown as its format rounds it.
const MAX_TYPED_PLACES: i64 = 6;

pub(super) type Shown = (String, Option<Value>);

/// What matters of a format such as `#,##0.00 [$€-407]`.
#[derive(Clone, Default)]
pub(super) struct NumberFormat {
    pub(super) is_percent: bool,
    /// As it is written.
    pub(super) unit: String,
    pub(super) places: Option<i64>,
    /// The digits to which zeros fill it up, as in a postcode.
    width: usize,
}

impl NumberFormat {
    pub(super) fn of(code: &str) -> Self {
        let (mut pattern, mut literal, mut letters) = (String::new(), String::new(), code.chars());
        while let Some(c) = letters.next().filter(|c| *c != ';') {
            match c {
                '"' => literal.extend(letters.by_ref().take_while(|c| *c != '"')),
                '[' => {
                    let inside: String = letters.by_ref().take_while(|c| *c != ']').collect();
                    literal.extend(inside.strip_prefix('$').and_then(|it| it.split('-').next()));
                }
                '\\' => literal.extend(letters.next()),
                '_' | '*' => drop(letters.next()),
                '0' | '#' | '?' | '.' | ',' | '%' => pattern.push(c),
                _ => literal.push(c),
            }
        }
        let unit = literal.replace("General", "").trim_matches([' ', '\u{a0}', '(', ')', '-', '+']).to_owned();
        let is_fixed =
            pattern.contains('0') && !code.contains(['E', '/']) || Unit::of(&unit).is_some() && pattern.contains('0');
        let (whole, fraction) = pattern.split_once('.').unwrap_or((&pattern, ""));
        Self {
            is_percent: pattern.contains('%'),
            // A comma at the end shows thousands, and then the unit is no longer that of the value.
            unit: if Unit::of(&unit).is_some() && !pattern.ends_with(',') { unit } else { String::new() },
            places: is_fixed.then(|| fraction.matches('0').count() as i64),
            width: if pattern.bytes().all(|byte| byte == b'0') { whole.len() } else { 0 },
        }
    }

    /// Those of the formats that a file names only by their numbers.
    pub(super) fn built_in(id: u32) -> Self {
        Self::of(match id {
            2 | 4 | 7 | 8 | 39 | 40 | 43 | 44 => "0.00",
            9 => "0%",
            10 => "0.00%",
            _ => "",
        })
    }

    pub(super) fn number(&self, number: f64) -> Shown {
        let number = if self.is_percent { number * 100.0 } else { number };
        let Some(exact) = decimal(number) else { return (number.to_string(), None) };
        let own = exact.fractional_digit_count();
        let shown: BigDecimal = match self.places {
            Some(places) if own <= places => exact.with_scale(places),
            Some(places) if own > MAX_TYPED_PLACES && exact.abs() >= 1 => {
                exact.with_scale_round(places.max(2), RoundingMode::HalfUp)
            }
            _ => exact,
        };
        let digits = format!("{:0>width$}", shown.to_plain_string(), width = if number < 0.0 { 0 } else { self.width });
        match &*self.unit {
            _ if self.is_percent => (digits + "%", Some(Value::Number(number, Some(Unit::PERCENT)))),
            "" => (digits, Some(Value::Number(number, None))),
            unit => (format!("{digits} {unit}"), Some(Value::Number(number, Unit::of(unit)))),
        }
    }

    pub(super) fn cell(&self, data: Data) -> Shown {
        match data {
            Data::Int(number) => self.number(number as f64),
            Data::Float(number) => self.number(number),
            Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => seconds(time.as_f64() * 86_400.0),
            Data::DateTime(time) => time.as_datetime().map_or((time.as_f64().to_string(), None), moment),
            other => (other.to_string(), None),
        }
    }
}

pub(super) fn seconds(seconds: f64) -> Shown {
    let seconds = (seconds * 1e3).round() / 1e3;
    (decimal(seconds).map(|it| clock(&it)).unwrap_or_default(), Some(Value::Seconds(seconds)))
}

pub(super) fn moment(moment: NaiveDateTime) -> Shown {
    let text =
        moment.format(if moment.time() == NaiveTime::MIN { "%Y-%m-%d" } else { "%Y-%m-%d %H:%M:%S" }).to_string();
    (text.strip_suffix(":00").unwrap_or(&text).to_owned(), Some(Value::Day(moment.date())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_shown_with_what_its_format_means() {
        for (code, number, shown) in [
            ("General", 0.1 + 0.2, "0.3"),
            ("0.00%", 0.0425, "4.25%"),
            ("0.0\"%\"", 4.2, "4.2 %"),
            ("[$€-407]#,##0.00;[RED]-#,##0.00", 1200.5, "1200.50 €"),
            ("_(\"$\"* #,##0.00_);_(\"$\"* \\(#,##0.00\\)", -3.0, "-3.00 $"),
            ("#,##0\\ \"kg\"", 2.6, "2.6 kg"),
            ("0.00", 100.0 / 3.0, "33.33"),
            ("00000", 2134.0, "02134"),
            ("0.00E+00", 1500.0, "1500"),
        ] {
            assert_eq!(NumberFormat::of(code).number(number).0, shown, "{code}");
        }
    }
}
