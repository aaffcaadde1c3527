//! The tools that stay whatever the decider says, and those that stay with another.

use std::collections::HashMap;

use wildmatch::WildMatch;

use super::Tool;
use crate::decide::router_pack::RouterPack;

pub(crate) struct Floor {
    patterns: Patterns,
    needs: HashMap<String, Vec<String>>,
}

/// `ReadFile`, `read_file` and `read-file` are one name. A double underscore sets a server's name apart, and stays.
fn plain(name: &str) -> String {
    name.trim().replace("__", ".").replace(['_', '-'], "").to_lowercase()
}

/// Names, and patterns with `*`.
pub(crate) struct Patterns(Vec<WildMatch>);

impl Patterns {
    pub(crate) fn of(names: &[String]) -> Self {
        Self(names.iter().map(|name| WildMatch::new(&plain(name))).collect())
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        let name = plain(name);
        self.0.iter().any(|pattern| pattern.matches(&name))
    }
}

impl Floor {
    pub(crate) fn of(pack: &RouterPack) -> Self {
        let mut needs = HashMap::<_, Vec<_>>::new();
        for (tool, needed) in &pack.needs {
            needs.entry(plain(tool)).or_default().extend(needed.iter().map(|name| plain(name)));
        }
        Self { patterns: Patterns::of(&pack.floor), needs }
    }

    /// A conversation's scores before any decision.
    pub(crate) fn scores(&self, tools: &[Tool]) -> Vec<f64> {
        let mut scores: Vec<_> = tools
            .iter()
            .map(|it| f64::from(it.stays || tools.len() == 1 || it.names().any(|name| self.patterns.matches(name))))
            .collect();
        self.spread(tools, &mut scores);
        scores
    }

    /// Raises each tool to the score of any that needs it, however indirectly.
    pub(crate) fn spread(&self, tools: &[Tool], scores: &mut [f64]) {
        let mut places = HashMap::<_, Vec<_>>::new();
        for (at, tool) in tools.iter().enumerate() {
            tool.names().for_each(|name| places.entry(plain(name)).or_default().push(at));
        }
        let mut has_risen = true;
        while std::mem::take(&mut has_risen) {
            for (name, needed) in &self.needs {
                let score = places.get(name).into_iter().flatten().map(|at| scores[*at]).fold(0.0, f64::max);
                for at in needed.iter().filter_map(|name| places.get(name)).flatten() {
                    has_risen |= scores[*at] < score;
                    scores[*at] = scores[*at].max(score);
                }
            }
        }
    }
}
