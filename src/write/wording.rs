//! Puts the fields of an assignment into words.

use super::pack::Shapes;
use super::{Field, Shape};
use crate::text::{fill, indent};

pub(crate) struct Wording<'a> {
    /// The template for one field of a record.
    pub(crate) line: &'a str,
    pub(crate) shapes: &'a Shapes,
}

impl Wording<'_> {
    pub(crate) fn lines<'a>(&self, fields: impl IntoIterator<Item = &'a Field>) -> String {
        fields.into_iter().map(|field| self.describe(self.line, field)).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn describe(&self, template: &str, field: &Field) -> String {
        let shapes = self.shapes;
        let item = match field.shape {
            _ if !field.among.is_empty() => {
                let values: Vec<_> = field.among.iter().map(ToString::to_string).collect();
                &fill(&shapes.among, &[("values", &values.join(", "))])
            }
            Shape::Text | Shape::Keywords => &shapes.text,
            Shape::Formula => &shapes.formula,
            Shape::Sql => &shapes.sql,
            Shape::Url => &shapes.url,
            Shape::Number => &shapes.number,
            Shape::Integer => &shapes.integer,
            Shape::Date => &shapes.date,
            Shape::Boolean => &shapes.boolean,
            Shape::Record => &indent(&fill(&shapes.record, &[("fields", &self.lines(field.fields.values()))])),
            Shape::Json => &shapes.json,
        };
        let shape = fill(if field.list { &shapes.list } else { "{item}" }, &[("item", item)]);
        let shape = fill(if field.optional { &shapes.optional } else { "{item}" }, &[("item", &shape)]);
        let values = [("label", &*field.label), ("assignment", &field.assignment), ("shape", &shape)];
        fill(template, &values)
    }
}
