//! A fraction of two decimals, so that a quotient loses nothing until it is written.

use std::cmp::Ordering;
use std::fmt;

use bigdecimal::{BigDecimal, One, RoundingMode, Signed, ToPrimitive, Zero};

/// The most digits in an operand, so that `1e999999999` is refused at once.
const MAX_DIGITS: u64 = 1_000;
/// Fractions are not reduced, so their parts may be longer than that.
const MAX_WORKING_DIGITS: u64 = 10 * MAX_DIGITS;
/// Decimal places kept of a quotient that does not end, counted past any leading zeros.
const QUOTIENT_PLACES: i64 = 10;
/// A root is taken in doubles, which are right to this many digits.
const ROOT_DIGITS: u64 = 14;

#[derive(Debug, Clone)]
pub(crate) struct Exact {
    above: BigDecimal,
    /// Always above zero.
    below: BigDecimal,
    is_rounded: bool,
}

/// Digits with a decimal point.
pub(crate) fn number(text: &str) -> Result<BigDecimal, String> {
    if text.len() as u64 > MAX_DIGITS {
        return Err(too_long());
    }
    let value = text
        .parse()
        .map_err(|_| format!("\"{text}\" is not a number. Write digits and a decimal point, as in 1234.50."))?;
    if width(&value) > MAX_DIGITS { Err(too_long()) } else { Ok(value) }
}

fn width(value: &BigDecimal) -> u64 {
    value.digits().max(value.fractional_digit_count().unsigned_abs())
}

fn too_long() -> String {
    format!("Numbers may have at most {MAX_DIGITS} digits.")
}

impl Exact {
    pub(crate) fn of(value: BigDecimal) -> Self {
        Self { above: value, below: BigDecimal::one(), is_rounded: false }
    }

    pub(super) fn whole(value: i64) -> Self {
        Self::of(value.into())
    }

    fn with(&self, other: &Self, above: BigDecimal, below: BigDecimal) -> Result<Self, String> {
        let most = if below.is_one() { MAX_DIGITS } else { MAX_WORKING_DIGITS };
        if width(&above).max(width(&below)) > most {
            return Err(too_long());
        }
        Ok(Self { above, below, is_rounded: self.is_rounded || other.is_rounded })
    }

    pub(super) fn plus(self, other: &Self) -> Result<Self, String> {
        self.with(other, &self.above * &other.below + &other.above * &self.below, &self.below * &other.below)
    }

    pub(super) fn times(&self, other: &Self) -> Result<Self, String> {
        self.with(other, &self.above * &other.above, &self.below * &other.below)
    }

    pub(super) fn over(&self, other: &Self) -> Result<Self, String> {
        if other.above.is_zero() {
            return Err("A number cannot be divided by zero.".into());
        }
        self.with(other, &self.above * &other.below * other.above.signum(), &self.below * other.above.abs())
    }

    pub(super) fn negated(&self) -> Self {
        Self { above: -&self.above, ..self.clone() }
    }

    pub(super) fn abs(&self) -> Self {
        Self { above: self.above.abs(), ..self.clone() }
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        (&self.above * &other.below).cmp(&(&other.above * &self.below))
    }

    pub(super) fn floor(&self) -> Self {
        Self::of(self.decimal().with_scale_round(0, RoundingMode::Floor))
    }

    /// A half goes away from zero, as in a spreadsheet.
    pub(super) fn rounded(&self, places: &Self) -> Result<Self, String> {
        let places = places.small_whole().ok_or("Round to a whole number of places.")?;
        Ok(Self::of(self.decimal().with_scale_round(places.into(), RoundingMode::HalfUp)))
    }

    pub(super) fn to_the(&self, exponent: &Self) -> Result<Self, String> {
        if let Some(count) = exponent.small_whole() {
            let power = (0..count.unsigned_abs()).try_fold(Self::whole(1), |power, _| power.times(self));
            // Thirty years of monthly interest have more digits than anyone wants.
            if let Ok(power) = power {
                return if count < 0 { Self::whole(1).over(&power) } else { Ok(power) };
            }
        }
        let [base, exponent] = [self, exponent].map(|it| it.decimal().to_f64().unwrap_or(f64::NAN));
        match base.powf(exponent) {
            power if power.is_nan() => Err("A root of a negative number has no value.".into()),
            power => {
                let power = BigDecimal::try_from(power).map_err(|_| too_long())?.with_prec(ROOT_DIGITS).normalized();
                Ok(Self { is_rounded: power.digits() + 2 > ROOT_DIGITS, ..Self::of(power) })
            }
        }
    }

    fn small_whole(&self) -> Option<i16> {
        Some(self.decimal()).filter(BigDecimal::is_integer)?.to_i16()
    }

    pub(crate) fn is_rounded(&self) -> bool {
        self.is_rounded
    }

    /// Exact if the quotient ends within a hundred digits.
    pub(crate) fn decimal(&self) -> BigDecimal {
        &self.above / &self.below
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.decimal();
        if !self.is_rounded && &value * &self.below == self.above {
            return f.write_str(&value.normalized().to_plain_string());
        }
        let leading_zeros = (value.fractional_digit_count() - value.digits() as i64).max(0);
        let rounded = value.with_scale_round(QUOTIENT_PLACES + leading_zeros, RoundingMode::HalfUp);
        write!(f, "{} (rounded)", rounded.normalized().to_plain_string())
    }
}
