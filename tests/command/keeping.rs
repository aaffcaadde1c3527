//! What jevex stores is private and bounded, and replaces nothing of the user's.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::world::*;

async fn hello(world: &World, arguments: &[&str]) -> Ran {
    world.forget_script();
    world.script(&["answer"], &["Hello."]);
    world.jevex(arguments).await
}

async fn listed(world: &World, key: &str) -> Vec<String> {
    let field = |line: &str| serde_json::from_str::<Value>(line).unwrap()[key].as_str().unwrap().to_owned();
    world.jevex(&["trace", "list", "--json"]).await.stdout.lines().map(field).collect()
}

fn mode(path: impl AsRef<std::path::Path>) -> u32 {
    path.as_ref().metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn each_run_is_kept_for_its_owner_and_the_last_can_be_resumed() {
    let world = World::new().await;
    world.jevex(&["resume", "--last"]).await.failed_with("no trace has been kept");
    for arguments in [&["First one"][..], &["Second one", "--trace", "named.jsonl"], &["Secret one", "--no-trace"]] {
        assert_eq!(hello(&world, arguments).await.code, 0);
    }
    assert_eq!(listed(&world, "request").await, ["Second one", "First one"]);
    assert_eq!(
        (mode(&listed(&world, "trace").await[1]), mode(world.path("home/.local/state/jevex/traces"))),
        (0o600, 0o700)
    );
    assert!(hello(&world, &["resume", "--last", "And more"]).await.stderr.contains("Resuming: Second one"));
    assert!(world.read("named.jsonl").contains("And more"));
}

#[tokio::test]
async fn the_oldest_kept_traces_make_room_and_no_other_file_does() {
    let world = World::new().await;
    world.put("home/.config/jevex/config.toml", "traces = '~/kept'\ntraces_mb = 0");
    world.put("home/kept/mine.jsonl", "mine");
    for arguments in [&["First one"][..], &["Second one", "--trace", "named.jsonl"], &["Third one"]] {
        hello(&world, arguments).await;
    }
    assert_eq!(listed(&world, "request").await, ["Third one"]);
    assert!(world.read("home/kept/mine.jsonl") == "mine" && world.read("named.jsonl").contains("Second"));
    world.put("home/.config/jevex/config.toml", "traces = '~/kept/mine.jsonl/below'");
    let ran = hello(&world, &["Fourth one"]).await;
    assert!(ran.code == 0 && ran.stderr.contains("No trace is kept"), "{}", ran.stderr);
}

#[tokio::test]
async fn no_command_changes_a_file_that_it_did_not_write() {
    let world = World::new().await;
    hello(&world, &["Say hello", "--trace", "t.jsonl"]).await;
    world.put("suite.toml", "[[case]]\nrequest = 'Hello'");
    world.put("rows", "Hello");
    let page = ["trace", "html", "t.jsonl", "--out", "run.html"];
    assert_eq!((world.jevex(&page).await.code, world.jevex(&page).await.code), (0, 0));
    let (edited, upstream) = (world.read("run.html").replace("Say", "My"), world.server.uri());
    for (file, text, command) in [
        ("run.html", &*edited, &page[..]),
        ("run.html", "<!doctype html>\n<h1>My shop</h1>", &page),
        ("a/runs.jsonl", "{\"loss\": 0.3}\n", &["eval", "suite.toml", "--out", "a"]),
        ("b/results.json", "{}", &["eval", "suite.toml", "--out", "b"]),
        ("c/rows.jsonl", "{\"key\": 1}\n", &["batch", "rows", "--out", "c"]),
        ("notes.txt", "Buy milk", &["route", "bench", "--out", "notes.txt"]),
        ("notes.txt", "Buy milk", &["route", "gateway", "--upstream", &upstream, "--port", "0", "--log", "notes.txt"]),
    ] {
        world.put(file, text);
        assert_eq!((hello(&world, command).await.code, world.read(file)), (1, text.to_owned()), "{command:?}");
    }
}

#[tokio::test]
async fn what_an_evaluation_or_a_batch_stores_is_for_its_owner_alone() {
    let world = World::new().await;
    world.put("suite.toml", "[[case]]\nrequest = 'Hello'");
    world.put("rows", "Hello");
    // As a full disk leaves it.
    world.put("out/prices.toml", "");
    assert_eq!(hello(&world, &["eval", "suite.toml", "--out", "out", "--cache", "out/cache"]).await.code, 0);
    assert_eq!(hello(&world, &["batch", "rows", "--out", "out/batch"]).await.code, 0);
    let files = walkdir::WalkDir::new(world.path("out")).into_iter().flatten().filter(|it| it.file_type().is_file());
    assert_eq!(files.map(|file| mode(file.path())).collect::<Vec<_>>(), [0o600; 12]);
}
