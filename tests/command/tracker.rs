//! Lists and sets, on the example tracker and on stand-ins.

use serde_json::{Value, json};

use crate::standin::*;
use crate::world::*;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tracker");
const CLOSE_STALE: &str = "Close all open tickets created before 2026-10-01 as stale.";
const STALE: &str = r#"SELECT "title" FROM "tickets" WHERE "status" = 'open' AND "created" < '2026-10-01'"#;
const FINDING: [&str; 2] = ["tracker.list_tickets", "lists.query_sql"];
const CLOSING: &str = "tracker.close_ticket (each) | stale";
const ASKED: [&str; 4] = ["--mcp-config", "mcp.json", "--catalog", "catalog"];
const JOB: [&str; 2] = ["--config", "job.toml"];

async fn tracker() -> World {
    let world = World::new().await;
    for name in ["catalog/tracker.toml", "job.toml"] {
        world.put(name, std::fs::read(format!("{EXAMPLE}/{name}")).unwrap());
    }
    world.declare(
        "tracker",
        json!({ "command": *PYTHON, "args": ["-S", format!("{EXAMPLE}/tracker.py"), "closed.jsonl"] }),
    );
    world
}

async fn closing_stale() -> World {
    let world = tracker().await;
    world.script(&[FINDING[0], FINDING[1], CLOSING, "answer"], &[STALE, "I closed 15 tickets."]);
    world
}

fn closed(world: &World) -> Vec<String> {
    let lines = std::fs::read_to_string(world.path("closed.jsonl")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["id"].as_str().unwrap().to_owned()).collect()
}

fn stale() -> Vec<String> {
    (0..40).filter(|n| n % 8 != 3 && n * 7 % 40 < 17).map(|n| format!("TCK-{}", 101 + n)).collect()
}

#[tokio::test]
async fn a_list_is_counted_over_all_of_its_pages() {
    let world = tracker().await;
    let count = r#"SELECT COUNT(*) FROM "tickets" WHERE "status" = 'open'"#;
    world.script(&[FINDING[0], FINDING[1], "answer"], &[count, "There are 35 open tickets."]);
    let ran = world.run(&[&["How many open tickets are there?"], &ASKED[..]].concat()).await;
    assert!(ran.ended(0, "answer").stdout.contains("Sources: tickets"), "{}", ran.stdout);
    assert!(ran.results()[0].starts_with("Table tickets, 40 rows:") && ran.results()[1].contains("35"));
    assert_eq!(world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await.code, 0);
}

#[tokio::test]
async fn a_held_set_names_each_item_and_prints_settings_that_let_it_run() {
    let world = closing_stale().await;
    let held = world.run(&[&[CLOSE_STALE], &ASKED[..]].concat()).await;
    held.ended(2, "needs_approval");
    assert!(held.stdout.contains("OUTSIDE  id = \"TCK-101\"  Printer is slow") && closed(&world).is_empty());
    assert_eq!(held.writes(), Vec::from_iter(stale().iter().map(|id| format!("held {id}"))));

    world.put("printed.toml", held.records("consent")[0]["settings"].as_str().unwrap());
    let resumed = world.jevex(&[&["resume", "run.jsonl", "--config", "printed.toml"], &ASKED[..]].concat()).await;
    assert_eq!((resumed.ended(0, "answer").writes().len(), closed(&world)), (15, stale()));
    assert!(resumed.writes().iter().all(|write| write.starts_with("made")));
}

#[tokio::test]
async fn a_job_closes_the_set_in_few_model_calls_and_a_dry_run_shows_it_whole() {
    let world = closing_stale().await;
    let dry = world.run(&[&[CLOSE_STALE, "--dry-run"], &JOB[..]].concat()).await;
    assert!(stale().iter().all(|id| dry.ended(2, "needs_approval").stdout.contains(id)) && closed(&world).is_empty());

    let world = closing_stale().await;
    let ran = world.run(&[&[CLOSE_STALE], &JOB[..]].concat()).await;
    assert_eq!((ran.ended(0, "answer").records("asking").len(), closed(&world)), (0, stale()));
    assert!(ran.records("decider_call").len() + ran.records("writer_call").len() <= 10);
    assert_eq!(world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await.code, 0);
    assert!(!world.prompts().await.concat().contains("close_ticket"));
}

#[tokio::test]
async fn a_person_is_asked_once_for_a_set() {
    for (key, code, made) in [("y\n", 0, stale()), ("n\n", 2, Vec::new())] {
        let (world, keys) = (closing_stale().await, json!([["Run them? [y/N] ", key]]).to_string());
        let mut typist = world.program(&PYTHON);
        typist.args([TYPIST, &keys, env!("CARGO_BIN_EXE_jevex"), CLOSE_STALE, "--trace", "run.jsonl"]).args(ASKED);
        let ran = world.ran(typist.output().await.unwrap());
        assert_eq!((ran.code, ran.records("asking").len(), closed(&world)), (code, 1, made), "{}", ran.stdout);
        assert_eq!(ran.writes().len(), 15);
    }
}

#[tokio::test]
async fn a_crash_anywhere_in_a_set_resumes_with_no_item_sent_twice() {
    let world = closing_stale().await;
    let whole = world.run(&[&[CLOSE_STALE], &JOB[..]].concat()).await.trace;
    let sendings: Vec<_> = (0..whole.len()).filter(|at| whole[*at]["kind"] == "sending").collect();
    let cuts = [sendings[0], sendings[0] + 1, sendings[1], sendings[7] + 1, sendings[14] + 1, sendings[14] + 2];
    for (cut, again) in cuts.into_iter().map(|cut| (cut, false)).chain([(sendings[3] + 1, true), (sendings[3], true)]) {
        let (mut kept, mut sent) = (whole[..cut].to_vec(), Vec::new());
        for round in 0..=usize::from(again) {
            world.put("run.jsonl", kept.iter().map(|record| format!("{record}\n")).collect::<String>());
            world.put("closed.jsonl", "");
            world.forget_script();
            world.script(&["answer"], &["I closed them."]);
            let ran = world.jevex(&[&["resume", "run.jsonl"], &JOB[..]].concat()).await;
            let ids =
                kept.iter().filter(|it| it["kind"] == "sending").map(|it| it["arguments"]["id"].as_str().unwrap());
            sent = ids.map(str::to_owned).chain(closed(&world)).collect();
            let is_in_doubt = whole[cut - 1]["kind"] == "sending" || round > 0;
            ran.ended(if is_in_doubt { 2 } else { 0 }, if is_in_doubt { "unfinished" } else { "answer" });
            assert_eq!(ran.writes().len(), 15, "cut at {cut}: {:?}", ran.writes());
            // The second crash comes while the ninth item is on its way.
            let ninth = ran.trace.iter().position(|it| it["kind"] == "sending" && it["arguments"]["id"] == stale()[8]);
            kept = ran.trace[..=ninth.unwrap()].to_vec();
        }
        assert_eq!(sent, stale(), "cut at {cut}");
    }
}

#[tokio::test]
async fn a_set_stops_when_call_after_call_fails_and_the_run_is_unfinished() {
    let world = tracker().await;
    let all = r#"SELECT "id" FROM "tickets" ORDER BY "status""#;
    world.script(&[FINDING[0], FINDING[1], CLOSING, "answer"], &[all]);
    let ran = world.run(&[&["Close every ticket as stale."], &JOB[..]].concat()).await;
    let writes = ran.ended(2, "unfinished").writes();
    assert_eq!(writes[..4], ["failed TCK-104", "failed TCK-112", "failed TCK-120", "held TCK-128"]);
    assert_eq!(writes.len(), 40);
}

/// Applies a write that behaves as `closing` says to each of these records.
async fn close_each(records: Value, closing: Value, then: &[&str]) -> (Ran, Vec<Value>) {
    let world = World::new().await;
    let close = with(tool("close", json!({ "id": "string" })), json!({ "annotations": { "readOnlyHint": false } }));
    world.serve("desk", json!({ "tools": [with(tool("list", json!({})), json!({ "text": records.to_string() })), with(close, closing)] }));
    let recipes = "server = 'desk'\n\
        tool.list = { description = 'List.', caption = 'All', risk = 'read', list = { name = 't', id = 'id' } }\n\
        [tool.close]\ndescription = 'Close.'\ncaption = 'Outcome'\nrisk = 'write'\neach = { list = 't', arguments.id = 'id' }\n\
        slot.id = { kind = 'choice', question = 'Which?', from = 'ids' }";
    world.put("catalog/desk.toml", recipes);
    world.put(
        "job.toml",
        "allow = ['desk.close']\nrule = [{ tool = 'desk.close', argument = 'id', from = 'desk.list', field = 'id' }]",
    );
    world.script(
        &[&["desk.list", "lists.query_sql", "desk.close (each)"], then, &["answer"]].concat(),
        &["SELECT id FROM t", "Closed."],
    );
    let ran = world.run(&[&["Close them all.", "--server-timeout", "3"], &JOB[..], &ASKED].concat()).await;
    (ran, world.received("desk")[1..].iter().map(|call| call["id"].clone()).collect())
}

#[tokio::test]
async fn every_record_is_a_row_though_it_looks_like_a_total_or_a_remark() {
    let records = json!([
        { "id": "T-0" }, { "id": "T-1", "title": "Printer", "hours": 2 }, { "id": "T-2", "title": "Wifi", "hours": 3 },
        { "id": "T-3", "title": "Total outage", "hours": 5 }, { "id": "T-4" },
    ]);
    let (ran, sent) = close_each(records, json!({}), &[]).await;
    assert_eq!((ran.code, json!(sent)), (0, json!(["T-0", "T-1", "T-2", "T-3", "T-4"])), "{}", ran.stderr);
}

#[tokio::test]
async fn a_set_that_ends_early_leaves_the_run_unfinished_even_if_its_failures_are_made_good() {
    let records = Value::from_iter((1..=4).map(|n| json!({ "id": format!("T-{n}"), "title": "Wifi" })));
    let (ran, sent) = close_each(records.clone(), json!({ "act": "die" }), &[]).await;
    assert_eq!(
        (ran.ended(2, "unfinished").writes().join(", "), sent.len()),
        ("unknown T-1, held T-2, held T-3, held T-4".into(), 1)
    );
    let retries = ["desk.close T-1 | (one)", "desk.close T-2 | (one)", "desk.close T-3 | (one)"];
    let (ran, _) = close_each(records, json!({ "fails_first": 3 }), &retries).await;
    assert!(ran.ended(2, "unfinished").stdout.contains("T-4\") was not sent"), "{}", ran.stdout);
}

#[tokio::test]
async fn only_a_plain_choice_of_rows_makes_a_set_and_a_write_outdates_the_list() {
    let world = tracker().await;
    let (one, kinds) = ("tracker.close_ticket TCK-102 | fixed", r#"SELECT DISTINCT "status" FROM "tickets""#);
    world.script(&[FINDING[0], FINDING[1], one, "answer"], &[kinds, "Done."]);
    world.run(&[&["Close TCK-102 as fixed."], &JOB[..]].concat()).await.ended(0, "answer");
    let asked = world.bodies(DECIDER).await;
    assert!(asked.iter().all(|body| options(body, "tracker.close_ticket:for rows").is_empty()));
    let offered = asked.iter().map(|body| options(body, "action")).filter(|all| !all.is_empty());
    assert_eq!(Vec::from_iter(offered.map(|all| all.contains(&"lists.query_sql"))), [false, true, true, false]);
}

/// Runs one read, which replies with each of `pages` in turn, under a recipe with these further `keys`.
async fn read(keys: &str, pages: &[Value]) -> (Ran, Vec<Value>) {
    let (world, arguments) = (World::new().await, json!({ "at?": {} }));
    let texts: Vec<_> = pages.iter().map(Value::to_string).collect();
    world.serve("shop", json!({ "tools": [with(tool("stock", arguments), json!({ "texts": texts }))] }));
    let recipe = "server = 'shop'\n[tool.stock]\ndescription = 'Stock.'\ncaption = 'Stock'\nrisk = 'read'\n";
    world.put("catalog/shop.toml", format!("{recipe}{keys}"));
    world.script(&["shop.stock", "answer"], &["There are lamps."]);
    (world.run(&[&["What is in stock?"], &ASKED[..]].concat()).await, world.received("shop"))
}

#[tokio::test]
async fn pages_follow_by_number_or_offset_and_a_list_is_whole_or_an_error() {
    let page = |ids: &[u8]| Value::from_iter(ids.iter().map(|id| json!({ "id": id, "of": { "kind": "lamps" } })));
    let pages = [page(&[1, 2]), page(&[2, 3]), page(&[])];
    let from_one = [&pages[..1], &pages].concat();
    for (key, pages, sent) in
        [("page", &pages[..], &[1, 2][..]), ("page", &from_one, &[1, 2, 3]), ("offset", &pages, &[2, 4])]
    {
        let (ran, calls) = read(&format!("list = {{ name = 'stock', id = 'id', {key} = 'at' }}"), pages).await;
        assert!(ran.results()[0].contains("3 rows") && ran.results()[0].contains("of.kind"), "{:?}", ran.results());
        assert_eq!(calls, Vec::from_iter([json!({})].into_iter().chain(sent.iter().map(|at| json!({ "at": at })))));
    }
    let endless = [json!({ "items": page(&[1]), "next_cursor": "b" })];
    for (keys, pages, cause) in [
        ("page = 'at', max_pages = 1", &pages[..], "more than 1 pages"),
        ("cursor = 'at', next = 'next_cursor'", &endless, "repeats an earlier one"),
        ("cursor = 'at', next = 'slip'", &endless, "it has more pages"),
        ("records = 'slip'", &endless, "no list of records"),
        ("id = 'id'", &[json!({ "id": "board", "cards": page(&[1, 2]) })], "name them with `records`"),
        ("title = 'name'", &[json!({ "name": "lamps", "labels": [] })], "name them with `records`"),
    ] {
        let (ran, _) = read(&format!("list = {{ name = 'stock', {keys} }}"), pages).await;
        assert!(ran.records("observation")[0]["error"].as_str().unwrap().contains(cause), "{:?}", ran.results());
    }
    let (ran, _) = read("", &endless).await;
    assert!(ran.stdout.contains("read only some of the pages"), "{}", ran.stdout);
}

#[tokio::test]
async fn a_read_is_repeated_until_its_job_ends() {
    let states = ["queued", "Running", "done"].map(|state| json!({ "job": { "state": state }, "of": "lamps" }));
    let wait = "wait = { field = 'job.state', while = ['queued', 'running'], seconds = 0.05";
    let (ran, calls) = read(&format!("{wait} }}"), &states).await;
    assert!(calls.len() == 3 && ran.ended(0, "answer").results()[0].contains("done"));
    let (ran, _) = read(&format!("{wait}, max_seconds = 0.1 }}"), &states[..1]).await;
    assert!(ran.results()[0].starts_with("It has not ended"));
}
