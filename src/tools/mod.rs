//! The MCP client: it starts servers, asks what they offer, and makes calls.

pub(crate) mod config;
mod keeper;
mod listing;
mod output;
mod pieces;
mod restrictions;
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

use self::keeper::{Connection, Keeper};
pub(crate) use self::listing::{Hints, Inventory, Offer, ToolInfo};
pub(crate) use self::output::Output;
pub(crate) use self::pieces::pieces;
use self::restrictions::ToolFilter;
pub use self::server::Server;
use crate::base::progress::{Progress, Update};
use crate::base::secrets::Secrets;
use crate::servers::Bundled;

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

/// The servers of an agent, running or not.
pub(crate) struct Connections {
    servers: IndexMap<String, Member>,
    deadlines: Deadlines,
    /// Those of every server, since one may well read another's config.
    secrets: Secrets,
    pub(crate) progress: Option<Progress>,
}

struct Member {
    keeper: Keeper,
    folders: Vec<String>,
    filter: ToolFilter,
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
    /// Nothing starts yet. `secrets` are hidden in whatever a server says, beside the servers' own.
    pub(crate) fn new(servers: IndexMap<String, Server>, deadlines: Deadlines, mut secrets: Secrets) -> Self {
        for declared in servers.values().filter_map(Server::declaration) {
            secrets.join(&declared.secrets);
        }
        let mut members = IndexMap::new();
        for (name, server) in servers {
            let (mut hidden, mut filter) = (secrets.clone(), ToolFilter::default());
            if let Some(declared) = server.declaration() {
                hidden.join(&declared.settings);
                filter = declared.filter.clone();
            }
            let (folders, is_needed) = (server.folders(), server.is_needed);
            members
                .insert(name.clone(), Member { keeper: Keeper::new(name, server, hidden), folders, filter, is_needed });
        }
        Self { servers: members, deadlines, secrets, progress: None }
    }

    /// Starts, side by side, each server that is not running.
    pub(crate) async fn start(&self) {
        join_all(self.servers.values().map(|member| member.keeper.start(self.deadlines.start))).await;
    }

    /// What the servers offer now, and which of them offer nothing.
    pub(crate) async fn inventory(&self) -> (Inventory, Vec<Failure>) {
        let offers = join_all(self.servers.iter().map(|(name, member)| self.offer(name, member))).await;
        let (mut inventory, mut failures) = (Inventory::new(), Vec::new());
        for ((name, member), offer) in self.servers.iter().zip(offers) {
            match offer {
                Ok(offer) => drop(inventory.insert(name.clone(), offer)),
                Err(message) => failures.push(Failure { message, is_fatal: member.is_needed }),
            }
        }
        (inventory, failures)
    }

    async fn offer(&self, name: &str, member: &Member) -> Result<Offer, String> {
        let connection = member.keeper.connection()?;
        let cause = match timeout(self.deadlines.start, listing::offer(&connection.service, member.is_needed)).await {
            Ok(Ok(mut offer)) => {
                for text in offer.tools.iter_mut().map(|tool| &mut tool.description).chain(&mut offer.warnings) {
                    self.secrets.hide(text);
                }
                let names = offer.tools.iter().map(|tool| tool.name.clone());
                let excluded = names.filter(|name| member.filter.excludes(name)).collect();
                return Ok(Offer { folders: member.folders.clone(), excluded, ..offer });
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => late(self.deadlines.start),
        };
        sleep(LAST_WORDS).await;
        let message = connection.stderr.after(format!("the server `{name}` cannot be listed: {cause}"));
        member.keeper.give_up(connection, &message).await;
        Err(message)
    }

    /// Why each server that is down is so.
    pub(crate) fn failures(&self) -> Vec<String> {
        self.servers.values().filter_map(|member| member.keeper.connection().err()).collect()
    }

    /// It changes whenever a server announces that its tools have changed, dies or is started.
    pub(crate) fn revision(&self) -> usize {
        self.servers.values().map(|member| member.keeper.revision()).sum()
    }

    /// Sends a call once. Whatever goes wrong is a failed output, and no output holds a key.
    pub(crate) async fn call(&self, call: &Call) -> Output {
        let (server, tool) = call.action.split_once('.').unwrap_or_default();
        let Some(connection) = self.servers.get(server).and_then(|member| member.keeper.connection().ok()) else {
            return Output::refusal(&format!("the server `{server}` is not running"));
        };
        let mut output = self.send(&connection, (server, tool), call).await;
        if !output.ok {
            output.text = connection.stderr.hidden(&output.text);
        } else if self.secrets.hide(&mut output.text) {
            // Their places in the text have moved.
            output.notes.parts.clear();
        }
        for text in output.sources.iter_mut().chain(output.notes.offers.values_mut().flatten()) {
            self.secrets.hide(text);
        }
        output
    }

    async fn send(
        &self,
        Connection { service, stderr }: &Connection,
        (server, tool): (&str, &str),
        call: &Call,
    ) -> Output {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(call.arguments.clone());
        let (mut sent, mut progress) =
            (std::pin::pin!(service.call_tool_once(request)), service.service().progress.subscribe());
        // A first pass over a large folder may take long. Its deadline counts from the last file that was read.
        let reply = loop {
            tokio::select! {
                reply = timeout(self.deadlines.call, &mut sent) => break reply,
                Ok(()) = progress.changed(), if Bundled::Documents.has(&call.action) => {
                    let (done, total) = *progress.borrow();
                    if let Some(show) = self.progress.as_ref().filter(|_| total > 0) {
                        show(Update::Files { done, total });
                    }
                }
            }
        };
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
        Output { text: stderr.after(format!("the server `{server}` failed: {cause}")), ..Output::default() }
    }

    /// Stops every server, and waits until its process is gone.
    pub(crate) async fn close(&self) {
        join_all(self.servers.values().map(|member| member.keeper.close())).await;
    }
}

fn late(deadline: Duration) -> String {
    format!("no reply within {} s", deadline.as_secs_f64())
}
