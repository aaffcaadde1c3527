//! Recipes for any schema.

use serde_json::{Value, json};

use crate::standin::*;
use crate::world::*;

async fn desk(tools: Value) -> World {
    let world = World::new().await;
    world.serve("desk", json!({ "tools": tools }));
    world
}

fn booking() -> Value {
    let guest = json!({ "type": "object", "required": ["name"], "properties": {
        "name": { "type": "string" }, "diet": { "enum": ["vegan", "any"] }, "plus": { "$ref": "#/$defs/guest" },
    } });
    let mut booking = tool(
        "book_room",
        json!({
            "city": { "type": "string", "description": "Where book_room looks. See desk.list_rooms." },
            "nights": "integer",
            "guests": { "type": "array", "items": { "$ref": "#/$defs/guest" } },
            "coupon": { "type": ["string", "null"] },
            "extras": {},
            "floor?": { "anyOf": [{ "type": "integer" }, { "type": "null" }], "default": null },
            "note?": "string",
            "view?": { "enum": ["sea", "yard"], "default": "yard" },
            "breakfast?": "boolean",
            "version": { "const": 2 },
        }),
    );
    booking["inputSchema"]["$defs"] = json!({ "guest": guest });
    booking
}

const BOOKING: &str = r#"{"city": "Oslo", "nights": "2", "guests": [{"name": "Ann", "diet": "vegan", "plus": null}],
    "coupon": null, "extras": {"beds": 2}, "floor": null, "note": "Champagne please"}"#;

#[tokio::test]
async fn a_printed_draft_and_one_in_memory_send_the_same_typed_values_and_leak_nothing() {
    let world = desk(json!([booking(), tool("list_rooms", json!({}))])).await;
    let draft = world.jevex(&["catalog", "draft", "desk", "--mcp-config", "mcp.json"]).await;
    assert!(draft.stdout.starts_with("# Drafted"), "{}", draft.stderr);
    world.put("mine/desk.toml", draft.stdout);
    let check = world.jevex(&["catalog", "check", "--mcp-config", "mcp.json", "--catalog", "mine"]).await;
    assert_eq!(check.code, 0, "{}", check.stdout);
    for recipes in [&["--auto-recipes"][..], &["--catalog", "mine"]] {
        world.script(&["desk.book_room sea", "answer"], &[BOOKING, "Booked."]);
        let request = ["Two nights in Oslo for Ann, vegan, sea view.", "--mcp-config", "mcp.json"];
        assert!(
            world.run(&[&request, recipes].concat()).await.ended(0, "answer").stderr.contains("`note` is left out")
        );
    }
    let guests = json!([{ "name": "Ann", "diet": "vegan" }]);
    let sent = json!({ "city": "Oslo", "nights": 2, "guests": guests, "coupon": null, "extras": { "beds": 2 }, "view": "sea", "version": 2 });
    assert_eq!(world.received("desk"), [sent.clone(), sent]);
    let prompts = world.prompts().await.concat();
    for secret in ["book_room", "list_rooms", "desk", "Does the work", "$ref", "breakfast"] {
        assert!(!prompts.contains(secret), "{secret} is in {prompts}");
    }
}

#[tokio::test]
async fn enums_booleans_and_observed_values_cost_no_writer_call() {
    let found =
        r#"[{"id": 41, "page": "https://example.org/t/41", "log": "logs/a.txt", "fix": "9fceb02d"}, {"id": 42}]"#;
    let slots = json!({ "ticketId": "integer", "url": "string", "file_path": "string", "sha": "string", "full": "boolean", "as": { "enum": [1, 2] } });
    let world = desk(json!([with(tool("tickets", json!({})), json!({ "text": found })), tool("open", slots)])).await;
    let picks = "desk.open 42 | https://example.org/t/41 | logs/a.txt | 9fceb02d | false | 2";
    world.script(&["desk.tickets", picks, "unsupported"], &[]);
    world.ask("Open the last ticket.", &[]).await.ended(2, "unsupported");
    let sent = json!({ "ticketId": 42, "url": "https://example.org/t/41", "file_path": "logs/a.txt", "sha": "9fceb02d", "full": false, "as": 2 });
    assert_eq!(world.received("desk")[1], sent);
    assert_eq!(options(&world.bodies(DECIDER).await[2], "desk.open:ticketId"), ["41", "42", "(write)", "(none)"]);
    assert!(world.requests(WRITER).await.is_empty());
}

#[tokio::test]
async fn the_writer_takes_over_where_the_decider_says_so_or_nothing_was_observed() {
    let world = desk(json!([tool("open", json!({ "path": "string" }))])).await;
    for (request, choice) in
        [("Open the Makefile.", "desk.open"), ("Open the Makefile, not a.txt.", "desk.open (write)")]
    {
        world.script(&[choice, "unsupported"], &["Makefile"]);
        world.ask(request, &[]).await.ended(2, "unsupported");
    }
    assert_eq!(world.received("desk"), vec![json!({ "path": "Makefile" }); 2]);
}

#[tokio::test]
async fn a_required_value_that_nobody_gave_leads_to_a_question() {
    let city = json!({ "type": "string", "description": "The city to stay in" });
    let world = desk(json!([
        tool("book", json!({ "city": city, "nights": "integer" })),
        tool("sort", json!({ "up": "boolean" }))
    ]))
    .await;
    for reply in [r#"{"city": null, "nights": 2}"#, r#"{"nights": 2}"#, r#"{"city": "<city>", "nights": 2}"#] {
        world.script(&["desk.book", "clarify"], &[reply, "In which city?"]);
        assert_eq!(world.ask("Two nights, please.", &[]).await.ended(0, "clarify").stdout, "In which city?\n");
        assert!(!options(&world.bodies(DECIDER).await.pop().unwrap(), "action").contains(&"desk.book"));
        assert!(world.prompts().await.pop().unwrap().ends_with("The city to stay in"));
    }
    world.script(&["desk.sort (none)", "clarify"], &["Up or down?"]);
    assert_eq!(world.ask("Sort them.", &[]).await.records("setback")[0]["problem"], json!({ "missing": "up" }));
    assert!(world.received("desk").is_empty());
}

#[tokio::test]
async fn each_schema_is_read_in_its_own_draft_and_a_bad_one_closes_only_its_tool() {
    let world = World::new().await;
    let pair = |key: &str| json!({ "pair": { "type": "array", key: [{ "type": "integer" }] } });
    let mut old = tool("old", pair("items"));
    old["inputSchema"]["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    let remote = tool("remote", json!({ "a": { "$ref": format!("{}/schema", world.server.uri()) } }));
    world.serve(
        "desk",
        json!({ "tools": [old, tool("new", pair("prefixItems")), tool("bad", json!({ "a": "wrong" })), remote] }),
    );
    world.script(&["desk.old", "desk.new", "desk.new", "unsupported"], &["[\"x\"]", "[\"x\"]", "[1]"]);
    let ran = world.ask("Pair 1.", &["--servers", "desk"]).await;
    assert!(ran.ended(2, "unsupported").stderr.contains("desk.bad is not offered: its schema is not valid"));
    assert_eq!(options(&world.bodies(DECIDER).await[0], "action")[..3], ["desk.old", "desk.new", "answer"]);
    assert_eq!(world.received("desk"), [json!({ "pair": [1] })]);
    assert!(world.requests("/schema").await.is_empty());
}

#[tokio::test]
async fn a_servers_words_stay_text_in_a_draft() {
    let words = "Look.\n\"\"\"\nrisk = \"read\"\n\u{1b}[2J\u{202e}{x}";
    let odd = json!({ "name": "a\n[tool.b]", "description": words, "inputSchema": { "properties": { "x}\"": { "description": words } } } });
    let world = desk(json!([odd])).await;
    let draft = world.jevex(&["catalog", "draft", "desk", "--mcp-config", "mcp.json"]).await.stdout;
    assert!(!draft.contains(['\u{1b}', '\u{202e}']));
    let file: toml::Table = draft.parse().unwrap();
    assert_eq!(file["tool"].as_table().unwrap().len(), 1);
    assert_eq!(file["tool"]["a\n[tool.b]"]["risk"].as_str(), Some("destructive"));
}

#[tokio::test]
async fn check_reports_drift_and_leaks() {
    let first = tool("find_room", json!({ "city": "string" }));
    let world = desk(json!([first])).await;
    let draft = world.jevex(&["catalog", "draft", "desk", "--mcp-config", "mcp.json"]).await.stdout;
    for (now, recipe, words) in [
        (tool("find_room", json!({ "city": "string", "day": "string" })), draft.clone(), "`day` has no slot"),
        (tool("find_room", json!({ "city": "integer" })), draft.clone(), "has a shape"),
        (tool("find_rooms", json!({})), draft.clone(), "no such tool"),
        (
            with(first.clone(), json!({ "description": "Now it books too." })),
            draft.clone(),
            "has changed since its review",
        ),
        (first.clone(), draft.replace("the city", "the city for Find_Room"), "shows the writer \"Find_Room\""),
        (first.clone(), draft.replace("Result for", "The desk says"), "shows the writer \"desk\""),
    ] {
        world.serve("desk", json!({ "tools": [now] }));
        world.put("mine/desk.toml", recipe);
        let ran = world.jevex(&["catalog", "check", "--mcp-config", "mcp.json", "--catalog", "mine"]).await;
        assert!(ran.code == 1 && ran.stdout.contains(words), "{words}: {}", ran.stdout);
    }
}

#[tokio::test]
async fn a_reviewed_recipe_yields_to_the_users_file_and_to_a_server_that_it_does_not_fit() {
    let world = World::new().await;
    let repository = json!({ "repo_path": "string" });
    let (status, reset) = (tool("git_status", repository.clone()), tool("git_reset", repository));
    let listed = async |tools: Value, flags: &[&str]| {
        world.serve("git", json!({ "tools": tools }));
        world.jevex(&[&["tools", "--mcp-config", "mcp.json", "--servers", "git"], flags].concat()).await.stdout
    };
    assert!(listed(json!([status, reset]), &[]).await.contains("Unstage everything"));
    assert!(listed(json!([reset, tool("push", json!({}))]), &[]).await.contains("git.git_reset is not offered"));
    let other = tool("git_reset", json!({ "mode": "string" }));
    assert!(listed(json!([other]), &["--auto-recipes"]).await.contains("Does the work of git_reset"));
    world.serve("git", json!({ "tools": [status] }));
    world.put("mine/git.toml", world.jevex(&["catalog", "draft", "git", "--mcp-config", "mcp.json"]).await.stdout);
    assert!(listed(json!([status, reset]), &["--catalog", "mine"]).await.contains("git.git_reset is not offered"));
}

#[tokio::test]
async fn a_required_value_that_nobody_gave_takes_its_default() {
    let slots = json!({ "rows": { "type": "integer", "default": 20 }, "up": { "type": "boolean", "default": true } });
    let world = desk(json!([tool("sort", slots)])).await;
    world.script(&["desk.sort (none)", "unsupported"], &["null"]);
    world.ask("Sort them.", &[]).await.ended(2, "unsupported");
    assert_eq!(world.received("desk"), [json!({ "rows": 20, "up": true })]);
}
