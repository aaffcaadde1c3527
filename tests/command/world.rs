//! A working folder with the sample documents, and scripted stand-ins for both hosted models.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};
use tokio::process::Command;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub const NOTEBOOKS: &str = "Read prices.md. How much do three notebooks cost?";
pub const READ_PRICES: &str = "documents.read_document prices.md";
pub const JEV_KEY: &str = "jev-key-for-tests";
pub const LLM_KEY: &str = "llm-key-for-tests";
pub const DECIDER: &str = "/v1/systemone";
pub const WRITER: &str = "/v1/chat/completions";

pub struct World {
    pub server: MockServer,
    folder: tempfile::TempDir,
    choices: Arc<Mutex<VecDeque<String>>>,
    texts: Arc<Mutex<VecDeque<Value>>>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub trace: Vec<Value>,
}

impl World {
    pub async fn new() -> Self {
        let server = MockServer::builder().start().await;
        let world =
            Self { server, folder: tempfile::tempdir().unwrap(), choices: Arc::default(), texts: Arc::default() };
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("documents")).unwrap().flatten() {
            world.put(&format!("documents/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
        }
        let (choices, texts) = (world.choices.clone(), world.texts.clone());
        let decide =
            move |request: &Request| reply(decide(&request.body_json().unwrap(), &mut choices.lock().unwrap()));
        let write = move |_: &Request| reply(texts.lock().unwrap().pop_front());
        Mock::given(path(DECIDER)).respond_with(decide).mount(&world.server).await;
        Mock::given(path(WRITER)).respond_with(write).mount(&world.server).await;
        world
    }

    /// A world in which the notebook request goes ideally.
    pub async fn notebooks() -> Self {
        let world = Self::new().await;
        world.script_notebooks();
        world
    }

    pub fn script_notebooks(&self) {
        self.script(&[READ_PRICES, "math.multiply", "answer"], &["[12, 3]", "Three notebooks cost 36 EUR."]);
    }

    /// Each choice is `ACTION`, `ACTION VALUE | VALUE` or `reject`, and may end in `@PROBABILITY`.
    /// `SLOT:=VALUE` is for that slot alone, `doubt ID` denies one claim, and `answer done` denies that all writes are made.
    /// A call is approved unless a verdict comes next. A spent script fails the run.
    pub fn script(&self, choices: &[&str], texts: &[&str]) {
        self.choices.lock().unwrap().extend(choices.iter().map(|choice| (*choice).to_owned()));
        texts.iter().for_each(|text| self.script_body(completion(json!({ "content": text }), "stop")));
    }

    pub fn forget_script(&self) {
        self.choices.lock().unwrap().clear();
        self.texts.lock().unwrap().clear();
    }

    pub fn script_body(&self, body: Value) {
        self.texts.lock().unwrap().push_back(body);
    }

    /// The next `times` requests to `route` get this instead of the script.
    pub async fn intercept(&self, route: &str, times: u64, response: ResponseTemplate) {
        Mock::given(path(route)).respond_with(response).up_to_n_times(times).with_priority(1).mount(&self.server).await;
    }

    /// From now on the writer is this function of its prompt.
    pub async fn write_with(&self, write: impl Fn(&str) -> String + Send + Sync + 'static) {
        let respond = move |request: &Request| {
            let body: Value = request.body_json().unwrap();
            reply(Some(completion(
                json!({ "content": write(body["messages"][1]["content"].as_str().unwrap()) }),
                "stop",
            )))
        };
        Mock::given(path(WRITER)).respond_with(respond).with_priority(2).mount(&self.server).await;
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `program` in this world's folder and environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().env("HOME", self.path("home")).stdin(Stdio::null());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HF_ENDPOINT", self.server.uri());
        command.env("TYPESAFE_BASE_URL", self.server.uri()).env("TYPESAFE_API_KEY", JEV_KEY);
        command.env("OPENAI_BASE_URL", self.server.uri() + "/v1").env("OPENAI_API_KEY", LLM_KEY);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    /// What Chromium makes of a page, and then what it has to say.
    pub async fn in_chromium(&self, page: &str) -> String {
        let mut browser = self.program("chromium");
        browser.args(["--headless", "--no-sandbox", "--allow-file-access-from-files", "--dump-dom"]);
        // No name resolves, so that the browser's own services stay silent.
        browser.arg("--host-resolver-rules=MAP * ~NOTFOUND").arg(self.path(page));
        let seen = self.ran(browser.output().await.unwrap());
        seen.stdout + &seen.stderr
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_jevex"));
        command.args(arguments);
        command
    }

    pub async fn jevex(&self, arguments: &[&str]) -> Ran {
        self.ran(self.command(arguments).output().await.unwrap())
    }

    /// Runs with a fresh trace.
    pub async fn run(&self, arguments: &[&str]) -> Ran {
        let _ = fs::remove_file(self.path("run.jsonl"));
        self.jevex(&[arguments, &["--trace", "run.jsonl"]].concat()).await
    }

    pub fn ran(&self, output: std::process::Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap_or(-1);
        Ran { code, stdout: text(output.stdout), stderr: text(output.stderr), trace: self.trace() }
    }

    pub fn trace(&self) -> Vec<Value> {
        let lines = fs::read_to_string(self.path("run.jsonl")).unwrap_or_default();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub async fn requests(&self, route: &str) -> Vec<Request> {
        self.server.received_requests().await.unwrap().into_iter().filter(|sent| sent.url.path() == route).collect()
    }

    pub async fn bodies(&self, route: &str) -> Vec<Value> {
        self.requests(route).await.iter().map(|request| request.body_json().unwrap()).collect()
    }

    /// The user message of each request to the writer.
    pub async fn prompts(&self) -> Vec<String> {
        self.bodies(WRITER)
            .await
            .iter()
            .map(|body| body["messages"][1]["content"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Ran {
    pub fn records(&self, kind: &str) -> Vec<&Value> {
        self.trace.iter().filter(|record| record["kind"] == kind).collect()
    }

    /// The text of each call's result or error.
    pub fn results(&self) -> Vec<&str> {
        self.records("observation")
            .iter()
            .filter_map(|seen| seen["result"].as_str().or(seen["error"].as_str()))
            .collect()
    }

    /// Checks the exit status, and that the trace ends in a summary with `status`.
    #[track_caller]
    pub fn ended(&self, code: i32, status: &str) -> &Self {
        let last = self.trace.last().unwrap_or_else(|| panic!("no trace: {}", self.stderr));
        assert_eq!(
            (self.code, &last["kind"], &last["status"]),
            (code, &json!("summary"), &json!(status)),
            "{}",
            self.stderr
        );
        self
    }

    /// Each write of the last summary, as its outcome and its first value.
    pub fn writes(&self) -> Vec<String> {
        let line = |write: &Value| {
            format!("{} {}", write["outcome"], write["arguments"].as_object().unwrap().values().next().unwrap())
        };
        self.trace.last().unwrap()["writes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|write| line(write).replace('"', ""))
            .collect()
    }

    #[track_caller]
    pub fn failed_with(&self, words: &str) {
        assert!(self.code == 1 && self.stderr.contains(words), "exit {}, wanted {words:?}: {}", self.code, self.stderr);
    }
}

pub fn completion(message: Value, finish_reason: &str) -> Value {
    json!({
        "choices": [{ "message": message, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": 50, "completion_tokens": 5 },
    })
}

/// The keys of a Choice in a request to the decider.
pub fn options<'a>(body: &'a Value, id: &str) -> Vec<&'a str> {
    body["questions"][id]["criteria"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect()
}

fn reply(body: Option<Value>) -> ResponseTemplate {
    let spent = || ResponseTemplate::new(400).set_body_json(json!({ "error": "the script is spent" }));
    body.map_or_else(spent, |body| ResponseTemplate::new(200).set_body_json(body))
}

fn decide(body: &Value, script: &mut VecDeque<String>) -> Option<Value> {
    let has_verdict = script.front().is_some_and(|next| next.starts_with("reject") || next.starts_with("execute"));
    let is_approval = !body["questions"]["approval"].is_null();
    let is_check = !body["questions"]["check"].is_null();
    let is_unscripted =
        (is_approval && !has_verdict) || (is_check && script.front().is_none_or(|it| !it.starts_with("doubt")));
    let line = if is_unscripted { "execute".to_owned() } else { script.pop_front()? };
    let (line, p) = line.split_once('@').map_or((&*line, 1.0), |(line, p)| (line, p.parse().unwrap()));
    let (action, value) = line.split_once(' ').unwrap_or((line, "(none)"));
    let mut answers = Map::new();
    for (id, question) in body["questions"].as_object()? {
        let keys = options(body, id);
        let meant = |value| match str::split_once(value, ":=") {
            Some((slot, value)) => id.ends_with(&format!(":{slot}")).then_some(value),
            None => Some(value),
        };
        let picked = value.split(" | ").filter_map(meant).find(|value| keys.contains(value)).unwrap_or("(none)");
        let choice = if id.contains(':') { picked } else { action };
        let share = |key: &&str| {
            ((*key).to_owned(), json!(if *key == choice { p } else { (1.0 - p) / (keys.len() - 1) as f64 }))
        };
        let answer = match question["type"].as_str()? {
            "noul" => json!({ "type": "noul", "noul": if value == "prematurely" || value == id { 0.0 } else { 1.0 } }),
            _ => {
                json!({ "type": "choice", "choice": choice, "probabilities": keys.iter().map(share).collect::<Map<_, _>>() })
            }
        };
        answers.insert(id.clone(), answer);
    }
    Some(json!({ "model": "jev-scripted", "answers": answers, "usage": { "input_tokens": 100, "output_tokens": 10 } }))
}
