//! The tools on offer: those that a server has and a recipe fits.

use std::sync::Arc;

use indexmap::IndexMap;
use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::schema::{self, Kind, Parameter, Parameters};
use super::{Candidates, Catalog, Choice, LIST_QUERY, Recipe, Risk, Slot};
use crate::tools::{Inventory, ToolInfo};
use crate::write::{Field, Shape};

pub(crate) const UNKNOWN_EFFECT: &str = "Whether the call took effect is unknown.";

#[derive(Default, Clone)]
pub(crate) struct Menu {
    /// By `SERVER.TOOL`.
    pub(crate) actions: IndexMap<String, Arc<Action>>,
    pub(crate) closed: IndexMap<String, Closed>,
    /// The names in each server's `resources/list`, where a recipe picks among them.
    pub(crate) resources: IndexMap<String, Vec<String>>,
}

pub(crate) struct Action {
    pub(crate) server: String,
    pub(crate) tool: ToolInfo,
    pub(crate) recipe: Recipe,
    pub(crate) parameters: Parameters,
    /// The folders that the user named in its server's command.
    pub(crate) folders: Vec<String>,
    /// Whether it is the tool that runs on the run's own lists, and not on a server.
    pub(crate) queries_lists: bool,
    validator: Validator,
}

/// Why a tool is not offered.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Closed {
    #[error("it has no recipe")]
    NoRecipe,
    #[error("its server is not part of this run")]
    NoServer,
    #[error("a denial matches it")]
    Denied,
    #[error("its server's entry excludes it")]
    Excluded,
    #[error("its schema is not valid: {0}")]
    BadSchema(String),
    #[error("its recipe does not fit the server: {0}")]
    Misfit(String),
}

impl Menu {
    pub(crate) fn new(catalog: &Catalog, inventory: &Inventory, is_denied: impl Fn(&str) -> bool) -> Self {
        let mut menu = Self::default();
        let mut found: IndexMap<_, _> = inventory
            .iter()
            .flat_map(|(server, offer)| offer.tools.iter().map(move |tool| (server, tool)))
            .map(|(server, tool)| (format!("{server}.{}", tool.name), (server, tool)))
            .collect();
        for (key, recipe) in &catalog.recipes {
            let server_runs = || key.split_once('.').is_some_and(|(s, _)| inventory.contains_key(s));
            let action = match found.get(key) {
                Some(_) if is_denied(key) => Err(Closed::Denied),
                Some((server, tool)) if inventory[*server].excluded.contains(&tool.name) => Err(Closed::Excluded),
                Some((server, tool)) => Action::new(server, tool, recipe, &inventory[*server].folders),
                None if server_runs() => Err(Closed::Misfit("it has no such tool".into())),
                None => Err(Closed::NoServer),
            };
            match action {
                Ok(action) => {
                    let queries_lists = key == LIST_QUERY && catalog.recipes.values().any(|it| it.list.is_some());
                    menu.actions.insert(key.clone(), Action { queries_lists, ..action }.into());
                }
                Err(closed) => drop(menu.closed.insert(key.clone(), closed)),
            }
        }
        found.retain(|key, _| !catalog.recipes.contains_key(key));
        menu.closed.extend(found.into_keys().map(|key| (key, Closed::NoRecipe)));
        for action in menu.actions.values() {
            if action.recipe.choices().any(|(_, choice)| choice.from == Candidates::Resources) {
                menu.resources
                    .entry(action.server.clone())
                    .or_insert_with(|| inventory[&action.server].resources.clone());
            }
        }
        menu
    }

    /// Closes each tool that a recipe calls a read although its server says that it writes.
    pub(crate) fn close_false_reads(&mut self) {
        let why = "it is marked as a read, and the server says that it writes. Correct `risk`, or add overrides_server = true";
        for (key, action) in std::mem::take(&mut self.actions) {
            if action.tool.hints.say_it_writes() && action.recipe.risk == Risk::Read && !action.recipe.overrides_server
            {
                self.closed.insert(key, Closed::Misfit(why.into()));
            } else {
                self.actions.insert(key, action);
            }
        }
    }
}

impl Action {
    pub(super) fn new(server: &str, tool: &ToolInfo, recipe: &Recipe, folders: &[String]) -> Result<Self, Closed> {
        // Draft 4 has that switch of its own.
        let is_old = tool.schema["$schema"].as_str().is_some_and(|draft| draft.contains("draft-04"));
        let schema = if is_old { tool.schema.clone() } else { schema::mended(&tool.schema) };
        let validator = jsonschema::options()
            .offline()
            .should_validate_formats(true)
            .build(&schema)
            .map_err(|error| Closed::BadSchema(error.to_string()))?;
        let mut recipe = recipe.clone();
        for slot in recipe.slots.values_mut() {
            if let (Slot::Choice(Choice { folder: true, .. }), [only]) = (&*slot, folders) {
                *slot = Slot::Fixed { value: only.as_str().into() };
            }
        }
        let (parameters, folders) = (schema::parameters(&tool.schema), folders.to_vec());
        let (server, tool) = (server.to_owned(), tool.clone());
        let action = Self { server, tool, recipe, parameters, folders, queries_lists: false, validator };
        action.check_fit().map_err(Closed::Misfit)?;
        Ok(action)
    }

    fn check_fit(&self) -> Result<(), String> {
        let mut required = self.parameters.iter().filter(|(_, parameter)| parameter.required);
        if let Some((name, _)) = required.find(|(name, _)| !self.recipe.slots.contains_key(*name)) {
            return Err(format!("the required argument `{name}` has no slot"));
        }
        if let Some(name) = self.recipe.list.as_ref().and_then(|list| list.argument())
            && !self.parameters.contains_key(name)
        {
            return Err(format!("its pages follow by `{name}`, which is not an argument of the tool"));
        }
        for (name, slot) in &self.recipe.slots {
            let fault = match (slot, self.parameters.get(name)) {
                (_, None) => "is not an argument of the tool",
                (_, Some(parameter)) if slot.field().is_some_and(|field| !shape_fits(field, parameter)) => {
                    "has a shape that the argument's type does not allow"
                }
                (Slot::Choice(Choice { from: Candidates::Schema, .. }), Some(it)) if it.closed_set().is_empty() => {
                    "picks from the schema, which gives neither an enum nor a boolean"
                }
                (
                    Slot::Choice(Choice { optional: true, .. }) | Slot::Written(Field { optional: true, .. }),
                    Some(it),
                ) if it.required => "is optional, but the tool requires it",
                (Slot::Fixed { value }, _) if !self.accepts(name, value) => "has a value that the schema refuses",
                _ => continue,
            };
            return Err(format!("the slot `{name}` {fault}"));
        }
        Ok(())
    }

    /// Whether the schema allows this value for one argument, whatever the others are.
    pub(crate) fn accepts(&self, name: &str, value: &Value) -> bool {
        let alone = json!({ name: value });
        self.validator.iter_errors(&alone).all(|error| error.instance_path().as_str().is_empty())
    }

    /// Checks arguments against the server's own schema.
    pub(crate) fn validate(&self, arguments: &Map<String, Value>) -> Result<(), String> {
        let arguments = Value::Object(arguments.clone());
        self.validator.validate(&arguments).map_err(|error| error.to_string())
    }
}

/// A schema that states no plain type may allow any; validation has the last word.
fn shape_fits(field: &Field, parameter: &Parameter) -> bool {
    let item = match (&parameter.kind, field.list) {
        (Kind::List(item), true) => &item.kind,
        (kind @ Kind::Any, true) | (kind, false) => kind,
        (_, true) => return false,
    };
    match (item, field.shape) {
        (Kind::Any | Kind::Among(_), _) | (_, Shape::Json) => true,
        (Kind::Text, shape) => shape.is_text(),
        (Kind::Number | Kind::Integer, shape) => matches!(shape, Shape::Number | Shape::Integer),
        (Kind::Boolean, shape) => shape == Shape::Boolean,
        (Kind::Record(_), shape) => shape == Shape::Record,
        (Kind::List(_) | Kind::Null, _) => false,
    }
}
