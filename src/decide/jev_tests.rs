use std::path::Path;
use std::time::Instant;

use wiremock::matchers::any;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::Question;

fn choice(count: usize) -> Request {
    let question = Question::choice("Which?", (0..count).map(|n| (format!("o{n}"), None)));
    Request { state: json!("state"), questions: [("q".to_owned(), question)].into(), about: Default::default() }
}

fn answer(choice: &str, probabilities: Value) -> ResponseTemplate {
    let answers = json!({ "q": { "type": "choice", "choice": choice, "probabilities": probabilities } });
    ResponseTemplate::new(200).set_body_json(json!({ "answers": answers, "usage": { "input_tokens": null } }))
}

/// The result, and how many of the responses it took.
async fn ask(
    request: &Request,
    responses: impl IntoIterator<Item = ResponseTemplate>,
) -> (Result<Reply, ModelError>, usize) {
    let server = MockServer::start().await;
    for response in responses {
        Mock::given(any()).respond_with(response).up_to_n_times(1).mount(&server).await;
    }
    let result = Jev::new(&server.uri(), Some("key"), "jev").unwrap().decide(request).await;
    (result, server.received_requests().await.unwrap().len())
}

#[tokio::test]
async fn rounded_probabilities_pass_and_broken_answers_do_not() {
    for probabilities in [json!({ "o0": 0.9, "o1": 0.09 }), json!({ "o0": 1, "o1": 0 })] {
        let reply = ask(&choice(2), [answer("o0", probabilities)]).await.0.unwrap();
        assert_eq!(reply.usage.input_tokens, None);
    }
    let zeros = (0..200).map(|n| (format!("o{n}"), 0)).collect();
    let empty = ResponseTemplate::new(200).set_body_json(json!({ "answers": {} }));
    for (response, words) in
        [(answer("o0", zeros), "total 0.00"), (answer("x", json!({ "o0": 1 })), "not offered"), (empty, "missing")]
    {
        assert!(ask(&choice(200), [response]).await.0.unwrap_err().to_string().contains(words), "{words}");
    }
}

#[tokio::test]
async fn it_waits_as_told_and_retries_a_server_error() {
    let (began, busy) = (Instant::now(), ResponseTemplate::new(429).insert_header("retry-after", "2"));
    let (result, requests) =
        ask(&choice(2), [busy, ResponseTemplate::new(500), answer("o0", json!({ "o0": 1 }))]).await;
    assert!(result.is_ok() && requests == 3 && began.elapsed() >= Duration::from_secs(2));
}

#[tokio::test]
async fn a_refusal_or_a_long_wait_is_not_retried() {
    assert!(matches!(ask(&choice(2), [ResponseTemplate::new(422)]).await, (Err(ModelError::Failed(_)), 1)));
    let busy = ResponseTemplate::new(429).insert_header("retry-after", "3600");
    assert!(matches!(ask(&choice(2), [busy]).await, (Err(ModelError::Unavailable(_)), 1)));
}

#[tokio::test]
async fn past_the_option_limit_it_chooses_in_groups() {
    let server = MockServer::start().await;
    let highest = |request: &wiremock::Request| {
        let request: Request = request.body_json().unwrap();
        let pick = |reply: Reply, (id, question): (&str, &Question)| {
            assert!(question.options().len() <= 20);
            let best = question.options().into_iter().max_by_key(|key| (key.len(), *key));
            reply.with_choice(id, best.map(|key| (key, 1.0)))
        };
        ResponseTemplate::new(200).set_body_json(request.questions().fold(Reply::new(Tokens::new(1, 1)), pick))
    };
    Mock::given(any()).respond_with(highest).mount(&server).await;
    let request = choice(600);
    let reply = Jev::new(&server.uri(), None, "jev").unwrap().max_options(20).decide(&request).await.unwrap();
    assert_eq!(
        (reply.pick("q", &request.questions["q"]).unwrap().choice, reply.usage),
        ("o599".into(), Tokens::new(3, 3))
    );
}

/// The questions that a recorded reply answers.
fn questions_of(body: &Value) -> Request {
    let question = |(id, answer): (&String, &Value)| {
        let keys = answer["probabilities"].as_object().into_iter().flatten().map(|(key, _)| key.clone());
        let criteria = match answer["type"].as_str()? {
            "choice" => keys.map(|key| (key, Value::Null)).collect(),
            "score" | "noul" => keys.collect::<Value>(),
            _ => return None,
        };
        Some((id.clone(), json!({ "type": answer["type"], "instructions": "", "criteria": criteria })))
    };
    let questions: Value = body["answers"].as_object().into_iter().flatten().filter_map(question).collect();
    serde_json::from_value(json!({ "state": "", "questions": questions })).unwrap()
}

#[tokio::test]
#[ignore = "needs JEVEX_RECORDED, a folder of real replies named STATUS-*.json"]
async fn recorded_replies_are_read_with_the_vendors_own_confidence() {
    let folder = std::env::var("JEVEX_RECORDED").unwrap();
    let mut read = 0;
    for entry in Path::new(&folder).read_dir().unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        let Ok(status) = name[..3].parse::<u16>() else { continue };
        let body: Value = serde_json::from_slice(&std::fs::read(entry.path()).unwrap()).unwrap();
        if !body["models"].is_null() {
            continue;
        }
        let request = questions_of(&body);
        match (ask(&request, [ResponseTemplate::new(status).set_body_json(&body)]).await.0, status) {
            (Ok(reply), 200) => {
                assert_eq!(reply.usage.input_tokens, body["usage"]["input_tokens"].as_u64(), "{name}");
                for (id, question) in request.questions() {
                    let (pick, given) = (reply.pick(id, question).unwrap(), &body["answers"][id]);
                    let gap = given["noul"].as_f64().map(|yes| yes - pick.probability("yes"));
                    let gap = gap.unwrap_or_else(|| given["confidence"].as_f64().unwrap() - pick.confidence.unwrap());
                    assert!(gap.abs() < 0.03, "{name} {id}: {pick:?}");
                }
            }
            (Err(ModelError::TooLarge), 400) => assert!(name.contains("max-tokens")),
            (Err(error), 401 | 403) => assert!(error.to_string().contains("Check the key"), "{error}"),
            (Err(error), 400) => assert!(!error.to_string().contains("no message"), "{name}: {error}"),
            (other, _) => panic!("{name}: {other:?}"),
        }
        read += 1;
    }
    assert!(read > 0);
}
