//! Mistakes and mishaps: each gets a clear error and the right exit status.

use std::time::Duration;

use serde_json::json;
use tokio::process::{Child, Command};
use wiremock::ResponseTemplate;

use crate::world::*;

#[tokio::test]
async fn a_usage_error_exits_with_1_before_any_model_is_asked() {
    let (world, long) = (World::new().await, "x".repeat(32 * 1024 + 1));
    world.put("taken.txt", "mine");
    let mistakes: [(&[&str], &str); 11] = [
        (&[], "Usage"),
        (&["  "], "empty"),
        (&[&long], "32 KB"),
        (&["docter"], "jevex doctor"),
        (&["--documents", "documents", "tools"], "jevex tools"),
        (&["What", "now?"], "quotes"),
        (&["Hi there", "--nope"], "--nope"),
        (&["Hi there", "--documents", "nowhere"], "--documents DIR"),
        (&["Hi there", "--min-confidence", "35"], "from 0 to 1"),
        (&["Hi there", "--trace", "taken.txt"], "never overwritten"),
        (&["trace", "show", "taken.txt"], "line 1"),
    ];
    for (arguments, words) in mistakes {
        world.jevex(arguments).await.failed_with(words);
    }
    assert!(world.server.received_requests().await.unwrap().is_empty());
    assert_eq!(std::fs::read_to_string(world.path("taken.txt")).unwrap(), "mine");
    assert_eq!(world.jevex(&["--help"]).await.code, 0);
}

#[tokio::test]
async fn a_wrong_key_is_named_and_never_shown_or_retried() {
    for (route, key, variable) in [(DECIDER, JEV_KEY, "TYPESAFE_API_KEY"), (WRITER, LLM_KEY, "OPENAI_API_KEY")] {
        let world = World::notebooks().await;
        world
            .intercept(route, 9, ResponseTemplate::new(401).set_body_json(json!({ "error": format!("bad key {key}") })))
            .await;
        let ran = world.run(&[NOTEBOOKS]).await;
        ran.ended(1, "error").failed_with(variable);
        assert!(!ran.stderr.contains(key) && !json!(ran.trace).to_string().contains(key));
        assert_eq!(world.requests(route).await.len(), 1);
    }
}

#[tokio::test]
async fn a_full_disk_still_leaves_a_summary() {
    let world = World::notebooks().await;
    let script = r#"ulimit -f 40 && exec "$0" "$1" --trace run.jsonl"#;
    let output = world.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_jevex"), NOTEBOOKS]).output().await;
    world.ran(output.unwrap()).ended(1, "error").failed_with("free some space");
}

#[tokio::test]
async fn a_closed_pipe_is_an_error_and_not_a_panic() {
    let world = World::notebooks().await;
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let child = world.command(&[NOTEBOOKS, "--trace", "run.jsonl"]).stdout(writer).spawn().unwrap();
    world
        .ran(child.wait_with_output().await.unwrap())
        .ended(1, "answer")
        .failed_with("cannot write to standard output");
}

/// A run whose decider is slow over its first reply, and the ids of its servers.
async fn waiting(world: &World, delay: Duration) -> (Child, Vec<String>) {
    let busy = ResponseTemplate::new(503).insert_header("retry-after-ms", delay.as_millis().to_string());
    world.intercept(DECIDER, 1, busy).await;
    let child = world.command(&[NOTEBOOKS, "--trace", "run.jsonl"]).spawn().unwrap();
    while world.requests(DECIDER).await.is_empty() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let listed = Command::new("pgrep").args(["-P", &child.id().unwrap().to_string()]).output().await.unwrap();
    let servers: Vec<_> = String::from_utf8(listed.stdout).unwrap().lines().map(str::to_owned).collect();
    assert_eq!(servers.len(), 3);
    (child, servers)
}

async fn signal(name: &str, process: &str) -> bool {
    Command::new("kill").args([name, process]).output().await.unwrap().status.success()
}

#[tokio::test]
async fn an_interrupt_closes_the_trace_and_leaves_no_child() {
    for name in ["-INT", "-TERM", "-HUP", "-QUIT"] {
        let world = World::new().await;
        let (child, servers) = waiting(&world, Duration::from_secs(25)).await;
        assert!(signal(name, &child.id().unwrap().to_string()).await);
        world.ran(child.wait_with_output().await.unwrap()).ended(130, "interrupted");
        for server in servers {
            assert!(!signal("-0", &server).await, "{server} outlived the run");
        }
    }
}

#[tokio::test]
async fn under_nohup_a_run_outlives_its_terminal() {
    let world = World::notebooks().await;
    world.intercept(DECIDER, 1, ResponseTemplate::new(503).set_delay(Duration::from_secs(1))).await;
    let child =
        world.program("nohup").args([env!("CARGO_BIN_EXE_jevex"), NOTEBOOKS, "--trace", "run.jsonl"]).spawn().unwrap();
    while world.requests(DECIDER).await.is_empty() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert!(signal("-HUP", &child.id().unwrap().to_string()).await);
    world.ran(child.wait_with_output().await.unwrap()).ended(0, "answer");
}

#[tokio::test]
async fn a_server_that_has_died_is_started_again() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "unsupported"], &[]);
    let (child, servers) = waiting(&world, Duration::from_secs(3)).await;
    for server in servers {
        assert!(signal("-KILL", &server).await);
    }
    let ran = world.ran(child.wait_with_output().await.unwrap());
    assert!(ran.ended(2, "unsupported").results()[0].contains("Notebook: 12 EUR"));
}
