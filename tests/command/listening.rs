//! A jevex that listens on loopback.

use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, Command};

pub struct Server {
    pub child: Child,
    pub stderr: Lines<BufReader<ChildStderr>>,
    /// What it printed before it listened.
    pub greeting: String,
    pub address: String,
    pub client: reqwest::Client,
}

impl Server {
    pub async fn start(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (mut stderr, mut greeting) = (BufReader::new(child.stderr.take().unwrap()).lines(), String::new());
        while !greeting.contains("Listening on ") {
            greeting += &stderr.next_line().await.unwrap().expect(&greeting);
        }
        let address = greeting.split("Listening on ").nth(1).unwrap().split(' ').next().unwrap().to_owned();
        Self {
            child,
            stderr,
            greeting,
            address,
            client: reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap(),
        }
    }

    pub fn post(&self, path: &str, body: &impl ToString) -> reqwest::RequestBuilder {
        self.client
            .post(format!("{}{path}", self.address))
            .header("content-type", "application/json")
            .body(body.to_string())
    }

    pub fn get(&self, path: &str) -> reqwest::RequestBuilder {
        self.client.get(format!("{}{path}", self.address))
    }

    /// Ends it in good order, and gives what it printed.
    pub async fn stop(mut self) -> String {
        signal(&self.child, rustix::process::Signal::TERM);
        let mut printed = String::new();
        while let Some(line) = self.stderr.next_line().await.unwrap() {
            printed.extend([&line, "\n"]);
        }
        assert!(self.child.wait().await.unwrap().success(), "{printed}");
        printed
    }
}

pub fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(child.id().unwrap() as i32).unwrap(), signal).unwrap();
}
