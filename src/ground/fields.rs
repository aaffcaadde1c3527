//! Checks a value that was taken out of one text. Unlike an answer's figure, it may not be rounded or converted.

use bigdecimal::BigDecimal;
use chrono::DateTime;
use serde_json::Value;

use super::seen::{Scale, Seen, Sort, stems};
use super::{Evidence, Fault, start_of_line};
use crate::text::figures::{self, Amount, Unit, scale_of, times_ten_to};
use crate::text::{Token, dates, fold, spoken, tokens};
use crate::write::{Field, Shape};

/// Only a field that asks so may be a paraphrase, since no check can tell one that turns the meaning round.
const OWN_WORDS: [&str; 5] = ["summar", "gist", "own words", "paraphras", "zusammenfass"];

pub(crate) struct Source<'a> {
    text: &'a str,
    words: Vec<(Token<'a>, String)>,
    evidence: Evidence,
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let words = tokens(text).into_iter().map(|word| (word.clone(), fold(word.text))).collect();
        Self { text, words, evidence: Evidence::from_texts([text]) }
    }

    /// Whether the writer only says, in words, that the text gives no value.
    pub(crate) fn is_placeholder(&self, value: &Value) -> bool {
        value.as_str().is_some_and(|text| self.evidence.is_placeholder(text))
    }

    /// The bytes at which the parts of a value stand. A yes or no, or a listed value, is a judgement and may have none.
    pub(crate) fn find(&self, field: &Field, value: &Value) -> Result<Vec<usize>, Fault> {
        let all =
            |found: Vec<Result<Vec<usize>, Fault>>| Ok(found.into_iter().collect::<Result<Vec<_>, _>>()?.concat());
        let (written, any) = (spoken(value), Field::new("", "", Shape::Json));
        let at = match value {
            Value::Null | Value::Bool(_) => return Ok(Vec::new()),
            Value::Array(items) => return all(items.iter().map(|item| self.find(field, item)).collect()),
            Value::Object(parts) => {
                // Where the schema names no keys, they are values too.
                if let Some(key) = parts.keys().find(|key| field.fields.is_empty() && self.copied(key).is_none()) {
                    return Err(Fault::Ungrounded(key.clone()));
                }
                return all(parts
                    .iter()
                    .map(|(key, it)| self.find(field.fields.get(key).unwrap_or(&any), it))
                    .collect());
            }
            _ if !field.among.is_empty() => return Ok(Vec::from_iter(self.copied(&written))),
            _ if value.is_number() || field.shape == Shape::Number => {
                written.parse().ok().and_then(|number| self.number(field, &number))
            }
            _ => self.text(field, &written)?,
        };
        at.map(|at| vec![at]).ok_or(Fault::Ungrounded(written))
    }

    fn text(&self, field: &Field, written: &str) -> Result<Option<usize>, Fault> {
        if let [mention] = dates::find(written).as_slice()
            && mention.span.len() == written.len()
        {
            return Ok(start_of_line(self.text, &self.evidence.check_date(mention, written)?.support.line));
        }
        if let Some((day, time)) = written.split_once('T').filter(|_| DateTime::parse_from_rfc3339(written).is_ok()) {
            // A schema may want a time where the text has none.
            if !time.starts_with("00:00") {
                self.evidence.check_text(&time[..5])?;
            }
            return self.text(field, day);
        }
        if let Some(unit) = Unit::of(written).filter(|unit| unit.is_currency)
            && let Some(seen) = self.evidence.figures.iter().find(|seen| seen.unit == Some(unit))
        {
            return Ok(start_of_line(self.text, &seen.line));
        }
        // Words are compared without their marks, which an amount must keep too.
        let has_marks = written.starts_with('-') || written.contains(['$', '€', '£', '¥', '%']);
        if let Some(at) = self.copied(written).filter(|_| !has_marks) {
            return Ok(Some(at));
        }
        self.evidence.check_text(written)?;
        if let (Some(_), [figure]) = (Amount::of(written), figures::find(written).as_slice()) {
            let sign = BigDecimal::from(if written.contains('-') { -1 } else { 1 });
            return Ok(figure.sizes().find_map(|size| self.number(field, &(size * &sign))));
        }
        let about = fold(&format!("{} {}", field.label, field.assignment));
        let may_paraphrase = OWN_WORDS.iter().any(|words| about.contains(words));
        Ok(self.copied(written).or_else(|| self.paraphrased(written).filter(|_| may_paraphrase)))
    }

    /// Where the same words stand, in any case. A piece of a longer number, code or address is no copy of it.
    fn copied(&self, written: &str) -> Option<usize> {
        // These scripts put no spaces between words.
        if written.contains(|c: char| c >= '\u{2e80}' && c.is_alphabetic()) {
            return self.text.find(written);
        }
        let wanted: Vec<_> = tokens(written).into_iter().map(|word| (word.clone(), fold(word.text))).collect();
        let is_joined = |at: usize| match (self.words.get(at.wrapping_sub(1)), self.words.get(at)) {
            (Some((a, _)), Some((b, _))) if a.is_digits() && b.is_digits() => {
                [".", ",", "-", "/", "'"].contains(&b.gap)
            }
            // A stop before digits ends a word such as "No."
            (Some((a, _)), Some((b, _))) if a.text.is_ascii() && b.text.is_ascii() => {
                ["", "-", "_", "@"].contains(&b.gap) || (b.gap == "." && !b.is_digits())
            }
            _ => false,
        };
        let is_copy = |start: &usize| {
            let is_same = |(n, (word, folded)): (usize, &(Token, String))| {
                let (own, own_folded) = &self.words[start + n];
                own_folded == folded && (n == 0 || !(own.is_digits() && is_joined(start + n)) || own.gap == word.gap)
            };
            wanted.iter().enumerate().all(is_same) && !is_joined(*start) && !is_joined(start + wanted.len())
        };
        let last = self.words.len().checked_sub(wanted.len()).filter(|_| !wanted.is_empty())?;
        (0..=last).find(is_copy).map(|start| self.words[start].0.span.start)
    }

    /// The line that has most of its words, if the text has more than half of them.
    fn paraphrased(&self, written: &str) -> Option<usize> {
        let (own, known) = (stems(written), stems(self.text));
        if own.len() < 3 || 2 * own.iter().filter(|stem| known.contains(stem)).count() <= own.len() {
            return None;
        }
        let line = self.text.lines().max_by_key(|line| stems(line).iter().filter(|stem| own.contains(stem)).count())?;
        self.text.find(line)
    }

    fn number(&self, field: &Field, number: &BigDecimal) -> Option<usize> {
        let about = format!("{} {}", field.label, field.assignment);
        // A field may ask for its amount in thousands.
        let (words, wanted) = (tokens(&about), stems(&about));
        let is_asked = |three: &&[Token]| three[1].text == "in" && !["not", "never"].contains(&three[0].text);
        let asked = words.windows(3).filter(is_asked).find_map(|three| scale_of(three[2].text)).unwrap_or(0);
        let size = times_ten_to(number.abs(), asked);
        let has_size = |seen: &Seen| {
            let scales = if let Scale::Heading(scale) = seen.scale { vec![scale] } else { seen.scales() };
            // Of 334,71 neither 334 nor 71 is a reading.
            let readings: Vec<_> = figures::find(&seen.written).into_iter().flat_map(|it| it.readings).collect();
            seen.values.iter().filter(|it| readings.is_empty() || readings.contains(it)).any(|value| {
                scales.iter().any(|scale| times_ten_to(value.clone(), *scale) == size)
                    || (seen.unit == Some(Unit::PERCENT) && *value == &size * BigDecimal::from(100))
            })
        };
        let has_sign = |seen: &Seen| seen.is_negative.is_none_or(|is_negative| is_negative == (*number < 0));
        let stated = self.evidence.figures.iter().rev().filter(|seen| seen.sort == Sort::Stated);
        let best = stated.filter(|seen| has_sign(seen) && has_size(seen)).max_by_key(|seen| seen.shares(&wanted))?;
        start_of_line(self.text, &best.line)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_passes_in_any_spelling_and_never_in_part_or_rounded() {
        let text = "Braun & Söhne GmbH\nNovember 07, 2025\nOrder PO-1042-7 came to 334,71 EUR, less a credit of -20.\n\
                    The fund holds $1.2 million.\nThe parcel was left in the rain and arrived with a broken lid.";
        let source = Source::new(text);
        let line = |value: &Value| {
            let found = source.find(&Field::new("value", "or its gist", Shape::Json), value).ok()?;
            Some(text[..found[0]].matches('\n').count() + 1)
        };
        for (value, expected) in [
            (json!("braun & sohne"), 1),
            (json!("2025-11-07"), 2),
            (json!("PO-1042-7"), 3),
            (json!(334.71), 3),
            (json!("EUR 334.71"), 3),
            (json!(-20), 3),
            (json!([1_200_000]), 4),
            (json!("the parcel arrived wet with a broken lid"), 5),
        ] {
            assert_eq!(line(&value), Some(expected), "{value}");
        }
        let wrong = json!([
            "Braun AG",
            "2025-07-11",
            "PO-1042",
            "PO-1042-8",
            "104",
            334,
            71,
            334.7,
            20,
            1.2,
            "334.71 USD",
            "€1.2 million",
            "$1.2"
        ]);
        for value in wrong.as_array().unwrap() {
            assert_eq!(line(value), None, "{value}");
        }
    }

    #[test]
    fn a_text_is_a_whole_copy_unless_its_field_asks_for_other_words() {
        let source = Source::new(
            "From j.roy@acme.co.uk, on 14 March 2031 at 14:30: the 40 € of INV-77-B are not paid back. 发件人张伟先生",
        );
        let passes = |value: &str| source.find(&Field::new("value", "", Shape::Text), &value.into()).is_ok();
        for right in ["J.Roy@acme.co.uk", "2031-03-14T14:30:00Z", "EUR", "INV-77-B", "张伟"] {
            assert!(passes(right), "{right}");
        }
        for wrong in ["roy@acme.co", "2031-03-14T15:30:00Z", "USD", "INV-77", "the 40 € of INV-77-B are paid back"] {
            assert!(!passes(wrong), "{wrong}");
        }
    }

    #[test]
    fn a_date_that_reads_two_ways_is_not_guessed() {
        let found = Source::new("Sent 03/04/2031").find(&Field::new("day", "", Shape::Date), &json!("2031-04-03"));
        assert_eq!(found, Err(Fault::AmbiguousDate("03/04/2031".into())));
    }
}
