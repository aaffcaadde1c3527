//! The twelve tools, each in a real child process, through a plain MCP client.

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, json};

use crate::world::*;

/// A success must give the text exactly, and a failure must hold it.
async fn check(world: &World, server: &str, calls: &[(&str, Value, Result<&str, &str>)]) {
    let client = ().serve(TokioChildProcess::new(world.command(&["server", server])).unwrap()).await.unwrap();
    for (tool, arguments, expected) in calls {
        let request =
            CallToolRequestParams::new(tool.to_string()).with_arguments(arguments.as_object().unwrap().clone());
        let result = json!(client.call_tool(request).await.unwrap());
        let (failed, text) = (result["isError"] == true, result["content"][0]["text"].as_str().unwrap());
        let fits = expected.map_or_else(|words| failed && text.contains(words), |exact| !failed && text == exact);
        assert!(fits, "{tool}({arguments}) gave {result}");
    }
    client.cancel().await.unwrap();
}

#[tokio::test]
async fn math_is_exact() {
    let calls = [
        ("add", json!({ "values": [0.1, 0.2] }), Ok("0.3")),
        ("add", json!({ "values": [9007199254740993u64, 0] }), Ok("9007199254740993")),
        ("add", json!({ "values": ["1e999999999", 1] }), Err("at most 1000 digits")),
        ("subtract", json!({ "a": 1, "b": "1.10" }), Ok("-0.1")),
        ("multiply", json!({ "values": [1.1, 1.1, 100] }), Ok("121")),
        ("divide", json!({ "a": 2, "b": 3 }), Ok("0.6666666667 (rounded)")),
        ("divide", json!({ "a": 2, "b": 0 }), Err("zero")),
        ("mean", json!({ "values": [1, 2] }), Ok("1.5")),
        ("mean", json!({ "values": [] }), Err("at least one")),
    ];
    check(&World::new().await, "math", &calls).await;
}

#[tokio::test]
async fn the_calendar_reads_dates_as_people_write_them() {
    let span = |start, end, unit| json!({ "start": start, "end": end, "unit": unit });
    let mut calls = vec![
        ("add_days", json!({ "date": "March 1st, 2028", "days": -1 }), Ok("2028-02-29")),
        ("add_days", json!({ "date": "2028-03-01", "days": i64::MAX }), Err("outside the calendar")),
        ("add_days", json!({ "date": "2028-01-31", "days": 1, "unit": "months" }), Ok("2028-02-29")),
        ("add_days", json!({ "date": "2028-02-29", "days": -1, "unit": "years" }), Ok("2027-02-28")),
        ("add_days", json!({ "date": "2028-03-03", "days": 1, "unit": "working days" }), Ok("2028-03-06")),
        ("add_days", json!({ "date": "2028-03-03", "days": i64::MIN, "unit": "working days" }), Err("outside")),
        ("add_days", json!({ "date": "2028-03-03", "days": i64::MAX, "unit": "years" }), Err("outside")),
        ("days_between", span("2028-03-06", "2028-03-17", "working days"), Ok("9 (10 with the first day)")),
        ("days_between", span("2028-03-05", "2028-03-18", "working days"), Ok("10")),
        ("days_between", span("2028-01-20", "2028-04-10", "months"), Ok("2 (and 21 days)")),
        ("days_between", span("2031-04-10", "2028-04-10", "years"), Ok("-3")),
        ("days_between", json!({ "start": "31.12.2027", "end": "2 Jan 2028" }), Ok("2")),
        ("weekday", json!({ "date": "03/04/2031" }), Err("3 April 2031")),
        ("weekday", json!({ "date": "30 February 2031" }), Err("not one date")),
        ("weekday", json!({ "date": "23 April" }), Err("no year")),
    ];
    for date in ["2031-04-23", "2031/4/23", "4/23/2031", "23rd of April 2031", "23-APR-2031", "23 de abril de 2031"] {
        calls.push(("weekday", json!({ "date": date }), Ok("Wednesday")));
    }
    check(&World::new().await, "calendar", &calls).await;
}

#[tokio::test]
async fn today_is_today() {
    let world = World::new().await;
    world.script(&["calendar.today", "unsupported"], &[]);
    let today: chrono::NaiveDate = world.run(&["What is the date?"]).await.results()[0].parse().unwrap();
    assert!((today - chrono::Utc::now().date_naive()).num_days().abs() <= 1);
}

#[tokio::test]
async fn documents_cannot_leave_their_folder() {
    let world = World::new().await;
    world.put("outside/secret.md", "swordfish");
    world.put("documents/a.txt", "A heron.");
    for (target, link) in [("outside/secret.md", "documents/link.md"), ("outside", "documents/door")] {
        std::os::unix::fs::symlink(world.path(target), world.path(link)).unwrap();
    }
    let skipped = "door (its format is not read); link.md (not a plain file inside the folder)]";
    let listing =
        format!("- a.txt\n- attendance.md\n- prices.md\n- workshop.md\n[4 documents]\n\n[Not served: {skipped}");
    let [found, none] = ["From a.txt:\nA heron.", "No document has these words."]
        .map(|text| format!("{text}\n\n[Not searched: {skipped}"));
    let mut calls = vec![
        ("list_documents", json!({}), Ok(&*listing)),
        ("read_document", json!({ "name": "A.TXT" }), Ok("A heron.")),
        ("read_document", json!({ "name": "link.md" }), Err("not a plain file inside the folder")),
        ("search_documents", json!({ "query": "herons" }), Ok(&found)),
        ("search_documents", json!({ "query": "swordfish" }), Ok(&none)),
    ];
    for name in ["../outside/secret.md", world.path("outside/secret.md").to_str().unwrap(), "door/secret.md"] {
        calls.push(("read_document", json!({ "name": name }), Err("has no document")));
    }
    check(&world, "documents", &calls).await;
}
