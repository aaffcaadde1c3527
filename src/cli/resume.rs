//! `jevex resume`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::answer::{present, watcher};
use super::arguments::{DeciderKind, ResumeArguments, Shared, WriterKind};
use super::console::Console;
use super::settings::Settings;
use super::signals;
use crate::policy::Policy;
use crate::run::check_request;
use crate::session::{Session, Stored};

pub(super) async fn run(arguments: ResumeArguments, console: &Console) -> Result<u8> {
    let ResumeArguments { trace, reply, last, lift_restrictions, mut flags } = arguments;
    let (trace, reply) = if last {
        ensure!(reply.is_none(), "give either a trace or --last, and put the whole reply in one pair of quotes");
        (last_trace(&flags.shared)?, trace.map(|words| words.display().to_string()))
    } else {
        (trace.context("name a trace, or give --last")?, reply)
    };
    let reply = reply.as_deref();
    reply.map(check_request).transpose()?;
    let stored = Stored::open(&trace)?;
    let mut ms = stored.records.last().map_or(0, |record| record.ms);
    if let Some(summary) = stored.summary().filter(|summary| reply.is_none() && !summary.status.may_go_on()) {
        console.say("This run has ended. To go on, add a reply: jevex resume TRACE 'your words'");
        return present(summary.clone(), ms, flags.json, console);
    }
    let documents = &mut flags.shared.place.documents;
    *documents = documents.take().or(stored.start.folder.as_ref().map(PathBuf::from));
    let lacks_folder = documents.is_none();
    stay_embedded(&stored, &mut flags.shared)?;
    let mut settings = Settings::resolve(&flags.shared)?;
    settings.limits = flags.shared.limits_over(stored.terms().0)?;
    settings.reads_documents &= !lacks_folder;
    if !lift_restrictions {
        keep_restrictions(&stored.restrictions(), &mut settings.kit.policy, console)?;
    }
    let agent = settings.agent(flags.shadow.as_deref(), console)?;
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
    settings.prune_traces();
    present(summary?, ms, flags.json, console)
}

fn last_trace(flags: &Shared) -> Result<PathBuf> {
    let last = Settings::resolve(flags)?.archive.and_then(|archive| archive.traces().into_iter().next());
    last.context("no trace has been kept yet; name one that --trace wrote")
}

/// What a run has read on this machine alone goes to a hosted model only by a flag.
fn stay_embedded(stored: &Stored, flags: &mut Shared) -> Result<()> {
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

fn keep_restrictions(earlier: &Policy, policy: &mut Policy, console: &Console) -> Result<()> {
    let mut kept = Vec::new();
    for pattern in &earlier.deny {
        if !policy.deny.contains(pattern) {
            kept.push(format!("--deny {pattern}"));
            policy.deny.push(pattern.clone());
        }
    }
    if earlier.dry_run && !std::mem::replace(&mut policy.dry_run, true) {
        kept.push("--dry-run".into());
    }
    if !earlier.servers.is_empty() {
        let flag = format!("--servers {}", earlier.servers.join(","));
        let is_within = policy.servers.iter().all(|server| earlier.servers.contains(server));
        ensure!(is_within, "this run is limited by {flag}. To use other servers, add --lift-restrictions");
        if policy.servers.is_empty() {
            kept.push(flag);
            policy.servers.clone_from(&earlier.servers);
        }
    }
    if !kept.is_empty() {
        console.say(&format!("Still in force: {}. To end that, add --lift-restrictions.", kept.join(" ")));
    }
    Ok(())
}
