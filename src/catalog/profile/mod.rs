//! The embedded model's prompts and figures, in three layers: the prompts for any model, the figures that were
//! measured on its family, and the `[embedded]` table of the user's pack.

pub(crate) mod decider;
pub(crate) mod writer;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::decider::DeciderProfile;
use self::writer::WriterProfile;
use super::{merged, parse};

const ANY: (&str, &str) = ("any", include_str!("../../../catalog/models/any.toml"));
/// By the architecture that a model's file names.
const FAMILIES: [(&str, &str); 1] = [("smollm3", include_str!("../../../catalog/models/smollm3.toml"))];

/// A worked example.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Example {
    pub(crate) given: String,
    pub(crate) reply: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Profile {
    #[cfg_attr(not(feature = "local"), allow(dead_code))]
    pub(crate) name: &'static str,
    text: &'static str,
}

impl Profile {
    /// A family without figures of its own gets none, since one model's leanings say nothing of another's.
    pub(crate) fn of(architecture: &str) -> Self {
        let (name, text) = FAMILIES.into_iter().find(|(name, _)| *name == architecture).unwrap_or(ANY);
        Self { name, text }
    }

    pub(crate) fn decider(self, own: &Value) -> Result<DeciderProfile, String> {
        let profile: DeciderProfile = self.part("decider", own)?;
        if profile.temperature > 0.0 { Ok(profile) } else { Err("`temperature` must be above 0".into()) }
    }

    pub(crate) fn writer(self, own: &Value) -> Result<WriterProfile, String> {
        self.part("writer", own)
    }

    fn part<T: DeserializeOwned>(self, role: &str, own: &Value) -> Result<T, String> {
        let (any, family): (Value, Value) = (parse(ANY.1)?, parse(self.text)?);
        merged(&[&any[role], &family[role], own])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn another_family_gets_the_prompts_and_none_of_the_figures() {
        let [own, other] = ["smollm3", "granite"].map(|family| Profile::of(family).decider(&Value::Null).unwrap());
        assert!(own.stated.prior > other.stated.prior && !own.general.opening.checks.is_empty());
        assert_eq!(own.working.examples, other.working.examples);
        let general = &other.general;
        for brief in [&other.opening, &other.working, &other.approval, &general.opening, &general.approval] {
            assert!(brief.priors.is_empty() && brief.checks.is_empty());
            assert_eq!((brief.echo, brief.temperature), (None, None));
        }
        assert_eq!((other.temperature, general.write_prior), (1.0, 1.0));
        assert!(Profile::of("granite").writer(&Value::Null).unwrap().leanings.is_none());
    }

    #[test]
    fn a_users_table_lies_over_both() {
        let own = json!({ "approval": { "priors": { "reject": 2.0 } } });
        assert_eq!(Profile::of("smollm3").decider(&own).unwrap().approval.priors.len(), 2);
        assert!(Profile::of("any").decider(&json!({ "temprature": 1.0 })).unwrap_err().contains("temprature"));
    }
}
