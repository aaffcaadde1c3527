//! Turns a conversation into tokens. Only the template's own text can become a control token,
//! so no request or document can end a turn.

use anyhow::{Context, Result};
use llama_cpp_2::model::{LlamaChatMessage, LlamaModel};
use llama_cpp_2::token::LlamaToken;

use crate::local::scorer::{Chat, Stored};

/// Stands on both sides of a text's index while the template is applied.
const MARK: char = '\u{e000}';
const THINK: &str = "<think>";
/// A reasoning model replies at once if it is told to, and finds its reasoning already closed.
const NO_REASONING: &str = "/no_think\n";
const CLOSED_REASONING: &str = "<think>\n\n</think>\n";

pub(super) struct Tokenized {
    pub(super) tokens: Vec<LlamaToken>,
    /// How many leading tokens are the same in every run.
    pub(super) fixed: usize,
}

/// Texts that are held apart from a template, each behind a placeholder.
#[derive(Default)]
pub(super) struct Contents(Vec<String>);

impl Contents {
    pub(super) fn hide(&mut self, text: impl Into<String>) -> String {
        self.0.push(text.into());
        format!("{MARK}{}{MARK}", self.0.len() - 1)
    }

    /// The tokens of `rendered` with the texts put back. It is fixed up to text `first_varying`.
    pub(super) fn tokenize(&self, model: &LlamaModel, rendered: &str, first_varying: usize) -> Tokenized {
        let vocabulary = model.vocab();
        let mut prompt = Tokenized { tokens: Vec::new(), fixed: 0 };
        for (at, part) in rendered.split(MARK).enumerate() {
            let index = part.parse().ok().filter(|_| at % 2 == 1);
            if index == Some(first_varying) {
                prompt.fixed = prompt.tokens.len();
            }
            prompt.tokens.extend(match index.and_then(|index| self.0.get(index)) {
                Some(text) => vocabulary.tokenize(text.as_bytes(), false, false),
                None => vocabulary.tokenize(part.as_bytes(), at == 0, true),
            });
        }
        prompt
    }
}

pub(super) fn tokenize(chat: &Chat<'_>, model: &LlamaModel) -> Result<Tokenized> {
    let template = model.chat_template(None).context("the model has no chat template; use a chat model")?;
    // A template may name the tag only for a mode that is off unless asked for. Then it is no token.
    let reasons =
        template.to_str()?.contains(THINK) && model.vocab().tokenize(THINK.as_bytes(), false, true).len() == 1;
    let (switch, opening) = if reasons { (NO_REASONING, CLOSED_REASONING) } else { ("", "") };
    let mut contents = Contents::default();
    let mut messages =
        vec![LlamaChatMessage::new("system".into(), format!("{switch}{}", contents.hide(chat.instructions)))?];
    let mut parts: Vec<_> = chat.parts().collect();
    let (.., reply) = parts.pop().context("a prompt needs a turn")?;
    for (role, lead, text) in parts {
        let start = if role == "user" { "" } else { opening };
        let lead = lead.map(|lead| contents.hide(lead)).unwrap_or_default();
        messages.push(LlamaChatMessage::new(role.into(), format!("{start}{lead}{}", contents.hide(text)))?);
    }
    let rendered = model
        .apply_chat_template(&template, &messages, true)
        .context("llama.cpp does not know this model's chat format; use another model")?;
    let rendered = format!("{rendered}{opening}{}", contents.hide(reply));
    let first_varying = 1 + 2 * chat.examples.len() + usize::from(chat.stored == Stored::Lead && !chat.lead.is_empty());
    let prompt = contents.tokenize(model, &rendered, first_varying);
    Ok(if chat.stored == Stored::Nothing { Tokenized { fixed: 0, ..prompt } } else { prompt })
}
