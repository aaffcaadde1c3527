//! `jevex extract`, on a writer that knows only what its prompt shows.

use regex::Regex;
use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::world::*;

const EXTRACT: [&str; 4] = ["extract", "letter.json", "--documents", "letters"];

fn letter(n: usize) -> String {
    let order = if n == 3 { String::new() } else { format!("Order A-{n}0. ") };
    format!("From Ann Roy{n}\nNovember {n:02}, 2025\n{order}We paid {n},50 EUR.\n")
}

/// It takes the last value that it sees of each.
fn fields_in(prompt: &str) -> String {
    let find = |pattern: &str| Regex::new(pattern).unwrap().captures_iter(prompt).last().map(|it| it[1].to_owned());
    let (day, amount) = (find(r"November (\d+)").map(|day| format!("2025-11-{day}")), find(r"paid (\d+),50"));
    let amount = amount.map(|it| it.parse::<f64>().unwrap() + if it == "5" { 0.25 } else { 0.5 });
    json!({ "sender": find("From (.+)"), "day": day, "order": find(r"Order ([\w-]+)"), "amount": amount }).to_string()
}

async fn letters(count: usize) -> World {
    let world = World::new().await;
    let properties = json!({
        "sender": { "type": "string", "description": "Who wrote it." },
        "day": { "type": "string", "format": "date" },
        "order": { "type": "string", "pattern": "^A-" },
        "amount": { "type": "number" },
    });
    world.put(
        "letter.json",
        json!({ "type": "object", "properties": properties, "required": ["sender", "order"] }).to_string(),
    );
    (1..=count).for_each(|n| world.put(&format!("letters/{n:02}.txt"), letter(n)));
    world.write_with(fields_in).await;
    world
}

fn records(ran: &Ran) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn each_letter_takes_one_call_and_each_value_is_checked_and_placed() {
    let world = letters(20).await;
    let ran = world.jevex(&[&EXTRACT[..], &["--jobs", "4"]].concat()).await;
    let (found, prompts) = (records(&ran), world.prompts().await);
    assert_eq!(
        (ran.code, found.len(), prompts.len(), world.bodies(DECIDER).await.len()),
        (2, 20, 20, 0),
        "{}",
        ran.stderr
    );
    let places = json!({ "sender": "line 1", "day": "line 2", "order": "line 3", "amount": "line 3" });
    let first = json!({ "file": "01.txt", "sender": "Ann Roy1", "day": "2025-11-01", "order": "A-10", "amount": 1.5, "_status": "ok", "_places": places });
    assert_eq!(found[0], first);
    assert_eq!((&found[2]["order"], &found[2]["_status"]), (&Value::Null, &json!("ok")));
    assert!(found[4]["amount"].is_null() && found[4]["_flags"]["amount"].is_string() && found[4]["order"] == "A-50");
    assert_eq!(found.iter().filter(|it| it["_status"] == "ok").count(), 19);
    assert!(prompts[0].contains("\"sender\": Who wrote it, as plain text") && !prompts[0].contains("properties"));
}

#[tokio::test]
async fn it_goes_on_with_what_failed_or_changed_and_keeps_to_its_cap() {
    let world = letters(4).await;
    let capped = world.jevex(&[&EXTRACT[..], &["--max-cost", "0.00006"]].concat()).await;
    assert_eq!((capped.code, capped.stdout.matches("\"pending\"").count()), (2, 2), "{}", capped.stderr);
    world.intercept(WRITER, 1, ResponseTemplate::new(400)).await;
    world.jevex(&EXTRACT).await.failed_with("tries them again");
    world.put("letters/01.txt", letter(9));
    let ran = world.jevex(&EXTRACT).await;
    assert_eq!((ran.code, &records(&ran)[0]["order"], world.prompts().await.len()), (0, &json!("A-90"), 6));
}

#[tokio::test]
async fn csv_keeps_text_as_text_and_no_file_is_left_out_unsaid() {
    let world = letters(1).await;
    world.put("letters/02.txt", "From =HYPERLINK(A1)\nOrder B-1");
    world.put("letters/scan.jpg", "x");
    world.put("letters/table.csv", "a,b\n4,5\nOrder A-17,3\n");
    let ran = world.jevex(&[&EXTRACT[..], &["--format", "csv"]].concat()).await;
    let lines: Vec<_> = ran.stdout.lines().collect();
    assert_eq!(lines[0], "file,sender,day,order,amount,_status,_places,_flags");
    assert_eq!(
        lines[2],
        "02.txt,'=HYPERLINK(A1),,,,flagged,sender: line 1,order: the writer's value does not fit the schema"
    );
    assert_eq!(lines[3], "table.csv,,,A-17,,ok,order: row 3,");
    assert_eq!(lines[4], "scan.jpg,,,,,unreadable,,its format is not read");
    assert_eq!(records(&world.jevex(&[&EXTRACT[..], &["--files", "01*"]].concat()).await).len(), 1);
    world.jevex(&[&EXTRACT[..], &["--files", "*.pdf"]].concat()).await.failed_with("no file matches");
    world.put("letter.json", r#"{"sender": "who wrote it"}"#);
    world.jevex(&EXTRACT).await.failed_with("Give a JSON Schema such as");
}

#[tokio::test]
async fn a_long_file_is_read_in_parts_and_values_that_disagree_are_set_side_by_side() {
    let world = letters(0).await;
    let filler = "Nothing of note.\n".repeat(1_200);
    world.put(
        "letters/long.txt",
        format!("From Ann Roy\nOrder A-1\n{filler}Order A-2 replaces that.\nWe paid 7,50 EUR.\n"),
    );
    let found = records(&world.jevex(&EXTRACT).await).remove(0);
    assert_eq!([&found["sender"], &found["order"], &found["_places"]["amount"]], ["Ann Roy", "A-2", "line 1204"]);
    let last = world.prompts().await.pop().unwrap();
    assert!(last.contains("A-1") && last.contains("A-2") && last.len() < 2_000);
}
