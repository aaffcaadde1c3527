//! Reads the requests and replies of four protocols. A request is never written anew, only spliced.

mod compression;
mod dialogue;
mod lists;
mod reply;
mod size;

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use wildmatch::WildMatch;

pub(super) use self::compression::decompressed;
use self::dialogue::{Dialogue, Item};
pub(super) use self::lists::{Lists, ListsCache, described};
pub(super) use self::reply::{Meter, Usage};
use crate::decide::router_pack::RouterPack;
use crate::route::Turn;
use crate::route::turn::{Said, fingerprint};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Protocol {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    /// A request to the routing service, which reaches no model.
    Service,
}

impl Protocol {
    /// That of a path on which a model generates, under any prefix.
    pub(super) fn of(path: &str) -> Option<Self> {
        let endings = [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/messages", Self::Anthropic),
            (":generateContent", Self::Gemini),
            (":streamGenerateContent", Self::Gemini),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, protocol)| protocol)
    }
}

/// The fields of all four protocols, which do not collide.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Body<'a> {
    #[serde(borrow)]
    tools: Option<&'a RawValue>,
    #[serde(borrow, alias = "contents")]
    messages: Vec<Item<'a>>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(alias = "toolConfig", alias = "tool_config")]
    tool_choice: Value,
    previous_response_id: Option<String>,
    conversation: Value,
    conversation_id: Value,
    session_id: Value,
    prompt_cache_key: Value,
    metadata: Value,
    model: Value,
    thinking: Value,
    thread: Value,
}

/// What routing needs of a request.
pub(super) struct Reading {
    pub(super) turn: Turn,
    pub(super) lists: Arc<Lists>,
    /// Where each list begins in the body.
    pub(super) offsets: Vec<usize>,
    pub(super) has_session: bool,
    /// The reply that it continues, if the provider keeps the history.
    pub(super) previous: Option<String>,
    /// That of the latest signed reasoning in its history.
    pub(super) signature: Option<String>,
    /// Whether its history or its reply may hold reasoning that is signed together with the tool list.
    pub(super) may_sign: bool,
    /// Whether the provider will keep its tool list for later requests, which then come without one.
    pub(super) begins_thread: bool,
}

/// `None` if the body is not understood or has no tools.
pub(super) fn read(text: &str, session: Option<&str>, pack: &RouterPack, cache: &ListsCache) -> Option<Reading> {
    if size::has_too_many_values(text) {
        return None;
    }
    let mut body: Body<'_> = serde_json::from_str(text).ok()?;
    match body.input {
        Some(input) if input.get().starts_with('"') => body.messages.push(Item::from_user(input)),
        Some(input) => body.messages = serde_json::from_str(input.get()).ok()?,
        None => {}
    }
    let raw: Vec<_> = body.tools.into_iter().chain(body.messages.iter().filter_map(Item::added_tools)).collect();
    let lists = cache.read(&raw).filter(|lists| !lists.catalogue.tools.is_empty())?;
    let Dialogue { mut said, earlier, first, id, mut required, signature } = Dialogue::of(&body.messages, pack)?;
    names_in(&body.tool_choice, &mut required);
    let choices = [&body.tool_choice, &body.tool_choice["type"], &body.tool_choice["functionCallingConfig"]["mode"]];
    if choices.iter().filter_map(|it| it.as_str()).any(|choice| choice.eq_ignore_ascii_case("none")) {
        said = Said::Nothing;
    }
    let session = session.or_else(|| body.session());
    let (catalogue, has_session) = (lists.catalogue.clone(), session.is_some());
    let session = session.map_or(first, fingerprint);
    Some(Reading {
        turn: Turn {
            catalogue,
            said,
            earlier,
            required,
            caller: 0,
            session,
            id,
            is_numbered: true,
            is_thorough: false,
            threshold: None,
        },
        lists,
        offsets: raw.iter().map(|list| offset(text, list)).collect(),
        has_session,
        may_sign: signature.is_some() || body.may_sign(pack),
        signature,
        begins_thread: !body.thread.is_null(),
        previous: body.previous_response_id,
    })
}

impl Body<'_> {
    fn may_sign(&self, pack: &RouterPack) -> bool {
        let model = self.model.as_str().unwrap_or_default().to_lowercase();
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| WildMatch::new(pattern).matches(&model));
        match self.thinking["type"].as_str() {
            Some(kind) => kind != "disabled",
            None => is_among(&pack.signing_models) && !is_among(&pack.signing_on_request),
        }
    }

    fn session(&self) -> Option<&str> {
        let ids = [
            &self.conversation_id,
            &self.session_id,
            &self.conversation,
            &self.conversation["id"],
            &self.prompt_cache_key,
        ];
        // Claude Code puts its session there. Other programs put a user, who has many conversations.
        let in_metadata = self.metadata["user_id"].as_str().filter(|id| id.contains("session"));
        ids.into_iter().filter_map(Value::as_str).chain(in_metadata).find(|id| !id.is_empty())
    }
}

/// Every tool that a value names, whatever its shape.
fn names_in(value: &Value, names: &mut Vec<String>) {
    const KEYS: [&str; 5] = ["name", "tool_name", "server_label", "allowedFunctionNames", "allowed_function_names"];
    match value {
        Value::Array(items) => items.iter().for_each(|item| names_in(item, names)),
        Value::Object(entries) => {
            let named = KEYS.iter().filter_map(|key| entries.get(*key));
            let named = named.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
            names.extend(named.filter_map(Value::as_str).map(str::to_owned));
            entries.values().for_each(|inner| names_in(inner, names));
        }
        _ => {}
    }
}

/// Where a value that was borrowed from `whole` begins in it.
fn offset(whole: &str, part: &RawValue) -> usize {
    part.get().as_ptr().addr() - whole.as_ptr().addr()
}

/// A JSON string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn text<'a>(field: &'a Option<Text<'_>>) -> &'a str {
    field.as_ref().map_or("", |text| &text.0)
}

#[cfg(test)]
mod tests;
