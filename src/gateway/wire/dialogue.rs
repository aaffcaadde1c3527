//! What the user has said in a request, apart from what a harness says in their name, and which tools have been used.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Text, names_in, text};
use crate::decide::router_pack::RouterPack;
use crate::route::turn::{Said, fingerprint};

/// Besides the first request, the decider hears this many exchanges.
const EXCHANGES: usize = 2;
/// Of a longer text only the two ends are kept. No decider is sent as much.
const END_BYTES: usize = 16_000;

/// A message, a part of one or a call. The protocols nest these differently, but name their fields alike.
#[derive(Deserialize, Default)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Item<'a> {
    role: Option<Text<'a>>,
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    text: Option<&'a RawValue>,
    #[serde(alias = "parts")]
    content: Option<&'a RawValue>,
    name: Option<Text<'a>>,
    server_label: Option<Text<'a>>,
    tool_calls: Option<Vec<Item<'a>>>,
    #[serde(alias = "custom", alias = "function_call", alias = "functionCall")]
    function: Option<Box<Item<'a>>>,
    #[serde(alias = "functionResponse")]
    function_response: Option<serde::de::IgnoredAny>,
    tools: Option<&'a RawValue>,
    /// The one that a block adds or withdraws in the middle of a conversation.
    tool: Option<&'a RawValue>,
    signature: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
}

pub(super) struct Dialogue {
    pub(super) said: Said,
    pub(super) earlier: Vec<String>,
    /// The fingerprints of the user's first message, and of the turn.
    pub(super) first: u64,
    pub(super) id: u64,
    pub(super) required: Vec<String>,
    /// That of the latest signed reasoning.
    pub(super) signature: Option<String>,
}

/// One message of the user's own, after the model's last words.
struct Exchange<'a> {
    reply: Option<&'a RawValue>,
    request: String,
    /// The fingerprint of a message that has no text.
    attachment: Option<u64>,
}

impl<'a> Item<'a> {
    pub(super) fn from_user(content: &'a RawValue) -> Self {
        Self { content: Some(content), ..Self::default() }
    }

    pub(super) fn added_tools(&self) -> Option<&'a RawValue> {
        self.tools.filter(|_| text(&self.kind) == "additional_tools")
    }

    /// Text content counts as one part.
    fn parts(&self) -> Option<Vec<Item<'a>>> {
        match self.content {
            Some(list) if list.get().starts_with('[') => serde_json::from_str(list.get()).ok(),
            text => Some(text.map(|text| Self { text: Some(text), ..Self::default() }).into_iter().collect()),
        }
    }

    fn signature(&self) -> Option<String> {
        let signature = match text(&self.kind) {
            "thinking" => self.signature,
            "redacted_thinking" => self.data,
            _ => None,
        };
        serde_json::from_str(signature?.get()).ok().filter(|signature: &String| !signature.is_empty())
    }

    fn is_result(&self) -> bool {
        let kind = text(&self.kind);
        self.function_response.is_some()
            || text(&self.role) == "tool"
            || kind.ends_with("_result")
            || kind.ends_with("_output")
    }

    fn add_tools_used(&self, names: &mut Vec<String>) {
        let own = [text(&self.name), text(&self.server_label)];
        names.extend(own.into_iter().filter(|name| !name.is_empty()).map(str::to_owned));
        self.tool_calls.iter().flatten().chain(self.function.as_deref()).for_each(|call| call.add_tools_used(names));
        let references = self.content.filter(|it| self.is_result() && it.get().contains("\"tool_reference\""));
        references
            .or(self.tool)
            .and_then(|it| serde_json::from_str(it.get()).ok())
            .inspect(|value| names_in(value, names));
    }
}

impl Dialogue {
    pub(super) fn of(items: &[Item<'_>], pack: &RouterPack) -> Option<Self> {
        let (mut required, mut exchanges, mut reply, mut follows_result) = (Vec::new(), Vec::new(), None, false);
        let mut signature = None;
        for item in items {
            let parts = item.parts()?;
            signature = parts.iter().rev().find_map(Item::signature).or(signature);
            [item].into_iter().chain(&parts).for_each(|it| it.add_tools_used(&mut required));
            let has_result = item.is_result() || parts.iter().any(Item::is_result);
            match (text(&item.role), text(&item.kind)) {
                ("assistant" | "model", _) => reply = parts.iter().rev().find_map(|part| part.text).or(reply),
                ("user", _) | ("", "" | "message") => {
                    let texts =
                        parts.iter().filter_map(|part| part.text).map(|it| serde_json::from_str::<Text<'_>>(it.get()));
                    let texts: Vec<_> = texts.collect::<Result<_, _>>().ok()?;
                    let own: Vec<_> =
                        texts.iter().map(|it| ends(&own_words(&it.0, pack))).filter(|it| !it.is_empty()).collect();
                    // Where a tool's result cannot hold a picture, a harness sends that as the user.
                    let is_attachment = own.is_empty() && texts.len() < parts.len() && !has_result && !follows_result;
                    let attachment = item.content.filter(|_| is_attachment).map(|it| fingerprint(it.get()));
                    if is_attachment || !own.is_empty() {
                        exchanges.push(Exchange { reply: reply.take(), request: own.join("\n"), attachment });
                    }
                }
                _ => {}
            }
            follows_result = has_result;
        }
        Some(Self { signature, ..Self::from_exchanges(exchanges, required) })
    }

    fn from_exchanges(mut exchanges: Vec<Exchange<'_>>, required: Vec<String>) -> Self {
        let mut earlier = Vec::new();
        for (at, Exchange { reply, request, .. }) in exchanges.iter().enumerate() {
            let after = exchanges.len() - 1 - at;
            let reply =
                reply.filter(|_| after < EXCHANGES).and_then(|it| serde_json::from_str::<Text<'_>>(it.get()).ok());
            earlier.extend(reply.map(|reply| format!("assistant: {}", ends(&reply.0))));
            if after > 0 && (at == 0 || after <= EXCHANGES) {
                earlier.push(format!("user: {request}"));
            }
        }
        let first = fingerprint(exchanges.first().map(|it| (&it.request, it.attachment)));
        let id = fingerprint((exchanges.len(), &earlier, exchanges.last().map(|it| &it.request)));
        let said = exchanges.pop().map_or(Said::Nothing, |last| match last.attachment {
            Some(_) => Said::Unreadable,
            None => Said::Text(last.request),
        });
        Self { said, earlier, first, id, required, signature: None }
    }
}

fn ends(text: &str) -> String {
    let text = text.trim();
    if text.len() <= 2 * END_BYTES {
        return text.to_owned();
    }
    format!(
        "{}[…]{}",
        &text[..text.floor_char_boundary(END_BYTES)],
        &text[text.ceil_char_boundary(text.len() - END_BYTES)..]
    )
}

fn own_words(text: &str, pack: &RouterPack) -> String {
    let (mut own, mut rest) = (String::new(), text.trim());
    if pack.harness_openings.iter().any(|opening| rest.starts_with(opening)) {
        return own;
    }
    while let Some((before, after)) = rest.split_once('<') {
        own.push_str(before);
        let tag = pack.harness_tags.iter().find(|tag| after.strip_prefix(*tag).is_some_and(|it| it.starts_with('>')));
        match tag.map(|tag| after.split_once(&format!("</{tag}>"))) {
            Some(Some((_, following))) => rest = following,
            // A tag that is never closed is something that the user wrote about.
            Some(None) => return own + "<" + after,
            None => {
                own.push('<');
                rest = after;
            }
        }
    }
    own + rest
}
