//! A real Temporal server, scripted models and a bank, on loopback and in a folder of their own.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub struct Lab {
    folder: TempDir,
    pub models: MockServer,
    pub variables: Vec<(&'static str, String)>,
    _temporal: Child,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn ended(&self, code: i32, status: &str) -> Value {
        let run = self.lines().pop().unwrap_or_default();
        assert_eq!((self.code, run["status"].as_str()), (code, Some(status)), "{}{}", self.stdout, self.stderr);
        run
    }

    #[track_caller]
    pub fn failed_with(&self, words: &str) {
        assert!(self.code == 1 && self.stderr.contains(words), "{}: {}{}", self.code, self.stdout, self.stderr);
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub async fn until(condition: impl AsyncFn() -> bool) {
    for _ in 0..6_000 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never happened");
}

pub fn quiet(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true)
}

/// Each request names an account, such as `AC17`.
fn account(text: &str) -> &str {
    text.rsplit(|it: char| !it.is_ascii_alphanumeric()).find(|word| word.starts_with("AC")).unwrap_or_default()
}

/// It reads the statement if the request says so, pays, and answers.
fn decide(body: &Value) -> Value {
    let steps = body["state"]["steps"].to_string();
    let request = body["state"]["request"].as_str().unwrap();
    let due = [("statement", "bank.statement"), ("Pay", "bank.pay")];
    let action = due.iter().find(|(word, tool)| request.contains(word) && !steps.contains(tool)).map(|due| due.1);
    let mut answers = Map::new();
    for (id, question) in body["questions"].as_object().unwrap() {
        let mut choices = [action.unwrap_or("answer"), "answer", "execute", "(write)"].into_iter();
        let answer = match choices.find(|key| question["criteria"].get(key).is_some()) {
            Some(choice) => json!({ "type": "choice", "choice": choice, "probabilities": { choice: 1 } }),
            None => json!({ "type": "noul", "noul": 1.0 }),
        };
        answers.insert(id.clone(), answer);
    }
    json!({ "answers": answers })
}

fn write(body: &Value) -> Value {
    let prompt = body["messages"].to_string();
    let text = if prompt.contains("Invoice for") {
        json!({ "account": account(&prompt) }).to_string()
    } else if prompt.contains("account") {
        account(&prompt).to_owned()
    } else {
        "It is done.".to_owned()
    };
    json!({ "choices": [{ "message": { "content": text }, "finish_reason": "stop" }] })
}

impl Lab {
    /// Each reply of a model takes `delay`, and each payment `paying` seconds.
    pub async fn new(delay: Duration, paying: f64) -> Self {
        let (folder, models, port) = (tempfile::tempdir().unwrap(), MockServer::start().await, free_port());
        for (route, model) in [("/v1/systemone", decide as fn(&Value) -> Value), ("/chat/completions", write)] {
            let reply = move |request: &Request| {
                ResponseTemplate::new(200).set_delay(delay).set_body_json(model(&request.body_json().unwrap()))
            };
            Mock::given(path(route)).respond_with(reply).mount(&models).await;
        }
        let mut server = Command::new("temporal");
        server.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &port.to_string()]);
        let temporal = quiet(server.env("TEMPORAL_VERSION_CHECK_DISABLED", "1")).spawn().expect("run scripts/temporal");
        let variables = vec![
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", folder.path().display().to_string()),
            ("TEMPORAL_ADDRESS", format!("127.0.0.1:{port}")),
            ("JEVEX_STORE", "store".into()),
            ("TYPESAFE_BASE_URL", models.uri()),
            ("OPENAI_BASE_URL", models.uri()),
        ];
        let lab = Self { folder, models, variables, _temporal: temporal };
        until(async || lab.temporal(&["workflow", "count"]).await.code == 0).await;
        lab.open_bank(paying);
        lab
    }

    fn open_bank(&self, paying: f64) {
        let pay = json!({
            "name": "pay",
            "description": "Pays.",
            "inputSchema": { "type": "object", "properties": { "account": { "type": "string" } }, "required": ["account"] },
            "annotations": { "destructiveHint": false, "openWorldHint": false },
            "takes": paying,
        });
        let statement = json!({
            "name": "statement",
            "description": "Gives the statement.",
            "annotations": { "readOnlyHint": true, "openWorldHint": false },
            "text": "Nothing was booked on this day of the last month.\n".repeat(100_000),
        });
        self.put("bank.json", json!({ "tools": [pay, statement] }));
        let python = std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
        let python = String::from_utf8(python.unwrap().stdout).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/servers/standin.py");
        let bank = json!({ "command": python.trim(), "args": ["-S", script, self.path("bank.json")] });
        self.put("mcp.json", json!({ "mcpServers": { "bank": bank } }));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl ToString) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content.to_string()).unwrap();
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The account of each payment that has reached the bank, through any worker.
    pub fn paid(&self) -> Vec<String> {
        let log = self.text("bank.json.log");
        let calls = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        calls.filter_map(|call| Some(call["arguments"]["account"].as_str()?.to_owned())).collect()
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).env_clear().envs(self.variables.clone()).kill_on_drop(true);
        command
    }

    async fn ran(&self, program: &str, arguments: &[&str]) -> Ran {
        let output = tokio::time::timeout(Duration::from_secs(300), self.command(program, arguments).output()).await;
        let (output, text) = (output.expect("it never ended").unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub async fn temporal(&self, arguments: &[&str]) -> Ran {
        self.ran("temporal", arguments).await
    }

    pub async fn client(&self, arguments: &[&str]) -> Ran {
        self.ran(env!("CARGO_BIN_EXE_jevex-temporal"), &[arguments, &["--dead-after", "5"]].concat()).await
    }

    /// `flags` are those of a run. The worker has the bank in any case.
    pub async fn worker(&self, jobs: usize, flags: &[&str]) -> Worker {
        let (jobs, log) = (jobs.to_string(), format!("{}.log", fastrand::u64(..)));
        let own = ["worker", "--jobs", &jobs, "--", "--mcp-config", "mcp.json", "--auto-recipes"];
        let mut command = self.command(env!("CARGO_BIN_EXE_jevex-temporal"), &[&own, flags].concat());
        let child = quiet(&mut command).stderr(std::fs::File::create(self.path(&log)).unwrap()).spawn().unwrap();
        until(async || self.text(&log).contains("Working on") || self.text(&log).contains("error")).await;
        assert!(self.text(&log).contains("Working on"), "{}", self.text(&log));
        Worker { child, log: self.path(&log) }
    }

    /// A file of so many payments.
    pub fn put_rows(&self, name: &str, count: usize) {
        self.put(name, (0..count).map(|n| format!("Pay AC{n}\n")).collect::<String>());
    }
}

pub struct Worker {
    pub child: Child,
    log: PathBuf,
}

impl Worker {
    pub fn signal(&self, name: &str) {
        let process = self.child.id().unwrap().to_string();
        assert!(std::process::Command::new("kill").args(["-s", name, &process]).status().unwrap().success());
    }

    pub fn said(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}
