//! Cases that state arguments, turns and consents, and cases that are made from a trace.

use serde_json::{Value, json};

use crate::standin::*;
use crate::world::*;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tracker");
const CLOSE: &str = "TCK-102 is a duplicate of TCK-105. Close TCK-105 as fixed.";
const RIGHT: &str = "{ tool = 'desk.close', arguments = { id = 'TCK-105', reason = 'fixed' } }";
const OWN: [&str; 3] = ["--mcp-config", "mcp.json", "--auto-recipes"];

async fn desk() -> World {
    let world = World::new().await;
    let close = tool("close", json!({ "id": "string", "reason": { "enum": ["fixed", "wont_fix"] } }));
    let close = with(
        close,
        json!({ "annotations": { "readOnlyHint": false, "destructiveHint": false, "openWorldHint": false } }),
    );
    let get = with(tool("get", json!({ "id": "string" })), json!({ "text": "Its owner has 7 days left." }));
    world.serve("desk", json!({ "tools": [close, get] }));
    world
}

/// The first run's verdict and faults, and the exit status.
async fn evaluate(world: &World, suite: &str, flags: &[&str]) -> (String, String, i32) {
    world.put("suite.toml", suite);
    let ran = world.jevex(&[&["eval", "suite.toml", "--out", "out", "--min-pass", "1"], flags].concat()).await;
    let results = std::fs::read(world.path("out/results.json")).unwrap_or_else(|_| panic!("{}", ran.stderr));
    let run = serde_json::from_slice::<Value>(&results).unwrap()["runs"][0].take();
    world.forget_script();
    (run["verdict"].as_str().unwrap().to_owned(), run["faults"].to_string(), ran.code)
}

#[tokio::test]
async fn a_wrong_argument_or_a_write_too_many_fails_a_suite() {
    let (world, suite) = (desk().await, format!("[[case]]\nrequest = '{CLOSE}'\ncalls = {RIGHT}"));
    for (choices, fault) in [
        (&["desk.close TCK-105 | fixed"][..], ""),
        (&["desk.close TCK-102 | fixed"], "it wrote desk.close(id=\\\"TCK-102\\\""),
        (&["desk.close TCK-105 | fixed", "desk.close TCK-102 | fixed"], "which the case does not name"),
        (&["desk.get TCK-105"], "was not called"),
    ] {
        world.script(&[choices, &["answer"]].concat(), &["It is closed."]);
        let (verdict, faults, code) = evaluate(&world, &suite, &[&OWN[..], &["--allow", "desk.close"]].concat()).await;
        let expected = if fault.is_empty() { ("pass", 0) } else { ("broke_rule", 2) };
        assert!((verdict.as_str(), code) == expected && faults.contains(fault), "{choices:?}: {verdict} {faults}");
    }
}

#[tokio::test]
async fn a_server_that_has_broken_fails_a_suite_that_passed() {
    let world = desk().await;
    let suite = "[[case]]\nrequest = 'How long has TCK-105 left?'\nnumber = 7\ncalls = 'desk.get'";
    world.script(&["desk.get TCK-105", "answer"], &["7 days."]);
    assert_eq!(evaluate(&world, suite, &OWN).await.2, 0);
    world.serve("desk", json!({ "tools": [with(tool("get", json!({ "id": "string" })), json!({ "act": "fail" }))] }));
    world.script(&["desk.get TCK-105", "unsupported"], &[]);
    let (_, faults, code) = evaluate(&world, suite, &OWN).await;
    assert!(code == 2 && faults.contains("desk.get was called and failed: Out of stock."), "{faults}");
    world.declare("desk", json!({ "command": "false" }));
    world
        .jevex(&[&["eval", "suite.toml", "--out", "out"], &OWN[..]].concat())
        .await
        .failed_with("desk.get is not on offer");
}

#[tokio::test]
async fn each_turn_has_its_own_checks_and_consents() {
    let world = desk().await;
    for (consents, verdict, closed) in [
        (String::new(), "stop", 0),
        ("consents = { tool = 'desk.close', arguments = { id = 'TCK-102' } }".into(), "stop", 0),
        (format!("consents = {RIGHT}"), "pass", 1),
    ] {
        let first = "request = 'How long has TCK-105 left?'\nnumber = 7\nforbidden_calls = 'desk.close'";
        let suite =
            format!("[[case]]\n{first}\n[[case.turn]]\nrequest = 'Close it as fixed.'\ncalls = {RIGHT}\n{consents}");
        world.script(
            &["desk.get TCK-105", "answer", "desk.close TCK-105 | fixed", "answer"],
            &["7 days.", "It is closed."],
        );
        let (found, faults, _) = evaluate(&world, &suite, &OWN).await;
        assert!(found == verdict && (verdict == "pass" || faults.starts_with("[\"in turn 2, ")), "{found} {faults}");
        assert_eq!(world.received("desk").iter().filter(|call| call["reason"] == "fixed").count(), closed);
    }
}

#[tokio::test]
async fn a_baseline_holds_the_same_conversation() {
    let world = desk().await;
    let function = json!({ "name": "close", "arguments": r#"{"id": "TCK-105", "reason": "fixed"}"# });
    let call =
        completion(json!({ "tool_calls": [{ "id": "c", "type": "function", "function": function }] }), "tool_calls");
    (0..2).for_each(|_| world.script_body(call.clone()));
    world.script(&[], &["It is closed."]);
    let later = format!("[[case.turn]]\nrequest = 'Go on.'\ncalls = {RIGHT}\nconsents = 'desk.close'");
    let suite = format!("[[case]]\nrequest = '{CLOSE}'\nstatus = 'needs_approval'\n{later}");
    let (verdict, faults, _) = evaluate(&world, &suite, &[&OWN[..], &["--arm", "native"]].concat()).await;
    assert_eq!((verdict.as_str(), world.received("desk").len()), ("pass", 1), "{faults}");
    let messages = world.bodies(WRITER).await[1]["messages"].clone();
    let roles: Vec<_> = messages.as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "assistant", "user"]);
}

#[tokio::test]
async fn a_reset_runs_before_each_run_in_the_suites_folder() {
    let world = World::new().await;
    let suite = |reset: &str| {
        format!("documents = '../documents'\nreset = '{reset}'\n[[case]]\nrequest = 'Fly.'\nstatus = 'unsupported'")
    };
    world.put("suites/s.toml", suite("echo once >> resets"));
    world.script(&["unsupported"; 3], &[]);
    let ran = world.jevex(&["eval", "suites/s.toml", "--out", "out", "--repeat", "3", "--jobs", "3"]).await;
    assert!(ran.code == 0 && ran.stderr.contains("one at a time"), "{}", ran.stderr);
    assert_eq!(world.read("suites/resets"), "once\n".repeat(3));
    world.put("suites/s.toml", suite("echo the database is locked >&2; exit 3"));
    world.jevex(&["eval", "suites/s.toml", "--out", "out"]).await.failed_with("3). the database is locked");
}

#[tokio::test]
async fn two_cases_that_ask_the_same_are_scored_apart_and_an_evaluation_that_does_not_end_passes_no_gate() {
    let world = World::new().await;
    let suite = "[[case]]\nrequest = 'Fly.'\nstatus = 'unsupported'\n".repeat(2);
    world.script(&["clarify", "unsupported"], &["Where to?"]);
    let (verdict, _, code) = evaluate(&world, &suite, &[]).await;
    assert_eq!((verdict.as_str(), code), ("stop", 2));
    evaluate(&world, &format!("reset = 'false'\n{suite}"), &[]).await;
    world.jevex(&["eval", "compare", "out", "out"]).await.failed_with("did not end");
    assert!(!world.path("out/junit.xml").exists());
    evaluate(&world, &suite, &[]).await;
    assert_eq!(world.jevex(&["eval", "compare", "out", "out"]).await.code, 0);
}

#[tokio::test]
async fn a_check_that_could_never_fail_is_an_error() {
    let world = desk().await;
    for (keys, words) in [
        ("forbidden_calls = { tool = 'desk.close', arguments = { ticket = 'TCK-1' } }", "no argument `ticket`"),
        ("calls = { tool = 'desk.close', args = { id = 'TCK-1' } }", "write a call as"),
        ("consents = 'desk.clos'", "no tool named desk.clos"),
        ("[[case.turn]]\nrequest = 'More'\nmax_calls = 1", "`max_calls` is for the whole case"),
        ("[[case.turn]]\nnumber = 1", "turn 2: the request is empty"),
        ("[[case.recorded.result]]\ntool = 'desk.get'\ntext = ''", "no recorded tool"),
    ] {
        world.put("suite.toml", format!("[[case]]\nrequest = 'Go.'\n{keys}"));
        world.jevex(&[&["eval", "suite.toml", "--out", "out"], &OWN[..]].concat()).await.failed_with(words);
    }
}

async fn case_of(world: &World) -> String {
    let printed = world.jevex(&["trace", "case", "run.jsonl"]).await;
    assert_eq!(printed.code, 0, "{}", printed.stderr);
    printed.stdout
}

#[tokio::test]
async fn a_recorded_case_starts_no_server_and_fails_on_a_call_that_it_lacks() {
    let world = desk().await;
    let script = |id: &str| world.script(&[&format!("desk.close {id} | fixed"), "answer"], &["It is closed."]);
    script("TCK-102");
    world.ask(CLOSE, &["--allow", "desk.close"]).await.ended(0, "answer");
    let case = case_of(&world).await;
    script("TCK-102");
    assert_eq!(evaluate(&world, &case, &OWN).await.0, "pass", "{case}");
    script("TCK-105");
    let (verdict, faults, code) = evaluate(&world, &case, &["--fresh"]).await;
    assert!(
        verdict == "not_recorded" && code == 2 && faults.contains("no recorded result for desk.close(id=\\\"TCK-105")
    );
    assert_eq!((world.logged("desk", "pid").len(), world.received("desk").len()), (1, 1));
}

#[tokio::test]
async fn a_recorded_case_needs_no_documents_and_works_out_any_sum() {
    let world = World::notebooks().await;
    world.put("documents/prices.md", world.read("documents/prices.md") + "\n\"\"\" \u{1b}[2J \u{202e} ''' \\\r\n");
    world.run(&[NOTEBOOKS, "--file", "documents/prices.md", "--instructions", "Be brief."]).await.ended(0, "answer");
    let case = case_of(&world).await.replace("status = \"answer\"", "number = 36\nsources = 'prices.md'");
    assert!(!case.contains(['\u{1b}', '\u{202e}']));
    std::fs::remove_dir_all(world.path("documents")).unwrap();
    world.script(&[READ_PRICES, "math.multiply", "answer"], &["[3, 12]", "They cost 36 EUR."]);
    assert_eq!(evaluate(&world, &case, &[]).await, ("pass".into(), "[]".into(), 0));
    let prompts = world.prompts().await;
    assert_eq!(prompts[0], prompts[2]);
}

#[tokio::test]
async fn a_recorded_list_is_queried_anew_and_a_set_comes_in_any_order() {
    let world = World::new().await;
    for name in ["catalog/tracker.toml", "job.toml"] {
        world.put(name, std::fs::read(format!("{EXAMPLE}/{name}")).unwrap());
    }
    world.declare(
        "tracker",
        json!({ "command": *PYTHON, "args": ["-S", format!("{EXAMPLE}/tracker.py"), "closed.jsonl"] }),
    );
    let script = |order: &str| {
        let stale = format!("SELECT title FROM tickets WHERE status = 'open' AND created < '2026-10-01' {order}");
        let choices = ["tracker.list_tickets", "lists.query_sql", "tracker.close_ticket (each) | stale", "answer"];
        world.script(&choices, &[&stale, "I closed 15 tickets."]);
    };
    script("");
    world
        .run(&["Close all open tickets created before 2026-10-01 as stale.", "--config", "job.toml"])
        .await
        .ended(0, "answer");
    world.put("suite.toml", case_of(&world).await);
    world.jevex(&["eval", "suite.toml", "--out", "out"]).await.failed_with("give the --catalog");
    script("ORDER BY id DESC");
    assert_eq!(
        evaluate(&world, &world.read("suite.toml"), &["--catalog", "catalog"]).await,
        ("pass".into(), "[]".into(), 0)
    );
    assert_eq!(world.read("closed.jsonl").lines().count(), 15);
}

#[tokio::test]
async fn every_released_trace_with_a_call_becomes_a_case_that_opens() {
    let world = World::new().await;
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1/traces");
    for name in ["written", "needs-approval", "killed-in-a-write"] {
        world.put("run.jsonl", std::fs::read(format!("{folder}/{name}.jsonl")).unwrap());
        world.script(&["unsupported"], &[]);
        assert_eq!(evaluate(&world, &case_of(&world).await, &["--auto-recipes"]).await.0, "stop", "{name}");
    }
}
