//! All that the embedded decider and writer need of a model.

use anyhow::Result;

use super::copying::Copying;
use crate::catalog::profile::{Example, Profile};
use crate::{Message, Prompt, Tokens};

pub(super) trait Scorer {
    /// The family of the model, as its file names it.
    fn architecture(&self) -> String;

    /// The probability that each option comes next, given that one does.
    fn weigh(&mut self, chat: &Chat<'_>, options: &[String]) -> Result<Vec<f64>>;

    /// The probability that the reply goes on as `text` begins, against all else that it might say.
    fn chance(&mut self, chat: &Chat<'_>, text: &str) -> Result<f64>;

    /// Writes the likeliest token each time.
    fn write(&mut self, chat: &Chat<'_>, until: Until<'_>, limit: usize) -> Result<Written>;

    /// What the present request or assignment has used.
    fn usage(&self) -> Tokens;
}

/// A conversation for the model to go on with.
#[derive(Clone, Copy, Default)]
pub(super) struct Chat<'a> {
    pub(super) instructions: &'a str,
    pub(super) examples: &'a [Example],
    /// It opens the first turn after the examples.
    pub(super) lead: &'a str,
    /// They alternate from the user's, and the last is the start of the model's reply.
    pub(super) turns: &'a [&'a str],
    pub(super) stored: Stored,
    /// Whether it neither continues the prompt before it nor leads to the next.
    pub(super) stands_alone: bool,
}

/// How much of a conversation's beginning will come again in other runs, and so is worth keeping on disk.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Stored {
    Nothing,
    #[default]
    Examples,
    Lead,
}

/// When writing ends, besides at the end of the model's turn.
#[derive(Clone, Copy)]
pub(super) enum Until<'a> {
    EndOfTurn,
    /// At the byte that this finds in the text so far.
    Found(fn(&str) -> Option<usize>),
    /// Where this text first stands.
    Before(&'a str),
    /// The text follows this GBNF grammar to its end.
    Matched(&'a str, Option<&'a Copying>),
}

#[derive(Default)]
pub(super) struct Written {
    pub(super) text: String,
    /// With the spaces around it.
    pub(super) whole: String,
    pub(super) cut_off: bool,
    pub(super) forks: Vec<Fork>,
}

/// A place at which the model nearly wrote another word or digit.
pub(super) struct Fork {
    /// The text up to there, with that other token.
    pub(super) text: String,
    /// The other token's probability, as a share of the chosen one's.
    pub(super) share: f64,
}

impl<'a> Chat<'a> {
    pub(super) fn new(instructions: &'a str, examples: &'a [Example], turns: &'a [&'a str]) -> Self {
        Self { instructions, examples, turns, ..Self::default() }
    }

    pub(super) fn alone(self) -> Self {
        Self { stands_alone: true, ..self }
    }

    /// Each message after the system's: its role, the lead if that opens it, and its text.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&'static str, Option<String>, &str)> {
        let examples = self.examples.iter().flat_map(|example| [example.given.trim(), example.reply.trim()]);
        examples.chain(self.turns.iter().copied()).enumerate().map(|(at, text)| {
            let is_led = at == 2 * self.examples.len() && !self.lead.is_empty();
            (["user", "assistant"][at % 2], is_led.then(|| format!("{}\n\n", self.lead)), text)
        })
    }

    pub(super) fn prompt(&self) -> Prompt {
        let turns = self.parts().map(|(role, lead, text)| Message::new(role, lead.unwrap_or_default() + text));
        Prompt::new([Message::new("system", self.instructions)].into_iter().chain(turns))
    }
}

/// The only way to a scorer, so that no prompt can be missing from the trace.
pub(super) struct Model<'a> {
    scorer: &'a mut dyn Scorer,
    shown: Vec<Prompt>,
}

impl<'a> Model<'a> {
    pub(super) fn new(scorer: &'a mut dyn Scorer) -> Self {
        Self { scorer, shown: Vec::new() }
    }

    pub(super) fn profile(&self) -> Profile {
        Profile::of(&self.scorer.architecture())
    }

    pub(super) fn weigh(&mut self, chat: &Chat<'_>, options: &[String]) -> Result<Vec<f64>> {
        let found = self.scorer.weigh(chat, options)?;
        let weights = options.iter().map(|option| option.trim().to_owned()).zip(found.iter().copied()).collect();
        self.shown.push(Prompt { weights, ..chat.prompt() });
        Ok(found)
    }

    pub(super) fn chance(&mut self, chat: &Chat<'_>, text: &str) -> Result<f64> {
        let found = self.scorer.chance(chat, text)?;
        self.shown.push(Prompt { weights: [(text.trim().to_owned(), found)].into(), ..chat.prompt() });
        Ok(found)
    }

    pub(super) fn write(&mut self, chat: &Chat<'_>, until: Until<'_>, limit: usize) -> Result<Written> {
        let written = self.scorer.write(chat, until, limit)?;
        let nearest = written.forks.iter().max_by(|a, b| a.share.total_cmp(&b.share));
        let weights = nearest.map(|fork| (fork.text.trim().to_owned(), fork.share)).into_iter().collect();
        self.shown.push(Prompt { wrote: Some(written.text.clone()), weights, ..chat.prompt() });
        Ok(written)
    }

    pub(super) fn finish(self) -> (Tokens, Vec<Prompt>) {
        (self.scorer.usage(), self.shown)
    }
}
