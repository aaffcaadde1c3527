//! Trace files: JSON Lines that only their owner can read.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::base::error::fault;
use crate::record::{FORMAT, Record};

/// A trace in a file of JSON Lines, which is locked while it is open and only its owner can read.
pub struct TraceFile {
    path: PathBuf,
    file: File,
    length: u64,
    /// Whether its last record has lost the end of its line.
    lacks_newline: bool,
}

impl TraceFile {
    /// A new file. One that exists is never overwritten.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        match crate::base::files::private().write(true).create_new(true).open(path) {
            Ok(file) => Self::locked(path, file),
            Err(error) => {
                Self::check_new(path).and(Err(fault!(Trace, "cannot create the trace {}: {error}", path.display())))
            }
        }
    }

    pub(crate) fn check_new(path: &Path) -> Result<(), Error> {
        match path.symlink_metadata() {
            Ok(_) => {
                Err(fault!(Trace, "{} exists, and a trace is never overwritten; choose another name", path.display()))
            }
            Err(_) => Ok(()),
        }
    }

    /// A kill can leave a trace without its first record, and then nothing has happened.
    pub(crate) fn remove_if_blank(path: &Path) {
        if std::fs::read(path).is_ok_and(|bytes| !bytes.contains(&b'\n')) {
            let _ = std::fs::remove_file(path);
        }
    }

    /// Whether a line that was read while its run goes on is a whole record. Spaces are the room that a trace reserves
    /// for a moment, and the end of its next record may have been read behind them.
    pub(crate) fn is_whole(line: &[u8]) -> bool {
        line.ends_with(b"\n") && !line.starts_with(b" ")
    }

    /// Opens a trace to go on with. What follows its last whole record is dropped by the next one.
    pub(crate) fn reopen(path: &Path) -> Result<(Self, Vec<Record>), Error> {
        let file = OpenOptions::new().read(true).write(true).open(path);
        let mut trace =
            Self::locked(path, file.map_err(|error| fault!(Trace, "cannot open {}: {error}", path.display()))?)?;
        let Contents { records, length, lacks_newline } = Contents::of(path, &trace.file)?;
        (trace.length, trace.lacks_newline) = (length, lacks_newline);
        Ok((trace, records))
    }

    /// The system lifts the lock when the process ends, however it ends.
    fn locked(path: &Path, file: File) -> Result<Self, Error> {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(fault!(Trace, "another run is writing {}; wait for it, or stop it", path.display()))
            }
            // Some network file systems have no locks, which is no reason to keep no trace.
            Ok(()) | Err(TryLockError::Error(_)) => {
                Ok(Self { path: path.to_owned(), file, length: 0, lacks_newline: false })
            }
        }
    }
}

impl Drop for TraceFile {
    /// A server that another thread is just starting shares the open file for a moment, and would keep the lock.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

impl super::TraceSink for TraceFile {
    fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn append(&mut self, record: &Record, spare: usize) -> io::Result<()> {
        let mut write = || {
            let mut line = vec![b'\n'; self.lacks_newline.into()];
            serde_json::to_writer(&mut line, record)?;
            line.push(b'\n');
            let length = line.len();
            line.resize(length + spare, b' ');
            // Otherwise a crash could leave the rest of a longer, torn record behind this one.
            if self.file.metadata()?.len() != self.length {
                self.file.set_len(self.length)?;
            }
            self.file.seek(SeekFrom::Start(self.length))?;
            let written = self.file.write_all(&line);
            self.length += if written.is_ok() { length as u64 } else { 0 };
            self.lacks_newline &= written.is_err();
            written.and(self.file.set_len(self.length))
        };
        write().map_err(|error: io::Error| {
            io::Error::other(format!("{}: {error}; free some space or choose another place", self.path.display()))
        })
    }
}

/// Reads a trace. A torn last line, which a crash can leave, is dropped.
pub(crate) fn read(path: &Path) -> Result<Vec<Record>, Error> {
    let file = File::open(path).map_err(|error| fault!(Trace, "cannot read {}: {error}", path.display()))?;
    Ok(Contents::of(path, &file)?.records)
}

#[derive(Default)]
struct Contents {
    records: Vec<Record>,
    /// The bytes up to the end of the last whole record.
    length: u64,
    lacks_newline: bool,
}

impl Contents {
    fn of(path: &Path, file: &File) -> Result<Self, Error> {
        let (name, mut reader) = (path.display(), BufReader::new(file));
        let (mut contents, mut line, mut end) = (Self::default(), Vec::new(), 0);
        for number in 1.. {
            line.clear();
            match reader.read_until(b'\n', &mut line).map_err(|error| fault!(Trace, "cannot read {name}: {error}"))? {
                0 => break,
                bytes => end += bytes as u64,
            }
            let is_last = reader.fill_buf().is_ok_and(<[u8]>::is_empty);
            match serde_json::from_slice::<Record>(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)) {
                Ok(record) if record.v == FORMAT => {
                    contents.records.push(record);
                    (contents.length, contents.lacks_newline) = (end, !line.ends_with(b"\n"));
                }
                Ok(Record { v, .. }) => {
                    return Err(fault!(Trace, "{name} has trace format {v}; upgrade jevex to read it"));
                }
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) if is_last && number > 1 && !error.is_data() => {}
                Err(error) => {
                    return Err(fault!(Trace, "line {number} of {name} is not a jevex trace record: {error}"));
                }
            }
        }
        if contents.records.is_empty() {
            return Err(fault!(Trace, "{name} is empty, so it holds no run"));
        }
        Ok(contents)
    }
}
