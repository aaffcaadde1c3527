//! The loop, driven as a value: replies in, needs out.

use serde_json::{Value, json};

use super::*;
use crate::decide::{Answer, Rule};
use crate::record::{Limits, Versions};
use crate::tools::Output;
use crate::{Draft, ModelError, Models, Policy, Reply, Tokens};

const RECIPES: &str = r#"
server = "shop"

[tool.price]
description = "Get a price."
caption = "Price"
risk = "read"
slot.size = { kind = "choice", question = "Which size?", from = "schema", nullable = true }
slot.fit = { kind = "choice", question = "Which fit?", from = "schema", needs = "size" }

[tool.stock]
description = "Count the stock."
caption = "Stock"
risk = "read"

[tool.double]
description = "Double a number."
caption = "Twice {n}"
risk = "read"
slot.n = { kind = "written", label = "n", assignment = "the number", shape = "number", grounded = true }

[tool.order]
description = "Order an item."
caption = "Order"
risk = "write"
slot.item = { kind = "written", label = "item", assignment = "the item", shape = "text" }
"#;

fn run_of(request: &str, withhold: &[Rule], more_tools: usize) -> Run {
    let tool =
        |name: &str, properties| json!({ "name": name, "description": "", "schema": { "properties": properties } });
    let mut tools = vec![
        tool("price", json!({ "size": { "enum": ["S", "L", null] }, "fit": { "enum": ["slim", "wide"] } })),
        tool("stock", json!({})),
        tool("double", json!({ "n": { "type": "number" } })),
        tool("order", json!({ "item": { "type": "string" } })),
    ];
    tools.extend((0..more_tools).map(|n| tool(&format!("other_{n}"), json!({}))));
    let inventory = serde_json::from_value(json!({ "shop": { "tools": tools } })).unwrap();
    let mut catalog = Catalog::load(None).unwrap();
    catalog.add(RECIPES).unwrap();
    let catalog = Arc::new(catalog.fitted(&inventory, |_| true).unwrap());
    let start = Start {
        request: request.into(),
        limits: Limits { max_steps: 2, check_claims: Some(request.contains("sure")), ..Limits::default() },
        folder: None,
        documents: None,
        extras: Default::default(),
        policy: Policy::default(),
        versions: Versions::of(&catalog),
        models: Models { decider: String::new(), writer: String::new() },
        time: chrono::DateTime::UNIX_EPOCH,
    };
    let menu = Menu::new(&catalog, &inventory, |_| false);
    Run::new(
        &start,
        catalog,
        menu,
        Budgets { decider: 9_000, writer: 9_000, options: 240, at_once: 1, withhold: withhold.into() },
    )
}

/// `picks` are `ID=OPTION` or `ID=OPTION@PROBABILITY`. No other question is answered.
fn reply(request: &Request, picks: &str) -> Reply {
    let mut reply = Reply::default();
    for (id, pick) in picks.split(' ').filter_map(|pick| pick.split_once('=')) {
        let (choice, p) = pick.split_once('@').map_or((pick, 1.0), |(choice, p)| (choice, p.parse().unwrap()));
        let question = &request.questions[id];
        let others = question.described().len() as f64 - 1.0;
        let share = |key: String| (key.clone(), if key == choice { p } else { (1.0 - p) / others });
        let pick = Pick::likeliest(question.described().into_keys().map(share).collect());
        reply.answers.insert(id.to_owned(), Answer::of(question, pick));
    }
    reply
}

/// Hands over each reply in turn, and gives what is needed after the last.
fn after(run: &mut Run, replies: &[&str]) -> String {
    for given in replies {
        match run.need() {
            Need::Decision(_) if *given == "too large" => run.decided(Err(ModelError::TooLarge)),
            Need::Decision(request) => run.decided(Ok(reply(request, given))),
            Need::Text(_) | Need::Notes(_) => run.written(Ok(Draft::new(*given, Tokens::default()))),
            Need::Consent(_) => run.consented(given.parse().ok()),
            Need::Execution(..) => {
                let ok = *given != "fails";
                run.observed(Output { ok, text: (*given).into(), from_tool: true, ..Output::default() });
            }
            Need::Nothing(outcome) => panic!("it has ended before {given}: {outcome:?}"),
        }
    }
    match run.need() {
        Need::Decision(request) => format!("decide {}", request.questions().next().unwrap().0),
        Need::Text(_) | Need::Notes(_) => "write".into(),
        Need::Consent(held) => format!("consent {}", held.call),
        Need::Execution(_, call) => format!("call {call}"),
        Need::Nothing(outcome) if outcome.status == Status::Answer => format!("answer {}", outcome.response),
        Need::Nothing(outcome) => outcome.status.to_string(),
    }
}

fn needed_request(run: &Run) -> Value {
    let Need::Decision(request) = run.need() else { panic!("no decision is needed") };
    json!(request)
}

const YES: &str = "approval=execute";
const STOCK: [&str; 3] = ["action=shop.stock", YES, "7"];
const ANSWER: &str = "action=answer done=yes";
const ORDER: [&str; 3] = ["action=shop.order", "a cap", YES];

#[test]
fn each_reply_leads_to_its_need() {
    let cases: &[(&[&[&str]], &str)] = &[
        (&[], "decide action"),
        (&[&["action=shop.stock"]], "decide approval"),
        (&[&["action=shop.stock", YES]], "call shop.stock()"),
        (&[&["action=shop.stock", "approval=reject"]], "decide action"),
        (&[&["action=shop.stock", "approval=execute@0.6"]], "uncertain"),
        (&[&["action=shop.double", "4", YES]], "call shop.double(n=4)"),
        (&[&["action=shop.double", "5"]], "decide action"),
        (&[&["action=shop.double", "5"], &["action=shop.double", "5"].repeat(3)], "limit"),
        (&[&STOCK, &[ANSWER, "There are 7."]], "answer There are 7."),
        (&[&STOCK, &[ANSWER, "There are 8."]], "write"),
        (&[&STOCK, &[ANSWER, "There are 8.", "There are 9.", ANSWER]], "ungrounded"),
        (&[&STOCK, &["action=answer done=no"]], "unfinished"),
        (&[&STOCK, &["action=shop.double", "7", YES, "14", "action=clarify"]], "limit"),
        (&[&["action=clarify", "Which one?"]], "clarify"),
        (&[&["action=unsupported"]], "unsupported"),
        (&[&["nothing"]], "error"),
        (&[&["too large"]], "limit"),
        (&[&ORDER], "consent shop.order(item=\"a cap\")"),
        (&[&ORDER, &["true"]], "call shop.order(item=\"a cap\")"),
        (&[&ORDER, &["nobody"]], "needs_approval"),
        (&[&ORDER, &["false", ANSWER]], "unfinished"),
        (&[&ORDER, &["true", "fails", ANSWER]], "unfinished"),
    ];
    for (replies, expected) in cases {
        assert_eq!(after(&mut run_of("Order a cap, size 4.", &[], 0), &replies.concat()), *expected, "{replies:?}");
    }
}

#[test]
fn a_question_that_the_decider_passed_over_is_put_by_itself() {
    let unsure = "action=shop.price@0.3";
    let cases: &[(&[&str], &str)] = &[
        (&[unsure, "action=shop.stock@0.34 action_reversed=shop.price"], "decide shop.price:size"),
        (&["action=answer@0.3", "action=shop.price@0.34 action_reversed=answer"], "decide done"),
        (&["action=shop.price", "nothing"], "error"),
    ];
    for (replies, expected) in cases {
        assert_eq!(after(&mut run_of("How much?", &[], 0), replies), *expected, "{replies:?}");
    }
}

#[test]
fn a_slot_is_needless_only_where_the_one_before_may_be_left_out() {
    let mut run = run_of("How much?", &[], 0);
    assert_eq!(needed_request(&run)["about"]["questions"]["shop.price:fit"]["topic"].get("needs"), None);
    let picks = "action=shop.price shop.price:size=(none) shop.price:fit=slim";
    assert_eq!(after(&mut run, &[picks, YES]), "call shop.price(size=null, fit=\"slim\")");
}

#[test]
fn a_withheld_option_is_left_out_and_its_rule_is_named() {
    let rejected = ["action=shop.stock", "approval=reject"];
    let cases: &[(&[Rule], &[&str], Value)] = &[
        (&[], &[], Value::Null),
        (&Rule::FOR_SMALL_MODELS, &[], json!({ "shop.double": "no_figure" })),
        (&Rule::FOR_SMALL_MODELS, &STOCK, json!({ "shop.stock": "already_answered" })),
        (&[Rule::FailedTwice], &rejected.repeat(2), json!({ "shop.stock": "failed_twice" })),
        (&[], &["action=shop.order", "null"], json!({ "shop.order": "just_failed" })),
    ];
    for (rules, replies, expected) in cases {
        let mut run = run_of("How much?", rules, 0);
        after(&mut run, replies);
        let request = needed_request(&run);
        assert_eq!(request["about"]["questions"]["action"]["withheld"], *expected);
        let offered = request["questions"]["action"]["criteria"].as_object().unwrap();
        assert_eq!(offered.len() + expected.as_object().map_or(0, |all| all.len()), 7, "{offered:?}");
    }
}

#[test]
fn a_request_and_an_assignment_survive_serialising() {
    let mut run = run_of("How much?", &Rule::FOR_SMALL_MODELS, 0);
    let Need::Decision(request) = run.need() else { panic!() };
    assert_eq!(serde_json::from_value::<Request>(json!(request)).unwrap(), *request);
    after(&mut run, &[&STOCK[..], &["action=shop.double"]].concat());
    let Need::Text(assignment) = run.need() else { panic!() };
    let again: Assignment = serde_json::from_value(json!(assignment)).unwrap();
    assert_eq!(format!("{again:?}"), format!("{assignment:?}"));
}

#[test]
fn an_answer_that_is_not_confirmed_goes_back_to_the_loop_and_the_second_stops_the_run() {
    let (doubted, unasked) = ([ANSWER, "None.", "check=yes claim#0=no"], [ANSWER, "Some.", "check=no claim#0=yes"]);
    let cases: &[(&[&[&str]], &str)] = &[
        (&[&doubted], "decide action"),
        (&[&unasked], "decide action"),
        (&[&doubted, &STOCK, &unasked], "ungrounded"),
        (&[&unasked, &STOCK, &[ANSWER, "7", "check=yes claim#0=yes"]], "answer 7"),
    ];
    for (replies, expected) in cases {
        assert_eq!(after(&mut run_of("How many, for sure?", &[], 0), &replies.concat()), *expected, "{replies:?}");
    }
}

#[test]
fn too_many_tools_for_the_decider_become_a_shortlist() {
    let mut run = run_of("How much?", &[], 200);
    let count = |run: &Run| needed_request(run)["questions"]["action"]["criteria"].as_object().unwrap().len();
    assert_eq!(count(&run), 207);
    assert_eq!((after(&mut run, &["too large"]), count(&run)), ("decide action".into(), 26));
}
