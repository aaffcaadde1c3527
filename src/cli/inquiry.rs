//! Puts a server's question to the user, field by field.

use serde_json::{Map, Value};

use super::console::Console;
use crate::Inquiry;
use crate::text::spoken;
use crate::text::terminal::visible;

pub(super) async fn put(
    console: &Console,
    Inquiry { server, message, schema }: &Inquiry,
) -> Option<Map<String, Value>> {
    console.say(&format!("\nThe server `{}` asks you: {}", visible(server), visible(message)));
    if !is_yes(&console.line("Answer it? [y/N] ").await?) {
        return None;
    }
    let mut answer = Map::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        let validator = jsonschema::options().offline().should_validate_formats(true).build(field).ok()?;
        loop {
            let line = console.line(&visible(&prompt(name, field))).await?;
            if line.is_empty() && (!is_required || field.get("default").is_some()) {
                break;
            }
            let value = typed(&line, field);
            match validator.validate(&value).map_err(|error| error.to_string()) {
                Ok(()) => break drop(answer.insert(name.clone(), value)),
                Err(cause) => console.say(&format!("That does not fit: {cause}")),
            }
        }
    }
    Some(answer)
}

pub(super) fn is_yes(line: &str) -> bool {
    ["y", "yes"].contains(&&*line.to_lowercase())
}

fn prompt(name: &str, field: &Value) -> String {
    let item = field.get("items").unwrap_or(field);
    let titled = ["oneOf", "anyOf"].into_iter().filter_map(|key| item[key].as_array()).flatten().map(|it| &it["const"]);
    let options: Vec<_> = item["enum"].as_array().into_iter().flatten().chain(titled).map(spoken).collect();
    let options = if field["type"] == "boolean" { "y, n".into() } else { options.join(", ") };
    let about = [field["description"].as_str().unwrap_or_default(), &options];
    let about: String = about.iter().filter(|it| !it.is_empty()).map(|it| format!(" ({it})")).collect();
    let default = field.get("default").map(|value| format!(" [{}]", spoken(value))).unwrap_or_default();
    format!("  {}{about}{default}: ", field["title"].as_str().unwrap_or(name))
}

/// What cannot be read as its type stays text, which the schema then refuses.
fn typed(line: &str, field: &Value) -> Value {
    match field["type"].as_str() {
        Some("boolean") if is_yes(line) || line == "true" => true.into(),
        Some("boolean") if ["n", "no", "false"].contains(&&*line.to_lowercase()) => false.into(),
        Some("number" | "integer") => line.parse().map_or_else(|_| line.into(), Value::Number),
        Some("array") => line.split(',').map(str::trim).collect(),
        _ => line.into(),
    }
}
