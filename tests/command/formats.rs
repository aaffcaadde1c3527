//! What users stored with an earlier release still opens.

use crate::world::*;

fn stored(name: &str) -> String {
    format!("{}/tests/formats/1/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[tokio::test]
async fn a_trace_in_format_1_opens() {
    let shown = World::new().await.jevex(&["trace", "show", &stored("trace.jsonl"), "--full"]).await;
    assert!(shown.stdout.contains("math.multiply(values=") && shown.stdout.contains("36 EUR"), "{}", shown.stderr);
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
