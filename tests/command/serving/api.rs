//! Asking, following, the queue and the guard.

use super::*;

#[tokio::test]
async fn a_run_is_asked_followed_explained_and_replied_to() {
    let world = World::notebooks().await;
    let service = service(&world, &[]).await;
    let run = service.ask(NOTEBOOKS).await;
    let events = service.text(&format!("{run}/events")).await;
    let kinds: Vec<_> = events.lines().filter_map(|line| line.strip_prefix("event: ")).collect();
    let trace = service.text(&format!("{run}/trace")).await;
    let records: Vec<Value> = trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(kinds, records.iter().map(|record| record["kind"].as_str().unwrap()).collect::<Vec<_>>());
    let last = service.get(&format!("{run}/events")).header("last-event-id", kinds.len() - 1).send().await.unwrap();
    assert!(last.text().await.unwrap().starts_with(&format!("id: {}\nevent: summary\n", kinds.len())));

    let ended = service.ended(&run, "answer").await;
    assert_eq!(
        (&ended["response"], &ended["sources"]),
        (&json!("Three notebooks cost 36 EUR."), &json!(["prices.md"]))
    );
    assert!(service.text(&format!("{run}/page")).await.contains("Ended as: answer"));
    assert_eq!(service.tell(&run, "reply", json!({})).await, 409);
    world.script(&["math.multiply", "answer"], &["[12, 5]", "Five cost 60 EUR."]);
    assert_eq!(service.tell(&run, "reply", json!({ "reply": "And five?" })).await, 202);
    assert_eq!(service.ended(&run, "answer").await["response"], "Five cost 60 EUR.");
    assert_eq!(
        sent(service.get("/v1/runs")).await.1["runs"],
        json!([{ "id": ended["id"], "request": "And five?", "status": "answer" }])
    );
}

#[tokio::test]
async fn a_key_gives_one_run_even_after_a_restart() {
    let world = World::notebooks().await;
    let ask = async |service: &Server, request: &str| {
        let (status, run) =
            sent(service.post("/v1/runs", &json!({ "request": request })).header("idempotency-key", "k")).await;
        (status, format!("/v1/runs/{}", run["id"].as_str().unwrap_or_default()))
    };
    let first = service(&world, &[]).await;
    let (one, other) = tokio::join!(ask(&first, NOTEBOOKS), ask(&first, NOTEBOOKS));
    assert_eq!((one.0 + other.0, &one.1), (200 + 202, &other.1));
    first.ended(&one.1, "answer").await;
    first.kill().await;
    let second = service(&world, &[]).await;
    assert_eq!(ask(&second, NOTEBOOKS).await, (200, one.1));
    assert_eq!(ask(&second, "Something else").await.0, 422);
    assert_eq!(world.requests(WRITER).await.len(), 2);
}

#[tokio::test]
async fn the_queue_is_bounded_and_outlasts_a_kill_but_for_what_was_cancelled() {
    let world = World::new().await;
    let flags = ["--jobs", "1", "--queue", "2"];
    let first = service(&world, &flags).await;
    stall(&world, 1).await;
    let begun = first.ask(NOTEBOOKS).await;
    until(async || !world.requests(DECIDER).await.is_empty()).await;
    let (queued, cancelled) = (first.ask(NOTEBOOKS).await, first.ask(NOTEBOOKS).await);
    let refused = first.post("/v1/runs", &json!({ "request": NOTEBOOKS })).send().await.unwrap();
    assert!(refused.status() == 429 && refused.headers().contains_key("retry-after"));
    assert_eq!(first.tell(&begun, "reply", json!({ "reply": "More" })).await, 409);
    assert_eq!(first.tell(&cancelled, "cancel", json!({})).await, 200);
    first.kill().await;

    world.forget_script();
    (0..2).for_each(|_| world.script_notebooks());
    let second = service(&world, &flags).await;
    second.ended(&begun, "answer").await;
    second.ended(&queued, "answer").await;
    second.ended(&cancelled, "interrupted").await;
    world.script_notebooks();
    assert_eq!(second.tell(&cancelled, "reply", json!({})).await, 202);
    second.ended(&cancelled, "answer").await;
}

#[tokio::test]
async fn at_a_stop_a_short_run_ends_and_a_long_one_goes_on_at_the_next_start() {
    let world = bank(json!({ "works": 1 })).await;
    world.script(&["answer"], &[PAID]);
    let flags = [&BANK[..], &["--allow", "bank.pay"]].concat();
    let first = service(&world, &flags).await;
    stall(&world, 1).await;
    let long = first.ask(NOTEBOOKS).await;
    until(async || !world.requests(DECIDER).await.is_empty()).await;
    let short = first.ask("Pay Ben").await;
    until(async || !world.received("bank").is_empty()).await;
    first.stop().await;
    world.assert_no_process_is_left().await;

    world.script_notebooks();
    let second = service(&world, &flags).await;
    assert_eq!(second.ended(&short, "answer").await["writes"][0]["outcome"], "made");
    second.ended(&long, "answer").await;
    assert_eq!(world.received("bank").len(), 1);
}

#[tokio::test]
async fn a_missing_token_a_foreign_page_and_a_bad_body_are_refused() {
    let world = World::new().await;
    let mut guarded = command(&world, &[]);
    guarded.env("JEVEX_SERVE_TOKEN", "sesame");
    let service = Server::start(guarded).await;
    for path in ["/v1/runs", "/v1/runs/0/consent", "/mcp"] {
        let post = || service.post(path, &"{}");
        assert_eq!(sent(post()).await.0, 401);
        assert_eq!(sent(post().bearer_auth("other")).await.0, 401);
        for header in [("origin", "https://example.org"), ("origin", "http://localhost:1"), ("host", "example.org")] {
            assert_eq!(sent(post().bearer_auth("sesame").header(header.0, header.1)).await.0, 403, "{header:?}");
        }
    }
    let post = async |path: &str, body: &str| {
        sent(service.post(path, &body).bearer_auth("sesame").header("origin", &service.address)).await.0
    };
    for body in ["", "{", "[\"a\"]", r#"{"request":" "}"#, r#"{"request":"a","allow":["*"]}"#] {
        assert_eq!(post("/v1/runs", body).await, 422, "{body}");
    }
    assert_eq!(post("/v1/runs", &" ".repeat((256 << 10) + 1)).await, 413);
    for id in ["0".repeat(24).as_str(), "..%2Flock"] {
        assert_eq!(post(&format!("/v1/runs/{id}/cancel"), "").await, 404);
    }
    assert!(world.requests(DECIDER).await.is_empty());
}

#[tokio::test]
async fn it_does_not_start_open_to_others_on_a_folder_in_use_or_with_a_slip() {
    let world = World::new().await;
    let start = async |flags: &[&str]| world.ran(command(&world, flags).output().await.unwrap());
    start(&["--host", "0.0.0.0"]).await.failed_with("JEVEX_SERVE_TOKEN");
    start(&["--deny", "math.multiplyy"]).await.failed_with("math.multiplyy");
    let _first = service(&world, &[]).await;
    start(&[]).await.failed_with("another service is using");
}
