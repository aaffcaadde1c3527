//! What users stored with an earlier release still opens.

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
    assert_eq!(world.jevex(&["resume", "run.jsonl"]).await.ended(0, "answer").results().len(), 2);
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
