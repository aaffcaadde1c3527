//! More tools than one Choice takes.

use serde_json::{Map, Value, json};
use wiremock::matchers::path;
use wiremock::{Mock, Request, ResponseTemplate};

use crate::standin::*;
use crate::world::*;

const WANTED: &str = "s2.t99";

/// 300 tools, and a decider that knows the wanted one when it sees it. Until then it picks `otherwise`.
async fn search(request: &str, otherwise: &'static [(&'static str, f64)]) -> (World, Vec<Value>) {
    let world = World::new().await;
    for server in ["s0", "s1", "s2"] {
        let mut tools: Vec<_> = (0..100).map(|n| tool(&format!("t{n}"), json!({ "loud": "boolean" }))).collect();
        tools[99]["description"] = if server == "s2" { "Get the forecast." } else { "Other." }.into();
        world.serve(server, json!({ "tools": tools }));
    }
    let decide = move |request: &Request| {
        let body: Value = request.body_json().unwrap();
        let answer = |id: &String| {
            if id == "check" {
                return (id.clone(), json!({ "type": "noul", "noul": 1.0 }));
            }
            let keys = options(&body, id);
            let is_done = id == "action" && body["state"]["steps"] != json!([]);
            let known = [WANTED, "execute", "true", "(none)"].into_iter().find(|key| keys.contains(key));
            let sure = is_done.then_some("answer").or(known).map(|key| vec![(key, 1.0)]);
            let picks = sure.unwrap_or(otherwise.to_vec());
            let probabilities: Map<_, _> = picks.iter().map(|(key, p)| ((*key).to_owned(), json!(p))).collect();
            (id.clone(), json!({ "type": "choice", "choice": picks[0].0, "probabilities": probabilities }))
        };
        let answers: Value = body["questions"].as_object().unwrap().keys().map(answer).collect();
        ResponseTemplate::new(200).set_body_json(json!({ "answers": answers }))
    };
    Mock::given(path(DECIDER)).respond_with(decide).with_priority(1).mount(&world.server).await;
    world.script(&[], &["Done."]);
    world.ask(request, &["--servers", "s0,s1,s2"]).await.ended(0, "answer");
    assert_eq!(world.received("s2"), [json!({ "loud": true })]);
    let bodies = world.bodies(DECIDER).await;
    (world, bodies)
}

#[tokio::test]
async fn a_tool_that_word_search_finds_costs_no_extra_request() {
    let (_world, bodies) = search("What is the forecast?", &[]).await;
    assert_eq!((bodies.len(), options(&bodies[0], "action").len()), (4, 26));
    assert!(bodies[0]["questions"]["action"]["instructions"].as_str().unwrap().contains("277 more tools"));
}

#[tokio::test]
async fn a_tool_that_shares_no_word_is_found_when_nothing_fits_or_two_are_close() {
    for otherwise in [&[("unsupported", 1.0)][..], &[("s0.t0", 0.66), ("s0.t1", 0.34)]] {
        let (_world, bodies) = search("Will I need an umbrella?", otherwise).await;
        assert!(!options(&bodies[0], "action").contains(&WANTED));
        assert_eq!(bodies.len(), 6);
        for body in &bodies {
            let ids = body["questions"].as_object().unwrap().keys();
            assert!(ids.len() <= 64 && ids.into_iter().all(|id| options(body, id).len() <= 26));
        }
    }
}

#[tokio::test]
async fn where_slots_are_too_many_to_ask_with_the_action_they_follow_it() {
    let world = World::new().await;
    let tools: Vec<_> = (0..70).map(|n| tool(&format!("t{n}"), json!({ "loud": "boolean" }))).collect();
    world.serve("s", json!({ "tools": tools }));
    world.script(&["s.t7", "s.t7 false", "unsupported"], &[]);
    world.ask("Do it quietly.", &["--servers", "s"]).await.ended(2, "unsupported");
    let bodies = world.bodies(DECIDER).await;
    assert_eq!((options(&bodies[0], "action").len(), bodies[0]["questions"].as_object().unwrap().len()), (73, 1));
    assert_eq!(world.received("s"), [json!({ "loud": false })]);
}
