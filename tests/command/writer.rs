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
    let (_, ran) = answering([empty, cut]).await;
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

#[tokio::test]
async fn a_refusal_is_reported_with_its_reason_and_not_asked_for_again() {
    for (body, words) in [
        (completion(json!({ "content": null, "refusal": "I cannot help with that." }), "stop"), "I cannot help"),
        (completion(json!({ "content": "Hel" }), "content_filter"), "content filter"),
    ] {
        let (world, ran) = answering([body]).await;
        ran.ended(1, "error").failed_with(words);
        assert_eq!(world.requests(WRITER).await.len(), 1);
    }
}

#[tokio::test]
async fn each_way_of_saying_too_long_leads_to_showing_less() {
    let said = |words: &str| json!({ "error": { "message": words } });
    for (status, body) in [
        (400, said("The number of tokens to keep from the initial prompt is greater than the context length")),
        (400, json!({ "error": "prompt is longer than the context length" })),
        (400, json!([said("The input token count (9) exceeds the maximum number of tokens allowed (8).")])),
        (500, said("the request exceeds the available context size, try increasing it")),
        (200, said("Your input exceeds the context window of this model")),
    ] {
        let world = World::new().await;
        world.put("documents/log.md", "The van left at noon.\n".repeat(340));
        world.script(&["documents.read_document log.md", "answer"], &["At noon."]);
        world.intercept(WRITER, 1, ResponseTemplate::new(status).set_body_json(&body)).await;
        assert!(world.run(&["When did it leave?"]).await.ended(0, "answer").stderr.contains("shown less"), "{body}");
    }
}

#[tokio::test]
async fn an_error_is_read_from_a_list_and_one_under_status_200_is_tried_again() {
    let world = World::notebooks().await;
    let error = json!({ "error": { "message": "Provider returned error" } });
    world.intercept(WRITER, 1, ResponseTemplate::new(400).set_body_json(json!([error]))).await;
    world.run(&[NOTEBOOKS]).await.ended(1, "error").failed_with("Provider returned error");
    assert_eq!(answering([error, completion(json!({ "content": "Hello." }), "stop")]).await.1.stdout, "Hello.\n");
}

#[tokio::test]
async fn a_service_that_ignores_the_limit_gets_its_other_name() {
    for (key, value) in [("usage", json!({ "completion_tokens": 900 })), ("system_fingerprint", json!("fp_ollama"))] {
        let (world, mut first) = (World::new().await, completion(json!({ "content": "[12, 3]" }), "stop"));
        first[key] = value;
        world.script_body(first);
        world.script(&["math.multiply", "answer"], &["36"]);
        world.run(&["What is 12 times 3?"]).await.ended(0, "answer");
        assert_eq!(world.bodies(WRITER).await[1]["max_tokens"], 600);
    }
}

#[tokio::test]
async fn the_temperature_extra_fields_and_what_each_model_is_shown_are_settings() {
    let world = World::new().await;
    world.put("documents/log.md", "The van left at noon.\n".repeat(340));
    let mut sizes = Vec::new();
    let own = "[decider]\nmax_bytes = 1000\n[writer]\nmax_bytes = 2000\ntemperature = 0.5\nextra = { seed = 7 }";
    for (settings, temperature, seed) in [("", 0.0, json!(null)), (own, 0.5, json!(7))] {
        world.put("config.toml", settings);
        world.script(&["documents.read_document log.md", "answer"], &["At noon."]);
        world.run(&["When did it leave?", "--config", "config.toml"]).await.ended(0, "answer");
        let (asked, sent) = (world.bodies(DECIDER).await.pop().unwrap(), world.bodies(WRITER).await.pop().unwrap());
        assert_eq!((&sent["temperature"], &sent["seed"]), (&json!(temperature), &seed));
        sizes.push([&asked["state"], &sent["messages"]].map(|shown| shown.to_string().len() / 1_000));
    }
    assert!(sizes[0].iter().all(|size| *size >= 7) && sizes[1][0] <= 1 && sizes[1][1] <= 2, "{sizes:?}");
    world.put("config.toml", "[writer]\nextra = { tools = [] }");
    world.jevex(&["Hello there.", "--config", "config.toml"]).await.failed_with("`tools` cannot be an extra field");
}

#[tokio::test]
async fn a_baseline_turns_reasoning_off_where_tools_need_that() {
    let world = World::new().await;
    world.put("suite.toml", "[[case]]\nrequest = 'Say hello.'\ncontains = 'Hello'");
    let refusal = json!({ "error": { "message": "Function tools with reasoning_effort are not supported" } });
    world.intercept(WRITER, 1, ResponseTemplate::new(400).set_body_json(refusal)).await;
    world.script(&[], &["Hello."]);
    let ran = world.jevex(&["eval", "suite.toml", "--out", "out", "--arm", "native", "--min-pass", "1"]).await;
    assert_eq!((ran.code, &world.bodies(WRITER).await[1]["reasoning_effort"]), (0, &json!("none")), "{}", ran.stderr);
}

#[tokio::test]
async fn the_variables_and_addresses_of_other_clients_are_understood() {
    let world = World::notebooks().await;
    let mut command = world.command(&[NOTEBOOKS]);
    assert!(command.env("TYPESAFE_DEFAULT_MODEL", "jev-pinned").output().await.unwrap().status.success());
    assert_eq!(world.bodies(DECIDER).await[0]["model"], "jev-pinned");
    command.env("OPENAI_BASE_URL", world.server.uri() + "/openai/deployments/a?api-version=2024-10-21");
    world.ran(command.output().await.unwrap()).failed_with("/openai/v1");
}

#[tokio::test]
async fn the_doctor_lists_models_as_anthropic_wants_and_misses_a_name() {
    let world = World::new().await;
    wiremock::Mock::given(wiremock::matchers::path("/v1/models"))
        .respond_with(ResponseTemplate::new(401))
        .mount(&world.server)
        .await;
    let list = ResponseTemplate::new(200).set_body_json(json!({ "data": [{ "id": "another" }] }));
    let own_headers = wiremock::Mock::given(wiremock::matchers::header("x-api-key", LLM_KEY));
    own_headers.respond_with(list).with_priority(1).mount(&world.server).await;
    let report = world.jevex(&["doctor"]).await.stdout;
    assert!(report.contains("ok  writer") && report.contains("does not list that model"), "{report}");
}
