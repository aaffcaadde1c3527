//! `jevex run`, and how any run is shown.

use anyhow::Result;

use super::arguments::RunArguments;
use super::console::{Console, print, print_json};
use super::settings::Settings;
use super::{ERROR, INTERRUPTED, STOPPED, SUCCESS, signals};
use crate::trace::{self, Event, Record, show};
use crate::{Status, Summary, run};

pub(super) async fn run(arguments: RunArguments, console: &Console) -> Result<u8> {
    let request = arguments.request()?;
    run::check_request(request)?;
    let settings = Settings::resolve(&arguments.flags.shared)?;
    let agent = settings.agent(arguments.flags.shadow.as_deref(), console)?;
    let trace = arguments.tracing.file(1, settings.archive.as_ref(), console)?;
    let (interrupt, mut ms) = (signals::interruption()?, 0);
    let spinner = console.spin("working");
    let summary = agent.run_watched(request, trace.as_deref(), &mut watcher(console, &mut ms), interrupt).await;
    drop(spinner);
    agent.close().await;
    settings.prune_traces();
    present(summary?, ms, arguments.flags.json, console)
}

/// Shows each event as it happens, and keeps the time of the last.
pub(super) fn watcher(console: &Console, ms: &mut u64) -> impl FnMut(&Record) + Send {
    move |record| {
        *ms = record.ms;
        show::line(&record.event).iter().for_each(|line| console.say(line));
    }
}

/// Prints an ending, and gives its exit status.
pub(super) fn present(summary: Summary, ms: u64, as_json: bool, console: &Console) -> Result<u8> {
    console.say(&show::usage(&summary));
    let status = exit_status(summary.status);
    match status {
        ERROR => console.say(&format!("error: {}", summary.response)),
        INTERRUPTED => console.say(&summary.response),
        _ if !as_json => print(&show::response(&summary))?,
        _ => {}
    }
    // After a stop, the writes are part of why it stopped. An answer's stdout is the answer alone.
    match show::writes(&summary) {
        Some(writes) if status == STOPPED && !as_json => print(&writes)?,
        Some(writes) => console.say(&writes),
        None => {}
    }
    if as_json {
        print_json(&Record { v: trace::FORMAT, event: Event::Summary(summary), ms })?;
    }
    Ok(status)
}

pub(super) fn exit_status(status: Status) -> u8 {
    match status {
        Status::Answer | Status::Clarify => SUCCESS,
        Status::Error => ERROR,
        Status::Interrupted => INTERRUPTED,
        Status::Unsupported
        | Status::Uncertain
        | Status::Stalled
        | Status::Limit
        | Status::Ungrounded
        | Status::Unfinished
        | Status::NeedsApproval => STOPPED,
    }
}
