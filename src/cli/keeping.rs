//! Where a run's trace goes.

use std::path::PathBuf;

use anyhow::Result;

use super::arguments::Tracing;
use super::console::Console;
use crate::trace::{Archive, TraceFile};

impl Tracing {
    /// The file for a command's conversation of this `number`, if it is traced.
    pub(super) fn file(&self, number: usize, archive: Option<&Archive>, console: &Console) -> Result<Option<PathBuf>> {
        if let Some(named) = &self.trace {
            let file = if number > 1 { named.with_added_extension(number.to_string()) } else { named.clone() };
            TraceFile::check_new(&file)?;
            // The trace itself does not depend on the link.
            let _ = archive.map(|archive| archive.link(&file));
            return Ok(Some(file));
        }
        let Some(archive) = archive.filter(|_| !self.no_trace) else { return Ok(None) };
        let file = archive.new_path().inspect_err(|error| {
            let folder = archive.folder().display();
            console.say(&format!(
                "No trace is kept, since {folder} cannot be written: {error}. Name a file with --trace."
            ));
        });
        Ok(file.ok())
    }
}
