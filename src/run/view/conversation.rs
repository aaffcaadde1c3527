//! The user's latest turns.

use crate::Status;
use crate::record::Outcome;
use crate::text::{fill, indent, shorten};
use crate::write::pack;

/// The models see this many of the user's turns.
pub(crate) const TURNS_SHOWN: usize = 3;
const RESPONSE_BYTES: usize = 400;

pub(crate) struct Conversation {
    turns: Vec<Turn>,
    /// The turns as the models read them.
    text: String,
}

/// One message of the user, and how the run met the one before.
struct Turn {
    text: String,
    after: Option<(Status, String)>,
}

impl Turn {
    fn answers_a_question(&self) -> bool {
        matches!(self.after, Some((Status::Clarify, _)))
    }
}

impl Conversation {
    pub(crate) fn new(request: &str) -> Self {
        Self { turns: vec![Turn { text: request.to_owned(), after: None }], text: request.to_owned() }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The user's own words alone, turn by turn.
    pub(crate) fn typed(&self) -> Vec<&str> {
        self.turns.iter().map(|turn| turn.text.as_str()).collect()
    }

    /// The latest request, with the replies to the questions that it raised.
    pub(crate) fn present_request(&self) -> String {
        let start = self.turns.iter().rposition(|turn| !turn.answers_a_question()).unwrap_or(0);
        self.typed()[start..].join("\n")
    }

    /// Whether the user has been asked about the latest request.
    pub(crate) fn was_asked(&self) -> bool {
        self.turns.last().is_some_and(Turn::answers_a_question)
    }

    /// Takes the words that follow `ending`, and gives whether they are a new request.
    pub(crate) fn hear(&mut self, reply: &str, ending: Option<&Outcome>, words: &pack::Conversation) -> bool {
        // The text of a stop names tools, which the writer must not see.
        let ending = ending.filter(|ending| matches!(ending.status, Status::Answer | Status::Clarify));
        let turn = Turn { text: reply.to_owned(), after: ending.map(|it| (it.status, it.response.clone())) };
        let is_new_request = !turn.answers_a_question();
        self.turns.push(turn);
        self.turns.drain(..self.turns.len().saturating_sub(TURNS_SHOWN));
        self.text = self.turns[0].text.clone();
        for Turn { text, after } in &self.turns[1..] {
            let (template, response) = match after {
                Some((Status::Clarify, question)) => (&words.after_question, &**question),
                Some((_, answer)) => (&words.after_answer, &**answer),
                None => (&words.after_stop, ""),
            };
            self.text.push('\n');
            self.text +=
                &fill(template, &[("response", &indent(&shorten(response, RESPONSE_BYTES))), ("request", text)]);
        }
        is_new_request
    }
}
