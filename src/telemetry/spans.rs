//! One session's records as spans. The `gen_ai` names are those of OpenTelemetry's conventions.

use std::io;
use std::time::SystemTime;

use opentelemetry::trace::{Span, SpanBuilder, SpanKind, Status as SpanStatus, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::trace::SdkTracer;
use serde_json::json;

use super::Detail;
use crate::record::{Event, Exchange, Observation};
use crate::text::{shorten, spoken};
use crate::trace::show;
use crate::{Models, Record, Status, Summary, Tokens, TraceSink};

/// Collectors refuse a batch of more than a few megabytes.
const CONTENT_BYTES: usize = 32 << 10;

pub(super) struct Spans {
    tracer: SdkTracer,
    detail: Detail,
    /// From a request or a resumption to its ending.
    stretch: Option<(Context, Models)>,
    /// A call is recorded when it ends, and began with the record before.
    since: SystemTime,
}

/// One call to a model or a tool.
struct Step {
    operation: &'static str,
    target: String,
    attributes: Vec<KeyValue>,
    failure: Option<&'static str>,
}

impl TraceSink for Spans {
    fn append(&mut self, record: &Record, _: usize) -> io::Result<()> {
        match &record.event {
            Event::Start(start) => self.begin(&start.models),
            Event::Resume(resume) => self.begin(&resume.models),
            event => self.note(event),
        }
        self.since = SystemTime::now();
        Ok(())
    }
}

impl Spans {
    pub(super) fn new(tracer: SdkTracer, detail: Detail) -> Self {
        Self { tracer, detail, stretch: None, since: SystemTime::now() }
    }

    fn begin(&mut self, models: &Models) {
        let names =
            [KeyValue::new("gen_ai.operation.name", "invoke_agent"), KeyValue::new("gen_ai.agent.name", "jevex")];
        let span = self.tracer.build(SpanBuilder::from_name("invoke_agent jevex").with_attributes(names));
        self.stretch = Some((Context::new().with_span(span), models.clone()));
    }

    fn note(&self, event: &Event) {
        let Some((context, models)) = &self.stretch else { return };
        match event {
            Event::DeciderCall { request, outcome } => {
                let mut step = Step::of_model("decide", &models.decider, outcome, |reply| reply.usage);
                step.attributes.extend(self.content("jevex.input", || show::decider_input(request, outcome)));
                self.emit(context, step);
            }
            Event::WriterCall { request, outcome } => {
                let mut step = Step::of_model("chat", &models.writer, outcome, |draft| draft.usage);
                step.attributes.extend(self.content("jevex.input", || show::writer_input(request, outcome)));
                step.attributes.extend(outcome.reply().and_then(|it| self.content("jevex.output", || it.text.clone())));
                self.emit(context, step);
            }
            Event::Observation(seen) => self.emit(context, self.of_tool(seen)),
            Event::Decision { question, pick, .. } => {
                let mut attributes = vec![KeyValue::new("jevex.question", question.clone())];
                attributes.extend(pick.confidence.map(|confidence| KeyValue::new("jevex.confidence", confidence)));
                // The other questions choose among the user's own files and values.
                if ["action", "approval"].contains(&question.as_str()) || self.detail == Detail::Content {
                    attributes.push(KeyValue::new("jevex.choice", pick.choice.clone()));
                }
                context.span().add_event("jevex.decision", attributes);
            }
            Event::Consent { held, granted } => {
                let answer = granted.map_or("held", |granted| if granted { "granted" } else { "declined" });
                let tool = KeyValue::new("gen_ai.tool.name", held.action().to_owned());
                context.span().add_event("jevex.consent", vec![tool, KeyValue::new("jevex.answer", answer)]);
            }
            Event::Summary(summary) => self.end(context, summary),
            _ => {}
        }
    }

    fn of_tool(&self, seen: &Observation) -> Step {
        let target = seen.call.action.clone();
        let mut attributes =
            vec![KeyValue::new("gen_ai.tool.name", target.clone()), KeyValue::new("mcp.method.name", "tools/call")];
        attributes.extend(self.content("gen_ai.tool.call.arguments", || json!(seen.call.arguments).to_string()));
        attributes.extend(self.content("gen_ai.tool.call.result", || seen.text().to_owned()));
        let failure = if seen.from_tool { "tool_error" } else { "no_result" };
        Step { operation: "execute_tool", target, attributes, failure: (!seen.ok).then_some(failure) }
    }

    fn emit(&self, parent: &Context, Step { operation, target, mut attributes, failure }: Step) {
        attributes.push(KeyValue::new("gen_ai.operation.name", operation));
        attributes.extend(failure.map(|kind| KeyValue::new("error.type", kind)));
        let span = SpanBuilder::from_name(format!("{operation} {target}")).with_kind(SpanKind::Client);
        let mut span =
            self.tracer.build_with_context(span.with_start_time(self.since).with_attributes(attributes), parent);
        if failure.is_some() {
            span.set_status(SpanStatus::error(""));
        }
        span.end();
    }

    fn end(&self, context: &Context, summary: &Summary) {
        let (span, reason) = (context.span(), summary.reason.map(|reason| spoken(&json!(reason))));
        span.set_attribute(KeyValue::new("jevex.status", summary.status.to_string()));
        span.set_attributes(reason.clone().map(|reason| KeyValue::new("jevex.reason", reason)));
        span.set_attributes(self.content("jevex.input", || summary.request.clone()));
        span.set_attributes(self.content("jevex.output", || summary.response.clone()));
        if summary.status == Status::Error {
            span.set_attribute(KeyValue::new("error.type", reason.unwrap_or("_OTHER".into())));
            span.set_status(SpanStatus::error(""));
        }
        span.end();
    }

    fn content(&self, name: &'static str, text: impl FnOnce() -> String) -> Option<KeyValue> {
        (self.detail == Detail::Content).then(|| KeyValue::new(name, shorten(&text(), CONTENT_BYTES)))
    }
}

impl Step {
    fn of_model<T>(operation: &'static str, model: &str, outcome: &Exchange<T>, usage: impl Fn(&T) -> Tokens) -> Self {
        let mut attributes = vec![KeyValue::new("gen_ai.request.model", model.to_owned())];
        let Tokens { input_tokens, output_tokens, .. } = outcome.reply().map(usage).unwrap_or_default();
        for (name, count) in
            [("gen_ai.usage.input_tokens", input_tokens), ("gen_ai.usage.output_tokens", output_tokens)]
        {
            attributes
                .extend(count.and_then(|count| i64::try_from(count).ok()).map(|count| KeyValue::new(name, count)));
        }
        let failure = match outcome {
            Exchange::Reply(_) => None,
            Exchange::TooLarge(_) => Some("too_large"),
            Exchange::Error(_) => Some("model_error"),
        };
        Self { operation, target: model.to_owned(), attributes, failure }
    }
}
