//! Reaching a user's servers, as their other clients declare them.

use serde_json::{Value, json};
use wiremock::matchers::{header, method, path};
use wiremock::{Mock, Request, ResponseTemplate};

use crate::standin::*;
use crate::world::*;

fn shop() -> Value {
    json!({ "tools": [with(tool("stock", json!({})), json!({ "text": "14 lamps" }))] })
}

#[tokio::test]
async fn a_config_of_any_client_gives_an_answer_in_one_command_without_a_documents_folder() {
    let world = World::new().await;
    std::fs::remove_dir_all(world.path("documents")).unwrap();
    let entry = world.serve("my.shop", shop());
    let line = format!(
        "'{}' {}",
        *PYTHON,
        entry["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    );
    let typed = with(entry.clone(), json!({ "type": "stdio", "env": null, "alwaysAllow": ["stock"] }));
    let utf16 = |text: String| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let configs: [Vec<u8>; 5] = [
        json!({ "mcpServers": { "my.shop": entry } }).to_string().into(),
        format!("\u{feff}// mine\r\n{{ \"inputs\": [], \"servers\": {{ \"my.shop\": {typed}, }}, }}").into(),
        json!({ "editor.fontSize": 12, "mcp": { "servers": { "my.shop": entry } } }).to_string().into(),
        json!({ "mcpServers": { "my.shop": { "command": line } } }).to_string().into(),
        utf16(json!({ "mcpServers": { "my.shop": entry } }).to_string()),
    ];
    for config in configs {
        world.put("mcp.json", config);
        world.script(&["my-shop.stock", "answer"], &["14 lamps."]);
        assert_eq!(world.ask("What is in stock?", &[]).await.ended(0, "answer").stdout, "14 lamps.\n");
    }
}

#[tokio::test]
async fn a_config_whose_last_server_was_removed_leaves_the_bundled_ones() {
    let world = World::notebooks().await;
    world.put("mcp.json", r#"{"mcpServers": {}}"#);
    world.ask(NOTEBOOKS, &[]).await.ended(0, "answer");
}

#[tokio::test]
async fn a_broken_config_or_an_unknown_server_is_an_error_that_says_why() {
    let world = World::new().await;
    for (config, flags, words) in [
        ("{\n\"mcpServers\": {\n\"a\": {} \"b\": {}}}", &[][..], "line 3"),
        ("{\"tools\": {}}", &[], "names no server"),
        ("{\"servers\": {\"a\": {}}}", &["--servers", "b"], "choose among documents, math, calendar, a"),
        ("{\"servers\": {\"a\": {\"disabled\": true}}}", &["--servers", "a"], "disabled"),
        ("{\"servers\": {\"a\": {}}}", &["--servers", "a"], "neither `command` nor `url`"),
    ] {
        world.put("mcp.json", config);
        world.ask("Hello there.", flags).await.failed_with(words);
    }
}

#[tokio::test]
async fn each_server_that_fails_is_named_and_the_rest_still_serve() {
    let world = World::new().await;
    world.serve("shop", shop());
    world.serve("silent", json!({ "hangs": true, "launcher": true, "greeting": "waiting for a licence" }));
    world.declare("gone", json!({ "command": "no-such-program" }));
    world.declare("keyless", json!({ "command": "true", "env": { "A": "${env:NOT_SET}" } }));
    world.declare("old", json!({ "type": "sse", "url": world.server.uri() }));
    world.declare("odd", json!({ "command": "true", "args": "a-secret-in-the-wrong-place" }));
    world.declare("off", json!({ "command": "true", "disabled": true }));
    world.script(&["shop.stock", "answer"], &["14 lamps."]);
    let ran = world.ask("What is in stock?", &["--server-timeout", "4"]).await;
    for words in [
        "`silent` did not start: no reply within 4 s; its last output was: waiting for a licence",
        "`gone` did not start: cannot run no-such-program",
        "`keyless` did not start: the variable NOT_SET is not set",
        "`old` did not start: it uses the retired SSE transport",
        "`odd` did not start: in its entry",
        "`off` is disabled",
    ] {
        assert!(ran.ended(0, "answer").stderr.contains(words), "{words}: {}", ran.stderr);
    }
    assert!(!ran.stderr.contains("a-secret"));
    world.assert_no_process_is_left().await;
}

#[tokio::test]
async fn a_server_gets_its_declared_variables_and_none_of_ours_and_they_reach_no_message() {
    let world = World::new().await;
    let entry = world.serve("shop", json!({ "greeting": "using token-of-the-shop", "tools": [with(tool("stock", json!({})), json!({ "act": "die" }))] }));
    world.put("shop.env", "FROM_FILE=1");
    let variables = json!({ "TOKEN": "${SHOP_TOKEN}", "MODE": "${env:UNSET:-fast}", "PORT": "8${FROM_FILE}", "AT": "${workspaceFolder}${/}" });
    world.declare("shop", with(entry, json!({ "env": variables, "envFile": "shop.env", "cwd": "documents" })));
    world.script(&["shop.stock", "unsupported"], &[]);
    let mut command = world.command(&["Stock?", "--mcp-config", "mcp.json", "--auto-recipes", "--trace", "run.jsonl"]);
    let ran = world.ran(command.env("SHOP_TOKEN", "token-of-the-shop").output().await.unwrap());
    let started = &world.logged("shop", "pid")[0];
    let given = ["TOKEN", "MODE", "PORT", "FROM_FILE"].map(|name| started["environment"][name].clone());
    assert_eq!(given, ["token-of-the-shop", "fast", "81", "1"]);
    assert!(!started.to_string().contains("key-for-tests") && started["environment"]["SHOP_TOKEN"].is_null());
    assert!(started["folder"].as_str().unwrap().ends_with("/documents"));
    assert!(ran.results()[0].contains("using [hidden]") && !json!(ran.trace).to_string().contains("token-of"));
}

#[tokio::test]
async fn a_streamable_http_server_gets_its_headers() {
    let world = World::new().await;
    let answer = |request: &Request| {
        let message: Value = request.body_json().unwrap();
        let result = match message["method"].as_str().unwrap() {
            "initialize" => {
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "s", "version": "1" } })
            }
            "tools/list" => json!({ "tools": [tool("stock", json!({}))] }),
            "tools/call" => json!({ "content": [{ "type": "text", "text": "14 lamps" }] }),
            _ => return ResponseTemplate::new(202),
        };
        let reply = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
        ResponseTemplate::new(200).set_body_raw(format!("event: message\ndata: {reply}\n\n"), "text/event-stream")
    };
    let authorised =
        Mock::given(path("/mcp")).and(method("POST")).and(header("authorization", format!("Bearer {LLM_KEY}")));
    authorised.respond_with(answer).mount(&world.server).await;
    let url = format!("{}/mcp", world.server.uri());
    world.declare("shop", json!({ "url": url, "headers": { "Authorization": "Bearer ${OPENAI_API_KEY}" } }));
    world.declare("lost", json!({ "type": "streamable-http", "url": format!("{url}?key=in-the-query") }));
    world.script(&["shop.stock", "answer"], &["14 lamps."]);
    let ran = world.ask("What is in stock?", &[]).await;
    assert_eq!(ran.ended(0, "answer").results(), ["14 lamps"]);
    assert!(ran.stderr.contains("`lost` did not start") && !ran.stderr.contains("in-the-query"), "{}", ran.stderr);
}

#[tokio::test]
async fn servers_limits_a_run_and_settings_can_name_them() {
    let world = World::new().await;
    let entry = world.serve("shop", shop());
    let other = world.serve("other", shop());
    let settings = json!({ "auto_recipes": true, "deny": ["math.m*"], "servers": { "shop": entry, "other": other } });
    world.put("config.toml", toml::to_string(&settings).unwrap());
    world.script(&["unsupported"], &[]);
    world.run(&["Stock?", "--config", "config.toml", "--servers", "shop,math"]).await.ended(2, "unsupported");
    let offered = [
        "math.calculate",
        "math.add",
        "math.subtract",
        "math.divide",
        "shop.stock",
        "answer",
        "clarify",
        "unsupported",
    ];
    assert_eq!(options(&world.bodies(DECIDER).await[0], "action"), offered);
    assert!(world.logged("other", "pid").is_empty());
}

#[tokio::test]
async fn a_server_without_recipes_is_listed_but_closed_even_under_a_bundled_name() {
    let world = World::new().await;
    world.serve("calendar", shop());
    let listed = world.jevex(&["tools", "--mcp-config", "mcp.json"]).await;
    assert!(listed.code == 0 && listed.stdout.contains("calendar.stock is not offered: it has no recipe"));
    world.script(&["unsupported"], &[]);
    let ran = world.run(&["Stock?", "--mcp-config", "mcp.json"]).await;
    assert!(ran.ended(2, "unsupported").stderr.contains("Add --auto-recipes"));
    assert!(!options(&world.bodies(DECIDER).await[0], "action").iter().any(|key| key.starts_with("calendar.")));
}

#[tokio::test]
async fn old_and_new_protocols_and_every_kind_of_paging_list_all_tools() {
    let world = World::new().await;
    let tools = json!([tool("a", json!({})), tool("b", json!({})), tool("a", json!({}))]);
    world.serve("modern", json!({ "only": "modern", "tools": tools }));
    world.serve("paged", json!({ "cursors": ["", "next"], "tools": tools }));
    world.serve("endless", json!({ "cursors": ["same", "same"], "tools": tools }));
    let ran = world
        .jevex(&["tools", "--mcp-config", "mcp.json", "--auto-recipes", "--servers", "modern,paged,endless"])
        .await;
    let listed: Vec<_> = ran.stdout.lines().filter_map(|line| line.split(':').next()).collect();
    assert_eq!(listed, ["modern.a", "modern.b", "paged.a", "paged.b", "endless.a", "endless.b"], "{}", ran.stderr);
    assert_eq!(
        ran.stderr.trim(),
        "the server `endless`: its list of tools does not end, so only the first 2 are known"
    );
}

#[tokio::test]
async fn a_malformed_tool_costs_only_itself() {
    let world = World::new().await;
    world.serve("shop", json!({ "tools": [{ "name": "odd", "inputSchema": "none" }, tool("stock", json!({}))] }));
    let ran = world.jevex(&["tools", "--mcp-config", "mcp.json", "--auto-recipes", "--servers", "shop"]).await;
    assert!(ran.stdout.starts_with("shop.stock:") && ran.stderr.contains("`odd` is malformed"), "{}", ran.stderr);
}

#[tokio::test]
async fn a_new_protocols_server_is_listed_again_after_a_call() {
    let world = World::new().await;
    let log_in = with(tool("log_in", json!({})), json!({ "then": shop()["tools"] }));
    world.serve("shop", json!({ "only": "modern", "tools": [log_in] }));
    world.script(&["shop.log_in", "shop.stock", "answer"], &["14 lamps."]);
    assert_eq!(world.ask("What is in stock?", &[]).await.ended(0, "answer").records("setup").len(), 2);
}

#[tokio::test]
async fn tools_past_the_limit_are_left_out_though_they_come_on_one_page() {
    let world = World::new().await;
    world
        .serve("many", json!({ "tools": (0..10_050).map(|n| json!({ "name": format!("t{n}") })).collect::<Vec<_>>() }));
    let ran = world.jevex(&["tools", "--mcp-config", "mcp.json"]).await;
    assert!(ran.stdout.matches("many.t").count() == 10_000 && ran.stderr.contains("past the limit"), "{}", ran.stderr);
}
