//! What the embedded model reads before each kind of decision.

use std::sync::Arc;

use indexmap::IndexMap;

use super::history::History;
use super::questions::descriptions;
use crate::catalog::{Catalog, Menu, Risk};
use crate::decide::Primer;
use crate::decide::pack::Brief;
use crate::text::fill;

/// A shorter list of tools is read faster than its evaluated state is stored.
const MIN_STORED_TOOLS: usize = 9;

#[derive(Clone)]
pub(super) struct Primers {
    pub(super) opening: Arc<Primer>,
    pub(super) working: Arc<Primer>,
    /// As `working`, with no note: one written before a named file is read invents that file's figures.
    pub(super) reading: Arc<Primer>,
    pub(super) approval: Arc<Primer>,
}

impl Primers {
    /// Without a `shortlist` they list every action, offered now or not, so that they seldom change. Only one that
    /// waits for a result's offers, as the table tool does, stays out until `history` has them.
    pub(super) fn new(catalog: &Catalog, menu: &Menu, history: &History, shortlist: Option<&[String]>) -> Self {
        let pack = &catalog.decider.embedded;
        let is_listed = |key: &str| shortlist.is_none_or(|keys| keys.iter().any(|it| it == key));
        let (tools, finishing): (Vec<_>, Vec<_>) =
            descriptions(catalog, menu).partition(|it| menu.actions.contains_key(it.0));
        let tools: Vec<_> = tools
            .into_iter()
            .filter(|(key, _)| is_listed(key) && history.has_offers_for(&menu.actions[*key].recipe))
            .collect();
        let has_tables = tools.iter().any(|(key, _)| menu.actions[*key].recipe.awaited_lists().next().is_some());
        let lines = |all: &[(&str, &str)]| {
            all.iter().map(|(key, text)| format!("{key}: {text}")).collect::<Vec<_>>().join("\n")
        };
        let (actions, listed) = (lines(&[&tools[..], &finishing].concat()), lines(&tools));
        let is_taught = |server: &str| pack.servers.iter().any(|pattern| crate::policy::matches(pattern, server));
        let is_general = !menu.actions.values().all(|it| is_taught(&it.server));
        let is_read = |key: &&str| menu.actions[*key].recipe.risk == Risk::Read;
        let keys = || tools.iter().map(|(key, _)| *key);
        let write_priors: IndexMap<_, _> = match is_general && keys().any(|key| is_read(&key)) {
            true => keys().filter(|key| !is_read(key)).map(|key| (key.to_owned(), pack.general.write_prior)).collect(),
            false => IndexMap::new(),
        };
        let primer = |brief: &Brief, aside| {
            let filled = |text: &str| fill(text.trim(), &[("actions", &actions), ("tools", &listed)]);
            let priors = write_priors.clone().into_iter().chain(brief.priors.clone()).collect();
            let brief =
                Brief { instructions: filled(&brief.instructions), lead: filled(&brief.lead), priors, ..brief.clone() };
            let record = Some(catalog.decider.labels.steps.clone());
            let stores_lead = shortlist.is_none() && tools.len() >= MIN_STORED_TOOLS;
            Arc::new(Primer { record, aside, stores_lead, ..Primer::new(pack, brief) })
        };
        let (opening, working, approval) = match is_general {
            true => (&pack.general.opening, &pack.general.working, &pack.general.approval),
            false => (&pack.opening, if has_tables { &pack.tables } else { &pack.working }, &pack.approval),
        };
        Self {
            opening: primer(opening, false),
            working: primer(working, false),
            reading: primer(&Brief { note: String::new(), ..working.clone() }, false),
            approval: primer(approval, true),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn prior_of_reset(tools: &[&str]) -> Option<f64> {
        let schema = json!({ "properties": { "repo_path": { "type": "string" } } });
        let tools: Vec<_> =
            tools.iter().map(|name| json!({ "name": name, "description": "", "schema": schema })).collect();
        let inventory = serde_json::from_value(json!({ "git": { "tools": tools } })).unwrap();
        let catalog = Catalog::load(None).unwrap().fitted(&inventory, false).unwrap();
        let primers = Primers::new(&catalog, &Menu::new(&catalog, &inventory, |_| false), &History::default(), None);
        assert!(primers.working.brief.lead.contains("git.git_reset"));
        primers.working.brief.priors.get("git.git_reset").copied()
    }

    #[test]
    fn a_write_weighs_less_only_beside_a_read() {
        assert!(prior_of_reset(&["git_reset", "git_status"]).is_some_and(|prior| prior < 1.0));
        assert_eq!(prior_of_reset(&["git_reset"]), None);
    }
}
