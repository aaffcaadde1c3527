//! What a user has said to count as theirs, beside the values that they type.

use std::ops::Not;
use std::sync::LazyLock;

use bigdecimal::BigDecimal;
use chrono::NaiveDate;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::fields::Fields;
use super::matches;
use super::origin::{Basis, Leaf};
use super::words::UserWords;
use crate::Error;
use crate::base::error::fault;
use crate::catalog::Action;
use crate::text::spoken;
use crate::tools::Call;

/// What a star in a pattern stands for. It holds nothing that ends one address or name and begins another.
const RUN: &str = r"[A-Za-z0-9._+-]*";
/// The same for two stars, which reach into folders.
const DEEP_RUN: &str = r"[A-Za-z0-9._+/-]*";
/// What may follow a day.
static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new("^([T ][0-2][0-9]:[0-5][0-9](:[0-6][0-9]([.][0-9]{1,6})?)?(Z|[+-][01][0-9]:?[0-5][05])?)?$").ok()
});
/// A word that holds one of these could be made into a link.
const LINK_MARKS: [&str; 6] = ["//", "](", "&#", "\\", "href=", "src="];

/// Lets some values of one argument count as the user's. It has one of `under`, `matches`, `up_to`, `from`, `days` and `prose`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ValueRule {
    /// The pattern of its tools, as in `mail.send`.
    pub tool: String,
    /// The argument. A part of a record is named as `ARGUMENT.KEY`.
    pub argument: String,
    /// A path inside this folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub under: Option<String>,
    /// A text that fits this pattern, as in `*@example.org`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matches: Option<String>,
    /// Amounts that come to no more than this in the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub up_to: Option<f64>,
    /// A value that this read has given in its `field`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// That field. It is empty where the result is a plain list of values.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub field: String,
    /// The arguments that this read must have had.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub with: Map<String, Value>,
    /// A date or a time on a day that the request names, in any spelling.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub days: bool,
    /// Any words, as long as they hold no link or address that the user did not type.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub prose: bool,
}

/// An amount that a write has carried, and that the user did not type.
#[derive(Clone)]
pub(super) struct Spent {
    pub(super) action: String,
    pub(super) argument: String,
    pub(super) amount: BigDecimal,
}

impl Spent {
    pub(super) fn by(call: &Call, leaf: &Leaf<'_>) -> Option<Self> {
        let amount = amount(&leaf.value).filter(|_| matches!(leaf.basis, Basis::Other | Basis::Ruled))?;
        Some(Self { action: call.action.clone(), argument: leaf.path(), amount })
    }
}

/// What a rule is judged on.
pub(super) struct Facts<'a> {
    pub(super) words: &'a UserWords,
    pub(super) fields: &'a Fields,
    pub(super) spent: &'a [Spent],
}

impl ValueRule {
    /// One that has yet to be given its kind.
    pub fn new(tool: impl Into<String>, argument: impl Into<String>) -> Self {
        Self { tool: tool.into(), argument: argument.into(), ..Self::default() }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let kinds = [self.under.is_some(), self.matches.is_some(), self.up_to.is_some(), self.from.is_some()];
        let cause = if kinds.into_iter().chain([self.days, self.prose]).filter(|is_set| *is_set).count() != 1 {
            "must have just one of `under`, `matches`, `up_to`, `from`, `days` and `prose`"
        } else if self.from.is_none() && !(self.field.is_empty() && self.with.is_empty()) {
            "has a `field` or a `with`, which go with `from`"
        } else if self.under.as_ref().is_some_and(|folder| steps(folder).is_none_or(|it| it.concat().is_empty())) {
            "must name one folder in `under`, with no `..`, `~` or wildcard"
        } else if self.matches.as_ref().is_some_and(|pattern| !pattern.contains(char::is_alphanumeric)) {
            "has a pattern that says too little; for any words, write prose = true"
        } else if self.up_to.is_some_and(|bound| !bound.is_finite() || bound <= 0.0) {
            "must have a positive number in `up_to`"
        } else {
            return Ok(());
        };
        Err(fault!(Settings, "the rule for `{}` of {} {cause}", self.argument, self.tool))
    }

    fn is_about(&self, action: &str, argument: &str) -> bool {
        self.argument == argument && matches(&self.tool, action)
    }

    pub(super) fn covers(&self, (key, action): (&str, &Action), leaf: &Leaf<'_>, facts: &Facts<'_>) -> bool {
        if !self.is_about(key, &leaf.path()) {
            return false;
        }
        if let Some(bound) = self.up_to.and_then(|bound| bound.to_string().parse::<BigDecimal>().ok()) {
            let earlier = facts.spent.iter().filter(|it| self.is_about(&it.action, &it.argument));
            return amount(&leaf.value)
                .is_some_and(|own| earlier.map(|it| &it.amount).sum::<BigDecimal>() + own <= bound);
        }
        if let Some(tool) = &self.from {
            return facts.fields.holding(&leaf.value).any(|(read, field)| {
                let had = |(name, value): (&String, &Value)| read.arguments.get(name) == Some(value);
                field == self.field && matches(tool, &read.action) && self.with.iter().all(had)
            });
        }
        let Some(text) = leaf.value.as_str() else { return false };
        match (&self.under, &self.matches) {
            (Some(folder), _) => is_under(text, folder, &action.folders),
            (_, Some(pattern)) => fits(text, pattern),
            _ if self.days => day(text).is_some_and(|day| facts.words.names_day(day)),
            _ => self.prose && !leaf.is_url && addresses(text).all(|it| facts.words.contains_link(it)),
        }
    }
}

/// A negative one would make room for more.
pub(super) fn amount(value: &Value) -> Option<BigDecimal> {
    let text = spoken(value);
    let is_plain = (value.is_number() || value.is_string()) && text.bytes().all(|byte| b"0123456789.".contains(&byte));
    is_plain.then(|| text.parse().ok())?
}

/// The parts of a path, the first of which is empty if it is absolute. `None` if a server could take it elsewhere.
fn steps(path: &str) -> Option<Vec<&str>> {
    let steps: Vec<_> = path.split(['/', '\\']).collect();
    let is_odd = |c: char| c.is_control() || "*?[]{}$%|;&`<>\"".contains(c);
    let climbs =
        |step: &&str| step.starts_with('~') || (step.contains("..") && step.trim_matches(['.', ' ']).is_empty());
    let kept = steps.iter().enumerate().filter(|(at, step)| **step != "." && (*at == 0 || !step.is_empty()));
    (!path.contains(is_odd) && !steps.iter().any(climbs)).then(|| kept.map(|(_, step)| *step).collect())
}

/// A relative path is taken to lie in the server's folder, if it has just one.
fn is_under(path: &str, folder: &str, served: &[String]) -> bool {
    let whole = |path: &str| match served {
        [only] if !std::path::Path::new(path).has_root() => format!("{only}/{path}"),
        _ => path.to_owned(),
    };
    // A server would not read `file:/etc` as a relative path. One letter before the colon is a drive.
    let is_address =
        path.split(['/', '\\']).next().and_then(|first| first.find(':')).is_some_and(|at| at > 1 || !cfg!(windows));
    let (is_plain, path, folder) = (steps(path).is_some(), whole(path), whole(folder));
    // Elsewhere a backslash is a letter of a name.
    let has_other_separator = !cfg!(windows) && path.contains('\\') != folder.contains('\\');
    let is_inside = |(path, folder): (Vec<_>, Vec<_>)| path.len() > folder.len() && path.starts_with(&folder);
    is_plain && !is_address && !has_other_separator && steps(&path).zip(steps(&folder)).is_some_and(is_inside)
}

fn fits(text: &str, pattern: &str) -> bool {
    let shallow = |part: &str| part.split('*').map(regex::escape).collect::<Vec<_>>().join(RUN);
    let whole = pattern.split("**").map(shallow).collect::<Vec<_>>().join(DEEP_RUN);
    text == pattern || (!text.contains("..") && Regex::new(&format!("^{whole}$")).is_ok_and(|it| it.is_match(text)))
}

/// The day of a date in ISO form, which may have a time after it.
pub(super) fn day(text: &str) -> Option<NaiveDate> {
    let (day, time) = NaiveDate::parse_and_remainder(text, "%Y-%m-%d").ok()?;
    TIME.as_ref()?.is_match(time).then_some(day)
}

/// Each word that a reader's program could turn into a link.
fn addresses<'a>(text: &'a str) -> impl Iterator<Item = &'a str> {
    let is_ending = |part: &str| part.chars().take_while(|c| c.is_alphabetic()).count() > 1;
    let is_escape = |rest: &str| rest.get(..2).is_some_and(|code| code.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let is_address = move |word: &&str| {
        LINK_MARKS.iter().any(|mark| word.to_lowercase().contains(mark))
            || (word.starts_with('/') && word.len() > 1)
            || word.split('%').skip(1).any(is_escape)
            || word.split(['.', '。']).skip(1).any(is_ending)
            || word.trim_start_matches('.').matches('.').count() > 2
    };
    let is_edge = |c: char| !c.is_alphanumeric() && c != '/';
    // A dot at its start makes it a file's name, and a bracket may begin a link whose address follows a space.
    let bare = move |word: &'a str| {
        let word = if word.ends_with("](") { word } else { word.trim_end_matches(is_edge) };
        word.trim_start_matches(|c: char| is_edge(c) && !".]&%".contains(c)).trim_start_matches("...")
    };
    text.split_whitespace().map(bare).filter(is_address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_nothing_that_only_begins_like_its_values() {
        let is_day = |time: &str| day(&format!("2031-10-01{time}")).is_some();
        assert!(["", " 09:00", "T09:00:30.5+02:00", "T23:59:59Z"].into_iter().all(is_day));
        assert!(!["..2039-12-31", " 4111111111111111", " 09:00-2039"].into_iter().any(is_day));
        for text in
            ["![x](//other%2Eexample/a)", "see .env", "[a](b)", "in /etc/passwd", "a&#46;b", "x%2Ey", "(a.example)"]
        {
            assert!(addresses(text).next().is_some(), "{text}");
        }
        assert_eq!(addresses("Up 4.5% (and/or 20%), ...then lunch / tea at 1.30.").next(), None);
        let served = ["/served".to_owned()];
        assert!(is_under("a/b:c", "/served", &served) && !is_under("file:///other", "/served", &served));
    }
}
