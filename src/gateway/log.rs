//! The log of the gateway and the service: one line of JSON for each request. It holds no prompt text and no key.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use chrono::{DateTime, Utc};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::Mode;
use super::report::Totals;
use super::wire::{Protocol, Usage};
use crate::Error;
use crate::base::error::fault;
use crate::base::lock::locked;
use crate::base::progress::{Progress, Update};
use crate::route::{Cause, Route, Turn};
use crate::text::shorten;

const NAME_BYTES: usize = 200;
const FORMAT: u32 = 1;
/// The default log then becomes `route.jsonl.1`, in place of the last one.
const ROTATION_BYTES: u64 = 100 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    v: u32,
    pub(crate) time: DateTime<Utc>,
    protocol: Protocol,
    pub(super) mode: Mode,
    /// The upstream's, if it replied.
    pub(super) status: Option<u16>,
    pub(super) ms: f64,
    pub(super) usage: Option<Usage>,
    /// `None` if the request had no tool list that could be read.
    pub(super) routing: Option<Routing>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Routing {
    pub(super) conversation: String,
    pub(super) threshold: f64,
    pub(super) fail_open: Option<Cause>,
    pub(super) widened: bool,
    /// Whether the upstream refused the trimmed request and got the original.
    pub(super) resent: bool,
    /// If this request asked the decider.
    pub(super) decision_ms: Option<f64>,
    pub(super) decider_tokens: u64,
    /// Each tool's probability and bytes, from which the route at any threshold follows.
    pub(super) tools: Vec<(f64, usize)>,
    /// Their names, in the same order.
    #[serde(default)]
    names: Vec<String>,
    /// The tools that the model called in its reply, with their probabilities.
    pub(super) called: IndexMap<String, f64>,
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    (time.as_secs_f64() * 1e5).round() / 100.0
}

impl Entry {
    pub(super) fn new(
        protocol: Protocol,
        mode: Mode,
        status: Option<u16>,
        time: Duration,
        usage: Option<Usage>,
    ) -> Self {
        Self { v: FORMAT, time: Utc::now(), protocol, mode, status, ms: milliseconds(time), usage, routing: None }
    }

    /// Whether the model had every tool, and the gateway saw which it called.
    pub(super) fn shows_calls(&self) -> bool {
        self.mode == Mode::Shadow && self.protocol != Protocol::Service
    }

    /// Makes it read as if these tools had been on the floor.
    pub(crate) fn keep(&mut self, is_kept: impl Fn(&str) -> bool) {
        let Some(Routing { tools, names, called, .. }) = &mut self.routing else { return };
        let listed = names.iter().zip(tools.iter_mut().map(|(probability, _)| probability));
        listed.chain(called).filter(|(name, _)| is_kept(name)).for_each(|(_, probability)| *probability = 1.0);
    }
}

impl Routing {
    /// Why every tool would have passed at `threshold`.
    pub(super) fn fail_open_at(&self, threshold: f64) -> Option<Cause> {
        let is_empty = self.tools.iter().all(|(probability, _)| *probability < threshold);
        let own = self.fail_open.filter(|cause| *cause != Cause::EmptyRoute || threshold == self.threshold);
        own.or(is_empty.then_some(Cause::EmptyRoute))
    }

    /// The probability below which a tool would really have been dropped.
    pub(super) fn bar(&self, threshold: f64) -> f64 {
        if self.fail_open_at(threshold).is_some() || self.resent { 0.0 } else { threshold }
    }

    pub(super) fn of(
        turn: &Turn,
        sizes: impl Iterator<Item = usize>,
        route: &Route,
        threshold: f64,
        called: &IndexSet<String>,
        resent: bool,
    ) -> Self {
        let scored = || turn.catalogue.tools.iter().zip(route.probabilities.iter().copied());
        // Only names from the catalogue: any other is text that the model wrote.
        let known =
            |name: &String| Some((name.clone(), scored().find(|(tool, _)| tool.names().any(|it| it == name))?.1));
        Self {
            conversation: format!("{:016x}", turn.key()),
            threshold,
            fail_open: route.fail_open,
            widened: route.widened,
            resent,
            decision_ms: (!route.latency.is_zero()).then(|| milliseconds(route.latency)),
            decider_tokens: route.tokens,
            tools: route.probabilities.iter().copied().zip(sizes).collect(),
            names: turn.catalogue.tools.iter().map(|tool| shorten(&tool.name, NAME_BYTES)).collect(),
            called: called.iter().filter_map(known).collect(),
        }
    }
}

pub(crate) struct Log {
    state: Mutex<State>,
    progress: Progress,
}

#[derive(Default)]
struct State {
    file: Option<LogFile>,
    totals: Totals,
    /// The cause of the latest fail-open, which is reported once until it changes.
    reported: Option<Cause>,
}

pub(crate) struct LogFile {
    path: PathBuf,
    file: File,
    /// The bytes left before it is rotated. A device or a link never is.
    room: Option<u64>,
    /// Whether every earlier piece stays, and not only the last.
    keeps_all: bool,
}

impl LogFile {
    pub(crate) fn open(path: &Path, keeps_all: bool) -> io::Result<Self> {
        let file = crate::base::files::private().read(true).append(true).create(true).open(path)?;
        if file.metadata()?.is_file() && !is_a_log(&file)? {
            return Err(io::Error::other("it holds something else than a gateway's log"));
        }
        let room = path.symlink_metadata()?.is_file().then_some(ROTATION_BYTES.saturating_sub(file.metadata()?.len()));
        Ok(Self { path: path.to_owned(), file, room, keeps_all })
    }

    fn append(&mut self, entry: &Entry) -> io::Result<()> {
        if self.room == Some(0) {
            // Another gateway may have rotated it already.
            if self.path.metadata().is_ok_and(|about| about.len() >= ROTATION_BYTES) {
                let number = if self.keeps_all { earlier_pieces(&self.path).count() + 1 } else { 1 };
                std::fs::rename(&self.path, self.path.with_added_extension(number.to_string()))?;
            }
            *self = Self::open(&self.path, self.keeps_all)?;
        }
        let line = serde_json::to_string(entry)? + "\n";
        self.room = self.room.map(|room| room.saturating_sub(line.len() as u64));
        self.file.write_all(line.as_bytes())
    }
}

/// The oldest comes first.
fn earlier_pieces(path: &Path) -> impl Iterator<Item = PathBuf> {
    (1_u32..).map(|number| path.with_added_extension(number.to_string())).take_while(|piece| piece.exists())
}

fn is_a_log(file: &File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(200).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    // A crash may have torn the very first line, or left zeros in its place.
    Ok(start.contains("\"protocol\":")
        || start.starts_with("{\"v\":1,\"time\":")
        || "{\"v\":1,\"time\":".starts_with(start.trim_matches('\0').trim()))
}

impl Log {
    pub(crate) fn new(file: Option<LogFile>, progress: Progress) -> Self {
        Self { state: Mutex::new(State { file, ..State::default() }), progress }
    }

    pub(super) fn notice(&self, sentence: &str) {
        (self.progress)(Update::Notice(sentence));
    }

    pub(crate) fn totals(&self) -> Totals {
        locked(&self.state).totals.clone()
    }

    pub(super) fn add(&self, entry: &Entry, detail: Option<&str>) {
        let mut state = locked(&self.state);
        state.totals.add(entry, None);
        if let Some(Err(error)) = state.file.as_mut().map(|file| file.append(entry)) {
            state.file = None;
            (self.progress)(Update::Notice(&format!(
                "The log cannot be written, so routing goes on without it: {error}"
            )));
        }
        let Some(routing) = entry.routing.as_ref().filter(|it| it.decision_ms.is_some() || it.fail_open.is_some())
        else {
            return;
        };
        let before = std::mem::replace(&mut state.reported, routing.fail_open);
        if let Some((cause, detail)) = routing.fail_open.filter(|cause| before != Some(*cause)).zip(detail) {
            (self.progress)(Update::Notice(&format!("Every tool passes ({cause}): {detail}")));
        }
    }
}

/// Shows `take` each entry of a log and of its earlier pieces, and gives the number of lines that could not be read.
pub(crate) fn read(path: &Path, mut take: impl FnMut(Entry)) -> Result<u64, Error> {
    earlier_pieces(path).chain([path.to_owned()]).map(|piece| read_piece(&piece, &mut take)).sum()
}

fn read_piece(path: &Path, mut take: impl FnMut(Entry)) -> Result<u64, Error> {
    let name = path.display();
    let unreadable =
        |error| fault!(Settings, "cannot read {name}: {error}. `jevex route gateway`, `run` and `serve` write a log.");
    let (mut has_entry, mut skipped, mut first_fault) = (false, 0, None);
    for (line, number) in BufReader::new(File::open(path).map_err(unreadable)?).split(b'\n').zip(1..) {
        let line = line.map_err(unreadable)?;
        match serde_json::from_slice::<Entry>(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)) {
            Ok(entry) if entry.v == FORMAT => {
                has_entry = true;
                take(entry);
            }
            Ok(Entry { v, .. }) => return Err(fault!(Settings, "{name} has log format {v}; upgrade jevex to read it")),
            Err(_) if line.trim_ascii().is_empty() => {}
            // A crash tears a line, and the next gateway appends to it.
            Err(error) => {
                skipped += 1;
                first_fault.get_or_insert_with(|| {
                    fault!(Settings, "line {number} of {name} is not from a gateway's log: {error}")
                });
            }
        }
    }
    first_fault.filter(|_| !has_entry).map_or(Ok(skipped), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_rotated_and_one_that_was_named_loses_nothing() {
        for (keeps_all, expected) in [(true, 4), (false, 2)] {
            let folder = tempfile::tempdir().unwrap();
            let (path, mut count) = (folder.path().join("route.jsonl"), 0);
            let entry = Entry::new(Protocol::Service, Mode::Shadow, Some(200), Duration::ZERO, None);
            for round in 0..4 {
                if round > 0 {
                    File::options().write(true).open(&path).unwrap().set_len(ROTATION_BYTES).unwrap();
                }
                LogFile::open(&path, keeps_all).unwrap().append(&entry).unwrap();
            }
            assert!(path.metadata().unwrap().len() < 1_000);
            for piece in earlier_pieces(&path) {
                File::options().write(true).open(piece).unwrap().set_len(1_000).unwrap();
            }
            read(&path, |_| count += 1).unwrap();
            assert_eq!(count, expected);
        }
    }
}
