//! One self-contained page that explains a run.

mod costs;
mod figures;

use askama::Template;

use self::costs::{Costs, Role};
use self::figures::{Links, Piece};
use crate::decide::Pick;
use crate::record::{Event, Exchange, Record, Start};
use crate::text::terminal::{printable, visible};
use crate::trace::prices::Prices;
use crate::trace::show;
use crate::{Status, Summary};

/// Less likely options are folded away.
const MIN_SHOWN: f64 = 0.01;

#[derive(Template)]
#[template(path = "trace.html")]
struct Page<'a> {
    start: &'a Start,
    request: String,
    roles: Vec<Role>,
    steps: Vec<Step>,
    /// The last one, unless the trace was cut off.
    ending: Option<Ending>,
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

/// `has_own_prices` says that the user gave `prices`. The list prices hold only for their own models.
pub(crate) fn html(start: &Start, records: &[Record], prices: &Prices, has_own_prices: bool) -> askama::Result<String> {
    let (mut steps, links) = (Vec::<Step>::new(), Links::of(records));
    let (mut costs, mut before) = (Costs::new(start, prices, has_own_prices), 0);
    let last = records.last().and_then(Record::summary);
    for (at, record) in records.iter().enumerate().take(records.len() - usize::from(last.is_some())) {
        let seconds = record.ms.saturating_sub(std::mem::replace(&mut before, record.ms)) as f64 / 1e3;
        let cost = costs.count(&record.event, seconds);
        let Some(item) = item(&record.event, (at, &links), seconds, cost) else { continue };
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
    let ending = last.map(|summary| Ending::of(summary, records.len() - 1, &links));
    Page { start, request: printable(&start.request), roles: costs.roles(), steps, ending }.render()
}

fn item(event: &Event, (at, links): (usize, &Links), seconds: f64, cost: String) -> Option<Item> {
    Some(match event {
        Event::DeciderCall { request, outcome } => {
            let withheld = show::withheld(request).map(|options| format!("\n\nWithheld: {options}"));
            let read = printable(&(show::decider_input(request, outcome) + &withheld.unwrap_or_default()));
            Item::Exchange { role: "decider", cost, read, wrote: None }
        }
        Event::WriterCall { request, outcome } => {
            let wrote = match outcome {
                Exchange::Reply(draft) => &draft.text,
                Exchange::TooLarge(_) => "(the input was too large)",
                Exchange::Error(cause) => cause,
            };
            Item::Exchange {
                role: "writer",
                cost,
                read: printable(&show::writer_input(request, outcome)),
                wrote: Some(printable(wrote)),
            }
        }
        Event::Decision { question, pick, note } => decision(question, pick, note.as_deref()),
        Event::Proposal(call) | Event::Sending(call) => Item::Call(visible(&call.to_string())),
        Event::Observation(seen) => Item::Result { is_ok: seen.ok, seconds, pieces: links.result(at, seen.text()) },
        Event::Summary(summary) => Item::Ending(Ending::of(summary, at, links)),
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
    fn of(summary: &Summary, at: usize, links: &Links) -> Self {
        let sources = printable(&show::sources(summary).unwrap_or_default());
        Self {
            status: summary.status,
            pieces: links.answer(at, &summary.response),
            sources,
            writes: show::writes(summary).unwrap_or_default(),
        }
    }
}
