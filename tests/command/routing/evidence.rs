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
