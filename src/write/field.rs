//! One value for the writer to write, as a recipe describes it.

use std::ops::Not;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const CONVERSION_FACTORS: [u32; 8] = [1, 7, 12, 24, 52, 60, 100, 365];

/// One value to write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Field {
    /// Its key in a record.
    pub label: String,
    /// What it is, in words.
    pub assignment: String,
    /// Its form.
    pub shape: Shape,
    /// Whether the value is a list of that shape.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub list: bool,
    /// The only values that it may take, if they are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub among: Vec<Value>,
    /// Whether the argument is left out when nobody gave it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub optional: bool,
    /// Whether it is sent as null then.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub nullable: bool,
    /// Whether an unattended write may carry words here that are not the user's.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub free: bool,
    /// Whether its numbers or dates must come from the request or the material.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub grounded: bool,
    /// The numbers that count as grounded although no one stated them.
    #[serde(default = "conversion_factors", skip_serializing_if = "are_conversion_factors")]
    pub constants: Vec<u32>,
    /// An earlier argument without which this one is left out. `{that argument}` in the assignment stands for its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<String>,
    /// The value that this earlier argument must have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_value: Option<String>,
    /// Whether it differs from place to place, so that it is not left out unasked where the request names one.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub local: bool,
    /// What is sent when nobody gave it, in place of the server's own default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// What code puts after a text or a date before it is sent, such as a time of day.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub suffix: String,
    /// Whether an empty item is left out of its list. Otherwise the whole list counts as missing.
    #[serde(skip)]
    pub(crate) skips_gaps: bool,
    /// The parts of a record, by their keys.
    #[serde(default, rename = "field", skip_serializing_if = "IndexMap::is_empty")]
    pub fields: IndexMap<String, Field>,
}

/// The form of a written value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// Any text.
    Text,
    /// Text that the writer makes from the request, so it is never missing.
    Keywords,
    /// Arithmetic on figures that were observed.
    Formula,
    /// One `SELECT`. If it is grounded, so is each literal that could reach its result.
    Sql,
    /// An address.
    Url,
    /// Any number.
    Number,
    /// A whole number.
    Integer,
    /// A day, as YYYY-MM-DD.
    Date,
    /// True or false.
    Boolean,
    /// A record of the field's own `fields`.
    Record,
    /// Any value, for a schema that does not say more.
    Json,
}

impl Field {
    /// A required value.
    pub fn new(label: impl Into<String>, assignment: impl Into<String>, shape: Shape) -> Self {
        Self {
            label: label.into(),
            assignment: assignment.into(),
            shape,
            list: false,
            among: Vec::new(),
            optional: false,
            nullable: false,
            free: false,
            grounded: false,
            constants: conversion_factors(),
            needs: None,
            needs_value: None,
            local: false,
            default: None,
            suffix: String::new(),
            skips_gaps: false,
            fields: IndexMap::new(),
        }
    }

    /// Whether the writer may reply that nobody gave it. An operand has its own check instead.
    pub fn may_be_missing(&self) -> bool {
        self.optional || self.nullable || !(self.grounded || self.shape == Shape::Keywords)
    }

    /// Whether its value is made of observed facts, and so can be no more current than they are.
    pub(crate) fn takes_facts(&self) -> bool {
        self.grounded && self.shape != Shape::Sql
    }

    /// This field and, at any depth, its parts.
    pub(crate) fn with_parts(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.fields.values().flat_map(Self::with_parts)).collect()
    }

    #[cfg(test)]
    pub(crate) fn sample(label: &str, shape: Shape, list: bool) -> Self {
        Self { list, grounded: true, ..Self::new(label, "", shape) }
    }
}

impl Shape {
    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Keywords | Self::Formula | Self::Sql | Self::Url | Self::Date)
    }
}

fn conversion_factors() -> Vec<u32> {
    CONVERSION_FACTORS.into()
}

fn are_conversion_factors(constants: &[u32]) -> bool {
    constants == CONVERSION_FACTORS
}
