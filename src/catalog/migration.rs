//! Brings stored packs up to date, so that no retired key or meaning gets past the loader.

use serde_json::json;
use toml::{Table, Value};

/// Keys that have no effect any more, each as the tables that lead to it.
const RETIRED: [&str; 7] = [
    "claims.mark",
    "embedded.optional_bar",
    "embedded.unmentioned_bar",
    "embedded.tables",
    "embedded.wording.first",
    "embedded.first",
    "embedded.recap",
];
/// The same in each brief.
const RETIRED_IN_BRIEFS: [&str; 2] = ["notes", "plan"];

pub(super) fn update_pack(pack: &mut Table) {
    if pack.get("pack").and_then(Value::as_str) == Some("router") {
        pack.remove("embedded");
    }
    for path in RETIRED {
        let (tables, key) = path.rsplit_once('.').unwrap_or_default();
        let table = tables.split('.').try_fold(&mut *pack, |table, name| table.get_mut(name)?.as_table_mut());
        if let Some(table) = table {
            table.remove(key);
        }
    }
    let Some(embedded) = pack.get_mut("embedded").and_then(Value::as_table_mut) else { return };
    update_briefs(embedded);
    if let Some(general) = embedded.get_mut("general").and_then(Value::as_table_mut) {
        update_briefs(general);
    }
    // Briefs that say nothing of servers are meant for all of them.
    let sets = |keys: &[&str]| keys.iter().any(|key| embedded.contains_key(*key));
    if sets(&["opening", "working", "approval"]) && !sets(&["servers", "general"]) {
        embedded.insert("servers".into(), vec!["*"].into());
    }
}

fn update_briefs(briefs: &mut Table) {
    for name in ["opening", "working", "approval"] {
        let Some(brief) = briefs.get_mut(name).and_then(Value::as_table_mut) else { continue };
        brief.retain(|key, _| !RETIRED_IN_BRIEFS.contains(&key));
        // Examples of one's own know nothing of the lines that go with the bundled ones.
        if brief.contains_key("examples") {
            for key in ["unstated", "usual"] {
                brief.entry(key).or_insert("".into());
            }
        }
    }
}

/// What to lay over the catalog of a trace, so that it says how that run really went.
pub(super) fn update_recorded(recorded: &serde_json::Value) -> serde_json::Value {
    let decider = &recorded["decider"];
    let bar = |question: &str| json!({ "threshold": decider[question]["threshold"].as_f64().unwrap_or(0.0) });
    let action = json!({ "read_through": decider["action"]["read_through"].as_str().unwrap_or_default() });
    json!({ "decider": { "claims": { "mark": null }, "check": bar("check"), "settled": bar("settled"), "action": action } })
}
