use std::collections::VecDeque;
use std::sync::Mutex;

use super::*;
use crate::{Agent, Decider, Draft, Reply, Tokens, Writer};

/// Gives its lines in turn, and approves every call.
struct Script(Mutex<VecDeque<&'static str>>);

impl Script {
    fn of(lines: &[&'static str]) -> Self {
        Self(Mutex::new(lines.iter().copied().collect()))
    }

    fn next(&self) -> &'static str {
        self.0.lock().unwrap().pop_front().unwrap()
    }
}

#[async_trait::async_trait]
impl Decider for Script {
    fn name(&self) -> String {
        "script".into()
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        let (id, question) = request.questions().next().unwrap();
        let choice = if id == questions::APPROVAL { questions::EXECUTE } else { self.next() };
        let probabilities = question.options().into_iter().map(|key| (key, f64::from(key == choice)));
        Ok(Reply::default().with_choice(id, probabilities))
    }
}

#[async_trait::async_trait]
impl Writer for Script {
    fn name(&self) -> String {
        "script".into()
    }

    async fn write(&self, _: &Assignment) -> Result<Draft, ModelError> {
        Ok(Draft::new(self.next(), Tokens::default()))
    }
}

#[tokio::test]
async fn invariant_7_a_run_can_be_rebuilt_from_its_trace_alone() {
    let decider = Script::of(&["math.multiply", "math.multiply", "answer"]);
    let writer = Script::of(&["[12, 5]", "[12, 3]", "It is 63.", "It is 36."]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.jsonl");
    let agent = Agent::builder().decider(decider).writer(writer).build().unwrap();
    agent.run_traced("What is 12 times 3?", &path).await.unwrap();

    let mut records = crate::trace::read(&path).unwrap();
    records.pop();
    let start = crate::trace::start_of(&records).unwrap();
    assert_eq!(replay::first_difference(start, &records), None);
    let run = rebuild::rebuild(start, &records).unwrap().unwrap();
    assert!(matches!(run.need(), Need::Nothing(outcome) if outcome.response == "It is 36."));
}
