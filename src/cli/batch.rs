//! `jevex batch`.

use std::time::Instant;

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::answer::exit_status;
use super::arguments::BatchArguments;
use super::console::{Console, print_json, progress_mark};
use super::settings::Settings;
use super::{ERROR, INTERRUPTED, STOPPED, SUCCESS, signals};
use crate::batch::{self, Batch, Halt};
use crate::prices::Prices;
use crate::{Status, Summary};

pub(super) async fn run(
    BatchArguments { file, out, jobs, max_cost, prices, shared }: BatchArguments,
    console: &Console,
) -> Result<u8> {
    ensure!(max_cost.is_none_or(|cost| cost > 0.0), "--max-cost must be above 0, such as 2.50");
    if max_cost.is_some() && prices.is_none() {
        console.say("--max-cost counts at the list prices of Jev and gpt-4.1-mini. For other models, give --prices.");
    }
    let (rows, prices) = (batch::read(&file)?, Prices::read(prices.as_deref())?);
    let mut agent = Settings::resolve(&shared)?.agent(None, console)?;
    // Rows run unattended.
    agent.person = None;
    let (out, currency) = (out.unwrap_or_else(|| file.with_added_extension("out")), prices.currency.clone());
    let (mut batch, began) = (Batch::open(rows, &out, prices)?, Instant::now());
    let watch = |line, summary: &Summary, done, total| {
        let cause = if summary.status == Status::Error { format!(": {}", summary.response) } else { String::new() };
        console.say(&format!("{} line {line}: {}{cause}", progress_mark(began, done, total), summary.status));
    };
    let halt = batch.run(&agent, (jobs.into(), max_cost), signals::interruption()?, watch).await;
    agent.close().await;
    let (halt, mut counts) = (halt?, IndexMap::<_, usize>::new());
    for (status, record) in batch.results() {
        *counts.entry(status).or_default() += 1;
        print_json(&record)?;
    }
    let count = |(status, count): (&Option<Status>, &usize)| {
        format!("{count} {}", status.map_or("pending".into(), |it| it.to_string()))
    };
    let spent = batch.spent().map_or("an unknown cost".into(), |cost| format!("{cost:.4} {currency}"));
    console.say(&format!(
        "{}, for {spent}. The traces are in {}",
        counts.iter().map(count).collect::<Vec<_>>().join(", "),
        out.display()
    ));
    let statuses: Vec<_> = counts.keys().map(|status| status.map_or(STOPPED, exit_status)).collect();
    let (status, advice) = match halt {
        Some(Halt::Interrupted) => (INTERRUPTED, "Interrupted. The same command goes on from here."),
        Some(Halt::Cap) => (STOPPED, "Stopped: another row could pass --max-cost. Raise it to go on from here."),
        Some(Halt::UnknownCost) => {
            (STOPPED, "Stopped: a model reports no tokens, so --max-cost cannot be kept. Leave it out to go on.")
        }
        Some(Halt::Errors) => (ERROR, "error: ten rows in a row failed, so the rest wait. The same command goes on."),
        None if statuses.contains(&ERROR) => {
            (ERROR, "error: some rows failed. The same command tries them again, and goes on.")
        }
        _ => return Ok(if statuses.contains(&STOPPED) { STOPPED } else { SUCCESS }),
    };
    console.say(advice);
    Ok(status)
}
