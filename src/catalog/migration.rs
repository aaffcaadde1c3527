//! Brings stored packs up to date, so that no retired key or meaning gets past the loader.

use toml::{Table, Value};

/// Keys of the decider's `[embedded]` table that have no effect any more.
const RETIRED: [&str; 2] = ["optional_bar", "unmentioned_bar"];

pub(super) fn update_pack(pack: &mut Table) {
    let Some(embedded) = pack.get_mut("embedded").and_then(Value::as_table_mut) else { return };
    embedded.retain(|key, _| !RETIRED.contains(&key));
    // Briefs that say nothing of servers are meant for all of them.
    let sets = |keys: &[&str]| keys.iter().any(|key| embedded.contains_key(*key));
    if sets(&["opening", "working", "approval"]) && !sets(&["servers", "general"]) {
        embedded.insert("servers".into(), vec!["*"].into());
    }
}
