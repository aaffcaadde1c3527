//! A run together with its trace, through any number of stops and turns.

use std::path::Path;

use crate::driver;
use crate::error::fault;
use crate::policy::Policy;
use crate::run::rebuild::rebuild;
use crate::run::{Limits, Outcome, Run, check_request};
use crate::servers::Bundled;
use crate::trace::{Event, Observation, Observer, Record, Recorder, Resume, Start, TraceFile, interruption};
use crate::{Agent, Error, Models, Status, Summary};

/// A trace that is locked, and the run that it holds.
pub(crate) struct Stored {
    pub(crate) start: Start,
    pub(crate) records: Vec<Record>,
    file: TraceFile,
}

pub(crate) struct Session<'a> {
    agent: &'a Agent,
    start: Start,
    /// `None` until the servers have been up.
    run: Option<Run>,
    recorder: Recorder<'a>,
    /// How it last ended, unless it was cut off.
    ended: Option<Status>,
    /// What it read from documents of which its trace has no digest.
    undated: Vec<Observation>,
}

impl Stored {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let (file, records) = TraceFile::reopen(path)?;
        Ok(Self { start: crate::trace::start_of(&records)?.clone(), records, file })
    }

    /// Its last record, if that is a summary.
    pub(crate) fn summary(&self) -> Option<&Summary> {
        self.records.last()?.summary()
    }

    /// How its own request ended, if a person has since gone on to another.
    pub(crate) fn before_another_request(&self) -> Option<Summary> {
        let is_request = |record: &Record| matches!(&record.event, Event::Resume(it) if it.reply.is_some() && it.after != Some(Status::Clarify));
        let own = &self.records[..self.records.iter().position(is_request)?];
        let cut_off = || crate::trace::tally(&self.start, own).ending_in(interruption());
        Some(own.last().and_then(Record::summary).cloned().unwrap_or_else(cut_off))
    }

    fn undated_reads(&self) -> Vec<Observation> {
        if self.start.documents.is_some() || self.resumptions().any(|resume| resume.documents.is_some()) {
            return Vec::new();
        }
        let reads = self.records.iter().filter_map(|record| match &record.event {
            Event::Observation(seen) if Bundled::Documents.has(&seen.call.action) => Some(seen.clone()),
            _ => None,
        });
        reads.collect()
    }

    pub(crate) fn resumptions(&self) -> impl DoubleEndedIterator<Item = &Resume> {
        self.records.iter().filter_map(|record| match &record.event {
            Event::Resume(resume) => Some(resume),
            _ => None,
        })
    }

    /// The policy of its latest stretch. A trace that names no `servers` shows a limit on them by lacking a bundled one.
    pub(crate) fn restrictions(&self) -> Policy {
        let mut policy = self.terms().1.clone();
        let running = self.records.iter().rev().find_map(|record| match &record.event {
            Event::Setup { servers, .. } => Some(servers),
            _ => None,
        });
        if let Some(running) = running.filter(|_| policy.servers.is_empty())
            && [Bundled::Math, Bundled::Calendar].iter().any(|server| !running.contains_key(server.name()))
        {
            policy.servers = running.keys().cloned().collect();
        }
        policy
    }

    /// The models of its latest stretch.
    pub(crate) fn models(&self) -> &Models {
        self.resumptions().next_back().map_or(&self.start.models, |resume| &resume.models)
    }

    /// Those of its latest stretch.
    pub(crate) fn terms(&self) -> (Limits, &Policy) {
        self.resumptions().next_back().map_or((self.start.limits, &self.start.policy), |it| (it.limits, &it.policy))
    }
}

impl<'a> Session<'a> {
    /// Runs a request to its first ending.
    pub(crate) async fn begin(
        agent: &'a Agent,
        request: &str,
        trace: Option<&Path>,
        observer: Observer<'a>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(Self, Summary), Error> {
        check_request(request)?;
        let start = agent.start(request);
        let recorder = Recorder::new(&start, trace.map(TraceFile::create).transpose()?, observer);
        let mut session = Self { agent, start, run: None, recorder, ended: None, undated: Vec::new() };
        let summary = session.work(None, interrupt).await;
        Ok((session, summary))
    }

    pub(crate) fn restore(agent: &'a Agent, stored: Stored, observer: Observer<'a>) -> Result<Self, Error> {
        let run =
            rebuild(&stored.start, &stored.records).map_err(|cause| fault!("the trace cannot be resumed: {cause}"))?;
        let ended = stored.summary().map(|summary| summary.status);
        let undated = stored.undated_reads();
        let recorder = Recorder::after(&stored.start, &stored.records, stored.file, observer);
        Ok(Self { agent, start: stored.start, run, recorder, ended, undated })
    }

    /// Goes on to the next ending, with the user's next words if there are any.
    pub(crate) async fn resume(
        &mut self,
        reply: Option<&str>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<Summary, Error> {
        reply.map(check_request).transpose()?;
        // A slip in the flags must leave the trace as it is.
        let opened = self.agent.toolbox.open().await?;
        self.agent.toolbox.check_denials(&opened)?;
        let servers = opened.inventory;
        let waiting = self.run.as_ref().and_then(Run::waiting_call).and_then(|call| call.action.split_once('.'));
        if let Some((server, tool)) = waiting.filter(|(server, _)| reply.is_none() && !servers.contains_key(*server)) {
            return Err(fault!(
                "the run waits on {server}.{tool}, and that server is not running. Give its --mcp-config again."
            ));
        }
        let Start { documents, limits, policy, models, time, .. } = self.agent.start("");
        let in_doubt = self.recorder.ledger.in_flight().is_some();
        let mut same_reads = !self.undated.is_empty();
        for seen in std::mem::take(&mut self.undated) {
            same_reads = same_reads
                && opened.menu.actions.contains_key(&seen.call.action)
                && opened.servers.call(&seen.call).await.text == seen.text();
        }
        let resume = Resume {
            reply: reply.map(str::to_owned),
            after: self.ended,
            in_doubt,
            documents,
            same_reads,
            limits,
            policy,
            models,
            time,
        };
        Ok(self.work(Some(resume), interrupt).await)
    }

    async fn work(&mut self, resume: Option<Resume>, interrupt: impl Future<Output = ()>) -> Summary {
        let work = async {
            if resume.is_none() {
                self.recorder.record(Event::Start(self.start.clone()))?;
            }
            driver::drive(self.agent, &self.start, &mut self.run, resume, &mut self.recorder).await
        };
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            () = interrupt => Ok(interruption()),
        };
        let mut outcome = outcome.unwrap_or_else(|error| Outcome::new(Status::Error, error.0));
        if let Some(write) = self.recorder.ledger.in_flight().filter(|_| outcome.status != Status::Limit) {
            outcome.response += &format!(" Whether {} took effect is unknown.", write.action);
        }
        let summary = self.recorder.finish(outcome);
        self.ended = Some(summary.status);
        summary
    }
}
