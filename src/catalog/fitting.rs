//! The catalog of one run: the user's recipes, then reviewed ones for known servers, then drafts.

use std::sync::LazyLock;

use super::leaks::Names;
use super::{Catalog, RecipeFile, draft, parse};
use crate::Error;
use crate::error::fault;
use crate::servers::Bundled;
use crate::tools::Inventory;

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
    pub(crate) fn fitted(&self, inventory: &Inventory, drafts: bool) -> Result<Self, Error> {
        let mut catalog = self.clone();
        let names = Names::of(inventory);
        for (server, offer) in inventory {
            if offer.announced == format!("jevex-{server}") && Bundled::is_named(server) {
                continue;
            }
            let key = |tool: &str| format!("{server}.{tool}");
            let has = |name: &str| offer.tools.iter().any(|tool| tool.name == name);
            // A user's server may take a bundled one's name, and have other tools.
            let is_stray = |key: &str| key.strip_prefix(&format!("{server}.")).is_some_and(|tool| !has(tool));
            catalog.recipes.retain(|key, _| self.own.contains(key) || !is_stray(key));
            let files = FILES.as_ref().map_err(|cause| fault!("the bundled catalog: {cause}"))?;
            let mut known = REVIEWED.iter().zip(files);
            let file =
                known.find(|((name, _), file)| offer.announced == *name || file.server == *server).map(|it| it.1);
            for (tool, recipe) in file.iter().flat_map(|file| &file.tools).filter(|(tool, _)| has(tool)) {
                catalog.recipes.entry(key(tool)).or_insert_with(|| recipe.clone());
                catalog
                    .versions
                    .entry(server.clone())
                    .or_insert_with(|| file.and_then(|it| it.version.clone()).unwrap_or_default());
            }
            let is_passed_over = |tool: &String| file.is_some_and(|file| file.passed_over.contains(tool));
            for tool in offer.tools.iter().filter(|tool| drafts && !is_passed_over(&tool.name)) {
                catalog.recipes.entry(key(&tool.name)).or_insert_with(|| draft::recipe(server, tool, &names));
                catalog.versions.entry(server.clone()).or_insert_with(|| "drafted".into());
            }
        }
        catalog.recipes.retain(|key, _| !self.passed_over.contains(key));
        Ok(catalog)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reviewed_recipe_is_sound() {
        let recipes: Vec<_> = FILES.as_ref().unwrap().iter().flat_map(|file| &file.tools).collect();
        assert!(recipes.len() > REVIEWED.len());
        recipes.iter().for_each(|(tool, recipe)| assert_eq!(recipe.check(), Ok(()), "{tool}"));
    }
}
