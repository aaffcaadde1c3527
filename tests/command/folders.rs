//! Folders as people keep them.

use crate::world::*;

/// Lists the folder, reads `name` and answers.
async fn reading(world: &World, name: &str) -> Ran {
    world.script(&["documents.list_documents", &format!("documents.read_document {name}"), "answer"], &["Done."]);
    world.run(&["List the documents, then read one."]).await
}

#[tokio::test]
async fn any_name_case_and_depth_is_listed_offered_and_read() {
    let world = World::new().await;
    let names = ["Q3 budget.md", "budget.md", "résumé.md", "NOTES.MD", "2026/march.md", "it's \"here\".TXT"];
    names.iter().for_each(|name| world.put(&format!("documents/{name}"), format!("Inside {name}")));
    for name in names {
        let ran = reading(&world, name).await;
        assert!(ran.ended(0, "answer").results()[0].contains(name));
        assert_eq!(ran.results()[1], format!("Inside {name}"));
    }
    let after_listing = &world.bodies(DECIDER).await[2];
    let offered = options(after_listing, "documents.read_document:name");
    assert!(
        offered.iter().all(|name| *name == "(none)" || world.path("documents").join(name).is_file()),
        "{offered:?}"
    );
}

#[tokio::test]
async fn a_byte_order_mark_utf_16_and_line_ends_give_the_clean_text() {
    let utf_16 = |bytes: fn(u16) -> [u8; 2]| "\u{feff}Café\r\n12".encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let world = World::new().await;
    for bytes in ["\u{feff}Café\n12".into(), utf_16(u16::to_le_bytes), utf_16(u16::to_be_bytes)] {
        world.put("documents/a.txt", bytes);
        assert_eq!(reading(&world, "a.txt").await.results()[1], "Café\n12");
    }
}

#[tokio::test]
async fn a_file_in_a_legacy_encoding_is_named_and_the_rest_still_serve() {
    let world = World::new().await;
    world.put("documents/old.txt", b"Caf\xe9 notebook");
    world.put("documents/Nested/MORE.MD", "A notebook is blue.");
    world.script(&["documents.search_documents", "answer"], &["notebook", "12 EUR"]);
    let ran = world.run(&["What does a notebook cost?"]).await;
    let found = ran.ended(0, "answer").results()[0];
    assert!(["Notebook: 12 EUR", "is blue", "old.txt", "not UTF-8"].iter().all(|part| found.contains(part)), "{found}");
}

#[tokio::test]
async fn the_writer_sees_the_relevant_part_of_every_document() {
    for (count, lines) in [(3, 100), (4, 400)] {
        let world = World::new().await;
        for n in 0..count {
            let filler = "The weather was unremarkable that day.\n".repeat(lines);
            world.put(&format!("documents/{n}.md"), format!("{filler}The toll at gate {n} is paid in cash.\n"));
            world.script(&[&format!("documents.read_document {n}.md")], &[]);
        }
        world.script(&["answer"], &["In cash."]);
        world.run(&["How is each toll paid?"]).await.ended(0, "answer");
        let prompt = &world.prompts().await[0];
        assert!(prompt.len() < 18_000 && (0..count).all(|n| prompt.contains(&format!("toll at gate {n}"))));
    }
}

#[tokio::test]
async fn among_many_files_the_named_one_is_offered_and_the_rest_are_counted() {
    let world = World::new().await;
    (0..300).for_each(|n| world.put(&format!("documents/a{n}.md"), "text"));
    world.script_notebooks();
    world.run(&[NOTEBOOKS]).await.ended(0, "answer");
    assert!(world.bodies(DECIDER).await[0]["state"].to_string().contains("279 more"));
}

#[tokio::test]
async fn the_decider_is_reminded_of_named_files_until_it_has_read_them() {
    let world = World::new().await;
    world.put("documents/shop.md", "Its name ends another file's.");
    world.put("documents/old plan.md", "Its name holds another file's.");
    world.put("documents/plan.md", "Not named.");
    world.script(&["documents.read_document workshop.md", READ_PRICES, "unsupported"], &[]);
    world.run(&["Compare Workshop.md with prices.md."]).await.ended(2, "unsupported");
    let asked = world.bodies(DECIDER).await;
    assert_eq!(asked[0]["state"]["file named"], serde_json::json!(["workshop.md", "prices.md"]));
    assert_eq!(asked[2]["state"]["named but unread"], serde_json::json!(["prices.md"]));
    assert!(asked[4]["state"]["named but unread"].is_null());
    world.script(&["unsupported"], &[]);
    world.run(&["Read old plan.md."]).await;
    assert_eq!(world.bodies(DECIDER).await[5]["state"]["file named"], serde_json::json!(["old plan.md"]));
}

#[tokio::test]
async fn a_figure_in_the_writers_own_query_is_no_evidence() {
    let world = World::new().await;
    world.script(&["documents.search_documents", "answer", "answer"], &["notebook 99 EUR", "99 EUR", "99 EUR"]);
    world.run(&["What does a notebook cost?"]).await.ended(2, "ungrounded");
}

#[tokio::test]
async fn an_invented_operand_is_kept_from_the_decider() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "math.add", "unsupported"], &["[45, 24]"]);
    let ran = world.run(&["What do a ticket and two notebooks cost?"]).await;
    assert_eq!(ran.records("setback")[0]["detail"], "24");
    assert!(!world.bodies(DECIDER).await.last().unwrap()["state"].to_string().contains("24"));
}

#[tokio::test]
async fn a_search_reaches_any_name_and_names_a_folder_that_is_nested_too_deeply() {
    let world = World::new().await;
    let deepest = format!("{}deep.md", "d/".repeat(32));
    for name in ["NOTES.MD", "2026/march.md", "list.csv", &deepest, &format!("d/{deepest}")] {
        world.put(&format!("documents/{name}"), "Bird,Count\nheron,2");
    }
    world.script(&["documents.search_documents", "answer"], &["heron", "Done."]);
    let ran = world.run(&["Find the heron."]).await;
    let found = ran.ended(0, "answer").results()[0];
    assert!(found.matches("heron").count() == 4 && found.contains("nested more than 32 folders deep"), "{found}");
}
