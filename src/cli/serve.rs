//! `jevex serve` and `jevex server`.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

use super::arguments::Shared;
use super::console::Console;
use super::services::variable;
use super::settings::Settings;
use super::{search_model, signals};
use crate::access::Access;
use crate::base::files::state_folder;
use crate::serve::{self, Bounds, Doors, Runs};
use crate::servers::{Bundled, Origins, Setup};

const TOKEN_VARIABLE: &str = "JEVEX_SERVE_TOKEN";
const ASK_TOKEN_VARIABLE: &str = "JEVEX_ASK_TOKEN";
const HOSTED_JOBS: usize = 512;

#[derive(Args)]
pub(super) struct ServeArguments {
    /// The address to listen on. Any but a loopback one needs JEVEX_SERVE_TOKEN
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    /// The port; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    /// The folder that holds every run [default: runs, in your state folder]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Runs at once [default: 512, or 1 on the embedded model]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How many more may wait. Past that, a request is refused
    #[arg(long, value_name = "N", default_value_t = 1_000)]
    queue: usize,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(super) struct ServerArguments {
    #[command(subcommand)]
    whole: Option<Whole>,
    #[arg(required = true)]
    name: Option<Bundled>,
    /// The folder that the documents server reads [default: documents, unless --file is given]
    #[arg(long, value_name = "DIR")]
    documents: Option<PathBuf>,
    /// One more document; may be repeated
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// A sentence-embedding model with which it searches by meaning too: a folder, or a Hugging Face repository
    #[arg(long, value_name = "DIR_OR_REPO")]
    search_model: Option<String>,
}

#[derive(Subcommand)]
enum Whole {
    /// Serve the whole agent as one tool, `ask`
    Agent(Shared),
}

pub(super) async fn over_http(arguments: ServeArguments, console: &Console) -> Result<()> {
    let ServeArguments { host, port, state, jobs, queue, shared } = arguments;
    let (token, ask_token) = (variable(TOKEN_VARIABLE), variable(ASK_TOKEN_VARIABLE));
    ensure!(
        ask_token.is_none() || (token.is_some() && token != ask_token),
        "with {ASK_TOKEN_VARIABLE}, set {TOKEN_VARIABLE} to another token, or its holder could give consent"
    );
    let door = |token: &Option<String>| Access::new(SocketAddr::new(host, port), token.clone(), TOKEN_VARIABLE);
    let doors = Doors {
        all: door(&token)?.for_own_page(),
        ask: ask_token.is_some().then(|| door(&ask_token)).transpose()?.map(Access::for_own_page),
    };
    let folder = state.or_else(|| Some(state_folder()?.join("runs"))).context("there is no home; give --state DIR")?;
    let mut settings = Settings::resolve(&shared)?;
    for secret in token.iter().chain(&ask_token) {
        settings.builder = settings.builder.secret(secret);
    }
    let agent = settings.agent(None, console).await?;
    let usual_jobs = if agent.models().has_embedded() { 1 } else { HOSTED_JOBS };
    let bounds = Bounds { jobs: jobs.map_or(usual_jobs, usize::from), queue };
    allow_many_open_files();
    let work = async {
        let (listener, stop) = (doors.all.listen().await?, signals::interruption()?);
        let runs = Runs::open(agent.clone(), &folder, bounds).await?;
        console.tell(&format!("The runs are in {}", folder.display()));
        console.say(&format!("Listening on http://{}", listener.local_addr()?));
        serve::over_http(runs, listener, doors, stop).await;
        anyhow::Ok(())
    };
    let served = work.await;
    agent.close().await;
    served
}

/// Each run in progress has its trace and its connections open, and the usual soft limit is 1,024.
fn allow_many_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        // Where it is refused, the limit stays as it was.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum.or(Some(10_240)), ..limit });
    }
}

pub(super) async fn over_stdio(arguments: ServerArguments, console: &Console) -> Result<()> {
    let ServerArguments { whole, name, documents, file, search_model } = arguments;
    if let Some(Whole::Agent(shared)) = whole {
        let settings = Settings::resolve(&shared)?;
        let archive = settings.archive.clone().context("there is no home for traces; set `traces` in the settings")?;
        let agent = settings.agent(None, console).await?;
        let served = serve::over_stdio(agent.clone(), archive, signals::interruption()?).await;
        agent.close().await;
        return Ok(served?);
    }
    let origins = Origins { folder: documents.or(file.is_empty().then(|| "documents".into())), files: file };
    let search_model = search_model::named(search_model.as_deref().unwrap_or("none"), console).await?;
    let setup = Setup { origins, parser: std::env::current_exe().ok(), search_model };
    Ok(name.context("name a server")?.serve(setup, rmcp::transport::stdio()).await?)
}
