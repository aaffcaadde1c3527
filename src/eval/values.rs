//! The values of a suite, in the forms in which people write them.

use bigdecimal::BigDecimal;
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Map;
use toml::Value;

use crate::text::dates;

/// One value, or a list of them.
#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
#[expect(dead_code, reason = "it only describes what `several` reads")]
pub(super) enum Several<T> {
    One(T),
    Many(Vec<T>),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, extend("type" = ["number", "string"]))]
pub(super) struct Number(#[schemars(with = "String")] pub(super) BigDecimal);

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from)]
pub(super) struct Date(#[schemars(with = "String")] pub(super) NaiveDate);

/// A table, or a JSON record in a string where TOML cannot hold it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, extend("type" = ["object", "string"]))]
pub(super) struct Table(pub(super) Map<String, serde_json::Value>);

impl TryFrom<Value> for Number {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let written = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        let number = written.parse().ok().filter(|n: &BigDecimal| n.fractional_digit_count().abs() <= 1_000);
        number.map(Self).ok_or("write a number with a decimal point and no unit, as in 1234.50")
    }
}

impl TryFrom<Value> for Date {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        // Through serde, a TOML date arrives as a table that holds its text.
        let date = match dates::find(&value.to_string()).as_slice() {
            [only] if only.other_reading.is_none() => only.day.date(),
            _ => None,
        };
        date.map(Self).ok_or("write a whole date that has one reading, as in 2031-04-23")
    }
}

impl TryFrom<Value> for Table {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let record = match as_json(value) {
            serde_json::Value::String(text) => serde_json::from_str(&text).ok(),
            serde_json::Value::Object(record) => Some(record),
            _ => None,
        };
        record.map(Self).ok_or("write a table, as in { id = \"T-1\" }")
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = serde_json::Value::Object(self.0.clone());
        let faithful = Value::try_from(&json).ok().filter(|table| as_json(table.clone()) == json);
        faithful.unwrap_or_else(|| json.to_string().into()).serialize(serializer)
    }
}

/// A date that was written without quotes becomes its text.
pub(crate) fn as_json(value: Value) -> serde_json::Value {
    match value {
        Value::Datetime(date) => date.to_string().into(),
        Value::Array(items) => items.into_iter().map(as_json).collect(),
        Value::Table(table) => table.into_iter().map(|(key, value)| (key, as_json(value))).collect(),
        other => serde_json::json!(other),
    }
}

pub(super) fn several<'de, D: Deserializer<'de>, T: DeserializeOwned>(given: D) -> Result<Vec<T>, D::Error> {
    let values = match Value::deserialize(given)? {
        Value::Array(values) => values,
        value => vec![value],
    };
    values.into_iter().map(|value| T::deserialize(value).map_err(|error| D::Error::custom(error.message()))).collect()
}
