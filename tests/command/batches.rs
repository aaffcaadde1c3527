//! `jevex batch`.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wiremock::{Mock, ResponseTemplate, matchers};

use crate::world::*;

fn rows(ran: &Ran, key: &str) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[key].take()).collect()
}

#[tokio::test]
async fn each_row_gets_its_status_and_a_second_run_does_only_what_is_left() {
    let world = World::new().await;
    world.put("rows", format!("\u{feff}Sing.\r\n\r\nSing.\r\n{}\r\n", json!({ "id": 7, "request": NOTEBOOKS })));
    world.script(&["unsupported", "clarify", READ_PRICES], &["What?"]);
    let first = world.jevex(&["batch", "rows"]).await;
    assert_eq!((first.code, rows(&first, "status")), (1, ["unsupported", "clarify", "error"].map(Value::from).into()));

    world.put("rows", format!("{}\nSing.\nSing.\nNew.", json!({ "id": 7, "request": NOTEBOOKS })));
    world.script(&["unsupported", "math.multiply", "answer"], &["[12, 3]", "36 EUR"]);
    let second = world.jevex(&["batch", "rows"]).await;
    assert_eq!(
        (second.code, rows(&second, "status")),
        (2, ["answer", "unsupported", "clarify", "unsupported"].map(Value::from).into())
    );
    assert_eq!((&rows(&second, "id")[0], &rows(&second, "sources")[0]), (&json!(7), &json!(["prices.md"])));

    // As after a kill between a row's summary and its line in the journal.
    world.put("rows.out/rows.jsonl", "{\"key\":");
    assert_eq!(world.jevex(&["batch", "rows"]).await.stdout, second.stdout);
}

#[tokio::test]
async fn a_bad_row_is_named_before_any_runs() {
    let world = World::new().await;
    for (text, fault) in
        [("a\n{\"request\": ", "line 2 of rows"), ("{\"prompt\":\"a\"}", "under \"request\""), ("\n", "is empty")]
    {
        world.put("rows", text);
        world.jevex(&["batch", "rows"]).await.failed_with(fault);
    }
    assert!(world.requests(DECIDER).await.is_empty());
}

#[tokio::test]
async fn no_row_starts_that_could_pass_the_cap() {
    let world = World::new().await;
    world.put("rows", "a\nb\nc\nd\ne\nf");
    let free = "input = 0\ncached_input = 0\noutput = 0";
    world.put(
        "prices.toml",
        format!("currency = 'EUR'\n[decider]\n{}\n[writer]\n{free}", free.replacen('0', "10000", 1)),
    );
    world.script(&["unsupported"; 6], &[]);
    for (cap, done) in [("3.5", 3), ("3.5", 3), ("5", 5)] {
        let ran = world.jevex(&["batch", "rows", "--jobs", "4", "--prices", "prices.toml", "--max-cost", cap]).await;
        assert_eq!((ran.code, world.requests(DECIDER).await.len()), (2, done), "{}", ran.stderr);
        assert_eq!(rows(&ran, "status").iter().filter(|status| *status == "pending").count(), 6 - done);
    }
}

#[tokio::test]
async fn when_one_job_is_told_to_wait_all_do() {
    let (world, arrivals) = (World::new().await, Arc::new(Mutex::new(Vec::new())));
    let (log, wait) = (arrivals.clone(), Duration::from_millis(1_500));
    let respond = move |request: &wiremock::Request| {
        let mut log = log.lock().unwrap();
        log.push((Instant::now(), request.body_json::<Value>().unwrap()["state"]["request"].clone()));
        let answer = json!({ "answers": { "action": { "type": "choice", "choice": "unsupported", "probabilities": { "unsupported": 1 } } } });
        match log.len() {
            1 => ResponseTemplate::new(429).insert_header("retry-after-ms", wait.as_millis().to_string()),
            _ => ResponseTemplate::new(200).set_body_json(answer).set_delay(wait / 5),
        }
    };
    Mock::given(matchers::path(DECIDER)).respond_with(respond).with_priority(1).mount(&world.server).await;
    world.put("rows", "a\nb\nc");
    assert_eq!(world.jevex(&["batch", "rows", "--jobs", "2"]).await.code, 2);
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals.iter().find(|(_, request)| request == "c").unwrap().0 >= arrivals[0].0 + wait);
}

#[tokio::test]
async fn a_stopped_row_goes_on_under_a_higher_limit_and_one_without_its_trace_is_never_run_again() {
    let world = World::new().await;
    world.put("rows", NOTEBOOKS);
    world.script(&[READ_PRICES, "unsupported"], &[]);
    for (steps, status) in [("1", "limit"), ("1", "limit"), ("2", "error")] {
        assert_eq!(rows(&world.jevex(&["batch", "rows", "--max-steps", steps]).await, "status"), [status]);
    }
    std::fs::remove_dir_all(world.path("rows.out/traces")).unwrap();
    for _ in 0..2 {
        world.jevex(&["batch", "rows"]).await.failed_with("its trace is gone");
    }
    assert_eq!(world.requests(DECIDER).await.len(), 4);
}
