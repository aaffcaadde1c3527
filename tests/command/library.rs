//! The public Rust API.

use jevex::{Agent, AgentBuilder, Jev, OpenAi, Server, Status};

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
