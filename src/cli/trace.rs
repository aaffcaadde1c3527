//! `jevex trace`. None of it needs a model or a server.

use anyhow::{Context, Result, bail, ensure};

use super::answer::present;
use super::arguments::{Place, TraceCommand};
use super::console::{Console, print, print_json};
use super::{SUCCESS, tools};
use crate::base::files::{is_replaceable, replace_file, sealed};
use crate::explain;
use crate::record::Record;
use crate::run::Need;
use crate::run::rebuild::rebuild;
use crate::run::replay::first_difference;
use crate::text::shorten;
use crate::text::terminal::visible;
use crate::trace::prices::Prices;
use crate::trace::{self, show};

pub(super) fn run(command: TraceCommand, console: &Console) -> Result<u8> {
    match command {
        TraceCommand::List { limit, json, config } => {
            list(&Place { config, ..Place::default() }, limit, json, console)?
        }
        TraceCommand::Show { file, full } => print(&show::run(&trace::read(&file)?, full))?,
        TraceCommand::Replay { file, verify, json } => return replayed(&trace::read(&file)?, verify, json, console),
        TraceCommand::Case { file } => {
            let records = trace::read(&file)?;
            print(&crate::eval::from_trace::case(trace::start_of(&records)?, &records)?)?
        }
        TraceCommand::Html { file, out, prices } => {
            let records = trace::read(&file)?;
            ensure!(
                is_replaceable(&out),
                "{} is not a page as jevex left it, and is never overwritten; remove it or choose another name",
                out.display()
            );
            let page = explain::html(
                trace::start_of(&records)?,
                &records,
                &Prices::read(prices.as_deref())?,
                prices.is_some(),
            )?;
            // It holds all that the trace does, so it too is for its owner alone.
            replace_file(&out, sealed(&page).as_bytes()).with_context(|| format!("cannot write {}", out.display()))?;
            console.tell(&format!("The page is {}", out.display()));
        }
    }
    Ok(SUCCESS)
}

fn list(place: &Place, limit: usize, as_json: bool, console: &Console) -> Result<()> {
    let traces = tools::settings(place)?.archive.map(|archive| archive.traces()).unwrap_or_default();
    if traces.is_empty() {
        console.say("No trace has been kept yet.");
    }
    for path in traces.iter().take(limit) {
        let records = trace::read(path).unwrap_or_default();
        let Ok(start) = trace::start_of(&records) else {
            console.say(&format!("{} cannot be read.", path.display()));
            continue;
        };
        let status = records.last().and_then(Record::summary).map_or("no summary".into(), |it| it.status.to_string());
        let (crate::Summary { request, writes, .. }, path) =
            (trace::tally(start, &records), path.display().to_string());
        if as_json {
            print_json(
                &serde_json::json!({ "time": start.time, "status": status, "request": request, "writes": writes, "trace": path }),
            )?;
            continue;
        }
        let time = start.time.with_timezone(&chrono::Local).format("%Y-%m-%d %H:%M");
        let mut lines = vec![format!("{time}  {status:<15}{}", shorten(&request, 80)), format!("    {path}")];
        lines.extend(writes.iter().map(|write| format!("    {}", shorten(&write.to_string(), 110))));
        print(&lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n"))?;
    }
    Ok(())
}

/// The recorded ending stands, since it is the only one that no later loop can change.
fn replayed(records: &[Record], verify: bool, as_json: bool, console: &Console) -> Result<u8> {
    let start = trace::start_of(records)?;
    records.iter().filter_map(|record| show::line(&record.event)).for_each(|line| console.tell(&line));
    let (recorded, ms) = records.last().map_or((None, 0), |last| (last.summary().cloned(), last.ms));
    if verify && let Some(difference) = first_difference(start, records) {
        bail!("the first difference is in {difference}");
    }
    let rebuilt = || match rebuild(start, records).ok()??.need() {
        Need::Nothing(outcome) => Some(trace::tally(start, records).ending_in(outcome.clone())),
        _ => None,
    };
    let summary =
        recorded.or_else(rebuilt).context("the trace ends before the run did; `jevex resume` goes on with it")?;
    let status = present(summary, ms, as_json, console)?;
    if verify {
        console.tell(&format!("Today's loop agrees with all {} records.", records.len()));
    }
    Ok(if verify { SUCCESS } else { status })
}
