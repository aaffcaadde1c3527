//! What routing did, or in shadow mode would have done.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Serialize;

use super::Mode;
use super::log::Entry;
use super::wire::Usage;
use crate::route::Cause;

/// Jev's list price for a million tokens.
const DECIDER_PRICE: f64 = 0.042;
/// A gateway keeps its totals for as long as it runs, so they must not grow.
const MAX_MISSES_NAMED: usize = 1_000;

#[derive(Clone, Default, Serialize)]
pub(crate) struct Totals {
    pub(crate) requests: u64,
    shadow_requests: u64,
    unroutable: u64,
    upstream_errors: u64,
    tools: u64,
    tools_removed: u64,
    tool_bytes: u64,
    tool_bytes_removed: u64,
    decisions: u64,
    decision_ms: f64,
    slowest_decision_ms: f64,
    decider_tokens: u64,
    widenings: u64,
    resent: u64,
    fail_opens: BTreeMap<Cause, u64>,
    /// The requests whose replies reported tokens.
    metered: u64,
    tokens: Usage,
    request_ms: f64,
    /// In shadow mode alone, since a model cannot call a tool that it was not sent.
    tool_calls: u64,
    #[serde(skip)]
    requests_with_calls: u64,
    /// The tools that the model called and that the route drops.
    missed: BTreeMap<String, Miss>,
    pub(crate) unreadable_lines: u64,
}

/// A label, a value if it is known, and its decimal places.
type Figure = (&'static str, Option<f64>, usize);

#[derive(Clone, Copy, Serialize)]
struct Miss {
    calls: u64,
    /// The highest threshold that would have kept it each time.
    probability: f64,
}

/// For a million tokens: input, cache reads, cache writes and output.
#[derive(Clone, Copy)]
pub(crate) struct UpstreamPrices([f64; 4]);

impl FromStr for UpstreamPrices {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let price = |text: &str| text.trim().parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0);
        let prices = text.split(',').map(price).collect::<Option<Vec<_>>>().and_then(|all| all.try_into().ok());
        prices.map(Self).ok_or("give four prices for a million tokens, as in 3,0.30,3.75,15")
    }
}

impl UpstreamPrices {
    pub(super) fn of_decider(tokens: u64) -> f64 {
        tokens as f64 * DECIDER_PRICE / 1e6
    }

    /// What a request would have cost less without so many `tokens` of tools, which stand at the start of its prompt.
    /// If it `loses_cache`, the rest of what it read from there would have been written anew.
    pub(super) fn saving(self, usage: Usage, tokens: f64, loses_cache: bool) -> f64 {
        let Self([input, cache_read, cache_write, _]) = self;
        let read = tokens.min(usage.cache_read as f64);
        let written = (tokens - read).min(usage.cache_write as f64);
        let lost =
            if loses_cache { (usage.cache_read as f64 - read) * (cache_write.max(input) - cache_read) } else { 0.0 };
        (read * cache_read + written * cache_write + (tokens - read - written) * input - lost) / 1e6
    }
}

impl Totals {
    pub(crate) fn add(&mut self, entry: &Entry, threshold: Option<f64>) {
        self.requests += 1;
        self.shadow_requests += u64::from(entry.mode == Mode::Shadow);
        self.upstream_errors += u64::from(entry.status.is_none_or(|status| status >= 400));
        self.request_ms += entry.ms;
        if let Some(usage) = entry.usage {
            self.metered += 1;
            self.tokens = self.tokens.plus(usage);
        }
        let Some(routing) = &entry.routing else { return self.unroutable += 1 };
        let threshold = threshold.unwrap_or(routing.threshold);
        let (fail_open, bar) = (routing.fail_open_at(threshold), routing.bar(threshold));
        let is_dropped = |probability: f64| probability < bar;
        for &(probability, bytes) in &routing.tools {
            let (removed, bytes) = (u64::from(is_dropped(probability)), bytes as u64);
            (self.tools, self.tools_removed) = (self.tools + 1, self.tools_removed + removed);
            self.tool_bytes = self.tool_bytes.saturating_add(bytes);
            self.tool_bytes_removed = self.tool_bytes_removed.saturating_add(removed * bytes);
        }
        if let Some(ms) = routing.decision_ms {
            (self.decisions, self.decision_ms) = (self.decisions + 1, self.decision_ms + ms);
            self.slowest_decision_ms = self.slowest_decision_ms.max(ms);
        }
        self.decider_tokens = self.decider_tokens.saturating_add(routing.decider_tokens);
        self.widenings += u64::from(routing.widened);
        self.resent += u64::from(routing.resent);
        if let Some(cause) = fail_open {
            *self.fail_opens.entry(cause).or_default() += 1;
        }
        if !entry.shows_calls() {
            return;
        }
        self.requests_with_calls += 1;
        self.tool_calls += routing.called.len() as u64;
        for (name, &probability) in routing.called.iter().filter(|(_, probability)| is_dropped(**probability)) {
            if self.missed.len() < MAX_MISSES_NAMED || self.missed.contains_key(name) {
                let miss = self.missed.entry(name.clone()).or_insert(Miss { calls: 0, probability });
                *miss = Miss { calls: miss.calls + 1, probability: miss.probability.min(probability) };
            }
        }
    }

    /// Unknown if no reply reported its tokens.
    pub(crate) fn cost(&self, UpstreamPrices(prices): UpstreamPrices) -> Option<f64> {
        let Usage { input, cache_read, cache_write, output } = self.tokens;
        let parts = [input, cache_read, cache_write, output]
            .into_iter()
            .zip(prices)
            .chain([(self.decider_tokens, DECIDER_PRICE)]);
        (self.metered > 0).then(|| parts.map(|(tokens, price)| tokens as f64 * price / 1e6).sum())
    }

    pub(crate) fn describe(&self, prices: Option<UpstreamPrices>) -> String {
        let removed = if self.shadow_requests > 0 { "that routing removes" } else { "removed" };
        let share =
            |part: u64, whole: u64| format!("{part} of {whole} ({:.0}%)", 100.0 * part as f64 / whole.max(1) as f64);
        let Usage { input, cache_read, cache_write, output } = self.tokens;
        let causes: Vec<_> = self.fail_opens.iter().map(|(cause, count)| format!("{count} {cause}")).collect();
        let mean = |ms: f64, count: u64| ms / count.max(1) as f64;
        let mut lines = vec![
            format!(
                "Requests: {}; {} in shadow mode, {} with no tools to route, {} failed upstream; {:.0} ms each",
                self.requests,
                self.shadow_requests,
                self.unroutable,
                self.upstream_errors,
                mean(self.request_ms, self.requests)
            ),
            format!("Tools {removed}: {}", share(self.tools_removed, self.tools)),
            format!("Bytes of tools {removed}: {}", share(self.tool_bytes_removed, self.tool_bytes)),
            match self.metered {
                0 => "Tokens: no reply reported any".into(),
                n => format!(
                    "Tokens of {n} replies: {input} input, {cache_read} cache reads, {cache_write} cache writes, {output} output"
                ),
            },
            format!(
                "Decisions: {}; {:.0} ms each, {:.0} ms at most, {} tokens",
                self.decisions,
                mean(self.decision_ms, self.decisions),
                self.slowest_decision_ms,
                self.decider_tokens
            ),
            format!("Widenings: {}. Resent whole: {}", self.widenings, self.resent),
            format!("Fail-opens: {}", if causes.is_empty() { "none".into() } else { causes.join(", ") }),
        ];
        lines.extend(
            prices.and_then(|prices| self.cost(prices)).map(|cost| format!("Cost, with the decider: {cost:.4} USD")),
        );
        let misses = self.missed.values().map(|miss| miss.calls).sum::<u64>();
        let count = match self.requests_with_calls {
            0 => "not measurable, since no request ran through a gateway in shadow mode".to_owned(),
            _ if self.shadow_requests == self.requests => format!("{misses} of {}", self.tool_calls),
            _ => format!("{misses} of {}, in the shadow requests", self.tool_calls),
        };
        lines.push(format!("Calls to a tool that the route drops: {count}"));
        let miss = |(name, Miss { calls, probability }): (&String, &Miss)| {
            format!("  {}: {calls}, at probability {probability:.2}", crate::text::terminal::visible(name))
        };
        lines.extend(self.missed.iter().map(miss));
        lines.extend(
            (self.unreadable_lines > 0).then(|| format!("Lines that could not be read: {}", self.unreadable_lines)),
        );
        lines.join("\n")
    }

    /// This log beside a later one.
    pub(crate) fn compare(&self, other: &Self, prices: UpstreamPrices) -> String {
        let figures = |it: &Self| {
            let Usage { input, cache_read, cache_write, output } = it.tokens;
            let tokens = |count: u64| (it.metered > 0).then_some(count as f64);
            [
                ("Requests", Some(it.requests as f64), 0),
                ("All tokens read", tokens(input.saturating_add(cache_read).saturating_add(cache_write)), 0),
                ("  uncached", tokens(input), 0),
                ("  cache reads", tokens(cache_read), 0),
                ("  cache writes", tokens(cache_write), 0),
                ("Tokens written", tokens(output), 0),
                ("Cost in USD", it.cost(prices), 4),
                ("Seconds", Some(it.request_ms / 1e3), 2),
            ]
        };
        let row = |((label, first, places), (_, second, _)): (Figure, Figure)| {
            let shown = |figure: Option<f64>| figure.map_or("unknown".into(), |figure| format!("{figure:.places$}"));
            let change =
                first.filter(|first| *first > 0.0).zip(second).map(|(a, b)| format!("{:+.1}%", 100.0 * (b - a) / a));
            format!("{label:<16}{:>12}{:>12}{:>9}", shown(first), shown(second), change.unwrap_or_default())
        };
        let rows = figures(self).into_iter().zip(figures(other)).map(row);
        [format!("{:<16}{:>12}{:>12}{:>9}", "", "First", "Second", "Change")]
            .into_iter()
            .chain(rows)
            .collect::<Vec<_>>()
            .join("\n")
    }
}
