//! What a request says about a call's switches and limits, which it names in prose and not as values.

use std::ops::Range;

use serde_json::Value;

use super::words::tokens;
use crate::catalog::schema::Kind;
use crate::catalog::{Action, Risk, Slot};
use crate::text::figures::{self, Figure, Force};
use crate::text::terminal::visible;
use crate::text::{dates, fold, quoted, spoken};
use crate::tools::Call;

/// The words of an argument's name that say nothing about what it does.
const FILLERS: [&str; 12] =
    ["is", "has", "do", "use", "with", "include", "enable", "should", "only", "than", "by", "of"];
const NEGATIONS: [&str; 15] = [
    "no", "not", "non", "dont", "cannot", "never", "without", "avoid", "skip", "nicht", "kein", "ohne", "sans", "pas",
    "sin",
];
/// These may stand between a negation and what it denies. After any other word, it may deny something else.
const BRIDGES: [&str; 10] = ["a", "an", "the", "any", "as", "do", "to", "use", "using", "with"];
/// These set a bound, with or without a number.
const BOUNDS: [&str; 6] = ["than", "before", "since", "until", "except", "ago"];
/// These make a bound of a number.
const EDGES: [&str; 9] = ["over", "under", "above", "below", "after", "last", "first", "least", "most"];
const OFF: [&str; 4] = ["false", "off", "no", "disabled"];

/// What a request says of something that it names.
#[derive(Clone, Copy, PartialEq)]
enum Wish {
    For,
    Against,
    Unclear,
}

pub(super) struct Wishes {
    request: String,
    /// Folded. An empty one stands for a file's name, a quotation or the end of a clause.
    words: Vec<String>,
    /// The places of those with a capital inside a sentence, which may be parts of a name.
    capitals: Vec<usize>,
}

impl Wishes {
    pub(super) fn new(request: &str) -> Self {
        let (quotations, mut words, mut capitals) = (quoted(request), Vec::<String>::new(), Vec::new());
        for span in tokens(request) {
            let token = &request[span.clone()];
            let bare = token.trim_matches(|c: char| !c.is_alphanumeric()).replace(['\'', '’'], "");
            let is_quoted = quotations.iter().any(|it| it.start < span.end && span.start < it.end);
            let is_prose = !is_quoted && !token.contains('/') && !bare.contains(['.', '\\', '@']);
            let has_capital = bare.starts_with(char::is_uppercase) && bare.ends_with(char::is_lowercase);
            if has_capital && words.last().is_some_and(|word| !word.is_empty()) {
                capitals.push(words.len());
            }
            if is_prose && (token.contains("n't") || token.contains("n’t")) {
                words.push("not".into());
            } else if is_prose {
                words.extend(crate::text::words(&bare).iter().map(|word| fold(word)));
            }
            if !is_prose || token.ends_with([',', ';', '.', '!', '?']) || request[span.end..].starts_with('\n') {
                words.push(String::new());
            }
        }
        Self { request: request.to_owned(), words, capitals }
    }

    /// Whether the request asks for this one of an argument's listed values.
    pub(super) fn asks_for(&self, action: &Action, name: &str, value: &Value) -> bool {
        match value {
            Value::Bool(true) => self
                .names(action, name)
                .is_some_and(|place| self.wish(&place) == Wish::For && !self.capitals.contains(&place.start)),
            Value::Bool(false) => self.names(action, name).is_some_and(|place| self.wish(&place) == Wish::Against),
            _ => self.find(&crate::text::words(&spoken(value))).is_some_and(|place| self.wish(&place) == Wish::For),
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
                let as_set = if is_on { Wish::For } else { Wish::Against };
                if self.names(action, name).is_some_and(|place| self.wish(&place) != as_set) {
                    return Err(format!("`{}` is not set as your request seems to ask", visible(name)));
                }
            } else if given.is_none()
                && action.recipe.risk == Risk::Destructive
                && (self.names(action, name).is_some() || self.has_unused(&parameter.kind, action, call))
            {
                return Err(format!("it leaves out `{}`, which your request seems to give", visible(name)));
            }
        }
        Ok(())
    }

    fn wish(&self, place: &Range<usize>) -> Wish {
        let is_among = |words: &[&str], word: &String| words.contains(&word.as_str());
        let next = self.words[place.end..].iter().find(|word| !is_among(&["is", "set", "to"], word));
        let clause = || self.words[..place.start].iter().rev().take_while(|word| !word.is_empty());
        let is_denied = clause().find(|word| !is_among(&BRIDGES, word)).is_some_and(|word| is_among(&NEGATIONS, word));
        let is_off = next.is_some_and(|word| is_among(&OFF, word));
        match clause().filter(|word| is_among(&NEGATIONS, word)).count() {
            0 if is_off => Wish::Against,
            0 => Wish::For,
            1 if is_denied && !is_off => Wish::Against,
            _ => Wish::Unclear,
        }
    }

    /// The tool's own name is left aside, since a request says that whatever its arguments are.
    fn names(&self, action: &Action, argument: &str) -> Option<Range<usize>> {
        let (mut words, own) = (crate::text::words(argument), crate::text::words(&action.tool.name));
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

    /// Whether the request holds a number, date, pattern or bound that would fit `kind`, and that the call lacks.
    fn has_unused(&self, kind: &Kind, action: &Action, call: &Call) -> bool {
        let sent = call.arguments.values().map(spoken).collect::<Vec<_>>().join(" ");
        let says = |cues: &[&str]| self.words.iter().any(|word| cues.contains(&word.as_str()));
        let is_option = |(name, value): (&String, &Value)| {
            !value.is_null() && !value.is_boolean() && action.parameters.get(name).is_some_and(|it| !it.required)
        };
        let (asked, used) = (counts(&self.request), figures::find(&sent));
        let lacks_count = asked.iter().any(|count| !used.iter().any(|it| it.readings == count.readings));
        let lacks_bound = says(&BOUNDS) && asked.is_empty() && !call.arguments.iter().any(is_option);
        let lacks = |has: fn(&str) -> bool| has(&self.request) && !has(&sent);
        match kind {
            Kind::Number | Kind::Integer => lacks_count || lacks_bound,
            Kind::Among(_) | Kind::Boolean | Kind::Null => false,
            _ => {
                lacks_bound
                    || (lacks_count && (says(&BOUNDS) || says(&EDGES)))
                    || lacks(|text| !dates::find(text).is_empty())
                    || lacks(|text| text.replace("**", "").contains('*'))
            }
        }
    }
}

/// The figures that stand as words of their own, and not in a name.
fn counts(text: &str) -> Vec<Figure> {
    let is_apart = |span: &Range<usize>| {
        let rest = text[span.end..].trim_start_matches(['.', ',', '!', '?']);
        text[..span.start].chars().next_back().is_none_or(char::is_whitespace)
            && rest.chars().next().is_none_or(char::is_whitespace)
    };
    figures::find(text).into_iter().filter(|figure| figure.force != Force::Hint && is_apart(&figure.span)).collect()
}

/// "Forcefully" is a form of "force", and "permanent" one of "permanently". A short word has no other forms.
fn is_form_of(said: &str, word: &str) -> bool {
    let (short, long) = if said.len() < word.len() { (said, word) } else { (word, said) };
    let is_stem = short.len() >= 4 && long.len() <= short.len() + 5 && long.starts_with(short.trim_end_matches('e'));
    said == word || (is_stem && (short == word || long.len() <= short.len() + 2))
}
