//! The sample requests on ideal models, and the command's contract.

use serde_json::{Value, json};

use crate::world::*;

#[tokio::test]
async fn the_five_samples_stay_within_their_budget_of_model_calls() {
    const READ_WORKSHOP: &str = "documents.read_document workshop.md";
    let samples: [(&str, &[&str], &[&str], &str); 5] = [
        (
            "List the available documents.",
            &["documents.list_documents"],
            &["attendance.md, prices.md, workshop.md"],
            "- attendance.md\n- prices.md\n- workshop.md\n[3 documents]",
        ),
        (NOTEBOOKS, &[READ_PRICES, "math.multiply"], &["[12, 3]", "36 EUR"], "36"),
        (
            "Read workshop.md. How many days before the workshop does registration close?",
            &[READ_WORKSHOP, "calendar.days_between"],
            &[r#"{"earlier": "2027-05-08", "later": "15 May 2027"}"#, "7 days"],
            "7",
        ),
        (
            "Read attendance.md. What was the average attendance?",
            &["documents.read_document attendance.md", "math.mean"],
            &["[18, 24, 30]", "24"],
            "24",
        ),
        (
            "Read workshop.md and prices.md. What does one participant pay for the required ticket and notebooks?",
            &[READ_WORKSHOP, READ_PRICES, "math.multiply", "math.add"],
            &["[2, 12]", "[45, 24]", "69 EUR"],
            "69",
        ),
    ];
    let world = World::new().await;
    for (request, choices, texts, result) in samples {
        world.script(&[choices, &["answer"]].concat(), texts);
        assert_eq!(world.run(&[request]).await.ended(0, "answer").results().last(), Some(&result));
    }
    assert_eq!((world.requests(DECIDER).await.len(), world.requests(WRITER).await.len()), (32, 10));
}

#[tokio::test]
async fn the_response_goes_to_stdout_and_the_choices_to_stderr() {
    let world = World::notebooks().await;
    let ran = world.run(&["run", NOTEBOOKS]).await;
    assert_eq!(ran.stdout, "Three notebooks cost 36 EUR.\n\nSources: prices.md (line 4)\n");
    let first = ran.stderr.lines().next().unwrap();
    assert!(first.contains("jev-latest") && first.contains("gpt-4.1-mini"), "{first}");
    assert!(ran.stderr.contains("math.multiply (confidence 1.00)"), "{}", ran.stderr);
    let shown = world.jevex(&["trace", "show", "run.jsonl"]).await.stdout;
    assert!(shown.contains("math.multiply(values=[12,3])") && shown.contains("Status: answer"), "{shown}");
}

#[tokio::test]
async fn json_prints_the_summary_record() {
    let ran = World::notebooks().await.run(&[NOTEBOOKS, "--json"]).await;
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(Some(&summary), ran.trace.last());
    assert_eq!(
        (&summary["response"], &summary["sources"]),
        (&json!("Three notebooks cost 36 EUR."), &json!(["prices.md"]))
    );
    assert_eq!(summary["jev"], json!({ "calls": 6, "input_tokens": 600, "output_tokens": 60, "cached_tokens": 0 }));
    assert_eq!(summary["llm"]["calls"], 2);
}

#[tokio::test]
async fn unsupported_is_a_stop_and_clarify_a_success() {
    let world = World::new().await;
    world.script(&["unsupported", "clarify"], &["\"Which item do you mean?\""]);
    assert!(world.run(&["What is the weather in Riga right now?"]).await.ended(2, "unsupported").results().is_empty());
    assert_eq!(world.run(&["How much?"]).await.ended(0, "clarify").stdout, "Which item do you mean?\n");
}
