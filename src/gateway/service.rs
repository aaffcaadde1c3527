//! Routing as a service, for a harness that holds its own catalogue. It takes SuperQode's requests.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{get, post};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::net::TcpListener;

use super::log::{Entry, Log, Routing, milliseconds};
use super::metrics::Metrics;
use super::wire::Protocol;
use super::{Mode, mcp, wire};
use crate::access::{self, Access, value};
use crate::route::turn::fingerprint;
use crate::route::{Cause, Router, Turn};

const MAX_BODY_BYTES: usize = 2 << 20;
const MAX_REQUEST_CHARACTERS: usize = 100_000;
const MAX_TOOLS: usize = 2_048;

pub(crate) struct Service {
    router: Router,
    metrics: Metrics,
    log: Log,
}

#[derive(Deserialize)]
struct Asked<'a> {
    request: String,
    #[serde(borrow, default)]
    tools: Vec<&'a RawValue>,
    turn_id: Option<String>,
    conversation_id: Option<String>,
    mode: Option<Mode>,
    threshold: Option<f64>,
}

#[derive(Serialize)]
struct Routed<'a> {
    tools: Vec<&'a RawValue>,
    original_count: usize,
    selected_count: usize,
    dropped: Vec<&'a str>,
    status: &'static str,
    mode: Mode,
    latency_ms: u64,
    cached: bool,
    original_schema_bytes: usize,
    selected_schema_bytes: usize,
    reduction_percent: f64,
    probabilities: IndexMap<&'a str, f64>,
    widened: bool,
    cause: Option<Cause>,
    detail: Option<&'a str>,
}

impl Asked<'_> {
    fn check(&self) -> Result<(), String> {
        let faults = [
            (self.request.trim().is_empty(), "`request` is empty; say what the turn is for".to_owned()),
            (
                self.request.chars().count() > MAX_REQUEST_CHARACTERS,
                format!("`request` is over {MAX_REQUEST_CHARACTERS} characters"),
            ),
            (self.tools.len() > MAX_TOOLS, format!("there are more than {MAX_TOOLS} tools")),
            (self.tools.iter().any(|tool| !tool.get().starts_with('{')), "each of `tools` must be an object".into()),
            (self.threshold.is_some_and(|it| !(0.0..=1.0).contains(&it)), "`threshold` must be from 0 to 1".into()),
        ];
        faults.into_iter().find(|(is_so, _)| *is_so).map_or(Ok(()), |(_, message)| Err(message))
    }

    /// A turn id alone names no conversation, since two callers may both count from 1.
    fn turn(&self, caller: &str) -> Turn {
        let turn = Turn::new(&self.request, self.tools.iter().map(|tool| wire::described(tool)));
        let [turn_id, conversation] =
            [&self.turn_id, &self.conversation_id].map(|id| id.as_deref().filter(|id| !id.is_empty()));
        let (session, id) = match conversation {
            Some(conversation) => (fingerprint(conversation), fingerprint((turn_id, turn.id))),
            None => (fingerprint((turn_id, turn.id)), turn.id),
        };
        Turn {
            caller: fingerprint(caller),
            session,
            id,
            is_numbered: turn_id.is_some(),
            threshold: self.threshold,
            ..turn
        }
    }
}

impl Service {
    pub(crate) fn new(router: Router, log: Log) -> Arc<Self> {
        Arc::new(Self { router, metrics: Metrics::new(), log })
    }

    /// The reply to a body of JSON, or what is wrong with that.
    pub(crate) async fn answer(&self, body: &[u8], caller: &str) -> Result<String, String> {
        let asked: Asked<'_> =
            serde_json::from_slice(body).map_err(|error| format!("the body is not a routing request: {error}"))?;
        asked.check()?;
        let (turn, mode) = (asked.turn(caller), asked.mode.unwrap_or(Mode::Enforce));
        let (route, tools) = (self.router.route(&turn).await, &turn.catalogue.tools);
        let selected: Vec<_> =
            asked.tools.iter().zip(&route.kept).filter(|(_, kept)| **kept).map(|(tool, _)| *tool).collect();
        let dropped: Vec<_> =
            tools.iter().zip(&route.kept).filter(|(_, kept)| !**kept).map(|(tool, _)| &*tool.name).collect();
        let status = match route.fail_open {
            Some(_) => "fail_open",
            None if tools.is_empty() => "empty",
            None if tools.iter().all(|tool| tool.name.is_empty()) => "unroutable",
            None => "ok",
        };
        self.metrics.count(status, &route);
        let mut entry = Entry::new(Protocol::Service, mode, Some(200), route.latency, None);
        let (sizes, threshold) =
            (asked.tools.iter().map(|it| it.get().len()), asked.threshold.unwrap_or(self.router.threshold));
        entry.routing =
            (!tools.is_empty()).then(|| Routing::of(&turn, sizes, &route, threshold, &Default::default(), false));
        self.log.add(&entry, route.detail.as_deref());
        let is_decided = route.fail_open.is_none_or(|cause| cause == Cause::EmptyRoute);
        let scored = tools.iter().zip(&route.probabilities).filter(|(tool, _)| is_decided && !tool.name.is_empty());
        let bytes = |list: &[&RawValue]| list.iter().map(|tool| tool.get().len() + 1).sum::<usize>().max(1) + 1;
        let routed = Routed {
            original_count: tools.len(),
            selected_count: selected.len(),
            original_schema_bytes: bytes(&asked.tools),
            selected_schema_bytes: bytes(&selected),
            reduction_percent: (1e3 * dropped.len() as f64 / tools.len().max(1) as f64).round() / 10.0,
            tools: if mode == Mode::Shadow { asked.tools } else { selected },
            dropped,
            status,
            mode,
            latency_ms: milliseconds(route.latency).round() as u64,
            cached: route.cached,
            probabilities: scored.map(|(tool, probability)| (&*tool.name, *probability)).collect(),
            widened: route.widened,
            cause: route.fail_open,
            detail: route.detail.as_deref(),
        };
        serde_json::to_string(&routed).map_err(|error| error.to_string())
    }

    pub(crate) async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        access: Access,
        stop: impl Future<Output = ()> + Send + 'static,
    ) {
        let app = axum::Router::new()
            .route("/v1/route-tools", post(route_tools))
            .route("/metrics", get(async |State(service): State<Arc<Self>>| service.metrics.page()))
            .nest_service("/mcp", access::stateless_mcp(mcp::Server(self.clone()), MAX_BODY_BYTES))
            .fallback(async || {
                access::error(StatusCode::NOT_FOUND, "the routes are /v1/route-tools, /mcp, /metrics and /healthz")
            })
            .layer(middleware::from_fn_with_state(Arc::new(access), guard))
            .route("/healthz", get(async || access::healthy("jevex-route")))
            // Cloud Run's front end keeps paths that end in z for itself.
            .route("/health", get(async || access::healthy("jevex-route")));
        access::serve(listener, app.with_state(self), stop).await;
    }
}

async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    match access.refusal(request.headers(), None) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    }
}

async fn route_tools(State(service): State<Arc<Service>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, MAX_BODY_BYTES).await else {
        return access::error(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the body is over 2 MiB; only names and descriptions are needed",
        );
    };
    match service.answer(&body, value(&parts.headers, "authorization")).await {
        Ok(routed) => access::json(StatusCode::OK, routed),
        Err(fault) => access::error(StatusCode::UNPROCESSABLE_ENTITY, &fault),
    }
}
