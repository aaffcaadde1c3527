//! The service's figures, for Prometheus.

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::route::Route;

type Labelled = Family<[(&'static str, String); 1], Counter>;

pub(super) struct Metrics {
    registry: Registry,
    requests: Labelled,
    fail_opens: Labelled,
    tools: Labelled,
    cache_hits: Counter,
    widenings: Counter,
    decisions: Histogram,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let (registry, decisions) =
            (Registry::with_prefix("jevex_route"), Histogram::new(exponential_buckets(0.025, 2.0, 12)));
        let mut all = Self {
            registry,
            requests: Default::default(),
            fail_opens: Default::default(),
            tools: Default::default(),
            cache_hits: Default::default(),
            widenings: Default::default(),
            decisions,
        };
        all.registry.register("requests", "Routing requests, by status", all.requests.clone());
        all.registry.register("fail_opens", "Routes that kept every tool, by cause", all.fail_opens.clone());
        all.registry.register("tools", "Tools, by whether they were kept", all.tools.clone());
        all.registry.register("cache_hits", "Requests whose turn was decided already", all.cache_hits.clone());
        all.registry.register("widenings", "Routes that grew within a conversation", all.widenings.clone());
        all.registry.register("decision_seconds", "Time spent on asking the decider", all.decisions.clone());
        all
    }

    pub(super) fn count(&self, status: &str, route: &Route) {
        self.requests.get_or_create(&[("status", status.to_owned())]).inc();
        if let Some(cause) = route.fail_open {
            self.fail_opens.get_or_create(&[("cause", cause.to_string())]).inc();
        }
        for (outcome, is_kept) in [("kept", true), ("dropped", false)] {
            let count = route.kept.iter().filter(|kept| **kept == is_kept).count();
            self.tools.get_or_create(&[("outcome", outcome.to_owned())]).inc_by(count as u64);
        }
        self.cache_hits.inc_by(route.cached.into());
        self.widenings.inc_by(route.widened.into());
        if !route.latency.is_zero() {
            self.decisions.observe(route.latency.as_secs_f64());
        }
    }

    pub(super) fn page(&self) -> Response {
        let mut page = String::new();
        // Writing to memory cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut page, &self.registry);
        ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page).into_response()
    }
}
