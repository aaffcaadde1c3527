//! Launching, with scripts in place of the harnesses.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;

pub(super) fn install(rig: &Rig, name: &str, script: &str) {
    rig.world.put(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(rig.world.path(&format!("bin/{name}")), PermissionsExt::from_mode(0o755)).unwrap();
}

#[tokio::test]
async fn f10_the_harness_keeps_its_output_and_status_and_gets_no_key_of_ours() {
    let rig = Rig::new().await;
    let post = "import os, sys, urllib.request as r; r.urlopen(os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages', sys.argv[1].encode()).read()";
    install(
        &rig,
        "claude",
        &format!(
            "{} -c \"{post}\" \"$1\"; echo \"[$TYPESAFE_API_KEY$ENABLE_TOOL_SEARCH]\"; exit 7",
            *crate::standin::PYTHON
        ),
    );
    let body = anthropic(&[user("use:deploy")]).to_string();
    let ran = rig
        .route(&[
            "run",
            "claude",
            "--upstream",
            &rig.address,
            "--mode",
            "enforce",
            "--jev-timeout-ms",
            "60000",
            "--",
            &body,
        ])
        .await;
    assert_eq!((ran.code, &*ran.stdout, &*rig.last().tools()), (7, "[]\n", "read,bash,deploy"));
    assert!(ran.stderr.contains("Tools removed: 2 of 5"), "{}", ran.stderr);
    assert!(rig.route(&["report"]).await.stdout.contains("Tools removed: 2 of 5"));
}

#[tokio::test]
async fn f10_a_signal_reaches_the_harness_which_decides_how_the_run_ends() {
    let rig = Rig::new().await;
    install(&rig, "claude", "trap 'exit 5' INT; echo ready; while :; do sleep 0.05; done");
    // Under a terminal, Ctrl-C would reach the harness without jevex.
    let detached = "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])";
    for (sent, code) in [(Signal::INT, 5), (Signal::TERM, 143)] {
        let mut command = rig.world.program(&crate::standin::PYTHON);
        command.args([
            "-c",
            detached,
            env!("CARGO_BIN_EXE_jevex"),
            "route",
            "run",
            "claude",
            "--upstream",
            &rig.address,
        ]);
        let mut child =
            command.env("PATH", format!("{}:/usr/bin:/bin", rig.world.path("bin").display())).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        signal(&child, sent);
        assert_eq!(child.wait().await.unwrap().code(), Some(code));
    }
    rig.world.assert_no_process_is_left().await;
}

#[tokio::test]
async fn f9_b25_each_harness_gets_the_address_that_it_expects_and_keeps_its_own_settings() {
    let rig = Rig::new().await;
    let plan = async |arguments: &[&str]| {
        let mut command = rig.command(&[&["env", "--json"], arguments].concat());
        let output = command.env("OPENCODE_CONFIG_CONTENT", r#"{"theme":"own"}"#).output().await.unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["plan"].take()
    };
    let pi = plan(&["pi"]).await;
    assert!(pi["files"].to_string().contains(r#"127.0.0.1:8787\""#) && pi["variables"] == json!({}), "{pi}");
    assert_eq!(
        plan(&["claude"]).await["variables"],
        json!({ "ANTHROPIC_BASE_URL": "http://127.0.0.1:8787", "ENABLE_TOOL_SEARCH": "true" })
    );
    let opencode = plan(&["opencode", "--model", "google/m"]).await["variables"]["OPENCODE_CONFIG_CONTENT"].take();
    let settings = json!({ "theme": "own", "provider": { "google": { "options": { "baseURL": "http://127.0.0.1:8787/v1beta" } } }, "model": "google/m" });
    assert_eq!(serde_json::from_str::<Value>(opencode.as_str().unwrap()).unwrap(), settings);
    assert!(
        !plan(&["pi", "--model", "compatible/m", "--upstream", &rig.address])
            .await
            .to_string()
            .contains("OPENAI_API_KEY")
    );
    rig.route(&["env", "opencode", "--model", "ollama/m"]).await.failed_with("--provider compatible");
    rig.route(&["run", "antigravity"]).await.failed_with("detect-only");
}

#[tokio::test]
async fn f15_labels_are_honest_and_verify_needs_a_real_reduction() {
    let rig = Rig::new().await;
    ["pi", "codex"].iter().for_each(|name| install(&rig, name, ""));
    let listed = rig.route(&["doctor"]).await.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        ["codex gateway-limited /", "antigravity detect-only", "grok routable, untested"]
            .iter()
            .all(|label| listed.contains(label)),
        "{listed}"
    );
    for (arguments, code) in [
        (&["verify", "pi"][..], 0),
        (&["verify", "pi", "--threshold", "0.01"], 1),
        (&["verify", "codex"], 2),
        (&["setup"], 0),
    ] {
        assert_eq!(rig.route(arguments).await.code, code, "{arguments:?}");
    }
    rig.mock().jev_status = Some(401);
    assert_eq!(rig.route(&["setup"]).await.code, 1);
}

#[tokio::test]
async fn codex_with_an_inserted_key_is_not_taken_for_a_subscription() {
    let rig = Rig::new().await;
    install(&rig, "codex", "");
    let ran = rig.route(&["run", "codex", "--upstream-key-env", "TYPESAFE_API_KEY"]).await;
    assert!(ran.code == 0 && !ran.stderr.contains("subscription"), "{}", ran.stderr);
}

#[tokio::test]
async fn codex_keeps_its_own_login_whatever_key_is_set_for_jevex() {
    let rig = Rig::new().await;
    for (stored, upstream) in [
        (json!({ "auth_mode": "chatgpt", "tokens": {} }), "https://chatgpt.com/backend-api/codex"),
        (json!({ "OPENAI_API_KEY": "stored" }), "https://api.openai.com"),
    ] {
        rig.world.put("home/.codex/auth.json", stored.to_string());
        for key in ["", "for-the-writer"] {
            let printed = rig.command(&["env", "codex", "--json"]).env("OPENAI_API_KEY", key).output().await.unwrap();
            let printed: Value = serde_json::from_slice(&printed.stdout).unwrap();
            assert_eq!(printed["gateway"][4], upstream);
            assert_eq!(printed["plan"]["arguments"], json!(["-c", "openai_base_url=\"http://127.0.0.1:8787/v1\""]));
        }
    }
    install(&rig, "codex", "printf '%s|' \"$@\"");
    let ran = rig.route(&["run", "codex", "--upstream", &rig.address, "--", "exec", "-c", "a=1", "--", "-x"]).await;
    assert!(
        ran.stdout.starts_with("exec|-c|a=1|-c|openai_base_url=") && ran.stdout.ends_with("|--|-x|"),
        "{}",
        ran.stdout
    );
    rig.world.put("home/.codex/auth.json", "{}");
    rig.world.put("home/.codex/config.toml", "cli_auth_credentials_store = 'keyring'");
    rig.route(&["env", "codex"]).await.failed_with("cannot see how Codex logs in");
}

#[tokio::test]
async fn a_launcher_passes_its_words_as_text_and_a_foreign_file_is_left_alone() {
    let rig = Rig::new().await;
    install(&rig, "claude", "printf '%s|' \"$@\"");
    install(&rig, "pi-jev", "# someone else's");
    let enabled =
        rig.route(&["enable", "claude", "--bin-dir", "bin", "--upstream", &rig.address, "--model", "a'$(b) c"]).await;
    assert!(enabled.stdout.starts_with("enabled"), "{}", enabled.stderr);
    let mut launcher = rig.world.program("bin/claude-jev");
    let output = launcher.env("PATH", rig.world.path("bin")).args(["-p", "x y"]).output().await.unwrap();
    assert_eq!(rig.world.ran(output).stdout, "--model|a'$(b) c|-p|x y|");
    rig.route(&["enable", "pi", "--bin-dir", "bin"]).await.failed_with("is not jevex's");
    rig.route(&["disable", "--bin-dir", "bin"]).await;
    assert!(!rig.world.path("bin/claude-jev").exists() && rig.world.path("bin/pi-jev").exists());
}

#[tokio::test]
async fn a_proxy_in_an_agents_own_settings_stays_its_upstream() {
    let rig = Rig::new().await;
    let proxy = format!("{}/v1", rig.address);
    for (agent, file, text) in [
        (
            "opencode",
            "home/.config/opencode/opencode.json",
            json!({ "provider": { "openai": { "options": { "baseURL": proxy } } } }).to_string(),
        ),
        ("pi", "home/.pi/agent/models.json", json!({ "providers": { "anthropic": { "baseUrl": proxy } } }).to_string()),
        ("claude", "home/.claude/settings.json", json!({ "env": { "ANTHROPIC_BASE_URL": proxy } }).to_string()),
        (
            "codex",
            "home/.codex/config.toml",
            format!("model_provider = 'firm'\nmodel_providers.firm.base_url = '{proxy}'"),
        ),
    ] {
        let upstream = async || {
            let plan: Value = serde_json::from_str(&rig.route(&["env", agent, "--json"]).await.stdout).unwrap();
            plan["gateway"][4].clone()
        };
        assert_ne!(upstream().await, proxy);
        rig.world.put(file, text);
        assert_eq!(upstream().await, proxy);
        rig.world.put(file, "{ broken");
        rig.route(&["env", agent]).await.failed_with("may name a proxy");
    }
}

#[tokio::test]
async fn a_launcher_keeps_its_earlier_flags_and_the_users_edits() {
    let rig = Rig::new().await;
    let enable = async |flags: &[&str]| rig.route(&[&["enable", "pi", "--bin-dir", "bin"], flags].concat()).await;
    enable(&["--upstream", &rig.address]).await;
    rig.world.put("bin/pi-jev", rig.world.read("bin/pi-jev").replace(" -- ", " --keep deploy -- "));
    enable(&["--mode", "enforce"]).await;
    let script = rig.world.read("bin/pi-jev");
    assert!(
        [&rig.address, "--keep=deploy", "enforce"].iter().all(|it| script.contains(it)) && !script.contains("shadow"),
        "{script}"
    );
    rig.world.put("bin/pi-jev", script.replace("exec", "export A=1\nexec"));
    enable(&[]).await.failed_with("has been edited");
}
