//! The agent as the MCP tool `ask`. Its caller can hand over a job, and can never give a consent.

use std::io;
use std::sync::Arc;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock, Implementation, ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::json;

use super::Runs;
use crate::trace::{Archive, show};
use crate::{Agent, Session, Status, Summary, TraceFile};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// The question or the job, with all that is needed to do it. Earlier calls are not remembered.
    request: String,
}

#[derive(Clone)]
pub(super) enum Server {
    /// Its runs are among the service's, so a person can approve their calls there.
    OfService(Arc<Runs>),
    Alone(Agent, Archive),
}

#[tool_router]
impl Server {
    /// Hand a question or a job to jevex, which works on its own documents and tools. An answer comes with its sources.
    /// If it cannot be sure, or a write needs a person's consent, it stops and says why.
    #[tool]
    async fn ask(
        &self,
        Parameters(Arguments { request }): Parameters<Arguments>,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResult, String> {
        let asked = match self {
            Self::OfService(runs) => among(runs, request).await,
            Self::Alone(agent, archive) => alone(agent, archive, &request, context.ct.cancelled()).await,
        };
        asked.map_err(|error| format!("{error:#}"))
    }
}

/// The run outlasts its caller, as any of the service does.
async fn among(runs: &Arc<Runs>, request: String) -> anyhow::Result<CallToolResult> {
    let (id, _) = runs.ask(request, None)?;
    runs.ended(&id).await;
    let summary = runs.standing(&id).ok().map(|standing| standing.summary);
    let id = id.as_str();
    let Some(summary) = summary.filter(|summary| summary.status != Status::Interrupted) else {
        anyhow::bail!(
            "the run {id} was cancelled, or its service stopped. After a stop it goes on by itself, so do not ask again"
        );
    };
    Ok(result(&summary, ("id", id), &format!("A person can approve it on the service's page, in the run {id}.")))
}

async fn alone(
    agent: &Agent,
    archive: &Archive,
    request: &str,
    cancel: impl Future<Output = ()>,
) -> anyhow::Result<CallToolResult> {
    Session::check(request)?;
    let path = archive.new_path()?;
    let summary = agent.session().trace(TraceFile::create(&path)?).ask_until(request, cancel).await?;
    archive.prune();
    let path = path.display().to_string();
    Ok(result(&summary, ("trace", &path), &format!("A person can approve it at a terminal, by resuming {path}.")))
}

fn result(summary: &Summary, (key, run): (&str, &str), how_to_approve: &str) -> CallToolResult {
    let mut lines = vec![show::response(summary)];
    lines.extend(show::writes(summary));
    if summary.status == Status::NeedsApproval {
        lines.push(how_to_approve.to_owned());
    }
    let content = vec![ContentBlock::text(lines.join("\n\n"))];
    // A stop must not pass for an answer with a caller that reads only the text.
    let mut result = match summary.status {
        Status::Answer | Status::Clarify => CallToolResult::success(content),
        _ => CallToolResult::error(content),
    };
    let mut fields = json!(summary);
    fields[key] = run.into();
    result.structured_content = Some(fields);
    result
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let about = Implementation::new("jevex", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(about)
    }
}

pub(crate) async fn over_stdio(agent: Agent, archive: Archive, stop: impl Future<Output = ()>) -> io::Result<()> {
    tokio::select! {
        served = crate::servers::serve(Server::Alone(agent, archive), rmcp::transport::stdio()) => served,
        () = stop => Ok(()),
    }
}
