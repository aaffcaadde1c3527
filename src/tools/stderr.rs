//! What a server says beside the protocol.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::base::lock::locked;
use crate::base::secrets::Secrets;
use crate::text::shorten;

const TAIL_BYTES: usize = 1_000;
const MESSAGE_BYTES: usize = 1_000;

/// The last of what a server wrote to stderr.
#[derive(Clone)]
pub(super) struct Tail {
    bytes: Arc<Mutex<VecDeque<u8>>>,
    secrets: Secrets,
}

impl Tail {
    /// `secrets` are left out of every message, since those reach the trace and the decider.
    pub(super) fn hiding(secrets: Secrets) -> Self {
        Self { bytes: Arc::default(), secrets }
    }

    /// Keeps the pipe drained, since a full one would block the server. `leader` is its process.
    pub(super) fn follow(&self, mut pipe: impl AsyncRead + Unpin + Send + 'static, leader: Option<u32>) {
        let (tail, mut group) = (self.clone(), Group(leader));
        tokio::spawn(async move {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
                tail.push(&chunk[..length]);
            }
            group.release();
        });
    }

    pub(super) fn push(&self, bytes: &[u8]) {
        let mut tail = locked(&self.bytes);
        tail.extend(bytes);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }

    pub(super) fn hidden(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.secrets.hide(&mut text);
        text
    }

    /// `message`, followed by the server's last words if it had any.
    pub(super) fn after(&self, message: String) -> String {
        let message = shorten(&self.hidden(&message), MESSAGE_BYTES);
        let mut tail = locked(&self.bytes);
        let is_cut = tail.len() == TAIL_BYTES;
        let words = String::from_utf8_lossy(tail.make_contiguous());
        // The cut may have gone through a secret.
        let words = if is_cut { words.trim_start_matches(|c: char| !c.is_whitespace()) } else { &words };
        match words.trim() {
            "" => message,
            words => format!("{message}; its last output was: {}", self.hidden(words)),
        }
    }
}

/// Kills a server's process group if the runtime ends while its stderr is still open. No task
/// can stop it in order by then, and a launcher's child would live on.
struct Group(Option<u32>);

impl Group {
    fn release(&mut self) {
        self.0 = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}
