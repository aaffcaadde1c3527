//! Whether a figure of an answer says what a figure of the evidence says: in size, sign and unit.

use bigdecimal::{BigDecimal, RoundingMode};

use super::Evidence;
use super::seen::{Scale, Seen, Sort, stems};
use super::signs::says_below_zero;
use crate::text::figures::{Figure, Sign, Unit, times_ten_to};
use crate::text::fold;

const HEDGES: [&str; 13] = [
    "about",
    "around",
    "roughly",
    "approximately",
    "approx.",
    "nearly",
    "almost",
    "~",
    "≈",
    "ca.",
    "etwa",
    "rund",
    "environ",
];

/// A figure of an answer.
pub(super) struct Claim<'a> {
    /// With the unit that a heading gives it.
    figure: Figure,
    /// Each size that it may mean.
    sizes: Vec<BigDecimal>,
    /// Whether it has a scale of its own or from a heading.
    is_scaled: bool,
    label: String,
    /// The text that leads up to it, and the rest of its sentence.
    around: [&'a str; 2],
}

impl<'a> Claim<'a> {
    pub(super) fn new((mut figure, read): (Figure, Seen), text: &'a str) -> Self {
        let before = text[..figure.span.start].rsplit(". ").next().unwrap_or_default();
        let after =
            text[figure.span.end..].split(['\n', ';']).next().and_then(|it| it.split(". ").next()).unwrap_or_default();
        let scales = if let Scale::Heading(scale) = read.scale { vec![scale] } else { read.scales() };
        let mut sizes: Vec<_> =
            scales.iter().flat_map(|scale| figure.readings.iter().map(|it| times_ten_to(it.clone(), *scale))).collect();
        // After "about", the last zeros of 2,700 say nothing.
        let lead = before.split_whitespace().rev().take(2).map(|word| fold(word.trim_end_matches(['$', '€', '£'])));
        if lead.into_iter().any(|word| HEDGES.contains(&&*word)) {
            sizes.extend(sizes.clone().into_iter().map(|it| it.normalized()).filter(|it| it.digits() > 1));
        }
        figure.marks.unit = read.unit;
        Self { figure, sizes, is_scaled: read.scale != Scale::None, label: read.label, around: [before, after] }
    }

    pub(super) fn figure(&self) -> &Figure {
        &self.figure
    }

    fn has_sign_of(&self, seen: &Seen) -> bool {
        match (seen.is_negative, self.figure.marks.sign) {
            (Some(true), Sign::Plain) => {
                says_below_zero(self.around[0], self.around[1]) || seen.values.iter().all(|it| *it == 0)
            }
            (Some(false), Sign::Minus) => seen.sort == Sort::Stated && says_below_zero(&seen.label, ""),
            _ => true,
        }
    }
}

impl Evidence {
    /// The figure that best supports `claim`. One that shares only its digits gives way to one that needs no source.
    pub(super) fn supporting(&self, claim: &Claim) -> Option<&Seen> {
        let (near, asked) = (stems(&claim.label), stems(&self.request));
        let fitting = self.figures.iter().rev().filter(|seen| self.supports(seen, claim));
        fitting.max_by_key(|seen| {
            let (is_alike, shared) = (
                seen.unit.is_some() && seen.unit == claim.figure.marks.unit,
                (seen.shares(&near), seen.shares(&asked)),
            );
            let is_related = seen.sort != Sort::Count && (is_alike || shared != (0, 0));
            (
                is_related,
                seen.material.is_none() || seen.line.is_empty(),
                seen.sort != Sort::Count,
                is_alike,
                !seen.line.starts_with('#'),
                shared,
            )
        })
    }

    /// A figure with the digits of `claim`, to say how it was really given.
    pub(super) fn resembling(&self, claim: &Figure) -> Option<&Seen> {
        let has_digits =
            |seen: &&Seen| seen.values.iter().any(|value| claim.readings.iter().any(|own| rounds_to(value, own)));
        self.figures.iter().rev().filter(|seen| seen.sort != Sort::Count).find(has_digits)
    }

    fn supports(&self, seen: &Seen, claim: &Claim) -> bool {
        let unit = claim.figure.marks.unit;
        let needs_scale =
            matches!(seen.scale, Scale::Heading(_)) && (claim.is_scaled || unit.is_some_and(|it| it.is_currency));
        let has_size = |(above, below): (u64, u64)| {
            let scales = seen.scales().into_iter().filter(|it| *it > 0 || !needs_scale);
            let mut sizes = scales.flat_map(|scale| seen.values.iter().map(move |it| times_ten_to(it.clone(), scale)));
            sizes.any(|size| {
                let size = if above == below { size } else { size * BigDecimal::from(above) / BigDecimal::from(below) };
                // A conversion must be exact, or 100 minutes would be 2 hours.
                let must_be_exact =
                    |own: &BigDecimal| above != below && unit != Some(Unit::PERCENT) && own.digits() < 2;
                claim.sizes.iter().any(|own| if must_be_exact(own) { *own == size } else { rounds_to(&size, own) })
            })
        };
        self.conversions(seen, &claim.figure).into_iter().any(has_size) && claim.has_sign_of(seen)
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
                // What was converted at a rate is in another currency that the material names.
                let is_rated = self
                    .figures
                    .iter()
                    .any(|it| it.unit == Some(unit) || it.line.contains(unit.name) && it.material.is_some());
                same(is_rated || units.iter().any(|own| own.may_be(unit) || unit.may_be(*own)))
            }
            (None, Some(unit), _) => same(!unit.is_currency || is_named(unit)),
            (Some(own), Some(Unit { name: "cent", .. }), _) if own.is_currency => vec![(100, 1)],
            (Some(Unit { name: "cent", .. }), Some(unit), _) if unit.is_currency => vec![(1, 100)],
            (Some(own), Some(unit), _) if own == unit || unit.may_be(own) => same(true),
            (Some(own), Some(unit), _) if own.may_be(unit) => same(own.name == "pound" || self.units.contains(&unit)),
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
