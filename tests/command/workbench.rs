//! `jevex catalog try`, `catalog draft --update`, and the manual's walk from a new server to a gate.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use wiremock::{Mock, Request, ResponseTemplate, matchers};

use crate::standin::*;
use crate::world::*;

const PLACE: [&str; 4] = ["--mcp-config", "mcp.json", "--catalog", "catalog"];
const FILE: &str = "catalog/shop.toml";

fn stock() -> Value {
    with(tool("stock", json!({ "item": "string" })), json!({ "text": "There are 14 lamps." }))
}

fn order(arguments: Value) -> Value {
    let claims = json!({ "readOnlyHint": false, "destructiveHint": false, "openWorldHint": false });
    with(tool("order", arguments), json!({ "annotations": claims }))
}

fn usual_order() -> Value {
    order(json!({ "item": "string", "speed": { "enum": ["slow", "fast"] }, "note?": "string" }))
}

async fn shop(tools: Value) -> World {
    let world = World::new().await;
    world.serve("shop", json!({ "tools": tools }));
    world.put(FILE, world.jevex(&["catalog", "draft", "shop", "--mcp-config", "mcp.json"]).await.stdout);
    world
}

impl World {
    async fn catalog(&self, arguments: &[&str]) -> Ran {
        self.jevex(&[&["catalog"], arguments, &PLACE].concat()).await
    }

    #[track_caller]
    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old}:\n{text}");
        self.put(name, text.replacen(old, new, 1));
    }
}

#[tokio::test]
async fn trying_shows_what_a_real_run_sends_to_each_model_and_uses_none() {
    let world = shop(json!([stock()])).await;
    let request = "How many lamps are in stock?";
    let preview = world.catalog(&["try", "stock", request]).await;
    assert!(
        preview.code == 0 && preview.stdout.contains("add --arg item=VALUE"),
        "{}{}",
        preview.stdout,
        preview.stderr
    );
    assert!(preview.stdout.contains("> shop.stock: Does the work of stock.") && world.received("shop").is_empty());

    let tried = world.catalog(&["try", "shop.stock", request, "--arg", "item=lamps"]).await;
    assert_eq!((tried.code, world.received("shop")), (0, vec![json!({ "item": "lamps" })]), "{}", tried.stdout);
    assert!(world.server.received_requests().await.unwrap().is_empty());

    world.script(&["shop.stock", "answer"], &["lamps", "There are 14."]);
    world.run(&[&[request], &PLACE[..]].concat()).await.ended(0, "answer");
    let prompts = world.prompts().await;
    assert_eq!(prompts.len(), 2);
    for line in prompts.iter().flat_map(|prompt| prompt.lines()) {
        assert!(tried.stdout.contains(line), "{line}\n{}", tried.stdout);
    }
}

#[tokio::test]
async fn a_tried_write_is_under_the_policy_and_is_traced() {
    let world = shop(json!([usual_order()])).await;
    let attempt = async |flags: &[&str]| {
        world.catalog(&[&["try", "order", "--arg", "item=lamp", "--arg", "speed=fast"], flags].concat()).await
    };
    for (flags, words) in [
        (&[][..], "is not allowed to run unattended"),
        (&["--allow", "shop.order", "--dry-run"], "this is a dry run"),
        (&["Order a desk, fast.", "--allow", "shop.order"], "`item` holds a value that is not in your request"),
    ] {
        let ran = attempt(flags).await;
        assert!(ran.code == 2 && ran.stdout.contains(words), "{flags:?}: {}{}", ran.stdout, ran.stderr);
    }
    attempt(&["--deny", "shop.order"]).await.failed_with("a denial matches it");
    attempt(&["--arg", "colour=red"]).await.failed_with("It has these: item, speed, note");
    let unknown =
        world.catalog(&["try", "order", "--arg", "item=lamp", "--arg", "speed=warp", "--allow", "shop.order"]).await;
    assert!(unknown.code == 2 && unknown.stdout.contains("not offered warp for `speed`"), "{}", unknown.stdout);
    assert!(world.received("shop").is_empty());

    assert_eq!(attempt(&["--allow", "shop.order"]).await.code, 0);
    assert_eq!(world.received("shop"), [json!({ "item": "lamp", "speed": "fast" })]);
    assert!(world.jevex(&["trace", "list"]).await.stdout.contains("made     shop.order"));
}

#[tokio::test]
async fn a_write_is_held_from_a_change_of_its_tool_until_its_recipe_is_updated() {
    let world = shop(json!([stock(), usual_order()])).await;
    let changed = order(json!({ "item": "string", "speed": { "enum": ["slow", "fast", "drone"] }, "note?": "string" }));
    world.serve("shop", json!({ "tools": [with(stock(), json!({ "description": "New." })), changed] }));
    let run = async || {
        world.script(&["shop.stock", "shop.order fast", "answer"], &["lamp", r#"{"item": "lamp"}"#, "It is ordered."]);
        let ran = world.run(&[&["Order a lamp, fast.", "--allow", "shop.order"], &PLACE[..]].concat()).await;
        world.forget_script();
        ran
    };
    let held = run().await;
    assert!(
        held.ended(2, "needs_approval").stdout.contains("the tool has changed") && held.stderr.contains("--update")
    );
    assert_eq!((held.results().len(), world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await.code), (1, 0));
    let update = world.catalog(&["draft", "shop", "--update"]).await;
    assert!(
        update.stdout.contains("order has changed") && update.stdout.contains("+          \"drone\""),
        "{}",
        update.stdout
    );
    assert_eq!((run().await.code, world.catalog(&["check"]).await.code), (0, 0));
}

#[tokio::test]
async fn an_update_keeps_every_edit_and_never_loosens_a_recipe() {
    let [old, closed] = ["old", "closed"].map(|name| tool(name, json!({})));
    let world = shop(json!([stock(), usual_order(), old, closed])).await;
    world.edit(
        FILE,
        "description = \"Does the work of order.\"",
        "# Agreed with sales.\ndescription = 'Buy it.' # short",
    );
    world.edit(FILE, "\"Does the work of old.\"", "'My own words.' # why");
    let text = world.read(FILE);
    world.edit(FILE, &text[text.find("# closed:").unwrap()..text.find("[definitions]").unwrap()], "# The end.\n");
    std::fs::set_permissions(world.path(FILE), PermissionsExt::from_mode(0o664)).unwrap();
    let edited = world.read(FILE);
    assert!(world.catalog(&["draft", "shop", "--update"]).await.stdout.contains("is up to date"));
    assert_eq!(world.read(FILE), edited);

    let now_a_read =
        with(tool("order", json!({ "item": "string", "count": "integer" })), json!({ "description": "Other." }));
    let now_a_write = with(stock(), json!({ "description": "Counts.", "annotations": { "readOnlyHint": false } }));
    world.serve("shop", json!({ "tools": [now_a_write, now_a_read, closed, tool("fresh", json!({}))] }));
    let update = world.catalog(&["draft", "shop", "--update"]).await;
    assert!(update.stdout.contains("Your own `description` of order is kept"), "{}{}", update.stdout, update.stderr);
    let text = world.read(FILE);
    for kept in
        ["# Agreed with sales.\ndescription = 'Buy it.' # short", "# description = 'My own words.' # why", "# The end."]
    {
        assert!(text.contains(kept), "{kept}: {text}");
    }
    let tools = json!(text.parse::<toml::Table>().unwrap()["tool"]);
    let keys = |table: &Value| table.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    assert_eq!(
        [keys(&tools), keys(&tools["order"]["slot"])].map(|it| it.len()),
        ["stock order fresh".len(), "item count".len()]
    );
    assert_eq!(
        [&tools["order"]["risk"], &tools["stock"]["risk"], &tools["stock"]["description"]],
        ["write", "destructive", "Counts."]
    );
    assert_eq!(world.path(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o664);
    assert_eq!(world.catalog(&["check"]).await.code, 0);
    assert!(world.catalog(&["draft", "shop", "--update"]).await.stdout.contains("is up to date"));
}

#[tokio::test]
async fn an_update_heeds_a_first_claim_and_undoes_no_removal() {
    let silent = with(tool("purge", json!({})), json!({ "annotations": {} }));
    let world = shop(json!([silent, stock(), tool("closed", json!({}))])).await;
    world.edit(FILE, "risk = \"destructive\"\nopen_world = true", "risk = 'write'\nopen_world = false");
    let text = world.read(FILE);
    world.edit(FILE, &text[text.find("# closed:").unwrap()..text.find("[definitions]").unwrap()], "");
    world.edit(FILE, text.lines().filter(|line| line.starts_with("reviewed")).nth(1).unwrap(), "");
    world.put(FILE, world.read(FILE).replace('\n', "\r\n"));
    world.put(
        "catalog/z.toml",
        "server = 'shop'\ntool.fresh = { description = 'Mine.', caption = 'Mine', risk = 'read' }",
    );
    let frank = with(silent, json!({ "annotations": { "destructiveHint": true, "openWorldHint": true } }));
    let mut tools = vec![frank, with(stock(), json!({ "description": "As of noon." })), tool("fresh", json!({}))];
    for _ in 0..2 {
        world.serve("shop", json!({ "tools": tools }));
        let update = world.catalog(&["draft", "shop", "--update=catalog/shop.toml"]).await;
        assert_eq!(update.code, 0, "{}", update.stderr);
        tools.push(tool("closed", json!({})));
    }
    let text = world.read(FILE);
    let recipes = json!(text.parse::<toml::Table>().unwrap()["tool"]);
    assert_eq!((&recipes["purge"]["risk"], &recipes["purge"]["open_world"]), (&json!("destructive"), &json!(true)));
    assert!(
        [&recipes["closed"], &recipes["fresh"], &recipes["stock"]["reviewed"]].iter().all(|it| it.is_null()),
        "{text}"
    );
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
}

#[tokio::test]
async fn a_file_without_definitions_gets_the_slots_that_it_needs_and_no_new_tool() {
    let world = shop(json!([usual_order()])).await;
    world.put(FILE, world.read(FILE).split("[tool.order.slot.note]").next().unwrap());
    world.serve(
        "shop",
        json!({ "tools": [order(json!({ "item": "string", "count": "integer", "note?": "string" })), stock()] }),
    );
    let update = world.catalog(&["draft", "shop", "--update"]).await;
    assert!(update.stdout.contains("stock has no recipe, and stays closed"), "{}{}", update.stdout, update.stderr);
    let listed = world.jevex(&[&["tools", "--servers", "shop"], &PLACE[..]].concat()).await.stdout;
    assert_eq!(
        ["item:", "count:", "speed:", "note:", "shop.stock is not"].map(|it| listed.contains(it)),
        [true, true, false, false, true]
    );
}

/// From now on the decider opens with the first action whose description holds `word`.
async fn decide_by(world: &World, word: &'static str) {
    let is_opening = |request: &Request| {
        let body: Value = request.body_json().unwrap();
        !body["questions"]["action"].is_null() && !body["state"].to_string().contains("\"shop.")
    };
    let respond = move |request: &Request| {
        let options = request.body_json::<Value>().unwrap()["questions"]["action"]["criteria"].take();
        let options = options.as_object().unwrap();
        let choice = options.iter().find(|(_, about)| about.to_string().contains(word)).unwrap().0;
        let probabilities: Value = options.keys().map(|key| (key, u8::from(key == choice))).collect();
        let action = json!({ "type": "choice", "choice": choice, "probabilities": probabilities });
        ResponseTemplate::new(200).set_body_json(json!({ "answers": { "action": action } }))
    };
    Mock::given(matchers::path(DECIDER))
        .and(is_opening)
        .respond_with(respond)
        .with_priority(1)
        .mount(&world.server)
        .await;
}

#[tokio::test]
async fn a_bad_run_becomes_a_case_a_mended_recipe_wins_it_and_a_worse_catalog_fails_the_gate() {
    let incoming = json!({ "description": "The stock that is on its way.", "text": "There are 3 lamps." });
    let world = shop(json!([with(tool("incoming", json!({ "item": "string" })), incoming), stock()])).await;
    assert_eq!(world.catalog(&["try", "shop.stock", "--arg", "item=lamps"]).await.code, 0);
    decide_by(&world, "stock").await;
    let count =
        |prompt: &str| prompt.split_once("There are ").map(|(_, rest)| rest.split('.').next().unwrap().to_owned());
    world.write_with(move |prompt| count(prompt).unwrap_or("lamps".into())).await;
    world.script(&["answer"; 4], &[]);
    let bad = world.run(&[&["How many lamps are in stock?"], &PLACE[..]].concat()).await;
    assert!(bad.ended(0, "answer").stdout.starts_with("3 lamps"), "{}{}", bad.stdout, bad.stderr);

    world.put("suite.toml", world.jevex(&["trace", "case", "run.jsonl"]).await.stdout);
    world.edit("suite.toml", "calls = [\n    \"shop.incoming\",\n]", "calls = 'shop.stock'\nnumber = 14");
    world.put(
        "suite.toml",
        world.read("suite.toml") + "\n[[case.recorded.result]]\ntool = 'shop.stock'\ntext = 'There are 14 lamps.'",
    );
    std::fs::remove_file(world.path("mcp.json")).unwrap();
    let evaluate = async |out| {
        world.jevex(&["eval", "suite.toml", "--catalog", "catalog", "--out", out, "--min-pass", "1"]).await.code
    };
    assert_eq!(evaluate("before").await, 2);

    let drafted = world.read(FILE);
    world.edit(FILE, "The stock that is on its way.", "Deliveries that have not come yet.");
    assert_eq!(evaluate("after").await, 0);
    let gain = world.jevex(&["eval", "compare", "before", "after"]).await;
    assert!(
        gain.code == 0 && gain.stdout.contains("how-many-lamps-are-in-stock: from wrong answer to pass"),
        "{}",
        gain.stdout
    );

    world.put(FILE, drafted);
    assert_eq!((evaluate("worse").await, world.jevex(&["eval", "compare", "after", "worse"]).await.code), (2, 2));
}
