//! The tools on offer: those that a server has and a recipe fits.

use indexmap::IndexMap;
use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::recipe::Risk;
use super::{Candidates, Catalog, Recipe, Slot};
use crate::tools::{Inventory, ToolInfo};
use crate::write::{Field, Scalar};

pub(crate) struct Menu {
    /// By `SERVER.TOOL`.
    pub(crate) actions: IndexMap<String, Action>,
    pub(crate) closed: IndexMap<String, Closed>,
    /// The names in each server's `resources/list`, where a recipe picks among them.
    pub(crate) resources: IndexMap<String, Vec<String>>,
}

pub(crate) struct Action {
    pub(crate) server: String,
    pub(crate) tool: ToolInfo,
    pub(crate) recipe: Recipe,
    validator: Validator,
}

/// Why a tool is not offered.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Closed {
    #[error("it has no recipe")]
    NoRecipe,
    #[error("its server is not part of this run")]
    NoServer,
    #[error("only tools that read, and stay on this machine, are offered")]
    Risky,
    #[error("its schema is not valid: {0}")]
    BadSchema(String),
    #[error("its recipe does not fit the server: {0}")]
    Misfit(String),
}

impl Menu {
    pub(crate) fn new(catalog: &Catalog, inventory: &Inventory) -> Self {
        let mut menu = Self { actions: IndexMap::new(), closed: IndexMap::new(), resources: IndexMap::new() };
        let mut found: IndexMap<_, _> = inventory
            .iter()
            .flat_map(|(server, offer)| offer.tools.iter().map(move |tool| (server, tool)))
            .map(|(server, tool)| (format!("{server}.{}", tool.name), (server, tool)))
            .collect();
        for (key, recipe) in &catalog.recipes {
            let server_runs = || key.split_once('.').is_some_and(|(s, _)| inventory.contains_key(s));
            let action = match found.shift_remove(key) {
                Some((server, tool)) => Action::new(server, tool, recipe),
                None if server_runs() => Err(Closed::Misfit("it has no such tool".into())),
                None => Err(Closed::NoServer),
            };
            match action {
                Ok(action) => drop(menu.actions.insert(key.clone(), action)),
                Err(closed) => drop(menu.closed.insert(key.clone(), closed)),
            }
        }
        menu.closed.extend(found.into_keys().map(|key| (key, Closed::NoRecipe)));
        for action in menu.actions.values() {
            let picks = |slot: &Slot| matches!(slot, Slot::Choice { from: Candidates::Resources, .. });
            if action.recipe.slots.values().any(picks) {
                let names = inventory[&action.server].resources.clone();
                menu.resources.insert(action.server.clone(), names);
            }
        }
        menu
    }
}

impl Action {
    fn new(server: &str, tool: &ToolInfo, recipe: &Recipe) -> Result<Self, Closed> {
        if recipe.risk != Risk::Read || recipe.open_world {
            return Err(Closed::Risky);
        }
        let validator = jsonschema::options()
            .offline()
            .should_validate_formats(true)
            .build(&tool.schema)
            .map_err(|error| Closed::BadSchema(error.to_string()))?;
        let action = Self { server: server.to_owned(), tool: tool.clone(), recipe: recipe.clone(), validator };
        action.check_fit().map_err(Closed::Misfit)?;
        Ok(action)
    }

    fn check_fit(&self) -> Result<(), String> {
        let required = self.tool.schema["required"].as_array().into_iter().flatten();
        for name in required.filter_map(Value::as_str) {
            if !self.recipe.slots.contains_key(name) {
                return Err(format!("the required argument `{name}` has no slot"));
            }
        }
        for (name, slot) in &self.recipe.slots {
            let property = &self.tool.schema["properties"][name];
            let fault = match slot {
                _ if property.is_null() => "is not an argument of the tool",
                Slot::Written(field) if !shape_fits(field, property) => {
                    "has a shape that the argument's type does not allow"
                }
                Slot::Choice { from: Candidates::Schema, .. } if self.closed_set(name).is_empty() => {
                    "picks from the schema, which gives neither an enum nor a boolean"
                }
                Slot::Fixed { value } if !self.accepts(name, value) => "has a value that the schema refuses",
                _ => continue,
            };
            return Err(format!("the slot `{name}` {fault}"));
        }
        Ok(())
    }

    fn accepts(&self, name: &str, value: &Value) -> bool {
        let alone = json!({ name: value });
        self.validator.iter_errors(&alone).all(|error| error.instance_path().as_str().is_empty())
    }

    /// The values that the schema allows for an argument, if they are few and listed.
    pub(crate) fn closed_set(&self, name: &str) -> Vec<Value> {
        let property = &self.tool.schema["properties"][name];
        match property["enum"].as_array() {
            Some(values) => values.clone(),
            None if allows(property, "boolean") && !property["type"].is_null() => {
                vec![true.into(), false.into()]
            }
            None => Vec::new(),
        }
    }

    /// Checks arguments against the server's own schema.
    pub(crate) fn validate(&self, arguments: &Map<String, Value>) -> Result<(), String> {
        let arguments = Value::Object(arguments.clone());
        self.validator.validate(&arguments).map_err(|error| error.to_string())
    }
}

fn shape_fits(field: &Field, property: &Value) -> bool {
    let item = if field.list { &property["items"] } else { property };
    let item_fits = match field.shape {
        Scalar::Text | Scalar::Date => allows(item, "string"),
        Scalar::Number => allows(item, "number"),
        Scalar::Integer => allows(item, "integer") || allows(item, "number"),
    };
    item_fits && (!field.list || allows(property, "array"))
}

/// A schema that states no plain type may allow any; validation has the last word.
fn allows(schema: &Value, kind: &str) -> bool {
    match &schema["type"] {
        Value::String(only) => only == kind,
        Value::Array(kinds) => kinds.iter().any(|known| known == kind),
        _ => true,
    }
}
