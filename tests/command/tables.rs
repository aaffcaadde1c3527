//! Tables, and many files of one form, through the whole loop.

use serde_json::json;

use crate::world::*;

const QUERY: &str = "documents.query_table";

fn invoices(world: &World, count: usize) {
    for n in 1..=count {
        let status = if n % 2 == 0 { "Unpaid" } else { "Paid" };
        world
            .put(&format!("documents/bills/{n}.md"), format!("# Invoice {n}\n\nStatus: {status}\nTotal: {n}.10 EUR\n"));
    }
}

#[tokio::test]
async fn an_outline_under_a_title_is_still_only_an_outline() {
    let world = World::new().await;
    let rows: String = (1..=900).map(|n| format!("Item {n};{n},50\n")).collect();
    world.put("documents/costs.csv", format!("Costs of the branch;\nItem;Amount\n{rows}"));
    world.put("mine/decider.toml", "pack = 'decider'\naction.withhold = ['outline_only']");
    world.script(&["documents.read_document costs.csv", "unsupported"], &[]);
    assert!(world.run(&["Add up costs.csv.", "--catalog", "mine"]).await.results()[0].contains("Costs of the branch"));
    assert!(!options(world.bodies(DECIDER).await.last().unwrap(), "action").contains(&"math.calculate"));
}

#[tokio::test]
async fn the_total_of_many_invoices_is_exact_takes_two_steps_and_says_what_it_covers() {
    for (count, total) in [(20, "212.00"), (25, "327.50"), (60, "1836.00")] {
        let world = World::new().await;
        invoices(&world, count);
        let query = format!("{QUERY} bills/* | sum | column:=Total");
        world.script(&["documents.search_documents", &query, "answer"], &["invoice total", &format!("{total} EUR")]);
        let ran = world.run(&["What do the invoices come to?"]).await;
        let expected = format!("{total} EUR\n\nSources: bills/* ({count} of {count} files used; none skipped)\n");
        assert_eq!(ran.ended(0, "answer").stdout, expected);
        assert!(!world.prompts().await.concat().contains(".10"), "no model saw a single amount");
    }
}

#[tokio::test]
async fn a_query_may_name_the_files_by_their_folder() {
    let world = World::new().await;
    invoices(&world, 10);
    world.script(
        &["documents.query_sql", "answer"],
        &["SELECT SUM(Total) FROM bills WHERE Status = 'unpaid'", "30.50 EUR"],
    );
    assert!(world.run(&["What is unpaid?"]).await.ended(0, "answer").stdout.contains("bills/* (5 of 10 files used"));
}

#[tokio::test]
async fn files_that_cannot_be_used_are_named_in_the_answer() {
    let world = World::new().await;
    invoices(&world, 10);
    world.put("documents/bills/photo.jpg", "");
    world.put("documents/bills/letter.md", "Please pay soon.");
    world.put("documents/bills/open.md", "# Invoice 11\nStatus: Unpaid\nTotal: n/a");
    let query = format!("{QUERY} bills/* | sum | column:=Total | where:=Status");
    world.script(&["documents.search_documents", &query, "answer"], &["unpaid", "unpaid", "30.50 EUR"]);
    let ran = world.run(&["What is unpaid?"]).await;
    for words in ["5 of 13 files", "photo.jpg (its format", "letter.md (another form)", "open.md (no readable Total)"] {
        assert!(ran.ended(0, "answer").stdout.contains(words), "{words}: {}", ran.stdout);
    }
    assert!(world.prompts().await[1].contains("compares Status with"));
}

#[tokio::test]
async fn one_invoice_of_many_is_still_found_by_itself() {
    let world = World::new().await;
    invoices(&world, 30);
    // Beside other long texts, every word of an invoice is a rare one.
    world.put("documents/log.md", "Nothing of note happened.\n\n".repeat(20_000));
    world.script(&["documents.search_documents", "answer"], &["invoice 17 total", "17.10 EUR"]);
    let ran = world.run(&["What is the total of invoice 17?"]).await;
    assert!(ran.ended(0, "answer").stdout.ends_with("Sources: bills/17.md (line 4)\n"), "{}", ran.stdout);
}

#[tokio::test]
async fn the_table_tool_is_offered_once_a_table_is_seen_with_the_columns_of_its_header() {
    let world = World::new().await;
    world.put("documents/2031/SALES.CSV", format!("Region;Revenue\n{}", "North;0,10\nSouth;2,00\n".repeat(500)));
    let query = format!("{QUERY} 2031/SALES.CSV | sum | column:=Revenue | per:=Region");
    world.script(&["documents.read_document 2031/SALES.CSV", &query, "answer"], &["South 1,000, North 50."]);
    let ran = world.run(&["Revenue by region?", "--json"]).await;
    assert_eq!(
        ran.ended(0, "answer").results()[0],
        "Table 2031/SALES.CSV, 1000 rows:\nRegion: North, South\nRevenue: numbers"
    );
    let asked = world.bodies(DECIDER).await;
    assert!(!options(&asked[0], "action").contains(&QUERY));
    assert_eq!(options(&asked[2], &format!("{QUERY}:where")), ["Region", "Revenue", "(none)"]);
    let place = "1000 of 1000 rows used, in rows 2 to 1001; none skipped";
    let printed: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(printed["evidence"], json!([{ "source": "2031/SALES.CSV", "place": place }]));
}

#[tokio::test]
async fn among_forms_at_the_top_of_a_folder_an_unreadable_file_is_named_and_two_equal_receipts_both_count() {
    let world = World::new().await;
    for n in 1..=6 {
        world.put(&format!("documents/{n}.md"), format!("Receipt\nShop: Mill {n}\nPaid: cash\nTotal: 10 EUR\n"));
    }
    for name in ["first", "second"] {
        world.put(&format!("documents/{name}.md"), "Receipt\nPaid: cash\nTotal: 5 EUR\n");
    }
    world.put("documents/old.txt", b"Caf\xe9");
    let query = format!("{QUERY} * | sum | column:=Total");
    world.script(&["documents.search_documents", &query, "answer"], &["receipt total", "70 EUR"]);
    let ran = world.run(&["What do the receipts come to?"]).await;
    assert!(ran.ended(0, "answer").results()[0].contains("old.txt (its encoding"), "{:?}", ran.results());
}

#[tokio::test]
async fn a_total_fails_where_a_file_is_of_another_kind_or_its_amount_is_unread() {
    for (name, content, cause) in [
        ("offer.md", &b"# Quote\nInvoice: 90\nStatus: Paid\nTotal: 5000.00 EUR"[..], "filter by kind of file"),
        ("90.md", b"# Invoice\nInvoice: 90\nStatus: Paid\nAmount due: 9.00 EUR", "gives no single Total"),
        ("90.md", b"# Invoice\nInvoice: 90\nStatus: Paid\nTotal: to follow", "cannot be read as a value"),
        ("90.md", b"# Invoice\nPlease pay nine euros.", "90.md (another form)"),
        ("90.txt", b"Caf\xe9", "90.txt (its encoding"),
    ] {
        let world = World::new().await;
        invoices(&world, 10);
        world.put(&format!("documents/bills/{name}"), content);
        let query = format!("{QUERY} bills/* | sum | column:=Total");
        world.script(&["documents.search_documents", &query, "unsupported"], &["invoice total"]);
        let ran = world.run(&["What do the invoices come to?"]).await;
        let error = ran.ended(2, "unsupported").records("observation")[1]["error"].to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[tokio::test]
async fn a_table_amid_text_is_offered_once_it_is_read() {
    let world = World::new().await;
    world.put("documents/fees.md", "The fees:\n\n| Room | Fee |\n|---|--:|\n| Hall | 1,200 |\n| Loft | 85 |\n");
    let query = format!("{QUERY} fees.md | sum | column:=Fee");
    world.script(&["documents.read_document fees.md", &query, "answer"], &["1,285"]);
    let ran = world.run(&["What do the fees come to?"]).await;
    assert!(ran.ended(0, "answer").stdout.contains("from line 3 to line 6; none skipped"), "{}", ran.stdout);
}
