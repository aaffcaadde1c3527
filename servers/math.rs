//! Exact decimal arithmetic.

use std::borrow::Cow;

use bigdecimal::{BigDecimal, One, RoundingMode, Zero};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema, Schema, SchemaGenerator, json_schema};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;

use super::{Bundled, introduction};

/// The most digits in an operand or a result, so that `1e999999999` is refused at once.
const MAX_DIGITS: u64 = 1_000;
/// Decimal places kept of a quotient that does not end, counted past any leading zeros.
const QUOTIENT_PLACES: i64 = 10;

/// A JSON number, or a string for one that a double would spoil.
#[derive(Deserialize)]
#[serde(untagged)]
enum Operand {
    Number(serde_json::Number),
    Text(String),
}

impl JsonSchema for Operand {
    fn schema_name() -> Cow<'static, str> {
        "Operand".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["number", "string"] })
    }
}

impl Operand {
    fn exact(&self) -> Result<BigDecimal, String> {
        let text = match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.trim().to_owned(),
        };
        if text.len() as u64 > MAX_DIGITS {
            return Err(too_long());
        }
        let value = text
            .parse()
            .map_err(|_| format!("\"{text}\" is not a number. Write digits and a decimal point, as in 1234.50."))?;
        bounded(value)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Values {
    /// The numbers.
    #[schemars(length(min = 1))]
    values: Vec<Operand>,
}

impl Values {
    fn fold(
        &self,
        start: BigDecimal,
        step: impl Fn(BigDecimal, BigDecimal) -> BigDecimal,
    ) -> Result<BigDecimal, String> {
        if self.values.is_empty() {
            return Err("Give at least one number.".into());
        }
        self.values.iter().try_fold(start, |total, value| bounded(step(total, value.exact()?)))
    }

    fn sum(&self) -> Result<BigDecimal, String> {
        self.fold(BigDecimal::zero(), |total, value| total + value)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Pair {
    /// The first number.
    a: Operand,
    /// The second number.
    b: Operand,
}

#[derive(Clone)]
pub(super) struct Math;

#[tool_router]
impl Math {
    /// Add numbers exactly.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn add(&self, Parameters(values): Parameters<Values>) -> Result<String, String> {
        Ok(plain(&values.sum()?))
    }

    /// Subtract b from a exactly.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn subtract(&self, Parameters(pair): Parameters<Pair>) -> Result<String, String> {
        Ok(plain(&(pair.a.exact()? - pair.b.exact()?)))
    }

    /// Multiply numbers exactly.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn multiply(&self, Parameters(values): Parameters<Values>) -> Result<String, String> {
        Ok(plain(&values.fold(BigDecimal::one(), |total, value| total * value)?))
    }

    /// Divide a by b.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn divide(&self, Parameters(pair): Parameters<Pair>) -> Result<String, String> {
        quotient(&pair.a.exact()?, &pair.b.exact()?)
    }

    /// Give the arithmetic mean of numbers.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn mean(&self, Parameters(values): Parameters<Values>) -> Result<String, String> {
        quotient(&values.sum()?, &BigDecimal::from(values.values.len() as u64))
    }
}

#[tool_handler]
impl ServerHandler for Math {
    fn get_info(&self) -> ServerConfig {
        introduction(Bundled::Math, ServerCapabilities::builder().enable_tools().build())
    }
}

fn quotient(dividend: &BigDecimal, divisor: &BigDecimal) -> Result<String, String> {
    if divisor.is_zero() {
        return Err("A number cannot be divided by zero.".into());
    }
    let value = dividend / divisor;
    if &value * divisor == *dividend {
        return Ok(plain(&value));
    }
    let leading_zeros = (value.fractional_digit_count() - value.digits() as i64).max(0);
    let rounded = value.with_scale_round(QUOTIENT_PLACES + leading_zeros, RoundingMode::HalfUp);
    Ok(format!("{} (rounded)", plain(&rounded)))
}

fn bounded(value: BigDecimal) -> Result<BigDecimal, String> {
    let widest = value.digits().max(value.fractional_digit_count().unsigned_abs());
    if widest > MAX_DIGITS { Err(too_long()) } else { Ok(value) }
}

fn too_long() -> String {
    format!("Numbers may have at most {MAX_DIGITS} digits.")
}

fn plain(value: &BigDecimal) -> String {
    value.normalized().to_plain_string()
}
