//! Whether a figure of an answer says what a figure of the evidence says: in size, sign and unit.

use bigdecimal::{BigDecimal, RoundingMode};

use super::Evidence;
use super::seen::{Scale, Seen, Sort, stems};
use crate::text::figures::{Figure, Sign, Unit, times_ten_to};
use crate::text::{fold, tokens};

/// The beginnings of words that stand for a minus, or that ask for a size alone.
const BELOW_ZERO: &str = "loss lose lost decreas declin drop fall fell down reduc less lower fewer smaller cheaper shorter \
    negativ minus defici short owe overdra debit outflow spen paid withdr expens cost charge refund discount below under \
    before earlier ago behind differ apart gap shrank shrunk verlust ruckgang weniger sank gesunken fehl unter vor \
    perte baiss moins ecart perdid menos caida diferen perdit meno calo verlies minder";

impl Evidence {
    /// The figure that best supports `claim`, which stands in `line`.
    pub(super) fn supporting(&self, claim: &Figure, line: &str) -> Option<&Seen> {
        let near = stems(&format!("{line} {}", self.request));
        let fitting = self.figures.iter().rev().filter(|seen| self.supports(seen, claim, line));
        fitting.max_by_key(|seen| {
            let is_alike = seen.unit.is_some() && seen.unit == claim.marks.unit;
            (
                seen.sort != Sort::Count,
                seen.material.is_none(),
                is_alike,
                !seen.line.starts_with('#'),
                seen.shares(&near),
            )
        })
    }

    /// A figure with the digits of `claim`, to say how it was really given.
    pub(super) fn resembling(&self, claim: &Figure) -> Option<&Seen> {
        let has_digits =
            |seen: &&Seen| seen.values.iter().any(|value| claim.readings.iter().any(|own| rounds_to(value, own)));
        self.figures.iter().rev().filter(|seen| seen.sort != Sort::Count).find(has_digits)
    }

    fn supports(&self, seen: &Seen, claim: &Figure, line: &str) -> bool {
        let is_money = claim.marks.unit.is_some_and(|unit| unit.is_currency);
        let has_size = |(above, below): (u64, u64)| {
            let scales =
                seen.scales().into_iter().filter(|it| *it > 0 || !is_money || !matches!(seen.scale, Scale::Heading(_)));
            let mut sizes = scales.flat_map(|scale| seen.values.iter().map(move |it| times_ten_to(it.clone(), scale)));
            sizes.any(|size| {
                let size = if above == below { size } else { size * BigDecimal::from(above) / BigDecimal::from(below) };
                // A conversion must be exact, or 100 minutes would be 2 hours.
                let must_be_exact = |own: &BigDecimal| {
                    above != below && !claim.marks.unit.is_some_and(|it| it == Unit::PERCENT) && own.digits() < 2
                };
                claim.sizes().any(|own| if must_be_exact(&own) { own == size } else { rounds_to(&size, &own) })
            })
        };
        self.conversions(seen, claim).into_iter().any(has_size) && has_sign(seen, claim, line)
    }

    /// Each fraction by which the size of `seen` may become that of `claim`. With unlike units there is none.
    fn conversions(&self, seen: &Seen, claim: &Figure) -> Vec<(u64, u64)> {
        let same = |is_so: bool| Vec::from_iter(is_so.then_some((1, 1)));
        let is_named = |unit: Unit| self.units.iter().any(|known| known.may_be(unit) || unit.may_be(*known));
        match (seen.unit, claim.marks.unit, &seen.sort) {
            (Some(Unit::PERCENT), None, _) => vec![(1, 1), (1, 100)],
            (_, None, _) => same(true),
            (_, Some(unit), Sort::Count) => same(!unit.is_currency && unit != Unit::PERCENT),
            (None, Some(Unit::PERCENT), Sort::Share) => vec![(100, 1)],
            (None, Some(Unit::PERCENT), Sort::Stated) => [vec![(100, 1)], same(is_named(Unit::PERCENT))].concat(),
            (None, Some(Unit::PERCENT), _) => vec![(100, 1), (1, 1)],
            (None, Some(unit), Sort::Calculated(units)) if unit.is_currency && !units.is_empty() => {
                // What was converted at a rate is in the currency that the request asks for.
                let is_asked = tokens(&self.request).iter().any(|word| Unit::of(word.text) == Some(unit));
                same(is_asked || units.iter().any(|own| own.may_be(unit) || unit.may_be(*own)))
            }
            (None, Some(unit), _) => same(!unit.is_currency || is_named(unit)),
            (Some(own), Some(unit), _) if own == unit || unit.may_be(own) => same(true),
            (Some(own), Some(unit), _) if own.may_be(unit) => same(self.units.contains(&unit)),
            (Some(own), Some(unit), _) => match own.size().zip(unit.size()) {
                Some(((kind, above), (other, below))) if kind == other => vec![(above, below)],
                _ => same(own.name == "m" && claim.marks.scale == 6 && is_named(unit)),
            },
        }
    }
}

/// Whether `value` is `written` once it is rounded as far.
pub(super) fn rounds_to(value: &BigDecimal, written: &BigDecimal) -> bool {
    let places = written.fractional_digit_count();
    // Any small number would round to nought.
    (*written != 0 || *value == 0 || places > 0)
        && [RoundingMode::HalfUp, RoundingMode::HalfEven]
            .iter()
            .any(|mode| value.with_scale_round(places, *mode) == *written)
}

fn has_sign(seen: &Seen, claim: &Figure, line: &str) -> bool {
    match (seen.is_negative, claim.marks.sign) {
        (Some(true), Sign::Plain) => says_below_zero(line) || seen.values.iter().all(|it| *it == 0),
        (Some(false), Sign::Minus) => says_below_zero(&seen.label),
        _ => true,
    }
}

fn says_below_zero(text: &str) -> bool {
    tokens(&fold(text)).iter().any(|word| {
        BELOW_ZERO.split_whitespace().any(|start| word.text.starts_with(start) && word.text.len() <= start.len() + 4)
    })
}
