//! Real models. They come from the user's own cache, and are fetched if that lacks them.

use crate::world::*;

async fn notebooks_on(model: &str) -> Ran {
    let world = World::new().await;
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_jevex"));
    command.current_dir(world.path("")).args([NOTEBOOKS, "--trace", "run.jsonl"]);
    command.args(["--decider", "local", "--writer", "local", "--model", model, "--min-confidence", "0"]);
    world.ran(command.output().await.unwrap())
}

/// It is too small to get the answer right.
#[tokio::test]
#[ignore = "fetches a model of 270 MB"]
async fn a_small_model_decides_and_writes() {
    let ran = notebooks_on("HuggingFaceTB/SmolLM2-135M-Instruct").await;
    assert!([0, 2].contains(&ran.code), "{}", ran.stderr);
    let summary = ran.trace.last().unwrap();
    assert!(summary["jev"]["cached_tokens"].as_u64() > Some(0), "{summary}");
    assert!(summary["llm"]["output_tokens"].as_u64() > Some(0), "{summary}");
}

#[tokio::test]
#[ignore = "fetches a model of 6.2 GB"]
async fn the_default_model_answers_the_notebook_request() {
    let ran = notebooks_on("HuggingFaceTB/SmolLM3-3B").await;
    assert_eq!(ran.ended(0, "answer").results().last(), Some(&"36"));
    assert!(ran.stdout.contains("36 EUR"), "{}", ran.stdout);
}
