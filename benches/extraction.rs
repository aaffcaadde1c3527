//! `jevex extract` on 1,000 files and on 10,000, with a scripted writer that replies at once.
//!
//! Needs GNU `time`. `JEVEX` names another binary to measure.

use std::time::{Duration, Instant};

use serde_json::json;

const SCHEMA: &str = r#"{"properties": {"order": {"type": "string"}, "amount": {"type": "number"}}}"#;

async fn write(body: String) -> String {
    let number = body.split("Order A-").nth(1).unwrap().split(' ').next().unwrap();
    let record = format!(r#"{{"order": "A-{number}", "amount": {number}.5}}"#);
    json!({ "choices": [{ "message": { "content": record }, "finish_reason": "stop" }] }).to_string()
}

/// With the kilobytes of the process.
async fn extract(address: &str, files: usize) -> (Duration, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("documents")).unwrap();
    std::fs::write(folder.path().join("schema.json"), SCHEMA).unwrap();
    let filler = "Thank you for your letter, which we have read with care.\n".repeat(15);
    for n in 0..files {
        std::fs::write(
            folder.path().join(format!("documents/{n}.txt")),
            format!("{filler}Order A-{n} came to {n}.50 EUR.\n"),
        )
        .unwrap();
    }
    let mut command = tokio::process::Command::new("time");
    command.args(["-f", "%M", &std::env::var("JEVEX").unwrap_or(env!("CARGO_BIN_EXE_jevex").into())]);
    command.args(["extract", "schema.json", "--jobs", "16"]).current_dir(&folder).env("OPENAI_BASE_URL", address);
    let began = Instant::now();
    let output = command.output().await.unwrap();
    let (took, stderr) = (began.elapsed(), String::from_utf8_lossy(&output.stderr));
    assert!(stderr.contains(&format!("{files} ok,")), "{stderr}");
    (took, stderr.lines().last().unwrap().to_owned())
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/chat/completions", axum::routing::post(write))).into_future(),
    );
    let ((few, _), (many, memory)) = (extract(&address, 1_000).await, extract(&address, 10_000).await);
    println!(
        "1,000 files: {few:.1?}; 10,000 files: {many:.1?}, in {memory} KB; ratio {:.1}",
        many.div_duration_f64(few)
    );
}
