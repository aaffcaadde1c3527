//! `jevex route report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::{DateTime, Local, NaiveDate, NaiveTime, TimeDelta, Utc};
use clap::Args;
use serde::Serialize;

use super::wiring::{check_threshold, default_log};
use crate::cli::console::print_either;
use crate::gateway::log;
use crate::gateway::report::{Totals, UpstreamPrices};
use crate::gateway::thresholds::Thresholds;
use crate::route::floor::Patterns;

#[derive(Args)]
pub(in super::super) struct ReportArguments {
    /// The log [default: the one that the gateway and the service write]
    first: Option<PathBuf>,
    /// A log to compare it with
    second: Option<PathBuf>,
    /// Count as if routes had had this threshold. More, after commas, only add rows to the table
    #[arg(long, value_name = "P", value_delimiter = ',')]
    threshold: Vec<f64>,
    /// Count as if these tools had always stayed, as names or patterns with *; may be repeated
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keep: Vec<String>,
    /// Only requests from this day or time on, or from the last 30m, 12h, 7d or 2w
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<DateTime<Utc>>,
    /// USD for a million tokens; the default is Claude Sonnet 4.5's list
    #[arg(long, value_name = "INPUT,CACHE_READ,CACHE_WRITE,OUTPUT", default_value = "3,0.30,3.75,15")]
    prices: UpstreamPrices,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    log: String,
    totals: Totals,
    cost: Option<f64>,
    thresholds: Thresholds,
}

pub(super) fn run(arguments: &ReportArguments) -> Result<()> {
    arguments.threshold.iter().try_for_each(|threshold| check_threshold(Some(*threshold)))?;
    let first = arguments.first.clone().map_or_else(default_log, Ok)?;
    let reports = [&first].into_iter().chain(&arguments.second).map(|path| read(path, arguments));
    let reports = reports.collect::<Result<Vec<_>>>()?;
    let mut parts = Vec::new();
    for Report { log, totals, thresholds, .. } in &reports {
        parts.push(format!("{log}\n{}\n\n{thresholds}", totals.describe(Some(arguments.prices))));
    }
    if let [first, second] = reports.as_slice() {
        parts.push(first.totals.compare(&second.totals, arguments.prices));
    }
    print_either(arguments.json, &reports, &parts.join("\n\n"))
}

fn read(path: &Path, arguments: &ReportArguments) -> Result<Report> {
    let (mut totals, mut thresholds) = (Totals::default(), Thresholds::with(&arguments.threshold));
    let kept = Patterns::of(&arguments.keep);
    let unreadable = log::read(path, |mut entry| {
        if arguments.since.is_none_or(|since| entry.time >= since) {
            entry.keep(|name| kept.matches(name));
            totals.add(&entry, arguments.threshold.first().copied());
            thresholds.add(&entry, arguments.prices);
        }
    })?;
    totals.unreadable_lines = unreadable;
    Ok(Report { log: path.display().to_string(), cost: totals.cost(arguments.prices), totals, thresholds })
}

fn moment(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let ago = || {
        let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
        let (_, minutes) = [("m", 1), ("h", 60), ("d", 1_440), ("w", 10_080)].into_iter().find(|it| it.0 == unit)?;
        Utc::now().checked_sub_signed(TimeDelta::try_minutes(i64::from(count.parse::<u32>().ok()?) * minutes)?)
    };
    let local = text.parse().ok().or_else(|| Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN)));
    let local = local.and_then(|time| time.and_local_timezone(Local).earliest()).map(Into::into);
    text.parse()
        .ok()
        .or(local)
        .or_else(ago)
        .ok_or("write a day as 2031-04-23, a time as 2031-04-23T09:00:00, or a span as 7d")
}
