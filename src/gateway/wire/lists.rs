//! A request's tool lists: where each definition stands, and how to leave some out.

use std::borrow::Cow;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use lru::LruCache;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Text, offset, text};
use crate::base::lock::locked;
use crate::route::Tool;
use crate::route::turn::Catalogue;

const CACHED_LISTS: NonZeroUsize = NonZeroUsize::MIN.saturating_add(15);
const MAX_CACHED_BYTES: usize = 1 << 20;
const MAX_TOOLS: usize = 10_000;
const DECLARATIONS: [&str; 2] = ["functionDeclarations", "function_declarations"];

pub(in super::super) struct Lists {
    pub(in super::super) catalogue: Arc<Catalogue>,
    /// Whether the provider itself searches deferred tools for its model, so that one can always be found.
    pub(in super::super) can_defer: bool,
    /// One for each tool of the catalogue.
    definitions: Vec<Definition>,
    /// Each list's length in bytes, and its entries.
    lists: Vec<(usize, Vec<Entry>)>,
}

/// Every span counts from the start of its list.
struct Definition {
    span: Range<usize>,
    /// The value of its `cache_control`, unless that is null.
    marker: Option<String>,
    /// Where a null stands in its place.
    null_marker: Option<Range<usize>>,
}

impl Definition {
    /// Its text in `list` as that of a deferred tool, which may carry no cache marker.
    fn deferred(&self, list: &str) -> String {
        let text = &list[self.span.clone()];
        let fields: IndexMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
        let others = fields.iter().filter(|(key, _)| !["cache_control", "defer_loading"].contains(&key.as_str()));
        let others: String = others.map(|(key, value)| format!("{}:{value},", serde_json::json!(key))).collect();
        format!("{{{others}\"defer_loading\":true}}")
    }

    /// Its text in `list`, with `marker` as its `cache_control`.
    fn marked(&self, list: &str, marker: &str) -> String {
        let Range { start, end } = self.span;
        match &self.null_marker {
            Some(null) => format!("{}{marker}{}", &list[start..null.start], &list[null.end..end]),
            None => format!("{},\"cache_control\":{marker}}}", &list[start..end - 1]),
        }
    }
}

enum Entry {
    Tool(usize),
    /// Gemini's, whose tools stand in an `inner` list. One that has nothing else goes when its tools do.
    Group {
        span: Range<usize>,
        inner: Range<usize>,
        tools: Range<usize>,
        has_more: bool,
    },
}

#[derive(Deserialize, Default)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Fields<'a> {
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    #[serde(alias = "server_label")]
    name: Option<Text<'a>>,
    #[serde(alias = "server_description")]
    description: Option<Text<'a>>,
    #[serde(alias = "custom")]
    function: Option<Box<Fields<'a>>>,
    tools: Vec<Fields<'a>>,
    defer_loading: Option<bool>,
    execution: Option<Text<'a>>,
}

/// Anthropic's and OpenAI's own. A client's search knows only the tools that the client has deferred.
fn is_hosted_search(definition: &RawValue) -> bool {
    let fields: Fields<'_> = serde_json::from_str(definition.get()).unwrap_or_default();
    text(&fields.kind).starts_with("tool_search") && text(&fields.execution) != "client"
}

/// A definition in any protocol's shape. One of an unknown kind, such as a provider's own search, always stays.
pub(in super::super) fn described(definition: &RawValue) -> Tool {
    let outer: Fields<'_> = serde_json::from_str(definition.get()).unwrap_or_default();
    let inner = outer.function.as_deref().unwrap_or(&outer);
    let mut tool = Tool::new(text(&inner.name), text(&inner.description));
    tool.members = outer.tools.iter().map(|member| text(&member.name).to_owned()).collect();
    tool.stays |= !["", "function", "custom", "namespace", "mcp"].contains(&text(&outer.kind));
    let is_deferred = |fields: &Fields<'_>| fields.defer_loading == Some(true);
    let holds_deferred = !outer.tools.is_empty() && outer.tools.iter().all(is_deferred);
    if is_deferred(&outer) || is_deferred(inner) || holds_deferred { tool.deferred() } else { tool }
}

/// A harness sends the same lists with every request, and they are most of its bytes.
pub(in super::super) struct ListsCache(Mutex<LruCache<String, Arc<Lists>, RandomState>>);

impl Default for ListsCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::with_hasher(CACHED_LISTS, RandomState::default())))
    }
}

impl ListsCache {
    pub(super) fn read(&self, raw: &[&RawValue]) -> Option<Arc<Lists>> {
        let key: Cow<'_, str> = match raw {
            [only] => only.get().into(),
            all => all.iter().map(|list| list.get()).collect(),
        };
        if let Some(known) = locked(&self.0).get(&*key) {
            return Some(known.clone());
        }
        let lists = Arc::new(Lists::read(raw)?);
        if key.len() <= MAX_CACHED_BYTES {
            locked(&self.0).put(key.into_owned(), lists.clone());
        }
        Some(lists)
    }
}

fn fields(object: &RawValue) -> HashMap<String, &RawValue> {
    serde_json::from_str(object.get()).unwrap_or_default()
}

impl Lists {
    fn read(raw: &[&RawValue]) -> Option<Self> {
        let (mut tools, mut definitions, mut lists) = (Vec::new(), Vec::new(), Vec::new());
        let mut can_defer = false;
        for list in raw {
            let span = |part: &RawValue| offset(list.get(), part)..offset(list.get(), part) + part.get().len();
            let mut entries = Vec::new();
            for entry in serde_json::from_str::<Vec<&RawValue>>(list.get()).ok()? {
                let (own, start) = (fields(entry), tools.len());
                let inner = DECLARATIONS.iter().find_map(|key| own.get(*key));
                for member in inner.map_or(Some(vec![entry]), |inner| serde_json::from_str(inner.get()).ok())? {
                    if tools.len() == MAX_TOOLS {
                        return None;
                    }
                    let control = fields(member).remove("cache_control");
                    definitions.push(Definition {
                        span: span(member),
                        marker: control.filter(|it| it.get() != "null").map(|it| it.get().to_owned()),
                        null_marker: control.filter(|it| it.get() == "null").map(span),
                    });
                    can_defer |= is_hosted_search(member);
                    tools.push(described(member));
                }
                entries.push(inner.map_or(Entry::Tool(start), |inner| Entry::Group {
                    span: span(entry),
                    inner: span(inner),
                    tools: start..tools.len(),
                    has_more: own.len() > 1 || start == tools.len(),
                }));
            }
            lists.push((list.get().len(), entries));
        }
        // A namespace cannot be deferred as a whole.
        for tool in tools.iter_mut().filter(|tool| can_defer && !tool.members.is_empty()) {
            tool.stays = true;
        }
        Some(Self { catalogue: Catalogue::new(tools), can_defer, definitions, lists })
    }

    pub(in super::super) fn sizes(&self) -> impl Iterator<Item = usize> {
        self.definitions.iter().map(|definition| definition.span.len())
    }

    /// `body`, whose lists begin at `offsets`, with only the `kept` tools. If it `defers`, the others stay as deferred ones.
    pub(in super::super) fn trimmed(&self, body: &str, offsets: &[usize], kept: &[bool], defers: bool) -> String {
        let mut lists: Vec<_> = offsets.iter().zip(&self.lists).collect();
        lists.sort_by_key(|(start, _)| **start);
        let dropped = self.definitions.iter().zip(kept).filter(|(_, kept)| !**kept && !defers);
        let saved: usize = dropped.map(|(definition, _)| definition.span.len()).sum();
        let (mut trimmed, mut done, heir) = (String::with_capacity(body.len() - saved), 0, self.heir(kept));
        for (&start, (length, entries)) in lists {
            let list = &body[start..start + length];
            let definition = |at: usize| {
                let definition = &self.definitions[at];
                match heir.filter(|(heir, _)| *heir == at) {
                    _ if !kept[at] => defers.then(|| definition.deferred(list).into()),
                    Some((_, marker)) => Some(definition.marked(list, marker).into()),
                    None => Some(Cow::from(&list[definition.span.clone()])),
                }
            };
            let entry = |entry: &Entry| match entry {
                Entry::Tool(at) => definition(*at),
                Entry::Group { span, inner, tools, has_more } => {
                    let members: Vec<_> = tools.clone().filter_map(definition).collect();
                    let (before, after) = (&list[span.start..inner.start], &list[inner.end..span.end]);
                    (*has_more || !members.is_empty()).then(|| format!("{before}[{}]{after}", members.join(",")).into())
                }
            };
            let entries: Vec<_> = entries.iter().filter_map(entry).collect();
            trimmed.extend([&body[done..start], "[", &entries.join(","), "]"]);
            done = start + length;
        }
        trimmed + &body[done..]
    }

    /// The tool that takes over the cache marker of a dropped one, and that marker.
    fn heir(&self, kept: &[bool]) -> Option<(usize, &str)> {
        let dropped = self.definitions.iter().zip(kept).filter(|(_, kept)| !**kept);
        let marker = dropped.filter_map(|(it, _)| it.marker.as_deref()).next_back()?;
        let mut tools = self.catalogue.tools.iter().zip(kept);
        let heir = tools.rposition(|(tool, kept)| *kept && !tool.is_deferred && !tool.name.is_empty())?;
        self.definitions[heir].marker.is_none().then_some((heir, marker))
    }
}
