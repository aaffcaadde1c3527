//! A batch on scripted models that take 250 ms, beside the time that those delays alone need.
//!
//! Needs GNU `time`. `JEVEX` names another binary to measure.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use axum::routing::post;
use serde_json::{Map, Value, json};

const ROWS: usize = 2_000;
const JOBS: usize = 64;
const DELAY: Duration = Duration::from_millis(250);

static CALLS: AtomicUsize = AtomicUsize::new(0);

async fn late(reply: Value) -> String {
    CALLS.fetch_add(1, Ordering::Relaxed);
    tokio::time::sleep(DELAY).await;
    reply.to_string()
}

/// It reads the price list, multiplies and answers.
async fn decide(body: String) -> String {
    let body: Value = serde_json::from_str(&body).unwrap();
    let action =
        ["documents.read_document", "math.multiply", "answer"][body["state"]["steps"].as_array().unwrap().len()];
    let answer = |(id, question): (&String, &Value)| {
        let choice =
            [action, "execute", "prices.md", "(none)"].into_iter().find(|key| question["criteria"].get(key).is_some());
        (id.clone(), json!({ "type": "choice", "choice": choice, "probabilities": { choice.unwrap(): 1 } }))
    };
    late(json!({ "answers": body["questions"].as_object().unwrap().iter().map(answer).collect::<Map<_, _>>() })).await
}

async fn write(body: String) -> String {
    let text = if body.contains("Product of") { "They cost 36 EUR." } else { "[12, 3]" };
    late(json!({ "choices": [{ "message": { "content": text }, "finish_reason": "stop" }] })).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let models = axum::Router::new().route("/v1/systemone", post(decide)).route("/chat/completions", post(write));
    tokio::spawn(axum::serve(listener, models).into_future());
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rows"), "Read prices.md. How much do three notebooks cost?\n".repeat(ROWS))
        .unwrap();
    let mut command = tokio::process::Command::new("time");
    command.args(["-f", "%M", &std::env::var("JEVEX").unwrap_or(env!("CARGO_BIN_EXE_jevex").into())]);
    command.args([
        "batch",
        "rows",
        "--jobs",
        &JOBS.to_string(),
        "--documents",
        concat!(env!("CARGO_MANIFEST_DIR"), "/documents"),
    ]);
    command.current_dir(&folder).env("TYPESAFE_BASE_URL", &address).env("OPENAI_BASE_URL", &address);
    let began = Instant::now();
    let output = command.output().await.unwrap();
    let (took, stderr) = (began.elapsed(), String::from_utf8_lossy(&output.stderr));
    assert!(stderr.contains(&format!("{ROWS} answer,")), "{stderr}");
    let needed = DELAY * CALLS.load(Ordering::Relaxed) as u32 / JOBS as u32;
    println!("{ROWS} requests: {took:.1?}; the delays need {needed:.1?}; ratio {:.2}", took.div_duration_f64(needed));
    println!("largest process: {} KB", stderr.lines().last().unwrap());
}
