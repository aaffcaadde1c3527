//! Everything but the tool list passes.

use std::io::Write;

use axum::body::Body;

use super::*;

fn gzipped(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[tokio::test]
async fn f16_b32_b33_bytes_paths_and_headers_pass_both_ways() {
    let rig = Rig::new().await;
    let gateway = rig.gateway(&[]).await;
    let body = anthropic(&[user("é漢")]).to_string().replacen('{', r#"{ "context_management":{"a":1.10,"b":1e2},"#, 1);
    for target in ["/v1/messages/count_tokens?beta=true", "/v1/models/a%2Fb?x=1&x=%20", "/v1/messages?beta=true"] {
        rig.reply((
            StatusCode::TOO_MANY_REQUESTS,
            axum::response::AppendHeaders([("set-cookie", "a=1"), ("set-cookie", "b=2")]),
            "slow",
        ));
        let reply = gateway
            .post(target, &body)
            .header("anthropic-beta", "one")
            .header("anthropic-beta", "two")
            .send()
            .await
            .unwrap();
        let count = |headers: &HeaderMap, name: &str| headers.get_all(name).iter().count();
        assert_eq!(
            (reply.status().as_u16(), count(reply.headers(), "set-cookie"), count(reply.headers(), "date")),
            (429, 2, 1)
        );
        let sent = rig.last();
        assert_eq!((&*sent.target, &sent.body[..]), (target, body.as_bytes()));
        assert_eq!((count(&sent.headers, "anthropic-beta"), count(&sent.headers, "accept-encoding")), (2, 0));
    }
    gateway.stop().await;
    assert_eq!((rig.decisions(), rig.mock().sent.len()), (1, 3));
}

#[tokio::test]
async fn b30_a_compressed_request_is_trimmed_and_an_unknown_encoding_passes() {
    let (rig, gateway) = Rig::enforcing().await;
    let body = chat(&[user("use:deploy")]).to_string();
    let zstd = ruzstd::encoding::compress_to_vec(body.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest);
    for (encoding, bytes) in [("gzip", gzipped(&body)), ("zstd", zstd)] {
        gateway.post(CHAT, &"").body(bytes).header("content-encoding", encoding).send().await.unwrap();
        assert_eq!((rig.last().tools(), rig.last().headers.get("content-encoding")), ("read,bash,deploy".into(), None));
    }
    gateway.post(CHAT, &body).header("content-encoding", "other").send().await.unwrap();
    assert_eq!((rig.last().body, &rig.last().headers["content-encoding"]), (body.into(), &"other".parse().unwrap()));
}

#[tokio::test]
async fn b31_a_stream_passes_at_once_a_compressed_one_is_metered_and_a_large_request_is_routed() {
    let (rig, gateway) = Rig::enforcing().await;
    let (events, stream) = futures::channel::mpsc::unbounded::<std::io::Result<&str>>();
    rig.reply(([("content-type", "text/event-stream")], Body::from_stream(stream)));
    let large = with(chat(&[user("hi")]), json!({ "padding": "x".repeat(6_000_000) }));
    let mut reply = gateway.post(CHAT, &large).send().await.unwrap();
    for event in ["data: 1\n\n", "data: 2"] {
        events.unbounded_send(Ok(event)).unwrap();
        assert_eq!(reply.chunk().await.unwrap().unwrap(), event);
    }
    drop((events, reply));
    assert_eq!(rig.last().tools(), "read,bash");

    let packed = gzipped("data: {\"usage\":{\"prompt_tokens\":41}}\n\n");
    rig.reply(([("content-type", "text/event-stream"), ("content-encoding", "gzip")], packed.clone()));
    assert_eq!(gateway.post(CHAT, &chat(&[user("hi")])).send().await.unwrap().bytes().await.unwrap(), packed);
    assert!(gateway.stop().await.contains("41 input"));
}

#[tokio::test]
async fn f14_more_than_a_hundred_requests_are_upstream_at_once() {
    let (rig, gateway) = Rig::enforcing().await;
    (0..120).for_each(|_| rig.reply(Body::from_stream(futures::stream::pending::<std::io::Result<String>>())));
    let open = futures::future::join_all((0..120).map(|_| gateway.post(CHAT, &"{}").send())).await;
    assert!(open.iter().all(Result::is_ok) && rig.mock().sent.len() == 120);
}

#[tokio::test]
async fn b34_a_websocket_is_refused_with_426() {
    let (_rig, gateway) = Rig::enforcing().await;
    let reply =
        gateway.get(RESPONSES).header("connection", "Upgrade").header("upgrade", "websocket").send().await.unwrap();
    assert_eq!(reply.status(), 426);
}

#[tokio::test]
async fn f11_an_inserted_key_replaces_the_clients_in_the_protocols_own_header() {
    let rig = Rig::new().await;
    let gateway = rig.gateway(&["--upstream-key-env", "PROVIDER_KEY"]).await;
    for (path, header, value) in [
        (CHAT, "authorization", "Bearer inserted-key"),
        (MESSAGES, "x-api-key", "inserted-key"),
        (GEMINI, "x-goog-api-key", "inserted-key"),
    ] {
        gateway
            .post(&format!("{path}?key=client&alt=sse"), &"{}")
            .bearer_auth("client")
            .header("x-api-key", "client")
            .send()
            .await
            .unwrap();
        let Sent { target, headers, .. } = rig.last();
        assert_eq!((target, headers[header].to_str().unwrap()), (format!("{path}?alt=sse"), value));
        assert!(!format!("{headers:?}").contains("client"));
    }
}

#[tokio::test]
async fn f17_a_web_page_and_a_caller_without_the_token_are_refused() {
    let rig = Rig::new().await;
    rig.route(&["gateway", "--upstream", &rig.address, "--host", "0.0.0.0"]).await.failed_with("JEVEX_ROUTE_TOKEN");
    let mut command = rig.gateway_command(&[]);
    command.env("JEVEX_ROUTE_TOKEN", "sesame");
    let gateway = Server::start(command).await;
    for (header, value, status) in
        [("origin", "http://page.test", 403), ("origin", "null", 403), ("host", "page.test", 403), ("x-other", "", 200)]
    {
        let reply =
            gateway.post(CHAT, &"{}").header("x-jevex-token", "sesame").header(header, value).send().await.unwrap();
        assert_eq!(reply.status(), status, "{header}");
    }
    for (token, status) in [("wrong", 401), ("sesame", 200)] {
        assert_eq!(gateway.post(CHAT, &"{}").bearer_auth(token).send().await.unwrap().status(), status);
    }
    assert!(rig.mock().sent.iter().map(|sent| format!("{:?}", sent.headers).contains("sesame")).eq([false, false]));
}

#[tokio::test]
async fn an_upstream_with_its_own_version_gets_no_second_one() {
    let rig = Rig::new().await;
    for (base, target) in
        [("/v1/", CHAT), ("/api/v4", "/api/v4/chat/completions"), ("/openai", "/openai/v1/chat/completions")]
    {
        let gateway =
            Server::start(rig.command(&["gateway", "--port", "0", "--upstream", &format!("{}{base}", rig.address)]))
                .await;
        gateway.post(CHAT, &"{}").send().await.unwrap();
        assert_eq!(rig.last().target, target);
    }
}
