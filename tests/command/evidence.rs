//! Where an answer's facts stand, and whether its sentences are supported.

use serde_json::json;

use crate::standin::*;
use crate::world::*;

#[tokio::test]
async fn a_fact_in_the_middle_of_200_kb_is_found_and_cited_by_its_line() {
    let world = World::new().await;
    let filler = "The crew met and agreed on 12 items.\n".repeat(2_800);
    world.put("documents/log.txt", format!("{filler}The winch lifts 750 kg.\n{filler}"));
    for (choice, texts) in
        [("documents.search_documents", &["winch", "750 kg"][..]), ("documents.read_document log.txt", &["750 kg"])]
    {
        world.script(&[choice, "answer"], texts);
        let ran = world.run(&["What does the winch lift?"]).await;
        assert_eq!(ran.ended(0, "answer").stdout, "750 kg\n\nSources: log.txt (line 2801)\n");
    }
}

#[tokio::test]
async fn a_calculated_answer_cites_the_lines_of_its_operands() {
    let world = World::new().await;
    world.put("documents/fees.md", "# Fees\n\nMooring 40\nFuel 9\nCrane 65\n");
    world.script(&["documents.read_document fees.md", "math.add", "answer"], &["[40, 65]", "105"]);
    assert!(world.run(&["Both charges?"]).await.ended(0, "answer").stdout.ends_with("fees.md (line 3, line 5)\n"));
}

#[tokio::test]
async fn an_unsupported_sentence_is_written_again_and_then_marked() {
    let world = World::new().await;
    let claims = ["Notebooks cost 12 EUR. They are handmade.", "Notebooks cost 12 EUR.", "They cost 99 EUR."];
    let marked = "Notebooks cost 12 EUR. They are handmade. [unsupported]";
    for (doubts, second, expected) in [(1, claims[1], claims[1]), (2, claims[0], marked), (1, claims[2], marked)] {
        world.script(&[&[READ_PRICES, "answer"][..], &vec!["doubt claim#1"; doubts]].concat(), &[claims[0], second]);
        let ran = world.run(&["What do notebooks cost?", "--check-claims"]).await;
        assert_eq!(ran.ended(0, "answer").trace.last().unwrap()["response"], expected);
    }
    assert!(world.prompts().await[1].contains("You wrote: They are handmade.\n"));
}

#[tokio::test]
async fn claims_are_checked_by_default_only_after_a_read_from_outside() {
    for (is_open, flags, requests) in [(false, &[][..], 3), (true, &[], 4), (true, &["--no-check-claims"], 3)] {
        let world = World::new().await;
        let hints = json!({ "annotations": { "readOnlyHint": true, "openWorldHint": is_open } });
        world.serve("web", json!({ "tools": [with(tool("news", json!({})), hints)] }));
        world.script(&["web.news", "answer"], &["All is done. Nothing is left."]);
        world.ask("What is new?", flags).await.ended(0, "answer");
        assert_eq!(world.requests(DECIDER).await.len(), requests);
    }
}
