//! An edit keeps a file whole.

use serde_json::json;

use crate::standin::*;
use crate::world::*;

const NOTICE: &str = "# Notice\n\n## Hours\n\n    Nine to five\n\n## Parking\n\n```\nNone\n```\n";
const READ: &str = "files.read notice.md";

/// A server with one file, under drafted recipes whose texts are free.
async fn files(text: &str, write_is_destructive: bool) -> World {
    let world = World::new().await;
    let hints =
        |destructive: bool| json!({ "annotations": { "destructiveHint": destructive, "openWorldHint": false } });
    let tools = json!([
        with(tool("read", json!({ "path": "string", "head?": "integer" })), json!({ "text": text })),
        with(tool("write", json!({ "path": "string", "content": "string" })), hints(write_is_destructive)),
        with(tool("append", json!({ "path": "string", "content": "string" })), hints(false)),
        with(
            with(tool("edit", json!({ "path": "string", "old": "string", "new": "string" })), hints(true)),
            json!({ "fails_on": "Missing" })
        ),
    ]);
    world.serve("files", json!({ "tools": tools }));
    let mut draft = world.jevex(&["catalog", "draft", "files", "--mcp-config", "mcp.json"]).await.stdout;
    for label in ["content", "old", "new"] {
        draft = draft.replace(&format!("label = \"{label}\""), &format!("free = true\nlabel = \"{label}\""));
    }
    world.put("mine/files.toml", draft);
    world
}

async fn change(world: &World, choices: &[&str], texts: &[&str]) -> Ran {
    world.script(&[choices, &["answer"]].concat(), &[texts, &["Done."]].concat());
    world
        .ask("Tidy the first 2 parts of notice.md", &["--catalog", "mine", "--allow", "files.*,files.write,files.edit"])
        .await
}

fn long() -> String {
    (0..900).map(|n| format!("Flat {n}, elm road, second floor\n")).collect()
}

#[tokio::test]
async fn the_writer_sees_a_file_as_it_is_and_its_rewrite_makes_good_a_failed_edit() {
    let world = files(NOTICE, true).await;
    let texts = ["null", r#"{"old": "Missing", "new": "x"}"#, "# Notice\n\n## Hours\n\n    Nine to five"];
    let ran = change(&world, &[READ, "files.edit notice.md", "files.write notice.md"], &texts).await;
    assert_eq!(ran.ended(0, "answer").stdout, "Done.\n");
    assert!(world.prompts().await[1].contains(&format!(":\n````\n{NOTICE}````\n")));
    assert_eq!(world.received("files")[2]["content"], "# Notice\n\n## Hours\n\n    Nine to five\n");
}

#[tokio::test]
async fn a_rewrite_of_what_was_seen_in_part_is_held_and_shows_its_difference() {
    let start: String = long().lines().take(300).map(|line| line.replace("elm", "Elm") + "\n").collect();
    for is_destructive in [true, false] {
        let world = files(&long(), is_destructive).await;
        let ran = change(&world, &[READ, "files.write notice.md"], &["null", &start]).await;
        let shown = &ran.ended(2, "needs_approval").stdout;
        assert!(shown.contains("has not seen whole") && shown.contains("-Flat 899, elm road"), "{shown}");
        assert!(shown.contains("Lines removed: 900. Lines added: 300.") && world.received("files").len() == 1);
    }
    let world = files("# Notice\n\n", true).await;
    change(&world, &[READ, "files.write notice.md"], &["2", "# News"]).await.ended(2, "needs_approval");
}

#[tokio::test]
async fn a_rewrite_of_a_file_that_is_known_and_unread_is_held_and_a_new_file_is_not() {
    for (exists, code, status) in [(true, 2, "needs_approval"), (false, 0, "answer")] {
        let world = files("", true).await;
        world.put(if exists { "documents/notice.md" } else { "documents/other.md" }, NOTICE);
        change(&world, &["files.write notice.md"], &["# News"]).await.ended(code, status);
    }
}

#[tokio::test]
async fn a_long_file_can_be_edited_or_added_to_unattended_but_not_with_a_gap() {
    for (choice, text, status) in [
        ("files.edit notice.md", r#"{"old": "Flat 7, elm", "new": "Flat 7, Elm"}"#, "answer"),
        ("files.append notice.md", "Flat 9, oak road", "answer"),
        ("files.append notice.md", "Flat 9\n[…]", "needs_approval"),
    ] {
        let world = files(&long(), true).await;
        let ran = change(&world, &[READ, choice], &["null", text]).await;
        assert_eq!(ran.trace.last().unwrap()["status"], status, "{}", ran.stdout);
    }
}

#[tokio::test]
async fn a_failed_edit_is_made_good_by_its_like_and_not_by_another_edit() {
    let failed = r#"{"old": "Missing Nine to five", "new": "Nine to late"}"#;
    for (next, code, status) in [
        (r#"{"old": "Nine to five", "new": "Nine to late"}"#, 0, "answer"),
        (r#"{"old": "None", "new": "Behind the house"}"#, 2, "unfinished"),
    ] {
        let world = files(NOTICE, true).await;
        let edit = "files.edit notice.md";
        change(&world, &[READ, edit, edit], &["null", failed, next]).await.ended(code, status);
    }
}

#[tokio::test]
async fn an_invented_figure_reaches_no_file_unattended() {
    let world = files("Invoiced: 117,595.75 EUR\n", true).await;
    let (write, wrong, right) = ("files.write report.md", "Total: 119,999.00 EUR", "Total: 117,595.75 EUR");
    let flags = ["--catalog", "mine", "--allow", "files.write"];
    world.script(&[READ, write, write], &["null", wrong, wrong]);
    let ran = world.ask("Write the total of notice.md to report.md", &flags).await;
    assert!(ran.ended(2, "needs_approval").stdout.contains("it writes 119,999.00 into a file"));
    world.script(&[READ, write, write, "answer"], &["null", wrong, right, "Done."]);
    world.ask("Write the total of notice.md to report.md", &flags).await.ended(0, "answer");
    assert_eq!(Vec::from_iter(world.received("files").iter().filter_map(|call| call["content"].as_str())), [right]);
}

#[tokio::test]
async fn notes_on_a_file_are_no_licence_to_replace_it_and_passages_none_to_sum_it_up() {
    let world = files(&long(), true).await;
    world.write_with(|prompt| if prompt.contains("head") { "null" } else { "Flats on elm road" }.into()).await;
    let ran = change(&world, &[READ, "read_through", "files.write notice.md"], &[]).await;
    assert!(ran.ended(2, "needs_approval").stdout.contains("has not seen whole"), "{}", ran.stdout);
    world.forget_script();
    let ran = change(&world, &[READ, "files.append notice.md", "execute settled", "unsupported"], &[]).await;
    assert!(ran.ended(2, "unfinished").writes().is_empty());
}
