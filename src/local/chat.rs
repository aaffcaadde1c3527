//! Turns a conversation into tokens. Only the template's own text can become a control token,
//! so no request or document can end a turn.

use anyhow::{Context, Result};
use llama_cpp_2::model::{LlamaChatMessage, LlamaModel};
use llama_cpp_2::token::LlamaToken;

use crate::model::Example;

/// Stands on both sides of a text's index while the template is applied.
const MARK: char = '\u{e000}';
/// A reasoning model replies at once if it is told to, and finds its reasoning already closed.
const NO_REASONING: &str = "/no_think\n";
const CLOSED_REASONING: &str = "<think>\n\n</think>\n";

pub(super) struct Prompt {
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
    pub(super) fn tokenize(&self, model: &LlamaModel, rendered: &str, first_varying: usize) -> Prompt {
        let vocabulary = model.vocab();
        let mut prompt = Prompt { tokens: Vec::new(), fixed: 0 };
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

/// A conversation's fixed beginning.
pub(super) struct Chat<'a> {
    instructions: &'a str,
    examples: &'a [Example],
    /// It opens the first turn after the examples, and may count as fixed too.
    lead: Option<(&'a str, bool)>,
}

impl<'a> Chat<'a> {
    pub(super) fn new(instructions: &'a str, examples: &'a [Example]) -> Self {
        Self { instructions, examples, lead: None }
    }

    pub(super) fn led_by(self, lead: &'a str, is_fixed: bool) -> Self {
        Self { lead: (!lead.is_empty()).then_some((lead, is_fixed)), ..self }
    }

    /// `turns` alternate from the user's, and the last is the start of the model's reply.
    pub(super) fn prompt(&self, model: &LlamaModel, turns: &[&str]) -> Result<Prompt> {
        let template = model.chat_template(None).context("the model has no chat template; use a chat model")?;
        let reasons = template.to_str()?.contains("<think>");
        let (switch, opening) = if reasons { (NO_REASONING, CLOSED_REASONING) } else { ("", "") };
        let mut contents = Contents::default();
        let mut messages =
            vec![LlamaChatMessage::new("system".into(), format!("{switch}{}", contents.hide(self.instructions)))?];
        let examples = self.examples.iter().flat_map(|example| [example.given.trim(), example.reply.trim()]);
        let (reply, earlier) = turns.split_last().context("a prompt needs a turn")?;
        let roles = [("user", ""), ("assistant", opening)];
        for (at, (text, (role, start))) in examples.chain(earlier.iter().copied()).zip(roles.iter().cycle()).enumerate()
        {
            let lead = self.lead.filter(|_| at == 2 * self.examples.len());
            let lead = lead.map(|(lead, _)| contents.hide(format!("{lead}\n\n"))).unwrap_or_default();
            messages.push(LlamaChatMessage::new((*role).into(), format!("{start}{lead}{}", contents.hide(text)))?);
        }
        let rendered = model
            .apply_chat_template(&template, &messages, true)
            .context("llama.cpp does not know this model's chat format; use another model")?;
        let rendered = format!("{rendered}{opening}{}", contents.hide(*reply));
        let fixed = 1 + 2 * self.examples.len() + usize::from(self.lead.is_some_and(|(_, is_fixed)| is_fixed));
        Ok(contents.tokenize(model, &rendered, fixed))
    }
}
