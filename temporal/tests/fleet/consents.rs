//! A run's orders: its request, consents, replies and cancellation.

use std::time::Duration;

use serde_json::json;

use crate::ALLOWED;
use crate::lab::{Lab, until};

#[tokio::test]
async fn a_consent_outlasts_its_worker_and_counts_once() {
    let lab = Lab::new(Duration::ZERO, 0.0).await;
    let first = lab.worker(2, &[]).await;
    let held = lab.client(&["run", "Pay AC1", "--id", "one"]).await.ended(2, "needs_approval");
    let other = lab.client(&["run", "Pay AC1", "--id", "two"]).await.ended(2, "needs_approval");
    assert_eq!(held["pending"]["arguments"], json!({ "account": "AC1" }));
    drop(first);
    assert_eq!(lab.client(&["show", "one"]).await.ended(2, "needs_approval"), held);
    until(async || lab.client(&["waiting"]).await.lines().len() == 2).await;

    let _second = lab.worker(2, &[]).await;
    lab.client(&["approve", "one", other["pending"]["digest"].as_str().unwrap()]).await.failed_with("no call with");
    lab.client(&["reply", "one", "Yes, do it."]).await.failed_with("waits for a consent");
    let digest = held["pending"]["digest"].as_str().unwrap();
    lab.client(&["approve", "one", digest, "--store", "."]).await.failed_with("there is none there");
    let stale = json!({ "digest": other["pending"]["digest"], "granted": true }).to_string();
    let update = ["workflow", "update", "execute", "--workflow-id", "one", "--name", "consent", "--input", &stale];
    lab.temporal(&update).await.failed_with("no call with");
    assert!(lab.paid().is_empty());
    assert_eq!(lab.answer("approve", &held).await.ended(0, "answer")["writes"][0]["outcome"], "made");
    lab.answer("approve", &held).await.failed_with("no call with");

    // Any of Temporal's clients can give the verdict.
    let verdict = json!({ "digest": other["pending"]["digest"], "granted": false }).to_string();
    let update = ["workflow", "update", "execute", "--workflow-id", "two", "--name", "consent", "--input", &verdict];
    assert_eq!(lab.temporal(&update).await.code, 0);
    assert_eq!(lab.temporal(&["workflow", "result", "--workflow-id", "two"]).await.code, 0);
    assert_eq!(lab.client(&["show", "two"]).await.ended(2, "unfinished")["writes"][0]["outcome"], "declined");
    assert_eq!(lab.paid(), ["AC1"]);
}

#[tokio::test]
async fn a_name_keeps_its_request_and_its_result() {
    let lab = Lab::new(Duration::ZERO, 0.0).await;
    let _worker = lab.worker(2, &ALLOWED).await;
    let ask = async |request| lab.client(&["run", request, "--id", "one"]).await;
    let first = ask("Pay AC1").await.ended(0, "answer");
    ask("Pay AC2").await.failed_with("another request");
    lab.client(&["resume", "one"]).await.failed_with("give it a `reply`");
    assert_eq!(lab.client(&["reply", "one", "Say that again."]).await.ended(0, "answer")["request"], "Say that again.");
    assert_eq!(ask("Pay AC1").await.ended(0, "answer"), first);
    assert_eq!(lab.paid(), ["AC1"]);

    lab.put("one.jsonl", lab.client(&["trace", "one"]).await.stdout);
    let trace = jevex::Trace::open(lab.path("one.jsonl")).unwrap();
    assert_eq!(Vec::from_iter(trace.turns()), ["Pay AC1", "Say that again."]);
    lab.client(&["show", "none"]).await.failed_with("no trace of a run none");
    lab.client(&["show", "../one"]).await.failed_with("letters");
    lab.client(&["run", " "]).await.failed_with("empty");
}

#[tokio::test]
async fn a_cancelled_run_stops_and_can_go_on() {
    let lab = Lab::new(Duration::from_secs(4), 0.0).await;
    let _worker = lab.worker(1, &ALLOWED).await;
    lab.put_rows("rows.txt", 3);
    let cancel = async {
        until(async || lab.temporal(&["workflow", "count"]).await.stdout.contains('3')).await;
        until(async || lab.model_calls().await > 0).await;
        assert!(lab.client(&["cancel", "all"]).await.stderr.contains("3 parts"));
    };
    let (batch, ()) = tokio::join!(lab.client(&["batch", "rows.txt", "--id", "all"]), cancel);
    let rows = batch.lines();
    assert!(batch.code == 1 && rows.iter().all(|row| row["failure"] == "it was cancelled"), "{}", batch.stdout);
    assert!(lab.paid().is_empty());

    assert!(rows.iter().all(|row| row["status"] == "interrupted"), "{}", batch.stdout);
    let never_begun = rows.iter().rfind(|row| row["jev"]["calls"] == 0).unwrap();
    lab.client(&["resume", never_begun["run"].as_str().unwrap()]).await.ended(0, "answer");
    assert_eq!(lab.paid().len(), 1);
}

#[tokio::test]
async fn work_that_is_cancelled_before_there_is_a_worker_never_begins() {
    let lab = Lab::new(Duration::ZERO, 0.0).await;
    let cancel = async {
        until(async || lab.client(&["show", "one"]).await.stdout.contains("running")).await;
        assert!(lab.client(&["cancel", "one"]).await.stderr.contains("has no worker"));
        lab.worker(1, &ALLOWED).await
    };
    let (run, worker) = tokio::join!(lab.client(&["run", "Pay AC1", "--id", "one"]), cancel);
    run.ended(1, "interrupted");
    assert_eq!(lab.model_calls().await, 0);
    lab.client(&["resume", "one"]).await.ended(0, "answer");

    drop(worker);
    let cancel = async {
        until(async || lab.client(&["show", "one"]).await.stdout.contains("running")).await;
        assert_eq!(lab.temporal(&["workflow", "cancel", "--workflow-id", "one"]).await.code, 0);
        lab.worker(1, &ALLOWED).await
    };
    let (reply, _worker) = tokio::join!(lab.client(&["reply", "one", "Say that again."]), cancel);
    assert_eq!(reply.ended(1, "answer")["failure"], "it was cancelled");
    // The second summary takes the number that a paused worker would have begun with.
    let trace = lab.client(&["trace", "one"]).await.lines();
    assert_eq!(trace[trace.len() - 2], trace[trace.len() - 1]);
    assert_eq!(lab.client(&["reply", "one", "Once more."]).await.ended(0, "answer")["request"], "Once more.");
}

#[tokio::test]
async fn a_result_of_five_megabytes_passes_and_temporal_never_sees_it() {
    pass_five_megabytes(&Lab::new(Duration::ZERO, 0.0).await).await;
}

/// One worker reads them, and another goes on from the trace.
pub async fn pass_five_megabytes(lab: &Lab) {
    let first = lab.worker(1, &[]).await;
    let held = lab.client(&["run", "Read the statement. Pay AC5", "--id", "big"]).await.ended(2, "needs_approval");
    drop(first);
    let _second = lab.worker(1, &[]).await;
    lab.answer("approve", &held).await.ended(0, "answer");
    let trace = lab.client(&["trace", "big"]).await.stdout;
    assert!(trace.lines().any(|record| record.matches("Nothing was booked").count() >= 100_000));
    let history = lab.temporal(&["workflow", "show", "--workflow-id", "big", "--output", "json"]).await.stdout;
    assert!(history.contains("jevex.advance") && history.len() < 100_000, "{}", history.len());
}
