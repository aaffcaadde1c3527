//! The real embedded model. It uses the user's own cache, and fetches the model if that lacks it.

use crate::world::*;

#[tokio::test]
#[ignore = "needs the embedded model"]
async fn the_embedded_model_answers_the_notebook_request() {
    let world = World::new().await;
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_jevex"));
    command.current_dir(world.path("")).args([NOTEBOOKS, "--decider", "local", "--writer", "local"]);
    let ran = world.ran(command.args(["--trace", "run.jsonl"]).output().await.unwrap());
    assert_eq!(ran.ended(0, "answer").results().last(), Some(&"36"));
    assert!(ran.stdout.contains("36 EUR"), "{}", ran.stdout);
}
