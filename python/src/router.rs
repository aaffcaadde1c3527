//! The routing service, without a server.

use std::ffi::OsString;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::raised;
use crate::runner::Runner;

#[pyclass(frozen)]
pub(crate) struct Router {
    routing: jevex::flags::Routing,
    runner: Runner,
}

#[pymethods]
impl Router {
    #[new]
    fn new(py: Python<'_>, flags: Vec<OsString>) -> PyResult<Self> {
        let runner = Runner::start()?;
        Ok(Self { routing: runner.wait(py, jevex::flags::routing(flags))?.map_err(raised)?, runner })
    }

    fn route(&self, py: Python<'_>, body: &str) -> PyResult<String> {
        self.runner.wait(py, self.routing.answer(body))?.map_err(|error| PyValueError::new_err(error.to_string()))
    }
}
