//! What jevex adds to the start of 10 servers with 500 tools, and to each step among them.
//!
//! Needs `python3`. `JEVEX` names another binary to measure.

#[allow(dead_code)]
#[path = "../tests/command/standin.rs"]
mod standin;
#[allow(dead_code)]
#[path = "../tests/command/world.rs"]
mod world;

use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};
use standin::{tool, with};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use world::World;

const RUNS: usize = 11;
const STEPS: usize = 10;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let world = World::new().await;
    let jevex = std::env::var("JEVEX").unwrap_or(env!("CARGO_BIN_EXE_jevex").into());
    let names: Vec<_> = (0..10).map(|n| format!("s{n}")).collect();
    let entries: Vec<_> = names.iter().map(|name| world.serve(name, json!({ "tools": tools(name) }))).collect();
    let (mut bare, mut start, mut step) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let began = Instant::now();
        let mut children = futures::future::join_all(entries.iter().map(|entry| list(&world, entry))).await;
        bare.push(began.elapsed().as_secs_f64() * 1e3);
        futures::future::join_all(children.iter_mut().map(|child| child.kill())).await;

        for n in 0..STEPS {
            world.script(&["s3.find_invoice_s3_7"], &[&json!({ "name": format!("n{n}") }).to_string()]);
        }
        world.script(&["answer"], &["Done."]);
        let _ = std::fs::remove_file(world.path("run.jsonl"));
        let mut command = world.program(&jevex);
        command.args(["Find invoice s3 7.", "--mcp-config", "mcp.json", "--auto-recipes", "--trace", "run.jsonl"]);
        let ran = world.ran(command.args(["--servers", &names.join(",")]).output().await.unwrap());
        let times =
            |kind| ran.ended(0, "answer").records(kind).iter().map(|it| it["ms"].as_f64().unwrap()).collect::<Vec<_>>();
        start.push(times("decider_call")[0]);
        step.push((times("observation")[STEPS - 1] - times("observation")[0]) / (STEPS - 1) as f64);
    }
    let [bare, start, step] =
        [bare, start, step].map(|mut all| *all.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
    println!("medians of {RUNS}: the servers alone start and list in {bare:.0} ms");
    println!(
        "jevex has its first decision after {start:.0} ms: {:.0} ms more, ratio {:.2}",
        start - bare,
        start / bare
    );
    println!("a step takes {step:.1} ms, with its three model requests and its call");
}

fn tools(server: &str) -> Vec<Value> {
    let text = |about: &str| json!({ "type": "string", "description": about });
    let arguments = json!({
        "name": text("The name to look for, whole or in part"),
        "owner_id?": text("Only those of this owner"),
        "limit?": { "type": "integer", "minimum": 1, "default": 20 },
        "state?": { "enum": ["open", "closed", "all"] },
    });
    let one = |n: usize| {
        let subject = ["ticket", "order", "invoice", "contact", "report"][n % 5];
        let about = format!("Finds a {subject} by its name, and gives its state, its owner and its history.");
        with(tool(&format!("find_{subject}_{server}_{n}"), arguments.clone()), json!({ "description": about }))
    };
    (0..50).map(one).collect()
}

/// The least that any client does: it starts the server, greets it and reads its list.
async fn list(world: &World, entry: &Value) -> tokio::process::Child {
    let mut command = world.program(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for method in ["initialize", "tools/list"] {
        let message = format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": method }));
        child.stdin.as_mut().unwrap().write_all(message.as_bytes()).await.unwrap();
        lines.next_line().await.unwrap().unwrap();
    }
    child
}
