//! The narrowest settings that would have let a held call pass.

use serde::Serialize;

use super::origin::Leaf;
use super::rules::{self, Facts, ValueRule};
use crate::catalog::LIST_QUERY;

/// A set that needs more rules than this has nothing in common that a rule could name.
pub(super) const MAX_RULES: usize = 6;

/// Lines to add to a settings file.
#[derive(Default, Serialize)]
pub(super) struct Settings {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) allow: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) rule: Vec<ValueRule>,
}

impl Settings {
    /// Adds a rule for a value that is not the user's, if there is a kind for it.
    pub(super) fn rule_for(&mut self, key: &str, leaf: &Leaf<'_>, facts: &Facts<'_>) -> Option<()> {
        let mut rule = ValueRule::new(key, leaf.path());
        let text = leaf.value.as_str().unwrap_or_default();
        let is_fraction = leaf.value.as_number().is_some_and(|number| number.is_f64());
        let read = facts.fields.holding(&leaf.value).find(|(read, _)| read.action != LIST_QUERY && !is_fraction);
        if let Some((read, field)) = read {
            // TOML has no null.
            rule.with =
                read.arguments.iter().filter(|(_, it)| !it.is_null()).map(|(a, b)| (a.clone(), b.clone())).collect();
            (rule.from, rule.field) = (Some(read.action.clone()), field.to_owned());
        } else if leaf.value.is_number() {
            let earlier = facts.spent.iter().filter(|it| it.action == key && it.argument == rule.argument);
            let total = earlier.fold(rules::amount(&leaf.value)?, |total, it| total + &it.amount);
            self.rule.retain(|known| known.up_to.is_none() || known.argument != rule.argument);
            rule.up_to = total.to_string().parse().ok();
        } else if rules::day(text).is_some_and(|day| facts.words.names_day(day)) {
            rule.days = true;
        } else if let Some((folder, _)) = text
            .rsplit_once('/')
            .filter(|_| !text.contains([':', '\n']) && (text.starts_with('/') || !text.contains(' ')))
        {
            rule.under = Some(folder.to_owned());
        } else if text.trim().contains(char::is_whitespace) {
            rule.prose = true;
        } else {
            rule.matches = Some(text.to_owned()).filter(|text| !text.contains('*'));
        }
        (rule.check().is_ok() && !self.rule.contains(&rule)).then(|| self.rule.push(rule))
    }
}
