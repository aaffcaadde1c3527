//! Summaries, full lists and comparisons. The writer knows only what its prompt shows.

use regex::Regex;
use wiremock::ResponseTemplate;

use crate::contract::*;
use crate::world::*;

const READ: &str = "documents.read_document msa.pdf";
const LIST: &str = "List every deadline in msa.pdf.";

fn deadline(clause: usize) -> String {
    format!("Notice is due within {} days of the request.", 300 + clause)
}

/// With a deadline in every fourth clause.
async fn contract(count: usize) -> (World, Vec<Vec<String>>) {
    let (world, pages) = (World::new().await, pages(&clauses(count, |n| (n % 4 == 0).then(|| deadline(n))), 56));
    world.put("documents/msa.pdf", pdf(&pages));
    (world, pages)
}

fn deadlines_in(prompt: &str) -> String {
    let text = Regex::new(r"Page \d+ of \d+\s+Master agreement\n").unwrap().replace_all(prompt, "").replace('\n', " ");
    let pattern = Regex::new(r"Notice is due within \d+ days").unwrap();
    let found: Vec<_> = pattern.find_iter(&text).map(|it| format!("- {}.", it.as_str())).collect();
    if found.is_empty() { "None.".into() } else { found.join("\n") }
}

#[tokio::test]
async fn a_hundred_pages_yield_every_deadline_with_its_page() {
    let (world, pages) = contract(160).await;
    assert!(pages.len() >= 100);
    world.write_with(deadlines_in).await;
    world.script(&[READ, "read_through", "answer"], &[]);
    let ran = world.run(&[LIST]).await;
    let stdout = &ran.ended(0, "answer").stdout;
    for days in (4..=160).step_by(4).map(|clause| (300 + clause).to_string()) {
        let page = pages.iter().position(|lines| lines.concat().contains(&days)).unwrap() + 1;
        assert!(
            stdout.contains(&format!("{days} days")) && stdout.replace(')', ",").contains(&format!("page {page},")),
            "{days}: {stdout}"
        );
    }
    assert!(!stdout.contains("read only") && ran.stderr.contains("up to 100% of the result"));
    assert!(ran.results()[0].starts_with("[Headings of msa.pdf: 1. Matter B; 2. Matter C;"));
    assert!(!options(world.bodies(DECIDER).await.iter().rev().nth(1).unwrap(), "action").contains(&"read_through"));
    assert_eq!(world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await.code, 0);
}

#[tokio::test]
async fn passages_settle_a_fact_and_say_how_much_was_read_but_never_a_whole() {
    let (world, _) = contract(40).await;
    let first = |prompt: &str| deadlines_in(prompt).lines().next().unwrap().replace("None", "notice");
    world.write_with(first).await;
    world.script(&[READ, "answer"], &[]);
    let ran = world.run(&["By msa.pdf, when is notice due?"]).await;
    let read = ran.ended(0, "answer").trace.last().unwrap()["read_in_part"][0].as_str().unwrap();
    assert!(
        Regex::new(r"^2\d% of msa.pdf$").unwrap().is_match(read) && ran.stdout.contains(&format!("; read only {read}")),
        "{}",
        ran.stdout
    );
    let search = "documents.search_documents";
    for choices in [
        &[READ, "answer settled", "answer settled"][..],
        &[READ, "unsupported"],
        &[search, "answer settled", "unsupported"],
    ] {
        world.script(choices, &[]);
        let ran = world.run(&[LIST]).await;
        assert!(ran.ended(2, "unfinished").stdout.contains("% of msa.pdf"), "{}", ran.stdout);
    }
    world.script(&[READ, "answer settled", "read_through", "answer"], &[]);
    world.run(&[LIST]).await.ended(0, "answer");
}

#[tokio::test]
async fn a_false_note_gives_way_to_its_sentence_and_a_note_is_no_quotation() {
    let (world, _) = contract(16).await;
    let write = |prompt: &str| match prompt.contains("one part") {
        true => deadlines_in(prompt).replace("308", "803").replace("312 days", "312 days or else all is void"),
        false if prompt.contains("You wrote") => deadlines_in(prompt),
        false => "It says \"or else all is void\".".into(),
    };
    world.write_with(write).await;
    world.script(&[READ, "read_through", "answer"], &[]);
    let ran = world.run(&[LIST]).await;
    assert!(
        ran.ended(0, "answer").stdout.contains("308 days")
            && !ran.stdout.contains("803")
            && !ran.stdout.contains("void")
    );
}

#[tokio::test]
async fn long_notes_are_shortened_in_rounds_or_the_run_stops() {
    let (world, _) = contract(60).await;
    world.put("small.toml", "[writer]\nmax_bytes = 2000");
    let padding = " or so, as the parties have agreed among themselves in writing, and with all the care that each of them can give to it.\n";
    let write = move |prompt: &str| {
        let keeps_padding = prompt.contains("one part") || prompt.contains("in full");
        deadlines_in(prompt)
            .lines()
            .take(if prompt.contains("the gist") && !keeps_padding { 1 } else { 99 })
            .map(|it| it.replace("days.", &format!("days{}", if keeps_padding { padding } else { "\n" })))
            .collect()
    };
    world.write_with(write).await;
    world.script(&[READ, "read_through", "answer"], &[]);
    let ran = world.run(&[LIST, "--config", "small.toml"]).await;
    assert!(ran.ended(0, "answer").stdout.matches(" days").count() == 15 && ran.stderr.contains("100% of the notes"));
    assert!(!ran.stdout.contains("read only"));
    world.script(&[READ, "read_through"], &[]);
    world.run(&["List them in full.", "--config", "small.toml"]).await.ended(2, "unfinished");
    world.script(&[READ, "read_through", "answer"], &[]);
    let ran = world.run(&["Give the gist.", "--config", "small.toml"]).await;
    assert!(ran.ended(0, "answer").stdout.contains("shortened notes on msa.pdf, which lack"), "{}", ran.stdout);
    assert!(ran.records("decision").iter().any(|it| it["question"] == "settled"));
}

#[tokio::test]
async fn reading_through_resumes_with_only_the_part_that_failed() {
    let (world, _) = contract(40).await;
    world.write_with(deadlines_in).await;
    world.intercept(WRITER, 1, ResponseTemplate::new(400)).await;
    world.script(&[READ, "read_through", "read_through", "answer"], &[]);
    assert_eq!(world.run(&[LIST]).await.ended(1, "error").records("notes").len(), 3);
    let ran = world.jevex(&["resume", "run.jsonl"]).await;
    assert_eq!(ran.ended(0, "answer").stdout.matches(" days").count(), 10);
    assert_eq!(world.prompts().await.len(), ran.records("notes").len() + 2);
    assert_eq!(world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await.code, 0);
}

#[tokio::test]
async fn pages_and_sections_are_read_by_themselves() {
    let (world, _) = contract(20).await;
    let (pages, section) = (format!("{READ} | 2-3"), format!("{READ} | 8. Matter I"));
    world.script(&[&pages, READ, &section, "unsupported"], &[]);
    let ran = world.run(&["What is on pages 2 to 3 of msa.pdf?"]).await;
    let results = ran.results();
    assert_eq!(
        Vec::from_iter(results[0].lines().filter(|it| it.starts_with("Page ")).map(|it| &it[..6])),
        ["Page 2", "Page 3"]
    );
    assert!(results[2].starts_with("8. Matter I") && results[2].contains("308") && !results[2].contains("9. Matter"));
}

async fn differences(world: &World, first: &str, second: &str) -> String {
    world.script(&[&format!("documents.compare_documents first:={first} | second:={second}"), "unsupported"], &[]);
    world.run(&["What changed?"]).await.results()[0].to_owned()
}

#[tokio::test]
async fn a_comparison_finds_every_change_and_no_break() {
    let old = clauses(160, |n| (n % 30 == 0).then(|| deadline(n)));
    let new = clauses(160, |n| match n {
        30 => Some(deadline(31)),
        60 => None,
        75 => Some("The customer buys from nobody else.".into()),
        90 => Some(deadline(90).replace("is due", "is not due")),
        _ => (n % 30 == 0).then(|| deadline(n)),
    });
    let world = World::new().await;
    world.put("documents/v1.pdf", pdf(&pages(&old, 64)));
    world.put("documents/v2.pdf", pdf(&pages(&new, 81)));
    world.put("documents/v1.md", old.chunks(2).map(|it| format!("## {}\n\n{}\n\n", it[0], it[1])).collect::<String>());
    let found =
        Regex::new(r", page \d+").unwrap().replace_all(&differences(&world, "v1.pdf", "v2.pdf").await, "").into_owned();
    let expected = format!(
        "4 differences from v1.pdf to v2.pdf:\n\nChanged:\nv1.pdf: {}\nv2.pdf: {}\n\nRemoved:\nv1.pdf: {}\n\nAdded:\n\
         v2.pdf: The customer buys from nobody else.\n\nChanged:\nv1.pdf: {}\nv2.pdf: Notice is not due within 390 days of the request.",
        deadline(30),
        deadline(31),
        deadline(60),
        deadline(90)
    );
    assert_eq!(found, expected);
    assert_eq!(differences(&world, "v1.md", "v1.pdf").await, "v1.md and v1.pdf have the same text.");
    world.put("documents/a.csv", "Item,In,Out\nPen,5,\nInk,1,2\n");
    world.put("documents/b.csv", "Item;In;Out\r\nPen;;5\r\nInk;1;2\r\n");
    let rows = "1 difference from a.csv to b.csv:\n\nChanged:\na.csv, row 2: | Pen | 5 |\nb.csv, row 2: | Pen |  | 5 |";
    assert_eq!(differences(&world, "a.csv", "b.csv").await, rows);
}

#[tokio::test]
async fn a_change_at_a_page_edge_or_to_another_column_is_a_difference() {
    let world = World::new().await;
    for (name, rent, row) in [("a", 840, "| Rent | 700 | |"), ("b", 990, "| Rent | | 700 |")] {
        let page = |year: usize, rent: usize| {
            vec![format!("Year {year} rent {rent}"), "It is due in May.".repeat(year), "x".into(), "y".into()]
        };
        world.put(&format!("documents/{name}.pdf"), pdf(&[page(1, 700), page(2, rent)]));
        world.put(&format!("documents/{name}.md"), format!("| Item | Debit | Credit |\n|---|---|---|\n{row}\n"));
    }
    assert!(differences(&world, "a.pdf", "b.pdf").await.contains("b.pdf, page 2: Year 2 rent 990"));
    world.put("documents/c.txt", "甲方应当在30日内付款。Rent and/or 10² m.");
    world.put("documents/d.txt", "甲方应当在\n30日内付\n款。Rent and/\nor 102 m.");
    assert!(differences(&world, "c.txt", "d.txt").await.contains("Changed:\nc.txt, line 1: Rent and/or 10² m.\n"));
    assert!(differences(&world, "a.md", "b.md").await.contains("b.md, line 3: | Rent | | 700 |"));
}

#[tokio::test]
async fn a_search_that_shows_five_of_many_files_settles_no_list() {
    let world = World::new().await;
    (1..=20).for_each(|n| world.put(&format!("documents/{n}.txt"), format!("We paid {n} EUR.")));
    world.script(&["documents.search_documents", "answer settled", "unsupported"], &["paid"]);
    assert!(world.run(&["List every amount."]).await.ended(2, "unfinished").stdout.contains("passages of a search"));
}
