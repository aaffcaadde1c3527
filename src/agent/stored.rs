//! A run that was stored, and can go on.

use std::path::Path;

use crate::record::{Event, Observation, Resume, Start};
use crate::servers::Bundled;
use crate::trace::{interruption, start_of};
use crate::{Error, Limits, Models, Policy, Record, Status, Summary, TraceFile, TraceSink};

/// The records of a run, and the sink that takes its next ones. [`Agent::restore`](crate::Agent::restore) goes on with it.
pub struct Trace {
    pub(super) start: Start,
    pub(super) records: Vec<Record>,
    pub(super) sink: Box<dyn TraceSink>,
    is_lifted: bool,
}

impl Trace {
    /// The trace in a file, which stays locked until this or its session is dropped.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (file, records) = TraceFile::reopen(path.as_ref())?;
        Self::new(records, file)
    }

    /// Records that were kept elsewhere. `sink` must have them already, and gets those that follow.
    pub fn new(records: Vec<Record>, sink: impl TraceSink + 'static) -> Result<Self, Error> {
        Ok(Self { start: start_of(&records)?.clone(), records, sink: Box::new(sink), is_lifted: false })
    }

    /// Lets the run go on without its [restrictions](Self::restrictions).
    #[must_use]
    pub fn lift_restrictions(self) -> Self {
        Self { is_lifted: true, ..self }
    }

    /// All of it, in order.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Its ending, unless it was cut off.
    pub fn summary(&self) -> Option<&Summary> {
        self.records.last()?.summary()
    }

    /// The user's words, turn by turn.
    pub fn turns(&self) -> impl Iterator<Item = &str> {
        [&*self.start.request].into_iter().chain(self.resumptions().filter_map(|resume| resume.reply.as_deref()))
    }

    /// The documents folder that it began with.
    pub fn documents(&self) -> Option<&Path> {
        self.start.folder.as_deref().map(Path::new)
    }

    /// The documents that it was last given by themselves.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let later = self.resumptions().map(|resume| &resume.extras.files).rfind(|files| !files.is_empty());
        later.unwrap_or(&self.start.extras.files).iter().map(Path::new)
    }

    /// The models of its latest stretch.
    pub fn models(&self) -> &Models {
        self.resumptions().next_back().map_or(&self.start.models, |resume| &resume.models)
    }

    /// The limits of its latest stretch.
    pub fn limits(&self) -> Limits {
        self.resumptions().next_back().map_or(self.start.limits, |resume| resume.limits)
    }

    /// The policy of its latest stretch.
    pub fn policy(&self) -> &Policy {
        self.resumptions().next_back().map_or(&self.start.policy, |resume| &resume.policy)
    }

    /// The denials, the dry run and the list of servers that are still in force. Nothing that was allowed carries over.
    pub fn restrictions(&self) -> Policy {
        if self.is_lifted {
            return Policy::default();
        }
        let mut policy = Policy { allow: Vec::new(), rules: Vec::new(), ..self.policy().clone() };
        let running = self.records.iter().rev().find_map(|record| match &record.event {
            Event::Setup { servers, .. } => Some(servers),
            _ => None,
        });
        // A trace that names no `servers` shows a limit on them by lacking a bundled one.
        if let Some(running) = running.filter(|_| policy.servers.is_empty())
            && [Bundled::Math, Bundled::Calendar].iter().any(|server| !running.contains_key(server.name()))
        {
            policy.servers = running.keys().cloned().collect();
        }
        policy
    }

    /// How its own request ended, if a person has since gone on to another.
    pub fn before_another_request(&self) -> Option<Summary> {
        let is_request = |record: &Record| matches!(&record.event, Event::Resume(it) if it.reply.is_some() && it.after != Some(Status::Clarify));
        let own = &self.records[..self.records.iter().position(is_request)?];
        let cut_off = || crate::trace::tally(&self.start, own).ending_in(interruption());
        Some(own.last().and_then(Record::summary).cloned().unwrap_or_else(cut_off))
    }

    /// The user's last words, if the trace was cut off before they took effect with their `setup`.
    pub(super) fn unheard(&self) -> Option<&Resume> {
        let mut since = self.records.iter().rev().take_while(|record| !matches!(record.event, Event::Setup { .. }));
        since.find_map(|record| match &record.event {
            Event::Resume(resume) if resume.reply.is_some() => Some(resume),
            _ => None,
        })
    }

    pub(super) fn undated_reads(&self) -> Vec<Observation> {
        if self.start.documents.is_some() || self.resumptions().any(|resume| resume.documents.is_some()) {
            return Vec::new();
        }
        let reads = self.records.iter().filter_map(|record| match &record.event {
            Event::Observation(seen) if Bundled::Documents.has(&seen.call.action) => Some(seen.clone()),
            _ => None,
        });
        reads.collect()
    }

    fn resumptions(&self) -> impl DoubleEndedIterator<Item = &Resume> {
        self.records.iter().filter_map(|record| match &record.event {
            Event::Resume(resume) => Some(resume),
            _ => None,
        })
    }
}
