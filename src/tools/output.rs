//! A tool's reply, as text.

use std::borrow::Cow;
use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents, Role};
use serde::Deserialize;
use serde_json::Value;

use super::json;
use crate::servers::List;
use crate::servers::notes::{self, Notes};

/// How a call came out.
#[derive(Debug, Clone, Default)]
pub(crate) struct Output {
    pub(crate) ok: bool,
    /// The result or the error.
    pub(crate) text: String,
    /// What the result was taken from.
    pub(crate) sources: Vec<String>,
    /// Whether the tool itself wrote the text. If not, the call may or may not have had its effect.
    pub(crate) from_tool: bool,
    pub(crate) notes: Notes,
    /// The records of a list, or those that a query has picked from one.
    pub(crate) rows: Option<Arc<List>>,
    /// Whether the server asked the user something, and got no answer.
    pub(crate) is_unanswered: bool,
    /// Whether a recording has put every page of a list into this one text.
    pub(crate) is_whole_list: bool,
}

impl Output {
    /// A result that is only text.
    pub(crate) fn of(text: String) -> Self {
        let notes = Notes { has_more: json::has_more(&text), ..Notes::default() };
        Self { ok: true, from_tool: true, text, notes, ..Self::default() }
    }

    /// All that it brought, in which to look for values. A long list's text is only an outline.
    pub(crate) fn content(&self) -> Cow<'_, str> {
        self.rows.as_ref().map_or(self.text.as_str().into(), |list| serde_json::json!(list.records).to_string().into())
    }

    /// The call did not run, or was only a read.
    pub(crate) fn refusal(message: &str) -> Self {
        Self { text: message.to_owned(), from_tool: true, ..Self::default() }
    }
}

impl From<CallToolResult> for Output {
    fn from(result: CallToolResult) -> Self {
        let (mut parts, mut sources) = (Vec::new(), Vec::new());
        for block in result.content {
            match block {
                ContentBlock::Text(text) => parts.push(text.text),
                ContentBlock::Image(image) => parts.push(binary(&image.mime_type, &image.data)),
                ContentBlock::Audio(audio) => parts.push(binary(&audio.mime_type, &audio.data)),
                ContentBlock::ResourceLink(link) => {
                    parts.extend(for_models(&link));
                    sources.push(link.name);
                }
                ContentBlock::Resource(embedded) => parts.push(match embedded.resource {
                    ResourceContents::TextResourceContents { text, .. } => text,
                    ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                        binary(mime_type.as_deref().unwrap_or("binary content"), &blob)
                    }
                    _ => UNKNOWN.into(),
                }),
                _ => parts.push(UNKNOWN.into()),
            }
        }
        if let Some(structured) = result.structured_content.filter(|structured| !repeats(structured, &parts)) {
            parts.push(structured.to_string());
        }
        let plain = Self::of(parts.join("\n"));
        let notes = result.meta.and_then(|meta| Notes::deserialize(meta.0.get(notes::KEY)?).ok());
        Self { ok: result.is_error != Some(true), sources, notes: notes.unwrap_or(plain.notes), ..plain }
    }
}

const UNKNOWN: &str = "[content of an unknown kind]";

fn binary(kind: &str, base64: &str) -> String {
    format!("[{kind}, {} bytes]", base64.trim_end_matches('=').len() * 3 / 4)
}

/// A link in words, unless it is meant for the user alone.
fn for_models(link: &Resource) -> Option<String> {
    let audience = link.annotations.as_ref().and_then(|notes| notes.audience.as_ref());
    let about = link.description.as_ref().map(|about| format!(" ({about})")).unwrap_or_default();
    audience.is_none_or(|all| all.contains(&Role::Assistant)).then(|| format!("{}: {}{about}", link.name, link.uri))
}

/// SDKs send a result twice, often the second time under a single key such as `result`.
fn repeats(structured: &Value, parts: &[String]) -> bool {
    let is = |value: &Value, part: &String| {
        value == part || serde_json::from_str(&json::with_exact_numbers(part)).is_ok_and(|v: Value| v == *value)
    };
    let wrapped = structured.as_object().filter(|record| record.len() == 1).and_then(|record| record.values().next());
    let spread = wrapped.and_then(Value::as_array).is_some_and(|items| {
        items.len() == parts.len() && !parts.is_empty() && items.iter().zip(parts).all(|(item, part)| is(item, part))
    });
    spread || parts.iter().any(|part| is(structured, part) || wrapped.is_some_and(|value| is(value, part)))
}
