//! One self-contained page that explains a run.

mod figures;

use askama::Template;

use self::figures::Piece;
use crate::decide::Pick;
use crate::prices::Prices;
use crate::terminal::{printable, visible};
use crate::text::spoken;
use crate::trace::{Event, Exchange, Record, Start, show, tally};
use crate::{Status, Summary, Tokens};

/// Less likely options are folded away.
const MIN_SHOWN: f64 = 0.01;

#[derive(Template)]
#[template(path = "trace.html")]
struct Page<'a> {
    start: &'a Start,
    request: String,
    roles: Vec<Role>,
    currency: &'a str,
    steps: Vec<Step>,
    /// The last one, unless the trace was cut off.
    ending: Option<Ending>,
}

/// A row of the table of costs.
struct Role {
    name: &'static str,
    model: String,
    calls: usize,
    tokens: [String; 3],
    seconds: f64,
    cost: String,
}

/// From one choice of an action to the next.
#[derive(Default)]
struct Step {
    title: String,
    items: Vec<Item>,
    is_over: bool,
}

enum Item {
    Decision {
        label: String,
        confidence: Option<f64>,
        note: String,
        likely: Vec<Odds>,
        unlikely: Vec<Odds>,
    },
    /// What a model read, and for the writer what it wrote.
    Exchange {
        role: &'static str,
        cost: String,
        read: String,
        wrote: Option<String>,
    },
    Call(String),
    Result {
        is_ok: bool,
        seconds: f64,
        pieces: Vec<Piece>,
    },
    Remark(String),
    Ending(Ending),
}

struct Odds {
    option: String,
    probability: f64,
    is_chosen: bool,
}

#[derive(Clone)]
struct Ending {
    status: Status,
    pieces: Vec<Piece>,
    sources: String,
    writes: String,
}

pub(crate) fn html(start: &Start, records: &[Record], prices: &Prices) -> askama::Result<String> {
    let mut steps: Vec<Step> = Vec::new();
    for (at, (record, seconds)) in
        timed(records).enumerate().take(records.len() - usize::from(last_summary(records).is_some()))
    {
        let Some(item) = item(records, at, seconds, prices) else { continue };
        if steps
            .last()
            .is_none_or(|step| step.is_over && matches!(record.event, Event::DeciderCall { .. } | Event::Resume(_)))
        {
            steps.push(Step::default());
        }
        if let Some(step) = steps.last_mut() {
            match &record.event {
                Event::Decision { question, pick, .. } if question == "action" => step.title = visible(&pick.choice),
                Event::Observation(_) | Event::Setback { .. } | Event::Summary(_) => step.is_over = true,
                _ => {}
            }
            step.items.push(item);
        }
    }
    let ending = last_summary(records).map(|summary| Ending::of(summary, &records[..records.len() - 1]));
    let (request, roles) = (printable(&start.request), roles(start, records, prices));
    Page { start, request, roles, currency: &prices.currency, steps, ending }.render()
}

fn last_summary(records: &[Record]) -> Option<&Summary> {
    records.last()?.summary()
}

/// Each record with the seconds since the one before.
fn timed(records: &[Record]) -> impl Iterator<Item = (&Record, f64)> {
    let before = [0].into_iter().chain(records.iter().map(|record| record.ms));
    records.iter().zip(before).map(|(record, before)| (record, record.ms.saturating_sub(before) as f64 / 1e3))
}

fn item(records: &[Record], at: usize, seconds: f64, prices: &Prices) -> Option<Item> {
    let cost = |tokens: Option<Tokens>, price: crate::prices::Price| match tokens {
        Some(tokens) => {
            let [read, _, written] = counts(tokens);
            format!(
                "{read} tokens in, {written} out, {seconds:.1} s, {} {}",
                money(price.cost(tokens)),
                prices.currency
            )
        }
        None => format!("no reply after {seconds:.1} s"),
    };
    Some(match &records[at].event {
        Event::DeciderCall { request, outcome } => {
            let asked = request.questions().map(|(id, question)| format!("\n\n{id}: {}", question.instructions()));
            let read = printable(&format!("{:#}{}", request.state, asked.collect::<String>()));
            Item::Exchange {
                role: "decider",
                cost: cost(outcome.reply().map(|it| it.usage), prices.decider),
                read,
                wrote: None,
            }
        }
        Event::WriterCall { request, outcome } => {
            let messages = request["messages"].as_array().into_iter().flatten();
            let read: Vec<_> =
                messages.map(|it| format!("[{}]\n{}", spoken(&it["role"]), spoken(&it["content"]))).collect();
            let wrote = match outcome {
                Exchange::Reply(draft) => &draft.text,
                Exchange::TooLarge(_) => "(the input was too large)",
                Exchange::Error(cause) => cause,
            };
            let cost = cost(outcome.reply().map(|it| it.usage), prices.writer);
            Item::Exchange { role: "writer", cost, read: printable(&read.join("\n\n")), wrote: Some(printable(wrote)) }
        }
        Event::Decision { question, pick, note } => decision(question, pick, note.as_deref()),
        Event::Proposal(call) => Item::Call(visible(&call.to_string())),
        Event::Observation(seen) => {
            Item::Result { is_ok: seen.ok, seconds, pieces: figures::anchored(records, at, seen.text()) }
        }
        Event::Summary(summary) => Item::Ending(Ending::of(summary, &records[..at])),
        Event::Resume(resume) => Item::Remark(
            resume
                .reply
                .as_ref()
                .map_or("The run was resumed.".into(), |reply| format!("The user: {}", printable(reply))),
        ),
        other => Item::Remark(show::line(other)?.trim().replacen("  ", ": ", 1)),
    })
}

fn decision(question: &str, pick: &Pick, note: Option<&str>) -> Item {
    let odds = |(option, probability): (&str, f64)| Odds {
        option: visible(option),
        probability,
        is_chosen: option == pick.choice,
    };
    let (likely, unlikely) =
        pick.best(usize::MAX).into_iter().map(odds).partition(|it| it.is_chosen || it.probability >= MIN_SHOWN);
    let label = visible(question.rsplit(':').next().unwrap_or(question));
    Item::Decision { label, confidence: pick.confidence, note: visible(note.unwrap_or_default()), likely, unlikely }
}

impl Ending {
    fn of(summary: &Summary, before: &[Record]) -> Self {
        let sources = printable(&show::sources(summary).unwrap_or_default());
        Self {
            status: summary.status,
            pieces: figures::linked(summary, before),
            sources,
            writes: show::writes(summary).unwrap_or_default(),
        }
    }
}

fn roles(start: &Start, records: &[Record], prices: &Prices) -> Vec<Role> {
    let Summary { models, jev, llm, .. } = tally(start, records);
    let role = |name, model: &str, used: Option<(Tokens, crate::prices::Price)>, is_own: fn(&Event) -> bool| {
        let own: Vec<_> =
            timed(records).filter(|(record, _)| is_own(&record.event)).map(|(_, seconds)| seconds).collect();
        let (tokens, cost) =
            used.map(|(tokens, price)| (counts(tokens), money(price.cost(tokens)))).unwrap_or_default();
        Role {
            name,
            model: visible(model),
            calls: own.len(),
            tokens,
            seconds: own.iter().fold(0.0, |sum, it| sum + it),
            cost,
        }
    };
    vec![
        role("Decider", &models.decider, Some((jev.tokens, prices.decider)), |it| {
            matches!(it, Event::DeciderCall { .. })
        }),
        role("Writer", &models.writer, Some((llm.tokens, prices.writer)), |it| matches!(it, Event::WriterCall { .. })),
        role("Tools", "", None, |it| matches!(it, Event::Observation(_))),
    ]
}

fn counts(tokens: Tokens) -> [String; 3] {
    [tokens.input_tokens, Some(tokens.cached_tokens), tokens.output_tokens]
        .map(|count| count.map_or("unknown".into(), |it| it.to_string()))
}

fn money(cost: Option<f64>) -> String {
    cost.map_or("unknown".into(), |cost| format!("{cost:.6}"))
}
