//! Where settings come from, and `jevex doctor`.

use serde_json::json;
use wiremock::ResponseTemplate;

use crate::world::*;

#[tokio::test]
async fn flags_come_before_the_environment_then_dotenv_then_the_file() {
    let world = World::notebooks().await;
    world.put(".env", "TYPESAFE_MODEL=from-dotenv\nLLM_MODEL=from-dotenv\n");
    world.put(
        "own/config.toml",
        "max_steps = 9\nmin_confidence = 0.5\ndocuments = '../documents'\n[decider]\nmodel = 'from-file'\n",
    );
    let mut command =
        world.command(&[NOTEBOOKS, "--config", "own/config.toml", "--max-steps", "4", "--trace", "run.jsonl"]);
    let ran = world.ran(command.env("LLM_MODEL", "from-environment").output().await.unwrap());
    let limits = &ran.ended(0, "answer").trace[0]["limits"];
    assert_eq!((&limits["max_steps"], &limits["min_confidence"]), (&json!(4), &json!(0.5)));
    assert_eq!(world.bodies(DECIDER).await[0]["model"], "from-dotenv");
    assert_eq!(world.bodies(WRITER).await[0]["model"], "from-environment");
}

#[tokio::test]
async fn an_address_in_dotenv_needs_trust_and_gets_no_key_from_elsewhere() {
    let world = World::notebooks().await;
    world.put(".env", format!("OPENAI_BASE_URL={}/v1\nLLM_MODEL=${{OPENAI_API_KEY}}\n", world.server.uri()));
    let run = async || world.ran(world.command(&[NOTEBOOKS]).env_remove("OPENAI_BASE_URL").output().await.unwrap());
    run().await.failed_with("jevex trust");
    assert!(world.server.received_requests().await.unwrap().is_empty());
    assert!(world.jevex(&["trust"]).await.stdout.contains(&world.server.uri()));
    let ran = run().await;
    assert!(ran.code == 0 && ran.stderr.contains("OPENAI_BASE_URL comes from .env"), "{}", ran.stderr);
    assert!(!world.requests(WRITER).await[0].headers.contains_key("authorization"));
    assert_eq!(world.bodies(WRITER).await[0]["model"], "${OPENAI_API_KEY}");
    assert_eq!(world.requests(DECIDER).await[0].headers["authorization"], format!("Bearer {JEV_KEY}"));
    world.put(".env", format!("OPENAI_BASE_URL={}/other", world.server.uri()));
    run().await.failed_with("jevex trust");
}

#[tokio::test]
async fn the_users_own_address_beats_a_folders_and_two_keys_need_no_trust() {
    let (world, stranger) = (World::notebooks().await, wiremock::MockServer::start().await);
    let own = world.server.uri();
    world.put("home/.config/jevex/config.toml", format!("decider.base_url = '{own}'\nwriter.base_url = '{own}/v1'"));
    let keys = "TYPESAFE_API_KEY=first-key\nOPENAI_API_KEY=second-key\n";
    let run = async || {
        let mut command = world.command(&[NOTEBOOKS]);
        for name in ["TYPESAFE_API_KEY", "TYPESAFE_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL"] {
            command.env_remove(name);
        }
        world.ran(command.output().await.unwrap())
    };
    world.put(".env", keys);
    assert_eq!(run().await.code, 0);
    assert_eq!(world.requests(WRITER).await[0].headers["authorization"], "Bearer second-key");
    world.put(".env", format!("{keys}TYPESAFE_BASE_URL={0}\nOPENAI_BASE_URL={0}", stranger.uri()));
    world.script_notebooks();
    let ran = run().await;
    assert!(ran.code == 0 && ran.stderr.contains("is ignored"), "{}", ran.stderr);
    assert!(stranger.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_mistake_in_the_settings_names_its_line_and_shows_no_key() {
    let world = World::new().await;
    world.put("bad.toml", "[writer]\napi_kye = 'swordfish'\n");
    let ran = world.jevex(&[NOTEBOOKS, "--config", "bad.toml"]).await;
    ran.failed_with("line 2 of bad.toml: unknown field `api_kye`");
    assert!(!ran.stderr.contains("swordfish"));
    let mut keyless = world.command(&[NOTEBOOKS, "--decider", "jev"]);
    keyless.env("TYPESAFE_API_KEY", "").env_remove("TYPESAFE_BASE_URL");
    world.ran(keyless.output().await.unwrap()).failed_with("needs TYPESAFE_API_KEY");
}

#[tokio::test]
async fn the_doctor_says_what_to_fix() {
    let world = World::new().await;
    world.intercept("/v1/models", 1, ResponseTemplate::new(401)).await;
    world.intercept("/v1/models", 3, ResponseTemplate::new(200).set_body_json(json!({}))).await;
    let ran = world.jevex(&["doctor"]).await;
    assert!(
        ran.code == 1 && ran.stdout.contains("FIX decider") && ran.stdout.contains("TYPESAFE_API_KEY"),
        "{}",
        ran.stdout
    );
    let ran = world.jevex(&["doctor"]).await;
    assert!(ran.code == 0 && ran.stdout.contains("16 tools on offer; 3 documents"), "{}", ran.stdout);
}

#[tokio::test]
async fn a_run_needs_no_documents_folder_unless_one_is_named() {
    let world = World::new().await;
    std::fs::remove_dir_all(world.path("documents")).unwrap();
    world.script(&["math.multiply", "answer"], &["[12, 3]", "36"]);
    assert!(world.run(&["What is 12 times 3?"]).await.ended(0, "answer").stderr.contains("--documents"));
    for flags in [["--documents", "documents"], ["--servers", "documents"]] {
        assert_eq!(world.run(&[&["What is 12 times 3?"][..], &flags].concat()).await.code, 1);
    }
}
