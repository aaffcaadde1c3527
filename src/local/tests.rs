//! The invariants on the embedded path, with a fake in the place of llama.cpp.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::{Value, json};

use super::scorer::{Chat, Fork, Scorer, Until, Written};
use super::{decider, writer};
use crate::record::Event;
use crate::{
    Agent, Assignment, Decider, Draft, Message, ModelError, Record, Reply, Request, Rule, Status, Summary, Tokens,
    Writer,
};

const NOTEBOOKS: &str = "Read prices.md. How much do three notebooks cost?";

#[derive(Default)]
struct Fake {
    architecture: &'static str,
    /// The next one gets `weight` as soon as it is an option. Otherwise the first option does.
    wishes: VecDeque<&'static str>,
    weight: f64,
    texts: VecDeque<&'static str>,
    /// Each prompt, and whether it was the writer's.
    seen: Vec<(bool, Vec<Message>)>,
    is_writing: bool,
    absent: f64,
    /// What it nearly writes in its next working.
    fork: Option<&'static str>,
}

impl Scorer for Fake {
    fn architecture(&self) -> String {
        self.architecture.into()
    }

    fn weigh(&mut self, chat: &Chat<'_>, options: &[String]) -> Result<Vec<f64>> {
        self.seen.push((self.is_writing, chat.prompt().messages));
        let wished = options.iter().position(|option| Some(&option.trim()) == self.wishes.front());
        if wished.is_some() {
            self.wishes.pop_front();
        }
        let rest = (1.0 - self.weight) / (options.len() - 1) as f64;
        Ok((0..options.len()).map(|at| if at == wished.unwrap_or(0) { self.weight } else { rest }).collect())
    }

    fn chance(&mut self, chat: &Chat<'_>, _: &str) -> Result<f64> {
        self.seen.push((self.is_writing, chat.prompt().messages));
        Ok(self.absent)
    }

    fn write(&mut self, chat: &Chat<'_>, until: Until<'_>, _: usize) -> Result<Written> {
        self.seen.push((self.is_writing, chat.prompt().messages));
        let text = if let Until::Found(_) = until {
            "fact ="
        } else if let Until::Before(_) = until {
            "a line of working"
        } else {
            self.texts.pop_front().unwrap()
        };
        let forks = self.fork.take_if(|_| self.is_writing).map(|text| Fork { text: text.into(), share: 0.9 });
        Ok(Written { text: text.into(), whole: text.into(), cut_off: false, forks: forks.into_iter().collect() })
    }

    fn usage(&self) -> Tokens {
        Tokens::new(1, 1)
    }
}

#[derive(Clone)]
struct Model(Arc<Mutex<Fake>>);

impl Model {
    fn new(architecture: &'static str, weight: f64, wishes: &[&'static str], texts: &[&'static str]) -> Self {
        let (wishes, texts) = (wishes.iter().copied().collect(), texts.iter().copied().collect());
        Self(Arc::new(Fake { architecture, wishes, weight, texts, ..Fake::default() }.into()))
    }

    fn for_notebooks() -> Self {
        let wishes = ["documents.read_document", "prices.md", "execute", "math.calculate", "execute", "answer"];
        Self::new("smollm3", 0.999, &wishes, &["12 * 3", "36 EUR"])
    }

    /// `pack` holds the keys of a decider pack.
    async fn run(&self, request: &str, pack: &str) -> (Summary, Vec<Record>) {
        let builder = Agent::builder().decider(self.clone()).writer(self.clone());
        let builder = builder.documents(concat!(env!("CARGO_MANIFEST_DIR"), "/documents"));
        let agent = builder.catalog_text(&format!("pack = 'decider'\n{pack}")).build().unwrap();
        let (sender, records) = std::sync::mpsc::channel();
        let summary = agent.session().on_event(move |record| sender.send(record.clone()).unwrap()).ask(request).await;
        agent.close().await;
        (summary.unwrap(), records.try_iter().collect())
    }

    fn prompts(&self, of_writer: bool) -> Vec<Vec<Message>> {
        self.0.lock().unwrap().seen.iter().filter(|it| it.0 == of_writer).map(|it| it.1.clone()).collect()
    }
}

#[async_trait::async_trait]
impl Decider for Model {
    fn name(&self) -> String {
        "fake".into()
    }

    fn withhold(&self) -> Vec<Rule> {
        super::RULES.concat()
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut fake = self.0.lock().unwrap();
        fake.is_writing = false;
        // As another process would get it.
        Ok(decider::answer(&mut *fake, &serde_json::from_value(json!(request)).unwrap()).unwrap())
    }
}

#[async_trait::async_trait]
impl Writer for Model {
    fn name(&self) -> String {
        "fake".into()
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        let mut fake = self.0.lock().unwrap();
        fake.is_writing = true;
        Ok(writer::draft(&mut *fake, &serde_json::from_value(json!(assignment)).unwrap()).unwrap())
    }
}

fn of_kind(records: &[Record], kind: &str) -> Vec<Value> {
    records.iter().filter(|record| record.kind() == kind).map(Record::to_json).collect()
}

/// With these, the bundled servers count as any other.
const GENERAL: &str = "[embedded]\nservers = []";

#[tokio::test]
async fn i1_each_probability_is_the_models_own_and_each_missing_option_has_its_rule() {
    let model = Model::for_notebooks();
    model.0.lock().unwrap().architecture = "unmeasured";
    let (summary, records) = model.run(NOTEBOOKS, "").await;
    assert_eq!(summary.response, "36 EUR");
    for decision in of_kind(&records, "decision") {
        let p = decision["probabilities"][decision["choice"].as_str().unwrap()].as_f64().unwrap();
        assert!((p - 0.999).abs() < 1e-9, "{decision}");
    }
    let first = &of_kind(&records, "decider_call")[0]["request"];
    let withheld = first["about"]["questions"]["action"]["withheld"].as_object().unwrap();
    assert_eq!((&withheld["answer"], &withheld["math.calculate"]), (&json!("file_unread"), &json!("file_unread")));
    assert_eq!(withheld["math.multiply"], "single_step");
    for action in first["about"]["actions"].as_array().unwrap() {
        let key = action["key"].as_str().unwrap();
        assert_ne!(first["questions"]["action"]["criteria"].get(key).is_some(), withheld.contains_key(key), "{key}");
    }
}

#[tokio::test]
async fn i1_an_unsure_model_stops_the_run_and_never_writes() {
    let model = Model::new("unmeasured", 0.34, &[], &[]);
    let (summary, records) = model.run(NOTEBOOKS, "").await;
    assert_eq!(summary.status, Status::Uncertain);
    assert!(model.prompts(true).is_empty() && of_kind(&records, "observation").is_empty());
}

#[tokio::test]
async fn i1_a_rejection_counts_on_every_model() {
    for (architecture, pack) in [("unmeasured", GENERAL), ("smollm3", GENERAL), ("smollm3", "")] {
        let wishes = ["calendar.today", "reject", "unsupported"];
        let (_, records) = Model::new(architecture, 0.9, &wishes, &[]).run("What day is it?", pack).await;
        assert!(of_kind(&records, "observation").is_empty(), "{architecture}");
        let profile = &of_kind(&records, "decider_call")[0]["reply"]["profile"];
        assert_eq!(profile == "smollm3", architecture == "smollm3");
    }
}

#[tokio::test]
async fn a_second_reading_that_gives_another_value_stops_the_run() {
    for (second, status) in [("3 * 12", Status::Answer), ("3 * 45", Status::Uncertain)] {
        let model = Model::for_notebooks();
        {
            let mut fake = model.0.lock().unwrap();
            fake.fork = Some(" cost\nTicket");
            fake.texts.insert(1, second);
        }
        assert_eq!(model.run(NOTEBOOKS, "").await.0.status, status);
    }
}

#[tokio::test]
async fn an_answer_fails_its_check_if_the_model_may_well_find_nothing_stated() {
    let model = Model::new(
        "smollm3",
        0.999,
        &["documents.read_document", "prices.md", "execute", "answer", "answer"],
        &["12 EUR"; 2],
    );
    model.0.lock().unwrap().absent = 0.3;
    assert_eq!(model.run(NOTEBOOKS, "").await.0.status, Status::Ungrounded);
}

#[tokio::test]
async fn i1_after_a_misfit_the_model_can_still_ask_and_no_tool_passes_unchecked() {
    let search = "documents.search_documents";
    for (wishes, status) in [
        (&[search, "No", "clarify"][..], Status::Clarify),
        (&[search, "No", "calendar.today", "No", "documents.list_documents", "No"], Status::Unsupported),
    ] {
        let (summary, records) = Model::new("smollm3", 0.999, wishes, &["Which?"]).run("Sing.", GENERAL).await;
        assert_eq!((summary.status, of_kind(&records, "proposal").len()), (status, 0));
        let pick = &of_kind(&records, "decision")[0];
        assert!(pick["probabilities"][pick["choice"].as_str().unwrap()].as_f64().unwrap() < 1.0, "{pick}");
    }
}

#[tokio::test]
async fn i2_no_prompt_of_the_writer_names_a_tool_a_schema_or_a_choice() {
    let model = Model::new("smollm3", 0.999, &["documents.search_documents", "execute"], &["notebook"]);
    {
        let (mut fake, rest) = (model.0.lock().unwrap(), Model::for_notebooks());
        fake.wishes.extend(&rest.0.lock().unwrap().wishes);
        fake.texts.extend(&rest.0.lock().unwrap().texts);
    }
    let (summary, records) = model.run("How much do three notebooks cost?", "").await;
    let setup = &of_kind(&records, "setup")[0];
    let mut secrets: Vec<_> = ["schema", "minItems", "execute", "reject", "probabilit", "math"].map(Value::from).into();
    for tool in setup["servers"].as_object().unwrap().values().flat_map(|server| server["tools"].as_array().unwrap()) {
        secrets.extend([tool["name"].clone(), tool["description"].clone()]);
    }
    secrets.extend(setup["catalog"]["recipes"].as_object().unwrap().values().map(|it| it["description"].clone()));
    let prompts = model.prompts(true);
    assert_eq!((summary.status, prompts.len()), (Status::Answer, 4));
    let assignments: Vec<_> = of_kind(&records, "writer_call").iter().map(|it| it["request"].clone()).collect();
    for secret in secrets.iter().filter_map(Value::as_str) {
        assert!(!json!([prompts, assignments]).to_string().contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn i7_the_trace_holds_each_prompt_that_the_model_saw_and_rebuilds_the_run() {
    let model = Model::for_notebooks();
    let (_, mut records) = model.run(NOTEBOOKS, "[embedded.approval]\ninstructions = 'Be strict.'").await;
    for (kind, of_writer) in [("decider_call", false), ("writer_call", true)] {
        let calls = of_kind(&records, kind);
        let shown = calls.iter().flat_map(|call| call["reply"]["shown"].as_array().unwrap());
        assert_eq!(shown.map(|prompt| prompt["messages"].clone()).collect::<Value>(), json!(model.prompts(of_writer)));
    }
    assert_eq!(of_kind(&records, "writer_call")[1]["request"]["messages"], json!(model.prompts(true).last()));
    assert!(crate::trace::show::run(&records, true).contains("Be strict."));
    records.pop_if(|record| matches!(record.event, Event::Summary(_))).unwrap();
    let start = crate::trace::start_of(&records).unwrap();
    assert_eq!(crate::run::replay::first_difference(start, &records), None);
    let run = crate::run::rebuild::rebuild(start, &records).unwrap().unwrap();
    assert!(matches!(run.need(), crate::run::Need::Nothing(outcome) if outcome.response == "36 EUR"));
}

#[tokio::test]
async fn a_long_text_is_read_through_sentence_by_sentence_and_the_writer_hears_of_no_action() {
    let file = tempfile::Builder::new().suffix(".md").tempfile().unwrap();
    std::fs::write(&file, format!("# Start\n{}\n# End\nPay within 9 days.\n", "...\n".repeat(5_000))).unwrap();
    let wishes =
        ["documents.read_document", "execute", "List or summary", "every item", "every item", "every item", "answer"];
    let model = Model::new("smollm3", 0.999, &wishes, &["Within 9 days."]);
    let agent = Agent::builder().decider(model.clone()).writer(model.clone()).file(file.path()).build().unwrap();
    let summary = agent.run("List every deadline.").await.unwrap();
    agent.close().await;
    assert_eq!((summary.status, summary.read_in_part.len()), (Status::Answer, 0), "{}", summary.response);
    let prompts = json!(model.prompts(true)).to_string();
    assert!(prompts.contains("Sentence: Pay within 9 days.") && prompts.contains("- Pay within 9 days."));
    assert!(!prompts.contains("Sentence: [Headings") && !prompts.contains("read_through"));
}

#[tokio::test]
async fn a_bare_amount_gets_no_currency() {
    let model = Model::new("smollm3", 0.999, &["math.calculate", "execute", "answer"], &["12 * 3", "It is $36."]);
    assert_eq!(model.run("What is 12 times 3?", "").await.0.response, "It is 36.");
}
