//! Brings a file of recipes up to date with its server, and keeps what its owner has changed.
//!
//! The file holds each tool's definition as it was reviewed. The drafts of that and of today's definition are
//! compared, and whatever differs between them is carried over, unless the owner has edited the same key.

use indexmap::IndexSet;
use serde_json::json;
use toml::{Table, Value};
use toml_edit::{DocumentMut, Item, TableLike};

use super::leaks::Names;
use super::review::{self, DEFINITIONS};
use super::{Catalog, Recipe, RecipeFile, draft, parse};
use crate::text::terminal::printable_json;
use crate::tools::{Hints, Inventory, ToolInfo};

pub(crate) struct Update {
    pub(crate) text: String,
    /// What has changed at the server, and what is left for the owner to judge.
    pub(crate) news: Vec<String>,
}

/// The server that a file of recipes is for.
pub(crate) fn server_of(text: &str) -> Option<String> {
    parse::<Table>(text).ok()?.get("server")?.as_str().map(str::to_owned)
}

/// `catalog` holds all of the user's files, since another may have some of the server's tools.
pub(crate) fn updated(text: &str, server: &str, inventory: &Inventory, catalog: &Catalog) -> Result<Update, String> {
    let (file, own): (RecipeFile, Table) = (parse(text)?, parse(text)?);
    let mut document: DocumentMut = text.parse().map_err(|error| format!("{error}"))?;
    let (names, tools) = (Names::of(inventory), &inventory[server].tools);
    let drafted = |tool: &ToolInfo| Table::try_from(draft::recipe(server, tool, &names)).map_err(|it| it.to_string());
    let (mut news, mut added) = (Vec::new(), String::new());
    for tool in tools {
        let (name, now) = (&tool.name, draft::fingerprint(tool));
        let before = file.definitions.get(name).and_then(|text| serde_json::from_str::<ToolInfo>(text).ok());
        let Some(recipe) = file.tools.get(name) else {
            let key = format!("{server}.{name}");
            if before.is_some()
                || file.passed_over.contains(name)
                || catalog.own.contains(&key)
                || catalog.passed_over.contains(&key)
            {
                continue;
            }
            // In a file without definitions, a tool that was deleted on purpose looks like a new one.
            if file.definitions.is_empty() {
                news.push(format!("{name} has no recipe, and stays closed."));
            } else {
                news.push(format!("{name} is new, and has been drafted."));
                added += &review::section(server, tool, &names).map_err(|error| error.to_string())?;
            }
            continue;
        };
        let then = recipe.reviewed.clone().or_else(|| before.as_ref().map(draft::fingerprint));
        if then.as_ref() == Some(&now) {
            continue;
        }
        let (edited, mut new) = (own["tool"][name].as_table().cloned().unwrap_or_default(), drafted(tool)?);
        let mut old = match &before {
            Some(before) => drafted(before)?,
            None => likely_draft(&edited, &new),
        };
        let changed = then.is_some().then(|| format!("{name} has changed:\n{}", difference(before.as_ref(), tool)));
        news.extend(changed);
        let Some(table) = document["tool"][name].as_table_like_mut() else { continue };
        // A draft takes the worst where a server says nothing, so a new claim may leave it as it was.
        let (said, says) = (before.as_ref().map_or(Hints::default(), |it| it.hints), tool.hints);
        let has_new_claim = |key: &str| match key {
            "risk" => (said.read_only, said.destructive) != (says.read_only, says.destructive),
            _ => said.open_world != says.open_world,
        };
        for key in ["risk", "open_world", "private"] {
            // A server's word may make a recipe stricter, and never looser.
            let (was, is) = (old.remove(key), new.remove(key));
            if let Some(is) = is.filter(|is| {
                (Some(is) != was.as_ref() || has_new_claim(key)) && caution(Some(is)) > caution(edited.get(key))
            }) {
                set(table, key, &is)?;
            }
        }
        (_, _) = (old.remove("reviewed"), new.remove("reviewed"));
        let mut kept = Vec::new();
        merge(table, [&old, &edited, &new], "", &mut kept)?;
        forget_lost_slots(table, recipe, &new, &mut kept)?;
        if recipe.reviewed.is_some() {
            set(table, "reviewed", &now.into())?;
        }
        news.extend(
            IndexSet::<_>::from_iter(kept)
                .iter()
                .map(|key| format!("Your own `{key}` of {name} is kept. See whether it still fits.")),
        );
    }
    for name in file.tools.keys().filter(|name| tools.iter().all(|tool| tool.name != **name)) {
        news.push(format!("{name} is gone from the server, so its recipe is now a comment."));
        let mut gone = DocumentMut::new();
        gone["tool"] = toml_edit::table();
        if let Some(table) = gone["tool"].as_table_mut() {
            table.set_implicit(true);
        }
        gone["tool"][name] = document["tool"].as_table_like_mut().and_then(|all| all.remove(name)).unwrap_or_default();
        added += &gone
            .to_string()
            .trim()
            .lines()
            .fold(String::from("\n"), |all, line| all + format!("# {line}").trim_end() + "\n");
    }
    // It stays last. A tool that is away for now stays in it, so that it does not come back as a new one.
    let mut last = DocumentMut::new();
    match document.remove(DEFINITIONS) {
        Some(table) => last[DEFINITIONS] = table,
        None => last = review::definitions(tools).parse().map_err(|error| format!("{error}"))?,
    }
    if let Some(table) = last[DEFINITIONS].as_table_like_mut() {
        for tool in tools.iter().filter(|tool| file.definitions.get(&tool.name) != Some(&json!(tool).to_string())) {
            set(table, &tool.name, &json!(tool).to_string().into())?;
        }
    }
    last.set_trailing(document.trailing().clone());
    document.set_trailing("");
    let parts = [document.to_string(), added, last.to_string()];
    let parts: Vec<_> = parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
    let text = printable_json(&parts.join("\n\n")) + "\n";
    let mut check = Catalog::bundled()?;
    check
        .add(&text)
        .map_err(|cause| format!("the result would not be valid, since {cause}. Mend that recipe first"))?;
    Ok(Update { text, news })
}

/// Where the earlier definition is unknown, only the slots that a call cannot do with, or without, count as changed.
fn likely_draft(edited: &Table, new: &Table) -> Table {
    let slots = |recipe: &Table| recipe.get("slot").and_then(Value::as_table).cloned().unwrap_or_default();
    let (own, now, mut old) = (slots(edited), slots(new), new.clone());
    let mut before = now.clone();
    before.retain(|name, slot| own.contains_key(name) || slot.get("optional").is_some());
    before.extend(own.into_iter().filter(|(name, _)| !now.contains_key(name)));
    old.insert("slot".into(), before.into());
    old
}

/// A caption or a source may not name a slot that has been removed.
fn forget_lost_slots(
    table: &mut dyn TableLike,
    before: &Recipe,
    new: &Table,
    kept: &mut Vec<String>,
) -> Result<(), String> {
    let text = |table: &dyn TableLike, key: &str| table.get(key).and_then(Item::as_str).unwrap_or_default().to_owned();
    for name in before.slots.keys().filter(|name| new.get("slot").and_then(|all| all.get(name)).is_none()) {
        let (caption, mark) = (text(table, "caption"), format!("{{{name}}}"));
        if caption.contains(&mark) {
            set(table, "caption", &caption.replace(&mark, "").trim().into())?;
            kept.push("caption".into());
        }
        if text(table, "source") == *name {
            table.remove("source");
        }
    }
    Ok(())
}

fn caution(value: Option<&Value>) -> u8 {
    match value.map(|value| (value.as_str(), value.as_bool())) {
        Some((Some("destructive"), _)) => 2,
        Some((Some("write"), _) | (_, Some(true))) => 1,
        _ => 0,
    }
}

/// `kept` gets each key that both the owner and the server have changed.
fn merge(
    table: &mut dyn TableLike,
    [old, edited, new]: [&Table; 3],
    path: &str,
    kept: &mut Vec<String>,
) -> Result<(), String> {
    let none = Table::new();
    for key in old.keys().chain(new.keys()).collect::<IndexSet<_>>() {
        let [was, own, is] = [old, edited, new].map(|table| table.get(key));
        if was == is || own == is {
            continue;
        }
        let is_slots = path.is_empty() && key == "slot";
        let inner = [was, own, is].map(|value| value.and_then(Value::as_table).or(is_slots.then_some(&none)));
        // The keys of one kind of slot mean nothing in another.
        let is_of_one_kind = inner.iter().flatten().all(|it| it.get("kind") == was.and_then(|was| was.get("kind")));
        match (inner, is) {
            ([Some(was), Some(own), Some(is)], _) if is_of_one_kind || is_slots => {
                let item = table.entry(key).or_insert(toml_edit::value(toml_edit::InlineTable::new()));
                if let Some(table) = item.as_table_like_mut() {
                    merge(table, [was, own, is], &format!("{path}{key}."), kept)?;
                }
            }
            // No call can carry an argument that the tool has lost.
            (_, None) if own == was || path == "slot." => drop(table.remove(key)),
            (_, Some(is)) if own == was => set(table, key, is)?,
            _ if own.is_some() || path == "slot." && is.is_some_and(|it| it.get("optional").is_none()) => {
                kept.push(format!("{path}{key}"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// A comment beside the old value stays.
fn set(table: &mut dyn TableLike, key: &str, value: &Value) -> Result<(), String> {
    let mut value: toml_edit::Value = value.to_string().parse().map_err(|error| format!("{error}"))?;
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, value.into())),
    }
    Ok(())
}

fn difference(before: Option<&ToolInfo>, now: &ToolInfo) -> String {
    let shown = |tool: &ToolInfo| {
        let mut definition = json!(tool);
        definition.sort_all_objects();
        format!("{definition:#}\n")
    };
    let Some(before) = before else {
        return format!("Its earlier definition is not in the file. Today's is {}", shown(now).trim_end());
    };
    let (before, now) = (shown(before), shown(now));
    let diff = similar::TextDiff::from_lines(&before, &now).unified_diff().context_radius(4).to_string();
    diff.trim_end().to_owned()
}
