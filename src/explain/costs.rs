//! The tokens, time and money of a run.

use crate::model::EMBEDDED;
use crate::record::{Event, Start};
use crate::text::terminal::visible;
use crate::trace::prices::{self, Prices};
use crate::{Models, Tokens, Usage};

/// A row of the table of costs.
pub(super) struct Role {
    pub(super) name: &'static str,
    pub(super) model: String,
    pub(super) calls: usize,
    pub(super) tokens: [String; 3],
    pub(super) seconds: f64,
    pub(super) cost: String,
}

pub(super) struct Costs<'a> {
    prices: &'a Prices,
    /// Whether the user gave the prices, so that they hold for any model.
    are_own: bool,
    models: Models,
    /// The decider's, the writer's and the tools'.
    totals: [Total; 3],
}

#[derive(Default)]
struct Total {
    usage: Usage,
    seconds: f64,
    money: Money,
}

#[derive(Clone, Copy, Default)]
enum Money {
    /// The model ran in this process.
    #[default]
    Free,
    Paid(f64),
    Unknown,
}

impl Money {
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Paid(a), Self::Paid(b)) => Self::Paid(a + b),
            (Self::Free, sum) | (sum, Self::Free) => sum,
            _ => Self::Unknown,
        }
    }
}

impl<'a> Costs<'a> {
    pub(super) fn new(start: &Start, prices: &'a Prices, are_own: bool) -> Self {
        Self { prices, are_own, models: start.models.clone(), totals: Default::default() }
    }

    /// Counts an event that took `seconds`, and gives what it cost in words if a model was asked.
    pub(super) fn count(&mut self, event: &Event, seconds: f64) -> String {
        let (role, tokens) = match event {
            Event::DeciderCall { outcome, .. } => (0, outcome.reply().map(|reply| reply.usage)),
            Event::WriterCall { outcome, .. } => (1, outcome.reply().map(|draft| draft.usage)),
            Event::Observation(_) => (2, None),
            Event::Resume(resume) => {
                self.models = resume.models.clone();
                return String::new();
            }
            _ => return String::new(),
        };
        self.totals[role].usage.count(tokens);
        self.totals[role].seconds += seconds;
        let Some(tokens) = tokens else { return format!("no reply after {seconds:.1} s") };
        let (name, price) =
            [(&self.models.decider, self.prices.decider), (&self.models.writer, self.prices.writer)][role];
        let money = if self.are_own || prices::listed(&self.models)[role] {
            price.cost(tokens).map_or(Money::Unknown, Money::Paid)
        } else if name.ends_with(EMBEDDED) {
            Money::Free
        } else {
            Money::Unknown
        };
        self.totals[role].money = self.totals[role].money.plus(money);
        let [read, _, written] = counts(tokens);
        let paid = if let Money::Paid(_) = money { format!(", {}", self.in_words(money)) } else { String::new() };
        format!("{read} tokens in, {written} out, {seconds:.1} s{paid}")
    }

    pub(super) fn roles(&self) -> Vec<Role> {
        let names = [("Decider", &*self.models.decider), ("Writer", &self.models.writer), ("Tools", "")];
        let role = |((name, model), total): ((&'static str, &str), &Total)| {
            let used = (!model.is_empty()).then(|| (counts(total.usage.tokens), self.in_words(total.money)));
            let (tokens, cost) = used.unwrap_or_default();
            Role {
                name,
                model: visible(model),
                calls: total.usage.calls as usize,
                tokens,
                seconds: total.seconds,
                cost,
            }
        };
        names.into_iter().zip(&self.totals).map(role).collect()
    }

    fn in_words(&self, money: Money) -> String {
        match money {
            Money::Free => "none".into(),
            Money::Paid(sum) => format!("{sum:.6} {}", self.prices.currency),
            Money::Unknown => "unknown".into(),
        }
    }
}

fn counts(tokens: Tokens) -> [String; 3] {
    [tokens.input_tokens, Some(tokens.cached_tokens), tokens.output_tokens]
        .map(|count| count.map_or("unknown".into(), |it| it.to_string()))
}
