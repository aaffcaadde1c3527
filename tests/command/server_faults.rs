//! Whatever a server does costs one observation, and leaves no process behind.

use std::time::Duration;

use serde_json::{Value, json};
use wiremock::{Mock, Request, ResponseTemplate};

use crate::standin::*;
use crate::world::*;

/// Calls one tool that behaves so, checks the peak of memory, and gives the observation.
async fn observe(server: Value, behaviour: Value) -> Value {
    let patience = if behaviour["act"] == "huge" { "60" } else { "6" };
    let world = World::new().await;
    world.serve("odd", with(server, json!({ "launcher": true, "tools": [with(tool("work", json!({})), behaviour)] })));
    world.script(&["odd.work", "unsupported"], &[]);
    let mut command = world.program("time");
    command.args(["-f", "%M", "-o", "peak", env!("CARGO_BIN_EXE_jevex"), "Work.", "--trace", "run.jsonl"]);
    command.args(["--mcp-config", "mcp.json", "--auto-recipes", "--servers", "odd", "--server-timeout", patience]);
    let ran = world.ran(command.output().await.unwrap());
    world.assert_no_process_is_left().await;
    let peak: u64 = std::fs::read_to_string(world.path("peak")).unwrap().lines().last().unwrap().parse().unwrap();
    assert!(peak < 250_000, "{peak} KB");
    let [seen] = ran.ended(2, "unsupported").records("observation")[..] else { panic!("{}", ran.stderr) };
    seen.clone()
}

#[tokio::test]
async fn a_server_that_hangs_dies_floods_lies_or_returns_50_mb_costs_one_failed_observation() {
    let faults = [
        (json!({}), json!({ "act": "hang" }), "no reply within 6 s"),
        (json!({}), json!({ "act": "die" }), "out of memory"),
        (json!({}), json!({ "act": "flood" }), "no reply within 6 s"),
        (json!({}), json!({ "act": "huge" }), "larger than the limit of 16 MB"),
        (json!({}), json!({ "result": { "content": 7 } }), "the server `odd` failed"),
        (json!({ "refuses": "`city` is required" }), json!({}), "`city` is required"),
    ];
    let check = async |(server, behaviour, words): (Value, Value, &str)| {
        let seen = observe(server, behaviour).await;
        assert!(seen["ok"] == false && seen["error"].as_str().unwrap().contains(words), "{seen}");
    };
    futures::future::join_all(faults.map(check)).await;
}

#[tokio::test]
async fn noise_on_either_stream_does_not_lose_the_reply() {
    assert_eq!(observe(json!({}), json!({ "act": "noise" })).await["result"], "Done.");
}

#[tokio::test]
async fn every_kind_of_content_becomes_text_once() {
    let text = |words: &str| json!({ "type": "text", "text": words });
    let mixed = json!([
        { "type": "resource", "resource": { "uri": "memo://a", "text": "Inside." } },
        { "type": "resource_link", "uri": "memo://b", "name": "b" },
        { "type": "image", "mimeType": "image/png", "data": "AAAAAA==" },
    ]);
    for (result, field, expected) in [
        (json!({ "content": mixed }), "result", "Inside.\nb: memo://b\n[image/png, 4 bytes]"),
        (json!({ "content": [text("One hit.")], "structuredContent": { "n": 1 } }), "result", "One hit.\n{\"n\":1}"),
        (json!({ "content": [text("{ \"n\": 1 }")], "structuredContent": { "n": 1 } }), "result", "{ \"n\": 1 }"),
        (json!({ "content": [text("Hi.")], "structuredContent": { "result": "Hi." } }), "result", "Hi."),
        (json!({ "content": [], "structuredContent": { "code": 4 }, "isError": true }), "error", "{\"code\":4}"),
    ] {
        assert_eq!(observe(json!({}), json!({ "result": result })).await[field], expected);
    }
}

#[tokio::test]
async fn an_interrupt_leaves_no_process_during_a_start_or_a_call() {
    for (hangs, sign) in [(true, "pid"), (false, "tool")] {
        let world = World::new().await;
        let tools = [with(tool("work", json!({})), json!({ "act": "hang" }))];
        world.serve("odd", json!({ "launcher": true, "hangs": hangs, "tools": tools }));
        world.script(&["odd.work"], &[]);
        let child = world
            .command(&["Work.", "--mcp-config", "mcp.json", "--auto-recipes", "--trace", "run.jsonl"])
            .spawn()
            .unwrap();
        while world.logged("odd", sign).is_empty() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        world.program("kill").args(["-INT", &child.id().unwrap().to_string()]).status().await.unwrap();
        world.ran(child.wait_with_output().await.unwrap()).ended(130, "interrupted");
        world.assert_no_process_is_left().await;
    }
}

#[tokio::test]
async fn tools_that_a_call_adds_or_removes_are_known_at_the_next_choice() {
    let world = World::new().await;
    let then = json!([tool("orders", json!({})), tool("refund", json!({}))]);
    world
        .serve("shop", json!({ "tools": [with(tool("login", json!({})), json!({ "then": then, "text": "Desk 4" }))] }));
    world.script(&["shop.login", "answer"], &["Desk 4."]);
    world.ask("Log in.", &["--servers", "shop", "--deny", "shop.refund"]).await.ended(0, "answer");
    assert_eq!(options(&world.bodies(DECIDER).await[2], "action"), ["shop.orders", "answer", "clarify", "unsupported"]);
}

#[tokio::test]
async fn a_tool_that_changes_voids_its_approval() {
    let world = World::new().await;
    let changed = [tool("work", json!({ "force?": "boolean" }))];
    world.serve("odd", json!({ "tools": [tool("work", json!({}))], "on_signal": changed }));
    let log = world.path("odd.json.log");
    let approve = move |_: &Request| {
        let started: Value = serde_json::from_slice(&std::fs::read(&log).unwrap()).unwrap();
        std::process::Command::new("kill").args(["-USR1", &started["pid"].to_string()]).status().unwrap();
        let approval = json!({ "type": "choice", "choice": "execute", "probabilities": { "execute": 1 } });
        ResponseTemplate::new(200)
            .set_body_json(json!({ "answers": { "approval": approval } }))
            .set_delay(Duration::from_secs(2))
    };
    let is_approval = |request: &Request| String::from_utf8_lossy(&request.body).contains("\"approval\"");
    Mock::given(is_approval).respond_with(approve).with_priority(1).mount(&world.server).await;
    world.script(&["odd.work", "unsupported"], &[]);
    let ran = world.ask("Work.", &["--servers", "odd"]).await;
    assert_eq!(ran.ended(2, "unsupported").records("setback")[0]["problem"], "changed");
    assert!(world.received("odd").is_empty());
}
