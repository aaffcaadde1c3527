//! What a turn and a conversation are, and how their routes keep the prompt cache.

use super::*;

#[tokio::test]
async fn f2_a_short_reply_is_read_with_what_it_replies_to() {
    let (rig, gateway) = Rig::enforcing().await;
    for tool in ["deploy", "slack"] {
        let messages = [user("Have a look."), assistant(format!("Shall I use:{tool}?")), user("yes, go ahead")];
        assert!(rig.tools(&gateway, CHAT, &chat(&messages)).await.contains(tool));
    }
    let picture = user(json!([{ "type": "image_url", "image_url": { "url": "data:," } }]));
    assert_eq!(rig.tools(&gateway, CHAT, &chat(&[user("Have a look."), assistant("Show me."), picture])).await, ALL);
}

#[tokio::test]
async fn f2_b35_what_a_harness_adds_starts_no_turn() {
    let (rig, gateway) = Rig::enforcing().await;
    let reminder = "<system-reminder>use:slack</system-reminder>";
    let mut messages =
        vec![user("# AGENTS.md instructions for x\nuse:browser"), user(format!("{reminder} 1 < 2, use:deploy"))];
    for added in [vec![], used("read", &[json!({ "type": "text", "text": reminder })]).to_vec(), vec![user(reminder)]] {
        messages.extend(added);
        assert_eq!(rig.tools(&gateway, MESSAGES, &anthropic(&messages)).await, "read,bash,deploy");
    }
    assert_eq!(
        rig.mock().asked.iter().map(|it| &it["state"]).collect::<Vec<_>>(),
        [&json!({ "request": "1 < 2, use:deploy" })]
    );
}

#[tokio::test]
async fn f3_a_step_that_names_an_earlier_reply_takes_its_route() {
    let (rig, gateway) = Rig::enforcing().await;
    let step = |previous: &str| {
        with(
            responses(json!([{ "type": "function_call_output", "output": "ok" }]), &[]),
            json!({ "previous_response_id": previous }),
        )
    };
    for (body, id) in [(responses("use:deploy", &[]), "r1"), (step("r1"), "r2"), (step("r2"), "r3")] {
        rig.reply(json!({ "object": "response", "id": id }).to_string());
        gateway.post(RESPONSES, &body).send().await.unwrap().bytes().await.unwrap();
        assert_eq!((rig.last().tools(), rig.decisions()), ("read,bash,deploy".into(), 1));
    }
    assert_eq!(rig.tools(&gateway, RESPONSES, &step("unknown")).await, ALL);
}

#[tokio::test]
async fn f5_a_session_id_is_not_shared_with_another_caller_or_catalogue() {
    let (rig, gateway) = Rig::enforcing().await;
    let other = json!({ "messages": [user("use:sql")], "tools": flat(&["sql", "grep", "slack"]) });
    for (key, body, kept) in [
        ("a", chat(&[user("use:deploy")]), "read,bash,deploy"),
        ("b", chat(&[user("use:slack")]), "read,bash,slack"),
        ("a", other, "sql,grep"),
        ("a", chat(&[user("After a summary, use:browser")]), "read,bash,deploy,browser"),
    ] {
        gateway.post(CHAT, &body).header("x-session-id", "1").bearer_auth(key).send().await.unwrap();
        assert_eq!(rig.last().tools(), kept);
    }
}

#[tokio::test]
async fn f8_b24_a_route_only_widens_and_each_widening_is_counted() {
    let (rig, gateway) = Rig::enforcing().await;
    let mut messages = Vec::new();
    for (text, kept) in [
        ("hello", ""),
        ("use:slack", ",slack"),
        ("a", ",slack"),
        ("b", ",slack"),
        ("c", ",slack"),
        ("use:deploy", ",deploy,slack"),
    ] {
        messages.push(user(text));
        assert_eq!(rig.tools(&gateway, MESSAGES, &anthropic(&messages)).await, format!("read,bash{kept}"));
        messages.push(assistant("Done."));
    }
    assert!(gateway.stop().await.contains("Widenings: 2."));
}

#[tokio::test]
async fn f8_b35_requests_that_come_at_once_share_one_decision_or_one_failure() {
    for (status, kept) in [(None, "read,bash,deploy"), (Some(401), ALL)] {
        let (rig, gateway) = Rig::enforcing().await;
        rig.mock().jev_status = status;
        let gate = rig.mock().gate.clone();
        let held = gate.write().await;
        let all = futures::future::join_all((0..8).map(|_| gateway.post(CHAT, &chat(&[user("use:deploy")])).send()));
        let release = async {
            rig.until(|mock| !mock.asked.is_empty()).await;
            // Time for the others to arrive. Any that is later only makes a failure be tried again.
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
            drop(held);
        };
        tokio::join!(all, release);
        assert!(rig.decisions() <= if status.is_some() { 2 } else { 1 });
        assert_eq!(rig.mock().sent.iter().map(Sent::tools).collect::<Vec<_>>(), [kept; 8]);
    }
}

#[tokio::test]
async fn f14_the_oldest_conversation_makes_room_and_one_in_use_stays() {
    use jevex::route::{Router, Tool, Turn};

    struct Unsure;
    #[jevex::async_trait]
    impl jevex::Decider for Unsure {
        fn name(&self) -> String {
            "unsure".into()
        }

        async fn decide(&self, request: &jevex::Request) -> Result<jevex::Reply, jevex::ModelError> {
            Ok(request.questions().fold(jevex::Reply::default(), |reply, (id, _)| reply.with_noul(id, 0.2)))
        }
    }
    let router = Router::builder(Unsure).keep("own").build().unwrap();
    let turn = |n: usize| Turn::new(&n.to_string(), [Tool::new("own", ""), Tool::new("other", "")]);
    for n in 0..2_100 {
        assert_eq!(router.route(&turn(n)).await.kept, [true, false]);
        assert!(router.route(&turn(0)).await.cached);
    }
    assert!(!router.route(&turn(1)).await.cached);
}

#[tokio::test]
async fn a_route_does_not_narrow_again_after_every_tool_has_passed() {
    let (rig, gateway) = Rig::enforcing().await;
    let mut messages = vec![user("use:deploy")];
    for (status, expected) in [(None, "read,bash,deploy"), (Some(401), ALL), (None, ALL)] {
        rig.mock().jev_status = status;
        assert_eq!(rig.tools(&gateway, MESSAGES, &anthropic(&messages)).await, expected);
        messages.extend([assistant("Done."), user("Again.")]);
    }
}

#[tokio::test]
async fn a_thread_keeps_every_tool_and_a_withdrawn_tool_stays_declared() {
    let (rig, gateway) = Rig::enforcing().await;
    let thread = with(anthropic(&[user("use:deploy")]), json!({ "thread": { "type": "create" } }));
    assert_eq!(rig.tools(&gateway, MESSAGES, &thread).await, ALL);
    let removal = json!([{ "type": "tool_removal", "tool": { "type": "tool_reference", "name": "slack" } }]);
    let messages = [user("use:deploy"), json!({ "role": "system", "content": removal })];
    assert_eq!(rig.tools(&gateway, MESSAGES, &anthropic(&messages)).await, "read,bash,deploy,slack");
}

#[tokio::test]
async fn a_body_of_countless_blocks_passes_unread() {
    let (rig, gateway) = Rig::enforcing().await;
    let body = anthropic(&[user("use:deploy"), assistant(vec![json!({}); 200_000])]);
    assert_eq!((&*rig.tools(&gateway, MESSAGES, &body).await, rig.decisions()), (ALL, 0));
}
