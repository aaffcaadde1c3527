//! A restriction holds until the user lifts it, whoever set it.

use serde_json::{Value, json};

use crate::standin::*;
use crate::world::*;

/// The settings allow its one write.
async fn eraser() -> World {
    let world = World::new().await;
    let erase = with(tool("erase", json!({ "name": "string" })), json!({ "annotations": { "readOnlyHint": false } }));
    world.serve("disk", json!({ "tools": [erase, tool("look", json!({}))] }));
    world.put(
        "home/.config/jevex/config.toml",
        "mcp_config = '../../../mcp.json'\nauto_recipes = true\nallow = ['disk.erase']",
    );
    world
}

#[tokio::test]
async fn each_restriction_outlives_a_resume_until_it_is_lifted() {
    for flags in [&["--deny", "disk.erase"][..], &["--servers", "math"], &["--dry-run"], &[]] {
        let world = eraser().await;
        world.script(&["answer"], &["Hello."]);
        world.run(&[&["Hello"], flags].concat()).await.ended(0, "answer");
        for more in [&[][..], &[], &["--lift-restrictions"]] {
            world.forget_script();
            world.script(&["disk.erase", "answer"], &["old.txt", "Done."]);
            world.jevex(&[&["resume", "run.jsonl", "Erase old.txt"], more].concat()).await;
            assert_eq!(world.received("disk").len(), usize::from(flags.is_empty() || !more.is_empty()), "{flags:?}");
        }
    }
}

#[tokio::test]
async fn a_run_on_the_embedded_model_moves_to_a_hosted_one_only_by_a_flag() {
    let world = World::new().await;
    world.put("run.jsonl", include_str!("../formats/1/trace.jsonl"));
    assert_eq!(world.jevex(&["resume", "run.jsonl", "And five?", "--model", "absent.gguf"]).await.code, 1);
    assert!(world.requests(DECIDER).await.is_empty() && world.requests(WRITER).await.is_empty());
}

#[tokio::test]
async fn a_denial_in_the_settings_may_name_an_absent_server_but_not_miss_a_tool_by_its_server() {
    for (pattern, code) in [("github.*", 0), ("*.delete", 0), ("drive.erase", 1), ("erase", 1)] {
        let world = eraser().await;
        let settings = world.read("home/.config/jevex/config.toml");
        world.put("home/.config/jevex/config.toml", format!("{settings}\ndeny = ['{pattern}']"));
        world.script(&["answer"], &["Hello."]);
        assert_eq!(world.run(&["Hello"]).await.code, code, "{pattern}");
    }
}

#[tokio::test]
async fn a_recipe_that_calls_a_write_a_read_or_names_no_server_is_an_error() {
    let world = eraser().await;
    let draft = world.jevex(&["catalog", "draft", "disk"]).await.stdout;
    let check = async |recipes: String, flags: &[&str]| {
        world.put("mine/disk.toml", recipes);
        world.jevex(&[&["catalog", "check", "--catalog", "mine"], flags].concat()).await
    };
    let as_read = |more: &str| draft.replace("risk = \"destructive\"", &format!("risk = \"read\"{more}"));
    assert!(check(as_read(""), &[]).await.stdout.contains("FIX  disk.erase"));
    world.run(&["Erase old.txt", "--catalog", "mine", "--dry-run"]).await.failed_with("says that it writes");
    assert_eq!(check(as_read("\noverrides_server = true"), &[]).await.code, 0);
    let mistyped = draft.replace("server = \"disk\"", "server = \"dsik\"");
    assert!(check(mistyped.clone(), &[]).await.stdout.contains("there is no server `dsik`"));
    assert_eq!(check(mistyped, &["--servers", "disk"]).await.code, 0);
}

#[tokio::test]
async fn another_clients_restrictions_are_honoured_or_its_server_is_not_started() {
    for (in_entry, in_file, offered) in [
        (json!({}), json!({}), "erase look"),
        (json!({ "excludeTools": ["erase"] }), json!({}), "look"),
        (json!({ "disabledTools": ["erase"] }), json!({}), "look"),
        (json!({ "includeTools": ["look"] }), json!({}), "look"),
        (json!({}), json!({ "permissions": { "deny": ["mcp__disk__erase", "Bash(rm:*)"] } }), "look"),
        (json!({}), json!({ "mcp": { "excluded": ["disk"] } }), ""),
        (json!({}), json!({ "mcp": { "allowed": ["other"] } }), ""),
        (json!({ "sandboxEnabled": true }), json!({}), ""),
    ] {
        let world = eraser().await;
        let config: Value = serde_json::from_str(&world.read("mcp.json")).unwrap();
        let entry = with(config["mcpServers"]["disk"].clone(), in_entry);
        world.put("mcp.json", with(json!({ "mcpServers": { "disk": entry } }), in_file).to_string());
        world.script(&["unsupported"], &[]);
        world.run(&["Hello"]).await;
        let asked = world.bodies(DECIDER).await;
        let tools: Vec<_> =
            options(&asked[0], "action").into_iter().filter_map(|key| key.strip_prefix("disk.")).collect();
        assert_eq!((tools.join(" "), world.logged("disk", "pid").is_empty()), (offered.to_owned(), offered.is_empty()));
    }
}
