//! 500 runs at once through `jevex serve`, on scripted models that take 250 ms, beside those delays alone.
//!
//! Needs Linux, and leave to open 2,048 files. `JEVEX` names another binary to measure.

mod slow_models;

use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

const RUNS: usize = 500;

/// The last event comes with the ending, and the others are left out.
async fn run(client: &reqwest::Client, runs: &str) {
    let asked = client.post(runs).json(&json!({ "request": slow_models::REQUEST })).send().await.unwrap();
    let run = format!("{runs}/{}", asked.json::<Value>().await.unwrap()["id"].as_str().unwrap());
    client.get(format!("{run}/events")).header("last-event-id", 1_000).send().await.unwrap().bytes().await.unwrap();
    let ended: Value = client.get(run).send().await.unwrap().json().await.unwrap();
    assert_eq!(ended["status"], "answer", "{ended}");
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = tokio::process::Command::new(slow_models::jevex());
    command.args(["serve", "--quiet", "--port", "0", "--state", "state"]).stderr(Stdio::piped()).kill_on_drop(true);
    slow_models::attach(command.current_dir(&folder)).await;
    let mut service = command.spawn().unwrap();
    let mut stderr = BufReader::new(service.stderr.take().unwrap()).lines();
    let greeting = stderr.next_line().await.unwrap().unwrap();
    let runs = format!("{}/v1/runs", greeting.strip_prefix("Listening on ").expect(&greeting));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();

    let began = Instant::now();
    futures::future::join_all((0..RUNS).map(|_| run(&client, &runs))).await;
    let (took, needed) = (began.elapsed(), slow_models::delays(RUNS));
    println!("{RUNS} runs: {took:.2?}; the delays need {needed:.2?}; ratio {:.2}", took.div_duration_f64(needed));
    let status = std::fs::read_to_string(format!("/proc/{}/status", service.id().unwrap())).unwrap();
    println!("peak memory: {}", status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim());
}
