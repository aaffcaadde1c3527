//! A file of JSON lines from which long work resumes. Its lock keeps a second process out.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) struct Journal(File);

impl Journal {
    /// With the entries so far. A line that a crash tore is skipped.
    pub(crate) fn open<T: DeserializeOwned>(path: &Path) -> io::Result<(Self, Vec<T>)> {
        let mut file = OpenOptions::new().create(true).read(true).append(true).open(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another jevex is using it"));
        }
        let mut lines = Vec::new();
        file.read_to_end(&mut lines)?;
        if lines.last().is_some_and(|byte| *byte != b'\n') {
            writeln!(file)?;
        }
        let entries = lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        Ok((Self(file), entries.collect()))
    }

    pub(crate) fn add(&mut self, entry: &impl Serialize) -> io::Result<()> {
        self.0.write_all((serde_json::to_string(entry)? + "\n").as_bytes())
    }
}
