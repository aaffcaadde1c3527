//! Where a run stands, as the end of its trace tells.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use crate::record::Event;
use crate::text::digest;
use crate::{Held, Reason, Record, Status, Summary, trace};

/// Nearly always enough for a trace's last records.
const END_BYTES: u64 = 16 << 10;

#[derive(Serialize)]
pub(super) struct Standing {
    #[serde(flatten)]
    pub(super) summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pending: Option<Pending>,
}

#[derive(Serialize)]
pub(super) struct Pending {
    /// It names this call at this place in this run, so a consent that is sent twice counts once.
    pub(super) digest: String,
    #[serde(flatten)]
    pub(super) held: Held,
    /// The lines that a person should judge.
    text: String,
}

impl Standing {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let (length, mut end) = (file.metadata()?.len(), Vec::new());
        file.seek(SeekFrom::Start(length.saturating_sub(END_BYTES)))?;
        file.read_to_end(&mut end)?;
        let place = json!([path.file_name().map(|name| name.to_string_lossy()), length]);
        let lines = end.trim_ascii_end().rsplit(|byte| *byte == b'\n');
        if let Some(standing) = Self::of(lines.map_while(|line| serde_json::from_slice(line).ok()), &place) {
            return Ok(standing);
        }
        let records = trace::read(path).map_err(io::Error::other)?;
        let start = trace::start_of(&records).map_err(io::Error::other)?;
        let cut_off = Self { summary: trace::tally(start, &records).ending_in(trace::interruption()), pending: None };
        Ok(Self::of(records.into_iter().rev(), &place).unwrap_or(cut_off))
    }

    fn of(mut backwards: impl Iterator<Item = Record>, place: &serde_json::Value) -> Option<Self> {
        let Event::Summary(summary) = backwards.next()?.event else { return None };
        if summary.status != Status::NeedsApproval || summary.reason == Some(Reason::DryRun) {
            return Some(Self { summary, pending: None });
        }
        let held = backwards.find_map(|record| match record.event {
            Event::Consent { held, .. } => Some(held),
            _ => None,
        })?;
        let pending = Pending { digest: digest(json!([place, held]).to_string()), text: held.to_string(), held };
        Some(Self { summary, pending: Some(pending) })
    }
}
