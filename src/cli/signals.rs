//! Signals that would otherwise end the process with its trace unfinished.

use std::io;

/// The error of a command that has no other way to say that it was interrupted.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub(super) struct Interrupted;

/// Resolves when the user or the system asks the process to stop. It listens from this call on.
#[cfg(unix)]
pub(super) fn interruption() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    // With a handler, passing the limit on file size is an error to report, and not a death.
    const SIGXFSZ: i32 = 25;
    drop(signal(SignalKind::from_raw(SIGXFSZ))?);
    let (mut interrupt, termination) = (signal(SignalKind::interrupt())?, termination()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            () = termination => {}
        }
    })
}

#[cfg(windows)]
pub(super) fn interruption() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

/// Resolves when the system asks or the terminal closes, and not at Ctrl-C.
#[cfg(unix)]
pub(super) fn termination() -> io::Result<impl Future<Output = ()>> {
    use futures::FutureExt;
    use tokio::signal::unix::{SignalKind, signal};

    let mut listeners = vec![signal(SignalKind::terminate())?, signal(SignalKind::quit())?];
    if !outlives_its_terminal() {
        listeners.push(signal(SignalKind::hangup())?);
    }
    Ok(async move {
        futures::future::select_all(listeners.iter_mut().map(|listener| listener.recv().boxed())).await;
    })
}

#[cfg(windows)]
pub(super) fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut close = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        close.recv().await;
    })
}

/// Whether `nohup` has set SIGHUP aside, which a handler would undo. Where the system does not tell, it
/// is enough that `nohup` takes stderr off the terminal.
#[cfg(unix)]
fn outlives_its_terminal() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    match status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok()) {
        Some(ignored) => ignored & 1 == 1,
        None => !io::IsTerminal::is_terminal(&io::stderr()),
    }
}
