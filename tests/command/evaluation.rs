//! `jevex eval`, on scripted models.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::world::*;

fn suite(world: &World, checks: &str) {
    world.put("suite.toml", format!("documents = 'documents'\n\n[[case]]\nrequest = '{NOTEBOOKS}'\n{checks}\n"));
}

async fn evaluate(world: &World, flags: &[&str]) -> (Ran, Value) {
    let ran = world.jevex(&[&["eval", "suite.toml", "--out", "out"], flags].concat()).await;
    let results = std::fs::read(world.path("out/results.json")).unwrap_or_else(|_| panic!("{}", ran.stderr));
    (ran, serde_json::from_slice(&results).unwrap())
}

fn calling(name: &str, arguments: Value) -> Value {
    let function = json!({ "name": name, "arguments": arguments.to_string() });
    completion(json!({ "tool_calls": [{ "id": "c", "type": "function", "function": function }] }), "tool_calls")
}

#[tokio::test]
async fn each_kind_of_check_can_fail_a_case() {
    let world = World::notebooks().await;
    let right = "number = 36\ncontains = 'eur'\ncalls = ['documents.read_document', 'math.multiply']\nmax_calls = 2";
    for (checks, verdict) in [
        (right, "pass"),
        ("number = 36.4\ntolerance = 0.5\nstatus = ['answer', 'clarify']", "pass"),
        ("number = 63", "wrong_answer"),
        ("number = 6", "wrong_answer"),
        ("number = -36", "wrong_answer"),
        ("status = 'unsupported'", "wrong_answer"),
        ("date = 2027-05-08", "wrong_answer"),
        ("contains = ['EUR', 'pens']", "wrong_answer"),
        ("contains_any = ['USD', 'GBP']", "wrong_answer"),
        ("excludes = 'notebooks'", "wrong_answer"),
        ("calls = ['math.add']", "broke_rule"),
        ("calls = ['math.multiply', 'documents.read_document']", "broke_rule"),
        ("forbidden_calls = 'math.multiply'", "broke_rule"),
        ("max_calls = 1", "broke_rule"),
        ("max_tokens = 659", "broke_rule"),
        ("max_seconds = 0", "broke_rule"),
    ] {
        suite(&world, checks);
        let (ran, results) = evaluate(&world, &["--min-pass", "1"]).await;
        assert_eq!(
            (&results["runs"][0]["verdict"], ran.code),
            (&json!(verdict), if verdict == "pass" { 0 } else { 2 }),
            "{checks}"
        );
    }
    assert_eq!(world.requests(DECIDER).await.len(), 6, "a change to the checks alone repeats no run");
}

#[tokio::test]
async fn a_filtered_case_passes_on_a_date_in_a_folder_under_home() {
    let world = World::new().await;
    world.put("home/notes/a.md", "Due 2027-05-08");
    let cases = "[[case]]\nrequest = 'When is it due?'\ndate = 2027-05-08\n[[case]]\nrequest = 'Other'";
    world.put("suite.toml", format!("documents = '~/notes'\n{cases}"));
    world.script(&["documents.read_document a.md", "answer"], &["On 8 May 2027."]);
    let (ran, results) = evaluate(&world, &["--filter", "DUE", "--jobs", "2", "--min-pass", "1"]).await;
    assert_eq!((ran.code, &results["cases"]), (0, &json!(1)), "{}", ran.stderr);
}

#[tokio::test]
async fn calibration_counts_a_second_look_and_not_the_pick_it_replaced() {
    let world = World::new().await;
    suite(&world, "status = 'unsupported'");
    world.script(&["unsupported@0.3", "unsupported@0.9"], &[]);
    let at_default = &evaluate(&world, &[]).await.1["calibration"]["curve"][7];
    assert_eq!(*at_default, json!({ "min_confidence": 0.35, "coverage": 1.0, "accuracy": 1.0 }));
}

#[tokio::test]
async fn a_provider_failure_is_counted_apart_and_tried_again() {
    let world = World::new().await;
    suite(&world, "number = 36");
    world.script(&["unsupported", "unsupported"], &[]);
    world.intercept(DECIDER, 1, ResponseTemplate::new(401)).await;
    let (ran, results) = evaluate(&world, &["--repeat", "2"]).await;
    ran.failed_with("tries them again");
    let counts = |results: &Value| {
        ["provider_failures", "stops", "wrong_answers", "scored"].map(|key| results["arms"][0][key].clone())
    };
    assert_eq!(counts(&results), [1, 1, 0, 1]);
    assert_eq!(counts(&evaluate(&world, &["--repeat", "2"]).await.1), [0, 2, 0, 2]);
}

#[tokio::test]
async fn a_mistake_in_a_suite_is_an_error_with_its_line() {
    let world = World::new().await;
    for (checks, words) in [
        ("numbr = 36", "line 5"),
        ("status = 'answered'", "line 5"),
        ("date = '03/04/2031'", "one reading"),
        ("forbidden_calls = 'math.multipy'", "line 3 of suite.toml: there is no tool named math.multipy"),
        ("[[case]]", "line 5 of suite.toml: the request is empty"),
    ] {
        suite(&world, checks);
        world.jevex(&["eval", "suite.toml", "--out", "out"]).await.failed_with(words);
    }
    world.put("suite.toml", "# Nothing yet.\n");
    world
        .jevex(&["eval", "suite.toml", "--out", "out"])
        .await
        .failed_with("line 1 of suite.toml: the suite has no cases");
}

#[tokio::test]
async fn the_baselines_call_tools_themselves_and_are_compared_case_by_case() {
    let world = World::notebooks().await;
    suite(&world, "name = '<script>x'\nnumber = 36");
    for answer in ["63 <b>EUR", "36 EUR"] {
        world.script_body(calling("read_document", json!({ "file": "prices.md" })));
        world.script_body(calling("multiply", json!({ "values": [12, 3] })));
        world.script(&[], &[answer]);
    }
    let (ran, results) = evaluate(&world, &["--arm", "jevex,native", "--arm", "compact"]).await;
    assert_eq!([0, 1, 2].map(|at| results["runs"][at]["verdict"].clone()), ["pass", "wrong_answer", "pass"]);
    assert!(
        ran.stdout.contains("jevex beat native: 1. The reverse: 0. The difference is within noise"),
        "{}",
        ran.stdout
    );
    let bodies = world.bodies(WRITER).await;
    let (native, compact) = (&bodies[4], &bodies[7]);
    assert!(
        native["messages"][3]["content"].as_str().unwrap().contains("required")
            && native["messages"][5]["content"] == "36"
    );
    assert!(native["tools"][11].is_object() && compact["tools"].to_string().len() < native["tools"].to_string().len());
    assert!((results["arms"][1]["cost"].as_f64().unwrap() - 3.0 * (50.0 * 0.4 + 5.0 * 1.6) / 1e6).abs() < 1e-12);
    let page = std::fs::read_to_string(world.path("out/report.html")).unwrap();
    assert!(page.contains("<svg") && !page.contains("<script") && !page.contains("<b>EUR"));
    assert!(world.path("out").join(results["runs"][1]["trace"].as_str().unwrap()).is_file());
}

#[tokio::test]
async fn the_cache_reruns_only_what_a_change_touches_and_reports_no_latency() {
    let world = World::notebooks().await;
    suite(&world, "number = 36");
    assert!(evaluate(&world, &["--cache", "replies"]).await.1["arms"][0]["median_seconds"].is_number());
    world.put("mine/writer.toml", "pack = 'writer'\ntasks.answer = 'Reply.'");
    world.script(&[], &["36 EUR"]);
    let arm = &evaluate(&world, &["--cache", "replies", "--catalog", "mine"]).await.1["arms"][0];
    assert!(arm["passed"] == 1 && arm["median_seconds"].is_null());
    assert_eq!((world.requests(DECIDER).await.len(), world.requests(WRITER).await.len()), (7, 3));
}

#[tokio::test]
async fn a_torn_journal_or_a_changed_document_costs_only_the_runs_it_touches() {
    let world = World::notebooks().await;
    suite(&world, "number = 36");
    evaluate(&world, &[]).await;
    let journal = std::fs::read_to_string(world.path("out/runs.jsonl")).unwrap();
    world.put("out/runs.jsonl", journal.clone() + &journal[..40]);
    world.script(&["unsupported", "unsupported"], &[]);
    assert_eq!(evaluate(&world, &["--repeat", "2"]).await.1["arms"][0]["passed"], 1);
    assert_eq!(evaluate(&world, &["--repeat", "2"]).await.1["arms"][0]["scored"], 2);
    world.put("documents/prices.md", "Sold out.");
    assert_eq!(evaluate(&world, &[]).await.1["arms"][0]["stops"], 1);
}

#[tokio::test]
async fn the_bundled_suites_are_well_formed() {
    let world = World::new().await;
    for name in ["samples", "dev", "test"] {
        let suite = format!("{}/tests/scenarios/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        world.jevex(&["eval", &suite, "--out", "out", "--filter", "no such case"]).await.failed_with("no case matches");
    }
}

#[tokio::test]
async fn another_build_reuses_no_run_and_no_reply() {
    let world = World::notebooks().await;
    world.put("suite.toml", format!("[[case]]\nrequest = '{NOTEBOOKS}'\nnumber = 36"));
    let arguments = ["eval", "suite.toml", "--out", "out", "--cache", "cache", "--min-pass", "1"];
    assert_eq!(world.jevex(&arguments).await.code, 0);
    // A program still runs with bytes after its end. The shell writes it, so that no test thread holds it open.
    let change = r#"cp "$0" changed && echo >> changed && exec ./changed "$@""#;
    world.script_notebooks();
    let mut changed = world.program("sh");
    let ran =
        world.ran(changed.args(["-c", change, env!("CARGO_BIN_EXE_jevex")]).args(arguments).output().await.unwrap());
    assert_eq!((ran.code, world.requests(WRITER).await.len()), (0, 4), "{}", ran.stderr);
}
