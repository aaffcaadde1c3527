//! The invariants of `docs/architecture.md`, by number.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wiremock::{Match, Mock, Request, ResponseTemplate};

use crate::world::*;

#[tokio::test]
async fn i1_an_unsure_decider_stops_the_run_and_the_writer_is_never_asked() {
    let world = World::new().await;
    world.script(&["math.add@0.3", "math.add@0.4"], &["[1, 2]"]);
    let ran = world.run(&["Add 1 and 2."]).await;
    assert!(ran.ended(2, "uncertain").stdout.contains("Best options: math.add (0.40)"), "{}", ran.stdout);
    assert!(world.requests(WRITER).await.is_empty() && ran.results().is_empty());
}

#[tokio::test]
async fn i1_an_unsure_slot_or_approval_executes_nothing() {
    for script in [&["documents.read_document prices.md@0.45"][..], &[READ_PRICES, "execute@0.6"]] {
        let world = World::new().await;
        world.script(script, &[]);
        assert!(world.run(&[NOTEBOOKS]).await.ended(2, "uncertain").results().is_empty());
    }
}

#[tokio::test]
async fn i1_code_does_not_pick_the_only_candidate() {
    let world = World::new().await;
    world.put("one/only.md", "text");
    world.script(&["documents.read_document (none)", "unsupported"], &[]);
    assert!(world.run(&["Read it.", "--documents", "one"]).await.ended(2, "unsupported").results().is_empty());
}

#[tokio::test]
async fn i2_the_writer_sees_no_tool_schema_choice_or_raw_error() {
    let world = World::new().await;
    let choices = [READ_PRICES, "math.multiply", "math.multiply", "reject", "math.multiply", "answer"];
    world.script(&choices, &["[]", "[45, 3]", "[12, 3]", "36 EUR"]);
    let ran = world.run(&[NOTEBOOKS]).await;
    let setup = ran.ended(0, "answer").records("setup")[0];
    let mut secrets: Vec<_> =
        ["schema", "minItems", "less than 1 item", "execute", "reject", "probabilit", "math"].map(Value::from).into();
    for tool in setup["servers"].as_object().unwrap().values().flat_map(|server| server["tools"].as_array().unwrap()) {
        secrets.extend([tool["name"].clone(), tool["description"].clone()]);
    }
    secrets
        .extend(setup["catalog"]["recipes"].as_object().unwrap().values().map(|recipe| recipe["description"].clone()));
    assert_eq!(secrets.len(), 7 + 3 * 16);
    for body in world.bodies(WRITER).await {
        assert_eq!(
            body.as_object().unwrap().keys().collect::<Vec<_>>(),
            ["messages", "model", "max_completion_tokens", "temperature"]
        );
        for secret in &secrets {
            assert!(!body.to_string().contains(secret.as_str().unwrap()), "{secret} is in {body}");
        }
    }
}

#[tokio::test]
async fn i2_a_native_tool_call_is_rejected() {
    let world = World::new().await;
    let call = json!([{ "id": "1", "type": "function", "function": { "name": "add", "arguments": "{}" } }]);
    world.script_body(completion(json!({ "content": "[1, 2]", "tool_calls": call }), "tool_calls"));
    world.script(&["math.add", "unsupported"], &[]);
    let ran = world.run(&["Add 1 and 2."]).await;
    assert_eq!(ran.ended(2, "unsupported").records("setback")[0]["problem"], "tool_call");
    assert!(ran.results().is_empty());
}

#[tokio::test]
async fn i3_only_the_valid_and_approved_arguments_are_sent() {
    let world = World::new().await;
    world.script(&["math.add", "math.add", "reject", "math.add", "answer"], &["[]", "[5, 5]", "[\"5.0\", 8]", "13"]);
    let ran = world.run(&["Add 5 and 8."]).await;
    let bodies = world.bodies(DECIDER).await;
    let judged: Vec<_> = bodies.iter().filter_map(|body| body["state"]["proposal"].get("arguments")).collect();
    assert_eq!(judged, [&json!({ "values": [5, 5] }), &json!({ "values": [5, 8] })]);
    assert_eq!(ran.ended(0, "answer").results(), ["13"]);
    assert_eq!(&ran.records("observation")[0]["arguments"], judged[1]);
}

#[tokio::test]
async fn i6_a_shortened_result_is_marked_for_both_models_and_the_user() {
    let world = World::new().await;
    let long = "Nothing to report on this line.\n".repeat(2_000);
    world.put("documents/log.md", &long);
    world.script(&["documents.read_document log.md", "answer"], &["Nothing."]);
    let ran = world.run(&["Read log.md. Anything new?"]).await;
    assert_eq!(ran.ended(0, "answer").results(), [&long]);
    assert!(
        world.bodies(DECIDER).await[2]["state"].to_string().contains("[…]") && world.prompts().await[0].contains("[…]")
    );
    assert!(ran.stderr.contains("the models see only the passages"), "{}", ran.stderr);
}

/// Matches nothing, and notes the kind of the trace's last record as each request arrives.
struct LastRecord(std::path::PathBuf, Arc<Mutex<Vec<Value>>>);

impl Match for LastRecord {
    fn matches(&self, _: &Request) -> bool {
        let trace = std::fs::read_to_string(&self.0).unwrap();
        self.1
            .lock()
            .unwrap()
            .push(serde_json::from_str::<Value>(trace.lines().last().unwrap()).unwrap()["kind"].take());
        false
    }
}

#[tokio::test]
async fn i7_each_event_is_on_disk_before_the_next_effect() {
    let (world, seen) = (World::notebooks().await, Arc::default());
    let watcher = Mock::given(LastRecord(world.path("run.jsonl"), Arc::clone(&seen)));
    watcher.respond_with(ResponseTemplate::new(500)).with_priority(1).mount(&world.server).await;
    world.run(&[NOTEBOOKS]).await.ended(0, "answer");
    assert_eq!(
        *seen.lock().unwrap(),
        ["setup", "proposal", "observation", "decision", "proposal", "observation", "decision", "writer_call"]
    );
}

#[tokio::test]
async fn i7_the_trace_holds_every_exchange_and_no_key() {
    let world = World::notebooks().await;
    let ran = world.run(&[NOTEBOOKS]).await;
    for (kind, route, fields) in
        [("decider_call", DECIDER, &["state", "questions"][..]), ("writer_call", WRITER, &["messages"])]
    {
        let (recorded, sent) = (ran.records(kind), world.bodies(route).await);
        assert_eq!(recorded.len(), sent.len());
        for (record, body) in recorded.iter().zip(sent) {
            assert!(record["reply"].is_object() && fields.iter().all(|field| record["request"][field] == body[field]));
        }
    }
    assert!(ran.trace.iter().all(|record| record["v"] == 1));
    assert_eq!((&ran.trace[0]["request"], &ran.trace[0]["limits"]["max_steps"]), (&json!(NOTEBOOKS), &json!(12)));
    assert!(!json!(ran.trace).to_string().contains("key-for-tests"));
    assert_eq!(world.path("run.jsonl").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
