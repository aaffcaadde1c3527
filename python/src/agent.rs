//! An agent and its sessions.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;

use jevex::{Trace, TraceFile};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde_json::json;

use crate::functions::Functions;
use crate::hooks::Hooks;
use crate::runner::Runner;
use crate::{parsed, raised};

/// The server whose tools are the caller's functions.
const FUNCTIONS: &str = "python";

#[pyclass(frozen)]
pub(crate) struct Agent {
    agent: jevex::Agent,
    runner: Runner,
}

#[pymethods]
impl Agent {
    #[new]
    fn new(
        py: Python<'_>,
        flags: Vec<OsString>,
        program: PathBuf,
        schema: Option<&str>,
        tools: &str,
        start: Py<PyAny>,
    ) -> PyResult<Self> {
        let runner = Runner::start()?;
        let mut builder = runner.wait(py, jevex::flags::agent(flags))?.map_err(raised)?.servers_program(program);
        if let Some(schema) = schema {
            builder = builder.schema(parsed(schema)?);
        }
        let functions = Functions { tools: parsed(tools)?, start };
        if !functions.tools.is_empty() {
            builder = builder.server(FUNCTIONS, functions.server(&runner)).draft_recipes(FUNCTIONS);
        }
        Ok(Self { agent: builder.build().map_err(raised)?, runner })
    }

    fn session(&self, trace: Option<PathBuf>) -> PyResult<Session> {
        let mut session = self.agent.session();
        if let Some(path) = trace {
            session = session.trace(TraceFile::create(path).map_err(raised)?);
        }
        Ok(Session::new(session, &self.runner))
    }

    fn restore(&self, trace: PathBuf) -> PyResult<Session> {
        let session = Trace::open(trace).and_then(|trace| self.agent.restore(trace)).map_err(raised)?;
        Ok(Session::new(session, &self.runner))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        if self.runner.check().is_ok() {
            self.runner.wait(py, self.agent.close())?;
            self.runner.close();
        }
        Ok(())
    }
}

#[pyclass(frozen)]
pub(crate) struct Session {
    /// `None` once it is closed.
    session: Mutex<Option<jevex::Session>>,
    hooks: Hooks,
    runner: Runner,
}

impl Session {
    fn new(session: jevex::Session, runner: &Runner) -> Self {
        let hooks = Hooks::default();
        let session = Some(session.trace(hooks.clone()).consent(hooks.clone())).into();
        Self { session, hooks, runner: runner.clone() }
    }

    fn lock(&self) -> PyResult<std::sync::MutexGuard<'_, Option<jevex::Session>>> {
        self.session.try_lock().map_err(|_| PyRuntimeError::new_err("this session is busy; open one for each run"))
    }
}

#[pymethods]
impl Session {
    /// Goes on to the run's next ending, with the user's next words if there are any.
    fn go_on(&self, py: Python<'_>, words: Option<&str>, listener: Py<PyAny>) -> PyResult<String> {
        self.runner.check()?;
        let mut session = self.lock()?;
        let session = session.as_mut().ok_or_else(|| PyRuntimeError::new_err("this session is closed"))?;
        self.hooks.begin(listener);
        let summary = self.runner.finish(py, async {
            match words {
                Some(words) => session.ask_until(words, self.hooks.interruption()).await,
                None => session.resume_until(self.hooks.interruption()).await,
            }
        });
        self.hooks.end()?;
        Ok(json!(summary.map_err(raised)?).to_string())
    }

    fn close(&self) -> PyResult<()> {
        *self.lock()? = None;
        Ok(())
    }
}
