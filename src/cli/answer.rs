//! `jevex run` and `jevex resume`.

use std::path::PathBuf;

use anyhow::Result;

use super::arguments::{ResumeArguments, RunArguments};
use super::console::{Console, print, print_json};
use super::settings::Settings;
use super::{ERROR, INTERRUPTED, STOPPED, SUCCESS, signals};
use crate::session::{Session, Stored};
use crate::trace::{self, Event, Record, show};
use crate::{Status, Summary, run};

pub(super) async fn run(arguments: RunArguments, console: &Console) -> Result<u8> {
    let request = arguments.request()?;
    run::check_request(request)?;
    let agent = Settings::resolve(&arguments.flags.shared)?.agent(arguments.flags.shadow.as_deref(), console)?;
    let (interrupt, mut ms) = (signals::interruption()?, 0);
    let spinner = console.spin("working");
    let summary =
        agent.run_watched(request, arguments.trace.as_deref(), &mut watcher(console, &mut ms), interrupt).await;
    drop(spinner);
    agent.close().await;
    present(summary?, ms, arguments.flags.json, console)
}

pub(super) async fn resume(mut arguments: ResumeArguments, console: &Console) -> Result<u8> {
    let reply = arguments.reply.as_deref();
    reply.map(run::check_request).transpose()?;
    let stored = Stored::open(&arguments.trace)?;
    let mut ms = stored.records.last().map_or(0, |record| record.ms);
    if let Some(summary) = stored.summary().filter(|summary| reply.is_none() && !summary.status.may_go_on()) {
        console.say("This run has ended. To go on, add a reply: jevex resume TRACE 'your words'");
        return present(summary.clone(), ms, arguments.flags.json, console);
    }
    let documents = &mut arguments.flags.shared.place.documents;
    *documents = documents.take().or(stored.start.folder.as_ref().map(PathBuf::from));
    let lacks_folder = documents.is_none();
    let mut settings = Settings::resolve(&arguments.flags.shared)?;
    settings.limits = arguments.flags.shared.limits_over(stored.terms().0)?;
    settings.reads_documents &= !lacks_folder;
    let agent = settings.agent(arguments.flags.shadow.as_deref(), console)?;
    // The trace may be a stranger's, so the user sees what it asks and where it reads.
    console.say(&format!("Resuming: {}", stored.start.request));
    stored.resumptions().filter_map(|it| it.reply.as_ref()).for_each(|reply| console.say(&format!("Then: {reply}")));
    agent.toolbox.folder.iter().for_each(|folder| console.say(&format!("Documents: {}", folder.display())));
    let spinner = console.spin("working");
    let work = async {
        let (interrupt, mut watch) = (signals::interruption()?, watcher(console, &mut ms));
        let mut session = Session::restore(&agent, stored, &mut watch)?;
        anyhow::Ok(session.resume(reply, interrupt).await?)
    };
    let summary = work.await;
    drop(spinner);
    agent.close().await;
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
        | Status::NeedsApproval => STOPPED,
    }
}
