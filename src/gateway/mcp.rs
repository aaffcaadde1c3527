//! The service as the MCP tool `route_tools`.

use std::io;
use std::sync::Arc;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, Implementation, JsonObject, ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};

use super::service::Service;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// What the user asks for in this turn.
    request: String,
    /// Tool definitions, in any provider's shape.
    tools: Vec<JsonObject>,
    /// The same for each step of a turn.
    turn_id: Option<String>,
    /// The same for each turn of a conversation, whose route then only widens.
    conversation_id: Option<String>,
    /// "enforce", the default, returns the kept tools; "shadow" returns all.
    mode: Option<String>,
    /// The probability from which on a tool stays.
    threshold: Option<f64>,
}

#[derive(Clone)]
pub(super) struct Server(pub(super) Arc<Service>);

#[tool_router]
impl Server {
    /// Select the tools that a turn may need. Definitions are returned unchanged and in order, and none is run.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn route_tools(&self, Parameters(arguments): Parameters<Arguments>) -> Result<CallToolResult, String> {
        let routed = self.0.answer(serde_json::json!(arguments).to_string().as_bytes(), "").await?;
        serde_json::from_str(&routed).map(CallToolResult::structured).map_err(|error| error.to_string())
    }
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let about = Implementation::new("jevex-route", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(about)
    }
}

pub(crate) async fn serve_stdio(service: Arc<Service>) -> io::Result<()> {
    crate::servers::serve(Server(service), rmcp::transport::stdio()).await
}
