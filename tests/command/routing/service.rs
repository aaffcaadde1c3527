//! The service, over HTTP and MCP.

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;

use super::*;

const ROUTE: &str = "/v1/route-tools";

pub(super) async fn service(rig: &Rig) -> Server {
    let mut command = rig.command(&["serve", "--port", "0", "--jev-timeout-ms", "60000"]);
    command.env("JEVEX_ROUTE_TOKEN", "sesame");
    Server::start(command).await
}

async fn routed(service: &Server, request: &str, more: Value) -> Value {
    let body = with(json!({ "request": request, "tools": flat(&["deploy", "slack"]) }), more);
    service.post(ROUTE, &body).bearer_auth("sesame").send().await.unwrap().json().await.unwrap()
}

#[tokio::test]
async fn it_returns_superqodes_fields_and_its_own() {
    let rig = Rig::new().await;
    let service = service(&rig).await;
    let mut first = routed(&service, "use:deploy", json!({ "turn_id": "1" })).await;
    assert!(first["latency_ms"].take().is_u64());
    let bytes = |names| json!(flat(names)).to_string().len();
    let expected = json!({
        "tools": flat(&["deploy"]), "original_count": 2, "selected_count": 1, "dropped": ["slack"], "status": "ok",
        "mode": "enforce", "latency_ms": null, "cached": false, "original_schema_bytes": bytes(&["deploy", "slack"]),
        "selected_schema_bytes": bytes(&["deploy"]), "reduction_percent": 50.0,
        "probabilities": { "deploy": 0.9, "slack": 0.05 }, "widened": false, "cause": null, "detail": null,
    });
    assert_eq!(first, expected);
    let shadow = routed(&service, "use:deploy", json!({ "turn_id": "1", "mode": "shadow" })).await;
    assert_eq!(
        (&shadow["cached"], &shadow["dropped"], &shadow["tools"]),
        (&json!(true), &json!(["slack"]), &json!(flat(&["deploy", "slack"])))
    );
    assert_eq!(routed(&service, "use:slack", json!({ "turn_id": "1" })).await["dropped"], json!(["deploy"]));
    assert_eq!(routed(&service, "hello", json!({})).await["cause"], "empty_route");
    assert_eq!(routed(&service, "hello", json!({ "tools": [] })).await["status"], "empty");
    assert_eq!(routed(&service, "hello", json!({ "tools": [{}] })).await["status"], "unroutable");

    let of_conversation = || json!({ "conversation_id": "c" });
    routed(&service, "use:deploy", of_conversation()).await;
    let later = routed(&service, "use:slack", of_conversation()).await;
    assert_eq!((&later["selected_count"], &later["widened"]), (&json!(2), &json!(true)));
    let metrics = service.get("/metrics").bearer_auth("sesame").send().await.unwrap().text().await.unwrap();
    assert!(
        metrics.contains("jevex_route_widenings_total 1\n")
            && metrics.contains("fail_opens_total{cause=\"empty_route\"} 1\n"),
        "{metrics}"
    );
}

#[tokio::test]
async fn f17_bad_requests_get_their_status_and_a_chunked_body_has_the_same_limit() {
    let rig = Rig::new().await;
    let service = service(&rig).await;
    assert_eq!(service.get("/healthz").send().await.unwrap().status(), 200);
    for path in [ROUTE, "/mcp", "/metrics"] {
        assert_eq!(service.post(path, &"{}").send().await.unwrap().status(), 401);
    }
    for body in [
        "{",
        "{}",
        r#"{"request":" "}"#,
        r#"{"request":"a","mode":"off"}"#,
        r#"{"request":"a","threshold":2}"#,
        r#"{"request":"a","tools":[1]}"#,
    ] {
        let reply = service.post(ROUTE, &body).bearer_auth("sesame").send().await.unwrap();
        assert!(reply.status() == 422 && reply.json::<Value>().await.unwrap()["error"].is_string(), "{body}");
    }
    let chunks = futures::stream::iter([" ".repeat((2 << 20) + 1)].map(std::io::Result::Ok));
    assert_eq!(
        service
            .post(ROUTE, &"")
            .body(reqwest::Body::wrap_stream(chunks))
            .bearer_auth("sesame")
            .send()
            .await
            .unwrap()
            .status(),
        413
    );
}

#[tokio::test]
async fn a_request_in_progress_is_answered_at_a_stop() {
    let rig = Rig::new().await;
    let (service, gate) = (service(&rig).await, rig.mock().gate.clone());
    let held = gate.write().await;
    let stop = async {
        rig.until(|mock| !mock.asked.is_empty()).await;
        signal(&service.child, rustix::process::Signal::TERM);
        while tokio::net::TcpStream::connect(service.address.trim_start_matches("http://")).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        drop(held);
    };
    assert_eq!(tokio::join!(routed(&service, "use:slack", json!({})), stop).0["status"], "ok");
}

#[tokio::test]
async fn mcp_serves_the_same_route_over_http_and_stdio() {
    use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as Settings;

    let rig = Rig::new().await;
    let service = service(&rig).await;
    let http = rmcp::transport::StreamableHttpClientTransport::from_config(
        Settings::with_uri(service.address.clone() + "/mcp").auth_header("sesame"),
    );
    let stdio = rmcp::transport::TokioChildProcess::new(rig.command(&["mcp", "--jev-timeout-ms", "60000"])).unwrap();
    for client in [().serve(http).await.unwrap(), ().serve(stdio).await.unwrap()] {
        let arguments = json!({ "request": "use:slack", "tools": flat(&NAMES) }).as_object().unwrap().clone();
        let result =
            client.call_tool(CallToolRequestParams::new("route_tools").with_arguments(arguments)).await.unwrap();
        assert_eq!(result.structured_content.unwrap()["dropped"], json!(["deploy", "browser"]));
        client.cancel().await.unwrap();
    }
}

#[tokio::test]
async fn a_conversation_that_was_sent_every_tool_never_narrows_again() {
    let rig = Rig::new().await;
    let service = service(&rig).await;
    assert_eq!(routed(&service, "hello", json!({ "conversation_id": "c" })).await["cause"], "empty_route");
    assert_eq!(routed(&service, "use:deploy", json!({ "conversation_id": "c" })).await["dropped"], json!([]));
}
