//! Deadlines, retries and error reading for the hosted models.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use chrono::{DateTime, Utc};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value;

use crate::base::error::fault;
use crate::base::lock::locked;
use crate::text::{causes, shorten};
use crate::{Error, ModelError};

const RETRIES: usize = 2;
const FIRST_DELAY: Duration = Duration::from_millis(375);
/// No retry starts later than this after the first try.
const RETRY_WINDOW: Duration = Duration::from_secs(30);
/// The same where the service itself has said how long to wait.
const ASKED_WINDOW: Duration = Duration::from_secs(120);
const MAX_MESSAGE_BYTES: usize = 300;
/// How services say that a prompt does not fit, in lower case.
const OVERFLOW: [&str; 20] = [
    "context length",
    "context_length",
    "context window",
    "context size",
    "context_size",
    "context limit",
    "max_tokens_exceeded",
    "token limit",
    "too many tokens",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum prompt length",
    "maximum number of tokens",
    "maximum allowed input length",
    "range of input length",
    "reduce the length",
    "request_too_large",
    "max_model_len",
    "exceeds the limit of",
];

/// A service's address and key, and the names of the settings that hold them.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) base: String,
    pub(crate) key: Option<String>,
    pub(crate) client: Client,
    pub(crate) timeout: Duration,
    /// What the user calls the address and the key.
    pub(crate) names: [String; 2],
    /// Clones share it, so that when the service asks one request to wait, all do.
    resting_until: Arc<Mutex<Instant>>,
}

impl Endpoint {
    pub(crate) fn new(base: &str, key: Option<&str>, timeout: Duration) -> Result<Self, Error> {
        let url = Url::parse(base.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        if url.as_ref().and_then(Url::query).is_some_and(|query| query.contains("api-version")) {
            return Err(fault!(Address, "the address must have no query; on Azure, end it in /openai/v1"));
        }
        let url = url
            .filter(|url| url.query().is_none() && url.username().is_empty() && url.password().is_none())
            .ok_or_else(|| {
                fault!(Address, "the address must begin with http:// or https://, and have no password or query")
            })?;
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        if key.is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(fault!(Key, "the key holds a space or a character that no key has; copy it again"));
        }
        let builder = client_for(&url).user_agent(concat!("jevex/", env!("CARGO_PKG_VERSION")));
        let client = builder.build().map_err(|error| fault!(Settings, "{}", causes(&error)))?;
        let base = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self {
            base,
            key: key.map(str::to_owned),
            client,
            timeout,
            names: ["the address".into(), "the key".into()],
            resting_until: Arc::new(Instant::now().into()),
        })
    }

    /// Sends one request with the key and the deadline. Any status but success is a failure.
    pub(crate) async fn send(&self, mut request: reqwest::Request) -> Result<Response, Failure> {
        *request.timeout_mut() = Some(self.timeout);
        let bearer = self.key.as_ref().map(|key| HeaderValue::try_from(format!("Bearer {key}")));
        request.headers_mut().remove("authorization");
        if let Some(Ok(mut bearer)) = bearer {
            bearer.set_sensitive(true);
            request.headers_mut().insert("authorization", bearer);
        }
        while let Some(rest) = self.rest(Duration::ZERO) {
            tokio::time::sleep(rest).await;
        }
        let response = self.client.execute(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let wait = retry_after(response.headers());
        if matches!(status.as_u16(), 429 | 503 | 529) {
            self.rest(wait.filter(|wait| *wait <= ASKED_WINDOW).unwrap_or(FIRST_DELAY));
        }
        Err(Failure::Refused { status, wait, body: response.text().await.unwrap_or_default() })
    }

    /// Makes the rest last at least `more` from now, and gives what is left of it.
    fn rest(&self, more: Duration) -> Option<Duration> {
        let (mut until, now) = (locked(&self.resting_until), Instant::now());
        *until = (*until).max(now + more);
        Some(*until - now).filter(|left| !left.is_zero())
    }

    /// Fetches `path`, as a check of the address and the key.
    pub(crate) async fn get(&self, path: &str, headers: &[(&str, &str)]) -> Result<Value, Failure> {
        let mut request = self.client.get(format!("{}{path}", self.base));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        json(self.send(request.build()?).await?).await
    }

    /// Says what went wrong and what to do, without the key even if the server echoed it.
    pub(crate) fn explain(&self, failure: &Failure) -> ModelError {
        let Self { base, names: [address, key], .. } = self;
        if failure.is_overflow() {
            return ModelError::TooLarge;
        }
        let failed = if failure.may_pass() { ModelError::Unavailable } else { ModelError::Failed };
        let hide = |text: String| match &self.key {
            Some(key) => text.replace(key, "[key]"),
            None => text,
        };
        let (status, wait, body) = match failure {
            Failure::Unreachable(error) if error.is_timeout() => {
                let seconds = self.timeout.as_secs_f32();
                return failed(format!("{base} did not reply within {seconds} s. Try again, or raise its timeout."));
            }
            Failure::Unreachable(error) => {
                return failed(format!("cannot reach {base}: {}. Check {address} and the network.", causes(error)));
            }
            Failure::Garbled(cause) => {
                return failed(format!(
                    "{base} sent a reply that cannot be used: {}. Check {address}.",
                    shorten(&hide(cause.clone()), MAX_MESSAGE_BYTES)
                ));
            }
            Failure::BrokeOff(cause) => {
                let cause = shorten(&hide(cause.clone()), MAX_MESSAGE_BYTES);
                return failed(format!("the reply of {base} broke off ({cause}). Try again later."));
            }
            Failure::Declined(cause) => {
                return failed(format!(
                    "{base} would not write it: {}",
                    shorten(&hide(cause.clone()), MAX_MESSAGE_BYTES)
                ));
            }
            Failure::Refused { status, wait, body } => (status.as_u16(), wait, body),
        };
        let is_page = body.trim_start().starts_with('<');
        let advice = match (status, wait) {
            (403, _) if is_page => {
                "A firewall blocked the request, which happens to text that looks like a shell command.".into()
            }
            (401 | 403, _) => format!("Check {key}."),
            (402, _) => "The account is out of credit.".into(),
            (300..=399 | 404 | 405, _) => format!("Check {address} and the model's name."),
            (_, Some(wait)) => format!("Try again in {} s.", wait.as_secs()),
            (408 | 429 | 500.., None) => "Try again later.".into(),
            _ => "Check the model's name and this service's limits.".to_owned(),
        };
        let message = if is_page { "a web page".into() } else { hide(message(body)) };
        let message = shorten(message.trim().trim_end_matches('.'), MAX_MESSAGE_BYTES);
        failed(format!("{base} answered {status} ({message}). {advice}"))
    }
}

/// A redirect is never followed, since it could take a key elsewhere.
pub(crate) fn client_for(url: &Url) -> reqwest::ClientBuilder {
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none());
    // Reading the system's certificates takes longer than a whole run on a local server.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// How one request failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Unreachable(#[from] reqwest::Error),
    #[error("status {status}")]
    Refused { status: StatusCode, wait: Option<Duration>, body: String },
    #[error("{0}")]
    Garbled(String),
    /// The status said success, and the body does not.
    #[error("{0}")]
    BrokeOff(String),
    /// The model refused, or a filter stopped its reply.
    #[error("{0}")]
    Declined(String),
}

impl Failure {
    fn is_overflow(&self) -> bool {
        let text = match self {
            Self::Refused { status: StatusCode::PAYLOAD_TOO_LARGE, .. } => return true,
            // A quota, or a limit on tokens a minute, is worded much like one on tokens a prompt.
            Self::Refused { status, .. } if !matches!(status.as_u16(), 400 | 422 | 500) => return false,
            Self::Refused { body: text, .. } | Self::BrokeOff(text) => text.to_lowercase(),
            Self::Unreachable(_) | Self::Garbled(_) | Self::Declined(_) => return false,
        };
        OVERFLOW.iter().any(|phrase| text.contains(phrase))
            && !["rate limit", "quota", "wait"].iter().any(|phrase| text.contains(phrase))
    }

    fn may_pass(&self) -> bool {
        match self {
            _ if self.is_overflow() => false,
            Self::Unreachable(_) | Self::BrokeOff(_) => true,
            Self::Refused { status, body, .. } => {
                matches!(status.as_u16(), 408 | 429 | 500..) && !body.contains("insufficient_quota")
            }
            Self::Garbled(_) | Self::Declined(_) => false,
        }
    }
}

pub(crate) async fn json(response: Response) -> Result<Value, Failure> {
    serde_json::from_slice(&response.bytes().await?)
        .map_err(|error| Failure::Garbled(format!("it is not JSON ({error})")))
}

/// Runs `attempt` until it succeeds or fails for good, waiting as long as the server asks.
pub(crate) async fn with_retries<T, F>(attempt: impl FnMut() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    let started = Instant::now();
    let delays = ExponentialBuilder::new()
        .with_min_delay(FIRST_DELAY)
        .with_max_delay(Duration::from_secs(5))
        .with_jitter()
        .with_max_times(RETRIES);
    let adjust = |failure: &Failure, planned: Option<Duration>| {
        let (delay, window) = match failure {
            Failure::Refused { wait: Some(wait), .. } => (planned.and(Some(*wait)), ASKED_WINDOW),
            _ => (planned, RETRY_WINDOW),
        };
        delay.filter(|delay| started.elapsed().saturating_add(*delay) <= window)
    };
    attempt.retry(delays).when(Failure::may_pass).adjust(adjust).await
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let text = header("retry-after")?;
    seconds(text).or_else(|| {
        let until = DateTime::parse_from_rfc2822(text).ok()?;
        Some((until.to_utc() - Utc::now()).to_std().unwrap_or_default())
    })
}

/// The sentence in an error body. Its other fields can echo the request, so they stay out.
fn message(body: &str) -> String {
    let Ok(json) = serde_json::from_str::<Value>(body) else { return body.to_owned() };
    // Gemini puts its error in a list.
    let json = json.get(0).unwrap_or(&json);
    let places =
        ["/error", "/error/message", "/message", "/detail", "/detail/message", "/detail/0/msg", "/detail/error_type"];
    let found = places.iter().find_map(|place| json.pointer(place)?.as_str());
    found.unwrap_or("no message").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_service_or_a_quota_is_no_overflow() {
        for (status, body, is_overflow) in [
            (400, "Too many tokens in the prompt", true),
            (500, "the request exceeds the context size", true),
            (503, "Too many tokens", false),
            (500, "Too many tokens, please wait before trying again", false),
            (403, "Your monthly token limit has been reached", false),
        ] {
            let refusal = Failure::Refused { status: status.try_into().unwrap(), wait: None, body: body.into() };
            assert_eq!(refusal.is_overflow(), is_overflow, "{body}");
        }
    }
}
