//! `jevex batch`.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::Result;
use indexmap::IndexMap;

use super::answer::exit_status;
use super::arguments::BatchArguments;
use super::console::{Console, print_json, progress_mark};
use super::settings::Settings;
use super::{ERROR, STOPPED, SUCCESS, input, pacing, signals};
use crate::Status;
use crate::batch::{Batch, Row, Update};
use crate::trace::prices;

pub(super) async fn run(
    BatchArguments { file, out, pacing, mut shared }: BatchArguments,
    console: &Console,
) -> Result<u8> {
    let ((bounds, prices), rows) = (pacing.read()?, Row::read_all(&file)?);
    input::keep_stdin(&mut shared.place.file)?;
    for (row, first) in rows.iter().filter_map(|row| Some((row.line, row.copy_of?))) {
        console.say(&format!("Line {row} has the same id and request as line {first}, so they run once."));
    }
    let agent = Settings::resolve(&shared)?.agent(None, console).await?;
    let has_prices = pacing.has_prices(prices::listed(&agent.models()) == [true; 2])?;
    let (out, currency) = (out.unwrap_or_else(|| file.with_added_extension("out")), prices.currency.clone());
    let (mut batch, began) = (Batch::open(rows, &out, prices)?, Instant::now());
    let mut reported = HashSet::new();
    let watch = |Update { line, summary, outages, done, total }: Update<'_>| {
        for failure in outages {
            if reported.insert(failure.clone()) {
                console.say(failure);
            }
        }
        let cause = if summary.status == Status::Error { format!(": {}", summary.response) } else { String::new() };
        console.tell(&format!("{} line {line}: {}{cause}", progress_mark(began, done, total), summary.status));
    };
    let halt = batch.run(&agent, bounds, signals::interruption()?, watch).await;
    agent.close().await;
    let (halt, mut counts) = (halt?, IndexMap::<_, usize>::new());
    let (mut reused, mut stale) = (0, 0);
    for record in batch.results() {
        *counts.entry(record.status).or_default() += 1;
        (reused, stale) = (reused + usize::from(record.is_reused), stale + usize::from(record.stale));
        print_json(&record)?;
    }
    if reused > 0 {
        console.say(&format!("{reused} of the results come from an earlier command. A new --out runs every row anew."));
    }
    let count = |(status, count): (&Option<Status>, &usize)| {
        format!("{count} {}", status.map_or("pending".into(), |it| it.to_string()))
    };
    let spent = pacing::cost(batch.spent().filter(|_| has_prices), &currency);
    console.tell(&format!(
        "{}, for {spent}. The traces are in {}",
        counts.iter().map(count).collect::<Vec<_>>().join(", "),
        out.display()
    ));
    let statuses: Vec<_> = counts.keys().map(|status| status.map_or(STOPPED, exit_status)).collect();
    let (status, advice) = match halt {
        Some(halt) => pacing::halted(halt, "row"),
        None if statuses.contains(&ERROR) => {
            (ERROR, "error: some rows failed. The same command tries them again, and goes on.".into())
        }
        None if stale > 0 => (
            STOPPED,
            "Stopped: the rows marked `stale` read documents or a date that have since changed. They have written, so they are not run again.".into(),
        ),
        _ => return Ok(if statuses.contains(&STOPPED) { STOPPED } else { SUCCESS }),
    };
    console.say(&advice);
    Ok(status)
}
