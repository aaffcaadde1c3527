//! `jevex eval`.

use std::time::Instant;

use anyhow::{Context, Result};

use super::arguments::{EvalArguments, EvalCommand, check_share};
use super::console::{Console, print, progress_mark};
use super::settings::Settings;
use super::{ERROR, INTERRUPTED, STOPPED, SUCCESS, signals};
use crate::eval::{Comparison, Evaluation, Output, Reuse, Scored, Suite};

pub(super) async fn run(arguments: EvalArguments, console: &Console) -> Result<u8> {
    let EvalArguments { command, suite, out, arm, filter, repeat, jobs, min_pass, fresh, cache, shared } = arguments;
    if let Some(command) = command {
        return compare(command, console);
    }
    let (suite, out) = suite.zip(out).context("name a suite, and a folder with --out")?;
    check_share(min_pass)?;
    let settings = Settings::resolve(&shared)?;
    let suite = Suite::read(&suite, shared.place.documents.as_deref(), settings.builder.kit()?)?.filtered(&filter)?;
    let roles = settings.roles(console.progress())?;
    console.tell(&roles.to_string());
    let jobs = if suite.resets() { 1 } else { jobs.get() };
    if jobs < arguments.jobs.get() {
        console.say("The cases run one at a time, since each begins with a reset.");
    }
    let evaluation = Evaluation {
        suite,
        arms: arm.into_iter().collect(),
        repeat,
        jobs,
        is_fresh: fresh,
        cache,
        decider: roles.decider(),
        writer: roles.writer(),
        models_settings: settings.of_models(),
        kit: settings.builder.kit()?.clone(),
        builder: settings.watched(settings.searching(settings.builder.clone(), console).await?, console)?,
        limits: settings.limits,
        build: crate::base::files::digest_of(&std::env::current_exe()?)?,
    };
    Output::outdate(&out)?;
    evaluation.check_servers().await?;
    let mut output = Output::open(&out)?;
    let began = Instant::now();
    let watch = |scored: &Scored, done, total| console.tell(&format!("{} {scored}", progress_mark(began, done, total)));
    let interrupt = signals::interruption()?;
    let spinner = console.spin("evaluating");
    let (mut results, Reuse { reused, ran }) = tokio::select! {
        results = evaluation.run(&mut output, watch) => results?,
        () = interrupt => {
            console.say("Interrupted. The same command goes on from here.");
            return Ok(INTERRUPTED);
        }
    };
    drop(spinner);
    let report = output.publish(&mut results, |line| console.say(line))?;
    print(&results.table())?;
    console.tell(&format!("{reused} reused, {ran} run. The report is {}", report.display()));
    if let Some(failure) = results.provider_failure() {
        console.say(&format!("error: some runs failed, and the same command tries them again. The first: {failure}"));
        return Ok(ERROR);
    }
    Ok(if min_pass.is_some_and(|share| results.first_pass_share() < share) { STOPPED } else { SUCCESS })
}

fn compare(EvalCommand::Compare { a, b, out, overall }: EvalCommand, console: &Console) -> Result<u8> {
    let comparison = Comparison::of(&a, &b)?;
    print(&comparison.text())?;
    let page = out.unwrap_or_else(|| comparison.usual_page());
    comparison.write_page(&page)?;
    console.tell(&format!("The page is {}", page.display()));
    if comparison.is_worse(overall) {
        return Ok(STOPPED);
    }
    if comparison.is_incomplete() {
        console.say("error: a model or a server failed, so some cases are not compared. Run that evaluation again.");
        return Ok(ERROR);
    }
    Ok(SUCCESS)
}
