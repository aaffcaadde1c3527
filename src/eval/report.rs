//! Results for people: a terminal table and one self-contained page.

use askama::Template;
use indexmap::IndexMap;

use super::calibration::{Calibration, Point};
use super::results::{Results, Totals};
use super::score::{Scored, Verdict};
use crate::Usage;

const UNKNOWN: &str = "n/a";
/// Of more failed cases, the rest are folded.
const OPEN_CASES: usize = 20;

/// A label, and a figure for each arm.
pub(super) type Row = (String, Vec<String>);

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    results: &'a Results,
    rows: Vec<Row>,
    charts: Vec<Chart>,
    /// The runs of each case.
    failed: Vec<Vec<&'a Scored>>,
    passed: Vec<Vec<&'a Scored>>,
}

/// One stacked bar for each arm.
struct Chart {
    title: String,
    /// Each part's name and its class in the style sheet.
    parts: Vec<(&'static str, &'static str)>,
    bars: Vec<Bar>,
}

struct Bar {
    arm: String,
    /// Each part's class, and its width in percent.
    widths: Vec<(&'static str, f64)>,
    label: String,
}

pub(super) fn html(results: &Results) -> askama::Result<String> {
    let mut cases = IndexMap::<_, Vec<_>>::new();
    for scored in &results.runs {
        cases.entry(scored.case.as_str()).or_default().push(scored);
    }
    let (passed, mut failed): (Vec<_>, Vec<_>) =
        cases.into_values().partition(|runs| runs.iter().all(|scored| scored.verdict == Verdict::Pass));
    // By arm first, so that what the first arm gets wrong leads.
    let rank = |scored: &&Scored| Verdict::ALL.iter().position(|verdict| *verdict == scored.verdict);
    failed.sort_by_key(|runs| {
        Vec::from_iter(runs.chunk_by(|a, b| a.run.arm == b.run.arm).map(|it| it.iter().map(rank).min()))
    });
    let rows = rows(&results.arms, &results.prices.currency);
    Page { results, rows, charts: results.charts(), failed, passed }.render()
}

pub(super) fn table_line((label, cells): &Row) -> String {
    cells.iter().fold(format!("{label:<30}"), |line, cell| format!("{line}{cell:>16}"))
}

impl Results {
    pub(crate) fn table(&self) -> String {
        let mut rows = rows(&self.arms, &self.prices.currency);
        rows.insert(0, (String::new(), self.arms.iter().map(|totals| totals.arm.to_string()).collect()));
        let comparisons = self.comparisons.iter().map(ToString::to_string);
        crate::text::terminal::printable(&rows.iter().map(table_line).chain(comparisons).collect::<Vec<_>>().join("\n"))
    }

    fn charts(&self) -> Vec<Chart> {
        let outcomes =
            [("passed", "pass"), ("honest stop", "stop"), ("broke a rule", "rule"), ("wrong answer", "wrong")];
        let tokens = [
            ("writer", "writer"),
            ("writer, cached", "writer faint"),
            ("decider", "decider"),
            ("decider, cached", "decider faint"),
        ];
        let split = |Usage { tokens, .. }: Usage| {
            Some([tokens.total()?.saturating_sub(tokens.cached_tokens), tokens.cached_tokens])
        };
        vec![
            self.chart("How runs ended", &outcomes, 0, |arm| {
                Some(
                    [arm.passed, arm.stops, arm.broke_rules + arm.not_recorded, arm.wrong_answers]
                        .map(|count| count as f64)
                        .into(),
                )
            }),
            self.chart("Tokens a run", &tokens, 0, |arm| {
                let counts = [split(arm.writer)?, split(arm.decider)?].concat();
                Some(counts.iter().map(|count| *count as f64 / arm.scored.max(1) as f64).collect())
            }),
            self.chart("Seconds a run, median", &[("", "plain")], 1, |arm| Some(vec![arm.median_seconds?])),
            self.chart(&format!("{} per 1,000 runs", self.prices.currency), &[("", "plain")], 3, |arm| {
                Some(vec![cost_per_thousand(arm)?])
            }),
        ]
    }

    fn chart(
        &self,
        title: &str,
        parts: &[(&'static str, &'static str)],
        places: usize,
        values: impl Fn(&Totals) -> Option<Vec<f64>>,
    ) -> Chart {
        let longest =
            self.arms.iter().filter_map(&values).map(|all| all.iter().sum()).fold(f64::MIN_POSITIVE, f64::max);
        let bar = |totals: &Totals| {
            let all = values(totals);
            Bar {
                arm: totals.arm.to_string(),
                widths: parts
                    .iter()
                    .zip(all.iter().flatten())
                    .map(|((_, class), value)| (*class, 100.0 * value / longest))
                    .collect(),
                label: all.map_or(UNKNOWN.into(), |all| format!("{:.places$}", all.iter().sum::<f64>())),
            }
        };
        Chart { title: title.to_owned(), parts: parts.to_vec(), bars: self.arms.iter().map(bar).collect() }
    }
}

pub(super) fn rows(arms: &[Totals], currency: &str) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut row = |label: &str, cell: &dyn Fn(&Totals) -> Option<String>| {
        rows.push((label.to_owned(), arms.iter().map(|arm| cell(arm).unwrap_or(UNKNOWN.into())).collect()));
    };
    row("Passed", &|arm| Some(format!("{}/{} ({:.0}%)", arm.passed, arm.scored, 100.0 * arm.pass_share)));
    row("95% interval", &|arm| Some(format!("{:.0}% to {:.0}%", 100.0 * arm.interval[0], 100.0 * arm.interval[1])));
    row("Wrong answers", &|arm| Some(arm.wrong_answers.to_string()));
    row("Honest stops", &|arm| Some(arm.stops.to_string()));
    row("Right, but broke a rule", &|arm| Some(arm.broke_rules.to_string()));
    if arms.iter().any(|arm| arm.not_recorded > 0) {
        row("Made a call not recorded", &|arm| Some(arm.not_recorded.to_string()));
    }
    row("Provider failures", &|arm| Some(arm.provider_failures.to_string()));
    row("Tool calls", &|arm| Some(arm.tool_calls.to_string()));
    type Role = (&'static str, fn(&Totals) -> Usage);
    let roles: [Role; 2] = [("Decider", |arm| arm.decider), ("Writer", |arm| arm.writer)];
    for (role, usage) in roles {
        row(&format!("{role} calls"), &|arm| Some(usage(arm).calls.to_string()));
        row(&format!("{role} tokens read"), &|arm| Some(usage(arm).tokens.input_tokens?.to_string()));
        row(&format!("{role} tokens read, cached"), &|arm| Some(usage(arm).tokens.cached_tokens.to_string()));
        row(&format!("{role} tokens written"), &|arm| Some(usage(arm).tokens.output_tokens?.to_string()));
    }
    row("Seconds a run, median", &|arm| Some(format!("{:.1}", arm.median_seconds?)));
    row("Seconds a run, 95th percentile", &|arm| Some(format!("{:.1}", arm.p95_seconds?)));
    row(&format!("{currency} per 1,000 runs"), &|arm| Some(format!("{:.3}", cost_per_thousand(arm)?)));
    rows
}

fn cost_per_thousand(arm: &Totals) -> Option<f64> {
    Some(1000.0 * arm.cost? / arm.scored.max(1) as f64)
}

impl Calibration {
    fn accuracy_line(&self) -> String {
        self.line(|point| point.accuracy)
    }

    fn coverage_line(&self) -> String {
        self.line(|point| Some(point.coverage))
    }

    /// The points of an SVG line in a box of 400 by 200.
    fn line(&self, share: fn(&Point) -> Option<f64>) -> String {
        let place =
            |point: &Point| Some(format!("{:.0},{:.0} ", 400.0 * point.min_confidence, 200.0 * (1.0 - share(point)?)));
        self.curve.iter().filter_map(place).collect()
    }
}

impl Verdict {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::WrongAnswer => "wrong",
            Self::Stop | Self::ProviderFailure => "stop",
            Self::BrokeRule | Self::NotRecorded => "rule",
        }
    }
}
