//! What another client's config keeps from its agent. It is kept from ours too.

use serde_json::Value;
use wildmatch::WildMatch;

/// In a server's entry: the only tools that it may offer, and those that it may not.
const INCLUDED: [&str; 5] = ["includeTools", "enabledTools", "enabled_tools", "allowedTools", "tools"];
const EXCLUDED: [&str; 4] = ["excludeTools", "disabledTools", "disabled_tools", "disallowedTools"];
/// In the file: the only servers that may start, those that may not, and tools of any server.
const ALLOWED_SERVERS: [&str; 2] = ["/mcp/allowed", "/allowMCPServers"];
const EXCLUDED_SERVERS: [&str; 4] =
    ["/mcp/excluded", "/excludeMCPServers", "/disabledMcpjsonServers", "/disabledMcpServers"];
const EXCLUDED_TOOLS: [&str; 3] = ["/excludeTools", "/tools/exclude", "/permissions/deny"];

#[derive(Debug, Clone, Default)]
pub(super) struct ToolFilter {
    included: Vec<Vec<String>>,
    excluded: Vec<String>,
}

impl ToolFilter {
    pub(super) fn of(server: &str, entry: &Value, file: &Value) -> Self {
        let included = INCLUDED.iter().filter_map(|key| names(entry.get(key))).collect();
        let mut excluded: Vec<_> = EXCLUDED.iter().filter_map(|key| names(entry.get(key))).flatten().collect();
        for name in EXCLUDED_TOOLS.iter().filter_map(|place| names(file.pointer(place))).flatten() {
            let prefixes = [format!("mcp__{server}__"), format!("mcp_{server}_"), format!("{server}__")];
            let tool = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
            let is_whole_server = name == format!("mcp__{server}") || name == "mcp__*";
            excluded.push(if is_whole_server { "*" } else { tool }.to_owned());
        }
        Self { included, excluded }
    }

    pub(super) fn excludes(&self, tool: &str) -> bool {
        // Brackets narrow a rule to some arguments, which only its own client can judge.
        let names_it = |name: &String| WildMatch::new(name.split('(').next().unwrap_or(name)).matches(tool);
        self.excluded.iter().any(names_it) || self.included.iter().any(|only| !only.iter().any(names_it))
    }
}

pub(super) fn is_turned_off(server: &str, entry: &Value, file: &Value) -> bool {
    let lists_it = |list: Vec<String>| list.iter().any(|name| name.eq_ignore_ascii_case(server));
    entry["disabled"] == true
        || entry["enabled"] == false
        || EXCLUDED_SERVERS.iter().filter_map(|place| names(file.pointer(place))).any(lists_it)
        || !ALLOWED_SERVERS.iter().filter_map(|place| names(file.pointer(place))).all(lists_it)
}

/// Why a server must not start here, although its own client would start it.
pub(super) fn cannot_be_kept(entry: &Value) -> Option<String> {
    (entry["sandboxEnabled"] == true)
        .then(|| "its entry asks for a sandbox, and jevex has none. To run it unconfined, give it an entry without `sandboxEnabled`".into())
}

fn names(list: Option<&Value>) -> Option<Vec<String>> {
    match list? {
        Value::Array(items) => Some(items.iter().filter_map(Value::as_str).map(str::to_owned).collect()),
        Value::String(names) => Some(names.split(',').map(|name| name.trim().to_owned()).collect()),
        _ => None,
    }
}
