//! The client for OpenAI-compatible Chat Completions.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use serde_json::{Map, Value, json};

use super::{Assignment, BUDGET, Draft, Ending, Writer, cuts};
use crate::base::error::fault;
use crate::base::lock::locked;
use crate::model::http::{self, Endpoint, Failure};
use crate::{Error, ModelError, Tokens};

/// A request works without these, and many a service or model refuses them.
const OPTIONAL: [&str; 2] = ["logprobs", "temperature"];
/// These make the protocol, so no extra field may replace them.
const OWN: [&str; 5] = ["model", "messages", "tools", "functions", "stream"];
const EFFORT: &str = "reasoning_effort";
const OLLAMA_PORT: &str = ":11434/";

/// A writer behind `POST /chat/completions`.
#[derive(Clone)]
pub struct OpenAi {
    endpoint: Endpoint,
    model: String,
    temperature: f64,
    extra: Map<String, Value>,
    pub(crate) budget: Option<usize>,
    dialect: Arc<Mutex<Dialect>>,
}

/// What has been learned about a service.
#[derive(Clone, Default)]
struct Dialect {
    /// Whether it calls the limit `max_tokens`, not `max_completion_tokens`.
    has_older_limit: bool,
    /// The optional fields that it has refused.
    refused: Vec<&'static str>,
    /// Whether it takes tools only with reasoning turned off.
    needs_no_effort: bool,
}

impl Dialect {
    fn limit_name(&self) -> &'static str {
        if self.has_older_limit { "max_tokens" } else { "max_completion_tokens" }
    }
}

impl OpenAi {
    pub(crate) const BASE_URL: &str = "https://api.openai.com/v1";
    pub(crate) const MODEL: &str = "gpt-4.1-mini";

    /// A client for `model` at `base_url`, such as `gpt-4.1-mini` at `https://api.openai.com/v1`.
    pub fn new(base_url: &str, api_key: Option<&str>, model: &str) -> Result<Self, Error> {
        let base = base_url.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
        let endpoint = Endpoint::new(base, api_key, Duration::from_secs(120))?;
        // Ollama ignores the newer name without a word.
        let dialect = Dialect { has_older_limit: base.contains(OLLAMA_PORT), ..Dialect::default() };
        let (model, dialect) = (model.to_owned(), Arc::new(dialect.into()));
        Ok(Self { endpoint, model, temperature: 0.0, extra: Map::new(), budget: None, dialect })
    }

    /// Sets the deadline of each try, 120 seconds by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.endpoint.timeout = timeout;
        self
    }

    /// Sets the temperature, 0 by default. It is left out for a model that refuses it.
    #[must_use]
    pub fn temperature(self, temperature: f64) -> Self {
        Self { temperature, ..self }
    }

    /// Adds fields to each request, such as `reasoning_effort`.
    pub fn extra_fields(self, fields: Map<String, Value>) -> Result<Self, Error> {
        match OWN.into_iter().find(|name| fields.contains_key(*name)) {
            Some(name) => Err(fault!(Settings, "`{name}` cannot be an extra field of a request")),
            None => Ok(Self { extra: fields, ..self }),
        }
    }

    /// Sets how many bytes of results it is shown: by default 16,000 as a writer and 24,000 as a decider.
    #[must_use]
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { budget: Some(bytes), ..self }
    }

    /// Sends the limit as `max_tokens` from the first request on. Otherwise the client finds that out by itself.
    #[must_use]
    pub fn use_max_tokens(self) -> Self {
        locked(&self.dialect).has_older_limit = true;
        self
    }

    /// Says what your users call the address and the key, so that an error can name the one to check.
    #[must_use]
    pub fn settings_named(mut self, address: &str, key: &str) -> Self {
        self.endpoint.names = [address.to_owned(), key.to_owned()];
        self
    }

    /// Whether the service lists the model. One that serves a single model may take any name.
    pub(crate) async fn check(&self) -> Result<bool, ModelError> {
        let mut found = self.endpoint.get("/models", &[]).await;
        // Anthropic takes a bearer key for a chat, but lists its models only under its own headers.
        if let (Err(Failure::Refused { status, .. }), Some(key)) = (&found, &self.endpoint.key)
            && matches!(status.as_u16(), 400 | 401)
        {
            let headers = [("x-api-key", key.as_str()), ("anthropic-version", "2023-06-01")];
            found = self.endpoint.get("/models", &headers).await.or(found);
        }
        let list = found.map_err(|failure| self.endpoint.explain(&failure))?;
        let names: Vec<_> = list["data"].as_array().into_iter().flatten().filter_map(|it| it["id"].as_str()).collect();
        let is_it = |name: &&str| name.trim_end_matches(":latest").ends_with(self.model.trim_end_matches(":latest"));
        Ok(names.is_empty() || names.iter().any(is_it))
    }

    /// Sends `body` with the model and the limit, and returns the draft and its raw choice.
    /// If the service refuses the limit's name or an optional field, it tries another way and remembers what worked.
    pub(crate) async fn complete(&self, body: &Value, limit: u32) -> Result<(Draft, Value), ModelError> {
        let (mut dialect, mut has_switched) = (locked(&self.dialect).clone(), false);
        let reply = loop {
            let sent = self.whole_body(body, &dialect, limit);
            let client = self.client();
            let reply =
                http::with_retries(|| async { client.chat().create_byot(&sent).await.map_err(failure).and_then(read) })
                    .await;
            let refusal = match &reply {
                Err(Failure::Refused { status, body, .. }) if matches!(status.as_u16(), 400 | 403 | 422) => {
                    body.to_lowercase()
                }
                _ => break reply,
            };
            if let Some(field) = OPTIONAL.into_iter().find(|field| sent.get(field).is_some() && refusal.contains(field))
            {
                dialect.refused.push(field);
            } else if sent.get("tools").is_some() && sent.get(EFFORT).is_none() && refusal.contains(EFFORT) {
                dialect.needs_no_effort = true;
            } else if !has_switched && refusal.contains(dialect.limit_name()) {
                (dialect.has_older_limit, has_switched) = (!dialect.has_older_limit, true);
            } else {
                break reply;
            }
        };
        let (draft, mut reply) = reply.map_err(|failure| self.endpoint.explain(&failure))?;
        let ignored_the_limit = draft.usage.output_tokens.is_some_and(|written| written > u64::from(limit));
        dialect.has_older_limit |= !has_switched && (ignored_the_limit || reply["system_fingerprint"] == "fp_ollama");
        *locked(&self.dialect) = dialect;
        if draft.usage.input_tokens.is_some_and(|read| cuts::is_cut(body, read)) {
            return Err(ModelError::TooLarge);
        }
        Ok((draft, reply["choices"][0].take()))
    }

    fn whole_body(&self, body: &Value, dialect: &Dialect, limit: u32) -> Value {
        let mut fields = body.as_object().cloned().unwrap_or_default();
        fields.insert("model".into(), json!(self.model));
        fields.insert(dialect.limit_name().into(), json!(limit));
        fields.entry("temperature").or_insert(json!(self.temperature));
        if dialect.needs_no_effort && fields.contains_key("tools") {
            fields.insert(EFFORT.into(), json!("none"));
        }
        fields.extend(self.extra.clone());
        // `top_logprobs` goes with `logprobs`.
        fields.retain(|name, _| !dialect.refused.iter().any(|field| name.ends_with(field)));
        fields.into()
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
    if let Some(refusal) = message["refusal"].as_str().filter(|text| !text.trim().is_empty()) {
        return Err(Failure::Declined(refusal.to_owned()));
    }
    if choice["finish_reason"] == "content_filter" {
        return Err(Failure::Declined("its content filter stopped the reply".into()));
    }
    let text = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let draft = Draft {
        text,
        finish_reason: choice["finish_reason"].as_str().map(str::to_owned),
        called_tool: !message["tool_calls"][0].is_null() || !message["function_call"].is_null(),
        is_unsure: false,
        usage: Tokens::reported(
            &usage["prompt_tokens"],
            &usage["completion_tokens"],
            &usage["prompt_tokens_details"]["cached_tokens"],
        ),
        shown: Vec::new(),
    };
    if draft.ending() == Ending::BrokeOff {
        return Err(Failure::BrokeOff(draft.finish_reason.unwrap_or_default()));
    }
    Ok((draft, body))
}

#[async_trait::async_trait]
impl Writer for OpenAi {
    fn name(&self) -> String {
        format!("{} at {}", self.model, self.endpoint.base)
    }

    fn budget(&self) -> usize {
        self.budget.unwrap_or(BUDGET)
    }

    /// More would only queue at a local service, and run into its time limit.
    fn at_once(&self) -> usize {
        4
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        let body = json!({ "messages": assignment.messages() });
        Ok(self.complete(&body, assignment.max_tokens).await?.0)
    }
}
