//! The log, its report, and the bench.

use super::*;

#[tokio::test]
async fn a_report_names_each_call_that_a_threshold_would_lose_and_compares_two_logs() {
    let rig = Rig::new().await;
    for (mode, read) in [("shadow", 1_000), ("enforce", 600)] {
        let gateway = rig.gateway(&["--mode", mode, "--log", mode, "--jev-timeout-ms", "60000"]).await;
        let calls = ["slack", "browser", "invented_name"].map(|name| json!({ "type": "tool_use", "name": name }));
        rig.reply(json!({ "content": calls, "usage": { "input_tokens": 10, "cache_read_input_tokens": read, "output_tokens": 5 } }).to_string());
        let request = gateway.post("/v1/messages?key=private-key", &anthropic(&[user("private words, maybe:slack")]));
        request
            .header("x-api-key", "private-key")
            .header("x-session-id", "private")
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap();
        assert!(!gateway.stop().await.contains("private"));
        let log = std::fs::read_to_string(rig.world.path(mode)).unwrap();
        assert!(!log.contains("private") && !log.contains("invented"), "{log}");
    }
    let report = rig.route(&["report", "shadow"]).await.stdout;
    assert!(
        report.contains("removes: 2 of 5") && report.contains("drops: 1 of 2\n  browser: 1, at probability 0.05"),
        "{report}"
    );
    assert!(rig.route(&["report", "enforce"]).await.stdout.contains("drops: not measurable"));
    let stricter = rig.route(&["report", "shadow", "--threshold", "0.5"]).await.stdout;
    assert!(stricter.contains("removes: 3 of 5") && stricter.contains("slack: 1, at probability 0.40"), "{stricter}");
    let both = rig.route(&["report", "shadow", "enforce"]).await.stdout;
    assert!(both.lines().any(|line| line.split_whitespace().eq(["cache", "reads", "1000", "600", "-40.0%"])), "{both}");
    rig.route(&["report", "documents/prices.md"]).await.failed_with("line 1 of documents/prices.md");
}

#[tokio::test]
async fn f15_the_bench_fails_when_the_decider_does_and_resumes() {
    let rig = Rig::new().await;
    let turns = json!([{ "request": "use:deploy", "required": ["deploy"] }, { "request": "Tell slack", "required": ["slack", "deploy"] }]);
    rig.world.put(
        "talks.jsonl",
        format!("{}\n{}\n", json!({ "id": "a", "turns": turns }), json!({ "id": "b", "turns": [turns[0]] })),
    );
    rig.world.put("tools.json", json!(flat(&NAMES)).to_string());
    let bench = ["bench", "talks.jsonl", "--tools", "tools.json", "--out", "kept.jsonl", "--json"];
    assert_eq!(rig.route(&[&bench[..], &["--limit", "1"]].concat()).await.code, 0);
    rig.mock().jev_status = Some(401);
    rig.route(&bench).await.failed_with("no decision was made");
    rig.mock().jev_status = None;
    let scores: Value = serde_json::from_str(&rig.route(&bench).await.stdout).unwrap();
    let routed = json!({ "turns": 3, "complete_turns": 2, "required": 4, "required_kept": 3, "tools": 15, "dropped": 6, "missed": ["a turn 2: slack"] });
    assert_eq!((&scores["routed"], &scores["bm25"]["required_kept"], rig.decisions()), (&routed, &json!(3), 4));
    assert!(rig.route(&["bench"]).await.stdout.contains("BM25"));
}

#[tokio::test]
async fn the_table_of_thresholds_prices_what_is_saved_and_what_a_widening_costs() {
    let rig = Rig::new().await;
    let line = |time: &str, slack: f64| {
        let routing = json!({
            "conversation": "c", "threshold": 0.3, "fail_open": null, "widened": false, "resent": false, "decision_ms": null,
            "decider_tokens": 0, "tools": [[1, 400], [slack, 4_000], [0.08, 8_000]], "names": ["read", "slack", "mcp__web__open"],
            "called": { "mcp__web__open": 0.08 },
        });
        let usage = json!({ "input": 0, "cache_read": 10_000, "cache_write": 0, "output": 0 });
        json!({ "v": 1, "time": time, "protocol": "anthropic", "mode": "shadow", "status": 200, "ms": 1, "usage": usage, "routing": routing })
    };
    rig.world.put("log", format!("{}\n{}\n", line("2020-01-01T12:00:00Z", 0.15), line("2020-01-09T12:00:00Z", 0.4)));
    let row = async |flags: &[&str], threshold: &str| {
        let report = rig.route(&[&["report", "log", "--prices", "100,10,200,0"], flags].concat()).await.stdout;
        let row = report.lines().find(|line| line.starts_with(&format!("{threshold} "))).unwrap_or(&report);
        row.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(row(&[], "0.05").await, "0.05 0% 0 of 2 0 0 0.0000");
    assert_eq!(row(&[], "0.1").await, "0.1 33% 2 of 2 0 4000 0.0400");
    // The second request writes its other 8,000 tokens anew.
    assert_eq!(row(&[], "0.3").await, "0.3 50% 2 of 2 1 5000 -1.4700");
    assert_eq!(
        row(&["--since", "2020-01-05", "--threshold", "0.3,0.45"], "0.45").await,
        "0.45 67% 1 of 1 0 3000 0.0300"
    );
    assert_eq!(row(&["--keep", "mcp__web__*"], "0.5").await, "0.5 33% 0 of 2 0 2000 0.0200");
    assert_eq!(row(&["--since", "7d"], "0.5").await, "0.5 0% unknown 0 0 0.0000");
    rig.route(&["report", "log", "--since", "Tuesday"]).await.failed_with("as 7d");
}

#[tokio::test]
async fn the_service_logs_as_the_gateway_does_and_claims_no_calls() {
    let rig = Rig::new().await;
    let service = Server::start(rig.command(&["serve", "--port", "0", "--jev-timeout-ms", "60000"])).await;
    let body = json!({ "request": "private use:deploy", "tools": flat(&NAMES), "mode": "shadow" });
    service.post("/v1/route-tools", &body).send().await.unwrap();
    assert_eq!(service.get("/health").send().await.unwrap().status(), 200);
    service.stop().await;
    let report = rig.route(&["report"]).await.stdout;
    assert!(report.contains("removes: 2 of 5") && report.contains("drops: not measurable"), "{report}");
    assert!(!rig.world.read("home/.local/state/jevex/route.jsonl").contains("private"));
}

#[tokio::test]
#[ignore = "fetches a model"]
async fn by_meaning_a_gateway_with_no_key_keeps_what_a_turn_and_a_bare_yes_need() {
    let (rig, model) = (Rig::new().await, jevex::fetch_search_model(jevex::SEARCH_MODEL, |_| {}).await.unwrap());
    let flags = ["--decider", "embeddings", "--search-model", model.to_str().unwrap()];
    let scores = rig.route(&[&["bench", "--json"], &flags[..]].concat()).await;
    let routed = serde_json::from_str::<Value>(&scores.stdout).expect(&scores.stderr)["routed"].take();
    assert!(routed["missed"] == json!([]) && routed["dropped"].as_u64() > Some(30), "{routed}");

    let gateway = rig.gateway(&[&["--mode", "enforce"], &flags[..]].concat()).await;
    let tools =
        serde_json::from_str::<Value>(include_str!("../../../catalog/routing-scenarios.json")).unwrap()["tools"].take();
    let mut messages = vec![user("How many rows does the orders table of the database have?")];
    let first = rig.tools(&gateway, MESSAGES, &json!({ "messages": messages, "tools": tools })).await;
    messages.extend([assistant("It has 412. Shall I email that to the finance team?"), user("Yes, go ahead.")]);
    let second = rig.tools(&gateway, MESSAGES, &json!({ "messages": messages, "tools": tools })).await;
    assert!(
        first.contains("run_sql") && !first.contains("send_email") && second.contains("send_email"),
        "{first} {second}"
    );
    assert_eq!(rig.decisions(), 0);
}
