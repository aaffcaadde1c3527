//! `--decider openai`.

use serde_json::{Value, json};
use wiremock::{Mock, Request, ResponseTemplate, matchers};

use crate::world::*;

const CHAT: [&str; 2] = ["--decider", "openai"];
const STEPS: [&str; 7] =
    ["documents.read_document", "prices.md", "execute", "math.multiply", "execute", "answer", "none"];

#[derive(Clone, Copy)]
enum Service {
    /// It gives its letter this probability.
    Weighs(f64),
    IgnoresLogprobs,
    /// It refuses the optional fields, and needs room to think.
    Thinks,
}

/// Answers each question with the first of `steps` that it offers and that is still to come.
async fn serve(world: &World, service: Service, steps: &[&str]) {
    let steps = std::sync::Mutex::new(steps.iter().map(|step| (*step).to_owned()).collect::<Vec<_>>());
    let respond = move |request: &Request| {
        let body: Value = request.body_json().unwrap();
        if let Service::Thinks = service {
            if let Some(field) = ["top_logprobs", "temperature"].into_iter().find(|field| body.get(field).is_some()) {
                return ResponseTemplate::new(400)
                    .set_body_json(json!({ "error": { "message": format!("No {field}") } }));
            }
            if body["max_completion_tokens"].as_u64() < Some(100) {
                return ResponseTemplate::new(200).set_body_json(completion(json!({ "content": "" }), "length"));
            }
        }
        let (mut steps, prompt) = (steps.lock().unwrap(), body["messages"][1]["content"].as_str().unwrap());
        let next = format!(". \"{}\"", steps.first().map_or("yes", |step| step));
        let line = prompt.lines().find(|line| line.get(1..).is_some_and(|it| it.starts_with(&next)));
        let letter = line.map_or("A", |line| &line[..1]);
        if line.is_some() && !steps.is_empty() {
            steps.remove(0);
        }
        let mut reply = completion(json!({ "content": letter }), "stop");
        if let Service::Weighs(p) = service {
            let rivals = json!([{ "token": letter, "logprob": p.ln() }, { "token": "Hm", "logprob": (1.0 - p).ln() }]);
            reply["choices"][0]["logprobs"] = json!({ "content": [{ "token": letter, "top_logprobs": rivals }] });
        }
        ResponseTemplate::new(200).set_body_json(reply)
    };
    Mock::given(matchers::body_string_contains("multiple-choice"))
        .respond_with(respond)
        .with_priority(1)
        .mount(&world.server)
        .await;
}

#[tokio::test]
async fn a_chat_endpoint_decides_apart_from_the_writer_and_no_confidence_is_invented() {
    for (service, confidence) in
        [(Service::Weighs(0.9), json!(0.9)), (Service::IgnoresLogprobs, Value::Null), (Service::Thinks, Value::Null)]
    {
        let world = World::new().await;
        serve(&world, service, &STEPS).await;
        world.script(&[], &["[12, 3]", "36 EUR"]);
        let ran = world.run(&[&[NOTEBOOKS][..], &CHAT].concat()).await;
        assert!(ran.ended(0, "answer").stdout.starts_with("36 EUR") && world.requests(DECIDER).await.is_empty());
        for decision in ran.records("decision") {
            assert_eq!(json!(decision["confidence"].as_f64().map(|it| (it * 100.0).round() / 100.0)), confidence);
        }
        assert_eq!(ran.stderr.contains("no confidence given"), confidence.is_null());
        let bodies = world.bodies(WRITER).await.into_iter().map(|body| body.to_string());
        let written: Vec<_> = bodies.filter(|body| !body.contains("multiple-choice")).collect();
        assert!(written.len() == 2 && !written.concat().contains("math.multiply"));
        assert_eq!(world.jevex(&["trace", "replay", "run.jsonl", "--verify"]).await.code, 0);
    }
}

#[tokio::test]
async fn an_unsure_chat_decider_stops_and_is_still_the_decider_on_resuming() {
    let world = World::new().await;
    serve(&world, Service::Weighs(0.2), &["answer"; 9]).await;
    assert!(world.run(&[&[NOTEBOOKS][..], &CHAT].concat()).await.ended(2, "uncertain").results().is_empty());
    world.jevex(&["resume", "run.jsonl"]).await.ended(2, "uncertain");
    assert!(world.requests(DECIDER).await.is_empty());
}

#[tokio::test]
async fn more_options_than_letters_are_weighed_in_rounds() {
    let world = World::new().await;
    serve(&world, Service::Weighs(0.9), &["o44", "o44", "none"]).await;
    let options: String = (0..45).map(|n| format!("o{n} = \"\"\n")).collect();
    world.put("many.toml", format!("format = 1\npack = \"questions\"\nname = \"many\"\nversion = \"1\"\n[question.q]\ntype = \"choice\"\ninstructions = \"Which?\"\n[question.q.options]\n{options}"));
    world.put("state", "Any");
    let mut command = world.command(&["decide", "many.toml"]);
    command.env("JEVEX_DECIDER", "openai").stdin(std::fs::File::open(world.path("state")).unwrap());
    let ran = world.ran(command.output().await.unwrap());
    let printed: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    assert_eq!((&printed["answers"]["q"]["choice"], world.requests(WRITER).await.len()), (&json!("o44"), 4));
}

#[tokio::test]
async fn a_key_goes_only_to_the_address_beside_it() {
    let (world, other) = (World::new().await, World::new().await);
    for (settings, receiver, key) in [
        ("api_key = \"meant-for-jev\"".to_owned(), &world, Some(LLM_KEY)),
        (format!("base_url = \"{}/v1\"", other.server.uri()), &other, None),
    ] {
        world.put("config.toml", format!("[decider]\nmodel = \"own\"\n{settings}"));
        world.run(&[&[NOTEBOOKS, "--config", "config.toml"][..], &CHAT].concat()).await.ended(1, "error");
        let sent = receiver.requests(WRITER).await.pop().unwrap();
        let given = sent.headers.get("authorization").map(|value| value.to_str().unwrap().replace("Bearer ", ""));
        assert_eq!((given.as_deref(), &sent.body_json::<Value>().unwrap()["model"]), (key, &json!("own")));
    }
}
