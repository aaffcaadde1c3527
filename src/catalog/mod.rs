//! Recipes and packs: loading them, and checking them against what servers offer.

pub(crate) mod draft;
mod fitting;
mod leaks;
mod menu;
mod migration;
mod recipe;
pub(crate) mod review;
pub(crate) mod schema;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

pub(crate) use self::menu::{Action, Closed, Menu, UNKNOWN_EFFECT};
pub(crate) use self::recipe::{Candidates, Choice, Recipe, Risk, Slot};
use crate::Error;
use crate::decide::pack::DeciderPack;
use crate::decide::question_pack;
use crate::decide::router_pack::RouterPack;
use crate::error::fault;
use crate::files::read_file;
use crate::write::pack::WriterPack;

const FORMAT: i64 = 1;
const DECIDER_PACK: &str = include_str!("../../catalog/packs/decider.toml");
const WRITER_PACK: &str = include_str!("../../catalog/packs/writer.toml");
const ROUTER_PACK: &str = include_str!("../../catalog/packs/router.toml");
const RECIPES: [&str; 3] = [
    include_str!("../../catalog/recipes/documents.toml"),
    include_str!("../../catalog/recipes/math.toml"),
    include_str!("../../catalog/recipes/calendar.toml"),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Catalog {
    pub(crate) decider: DeciderPack,
    pub(crate) writer: Arc<WriterPack>,
    /// No run uses it, so no trace holds it.
    #[serde(skip)]
    pub(crate) router: RouterPack,
    /// By `SERVER.TOOL`, in the order in which the decider reads them.
    pub(crate) recipes: IndexMap<String, Recipe>,
    /// The version of each server's recipes.
    pub(crate) versions: IndexMap<String, String>,
    /// The keys of the recipes that the user wrote.
    #[serde(skip)]
    pub(crate) own: HashSet<String>,
    /// The keys of the tools that the user left without one on purpose.
    #[serde(skip)]
    passed_over: HashSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecipeFile {
    #[serde(rename = "format")]
    _format: Option<i64>,
    server: String,
    version: Option<String>,
    /// Tools that a reviewer left without a recipe, and that are not drafted either.
    #[serde(default)]
    passed_over: Vec<String>,
    #[serde(default, rename = "tool")]
    tools: IndexMap<String, Recipe>,
}

impl Catalog {
    /// The compiled-in catalog, with the TOML files in and below `folder` laid over it.
    pub(crate) fn load(folder: Option<&Path>) -> Result<Self, Error> {
        let mut catalog = Self::bundled().map_err(|cause| fault!("the bundled catalog: {cause}"))?;
        let Some(folder) = folder else { return Ok(catalog) };
        let mut found = false;
        let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
        let visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in entries.into_iter().filter_entry(visible) {
            let entry = entry.map_err(|error| fault!("cannot read the catalog: {error}"))?;
            let path = entry.path();
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
                found = true;
                read_file(path)
                    .map_err(|error| error.to_string())
                    .and_then(|text| catalog.add(&text))
                    .map_err(|cause| fault!("{}: {}", path.display(), cause.trim_end()))?;
            }
        }
        if !found {
            return Err(fault!("the catalog folder {} holds no .toml file", folder.display()));
        }
        Ok(catalog)
    }

    /// The catalog that a trace holds. A key that its packs lack was added later, and takes today's value.
    pub(crate) fn recorded(recorded: &serde_json::Value) -> Result<Self, String> {
        let Self { decider, writer, .. } = Self::bundled()?;
        let mut whole = serde_json::json!({ "decider": decider, "writer": writer });
        json_patch::merge(&mut whole, recorded);
        migration::update_recorded(&mut whole);
        // Merging would take a null in a recipe for a removal.
        if let Some(parts) = whole.as_object_mut() {
            parts.insert("recipes".into(), recorded["recipes"].clone());
        }
        Self::deserialize(whole).map_err(|error| format!("its catalog cannot be read: {error}"))
    }

    /// With the decider pack in `file` laid over its own. `None` if that is anything else.
    pub(crate) fn with_decider_pack(&self, file: &Path) -> Result<Option<Self>, Error> {
        let is_decider = |text: &String| {
            parse::<Table>(text).is_ok_and(|it| it.get("pack").and_then(Value::as_str) == Some("decider"))
        };
        let Some(text) = read_file(file).ok().filter(is_decider) else { return Ok(None) };
        let mut catalog = self.clone();
        catalog.add(&text).map_err(|cause| fault!("{}: {}", file.display(), cause.trim_end()))?;
        Ok(Some(catalog))
    }

    fn bundled() -> Result<Self, String> {
        let mut catalog = Self {
            decider: pack(parse(DECIDER_PACK)?)?,
            writer: pack(parse(WRITER_PACK)?)?,
            router: pack(parse(ROUTER_PACK)?)?,
            recipes: IndexMap::new(),
            versions: IndexMap::new(),
            own: HashSet::new(),
            passed_over: HashSet::new(),
        };
        RECIPES.iter().try_for_each(|text| catalog.add_recipes(text))?;
        catalog.own.clear();
        Ok(catalog)
    }

    fn add(&mut self, text: &str) -> Result<(), String> {
        let mut table: Table = parse(text)?;
        migration::update_pack(&mut table);
        if table.is_empty() {
            return Ok(());
        }
        if table.get("format").is_some_and(|format| format.as_integer() != Some(FORMAT)) {
            return Err(format!("this jevex reads format = {FORMAT}; upgrade it to read this file"));
        }
        match table.get("pack").map(Value::as_str) {
            None => return self.add_recipes(text),
            Some(Some("decider")) => {
                let sets = |key: &str| table.get("embedded").is_some_and(|embedded| embedded.get(key).is_some());
                // Briefs that say nothing of servers are meant for all of them.
                let is_for_all =
                    ["opening", "working", "approval"].into_iter().any(sets) && !sets("servers") && !sets("general");
                self.decider = overlay(&self.decider, table, text)?;
                self.decider.embedded.servers.extend(is_for_all.then(|| "*".to_owned()));
            }
            Some(Some("writer")) => self.writer = overlay(&self.writer, table, text)?,
            Some(Some("router")) => self.router = overlay(&self.router, table, text)?,
            Some(Some(question_pack::KIND)) => {}
            Some(_) => return Err("`pack` must be \"decider\", \"writer\", \"router\" or \"questions\"".into()),
        }
        if self.decider.embedded.temperature > 0.0 {
            Ok(())
        } else {
            Err("`embedded.temperature` must be above 0".into())
        }
    }

    fn add_recipes(&mut self, text: &str) -> Result<(), String> {
        let file: RecipeFile = parse(text)?;
        for (tool, mut recipe) in file.tools {
            let key = format!("{}.{tool}", file.server);
            recipe.check().map_err(|cause| format!("the recipe for {key}: {cause}"))?;
            // A clock is a clock under any recipe.
            recipe.expires |= self.recipes.get(&key).is_some_and(|replaced| replaced.expires);
            self.own.insert(key.clone());
            self.recipes.insert(key, recipe);
        }
        self.passed_over.extend(file.passed_over.iter().map(|tool| format!("{}.{tool}", file.server)));
        let version = file.version.unwrap_or_else(|| unversioned(text));
        let entry = self.versions.entry(file.server);
        entry.and_modify(|earlier| *earlier = format!("{earlier}+{version}")).or_insert(version);
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| error.to_string())
}

fn pack<T: DeserializeOwned>(mut table: Table) -> Result<T, String> {
    table.remove("format");
    table.remove("pack");
    table.try_into().map_err(|error| error.to_string())
}

/// A user's pack holds only the keys that it changes, so it outlives the addition of new ones.
fn overlay<T: Serialize + DeserializeOwned>(base: &T, mut changes: Table, text: &str) -> Result<T, String> {
    fn merge(base: &mut Table, changes: Table) {
        for (key, change) in changes {
            match (base.get_mut(&key), change) {
                (Some(Value::Table(inner)), Value::Table(change)) => merge(inner, change),
                (_, change) => drop(base.insert(key, change)),
            }
        }
    }
    changes.entry("version").or_insert_with(|| unversioned(text).into());
    let mut table = Table::try_from(base).map_err(|error| error.to_string())?;
    merge(&mut table, changes);
    pack(table)
}

/// A file that states no version is known by its digest.
fn unversioned(text: &str) -> String {
    crate::text::digest(text)[..8].to_owned()
}
