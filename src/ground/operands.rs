//! Checks the values that a calculation takes in, since a tool's echo of an invented one would pass as evidence.

use bigdecimal::{BigDecimal, One};
use serde_json::Value;

use super::meaning::rounds_to;
use super::seen::{Scale, Seen, Sort, stems};
use super::signs::is_a_cost;
use super::words::plain_words;
use super::{Evidence, Fault, Meaning, Support};
use crate::text::figures::{Unit, times_ten_to};
use crate::text::formula::{Formula, Function, Operand};
use crate::text::{dates, fold, spoken, sql};
use crate::write::{Field, Shape};

/// A conversion factor is never a term: a 24 that no one stated is a product done in the head.
pub(super) const FREE_TERMS: [u32; 3] = [0, 1, 100];
pub(super) const FREE_SCALES: [u32; 3] = [1_000, 1_000_000, 1_000_000_000];

impl Seen {
    /// The scale that `value` keeps, if it stands for this figure: 1.2 or 1200000 for 1.2 million, 0.15 or 1.15 for 15%.
    pub(super) fn as_operand(&self, value: &BigDecimal, may_derive: bool) -> Option<Scale> {
        let rounded = value.with_scale(value.fractional_digit_count().max(2));
        if self.values.iter().any(|own| rounds_to(own, &rounded)) {
            return Some(self.scale.clone());
        }
        let is_derived = |own: &BigDecimal| match self.unit {
            Some(Unit::PERCENT) => {
                let share = own / BigDecimal::from(100);
                [BigDecimal::one() + &share, BigDecimal::one() - &share, share, own + 100, -own + 100].contains(value)
            }
            Some(Unit { name: "week", .. }) => own * BigDecimal::from(7) == *value,
            _ => false,
        };
        let has_scale = |rest: &u32| {
            let is_it = |scale: u32| {
                self.values.iter().any(|own| times_ten_to(own.clone(), scale) == times_ten_to(value.clone(), *rest))
            };
            self.scales().into_iter().any(|scale| scale > *rest && is_it(scale))
        };
        match [0, 3, 6].iter().find(|rest| has_scale(rest)) {
            Some(0) => Some(Scale::None),
            Some(rest) if may_derive => Some(Scale::Own(*rest)),
            _ => (may_derive && self.values.iter().any(is_derived)).then_some(Scale::None),
        }
    }
}

impl Evidence {
    pub(crate) fn check_value(&self, field: &Field, value: &Value) -> Result<Meaning, Fault> {
        if let Value::Array(items) = value {
            let all = items.iter().map(|item| self.check_value(field, item)).collect::<Result<Vec<_>, _>>()?;
            let text = all.iter().map(|it| &*it.text).collect::<Vec<_>>().join(", ");
            return Ok(Meaning { text, operands: all.into_iter().flat_map(|it| it.operands).collect() });
        }
        let written = spoken(value);
        let is_constant = |n: &BigDecimal| field.constants.iter().any(|constant| n.abs() == *constant);
        let bare = Meaning { text: written.clone(), operands: Vec::new() };
        let one = |support: Support| Meaning { text: labelled(&written, &support), operands: vec![support] };
        match (field.shape, dates::find(&written).as_slice()) {
            (Shape::Formula, _) => self.check_formula(&written, &field.constants),
            (Shape::Sql, _) => self.check_query(&written, field).map(|()| bare),
            (Shape::Date, [mention]) => Ok(one(self.check_date(mention, &written)?.support.clone())),
            (Shape::Number | Shape::Integer, _) if let Ok(n) = written.parse::<BigDecimal>() => {
                match self.standing_for(&n.abs()).first() {
                    Some(seen) => Ok(one(seen.support())),
                    None if is_constant(&n) => Ok(bare),
                    None => Err(Fault::Ungrounded(written)),
                }
            }
            (Shape::Number | Shape::Integer, _) => Err(Fault::Ungrounded(written)),
            _ if plain_words(&self.verbatim).contains(&plain_words(&written)) => Ok(bare),
            _ => Err(Fault::Ungrounded(written)),
        }
    }

    /// Whether there is any figure at all of the kind that a field must copy.
    pub(crate) fn could_fill(&self, field: &Field) -> bool {
        match field.shape {
            Shape::Date if field.grounded => !self.days.is_empty(),
            Shape::Number | Shape::Formula if field.grounded => !self.figures.is_empty(),
            // A count can be implied, as the 1 in "the day after".
            _ => true,
        }
    }

    /// The figures that `size` may stand for, those whose labels fit the request first.
    pub(super) fn standing_for(&self, size: &BigDecimal) -> Vec<&Seen> {
        let (wanted, mut found) = (
            stems(&self.request),
            Vec::from_iter(self.figures.iter().filter(|it| it.as_operand(size, true).is_some())),
        );
        found.sort_by_cached_key(|seen| std::cmp::Reverse((seen.sort != Sort::Count, seen.shares(&wanted))));
        found
    }

    fn check_formula(&self, text: &str, constants: &[u32]) -> Result<Meaning, Fault> {
        let (formula, mut operands) = (Formula::parse(text).map_err(Fault::Malformed)?, Vec::new());
        let (text_of_all, months) = (fold(&self.text), [("quart", 3), ("half", 6), ("halb", 6)]);
        let months: Vec<_> =
            months.iter().filter(|(word, _)| text_of_all.contains(word)).map(|(_, count)| *count).collect();
        collect(&formula, &FREE_TERMS, &[constants, &FREE_SCALES, &months].concat(), &mut operands);
        // Accounts put costs in brackets, and people compare them by their sizes.
        let are_sizes = operands.iter().all(|(it, _)| it.value >= 0);
        let (mut meaning, mut end) = (Meaning::default(), 0);
        for (Operand { value, span, is_percent }, is_free) in operands {
            let (written, mut found) = (text[span.clone()].to_owned(), self.standing_for(&value.abs()));
            found.retain(|seen| !is_percent || seen.unit.is_none_or(|unit| unit == Unit::PERCENT));
            match (
                found
                    .iter()
                    .find(|seen| *value < 0 || seen.is_negative != Some(true) || (are_sizes && is_a_cost(&seen.label))),
                found.first(),
            ) {
                (Some(seen), _) if !is_free || (seen.sort != Sort::Count && seen.shares(&stems(&self.request)) > 0) => {
                    meaning.text.extend([&text[end..span.start], &labelled(&written, &seen.support())]);
                    meaning.operands.push(seen.support());
                    end = span.end;
                }
                _ if is_free => {}
                (_, Some(seen)) => return Err(Fault::Misread { written, given: seen.spelled() }),
                _ => return Err(Fault::Ungrounded(written)),
            }
        }
        meaning.text += &text[end..];
        self.amount(&formula).map(|_| meaning)
    }

    /// What a query cannot parse, its tool will say.
    fn check_query(&self, text: &str, field: &Field) -> Result<(), Fault> {
        for literal in sql::parse(text).iter().flat_map(sql::shown_literals) {
            let is_given = match literal.parse::<BigDecimal>() {
                Ok(n) => {
                    field.constants.iter().chain(&FREE_TERMS).chain(&FREE_SCALES).any(|it| n == *it)
                        || !self.standing_for(&n.normalized()).is_empty()
                }
                Err(_) => {
                    self.check_text(&literal).is_ok()
                        && (!literal.contains(char::is_uppercase)
                            || plain_words(&self.text).contains(&plain_words(&literal)))
                }
            };
            if !is_given {
                return Err(Fault::Ungrounded(literal));
            }
        }
        Ok(())
    }
}

fn labelled(written: &str, support: &Support) -> String {
    match support.spelled.replace(',', "") == written {
        true => Support { spelled: written.to_owned(), ..support.clone() }.to_string(),
        false => format!("{written} ({})", [&*support.label, &support.spelled].join(": ").trim_start_matches(": ")),
    }
}

/// Each operand, with whether it needs no source where it stands. `free` may stand here, and `factors` in a product.
fn collect<'a>(formula: &'a Formula, free: &[u32], factors: &[u32], found: &mut Vec<(&'a Operand, bool)>) {
    match formula {
        Formula::Number(operand) => found.push((operand, free.iter().any(|it| operand.value.abs() == *it))),
        Formula::Sum(terms) => terms.iter().for_each(|(_, term)| collect(term, &FREE_TERMS, factors, found)),
        Formula::Product(all) => {
            // An average is divided by the number of its terms.
            let count = |(_, factor): &(bool, Formula)| match factor {
                Formula::Sum(terms) => Some(terms.len() as u32),
                Formula::Call(Function::Sum, terms) => Some(terms.len() as u32),
                _ => None,
            };
            let divisors: Vec<_> = all.iter().filter_map(count).chain(factors.iter().copied()).collect();
            all.iter()
                .for_each(|(divides, it)| collect(it, if *divides { &divisors } else { factors }, factors, found));
        }
        Formula::Call(function, all) => {
            let small: Vec<_> = (0..=12).collect();
            for (at, argument) in all.iter().enumerate() {
                match (function, at) {
                    (Function::Round | Function::Power, 1) => collect(argument, &small, &small, found),
                    _ => collect(argument, &FREE_TERMS, factors, found),
                }
            }
        }
    }
}
