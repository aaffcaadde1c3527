//! Whole jobs that take a formula or a query, on scripted models.

use serde_json::json;

use crate::standin::*;
use crate::world::*;

const SQL: &str = "documents.query_sql";

#[tokio::test]
async fn a_growth_takes_one_formula_whose_approval_shows_what_each_figure_is() {
    let world = World::new().await;
    let table = "| EUR thousands | Quarter | | Year | |\n|---|---|---|---|---|\n| | 2025 | 2024 | 2025 | 2024 |\n\
                 | Revenue | 1,702 | 1,480 | 6,259 | 5,404 |\n";
    world.put("documents/report.md", table);
    let texts = [
        "(6259 - 5400) / 5400 * 100",
        "(6259 - 5404) / 5404 * 100",
        "By 15.8%, to EUR 6,259.",
        "By 15.8%, to EUR 6,259,000.",
    ];
    world.script(&["documents.read_document report.md", "math.calculate", "math.calculate", "answer"], &texts);
    let ran = world.run(&["By what percentage did the year's revenue grow?"]).await;
    assert_eq!(ran.ended(0, "answer").stdout, format!("{}\n\nSources: report.md (line 4)\n", texts[3]));
    let (prompts, asked) = (world.prompts().await, world.bodies(DECIDER).await);
    assert!(prompts[1].contains("\"5400\" is not in the text above."), "{}", prompts[1]);
    assert!(prompts[3].contains("6,259 is given as 6,259 thousand"), "{}", prompts[3]);
    let meaning = asked.iter().find_map(|body| body["state"]["proposal"]["meaning"].as_str()).unwrap();
    assert!(
        meaning.starts_with("(6259 (Revenue, Year 2025: 6,259 thousand EUR) - 5404 (Revenue, Year 2024"),
        "{meaning}"
    );
    let check = &asked.last().unwrap()["state"];
    assert!(check["answer"] == texts[3] && check["evidence"].to_string().contains("(Revenue, Year 2024)"), "{check}");
}

#[tokio::test]
async fn joins_products_distinct_counts_medians_and_order_each_take_one_query() {
    let world = World::new().await;
    let rows = |line: &dyn Fn(u32) -> String| (1..=300).map(line).collect::<String>();
    let order = |n: u32| format!("INV-{n:03},2025-{:02}-09,Client {},{},{n}.10\n", n % 2 + 1, n % 53, n % 7 + 1);
    world.put("documents/orders.csv", "Invoice,Day,Customer,Quantity,Unit price\n".to_owned() + &rows(&order));
    let payment = |n: u32| if n % 100 == 44 { ";1,00\n".into() } else { format!("inv-{n:03};2,00\n") };
    world.put("documents/bank.csv", "Reference;Amount\n".to_owned() + &rows(&payment));
    for (sql, result, answer) in [
        (
            "SELECT Invoice FROM orders.csv WHERE Invoice NOT IN (SELECT Reference FROM bank)",
            "| INV-044 |\n| INV-144 |\n| INV-244 |\n[",
            "INV-044, INV-144 and INV-244.",
        ),
        (
            "SELECT strftime('%Y-%m', Day), SUM(Quantity * \"Unit price\") FROM \"orders.csv\" GROUP BY 1",
            "| 2025-01 | 91268.30 |\n| 2025-02 | 90656.00 |",
            "January 91,268.30 and February 90,656.",
        ),
        ("SELECT COUNT(DISTINCT Customer) FROM \"orders.csv\"", ": 53\n", "53 customers."),
        ("SELECT MEDIAN(Quantity) FROM \"orders.csv\"", ": 4\n", "It is 4."),
        (
            "```sql\nSELECT Invoice FROM \"orders.csv\" ORDER BY \"Unit price\" DESC LIMIT 5;\n```",
            "| INV-297 |\n| INV-296 |\n[",
            "INV-300 to INV-296.",
        ),
    ] {
        world.script(&["documents.read_document orders.csv", SQL, "answer"], &[sql, answer]);
        let ran = world.run(&["What do the books say?"]).await;
        assert!(ran.results()[1].contains(result), "{}", ran.results()[1]);
        assert_eq!(ran.ended(0, "answer").stdout.matches(" of 300 rows used").count(), 1, "{}", ran.stdout);
    }
}

#[tokio::test]
async fn a_query_cannot_plant_a_figure_in_its_result_or_its_error() {
    let world = World::new().await;
    world.put("documents/t.csv", "Item,Amount\na,5\nb,6\n");
    for sql in ["SELECT 4711 FROM t", "SELECT Amount AS \"4711\" FROM t", "SELECT Amount FROM t WHERE Item = '4711'"] {
        world.forget_script();
        world.script(&[SQL, "answer", "answer"], &[sql, "It is 4711.", "It is 4711."]);
        world.run(&["What is it?"]).await.ended(2, "ungrounded");
    }
}

#[tokio::test]
async fn the_writer_reads_standing_content_and_the_error_of_its_own_value() {
    let world = World::new().await;
    let error =
        json!({ "isError": true, "content": [{ "type": "text", "text": "run_query: no such column: created_at" }] });
    let hints = json!({ "annotations": { "readOnlyHint": true, "openWorldHint": false }, "result": error });
    world.serve("base", json!({ "tools": [with(tool("run_query", json!({ "sql": "string" })), hints)] }));
    let recipe = "server = 'base'\n[tool.run_query]\ndescription = 'Ask the database.'\ncaption = 'Rows'\nrisk = 'read'\n\
                  standing = 'users(id, joined)'\nslot.sql = { kind = 'written', label = 'query', assignment = 'the query', shape = 'sql' }";
    world.put("mine/base.toml", recipe);
    world.script(
        &["base.run_query", "base.run_query", "unsupported"],
        &["SELECT created_at FROM users", "SELECT joined FROM users"],
    );
    world.ask("Why did sign-ups drop?", &["--catalog", "mine"]).await.ended(2, "unsupported");
    let prompts = world.prompts().await;
    assert!(prompts[0].starts_with("Background: users(id, joined)") && !prompts.concat().contains("run_query"));
    assert!(
        prompts[1]
            .contains("You wrote SELECT created_at FROM users, which failed with this error: [name]: no such column"),
        "{}",
        prompts[1]
    );
}

#[tokio::test]
async fn working_days_in_a_named_place_wait_for_its_holidays() {
    let world = World::new().await;
    let (count, values) = ("calendar.add_days working days", r#"{"start": "2031-12-22", "working days": 3"#);
    world.script(&[count, "clarify"], &[&format!("{values}}}"), "Which holidays?"]);
    assert!(
        world
            .run(&["In Bavaria, which date is 3 working days after 22 December 2031?"])
            .await
            .ended(0, "clarify")
            .results()
            .is_empty()
    );
    assert!(world.prompts().await[1].contains("public holidays"));
    world.script(
        &[count, "answer"],
        &[&format!(r#"{values}, "holidays": ["2031-12-25", "2031-12-26"]}}"#), "2031-12-29"],
    );
    let ran = world.jevex(&["resume", "run.jsonl", "25 and 26 December"]).await;
    assert_eq!(ran.ended(0, "answer").results(), ["2031-12-29"]);
}
