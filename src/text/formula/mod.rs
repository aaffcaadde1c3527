//! A formula as people write one. The math server works it out, and the runtime walks it to check its operands.

mod exact;
mod parse;

use std::ops::Range;

use bigdecimal::BigDecimal;

pub(crate) use self::exact::{Exact, number};

#[derive(Debug, Clone)]
pub(crate) enum Formula {
    Number(Operand),
    /// The terms, each with whether it is taken away. A lone one is a negation.
    Sum(Vec<(bool, Formula)>),
    /// The factors, each with whether it divides.
    Product(Vec<(bool, Formula)>),
    Call(Function, Vec<Formula>),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Operand {
    /// As it is written, with a minus of its own. That of `15%` is 15.
    pub(crate) value: BigDecimal,
    pub(crate) is_percent: bool,
    pub(crate) span: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Function {
    Sum,
    Mean,
    Median,
    Min,
    Max,
    Abs,
    Round,
    Floor,
    Ceil,
    Power,
    Sqrt,
}

impl Formula {
    pub(crate) fn of(value: BigDecimal) -> Self {
        Self::Number(Operand { value, ..Operand::default() })
    }

    /// What it is directly made of.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Sum(parts) | Self::Product(parts) => parts.iter().map(|(_, part)| part).collect(),
            Self::Call(_, parts) => parts.iter().collect(),
        }
    }

    /// Nothing is rounded on the way, so a third of 10 times 3 is 10.
    pub(crate) fn value(&self) -> Result<Exact, String> {
        match self {
            Self::Number(Operand { value, is_percent: true, .. }) => Exact::of(value.clone()).over(&Exact::whole(100)),
            Self::Number(Operand { value, .. }) => Ok(Exact::of(value.clone())),
            Self::Sum(terms) => terms.iter().try_fold(Exact::whole(0), |sum, (is_taken, term)| match is_taken {
                true => sum.plus(&term.value()?.negated()),
                false => sum.plus(&term.value()?),
            }),
            Self::Product(factors) => {
                factors.iter().try_fold(Exact::whole(1), |all, (divides, factor)| match divides {
                    true => all.over(&factor.value()?),
                    false => all.times(&factor.value()?),
                })
            }
            Self::Call(function, arguments) => {
                function.apply(arguments.iter().map(Self::value).collect::<Result<_, _>>()?)
            }
        }
    }
}

impl Function {
    fn named(name: &str) -> Option<Self> {
        Some(match &*name.to_ascii_lowercase() {
            "sum" => Self::Sum,
            "mean" | "avg" | "average" => Self::Mean,
            "median" => Self::Median,
            "min" => Self::Min,
            "max" => Self::Max,
            "abs" => Self::Abs,
            "round" => Self::Round,
            "floor" => Self::Floor,
            "ceil" | "ceiling" => Self::Ceil,
            "pow" | "power" => Self::Power,
            "sqrt" => Self::Sqrt,
            _ => return None,
        })
    }

    pub(crate) fn apply(self, mut values: Vec<Exact>) -> Result<Exact, String> {
        let mean = |values: &[Exact]| {
            values.iter().try_fold(Exact::whole(0), Exact::plus)?.over(&Exact::whole(values.len() as i64))
        };
        if [Self::Median, Self::Min, Self::Max].contains(&self) {
            values.sort_by(Exact::compare);
        }
        match (self, values.as_slice()) {
            (_, []) => Err("Give at least one number.".into()),
            (Self::Sum, all) => all.iter().try_fold(Exact::whole(0), Exact::plus),
            (Self::Mean, all) => mean(all),
            (Self::Median, all) => mean(&all[(all.len() - 1) / 2..=all.len() / 2]),
            (Self::Min, [only, ..]) | (Self::Max, [.., only]) => Ok(only.clone()),
            (Self::Abs, [only]) => Ok(only.abs()),
            (Self::Round, [only]) => only.rounded(&Exact::whole(0)),
            (Self::Round, [value, places]) => value.rounded(places),
            (Self::Floor, [only]) => Ok(only.floor()),
            (Self::Ceil, [only]) => Ok(only.negated().floor().negated()),
            (Self::Power, [base, exponent]) => base.to_the(exponent),
            (Self::Sqrt, [only]) => only.to_the(&Exact::whole(1).over(&Exact::whole(2))?),
            _ => Err(format!("{} cannot take {} numbers.", format!("{self:?}").to_lowercase(), values.len())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worked_out(text: &str) -> Result<String, String> {
        Ok(Formula::parse(text)?.value()?.to_string())
    }

    #[test]
    fn a_formula_is_worked_out_exactly_and_rounded_once() {
        for (formula, expected) in [
            ("0.1 + 0.2", "0.3"),
            ("1000000.10 - 1000000", "0.1"),
            ("10 / 3 * 3", "10"),
            ("(6259 - 5404) / 5404 * 100", "15.8216136195 (rounded)"),
            ("2 × 31 + 4 x 58 − 6 ÷ 4", "292.5"),
            ("5--3", "8"),
            ("-2^2 + 2^3^2", "508"),
            ("=$80 * 15%", "12"),
            ("1000 * 1.05^3", "1157.625"),
            ("2 ^ -2", "0.25"),
            ("sqrt(2)", "1.4142135624 (rounded)"),
            ("(121 / 100) ^ (1 / 2)", "1.1"),
            ("round(1.005, 2) + round(-2.5)", "-1.99"),
            ("floor(-7 / 2) + ceil(7 / 2)", "0"),
            ("median(9, 1, 4, 2) + AVG(1, 2) + min(3, .5) + abs(-1)", "6"),
            ("1 / 30000000", "0.00000003333333333 (rounded)"),
            ("1.5e3 + 1", "1501"),
        ] {
            assert_eq!(worked_out(formula).as_deref(), Ok(expected), "{formula}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for (formula, words) in [
            ("1,200 + 5", "thousands separator"),
            ("sum(1,200,000)", "thousands separator"),
            ("3 4", "\"4\""),
            ("2 + price", "\"price\""),
            ("(1 + 2", "bracket"),
            ("1 / (2 - 2)", "zero"),
            ("9^9^9", "digits"),
            ("1e999999999", "digits"),
            ("sqrt(-1)", "no value"),
            ("abs(1, 2)", "cannot take 2"),
            ("80 + 15%", "of what"),
            ("7 % 2", "\"2\""),
            (&"(".repeat(500), "nested"),
            (&"-".repeat(500), "nested"),
        ] {
            assert!(
                worked_out(formula).is_err_and(|fault| fault.contains(words)),
                "{formula}: {:?}",
                worked_out(formula)
            );
        }
    }
}
