//! Every ending tells the truth about writes.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::standin::*;
use crate::world::*;

const ALLOW: [&str; 2] = ["--allow", "bank.*"];
const PAID: &str = "Everyone has been paid.";

/// It refuses the account Closed, and answers with a long receipt.
async fn bank() -> World {
    let world = World::new().await;
    let hints = json!({ "destructiveHint": false, "openWorldHint": false });
    let more = json!({ "annotations": hints, "fails_on": "Closed", "text": "Paid. ".repeat(4_000) });
    world.serve(
        "bank",
        json!({ "tools": [with(tool("pay", json!({ "account": "string", "test?": "boolean" })), more)] }),
    );
    world
}

#[tokio::test]
async fn a_run_with_a_write_left_undone_is_unfinished_and_lists_each() {
    for (accounts, ending, flags, writes) in [
        (&[][..], "answer done", &[][..], &[][..]),
        (&[], "answer done", &["--deny", "bank.pay"], &[]),
        (&["Closed"], "answer", &[], &["failed Closed"]),
        (&["Closed"], "clarify", &[], &["failed Closed"]),
        (&["Closed", "Ben"], "answer", &[], &["failed Closed", "made Ben"]),
        (&["Ben"], "answer done", &["--max-steps", "1"], &["made Ben"]),
        (&["Ben"], "unsupported", &[], &["made Ben"]),
    ] {
        let world = bank().await;
        accounts.iter().for_each(|account| world.script(&["bank.pay"], &[account]));
        world.script(&[ending], &[PAID]);
        let ran = world.ask("Pay Closed and Ben", &[&ALLOW, flags].concat()).await;
        assert_eq!(ran.ended(2, "unfinished").writes(), writes);
        assert!(!ran.stdout.contains(PAID) && ran.stdout.contains("Writes:") != writes.is_empty(), "{}", ran.stdout);
    }
}

#[tokio::test]
async fn a_run_that_made_its_writes_or_needed_none_is_asked_nothing_but_the_check() {
    for accounts in [&["Ann", "Ben"][..], &[]] {
        let world = bank().await;
        accounts.iter().for_each(|account| world.script(&["bank.pay"], &[account]));
        world.script(&["answer"], &[PAID]);
        let ran = world.ask("Pay Ann and Ben", &ALLOW).await;
        assert_eq!((ran.ended(0, "answer").stdout.trim(), ran.writes().len()), (PAID, accounts.len()));
        assert_eq!(world.requests(DECIDER).await.len(), 2 * accounts.len() + 2);
    }
}

#[tokio::test]
async fn a_failed_write_can_be_tried_again_by_resuming_and_is_not_forgotten_otherwise() {
    let world = bank().await;
    world.script(&["bank.pay", "answer", "answer"], &["Closed"]);
    world.ask("Pay Closed", &ALLOW).await.ended(2, "unfinished");
    let resume = async || {
        world
            .jevex(&[&["resume", "run.jsonl", "--mcp-config", "mcp.json", "--auto-recipes"][..], &ALLOW].concat())
            .await
    };
    resume().await.ended(2, "unfinished");
    world.put("bank.json", world.read("bank.json").replace("Closed", "Other"));
    world.script(&["bank.pay", "answer"], &["Closed", PAID]);
    assert_eq!(resume().await.ended(0, "answer").writes(), ["failed Closed", "made Closed"]);
}

#[tokio::test]
async fn an_error_after_a_write_lists_it() {
    let world = bank().await;
    world.script(&["bank.pay", "answer"], &["Ann"]);
    let ran = world.ask("Pay Ann", &ALLOW).await;
    assert_eq!(ran.ended(1, "error").writes(), ["made Ann"]);
    assert!(ran.stderr.contains(r#"made     bank.pay(account="Ann")"#), "{}", ran.stderr);

    // A limit on file size stands in for a disk that has no room for the receipt.
    let blocks = world.read("run.jsonl").find(r#""kind":"observation""#).unwrap() / 512 + 8;
    std::fs::remove_file(world.path("run.jsonl")).unwrap();
    world.script(&["bank.pay"], &["Ann"]);
    let mut limited = world.program("sh");
    limited.args(["-c", &format!("ulimit -f {blocks}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_jevex"), "Pay Ann"]);
    limited.args(["--mcp-config", "mcp.json", "--auto-recipes", "--trace", "run.jsonl"]).args(ALLOW);
    let ran = world.ran(limited.output().await.unwrap());
    assert!(ran.ended(1, "error").results().is_empty() && ran.writes() == ["made Ann"], "{}", ran.stderr);
}

/// The next decision picks `action`, and leaves out `slot` with this probability, the rest going to `rival`.
async fn doubt(world: &World, action: &str, (slot, rival, p): (&str, &str, f64)) {
    let choice = |choice: &str, probabilities: Value| json!({ "type": "choice", "choice": choice, "probabilities": probabilities });
    let mut answers = json!({ "action": choice(action, json!({ action: 1 })) });
    answers[format!("{action}:{slot}")] = choice("(none)", json!({ "(none)": p, rival: 1.0 - p }));
    world.intercept(DECIDER, 1, ResponseTemplate::new(200).set_body_json(json!({ "answers": answers }))).await;
}

#[tokio::test]
async fn a_write_is_held_if_the_decider_is_unsure_about_leaving_out_a_switch() {
    for (p, code, status) in [(0.6, 2, "needs_approval"), (0.9, 0, "answer")] {
        let world = bank().await;
        doubt(&world, "bank.pay", ("test", "true", p)).await;
        world.script(&["answer"], &["Ann", PAID]);
        world.ask("Pay Ann, nur zur Probe", &ALLOW).await.ended(code, status);
    }
}

#[tokio::test]
async fn a_read_stops_if_the_decider_is_unsure_about_leaving_out_a_filter() {
    for (p, code, status) in [(0.6, 2, "uncertain"), (0.9, 0, "answer")] {
        let world = World::new().await;
        let filter = json!({ "status?": { "enum": ["paid", "unpaid", "late", "void", "draft"] } });
        world.serve("books", json!({ "tools": [with(tool("total", filter), json!({ "text": "900" }))] }));
        doubt(&world, "books.total", ("status", "unpaid", p)).await;
        world.script(&["answer"], &["900"]);
        world.ask("What is still open?", &[]).await.ended(code, status);
    }
}

#[tokio::test]
async fn an_unsure_approval_is_no_write() {
    let world = bank().await;
    world.script(&["bank.pay", "execute@0.6"], &["Ann"]);
    assert!(world.ask("Pay Ann", &ALLOW).await.ended(2, "uncertain").writes().is_empty());
}

#[tokio::test]
async fn a_row_keeps_its_own_ending_and_its_writes_when_its_trace_gets_another_request() {
    let world = bank().await;
    world.put("rows", "Pay Ben and Closed");
    let flags = [&["--mcp-config", "mcp.json", "--auto-recipes"][..], &ALLOW].concat();
    let batch = async || -> Value {
        serde_json::from_str(&world.jevex(&[&["batch", "rows"], &flags[..]].concat()).await.stdout).unwrap()
    };
    world.script(&["bank.pay", "bank.pay", "answer", "answer"], &["Ben", "Closed", "An account is closed."]);
    let first = batch().await;
    let trace = first["trace"].as_str().unwrap();
    assert_eq!(world.jevex(&[&["resume", trace, "What went wrong?"], &flags[..]].concat()).await.code, 0);
    let asked = world.requests(DECIDER).await.len();
    for file in ["rows.txt", "documents/new.md"] {
        world.put(file, "New");
        let row = batch().await;
        assert_eq!((&row["status"], &row["writes"]), (&json!("unfinished"), &first["writes"]));
    }
    assert_eq!(world.requests(DECIDER).await.len(), asked);
}
