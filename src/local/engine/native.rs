//! Native tool calling through the model's own chat template. Only the baselines use it.

use anyhow::{Context, Result};
use minijinja::Environment;
use serde_json::{Value, json};

use super::chat::Contents;
use super::session::Session;
use crate::Draft;
use crate::local::scorer::{Scorer, Until};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";
/// A shorter line, such as a tag, may well stand three times in one reply.
const LOOP_LINE_BYTES: usize = 24;

/// Takes a Chat Completions body, and gives the draft and the message that such a service would.
pub(crate) fn complete(session: &mut Session<'_>, body: &Value, limit: u32) -> Result<(Draft, Value)> {
    let mut contents = Contents::default();
    let messages: Vec<_> = body["messages"].as_array().into_iter().flatten().map(|m| turn(m, &mut contents)).collect();
    let template = session.model.chat_template(None).context("the model has no chat template")?.to_string()?;
    let rendered = render(&template, &json!(messages), &body["tools"]).context("cannot apply the chat template")?;
    let prompt = contents.tokenize(session.model, &rendered, 0);
    let written = session.write_after(&prompt, Until::Found(looping), limit as usize)?;
    let calls = calls(&written.text);
    let draft = Draft {
        finish_reason: Some(if written.cut_off { "length" } else { "stop" }.to_owned()),
        called_tool: !calls.is_empty(),
        ..Draft::new(&written.text, session.usage())
    };
    Ok((draft, json!({ "role": "assistant", "content": written.text, "tool_calls": calls })))
}

/// Where the text begins to go round in circles, which greedy decoding never leaves.
fn looping(text: &str) -> Option<usize> {
    let last = text.strip_suffix('\n')?.trim_end().lines().next_back().filter(|line| line.len() >= LOOP_LINE_BYTES)?;
    let (second, _) = text.match_indices(last).nth(1)?;
    (text.matches(last).count() > 2).then_some(second)
}

/// The model's own turns go back as it wrote them, with their calls in the text.
fn turn(message: &Value, contents: &mut Contents) -> Value {
    let text = message["content"].as_str().unwrap_or_default();
    let content = match message["role"].as_str() {
        Some("user") => contents.hide(text),
        Some("tool") => format!("<tool_response>\n{}\n</tool_response>", contents.hide(text)),
        _ => text.to_owned(),
    };
    json!({ "role": message["role"], "content": content })
}

fn render(template: &str, messages: &Value, tools: &Value) -> Result<String, minijinja::Error> {
    let mut jinja = Environment::new();
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("strftime_now", |format: &str| chrono::Local::now().format(format).to_string());
    // Transformers trims blocks, and has a tag of its own that only marks text for training.
    let template =
        template.replace("{% generation %}", "{%- if true -%}").replace("{% endgeneration %}", "{%- endif -%}");
    jinja.set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    let variables =
        json!({ "messages": messages, "tools": tools, "add_generation_prompt": true, "enable_thinking": false });
    jinja.render_str(&template, for_jinja(&variables))
}

fn for_jinja(value: &Value) -> minijinja::Value {
    match value {
        Value::Null => ().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(for_jinja).collect(),
        Value::Object(entries) => {
            minijinja::Value::from_pairs(entries.iter().map(|(key, value)| (key.as_str(), for_jinja(value))))
        }
    }
}

/// The calls in a reply. One that is not valid JSON keeps its text, so that the loop can say so.
fn calls(text: &str) -> Vec<Value> {
    let call = |(at, rest): (usize, &str)| {
        let inside = rest.split(CLOSE).next().unwrap_or(rest).trim();
        // Its template shows the tools in Python's quotes, and the model may reply in kind.
        let call = jsonc_parser::parse_to_serde_value(inside, &jsonc_parser::ParseOptions::default());
        let call: Value = call.unwrap_or_else(|_| json!({ "name": "", "arguments": inside }));
        let arguments = call["arguments"].as_str().map_or_else(|| call["arguments"].to_string(), str::to_owned);
        json!({ "id": format!("call_{at}"), "type": "function", "function": { "name": call["name"], "arguments": arguments } })
    };
    if text.contains(OPEN) {
        return text.split(OPEN).skip(1).enumerate().map(call).collect();
    }
    // A small model often takes another tag for its call, or none.
    let is_call = |line: &&str| ["{\"name\"", "{'name'"].iter().any(|start| line.trim_start().starts_with(start));
    text.lines().filter(is_call).enumerate().map(call).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_in_a_reply_is_found() {
        let found =
            calls("First.\n<tool_call>\n{\"name\": \"a\", \"arguments\": {\"n\": 1}}\n</tool_call><tool_call>{broken");
        assert_eq!(found[0]["function"], json!({ "name": "a", "arguments": "{\"n\":1}" }));
        assert_eq!(found[1]["function"], json!({ "name": "", "arguments": "{broken" }));
        assert_eq!(calls("<tools>\n{\"name\": \"a\", \"arguments\": {\"n\": 1}}\n</tools>"), found[..1]);
        assert_eq!(calls("{'name': 'a', 'arguments': {'n': 1}} "), found[..1]);
        assert!(calls("The name is a.").is_empty());
    }
}
