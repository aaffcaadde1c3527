//! Exact decimal arithmetic.

use std::borrow::Cow;
use std::sync::LazyLock;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema, Schema, SchemaGenerator, json_schema};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;

use super::{Bundled, introduction};
use crate::text::formula::{self, Formula, Function};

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
    fn exact(&self) -> Result<Formula, String> {
        match self {
            Self::Number(number) => formula::number(&number.to_string()),
            Self::Text(text) => formula::number(text.trim()),
        }
        .map(Formula::of)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Written {
    /// Numbers, + - * / ^, brackets, and sum, avg, median, min, max, abs, round, floor, ceil or sqrt.
    formula: String,
}

#[derive(Deserialize, JsonSchema)]
struct Values {
    /// The numbers.
    #[schemars(length(min = 1))]
    values: Vec<Operand>,
}

impl Values {
    fn exact(&self) -> Result<Vec<Formula>, String> {
        if self.values.is_empty() {
            return Err("Give at least one number.".into());
        }
        self.values.iter().map(Operand::exact).collect()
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
    /// Work out a formula exactly, such as (840 - 700) / 700 * 100.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn calculate(&self, Parameters(written): Parameters<Written>) -> Result<String, String> {
        worked_out(&Formula::parse(&written.formula)?)
    }

    /// Add numbers exactly.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn add(&self, Parameters(values): Parameters<Values>) -> Result<String, String> {
        worked_out(&Formula::Call(Function::Sum, values.exact()?))
    }

    /// Subtract b from a exactly.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn subtract(&self, Parameters(pair): Parameters<Pair>) -> Result<String, String> {
        worked_out(&Formula::Sum(vec![(false, pair.a.exact()?), (true, pair.b.exact()?)]))
    }

    /// Multiply numbers exactly.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn multiply(&self, Parameters(values): Parameters<Values>) -> Result<String, String> {
        worked_out(&Formula::Product(values.exact()?.into_iter().map(|factor| (false, factor)).collect()))
    }

    /// Divide a by b.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn divide(&self, Parameters(pair): Parameters<Pair>) -> Result<String, String> {
        worked_out(&Formula::Product(vec![(false, pair.a.exact()?), (true, pair.b.exact()?)]))
    }

    /// Give the arithmetic mean of numbers.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn mean(&self, Parameters(values): Parameters<Values>) -> Result<String, String> {
        worked_out(&Formula::Call(Function::Mean, values.exact()?))
    }
}

static TOOLS: LazyLock<ToolRouter<Math>> = LazyLock::new(Math::tool_router);

#[tool_handler(router = TOOLS)]
impl ServerHandler for Math {
    fn get_info(&self) -> ServerConfig {
        introduction(Bundled::Math, ServerCapabilities::builder().enable_tools().build())
    }
}

fn worked_out(formula: &Formula) -> Result<String, String> {
    Ok(formula.value()?.to_string())
}
