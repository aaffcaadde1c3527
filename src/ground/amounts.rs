//! What the value of a formula is an amount of: its scale and unit follow from those of its operands.

use bigdecimal::{BigDecimal, Signed};

use super::context::MAX_LABEL_BYTES;
use super::operands::{FREE_SCALES, FREE_TERMS};
use super::seen::{Scale, Seen, Sort};
use super::{Evidence, Fault};
use crate::text::figures::Unit;
use crate::text::formula::{Formula, Function, Operand};
use crate::text::shorten;

#[derive(Clone, Default)]
pub(super) struct Amount {
    kind: Kind,
    /// It has none where that is not known.
    scale: Option<Scale>,
    /// One of its operands, for a complaint.
    sample: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Unknown,
    /// Nobody gave it.
    Constant,
    /// It was given without a unit.
    Bare,
    /// One amount over another, such as 0.15. As 15 it is of the unit %.
    Share,
    Of(Unit),
}

impl Scale {
    fn power(&self) -> i64 {
        if let Self::Own(power) | Self::Heading(power) = self { (*power).into() } else { 0 }
    }
}

impl Evidence {
    /// A result has no marks of its own, and takes what it may from its operands.
    pub(super) fn read_result(&mut self, caption: &str, text: &str, formula: Option<&str>, material: usize) {
        let (formula, known) = (formula.and_then(|text| Formula::parse(text).ok()), self.figures.len());
        let whole = formula.as_ref().and_then(|it| self.amount(it).ok()).unwrap_or_default();
        let mut steps = Vec::new();
        if let Some(formula) = &formula {
            for part in formula.parts() {
                self.add_steps(part, &mut steps);
            }
        }
        self.read(caption, Some(material));
        let (mut scales, mut units) = (Vec::new(), Vec::new());
        // Its caption repeats the operands bare, which must not vouch for them without their marks.
        for operand in self.figures.split_off(known) {
            let same: Vec<_> =
                self.figures.iter().filter(|it| it.values.iter().any(|it| operand.values.contains(it))).collect();
            scales.extend(same.iter().flat_map(|it| it.scales()));
            units.extend(same.iter().filter_map(|it| it.unit).filter(|unit| unit.is_currency));
            if same.iter().all(|it| it.scale == Scale::None) {
                self.figures.push(Seen { sort: Sort::Count, label: String::new(), line: String::new(), ..operand });
            }
        }
        let known = self.figures.len();
        self.read(text, Some(material));
        let results = self.figures.split_off(known).into_iter().map(|result| (result, whole.clone()));
        for (mut seen, amount) in steps.into_iter().chain(results) {
            if seen.unit.is_none() && seen.scale == Scale::None {
                seen.sort = if amount.kind == Kind::Share { Sort::Share } else { Sort::Calculated(units.clone()) };
                seen.unit = if let Kind::Of(unit) = amount.kind { Some(unit) } else { None };
                seen.scale = amount.scale.unwrap_or_else(|| Scale::Perhaps(scales.clone()));
                seen.values.drain(..seen.values.len().saturating_sub(1));
                seen.label = shorten(caption, MAX_LABEL_BYTES);
            }
            self.figures.push(seen);
        }
    }

    /// An answer may show the working, so the value of each bracket is a figure too.
    fn add_steps(&self, formula: &Formula, steps: &mut Vec<(Seen, Amount)>) {
        if let (false, Ok(value), Ok(amount)) = (formula.parts().is_empty(), formula.value(), self.amount(formula)) {
            let value = value.decimal().round(10).normalized();
            steps.push((
                Seen { is_negative: Some(value.is_negative()), ..Seen::bare(value.abs(), Sort::Stated, "", None) },
                amount,
            ));
        }
        formula.parts().into_iter().for_each(|part| self.add_steps(part, steps));
    }

    /// Fails where amounts of unlike scales or units are added, or a percentage is taken for a factor.
    pub(super) fn amount(&self, formula: &Formula) -> Result<Amount, Fault> {
        if let Formula::Number(operand) = formula {
            return Ok(self.amount_of(operand));
        }
        let mut amounts = formula.parts().into_iter().map(|part| self.amount(part)).collect::<Result<Vec<_>, _>>()?;
        match formula {
            Formula::Product(factors) => {
                product(factors, &amounts, self.units.iter().filter(|it| it.is_currency).count() > 1)
            }
            Formula::Call(Function::Power | Function::Sqrt, _) => {
                Ok(if amounts[0].kind == Kind::Share { amounts.swap_remove(0) } else { Amount::default() })
            }
            Formula::Call(Function::Round, _) => Ok(amounts.swap_remove(0)),
            _ => sum(amounts),
        }
    }

    /// It knows only what all figures with these digits agree on.
    fn amount_of(&self, operand: &Operand) -> Amount {
        let size = operand.value.abs();
        let mut found = self.standing_for(&size);
        found.retain(|seen| seen.sort != Sort::Count);
        let read = |seen: &&Seen| {
            let kind = match seen.unit {
                Some(Unit::PERCENT)
                    if !seen.values.iter().any(|own| [own.clone(), own + 100, -own + 100].contains(&size)) =>
                {
                    Kind::Share
                }
                Some(unit) if seen.as_operand(&size, false).is_some() || unit.is_currency || unit == Unit::PERCENT => {
                    Kind::Of(unit)
                }
                Some(_) => Kind::Unknown,
                None if seen.sort == Sort::Share => Kind::Share,
                None => Kind::Bare,
            };
            (kind, seen.as_operand(&size, true).filter(|it| !matches!(it, Scale::Perhaps(_))))
        };
        let (all, plain): (Vec<_>, _) = (found.iter().map(read).collect(), |kind| Amount {
            kind,
            scale: Some(Scale::None),
            sample: size.to_string(),
        });
        match all.first() {
            _ if operand.is_percent => plain(Kind::Share),
            None => plain(Kind::Constant),
            Some(_) if FREE_TERMS.iter().chain(&FREE_SCALES).any(|free| size == *free) => Amount::default(),
            Some((kind, scale)) => Amount {
                kind: if all.iter().all(|it| it.0 == *kind) { *kind } else { Kind::Unknown },
                scale: scale.clone().filter(|_| all.iter().all(|it| it.1 == *scale)),
                sample: found[0].spelled(),
            },
        }
    }
}

fn sum(mut amounts: Vec<Amount>) -> Result<Amount, Fault> {
    amounts.sort_by_key(|it| it.kind == Kind::Constant);
    let mut whole = amounts.first().cloned().unwrap_or_default();
    for amount in amounts.iter().skip(1).filter(|it| it.kind != Kind::Constant) {
        let are_unlike =
            matches!((whole.kind, amount.kind), (Kind::Of(a), Kind::Of(b)) if !a.may_be(b) && !b.may_be(a));
        // A bare number may lean on a scale that was named elsewhere.
        let scale =
            |it: &Amount| it.scale.as_ref().map(Scale::power).filter(|power| *power > 0 || it.kind != Kind::Bare);
        if are_unlike || scale(&whole).zip(scale(amount)).is_some_and(|(a, b)| a != b) {
            let (first, other) = (&whole.sample, &amount.sample);
            return Err(Fault::Malformed(format!(
                "{first} and {other} cannot be added as they stand. Convert one of them."
            )));
        }
        whole.kind = if whole.kind == amount.kind { whole.kind } else { Kind::Unknown };
        whole.scale = whole.scale.filter(|own| amount.scale.as_ref().map(Scale::power) == Some(own.power()));
    }
    Ok(whole)
}

/// Where `has_currencies`, a bare factor may be a rate of exchange.
fn product(factors: &[(bool, Formula)], amounts: &[Amount], has_currencies: bool) -> Result<Amount, Fault> {
    let (mut hundreds, mut power, mut sides) = (0, Some(0), [Vec::new(), Vec::new()]);
    let (mut has_share, mut is_converted) = (false, false);
    let scaled = amounts.iter().filter_map(|it| it.scale.as_ref()).find(|it| it.power() > 0);
    for ((divides, factor), amount) in factors.iter().zip(amounts) {
        let (step, value) = (
            if *divides { -1 } else { 1 },
            if let Formula::Number(it) = factor { it.value.abs() } else { BigDecimal::from(0) },
        );
        let thousands = (1..).zip(FREE_SCALES).find(|(_, free)| value == *free).map(|(count, _)| 3 * count);
        power = power.zip(amount.scale.as_ref()).map(|(power, scale)| power + step * scale.power());
        match (amount.kind, thousands) {
            (Kind::Constant, _) if value == 100 => hundreds += step,
            (Kind::Constant, Some(moved)) if scaled.is_some() => power = power.map(|power| power - step * moved),
            (Kind::Constant, Some(_)) => (is_converted, power) = (true, None),
            (Kind::Constant, _) => is_converted |= !matches!(factors[0].1, Formula::Sum(_)),
            (Kind::Of(Unit::PERCENT), _) => (hundreds, has_share) = (hundreds + step, true),
            (Kind::Share, _) => has_share = true,
            (kind, _) => sides[usize::from(*divides)].push(kind),
        }
    }
    let is_money = |kind: &&Kind| matches!(kind, Kind::Of(unit) if unit.is_currency);
    let money: Vec<_> = sides[0].iter().filter(is_money).collect();
    let kind = match (sides[0].as_slice(), sides[1].as_slice(), hundreds) {
        _ if sides.iter().flatten().any(|it| *it == Kind::Unknown) => Kind::Unknown,
        ([], [], 0) if has_share => Kind::Share,
        ([], [], 1) if has_share => Kind::Of(Unit::PERCENT),
        ([a], [b], 0) if a == b && !is_converted => Kind::Share,
        ([a], [b], 1) if a == b && !is_converted => Kind::Of(Unit::PERCENT),
        ([_], [], 1)
            if money.len() == 1
                && factors.iter().zip(amounts).all(|((_, it), own)| {
                    own.kind != Kind::Constant || !matches!(it, Formula::Number(it) if it.value == 100)
                }) =>
        {
            return Err(Fault::Malformed("A percentage is taken for a factor. Write it with its % sign.".into()));
        }
        // Money over a bare number may as well be a count of pieces, or a share.
        (above, [], 0) if money.len() == 1 && !(has_currencies && above.contains(&Kind::Bare)) => *money[0],
        ([only], [], 0) if !is_converted => *only,
        _ => Kind::Unknown,
    };
    let scale = power.and_then(|power| u32::try_from(power).ok()).map(|power| match scaled {
        _ if power == 0 => Scale::None,
        Some(Scale::Heading(_)) => Scale::Heading(power),
        _ => Scale::Own(power),
    });
    // Over a bare number, whose own scale may be the same, nothing is known.
    let scale = scale.filter(|it| *it == Scale::None || !sides[1].contains(&Kind::Bare));
    Ok(Amount { kind, scale, sample: amounts[0].sample.clone() })
}
