//! Events in words, for live progress and for `jevex trace show`.

use indexmap::IndexMap;
use serde_json::Value;

use crate::decide::Pick;
use crate::record::{Event, Exchange, Noted, Record, Shadowed};
use crate::text::terminal::{printable, printable_json, visible};
use crate::text::{shorten, spoken};
use crate::{Draft, Message, Prompt, Reply, Request, Summary, Usage};

const PREVIEW_BYTES: usize = 100;
/// A rival option below this probability is not worth a mention.
const MIN_RIVAL: f64 = 0.05;

impl Record {
    /// One line for a person who watches the run, or `None` for bookkeeping. It cannot steer a terminal.
    pub fn line(&self) -> Option<String> {
        line(&self.event)
    }
}

/// The options that code kept from the decider, by their rules.
pub(crate) fn withheld(request: &Request) -> Option<String> {
    let mut rules = IndexMap::<_, Vec<_>>::new();
    for (option, rule) in request.about.questions.values().flat_map(|context| &context.withheld) {
        rules.entry(rule).or_default().push(option.as_str());
    }
    let listed = rules.iter().map(|(rule, all)| format!("{} ({rule})", shorten(&all.join(", "), 4 * PREVIEW_BYTES)));
    (!rules.is_empty()).then(|| visible(&listed.collect::<Vec<_>>().join("; ")))
}

/// What the decider read: the prompts that it reports, or else the state and the questions.
pub(crate) fn decider_input(request: &Request, outcome: &Exchange<Reply>) -> String {
    match outcome.reply().filter(|reply| !reply.shown.is_empty()) {
        Some(reply) => Prompt::transcript(&reply.shown),
        None => format!("{:#}", serde_json::json!({ "state": request.state, "questions": request.questions })),
    }
}

pub(crate) fn writer_input(request: &Value, outcome: &Exchange<Draft>) -> String {
    if let Some(draft) = outcome.reply().filter(|draft| !draft.shown.is_empty()) {
        return Prompt::transcript(&draft.shown);
    }
    let messages = request["messages"].as_array().into_iter().flatten();
    Prompt::transcript(&[Prompt::new(messages.map(|it| Message::new(spoken(&it["role"]), spoken(&it["content"]))))])
}

/// One line for an event, unless it is bookkeeping.
pub(crate) fn line(event: &Event) -> Option<String> {
    let (label, text) = match event {
        Event::Decision { question, pick, note } => {
            let mut text = format!("{} ({}", pick.choice, confidence(pick));
            for (rival, p) in pick.best(3) {
                if rival != pick.choice && p >= MIN_RIVAL {
                    text += &format!("; {rival} {p:.2}");
                }
            }
            text += ")";
            if let Some(note) = note {
                text += &format!("  {note}");
            }
            (question.rsplit(':').next().unwrap_or(question), text)
        }
        Event::Proposal(call) => ("call", call.to_string()),
        Event::Set { items } => {
            let names = items.iter().map(|item| item.name.as_str()).collect::<Vec<_>>().join("; ");
            ("set", format!("{} calls, for {}", items.len(), shorten(&names, 2 * PREVIEW_BYTES)))
        }
        Event::Sending(call) => ("call", call.to_string()),
        Event::Consent { held, granted } => (
            granted.map_or("held", |granted| if granted { "granted" } else { "declined" }),
            format!("it needed consent, because {}", held.reason),
        ),
        Event::Observation(seen) => {
            let limit = if seen.ok { PREVIEW_BYTES } else { 4 * PREVIEW_BYTES };
            let words: Vec<_> = seen.text().split_whitespace().take(limit).collect();
            (if seen.ok { "result" } else { "failed" }, shorten(&words.join(" "), limit))
        }
        Event::Notes(Noted { round, part, of, notes, .. }) => {
            let (share, text) = (part.end * 100 / of.max(&1), if *round == 0 { "result" } else { "notes" });
            ("notes", format!("{} more, up to {share}% of the {text}", notes.len()))
        }
        Event::Setback { problem, detail: None, .. } => ("setback", problem.to_string()),
        Event::Setback { problem, detail: Some(detail), .. } => {
            ("setback", format!("{problem}: {}", shorten(detail, 2 * PREVIEW_BYTES)))
        }
        Event::Resume(resume) => ("resumed", resume.reply.clone().unwrap_or("with no reply".into())),
        Event::Shadow(Shadowed { outcome: Exchange::Error(cause), .. }) => ("shadow", format!("failed: {cause}")),
        Event::Shadow(Shadowed { answers, differs, .. }) => {
            let answers: Vec<_> =
                answers.values().map(|pick| format!("{} ({})", pick.choice, confidence(pick))).collect();
            ("shadow", answers.join(", ") + if differs.is_empty() { "" } else { "; it differs" })
        }
        Event::Notice { message, .. } => ("notice", message.clone()),
        Event::Start(_)
        | Event::Setup { .. }
        | Event::DeciderCall { .. }
        | Event::WriterCall { .. }
        | Event::Asking(_)
        | Event::Summary(_)
        | Event::Unknown => return None,
    };
    Some(printable(&format!("{label:>9}  {text}")).replace('\n', "\\n"))
}

/// The response, and the sources that code appends to an answer. JSON stands alone.
pub(crate) fn response(summary: &Summary) -> String {
    match sources(summary) {
        _ if summary.data.is_some() => printable_json(&summary.response),
        Some(sources) => printable(&format!("{}\n\nSources: {sources}", summary.response)),
        None => printable(&summary.response),
    }
}

/// What became of each write, if the run had any.
pub(crate) fn writes(summary: &Summary) -> Option<String> {
    let lines: Vec<_> = summary.writes.iter().map(|write| format!("  {}", visible(&write.to_string()))).collect();
    (!lines.is_empty()).then(|| format!("Writes:\n{}", lines.join("\n")))
}

pub(crate) fn sources(summary: &Summary) -> Option<String> {
    let cited = |source: &String| {
        let own = summary.evidence.iter().filter(|citation| citation.source == *source);
        let places: Vec<_> = own.filter_map(|citation| citation.place.as_deref()).collect();
        if places.is_empty() { source.clone() } else { format!("{source} ({})", places.join(", ")) }
    };
    let mut all = Vec::from_iter(summary.sources.iter().map(cited)).join(", ");
    if !summary.read_in_part.is_empty() {
        let separator = if all.is_empty() { "" } else { "; " };
        all += &format!("{separator}read only {}", summary.read_in_part.join(" and "));
    }
    (summary.status == crate::Status::Answer && !all.is_empty()).then_some(all)
}

pub(crate) fn usage(summary: &Summary) -> String {
    let role = |name: &str, Usage { calls, tokens }: Usage| {
        let count = |count: Option<u64>| count.map_or("unknown".into(), |count| count.to_string());
        let cached = match tokens.cached_tokens {
            0 => String::new(),
            cached => format!(" ({cached} cached)"),
        };
        let (read, written) = (count(tokens.input_tokens), count(tokens.output_tokens));
        let calls = if calls == 1 { "1 call".into() } else { format!("{calls} calls") };
        format!("{name}: {calls}, {read} tokens in{cached}, {written} out")
    };
    format!("{}; {}", role("decider", summary.jev), role("writer", summary.llm))
}

/// A whole run. With `full`, also what each model read and replied.
pub(crate) fn run(records: &[Record], full: bool) -> String {
    let mut lines = Vec::new();
    for Record { event, ms, .. } in records {
        let clock = format!("{:>6.1} s", *ms as f64 / 1000.0);
        lines.extend(line(event).map(|line| format!("{clock} {line}")));
        match event {
            Event::Start(start) => lines.push(format!(
                "Request: {}\nStarted: {}, jevex {}\nDecider: {}\nWriter:  {}\n",
                start.request,
                start.time.format("%Y-%m-%d %H:%M:%S UTC"),
                start.versions.jevex,
                start.models.decider,
                start.models.writer,
            )),
            Event::DeciderCall { request, outcome } => {
                if let Some(options) = withheld(request) {
                    lines.push(format!("{clock} {:>9}  {options}", "withheld"));
                }
                if full {
                    lines.push(quote(&decider_input(request, outcome)));
                }
            }
            Event::WriterCall { request, outcome } => {
                if full {
                    lines.push(quote(&writer_input(request, outcome)));
                }
                if let Exchange::Reply(draft) = outcome {
                    let limit = if full { usize::MAX } else { PREVIEW_BYTES };
                    let text = shorten(&draft.text, limit).replace('\n', "\\n");
                    lines.push(format!("{clock} {:>9}  {text}", "writer"));
                }
            }
            Event::Observation(seen) if full => lines.push(quote(seen.text())),
            Event::Summary(summary) => {
                lines.push(format!("\nStatus: {}\n{}", summary.status, response(summary)));
                lines.extend(writes(summary));
                lines.push(format!("\n{}", usage(summary)));
            }
            _ => {}
        }
    }
    if !matches!(records.last(), Some(Record { event: Event::Summary(_), .. })) {
        lines.push("\nThe trace has no summary: the run is still going, or it was killed.".into());
        lines.extend(super::start_of(records).ok().and_then(|start| writes(&super::tally(start, records))));
    }
    printable(&lines.join("\n"))
}

fn quote(text: &str) -> String {
    text.lines().map(|line| format!("{:>19} {line}", "|")).collect::<Vec<_>>().join("\n")
}

fn confidence(pick: &Pick) -> String {
    pick.confidence.map_or("no confidence given".into(), |confidence| format!("confidence {confidence:.2}"))
}
