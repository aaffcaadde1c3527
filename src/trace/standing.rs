//! Where a run stands, as the end of its trace tells.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::{interruption, read, start_of, tally};
use crate::text::digest;
use crate::{Error, Held, Reason, Record, Status, Summary};

/// Nearly always enough for a trace's last records.
const END_BYTES: u64 = 16 << 10;

/// A run's last ending, with the call that waits there.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// That of a trace which was cut off says `interrupted`.
    #[serde(flatten)]
    pub summary: Summary,
    /// The call to which a person may consent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending: Option<Pending>,
}

/// A call that waits for a consent.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Pending {
    /// It names this call at this place in this run, so a consent that is sent twice counts once.
    pub digest: String,
    /// The call, with the origin of each value.
    #[serde(flatten)]
    pub held: Held,
    /// The lines that a person should judge.
    pub text: String,
}

impl Standing {
    /// Of a whole trace. `run` is any name that no other run has.
    pub fn of(run: &str, records: &[Record]) -> Result<Self, Error> {
        Self::at(&format!("{run} {}", records.len()), records)
    }

    /// Of a trace file, of which it seldom reads more than the end.
    pub(crate) fn read(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let (length, mut end) = (file.metadata()?.len(), Vec::new());
        file.seek(SeekFrom::Start(length.saturating_sub(END_BYTES)))?;
        file.read_to_end(&mut end)?;
        let place = format!("{} {length}", path.file_name().unwrap_or_default().display());
        let lines = end.trim_ascii_end().rsplit(|byte| *byte == b'\n');
        match Self::ended(&place, lines.map_while(|line| serde_json::from_slice(line).ok())) {
            Some(standing) => Ok(standing),
            None => read(path).and_then(|records| Self::at(&place, &records)).map_err(io::Error::other),
        }
    }

    fn at(place: &str, records: &[Record]) -> Result<Self, Error> {
        let start = start_of(records)?;
        let cut_off = || Self { summary: tally(start, records).ending_in(interruption()), pending: None };
        Ok(Self::ended(place, records.iter().rev().cloned()).unwrap_or_else(cut_off))
    }

    fn ended(place: &str, mut backwards: impl Iterator<Item = Record>) -> Option<Self> {
        let summary = backwards.next()?.summary()?.clone();
        if summary.status != Status::NeedsApproval || summary.reason == Some(Reason::DryRun) {
            return Some(Self { summary, pending: None });
        }
        let held = backwards.find_map(|record| record.held().cloned())?;
        let pending = Pending { digest: digest(json!([place, held]).to_string()), text: held.to_string(), held };
        Some(Self { summary, pending: Some(pending) })
    }
}
