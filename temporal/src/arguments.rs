//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};

const MAX_NAME_BYTES: usize = 100;

/// Spreads jevex's runs over many machines, on Temporal
///
/// Temporal is found through TEMPORAL_ADDRESS [default: localhost:7233] and its other usual settings.
#[derive(Parser)]
#[command(version)]
pub struct Arguments {
    #[command(flatten)]
    pub place: Place,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
pub struct Place {
    /// Where the traces lie: a folder that all machines share, or s3://BUCKET/PREFIX [default: $JEVEX_STORE]
    #[arg(long, global = true, value_name = "PLACE")]
    pub store: Option<String>,
    /// Temporal's task queue. All its workers should have the same flags
    #[arg(long, global = true, value_name = "NAME", default_value = "jevex")]
    pub queue: String,
    /// For work that this command starts: how long its worker may be silent before another takes over
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u64).range(3..=86_400))]
    pub dead_after: u64,
}

#[derive(Subcommand)]
pub enum Command {
    /// Take work from the queue, until Ctrl-C
    Worker {
        /// How many runs go on here at once [default: 32, or 1 on the embedded model]
        #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
        jobs: Option<u16>,
        /// The flags of `jevex run`, such as --documents DIR
        #[arg(last = true)]
        flags: Vec<OsString>,
    },
    /// Run a request, and wait for its ending
    Run {
        request: String,
        /// A name for the run. The same name and request give the same run again
        #[arg(long, value_name = "NAME", value_parser = name)]
        id: Option<String>,
    },
    /// Print where a run stands
    Show(Named),
    /// Print each run that waits for a consent
    Waiting,
    /// Send the call that a run holds, and wait for the next ending
    Approve(Verdict),
    /// Leave that call unsent, and wait for the next ending
    Decline(Verdict),
    /// Answer a run's question, or give it the next request
    Reply {
        #[command(flatten)]
        named: Named,
        words: String,
    },
    /// Go on with a run that has stopped, has failed or was cancelled
    Resume(Named),
    /// Stop a run, or every part of a batch or an extraction
    Cancel(Named),
    /// Print a run's trace, for `jevex trace`
    Trace(Named),
    /// Run each line of a file, and print the results in its order
    Batch {
        /// A request on each line, as for `jevex batch`
        file: PathBuf,
        /// A name for the batch. Rows that have ended under it do not run again
        #[arg(long, value_name = "NAME", value_parser = name)]
        id: String,
    },
    /// Take the same fields from each of the workers' documents
    Extract {
        /// A JSON Schema of one record, as for `jevex extract`
        schema: PathBuf,
        /// Only the files whose path or name matches, as in '*.pdf'; may be repeated
        #[arg(long, value_name = "GLOB")]
        files: Vec<String>,
        /// The form of the output
        #[arg(long, default_value = "jsonl")]
        format: Format,
    },
}

#[derive(Args)]
pub struct Named {
    /// The run's name, as printed under `run`
    #[arg(value_parser = run_name)]
    pub run: String,
}

#[derive(Args)]
pub struct Verdict {
    #[command(flatten)]
    pub named: Named,
    /// The digest of the call, as printed under `pending`
    pub digest: String,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// One JSON record on each line
    Jsonl,
    Csv,
}

pub fn fresh_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// It is part of a path in the store, and a dot sets off the parts of a batch.
fn name(text: &str) -> Result<String, String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_');
    if is_plain && (1..=MAX_NAME_BYTES).contains(&text.len()) {
        return Ok(text.to_owned());
    }
    Err(format!("use up to {MAX_NAME_BYTES} letters from a to z, digits, `-` and `_`"))
}

fn run_name(text: &str) -> Result<String, String> {
    for part in text.splitn(2, '.') {
        name(part)?;
    }
    Ok(text.to_owned())
}
