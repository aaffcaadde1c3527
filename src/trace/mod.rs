//! The trace is the run: one stream of events feeds the file, the terminal and the summary.

mod archive;
mod event;
mod file;
pub(crate) mod show;
mod writes;

use std::time::Instant;

pub(crate) use self::archive::Archive;
pub(crate) use self::event::{
    Event, Exchange, FORMAT, Observation, READMITTED, Record, Resume, Shadowed, Start, Versions,
};
pub(crate) use self::file::{TraceFile, read};
use self::writes::Ledger;
pub use self::writes::{Write, WriteOutcome};
use crate::run::Outcome;
use crate::{Error, Status, Summary, Usage};

/// Room for a summary that reports an error, apart from its request and its writes.
const SUMMARY_BYTES: usize = 1_024;

/// Sees each record once it is in the trace.
pub(crate) type Observer<'a> = &'a mut (dyn FnMut(&Record) + Send);

/// Records one run. However the run ends, even by being dropped, a summary comes last.
pub(crate) struct Recorder<'a> {
    file: Option<TraceFile>,
    observer: Observer<'a>,
    /// When the present stretch began, and the milliseconds of those before it.
    began: Option<Instant>,
    earlier_ms: u64,
    summary: Summary,
    pub(crate) ledger: Ledger,
    /// Whether nothing has been recorded since the last summary.
    finished: bool,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(start: &Start, file: Option<TraceFile>, observer: Observer<'a>) -> Self {
        let (summary, ledger) = tallied(start, &[]);
        Self { file, observer, began: None, earlier_ms: 0, summary, ledger, finished: true }
    }

    /// One that appends to `records`, and writes nothing unless it is asked to.
    pub(crate) fn after(start: &Start, records: &[Record], file: TraceFile, observer: Observer<'a>) -> Self {
        let ((summary, ledger), earlier_ms) = (tallied(start, records), records.last().map_or(0, |record| record.ms));
        Self { file: Some(file), observer, began: None, earlier_ms, summary, ledger, finished: true }
    }

    pub(crate) fn record(&mut self, event: Event) -> Result<(), Error> {
        self.summary.count(&event);
        self.ledger.note(&event);
        let is_last = matches!(event, Event::Summary(_));
        let ms =
            self.earlier_ms.saturating_add(self.began.get_or_insert_with(Instant::now).elapsed().as_millis() as u64);
        let record = Record { v: FORMAT, event, ms };
        // The time between two turns is nobody's.
        (self.finished, self.earlier_ms, self.began) =
            if is_last { (true, ms, None) } else { (false, self.earlier_ms, self.began) };
        if let Some(file) = &mut self.file {
            let spare =
                SUMMARY_BYTES + serde_json::json!([self.summary.request, self.ledger.writes()]).to_string().len();
            if let Err(error) = file.append(&record, if is_last { 0 } else { spare }) {
                // Nothing is sent after a record that is missing. A summary comes after the sending.
                if !is_last && !matches!(record.event, Event::Resume(_)) {
                    self.ledger.call_off();
                }
                return Err(error);
            }
        }
        (self.observer)(&record);
        Ok(())
    }

    pub(crate) fn sync(&mut self) -> Result<(), Error> {
        self.file.as_ref().map_or(Ok(()), TraceFile::sync).inspect_err(|_| self.ledger.call_off())
    }

    pub(crate) fn finish(&mut self, outcome: Outcome) -> Summary {
        if let Err(error) = self.conclude(outcome) {
            // If even this does not fit, the caller still gets the error in the summary.
            let _ = self.conclude(Outcome::new(Status::Error, error.0));
        }
        self.summary.clone()
    }

    fn conclude(&mut self, outcome: Outcome) -> Result<(), Error> {
        self.summary = Summary { writes: self.ledger.writes(), ..self.summary.clone().ending_in(outcome) };
        self.record(Event::Summary(self.summary.clone()))
    }
}

impl Summary {
    fn opening(start: &Start) -> Self {
        Self {
            request: start.request.clone(),
            status: Status::Interrupted,
            response: String::new(),
            sources: Vec::new(),
            evidence: Vec::new(),
            writes: Vec::new(),
            models: start.models.clone(),
            jev: Usage::default(),
            llm: Usage::default(),
        }
    }

    fn count(&mut self, event: &Event) {
        match event {
            Event::DeciderCall { outcome, .. } => self.jev.count(outcome.reply().map(|reply| reply.usage)),
            Event::WriterCall { outcome, .. } => self.llm.count(outcome.reply().map(|draft| draft.usage)),
            Event::Resume(Resume { reply, after, models, .. }) => {
                // The answer to a question belongs to the request that raised it.
                reply
                    .iter()
                    .filter(|_| *after != Some(Status::Clarify))
                    .for_each(|reply| self.request.clone_from(reply));
                self.models = models.clone();
            }
            _ => {}
        }
    }

    pub(crate) fn ending_in(self, Outcome { status, response, sources, evidence }: Outcome) -> Self {
        Self { status, response, sources, evidence, ..self }
    }
}

/// The request, the writes, the models and the usage that `records` come to, with no ending.
pub(crate) fn tally(start: &Start, records: &[Record]) -> Summary {
    let (summary, ledger) = tallied(start, records);
    Summary { writes: ledger.writes(), ..summary }
}

/// Whether `records` end while a write may be on its way.
pub(crate) fn is_in_doubt(start: &Start, records: &[Record]) -> bool {
    tallied(start, records).1.in_flight().is_some()
}

pub(crate) fn may_have_written(start: &Start, records: &[Record]) -> bool {
    tallied(start, records).1.may_have_written()
}

fn tallied(start: &Start, records: &[Record]) -> (Summary, Ledger) {
    let (mut summary, mut ledger) = (Summary::opening(start), Ledger::default());
    for Record { event, .. } in records {
        summary.count(event);
        ledger.note(event);
    }
    (summary, ledger)
}

pub(crate) fn start_of(records: &[Record]) -> Result<&Start, Error> {
    match records.first().map(|record| &record.event) {
        Some(Event::Start(start)) => Ok(start),
        _ => Err(Error("the trace does not begin with a `start` record; give a whole file written by --trace".into())),
    }
}

pub(crate) fn interruption() -> Outcome {
    Outcome::new(Status::Interrupted, "Interrupted.")
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        if !self.finished {
            self.finish(interruption());
        }
    }
}
