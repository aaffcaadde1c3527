//! The provider behind the gateway: its address, its key, and which headers reach it.

use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Client, Response, Url};

use crate::Error;
use crate::access::{Access, KEY_HEADERS, TOKEN_HEADER, value};
use crate::base::error::fault;
use crate::gateway::wire::Protocol;
use crate::text::causes;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Whether an address holds the version of its API, which a client's path then repeats.
pub(in super::super) fn is_versioned(base: &str) -> bool {
    let last = base
        .trim_end_matches("/openai")
        .splitn(4, '/')
        .nth(3)
        .and_then(|path| path.rsplit('/').next())
        .unwrap_or_default();
    last == "codex" || last.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

pub(crate) struct Upstream {
    base: String,
    client: Client,
    /// It replaces whatever key a client sends.
    key: Option<String>,
    key_header: Option<HeaderName>,
}

impl Upstream {
    pub(crate) fn address(text: &str) -> Result<Url, Error> {
        let is_plain =
            |url: &Url| ["http", "https"].contains(&url.scheme()) && url.query().is_none() && url.password().is_none();
        Url::parse(text.trim()).ok().filter(is_plain).ok_or_else(|| {
            fault!(Settings, "--upstream must be an http:// or https:// address, with no password or query")
        })
    }

    pub(crate) fn new(address: &str, key: Option<String>, key_header: Option<HeaderName>) -> Result<Self, Error> {
        let url = Self::address(address)?;
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(fault!(
                Settings,
                "the upstream's key holds a space or a character that no key has; copy it again"
            ));
        }
        let client = crate::model::http::client_for(&url)
            .connect_timeout(CONNECT_TIMEOUT)
            .no_gzip()
            .no_brotli()
            .no_deflate()
            .no_zstd();
        let client = client.build().map_err(|error| fault!(Settings, "{}", causes(&error)))?;
        Ok(Self { base: url.as_str().trim_end_matches('/').to_owned(), client, key, key_header })
    }

    /// The request as it goes on, without a body yet.
    pub(super) fn request(
        &self,
        Parts { method, uri, headers, .. }: &Parts,
        access: &Access,
    ) -> Result<reqwest::Request, String> {
        let path = match uri.path().split_at_checked(1).and_then(|(_, rest)| rest.split_once('/')) {
            Some((version @ ("v1" | "v1beta"), _)) if is_versioned(&self.base) => &uri.path()[1 + version.len()..],
            _ => uri.path(),
        };
        let is_withheld = |key: &str| self.key.is_some() || access.is_token(key);
        let pairs = uri.query().into_iter().flat_map(|query| query.split('&'));
        let pairs: Vec<_> = pairs.filter(|pair| !pair.strip_prefix("key=").is_some_and(is_withheld)).collect();
        let query = if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) };
        let url = Url::parse(&format!("{}{path}{query}", self.base)).ok();
        // With `..`, a client could take an inserted key to another API on the same host.
        let url = url.filter(|url| path.starts_with('/') && url.as_str().starts_with(&format!("{}/", self.base)));
        let mut request =
            reqwest::Request::new(method.clone(), url.ok_or("the path leads out of the upstream's address")?);
        let sent = request.headers_mut();
        *sent = end_to_end(headers.clone());
        let withheld = KEY_HEADERS.into_iter().filter(|name| is_withheld(value(headers, name)));
        withheld.chain(["host", "expect", TOKEN_HEADER]).for_each(|name| drop(sent.remove(name)));
        if let Some(key) = &self.key {
            let name = self.key_header.clone().unwrap_or_else(|| usual_key_header(uri.path(), headers));
            let text = if name == "authorization" { format!("Bearer {key}") } else { key.clone() };
            let mut key = HeaderValue::try_from(text).map_err(|error| error.to_string())?;
            key.set_sensitive(true);
            sent.insert(name, key);
        }
        Ok(request)
    }

    pub(super) async fn send(&self, mut request: reqwest::Request, body: Option<Body>) -> Result<Response, String> {
        *request.body_mut() = body;
        // The URL may hold a key.
        let unreachable =
            |error: reqwest::Error| format!("cannot reach {}: {}", self.base, causes(&error.without_url()));
        self.client.execute(request).await.map_err(unreachable)
    }
}

/// It follows the protocol and not the host, which may be any compatible one.
fn usual_key_header(path: &str, headers: &HeaderMap) -> HeaderName {
    HeaderName::from_static(match Protocol::of(path) {
        _ if headers.contains_key("api-key") => "api-key",
        Some(Protocol::Anthropic) => "x-api-key",
        Some(Protocol::Gemini) => "x-goog-api-key",
        None if headers.contains_key("anthropic-version") || path.contains("/messages/") => "x-api-key",
        None if headers.contains_key("x-goog-api-key") || path.starts_with("/v1beta/models") => "x-goog-api-key",
        _ => "authorization",
    })
}

/// Without the headers that are about one connection.
pub(super) fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    let named = value(&headers, "connection").to_owned();
    named.split(',').map(str::trim).chain(HOP_BY_HOP).for_each(|name| drop(headers.remove(name)));
    headers
}
