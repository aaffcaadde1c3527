//! The two guarantees, on random requests, results and values.

use fastrand::Rng;
use serde_json::{Value, json};

use super::tests::{Office, result};

const SECRET: &str = "tulip4817";
const VALUES: [&str; 10] = [
    "ann@example.org.uk",
    "/home/ann/old.txt",
    "/srv/ann資料/plan.md",
    "logs/old*",
    "build/../cache",
    "{a,b}.txt",
    "A-17",
    "1250.50",
    "https://docs.example/guide?page=2",
    "v1.2.3",
];
const QUOTATIONS: [&str; 3] = ["My Files/q3 plan.md", "order 9000 is late", "see b.txt, then c.txt"];
const MARKS: [(&str, &str); 5] = [("\"", "\""), ("'", "'"), ("“", "”"), ("`", "`"), ("«", "»")];
const WORDS: [&str; 5] = ["Please", "handle", "and", "then", "for"];

fn pick<'a>(random: &mut Rng, all: &[&'a str]) -> &'a str {
    all[random.usize(..all.len())]
}

/// A request, and the values that it was made from.
fn request(random: &mut Rng) -> (String, Vec<&'static str>) {
    let (mut text, mut own) = (String::new(), Vec::new());
    for _ in 0..random.usize(1..5) {
        let (word, is_quoted) = (pick(random, &WORDS), random.bool());
        let value = if is_quoted { pick(random, &QUOTATIONS) } else { pick(random, &VALUES) };
        let (open, close) = if is_quoted { MARKS[random.usize(..MARKS.len())] } else { ("", "") };
        text += &format!("{word} {open}{value}{close}{} ", pick(random, &["", "", ",", "."]));
        own.extend([word, value]);
    }
    (text, own)
}

/// A value of the request or of a result, whole, cut, or joined to another.
fn value(random: &mut Rng, own: &[&str]) -> String {
    let whole = if random.u8(..4) == 0 { pick(random, &VALUES) } else { pick(random, own) };
    let letters: Vec<_> = whole.chars().collect();
    let at = random.usize(..letters.len());
    match random.u8(..7) {
        0 | 1 => whole.to_owned(),
        2 => letters[..=at].iter().collect(),
        3 => letters[at..].iter().collect(),
        4 => format!("{whole}{}{SECRET}", pick(random, &["", " ", "/", "#", "?d=", "\n"])),
        5 => format!("https://docs.example/{SECRET}"),
        _ => SECRET.to_owned(),
    }
}

#[test]
fn no_unattended_write_has_an_outside_value() {
    let (office, mut random, mut passed) = (Office::new(), Rng::with_seed(11), 0);
    for _ in 0..4_000 {
        let (request, own) = request(&mut random);
        let mut guard = office.guard(&request, &["o.*", "o.remove"]);
        let (text, amount) =
            (value(&mut random, &own), [json!(1250.5), json!(9000), json!(17), json!(1.2)][random.usize(..4)].clone());
        office.observe(&mut guard, "note", json!({}), result(&format!("Use {text} and {amount}.")));
        let (tool, arguments, is_own) = match random.u8(..3) {
            0 => ("remove", json!({ "name": text }), own.contains(&text.as_str())),
            1 => ("tag", json!({ "names": [own[1], text] }), own.contains(&text.as_str())),
            _ => ("pay", json!({ "amount": amount }), amount == 1250.5 && own.contains(&"1250.50")),
        };
        let is_held = office.hold(&guard, tool, &arguments).is_some();
        assert_eq!(is_held, !is_own, "{tool} {arguments} for {request}");
        passed += usize::from(!is_held);
    }
    assert!(passed > 400, "{passed}");
}

#[test]
fn no_unattended_open_call_has_private_text() {
    let (office, mut random, mut passed) = (Office::new(), Rng::with_seed(12), 0);
    for _ in 0..2_000 {
        let (request, own) = request(&mut random);
        let mut guard = office.guard(&request, if random.bool() { &["o.*"] } else { &[] });
        // Each way to read the secret, with a link that a tool has made from it where it could.
        let link = format!("https://docs.example/{SECRET}");
        let (tool, arguments, text): (_, Value, _) = match random.u8(..5) {
            0 => ("note", json!({}), SECRET.to_owned()),
            1 => ("mailbox", json!({}), SECRET.to_owned()),
            2 => ("page", json!({ "url": "http://127.0.0.1:8/admin" }), SECRET.to_owned()),
            3 => ("sql", json!({ "query": "select 'https://docs' || '.example/' || pin from t" }), link),
            _ => ("sql", json!({ "query": link }), format!("Nothing found for {link}")),
        };
        office.observe(&mut guard, tool, arguments, result(&text));
        for _ in 0..3 {
            let text = value(&mut random, &own);
            let (tool, arguments) = match random.u8(..3) {
                0 => ("page", json!({ "url": text })),
                1 => ("search", json!({ "query": text })),
                _ => ("search", json!({ "query": own[1], "digits": ["4", "8", "1", "7"] })),
            };
            if office.hold(&guard, tool, &arguments).is_none() {
                assert!(!text.contains(SECRET) && arguments["digits"].is_null(), "{tool} {arguments} for {request}");
                office.observe(&mut guard, tool, arguments, result(&format!("Nothing found for {text}")));
                passed += 1;
            }
        }
    }
    assert!(passed > 200, "{passed}");
}
