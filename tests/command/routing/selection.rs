//! Which tools stay.

use super::*;

#[tokio::test]
async fn f1_the_floor_knows_each_harness_in_any_case_and_users_extend_it() {
    let rig = Rig::new().await;
    rig.world.put(
        "home/.config/jevex/config.toml",
        "[route]\nkeep = ['mcp__jira__*']\nneeds = { deploy = ['rollback'], rollback = ['page'] }",
    );
    let gateway = rig.gateway(&["--mode", "enforce", "--keep", "slack", "--jev-timeout-ms", "60000"]).await;
    let kept = "Bash,Read,Edit,Write,Grep,Glob,ToolSearch,TaskOutput,exec_command,write_stdin,Slack,mcp__jira__find,deploy,rollback,page";
    let tools = flat(&kept.split(',').chain(["WebFetch"]).collect::<Vec<_>>());
    assert_eq!(rig.tools(&gateway, MESSAGES, &json!({ "messages": [user("use:deploy")], "tools": tools })).await, kept);
}

#[tokio::test]
async fn f3_every_protocol_gives_the_decider_its_request() {
    let (rig, gateway) = Rig::enforcing().await;
    for tool in ["deploy", "slack"] {
        let (request, kept) = (format!("use:{tool}"), format!("read,bash,{tool}"));
        assert_eq!(rig.tools(&gateway, "/openai/v1/chat/completions", &chat(&[user(&*request)])).await, kept);
        assert_eq!(rig.tools(&gateway, RESPONSES, &responses(&*request, &[])).await, kept);
        assert_eq!(rig.tools(&gateway, GEMINI, &gemini(&request)).await, kept + ",?");
    }
}

#[tokio::test]
async fn f4_b26_a_tool_that_history_calls_stays_from_then_on() {
    let (rig, gateway) = Rig::enforcing().await;
    assert_eq!(rig.tools(&gateway, MESSAGES, &anthropic(&[user("look")])).await, "read,bash");
    let histories = [
        (MESSAGES, anthropic(&[&[user("look")][..], &used("slack", &[])].concat())),
        (
            CHAT,
            chat(&[
                user("a"),
                json!({ "role": "assistant", "content": null, "tool_calls": [{ "function": { "name": "slack" } }] }),
            ]),
        ),
        (RESPONSES, responses(vec![user("b"), json!({ "type": "function_call", "name": "slack" })], &[])),
        (
            GEMINI,
            json!({ "contents": [{ "parts": [{ "text": "c" }] }, { "role": "model", "parts": [{ "functionCall": { "name": "slack" } }] }], "tools": [{ "functionDeclarations": flat(&NAMES) }] }),
        ),
    ];
    for (path, body) in histories {
        assert_eq!(rig.tools(&gateway, path, &body).await, "read,bash,slack", "{path}");
    }
    assert_eq!(rig.tools(&gateway, MESSAGES, &anthropic(&[user("look")])).await, "read,bash,slack");
}

#[tokio::test]
async fn f6_b29_a_forced_tool_stays_in_every_form() {
    let (rig, gateway) = Rig::enforcing().await;
    let slack = json!({ "type": "function", "function": { "name": "slack" } });
    let forms = [
        (CHAT, chat(&[user("1")]), json!({ "tool_choice": slack })),
        (
            CHAT,
            chat(&[user("2")]),
            json!({ "tool_choice": { "type": "allowed_tools", "allowed_tools": { "tools": [slack] } } }),
        ),
        (
            RESPONSES,
            responses("3", &[]),
            json!({ "tool_choice": { "type": "allowed_tools", "tools": [{ "name": "slack" }] } }),
        ),
        (MESSAGES, anthropic(&[user("4")]), json!({ "tool_choice": { "type": "tool", "name": "slack" } })),
        (
            GEMINI,
            gemini("5"),
            json!({ "toolConfig": { "functionCallingConfig": { "allowedFunctionNames": ["slack"] } } }),
        ),
    ];
    for (path, body, choice) in forms {
        assert_eq!(
            rig.tools(&gateway, path, &with(body, choice.clone())).await.trim_end_matches(",?"),
            "read,bash,slack",
            "{choice}"
        );
    }
}

#[tokio::test]
async fn f6_b28_servers_and_namespaces_are_judged_by_their_names_and_unknown_kinds_stay() {
    let (rig, gateway) = Rig::enforcing().await;
    let more = [
        json!({ "type": "mcp", "server_label": "github" }),
        json!({ "type": "mcp", "server_label": "jira" }),
        json!({ "type": "namespace", "name": "tracker", "tools": flat(&["create_issue"]) }),
        json!({ "type": "namespace", "name": "music", "tools": flat(&["play"]) }),
        json!({ "type": "custom", "custom": { "name": "apply_patch" } }),
        json!({ "type": "web_search_preview" }),
    ];
    let kept = rig.tools(&gateway, RESPONSES, &responses("use:github use:create_issue", &more)).await;
    assert_eq!(kept, "read,bash,github,tracker,apply_patch,web_search_preview");

    let added = json!({ "input": [{ "type": "additional_tools", "tools": flat(&NAMES) }, user("use:slack")] });
    gateway.post(RESPONSES, &added).send().await.unwrap();
    assert_eq!(rig.last().json()["input"][0]["tools"], json!(flat(&["read", "bash", "slack"])));
    let bare = gateway.post(RESPONSES, &json!({ "input": "hi" })).send().await.unwrap();
    assert_eq!(bare.headers()["x-jevex-routing"], "unroutable");
}

#[tokio::test]
async fn f7_f8_b27_deferred_and_referenced_tools_stay_and_the_marker_moves_to_the_last_that_is_not_deferred() {
    let (rig, gateway) = Rig::enforcing().await;
    let reference = json!({ "type": "tool_result", "content": [{ "type": "tool_reference", "tool_name": "deploy" }] });
    let marker = json!({ "type": "ephemeral" });
    let tools = json!([
        { "type": "tool_search_tool_regex_20251119", "name": "finder" },
        { "name": "deploy" },
        { "name": "slack", "defer_loading": true },
        { "name": "browser", "cache_control": marker },
    ]);
    let body = json!({ "messages": [user("look"), assistant("Searching."), user(vec![reference])], "tools": tools });
    assert_eq!(rig.tools(&gateway, MESSAGES, &body).await, "finder,deploy,slack,browser");
    let (heir, deferred) =
        (json!({ "name": "deploy", "cache_control": marker }), json!({ "name": "browser", "defer_loading": true }));
    assert_eq!(rig.last().json()["tools"], json!([tools[0], heir, tools[2], deferred]));

    let only_deferred = json!({ "messages": [user("look")], "tools": [tools[2], tools[3]] });
    assert_eq!(rig.tools(&gateway, MESSAGES, &only_deferred).await, "slack,browser");
}

#[tokio::test]
async fn f12_the_decider_is_not_asked_when_nothing_could_be_dropped() {
    let (rig, gateway) = Rig::enforcing().await;
    let stock = json!({ "messages": [user("hi")], "tools": flat(&["read", "bash", "edit", "write"]) });
    assert_eq!(rig.tools(&gateway, MESSAGES, &stock).await, "read,bash,edit,write");
    assert_eq!(
        rig.tools(&gateway, MESSAGES, &json!({ "messages": [user("hi")], "tools": flat(&["alone"]) })).await,
        "alone"
    );
    assert_eq!(rig.tools(&gateway, CHAT, &with(chat(&[user("hi")]), json!({ "tool_choice": "none" }))).await, ALL);
    assert_eq!(rig.decisions(), 0);
}

#[tokio::test]
async fn f13_the_decider_gets_little_text_no_secret_and_a_split_only_at_its_limit() {
    let (rig, gateway) = Rig::enforcing().await;
    let mut body = anthropic(&[user(format!("KEY=sk-made-up-0000 {} use:deploy", "word ".repeat(100_000)))]);
    body["tools"][3]["description"] = "d".repeat(10_000).into();
    assert_eq!(rig.tools(&gateway, MESSAGES, &body).await, "read,bash,deploy");
    let asked = rig.mock().asked[0].to_string();
    assert!(asked.len() < 9_000 && !asked.contains("sk-made"), "{asked}");

    let names: Vec<_> = (0..300).map(|n| format!("t{n}")).collect();
    let many = |text: &str| json!({ "messages": [user(text)], "tools": flat(&names.iter().map(String::as_str).collect::<Vec<_>>()) });
    assert_eq!((rig.tools(&gateway, MESSAGES, &many("use:t1")).await, rig.decisions()), ("t1".into(), 2));
    rig.mock().most_questions = Some(200);
    assert_eq!((rig.tools(&gateway, MESSAGES, &many("use:t2 use:t299")).await, rig.decisions()), ("t2,t299".into(), 5));
}
