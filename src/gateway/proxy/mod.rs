//! A proxy between a harness and its provider that changes nothing but the tool list.

mod exchange;
mod pins;
mod upstream;

use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use futures::{FutureExt, StreamExt};
use lru::LruCache;
use tokio::net::TcpListener;
use tokio::sync::RwLock;

use self::exchange::{Exchange, relayed};
use self::pins::Pin;
pub(crate) use self::pins::Pins;
pub(crate) use self::upstream::Upstream;
pub(super) use self::upstream::is_versioned;
use super::Mode;
use super::log::Log;
use super::wire::{self, ListsCache, Protocol, Reading};
use crate::access::{self, Access, KEY_HEADERS, key_in, value};
use crate::base::lock::locked;
use crate::route::turn::fingerprint;
use crate::route::{CONVERSATIONS, Cause, Route, Router};

/// A larger request passes unread.
const MAX_ROUTED_BYTES: usize = 64 << 20;
const SESSION_HEADERS: [&str; 7] = [
    "x-jevex-conversation-id",
    "x-claude-code-session-id",
    "x-opencode-session-id",
    "x-session-id",
    "session-id",
    "session_id",
    "x-session-affinity",
];
/// A body under one of these cannot be changed.
const SEALS: [&str; 4] = ["content-md5", "content-digest", "digest", "x-amz-content-sha256"];

pub(crate) struct Gateway {
    router: Arc<Router>,
    mode: Mode,
    upstream: Upstream,
    access: Access,
    pub(crate) log: Log,
    /// `None` if there is no place to keep them.
    pins: Option<Pins>,
    lists: ListsCache,
    /// By caller and reply id, the session that a reply belongs to.
    sessions: Mutex<LruCache<u64, u64>>,
    /// Each exchange holds a share until it is logged.
    at_work: Arc<RwLock<()>>,
}

impl Gateway {
    pub(crate) fn new(
        router: Router,
        mode: Mode,
        upstream: Upstream,
        access: Access,
        log: Log,
        pins: Option<Pins>,
    ) -> Arc<Self> {
        let (router, sessions) = (Arc::new(router), Mutex::new(LruCache::new(CONVERSATIONS)));
        Arc::new(Self {
            router,
            mode,
            upstream,
            access,
            log,
            pins,
            lists: ListsCache::default(),
            sessions,
            at_work: Arc::default(),
        })
    }

    pub(crate) async fn serve(
        self: &Arc<Self>,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) {
        access::serve(listener, axum::Router::new().fallback(handle).with_state(self.clone()), stop).await;
        // A shadow decision may outlast its reply.
        let _ = tokio::time::timeout(self.router.timeout, self.at_work.write()).await;
    }

    async fn generate(
        self: &Arc<Self>,
        protocol: Protocol,
        parts: &Parts,
        request: reqwest::Request,
        body: Bytes,
    ) -> Result<Response, String> {
        let mut exchange = Exchange::new(self.clone(), protocol).await;
        let plain = wire::decompressed(value(&parts.headers, "content-encoding"), &body, MAX_ROUTED_BYTES);
        let text = plain.as_deref().and_then(|plain| str::from_utf8(plain).ok());
        let mut trimmed = None;
        if let Some((text, reading)) = text.and_then(|text| Some((text, self.read(parts, text)?))) {
            trimmed = self.route(text, reading, &mut exchange).await;
        }
        if let Some((trimmed, mut shorter)) = trimmed.and_then(|it| Some((it, request.try_clone()?))) {
            // A packed stream could be read for its signatures only after its end.
            if protocol == Protocol::Anthropic {
                shorter.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            }
            shorter.headers_mut().remove(header::CONTENT_ENCODING);
            shorter.headers_mut().insert(header::CONTENT_LENGTH, trimmed.len().into());
            let reply = self.upstream.send(shorter, Some(trimmed.into())).await?;
            // Under a pin, the request as it came would be refused for its signatures, which would hide the real cause.
            if exchange.is_pinned || !is_refusal(reply.status()) {
                return Ok(exchange.relay(reply));
            }
            (exchange.resent, exchange.pin) = (true, None);
        }
        let reply = self.upstream.send(request, Some(body.into())).await?;
        // Only now is it known that the trimming was at fault, as it would be at each later step.
        let turn = exchange.routed.as_ref().map(|(turn, ..)| turn.clone());
        if let Some(turn) = turn.filter(|_| exchange.resent && reply.status().is_success()) {
            self.router.give_up(&turn).await;
        }
        Ok(exchange.relay(reply))
    }

    /// Gives the body to send, if that is not the one that came.
    async fn route(&self, text: &str, reading: Reading, exchange: &mut Exchange) -> Option<String> {
        let Reading { turn, lists, offsets, signature, may_sign, begins_thread, .. } = reading;
        let (turn, tools) = (Arc::new(turn), &lists.catalogue.tools);
        let pin = self.pins.as_ref().zip(signature.as_ref()).and_then(|(pins, signature)| pins.get(signature));
        let is_enforced = self.mode == Mode::Enforce;
        // A list that is signed can never change, so it is trimmed only if every tool can still be found.
        let is_bound = (signature.is_some() && is_enforced) || (may_sign && !(lists.can_defer && self.pins.is_some()));
        let route = match &pin {
            // Even in shadow mode, since the request as it came would now break the conversation.
            Some(pin) => Route::fixed(pin.kept(tools), None),
            None if begins_thread => {
                let detail =
                    "the provider keeps this tool list for the whole thread, so a dropped tool could not come back";
                Route::fixed(vec![true; tools.len()], Some((Cause::Thread, detail.into())))
            }
            None if is_bound => {
                let detail = "the model's reasoning is signed together with the tool list, so a dropped tool could not come back";
                Route::fixed(vec![true; tools.len()], Some((Cause::SignedReasoning, detail.into())))
            }
            None if is_enforced => self.router.route(&turn).await,
            None => {
                let (router, own) = (self.router.clone(), turn.clone());
                let route = tokio::spawn(async move { router.route(&own).await }).map(Result::ok).boxed();
                exchange.routed = Some((turn, lists, route));
                return None;
            }
        };
        exchange.is_pinned = pin.is_some();
        let defers = pin.as_ref().map_or(lists.can_defer, |pin| pin.defers);
        let trimmed = route.kept.contains(&false).then(|| lists.trimmed(text, &offsets, &route.kept, defers));
        exchange.pin = trimmed.as_ref().map(|_| pin.unwrap_or_else(|| Pin::of(tools, &route.kept, defers)));
        if is_enforced {
            exchange.announce(&route);
        }
        exchange.routed = Some((turn, lists, std::future::ready(Some(route)).boxed()));
        trimmed
    }

    fn read(&self, Parts { headers, uri, .. }: &Parts, text: &str) -> Option<Reading> {
        SEALS.iter().all(|seal| !headers.contains_key(*seal)).then_some(())?;
        let session = SESSION_HEADERS.iter().map(|name| value(headers, name)).find(|id| !id.is_empty());
        let mut reading = wire::read(text, session, &self.router.pack, &self.lists)?;
        let turn = &mut reading.turn;
        turn.is_thorough = self.mode == Mode::Shadow;
        turn.caller = fingerprint((KEY_HEADERS.map(|name| value(headers, name)), key_in(uri.query())));
        if let Some(previous) = &reading.previous {
            // The provider holds the history, so only a known conversation shows which tools it has used.
            let known = locked(&self.sessions).get(&fingerprint((turn.caller, previous))).copied();
            turn.session = known.or(reading.has_session.then_some(turn.session))?;
            turn.id = fingerprint((turn.id, previous));
        }
        Some(reading)
    }
}

/// Keys, credit, time and rate have nothing to do with the tool list.
fn is_refusal(status: StatusCode) -> bool {
    status.is_client_error() && ![401, 402, 408, 429].contains(&status.as_u16())
}

async fn handle(State(gateway): State<Arc<Gateway>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    if parts.uri.path() == "/healthz" {
        return access::healthy("jevex-route-gateway");
    }
    if let Some(refusal) = gateway.access.refusal(&parts.headers, parts.uri.query()) {
        return refusal;
    }
    if parts.uri.path() == "/jevex/status" {
        return access::json(StatusCode::OK, serde_json::json!(gateway.log.totals()).to_string());
    }
    if value(&parts.headers, "upgrade").eq_ignore_ascii_case("websocket") {
        // Codex falls back at once on this status, and retries for a while on any other.
        return access::error(StatusCode::UPGRADE_REQUIRED, "the gateway takes no WebSocket; use HTTP");
    }
    let request = match gateway.upstream.request(&parts, &gateway.access) {
        Ok(request) => request,
        Err(cause) => return access::error(StatusCode::BAD_REQUEST, &cause),
    };
    let reply = match Protocol::of(parts.uri.path()).filter(|_| parts.method == Method::POST) {
        Some(protocol) => match gathered(body).await {
            Ok(whole) => gateway.generate(protocol, &parts, request, whole).await,
            Err(stream) => gateway.upstream.send(request, Some(stream)).await.map(relayed),
        },
        None => {
            let stream = (!body.is_end_stream()).then(|| reqwest::Body::wrap_stream(body.into_data_stream()));
            gateway.upstream.send(request, stream).await.map(relayed)
        }
    };
    reply.unwrap_or_else(|message| {
        // Every provider's client finds a message here.
        let body = serde_json::json!({ "type": "error", "error": { "type": "api_error", "message": format!("jevex: {message}") } });
        access::json(StatusCode::BAD_GATEWAY, body.to_string())
    })
}

/// The whole body, or if it is too large or breaks off, the same as a stream.
async fn gathered(body: Body) -> Result<Bytes, reqwest::Body> {
    let (length, mut whole, mut rest) = (body.size_hint().exact(), Vec::new(), body.into_data_stream());
    while let Some(next) = rest.next().await {
        if whole.is_empty() {
            if let Ok(chunk) = &next
                && length == Some(chunk.len() as u64)
            {
                // Most bodies arrive in one piece, which needs no copy.
                return Ok(chunk.clone());
            }
            whole.reserve(length.unwrap_or(0).min(1 << 20) as usize);
        }
        match next {
            Ok(chunk) if whole.len() + chunk.len() <= MAX_ROUTED_BYTES => whole.extend_from_slice(&chunk),
            next => {
                return Err(reqwest::Body::wrap_stream(futures::stream::iter([Ok(whole.into()), next]).chain(rest)));
            }
        }
    }
    Ok(whole.into())
}
