//! Runs the rows of a file on shared servers. Each row has a trace, so one that was cut off goes on where it was.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::files::read_file;
use crate::journal::Journal;
use crate::prices::Prices;
use crate::run::check_request;
use crate::session::{Session, Stored};
use crate::text::digest;
use crate::{Agent, Error, Status, Summary};

const MAX_FILE_MB: u64 = 256;
/// After this many errors in a row, the fault is not the rows'.
const MAX_ERRORS_IN_A_ROW: usize = 10;

pub(crate) struct Row {
    line: usize,
    id: Value,
    request: String,
    /// It survives the adding, removing and moving of other rows.
    key: String,
}

/// A line of the journal.
#[derive(Serialize, Deserialize)]
struct Ended {
    key: String,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Halt {
    Interrupted,
    Cap,
    UnknownCost,
    Errors,
}

pub(crate) struct Batch {
    rows: Vec<Row>,
    folder: PathBuf,
    journal: Journal,
    ended: HashMap<String, Summary>,
    prices: Prices,
}

/// Every fault is found before any row runs.
pub(crate) fn read(path: &Path) -> Result<Vec<Row>> {
    let name = path.display();
    ensure!(
        path.metadata().is_ok_and(|it| it.len() <= MAX_FILE_MB << 20) || !path.exists(),
        "{name} is larger than {MAX_FILE_MB} MB; split it"
    );
    let text =
        read_file(path).with_context(|| format!("cannot read {name}"))?.replace("\r\n", "\n").replace('\r', "\n");
    let (mut rows, mut seen) = (Vec::new(), HashMap::<_, usize>::new());
    for (line, text) in (1..).zip(text.lines().map(str::trim)).filter(|(_, text)| !text.is_empty()) {
        let (id, request) = parse(text).with_context(|| format!("line {line} of {name}"))?;
        let content = digest(format!("{id} {request}"));
        let copy = *seen.entry(content.clone()).and_modify(|count| *count += 1).or_insert(1);
        rows.push(Row { line, id, request, key: format!("{}-{copy}", &content[..16]) });
    }
    ensure!(!rows.is_empty(), "{name} is empty; write one request on each line");
    Ok(rows)
}

fn parse(line: &str) -> Result<(Value, String)> {
    let (id, request) = match serde_json::from_str(line) {
        Ok(Value::Object(record)) => {
            let field =
                |name: &str| record.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
            let request = field("request").and_then(Value::as_str).context("it has no text under \"request\"")?;
            (field("id").cloned().unwrap_or_default(), request.to_owned())
        }
        Ok(Value::String(request)) => (Value::Null, request),
        Err(error) if line.starts_with('{') || line == "[" => {
            bail!("it is not a whole record ({error}); put each on one line")
        }
        Ok(Value::Array(_)) => bail!("it is a list; put each request on a line of its own"),
        _ => (Value::Null, line.to_owned()),
    };
    check_request(&request)?;
    Ok((id, request))
}

fn is_finished(summary: &Summary) -> bool {
    !matches!(summary.status, Status::Error | Status::Interrupted)
}

impl Batch {
    pub(crate) fn open(rows: Vec<Row>, folder: &Path, prices: Prices) -> Result<Self> {
        let open =
            || std::fs::create_dir_all(folder.join("traces")).and_then(|()| Journal::open(&folder.join("rows.jsonl")));
        let (journal, ended) = open().with_context(|| format!("cannot use the output folder {}", folder.display()))?;
        let ended = ended.into_iter().map(|Ended { key, summary }| (key, summary)).collect();
        Ok(Self { rows, folder: folder.to_owned(), journal, ended, prices })
    }

    fn trace(&self, row: &Row) -> PathBuf {
        self.folder.join("traces").join(format!("{}.jsonl", row.key))
    }

    /// Of all rows so far, in this command and earlier ones. Unknown if a provider reported no tokens.
    pub(crate) fn spent(&self) -> Option<f64> {
        self.ended.values().map(|summary| self.prices.cost(summary)).sum()
    }

    /// Runs the rows that are not finished. `watch` sees each row's line and ending, and how many are done of how many.
    pub(crate) async fn run(
        &mut self,
        agent: &Agent,
        (jobs, cap): (usize, Option<f64>),
        interrupt: impl Future<Output = ()>,
        mut watch: impl FnMut(usize, &Summary, usize, usize),
    ) -> Result<Option<Halt>> {
        let pending = self.rows.iter().map(|row| (row, self.trace(row), self.ended.get(&row.key).cloned()));
        let mut pending: Vec<_> =
            pending.filter(|(.., earlier)| earlier.as_ref().is_none_or(|it| it.status.may_go_on())).collect();
        // Rows that always fail must not keep the others from their turn.
        pending.sort_by_key(|(.., earlier)| earlier.is_some());
        let (mut waiting, mut running, interrupt) =
            (pending.iter().peekable(), FuturesUnordered::new(), interrupt.shared());
        let (mut spent, mut errors) = (self.spent(), 0);
        let mut dearest =
            self.ended.values().filter(|it| is_finished(it)).filter_map(|it| self.prices.cost(it)).reduce(f64::max);
        for done in 1.. {
            let mut halt = None;
            while running.len() < jobs && waiting.peek().is_some() && halt.is_none() {
                // Each row in progress may cost as much as the dearest so far. Until one is known, only one runs.
                let promised = dearest.map_or(if running.is_empty() { 0.0 } else { f64::INFINITY }, |cost| {
                    cost * (running.len() + 1) as f64
                });
                halt = match (cap, spent) {
                    _ if interrupt.peek().is_some() => Some(Halt::Interrupted),
                    _ if errors >= MAX_ERRORS_IN_A_ROW => Some(Halt::Errors),
                    (Some(_), None) => Some(Halt::UnknownCost),
                    (Some(cap), Some(spent)) if spent >= cap || spent + promised > cap => Some(Halt::Cap),
                    _ => None,
                };
                let next = waiting.next_if(|_| halt.is_none());
                running.extend(next.map(|(row, trace, earlier)| {
                    run_row(agent, row, trace, earlier.as_ref(), interrupt.clone()).map(move |ending| (row, ending))
                }));
            }
            let Some((row, ending)) = running.next().await else {
                return Ok(interrupt.peek().map(|()| Halt::Interrupted).or(halt));
            };
            let ended = Ended {
                key: row.key.clone(),
                summary: ending.unwrap_or_else(|error| failure(agent, row, self.ended.get(&row.key), error)),
            };
            self.journal.add(&ended).with_context(|| format!("cannot write to {}", self.folder.display()))?;
            watch(row.line, &ended.summary, done, pending.len());
            let cost = self.prices.cost(&ended.summary);
            let earlier = self.ended.get(&row.key).and_then(|summary| self.prices.cost(summary)).unwrap_or(0.0);
            spent = spent.zip(cost).map(|(spent, cost)| spent + cost - earlier);
            dearest = dearest.into_iter().chain(cost.filter(|_| is_finished(&ended.summary))).reduce(f64::max);
            errors = if ended.summary.status == Status::Error {
                errors + usize::from(!self.ended.contains_key(&row.key))
            } else {
                0
            };
            self.ended.insert(ended.key, ended.summary);
        }
        Ok(None)
    }

    /// Each row in the file's order, with its ending if it has one.
    pub(crate) fn results(&self) -> impl Iterator<Item = (Option<Status>, Value)> {
        self.rows.iter().map(|row| {
            let mut record =
                serde_json::json!({ "line": row.line, "id": row.id, "request": row.request, "status": "pending" });
            let summary = self.ended.get(&row.key);
            if let (Some(record), Value::Object(summary)) = (record.as_object_mut(), serde_json::json!(summary)) {
                record.extend(
                    summary.into_iter().chain([("trace".to_owned(), self.trace(row).display().to_string().into())]),
                );
            }
            (summary.map(|summary| summary.status), record)
        })
    }
}

async fn run_row(
    agent: &Agent,
    row: &Row,
    trace: &Path,
    earlier: Option<&Summary>,
    interrupt: impl Future<Output = ()>,
) -> Result<Summary, Error> {
    // A kill can leave a trace without its first record, and then nothing has happened.
    if std::fs::read(trace).is_ok_and(|bytes| !bytes.contains(&b'\n')) {
        let _ = std::fs::remove_file(trace);
    }
    if !trace.exists() {
        return match earlier.filter(|earlier| earlier.jev.calls > 0) {
            Some(earlier) if is_finished(earlier) => Ok(earlier.clone()),
            Some(_) => {
                Err(Error("its trace is gone, so what it has done is unknown. Give it a new id to run it anew.".into()))
            }
            None => agent.run_watched(&row.request, Some(trace), &mut |_| {}, interrupt).await,
        };
    }
    let stored = Stored::open(trace)?;
    let is_unchanged = stored.terms() == (agent.limits, &agent.toolbox.kit.policy);
    match stored.summary().filter(|summary| !summary.status.may_go_on() || (is_finished(summary) && is_unchanged)) {
        Some(summary) => Ok(summary.clone()),
        None => Session::restore(agent, stored, &mut |_| {})?.resume(None, interrupt).await,
    }
}

/// It keeps what the row has used so far.
fn failure(agent: &Agent, row: &Row, earlier: Option<&Summary>, error: Error) -> Summary {
    let summary = earlier.cloned().unwrap_or_else(|| crate::trace::tally(&agent.start(&row.request), &[]));
    summary.ending_in(crate::run::Outcome::new(Status::Error, error.0))
}
