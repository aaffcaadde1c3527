//! Who may reach jevex's HTTP servers, and how they listen.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::FutureExt;
use rmcp::ServerHandler;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use crate::Error;
use crate::base::error::fault;

pub(crate) const TOKEN_HEADER: &str = "x-jevex-token";
/// Where the providers' clients put their keys.
pub(crate) const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
/// How long requests in progress get at a stop. Cloud Run allows ten seconds.
const GRACE: Duration = Duration::from_secs(9);

pub(crate) struct Access {
    address: SocketAddr,
    token: Option<String>,
    has_own_page: bool,
}

impl Access {
    /// `variable` is where the token comes from.
    pub(crate) fn new(address: SocketAddr, token: Option<String>, variable: &str) -> Result<Self, Error> {
        if token.is_none() && !address.ip().is_loopback() {
            return Err(fault!(
                Settings,
                "other machines could reach {address}; set {variable} to a token that callers must send"
            ));
        }
        Ok(Self { address, token, has_own_page: false })
    }

    /// Lets in the server's own page, wherever it is served, and no other, not even one of this machine.
    pub(crate) fn for_own_page(self) -> Self {
        Self { has_own_page: true, ..self }
    }

    pub(crate) async fn listen(&self) -> Result<TcpListener, Error> {
        let address = self.address;
        TcpListener::bind(address)
            .await
            .map_err(|error| fault!(Settings, "cannot listen on {address}: {error}. Choose another --port."))
    }

    /// A web page can reach a loopback port, directly or under a name of its own. These headers give it away.
    pub(crate) fn refusal(&self, headers: &HeaderMap, query: Option<&str>) -> Option<Response> {
        let (host, origin) = (value(headers, "host"), value(headers, "origin"));
        let sender = value(headers, "sec-fetch-site");
        let is_foreign_page = match origin.split_once("://") {
            _ if origin.is_empty() => sender == "cross-site" || (self.has_own_page && sender == "same-site"),
            Some((_, site)) if self.has_own_page => !site.eq_ignore_ascii_case(host),
            Some((_, site)) => !is_loopback(site),
            None => true,
        };
        if is_foreign_page || (self.address.ip().is_loopback() && !is_loopback(host)) {
            return Some(error(StatusCode::FORBIDDEN, "the Host or Origin of this request is a foreign one"));
        }
        let sent = KEY_HEADERS.iter().chain([&TOKEN_HEADER]).map(|name| value(headers, name));
        if self.token.is_none() || sent.chain(key_in(query)).any(|it| self.is_token(it)) {
            return None;
        }
        let mut refusal =
            error(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN` or `x-jevex-token`");
        refusal.headers_mut().insert(header::WWW_AUTHENTICATE, header::HeaderValue::from_static("Bearer"));
        Some(refusal)
    }

    pub(crate) fn is_token(&self, sent: &str) -> bool {
        let sent = sent.split_once(' ').filter(|it| it.0.eq_ignore_ascii_case("bearer")).map_or(sent, |it| it.1.trim());
        self.token.as_ref().is_some_and(|token| token.as_bytes().ct_eq(sent.as_bytes()).into())
    }
}

fn is_loopback(authority: &str) -> bool {
    authority.parse::<axum::http::uri::Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

/// A header's text, or nothing.
pub(crate) fn value<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Gemini takes its key in the query too.
pub(crate) fn key_in(query: Option<&str>) -> Option<&str> {
    query?.split('&').find_map(|pair| pair.strip_prefix("key="))
}

pub(crate) fn json(status: StatusCode, body: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}

pub(crate) fn error(status: StatusCode, message: &str) -> Response {
    json(status, serde_json::json!({ "error": message }).to_string())
}

pub(crate) fn healthy(service: &str) -> Response {
    json(StatusCode::OK, serde_json::json!({ "status": "ok", "service": service }).to_string())
}

/// MCP with no sessions and with plain JSON replies, behind a guard that has checked the host.
pub(crate) fn stateless_mcp<S: ServerHandler + Clone>(
    server: S,
    max_body_bytes: usize,
) -> StreamableHttpService<S, NeverSessionManager> {
    let settings = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let settings = settings.disable_allowed_hosts().with_max_request_body_bytes(max_body_bytes);
    StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), settings)
}

/// Serves until `stop`, and then lets the requests in progress finish.
pub(crate) async fn serve(listener: TcpListener, app: axum::Router, stop: impl Future<Output = ()> + Send + 'static) {
    let (listener, stop) = (listener.tap_io(|stream| drop(stream.set_nodelay(true))), stop.shared());
    tokio::select! {
        // It retries after any failure to accept, so it has no error to give.
        _ = axum::serve(listener, app).with_graceful_shutdown(stop.clone()) => {}
        () = stop.then(|()| tokio::time::sleep(GRACE)) => {}
    }
}
