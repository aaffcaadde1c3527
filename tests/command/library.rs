//! The public Rust API.

use std::sync::{Arc, Mutex};

use jevex::{Agent, AgentBuilder, Held, Jev, OpenAi, Person, Reason, Record, Server, Status, Trace, TraceSink};
use serde_json::json;

use crate::standin::{tool, with};
use crate::world::*;

fn builder(world: &World) -> AgentBuilder {
    let address = world.server.uri();
    Agent::builder()
        .decider(Jev::new(&address, None, "d").unwrap())
        .writer(OpenAi::new(&(address + "/v1"), None, "w").unwrap())
}

#[tokio::test]
async fn an_agent_serves_several_requests_from_any_task() {
    let world = World::notebooks().await;
    world.script_notebooks();
    let agent = builder(&world).documents(world.path("documents")).build().unwrap();
    let task = tokio::spawn(async move {
        assert_eq!(agent.run(NOTEBOOKS).await.unwrap().sources, ["prices.md"]);
        assert_eq!(agent.run(NOTEBOOKS).await.unwrap().response, "Three notebooks cost 36 EUR.");
        agent.close().await;
    });
    task.await.unwrap();
}

#[tokio::test]
async fn i4_a_tool_without_a_recipe_is_not_offered_and_cannot_be_chosen() {
    let world = World::new().await;
    world
        .put("mine/own.toml", "server = 'own'\n[tool.today]\ndescription = 'Today.'\ncaption = 'Today'\nrisk = 'read'");
    world.script(&["own.today", "own.weekday"], &[]);
    let own = Server::command(env!("CARGO_BIN_EXE_jevex"), ["server", "calendar"]);
    let agent = builder(&world).server("own", own).catalog(world.path("mine")).build().unwrap();
    let summary = agent.run_traced("What day is it?", world.path("run.jsonl")).await.unwrap();
    let first = &world.bodies(DECIDER).await[0];
    assert_eq!(
        options(first, "action").into_iter().filter(|key| key.starts_with("own.")).collect::<Vec<_>>(),
        ["own.today"]
    );
    assert_eq!(summary.status, Status::Error);
    assert_eq!(
        world.trace().iter().filter(|record| record["kind"] == "observation" && record["ok"] == true).count(),
        1
    );
    agent.close().await;
}

#[tokio::test]
async fn a_server_that_does_not_start_is_named_with_its_last_words() {
    let world = World::new().await;
    let agent = builder(&world).server("own", Server::command("sh", ["-c", "echo no licence >&2"])).build().unwrap();
    let summary = agent.run_traced("Hello there.", world.path("run.jsonl")).await.unwrap();
    assert!(summary.response.contains("`own` did not start") && summary.response.contains("no licence"), "{summary:?}");
    assert_eq!(world.trace().last().unwrap()["status"], "error");
}

#[tokio::test]
async fn a_run_that_is_dropped_while_the_servers_start_leaves_them_to_the_next() {
    let world = World::notebooks().await;
    let slow = Server::command("sh", ["-c", r#"sleep 0.3; exec "$0" server calendar"#, env!("CARGO_BIN_EXE_jevex")]);
    let agent = builder(&world).server("slow", slow).documents(world.path("documents")).build().unwrap();
    assert!(futures::FutureExt::now_or_never(agent.run(NOTEBOOKS)).is_none());
    assert_eq!(agent.run(NOTEBOOKS).await.unwrap().response, "Three notebooks cost 36 EUR.");
    agent.close().await;
}

/// A sink that the test can read, as a service's store would be.
#[derive(Clone, Default)]
struct Store(Arc<Mutex<Vec<String>>>);

impl TraceSink for Store {
    fn append(&mut self, record: &Record, _spare: usize) -> std::io::Result<()> {
        self.0.lock().unwrap().push(serde_json::to_string(record)?);
        Ok(())
    }
}

impl Store {
    fn trace(&self) -> Trace {
        let records = self.0.lock().unwrap().iter().map(|line| serde_json::from_str(line).unwrap()).collect();
        Trace::new(records, self.clone()).unwrap()
    }
}

struct Approves(&'static str);

#[jevex::async_trait]
impl Person for Approves {
    async fn consents(&self, held: &Held) -> Option<bool> {
        Some(held.action() == "shop.bill" && held.arguments()["customer"] == self.0 && held.is_users("customer"))
    }
}

fn with_shop(world: &World) -> AgentBuilder {
    world.serve(
        "shop",
        json!({ "tools": [with(tool("bill", json!({ "customer": "string" })), json!({ "annotations": {} }))] }),
    );
    builder(world).mcp_config(world.path("mcp.json")).auto_recipes()
}

#[tokio::test]
async fn a_session_takes_a_reply_in_another_task_and_shows_each_event() {
    let world = World::new().await;
    world.script(&["clarify"], &["How many?"]);
    world.script_notebooks();
    let agent = builder(&world).documents(world.path("documents")).build().unwrap();
    let (sender, kinds) = std::sync::mpsc::channel();
    let mut session = agent.session().on_event(move |record| sender.send(record.kind()).unwrap());
    assert_eq!(session.resume().await.unwrap_err().reason(), Reason::Request);
    assert_eq!(session.ask("What do notebooks cost?").await.unwrap().status, Status::Clarify);
    let summary = tokio::spawn(async move { session.ask("Three").await.unwrap() }).await.unwrap();
    assert_eq!(summary.response, "Three notebooks cost 36 EUR.");
    let kinds: Vec<_> =
        kinds.try_iter().filter(|kind| ["start", "resume", "observation", "summary"].contains(kind)).collect();
    assert_eq!(kinds, ["start", "summary", "resume", "observation", "observation", "summary"]);
    agent.close().await;
}

#[tokio::test]
async fn a_held_call_waits_in_a_sink_until_another_agent_has_consent_for_it() {
    let (world, store) = (World::new().await, Store::default());
    world.script(&["shop.bill", "answer"], &["ann", "Billed."]);
    let first = with_shop(&world).build().unwrap();
    let held = first.session().trace(store.clone()).ask("Bill ann.").await.unwrap();
    assert_eq!((held.status, held.reason), (Status::NeedsApproval, Some(Reason::NoConsent)));
    assert!(!held.response.contains("--") && world.received("shop").is_empty(), "{}", held.response);
    first.close().await;
    let second = with_shop(&world).build().unwrap();
    let summary = second.restore(store.trace()).unwrap().consent(Approves("ann")).resume().await.unwrap();
    assert_eq!((summary.status, world.received("shop").len()), (Status::Answer, 1));
    assert_eq!(store.trace().summary(), Some(&summary));
    second.close().await;
}

#[tokio::test]
async fn a_restriction_outlasts_its_agent_unless_it_is_lifted() {
    let (world, store) = (World::new().await, Store::default());
    world.script(&["unsupported"], &[]);
    let strict = builder(&world).deny("math.*").build().unwrap();
    strict.session().trace(store.clone()).ask("Add 1 and 2.").await.unwrap();
    let free = builder(&world).build().unwrap();
    assert_eq!(free.restore(store.trace()).err().unwrap().reason(), Reason::Restriction);
    assert!(free.restore(store.trace().lift_restrictions()).is_ok());
    assert!(builder(&world).policy(store.trace().restrictions()).build().unwrap().restore(store.trace()).is_ok());
}

#[tokio::test]
async fn a_cancelled_or_limited_session_goes_on_from_where_it_was() {
    let world = World::new().await;
    world.script(&[READ_PRICES, "clarify", "math.multiply", "answer"], &["[12, 3]", "36 EUR"]);
    let agent = builder(&world).documents(world.path("documents")).build().unwrap();
    let mut limits = agent.limits();
    limits.max_steps = 1;
    let mut session = agent.session().limits(limits);
    assert_eq!(session.ask_until(NOTEBOOKS, async {}).await.unwrap().status, Status::Interrupted);
    assert_eq!(session.resume().await.unwrap().reason, Some(Reason::StepLimit));
    assert_eq!(session.limits(agent.limits()).resume().await.unwrap().response, "36 EUR");
    agent.close().await;
}

#[tokio::test]
async fn a_program_can_tell_one_failure_from_another() {
    let world = World::new().await;
    for (builder, reason) in [
        (builder(&world).documents(world.path("gone")), Reason::Documents),
        (builder(&world).catalog_text("pack = 7"), Reason::Catalog),
        (builder(&world).min_confidence(2.0), Reason::Settings),
    ] {
        assert_eq!(builder.build().err().unwrap().reason(), reason);
    }
    assert_eq!(Jev::new("ftp://a", None, "d").err().unwrap().reason(), Reason::Address);
    let agent = builder(&world).build().unwrap();
    for (status, reason) in [(503, Reason::ModelUnavailable), (401, Reason::Model)] {
        let world = World::new().await;
        world.intercept(DECIDER, 3, wiremock::ResponseTemplate::new(status).insert_header("retry-after-ms", "1")).await;
        let summary = builder(&world).build().unwrap().run("Hello there.").await.unwrap();
        assert!(summary.reason == Some(reason) && !summary.response.contains("TYPESAFE"), "{summary:?}");
    }
    assert_eq!(agent.run(" ").await.unwrap_err().reason(), Reason::Request);
}
