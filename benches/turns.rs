//! The gateway's memory over 100,000 turns, each of a new conversation. Linux only.
//!
//! `JEVEX` names another binary to measure.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use axum::routing::post;
use futures::StreamExt;
use serde_json::{Map, Value, json};

const TURNS: usize = 100_000;
const STAGES: usize = 5;

async fn decide(body: String) -> String {
    let body: Value = serde_json::from_str(&body).unwrap();
    let ids = body["questions"].as_object().unwrap().keys();
    json!({ "answers": ids.map(|id| (id.clone(), json!({ "type": "noul", "noul": 0.1 }))).collect::<Map<_, _>>() })
        .to_string()
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let stand_ins = axum::Router::new().route("/v1/systemone", post(decide)).fallback(async |_: String| "{}");
    tokio::spawn(axum::serve(listener, stand_ins).into_future());
    let mut command = Command::new(std::env::var("JEVEX").unwrap_or(env!("CARGO_BIN_EXE_jevex").into()));
    command.args([
        "route",
        "gateway",
        "--upstream",
        &address,
        "--mode",
        "enforce",
        "--port",
        "0",
        "--log",
        "/dev/null",
    ]);
    let mut gateway = command.env("TYPESAFE_BASE_URL", &address).stderr(Stdio::piped()).spawn().unwrap();
    let greeting = BufReader::new(gateway.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let (url, client) = (format!("{}/v1/messages", greeting.split(' ').nth(2).unwrap()), reqwest::Client::new());
    let tools =
        ["read", "bash", "deploy", "slack", "browser", "sql"].map(|name| json!({ "name": name, "description": name }));
    let turn = async |number: usize| {
        let body =
            json!({ "messages": [{ "role": "user", "content": format!("Mend test {number}.") }], "tools": tools });
        assert_eq!(client.post(&url).json(&body).send().await.unwrap().headers()["x-jevex-tools"], "6->2");
    };
    for end in (1..=STAGES).map(|stage| stage * TURNS / STAGES) {
        futures::stream::iter(end - TURNS / STAGES..end).for_each_concurrent(8, &turn).await;
        let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.id())).unwrap();
        println!("{end} turns: {}", status.lines().find(|line| line.starts_with("VmRSS")).unwrap());
    }
    gateway.kill().unwrap();
    gateway.wait().unwrap();
}
