//! What real OpenAI-compatible services send back.

use serde_json::json;
use wiremock::ResponseTemplate;

use crate::world::*;

async fn answering(bodies: impl IntoIterator<Item = serde_json::Value>) -> (World, Ran) {
    let world = World::new().await;
    world.script(&["answer"], &[]);
    bodies.into_iter().for_each(|body| world.script_body(body));
    let ran = world.run(&["Say hello."]).await;
    (world, ran)
}

#[tokio::test]
async fn odd_fields_keep_the_answer_and_impossible_usage_is_unknown() {
    let mut body = completion(json!({ "content": "Hello." }), "eos");
    (body["service_tier"], body["usage"]) = (json!("on_demand"), json!({ "prompt_tokens": -1 }));
    let (_, ran) = answering([body]).await;
    assert_eq!(ran.ended(0, "answer").records("writer_call")[0]["reply"]["finish_reason"], "eos");
    assert!(ran.trace.last().unwrap()["llm"]["input_tokens"].is_null() && ran.stderr.contains("unknown tokens in"));
}

#[tokio::test]
async fn a_cut_off_or_empty_reply_gets_more_room_once() {
    let (cut, empty) =
        (completion(json!({ "content": "Hel" }), "length"), completion(json!({ "content": null }), "stop"));
    let (world, ran) = answering([cut.clone(), completion(json!({ "content": "Hello." }), "")]).await;
    assert_eq!(ran.ended(0, "answer").stdout, "Hello.\n");
    let limits: Vec<_> = world.bodies(WRITER).await.iter().map(|body| body["max_completion_tokens"].clone()).collect();
    assert_eq!(limits, [600, 4000]);
    let filtered = completion(json!({ "content": "Hel" }), "content_filter");
    let (_, ran) = answering([empty, filtered]).await;
    assert!(ran.ended(2, "limit").stdout.contains("cut off") && !ran.stdout.contains("Hel"));
    assert_eq!(ran.trace.last().unwrap()["llm"]["output_tokens"], 10);
}

#[tokio::test]
async fn a_refused_limit_name_is_switched_once_and_remembered() {
    let world = World::notebooks().await;
    let refusal = json!({ "error": { "message": "Unknown parameter: max_completion_tokens" } });
    world.intercept(WRITER, 1, ResponseTemplate::new(400).set_body_json(refusal)).await;
    world.run(&[NOTEBOOKS]).await.ended(0, "answer");
    let older: Vec<_> = world.bodies(WRITER).await.iter().map(|body| body.get("max_tokens").is_some()).collect();
    assert_eq!(older, [false, true, true]);
}

#[tokio::test]
async fn fences_and_leading_reasoning_are_stripped_but_a_stray_tag_fails_the_attempt() {
    let world = World::new().await;
    world.script(
        &["math.multiply", "math.multiply", "answer"],
        &["hm</think>[12, 3]", "<think>9</think>\n```json\n[12, 3]\n```", "36"],
    );
    let ran = world.run(&["What is 12 times 3?"]).await;
    assert_eq!((ran.ended(0, "answer").results(), ran.records("setback").len()), (vec!["36"], 1));
}

#[tokio::test]
async fn a_server_error_is_retried_and_then_reported() {
    let world = World::notebooks().await;
    world
        .intercept(WRITER, 3, ResponseTemplate::new(503).insert_header("retry-after-ms", "1").set_body_string("<html>"))
        .await;
    world.run(&[NOTEBOOKS]).await.ended(1, "error").failed_with("503");
    assert_eq!(world.requests(WRITER).await.len(), 3);
}

#[tokio::test]
async fn a_reply_that_broke_off_is_asked_for_again_and_never_printed() {
    let part = |reason| completion(json!({ "content": "Hello, but only if" }), reason);
    let mut with_error = part("stop");
    with_error["choices"][0]["error"] = json!({ "message": "provider disconnected" });
    let (_, ran) = answering([part("error"), with_error, part("insufficient_system_resource")]).await;
    assert!(ran.ended(1, "error").stderr.contains("broke off") && ran.stdout.is_empty(), "{}", ran.stderr);
    let (_, ran) = answering([part("network_error"), completion(json!({ "content": "Hello." }), "end_turn")]).await;
    assert_eq!(ran.ended(0, "answer").stdout, "Hello.\n");
}

#[tokio::test]
async fn a_service_that_cuts_the_prompt_in_silence_is_shown_less() {
    let world = World::new().await;
    world.put("documents/log.md", "The van left at noon, and it came back late.\n".repeat(340));
    world.script(&["documents.read_document log.md", "answer"], &[]);
    for (text, read) in [("A guess.", 2_052), ("At noon.", 2_300)] {
        let mut body = completion(json!({ "content": text }), "stop");
        body["usage"]["prompt_tokens"] = json!(read);
        world.script_body(body);
    }
    let ran = world.run(&["When did the van leave?"]).await;
    assert!(
        ran.ended(0, "answer").stdout.starts_with("At noon.") && ran.stderr.contains("shown less"),
        "{}",
        ran.stderr
    );
}
