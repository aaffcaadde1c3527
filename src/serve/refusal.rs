//! Why the service did not take a request. Nothing has happened then.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::access;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("the body is over 256 KB; put long text in a document and name it")]
    TooLarge,
    #[error("there is no such run")]
    Missing,
    /// It does not fit the state that the run is in.
    #[error("{0}")]
    Conflict(String),
    #[error("the queue is full, or the service is stopping; try again later")]
    Busy,
    #[error("the state folder cannot be used: {0}")]
    Storage(#[from] std::io::Error),
}

impl Refusal {
    pub(super) fn conflict(cause: impl ToString) -> Self {
        Self::Conflict(cause.to_string())
    }

    pub(super) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Missing => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Busy => StatusCode::TOO_MANY_REQUESTS,
            Self::Storage(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let mut response = access::error(status, &self.to_string());
        if matches!(self, Self::Busy) {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(5));
        }
        response
    }
}
