//! The catalog of one run: the user's recipes, then reviewed ones for known servers, then drafts.

use std::cell::LazyCell;
use std::sync::LazyLock;

use serde_json::json;

use super::leaks::Names;
use super::{Action, Catalog, Recipe, RecipeFile, draft, parse};
use crate::Error;
use crate::base::error::fault;
use crate::tools::{Hints, Inventory, Offer, ToolInfo};

/// The tool that queries the lists of a run.
pub(crate) const LIST_QUERY: &str = "lists.query_sql";

/// Each with the name that its server gives itself, so that it serves under any name of the user's.
const REVIEWED: [(&str, &str); 5] = [
    ("secure-filesystem-server", include_str!("../../catalog/servers/filesystem.toml")),
    ("mcp-git", include_str!("../../catalog/servers/git.toml")),
    ("mcp-fetch", include_str!("../../catalog/servers/fetch.toml")),
    ("mcp-time", include_str!("../../catalog/servers/time.toml")),
    ("exa-search-server", include_str!("../../catalog/servers/exa.toml")),
];

static FILES: LazyLock<Result<Vec<RecipeFile>, String>> =
    LazyLock::new(|| REVIEWED.iter().map(|(_, text)| parse(text)).collect());

impl Catalog {
    pub(crate) fn fitted(&self, inventory: &Inventory, is_drafted: impl Fn(&String) -> bool) -> Result<Self, Error> {
        let mut catalog = self.clone();
        let names = Names::of(inventory);
        for (server, offer) in inventory {
            let drafts = is_drafted(server);
            let key = |tool: &str| format!("{server}.{tool}");
            let tool_of = |key: &str| key.split_once('.').filter(|it| it.0 == server).map(|it| it.1.to_owned());
            let find = |name: &str| offer.tools.iter().find(|tool| tool.name == name);
            let known = reviewed(server, offer)?;
            // Where the user has a file, a tool that it leaves out is meant to stay closed.
            let file = known.filter(|_| !self.own.iter().any(|key| tool_of(key).is_some()));
            if let Some(RecipeFile { tools, version, without_folders, .. }) = file {
                let is_needed = |tool: &String| offer.folders.is_empty() || !without_folders.contains(tool);
                for (tool, recipe) in tools.iter().filter(|(tool, _)| is_needed(tool)) {
                    catalog.recipes.entry(key(tool)).or_insert_with(|| recipe.clone());
                }
                catalog.versions.entry(server.clone()).or_insert_with(|| version.clone().unwrap_or_default());
            }
            // A server may lack a tool for now, have outgrown our recipe, or only share a bundled one's name.
            let serves = |name: String, recipe: &_| {
                find(&name).is_some_and(|tool| !drafts || Action::new(server, tool, recipe, &offer.folders).is_ok())
            };
            // A user's recipe for a missing tool is a slip, unless it stands in for one of ours.
            let is_ours = |key: &str, name: &str| {
                self.bundled.contains(key) || known.is_some_and(|file| file.tools.contains_key(name))
            };
            catalog.recipes.retain(|key, recipe| match tool_of(key) {
                Some(name) if self.own.contains(key) => find(&name).is_some() || !is_ours(key, &name),
                Some(name) => serves(name, recipe),
                None => true,
            });
            for tool in &offer.tools {
                if let Some(recipe) = catalog.recipes.get_mut(&key(&tool.name)) {
                    recipe.outdated = recipe.reviewed.as_ref().is_some_and(|then| *then != draft::fingerprint(tool));
                }
            }
            let is_passed_over = |tool: &String| file.is_some_and(|file| file.passed_over.contains(tool));
            for tool in offer.tools.iter().filter(|tool| drafts && !is_passed_over(&tool.name)) {
                catalog.recipes.entry(key(&tool.name)).or_insert_with(|| drafted(server, tool, &names));
                catalog.versions.entry(server.clone()).or_insert_with(|| "drafted".into());
            }
        }
        catalog.recipes.retain(|key, _| !self.passed_over.contains(key));
        Ok(catalog)
    }

    /// Drafts a read for each tool that the user has declared one, unless a reviewed recipe or its server says otherwise.
    pub(crate) fn declare_reads(&mut self, inventory: &Inventory, is_declared: impl Fn(&str) -> bool) {
        let names = LazyCell::new(|| Names::of(inventory));
        for (server, offer) in inventory {
            for tool in offer.tools.iter().filter(|tool| !tool.hints.say_it_writes()) {
                let key = format!("{server}.{}", tool.name);
                let is_open = !self.passed_over.contains(&key) && self.recipes.get(&key).is_none_or(|it| it.drafted);
                if is_open && is_declared(&key) {
                    let read = ToolInfo { hints: Hints { read_only: Some(true), ..tool.hints }, ..tool.clone() };
                    let reviewed = Some(draft::fingerprint(tool));
                    self.recipes.insert(key, Recipe { reviewed, ..drafted(server, &read, &names) });
                    self.versions.entry(server.clone()).or_insert_with(|| "drafted".into());
                }
            }
        }
    }

    /// Adds the tool that queries lists, if a running server has one.
    pub(crate) fn add_list_query(&mut self, inventory: &mut Inventory) -> Result<(), Error> {
        let runs = |key: &str| key.split_once('.').is_some_and(|(server, _)| inventory.contains_key(server));
        if !self.recipes.iter().any(|(key, recipe)| recipe.list.is_some() && runs(key)) {
            return Ok(());
        }
        let file: RecipeFile = parse(include_str!("../../catalog/servers/lists.toml"))
            .map_err(|cause| fault!(Catalog, "the bundled catalog: {cause}"))?;
        let offer = inventory.entry(file.server.clone()).or_default();
        for (name, recipe) in file.tools {
            if offer.tools.iter().any(|tool| tool.name == name) {
                return Err(fault!(
                    Catalog,
                    "{LIST_QUERY} is the tool that queries lists; give that server another name"
                ));
            }
            let schema =
                json!({ "type": "object", "properties": { "sql": { "type": "string" } }, "required": ["sql"] });
            offer.tools.push(ToolInfo {
                name,
                description: recipe.description.clone(),
                schema,
                hints: Hints::default(),
            });
            self.recipes.entry(LIST_QUERY.into()).or_insert(recipe);
        }
        self.versions.entry(file.server).or_insert(file.version.unwrap_or_default());
        Ok(())
    }
}

fn drafted(server: &str, tool: &ToolInfo, names: &Names) -> Recipe {
    Recipe { drafted: true, ..draft::recipe(server, tool, names) }
}

/// The file for a server that announces its name, or that the user named so and that has no other tools.
fn reviewed(server: &str, offer: &Offer) -> Result<Option<&'static RecipeFile>, Error> {
    let files = FILES.as_ref().map_err(|cause| fault!(Catalog, "the bundled catalog: {cause}"))?;
    let is_it = |((announced, _), file): &(&(&str, _), &RecipeFile)| {
        let is_known = |tool: &ToolInfo| file.tools.contains_key(&tool.name) || file.passed_over.contains(&tool.name);
        offer.announced == *announced || (file.server == server && offer.tools.iter().all(is_known))
    };
    Ok(REVIEWED.iter().zip(files).find(is_it).map(|(_, file)| file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reviewed_recipe_is_sound() {
        let recipes: Vec<_> = FILES.as_ref().unwrap().iter().flat_map(|file| &file.tools).collect();
        assert!(recipes.len() > REVIEWED.len());
        for (tool, recipe) in &recipes {
            assert_eq!(recipe.check(), Ok(()), "{tool}");
        }
    }
}
