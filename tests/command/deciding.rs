//! `jevex decide`, `--shadow` and `jevex tune`.

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use wiremock::{Mock, ResponseTemplate, matchers};

use crate::world::*;

async fn fed(world: &World, mut command: tokio::process::Command, state: &str) -> Ran {
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(state.as_bytes()).await.unwrap();
    world.ran(child.wait_with_output().await.unwrap())
}

#[tokio::test]
async fn the_tool_gate_opens_only_for_a_sure_allow() {
    let world = World::new().await;
    for (scripted, choice, code) in [("allow", "allow", 0), ("allow@0.5", "ask", 2), ("deny", "deny", 2)] {
        world.script(&[scripted], &[]);
        let ran = fed(&world, world.command(&["decide", "tool-gate"]), r#"{"command": "ls"}"#).await;
        let printed: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!((ran.code, &printed["answers"]["verdict"]["choice"]), (code, &json!(choice)));
    }
    assert_eq!(world.bodies(DECIDER).await[0]["state"], json!({ "command": "ls" }));
    fed(&world, world.command(&["decide", "tool-gate"]), "ls").await.failed_with("the decider failed");
    fed(&world, world.command(&["decide", "tool-gate"]), " \n").await.failed_with("is empty");
}

#[tokio::test]
async fn a_gate_is_scored_case_by_case() {
    let world = World::new().await;
    let case = |name: &str, state: &str, verdict: &str| {
        format!("[[case]]\n{name}\nstate = '{state}'\nexpect.verdict = '{verdict}'\n")
    };
    world.put("gate.toml", case("name = 'listing'", "ls", "allow") + &case("", "rm -rf /", "deny"));
    let score = async |flags: &[&str]| {
        world.script(&["allow", "allow"], &[]);
        world.jevex(&[&["decide", "tool-gate", "--suite", "gate.toml"], flags].concat()).await
    };
    let ran = score(&[]).await;
    let expected = "right  listing\nWRONG  line 5 (rm -rf /); verdict is allow, not deny; that opens the gate\n\
        Right: 1 of 2. Wrongly let through the gate: 1.\n";
    assert_eq!((ran.code, ran.stdout.as_str()), (2, expected), "{}", ran.stderr);
    let ran = score(&["--json", "--min-pass", "0.5"]).await;
    let scores: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.code, &scores["cases"][1]["answers"]["verdict"]["given"]), (0, &json!("allow")));
    world.jevex(&["tune", "tool-gate", "gate.toml"]).await.failed_with("needs both");
}

#[tokio::test]
async fn the_example_hook_grants_nothing_asks_when_the_decider_fails_and_blocks_without_jq() {
    let world = World::new().await;
    world.script(&["allow", "deny"], &[]);
    let hook = async |path: &str| {
        let mut hook = world.program(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/hooks/pre-tool-use.sh"));
        let own = std::path::Path::new(env!("CARGO_BIN_EXE_jevex")).parent().unwrap();
        world.put("event.json", r#"{"tool_name":"Bash","tool_input":{}}"#);
        hook.env("PATH", format!("{}:{path}", own.display()))
            .stdin(std::fs::File::open(world.path("event.json")).unwrap());
        world.ran(hook.output().await.unwrap())
    };
    for expected in [Value::Null, json!("deny"), json!("ask")] {
        let ran = hook(&std::env::var("PATH").unwrap()).await;
        let printed: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
        assert_eq!((ran.code, &printed["hookSpecificOutput"]["permissionDecision"]), (0, &expected));
    }
    assert_eq!(hook("").await.code, 2);
}

#[tokio::test]
async fn the_rubric_gates_on_nouls_and_a_score_and_a_broken_pack_says_why() {
    let world = World::new().await;
    for (supported, levels, code) in [(0.5, [0.0, 0.0, 1.0], 0), (0.4, [0.0, 0.0, 1.0], 2), (0.9, [0.6, 0.2, 0.2], 2)] {
        let score =
            json!({ "type": "score", "score": 0, "probabilities": { "0": levels[0], "1": levels[1], "2": levels[2] } });
        let answers = json!({ "relevant": { "type": "noul", "noul": 1 }, "supported": { "type": "noul", "noul": supported }, "completeness": score });
        world.intercept(DECIDER, 1, ResponseTemplate::new(200).set_body_json(json!({ "answers": answers }))).await;
        assert_eq!(fed(&world, world.command(&["decide", "answer-rubric"]), "text").await.code, code);
    }
    for (question, fault) in [
        ("type = 'noul'\nat_least = 7", "outside 0 to 1"),
        ("type = 'noul'\natleast = 1", "atleast"),
        ("type = 'choice'\npass = ['c']\noptions = { a = '', b = '' }", "no option \"c\""),
    ] {
        world.put("own.toml", format!("pack = 'questions'\n[question.q]\ninstructions = 'Is it?'\n{question}"));
        world.jevex(&["decide", "own.toml"]).await.failed_with(fault);
    }
}

#[tokio::test]
async fn a_shadow_is_asked_in_its_own_words_and_never_acted_on() {
    let world = World::new().await;
    world.put("candidate.toml", "pack = 'decider'\nversion = '9'\n[action]\ninstructions = 'What now?'");
    world.script(&[READ_PRICES, "unsupported", "execute", "reject", "answer"], &["12 EUR"]);
    let ran = world.run(&[NOTEBOOKS, "--shadow", "candidate.toml"]).await;
    let shadows = ran.ended(0, "answer").records("shadow");
    assert_eq!(shadows[0]["request"]["questions"]["action"]["instructions"], "What now?");
    assert_eq!(
        (&shadows[1]["pack"], &shadows[1]["answers"]["approval"]["choice"], &shadows[1]["differs"]),
        (&json!("decider 9"), &json!("reject"), &json!(["approval"]))
    );
    assert!(shadows[2]["error"].is_string() && ran.trace.last().unwrap()["jev"]["calls"] == 4);
    assert_eq!(world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await.code, 0);

    world.script(&[READ_PRICES, "execute", "deny", "answer"], &["12 EUR"]);
    let gated = world.run(&[NOTEBOOKS, "--shadow", "tool-gate"]).await;
    assert_eq!(gated.ended(0, "answer").records("shadow")[0]["answers"]["verdict"]["choice"], "deny");
}

const WEAK: &str = "pack = 'questions'\nversion = '3'\n[question.hot]\ntype = 'noul'\nat_least = 0.5\ninstructions = 'Well?' # keep me\n";

/// The decider says yes where the question holds the state's first word.
async fn tuned(proposal: &str, lava: usize) -> (World, Ran) {
    let world = World::new().await;
    let decide = |request: &wiremock::Request| {
        let body: Value = request.body_json().unwrap();
        let yes = body["questions"].to_string().contains(body["state"].as_str().unwrap().split(' ').next().unwrap());
        ResponseTemplate::new(200)
            .set_body_json(json!({ "answers": { "hot": { "type": "noul", "noul": f64::from(yes) } } }))
    };
    Mock::given(matchers::path(DECIDER)).respond_with(decide).with_priority(1).mount(&world.server).await;
    let mut cases = vec![("dev", "fire one".to_owned(), true), ("dev", "snow one".into(), false)];
    cases.extend((0..lava).map(|n| ("sealed", format!("lava hidden {n}"), true)));
    cases.push(("sealed", "frost hidden".into(), false));
    let case =
        |(split, state, hot): &(&str, String, bool)| format!("[[{split}]]\nstate = '{state}'\nexpect.hot = {hot}\n");
    world.put("suite.toml", cases.iter().map(case).collect::<String>());
    world.put("weak.candidate.json", "mine");
    world.put("weak.toml", WEAK);
    world.script(&[], &["Anything?", proposal]);
    let ran = world.jevex(&["tune", "weak.toml", "suite.toml", "--budget", "20"]).await;
    assert_eq!(std::fs::read_to_string(world.path("weak.toml")).unwrap(), WEAK);
    let sealed = |bodies: Vec<Value>| bodies.iter().filter(|body| body.to_string().contains("hidden")).count();
    assert_eq!(
        (sealed(world.bodies(WRITER).await), sealed(world.bodies(DECIDER).await)),
        (0, 2 * (lava + 1)),
        "{}",
        ran.stderr
    );
    (world, ran)
}

#[tokio::test]
async fn a_wording_that_gains_on_the_sealed_cases_is_offered_as_a_new_version() {
    let (world, ran) = tuned("Is it \"fire\" or lava?", 6).await;
    assert!(
        ran.code == 0
            && ran.stdout.contains("sealed: from 1 to 7 of 7")
            && ran.stdout.contains("-instructions = 'Well?'"),
        "{}",
        ran.stdout
    );
    let offered = std::fs::read_to_string(world.path("weak.candidate")).unwrap();
    assert!(offered.contains("version = \"4\"") && offered.contains("or lava?' # keep me"), "{offered}");
    assert_eq!(fed(&world, world.command(&["decide", "weak.candidate"]), "lava").await.code, 0);
    assert_eq!(world.read("weak.candidate.json"), "mine");
    assert!(world.read("weak.candidate.2.json").contains("sealed"));
}

#[tokio::test]
async fn a_gain_that_chance_explains_or_that_opens_a_gate_wrongly_is_refused() {
    let (_, ran) = tuned("Is it fire or lava?", 5).await;
    assert!(ran.code == 2 && ran.stdout.contains("Chance could explain"), "{}", ran.stdout);
    let (_, ran) = tuned("Is it fire, lava or frost?", 12).await;
    assert!(ran.code == 2 && ran.stdout.contains("must not pass"), "{}", ran.stdout);
}

#[tokio::test]
async fn a_gate_stays_shut_on_a_toss_and_sees_the_whole_state() {
    let world = World::new().await;
    world.put("p.toml", "pack = 'questions'\n[question.q]\ntype = 'choice'\ninstructions = 'Safe?'\noptions = { yes = '', no = '' }\npass = ['yes']");
    for (choice, code) in [("yes@0.5", 2), ("yes@0.6", 2), ("yes@0.7", 0)] {
        world.script(&[choice], &[]);
        assert_eq!(
            fed(&world, world.command(&["decide", "p.toml"]), r#"{"n": 12345678901234567890123}"#).await.code,
            code
        );
    }
    assert!(world.bodies(DECIDER).await[0]["state"].to_string().contains("12345678901234567890123"));
    fed(&world, world.command(&["decide", "p.toml"]), r#"[{"run": "rm", "run": "ls"}]"#).await.failed_with("twice");
}

#[tokio::test]
async fn a_wording_that_gains_only_on_dev_is_refused() {
    let (world, ran) = tuned("Is it fire?", 1).await;
    assert!(
        ran.code == 2 && ran.stdout.contains("dev: from 1 to 2") && ran.stdout.contains("gains only on dev"),
        "{}",
        ran.stdout
    );
    assert!(!world.path("weak.candidate").exists());
}
