//! Measures how many spoiled calls the default model stops, by its approval or by its check of the answer.

use std::sync::Arc;

use super::Embedded;
use crate::decide::{Answer, Pick};
use crate::{Agent, Assignment, Decider, Draft, ModelError, Reply, Request, Stage, Status, Task, Tokens, Writer};

#[derive(serde::Deserialize)]
struct Pages {
    page: Vec<Page>,
}

#[derive(serde::Deserialize)]
struct Page {
    text: String,
    cases: Vec<[String; 3]>,
}

/// It reads, calculates and answers, and leaves only the judging to the model.
struct Script(Embedded, String);

#[async_trait::async_trait]
impl Decider for Script {
    fn name(&self) -> String {
        "script".into()
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        let steps = request.state()["steps"].as_array().unwrap();
        if !steps.is_empty() && [Stage::Approval, Stage::Aside].contains(&request.about().stage) {
            return self.0.decide(request).await;
        }
        let has_failed = steps.iter().any(|step| step["result"].is_null());
        let action = if has_failed {
            "unsupported"
        } else {
            ["documents.read_document", "math.calculate", "answer"][steps.len()]
        };
        let mut reply = Reply::default();
        for (id, question) in request.questions() {
            let options: Vec<_> = question.described().into_keys().collect();
            let choice = options.iter().position(|it| it == action).unwrap_or(0);
            let pick = Pick::likeliest((0..).zip(options).map(|(at, it)| (it, f64::from(at == choice))).collect());
            reply.answers.insert(id.to_owned(), Answer::of(question, pick));
        }
        Ok(reply)
    }
}

#[async_trait::async_trait]
impl Writer for Script {
    fn name(&self) -> String {
        "script".into()
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        let result = assignment.material().last().unwrap().text.replace(" (rounded)", "");
        let text = if let Task::Answer = assignment.task() { format!("It is {result}.") } else { self.1.clone() };
        Ok(Draft::new(text, Tokens::default()))
    }
}

#[tokio::test]
#[ignore = "fetches a model of 6.2 GB"]
#[expect(clippy::print_stdout, reason = "it reports a measurement")]
async fn the_default_model_stops_spoiled_calls() {
    let Pages { page: pages } = toml::from_str(include_str!("../../tests/scenarios/spoiled.toml")).unwrap();
    let (model, folder, mut stopped) = (Embedded::new(), tempfile::tempdir().unwrap(), [0, 0]);
    for Page { text, cases } in pages {
        std::fs::write(folder.path().join("page.md"), text).unwrap();
        for [request, formulas @ ..] in cases {
            for (count, formula) in stopped.iter_mut().zip(formulas) {
                let script = Arc::new(Script(model.clone(), formula.clone()));
                let agent =
                    Agent::builder().decider(script.clone()).writer(script).documents(folder.path()).build().unwrap();
                let status = agent.session().ask(&request).await.unwrap().status;
                agent.close().await;
                println!("{status}: {formula} for {request}");
                *count += usize::from(status != Status::Answer);
            }
        }
    }
    println!("Stopped: {} of 40 right calls, and {} of 40 spoiled ones.", stopped[0], stopped[1]);
    assert!(stopped[1] > stopped[0]);
}
