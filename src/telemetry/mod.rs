//! Runs as OpenTelemetry spans, sent over OTLP.

mod spans;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider};

use self::spans::Spans;
use crate::agent::Watcher;
use crate::base::error::fault;
use crate::base::progress::{Progress, Update};
use crate::{Error, TraceSink};

/// Room for the spans of some thousands of runs that end at once. Past it, spans are dropped.
const QUEUED_SPANS: usize = 32_768;

/// How much of a run leaves the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Detail {
    /// Names, times, tokens and endings
    Spans,
    /// Also requests, prompts, arguments and results
    Content,
}

pub(crate) struct Telemetry {
    provider: SdkTracerProvider,
    detail: Detail,
    progress: Progress,
}

impl Telemetry {
    /// The standard `OTEL_` variables say where the spans go.
    pub(crate) fn new(detail: Detail, is_named: bool, progress: Progress) -> Result<Self, Error> {
        let exporter = SpanExporter::builder().with_http().build();
        let exporter = exporter.map_err(|error| fault!(Settings, "spans cannot be sent as OTLP over HTTP: {error}"))?;
        let batches = BatchConfigBuilder::default().with_max_queue_size(QUEUED_SPANS).build();
        let resource = if is_named { Resource::builder() } else { Resource::builder().with_service_name("jevex") };
        let provider = SdkTracerProvider::builder()
            .with_span_processor(BatchSpanProcessor::builder(exporter).with_batch_config(batches).build())
            .with_resource(resource.build());
        Ok(Self { provider: provider.build(), detail, progress })
    }
}

impl Watcher for Telemetry {
    fn sink(&self) -> Box<dyn TraceSink> {
        Box::new(Spans::new(self.provider.tracer("jevex"), self.detail))
    }

    fn flush(&self) {
        if self.provider.force_flush().is_err() {
            // Its own words may hold the address, and with it a key.
            (self.progress)(Update::Notice(
                "The last spans did not reach the OpenTelemetry collector. Check its address.",
            ));
        }
    }
}
