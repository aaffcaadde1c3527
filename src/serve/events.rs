//! A run's records as server-sent events. They are read from its trace, so a slow reader holds up no run.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use axum::response::sse::Event;
use futures::Stream;
use tokio::sync::watch;

use crate::{Record, TraceFile};

pub(super) struct Follower {
    path: PathBuf,
    /// `None` once the trace will grow no more.
    records: Option<watch::Receiver<()>>,
    /// The bytes and the lines that have been read.
    bytes: u64,
    lines: usize,
    /// How many lines the caller has already.
    skipped: usize,
}

impl Follower {
    pub(super) fn new(path: PathBuf, records: Option<watch::Receiver<()>>, skipped: usize) -> Self {
        Self { path, records, bytes: 0, lines: 0, skipped }
    }

    /// It ends with the run's next ending.
    pub(super) fn events(self) -> impl Stream<Item = io::Result<Event>> {
        futures::stream::try_unfold(self, async |mut follower| Ok(follower.next().await?.map(|it| (it, follower))))
    }

    async fn next(&mut self) -> io::Result<Option<Event>> {
        loop {
            if let Some(line) = self.whole_line()? {
                self.lines += 1;
                if self.lines > self.skipped {
                    return Ok(Some(self.event(&serde_json::from_slice(&line)?)));
                }
                continue;
            }
            let Some(records) = &mut self.records else { return Ok(None) };
            if records.changed().await.is_err() {
                self.records = None;
            }
        }
    }

    fn whole_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut file = match File::open(&self.path) {
            // The run still waits for a slot.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        file.seek(SeekFrom::Start(self.bytes))?;
        let mut line = Vec::new();
        BufReader::new(file).read_until(b'\n', &mut line)?;
        if !TraceFile::is_whole(&line) {
            return Ok(None);
        }
        self.bytes += line.len() as u64;
        Ok(Some(line))
    }

    fn event(&self, record: &Record) -> Event {
        let mut data = record.to_json();
        if let Some(line) = record.line() {
            data["line"] = line.into();
        }
        Event::default().id(self.lines.to_string()).event(record.kind()).data(data.to_string())
    }
}
