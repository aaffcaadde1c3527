//! The native part of the Python package. Values cross as JSON, and the types that users see are in `jevex/`.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::print_stdout, clippy::print_stderr)]

mod agent;
mod functions;
mod hooks;
mod router;
mod runner;

use pyo3::prelude::*;
use serde_json::json;

pyo3::import_exception!(jevex._records, Error);

fn raised(error: jevex::Error) -> PyErr {
    Error::new_err((error.to_string(), json!(error.reason()).as_str().map(str::to_owned)))
}

fn parsed<T: for<'a> serde::Deserialize<'a>>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|error| pyo3::exceptions::PyValueError::new_err(error.to_string()))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::agent::{Agent, Session};
    #[pymodule_export]
    use super::functions::Reply;
    #[pymodule_export]
    use super::router::Router;
}
