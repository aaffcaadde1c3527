//! Runs the rows of a file on shared servers. Each row has a trace, so one that was cut off goes on where it was.

mod basis;
mod pace;
mod rows;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use chrono::{DateTime, FixedOffset};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::basis::{Basis, Present};
pub(crate) use self::pace::{Bounds, Halt, Pace};
pub use self::rows::Row;
use crate::base::error::fault;
use crate::base::files::create_private_folder;
use crate::base::journal::Journal;
use crate::base::lock::locked;
use crate::record::{Event, Record};
use crate::trace::prices::Prices;
use crate::{Agent, Error, Status, Summary, Trace, TraceFile, Usage};

/// A line of the journal.
#[derive(Clone, Serialize, Deserialize)]
struct Ended {
    key: String,
    #[serde(flatten)]
    summary: Summary,
    #[serde(default)]
    basis: Option<Basis>,
    /// What the decider and the writer used in tries that have since been replaced.
    #[serde(default)]
    replaced: (Usage, Usage),
}

pub(crate) struct Batch {
    rows: Vec<Row>,
    folder: PathBuf,
    journal: Journal,
    ended: HashMap<String, Ended>,
    prices: Prices,
    /// The keys of the rows that this command has run.
    ran: HashSet<String>,
    /// Those whose result no longer holds. One that has written is not run again.
    stale: HashSet<String>,
}

/// A row that has just ended.
pub(crate) struct Update<'a> {
    pub(crate) line: usize,
    pub(crate) summary: &'a Summary,
    pub(crate) outages: &'a [String],
    pub(crate) done: usize,
    pub(crate) total: usize,
}

/// A line of the output.
#[derive(Serialize)]
pub(crate) struct Reported<'a> {
    line: usize,
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    summary: serde_json::Value,
    #[serde(skip)]
    pub(crate) status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<DateTime<FixedOffset>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) stale: bool,
    #[serde(skip)]
    pub(crate) is_reused: bool,
}

fn is_finished(summary: &Summary) -> bool {
    !matches!(summary.status, Status::Error | Status::Interrupted)
}

impl Batch {
    pub(crate) fn open(rows: Vec<Row>, folder: &Path, prices: Prices) -> Result<Self> {
        let open = || {
            create_private_folder(folder)?;
            let journal = Journal::open::<Ended>(&folder.join("rows.jsonl"))?;
            create_private_folder(&folder.join("traces")).map(|()| journal)
        };
        let (journal, ended) = open().with_context(|| format!("cannot use the output folder {}", folder.display()))?;
        let ended = ended.into_iter().map(|ended| (ended.key.clone(), ended)).collect();
        Ok(Self { rows, folder: folder.to_owned(), journal, ended, prices, ran: HashSet::new(), stale: HashSet::new() })
    }

    /// Of all rows so far, in this command and earlier ones. Unknown if a provider reported no tokens.
    pub(crate) fn spent(&self) -> Option<f64> {
        self.ended.values().map(|ended| cost(&self.prices, ended)).sum()
    }

    /// The rows that need work, each with whether it starts anew.
    fn pending(&mut self, present: &Present<'_>) -> Vec<(usize, bool)> {
        let mut pending = Vec::new();
        for (at, row) in self.rows.iter().enumerate().filter(|(_, row)| row.copy_of.is_none()) {
            let ended = self.ended.get_mut(&row.key);
            let status = ended.as_ref().map(|ended| ended.summary.status);
            let journalled = ended.as_ref().and_then(|ended| ended.basis.clone());
            let lacked_a_server = journalled.as_ref().is_some_and(|basis| basis.lacked_a_server);
            // The trace of a row that can go on may be ahead of the journal.
            let is_final = journalled.is_some() && status.is_some_and(|status| !status.may_go_on());
            let mut basis = if is_final { journalled } else { present.basis_of(&trace_of(&self.folder, row)) };
            let mut is_anew = false;
            if let Some(basis) = &mut basis {
                let has_changed = present.has_other_documents(basis) && (basis.read_documents || !basis.wrote);
                let is_stale =
                    has_changed || present.has_another_time(basis) || (present.has_other_extras(basis) && !basis.wrote);
                let met_an_outage = (lacked_a_server || basis.lacked_a_server) && status != Some(Status::Answer);
                if is_final && (is_stale || met_an_outage) {
                    // A person may have gone on with its trace since.
                    basis.wrote |= present.basis_of(&trace_of(&self.folder, row)).is_some_and(|now| now.wrote);
                }
                is_anew = !basis.wrote && (is_stale || met_an_outage);
                if is_stale {
                    self.stale.insert(row.key.clone());
                }
            }
            if let Some(ended) = ended {
                ended.basis = if is_final { basis } else { ended.basis.take().or(basis) };
            }
            if is_anew || status.is_none_or(Status::may_go_on) {
                pending.push((at, is_anew));
            }
        }
        // Rows that always fail must not keep the others from their turn.
        pending.sort_by_key(|(at, _)| self.ended.contains_key(&self.rows[*at].key));
        pending
    }

    /// Runs the rows that are not finished.
    pub(crate) async fn run(
        &mut self,
        agent: &Agent,
        Bounds { jobs, cap }: Bounds,
        interrupt: impl Future<Output = ()>,
        mut watch: impl FnMut(Update<'_>),
    ) -> Result<Option<Halt>> {
        let present = Present::new(agent);
        let pending = self.pending(&present);
        let (mut waiting, mut running, interrupt) =
            (pending.iter().peekable(), FuturesUnordered::new(), interrupt.shared());
        let finished = self.ended.values().map(|ended| &ended.summary).filter(|summary| is_finished(summary));
        let mut pace = Pace::new(cap, self.spent(), finished.filter_map(|summary| self.prices.cost(summary)));
        for done in 1.. {
            let mut halt = None;
            while running.len() < jobs && waiting.peek().is_some() && halt.is_none() {
                halt = interrupt.peek().map(|()| Halt::Interrupted).or(pace.halt(running.len()));
                if let Some(&(at, is_anew)) = waiting.next_if(|_| halt.is_none()) {
                    let (row, folder) = (&self.rows[at], &self.folder);
                    let earlier = self.ended.get(&row.key).map(|ended| ended.summary.clone());
                    let work = run_row(agent, row, trace_of(folder, row), earlier, is_anew, interrupt.clone());
                    running.push(work.map(move |(summary, outages)| (row, summary, is_anew, outages)));
                }
            }
            let Some((row, summary, is_anew, outages)) = running.next().await else {
                return Ok(interrupt.peek().map(|()| Halt::Interrupted).or(halt));
            };
            let earlier = self.ended.get(&row.key);
            let mut replaced = earlier.map(|earlier| earlier.replaced).unwrap_or_default();
            if let Some(Ended { summary, .. }) = earlier.filter(|_| is_anew) {
                replaced = (replaced.0.plus(summary.jev), replaced.1.plus(summary.llm));
            }
            let mut basis = present.basis_of(&trace_of(&self.folder, row)).or(earlier.and_then(|it| it.basis.clone()));
            if let Some(basis) = &mut basis {
                basis.lacked_a_server |= !outages.is_empty();
            }
            if earlier.is_none_or(|earlier| is_anew || earlier.summary != summary) {
                self.ran.insert(row.key.clone());
                self.stale.remove(&row.key);
            }
            let ended = Ended { key: row.key.clone(), summary, basis, replaced };
            self.journal.add(&ended).with_context(|| format!("cannot write to {}", self.folder.display()))?;
            watch(Update { line: row.line, summary: &ended.summary, outages: &outages, done, total: pending.len() });
            let before = earlier.and_then(|earlier| cost(&self.prices, earlier)).unwrap_or(0.0);
            pace.spend(cost(&self.prices, &ended).map(|cost| cost - before));
            if ended.summary.status != Status::Error {
                pace.passed(self.prices.cost(&ended.summary).filter(|_| is_finished(&ended.summary)));
            } else if earlier.is_none() {
                pace.failed();
            }
            self.ended.insert(row.key.clone(), ended);
        }
        Ok(None)
    }

    /// Each row in the file's order. A stale one that could run again, and has not yet, is pending.
    pub(crate) fn results(&self) -> impl Iterator<Item = Reported<'_>> {
        self.rows.iter().map(|row| {
            let stale = self.stale.contains(&row.key);
            let ended = self.ended.get(&row.key).filter(|it| !stale || it.basis.as_ref().is_some_and(|it| it.wrote));
            let pending = || serde_json::json!({ "request": row.request, "status": "pending" });
            Reported {
                line: row.line,
                id: row.id.as_deref(),
                summary: ended.map_or_else(pending, |ended| serde_json::json!(ended.summary)),
                status: ended.map(|ended| ended.summary.status),
                trace: ended.map(|_| trace_of(&self.folder, row).display().to_string()),
                time: ended.and_then(|ended| ended.basis.as_ref()?.time),
                stale: stale && ended.is_some(),
                is_reused: ended.is_some() && !self.ran.contains(&row.key),
            }
        })
    }
}

fn trace_of(folder: &Path, row: &Row) -> PathBuf {
    folder.join("traces").join(format!("{}.jsonl", row.key))
}

fn cost(prices: &Prices, Ended { summary, replaced: (decider, writer), .. }: &Ended) -> Option<f64> {
    Some(prices.cost(summary)? + prices.decider.cost(decider.tokens)? + prices.writer.cost(writer.tokens)?)
}

/// With what was wrong with any server meanwhile.
async fn run_row(
    agent: &Agent,
    row: &Row,
    trace: PathBuf,
    earlier: Option<Summary>,
    is_anew: bool,
    interrupt: impl Future<Output = ()>,
) -> (Summary, Vec<String>) {
    let (earlier, outages) = (earlier.filter(|_| !is_anew), Arc::new(Mutex::new(Vec::new())));
    let (watched, noted) = (agent.clone(), outages.clone());
    let watch = move |record: &Record| match &record.event {
        Event::Setup { .. } => locked(&noted).extend(watched.outages()),
        Event::Observation(seen) if !seen.from_tool => locked(&noted).push(seen.text().to_owned()),
        _ => {}
    };
    let work = async {
        if is_anew && trace.exists() {
            let mut unused = (1..).map(|n| trace.with_extension(format!("{n}.jsonl"))).filter(|name| !name.exists());
            let set_aside = std::fs::rename(&trace, unused.next().unwrap_or_default());
            set_aside.map_err(|error| fault!(Trace, "cannot set {} aside: {error}", trace.display()))?;
        }
        TraceFile::remove_if_blank(&trace);
        if !trace.exists() {
            return match earlier.as_ref().filter(|earlier| earlier.jev.calls > 0) {
                Some(earlier) if is_finished(earlier) => Ok(earlier.clone()),
                Some(_) => Err(fault!(
                    Trace,
                    "its trace is gone, so what it has done is unknown. Give it a new id to run it anew."
                )),
                None => {
                    crate::Session::check(&row.request)?;
                    agent
                        .session()
                        .trace(TraceFile::create(&trace)?)
                        .on_event(watch)
                        .ask_until(&row.request, interrupt)
                        .await
                }
            };
        }
        let stored = Trace::open(&trace)?;
        if let Some(summary) = stored.before_another_request() {
            return Ok(summary);
        }
        let is_unchanged = stored.limits() == agent.limits() && stored.policy() == agent.policy();
        match stored.summary().filter(|summary| !summary.status.may_go_on() || (is_finished(summary) && is_unchanged)) {
            Some(summary) => Ok(summary.clone()),
            // The command's flags are the whole policy of a batch.
            None => agent.restore(stored.lift_restrictions())?.on_event(watch).resume_until(interrupt).await,
        }
    };
    let summary = work.await.unwrap_or_else(|error: Error| {
        // It keeps what the row has used and written so far.
        let summary = earlier.unwrap_or_else(|| crate::trace::tally(&agent.start(&row.request), &[]));
        summary.ending_in(error.into())
    });
    (summary, std::mem::take(&mut *locked(&outages)))
}
