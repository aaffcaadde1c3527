//! The command that brings a suite's servers back to their first state.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::process::Command;

use crate::text::shorten;

const MAX_WAIT: Duration = Duration::from_secs(600);
const QUOTED_BYTES: usize = 2_000;

pub(super) struct Reset {
    pub(super) command: String,
    /// The suite's own folder.
    pub(super) folder: PathBuf,
}

impl Reset {
    pub(super) async fn run(&self) -> Result<()> {
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        // A server that the command leaves running would hold a pipe open.
        let mut said = tempfile::tempfile()?;
        let mut command = Command::new(shell);
        command.args([flag, &self.command]).current_dir(&self.folder).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(said.try_clone()?).stderr(said.try_clone()?);
        let status = tokio::time::timeout(MAX_WAIT, command.status()).await;
        let status = status.map_err(|_| anyhow!("the reset `{}` has not ended after ten minutes", self.command))?;
        let status = status.with_context(|| format!("cannot start {shell} for the reset"))?;
        let mut bytes = Vec::new();
        said.rewind()?;
        said.take(2 * QUOTED_BYTES as u64).read_to_end(&mut bytes)?;
        let said = shorten(String::from_utf8_lossy(&bytes).trim(), QUOTED_BYTES);
        ensure!(status.success(), "the reset `{}` failed ({status}). {said}", self.command);
        Ok(())
    }
}
