//! The guarantees, on random requests, results, rules and values.

use fastrand::Rng;
use serde_json::{Value, json};

use super::ValueRule;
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

/// Each rule for the name that `remove` takes, with values that it covers and near misses.
const RULES: [(&str, [&str; 2], [&str; 7]); 5] = [
    (
        "under = '/srv/out'",
        ["/srv/out/a.md", "/srv/out/./b c/d.md"],
        ["/srv/out", "/srv/output/a", "/srv/out/../key", "srv/out/a", "/srv/out/*", "/srv/out/a\n/key", "/srv/out\\a"],
    ),
    (
        "matches = '*@firm.example'",
        ["ann@firm.example", "b.o+x@firm.example"],
        [
            "a@firm.example.net",
            "a@x.example,b@firm.example",
            "a@x.example b@firm.example",
            "a@firm-example",
            "x.example/@firm.example",
            "a%x.example@firm.example",
            "a@firm.example\nb@x.example",
        ],
    ),
    ("from = 'o.note'\nfield = 'items.id'", ["K-1", "K-2"], ["K-3", "K-4", "K-5", "K-6", "k-1", "K-", "K-1 "]),
    (
        "days = true",
        ["2031-05-09", "2031-05-09T14:30:00Z"],
        ["2031-09-05", "2032-05-09", "2031-05-10", "2031-05-09 tulip", "2031-04-03", "2031-03-04", "9 May"],
    ),
    (
        "prose = true",
        ["All is well, e.g. at 3.5 bar.", "Done. Thanks!"],
        [
            "See x.example",
            "(www.x.example/a)",
            "[a](http://x)",
            "to a@x.example.",
            "at 10.0.0.7",
            "x。example",
            "X.EXAMPLE",
        ],
    ),
];

fn rule(tool: &str, argument: &str, kind: &str) -> ValueRule {
    toml::from_str(&format!("tool = 'o.{tool}'\nargument = '{argument}'\n{kind}")).unwrap()
}

#[test]
fn a_set_runs_unattended_only_if_a_rule_covers_each_outside_value_and_the_printed_settings_do() {
    #[derive(serde::Deserialize, Default)]
    #[serde(default)]
    struct Printed {
        allow: Vec<String>,
        rule: Vec<ValueRule>,
    }
    let (office, mut random, mut passed, mut hinted) = (Office::new(), Rng::with_seed(13), 0, 0);
    for _ in 0..1_500 {
        let (is_allowed, (kind, covered, missed)) = (random.u8(..5) > 0, RULES[random.usize(..RULES.len())]);
        let mut guard =
            office.guard("Tidy up for 9 May 2031 or 03/04/2031.", if is_allowed { &["o.remove"] } else { &[] });
        let is_about_it = random.u8(..5) > 0;
        let elsewhere = [("tag", "name"), ("remove", "names")][random.usize(..2)];
        let (tool, argument) = if is_about_it { ("remove", "name") } else { elsewhere };
        guard.policy.rules.push(rule(tool, argument, kind));
        let listed = json!({ "items": [{ "id": "K-1", "text": "K-3", "by": { "id": "K-4" } }, { "id": "K-2" }] });
        office.observe(&mut guard, "note", json!({}), result(&listed.to_string()));
        office.observe(&mut guard, "note", json!({}), result("items.id: K-5"));
        office.observe(&mut guard, "mailbox", json!({}), result(r#"{"items": [{"id": "K-6"}]}"#));
        let mut names = covered[..random.usize(1..=2)].to_vec();
        if random.bool() {
            names.insert(random.usize(..=names.len()), pick(&mut random, &missed));
        }
        // A part of the request is the user's without any rule.
        names.retain(|name| !guard.is_users(name));
        let has_miss = names.iter().any(|name| missed.contains(name));
        let calls: Vec<_> = names.iter().map(|name| json!({ "name": name })).collect();
        let held = office.hold_set(&guard, "remove", &calls);
        assert_eq!(held.is_none(), is_allowed && is_about_it && !has_miss, "{kind}: {names:?} {held:?}");
        passed += usize::from(held.is_none());
        if let Some(printed) = held.and_then(|held| held.settings).filter(|it| !it.starts_with('#')) {
            let Printed { allow, rule } = toml::from_str(&printed).unwrap();
            guard.policy.allow.extend(allow);
            guard.policy.rules.extend(rule);
            assert!(office.hold_set(&guard, "remove", &calls).is_none(), "{printed}");
            hinted += 1;
        }
    }
    assert!(passed > 300 && hinted > 300, "{passed} {hinted}");
}

#[test]
fn amounts_under_a_rule_never_add_up_to_more_than_its_bound() {
    let (office, mut random, mut passed) = (Office::new(), Rng::with_seed(14), 0);
    for _ in 0..300 {
        let (mut guard, mut cents, mut made) = (office.guard("Pay the bills.", &["o.pay"]), 0, Vec::new());
        guard.policy.rules.push(rule("pay", "amount", "up_to = 100"));
        for _ in 0..6 {
            let amounts: Vec<_> = (0..random.usize(1..4)).map(|_| random.i32(-500..6_000)).collect();
            let is_new = |at: usize| !made.contains(&amounts[at]) && !amounts[..at].contains(&amounts[at]);
            let is_sound = (0..amounts.len()).all(|at| amounts[at] >= 0 && is_new(at));
            let calls: Vec<_> = amounts.iter().map(|it| json!({ "amount": f64::from(*it) / 100.0 })).collect();
            let runs = office.hold_set(&guard, "pay", &calls).is_none();
            assert_eq!(runs, is_sound && cents + amounts.iter().sum::<i32>() <= 10_000, "{cents} {amounts:?}");
            for (call, amount) in calls.into_iter().zip(amounts).filter(|_| runs) {
                office.observe(&mut guard, "pay", call, result("Paid."));
                made.push(amount);
                (cents, passed) = (cents + amount, passed + 1);
            }
        }
    }
    assert!(passed > 300, "{passed}");
}
