//! Scripted models that take 250 ms over each reply to the notebook request.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::routing::post;
use serde_json::{Map, Value, json};
use tokio::process::Command;

pub const REQUEST: &str = "Read prices.md. How much do three notebooks cost?";
const DELAY: Duration = Duration::from_millis(250);

static CALLS: AtomicU32 = AtomicU32::new(0);

async fn late(reply: Value) -> String {
    CALLS.fetch_add(1, Ordering::Relaxed);
    tokio::time::sleep(DELAY).await;
    reply.to_string()
}

/// It reads the price list, multiplies and answers.
async fn decide(body: String) -> String {
    let body: Value = serde_json::from_str(&body).unwrap();
    let steps = body["state"]["steps"].as_array().map_or(0, Vec::len);
    let action = ["documents.read_document", "math.multiply", "answer"][steps];
    let mut answers = Map::new();
    for (id, question) in body["questions"].as_object().unwrap() {
        let mut choices = [action, "execute", "prices.md", "(none)"].into_iter();
        let answer = match choices.find(|key| question["criteria"].get(key).is_some()) {
            Some(choice) => json!({ "type": "choice", "choice": choice, "probabilities": { choice: 1 } }),
            None => json!({ "type": "noul", "noul": 1.0 }),
        };
        answers.insert(id.clone(), answer);
    }
    late(json!({ "answers": answers })).await
}

async fn write(body: String) -> String {
    let text = if body.contains("Product of") { "They cost 36 EUR." } else { "[12, 3]" };
    late(json!({ "choices": [{ "message": { "content": text }, "finish_reason": "stop" }] })).await
}

/// Starts the models, and points a command of jevex at them and at the sample documents.
pub async fn attach(command: &mut Command) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    // With the usual backlog of 128, a burst of connections would wait a second to be tried again.
    let listener = socket.listen(4_096).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let models = axum::Router::new().route("/v1/systemone", post(decide)).route("/chat/completions", post(write));
    tokio::spawn(axum::serve(listener, models).into_future());
    command.args(["--documents", concat!(env!("CARGO_MANIFEST_DIR"), "/documents")]);
    command.env("TYPESAFE_BASE_URL", &address).env("OPENAI_BASE_URL", &address);
}

/// The time that the replies so far would need, `at_once` of them side by side.
pub fn delays(at_once: usize) -> Duration {
    DELAY * CALLS.load(Ordering::Relaxed) / at_once as u32
}

pub fn jevex() -> String {
    std::env::var("JEVEX").unwrap_or(env!("CARGO_BIN_EXE_jevex").into())
}
