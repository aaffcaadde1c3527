//! A file of JSON lines from which long work resumes. Its lock keeps a second process out.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// Every entry has its key first.
const OPENING: &[u8] = b"{\"key\":";

pub(crate) struct Journal(File);

impl Journal {
    /// With the entries so far. A line that a crash tore is skipped, and a file with any other is left as it is.
    pub(crate) fn open<T: DeserializeOwned>(path: &Path) -> io::Result<(Self, Vec<T>)> {
        let mut file = crate::base::files::private().create(true).read(true).append(true).open(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another jevex is using it"));
        }
        let (mut bytes, mut entries) = (Vec::new(), Vec::new());
        file.read_to_end(&mut bytes)?;
        for line in bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii) {
            match serde_json::from_slice(line) {
                Ok(entry) => entries.push(entry),
                Err(_) if is_torn(line) => {}
                Err(_) => {
                    let name = path.display();
                    return Err(io::Error::other(format!(
                        "{name} holds lines that jevex did not write; choose another"
                    )));
                }
            }
        }
        if bytes.last().is_some_and(|byte| *byte != b'\n') {
            writeln!(file)?;
        }
        // It holds answers. A file system without modes is no reason to stop.
        #[cfg(unix)]
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        Ok((Self(file), entries))
    }

    pub(crate) fn add(&mut self, entry: &impl Serialize) -> io::Result<()> {
        self.0.write_all((serde_json::to_string(entry)? + "\n").as_bytes())
    }
}

/// After a power cut, a line may also be zeros.
fn is_torn(line: &[u8]) -> bool {
    let is_ours = line.starts_with(OPENING) || OPENING.starts_with(line) || line.starts_with(b"\0");
    is_ours && serde_json::from_slice::<IgnoredAny>(line).is_err()
}
