//! Runs futures on the Python thread that asks, so that callbacks and Ctrl-C come to that thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

const GLANCE: Duration = Duration::from_millis(50);

/// A thread that keeps timers, sockets and servers going. It ends with the last clone.
///
/// Each agent has its own, since a thread that all shared would be missing after a fork.
#[derive(Clone)]
pub(crate) struct Runner {
    pub(crate) handle: Handle,
    _alive: Arc<oneshot::Sender<()>>,
    is_closed: Arc<AtomicBool>,
    process: u32,
}

impl Runner {
    pub(crate) fn start() -> PyResult<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, (alive, dropped)) = (runtime.handle().clone(), oneshot::channel());
        std::thread::Builder::new().name("jevex".into()).spawn(move || {
            let _ = runtime.block_on(dropped);
            runtime.shutdown_background();
        })?;
        Ok(Self { handle, _alive: alive.into(), is_closed: Arc::default(), process: std::process::id() })
    }

    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub(crate) fn check(&self) -> PyResult<()> {
        if self.process != std::process::id() {
            return Err(PyRuntimeError::new_err("this was made before a fork; make a new one in this process"));
        }
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(PyRuntimeError::new_err("this agent is closed"));
        }
        Ok(())
    }

    /// Other Python threads run meanwhile. Unlike tokio's own wait, this one may be nested, as a callback would.
    pub(crate) fn finish<T: Send>(&self, py: Python<'_>, work: impl Future<Output = T> + Send) -> T {
        py.detach(|| {
            let _context = self.handle.enter();
            pollster::block_on(work)
        })
    }

    /// The same, but Ctrl-C drops the work.
    pub(crate) fn wait<T: Send>(&self, py: Python<'_>, work: impl Future<Output = T> + Send) -> PyResult<T> {
        self.check()?;
        self.finish(py, async {
            tokio::select! {
                value = work => Ok(value),
                error = first_error(|py| py.check_signals()) => Err(error),
            }
        })
    }
}

/// Repeats `check` until it raises.
pub(crate) async fn first_error(check: impl Fn(Python<'_>) -> PyResult<()>) -> PyErr {
    loop {
        tokio::time::sleep(GLANCE).await;
        if let Err(error) = Python::attach(&check) {
            return error;
        }
    }
}
