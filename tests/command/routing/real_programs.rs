//! Real coding agents through `route run`, and real clients of the service. All of them reach only the stand-ins.

use super::*;

const SECRET: &str = "heron-4821";

fn programs() -> String {
    std::env::var("JEVEX_HARNESSES").unwrap()
}

/// A provider that has the harness read a file, and then repeats what that held.
pub(super) fn play(path: &str, body: &str, file: &str) -> Response {
    let is_done = body.contains(SECRET) || !body.contains("\"tools\"");
    let (name, arguments) = if body.contains("\"exec_command\"") {
        ("exec_command", json!({ "cmd": format!("cat {file}") }))
    } else if body.contains("\"name\":\"Read\"") {
        ("Read", json!({ "file_path": file }))
    } else {
        ("read", json!({ if body.contains("filePath") { "filePath" } else { "path" }: file }))
    };
    let events = match path {
        MESSAGES => {
            let (block, delta, stop) = match is_done {
                true => {
                    (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": SECRET }), "end_turn")
                }
                false => (
                    json!({ "type": "tool_use", "id": "t1", "name": name, "input": {} }),
                    json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
                    "tool_use",
                ),
            };
            vec![
                json!({ "type": "message_start", "message": { "id": "m", "role": "assistant", "model": "m", "content": [], "usage": { "input_tokens": 9, "output_tokens": 1 } } }),
                json!({ "type": "content_block_start", "index": 0, "content_block": block }),
                json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
                json!({ "type": "content_block_stop", "index": 0 }),
                json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 2 } }),
                json!({ "type": "message_stop" }),
            ]
        }
        RESPONSES => {
            let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [] });
            let item = match is_done {
                true => {
                    json!({ "id": "i", "type": "message", "role": "assistant", "status": "completed", "content": [part(SECRET)] })
                }
                false => {
                    json!({ "id": "fc_1", "type": "function_call", "call_id": "c", "name": name, "arguments": arguments.to_string(), "status": "completed" })
                }
            };
            let response = json!({ "id": "r", "object": "response", "created_at": 1, "model": "m" });
            let at = |event| with(event, json!({ "item_id": "i", "output_index": 0, "content_index": 0 }));
            let text = [
                at(json!({ "type": "response.content_part.added", "part": part("") })),
                at(json!({ "type": "response.output_text.delta", "delta": SECRET })),
            ];
            let done = with(
                response.clone(),
                json!({ "status": "completed", "output": [item], "usage": { "input_tokens": 9, "output_tokens": 2, "total_tokens": 11 } }),
            );
            let opening = [
                json!({ "type": "response.created", "response": response }),
                at(
                    json!({ "type": "response.output_item.added", "item": with(item.clone(), json!({ "content": [] })) }),
                ),
            ];
            let closing = [
                at(json!({ "type": "response.output_item.done", "item": item })),
                json!({ "type": "response.completed", "response": done }),
            ];
            opening.into_iter().chain(text.into_iter().filter(|_| is_done)).chain(closing).collect()
        }
        CHAT => {
            let call = json!({ "index": 0, "id": "c", "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
            let (delta, stop) = if is_done {
                (json!({ "content": SECRET }), "stop")
            } else {
                (json!({ "tool_calls": [call] }), "tool_calls")
            };
            vec![
                json!({ "id": "c", "choices": [{ "index": 0, "delta": delta, "finish_reason": stop }], "usage": { "prompt_tokens": 9, "completion_tokens": 2 } }),
            ]
        }
        path if path.ends_with(":streamGenerateContent") => {
            let part = if is_done {
                json!({ "text": SECRET })
            } else {
                json!({ "functionCall": { "name": name, "args": arguments } })
            };
            vec![
                json!({ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }], "usageMetadata": { "promptTokenCount": 9, "candidatesTokenCount": 2 } }),
            ]
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let line = |event: &Value| {
        format!(
            "{}data: {event}\n\n",
            event["type"].as_str().map(|kind| format!("event: {kind}\n")).unwrap_or_default()
        )
    };
    ([("content-type", "text/event-stream")], events.iter().map(line).collect::<String>()).into_response()
}

async fn finishes_a_turn(harness: &str, own: &[&str], dropped: &str) {
    let rig = Rig::new().await;
    rig.world.put("note.txt", SECRET);
    rig.mock().file_to_read = Some(rig.world.path("note.txt").display().to_string());
    // Both would otherwise download these.
    ["rg", "fd"].iter().for_each(|name| launching::install(&rig, name, "exit 1"));
    // As one of the user's own extensions, which a launch must leave in force.
    let tool = "{ name, label: name, description: 'A tool.', parameters: { type: 'object', properties: {} }, execute: async () => ({ content: [] }) }";
    rig.world.put(
        "home/.pi/agent/extensions/more.js",
        format!("export default (pi) => ['deploy', 'slack'].forEach((name) => pi.registerTool({tool}));"),
    );
    for model in ["anthropic/claude-sonnet-4-5", "openai/gpt-5", "google/gemini-3.8-flash", "compatible/own-model"] {
        rig.mock().sent.clear();
        let flags = [
            "run",
            harness,
            "--model",
            model,
            "--upstream",
            &rig.address,
            "--mode",
            "enforce",
            "--jev-timeout-ms",
            "60000",
            "--",
        ];
        let mut command = rig.command(&[&flags, own, &["What is in note.txt? use:deploy"]].concat());
        command.env("PATH", format!("{}:{}:/usr/bin:/bin", rig.world.path("bin").display(), programs()));
        command.envs(["OPENAI", "ANTHROPIC", "GEMINI"].map(|name| (format!("{name}_API_KEY"), "made-up")));
        let disabled =
            ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE", "EXTERNAL_SKILLS"];
        command.envs(disabled.map(|name| (format!("OPENCODE_DISABLE_{name}"), "1")));
        command.envs([
            ("OPENCODE_PURE", "1"),
            ("PI_OFFLINE", "1"),
            ("PI_SKIP_VERSION_CHECK", "1"),
            ("PI_TELEMETRY", "0"),
        ]);
        command.envs([
            ("OPENCODE_MODELS_URL", &*rig.address),
            ("npm_config_registry", &rig.address),
            ("npm_config_fetch_retries", "0"),
        ]);
        let ran = rig
            .world
            .ran(tokio::time::timeout(std::time::Duration::from_secs(300), command.output()).await.unwrap().unwrap());
        assert!(ran.code == 0 && ran.stdout.trim() == SECRET, "{model}: {}{}", ran.stdout, ran.stderr);
        let lists: Vec<_> = rig
            .mock()
            .sent
            .iter()
            .filter(|sent| String::from_utf8_lossy(&sent.body).contains("\"tools\""))
            .map(Sent::tools)
            .collect();
        // Pi turns Claude's thinking on and has no tool search, so there every tool must pass.
        let is_signed = harness == "pi" && model.starts_with("anthropic/");
        assert!(
            lists.len() == 2 && lists[0] == lists[1] && lists[0].contains(dropped) == is_signed,
            "{model}: {lists:?}"
        );
        let fail_opens = if is_signed { "Fail-opens: 2 signed_reasoning" } else { "Fail-opens: none" };
        assert!(
            ran.stderr.contains("Tools removed: 0") == is_signed && ran.stderr.contains(fail_opens),
            "{model}: {}",
            ran.stderr
        );
        println!("{harness} {model}: {}", ran.stderr.lines().find(|line| line.starts_with("Tools removed")).unwrap());
    }
}

#[tokio::test]
#[ignore = "needs JEVEX_HARNESSES, the folder that scripts/harnesses prints"]
async fn opencode_finishes_a_turn_with_fewer_tools_on_each_protocol() {
    finishes_a_turn("opencode", &["run"], "webfetch").await;
}

#[tokio::test]
#[ignore = "needs JEVEX_HARNESSES, the folder that scripts/harnesses prints"]
async fn f9_pi_finishes_a_turn_with_fewer_tools_on_each_protocol() {
    finishes_a_turn("pi", &["--print", "--no-session"], "slack").await;
}

/// The tools of each request that had any, after a turn in which the harness has read a file.
async fn sent_in_a_turn(rig: &Rig, harness: &str, variables: &[(&str, &str)], own: &[&str]) -> Vec<String> {
    rig.world.put("note.txt", SECRET);
    rig.mock().file_to_read = Some(rig.world.path("note.txt").display().to_string());
    rig.mock().sent.clear();
    let flags = ["run", harness, "--upstream", &rig.address, "--mode", "enforce", "--jev-timeout-ms", "60000", "--"];
    let mut command = rig.command(&[&flags, own, &["What is in note.txt?"]].concat());
    command.env("PATH", format!("{}:/usr/bin:/bin", programs())).envs(variables.iter().copied());
    // Whatever it would send elsewhere goes to the stand-in, which refuses it.
    command.envs([("HTTPS_PROXY", &*rig.address), ("HTTP_PROXY", &rig.address), ("NO_PROXY", "127.0.0.1")]);
    let output = tokio::time::timeout(std::time::Duration::from_secs(300), command.output()).await;
    let ran = rig.world.ran(output.unwrap().unwrap());
    assert!(ran.code == 0 && ran.stdout.trim() == SECRET, "{}{}", ran.stdout, ran.stderr);
    println!("{harness}: {}", ran.stderr.lines().find(|line| line.starts_with("Tools removed")).unwrap());
    let mock = rig.mock();
    mock.sent.iter().filter(|sent| String::from_utf8_lossy(&sent.body).contains("\"tools\"")).map(Sent::tools).collect()
}

#[tokio::test]
#[ignore = "needs JEVEX_HARNESSES, the folder that scripts/harnesses prints"]
async fn claude_code_finishes_a_turn_whatever_its_settings_name_and_with_fewer_tools_unless_it_thinks() {
    let rig = Rig::new().await;
    let elsewhere = json!({ "env": { "ANTHROPIC_BASE_URL": format!("{}/elsewhere", rig.address) } }).to_string();
    rig.world.put("home/.claude/settings.json", elsewhere);
    let quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY"];
    let variables = [&quiet.map(|name| (name, "1"))[..], &[("ANTHROPIC_API_KEY", "made-up")]].concat();
    let no_thinking = ["--settings", r#"{"alwaysThinkingEnabled": false}"#, "--model", "claude-sonnet-4-6", "--print"];
    for (own, is_signed) in [(&no_thinking[..], false), (&["--print"], true)] {
        let lists = sent_in_a_turn(&rig, "claude", &variables, own).await;
        assert!(lists.len() == 2 && lists[0] == lists[1] && lists[0].contains("Workflow") == is_signed, "{lists:?}");
    }
}

#[tokio::test]
#[ignore = "needs JEVEX_HARNESSES, the folder that scripts/harnesses prints"]
async fn codex_finishes_a_turn_with_fewer_tools_on_its_own_login_or_on_a_variable() {
    let rig = Rig::new().await;
    let quiet = "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\nfeatures.plugins = false";
    rig.world.put("home/.codex/config.toml", quiet);
    let own = ["exec", "-c", "model='gpt-5'", "--skip-git-repo-check", "--sandbox", "danger-full-access"];
    for key in ["in-the-variable", "stored"] {
        if key == "stored" {
            rig.world.put("home/.codex/auth.json", json!({ "auth_mode": "apikey", "OPENAI_API_KEY": key }).to_string());
        }
        let lists = sent_in_a_turn(&rig, "codex", &[("OPENAI_API_KEY", "in-the-variable")], &own).await;
        assert!(lists.len() == 2 && lists[0].contains("write_stdin") && !lists[0].contains("multi_agent"), "{lists:?}");
        let sent = rig.mock().sent.iter().rfind(|sent| sent.target == RESPONSES).unwrap().clone();
        assert_eq!(sent.headers["authorization"], format!("Bearer {key}"));
    }
}

#[tokio::test]
#[ignore = "needs JEVEX_HARNESSES, the folder that scripts/harnesses prints"]
async fn superqodes_client_and_the_official_mcp_client_get_routes() {
    let rig = Rig::new().await;
    let service = service::service(&rig).await;
    let mut python = rig.world.program(&format!("{}/python", programs()));
    python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/route_clients.py"), &service.address, "sesame"]);
    let ran = rig
        .world
        .ran(python.envs([("LITELLM_LOCAL_MODEL_COST_MAP", "True"), ("DO_NOT_TRACK", "1")]).output().await.unwrap());
    assert_eq!(ran.stdout, "ok deploy\nok slack\n", "{}", ran.stderr);
}
