//! What a request says about a call's switches and limits, which it names in prose and not as values.

use std::ops::Range;

use serde_json::Value;

use super::words::tokens;
use crate::catalog::schema::Kind;
use crate::catalog::{Action, Risk, Slot, draft};
use crate::servers::text::numbers::{self, Force};
use crate::servers::text::{dates, fold};
use crate::terminal::visible;
use crate::text::{quoted, spoken};
use crate::tools::Call;

/// The words of an argument's name that say nothing about what it does.
const FILLERS: [&str; 12] =
    ["is", "has", "do", "use", "with", "include", "enable", "should", "only", "than", "by", "of"];
const NEGATIONS: [&str; 12] =
    ["no", "not", "non", "dont", "never", "without", "nicht", "kein", "ohne", "sans", "pas", "sin"];
const OFF: [&str; 4] = ["false", "off", "no", "disabled"];

pub(super) struct Wishes {
    request: String,
    /// Folded. An empty one stands for a file's name, a quotation or the end of a clause.
    words: Vec<String>,
}

impl Wishes {
    pub(super) fn new(request: &str) -> Self {
        let (quotations, mut words) = (quoted(request), Vec::new());
        for span in tokens(request) {
            let token = &request[span.clone()];
            let bare = token.trim_matches(|c: char| !c.is_alphanumeric()).replace(['\'', '’'], "");
            let is_quoted = quotations.iter().any(|it| it.start < span.end && span.start < it.end);
            let is_prose = !is_quoted && !token.contains('/') && !bare.contains(['.', '\\', '@']);
            if is_prose {
                words.extend(draft::words(&bare).iter().map(|word| fold(word)));
            }
            if !is_prose || token.ends_with([',', ';', '.', '!', '?']) {
                words.push(String::new());
            }
        }
        Self { request: request.to_owned(), words }
    }

    /// Whether the request asks for this one of an argument's listed values.
    pub(super) fn asks_for(&self, action: &Action, name: &str, value: &Value) -> bool {
        match value {
            Value::Bool(on) => self.switch(action, name) == Some(*on),
            _ => self.find(&draft::words(&spoken(value))).is_some_and(|place| !self.is_negated(&place)),
        }
    }

    /// Why the call's switches or limits are not those that the request gives.
    pub(super) fn check(&self, action: &Action, call: &Call) -> Result<(), String> {
        for (name, slot) in &action.recipe.slots {
            let Some(parameter) = action.parameters.get(name).filter(|_| !matches!(slot, Slot::Fixed { .. })) else {
                continue;
            };
            let given = call.arguments.get(name).filter(|value| !value.is_null());
            if let Kind::Boolean = parameter.kind {
                let is_on = given.or(parameter.default.as_ref()) == Some(&Value::Bool(true));
                if self.switch(action, name).is_some_and(|wanted| wanted != is_on) {
                    return Err(format!("`{}` is not set as your request seems to ask", visible(name)));
                }
            } else if given.is_none()
                && action.recipe.risk == Risk::Destructive
                && (self.names(action, name).is_some() || self.has_unused(&parameter.kind, call))
            {
                return Err(format!("it leaves out `{}`, which your request seems to give", visible(name)));
            }
        }
        Ok(())
    }

    /// How the request sets a switch, if it names it.
    fn switch(&self, action: &Action, name: &str) -> Option<bool> {
        let place = self.names(action, name)?;
        let next = self.words[place.end..].iter().find(|word| !["is", "set", "to"].contains(&word.as_str()));
        Some(!self.is_negated(&place) && !next.is_some_and(|word| OFF.contains(&word.as_str())))
    }

    /// The tool's own name is left aside, since a request says that whatever its arguments are.
    fn names(&self, action: &Action, argument: &str) -> Option<Range<usize>> {
        let (mut words, own) = (draft::words(argument), draft::words(&action.tool.name));
        words.retain(|word| !FILLERS.contains(&word.as_str()) && !own.contains(word));
        self.find(&words)
    }

    /// Where the request has `wanted`, word after word or written as one.
    fn find(&self, wanted: &[String]) -> Option<Range<usize>> {
        let wanted: Vec<_> = wanted.iter().map(|word| fold(word)).collect();
        [vec![wanted.concat()], wanted].into_iter().filter(|words| !words.concat().is_empty()).find_map(|words| {
            let fits = |said: &[String]| said.iter().zip(&words).all(|(said, word)| is_form_of(said, word));
            self.words.windows(words.len()).position(fits).map(|at| at..at + words.len())
        })
    }

    fn is_negated(&self, place: &Range<usize>) -> bool {
        let clause = self.words[..place.start].iter().rev().take_while(|word| !word.is_empty());
        clause.take(3).any(|word| NEGATIONS.contains(&word.as_str()))
    }

    /// Whether the request holds a number, date or pattern that would fit `kind`, while the call carries none.
    fn has_unused(&self, kind: &Kind, call: &Call) -> bool {
        let sent = call.arguments.values().map(spoken).collect::<Vec<_>>().join(" ");
        let has_count = |text: &str| {
            let is_apart = |span: &Range<usize>| {
                let rest = text[span.end..].trim_start_matches(['.', ',', '!', '?']);
                text[..span.start].chars().next_back().is_none_or(char::is_whitespace)
                    && rest.chars().next().is_none_or(char::is_whitespace)
            };
            numbers::find(text).iter().any(|figure| figure.force != Force::Hint && is_apart(&figure.span))
        };
        let has_date = |text: &str| !dates::find(text).is_empty();
        let has_pattern = |text: &str| text.replace("**", "").contains('*');
        let is_unused = |has: &dyn Fn(&str) -> bool| has(&self.request) && !has(&sent);
        match kind {
            Kind::Number | Kind::Integer => is_unused(&has_count),
            Kind::Among(_) | Kind::Boolean | Kind::Null => false,
            _ => is_unused(&has_count) || is_unused(&has_date) || is_unused(&has_pattern),
        }
    }
}

/// "Forcefully" is a form of "force", and "permanent" one of "permanently". A short word has no other forms.
fn is_form_of(said: &str, word: &str) -> bool {
    let (short, long) = if said.len() < word.len() { (said, word) } else { (word, said) };
    let is_stem = short.len() >= 4 && long.len() <= short.len() + 5 && long.starts_with(short.trim_end_matches('e'));
    said == word || (is_stem && (short == word || long.len() <= short.len() + 2))
}
