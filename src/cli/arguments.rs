//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::cache::CacheCommand;
use super::describe::Document;
use super::extract::ExtractArguments;
use super::pacing::Pacing;
use super::route::RouteCommand;
use super::serve::{ServeArguments, ServerArguments};
use super::trying::TryArguments;
use crate::eval::Arm;
use crate::telemetry::Detail;

const EXAMPLES: &str = "\
Examples:
  jevex 'Read prices.md. How much do three notebooks cost?'
  jevex 'When does the lease end?' --documents ~/notes --trace run.jsonl
  jevex 'What changed this week?' --mcp-config .mcp.json --auto-recipes
  jevex trace show run.jsonl

With TYPESAFE_API_KEY the decider is hosted Jev, and with OPENAI_API_KEY or OPENAI_BASE_URL the
writer is that service. --decider openai lets that service decide too. A role with no key or
address is played by the embedded model.

Exit status: 0 an answer or a question, 2 a bounded stop, 1 an error, 130 interrupted.";

/// An agent in which a decision model picks every action and an LLM only writes
#[derive(Parser)]
#[command(name = "jevex", version, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub(super) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: RunArguments,
    /// Show no progress on stderr, but only errors, warnings, questions and writes
    #[arg(long, short, global = true)]
    pub(super) quiet: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run a request (the default)
    #[command(after_help = EXAMPLES)]
    Run(RunArguments),
    /// Go on with a run after a crash, a stop or a question
    #[command(after_help = "Example:\n  jevex resume --last 'The blue one'")]
    Resume(ResumeArguments),
    /// Hold a conversation
    Chat(ChatArguments),
    /// Run a file of requests
    #[command(after_help = "Example:\n  jevex batch requests.txt --jobs 8 --max-cost 2.50 > results.jsonl")]
    Batch(BatchArguments),
    /// Take runs over HTTP and MCP, with a page for asking and approving
    #[command(after_help = "Example:\n  jevex serve --port 8080 --state runs --documents ~/notes")]
    Serve(ServeArguments),
    /// Take the same fields from each file of a folder
    #[command(after_help = "Example:\n  jevex extract letter.json --documents letters --format csv > letters.csv")]
    Extract(ExtractArguments),
    /// Ask a pack's questions about standard input; exit with 0 if its gate opens and with 2 if not
    #[command(after_help = "Example:\n  echo 'rm -rf build' | jevex decide tool-gate")]
    Decide(DecideArguments),
    /// Look for a better wording of a pack's questions, and offer it
    Tune(TuneArguments),
    /// Let the .env of this folder choose the models' addresses
    Trust {
        /// Take that back
        #[arg(long)]
        revoke: bool,
    },
    /// Log in to a remote server, in your browser
    #[command(after_help = "Example:\n  jevex login tracker --mcp-config .mcp.json")]
    Login {
        /// Only print the address to open, and take the one that your browser is sent to from standard input
        #[arg(long)]
        no_browser: bool,
        #[command(flatten)]
        remote: Remote,
    },
    /// Forget the login to a remote server
    Logout(Remote),
    /// List each tool, its slots, and why any is not offered
    Tools(Place),
    /// Check the settings, keys, models and servers, and say what to fix
    Doctor {
        /// Also measure the embedded model's speed, fetching it if need be
        #[arg(long)]
        speed: bool,
        #[command(flatten)]
        shared: Shared,
    },
    /// Run a suite of cases, and report accuracy and cost
    #[command(after_help = "Example:\n  jevex eval suite.toml --out results --arm jevex,native")]
    Eval(EvalArguments),
    /// Draft, try and check recipes for your own servers
    #[command(subcommand)]
    Catalog(CatalogCommand),
    /// Trim the tool catalogues of other coding agents
    #[command(subcommand)]
    Route(RouteCommand),
    /// Read a trace
    #[command(subcommand)]
    Trace(TraceCommand),
    /// Show what the caches hold, or empty them
    Cache {
        #[command(subcommand)]
        command: Option<CacheCommand>,
    },
    /// Print the script with which a shell completes jevex's commands
    #[command(after_help = "Example:\n  jevex completions bash > ~/.local/share/bash-completion/completions/jevex")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command
    #[command(after_help = "Example:\n  jevex man --out ~/.local/share/man/man1")]
    Man {
        /// The folder for all the pages
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Print the JSON Schema with which an editor completes and checks a file
    Schema { file: Document },
    /// Read one file from stdin, apart from the documents server
    #[command(hide = true, name = "__extract")]
    Parse { format: String },
    /// Serve one bundled server, or the whole agent, over stdio to any MCP client
    Server(ServerArguments),
}

#[derive(Args)]
pub(super) struct Remote {
    /// Its name in the MCP config or the settings
    pub(super) server: String,
    /// A JSON file of MCP servers; may be repeated
    #[arg(long, value_name = "FILE")]
    pub(super) mcp_config: Vec<PathBuf>,
    /// The settings file [default: jevex/config.toml in your configuration folder]
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(super) enum CatalogCommand {
    /// Print recipes for a server's tools, for you to review
    #[command(after_help = "Example:\n  jevex catalog draft mail --mcp-config .mcp.json > my-catalog/mail.toml")]
    Draft {
        /// Its name in the MCP config or the settings
        server: String,
        /// Bring its file in the catalog up to date, keep your edits, and show what changed
        #[arg(long, value_name = "FILE", require_equals = true)]
        update: Option<Option<PathBuf>>,
        #[command(flatten)]
        place: Place,
    },
    /// Show what each model would read of a tool, and call it with your values. No model takes part
    #[command(
        after_help = "Example:\n  jevex catalog try mail.search 'Any mail from Ada?' --arg query=Ada --catalog my-catalog"
    )]
    Try(TryArguments),
    /// Report recipes that no longer fit their tools, or that show the writer a tool's name
    Check(Place),
}

#[derive(Subcommand)]
pub(super) enum TraceCommand {
    /// List the runs that have been kept, the latest first
    List {
        /// The most runs to list
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
        /// Print a JSON record for each
        #[arg(long)]
        json: bool,
        /// The settings file [default: jevex/config.toml in your configuration folder]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Print a run for a person
    Show {
        /// A trace, as --trace writes one or `jevex trace list` names it
        file: PathBuf,
        /// Also print what each model read, and whole results
        #[arg(long)]
        full: bool,
    },
    /// Give a run's response again, with no model or server
    Replay {
        /// A trace, as --trace writes one or `jevex trace list` names it
        file: PathBuf,
        /// Also drive today's loop through the records, and fail at the first difference
        #[arg(long)]
        verify: bool,
        /// Print the summary record instead of the response
        #[arg(long)]
        json: bool,
    },
    /// Print a case for `jevex eval`, with the run's results in the place of its servers
    #[command(after_help = "Example:\n  jevex trace case run.jsonl >> suite.toml")]
    Case {
        /// A trace, as --trace writes one or `jevex trace list` names it
        file: PathBuf,
    },
    /// Write one page that explains a run
    Html {
        /// A trace, as --trace writes one or `jevex trace list` names it
        file: PathBuf,
        /// The page
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// A table of prices, as `jevex eval` writes one [default: list prices]
        #[arg(long, value_name = "FILE")]
        prices: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(super) struct RunArguments {
    /// What you want, in quotes
    #[arg(value_name = "REQUEST")]
    words: Vec<String>,
    #[command(flatten)]
    pub(super) tracing: Tracing,
    #[command(flatten)]
    pub(super) flags: RunFlags,
}

#[derive(Args)]
pub(super) struct Tracing {
    /// Write the trace to this new file [default: one in your state folder]
    #[arg(long, value_name = "FILE")]
    pub(super) trace: Option<PathBuf>,
    /// Keep no trace
    #[arg(long, conflicts_with = "trace")]
    pub(super) no_trace: bool,
}

#[derive(Args)]
pub(super) struct ResumeArguments {
    /// The trace, to which the run appends. Leave it out with --last
    pub(super) trace: Option<PathBuf>,
    /// Your answer to its question, or your next request
    pub(super) reply: Option<String>,
    /// Go on with the latest run
    #[arg(long)]
    pub(super) last: bool,
    /// End the --deny, --servers and --dry-run that the run has had so far
    #[arg(long)]
    pub(super) lift_restrictions: bool,
    #[command(flatten)]
    pub(super) flags: RunFlags,
}

#[derive(Args)]
pub(super) struct RunFlags {
    /// Print the summary record instead of the response
    #[arg(long)]
    pub(super) json: bool,
    /// Also record what this pack would have decided
    #[arg(long, value_name = "PACK")]
    pub(super) shadow: Option<PathBuf>,
    #[command(flatten)]
    pub(super) shared: Shared,
}

#[derive(Args)]
pub(super) struct ChatArguments {
    #[command(flatten)]
    pub(super) tracing: Tracing,
    #[command(flatten)]
    pub(super) shared: Shared,
}

#[derive(Args)]
pub(super) struct BatchArguments {
    /// One request on each line, as text or as {"request": ..., "id": ...}
    pub(super) file: PathBuf,
    /// The folder for traces and progress. Rows that it holds are not repeated [default: FILE.out]
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    #[command(flatten)]
    pub(super) pacing: Pacing,
    #[command(flatten)]
    pub(super) shared: Shared,
}

#[derive(Args)]
pub(super) struct TuneArguments {
    /// A file of questions, or tool-gate or answer-rubric
    pub(super) pack: PathBuf,
    /// A TOML file of [[dev]] and [[sealed]] cases
    pub(super) suite: PathBuf,
    /// The most requests to the decider on the dev cases
    #[arg(long, value_name = "N", default_value_t = 300)]
    pub(super) budget: usize,
    /// Where a new version is offered [default: the pack's name, ending in .candidate]
    #[arg(long, value_name = "FILE")]
    pub(super) out: Option<PathBuf>,
    /// Who proposes wording [default: openai if it has a key or an address]
    #[arg(long)]
    pub(super) proposer: Option<WriterKind>,
    /// The hosted model that proposes [default: LLM_MODEL]
    #[arg(long, value_name = "NAME")]
    pub(super) proposer_model: Option<String>,
    #[command(flatten)]
    pub(super) decider: DeciderFlags,
}

/// For a command that runs no tools.
#[derive(Args)]
pub(super) struct DeciderFlags {
    /// Who decides [default: jev if it has a key or an address]
    #[arg(long)]
    decider: Option<DeciderKind>,
    /// The embedded model: a chat GGUF file, a folder of safetensors, or a Hugging Face repository
    #[arg(long, value_name = "PATH_OR_REPO")]
    model: Option<String>,
    /// The settings file [default: jevex/config.toml in your configuration folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl DeciderFlags {
    pub(super) fn shared(&self) -> Shared {
        let place = Place { config: self.config.clone(), ..Place::default() };
        Shared { place, decider: self.decider, model: self.model.clone(), ..Shared::default() }
    }
}

#[derive(Args)]
pub(super) struct DecideArguments {
    /// A file of questions, or tool-gate or answer-rubric
    pub(super) pack: PathBuf,
    /// Score each case of this TOML file in place of standard input, and exit with 2 if one is wrong
    #[arg(long, value_name = "FILE")]
    pub(super) suite: Option<PathBuf>,
    /// Exit with 2 only if less than this share of the cases is right, from 0 to 1
    #[arg(long, value_name = "SHARE", requires = "suite")]
    pub(super) min_pass: Option<f64>,
    /// Print the scores as one JSON record
    #[arg(long, requires = "suite")]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) flags: DeciderFlags,
}

#[derive(Subcommand)]
pub(super) enum EvalCommand {
    /// Compare two evaluations case by case; exit with 2 if B is worse on any
    #[command(after_help = "Example:\n  jevex eval compare before after")]
    Compare {
        /// The output folder of the one to measure against
        a: PathBuf,
        /// The output folder of the new one
        b: PathBuf,
        /// The page [default: comparison.html in B]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Exit with 2 only if B passes fewer cases in all, or gives more wrong answers
        #[arg(long)]
        overall: bool,
    },
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(super) struct EvalArguments {
    #[command(subcommand)]
    pub(super) command: Option<EvalCommand>,
    /// A TOML file of cases
    #[arg(required = true)]
    pub(super) suite: Option<PathBuf>,
    /// The folder for results, traces and the report. Runs that it already holds are not repeated
    #[arg(long, value_name = "DIR", required = true)]
    pub(super) out: Option<PathBuf>,
    /// What to run the cases on; give several with commas
    #[arg(long, value_delimiter = ',', default_value = "jevex")]
    pub(super) arm: Vec<Arm>,
    /// Only the cases whose name, request or tags hold this text; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub(super) filter: Vec<String>,
    /// Runs of each case
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub(super) repeat: u32,
    /// Runs at once. The embedded model serves one at a time
    #[arg(long, value_name = "N", default_value = "1")]
    pub(super) jobs: NonZeroUsize,
    /// Exit with 2 if the first arm passes less than this share, from 0 to 1
    #[arg(long, value_name = "SHARE")]
    pub(super) min_pass: Option<f64>,
    /// Run every case anew, though the folder holds its run
    #[arg(long)]
    pub(super) fresh: bool,
    /// Keep the models' replies here, and reuse those whose whole prompt is unchanged
    #[arg(long, value_name = "DIR")]
    pub(super) cache: Option<PathBuf>,
    #[command(flatten)]
    pub(super) shared: Shared,
}

/// Where the documents, the servers, the catalog and the settings are.
#[derive(Args, Clone, Default)]
pub(super) struct Place {
    /// The folder of documents [default: documents]
    #[arg(long, value_name = "DIR")]
    pub(super) documents: Option<PathBuf>,
    /// One more document, under its own name; may be repeated. `-` is standard input, named stdin
    #[arg(long, value_name = "PATH")]
    pub(super) file: Vec<PathBuf>,
    /// The model that searches by meaning: default, none, a folder, or a Hugging Face repository
    #[arg(long, value_name = "MODEL")]
    pub(super) search_model: Option<String>,
    /// A folder of recipes and packs that add to the bundled ones or override them
    #[arg(long, value_name = "DIR")]
    pub(super) catalog: Option<PathBuf>,
    /// A JSON file of MCP servers, as Claude, Cursor and VS Code keep them; may be repeated
    #[arg(long, value_name = "FILE")]
    pub(super) mcp_config: Vec<PathBuf>,
    /// Use only these servers. The bundled ones are documents, math and calendar
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) servers: Vec<String>,
    /// Draft a recipe for each tool that has none, trusting what its server says about it
    #[arg(long)]
    pub(super) auto_recipes: bool,
    /// Take the tools that match for reads, and draft their recipes; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub(super) read: Vec<String>,
    /// Never offer the tools that match, as in 'git.*'; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub(super) deny: Vec<String>,
    /// The longest wait for a server [default: 30 to start, 60 for a call]
    #[arg(long, value_name = "SECONDS")]
    pub(super) server_timeout: Option<f64>,
    /// The settings file [default: jevex/config.toml in your configuration folder]
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
}

#[derive(Args, Default)]
pub(super) struct Shared {
    #[command(flatten)]
    pub(super) place: Place,
    /// Add this to what both models are told; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) instructions: Vec<String>,
    /// Answer with JSON that fits this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub(super) schema: Option<PathBuf>,
    /// Let the tools that match write values from your request without asking; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub(super) allow: Vec<String>,
    /// Stop at the first write or set of writes, and show it
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Have the decider check each sentence of the answer [default: after a read from the outside world]
    #[arg(long)]
    pub(super) check_claims: bool,
    /// Have the decider check neither the answer nor its sentences
    #[arg(long, conflicts_with = "check_claims")]
    pub(super) no_check_claims: bool,
    /// The most calls that a run may execute [default: 12]
    #[arg(long, value_name = "N")]
    pub(super) max_steps: Option<usize>,
    /// Stop when the decider is less confident than this, from 0 to 1 [default: 0.35]
    #[arg(long, value_name = "P")]
    pub(super) min_confidence: Option<f64>,
    /// The longest that a run may take once its models are ready [default: 900]
    #[arg(long, value_name = "SECONDS")]
    pub(super) timeout: Option<f64>,
    /// Send each run as spans to OTEL_EXPORTER_OTLP_ENDPOINT; with =content, its prompts and results too
    #[arg(long, value_name = "DETAIL", require_equals = true, num_args = 0..=1, default_missing_value = "spans")]
    pub(super) otel: Option<Detail>,
    /// Who chooses and approves [default: jev if it has a key or an address]
    #[arg(long)]
    pub(super) decider: Option<DeciderKind>,
    /// Who writes [default: openai if it has a key or an address]
    #[arg(long)]
    pub(super) writer: Option<WriterKind>,
    /// The embedded model: a chat GGUF file, a folder of safetensors, or a Hugging Face repository
    #[arg(long, value_name = "PATH_OR_REPO")]
    pub(super) model: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum DeciderKind {
    Jev,
    Openai,
    Local,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum WriterKind {
    Openai,
    Local,
}

impl Arguments {
    pub(super) fn chosen(self) -> Result<Command> {
        if let Some(command) = self.command {
            return Ok(command);
        }
        let word = self.run.words.first().map(|word| word.trim().to_lowercase()).unwrap_or_default();
        match super::slips::meant(&word) {
            Some(name) => bail!(
                "did you mean `jevex {name}`? A subcommand comes before its flags. To send \"{word}\" as a request, \
                 use `jevex run {word}`."
            ),
            None => Ok(Command::Run(self.run)),
        }
    }
}

impl RunArguments {
    pub(super) fn request(&self) -> Result<&str> {
        match self.words.as_slice() {
            [dash] if dash == "-" => bail!("say what you want in quotes, and add --file - to ask about standard input"),
            [request] => Ok(request),
            [] => bail!("there is no request; say what you want, in quotes"),
            _ => bail!("put the whole request in one pair of quotes, as in: jevex 'What does a pen cost?'"),
        }
    }
}

pub(super) fn check_share(min_pass: Option<f64>) -> Result<()> {
    ensure!(min_pass.is_none_or(|share| (0.0..=1.0).contains(&share)), "--min-pass must be from 0 to 1, such as 0.8");
    Ok(())
}
