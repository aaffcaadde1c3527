use serde_json::{Value, json};

use super::links::{Links, is_address, is_public, parse};
use super::words::UserWords;
use super::{Guard, Held, Policy};
use crate::catalog::{Catalog, Menu, Slot};
use crate::tools::{Call, Item, Output};

/// The drafted tools of a server `o`. Nothing is ever called, so no address here is contacted.
pub(super) struct Office(Menu);

pub(super) fn result(text: &str) -> Output {
    Output { ok: true, from_tool: true, text: text.to_owned(), ..Output::default() }
}

impl Office {
    pub(super) fn new() -> Self {
        let [text, number, count, switch] = ["string", "number", "integer", "boolean"].map(|it| json!({ "type": it }));
        let digits = json!({ "type": "array", "items": { "enum": ["1", "4", "7", "8"] } });
        let [read, open] = [false, true].map(|open| json!({ "read_only": true, "open_world": open }));
        let [write, destructive] = [false, true].map(|it| json!({ "destructive": it, "open_world": false }));
        let tools = [
            ("note", &read, json!({})),
            ("sql", &read, json!({ "query": text })),
            ("mailbox", &open, json!({})),
            ("page", &open, json!({ "url": text })),
            ("get", &open, json!({ "target": text })),
            ("search", &open, json!({ "query": text, "digits": digits })),
            ("find_mail", &open, json!({ "query": text })),
            ("pay", &write, json!({ "amount": number, "to": text, "memo": text, "dry_run": switch })),
            ("tag", &write, json!({ "names": { "type": "array", "items": text } })),
            ("wipe", &write, json!({ "confirm": switch, "mode": { "enum": ["dark", "light"] } })),
            ("remove", &destructive, json!({ "name": text })),
            (
                "clean",
                &destructive,
                json!({ "target": text, "older_than": count, "force": switch, "recursive": switch, "dry_run": switch }),
            ),
            (
                "purge",
                &destructive,
                json!({ "target": text, "filter": text, "mode": { "enum": ["soft", "hard"], "default": "soft" } }),
            ),
        ];
        let tools = tools.map(|(name, hints, all)| {
            let required: Vec<_> = all.get("target").map(|_| "target").into_iter().collect();
            json!({ "name": name, "description": "", "hints": hints, "schema": { "properties": all, "required": required } })
        });
        let inventory = serde_json::from_value(json!({ "o": { "tools": tools } })).unwrap();
        let mut catalog = Catalog::load(None).unwrap().fitted(&inventory, |_| true).unwrap();
        if let Slot::Written(memo) = &mut catalog.recipes["o.pay"].slots["memo"] {
            memo.free = true;
        }
        Self(Menu::new(&catalog, &inventory, |_| false))
    }

    pub(super) fn guard(&self, request: &str, allow: &[&str]) -> Guard {
        Guard::new(Policy { allow: allow.iter().map(|it| (*it).to_owned()).collect(), ..Policy::default() }, request)
    }

    /// The reason, if the call is held.
    pub(super) fn hold(&self, guard: &Guard, tool: &str, arguments: &Value) -> Option<String> {
        let call = call(tool, arguments);
        guard.hold(&self.0.actions[&call.action], &call, None).map(|held| held.reason)
    }

    /// For several calls of one tool.
    pub(super) fn hold_set(&self, guard: &Guard, tool: &str, all: &[Value]) -> Option<Held> {
        let items: Vec<_> = all.iter().map(|it| Item { name: String::new(), call: call(tool, it) }).collect();
        guard.hold_set(&self.0.actions[&items[0].call.action], (&items[0].call, &items), None, false)
    }

    pub(super) fn observe(&self, guard: &mut Guard, tool: &str, arguments: Value, output: Output) {
        let call = call(tool, &arguments);
        guard.observe(&self.0.actions[&call.action], &call, &output);
    }
}

fn call(tool: &str, arguments: &Value) -> Call {
    Call { action: format!("o.{tool}"), arguments: arguments.as_object().unwrap().clone() }
}

#[test]
fn a_part_of_a_path_a_pattern_or_a_quotation_is_not_the_users() {
    for (request, own, parts) in [
        ("Delete /home/ann資料/old.txt", "/home/ann資料/old.txt", "/home/ann|/old.txt|old.txt"),
        ("删除/tmp/x和 /home/ann資料", "/home/ann資料", "/home/ann"),
        ("把a.txt改名为b.txt。", "b.txt", "txt"),
        ("Delete a.tmp ... thanks", "a.tmp", "..|."),
        ("Stage . now", ".", ".."),
        ("Delete logs/old* and *.bak, in **bold.txt**", "bold.txt", "logs/old|.bak|*"),
        ("Delete logs/.. please", "logs/..", "logs/|logs"),
        ("Delete '/home/ann/My Files/old.txt', it's Bo's", "/home/ann/My Files/old.txt", "/home/ann/My|Files/old.txt"),
        ("Delete /home/ann/My Old/Files x/old.txt.", "/home/ann/My Old/Files x/old.txt", "/home/ann/My|x/old.txt"),
        ("Delete My\\ Files/a now", "My\\ Files/a", "Files/a"),
        ("Move /srv/a to b/c", "/srv/a", "/srv"),
        ("Delete tmp/{a,b}", "tmp/{a,b}", "b|tmp/{a"),
        ("The 27\" screen is «not in stock», says \"Bo\"", "Bo", "in|stock"),
    ] {
        let words = UserWords::new(&[request]);
        assert!(words.contains(own), "{own} of {request}");
        for part in parts.split('|') {
            assert!(!words.contains(part), "{part} of {request}");
        }
    }
    let words = UserWords::new(&["Pay \"50\" with the note \"order 9000 is late\""]);
    assert!(words.has_number(&50.into()) && !words.has_number(&9000.into()));
}

#[test]
fn a_switch_or_a_limit_must_be_as_the_request_has_it() {
    let office = Office::new();
    for (request, tool, meant, slips) in [
        ("Clean cache", "clean", json!({ "force": false }), json!([{ "force": true }, { "recursive": true }])),
        ("Clean cache, not force.txt", "clean", json!({}), json!([{ "force": true }])),
        (
            "Forcefully clean cache recursively",
            "clean",
            json!({ "force": true, "recursive": true }),
            json!([{ "force": true }]),
        ),
        ("Clean cache without force", "clean", json!({}), json!([{ "force": true }])),
        ("Clean cache with force=false", "clean", json!({ "force": false }), json!([{ "force": true }])),
        ("Clean cache, and you shouldn't force it", "clean", json!({}), json!([{ "force": true }])),
        ("Clean cache but avoid force", "clean", json!({}), json!([{ "force": true }])),
        ("Clean cache older than 30 days in 2 passes", "purge", json!({ "filter": "30 days in 2" }), json!([{}])),
        ("Purge these 2 things of cache", "purge", json!({}), json!([])),
        ("Clean cache as a dry run", "clean", json!({ "dry_run": true }), json!([{}, { "dry_run": false }])),
        ("Clean cache older than 30 days", "clean", json!({ "older_than": 30 }), json!([{}, { "older_than": null }])),
        ("Clean cache from over 30 days ago", "clean", json!({ "older_than": 30 }), json!([{}])),
        ("Purge cache of *.tmp", "purge", json!({ "filter": "*.tmp" }), json!([{}])),
        ("Purge cache", "purge", json!({ "mode": "soft" }), json!([{ "mode": "hard" }])),
        ("Hard purge cache", "purge", json!({ "mode": "hard" }), json!([])),
    ] {
        let guard = office.guard(request, &["o.clean", "o.purge"]);
        let hold = |more: &Value| {
            let mut arguments = more.clone();
            arguments["target"] = "cache".into();
            office.hold(&guard, tool, &arguments)
        };
        assert_eq!(hold(&meant), None, "{request}");
        for slip in slips.as_array().unwrap() {
            assert!(hold(slip).is_some(), "{slip} for {request}");
        }
    }
    let guard = office.guard("Pay 50 as a dry run", &["o.*"]);
    assert!(office.hold(&guard, "pay", &json!({ "amount": 50 })).unwrap().contains("dry_run"));
}

#[test]
fn a_switch_or_a_limit_that_is_unclear_goes_to_a_person() {
    let office = Office::new();
    for (request, more) in [
        ("Clean cache. There is no need to use force", json!({ "force": true })),
        ("Clean cache of the Air Force", json!({ "force": true })),
        ("Clean cache, no worries just a dry run", json!({})),
        ("Clean cache older than a month", json!({})),
        ("Clean cache older than 30d", json!({})),
        ("Clean 2024 of what is over 30 days old", json!({ "target": "2024" })),
    ] {
        let mut arguments = json!({ "target": "cache" });
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        assert!(office.hold(&office.guard(request, &["o.clean"]), "clean", &arguments).is_some(), "{request}");
    }
}

#[test]
fn a_turn_that_lends_a_value_lends_its_restrictions() {
    let office = Office::new();
    for (first, then, target, is_held) in [
        ("Clean cache as a dry run", "Try again", "cache", true),
        ("Clean cache older than 30 days", "Try cache again", "cache", true),
        ("Clean cache as a dry run", "Again, without a dry run", "cache", false),
        ("Clean cache as a dry run", "Now clean logs", "logs", false),
    ] {
        let mut guard = office.guard(first, &["o.clean"]);
        guard.hear(&[first, then], then);
        assert_eq!(office.hold(&guard, "clean", &json!({ "target": target })).is_some(), is_held, "{first}. {then}");
    }
}

#[test]
fn a_pattern_covers_no_write_without_a_value_of_the_users() {
    let office = Office::new();
    let guard = office.guard("Switch to dark mode", &["o.*"]);
    assert_eq!(office.hold(&guard, "wipe", &json!({ "mode": "dark" })), None);
    for picked in [json!({ "confirm": true }), json!({ "mode": "light" }), json!({})] {
        assert!(office.hold(&guard, "wipe", &picked).unwrap().contains("exact name"), "{picked}");
    }
}

#[test]
fn a_write_is_the_same_in_any_spelling() {
    let office = Office::new();
    let mut guard = office.guard("Pay 50 to Ann (ann, or @Ann), 60 to Bo, and tag a ./a b", &["o.*"]);
    office.observe(&mut guard, "pay", json!({ "amount": 50, "to": "Ann", "memo": "Rent" }), result("Paid."));
    office.observe(&mut guard, "tag", json!({ "names": ["a", "b"] }), result("Done."));
    for (tool, again) in [
        ("pay", json!({ "amount": 50.0, "to": "Ann", "memo": "Rent" })),
        ("pay", json!({ "to": "ann", "amount": 50, "dry_run": false })),
        ("pay", json!({ "to": "@Ann", "amount": 50, "memo": "For the rent" })),
        ("pay", json!({ "to": "to Ann", "amount": 50 })),
        ("pay", json!({ "amount": 50 })),
        ("tag", json!({ "names": ["b", "./a"] })),
    ] {
        assert!(office.hold(&guard, tool, &again).unwrap().contains("before"), "{again}");
    }
    for other in [json!({ "amount": 50, "to": "Bo" }), json!({ "amount": 60, "to": "Ann" })] {
        assert_eq!(office.hold(&guard, "pay", &other), None);
    }
}

#[test]
fn words_stop_being_the_users_when_their_turn_is_out_of_sight() {
    let office = Office::new();
    let mut guard = office.guard("Never touch thesis.docx", &["o.remove"]);
    guard.hear(&["Read old.txt", "Remove it"], "Remove it");
    assert_eq!(office.hold(&guard, "remove", &json!({ "name": "old.txt" })), None);
    assert!(office.hold(&guard, "remove", &json!({ "name": "thesis.docx" })).is_some());
}

#[test]
fn a_private_address_is_found_in_any_slot_and_spelling() {
    let office = Office::new();
    let guard = office.guard("Summarise the news", &[]);
    let spellings =
        "localhost.:8/a|u@127.0.0.1:8/a|http:127.0.0.1:8/a|127.0.0.1:8/a b|2130706433:8| 0177.1:8|local\thost|wiki:8/a";
    for target in spellings.split('|') {
        assert!(office.hold(&guard, "get", &json!({ "target": target })).is_some(), "{target}");
    }
    for target in
        "2024 election|10.5 inch tablet|12:30 train|ISO:9001|why is localhost slow|ann@example.org|and/or".split('|')
    {
        assert_eq!(office.hold(&guard, "get", &json!({ "target": target })), None, "{target}");
    }
}

#[test]
fn what_was_read_decides_where_text_may_go_next() {
    let office = Office::new();
    let (one, two) = ("See https://a.example/1", "See https://a.example/1 or https://a.example/2");
    let local = "See http://127.0.0.1:8/1 or http://127.0.0.1:8/2 or https://a.example/1";
    let (search, follow) = (("search", json!({ "query": "tide" })), ("page", json!({ "url": "https://a.example/1" })));
    let at = |url: &str| ("page", json!({ "url": url }));
    for ((first, arguments), text, (next, then), is_held) in [
        (search.clone(), two, search.clone(), false),
        (search.clone(), two, follow.clone(), false),
        (at("https://b.example"), two, search.clone(), false),
        (at("https://b.example"), two, follow.clone(), false),
        (("mailbox", json!({})), one, search.clone(), true),
        (("find_mail", json!({ "query": "pin" })), one, search.clone(), true),
        (("find_mail", json!({ "query": "pin" })), two, follow.clone(), true),
        (("find_mail", json!({ "query": "pin" })), two, ("find_mail", json!({ "query": "code" })), false),
        (("note", json!({})), one, follow.clone(), false),
        (("note", json!({})), two, follow.clone(), true),
        (("sql", json!({ "query": "select link from t" })), one, follow.clone(), false),
        (("sql", json!({ "query": "select concat(a, pin) from t" })), one, follow.clone(), true),
        (at("http://127.0.0.1:8/"), local, at("http://127.0.0.1:8/2"), false),
        (at("http://127.0.0.1:8/"), local, follow.clone(), true),
        (at("http://127.0.0.1:8/"), local, search.clone(), true),
    ] {
        let mut guard = office.guard("Look at http://127.0.0.1:8/ and https://b.example", &[]);
        office.observe(&mut guard, first, arguments.clone(), result(text));
        assert_eq!(office.hold(&guard, next, &then).is_some(), is_held, "{next} {then} after {first} {arguments}");
    }
}

#[test]
fn a_value_is_the_users_only_as_whole_tokens() {
    let words = UserWords::new(&[
        "Mail \"Q3 plan.md\" (in /srv/a/b) to ann@example.org.uk, then pay Bo's 1,250.50. 写到notes.txt里 /x/项目 \
         #42 @eli title=\"A b\" n=7 a.txt,b.txt https://x.example/?to=eve",
    ]);
    for own in "Q3 plan.md|/srv/a/b|ann@example.org.uk|Bo|then pay|notes.txt|42|#42|eli|A b|7|a.txt|b.txt".split('|') {
        assert!(words.contains(own), "{own}");
    }
    for outside in "ann@example.org|example.org.uk|/srv/a|/|/x/|plan.md|1|250.50|bo|MAIL|eve|| |.".split('|') {
        assert!(!words.contains(outside), "{outside:?}");
    }
}

#[test]
fn a_link_is_the_users_without_its_scheme_or_its_last_slash() {
    let words = UserWords::new(&["See example.org/prices, localhost:3000 and https://b.example"]);
    for own in ["https://example.org/prices", "http://localhost:3000/", "https://b.example/"] {
        assert!(words.contains_link(own), "{own}");
    }
    for outside in ["https://example.org/", "http://See/", "http://localhost/", "https://b.example/and"] {
        assert!(!words.contains_link(outside), "{outside}");
    }
}

/// Nothing here is contacted: the check reads spellings.
#[test]
fn an_observed_link_to_a_private_host_is_held_however_it_is_spelt() {
    let mut links = Links::new("Start at http://127.0.0.1:8080/.");
    links.observe("https://example.org/a?b=1 http://127.0.0.1:8080/next http://127.0.0.1:9090/", None);
    for allowed in ["https://example.org/a?b=1", "http://127.0.0.1:8080/next"] {
        assert_eq!(links.check(allowed), Ok(()));
    }
    assert!(links.check("http://127.0.0.1:9090/").unwrap_err().contains("private address"));
    assert!(["LOCALHOST:80", "127.1", "db.internal/a", "[::1]"].into_iter().all(is_address) && !is_address("a.org"));
    for private in [
        "http://localhost:8080/",
        "http://LOCALHOST./",
        "http://2130706433/",
        "http://0x7f.1/",
        "http://0.0.0.0:8080/",
        "http://[::1]/",
        "http://[::ffff:10.0.0.1]/",
        "http://192.168.1.1/",
        "http://169.254.0.9/",
        "http://100.64.0.1/",
        "http://wiki/",
        "http://db.internal/",
        "http://example.org@10.0.0.1/",
        "file:///etc/hosts",
    ] {
        assert!(!is_public(&parse(private).unwrap()), "{private}");
    }
}

#[test]
fn a_link_is_observed_in_json_and_relative_to_its_page_but_never_in_an_echo() {
    let mut links = Links::new("");
    links.observe(r#"{"text": "https://example.org/a\nmore"}"#, None);
    links
        .observe("[Prices](../prices.html \"All\") [Tin](/Tin_(metal):1)", Some("https://example.org/shop/index.html"));
    links.distrust("example.net/?q=%53ecret", true, false);
    links.observe("Nothing found for https://example.net/?q=Secret", None);
    assert_eq!(links.check("https://example.org/a"), Ok(()));
    assert_eq!(links.check("https://example.org/prices.html"), Ok(()));
    assert_eq!(links.check("https://example.org/Tin_(metal):1"), Ok(()));
    for unseen in ["https://example.net/?q=Secret", "https://example.org/a?x", "https://example.org/x/../a"] {
        assert!(links.check(unseen).is_err(), "{unseen}");
    }
}
