//! Remembers, on disk, under which tool list each piece of signed reasoning was written.
//!
//! A provider's signature covers the tools of its request, so a history that holds one must be sent with that list again.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::files::{create_private_folder, replace_file};
use crate::route::Tool;
use crate::text::digest;

/// A conversation that has rested for longer loses its pin.
const LIFE: Duration = Duration::from_secs(90 * 24 * 3_600);

/// How a request's tool list was edited.
#[derive(Serialize, Deserialize)]
pub(super) struct Pin {
    /// By name, since a client may add deferred tools to its list later.
    left_out: Vec<String>,
    /// Whether they were deferred, and not dropped.
    pub(super) defers: bool,
}

impl Pin {
    pub(super) fn of(tools: &[Tool], kept: &[bool], defers: bool) -> Self {
        let left_out = tools.iter().zip(kept).filter(|(_, kept)| !**kept).map(|(tool, _)| tool.name.clone());
        Self { left_out: left_out.collect(), defers }
    }

    pub(super) fn kept(&self, tools: &[Tool]) -> Vec<bool> {
        tools.iter().map(|tool| tool.is_deferred || !self.left_out.contains(&tool.name)).collect()
    }
}

/// One small file for each signature, so that any number of gateways can share the folder.
pub(crate) struct Pins(PathBuf);

impl Pins {
    pub(crate) fn open(folder: PathBuf) -> io::Result<Self> {
        create_private_folder(&folder)?;
        tempfile::tempfile_in(&folder)?;
        let entries = std::fs::read_dir(&folder)?;
        std::thread::spawn(move || {
            for entry in entries.flatten() {
                let age = entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
                if age.is_some_and(|age| age > LIFE) {
                    // Another gateway may have been quicker.
                    let _ = std::fs::remove_file(entry.path());
                }
            }
        });
        Ok(Self(folder))
    }

    pub(super) fn get(&self, signature: &str) -> Option<Pin> {
        serde_json::from_slice(&std::fs::read(self.0.join(digest(signature))).ok()?).ok()
    }

    pub(super) fn put(&self, signature: &str, pin: &Pin) -> io::Result<()> {
        replace_file(&self.0.join(digest(signature)), &serde_json::to_vec(pin)?)
    }
}
