//! The trace is the run: one stream of events feeds the file, the terminal and the summary.

mod archive;
mod file;
mod ledger;
pub(crate) mod prices;
pub(crate) mod show;
mod standing;

use std::io;
use std::time::Instant;

pub(crate) use self::archive::Archive;
pub use self::file::TraceFile;
pub(crate) use self::file::read;
use self::ledger::Ledger;
pub use self::standing::{Pending, Standing};
use crate::base::error::fault;
use crate::record::{Event, FORMAT, Outcome, Record, Resume, Start};
use crate::{Error, Models, Status, Summary, Usage};

/// Room for a summary that reports an error, apart from its request and its writes.
const SUMMARY_BYTES: usize = 1_024;

/// Sees each record once it is in the trace.
pub(crate) type Observer = Box<dyn FnMut(&Record) + Send>;

/// Where a run's records are kept. If it fails, the run ends before its next effect.
pub trait TraceSink: Send {
    /// Keeps a whole record, or nothing. A sink that can fill up should fail unless `spare` more bytes would fit,
    /// so that the summary still does.
    fn append(&mut self, record: &Record, spare: usize) -> io::Result<()>;

    /// Makes the records so far outlast a power cut. It is called before each write goes out.
    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Records one run. However the run ends, even by being dropped, a summary comes last.
pub(crate) struct Recorder {
    pub(crate) sinks: Vec<Box<dyn TraceSink>>,
    pub(crate) observer: Option<Observer>,
    /// When the present stretch began, and the milliseconds of those before it.
    began: Option<Instant>,
    earlier_ms: u64,
    summary: Summary,
    pub(crate) ledger: Ledger,
    /// Whether something has been recorded since the last summary.
    is_open: bool,
}

impl Default for Recorder {
    fn default() -> Self {
        Self {
            sinks: Vec::new(),
            observer: None,
            began: None,
            earlier_ms: 0,
            summary: Summary::blank(),
            ledger: Ledger::default(),
            is_open: false,
        }
    }
}

impl Recorder {
    /// One that goes on after `records`, and writes nothing unless it is asked to.
    pub(crate) fn after(start: &Start, records: &[Record], sink: Box<dyn TraceSink>) -> Self {
        let ((summary, ledger), earlier_ms) = (tallied(start, records), records.last().map_or(0, |record| record.ms));
        Self { sinks: vec![sink], observer: None, began: None, earlier_ms, summary, ledger, is_open: false }
    }

    pub(crate) fn record(&mut self, event: Event) -> Result<(), Error> {
        self.summary.count(&event);
        self.ledger.note(&event);
        let is_last = matches!(event, Event::Summary(_));
        let ms =
            self.earlier_ms.saturating_add(self.began.get_or_insert_with(Instant::now).elapsed().as_millis() as u64);
        let record = Record { v: FORMAT, event, ms };
        self.is_open = !is_last;
        if is_last {
            // The time between two turns is nobody's.
            (self.earlier_ms, self.began) = (ms, None);
        }
        for sink in &mut self.sinks {
            let spare =
                SUMMARY_BYTES + serde_json::json!([self.summary.request, self.ledger.writes()]).to_string().len();
            if let Err(error) = sink.append(&record, if is_last { 0 } else { spare }) {
                // Nothing is sent after a record that is missing. A summary comes after the sending.
                if !is_last && !matches!(record.event, Event::Resume(_)) {
                    self.ledger.call_off();
                }
                return Err(unwritable(error));
            }
        }
        if let Some(observer) = &mut self.observer {
            observer(&record);
        }
        Ok(())
    }

    /// For a record in the middle of a call, which has gone out whatever becomes of the record.
    pub(crate) fn record_in_flight(&mut self, event: Event) -> Result<(), Error> {
        let before = self.ledger.clone();
        self.record(event).inspect_err(|_| self.ledger = before)
    }

    pub(crate) fn sync(&mut self) -> Result<(), Error> {
        self.sinks
            .iter_mut()
            .try_for_each(|sink| sink.sync())
            .map_err(unwritable)
            .inspect_err(|_| self.ledger.call_off())
    }

    pub(crate) fn finish(&mut self, outcome: Outcome) -> Summary {
        if let Err(error) = self.conclude(outcome) {
            // If even this does not fit, the caller still gets the error in the summary.
            let _ = self.conclude(error.into());
        }
        self.summary.clone()
    }

    fn conclude(&mut self, outcome: Outcome) -> Result<(), Error> {
        self.summary = Summary { writes: self.ledger.writes(), ..self.summary.clone().ending_in(outcome) };
        self.record(Event::Summary(self.summary.clone()))
    }
}

fn unwritable(error: io::Error) -> Error {
    fault!(Trace, "cannot write the trace: {error}")
}

impl Summary {
    fn opening(start: &Start) -> Self {
        Self { request: start.request.clone(), models: start.models.clone(), ..Self::blank() }
    }

    fn blank() -> Self {
        Self {
            request: String::new(),
            status: Status::Interrupted,
            reason: None,
            response: String::new(),
            sources: Vec::new(),
            evidence: Vec::new(),
            data: None,
            read_in_part: Vec::new(),
            writes: Vec::new(),
            models: Models { decider: String::new(), writer: String::new() },
            jev: Usage::default(),
            llm: Usage::default(),
        }
    }

    fn count(&mut self, event: &Event) {
        match event {
            Event::Start(start) => *self = Self::opening(start),
            Event::DeciderCall { outcome, .. } => self.jev.count(outcome.reply().map(|reply| reply.usage)),
            Event::WriterCall { outcome, .. } => self.llm.count(outcome.reply().map(|draft| draft.usage)),
            Event::Resume(Resume { reply, after, models, .. }) => {
                // The answer to a question belongs to the request that raised it.
                if let Some(reply) = reply.as_ref().filter(|_| *after != Some(Status::Clarify)) {
                    self.request.clone_from(reply);
                }
                self.models = models.clone();
            }
            _ => {}
        }
    }

    pub(crate) fn ending_in(self, outcome: Outcome) -> Self {
        let Outcome { status, reason, response, sources, evidence, is_data, read_in_part } = outcome;
        let data = if is_data { serde_json::from_str(&response).ok() } else { None };
        Self { status, reason, response, sources, evidence, data, read_in_part, ..self }
    }
}

/// The request, the writes, the models and the usage that `records` come to, with no ending.
pub(crate) fn tally(start: &Start, records: &[Record]) -> Summary {
    let (summary, ledger) = tallied(start, records);
    Summary { writes: ledger.writes(), ..summary }
}

/// Whether `records` end while a write may be on its way.
pub(crate) fn is_in_doubt(start: &Start, records: &[Record]) -> bool {
    tallied(start, records).1.is_in_doubt()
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
    if let Some(Record { v, .. }) = records.iter().find(|record| record.v != FORMAT) {
        return Err(fault!(Trace, "the trace has format {v}; upgrade jevex to read it"));
    }
    match records.first().map(|record| &record.event) {
        Some(Event::Start(start)) => Ok(start),
        _ => Err(fault!(Trace, "the trace does not begin with a `start` record; give a whole trace")),
    }
}

pub(crate) fn interruption() -> Outcome {
    Outcome::new(Status::Interrupted, "Interrupted.")
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if self.is_open {
            self.finish(interruption());
        }
    }
}
