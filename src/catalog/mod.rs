//! Recipes and packs: loading them, and checking them against what servers offer.

pub(crate) mod draft;
mod fitting;
mod form;
mod leaks;
mod menu;
mod migration;
pub(crate) mod profile;
mod recipe;
pub(crate) mod repeating;
pub(crate) mod review;
pub(crate) mod schema;
#[cfg(feature = "cli")]
pub(crate) mod update;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

pub(crate) use self::fitting::LIST_QUERY;
pub(crate) use self::form::{Form, Misfit};
pub(crate) use self::leaks::Names;
pub(crate) use self::menu::{Action, Closed, Menu, UNKNOWN_EFFECT};
use self::profile::Profile;
pub(crate) use self::recipe::{Candidates, Choice, Recipe, Risk, Slot};
use crate::base::error::fault;
use crate::base::files::read_file;
use crate::decide::pack::DeciderPack;
use crate::decide::question_pack;
use crate::decide::router_pack::RouterPack;
use crate::write::pack::WriterPack;
use crate::{Assignment, Error, Task};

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
    /// The keys of the bundled recipes, replaced or not.
    #[serde(skip)]
    bundled: HashSet<String>,
    /// The keys of the tools that the user left without one on purpose.
    #[serde(skip)]
    passed_over: HashSet<String>,
}

/// The recipes for the tools of one server.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RecipeFile {
    /// The version of this file's format, which is 1.
    #[serde(rename = "format")]
    _format: Option<i64>,
    /// The server's name in the MCP config or the settings.
    server: String,
    /// What traces call these recipes. The default is a digest of the file.
    version: Option<String>,
    /// Tools that a reviewer left without a recipe, and that are not drafted either.
    #[serde(default)]
    passed_over: Vec<String>,
    /// Those of them that serve after all if the server's command names no folder.
    #[serde(default)]
    without_folders: Vec<String>,
    /// By the tool's name.
    #[serde(default, rename = "tool")]
    tools: IndexMap<String, Recipe>,
    /// What the server said of each tool at the review, as JSON.
    #[serde(default)]
    definitions: IndexMap<String, String>,
}

impl Catalog {
    /// The compiled-in catalog, with the TOML files in and below `folder` laid over it.
    pub(crate) fn load(folder: Option<&Path>) -> Result<Self, Error> {
        let mut catalog = Self::bundled().map_err(|cause| fault!(Catalog, "the bundled catalog: {cause}"))?;
        if let Some(folder) = folder {
            catalog.add_folder(folder)?;
        }
        Ok(catalog)
    }

    pub(crate) fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let files = files_in(folder)?;
        if files.is_empty() {
            return Err(fault!(Catalog, "the catalog folder {} holds no .toml file", folder.display()));
        }
        for path in files {
            read_file(&path)
                .map_err(|error| error.to_string())
                .and_then(|text| self.add(&text))
                .map_err(|cause| fault!(Catalog, "{}: {}", path.display(), cause.trim_end()))?;
        }
        Ok(())
    }

    /// The catalog that a trace holds. A key that its packs lack was added later, and takes today's value.
    pub(crate) fn recorded(recorded: &serde_json::Value) -> Result<Self, String> {
        let Self { decider, writer, .. } = Self::bundled()?;
        let mut whole = serde_json::json!({ "decider": decider, "writer": writer });
        json_patch::merge(&mut whole, recorded);
        json_patch::merge(&mut whole, &migration::update_recorded(recorded));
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
        catalog.add(&text).map_err(|cause| fault!(Catalog, "{}: {}", file.display(), cause.trim_end()))?;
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
            bundled: HashSet::new(),
            passed_over: HashSet::new(),
        };
        RECIPES.iter().try_for_each(|text| catalog.add_recipes(text))?;
        catalog.bundled = std::mem::take(&mut catalog.own);
        Ok(catalog)
    }

    pub(crate) fn add(&mut self, text: &str) -> Result<(), String> {
        let mut table: Table = parse(text)?;
        migration::update_pack(&mut table);
        if table.is_empty() {
            return Ok(());
        }
        if table.get("format").is_some_and(|format| format.as_integer() != Some(FORMAT)) {
            return Err(format!("this jevex reads format = {FORMAT}; upgrade it to read this file"));
        }
        let checked = match table.get("pack").map(Value::as_str) {
            None => return self.add_recipes(text),
            Some(Some("decider")) => {
                self.decider = overlay(&self.decider, table, text)?;
                Profile::of("").decider(&self.decider.embedded).map(drop)
            }
            Some(Some("writer")) => {
                self.writer = overlay(&self.writer, table, text)?;
                Profile::of("").writer(&self.writer.embedded).map(drop)
            }
            Some(Some("router")) => {
                self.router = overlay(&self.router, table, text)?;
                Ok(())
            }
            Some(Some(question_pack::KIND)) => Ok(()),
            Some(_) => return Err("`pack` must be \"decider\", \"writer\", \"router\" or \"questions\"".into()),
        };
        checked.map_err(|cause| format!("in [embedded]: {cause}"))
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

impl Assignment {
    /// One in the words of the bundled pack, to test a writer with.
    pub fn new(request: impl Into<String>, task: Task) -> Result<Self, Error> {
        Ok(Self::with_pack(request.into(), task, Catalog::load(None)?.writer))
    }
}

/// The TOML files in and below `folder`, in order of name.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in entries.into_iter().filter_entry(visible) {
        let path = entry.map_err(|error| fault!(Catalog, "cannot read the catalog: {error}"))?.into_path();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            files.push(path);
        }
    }
    Ok(files)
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
    changes.entry("version").or_insert_with(|| unversioned(text).into());
    changes.retain(|key, _| !["format", "pack"].contains(&key));
    merged(&[&serde_json::json!(base), &serde_json::json!(changes)])
}

/// Each layer over the one before: tables are merged, and anything else is replaced.
fn merged<T: DeserializeOwned>(layers: &[&serde_json::Value]) -> Result<T, String> {
    let mut whole = serde_json::json!({});
    for layer in layers.iter().filter(|layer| !layer.is_null()) {
        json_patch::merge(&mut whole, layer);
    }
    // TOML's errors name the key at fault.
    Table::try_from(whole).map_err(|error| error.to_string())?.try_into().map_err(|error| error.to_string())
}

/// A file that states no version is known by its digest.
fn unversioned(text: &str) -> String {
    crate::text::digest(text)[..8].to_owned()
}
