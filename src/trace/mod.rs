//! The trace is the run: one stream of events feeds the file, the terminal and the summary.

mod event;
mod file;
pub(crate) mod show;

use std::time::Instant;

pub(crate) use self::event::{Event, FORMAT, Record, Start, Versions};
pub(crate) use self::file::{TraceFile, read};
use crate::run::Outcome;
use crate::{Error, Status, Summary, Usage};

/// Room for a summary that reports an error, apart from its request.
const SUMMARY_BYTES: usize = 1_024;

/// Sees each record once it is in the trace.
pub(crate) type Observer<'a> = &'a mut (dyn FnMut(&Record) + Send);

/// Records one run. However the run ends, even by being dropped, a summary comes last.
pub(crate) struct Recorder<'a> {
    file: Option<TraceFile>,
    observer: Observer<'a>,
    began: Instant,
    summary: Summary,
    spare: usize,
    finished: bool,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(start: &Start, file: Option<TraceFile>, observer: Observer<'a>) -> Self {
        let summary = Summary {
            request: start.request.clone(),
            status: Status::Interrupted,
            response: String::new(),
            sources: Vec::new(),
            evidence: Vec::new(),
            models: start.models.clone(),
            jev: Usage::default(),
            llm: Usage::default(),
        };
        let spare = SUMMARY_BYTES + serde_json::json!(start.request).to_string().len();
        Self { file, observer, began: Instant::now(), summary, spare, finished: false }
    }

    pub(crate) fn record(&mut self, event: Event) -> Result<(), Error> {
        let mut spare = self.spare;
        match &event {
            Event::DeciderCall { outcome, .. } => self.summary.jev.count(outcome.reply().map(|r| r.usage)),
            Event::WriterCall { outcome, .. } => self.summary.llm.count(outcome.reply().map(|r| r.usage)),
            Event::Summary(_) => spare = 0,
            _ => {}
        }
        let record = Record { v: FORMAT, event, ms: self.began.elapsed().as_millis() as u64 };
        if let Some(file) = &mut self.file {
            file.append(&record, spare)?;
        }
        (self.observer)(&record);
        Ok(())
    }

    pub(crate) fn finish(&mut self, outcome: Outcome) -> Summary {
        self.finished = true;
        if let Err(error) = self.conclude(outcome) {
            // If even this does not fit, the caller still gets the error in the summary.
            let _ = self.conclude(Outcome::new(Status::Error, error.0));
        }
        self.summary.clone()
    }

    fn conclude(&mut self, Outcome { status, response, sources, evidence }: Outcome) -> Result<(), Error> {
        self.summary = Summary { status, response, sources, evidence, ..self.summary.clone() };
        self.record(Event::Summary(self.summary.clone()))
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
