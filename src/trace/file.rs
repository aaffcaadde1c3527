//! Trace files: JSON Lines that only their owner can read.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::{FORMAT, Record};
use crate::Error;
use crate::error::fault;

pub(crate) struct TraceFile {
    path: PathBuf,
    file: File,
    length: u64,
}

impl TraceFile {
    pub(crate) fn create(path: &Path) -> Result<Self, Error> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        match options.open(path) {
            Ok(file) => Ok(Self { path: path.to_owned(), file, length: 0 }),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Err(fault!("{} exists, and a trace is never overwritten; choose another name", path.display()))
            }
            Err(error) => Err(fault!("cannot create the trace {}: {error}", path.display())),
        }
    }

    /// Appends a whole record or nothing. It fails unless `spare` more bytes would fit after it,
    /// so that a disk that fills up still has room for the summary.
    pub(super) fn append(&mut self, record: &Record, spare: usize) -> Result<(), Error> {
        let mut write = || {
            let mut line = serde_json::to_vec(record)?;
            line.push(b'\n');
            let length = line.len();
            line.resize(length + spare, b' ');
            self.file.seek(SeekFrom::Start(self.length))?;
            let written = self.file.write_all(&line);
            self.length += if written.is_ok() { length as u64 } else { 0 };
            written.and(self.file.set_len(self.length))
        };
        write().map_err(|error: io::Error| {
            fault!("cannot write the trace {}: {error}; free some space or choose another place", self.path.display())
        })
    }
}

/// Reads a trace. A torn last line, which a crash can leave, is dropped.
pub(crate) fn read(path: &Path) -> Result<Vec<Record>, Error> {
    let name = path.display();
    let unreadable = |error| fault!("cannot read {name}: {error}");
    let mut lines = BufReader::new(File::open(path).map_err(unreadable)?).split(b'\n').zip(1..).peekable();
    let mut records = Vec::new();
    while let Some((line, number)) = lines.next() {
        let line = line.map_err(unreadable)?;
        match serde_json::from_slice::<Record>(&line) {
            Ok(record) if record.v == FORMAT => records.push(record),
            Ok(Record { v, .. }) => return Err(fault!("{name} has trace format {v}; upgrade jevex to read it")),
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(error) if error.is_eof() && number > 1 && lines.peek().is_none() => {}
            Err(error) => return Err(fault!("line {number} of {name} is not a jevex trace record: {error}")),
        }
    }
    if records.is_empty() {
        return Err(fault!("{name} is empty; write a trace with --trace FILE"));
    }
    Ok(records)
}
