//! Where an answer's facts stand, and whether its sentences are supported.

use serde_json::json;

use crate::standin::*;
use crate::world::*;

#[tokio::test]
async fn a_fact_in_the_middle_of_200_kb_is_found_and_cited_by_its_line() {
    let world = World::new().await;
    let filler = "The crew met and agreed on 12 items.\n".repeat(2_800);
    world.put("documents/log.txt", format!("{filler}The winch lifts 750 kg.\n{filler}"));
    for (choice, texts, read) in [
        ("documents.search_documents", &["winch", "750 kg"][..], ""),
        ("documents.read_document log.txt", &["750 kg"], "; read only 8% of log.txt"),
    ] {
        world.script(&[choice, "answer"], texts);
        let ran = world.run(&["What does the winch lift?"]).await;
        assert_eq!(ran.ended(0, "answer").stdout, format!("750 kg\n\nSources: log.txt (line 2801){read}\n"));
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
async fn a_figure_is_cited_where_it_has_its_meaning_and_a_stray_hit_is_not() {
    let world = World::new().await;
    world.put("documents/rules.md", "## Leave, part 31\n\nLeave needs a form.\nLeave is 31 days.\n");
    world.put("documents/trees.md", "Leave the trees.");
    world.script(&["documents.search_documents", "answer"], &["leave", "You get 31 days."]);
    assert!(world.run(&["How much leave?"]).await.ended(0, "answer").stdout.ends_with("Sources: rules.md (line 4)\n"));
}

#[tokio::test]
async fn an_unsupported_sentence_is_written_again_and_never_given() {
    let world = World::new().await;
    let claims = ["Notebooks cost 12 EUR. They are handmade.", "Notebooks cost 12 EUR."];
    for (last, second, code, status) in
        [("execute", claims[1], 0, "answer"), ("doubt claim#1", claims[0], 2, "ungrounded")]
    {
        world.forget_script();
        world.script(&[READ_PRICES, "answer", "doubt claim#1", "answer", last], &[claims[0], second]);
        let ran = world.run(&["What do notebooks cost?", "--check-claims"]).await;
        assert!(!ran.ended(code, status).stdout.contains("handmade"));
    }
    assert!(world.prompts().await[1].contains("You wrote: They are handmade.\n"));
}

#[tokio::test]
async fn every_answer_is_checked_and_each_sentence_too_after_a_read_from_outside() {
    for (is_open, flags, questions) in [(false, &[][..], 1), (true, &[], 3), (true, &["--no-check-claims"], 0)] {
        let world = World::new().await;
        let hints = json!({ "annotations": { "readOnlyHint": true, "openWorldHint": is_open } });
        world.serve("web", json!({ "tools": [with(tool("news", json!({})), hints)] }));
        world.script(&["web.news", "answer"], &["All is done. Nothing is left."]);
        world.ask("What is new?", flags).await.ended(0, "answer");
        let check = world.bodies(DECIDER).await.get(3).map(|body| body["questions"].as_object().unwrap().len());
        assert_eq!(check.unwrap_or(0), questions);
    }
}

#[tokio::test]
async fn nothing_found_is_no_answer_while_a_file_could_not_be_read() {
    let world = World::new().await;
    world.put("documents/lease.txt", b"F\xfcr Mieter: pets are allowed.");
    world.script(&["documents.search_documents", "answer"], &["pets", "The documents say nothing of pets."]);
    assert!(world.run(&["What of pets?"]).await.ended(2, "unfinished").stdout.contains("lease.txt"));
    world.script(&["documents.search_documents", "answer"], &["pen", "A pen is 3 EUR."]);
    world.run(&["What is a pen?"]).await.ended(0, "answer");
}
