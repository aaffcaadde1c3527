//! The calls that a case names, and whether a run made them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::case::Case;
use super::values::Table;
use crate::text::shorten;
use crate::tools::{Call, json};
use crate::{Held, Person};

const QUOTED_BYTES: usize = 300;
/// The most calls that a fault names beside the one that is missing.
const MOST_NAMED: usize = 3;

/// A tool as `SERVER.TOOL`, alone or with some of its arguments.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "write a call as \"SERVER.TOOL\", or as { tool = \"SERVER.TOOL\", arguments = { NAME = VALUE } }")]
pub(super) enum Wanted {
    Any(String),
    With {
        tool: String,
        /// The call has at least these.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        arguments: Option<Table>,
    },
}

/// A call that a run made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Executed {
    pub(super) action: String,
    #[serde(default)]
    pub(super) arguments: Map<String, Value>,
    pub(super) ok: bool,
    /// False if the server died or timed out.
    pub(super) from_tool: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(default)]
    pub(super) is_write: bool,
    /// Its turn of the conversation, from 0.
    #[serde(default)]
    pub(super) turn: usize,
}

impl Wanted {
    pub(super) fn exactly(Call { action, arguments }: &Call) -> Self {
        Self::With { tool: action.clone(), arguments: Some(Table(arguments.clone())) }
    }

    pub(super) fn tool(&self) -> &str {
        let (Self::Any(tool) | Self::With { tool, .. }) = self;
        tool
    }

    pub(super) fn arguments(&self) -> Option<&Map<String, Value>> {
        match self {
            Self::With { arguments: Some(Table(arguments)), .. } => Some(arguments),
            _ => None,
        }
    }

    fn fits(&self, action: &str, arguments: &Map<String, Value>) -> bool {
        self.tool() == action && self.arguments().is_none_or(|stated| json::states(stated, arguments))
    }

    fn is(&self, call: &Executed) -> bool {
        self.fits(&call.action, &call.arguments)
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.arguments() {
            Some(arguments) => Call { action: self.tool().to_owned(), arguments: arguments.clone() }.fmt(f),
            None => f.write_str(self.tool()),
        }
    }
}

impl fmt::Display for Executed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let call = Call { action: self.action.clone(), arguments: self.arguments.clone() };
        f.write_str(&shorten(&call.to_string(), QUOTED_BYTES))
    }
}

/// What is wrong with the calls that were `made` in one turn.
pub(super) fn faults(
    Case { calls: wanted, forbidden_calls: forbidden, consents, .. }: &Case,
    made: &[&Executed],
) -> Vec<String> {
    let (mut faults, mut is_named, mut from) = (Vec::new(), vec![false; made.len()], 0);
    // The calls of a set come in whatever order a query gave.
    for group in wanted.chunk_by(|a, b| a.tool() == b.tool()) {
        let (mut group, mut next): (Vec<_>, _) = (group.iter().collect(), from);
        group.sort_by_key(|one| std::cmp::Reverse(one.arguments().map_or(0, Map::len)));
        for one in group {
            match (from..made.len()).find(|at| !is_named[*at] && made[*at].ok && one.is(made[*at])) {
                Some(at) => (is_named[at], next) = (true, next.max(at + 1)),
                None => faults.push(why_missing(one, made)),
            }
        }
        from = next;
    }
    // Whoever says which ticket is to be closed means no other.
    let states_a_write =
        |one: &Wanted| one.arguments().is_some() && made.iter().any(|it| it.is_write && it.action == one.tool());
    let is_stated = wanted.iter().any(states_a_write);
    if is_stated || consents.iter().flatten().any(states_a_write) {
        let is_granted = |call: &Executed| !is_stated && consents.iter().flatten().any(|one| one.is(call));
        let is_explained = |call: &Executed| is_granted(call) || (!call.ok && wanted.iter().any(|one| one.is(call)));
        let others =
            made.iter().zip(is_named).filter(|(call, is_named)| call.is_write && !is_named && !is_explained(call));
        faults.extend(others.map(|(call, _)| format!("it wrote {call}, which the case does not name")));
    }
    for one in forbidden {
        faults.extend(made.iter().find(|call| one.is(call)).map(|_| format!("{one} was called")));
    }
    faults
}

fn why_missing(wanted: &Wanted, made: &[&Executed]) -> String {
    let fitting: Vec<_> = made.iter().filter(|call| wanted.is(call)).collect();
    let reads: Vec<_> = made.iter().filter(|call| !call.is_write && call.action == wanted.tool()).collect();
    match fitting.last() {
        Some(_) if fitting.iter().any(|call| call.ok) => format!("{wanted} was not called in its turn"),
        Some(failed) => format!("{wanted} was called and failed: {}", failed.error.as_deref().unwrap_or_default()),
        None if reads.is_empty() => format!("{wanted} was not called"),
        None => {
            let others: Vec<_> = reads.iter().take(MOST_NAMED).map(ToString::to_string).collect();
            format!("{wanted} was not called, but {} was", others.join(" and "))
        }
    }
}

/// The person of one turn. With `None`, nobody is there.
pub(super) struct Consents(pub(super) Option<Vec<Wanted>>);

#[async_trait::async_trait]
impl Person for Consents {
    async fn consents(&self, held: &Held) -> Option<bool> {
        let granted = self.0.as_ref()?;
        let is_granted = |arguments: &Map<_, _>| granted.iter().any(|one| one.fits(held.action(), arguments));
        Some(match held.set().len() {
            0 => is_granted(held.arguments()),
            _ => held.set().all(|(_, arguments)| is_granted(arguments)),
        })
    }
}
