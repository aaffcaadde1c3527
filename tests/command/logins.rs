//! OAuth, against a loopback server whose refresh tokens serve only once.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::standin::*;
use crate::world::*;

const CONFIG: [&str; 2] = ["--mcp-config", "mcp.json"];
const SECRET: &str = "the-clients-own-secret";

#[derive(Default)]
struct Tokens {
    issued: usize,
    is_expired: bool,
    refused: usize,
}

fn respond(request: &Request, base: &str, tokens: &mut Tokens) -> ResponseTemplate {
    let ok = |body: Value| ResponseTemplate::new(200).set_body_json(body);
    let header = request.headers.get("authorization").and_then(|it| it.to_str().ok()).unwrap_or_default();
    let body = String::from_utf8_lossy(&request.body);
    match request.url.path() {
        "/resource" => ok(json!({ "resource": format!("{base}/mcp"), "authorization_servers": [base] })),
        "/.well-known/oauth-authorization-server" => ok(json!({
            "issuer": base,
            "authorization_endpoint": format!("{base}/authorize"),
            "token_endpoint": format!("{base}/token"),
            "registration_endpoint": format!("{base}/register"),
            "code_challenge_methods_supported": ["S256"],
        })),
        "/register" => ok(json!({ "client_id": "us", "client_secret": SECRET, "redirect_uris": [] })),
        "/token"
            if header.starts_with("Basic")
                && (body.contains("code=granted") || body.contains(&format!("refresh-token-{}", tokens.issued))) =>
        {
            (tokens.issued, tokens.is_expired) = (tokens.issued + 1, false);
            let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-token-{}", tokens.issued));
            // Slow, so that a second process comes while the first still waits.
            ok(json!({ "access_token": access, "refresh_token": refresh, "token_type": "Bearer" }))
                .set_delay(Duration::from_millis(400))
        }
        "/token" => {
            tokens.refused += 1;
            ResponseTemplate::new(400).set_body_json(json!({ "error": "invalid_grant" }))
        }
        "/mcp" if tokens.is_expired || !header.starts_with("Bearer access-token-") => ResponseTemplate::new(401)
            .insert_header("www-authenticate", format!("Bearer resource_metadata=\"{base}/resource\", scope=\"read\"")),
        "/mcp" => {
            let Ok(message) = request.body_json::<Value>() else { return ResponseTemplate::new(405) };
            let about = json!({ "name": "desk", "version": "1" });
            let result = match message["method"].as_str().unwrap() {
                "initialize" => {
                    json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": about })
                }
                "tools/list" => json!({ "tools": [tool("whoami", json!({}))] }),
                "tools/call" => json!({ "content": [{ "type": "text", "text": format!("You are Ann, by {header}") }] }),
                _ => return ResponseTemplate::new(202),
            };
            ok(json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }))
        }
        _ => ResponseTemplate::new(404),
    }
}

async fn desk(world: &World) -> (MockServer, Arc<Mutex<Tokens>>) {
    let (server, tokens) = (MockServer::builder().start().await, Arc::<Mutex<Tokens>>::default());
    let (base, own) = (server.uri(), tokens.clone());
    Mock::given(any())
        .respond_with(move |it: &Request| respond(it, &base, &mut own.lock().unwrap()))
        .mount(&server)
        .await;
    world.declare("desk", json!({ "url": format!("{}/mcp", server.uri()) }));
    (server, tokens)
}

/// As on a machine with no browser. `outcome` is what the server adds to the address.
async fn log_in(world: &World, outcome: &str) -> Option<i32> {
    let mut command = world.command(&[&["login", "desk", "--no-browser"], &CONFIG[..]].concat());
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let page = loop {
        let line = lines.next_line().await.unwrap().unwrap();
        assert!(!line.starts_with("error"), "{line}");
        if let Ok(page) = url::Url::parse(&line) {
            break page;
        }
    };
    let part = |name: &str| page.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
    assert_eq!([part("scope"), part("code_challenge_method")], ["read", "S256"]);
    let back = part("redirect_uri");
    let pasted = format!("{back}?code=forged&state=other\n{back}?{outcome}&state={}\n", part("state"));
    child.stdin.take().unwrap().write_all(pasted.as_bytes()).await.unwrap();
    child.wait().await.unwrap().code()
}

#[tokio::test]
async fn a_run_names_the_login_that_it_needs_and_no_token_reaches_a_trace_or_a_model() {
    let world = World::new().await;
    let _server = desk(&world).await;
    let wants_login = async || {
        let ran = world.ask("Who am I?", &["--servers", "desk"]).await;
        ran.failed_with("it wants a login. Run `jevex login desk --mcp-config mcp.json`.");
    };
    wants_login().await;
    assert_eq!(log_in(&world, "code=granted").await, Some(0));
    // A login that fails leaves the earlier one.
    assert_eq!(log_in(&world, "error=access_denied").await, Some(1));

    world.script(&["desk.whoami", "answer"], &["You are Ann."]);
    let ran = world.ask("Who am I?", &[]).await;
    assert_eq!(ran.ended(0, "answer").results(), ["You are Ann, by Bearer [hidden]"]);
    let seen = json!([ran.trace, world.bodies(DECIDER).await, world.bodies(WRITER).await, ran.stderr]).to_string();
    assert!(!seen.contains("-token-") && !seen.contains(SECRET));
    #[cfg(unix)]
    for entry in walkdir::WalkDir::new(world.path("home/.local/state/jevex/logins")) {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&entry.unwrap().metadata().unwrap()) & 0o077, 0);
    }

    assert_eq!(world.jevex(&[&["logout", "desk"], &CONFIG[..]].concat()).await.code, 0);
    wants_login().await;
}

#[tokio::test]
async fn two_processes_refresh_one_token_safely() {
    let world = World::new().await;
    let (_server, tokens) = desk(&world).await;
    assert_eq!(log_in(&world, "code=granted").await, Some(0));
    for _ in 0..2 {
        tokens.lock().unwrap().is_expired = true;
        let list = [&["tools", "--servers", "desk", "--auto-recipes"], &CONFIG[..]].concat();
        for ran in <[Ran; 2]>::from(tokio::join!(world.jevex(&list), world.jevex(&list))) {
            assert!(ran.stdout.contains("desk.whoami"), "{}", ran.stderr);
        }
    }
    let tokens = tokens.lock().unwrap();
    assert!(tokens.issued >= 3 && tokens.refused == 0);
}
