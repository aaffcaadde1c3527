//! Runs as OpenTelemetry spans, decoded as a collector would.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use wiremock::ResponseTemplate;

use crate::world::*;

const COLLECTOR: &str = "/v1/traces";

async fn spans_of(world: &World, flags: &[&str], status: u16) -> (Ran, Vec<Span>) {
    world.intercept(COLLECTOR, 100, ResponseTemplate::new(status)).await;
    let mut command = world.command(&[&[NOTEBOOKS], flags].concat());
    let ran = world.ran(command.env("OTEL_EXPORTER_OTLP_ENDPOINT", world.server.uri()).output().await.unwrap());
    let mut spans = Vec::new();
    for sent in world.requests(COLLECTOR).await {
        let resources = ExportTraceServiceRequest::decode(&*sent.body).unwrap().resource_spans;
        spans.extend(resources.into_iter().flat_map(|it| it.scope_spans).flat_map(|it| it.spans));
    }
    (ran, spans)
}

#[tokio::test]
async fn a_run_is_one_trace_with_a_span_for_each_call_and_none_of_its_content() {
    let (ran, mut spans) = spans_of(&World::notebooks().await, &["--otel"], 200).await;
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let all = format!("{spans:?}");
    for content in ["notebook", "prices.md", "EUR"] {
        assert!(!all.contains(content), "{content}: {all}");
    }
    assert!(all.contains("gen_ai.usage.input_tokens") && all.contains("jevex.confidence"), "{all}");
    let run = spans.pop().unwrap();
    assert_eq!(run.name, "invoke_agent jevex");
    for span in &spans {
        assert_eq!((&span.trace_id, &span.parent_span_id), (&run.trace_id, &run.span_id));
        assert!(
            run.start_time_unix_nano <= span.start_time_unix_nano && span.end_time_unix_nano <= run.end_time_unix_nano
        );
    }
    let named = |start: &str| spans.iter().filter_map(|span| span.name.strip_prefix(start)).collect::<Vec<_>>();
    assert_eq!(named("execute_tool "), ["documents.read_document", "math.multiply"]);
    assert_eq!((named("chat ").len(), named("decide ").len()), (2, spans.len() - 4));
}

#[tokio::test]
async fn content_is_sent_only_when_asked_for_and_nothing_for_the_variable_alone() {
    assert_eq!(spans_of(&World::notebooks().await, &[], 200).await.1, []);
    let world = World::notebooks().await;
    world.put("settings.toml", "otel = \"content\"");
    let all = format!("{:?}", spans_of(&world, &["--config", "settings.toml"], 200).await.1);
    assert!(all.contains(NOTEBOOKS) && all.contains("gen_ai.tool.call.result") && !all.contains(LLM_KEY), "{all}");
}

#[tokio::test]
async fn a_collector_that_fails_costs_no_answer_and_the_flag_needs_one() {
    let world = World::notebooks().await;
    let (ran, _) = spans_of(&world, &["--otel"], 400).await;
    assert!(ran.code == 0 && ran.stdout.contains("36 EUR") && ran.stderr.contains("did not reach"), "{}", ran.stderr);
    world.jevex(&[NOTEBOOKS, "--otel"]).await.failed_with("OTEL_EXPORTER_OTLP_ENDPOINT");
}
