//! `jevex run`, and how any run is shown.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;

use super::advice::{advice, with_advice};
use super::arguments::RunArguments;
use super::console::{Console, print, print_json};
use super::settings::Settings;
use super::{ERROR, INTERRUPTED, STOPPED, SUCCESS, input, signals};
use crate::trace::show;
use crate::{Agent, Record, Session, Status, Summary, TraceFile};

pub(super) async fn run(mut arguments: RunArguments, console: &Console) -> Result<u8> {
    let request = &arguments.request()?.to_owned();
    Session::check(request)?;
    let files = &mut arguments.flags.shared.place.file;
    let _stdin = if arguments.tracing.no_trace { input::borrow_stdin(files)? } else { None };
    input::keep_stdin(files)?;
    let has_hinted = input::hint_at_unread(console);
    let settings = Settings::resolve(&arguments.flags.shared)?;
    let agent = settings.agent(arguments.flags.shadow.as_deref(), console).await?;
    let trace = arguments.tracing.file(1, settings.archive.as_ref(), console)?;
    let (interrupt, clock) = (signals::interruption()?, Clock::default());
    let mut session = attended(traced(&agent, trace.as_deref())?, console, &clock);
    let spinner = console.spin("working");
    let summary = session.ask_until(request, interrupt).await;
    drop((spinner, session));
    agent.close().await;
    settings.prune_traces();
    // The program before the pipe may have been slow.
    if !has_hinted {
        input::hint_at_unread(console);
    }
    present(summary?, clock.load(Ordering::Relaxed), arguments.flags.json, console)
}

/// The time of a run's latest record.
pub(super) type Clock = Arc<AtomicU64>;

pub(super) fn traced(agent: &Agent, file: Option<&Path>) -> Result<Session> {
    Ok(match file {
        Some(file) => agent.session().trace(TraceFile::create(file)?),
        None => agent.session(),
    })
}

/// Shows each event as it happens, and asks the user for consent if they are at a terminal.
pub(super) fn attended(session: Session, console: &Console, clock: &Clock) -> Session {
    let (screen, clock) = (console.clone(), clock.clone());
    let session = session.on_event(move |record| {
        clock.store(record.ms(), Ordering::Relaxed);
        match (record.line(), record.reason()) {
            (Some(line), None) => screen.tell(&line),
            (Some(line), reason) => screen.say(&with_advice(&line, reason)),
            (None, _) => {}
        }
    });
    if console.has_person() { session.consent(console.clone()) } else { session }
}

/// Prints an ending, and gives its exit status.
pub(super) fn present(summary: Summary, ms: u64, as_json: bool, console: &Console) -> Result<u8> {
    console.tell(&show::usage(&summary));
    let status = exit_status(summary.status);
    match (status, advice(summary.reason)) {
        (ERROR, _) => console.say(&with_advice(&format!("error: {}", summary.response), summary.reason)),
        (INTERRUPTED, _) => console.say(&summary.response),
        (_, Some(advice)) if as_json => console.say(advice),
        (_, None) if as_json => {}
        (_, Some(advice)) => print(&format!("{}\n{advice}", show::response(&summary)))?,
        (_, None) => print(&show::response(&summary))?,
    }
    if let Some(sources) = show::sources(&summary).filter(|_| summary.data.is_some()) {
        console.say(&format!("Sources: {sources}"));
    }
    // After a stop, the writes are part of why it stopped. An answer's stdout is the answer alone.
    match show::writes(&summary) {
        Some(writes) if status == STOPPED && !as_json => print(&writes)?,
        Some(writes) => console.say(&writes),
        None => {}
    }
    if as_json {
        print_json(&Record::of_summary(summary, ms))?;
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
