//! The MCP client: it starts servers, asks what they offer, and makes calls.

mod client;
pub(crate) mod config;
mod inquiry;
pub(crate) mod json;
mod keeper;
mod listing;
pub(crate) mod login;
mod mending;
mod output;
mod pieces;
pub(crate) mod recording;
mod restrictions;
mod server;
mod stderr;

use std::time::Duration;

use futures::future::join_all;
use indexmap::IndexMap;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, ErrorCode, ProtocolVersion, ServerPeerInfo};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::{sleep, timeout};

pub(crate) use self::inquiry::Asker;
pub use self::inquiry::Inquiry;
use self::keeper::{Connection, Keeper};
pub(crate) use self::listing::{Hints, Inventory, Offer, ToolInfo};
pub(crate) use self::output::Output;
pub(crate) use self::pieces::pieces;
use self::recording::Playback;
use self::server::Declared;
pub use self::server::Server;
use crate::base::progress::{Progress, Update};
use crate::base::secrets::Secrets;
use crate::servers::Bundled;
use crate::text::{fill, shorten};

/// Time for what a server wrote last to come through its pipes.
const LAST_WORDS: Duration = Duration::from_millis(50);
/// Time for an announcement of new tools that follows its reply.
const ANNOUNCEMENT: Duration = Duration::from_millis(3);
const QUESTION_BYTES: usize = 300;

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

/// One call of a set, with the name that its server gives to what it is about.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) call: Call,
}

/// The servers of an agent, running or not.
pub(crate) struct Connections {
    servers: IndexMap<String, Member>,
    deadlines: Deadlines,
    /// Those of every server, since one may well read another's config.
    secrets: Secrets,
    pub(crate) progress: Option<Progress>,
    /// What to tell a user whose `{server}` wants a login.
    pub(crate) login_advice: String,
    pub(crate) playback: Playback,
}

struct Member {
    keeper: Keeper,
    folders: Vec<String>,
    declared: Option<Declared>,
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
            let (mut hidden, declared) = (secrets.clone(), server.declaration().cloned());
            if let Some(declared) = &declared {
                hidden.join(&declared.settings);
            }
            let (folders, is_needed) = (server.folders(), server.is_needed);
            members.insert(
                name.clone(),
                Member { keeper: Keeper::new(name, server, hidden), folders, declared, is_needed },
            );
        }
        Self {
            servers: members,
            deadlines,
            secrets,
            progress: None,
            login_advice: String::new(),
            playback: Playback::default(),
        }
    }

    /// Starts, side by side, each server that is not running.
    pub(crate) async fn start(&self) {
        join_all(self.servers.values().map(|member| member.keeper.start(self.deadlines.start))).await;
    }

    /// What the servers offer now, and which of them offer nothing.
    pub(crate) async fn inventory(&self) -> (Inventory, Vec<Failure>) {
        let offers = join_all(self.servers.iter().map(|(name, member)| self.offer(name, member))).await;
        let (mut inventory, mut failures) = (self.playback.recording.servers.clone(), Vec::new());
        for ((name, member), offer) in self.servers.iter().zip(offers) {
            match offer {
                Ok(offer) => drop(inventory.insert(name.clone(), offer)),
                Err(message) => {
                    failures.push(Failure { message: self.advised(name, message), is_fatal: member.is_needed })
                }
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
                let excluded = names.filter(|name| member.declared.iter().any(|it| it.filter.excludes(name))).collect();
                return Ok(Offer { folders: member.folders.clone(), excluded, ..offer });
            }
            Ok(Err(error)) => member.turned_away(&error).unwrap_or_else(|| error.to_string()),
            Err(_) => late(self.deadlines.start),
        };
        sleep(LAST_WORDS).await;
        let message = connection.stderr.after(format!("the server `{name}` cannot be listed: {cause}"));
        member.keeper.give_up(connection, &message).await;
        Err(message)
    }

    /// Why each server that is down is so.
    pub(crate) fn failures(&self) -> Vec<String> {
        self.servers.iter().filter_map(|(name, it)| Some(self.advised(name, it.keeper.connection().err()?))).collect()
    }

    fn advised(&self, server: &str, message: String) -> String {
        match message.ends_with(login::WANTED) && !self.login_advice.is_empty() {
            true => format!(
                "{message}. {}",
                fill(&self.login_advice, &[("server", &shlex::try_quote(server).unwrap_or_default())])
            ),
            false => message,
        }
    }

    /// It changes whenever a server announces that its tools have changed, dies or is started.
    pub(crate) fn revision(&self) -> usize {
        self.servers.values().map(|member| member.keeper.revision()).sum()
    }

    /// Sends a call once. Whatever goes wrong is a failed output, and no output holds a key.
    /// Without an `asker`, the server's questions are declined.
    pub(crate) async fn call(&self, call: &Call, asker: Option<&Asker>) -> Output {
        if let Some(recorded) = self.playback.reply(call) {
            return recorded;
        }
        let (server, tool) = call.action.split_once('.').unwrap_or_default();
        let Some(connection) = self.servers.get(server).and_then(|member| member.keeper.connection().ok()) else {
            return Output::refusal(&format!("the server `{server}` is not running"));
        };
        let mut unanswered = None;
        let mut output = self.send(&connection, (server, tool), call, (asker, &mut unanswered)).await;
        if let Some(question) = unanswered {
            output.text += &format!("\n[The server asked the user, and got no answer: {question}]");
            output.is_unanswered = true;
        }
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
        (asker, unanswered): (Option<&Asker>, &mut Option<String>),
    ) -> Output {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(call.arguments.clone());
        let (mut questions, mut progress) = (service.service().questions(), service.service().progress.subscribe());
        let mut sent = std::pin::pin!(service.call_tool(request));
        // The deadline counts from the last sign of life, and the run has its own.
        let reply = loop {
            tokio::select! {
                biased;
                Some((mut inquiry, back)) = questions.recv() => {
                    inquiry.server = server.to_owned();
                    self.secrets.hide(&mut inquiry.message);
                    let question = shorten(&inquiry.message, QUESTION_BYTES);
                    let mut answer = None;
                    if let Some(asker) = asker.filter(|_| !back.is_closed()) {
                        answer = inquiry.put(asker).await;
                    }
                    *unanswered = unanswered.take().or(answer.is_none().then_some(question));
                    let _ = back.send(answer);
                }
                reply = timeout(self.deadlines.call, &mut sent) => break reply,
                Ok(()) = progress.changed() => {
                    let (done, total) = *progress.borrow();
                    if let Some(show) = self.progress.as_ref().filter(|_| total > 0 && Bundled::Documents.has(&call.action)) {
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
            Ok(Ok(result)) => return result.into(),
            Ok(Err(error)) if let Some(cause) = self.servers[server].turned_away(&error) => {
                return Output::refusal(
                    &self.advised(server, format!("the server `{server}` refused the call: {cause}")),
                );
            }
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

impl Member {
    fn turned_away(&self, error: &ServiceError) -> Option<String> {
        let ServiceError::TransportSend(error) = error else { return None };
        login::refusal(self.declared.as_ref()?, &*error.error)
    }
}

fn late(deadline: Duration) -> String {
    format!("no reply within {} s", deadline.as_secs_f64())
}
