//! What a person meets at a terminal: the consent prompt, and the line editing of a chat.

use serde_json::json;

use crate::standin::*;
use crate::world::*;

const TYPIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/typist.py");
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
async fn an_answer_carries_a_warning_unless_the_write_succeeded() {
    for (act, key, warning) in [
        ("echo", "y\r", None),
        ("echo", "n\r", Some("Warning: A step was declined, so it was not done.")),
        ("fail", "y\r", Some("Warning: A change was stopped or failed, so it was not made.")),
        ("die", "y\r", Some("Warning: Whether a change was made is unknown.")),
    ] {
        let world = shop(act).await;
        world.script(&["shop.order", "answer"], &["lamps", "Ordered."]);
        let ran = typed(&world, ORDER, &[(CONSENT, key)]).await;
        let expected: Vec<_> = ["Ordered."].into_iter().chain(warning).collect();
        assert_eq!(ran.records("summary")[0]["response"], expected.join("\n\n"), "{}", ran.stdout);
        let prompt = world.prompts().await.pop().unwrap();
        assert_eq!(prompt.lines().find(|line| line.starts_with("Warning")), warning);
    }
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
