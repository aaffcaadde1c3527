//! The client for TypeSafe's Jev and other System One services.

use std::time::Duration;

use serde_json::{Value, json};

use super::{BUDGET, Decider, OPTION_LIMIT, Reply, Request, groups};
use crate::model::http::{self, Endpoint, Failure};
use crate::{Error, ModelError, Tokens};

/// A decider behind `POST /v1/systemone`.
#[derive(Clone)]
pub struct Jev {
    endpoint: Endpoint,
    model: String,
    max_options: usize,
    budget: usize,
}

impl Jev {
    pub(crate) const BASE_URL: &str = "https://api.typesafe.ai";
    pub(crate) const MODEL: &str = "jev-latest";

    /// A client for `model` at `base_url`, such as `jev-latest` at `https://api.typesafe.ai`.
    pub fn new(base_url: &str, api_key: Option<&str>, model: &str) -> Result<Self, Error> {
        let base = base_url.trim().trim_end_matches('/');
        let base = base.trim_end_matches("/systemone").trim_end_matches("/v1");
        let endpoint = Endpoint::new(base, api_key, Duration::from_secs(10))?;
        Ok(Self { endpoint, model: model.to_owned(), max_options: OPTION_LIMIT, budget: BUDGET })
    }

    /// Sets the deadline of each try, 10 seconds by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.endpoint.timeout = timeout;
        self
    }

    /// Sets the most options that the service takes in one Choice, 240 by default.
    #[must_use]
    pub fn max_options(mut self, max_options: usize) -> Self {
        self.max_options = max_options.max(2);
        self
    }

    /// Sets how many bytes of results it is shown, 24,000 by default.
    #[must_use]
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { budget: bytes, ..self }
    }

    /// Says what your users call the address and the key, so that an error can name the one to check.
    #[must_use]
    pub fn settings_named(mut self, address: &str, key: &str) -> Self {
        self.endpoint.names = [address.to_owned(), key.to_owned()];
        self
    }

    pub(crate) async fn check(&self) -> Result<(), ModelError> {
        self.endpoint.get("/v1/models", &[]).await.map(drop).map_err(|failure| self.endpoint.explain(&failure))
    }

    async fn ask(&self, request: Request) -> Result<Reply, Failure> {
        let url = format!("{}/v1/systemone", self.endpoint.base);
        let mut body = request.wire();
        body["model"] = json!(self.model);
        let post = || async {
            let post = self.endpoint.client.post(&url).header("accept", "application/json");
            http::json(self.endpoint.send(post.json(&body).build()?).await?).await
        };
        read(&request, http::with_retries(post).await?).map_err(Failure::Garbled)
    }
}

fn read(request: &Request, body: Value) -> Result<Reply, String> {
    let usage = &body["usage"];
    if usage["truncated"] == true {
        return Err("the service cut the state short; use a model with a longer context".into());
    }
    let reply = Reply {
        model: body["model"].as_str().map(str::to_owned),
        answers: serde_json::from_value(body["answers"].clone())
            .map_err(|error| format!("its answers are malformed ({error})"))?,
        usage: Tokens::reported(&usage["input_tokens"], &usage["output_tokens"], &Value::Null),
        ..Reply::default()
    };
    // Questions on a branch are checked only if that branch is taken.
    for (id, question) in request.questions().filter(|(id, _)| request.context(id).branch.is_none()) {
        reply.pick(id, question)?;
    }
    Ok(reply)
}

#[async_trait::async_trait]
impl Decider for Jev {
    fn name(&self) -> String {
        format!("{} at {}", self.model, self.endpoint.base)
    }

    fn budget(&self) -> usize {
        self.budget
    }

    fn option_limit(&self) -> usize {
        self.max_options
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        groups::in_rounds(request.clone(), self.max_options, |round| self.ask(round), Failure::Garbled)
            .await
            .map_err(|failure| self.endpoint.explain(&failure))
    }
}

#[cfg(test)]
#[path = "jev_tests.rs"]
mod tests;
