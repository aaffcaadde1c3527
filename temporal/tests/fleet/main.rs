//! The command against a real Temporal server, which `scripts/temporal` puts on the path.

#![cfg(unix)]

mod consents;
mod failures;
mod lab;
mod spreading;

use serde_json::Value;

use self::lab::{Lab, Ran};

const ALLOWED: [&str; 2] = ["--allow", "bank.pay"];

impl Lab {
    /// Approves or declines the call that `run` holds.
    async fn answer(&self, verdict: &str, run: &Value) -> Ran {
        self.client(&[verdict, run["run"].as_str().unwrap(), run["pending"]["digest"].as_str().unwrap()]).await
    }

    async fn model_calls(&self) -> usize {
        self.models.received_requests().await.unwrap().len()
    }
}
