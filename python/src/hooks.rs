//! Puts a run's events, held calls and questions to Python.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jevex::{Held, Inquiry, Person, Record, TraceSink};
use pyo3::prelude::*;
use serde_json::{Map, Value, json};

use crate::parsed;
use crate::runner::first_error;

#[derive(Clone, Default)]
pub(crate) struct Hooks(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// It is held only during a call, so that Python can collect a session that its own callbacks refer to.
    listener: Option<Py<PyAny>>,
    /// The first exception, which the call raises once its run has ended in order.
    raised: Option<PyErr>,
}

impl Hooks {
    pub(crate) fn begin(&self, listener: Py<PyAny>) {
        self.state().listener = Some(listener);
    }

    pub(crate) fn end(&self) -> PyResult<()> {
        let State { raised, .. } = std::mem::take(&mut *self.state());
        raised.map_or(Ok(()), Err)
    }

    /// Resolves at Ctrl-C, or when the task that waits is cancelled.
    pub(crate) async fn interruption(&self) {
        let error = first_error(|py| py.check_signals().and_then(|()| self.call(py, "check", &Value::Null).map(drop)));
        let error = error.await;
        self.state().raised.get_or_insert(error);
    }

    fn call(&self, py: Python<'_>, method: &str, argument: &Value) -> PyResult<Value> {
        let listener = self.state().listener.as_ref().map(|listener| listener.clone_ref(py));
        let Some(listener) = listener else { return Ok(Value::Null) };
        parsed(&listener.call1(py, (method, argument.to_string()))?.extract::<String>(py)?)
    }

    /// `None` if it raised.
    fn ask(&self, method: &str, argument: &Value) -> Option<Value> {
        match Python::attach(|py| self.call(py, method, argument)) {
            Ok(reply) => Some(reply),
            Err(error) => {
                self.state().raised.get_or_insert(error);
                None
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// As a sink, a callback that raises ends the run before its next effect.
impl TraceSink for Hooks {
    fn append(&mut self, record: &Record, _spare: usize) -> io::Result<()> {
        let event = json!({ "kind": record.kind(), "line": record.line(), "record": record.to_json() });
        self.ask("event", &event);
        // After either, the run ends by itself.
        let is_last =
            record.summary().is_some() || (record.kind() == "consent" && event["record"]["granted"].is_null());
        if self.state().raised.is_some() && !is_last {
            return Err(io::Error::other("the run was called off, or a callback raised an exception"));
        }
        Ok(())
    }
}

#[jevex::async_trait]
impl Person for Hooks {
    async fn consents(&self, held: &Held) -> Option<bool> {
        let outside: Vec<_> = held.arguments().keys().filter(|name| !held.is_users(name)).collect();
        let held = json!({
            "action": held.action(),
            "arguments": held.arguments(),
            "outside": outside,
            "calls": held.set().collect::<Vec<_>>(),
            "reason": held.reason(),
            "diff": held.diff(),
            "settings": held.settings(),
            "text": held.to_string(),
        });
        self.ask("consent", &held)?.as_bool()
    }

    async fn answers(&self, inquiry: &Inquiry) -> Option<Map<String, Value>> {
        let inquiry = json!({ "server": inquiry.server, "message": inquiry.message, "schema": inquiry.schema });
        self.ask("inquiry", &inquiry)?.as_object().cloned()
    }
}
