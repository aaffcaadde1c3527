//! The MCP client: it starts servers, asks what they offer, and makes calls.

mod server;

use std::time::Duration;

use futures::future::{join_all, try_join_all};
use indexmap::IndexMap;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ResourceContents};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::timeout;

pub use self::server::Server;
use self::server::{Service, Tail};

const START_DEADLINE: Duration = Duration::from_secs(30);
const CALL_DEADLINE: Duration = Duration::from_secs(60);

/// What each server offers, by its name.
pub(crate) type Inventory = IndexMap<String, Offer>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) tools: Vec<ToolInfo>,
    pub(crate) resources: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ToolInfo {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Value,
}

/// One exact call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    /// `SERVER.TOOL`.
    pub(crate) action: String,
    pub(crate) arguments: Map<String, Value>,
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let arguments = self.arguments.iter().map(|(name, value)| format!("{name}={value}"));
        write!(f, "{}({})", self.action, arguments.collect::<Vec<_>>().join(", "))
    }
}

/// How a call came out.
#[derive(Debug, Clone, Default)]
pub(crate) struct Output {
    pub(crate) ok: bool,
    /// The result or the error.
    pub(crate) text: String,
    /// The names of the resources that the result links to.
    pub(crate) sources: Vec<String>,
    /// Whether the tool itself wrote the text. Our own words for a failure name the server.
    pub(crate) from_tool: bool,
}

/// Running servers.
pub(crate) struct Connections(IndexMap<String, Connection>);

struct Connection {
    service: Service,
    stderr: Tail,
}

impl Connections {
    /// Starts the servers side by side.
    pub(crate) async fn start(servers: IndexMap<String, Server>) -> Result<Self, String> {
        let start = async |(name, server): (String, Server)| {
            let stderr = Tail::default();
            let cause = match timeout(START_DEADLINE, server.connect(&stderr)).await {
                Ok(Ok(service)) => return Ok((name, Connection { service, stderr })),
                Ok(Err(cause)) => cause,
                Err(_) => late(START_DEADLINE),
            };
            // Its last words may still be in the pipe.
            tokio::time::sleep(Duration::from_millis(50)).await;
            Err(stderr.after(format!("the server `{name}` did not start: {cause}")))
        };
        let (mut started, mut failure) = (Self(IndexMap::new()), None);
        for result in join_all(servers.into_iter().map(start)).await {
            match result {
                Ok(connection) => started.0.extend([connection]),
                Err(cause) => failure = failure.or(Some(cause)),
            }
        }
        let Some(cause) = failure else { return Ok(started) };
        started.close().await;
        Err(cause)
    }

    pub(crate) async fn inventory(&self) -> Result<Inventory, String> {
        let offers = self.0.iter().map(|(name, connection)| async move {
            let cause = match timeout(START_DEADLINE, connection.offer()).await {
                Ok(Ok(offer)) => return Ok((name.clone(), offer)),
                Ok(Err(error)) => error.to_string(),
                Err(_) => late(START_DEADLINE),
            };
            Err(connection.stderr.after(format!("the server `{name}` cannot be listed: {cause}")))
        });
        Ok(try_join_all(offers).await?.into_iter().collect())
    }

    /// Sends a call once. Whatever goes wrong is a failed output.
    pub(crate) async fn call(&self, call: &Call) -> Output {
        let failed = |text| Output { text, ..Output::default() };
        let (server, tool) = call.action.split_once('.').unwrap_or_default();
        let Some(Connection { service, stderr }) = self.0.get(server) else {
            return failed(format!("there is no tool named {}", call.action));
        };
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(call.arguments.clone());
        let cause = match timeout(CALL_DEADLINE, service.call_tool_once(request)).await {
            Ok(Ok(CallToolResponse::Complete(result))) => return output(result),
            Ok(Ok(_)) => "it asked for more input, which an approved call cannot take".to_owned(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => late(CALL_DEADLINE),
        };
        failed(stderr.after(format!("the server `{server}` failed: {cause}")))
    }

    /// Stops every server, and waits until its process is gone.
    pub(crate) async fn close(self) {
        join_all(self.0.into_values().map(|connection| connection.service.cancel())).await;
    }
}

impl Connection {
    async fn offer(&self) -> Result<Offer, rmcp::ServiceError> {
        let mut offer = Offer::default();
        let capabilities = self.service.peer_info().map(|info| info.capabilities.clone());
        for tool in self.service.list_all_tools().await? {
            offer.tools.push(ToolInfo {
                name: tool.name.to_string(),
                description: tool.description.as_deref().unwrap_or_default().to_owned(),
                schema: tool.schema_as_json_value(),
            });
        }
        if capabilities.is_some_and(|capabilities| capabilities.resources.is_some()) {
            let resources = self.service.list_all_resources().await?;
            offer.resources = resources.into_iter().map(|resource| resource.name).collect();
        }
        Ok(offer)
    }
}

fn late(deadline: Duration) -> String {
    format!("no reply within {} s", deadline.as_secs())
}

fn output(result: CallToolResult) -> Output {
    let (mut parts, mut sources) = (Vec::new(), Vec::new());
    for block in result.content {
        match block {
            ContentBlock::Text(text) => parts.push(text.text),
            ContentBlock::ResourceLink(link) => sources.push(link.name),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => parts.push(text),
                _ => parts.push("[binary content]".into()),
            },
            _ => parts.push("[binary content]".into()),
        }
    }
    if let Some(structured) = result.structured_content {
        let repeats = |part: &String| serde_json::from_str::<Value>(part).is_ok_and(|v| v == structured);
        if !parts.iter().any(repeats) {
            parts.push(structured.to_string());
        }
    }
    Output { ok: result.is_error != Some(true), text: parts.join("\n"), sources, from_tool: true }
}
