//! Whose each value is. A result never makes one the user's.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use bigdecimal::BigDecimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::catalog::{Action, Candidates, Risk, Slot};
use crate::text::quoted;
use crate::tools::Call;
use crate::write::{Field, Shape};

const OPENING: &str = "\"'`([{<“‘„«¿¡*「『";
const CLOSING: &str = "\"'`)]}>”’“».,;:!?…*」』";
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '#'];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Origin {
    /// It stands in the request, the settings or the recipe.
    User,
    Outside,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::User { "yours" } else { "OUTSIDE" })
    }
}

/// One text, number or other smallest part of an argument.
#[derive(Clone)]
pub(super) struct Leaf<'a> {
    pub(super) argument: &'a str,
    pub(super) value: Cow<'a, Value>,
    pub(super) origin: Origin,
    pub(super) is_fixed: bool,
    /// Whether it is one of a few values that the recipe or the schema lists.
    pub(super) is_listed: bool,
    pub(super) is_free: bool,
    pub(super) is_url: bool,
}

pub(super) struct UserWords {
    request: String,
    quoted: Vec<Range<usize>>,
    numbers: BTreeSet<BigDecimal>,
}

impl UserWords {
    pub(super) fn new(request: &str) -> Self {
        let tokens = request
            .split_whitespace()
            .map(|token| token.split_once('=').filter(|it| is_name(it.0)).map_or(token, |it| it.1));
        Self { request: request.to_owned(), quoted: quoted(request), numbers: tokens.filter_map(number).collect() }
    }

    pub(super) fn hear(&mut self, reply: &str) {
        let (Self { quoted, numbers, .. }, start) = (Self::new(reply), self.request.len() + 1);
        self.request.extend(["\n", reply]);
        self.quoted.extend(quoted.into_iter().map(|span| start + span.start..start + span.end));
        self.numbers.extend(numbers);
    }

    /// Whether `text` stands in the request as whole tokens. A part of an address, a path, a number
    /// or a quotation is not the user's, and neither is another letter case.
    pub(super) fn contains(&self, text: &str) -> bool {
        let request = &self.request;
        let stands_at = |start: usize| {
            let end = start + text.len();
            let before = &request[..start];
            let before = before.strip_suffix(['#', '@']).unwrap_or(before).trim_end_matches(|c| OPENING.contains(c));
            let after = &request[end..];
            let after = after.strip_prefix("'s").or(after.strip_prefix("’s")).unwrap_or(after);
            let is_in_list =
                |rest: Option<&str>, edge: Option<char>| rest.is_some() && !edge.is_some_and(char::is_numeric);
            let (first, last) = (text.chars().next(), text.chars().next_back());
            let is_assigned =
                before.strip_suffix('=').and_then(|it| it.rsplit(char::is_whitespace).next()).is_some_and(is_name);
            let begins = divides(before.chars().next_back(), first)
                || is_assigned
                || is_in_list(before.strip_suffix([',', ';']), first);
            let ends = divides(after.trim_start_matches(|c| CLOSING.contains(c)).chars().next(), last)
                || is_in_list(after.strip_prefix([',', ';']), last);
            let is_fragment = |span: &Range<usize>| span.start <= start && end <= span.end && span.len() > text.len();
            begins && ends && !self.quoted.iter().any(is_fragment)
        };
        let is_quoted = self.quoted.iter().any(|span| request[span.clone()] == *text);
        !text.trim().is_empty() && (is_quoted || request.match_indices(text).any(|(at, _)| stands_at(at)))
    }

    /// The same for a URL, which people type without its scheme or its last slash.
    pub(super) fn contains_link(&self, link: &str) -> bool {
        let bare = link.strip_prefix("https://").or(link.strip_prefix("http://")).unwrap_or(link);
        let is_host = bare.split('/').next().is_some_and(|host| host.contains(['.', ':']));
        let spellings = [link].into_iter().chain(is_host.then_some(bare));
        spellings.flat_map(|it| [it, it.strip_suffix('/').unwrap_or(it)]).any(|spelling| self.contains(spelling))
    }

    pub(super) fn leaves<'a>(&self, action: &Action, call: &'a Call) -> Vec<Leaf<'a>> {
        let mut leaves = Vec::new();
        for (argument, value) in &call.arguments {
            let slot = action.recipe.slots.get(argument);
            let from = action.recipe.choices().find(|(name, _)| *name == argument).map(|(_, choice)| choice.from);
            let leaf = Leaf {
                argument,
                value: Cow::Borrowed(value),
                origin: Origin::Outside,
                is_fixed: matches!(slot, Some(Slot::Fixed { value: fixed }) if fixed == value),
                is_listed: action.parameters.get(argument).is_some_and(|known| {
                    // To a destructive tool, null may mean "all".
                    let is_left_out = value.is_null() && known.nullable && action.recipe.risk != Risk::Destructive;
                    is_left_out || known.closed_set().contains(value)
                }),
                is_free: false,
                is_url: from == Some(Candidates::Urls),
            };
            self.split(leaf, value, slot.and_then(Slot::field), &action.folders, &mut leaves);
        }
        leaves
    }

    /// `whole` is what holds for the value that `value` is a part of.
    fn split<'a>(
        &self,
        mut whole: Leaf<'a>,
        value: &'a Value,
        field: Option<&Field>,
        folders: &[String],
        leaves: &mut Vec<Leaf<'a>>,
    ) {
        whole.is_free |= field.is_some_and(|field| field.free);
        whole.is_url |= field.is_some_and(|field| field.shape == Shape::Url);
        whole.is_listed |= value.is_boolean() || field.is_some_and(|field| field.among.contains(value));
        let mut keep = |leaf: Leaf<'a>| {
            let is_users = match &*leaf.value {
                _ if leaf.is_fixed || leaf.is_listed => true,
                Value::String(text) => self.contains(text) || folders.contains(text),
                Value::Number(number) => number.to_string().parse().is_ok_and(|n| self.numbers.contains(&n)),
                // An empty list may mean "all", and nobody typed it.
                _ => false,
            };
            leaves.push(Leaf { origin: if is_users { Origin::User } else { Origin::Outside }, ..leaf });
        };
        match value {
            Value::Array(items) if !items.is_empty() => {
                items.iter().for_each(|item| self.split(whole.clone(), item, field, folders, leaves));
            }
            Value::Object(parts) if !parts.is_empty() => {
                let part = |key: &String| field.and_then(|field| field.fields.get(key));
                let unknown = parts.keys().filter(|key| part(key).is_none());
                unknown.for_each(|key| keep(Leaf { value: Cow::Owned(key.as_str().into()), ..whole.clone() }));
                parts.iter().for_each(|(key, value)| self.split(whole.clone(), value, part(key), folders, leaves));
            }
            _ => keep(Leaf { value: Cow::Borrowed(value), ..whole }),
        }
    }
}

/// Whether `neighbour` ends a token whose outermost character is `edge`.
fn divides(neighbour: Option<char>, edge: Option<char>) -> bool {
    // Chinese and Japanese put no space around a Latin word.
    let is_unspaced = |c: char| c >= '\u{3000}' && edge.is_some_and(|edge| edge.is_ascii_alphanumeric());
    neighbour.is_none_or(|c| c.is_whitespace() || is_unspaced(c))
}

/// Whether a word could be the name in `name=value`.
fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

/// The number that a whole token is, apart from its punctuation and its currency.
fn number(token: &str) -> Option<BigDecimal> {
    let bare = token.trim_start_matches(|c| OPENING.contains(c)).trim_end_matches(|c| CLOSING.contains(c));
    let bare = bare.trim_matches(CURRENCIES).trim_end_matches('%');
    let (whole, fraction) = bare.split_once('.').unwrap_or((bare, ""));
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3) && !whole.starts_with("0,");
    let is_plain = bare.bytes().all(|byte| b"0123456789.,-".contains(&byte)) && !fraction.contains(',');
    (is_grouped && is_plain).then(|| bare.replace(',', "").parse().ok())?
}
