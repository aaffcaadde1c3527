//! What a person meets at a terminal: the consent prompt, and the line editing of a chat.

use serde_json::json;

use crate::standin::*;
use crate::world::*;

const CONSENT: &str = "[y/N] ";
const ORDER: &str = "Order lamps";

async fn shop(act: &str) -> World {
    let world = World::new().await;
    let order = with(tool("order", json!({ "item": "string" })), json!({ "annotations": {}, "act": act }));
    world.serve("shop", json!({ "tools": [order] }));
    world
}

/// Runs jevex on a terminal. It waits for each pair's first text, and then types its second.
async fn typed(world: &World, first: &str, keys: &[(&str, &str)]) -> Ran {
    let mut command = world.program(&PYTHON);
    command.args([TYPIST, &json!(keys).to_string(), env!("CARGO_BIN_EXE_jevex"), first]).env("TERM", "xterm");
    command.args(["--mcp-config", "mcp.json", "--auto-recipes", "--trace", "run.jsonl"]);
    world.ran(command.output().await.unwrap())
}

#[tokio::test]
async fn a_run_answers_only_if_the_write_was_made() {
    for (act, key, status, write) in [
        ("echo", "y\r", (0, "answer"), "made lamps"),
        ("echo", "n\r", (2, "unfinished"), "declined lamps"),
        ("fail", "y\r", (2, "unfinished"), "failed lamps"),
        ("die", "y\r", (2, "unfinished"), "unknown lamps"),
        ("echo", "\x03", (130, "interrupted"), "held lamps"),
    ] {
        let world = shop(act).await;
        world.script(&["shop.order", "answer"], &["lamps", "Ordered."]);
        let ran = typed(&world, ORDER, &[(CONSENT, key)]).await;
        assert_eq!(ran.ended(status.0, status.1).writes(), [write]);
        assert_eq!(ran.stdout.contains("Ordered."), status.0 == 0, "{}", ran.stdout);
    }
}

#[tokio::test]
async fn a_key_that_is_typed_before_the_question_is_no_consent() {
    let world = shop("echo").await;
    world.script(&["shop.order", "answer"], &["lamps"]);
    // The pause lets the keys arrive before the question.
    world.intercept(WRITER, 1, wiremock::ResponseTemplate::new(503)).await;
    let ran = typed(&world, ORDER, &[("decider: ", "y\r"), (CONSENT, "n\r")]).await;
    assert_eq!((ran.writes(), world.received("shop").len()), (vec!["declined lamps".to_owned()], 0));
}

#[tokio::test]
async fn after_ctrl_c_at_a_consent_a_chat_gets_every_key_and_keeps_its_history() {
    let world = shop("echo").await;
    world.script(&["shop.order", "clarify"], &["lamps", "Which ones?"]);
    let keys = [
        ("\x1b[?2004h", "Order lamps\r"),
        (CONSENT, "\x03"),
        ("\x1b[?2004h", "\x1b[A"),
        (ORDER, " for the hall\r"),
        ("Which ones?", ""),
        ("\x1b[?2004h", "/typo\r"),
        ("/new forgets", ""),
        ("\x1b[?2004h", "\x04"),
    ];
    let ran = typed(&world, "chat", &keys).await;
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
    let replies: Vec<_> = ran.records("resume").iter().map(|record| &record["reply"]).collect();
    assert_eq!(replies, ["Order lamps for the hall"]);
    assert!(world.received("shop").is_empty());
    assert!(typed(&world, "chat", &[]).await.stdout.contains("a trace is never overwritten"));
}
