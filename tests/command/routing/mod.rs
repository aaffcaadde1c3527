//! `jevex route`, between a stand-in for Jev and one for a provider. Test names carry the numbers of known faults.

mod conversations;
mod evidence;
mod failures;
mod launching;
mod proxying;
mod real_programs;
mod selection;
mod service;
mod signed;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};
use tokio::process::Command;
use tokio::sync::RwLock;

use crate::listening::{Server, signal};
use crate::standin::with;
use crate::world::{DECIDER, Ran, World};

const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";
const MESSAGES: &str = "/v1/messages";
const GEMINI: &str = "/v1beta/models/m:generateContent";
const NAMES: [&str; 5] = ["read", "bash", "deploy", "slack", "browser"];
const ALL: &str = "read,bash,deploy,slack,browser";

/// Jev says 0.9 for a tool if the state holds `use:NAME`, 0.4 for `maybe:NAME`, and else 0.05.
#[derive(Default)]
struct Mock {
    asked: Vec<Value>,
    jev_status: Option<u16>,
    omits_an_answer: bool,
    /// Jev refuses a request with more questions as too large.
    most_questions: Option<usize>,
    /// Jev waits while a test holds this.
    gate: Arc<RwLock<()>>,
    /// With one, the provider plays a whole turn.
    file_to_read: Option<String>,
    /// Whether the provider signs reasoning, and checks each signature.
    signs: bool,
    sent: Vec<Sent>,
    replies: VecDeque<Response>,
}

#[derive(Clone)]
struct Sent {
    target: String,
    headers: HeaderMap,
    body: Bytes,
}

struct Rig {
    world: World,
    mock: Arc<Mutex<Mock>>,
    address: String,
}

async fn stand_in(State(mock): State<Arc<Mutex<Mock>>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    if parts.uri.path() != DECIDER {
        let mut mock = mock.lock().unwrap();
        let play = |file: &String| real_programs::play(parts.uri.path(), &String::from_utf8_lossy(&body), file);
        let played = if mock.signs { Some(signed::reply(&body)) } else { mock.file_to_read.as_ref().map(play) };
        mock.sent.push(Sent { target: parts.uri.to_string(), headers: parts.headers, body });
        return played.or(mock.replies.pop_front()).unwrap_or("{}".into_response());
    }
    let asked: Value = serde_json::from_slice(&body).unwrap();
    let gate = {
        let mut mock = mock.lock().unwrap();
        mock.asked.push(asked.clone());
        mock.gate.clone()
    };
    drop(gate.read().await);
    let (mock, state, questions) =
        (mock.lock().unwrap(), asked["state"].to_string(), asked["questions"].as_object().unwrap());
    if mock.most_questions.is_some_and(|most| questions.len() > most) {
        return (StatusCode::BAD_REQUEST, r#"{"detail":{"error_type":"max_tokens_exceeded"}}"#).into_response();
    }
    let words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).map(str::to_owned).collect::<Vec<_>>()
    };
    let answer = |(id, question): (&String, &Value)| {
        let has = |mark: &str| {
            words(&question.to_string()).iter().any(|word| words(&state).contains(&format!("{mark}:{word}")))
        };
        (
            id.clone(),
            json!({ "type": "noul", "noul": if has("use") { 0.9 } else if has("maybe") { 0.4 } else { 0.05 } }),
        )
    };
    let answers: Map<_, _> = questions.iter().skip(mock.omits_an_answer.into()).map(answer).collect();
    (
        StatusCode::from_u16(mock.jev_status.unwrap_or(200)).unwrap(),
        json!({ "answers": answers, "usage": { "input_tokens": 50 } }).to_string(),
    )
        .into_response()
}

impl Rig {
    async fn new() -> Self {
        let (mock, listener) =
            (Arc::<Mutex<Mock>>::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
        let address = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(stand_in).with_state(mock.clone())).into_future(),
        );
        Self { world: World::new().await, mock, address }
    }

    /// With a gateway that enforces.
    async fn enforcing() -> (Self, Server) {
        let rig = Self::new().await;
        let gateway = rig.gateway(&["--mode", "enforce", "--jev-timeout-ms", "60000"]).await;
        (rig, gateway)
    }

    fn mock(&self) -> MutexGuard<'_, Mock> {
        self.mock.lock().unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.world.command(&[&["route"], arguments].concat());
        command.env("TYPESAFE_BASE_URL", &self.address).env("PROVIDER_KEY", "inserted-key");
        command.env_remove("OPENAI_API_KEY");
        command.env("PATH", format!("{}:/usr/bin:/bin", self.world.path("bin").display()));
        command
    }

    async fn route(&self, arguments: &[&str]) -> Ran {
        self.world.ran(self.command(arguments).output().await.unwrap())
    }

    fn gateway_command(&self, flags: &[&str]) -> Command {
        self.command(&[&["gateway", "--upstream", &self.address, "--port", "0"], flags].concat())
    }

    async fn gateway(&self, flags: &[&str]) -> Server {
        Server::start(self.gateway_command(flags)).await
    }

    fn last(&self) -> Sent {
        self.mock().sent.last().unwrap().clone()
    }

    fn decisions(&self) -> usize {
        self.mock().asked.len()
    }

    fn reply(&self, reply: impl IntoResponse) {
        self.mock().replies.push_back(reply.into_response());
    }

    /// The names of the tools that reach the provider.
    async fn tools(&self, gateway: &Server, path: &str, body: &Value) -> String {
        assert_eq!(gateway.post(path, body).send().await.unwrap().status(), 200);
        self.last().tools()
    }

    async fn until(&self, condition: impl Fn(&Mock) -> bool) {
        for _ in 0..3_000 {
            if condition(&self.mock()) {
                return;
            }
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        panic!("it never happened");
    }
}

impl Sent {
    fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    fn tools(&self) -> String {
        fn names(list: &Value) -> Vec<String> {
            let name = |tool: &Value| {
                let own = [
                    &tool["function"]["name"],
                    &tool["custom"]["name"],
                    &tool["name"],
                    &tool["server_label"],
                    &tool["type"],
                ];
                own.into_iter()
                    .find_map(Value::as_str)
                    .map_or_else(|| names(&tool["functionDeclarations"]), |name| vec![name.into()])
            };
            list.as_array().map_or(vec!["?".into()], |tools| tools.iter().flat_map(name).collect())
        }
        names(&self.json()["tools"]).join(",")
    }
}

fn flat(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| json!({ "name": name, "description": "A tool." })).collect()
}

fn user(content: impl Into<Value>) -> Value {
    json!({ "role": "user", "content": content.into() })
}

fn assistant(content: impl Into<Value>) -> Value {
    json!({ "role": "assistant", "content": content.into() })
}

fn chat(messages: &[Value]) -> Value {
    let tools: Vec<_> = flat(&NAMES).into_iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
    json!({ "messages": messages, "tools": tools })
}

fn anthropic(messages: &[Value]) -> Value {
    json!({ "messages": messages, "tools": flat(&NAMES) })
}

fn responses(input: impl Into<Value>, more: &[Value]) -> Value {
    let tools = flat(&NAMES).into_iter().map(|tool| with(tool, json!({ "type": "function" })));
    json!({ "input": input.into(), "tools": tools.chain(more.iter().cloned()).collect::<Vec<_>>() })
}

fn gemini(text: &str) -> Value {
    json!({ "contents": [{ "parts": [{ "text": text }] }], "tools": [{ "functionDeclarations": flat(&NAMES) }, { "googleSearch": {} }] })
}

/// A call of `name` and its result, in Anthropic's form.
fn used(name: &str, beside: &[Value]) -> [Value; 2] {
    let result = json!({ "type": "tool_result", "tool_use_id": "t", "content": "ok" });
    [
        assistant(json!([{ "type": "tool_use", "id": "t", "name": name, "input": {} }])),
        user([&[result], beside].concat()),
    ]
}
