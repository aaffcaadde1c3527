//! What the model reads before each kind of decision.

use indexmap::IndexMap;

use crate::catalog::profile::decider::{Alone, Brief, DeciderProfile, Wording};
use crate::local::scorer::{Chat, Stored};
use crate::text::fill;
use crate::{About, ActionInfo, Stage};

/// A shorter list of tools is read faster than its evaluated state is stored.
const MIN_STORED_TOOLS: usize = 9;

/// The brief for one request, with its list of actions filled in.
pub(super) struct Briefing<'a> {
    pub(super) brief: Brief,
    pub(super) wording: &'a Wording,
    pub(super) gates: &'a IndexMap<String, Alone>,
    pub(super) temperature: f64,
    stored: Stored,
}

impl<'a> Briefing<'a> {
    pub(super) fn new(profile: &'a DeciderProfile, about: &About) -> Self {
        let actions = about.actions.iter().filter(|action| !profile.gates.contains_key(&action.key));
        let tools: Vec<_> = actions.clone().filter(|action| !action.ends).collect();
        let is_taught = |server: &String| profile.servers.iter().any(|it| crate::policy::matches(it, server));
        let (is_general, general) = (!about.servers.iter().all(is_taught), &profile.general);
        let plain = Brief::default();
        let mut brief = match about.stage {
            Stage::Other | Stage::Routing => &plain,
            Stage::Opening if is_general => &general.opening,
            Stage::Opening => &profile.opening,
            Stage::Approval if is_general => &general.approval,
            Stage::Approval => &profile.approval,
            _ if is_general => &general.working,
            _ => &profile.working,
        }
        .clone();
        // A note that is written before a named file is read invents that file's figures.
        if matches!(about.stage, Stage::Reading | Stage::Aside) {
            brief.note.clear();
        }
        let (all, listed) = (lines(actions), lines(tools.iter().copied()));
        for text in [&mut brief.instructions, &mut brief.lead] {
            *text = fill(text.trim(), &[("actions", &all), ("tools", &listed)]);
        }
        if is_general && tools.iter().any(|tool| !tool.writes) {
            for tool in tools.iter().filter(|tool| tool.writes) {
                brief.priors.entry(tool.key.clone()).or_insert(general.write_prior);
            }
        }
        let comes_again = !about.is_shortlist && tools.len() >= MIN_STORED_TOOLS;
        Self {
            temperature: brief.temperature.filter(|it| *it > 0.0).unwrap_or(profile.temperature),
            brief,
            wording: &profile.wording,
            gates: &profile.gates,
            stored: if comes_again { Stored::Lead } else { Stored::Examples },
        }
    }

    pub(super) fn chat<'b>(&'b self, turns: &'b [&'b str]) -> Chat<'b> {
        let Brief { instructions, examples, lead, .. } = &self.brief;
        Chat { lead, stored: self.stored, ..Chat::new(instructions, examples, turns) }
    }
}

fn lines<'a>(actions: impl IntoIterator<Item = &'a ActionInfo>) -> String {
    let lines: Vec<_> = actions.into_iter().map(|it| format!("{}: {}", it.key, it.description)).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::profile::Profile;

    fn prior_of_reset(tools: &[&str]) -> Option<f64> {
        let tool = |key: &&str| ActionInfo { key: (*key).into(), writes: *key == "git.reset", ..Default::default() };
        let actions = tools.iter().map(tool).collect();
        let about = About { stage: Stage::Working, servers: vec!["git".into()], actions, ..About::default() };
        let profile = Profile::of("smollm3").decider(&about.embedded).unwrap();
        let Briefing { brief, .. } = Briefing::new(&profile, &about);
        assert!(brief.lead.contains("git.reset"));
        brief.priors.get("git.reset").copied()
    }

    #[test]
    fn a_write_weighs_less_only_beside_a_read() {
        assert!(prior_of_reset(&["git.reset", "git.status"]).is_some_and(|prior| prior < 1.0));
        assert_eq!(prior_of_reset(&["git.reset"]), None);
    }
}
