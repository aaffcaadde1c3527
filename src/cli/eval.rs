//! `jevex eval`.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::arguments::EvalArguments;
use super::console::{Console, print, progress_mark};
use super::settings::Settings;
use super::{ERROR, INTERRUPTED, STOPPED, SUCCESS, signals};
use crate::eval::{Evaluation, Output, Reuse, Scored, Suite};

pub(super) async fn run(arguments: EvalArguments, console: &Console) -> Result<u8> {
    let EvalArguments { suite, out, arm, filter, repeat, jobs, min_pass, fresh, cache, shared } = arguments;
    ensure!(min_pass.is_none_or(|share| (0.0..=1.0).contains(&share)), "--min-pass must be from 0 to 1, such as 0.8");
    let settings = Settings::resolve(&shared)?;
    let suite = Suite::read(&suite, shared.place.documents.as_deref(), settings.builder.kit()?)?.filtered(&filter)?;
    let roles = settings.roles(console.progress())?;
    console.say(&roles.to_string());
    let evaluation = Evaluation {
        suite,
        arms: arm.into_iter().collect(),
        repeat,
        jobs: jobs.get(),
        is_fresh: fresh,
        cache,
        decider: roles.decider(),
        writer: roles.writer(),
        models_settings: settings.of_models(),
        kit: settings.builder.kit()?.clone(),
        builder: settings.searching(settings.builder.clone(), console).await?,
        limits: settings.limits,
        build: crate::base::files::digest_of(&std::env::current_exe()?)?,
    };
    evaluation.check_servers().await?;
    let mut output = Output::open(&out)?;
    let began = Instant::now();
    let watch = |scored: &Scored, done, total| console.say(&format!("{} {scored}", progress_mark(began, done, total)));
    let interrupt = signals::interruption()?;
    let spinner = console.spin("evaluating");
    let (results, Reuse { reused, ran }) = tokio::select! {
        results = evaluation.run(&mut output, watch) => results?,
        () = interrupt => {
            console.say("Interrupted. The same command goes on from here.");
            return Ok(INTERRUPTED);
        }
    };
    drop(spinner);
    let report = output.publish(&results)?;
    print(&results.table())?;
    console.say(&format!("{reused} reused, {ran} run. The report is {}", report.display()));
    if let Some(failure) = results.provider_failure() {
        console.say(&format!("error: some runs failed, and the same command tries them again. The first: {failure}"));
        return Ok(ERROR);
    }
    Ok(if min_pass.is_some_and(|share| results.first_pass_share() < share) { STOPPED } else { SUCCESS })
}
