//! The client for OpenAI-compatible Chat Completions.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use serde_json::{Value, json};

use super::{Assignment, Draft, Ending, Writer, cuts};
use crate::http::{self, Endpoint, Failure};
use crate::lock::locked;
use crate::{Error, ModelError, Tokens};

/// A request works without these, and many a service or model refuses them.
const OPTIONAL: [&str; 2] = ["logprobs", "temperature"];

/// A writer behind `POST /chat/completions`.
#[derive(Clone)]
pub struct OpenAi {
    endpoint: Endpoint,
    model: String,
    /// Whether this service calls the limit `max_tokens`, not `max_completion_tokens`.
    older_limit: Arc<AtomicBool>,
    /// The optional fields that this service has refused.
    refused: Arc<Mutex<Vec<&'static str>>>,
}

impl OpenAi {
    pub(crate) const BASE_URL: &str = "https://api.openai.com/v1";
    pub(crate) const MODEL: &str = "gpt-4.1-mini";

    /// A client for `model` at `base_url`, such as `gpt-4.1-mini` at `https://api.openai.com/v1`.
    pub fn new(base_url: &str, api_key: Option<&str>, model: &str) -> Result<Self, Error> {
        let base = base_url.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
        let endpoint = Endpoint::new("OPENAI", base, api_key, Duration::from_secs(120))?;
        Ok(Self { endpoint, model: model.to_owned(), older_limit: Arc::default(), refused: Arc::default() })
    }

    /// Sets the deadline of each try, 120 seconds by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.endpoint.timeout = timeout;
        self
    }

    pub(crate) fn use_max_tokens(&self) {
        self.older_limit.store(true, Ordering::Relaxed);
    }

    pub(crate) async fn check(&self) -> Result<(), ModelError> {
        self.endpoint.check("/models").await
    }

    /// Sends `body` with the model and the limit, and returns the draft and its raw choice.
    /// If the service refuses the limit's name or an optional field, it tries another way and remembers what worked.
    pub(crate) async fn complete(&self, body: &Value, limit: u32) -> Result<(Draft, Value), ModelError> {
        let (was_older, mut refused) = (self.older_limit.load(Ordering::Relaxed), locked(&self.refused).clone());
        let mut older = was_older;
        let reply = loop {
            let reply = self.post(body, &refused, limit_name(older), limit).await;
            let refusal = match &reply {
                Err(Failure::Refused { status, body, .. }) if matches!(status.as_u16(), 400 | 403 | 422) => body,
                _ => break reply,
            };
            let is_named =
                |field: &&str| body.get(field).is_some() && !refused.contains(field) && refusal.contains(field);
            match OPTIONAL.into_iter().find(is_named) {
                Some(field) => refused.push(field),
                None if older == was_older && refusal.contains(limit_name(older)) => older = !older,
                None => break reply,
            }
        };
        if reply.is_ok() {
            self.older_limit.store(older, Ordering::Relaxed);
            *locked(&self.refused) = refused;
        }
        let (draft, choice) = reply.map_err(|failure| self.endpoint.explain(&failure))?;
        if draft.usage.input_tokens.is_some_and(|read| cuts::is_cut(body, read)) {
            return Err(ModelError::TooLarge);
        }
        Ok((draft, choice))
    }

    async fn post(
        &self,
        body: &Value,
        without: &[&str],
        limit_name: &str,
        limit: u32,
    ) -> Result<(Draft, Value), Failure> {
        let mut body = body.clone();
        if let Some(fields) = body.as_object_mut() {
            // `top_logprobs` goes with `logprobs`.
            fields.retain(|name, _| !without.iter().any(|field| name.ends_with(field)));
        }
        body["model"] = json!(self.model);
        body[limit_name] = json!(limit);
        let client = self.client();
        let post = || async { client.chat().create_byot(&body).await.map_err(failure).and_then(read) };
        http::with_retries(post).await
    }

    /// The library's own transport loses the status of an odd error body and waits without a
    /// cap, so requests leave through our endpoint, which also sets the key.
    fn client(&self) -> Client<OpenAIConfig> {
        let config =
            OpenAIConfig::new().with_api_base(&self.endpoint.base).with_api_key("").with_org_id("").with_project_id("");
        let endpoint = self.endpoint.clone();
        let transport = tower::service_fn(move |factory: HttpRequestFactory| {
            let endpoint = endpoint.clone();
            async move {
                let sent = endpoint.send(factory.build().await?).await;
                sent.map_err(|failure| OpenAIError::Boxed(Box::new(failure)))
            }
        });
        Client::build(self.endpoint.client.clone(), config).with_http_service(transport)
    }
}

fn limit_name(older: bool) -> &'static str {
    if older { "max_tokens" } else { "max_completion_tokens" }
}

fn failure(error: OpenAIError) -> Failure {
    match error {
        OpenAIError::Boxed(boxed) => {
            boxed.downcast().map_or_else(|other| Failure::Garbled(other.to_string()), |ours| *ours)
        }
        OpenAIError::Reqwest(error) => error.into(),
        OpenAIError::JSONDeserialize(error, _) => Failure::Garbled(format!("it is not JSON ({error})")),
        other => Failure::Garbled(other.to_string()),
    }
}

/// Compatible services differ in every field but the message, so only that is required.
fn read(body: Value) -> Result<(Draft, Value), Failure> {
    let (choice, usage) = (&body["choices"][0], &body["usage"]);
    let message = &choice["message"];
    // A provider behind a router can fail after the status has gone out.
    if let Some(error) = [&choice["error"], &body["error"]].into_iter().find(|error| !error.is_null()) {
        return Err(Failure::BrokeOff(error["message"].as_str().or(error.as_str()).unwrap_or("an error").to_owned()));
    }
    if !message.is_object() {
        return Err(Failure::Garbled("it holds no message".into()));
    }
    let text = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let draft = Draft {
        text,
        finish_reason: choice["finish_reason"].as_str().map(str::to_owned),
        called_tool: !message["tool_calls"][0].is_null() || !message["function_call"].is_null(),
        usage: Tokens::reported(
            &usage["prompt_tokens"],
            &usage["completion_tokens"],
            &usage["prompt_tokens_details"]["cached_tokens"],
        ),
    };
    if draft.ending() == Ending::BrokeOff {
        return Err(Failure::BrokeOff(draft.finish_reason.unwrap_or_default()));
    }
    Ok((draft, choice.clone()))
}

#[async_trait::async_trait]
impl Writer for OpenAi {
    fn name(&self) -> String {
        format!("{} at {}", self.model, self.endpoint.base)
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        let body = json!({ "messages": assignment.messages() });
        Ok(self.complete(&body, assignment.max_tokens).await?.0)
    }
}
