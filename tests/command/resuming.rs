//! `jevex resume`, `chat` and `trace replay`.

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::listening::signal;
use crate::standin::*;
use crate::world::*;

const REQUEST: &str = "Read prices.md, and bill ann for three notebooks.";
const FLAGS: [&str; 5] = ["--mcp-config", "mcp.json", "--auto-recipes", "--allow", "shop.bill"];
const CHOICES: [&str; 7] = [READ_PRICES, "execute", "math.multiply", "execute", "shop.bill", "execute", "answer"];
const TEXTS: [&str; 3] = ["[12, 3]", "ann", "Billed 36 EUR."];

fn open_shop(world: &World, act: &str) {
    let hints = json!({ "annotations": { "destructiveHint": false, "openWorldHint": false }, "act": act });
    world.serve("shop", json!({ "tools": [with(tool("bill", json!({ "customer": "string" })), hints)] }));
}

/// The part of the script that the trace has not used yet.
fn script_rest(world: &World, trace: &[Value]) {
    let used = |kind: &str| trace.iter().filter(|record| record["kind"] == kind && !record["reply"].is_null()).count();
    world.forget_script();
    world.script(&CHOICES[used("decider_call").min(CHOICES.len())..], &TEXTS[used("writer_call")..]);
}

async fn resume(world: &World, flags: &[&str]) -> Ran {
    world.jevex(&[&["resume", "run.jsonl"], flags].concat()).await
}

async fn assert_verifies(world: &World) {
    let replayed = world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await;
    assert_eq!(replayed.code, 0, "{}", replayed.stderr);
}

#[tokio::test]
async fn a_trace_cut_at_or_inside_any_record_ends_as_the_whole_run_does_and_no_write_happens_twice() {
    let world = World::new().await;
    open_shop(&world, "");
    script_rest(&world, &[]);
    let whole = world.run(&[&[REQUEST][..], &FLAGS].concat()).await;
    whole.ended(0, "answer");
    let bytes = std::fs::read(world.path("run.jsonl")).unwrap();
    let ends: Vec<_> = bytes.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at + 1).collect();
    let observed = whole.trace.iter().rposition(|record| record["kind"] == "observation").unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    for (count, end) in (1..).zip(&ends) {
        let inside = ends.get(count).map(|next| random.usize(end + 1..next - 1));
        for cut in [end - random.usize(..2)].into_iter().chain(inside) {
            world.put("run.jsonl", &bytes[..cut]);
            let _ = std::fs::remove_file(world.path("shop.json.log"));
            script_rest(&world, &whole.trace[..count]);
            let resumed = resume(&world, &FLAGS).await;
            assert_eq!(
                world.received("shop").len(),
                usize::from(count < observed),
                "record {count}: {}",
                resumed.stderr
            );
            if count == observed {
                resumed.ended(2, "needs_approval");
                resume(&world, &FLAGS).await.ended(2, "needs_approval");
                assert!(resumed.stdout.contains("may have taken effect") && world.received("shop").is_empty());
            } else {
                assert_eq!(resumed.ended(0, "answer").stdout, whole.stdout, "record {count}");
                assert_eq!(
                    (resumed.results(), &resumed.trace.last().unwrap()["jev"]),
                    (whole.results(), &whole.trace.last().unwrap()["jev"])
                );
            }
            assert_verifies(&world).await;
        }
    }
}

#[tokio::test]
async fn a_killed_run_frees_its_lock_and_its_write_goes_to_a_person() {
    let world = World::new().await;
    open_shop(&world, "hang");
    script_rest(&world, &[]);
    let mut running = world.command(&[&[REQUEST, "--trace", "run.jsonl"][..], &FLAGS].concat()).spawn().unwrap();
    while world.received("shop").is_empty() {
        assert!(running.try_wait().unwrap().is_none());
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    resume(&world, &FLAGS).await.failed_with("another run is writing");
    signal(&running, rustix::process::Signal::KILL);
    running.wait().await.unwrap();
    world.program("pkill").args(["-KILL", "-f"]).arg(world.path("shop.json")).status().await.unwrap();
    resume(&world, &[]).await.failed_with("--mcp-config");
    resume(&world, &FLAGS).await.ended(2, "needs_approval");
    assert!(
        resume(&world, &[&["Was ann billed?"][..], &FLAGS].concat()).await.stderr.contains("took effect is unknown")
    );
    assert!(world.bodies(DECIDER).await.last().unwrap()["state"].to_string().contains("took effect is unknown"));
    assert_eq!(world.received("shop").len(), 1);
}

#[tokio::test]
async fn consent_and_recipes_come_from_today_and_never_from_the_trace() {
    let world = World::new().await;
    open_shop(&world, "");
    script_rest(&world, &[]);
    world.run(&[&[REQUEST][..], &FLAGS[..3]].concat()).await.ended(2, "needs_approval");
    let held = std::fs::read_to_string(world.path("run.jsonl")).unwrap();
    let before_consent = &held[..held.find(r#"{"v":1,"kind":"consent""#).unwrap()];
    for forged in [
        held.replace(r#""granted":null"#, r#""granted":true"#),
        before_consent.replace(r#""allow":[]"#, r#""allow":["*"]"#),
        before_consent.replace(r#""risk":"write""#, r#""risk":"read""#),
    ] {
        world.put("run.jsonl", forged);
        assert!(resume(&world, &FLAGS[..3]).await.stderr.contains("Resuming") && world.received("shop").is_empty());
    }
    world.put("run.jsonl", held);
    script_rest(&world, &world.trace());
    resume(&world, &FLAGS).await.ended(0, "answer");
    assert_eq!(world.received("shop"), [json!({ "customer": "ann" })]);
}

#[tokio::test]
async fn a_limit_is_raised_a_failure_is_tried_again_and_a_question_is_answered() {
    let world = World::new().await;
    std::fs::rename(world.path("documents"), world.path("mine")).unwrap();
    world.script(&["clarify"], &["How many?"]);
    world
        .run(&["What do notebooks cost in prices.md?", "--documents", "mine", "--max-steps", "1"])
        .await
        .ended(0, "clarify");
    assert_eq!(resume(&world, &[]).await.stdout, "How many?\n");
    world.script(&[READ_PRICES, "unsupported"], &[]);
    resume(&world, &["Three"]).await.ended(2, "limit");
    resume(&world, &["--max-steps", "2"]).await.ended(1, "error");
    world.script(&["math.multiply", "answer"], &["[12, 3]", "36 EUR"]);
    assert_eq!(resume(&world, &[]).await.ended(0, "answer").results().len(), 2);
    assert!(world.prompts().await[1].contains("prices.md?\n(Asked: How many?)\nThree"));
    assert_verifies(&world).await;
}

#[tokio::test]
async fn a_reply_that_a_crash_kept_from_taking_effect_is_not_given_the_previous_answer() {
    let world = World::new().await;
    world.script(&["answer", "answer"], &["Hello.", "Goodbye."]);
    world.run(&["Greet me."]).await.ended(0, "answer");
    let whole = resume(&world, &["Now take your leave."]).await;
    let reply = whole.trace.iter().position(|record| record["kind"] == "resume").unwrap();
    world.put("run.jsonl", whole.trace[..=reply].iter().map(|record| format!("{record}\n")).collect::<String>());
    world.script(&["answer"], &["Goodbye."]);
    let resumed = resume(&world, &[]).await;
    assert_eq!((resumed.code, resumed.stdout.lines().next()), (0, Some("Goodbye.")), "{}", resumed.stderr);
    assert_verifies(&world).await;
}

async fn chat(world: &World, flags: &[&str], lines: &str) -> Ran {
    let mut command = world.command(&[&["chat", "--trace", "run.jsonl"], flags].concat());
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).await.unwrap();
    world.ran(child.wait_with_output().await.unwrap())
}

#[tokio::test]
async fn a_chat_uses_what_it_has_read_and_each_turn_has_its_own_steps() {
    let world = World::notebooks().await;
    world.script(
        &["math.multiply", "answer", "unsupported", "clarify", "clarify"],
        &["[12, 5]", "Five cost 60 EUR.", "Which?", "What?"],
    );
    let ran = chat(
        &world,
        &["--max-steps", "2"],
        &format!("{NOTEBOOKS}\r\n\nand for five?\nSing.\nPlease.\n/new\nand six?\n/quit\nignored"),
    )
    .await;
    assert!(
        ran.code == 0 && ran.stdout.contains("Five cost 60 EUR.\n\nSources: prices.md (line 4)\n"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    assert_eq!(ran.results()[1..], ["36", "60"]);
    let prompts = world.prompts().await;
    assert!(
        !prompts[4].contains("Stopped") && prompts[4].contains("Please.") && !prompts[5].contains("notebook"),
        "{prompts:?}"
    );
    assert_verifies(&world).await;
}

#[tokio::test]
async fn only_the_users_own_turns_permit_a_write() {
    let world = World::new().await;
    open_shop(&world, "");
    world.script(&["clarify", "shop.bill", "shop.bill", "answer"], &["Shall I bill eve?", "eve", "ann", "Done."]);
    let ran = chat(&world, &FLAGS, "Bill someone.\nyes\nNo, ann\n").await;
    let statuses: Vec<_> = ran.records("summary").iter().map(|summary| &summary["status"]).collect();
    assert_eq!(
        (statuses, world.received("shop")),
        (vec![&json!("clarify"), &json!("needs_approval"), &json!("answer")], vec![json!({ "customer": "ann" })])
    );
}

#[tokio::test]
async fn a_replay_needs_no_model_and_verify_names_the_first_difference() {
    let world = World::notebooks().await;
    let ran = world.run(&[NOTEBOOKS]).await;
    let (trace, requests) = (
        std::fs::read_to_string(world.path("run.jsonl")).unwrap(),
        world.server.received_requests().await.unwrap().len(),
    );
    std::fs::remove_dir_all(world.path("documents")).unwrap();
    for text in [&trace, &trace[..trace.len() - 20]] {
        world.put("copy.jsonl", text);
        assert_eq!(world.jevex(&["trace", "replay", "copy.jsonl"]).await.stdout, ran.stdout);
    }
    world.put("copy.jsonl", trace.replacen(r#""text":"[12, 3]""#, r#""text":"[3, 12]""#, 1));
    let number = 1 + ran.trace.iter().rposition(|record| record["kind"] == "proposal").unwrap();
    let difference = format!("record {number} (proposal): at /arguments/values/0 the trace has 12, and today's loop 3");
    world.jevex(&["trace", "replay", "copy.jsonl", "--verify"]).await.failed_with(&difference);
    assert_eq!(world.server.received_requests().await.unwrap().len(), requests);
}
