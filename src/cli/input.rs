//! Standard input as a document.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::console::Console;
use crate::base::files::{cache_folder, create_private_folder, decode, replace_file};
use crate::text::digest;

pub(super) const NAME: &str = "stdin";
const MAX_MB: u64 = 128;
/// For so long a run that read it can be resumed.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3_600);

pub(super) fn is_named(files: &[PathBuf]) -> bool {
    files.iter().any(|file| is_stdin(file))
}

fn is_stdin(file: &Path) -> bool {
    file == "-" || file == "/dev/stdin"
}

/// Puts a file in the cache in the place of `-`.
pub(super) fn keep_stdin(files: &mut [PathBuf]) -> Result<()> {
    if !is_named(files) {
        return Ok(());
    }
    let (bytes, all) = (read()?, cache_folder()?.join(NAME));
    for entry in std::fs::read_dir(&all).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT) {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
    store(&bytes, &all.join(&digest(&bytes)[..32]), files)
}

/// The same with a file that goes when the result is dropped.
pub(super) fn borrow_stdin(files: &mut [PathBuf]) -> Result<Option<TempDir>> {
    if !is_named(files) {
        return Ok(None);
    }
    let folder = tempfile::tempdir()?;
    store(&read()?, folder.path(), files).map(|()| Some(folder))
}

fn read() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().take((MAX_MB << 20) + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    ensure!(bytes.len() as u64 <= MAX_MB << 20, "standard input has more than {MAX_MB} MB; give less");
    let text = decode(&bytes).context("standard input must be text. Give any other file as --file PATH")?;
    ensure!(!text.trim().is_empty(), "standard input is empty, so --file - has nothing to read");
    Ok(bytes)
}

fn store(bytes: &[u8], folder: &Path, files: &mut [PathBuf]) -> Result<()> {
    let path = folder.join(NAME);
    // A new time would make the same text look changed.
    if !path.exists() {
        create_private_folder(folder)
            .and_then(|()| replace_file(&path, bytes))
            .context("cannot keep standard input")?;
    }
    files.iter_mut().filter(|file| is_stdin(file)).for_each(|file| file.clone_from(&path));
    Ok(())
}

/// Says so if text waits on standard input, and gives whether it does.
pub(super) fn hint_at_unread(console: &Console) -> bool {
    #[cfg(unix)]
    let is_waiting = rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0);
    #[cfg(not(unix))]
    let is_waiting = true;
    let is_piped = is_waiting && !io::stdin().is_terminal();
    if is_piped {
        console.say("Standard input is not read. To ask about it, add --file -");
    }
    is_piped
}
