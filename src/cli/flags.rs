//! An agent or a router as the command sets it up: from flags, the environment, `.env` and the settings file.
//!
//! It is for programs that offer the same settings. Downloads and warnings are reported on stderr.

use std::ffi::OsString;
use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};

use super::arguments::Shared;
use super::console::Console;
use super::route::Serving;
use super::settings::Settings;
use crate::base::error::fault;
use crate::gateway::service::Service;
use crate::{AgentBuilder, Error, Reason};

/// Takes the flags that `jevex run` shares with `jevex batch`, such as `--documents=notes`. The bundled servers
/// run as children of this program, which must [serve them](crate::run_command) or name another
/// [`servers_program`](AgentBuilder::servers_program).
pub async fn agent(flags: Vec<OsString>) -> Result<AgentBuilder, Error> {
    let console = Console::new(false);
    let settings = Settings::resolve(&parse::<Shared>(flags)?).map_err(typed)?;
    let roles = settings.roles(console.progress()).map_err(typed)?;
    settings.ready(&roles, &console).await.map_err(typed)
}

/// Takes the flags of `jevex route mcp`. With no hosted decider embeddings decide, and a log is kept only if one is named.
pub async fn routing(flags: Vec<OsString>) -> Result<Routing, Error> {
    parse::<Serving>(flags)?.in_program(&Console::new(false)).await.map(Routing).map_err(typed)
}

/// The routing service, without an address.
#[derive(Clone)]
pub struct Routing(Arc<Service>);

impl Routing {
    /// Takes the JSON body of `POST /v1/route-tools`, and gives that of its reply.
    pub async fn answer(&self, body: &str) -> Result<String, Error> {
        self.0.answer(body.as_bytes(), "").await.map_err(|cause| fault!(Request, "{cause}"))
    }
}

fn parse<Flags: Args + FromArgMatches>(flags: Vec<OsString>) -> Result<Flags, Error> {
    let command = Flags::augment_args(Command::new("jevex").no_binary_name(true).disable_help_flag(true));
    command.try_get_matches_from(flags).and_then(|found| Flags::from_arg_matches(&found)).map_err(|error| {
        let text = error.to_string();
        fault!(Settings, "{}", text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default().trim())
    })
}

fn typed(error: anyhow::Error) -> Error {
    let reason = error.chain().find_map(|cause| cause.downcast_ref()).map_or(Reason::Settings, Error::reason);
    Error::new(reason, format!("{error:#}"))
}
