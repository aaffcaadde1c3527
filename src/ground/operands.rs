//! Checks the values that a calculation takes in, since a tool's echo of an invented one would pass as evidence.

use bigdecimal::{BigDecimal, One};
use serde_json::Value;

use super::meaning::rounds_to;
use super::seen::{Scale, Seen, Sort, stems};
use super::words::plain_words;
use super::{Evidence, Fault, Meaning, Support};
use crate::text::figures::{Unit, times_ten_to};
use crate::text::formula::{Formula, Function, Operand};
use crate::text::{dates, spoken, sql};
use crate::write::{Field, Shape};

/// A conversion factor is never a term: a 24 that no one stated is a product done in the head.
const FREE_TERMS: [u32; 3] = [0, 1, 100];
const FREE_SCALES: [u32; 3] = [1_000, 1_000_000, 1_000_000_000];

/// What is known of the value of a formula.
#[derive(Default)]
pub(super) struct Amount {
    pub(super) scale: Option<Scale>,
    pub(super) unit: Option<Unit>,
    pub(super) is_share: bool,
    /// One of its operands, for a complaint.
    sample: String,
}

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
                [BigDecimal::one() + &share, BigDecimal::one() - &share, share].contains(value)
            }
            Some(Unit { name: "week", .. }) => own * BigDecimal::from(7) == *value,
            _ => false,
        };
        let is_scaled = |own: &BigDecimal| self.scales().into_iter().any(|it| times_ten_to(own.clone(), it) == *value);
        self.values.iter().any(|own| is_scaled(own) || (may_derive && is_derived(own))).then_some(Scale::None)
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
            _ if plain_words(&self.text).contains(&plain_words(&written)) => Ok(bare),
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
        collect(&formula, &FREE_TERMS, &[constants, &FREE_SCALES].concat(), &mut operands);
        let (mut meaning, mut end) = (Meaning::default(), 0);
        for (Operand { value, span, is_percent }, is_free) in operands {
            let (written, mut found) = (text[span.clone()].to_owned(), self.standing_for(&value.abs()));
            found.retain(|seen| !is_percent || seen.unit.is_none_or(|unit| unit == Unit::PERCENT));
            match (found.iter().find(|seen| *value < 0 || seen.is_negative != Some(true)), found.first()) {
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

    /// Fails where amounts of unlike scales or units are added.
    pub(super) fn amount(&self, formula: &Formula) -> Result<Amount, Fault> {
        let parts: Vec<_> = match formula {
            Formula::Number(operand) => return Ok(self.amount_of(operand)),
            Formula::Sum(terms) => terms.iter().map(|(_, term)| term).collect(),
            Formula::Product(factors) => return self.amount_of_product(factors),
            Formula::Call(Function::Power | Function::Sqrt, all) => {
                return all.iter().try_fold(Amount::default(), |none, it| self.amount(it).map(|_| none));
            }
            Formula::Call(Function::Round, all) => all.iter().take(1).collect(),
            Formula::Call(_, all) => all.iter().collect(),
        };
        let mut amounts = parts.into_iter().map(|part| self.amount(part));
        let mut whole = amounts.next().transpose()?.unwrap_or_default();
        for amount in amounts {
            let (amount, power) =
                (amount?, |scale: &Scale| if let Scale::Own(it) | Scale::Heading(it) = scale { *it } else { 0 });
            let are_unlike = whole.unit.zip(amount.unit).is_some_and(|(a, b)| !a.may_be(b) && !b.may_be(a))
                || whole.scale.as_ref().zip(amount.scale.as_ref()).is_some_and(|(a, b)| power(a) != power(b));
            if are_unlike {
                return Err(Fault::Malformed(format!(
                    "{} and {} cannot be added as they stand. Convert one of them.",
                    whole.sample, amount.sample
                )));
            }
            whole.is_share &= amount.is_share;
            (whole.scale, whole.unit) =
                (whole.scale.filter(|_| amount.scale.is_some()), whole.unit.filter(|_| amount.unit.is_some()));
        }
        Ok(whole)
    }

    /// It knows only what all figures with these digits agree on.
    fn amount_of(&self, operand: &Operand) -> Amount {
        let (size, mut found) = (operand.value.abs(), self.standing_for(&operand.value.abs()));
        found.retain(|seen| seen.sort != Sort::Count && !operand.is_percent);
        let Some(first) = found.first().filter(|_| !FREE_TERMS.iter().any(|free| size == *free)) else {
            return Amount::default();
        };
        let scale = first
            .as_operand(&size, false)
            .filter(|own| found.iter().all(|it| it.as_operand(&size, false).as_ref() == Some(own)));
        let unit = first.unit.filter(|own| scale.is_some() && found.iter().all(|it| it.unit == Some(*own)));
        let scale = scale
            .filter(|it| matches!(it, Scale::Own(_) | Scale::Heading(_)) || (*it == Scale::None && unit.is_some()));
        Amount { scale, unit, is_share: false, sample: first.spelled() }
    }

    fn amount_of_product(&self, factors: &[(bool, Formula)]) -> Result<Amount, Fault> {
        let mut amounts = factors.iter().map(|(_, it)| self.amount(it)).collect::<Result<Vec<_>, _>>()?;
        Ok(match factors {
            [(_, Formula::Sum(terms)), (true, Formula::Number(count))] if count.value == terms.len() as u64 => {
                amounts.swap_remove(0)
            }
            [_, (true, _)] => Amount {
                is_share: !amounts[1].sample.is_empty()
                    && amounts.iter().all(|it| it.unit != Some(Unit::PERCENT))
                    && !matches!(factors[0].1, Formula::Product(_)),
                ..Amount::default()
            },
            _ => Amount::default(),
        })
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
