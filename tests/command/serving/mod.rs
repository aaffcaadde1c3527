//! `jevex serve` and `jevex server agent`.

mod api;
mod consents;
mod mcp;
mod outside;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;
use wiremock::ResponseTemplate;

use crate::listening::Server;
use crate::standin::*;
use crate::world::*;

const BANK: [&str; 3] = ["--mcp-config", "mcp.json", "--auto-recipes"];
const PAID: &str = "Ben has been paid.";

fn command(world: &World, flags: &[&str]) -> Command {
    world.command(&[&["serve", "--port", "0", "--state", "state"], flags].concat())
}

async fn service(world: &World, flags: &[&str]) -> Server {
    Server::start(command(world, flags)).await
}

/// A world whose next run wants to pay Ben.
async fn bank(more: Value) -> World {
    let world = World::new().await;
    let hints = json!({ "annotations": { "destructiveHint": false, "openWorldHint": false } });
    world.serve("bank", json!({ "tools": [with(tool("pay", json!({ "account": "string" })), with(hints, more))] }));
    world.script(&["bank.pay"], &["Ben"]);
    world
}

/// The decider's next requests get no reply.
async fn stall(world: &World, times: u64) {
    world.intercept(DECIDER, times, ResponseTemplate::new(500).set_delay(Duration::from_secs(600))).await;
}

async fn until(condition: impl AsyncFn() -> bool) {
    for _ in 0..3_000 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

async fn sent(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

impl Server {
    /// It gives the run's path.
    async fn ask(&self, request: &str) -> String {
        let (status, run) = sent(self.post("/v1/runs", &json!({ "request": request }))).await;
        assert_eq!((status, &run["status"]), (202, &json!("running")), "{run}");
        format!("/v1/runs/{}", run["id"].as_str().unwrap())
    }

    async fn tell(&self, run: &str, what: &str, body: Value) -> u16 {
        sent(self.post(&format!("{run}/{what}"), &body)).await.0
    }

    async fn text(&self, path: &str) -> String {
        self.get(path).send().await.unwrap().text().await.unwrap()
    }

    async fn ended(&self, run: &str, status: &str) -> Value {
        self.text(&format!("{run}/events")).await;
        let (_, run) = sent(self.get(run)).await;
        assert_eq!(run["status"], status, "{run}");
        run
    }

    /// What says yes or no to the call that the run comes to hold.
    async fn verdict(&self, run: &str, granted: bool) -> Value {
        json!({ "digest": self.ended(run, "needs_approval").await["pending"]["digest"], "granted": granted })
    }

    async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }
}
