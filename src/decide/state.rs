//! Reads the state for a user's own questions, so that the decider sees all that it says.

use std::collections::HashSet;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// A double holds this many digits exactly.
const EXACT_DIGITS: usize = 15;

/// A JSON record or list, or else text. JSON with a number that parsing would round stays text too.
pub(crate) fn read(text: &str) -> Result<Value, String> {
    let parsed = serde_json::from_str(text).ok().filter(|value: &Value| value.is_object() || value.is_array());
    let Some(value) = parsed else { return Ok(text.trim().into()) };
    serde_json::from_str::<UniqueKeys>(text).map_err(|error| error.to_string())?;
    let again = value.to_string();
    let mut long = text.split(|c: char| !c.is_ascii_digit() && c != '.').filter(|digits| digits.len() > EXACT_DIGITS);
    Ok(if long.all(|digits| again.contains(digits)) { value } else { text.trim().into() })
}

/// Readers disagree on which of two values under one key counts, so a gate could judge one while the other runs.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some((key, Self)) = entries.next_entry::<String, Self>()? {
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format!("the state has the key {key:?} twice; remove one")));
            }
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }
}
