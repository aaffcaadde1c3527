//! The digits of a number, before anyone knows which mark is the decimal one.

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;

pub(super) const GROUP_MARKS: &str = ".,'’ \u{a0}\u{202f}\u{2009}";
/// More digits than this are no number that a person wrote.
const LONGEST: usize = 1_100;
/// This many digits fit a machine word.
const SHORT: usize = 18;

/// `1,234.50`, `1.234,50`, `1 234,50`, `1'234.50`, `12,34,567` or `1.5E+06`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Digits<'a>(pub(super) &'a str);

/// The digits under one decimal mark.
struct Reading<'a> {
    /// Without any exponent.
    written: &'a str,
    /// Their value without the marks, if there are few.
    short: Option<u64>,
    places: i64,
}

impl<'a> Digits<'a> {
    /// With the precision of its spelling. `None` if the digits make no sense with this decimal `mark`.
    pub(crate) fn value(self, mark: char) -> Option<BigDecimal> {
        let Reading { written, short, places } = self.read(mark)?;
        let long = || written.replace(|c: char| !c.is_ascii_digit(), "").parse().ok();
        Some(BigDecimal::new(short.map(BigInt::from).or_else(long)?, places))
    }

    /// Nearly the value, and its decimal places. It is much quicker than the exact one.
    pub(crate) fn estimate(self, mark: char) -> Option<(f64, i64)> {
        let Reading { short, places, .. } = self.read(mark)?;
        Some((short? as f64 / 10_f64.powi(places as i32), places))
    }

    /// The decimal mark, if only one of the two makes sense.
    pub(crate) fn mark(self) -> Option<char> {
        match (self.read('.'), self.read(',')) {
            (Some(_), None) => Some('.'),
            (None, Some(_)) => Some(','),
            _ => None,
        }
    }

    pub(crate) fn depends_on_mark(self) -> bool {
        self.0.contains(['.', ','])
    }

    pub(super) fn make_sense(self) -> bool {
        self.read('.').is_some() || self.read(',').is_some()
    }

    fn read(self, mark: char) -> Option<Reading<'a>> {
        let (mut short, mut count, mut group) = (0_u64, 0, 0);
        let (mut written, mut places, mut grouped_by, mut exponent) = (self.0, None, None, 0);
        for (at, c) in self.0.char_indices() {
            if let Some(digit) = c.to_digit(10) {
                (short, count) = (short.wrapping_mul(10).wrapping_add(digit.into()), count + 1);
                *places.as_mut().unwrap_or(&mut group) += 1;
            } else if c == mark && places.is_none() {
                places = Some(0);
            } else if places.is_none() && GROUP_MARKS.contains(c) && !self.0.starts_with('0') {
                // Two digits make an inner group in India.
                let least = if grouped_by.is_some() { 2 } else { 1 };
                ((least..=3).contains(&group) && *grouped_by.get_or_insert(c) == c).then_some(())?;
                group = 0;
            } else if matches!(self.0.as_bytes()[at..], [b'e' | b'E', b'+' | b'-', ..]) && grouped_by.is_none() {
                // Programs write the sign. Without it, 12E4 is more likely a code.
                (written, exponent) = (&self.0[..at], self.0[at + 1..].parse::<i8>().ok()?);
                break;
            } else {
                return None;
            }
        }
        ((grouped_by.is_none() || group == 3) && (1..=LONGEST).contains(&count)).then_some(())?;
        let places = places.unwrap_or(0_i64) - i64::from(exponent);
        Some(Reading { written, short: (count <= SHORT).then_some(short), places })
    }
}
