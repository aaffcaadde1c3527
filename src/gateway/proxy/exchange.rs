//! One request to a model and its reply, which passes at once and is logged however it ends.

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::http::{HeaderName, HeaderValue};
use axum::response::Response;
use futures::StreamExt;
use futures::future::BoxFuture;
use tokio::sync::OwnedRwLockReadGuard;

use super::Gateway;
use super::pins::Pin;
use super::upstream::end_to_end;
use crate::access::value;
use crate::base::lock::locked;
use crate::gateway::log::{Entry, Routing};
use crate::gateway::wire::{Lists, Meter, Protocol};
use crate::route::turn::fingerprint;
use crate::route::{Route, Turn};

type PendingRoute = BoxFuture<'static, Option<Route>>;

pub(super) struct Exchange {
    gateway: Arc<Gateway>,
    protocol: Protocol,
    began: Instant,
    /// In shadow mode the route may be decided only after the reply.
    pub(super) routed: Option<(Arc<Turn>, Arc<Lists>, PendingRoute)>,
    /// How the tool list was edited.
    pub(super) pin: Option<Pin>,
    /// Whether an earlier reply has fixed its tool list.
    pub(super) is_pinned: bool,
    pub(super) resent: bool,
    notes: Vec<(&'static str, String)>,
    status: Option<u16>,
    meter: Meter,
    share: Option<OwnedRwLockReadGuard<()>>,
}

pub(super) fn relayed(reply: reqwest::Response) -> Response {
    let (mut head, body) = Response::<reqwest::Body>::from(reply).into_parts();
    (head.headers, head.version) = (end_to_end(head.headers), Default::default());
    Response::from_parts(head, Body::new(body))
}

impl Exchange {
    pub(super) async fn new(gateway: Arc<Gateway>, protocol: Protocol) -> Self {
        let (share, meter) = (Some(gateway.at_work.clone().read_owned().await), Meter::new("", ""));
        Self {
            gateway,
            protocol,
            began: Instant::now(),
            routed: None,
            pin: None,
            is_pinned: false,
            resent: false,
            notes: Vec::new(),
            status: None,
            meter,
            share,
        }
    }

    /// Prepares the headers that tell the client what was done.
    pub(super) fn announce(&mut self, route: &Route) {
        let kept = route.kept.iter().filter(|kept| **kept).count();
        self.notes.push(("x-jevex-tools", format!("{}->{kept}", route.kept.len())));
        self.notes.push(("x-jevex-routing-cache", if route.cached { "hit" } else { "miss" }.into()));
        self.notes.extend(route.fail_open.map(|cause| ("x-jevex-fail-open", cause.to_string())));
    }

    pub(super) fn relay(mut self, reply: reqwest::Response) -> Response {
        let mut left = reply.content_length();
        let (mut head, body) = relayed(reply).into_parts();
        self.status = Some(head.status.as_u16());
        self.meter = Meter::new(value(&head.headers, "content-type"), value(&head.headers, "content-encoding"));
        let outcome = match &self.routed {
            None => "unroutable".into(),
            Some(_) if self.resent => "resent".into(),
            Some(_) => self.gateway.mode.to_string(),
        };
        let notes =
            std::mem::take(&mut self.notes).into_iter().filter(|_| !self.resent).chain([("x-jevex-routing", outcome)]);
        head.headers.extend(
            notes.filter_map(|(name, text)| Some((HeaderName::from_static(name), HeaderValue::try_from(text).ok()?))),
        );
        let mut chunks = body.into_data_stream();
        let metered = futures::stream::poll_fn(move |context| {
            let next = std::task::ready!(chunks.poll_next_unpin(context));
            let chunk = next.as_ref().and_then(|next| next.as_ref().ok());
            left = left.map(|left| left.saturating_sub(chunk.map_or(0, Bytes::len) as u64));
            self.read(chunk, left == Some(0));
            next.into()
        });
        Response::from_parts(head, Body::from_stream(metered))
    }

    /// It runs before the client gets the chunk, so that a reply's id and signatures are known before a request can name them.
    fn read(&mut self, chunk: Option<&Bytes>, is_last: bool) {
        if let Some(chunk) = chunk {
            self.meter.push(chunk);
        }
        if is_last || chunk.is_none() {
            self.meter.finish();
        }
        for signature in std::mem::take(&mut self.meter.seen.signatures) {
            if let Some(Err(error)) =
                self.gateway.pins.as_ref().zip(self.pin.as_ref()).map(|(pins, pin)| pins.put(&signature, pin))
            {
                self.gateway.log.notice(&format!("A conversation's tool list cannot be stored: {error}"));
            }
        }
        if let Some((id, (turn, ..))) = self.meter.seen.id.take().zip(self.routed.as_ref()) {
            locked(&self.gateway.sessions).put(fingerprint((turn.caller, &id)), turn.session);
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let (gateway, routed, share) = (self.gateway.clone(), self.routed.take(), self.share.take());
        let (seen, resent) = (std::mem::take(&mut self.meter.seen), self.resent);
        let mut entry = Entry::new(self.protocol, gateway.mode, self.status, self.began.elapsed(), seen.usage);
        let log = async move {
            let mut detail = None;
            if let Some((turn, lists, route)) = routed
                && let Some(route) = route.await
            {
                entry.routing =
                    Some(Routing::of(&turn, lists.sizes(), &route, gateway.router.threshold, &seen.called, resent));
                detail = route.detail;
            }
            gateway.log.add(&entry, detail.as_deref());
            drop(share);
        };
        // There is no runtime only while the program ends.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(log);
        }
    }
}
