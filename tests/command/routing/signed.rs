//! Conversations on a provider that signs reasoning together with the tool list.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::*;

/// It covers the tools that are not deferred, without their cache markers, and the earlier messages.
fn signature(body: &Value, messages: usize) -> String {
    let mut hasher = DefaultHasher::new();
    for tool in body["tools"].as_array().unwrap().iter().filter(|tool| tool["defer_loading"] != true) {
        with(tool.clone(), json!({ "cache_control": null })).to_string().hash(&mut hasher);
    }
    json!(body["messages"].as_array().unwrap()[..messages]).to_string().hash(&mut hasher);
    format!("signature-{:x}", hasher.finish())
}

pub(super) fn reply(body: &[u8]) -> Response {
    let body: Value = serde_json::from_slice(body).unwrap();
    let messages = body["messages"].as_array().unwrap();
    for (at, message) in messages.iter().enumerate() {
        if message["content"][0]["signature"].as_str().is_some_and(|given| given != signature(&body, at)) {
            return (StatusCode::BAD_REQUEST, "The block is bound to a different conversation.").into_response();
        }
    }
    let signature = signature(&body, messages.len());
    let block = |signature: &str| json!({ "type": "thinking", "thinking": "Hm.", "signature": signature });
    if body["stream"] != true {
        return ([("x-signature", &signature)], json!({ "content": [block(&signature)] }).to_string()).into_response();
    }
    let piece = |piece: &str| json!({ "type": "content_block_delta", "delta": { "type": "signature_delta", "signature": piece } });
    let events = [
        json!({ "type": "content_block_start", "content_block": block("") }),
        piece(&signature[..5]),
        piece(&signature[5..]),
    ];
    let headers = [("x-signature", signature.as_str()), ("content-type", "text/event-stream")];
    (headers, events.map(|event| format!("data: {event}\n\n")).concat()).into_response()
}

/// Takes a turn, and gives the tools that the model could see at once. Each must be sent once, and succeed.
async fn say(rig: &Rig, gateway: &Server, body: &mut Value, text: &str) -> String {
    body["messages"].as_array_mut().unwrap().push(user(text));
    let before = rig.mock().sent.len();
    let reply = gateway.post(MESSAGES, body).send().await.unwrap();
    assert_eq!((reply.status().as_u16(), rig.mock().sent.len()), (200, before + 1), "{text}");
    let block =
        json!({ "type": "thinking", "thinking": "Hm.", "signature": reply.headers()["x-signature"].to_str().unwrap() });
    reply.bytes().await.unwrap();
    let sent = rig.last().json();
    assert_eq!(
        (&sent["messages"], rig.last().tools()),
        (&body["messages"], names(body["tools"].as_array().unwrap().iter()))
    );
    body["messages"].as_array_mut().unwrap().push(assistant(json!([block, { "type": "text", "text": "Done." }])));
    names(sent["tools"].as_array().unwrap().iter().filter(|tool| tool["defer_loading"] != true))
}

fn names<'a>(tools: impl Iterator<Item = &'a Value>) -> String {
    tools.map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(",")
}

#[tokio::test]
async fn a_signed_conversation_survives_a_new_need_a_failure_and_a_restart() {
    let search = json!({ "type": "tool_search_tool_bm25_20251119", "name": "finder" });
    for (settings, has_search, shown) in [
        (json!({ "thinking": { "type": "adaptive" } }), true, "read,bash,deploy,finder"),
        (json!({ "model": "claude-opus-5-5", "stream": true }), true, "read,bash,deploy,finder"),
        (json!({ "thinking": { "type": "enabled" } }), false, ALL),
        (json!({ "model": "claude-opus-5-5" }), false, ALL),
    ] {
        let (rig, gateway) = Rig::enforcing().await;
        rig.mock().signs = true;
        let mut body = with(anthropic(&[]), settings);
        body["tools"].as_array_mut().unwrap().extend(has_search.then(|| search.clone()));
        assert_eq!(say(&rig, &gateway, &mut body, "use:deploy").await, shown);
        assert_eq!(say(&rig, &gateway, &mut body, "Now use:slack").await, shown);
        rig.mock().jev_status = Some(500);
        assert_eq!(say(&rig, &gateway, &mut body, "And use:browser").await, shown);
        gateway.stop().await;
        rig.mock().jev_status = None;
        for mode in ["enforce", "shadow"] {
            let gateway = rig.gateway(&["--mode", mode]).await;
            assert_eq!(say(&rig, &gateway, &mut body, "Again, use:slack").await, shown);
        }
    }
}

#[tokio::test]
async fn a_conversation_that_began_with_every_tool_keeps_them_beside_its_trimmed_twin() {
    let (rig, gateway) = Rig::enforcing().await;
    rig.mock().signs = true;
    let mut whole = with(anthropic(&[]), json!({ "thinking": { "type": "adaptive" } }));
    whole["tools"].as_array_mut().unwrap().push(json!({ "type": "tool_search_tool_bm25_20251119", "name": "finder" }));
    let (mut trimmed, all) = (whole.clone(), format!("{ALL},finder"));
    rig.mock().jev_status = Some(401);
    assert_eq!(say(&rig, &gateway, &mut whole, "use:deploy").await, all);
    rig.mock().jev_status = None;
    for text in ["use:deploy", "Go on"] {
        assert_eq!(say(&rig, &gateway, &mut trimmed, text).await, "read,bash,deploy,finder");
        assert_eq!(say(&rig, &gateway, &mut whole, text).await, all);
    }
}

#[tokio::test]
async fn a_model_that_does_not_think_is_still_trimmed() {
    let (rig, gateway) = Rig::enforcing().await;
    let body = with(anthropic(&[user("use:deploy")]), json!({ "model": "claude-sonnet-4-5" }));
    assert_eq!(rig.tools(&gateway, MESSAGES, &body).await, "read,bash,deploy");
}

#[tokio::test]
async fn an_error_in_a_pinned_conversation_is_relayed_and_not_sent_again() {
    let (rig, gateway) = Rig::enforcing().await;
    rig.mock().signs = true;
    let mut body = with(anthropic(&[]), json!({ "model": "opus" }));
    body["tools"].as_array_mut().unwrap().push(json!({ "type": "tool_search_tool_bm25_20251119", "name": "finder" }));
    assert_eq!(say(&rig, &gateway, &mut body, "use:deploy").await, "read,bash,deploy,finder");
    body["messages"][0] = user("A history that the upstream refuses");
    body["messages"].as_array_mut().unwrap().push(user("Go on"));
    let before = rig.mock().sent.len();
    let reply = gateway.post(MESSAGES, &body).send().await.unwrap();
    assert_eq!((reply.status().as_u16(), rig.mock().sent.len()), (400, before + 1));
}
