//! Servers of a user's own, played by `tests/servers/standin.py`.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::world::*;

/// A version manager's launcher would be slow, and would not work in a minimal environment.
pub static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let asked =
        std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]).output();
    String::from_utf8(asked.unwrap().stdout).unwrap()
});

pub const TYPIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/typist.py");

/// A closed read. An argument whose name ends in `?` is optional.
pub fn tool(name: &str, arguments: Value) -> Value {
    let arguments = arguments.as_object().unwrap();
    let schema = |given: &Value| if given.is_string() { json!({ "type": given }) } else { given.clone() };
    let properties: Value = arguments.iter().map(|(name, given)| (name.trim_end_matches('?'), schema(given))).collect();
    let required: Vec<_> = arguments.keys().filter(|name| !name.ends_with('?')).collect();
    json!({
        "name": name,
        "description": format!("Does the work of {name}."),
        "inputSchema": { "type": "object", "properties": properties, "required": required },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    })
}

pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

impl World {
    /// Adds a stand-in to `mcp.json`, and gives its entry.
    pub fn serve(&self, name: &str, spec: Value) -> Value {
        self.put(&format!("{name}.json"), spec.to_string());
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/standin.py");
        let entry = json!({ "command": *PYTHON, "args": ["-S", script, self.path(&format!("{name}.json"))] });
        self.declare(name, entry.clone());
        entry
    }

    pub fn declare(&self, name: &str, entry: Value) {
        let known = std::fs::read(self.path("mcp.json")).map(|bytes| serde_json::from_slice(&bytes).unwrap());
        let mut config: Value = known.unwrap_or_default();
        config["mcpServers"][name] = entry;
        self.put("mcp.json", config.to_string());
    }

    /// Runs on the servers of `mcp.json`, with drafted recipes.
    pub async fn ask(&self, request: &str, flags: &[&str]) -> Ran {
        self.run(&[&[request, "--mcp-config", "mcp.json", "--auto-recipes"], flags].concat()).await
    }

    /// The entries in a stand-in's log that have `key`.
    pub fn logged(&self, server: &str, key: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.path(&format!("{server}.json.log"))).unwrap_or_default();
        log.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|it| !it[key].is_null())
            .collect()
    }

    /// The arguments of each call that reached a stand-in.
    pub fn received(&self, server: &str) -> Vec<Value> {
        self.logged(server, "tool").into_iter().map(|mut call| call["arguments"].take()).collect()
    }

    pub async fn assert_no_process_is_left(&self) {
        let search = async || self.program("pgrep").arg("-af").arg(self.path("")).output().await.unwrap().stdout;
        // A killed process takes a moment to go.
        for _ in 0..100 {
            if search().await.is_empty() {
                return;
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        panic!("left behind: {}", String::from_utf8_lossy(&search().await));
    }
}
