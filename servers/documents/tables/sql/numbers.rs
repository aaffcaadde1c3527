//! The database stores doubles, which keep any decimal of 15 digits. Arithmetic is done on those decimals.

use bigdecimal::{BigDecimal, ToPrimitive};
use rusqlite::types::{Assign, ToSql, ValueRef};

const EXACT_BELOW: f64 = 1e15;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Stored {
    Whole(i64),
    Double(f64),
}

impl ToSql for Stored {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Whole(number) => number.to_sql(place),
            Self::Double(number) => number.to_sql(place),
        }
    }
}

/// With whether [`decimal`] gives the same number back.
pub(super) fn stored(number: &BigDecimal) -> (Stored, bool) {
    let (digits, places) = number.as_bigint_and_scale();
    match (digits.to_i64(), u32::try_from(places).ok().and_then(|places| 10_i64.checked_pow(places))) {
        (Some(digits), Some(power)) if digits % power == 0 => return (Stored::Whole(digits / power), true),
        (Some(digits), Some(power)) if (digits as f64).abs() < EXACT_BELOW => {
            return (Stored::Double(digits as f64 / power as f64), true);
        }
        _ => {}
    }
    if let Some(whole) = number.is_integer().then(|| number.to_i64()).flatten() {
        return (Stored::Whole(whole), true);
    }
    let double = number.to_scientific_notation().parse().unwrap_or(f64::NAN);
    (Stored::Double(double), decimal(ValueRef::Real(double)).as_ref() == Some(number))
}

/// The shortest decimal that is stored so.
pub(super) fn decimal(value: ValueRef) -> Option<BigDecimal> {
    match value {
        ValueRef::Integer(whole) => Some(whole.into()),
        // Most are amounts of money, and printing is slow.
        ValueRef::Real(double) => match (double * 100.0).round() {
            cents if cents.abs() < EXACT_BELOW && cents / 100.0 == double => {
                Some(BigDecimal::new((cents as i64).into(), 2))
            }
            _ => format!("{double:e}").parse().ok(),
        },
        _ => None,
    }
}
