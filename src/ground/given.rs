//! Tells a value that somebody gave from one that the writer made up to fill a slot.
//!
//! A writer may convert what it was given, so the test is for any trace of the value, not for a copy.

use bigdecimal::BigDecimal;
use serde_json::Value;

use super::Evidence;
use crate::text::{STEM_LETTERS, fold, tokens};
use crate::write::Field;

const PLACEHOLDERS: [&str; 8] =
    ["null", "none", "n/a", "unknown", "unspecified", "not given", "not specified", "not provided"];
const FACTORS: [u32; 10] = [7, 12, 24, 30, 60, 100, 365, 1_000, 3_600, 1_000_000];
/// What "an hour" or "a week" comes to in the next smaller unit.
const PERIODS: [(&str, u32); 6] = [("minute", 60), ("hour", 60), ("day", 24), ("week", 7), ("month", 30), ("year", 12)];
/// A text this short may be a code, such as `de` for German.
const CODE_LETTERS: usize = 3;

impl Evidence {
    /// `value` without the optional parts that nobody gave, or `None` if that leaves nothing.
    pub(crate) fn given(&self, field: &Field, value: Value) -> Option<Value> {
        match value {
            // With nothing to go on, a model may hand back its task.
            Value::String(text) if field.may_be_missing() && text.contains(&format!("{}, as ", field.assignment)) => {
                None
            }
            _ if field.free || !field.among.is_empty() || !field.may_be_missing() => Some(value),
            Value::String(text) if self.is_placeholder(&text) => None,
            _ if field.optional && !self.suggests(&value) => None,
            Value::Array(items) if !field.fields.is_empty() => {
                Some(items.into_iter().filter_map(|it| self.given(field, it)).collect())
            }
            // Where most items are copies, or the list begins with some, an item with no trace at all is padding.
            Value::Array(items) if items.iter().all(Value::is_string) => {
                let traced: Vec<_> = items.iter().filter(|item| self.suggests(item)).cloned().collect();
                let is_padded = 3 * traced.len() >= 2 * items.len() || (traced.len() > 1 && items.starts_with(&traced));
                Some(if is_padded { traced } else { items }.into())
            }
            Value::Object(parts) if !field.fields.is_empty() => {
                let part = |(key, value): (String, Value)| match field.fields.get(&key).filter(|it| it.optional) {
                    Some(inner) => Some((key, self.given(inner, value)?)),
                    None => Some((key, value)),
                };
                Some(parts.into_iter().filter_map(part).collect())
            }
            _ => Some(value),
        }
    }

    pub(crate) fn is_placeholder(&self, text: &str) -> bool {
        let is_bracketed = text.starts_with('<') && text.ends_with('>') && text.matches('<').count() == 1;
        (is_bracketed || PLACEHOLDERS.contains(&&*fold(text))) && !fold(&self.text).contains(&fold(text))
    }

    fn suggests(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| self.suggests(item)),
            Value::Object(parts) => parts.values().any(|part| self.suggests(part)),
            Value::Number(number) => {
                number.to_string().parse().is_ok_and(|n: BigDecimal| self.suggests_number(&n.abs()))
            }
            Value::String(text) => text.chars().count() <= CODE_LETTERS || self.suggests_text(&fold(text)),
            Value::Bool(_) | Value::Null => true,
        }
    }

    /// One, or one of some unit, needs no figure in any language.
    fn suggests_number(&self, n: &BigDecimal) -> bool {
        let is_in_a_date = self.days.iter().map(|it| it.mention.day).any(|day| *n == day.day || *n == day.month);
        *n == 1 || FACTORS.iter().any(|factor| *n == *factor) || is_in_a_date || self.states_or_converts(n)
    }

    /// Whether a number is given, in digits or words, in this unit or another.
    pub(crate) fn states_or_converts(&self, n: &BigDecimal) -> bool {
        let is_stated = |n: &BigDecimal| {
            self.figures
                .iter()
                .any(|seen| seen.as_operand(&n.with_scale(n.fractional_digit_count().max(12)), true).is_some())
        };
        let is_converted = |factor: BigDecimal| is_stated(&(n / &factor)) || is_stated(&(n * &factor));
        let is_named = |period: &str| tokens(&self.text).iter().any(|word| word.text == period);
        is_stated(n)
            || PERIODS.iter().any(|(period, parts)| *n == *parts && is_named(period))
            || FACTORS.into_iter().map(BigDecimal::from).any(is_converted)
    }

    fn suggests_text(&self, text: &str) -> bool {
        let seen = fold(&self.text);
        let seen_words = tokens(&seen);
        let stem = |word: &str| word.trim_start_matches('0').chars().take(STEM_LETTERS).collect::<String>();
        let is_like = |a: &str, b: &str| {
            stem(a) == stem(b) || (a.len() > CODE_LETTERS && strsim::normalized_levenshtein(a, b) >= 0.75)
        };
        let mut words = tokens(text).into_iter().filter(|word| word.is_digits() || word.text.len() > CODE_LETTERS);
        seen.contains(text) || words.any(|word| seen_words.iter().any(|seen| is_like(word.text, seen.text)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::write::Shape;

    #[test]
    fn an_optional_value_stays_if_it_is_a_copy_or_a_conversion() {
        let evidence =
            Evidence::from_texts(["Book 2 hours in Zürich for a woman on 3 May 2031, in German, at 15% off."]);
        let field = Field { optional: true, ..Field::new("value", "", Shape::Json) };
        for given in
            json!([120, 0.15, 5, "Zurich, CH", "women", "2031-05-03", "de", ["x1y2", "German"]]).as_array().unwrap()
        {
            assert_eq!(evidence.given(&field, given.clone()).as_ref(), Some(given));
        }
        for padded in [json!(["Zurich", "Paris", "German"]), json!(["Zurich", "German", "Paris", "Lisbon", "Oslo"])] {
            assert_eq!(evidence.given(&field, padded), Some(json!(["Zurich", "German"])));
        }
        for invented in json!([45, 2.5, "Town Hall", "N/A", "<name>", "2024-01-09", ["Paris"]]).as_array().unwrap() {
            assert_eq!(evidence.given(&field, invented.clone()), None);
        }
    }
}
