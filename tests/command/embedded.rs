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

/// The small model is too weak for the request. This shows that a real server takes our requests, and gives probabilities.
#[tokio::test]
#[ignore = "needs JEVEX_LLAMA_SERVER, which scripts/llama-server prints"]
async fn a_real_llama_server_decides_with_its_own_probabilities() {
    let (world, model) = (World::new().await, "HuggingFaceTB/SmolLM2-135M-Instruct");
    jevex::Decider::prepare(&jevex::Embedded::with_model(model)).await.unwrap();
    let file = dirs::cache_dir().unwrap().join(format!("jevex/models/{}.gguf", model.replace('/', "--")));
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut server = world.program(&std::env::var("JEVEX_LLAMA_SERVER").unwrap());
    server.args(["--host", "127.0.0.1", "--port", &port, "--model"]).arg(file);
    let mut server = server.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
    let address = format!("http://127.0.0.1:{port}");
    while !reqwest::get(format!("{address}/health")).await.is_ok_and(|reply| reply.status().is_success()) {
        assert_eq!(server.try_wait().unwrap(), None, "llama-server has ended");
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    let mut command = world.command(&[NOTEBOOKS, "--decider", "openai", "--max-steps", "1", "--trace", "run.jsonl"]);
    let ran = world.ran(command.env("OPENAI_BASE_URL", address + "/v1").output().await.unwrap());
    let first = ran.records("decision").first().copied().unwrap_or_else(|| panic!("{}", ran.stderr));
    let shares: Vec<_> = first["probabilities"].as_object().unwrap().values().filter_map(|p| p.as_f64()).collect();
    assert!(first["confidence"].is_number() && shares.iter().any(|p| *p != shares[0]), "{first}");
    assert!([0, 2].contains(&ran.code) && shares.iter().all(|p| *p < 1.0), "{}", ran.stderr);
}
