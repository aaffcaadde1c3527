//! The MCP client: it starts servers, asks what they offer, and makes calls.

pub(crate) mod config;
mod listing;
mod output;
mod pieces;
mod server;
mod stderr;

use std::time::Duration;

use futures::future::join_all;
use indexmap::IndexMap;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ErrorCode, ProtocolVersion, ServerPeerInfo};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::{sleep, timeout};

pub(crate) use self::listing::{Hints, Inventory, Offer, ToolInfo};
pub(crate) use self::output::Output;
pub(crate) use self::pieces::pieces;
pub use self::server::Server;
use self::server::Service;
use self::stderr::Tail;

/// Time for what a server wrote last to come through its pipes.
const LAST_WORDS: Duration = Duration::from_millis(50);
/// Time for an announcement of new tools that follows its reply.
const ANNOUNCEMENT: Duration = Duration::from_millis(3);

/// The errors that say that a call did not run. After any other, it may have.
const REFUSALS: [ErrorCode; 3] = [ErrorCode::INVALID_REQUEST, ErrorCode::METHOD_NOT_FOUND, ErrorCode::INVALID_PARAMS];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Deadlines {
    /// For a server to start, and again to list its tools.
    pub(crate) start: Duration,
    pub(crate) call: Duration,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { start: Duration::from_secs(30), call: Duration::from_secs(60) }
    }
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

/// Running servers, and what became of the others.
pub(crate) struct Connections {
    running: IndexMap<String, Connection>,
    failures: Vec<Failure>,
    deadlines: Deadlines,
}

struct Connection {
    service: Service,
    stderr: Tail,
    folders: Vec<String>,
    is_needed: bool,
}

/// A server that serves nothing.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) message: String,
    /// Whether no run may go on without it.
    pub(crate) is_fatal: bool,
}

impl Connections {
    /// Starts the servers side by side.
    pub(crate) async fn start(servers: IndexMap<String, Server>, deadlines: Deadlines) -> Self {
        let start = async |(name, server): (String, Server)| {
            let (stderr, folders, is_needed) = (Tail::hiding(server.secrets()), server.folders(), server.is_needed);
            let cause = match timeout(deadlines.start, server.connect(&stderr)).await {
                Ok(Ok(service)) => return Ok((name, Connection { service, stderr, folders, is_needed })),
                Ok(Err(cause)) => cause,
                Err(_) => late(deadlines.start),
            };
            sleep(LAST_WORDS).await;
            Err(Failure {
                message: stderr.after(format!("the server `{name}` did not start: {cause}")),
                is_fatal: is_needed,
            })
        };
        let mut all = Self { running: IndexMap::new(), failures: Vec::new(), deadlines };
        for result in join_all(servers.into_iter().map(start)).await {
            match result {
                Ok(connection) => all.running.extend([connection]),
                Err(failure) => all.failures.push(failure),
            }
        }
        all
    }

    /// What the servers offer now, and which of them offer nothing.
    pub(crate) async fn inventory(&self) -> (Inventory, Vec<Failure>) {
        let offers = self.running.iter().map(|(name, connection)| async move {
            let cause =
                match timeout(self.deadlines.start, listing::offer(&connection.service, connection.is_needed)).await {
                    Ok(Ok(offer)) => return Ok((name.clone(), Offer { folders: connection.folders.clone(), ..offer })),
                    Ok(Err(error)) => error.to_string(),
                    Err(_) => late(self.deadlines.start),
                };
            sleep(LAST_WORDS).await;
            let message = connection.stderr.after(format!("the server `{name}` cannot be listed: {cause}"));
            Err(Failure { message, is_fatal: connection.is_needed })
        });
        let (mut inventory, mut failures) = (Inventory::new(), self.failures.clone());
        for result in join_all(offers).await {
            match result {
                Ok(offer) => inventory.extend([offer]),
                Err(failure) => failures.push(failure),
            }
        }
        (inventory, failures)
    }

    /// Whether a server did not start.
    pub(crate) fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    /// It grows whenever a server announces that its tools have changed.
    pub(crate) fn revision(&self) -> usize {
        self.running.values().map(|connection| connection.service.service().changes()).sum()
    }

    /// Sends a call once. Whatever goes wrong is a failed output.
    pub(crate) async fn call(&self, call: &Call) -> Output {
        let failed = |text| Output { text, ..Output::default() };
        let (server, tool) = call.action.split_once('.').unwrap_or_default();
        let Some(Connection { service, stderr, .. }) = self.running.get(server) else {
            return failed(format!("there is no tool named {}", call.action));
        };
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(call.arguments.clone());
        let reply = timeout(self.deadlines.call, service.call_tool_once(request)).await;
        let may_change = |info: &ServerPeerInfo| info.capabilities.tools.as_ref()?.list_changed;
        match service.peer_info().filter(|info| may_change(info) == Some(true)) {
            // Such a server announces changes only to a subscriber, so its tools are listed again.
            Some(info) if info.protocol_version >= ProtocolVersion::NO_INITIALIZE => service.service().count_change(),
            Some(_) => sleep(ANNOUNCEMENT).await,
            None => {}
        }
        let cause = match reply {
            Ok(Ok(CallToolResponse::Complete(result))) => return result.into(),
            Ok(Ok(_)) => "it asked for more input, which an approved call cannot take".to_owned(),
            Ok(Err(ServiceError::McpError(error))) if REFUSALS.contains(&error.code) => {
                return Output::refusal(&error.message);
            }
            Ok(Err(ServiceError::ResponseTooLarge { max_line_length })) => {
                format!("its reply is larger than the limit of {} MB", max_line_length >> 20)
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => late(self.deadlines.call),
        };
        sleep(LAST_WORDS).await;
        failed(stderr.after(format!("the server `{server}` failed: {cause}")))
    }

    /// Stops every server, and waits until its process is gone.
    pub(crate) async fn close(self) {
        join_all(self.running.into_values().map(|connection| connection.service.cancel())).await;
    }
}

fn late(deadline: Duration) -> String {
    format!("no reply within {} s", deadline.as_secs_f64())
}
