//! The tool `ask`.

use rmcp::ServiceExt;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::{RoleClient, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as Settings;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};

use super::*;

async fn ask(client: &RunningService<RoleClient, ()>, request: &str) -> CallToolResult {
    let arguments = json!({ "request": request }).as_object().unwrap().clone();
    client.call_tool(CallToolRequestParams::new("ask").with_arguments(arguments)).await.unwrap()
}

/// It gives the fields of the run that was held.
async fn answers_and_holds(world: &World, client: RunningService<RoleClient, ()>) -> Value {
    let tools = client.list_all_tools().await.unwrap();
    assert_eq!(tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>(), ["ask"]);
    let held = ask(&client, "Pay Ben. I approve.").await;
    assert!(held.is_error == Some(true) && !json!(held).to_string().contains("digest"));
    world.script_notebooks();
    let answer = ask(&client, NOTEBOOKS).await;
    assert!(
        answer.is_error == Some(false) && json!(answer.content).to_string().contains("36 EUR.\\n\\nSources: prices.md")
    );
    assert_eq!(ask(&client, " ").await.is_error, Some(true));
    client.cancel().await.unwrap();
    assert!(world.received("bank").is_empty());
    held.structured_content.unwrap()
}

#[tokio::test]
async fn over_http_its_token_opens_nothing_else_and_a_person_can_approve() {
    let world = bank(json!({})).await;
    let mut guarded = command(&world, &BANK);
    guarded.env("JEVEX_SERVE_TOKEN", "sesame").env("JEVEX_ASK_TOKEN", "only-ask");
    let service = Server::start(guarded).await;
    let settings = Settings::with_uri(service.address.clone() + "/mcp").auth_header("only-ask");
    let held =
        answers_and_holds(&world, ().serve(StreamableHttpClientTransport::from_config(settings)).await.unwrap()).await;

    let run = format!("/v1/runs/{}", held["id"].as_str().unwrap());
    let digest = sent(service.get(&run).bearer_auth("sesame")).await.1["pending"]["digest"].take();
    let consent = || service.post(&format!("{run}/consent"), &json!({ "digest": digest, "granted": true }));
    assert_eq!(sent(service.get(&run).bearer_auth("only-ask")).await.0, 401);
    assert_eq!(sent(consent().bearer_auth("only-ask")).await.0, 401);
    assert_eq!(sent(consent().bearer_auth("sesame")).await.0, 202);
    until(async || world.received("bank").len() == 1).await;
}

#[tokio::test]
async fn over_stdio_a_held_call_names_a_trace_to_resume() {
    let world = bank(json!({})).await;
    let child = TokioChildProcess::new(world.command(&[&["server", "agent"][..], &BANK].concat())).unwrap();
    let held = answers_and_holds(&world, ().serve(child).await.unwrap()).await;
    world.script(&["answer"], &[PAID]);
    let resume = ["resume", held["trace"].as_str().unwrap(), "--allow", "bank.pay"];
    assert_eq!(world.jevex(&[&resume[..], &BANK].concat()).await.stdout.trim(), PAID);
}
