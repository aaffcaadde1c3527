//! Invariant 8: routing never breaks a request.

use super::*;

async fn cause(rig: &Rig, gateway: &Server, text: &str) -> String {
    let body = chat(&[user(text)]).to_string();
    let reply = gateway.post(CHAT, &body).send().await.unwrap();
    assert_eq!((reply.status().as_u16(), rig.last().body), (200, body.into()));
    reply.headers()["x-jevex-fail-open"].to_str().unwrap().to_owned()
}

#[tokio::test]
async fn f12_f15_each_failure_leaves_the_request_whole_and_is_counted_until_the_breaker_opens() {
    let (rig, gateway) = Rig::enforcing().await;
    rig.mock().omits_an_answer = true;
    assert_eq!(cause(&rig, &gateway, "use:deploy").await, "decider_error");
    rig.mock().omits_an_answer = false;
    assert_eq!(rig.tools(&gateway, CHAT, &chat(&[user("use:deploy")])).await, "read,bash,deploy");
    rig.mock().jev_status = Some(401);
    for (text, expected) in
        [("a", "decider_error"), ("b", "decider_error"), ("c", "decider_error"), ("d", "breaker_open")]
    {
        assert_eq!(cause(&rig, &gateway, text).await, expected);
    }
    assert_eq!(rig.tools(&gateway, CHAT, &chat(&[user("use:deploy")])).await, "read,bash,deploy");
    let printed = gateway.stop().await;
    assert!(
        printed.contains("Fail-opens: 4 decider_error, 1 breaker_open") && printed.contains("Check TYPESAFE_API_KEY"),
        "{printed}"
    );
    assert_eq!(rig.decisions(), 5);
}

#[tokio::test]
async fn f12_a_slow_decider_times_out_and_in_shadow_mode_delays_nothing() {
    let rig = Rig::new().await;
    let gate = rig.mock().gate.clone();
    let held = gate.write().await;
    assert_eq!(
        cause(&rig, &rig.gateway(&["--mode", "enforce", "--jev-timeout-ms", "50"]).await, "hi").await,
        "timeout"
    );
    let shadow = rig.gateway(&["--jev-timeout-ms", "600000"]).await;
    assert_eq!(rig.tools(&shadow, CHAT, &chat(&[user("use:deploy")])).await, ALL);
    drop(held);
    assert!(shadow.stop().await.contains("Tools that routing removes: 2 of 5"));
}

#[tokio::test]
async fn without_a_hosted_decider_the_gateway_says_so_and_passes_everything() {
    let rig = Rig::new().await;
    let mut command = rig.gateway_command(&["--mode", "enforce"]);
    command.env_remove("TYPESAFE_BASE_URL").env_remove("TYPESAFE_API_KEY");
    let gateway = Server::start(command).await;
    assert!(gateway.greeting.contains("no hosted decider") && gateway.greeting.contains("--decider embeddings"));
    assert_eq!(cause(&rig, &gateway, "use:deploy").await, "no_decider");
}

#[tokio::test]
async fn b26_b32_a_refused_request_is_resent_whole_once_and_a_second_refusal_is_relayed() {
    let (rig, gateway) = Rig::enforcing().await;
    let body = chat(&[user("hi")]);
    rig.reply((StatusCode::BAD_REQUEST, "first"));
    rig.reply((StatusCode::BAD_REQUEST, "second"));
    let refusal = gateway.post(CHAT, &body).send().await.unwrap();
    assert_eq!((refusal.status().as_u16(), refusal.text().await.unwrap()), (400, "second".into()));
    rig.reply((StatusCode::BAD_REQUEST, "unknown tool"));
    for _ in 0..2 {
        assert_eq!(rig.tools(&gateway, CHAT, &body).await, ALL);
    }
    assert_eq!(rig.mock().sent.iter().map(Sent::tools).collect::<Vec<_>>(), ["read,bash", ALL, "read,bash", ALL, ALL]);
}

#[tokio::test]
async fn a_body_that_is_not_understood_passes_as_it_came() {
    let (rig, gateway) = Rig::enforcing().await;
    let deep = format!(r#"{{"tool_choice":{}"#, "[".repeat(100_000));
    for body in [
        "",
        "{",
        "[]",
        r#"{"tools":3}"#,
        r#"{"tools":[],"tools":[]}"#,
        r#"{"messages":7,"tools":[{"name":"a"}]}"#,
        &deep,
    ] {
        assert_eq!(gateway.post(CHAT, &body).send().await.unwrap().status(), 200);
        assert_eq!(rig.last().body, body);
    }
}
