//! No key reaches a model, a trace or the terminal.

use serde_json::json;

use crate::standin::*;
use crate::world::*;

const TOKEN: &str = "made-up-shop-token";

async fn assert_is_nowhere(world: &World, ran: &Ran, secret: &str) {
    let sent = json!([world.bodies(DECIDER).await, world.bodies(WRITER).await, ran.trace, ran.stdout, ran.stderr]);
    assert!(!sent.to_string().contains(secret), "{}", ran.stderr);
}

#[tokio::test]
async fn a_key_that_a_server_repeats_is_hidden_and_its_other_settings_are_not() {
    let said = format!("Region eu-central-1, token {TOKEN}, key {LLM_KEY}");
    let error = json!({ "isError": true, "content": [{ "type": "text", "text": said }] });
    for (spec, look) in [
        (json!({}), json!({ "text": said })),
        (json!({}), json!({ "result": error })),
        (json!({ "refuses": said }), json!({})),
    ] {
        for is_argument in [false, true] {
            let world = World::new().await;
            let mut entry = world
                .serve("shop", with(json!({ "tools": [with(tool("look", json!({})), look.clone())] }), spec.clone()));
            entry["env"] = json!({ "REGION": "eu-central-1", "LOGIN": if is_argument { "" } else { "$SHOP_TOKEN" } });
            entry["args"].as_array_mut().unwrap().extend(is_argument.then(|| json!(format!("--api-key={TOKEN}"))));
            world.declare("shop", entry);
            world.script(&["shop.look", "answer"], &["Done."]);
            let mut command =
                world.command(&["Look", "--mcp-config", "mcp.json", "--auto-recipes", "--trace", "run.jsonl"]);
            let ran = world.ran(command.env("SHOP_TOKEN", TOKEN).output().await.unwrap());
            assert!(ran.results()[0].ends_with("token [hidden], key [hidden]"), "{}", ran.stderr);
            assert_eq!(ran.results()[0].contains("eu-central-1"), !look["text"].is_null());
            assert_eq!(world.logged("shop", "pid")[0]["environment"]["LOGIN"] == TOKEN, !is_argument);
            assert_is_nowhere(&world, &ran, TOKEN).await;
        }
    }
}

#[tokio::test]
async fn a_hidden_file_is_no_document() {
    let world = World::new().await;
    world.put("documents/shop.md", "The shop opens at 9:00.");
    world.put("documents/.mcp.json", json!({ "shop": TOKEN }).to_string());
    world.script(&["documents.search_documents", "answer"], &["shop", "At 9:00."]);
    let ran = world.run(&["When does the shop open?"]).await;
    assert_is_nowhere(&world, ran.ended(0, "answer"), TOKEN).await;
}
