//! The scale and unit that a heading gives to the figures under it, as in "EUR thousands", "$'000" or "Weight (kg)".

use super::units::scale_of;
use super::{Marks, Unit};
use crate::text::tokens;

/// What may follow a currency without a space.
const SHORT_SCALES: [(&str, u32); 6] = [("k", 3), ("m", 6), ("mn", 6), ("mm", 6), ("b", 9), ("bn", 9)];

impl Marks {
    pub(crate) fn of_heading(heading: &str) -> Self {
        let mut marks = Self::default();
        let currency = |text: &str| Unit::of(text).filter(|unit| unit.is_currency);
        let short = |text: &str| SHORT_SCALES.iter().find(|it| text.eq_ignore_ascii_case(it.0)).map(|it| it.1);
        let words = tokens(heading);
        for (at, word) in words.iter().enumerate() {
            let follows_number = at > 0 && words[at - 1].is_digits();
            let after_money = word.gap.trim_end().ends_with(['$', '€', '£', '¥'])
                || (at > 0 && currency(words[at - 1].text).is_some());
            let (code, rest) = word.text.split_at_checked(3).unwrap_or((word.text, ""));
            let scale = match word.text {
                _ if follows_number => None,
                "000" => Some(3),
                "TEUR" | "TCHF" | "TUSD" => Some(3),
                text if after_money && short(text).is_some() => short(text),
                _ if currency(code).is_some() && code.bytes().all(|byte| byte.is_ascii_uppercase()) => short(rest),
                text => scale_of(text).filter(|_| text.len() > 2),
            };
            marks.scale = marks.scale.max(scale.unwrap_or(0));
            let is_bracketed = word.gap.ends_with(['(', '[']) && heading[word.span.end..].starts_with([')', ']']);
            let own =
                currency(word.text).or(scale.and(currency(code))).or(Unit::of(word.text).filter(|_| is_bracketed));
            marks.unit = marks.unit.or(own);
        }
        let sign = heading.matches(['$', '€', '£', '¥', '%']).next();
        Self { unit: marks.unit.or(sign.and_then(Unit::of)), ..marks }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_gives_its_scale_and_unit() {
        for (heading, scale, unit) in [
            ("Revenue in EUR thousands", 3, Some("EUR")),
            ("US$’000", 3, Some("USD")),
            ("USDm", 6, Some("USD")),
            ("£m", 6, Some("GBP")),
            ("(in millions)", 6, None),
            ("Weight (kg)", 0, Some("kg")),
            ("Loans over 2 million", 0, None),
            ("Up to 5,000", 0, None),
            ("Plan B", 0, None),
        ] {
            let marks = Marks::of_heading(heading);
            assert_eq!((marks.scale, marks.unit.map(|it| it.name)), (scale, unit), "{heading}");
        }
    }
}
