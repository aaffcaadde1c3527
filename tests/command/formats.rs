//! What users stored with an earlier release still opens.

use serde_json::{Value, json};

use crate::standin::*;
use crate::world::*;

fn stored(name: &str) -> String {
    format!("{}/tests/formats/1/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[tokio::test]
async fn a_trace_of_each_release_opens_in_show_replay_and_html() {
    let world = World::new().await;
    let releases = std::fs::read_dir(stored("..")).unwrap().map(|release| release.unwrap().path().join("trace.jsonl"));
    for trace in releases.map(|path| path.display().to_string()) {
        let shown = world.jevex(&["trace", "show", &trace, "--full"]).await;
        assert!(shown.stdout.contains("math.multiply(values=") && shown.stdout.contains("36 EUR"), "{}", shown.stderr);
        assert!(world.jevex(&["trace", "replay", &trace]).await.stdout.contains("36 EUR"));
        assert_eq!(world.jevex(&["trace", "html", &trace, "--out", "run.html"]).await.code, 0);
        assert!(std::fs::read_to_string(world.path("run.html")).unwrap().contains(">36</a>"));
    }
}

#[tokio::test]
async fn a_trace_in_format_1_resumes() {
    let world = World::new().await;
    let trace = std::fs::read_to_string(stored("trace.jsonl")).unwrap();
    world.put("run.jsonl", &trace[..trace.rfind(r#""kind":"decider_call""#).unwrap()]);
    world.script(&["answer"], &["36 EUR"]);
    let ran = world.jevex(&["resume", "run.jsonl", "--decider", "jev", "--writer", "openai"]).await;
    assert_eq!(ran.ended(0, "answer").results().len(), 2);
}

#[tokio::test]
async fn a_trace_in_format_1_reads_a_changed_document_again() {
    let world = World::new().await;
    world.put("run.jsonl", std::fs::read(stored("traces/chat.jsonl")).unwrap());
    world.put("documents/prices.md", "Notebook: 13 EUR");
    world.script(&[READ_PRICES, "answer"], &["12 EUR", "13 EUR"]);
    assert!(world.jevex(&["resume", "run.jsonl", "And one?"]).await.ended(0, "answer").stdout.starts_with("13 EUR"));
}

#[tokio::test]
async fn settings_recipes_packs_and_a_suite_in_format_1_run() {
    let world = World::notebooks().await;
    let (suite, config) = (stored("suite.toml"), stored("config.toml"));
    let ran = world.jevex(&["eval", &suite, "--config", &config, "--out", "out", "--min-pass", "1"]).await;
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let asked = &world.bodies(DECIDER).await[0];
    assert_eq!(asked["model"], "jev-stored");
    assert_eq!(asked["questions"]["action"]["criteria"]["math.multiply"], "Triple a price.");
    assert!(world.prompts().await[0].contains("the price and the count"));
}

const SHOP: [&str; 5] = ["--mcp-config", "mcp.json", "--auto-recipes", "--allow", "shop.bill"];

async fn with_shop() -> World {
    let world = World::new().await;
    let hints = json!({ "annotations": { "destructiveHint": false, "openWorldHint": false } });
    world.serve("shop", json!({ "tools": [with(tool("bill", json!({ "customer": "string" })), hints)] }));
    world
}

fn copy_folder(world: &World, name: &str) {
    for entry in walkdir::WalkDir::new(stored(name)).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let inside = entry.path().strip_prefix(stored(name)).unwrap();
        world.put(inside.to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
}

#[tokio::test]
async fn each_stopped_or_crashed_run_of_format_1_goes_on_and_repeats_no_call() {
    // The trace, the reply, the script, the ending, the number of results, and what is listed of the bill.
    type Case<'a> = (&'a str, &'a [&'a str], &'a [&'a str], &'a [&'a str], &'a str, usize, &'a [&'a str]);
    let cases: [Case<'_>; 9] = [
        ("limit", &[], &["math.multiply", "answer"], &["[12, 3]", "36 EUR"], "answer", 2, &[]),
        ("killed", &[], &["answer"], &["[12, 3]", "36 EUR"], "answer", 2, &[]),
        ("clarify", &["Three"], &[READ_PRICES, "answer"], &["12 EUR each"], "answer", 1, &[]),
        ("chat", &["And one?"], &["answer"], &["12 EUR"], "answer", 3, &[]),
        ("needs-approval", &[], &["answer"], &["Billed."], "answer", 3, &["made ann"]),
        ("error", &[], &["answer"], &["Billed."], "answer", 3, &["made ann"]),
        ("written", &["Bill ann."], &["shop.bill"], &["ann"], "needs_approval", 3, &["held ann"]),
        ("killed-in-a-write", &[], &[], &[], "needs_approval", 2, &["unknown ann", "held ann"]),
        ("interrupted-in-a-write", &[], &[], &[], "needs_approval", 2, &["unknown ann", "held ann"]),
    ];
    assert_eq!(std::fs::read_dir(stored("traces")).unwrap().count(), cases.len());
    for (name, reply, choices, texts, status, results, writes) in cases {
        let world = with_shop().await;
        world.put("run.jsonl", std::fs::read(stored(&format!("traces/{name}.jsonl"))).unwrap());
        for command in [&["show", "run.jsonl"][..], &["html", "run.jsonl", "--out", "run.html"]] {
            assert_eq!(world.jevex(&[&["trace"], command].concat()).await.code, 0, "{name}");
        }
        world.script(choices, texts);
        let ran = world.jevex(&[&["resume", "run.jsonl", "--max-steps", "9"], reply, &SHOP].concat()).await;
        assert_eq!(
            (&ran.trace.last().unwrap()["status"], ran.results().len()),
            (&json!(status), results),
            "{name}: {}",
            ran.stderr
        );
        assert_eq!(ran.writes(), writes, "{name}");
        assert_eq!(world.received("shop").len(), usize::from(name == "needs-approval"), "{name}");
    }
}

#[tokio::test]
async fn a_batch_of_format_1_keeps_its_rows_until_the_documents_change() {
    let world = with_shop().await;
    copy_folder(&world, "batch");
    for trace in std::fs::read_dir(world.path("rows.txt.out/traces")).unwrap().flatten() {
        let folder = format!("\"folder\":{}", json!(world.path("documents")));
        std::fs::write(
            trace.path(),
            std::fs::read_to_string(trace.path()).unwrap().replace("\"folder\":\"documents\"", &folder),
        )
        .unwrap();
    }
    for document in std::fs::read_dir(world.path("documents")).unwrap().flatten() {
        std::fs::File::open(document.path()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let batch = async |key: &str| {
        let ran = world.jevex(&[&["batch", "rows.txt"][..], &SHOP].concat()).await;
        ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[key].take()).collect::<Value>()
    };
    assert_eq!(batch("status").await, json!(["answer", "answer", "needs_approval"]));
    assert!(world.requests(DECIDER).await.is_empty());
    world.put("documents/prices.md", "Notebook: 13 EUR");
    world.script(&["unsupported"; 2], &[]);
    assert_eq!(batch("stale").await, json!([null, true, null]));
    assert!(world.requests(DECIDER).await.len() == 2 && world.received("shop").is_empty());
}

#[tokio::test]
async fn the_packs_recipes_evaluation_and_logs_of_format_1_open() {
    let world = with_shop().await;
    copy_folder(&world, "evaluation");
    world.script_notebooks();
    world.put("documents/stock.csv", "Item,Count\nPen,3\n");
    let ran = world
        .jevex(&["eval", "suite.toml", "--out", "results", "--min-pass", "1", "--catalog", &stored("bundled")])
        .await;
    assert!(ran.code == 0 && world.read("results/runs.jsonl").lines().count() == 2, "{}", ran.stderr);
    let checked = world.jevex(&["catalog", "check", "--mcp-config", "mcp.json", "--catalog", &stored("drafted")]).await;
    assert_eq!(checked.code, 0, "{}", checked.stdout);
    let report = world.jevex(&["route", "report", &stored("route.jsonl")]).await.stdout;
    assert!(report.contains("Requests: 2") && report.contains("drops: 1 of 1, in the shadow requests"), "{report}");
    world.put("bench.jsonl", std::fs::read(stored("route-bench.jsonl")).unwrap());
    world.script(&["any"], &[]);
    assert_eq!(world.jevex(&["route", "bench", "--limit", "1", "--out", "bench.jsonl"]).await.code, 0);
}
