//! What a row's result rests on, and so whether it still holds.

use std::path::Path;
use std::time::SystemTime;

use chrono::{DateTime, FixedOffset, Local, TimeDelta};
use serde::{Deserialize, Serialize};

use crate::record::Event;
use crate::servers::{Bundled, Edition};
use crate::{Agent, trace};

/// How long a result stands that read a clock, within its day.
const CLOCK_LIFE: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Basis {
    /// When it ran, on the local clock.
    pub(super) time: Option<DateTime<FixedOffset>>,
    /// The digest of the folder, if it had one.
    documents: Option<String>,
    /// That of its instructions, schema and files.
    #[serde(skip_serializing_if = "String::is_empty")]
    extras: String,
    pub(super) read_documents: bool,
    read_a_clock: bool,
    /// Whether a server was down, so that a stop says nothing about the request.
    pub(super) lacked_a_server: bool,
    /// Whether a write was made, or may have been.
    pub(super) wrote: bool,
}

/// The surroundings of this command.
pub(super) struct Present<'a> {
    edition: Option<Edition>,
    agent: &'a Agent,
}

impl<'a> Present<'a> {
    pub(super) fn new(agent: &'a Agent) -> Self {
        Self { edition: agent.edition(), agent }
    }

    /// `None` if the trace cannot be read.
    pub(super) fn basis_of(&self, trace: &Path) -> Option<Basis> {
        let records = trace::read(trace).ok()?;
        let start = trace::start_of(&records).ok()?;
        let mut basis = Basis {
            time: Some(start.time.with_timezone(&Local).fixed_offset()),
            documents: start
                .documents
                .clone()
                .or_else(|| Some(self.digest_then(start.folder.as_ref()?, start.time.into()))),
            extras: start.extras.digest(),
            wrote: trace::may_have_written(start, &records),
            ..Basis::default()
        };
        let mut recipes = &serde_json::Value::Null;
        for record in &records {
            match &record.event {
                Event::Setup { catalog, .. } => recipes = &catalog["recipes"],
                Event::Resume(resume) if resume.documents.is_some() => {
                    basis.documents.clone_from(&resume.documents);
                    basis.time = Some(resume.time.with_timezone(&Local).fixed_offset());
                }
                Event::Observation(seen) => {
                    let (action, today) = (&seen.call.action, &self.agent.toolbox().kit.catalog.recipes);
                    basis.read_documents |= Bundled::Documents.has(action);
                    basis.read_a_clock |=
                        recipes[action]["expires"] == true || today.get(action).is_some_and(|it| it.expires);
                    basis.lacked_a_server |= !seen.from_tool;
                }
                _ => {}
            }
        }
        Some(basis)
    }

    /// For a trace that has no digest: today's, if no document has changed since.
    fn digest_then(&self, folder: &str, time: SystemTime) -> String {
        let is_same = self.agent.documents() == Some(Path::new(folder));
        let unchanged = self.edition.as_ref().filter(|now| is_same && now.last_change <= Some(time));
        unchanged.map_or_else(String::new, |now| now.digest.clone())
    }

    pub(super) fn has_other_documents(&self, basis: &Basis) -> bool {
        basis.documents.as_ref() != self.edition.as_ref().map(|edition| &edition.digest)
    }

    pub(super) fn has_other_extras(&self, basis: &Basis) -> bool {
        basis.extras != self.agent.extras().digest()
    }

    pub(super) fn has_another_time(&self, basis: &Basis) -> bool {
        let now = Local::now().fixed_offset();
        basis.read_a_clock
            && basis.time.is_none_or(|then| then.date_naive() != now.date_naive() || now - then > CLOCK_LIFE)
    }
}
