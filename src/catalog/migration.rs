//! Brings stored packs up to date, so that no retired key gets past the loader.

use serde_json::Value;
use toml::Table;

/// Keys of the decider's `[embedded]` table that have no effect any more.
const RETIRED: [&str; 2] = ["optional_bar", "unmentioned_bar"];

pub(super) fn update_pack(pack: &mut Table) {
    if let Some(embedded) = pack.get_mut("embedded").and_then(toml::Value::as_table_mut) {
        embedded.retain(|key, _| !RETIRED.contains(&key));
    }
}

/// The same for the catalog in a trace.
pub(super) fn update_recorded(catalog: &mut Value) {
    if let Some(embedded) = catalog.pointer_mut("/decider/embedded").and_then(Value::as_object_mut) {
        embedded.retain(|key, _| !RETIRED.contains(&key.as_str()));
    }
}
