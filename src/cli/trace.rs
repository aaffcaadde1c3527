//! `jevex trace`. None of it needs a model, a server or the settings.

use anyhow::{Context, Result, bail, ensure};

use super::SUCCESS;
use super::answer::present;
use super::arguments::TraceCommand;
use super::console::{Console, print};
use crate::explain;
use crate::prices::Prices;
use crate::run::Need;
use crate::run::replay::replay;
use crate::trace::{self, Record, show};

pub(super) fn run(command: TraceCommand, console: &Console) -> Result<u8> {
    match command {
        TraceCommand::Show { file, full } => print(&show::run(&trace::read(&file)?, full))?,
        TraceCommand::Replay { file, verify, json } => return replayed(&trace::read(&file)?, verify, json, console),
        TraceCommand::Html { file, out, prices } => {
            let records = trace::read(&file)?;
            let is_a_page =
                |bytes: Vec<u8>| bytes.is_empty() || bytes.trim_ascii_start().starts_with(b"<!doctype html>");
            ensure!(
                !out.is_file() || std::fs::read(&out).is_ok_and(is_a_page),
                "{} is not a page, and is never overwritten; choose another name",
                out.display()
            );
            let page = explain::html(trace::start_of(&records)?, &records, &Prices::read(prices.as_deref())?)?;
            // It holds all that the trace does, so it too is for its owner alone.
            crate::files::replace_file(&out, page.as_bytes())
                .with_context(|| format!("cannot write {}", out.display()))?;
            console.say(&format!("The page is {}", out.display()));
        }
    }
    Ok(SUCCESS)
}

/// The recorded ending stands, since it is the only one that no later loop can change.
fn replayed(records: &[Record], verify: bool, as_json: bool, console: &Console) -> Result<u8> {
    let start = trace::start_of(records)?;
    records.iter().filter_map(|record| show::line(&record.event)).for_each(|line| console.say(&line));
    let (recorded, ms) = records.last().map_or((None, 0), |last| (last.summary().cloned(), last.ms));
    let replayed = if verify || recorded.is_none() { replay(start, records) } else { Default::default() };
    if let Some(difference) = replayed.difference.filter(|_| verify) {
        bail!("the first difference is in {difference}");
    }
    let rebuilt = || match replayed.run.as_ref()?.need() {
        Need::Nothing(outcome) => Some(trace::tally(start, records).ending_in(outcome.clone())),
        _ => None,
    };
    let summary =
        recorded.or_else(rebuilt).context("the trace ends before the run did; `jevex resume` goes on with it")?;
    let status = present(summary, ms, as_json, console)?;
    if verify {
        console.say(&format!("Today's loop agrees with all {} records.", records.len()));
    }
    Ok(if verify { SUCCESS } else { status })
}
