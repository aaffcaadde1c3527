//! A comparison for people: lines for a terminal, and one self-contained page.

use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use askama::Template;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::compare::{Change, Comparison, Pair, Pairing, Side};
use super::report::{Row, rows};
use super::score::{Scored, Verdict};
use super::statistics::reading;
use crate::base::files::{is_replaceable, replace_file, sealed};
use crate::text::shorten;
use crate::text::terminal::{printable, visible};

const NAMES: [&str; 2] = ["A", "B"];
const QUOTED_BYTES: usize = 240;

#[derive(Template)]
#[template(path = "comparison.html")]
struct Page<'a> {
    comparison: &'a Comparison,
    /// The address of each side's folder, as seen from the page.
    folders: [String; 2],
}

impl Comparison {
    pub(crate) fn text(&self) -> String {
        let mut lines = Vec::new();
        for (name, side) in NAMES.iter().zip(&self.sides) {
            lines.push(format!("{name}  {}: {}", side.folder.display(), side.described()));
        }
        lines.extend(self.differences());
        for pairing in &self.pairings {
            lines.push(String::new());
            for pair in pairing.cases.iter().filter(|pair| pair.change != Change::Same) {
                let [a, b] = pair.runs.each_ref().map(|runs| verdicts(runs));
                lines.push(format!("{:<9}{}: from {a} to {b}", pair.change.words(), visible(&pair.title())));
                let faults = pair.runs[1].iter().flat_map(|scored| &scored.faults).take(2);
                lines.extend(faults.map(|fault| format!("{:<11}{}", "", visible(&shorten(fault, QUOTED_BYTES)))));
            }
            let heads = [0, 1].map(|side| format!("{} {}", NAMES[side], pairing.arms[side]));
            for row in [(String::new(), heads.to_vec())].into_iter().chain(self.rows(pairing)) {
                lines.push(super::report::table_line(&row));
            }
            lines.push(pairing.conclusion());
        }
        printable(&lines.join("\n"))
    }

    pub(crate) fn write_page(&self, path: &Path) -> Result<()> {
        let name = path.display();
        ensure!(is_replaceable(path), "{name} is not a page as jevex left it; remove it, or name another with --out");
        let write = || {
            let [a, b] = self.sides.each_ref().map(|side| address(&path.with_file_name("."), &side.folder));
            let page = Page { comparison: self, folders: [a?, b?] }.render()?;
            anyhow::Ok(replace_file(path, sealed(&page).as_bytes())?)
        };
        write().with_context(|| format!("cannot write {name}; name another file with --out"))
    }

    fn rows(&self, pairing: &Pairing) -> Vec<Row> {
        let [a, b] = self.sides.each_ref().map(|side| side.prices.currency.as_str());
        let mut rows = rows(&pairing.totals, &if a == b { a.to_owned() } else { format!("{a} and {b}") });
        rows.retain(|(_, cells)| cells.iter().any(|cell| cell != "0"));
        rows
    }

    /// The packs and recipes whose versions differ.
    fn differences(&self) -> Option<String> {
        let [a, b] = self.sides.each_ref().map(|side| &side.versions);
        let mut changed = Vec::new();
        for (kind, a, b) in [("pack", &a.packs, &b.packs), ("recipes", &a.recipes, &b.recipes)] {
            let names: indexmap::IndexSet<_> = a.keys().chain(b.keys()).filter(|it| a.get(*it) != b.get(*it)).collect();
            changed.extend(names.iter().map(|name| format!("the {name} {kind}")));
        }
        (!changed.is_empty()).then(|| format!("They differ in {}.", changed.join(" and ")))
    }
}

impl Side {
    fn described(&self) -> String {
        format!("{}, decider {}, writer {}", self.suite, self.models.decider, self.models.writer)
    }
}

impl Pairing {
    fn conclusion(&self) -> String {
        let [better, worse] = [Change::Better, Change::Worse].map(|change| self.count(change));
        let left_out = match self.count(Change::Failed) + self.count(Change::Unpaired) {
            0 => String::new(),
            count => format!(" Cases that are left out, since one side has no verdict: {count}."),
        };
        format!("Cases on which B is better: {better}. Worse: {worse}. {}{left_out}", reading(self.p()))
    }
}

impl Pair {
    fn title(&self) -> String {
        self.first().map(Scored::title).unwrap_or_default()
    }
}

impl Change {
    fn words(self) -> &'static str {
        match self {
            Self::Worse => "worse",
            Self::Failed => "failed",
            Self::Better => "better",
            Self::Other => "changed",
            Self::Unpaired => "alone",
            Self::Same => "same",
        }
    }

    fn class(self) -> &'static str {
        match self {
            Self::Worse => "wrong",
            Self::Better => "pass",
            Self::Failed | Self::Other => "rule",
            Self::Unpaired | Self::Same => "stop",
        }
    }
}

fn verdicts(runs: &[Scored]) -> String {
    let counted = |kind: Verdict| match runs.iter().filter(|scored| scored.verdict == kind).count() {
        0 => None,
        count if count == runs.len() => Some(kind.words().to_owned()),
        count => Some(format!("{} {count}/{}", kind.words(), runs.len())),
    };
    let all: Vec<_> = Verdict::ALL.into_iter().filter_map(counted).collect();
    if all.is_empty() { "no run".into() } else { all.join(", ") }
}

/// The relative address of the folder `to`, so that the links hold when both are moved together.
fn address(from: &Path, to: &Path) -> std::io::Result<String> {
    let (from, to) = (from.canonicalize()?, to.canonicalize()?);
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let step = |part: Component<'_>| {
        format!("{}/", utf8_percent_encode(&part.as_os_str().to_string_lossy(), NON_ALPHANUMERIC))
    };
    let up = "../".repeat(from.components().count() - shared);
    Ok(format!("./{up}{}", to.components().skip(shared).map(step).collect::<String>()))
}
