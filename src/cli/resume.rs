//! `jevex resume`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};

use super::answer::{Clock, attended, present};
use super::arguments::{DeciderKind, ResumeArguments, Shared, WriterKind};
use super::console::Console;
use super::settings::Settings;
use super::{input, signals};
use crate::{Policy, Session, Trace};

pub(super) async fn run(arguments: ResumeArguments, console: &Console) -> Result<u8> {
    let ResumeArguments { trace, reply, last, lift_restrictions, mut flags } = arguments;
    let (trace, reply) = if last {
        ensure!(reply.is_none(), "give either a trace or --last, and put the whole reply in one pair of quotes");
        (last_trace(&flags.shared)?, trace.map(|words| words.display().to_string()))
    } else {
        (trace.context("name a trace, or give --last")?, reply)
    };
    let reply = reply.as_deref();
    reply.map(Session::check).transpose()?;
    let stored = Trace::open(&trace)?;
    let stored = if lift_restrictions { stored.lift_restrictions() } else { stored };
    let ms = stored.records().last().map_or(0, |record| record.ms());
    if let Some(summary) = stored.summary().filter(|summary| reply.is_none() && !summary.status.may_go_on()) {
        console.say("This run has ended. To go on, add a reply: jevex resume TRACE 'your words'");
        return present(summary.clone(), ms, flags.json, console);
    }
    let files = &mut flags.shared.place.file;
    input::keep_stdin(files)?;
    let is_replaced = |old: &Path| {
        (!old.exists() || old.ends_with(input::NAME)) && files.iter().any(|new| new.file_name() == old.file_name())
    };
    let earlier: Vec<_> = stored.files().filter(|old| !is_replaced(old)).map(PathBuf::from).collect();
    for file in &earlier {
        console.tell(&format!("Document: {}", file.display()));
    }
    files.extend(earlier);
    let documents = &mut flags.shared.place.documents;
    *documents = documents.take().or(stored.documents().map(PathBuf::from));
    let lacks_folder = documents.is_none();
    stay_embedded(&stored, &mut flags.shared)?;
    let mut settings = Settings::resolve(&flags.shared)?;
    settings.limits = flags.shared.limits_over(stored.limits())?;
    settings.reads_documents &= !lacks_folder;
    let kept = restrictions_to_add(stored.restrictions(), settings.builder.standing_policy()?, console)?;
    settings.builder = settings.builder.policy(kept);
    let agent = settings.agent(flags.shadow.as_deref(), console).await?;
    // The trace may be a stranger's, so the user sees what it asks and where it reads.
    for (number, words) in stored.turns().enumerate() {
        console.tell(&format!("{}: {words}", if number == 0 { "Resuming" } else { "Then" }));
    }
    if let Some(folder) = agent.documents() {
        console.tell(&format!("Documents: {}", folder.display()));
    }
    let (spinner, clock) = (console.spin("working"), Clock::default());
    let work = async {
        let interrupt = signals::interruption()?;
        let mut session = attended(agent.restore(stored)?, console, &clock);
        anyhow::Ok(match reply {
            Some(words) => session.ask_until(words, interrupt).await?,
            None => session.resume_until(interrupt).await?,
        })
    };
    let summary = work.await;
    drop(spinner);
    agent.close().await;
    settings.prune_traces();
    present(summary?, clock.load(Ordering::Relaxed), flags.json, console)
}

fn last_trace(flags: &Shared) -> Result<PathBuf> {
    let last = Settings::resolve(flags)?.archive.and_then(|archive| archive.traces().into_iter().next());
    last.context("no trace has been kept yet; name one that --trace wrote")
}

/// What a run has read on this machine alone goes to a hosted model only by a flag.
fn stay_embedded(stored: &Trace, flags: &mut Shared) -> Result<()> {
    let models = stored.models();
    let decider_stays = flags.decider.is_none() && models.decider.ends_with(crate::model::EMBEDDED);
    let writer_stays = flags.writer.is_none() && models.writer.ends_with(crate::model::EMBEDDED);
    ensure!(
        cfg!(feature = "local") || !(decider_stays || writer_stays),
        "this run was on the embedded model, which this build lacks. To send what it has read to hosted models, add --decider jev --writer openai"
    );
    if decider_stays {
        flags.decider = Some(DeciderKind::Local);
    }
    if flags.decider.is_none() && models.decider.ends_with(crate::ChatDecider::MARK) {
        flags.decider = Some(DeciderKind::Openai);
    }
    if writer_stays {
        flags.writer = Some(WriterKind::Local);
    }
    Ok(())
}

/// Those of `earlier` that the flags do not repeat.
fn restrictions_to_add(mut earlier: Policy, given: &Policy, console: &Console) -> Result<Policy> {
    earlier.deny.retain(|pattern| !given.deny.contains(pattern));
    earlier.dry_run &= !given.dry_run;
    let mut kept: Vec<_> = earlier.deny.iter().map(|pattern| format!("--deny {pattern}")).collect();
    if earlier.dry_run {
        kept.push("--dry-run".into());
    }
    if !earlier.servers.is_empty() {
        let flag = format!("--servers {}", earlier.servers.join(","));
        let is_within = given.servers.iter().all(|server| earlier.servers.contains(server));
        ensure!(is_within, "this run is limited by {flag}. To use other servers, add --lift-restrictions");
        if given.servers.is_empty() {
            kept.push(flag);
        } else {
            earlier.servers.clear();
        }
    }
    if !kept.is_empty() {
        console.say(&format!("Still in force: {}. To end that, add --lift-restrictions.", kept.join(" ")));
    }
    Ok(earlier)
}
