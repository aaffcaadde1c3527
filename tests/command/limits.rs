//! Bounded stops, withheld options and grounding.

use std::time::Duration;

use serde_json::json;
use wiremock::ResponseTemplate;

use crate::world::*;

#[tokio::test]
async fn at_the_step_limit_only_finishing_actions_are_offered() {
    for (last, code, status) in [("answer", 0, "answer"), ("clarify", 2, "limit")] {
        let world = World::new().await;
        world.script(&[READ_PRICES, last], &["12 EUR"]);
        world.run(&[NOTEBOOKS, "--max-steps", "1"]).await.ended(code, status);
        assert_eq!(options(&world.bodies(DECIDER).await[2], "action"), ["answer", "clarify", "unsupported"]);
    }
}

#[tokio::test]
async fn a_repeated_call_is_not_executed_and_the_stop_lists_what_ran() {
    let world = World::new().await;
    world.script(&["math.add", "math.add", "unsupported"], &["[2, 3]", "[2, 3]"]);
    let ran = world.run(&["Add 2 and 3, and mail it."]).await;
    assert_eq!(ran.ended(2, "stalled").results(), ["5"]);
    assert!(ran.stdout.contains("Done: math.add(values=[2,3])."), "{}", ran.stdout);
    assert!(!options(world.bodies(DECIDER).await.last().unwrap(), "action").contains(&"math.add"));
}

#[tokio::test]
async fn what_has_been_seen_whole_is_not_offered_again() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "calendar.today", "unsupported"], &[]);
    world.run(&[NOTEBOOKS]).await.ended(2, "unsupported");
    let last = world.bodies(DECIDER).await.pop().unwrap();
    assert_eq!(options(&last, "documents.read_document:name"), ["attendance.md", "workshop.md", "(none)"]);
    assert!(!options(&last, "action").contains(&"calendar.today"));
}

#[tokio::test]
async fn failed_attempts_have_a_limit_of_their_own() {
    let world = World::new().await;
    world.script(&["math.add"; 4], &["some"; 4]);
    assert!(world.run(&["Add them."]).await.ended(2, "limit").stdout.contains("4 attempts"));
}

#[tokio::test]
async fn a_slow_model_meets_the_time_limit() {
    let world = World::new().await;
    world.intercept(DECIDER, 1, ResponseTemplate::new(200).set_delay(Duration::from_secs(60))).await;
    assert!(world.run(&[NOTEBOOKS, "--timeout", "0.2"]).await.ended(2, "limit").stdout.contains("--timeout"));
}

#[tokio::test]
async fn a_figure_that_no_result_holds_is_never_the_answer() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "math.multiply", "answer", "answer"], &["[12, 3]", "63 EUR", "It is 63 EUR."]);
    let ran = world.run(&[NOTEBOOKS]).await;
    assert!(!ran.ended(2, "ungrounded").stdout.contains("63") && ran.stderr.contains("\"63\""));
}

#[tokio::test]
async fn after_an_ungrounded_text_the_decider_may_go_on_working() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "answer", "math.multiply", "answer"], &["36 EUR", "36 EUR", "[12, 3]", "36 EUR"]);
    assert_eq!(world.run(&[NOTEBOOKS]).await.ended(0, "answer").results()[1], "36");
}

#[tokio::test]
async fn an_invented_operand_is_not_calculated_with() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "math.multiply", "unsupported"], &["[21, 3]"]);
    let ran = world.run(&[NOTEBOOKS]).await;
    assert_eq!((ran.results().len(), &ran.records("setback")[0]["problem"]), (1, &json!("ungrounded_value")));
}

#[tokio::test]
async fn a_close_call_gets_a_second_look_in_both_orders() {
    let world = World::new().await;
    world.script(&["unsupported@0.3", "unsupported@0.9"], &[]);
    world.run(&["Will it rain?"]).await.ended(2, "unsupported");
    let second = &world.bodies(DECIDER).await[1];
    let reversed: Vec<_> = options(second, "action_reversed").into_iter().rev().collect();
    assert!(reversed.len() == 3 && reversed == options(second, "action"));
}

#[tokio::test]
async fn the_completion_check_rides_with_the_choice_and_holds_an_early_answer_back() {
    let world = World::new().await;
    world.script(&["answer prematurely", READ_PRICES, "answer"], &["12 EUR"]);
    world.put("mine/decider.toml", "pack = 'decider'\ncompletion.threshold = 0.5");
    let ran = world.run(&["What does a notebook cost?", "--catalog", "mine"]).await;
    assert_eq!(ran.ended(0, "answer").records("setback")[0]["problem"], "incomplete");
    assert_eq!(world.requests(DECIDER).await.len(), 5);
}

#[tokio::test]
async fn a_state_that_the_service_finds_too_large_is_shrunk() {
    let world = World::new().await;
    world.put("documents/ids.md", "4f9c2e71-aa03-4c55\n".repeat(1_000));
    world.script(&["documents.read_document ids.md", "answer"], &["Ids."]);
    let refusal =
        ResponseTemplate::new(400).set_body_json(json!({ "detail": { "error_type": "max_tokens_exceeded" } }));
    let large = |request: &wiremock::Request| request.url.path() == DECIDER && request.body.len() > 9_000;
    wiremock::Mock::given(large).respond_with(refusal).with_priority(1).expect(2).mount(&world.server).await;
    world.run(&["What is in ids.md?"]).await.ended(0, "answer");
}

#[tokio::test]
async fn an_answer_that_lacks_a_step_at_the_limit_ends_at_that_limit_and_can_go_on() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "answer", "answer"], &["36 EUR", "36 EUR"]);
    world.run(&[NOTEBOOKS, "--max-steps", "1"]).await.ended(2, "limit");
    world.script(&["math.multiply", "answer"], &["[12, 3]", "36 EUR"]);
    world.jevex(&["resume", "run.jsonl", "--max-steps", "4"]).await.ended(0, "answer");
}
