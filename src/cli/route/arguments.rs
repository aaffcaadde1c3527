//! The command line of `jevex route`.

use std::ffi::OsString;
use std::net::IpAddr;
use std::path::PathBuf;

use axum::http::HeaderName;
use clap::{Args, Subcommand, ValueEnum};

use super::report::ReportArguments;
use crate::gateway::Mode;
use crate::gateway::harness::{Harness, Provider};

#[derive(Subcommand)]
pub(in super::super) enum RouteCommand {
    /// Run a coding agent through a gateway of its own
    #[command(
        after_help = "Example:\n  jevex route run opencode --model anthropic/claude-sonnet-4-5 --mode enforce -- run 'Fix the tests'"
    )]
    Run(RunArguments),
    /// Stand between an agent and its provider, and trim the tools of each request
    #[command(
        after_help = "Example:\n  jevex route gateway --upstream https://api.anthropic.com --mode shadow --port 8787"
    )]
    Gateway {
        /// The provider's address
        #[arg(long, value_name = "URL")]
        upstream: String,
        /// Any address but a loopback one needs JEVEX_ROUTE_TOKEN
        #[arg(long, default_value = "127.0.0.1")]
        host: IpAddr,
        /// 0 takes a free one
        #[arg(long, value_name = "N", default_value_t = 8787)]
        port: u16,
        #[command(flatten)]
        proxy: Proxy,
    },
    /// Serve routes over HTTP and MCP
    Serve {
        /// Any address but a loopback one needs JEVEX_ROUTE_TOKEN
        #[arg(long, default_value = "127.0.0.1")]
        host: IpAddr,
        /// 0 takes a free one [default: PORT, or 8080]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
        #[command(flatten)]
        serving: Serving,
    },
    /// Serve the MCP tool route_tools over stdio
    Mcp(Serving),
    /// Sum up a log, with what each threshold would lose and save, or compare two
    Report(ReportArguments),
    /// Score recall and reduction on labelled scenarios, beside a word search
    Bench(BenchArguments),
    /// List the coding agents that are installed, and what routing can do for each
    Doctor(Inspection),
    /// The same, and ask the decider once. It writes nothing
    Setup {
        #[command(flatten)]
        inspection: Inspection,
        /// Do not ask the decider
        #[arg(long)]
        no_live: bool,
        #[command(flatten)]
        deciding: Deciding,
    },
    /// Check that an agent can be launched, and that the decider trims a control catalogue
    Verify {
        harness: Harness,
        #[command(flatten)]
        target: Target,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        deciding: Deciding,
    },
    /// Print the shell commands that point an agent at a gateway which you run yourself
    Env {
        harness: Harness,
        #[command(flatten)]
        target: Target,
        /// The gateway's
        #[arg(long, value_name = "N", default_value_t = 8787)]
        port: u16,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write launchers such as opencode-jev, by default for each installed agent
    Enable(EnableArguments),
    /// List the launchers
    Status(Launchers),
    /// Remove launchers, by default all
    Disable(Launchers),
}

/// Who decides, and what stays whatever they say.
#[derive(Args)]
pub(in super::super) struct Deciding {
    /// The probability from which on a tool stays [default: 0.3]
    #[arg(long, value_name = "P")]
    pub(super) threshold: Option<f64>,
    /// The longest wait for a decision [default: 1500; 30000 for a check or a bench; 120000 on embeddings]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..=86_400_000))]
    pub(super) jev_timeout_ms: Option<u64>,
    /// More tools that always stay, as names or patterns with *; may be repeated
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) keep: Vec<String>,
    /// Who decides [default: jev]
    #[arg(long)]
    pub(super) decider: Option<RouteDecider>,
    /// The model of --decider embeddings: a folder, or a Hugging Face repository [default: the one that search uses]
    #[arg(long, value_name = "MODEL")]
    pub(super) search_model: Option<String>,
    /// A folder with a router pack that overrides the bundled one
    #[arg(long, value_name = "DIR")]
    pub(super) catalog: Option<PathBuf>,
    /// The settings file [default: jevex/config.toml in your configuration folder]
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
}

#[derive(Args)]
pub(in super::super) struct Proxy {
    #[arg(long, default_value = "shadow")]
    pub(super) mode: Mode,
    /// Send the key in this variable upstream, in place of the client's
    #[arg(long, value_name = "VARIABLE")]
    pub(super) upstream_key_env: Option<String>,
    /// The header for that key [default: the protocol's own]
    #[arg(long, value_name = "NAME", requires = "upstream_key_env")]
    pub(super) upstream_key_header: Option<HeaderName>,
    #[command(flatten)]
    pub(super) serving: Serving,
}

#[derive(Args)]
pub(in super::super) struct Serving {
    /// Append the log to this file [default: jevex/route.jsonl in your state folder]
    #[arg(long, value_name = "FILE")]
    pub(super) log: Option<PathBuf>,
    #[command(flatten)]
    pub(super) deciding: Deciding,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum RouteDecider {
    Jev,
    Openai,
    /// A small model on this machine, which needs no key
    #[value(alias = "local")]
    Embeddings,
}

/// The model that an agent talks to.
#[derive(Args)]
pub(in super::super) struct Target {
    /// Whose requests are routed [default: the one that --model names, or the agent's usual one]
    #[arg(long)]
    pub(super) provider: Option<Provider>,
    /// The agent's model, as NAME or PROVIDER/NAME
    #[arg(long)]
    pub(super) model: Option<String>,
    /// The provider's address [default: the one in the agent's own settings, or else its public one]
    #[arg(long, value_name = "URL")]
    pub(super) upstream: Option<String>,
}

#[derive(Args)]
pub(in super::super) struct RunArguments {
    pub(super) harness: Harness,
    #[command(flatten)]
    pub(super) target: Target,
    /// The gateway's; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) port: u16,
    #[command(flatten)]
    pub(super) proxy: Proxy,
    /// The agent's own arguments
    #[arg(last = true, value_name = "ARGS")]
    pub(super) arguments: Vec<OsString>,
}

#[derive(Args)]
pub(in super::super) struct BenchArguments {
    /// A JSON file of tools and scenarios, or JSON Lines of conversations [default: a small bundled set]
    pub(super) scenarios: Option<PathBuf>,
    /// A JSON list of tools, for a file that has none
    #[arg(long, value_name = "FILE")]
    pub(super) tools: Option<PathBuf>,
    /// Only the first N conversations
    #[arg(long, value_name = "N")]
    pub(super) limit: Option<std::num::NonZeroUsize>,
    /// Keep the decisions here. Conversations that it holds are not asked again
    #[arg(long, value_name = "FILE")]
    pub(super) out: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) deciding: Deciding,
}

#[derive(Args)]
pub(in super::super) struct Inspection {
    /// Only this agent
    pub(super) harness: Option<Harness>,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Args)]
pub(in super::super) struct Launchers {
    #[arg(value_name = "HARNESS")]
    pub(super) harnesses: Vec<Harness>,
    /// Where they are [default: XDG_BIN_HOME, or ~/.local/bin]
    #[arg(long, value_name = "DIR")]
    pub(super) bin_dir: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Args)]
pub(in super::super) struct EnableArguments {
    #[command(flatten)]
    pub(super) launchers: Launchers,
    #[command(flatten)]
    pub(super) target: Target,
    /// [default: shadow, or what the launcher has]
    #[arg(long)]
    pub(super) mode: Option<Mode>,
    /// Who decides [default: jev, or what the launcher has]
    #[arg(long)]
    pub(super) decider: Option<RouteDecider>,
    /// The probability from which on a tool stays [default: 0.3]
    #[arg(long, value_name = "P")]
    pub(super) threshold: Option<f64>,
}
