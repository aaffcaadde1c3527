//! What real servers do that their protocol does not foresee, or only allows.

use serde_json::{Value, json};

use crate::standin::*;
use crate::world::*;

async fn result_of(more: Value) -> String {
    let world = World::new().await;
    world.serve("ext", json!({ "tools": [with(tool("count", json!({})), more)] }));
    world.script(&["ext.count", "answer"], &["There are 731."]);
    world.ask("How many rivets?", &["--server-timeout", "2"]).await.ended(0, "answer").results()[0].to_owned()
}

#[tokio::test]
async fn a_reply_with_broken_text_or_a_long_number_still_arrives() {
    let raw = |result: &str| json!({ "raw": result });
    let text = |text: &str| raw(&format!(r#"{{"content": [{{"type": "text", "text": "{text}"}}]}}"#));
    assert_eq!(result_of(text(r"731 \ud83d")).await, "731 \u{fffd}");
    assert_eq!(result_of(text("731 in Köln")).await, "731 in K\u{fffd}ln");
    let long = r#"{"content": [], "structuredContent": {"n": 731, "id": 123456789012345678901234}}"#;
    assert!(result_of(raw(long)).await.contains("123456789012345678901234"));
}

#[tokio::test]
async fn progress_keeps_a_call_alive_within_the_runs_limit() {
    assert_eq!(result_of(json!({ "works": 3, "text": "731" })).await, "731");
    let world = World::new().await;
    world.serve("ext", json!({ "tools": [with(tool("count", json!({})), json!({ "works": 600 }))] }));
    world.script(&["ext.count"], &[]);
    world.ask("How many rivets?", &["--timeout", "1"]).await.ended(2, "limit");
}

#[tokio::test]
async fn a_schema_with_a_common_slip_is_offered_and_its_bound_holds() {
    let world = World::new().await;
    let shelf = json!({ "shelf": { "type": "integer", "minimum": 0, "exclusiveMinimum": true } });
    let bare = with(tool("all", json!({})), json!({ "inputSchema": { "type": "object", "properties": [] } }));
    world.serve("ext", json!({ "tools": [tool("count", shelf), bare] }));
    world.script(&["ext.all", "ext.count", "ext.count", "answer"], &["0", "4", "Done."]);
    world.ask("Count shelf 4.", &[]).await.ended(0, "answer");
    assert_eq!(world.received("ext"), [json!({}), json!({ "shelf": 4 })]);
}

#[tokio::test]
async fn a_servers_question_goes_to_the_person_and_a_write_without_an_answer_is_not_taken_as_made() {
    let world = World::new().await;
    let fields = json!({ "copies": { "type": "integer" }, "colour": { "type": "string", "default": "blue" } });
    let asks = json!({ "message": "How many?", "requestedSchema": { "type": "object", "properties": fields } });
    let hints = json!({ "readOnlyHint": false, "destructiveHint": false, "openWorldHint": false });
    world.serve(
        "ext",
        json!({ "tools": [with(tool("print", json!({})), json!({ "asks": asks, "annotations": hints }))] }),
    );
    world.script(&["ext.print", "answer"], &[]);
    let alone = world.ask("Print it.", &["--allow", "ext.print"]).await;
    assert!(alone.ended(2, "unfinished").results()[0].contains("got no answer: How many?"));

    world.script(&["ext.print", "answer"], &["Done."]);
    let keys = json!([["Answer it? [y/N] ", "y\n"], ["copies: ", "two\n"], ["copies: ", "2\n"], ["[blue]: ", "\n"]]);
    let mut typist = world.program(&PYTHON);
    typist.args([TYPIST, &keys.to_string(), env!("CARGO_BIN_EXE_jevex"), "Print it.", "--allow", "ext.print"]);
    let ran = world.ran(typist.args(["--mcp-config", "mcp.json", "--auto-recipes"]).output().await.unwrap());
    assert_eq!(ran.code, 0, "{}", ran.stdout);
    let answers = Vec::from_iter(world.logged("ext", "answer").into_iter().map(|mut it| it["answer"].take()));
    let accepted = json!({ "action": "accept", "content": { "copies": 2, "colour": "blue" } });
    assert_eq!(answers, [json!({ "action": "decline" }), accepted]);
}

#[tokio::test]
async fn a_tool_that_says_nothing_of_itself_can_be_declared_a_read() {
    let world = World::new().await;
    let silent = |name| with(tool(name, json!({})), json!({ "annotations": {} }));
    let writing = with(tool("get_rid", json!({})), json!({ "annotations": { "readOnlyHint": false } }));
    world.serve("ext", json!({ "tools": [silent("get_stock"), silent("wipe"), writing] }));
    world.script(&["ext.get_stock"], &[]);
    assert!(world.ask("Count.", &[]).await.ended(2, "needs_approval").stdout.contains(r#"read = ["ext.get_stock"]"#));
    world.script(&["ext.get_stock", "answer"], &["Done."]);
    world
        .run(&["Count.", "--mcp-config", "mcp.json", "--servers", "ext", "--read", "ext.get_*"])
        .await
        .ended(0, "answer");
    assert_eq!(
        options(&world.bodies(DECIDER).await[2], "action"),
        ["ext.get_stock", "answer", "clarify", "unsupported"]
    );
}

#[tokio::test]
async fn an_editors_server_starts_in_its_workspace_and_a_tilde_names_a_folder() {
    let world = World::new().await;
    let mut entry = world.serve("ext", json!({ "tools": [tool("open", json!({ "path": "string" }))] }));
    entry["args"].as_array_mut().unwrap().push("~/notes".into());
    ["home/notes/a.md", "project/sub/a.md"].iter().for_each(|name| world.put(name, ""));
    for (cwd, folder) in [(Value::Null, "project"), ("sub".into(), "project/sub"), ("gone".into(), "")] {
        let config = json!({ "servers": { "ext": with(entry.clone(), json!({ "cwd": cwd })) } });
        world.put("project/.vscode/mcp.json", config.to_string());
        world.script(&["unsupported"], &[]);
        let ran = world.run(&["Open it.", "--mcp-config", "project/.vscode/mcp.json", "--auto-recipes"]).await;
        if folder.is_empty() {
            assert!(ran.stderr.contains("project/gone, is no folder"), "{}", ran.stderr);
            continue;
        }
        assert_eq!(world.logged("ext", "folder").last().unwrap()["folder"], json!(world.path(folder)));
        assert_eq!(ran.records("setup")[0]["servers"]["ext"]["folders"], json!([world.path("home/notes")]));
    }
}
