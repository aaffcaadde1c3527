//! Puts a turn to the decider: one Noul for each tool, in as few requests as the provider takes.

use std::ops::Range;

use futures::{StreamExt, TryStreamExt};
use serde_json::{Map, Value};

use super::{Cause, Tool};
use crate::base::secrets::without_likely;
use crate::decide::router_pack::RouterPack;
use crate::decide::{ActionInfo, Context, Question, Request, Stage, Topic};
use crate::text::{fill, shorten};
use crate::{Decider, ModelError};

const REQUEST_BYTES: usize = 6_000;
const EARLIER_BYTES: usize = 1_000;
const KEY_BYTES: usize = 200;
const MAX_EARLIER: usize = 5;
const MEMBER_BYTES: usize = 2_000;
/// What JSON adds to a question.
const FRAME_BYTES: usize = 60;
/// Every System One host takes this many questions in one request. Ollama takes no more.
const FEWEST_TAKEN: usize = 64;
const REQUESTS_AT_ONCE: usize = 4;

/// The start and the end of a text, where a request stands around pasted matter, without what looks like a secret.
pub(crate) fn abridged(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return without_likely(text);
    }
    // Half of a key would not be recognised, so the last cut follows the hiding.
    let head = without_likely(&text[..text.floor_char_boundary(bytes / 2 + KEY_BYTES)]);
    let tail = without_likely(&text[text.ceil_char_boundary(text.len().saturating_sub(bytes / 2 + KEY_BYTES))..]);
    let start = tail.len().saturating_sub(bytes / 2).max(KEY_BYTES.min(tail.len() / 2));
    format!("{}[…]{}", &head[..head.floor_char_boundary(bytes / 2)], &tail[tail.ceil_char_boundary(start)..])
}

pub(crate) fn state(earlier: &[String], request: &str) -> Value {
    // The first says what the conversation is for.
    let recent = earlier.iter().skip(earlier.len().saturating_sub(MAX_EARLIER - 1).max(1));
    let earlier: Vec<_> = earlier.iter().take(1).chain(recent).map(|text| abridged(text, EARLIER_BYTES)).collect();
    let mut state = Map::new();
    if !earlier.is_empty() {
        state.insert("earlier".to_owned(), earlier.into());
    }
    state.insert("request".to_owned(), abridged(request, REQUEST_BYTES).into());
    state.into()
}

pub(crate) struct Asking<'a> {
    pub(crate) decider: &'a dyn Decider,
    pub(crate) pack: &'a RouterPack,
    pub(crate) tools: &'a [Tool],
    /// A tool whose score is 1 already needs no question.
    pub(crate) scores: &'a [f64],
    pub(crate) state: Value,
}

#[derive(Default)]
pub(crate) struct Answers {
    /// The probability for each tool that was asked about, by its place.
    pub(crate) probabilities: Vec<(usize, f64)>,
    pub(crate) tokens: u64,
}

pub(crate) type Failure = (Cause, String);

impl Asking<'_> {
    pub(crate) async fn all(&self) -> Result<Answers, Failure> {
        if self.decider.ranks_tools() {
            return self.part(0..self.tools.len()).await;
        }
        let room = self.pack.max_bytes.saturating_sub(self.state.to_string().len());
        let (mut parts, mut start, mut bytes, mut count) = (Vec::new(), 0, 0, 0);
        for at in self.open(0..self.tools.len()) {
            let size = self.question(at).len() + FRAME_BYTES;
            if count > 0 && (bytes + size > room || count >= self.pack.max_questions) {
                parts.push(std::mem::replace(&mut start, at)..at);
                (bytes, count) = (0, 0);
            }
            (bytes, count) = (bytes + size, count + 1);
        }
        parts.push(start..self.tools.len());
        self.parts(parts).await
    }

    fn parts(&self, parts: Vec<Range<usize>>) -> futures::future::BoxFuture<'_, Result<Answers, Failure>> {
        let replies = futures::stream::iter(parts).map(|part| self.part(part)).buffer_unordered(REQUESTS_AT_ONCE);
        Box::pin(replies.try_fold(Answers::default(), |mut all, part| async move {
            all.probabilities.extend(part.probabilities);
            Ok(Answers { tokens: all.tokens.saturating_add(part.tokens), ..all })
        }))
    }

    async fn part(&self, part: Range<usize>) -> Result<Answers, Failure> {
        let open: Vec<_> = self.open(part.clone()).collect();
        let mut request = Request::new(self.state.clone(), []);
        request.about.stage = Stage::Routing;
        // Asked about or not, since the others are measured against them.
        for tool in &self.tools[part.clone()] {
            let info = ActionInfo { key: tool.name.clone(), description: self.description(tool), ..Default::default() };
            request.about.actions.push(info);
        }
        for &at in &open {
            request.ask(id(at), Question::noul(self.question(at)), Context::of(Topic::Tool { index: at - part.start }));
        }
        let reply = match self.decider.decide(&request).await {
            Ok(reply) => reply,
            Err(error) if is_too_much(&error, open.len()) => {
                let middle = open[open.len() / 2];
                return self.parts(vec![part.start..middle, middle..part.end]).await;
            }
            Err(error) => return Err((Cause::DeciderError, error.to_string())),
        };
        let read = |(at, (id, question))| match reply.pick(id, question) {
            Ok(pick) => Ok((at, pick.probability("yes"))),
            Err(fault) => Err((Cause::DeciderError, fault)),
        };
        let probabilities = open.iter().copied().zip(request.questions()).map(read).collect::<Result<_, _>>()?;
        Ok(Answers { probabilities, tokens: reply.usage.input_tokens.unwrap_or(0) })
    }

    fn open(&self, part: Range<usize>) -> impl Iterator<Item = usize> {
        part.filter(|at| self.scores[*at] < 1.0)
    }

    fn question(&self, at: usize) -> String {
        let tool = &self.tools[at];
        fill(&self.pack.question, &[("name", &tool.name), ("description", &self.description(tool))])
    }

    fn description(&self, tool: &Tool) -> String {
        if tool.members.is_empty() {
            return tool.description.clone();
        }
        let names = shorten(&tool.members.join(", "), MEMBER_BYTES);
        format!("{} {}", tool.description, fill(&self.pack.members, &[("names", &names)]))
    }
}

fn is_too_much(error: &ModelError, questions: usize) -> bool {
    match error {
        ModelError::TooLarge => questions > 1,
        ModelError::Failed(cause) => questions > FEWEST_TAKEN && cause.to_lowercase().contains("question"),
        _ => false,
    }
}

fn id(at: usize) -> String {
    format!("tool_{at}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_its_ends_and_no_half_of_a_key() {
        let text = format!("{} sk-made-up-0000-0000 {}", "a ".repeat(20), "b ".repeat(500));
        assert!(!abridged(&text, 100).contains("sk-"));
        assert_eq!(abridged(&format!("Sum:{}:please", "x".repeat(500)), 16), "Sum:xxxx[…]x:please");
    }
}
