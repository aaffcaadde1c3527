//! Nothing stale passes as fresh.

use serde_json::{Value, json};

use crate::standin::*;
use crate::world::*;

/// Two zones that are never on the same day stand in for a night between two commands.
const ZONES: [&str; 2] = ["<-12>12", "<+14>-14"];
const SHOP: [&str; 3] = ["--mcp-config", "mcp.json", "--auto-recipes"];

fn column(ran: &Ran, key: &str) -> Value {
    ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[key].take()).collect()
}

#[tokio::test]
async fn a_batch_runs_a_row_again_when_its_documents_have_changed_and_only_then() {
    let world = World::new().await;
    world.put("rows", "What is the rent?");
    world.put("other/rent.md", "Rent: 4100 EUR");
    for (text, flags, rent) in
        [("900", &[][..], "900"), ("", &[], "900"), ("", &["--documents", "other"], "4100"), ("1250", &[], "1250")]
    {
        if !text.is_empty() {
            world.put("documents/rent.md", format!("Rent: {text} EUR"));
        }
        world.forget_script();
        world.script(&["documents.read_document rent.md", "answer"], &[rent]);
        assert_eq!(column(&world.jevex(&[&["batch", "rows"], flags].concat()).await, "response"), json!([rent]));
    }
    assert_eq!(world.requests(WRITER).await.len(), 3);
}

#[tokio::test]
async fn a_resumed_run_reads_a_changed_document_again() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "math.multiply"], &["[12, 3]"]);
    world.run(&[NOTEBOOKS]).await.ended(1, "error");
    world.put("documents/prices.md", "Notebook: 13 EUR");
    world.script(&[READ_PRICES, "math.multiply", "answer"], &["[13, 3]", "36 EUR", "39 EUR"]);
    assert!(world.jevex(&["resume", "run.jsonl"]).await.ended(0, "answer").stdout.starts_with("39 EUR"));
    assert_eq!(world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await.code, 0);
}

#[tokio::test]
async fn yesterdays_date_is_not_todays_in_a_resume_or_a_batch() {
    let world = World::new().await;
    let in_zone = async |zone: &str, arguments: &[&str]| {
        world.ran(world.command(arguments).env("TZ", zone).output().await.unwrap())
    };
    world.script(&["calendar.today"], &[]);
    let yesterday = in_zone(ZONES[0], &["What is the date?", "--trace", "run.jsonl"]).await.results()[0].to_owned();
    world.script(&["calendar.today", "answer"], &["Done."]);
    assert_eq!(in_zone(ZONES[1], &["resume", "run.jsonl"]).await.ended(0, "answer").results().len(), 2);
    assert!(!world.prompts().await[0].contains(&yesterday));

    world.put("rows", "What is the date?");
    for (zone, said, expected) in
        [(ZONES[0], "Old.", "Old."), (ZONES[0], "Unasked.", "Old."), (ZONES[1], "New.", "New.")]
    {
        world.forget_script();
        world.script(&["calendar.today", "answer"], &[said]);
        assert_eq!(column(&in_zone(zone, &["batch", "rows"]).await, "response"), json!([expected]));
    }
}

#[tokio::test]
async fn a_server_that_dies_or_does_not_start_costs_no_row_for_good() {
    let world = World::new().await;
    let entry = world.serve(
        "shop",
        json!({ "tools": [tool("look", json!({})), with(tool("crash", json!({})), json!({ "act": "die" }))] }),
    );
    world.declare("shop", with(entry, json!({ "env": { "KEY": "${SHOP_KEY}" } })));
    world.put("rows", "a\nb");
    let batch = async |key: Option<&str>| {
        let mut command = world.command(&[&["batch", "rows"][..], &SHOP].concat());
        world.ran(command.envs(key.map(|key| ("SHOP_KEY", key))).output().await.unwrap())
    };
    world.script(&["unsupported"; 2], &[]);
    assert!(batch(None).await.stderr.contains("`shop` did not start"));
    world.script(&["shop.crash", "unsupported", "shop.look", "answer"], &["Seen."]);
    let second = batch(Some("set")).await;
    assert!(
        column(&second, "status") == json!(["unsupported", "answer"]) && second.stderr.contains("`shop` failed"),
        "{}",
        second.stderr
    );
    world.script(&["shop.look", "answer"], &["Seen."]);
    assert_eq!(column(&batch(Some("set")).await, "status"), json!(["answer", "answer"]));
    world.assert_no_process_is_left().await;
}

#[tokio::test]
async fn an_evaluation_reuses_no_run_on_an_outside_server_and_says_what_it_reused() {
    let world = World::new().await;
    world.serve("shop", json!({ "tools": [tool("look", json!({}))] }));
    world.put("suite.toml", "[[case]]\nrequest = 'Hello'");
    world.script(&["answer"; 4], &["Hello."; 4]);
    for (flags, count) in [
        (&[][..], "0 reused, 1 run"),
        (&[], "1 reused, 0 run"),
        (&["--fresh"], "0 reused"),
        (&SHOP, "0 reused"),
        (&SHOP, "0 reused"),
    ] {
        let ran = world.jevex(&[&["eval", "suite.toml", "--out", "out"], flags].concat()).await;
        assert!(ran.code == 0 && ran.stderr.contains(count), "{flags:?}: {}", ran.stderr);
    }
}

#[tokio::test]
async fn one_id_and_request_runs_once_and_a_long_id_comes_back_whole() {
    let world = World::new().await;
    let row = |last: u8| format!("{{\"id\": 1234567890123456789012{last}, \"request\": \"Hello\"}}\n");
    world.put("rows", [row(3), row(3), row(4)].concat());
    world.script(&["answer"; 3], &["First.", "Second.", "Third."]);
    let ran = world.jevex(&["batch", "rows"]).await;
    assert_eq!(column(&ran, "response"), json!(["First.", "First.", "Second."]));
    assert!(
        ran.stdout.contains(":12345678901234567890124,") && ran.stderr.contains("Line 2 has the same"),
        "{}",
        ran.stdout
    );
}

#[tokio::test]
async fn a_cap_on_cost_needs_the_prices_of_the_models_in_use() {
    let world = World::new().await;
    world.put("rows", "Hello");
    let mut command = world.command(&["batch", "rows", "--max-cost", "1"]);
    world.ran(command.env("LLM_MODEL", "another").output().await.unwrap()).failed_with("needs --prices");
    world.script(&["answer"], &["Hello."]);
    assert_eq!(world.jevex(&["batch", "rows", "--max-cost", "1"]).await.code, 0);
}

#[tokio::test]
async fn the_documents_server_follows_a_replaced_folder_and_forgets_a_passing_failure() {
    use rmcp::ServiceExt;

    let world = World::new().await;
    world.put("documents/a.html", "<p>old</p>");
    let mut command = world.command(&["server", "documents"]);
    command.env("TMPDIR", world.path("scratch"));
    let client = ().serve(rmcp::transport::TokioChildProcess::new(command).unwrap()).await.unwrap();
    let read = async || {
        let arguments = json!({ "name": "a.html" }).as_object().unwrap().clone();
        let request = rmcp::model::CallToolRequestParams::new("read_document").with_arguments(arguments);
        json!(client.call_tool(request).await.unwrap())["content"][0]["text"].take()
    };
    assert!(read().await.to_string().contains("did not start"));
    world.put("scratch/.keep", "");
    assert_eq!(read().await, "old");
    std::fs::rename(world.path("documents"), world.path("before")).unwrap();
    world.put("documents/a.html", "<p>newer</p>");
    assert_eq!(read().await, "newer");
}
