//! Real models. They come from the user's own cache, and are fetched if that lacks them.

use crate::world::*;

async fn notebooks_on(model: &str) -> Ran {
    let world = World::new().await;
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_jevex"));
    command.current_dir(world.path("")).args([NOTEBOOKS, "--trace", "run.jsonl"]);
    command.args(["--decider", "local", "--writer", "local", "--model", model, "--min-confidence", "0"]);
    world.ran(command.output().await.unwrap())
}

/// It is too small to get the answer right, and its route differs from one CPU to the next.
#[tokio::test]
#[ignore = "fetches a model of 270 MB"]
async fn a_small_model_takes_a_run_to_its_end_on_real_probabilities() {
    let ran = notebooks_on("HuggingFaceTB/SmolLM2-135M-Instruct").await;
    assert!([0, 2].contains(&ran.code), "{}", ran.stderr);
    let shares = ran.records("decision")[0]["probabilities"].as_object().unwrap();
    let shares: Vec<_> = shares.values().filter_map(|p| p.as_f64().filter(|p| *p > 0.0)).collect();
    assert!(shares.len() > 1 && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-6, "{shares:?}");
}

#[tokio::test]
#[ignore = "fetches a model of 6.2 GB"]
async fn the_default_model_answers_the_notebook_request() {
    let ran = notebooks_on("HuggingFaceTB/SmolLM3-3B").await;
    assert_eq!(ran.ended(0, "answer").results().last(), Some(&"36"));
    assert!(ran.stdout.contains("36 EUR"), "{}", ran.stdout);
}
