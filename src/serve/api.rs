//! The HTTP API. `openapi.json` describes it.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Path, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::sse::{KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures::FutureExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::net::TcpListener;

use super::events::Follower;
use super::folder::Id;
use super::refusal::Refusal;
use super::{Runs, mcp, page};
use crate::access::{self, Access, value};
use crate::trace::prices::Prices;
use crate::{TraceFile, explain, trace};

/// Room for the longest request, with each of its characters escaped.
const MAX_BODY_BYTES: usize = 256 << 10;
const MAX_KEY_BYTES: usize = 255;

type Shared = State<Arc<Runs>>;
type Reply = Result<Response, Refusal>;

pub(crate) struct Doors {
    pub(crate) all: Access,
    /// It opens `/mcp` alone.
    pub(crate) ask: Option<Access>,
}

pub(crate) async fn over_http(
    runs: Arc<Runs>,
    listener: TcpListener,
    doors: Doors,
    stop: impl Future<Output = ()> + Send + 'static,
) {
    let app = axum::Router::new()
        .route("/v1/runs", post(ask).get(list))
        .route("/v1/runs/{id}", get(async |State(runs): Shared, id: Id| shown(StatusCode::OK, &runs, &id)))
        .route("/v1/runs/{id}/consent", post(consent))
        .route("/v1/runs/{id}/reply", post(reply))
        .route("/v1/runs/{id}/cancel", post(cancel))
        .route("/v1/runs/{id}/events", get(events))
        .route("/v1/runs/{id}/trace", get(whole_trace))
        .route("/v1/runs/{id}/page", get(explanation))
        .nest_service("/mcp", access::stateless_mcp(mcp::Server::OfService(runs.clone()), MAX_BODY_BYTES))
        .fallback(async || access::error(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
        .layer(middleware::from_fn_with_state(Arc::new(doors), guard))
        // What follows holds nothing of any run.
        .route("/openapi.json", get(async || access::json(StatusCode::OK, include_str!("openapi.json").into())))
        .route("/healthz", get(async || access::healthy("jevex")))
        .merge(page::routes());
    let stop = stop.shared();
    tokio::join!(access::serve(listener, app.with_state(runs.clone()), stop.clone()), stop.then(|()| runs.stop()));
}

async fn guard(State(doors): State<Arc<Doors>>, request: Request, next: Next) -> Response {
    let ask = doors.ask.as_ref().filter(|_| request.uri().path().trim_end_matches('/') == "/mcp");
    let may_ask = ask.is_some_and(|door| door.refusal(request.headers(), None).is_none());
    if !may_ask && let Some(refusal) = doors.all.refusal(request.headers(), None) {
        return refusal;
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let text = Path::<String>::from_request_parts(parts, state).await.ok();
        text.and_then(|text| Self::parse(&text)).ok_or(Refusal::Missing)
    }
}

/// A JSON object, whatever type the request gives it. An empty body is an empty object.
struct Body<T>(T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let bytes = axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES).await.map_err(|_| Refusal::TooLarge)?;
        let object = if bytes.is_empty() { Ok(serde_json::Map::new()) } else { serde_json::from_slice(&bytes) };
        let body = object.and_then(|object| serde_json::from_value(object.into()));
        body.map(Self).map_err(|error| Refusal::invalid(format!("the body is not as /openapi.json says: {error}")))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    request: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Replied {
    reply: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Consented {
    digest: String,
    granted: bool,
}

fn shown(status: StatusCode, runs: &Runs, id: &Id) -> Reply {
    Ok(access::json(status, runs.view(id)?.to_string()))
}

async fn ask(State(runs): Shared, headers: HeaderMap, Body(Asked { request }): Body<Asked>) -> Reply {
    let key = value(&headers, "idempotency-key");
    if headers.contains_key("idempotency-key") && !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        return Err(Refusal::invalid(format!("an Idempotency-Key has 1 to {MAX_KEY_BYTES} ASCII characters")));
    }
    let (id, is_new) = runs.ask(request, Some(key).filter(|key| !key.is_empty()))?;
    let view = shown(if is_new { StatusCode::ACCEPTED } else { StatusCode::OK }, &runs, &id)?;
    Ok(([(header::LOCATION, format!("/v1/runs/{}", id.as_str()))], view).into_response())
}

async fn list(State(runs): Shared) -> Response {
    access::json(StatusCode::OK, json!({ "runs": runs.list() }).to_string())
}

async fn reply(State(runs): Shared, id: Id, Body(Replied { reply }): Body<Replied>) -> Reply {
    runs.reply(&id, reply)?;
    shown(StatusCode::ACCEPTED, &runs, &id)
}

async fn consent(State(runs): Shared, id: Id, Body(Consented { digest, granted }): Body<Consented>) -> Reply {
    runs.consent(&id, &digest, granted)?;
    shown(StatusCode::ACCEPTED, &runs, &id)
}

async fn cancel(State(runs): Shared, id: Id) -> Reply {
    runs.cancel(&id).await?;
    shown(StatusCode::OK, &runs, &id)
}

async fn events(State(runs): Shared, id: Id, headers: HeaderMap) -> Reply {
    let skipped = match value(&headers, "last-event-id") {
        "" if headers.get("last-event-id").is_none_or(HeaderValue::is_empty) => 0,
        id => id.parse().map_err(|_| Refusal::invalid("Last-Event-ID must be the id of an event"))?,
    };
    let (path, records) = (runs.trace(&id), runs.watch(&id));
    if records.is_none() && !path.exists() {
        return Err(Refusal::Missing);
    }
    Ok(Sse::new(Follower::new(path, records, skipped).events()).keep_alive(KeepAlive::default()).into_response())
}

/// The path of a trace that has been begun.
fn begun(runs: &Runs, id: &Id) -> Result<std::path::PathBuf, Refusal> {
    match runs.trace(id) {
        path if path.exists() => Ok(path),
        _ if runs.watch(id).is_some() => Err(Refusal::conflict("the run is still in the queue, and has no trace yet")),
        _ => Err(Refusal::Missing),
    }
}

async fn whole_trace(State(runs): Shared, id: Id) -> Reply {
    let bytes = std::fs::read(begun(&runs, &id)?)?;
    let lines: Vec<_> =
        bytes.split_inclusive(|byte| *byte == b'\n').take_while(|line| TraceFile::is_whole(line)).collect();
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], lines.concat()).into_response())
}

async fn explanation(State(runs): Shared, id: Id) -> Reply {
    let path = begun(&runs, &id)?;
    let make = move || {
        let records = trace::read(&path)?;
        anyhow::Ok(explain::html(trace::start_of(&records)?, &records, &Prices::read(None)?, false)?)
    };
    let page = tokio::task::spawn_blocking(make).await.map_err(std::io::Error::other)?;
    Ok(axum::response::Html(page.map_err(std::io::Error::other)?).into_response())
}
