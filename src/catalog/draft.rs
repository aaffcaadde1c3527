//! Drafts a recipe from what a server says about a tool. No model takes part.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::json;

use super::leaks::Names;
use super::schema::{self, Kind, Parameter, Parameters};
use super::{Candidates, Choice, Recipe, Risk, Slot};
use crate::text::{digest, shorten, spoken, words};
use crate::tools::ToolInfo;
use crate::write::{Field, Shape};

const DESCRIPTION_BYTES: usize = 200;
const ASSIGNMENT_BYTES: usize = 400;
const CAPTION_SLOTS: usize = 3;
/// A longer enum is written, and validation has the last word.
const MAX_CANDIDATES: usize = 230;

/// The last word of a parameter's name says what can be picked for it.
const PICKED: [(Candidates, &str); 4] = [
    (Candidates::Urls, "url urls uri uris href link links"),
    (Candidates::Paths, "path file filename filepath dir directory folder"),
    (Candidates::Hashes, "sha hash commit revision rev"),
    (Candidates::Ids, "id uuid guid"),
];

/// The formats that validation enforces and that no shape names.
const FORMS: [(&str, &str); 3] =
    [("date-time", "YYYY-MM-DDThh:mm:ssZ"), ("time", "hh:mm:ssZ"), ("duration", "ISO 8601, such as PT90M")];

pub(crate) fn recipe(server: &str, tool: &ToolInfo, names: &Names) -> Recipe {
    let drafter = Drafter { unnamed: &|text, mark| names.remove(server, text, mark), hidden: &tool.description };
    let parameters = schema::parameters(&tool.schema);
    let fields = drafter.fields(&parameters);
    let shown = fields.iter().filter(|(name, field)| !field.optional && !field.list && !name.contains(['{', '}']));
    let shown = shown.filter(|(_, field)| !field.label.contains(['{', '}'])).take(CAPTION_SLOTS);
    let shown: Vec<_> = shown.map(|(name, field)| format!("{} {{{name}}}", field.label)).collect();
    let risk = match (tool.hints.read_only, tool.hints.destructive) {
        (Some(true), _) => Risk::Read,
        (_, Some(false)) => Risk::Write,
        _ => Risk::Destructive,
    };
    Recipe {
        description: sentences(&tool.description, DESCRIPTION_BYTES).unwrap_or_else(|| words(&tool.name).join(" ")),
        caption: if shown.is_empty() { "Result".into() } else { format!("Result for {}", shown.join(", ")) },
        risk,
        open_world: tool.hints.open_world != Some(false),
        // A tool that does not say where it reads may be a mailbox as well as the web.
        private: tool.hints.open_world.is_none().then_some(true),
        overrides_server: false,
        expires: false,
        errors_are_content: None,
        standing: String::new(),
        step_of: None,
        source: fields.iter().find(|(_, field)| field.shape == Shape::Url && risk == Risk::Read).map(|it| it.0.clone()),
        reviewed: Some(fingerprint(tool)),
        drafted: false,
        outdated: false,
        list: None,
        wait: None,
        each: None,
        slots: fields.into_iter().map(|(name, field)| (name.clone(), slot(&name, &parameters[&name], field))).collect(),
    }
}

/// It changes with anything that a server says about a tool.
pub(crate) fn fingerprint(tool: &ToolInfo) -> String {
    let mut definition = json!(tool);
    definition.sort_all_objects();
    digest(definition.to_string())[..12].to_owned()
}

fn slot(name: &str, parameter: &Parameter, field: Field) -> Slot {
    let values = parameter.closed_set();
    let from = match (&parameter.kind, values.as_slice()) {
        (_, [only]) if parameter.required && !parameter.nullable => return Slot::Fixed { value: only.clone() },
        (_, [_, ..]) => (values.len() <= MAX_CANDIDATES).then_some(Candidates::Schema),
        (Kind::Text, _) => picked(name, parameter),
        (Kind::Integer | Kind::Number | Kind::Any, _) => picked(name, parameter).filter(|it| *it == Candidates::Ids),
        _ => None,
    };
    let Some(from) = from else { return Slot::Written(field) };
    let about = sentences(&parameter.description, ASSIGNMENT_BYTES).unwrap_or_else(|| words(name).join(" "));
    Slot::Choice(Choice {
        question: format!("{name}: {}.", about.trim_end_matches('.')),
        from,
        once: false,
        optional: field.optional,
        nullable: field.nullable,
        folder: false,
        list: String::new(),
        needs: None,
        file: words(name).iter().any(|word| word.starts_with("file")),
        write: (from != Candidates::Schema).then_some(field),
    })
}

fn picked(name: &str, parameter: &Parameter) -> Option<Candidates> {
    let of = |last: &str| PICKED.iter().find(|(_, all)| all.split(' ').any(|word| word == last)).map(|(from, _)| *from);
    of(&parameter.format).or_else(|| of(&words(name).pop()?))
}

/// The fields for values that belong to no tool.
pub(super) fn fields(parameters: &Parameters) -> Vec<Field> {
    Drafter { unnamed: &|text, _| text.to_owned(), hidden: "" }.fields(parameters).into_values().collect()
}

struct Drafter<'a> {
    /// Puts a mark for each name of a tool in a text.
    unnamed: &'a dyn Fn(&str, &str) -> String,
    /// The tool's description.
    hidden: &'a str,
}

impl Drafter<'_> {
    fn fields(&self, parameters: &Parameters) -> IndexMap<String, Field> {
        let (mut fields, mut labels) = (IndexMap::new(), HashSet::new());
        for (name, parameter) in parameters {
            let mut field = self.field(name, parameter);
            while !labels.insert(field.label.clone()) {
                field.label.push('_');
            }
            fields.insert(name.clone(), field);
        }
        fields
    }

    fn field(&self, name: &str, parameter: &Parameter) -> Field {
        let (item, list) = match &parameter.kind {
            Kind::List(item) => (&**item, true),
            _ => (parameter, false),
        };
        let label = (self.unnamed)(name, "value");
        let about = if parameter.description.is_empty() { &item.description } else { &parameter.description };
        let about =
            sentences(about, ASSIGNMENT_BYTES).filter(|about| !about.contains(self.hidden) || self.hidden.is_empty());
        let about = about.unwrap_or_else(|| format!("the {}", words(&label).join(" ")));
        let mut assignment = (self.unnamed)(about.trim_end_matches('.'), "…");
        if let Some((_, form)) = FORMS.iter().find(|(format, _)| item.format == *format) {
            assignment += &format!(" ({form})");
        }
        let mut field = Field { list, optional: !parameter.required, ..Field::new(label, assignment, Shape::Json) };
        field.nullable = parameter.required && parameter.nullable;
        field.shape = match &item.kind {
            Kind::Text if item.format == "date" => Shape::Date,
            Kind::Text if picked(name, item) == Some(Candidates::Urls) => Shape::Url,
            Kind::Text => Shape::Text,
            Kind::Number => Shape::Number,
            Kind::Integer => Shape::Integer,
            Kind::Boolean => Shape::Boolean,
            // TOML has no null, which a listed record could hold.
            Kind::Among(values) if values.iter().all(|value| !value.is_object() && !value.is_array()) => {
                field.among = if values.len() <= MAX_CANDIDATES { values.clone() } else { Vec::new() };
                if values.iter().all(|value| *value == spoken(value)) { Shape::Text } else { Shape::Json }
            }
            Kind::Record(parts) if !parts.is_empty() => {
                field.fields = self.fields(parts);
                Shape::Record
            }
            _ => Shape::Json,
        };
        field
    }
}

/// The whole sentences that fit in `bytes`, on one line.
fn sentences(text: &str, bytes: usize) -> Option<String> {
    let line = text.split_whitespace().take(bytes).collect::<Vec<_>>().join(" ");
    let end = line[..line.floor_char_boundary(bytes)].rfind(". ").filter(|_| line.len() > bytes);
    Some(end.map_or_else(|| shorten(&line, bytes), |end| line[..=end].to_owned())).filter(|line| !line.is_empty())
}
