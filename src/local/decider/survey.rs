//! Answers one Noul for each of many tools, at the price of a few.
//!
//! The catalogue comes first, so the context keeps it from turn to turn. The model then names the
//! tools that it needs. It is much surer of a tool's family than of the tool, so a family stays together.

use anyhow::Result;
use indexmap::IndexMap;

use crate::catalog::profile::decider::RouterProfile;
use crate::local::scorer::{Chat, Model, Stored};
use crate::text::{fill, indent, spoken};
use crate::{ActionInfo, Reply, Request, Topic};

/// The descriptions share this, which is about a third of the context.
const DESCRIPTION_BYTES: usize = 7_000;
const MAX_DESCRIPTION_BYTES: usize = 160;
const MIN_FAMILY: usize = 3;
/// A later round is skipped when the list has so little chance of going on.
const MIN_REACH: f64 = 0.02;

pub(super) fn answer(model: &mut Model<'_>, request: &Request, brief: &RouterProfile) -> Result<Reply> {
    let tools = &request.about().actions;
    let families = families(tools);
    let instructions = fill(&brief.instructions, &[("tools", &listing(tools, &families))]);
    let said = request.state.as_object().into_iter().flatten();
    let given: Vec<_> = said.map(|(label, value)| format!("{label}: {}", indent(&spoken(value)))).collect();
    let (mut chances, mut left) = (vec![0.0_f64; tools.len()], (0..tools.len()).collect::<Vec<_>>());
    let (mut record, mut reach) = (brief.cue.clone(), 1.0);
    for round in 0..brief.rounds {
        let names = left.iter().map(|at| &tools[*at].key).chain((round > 0).then_some(&brief.done));
        let options: Vec<_> = names.map(|name| format!(" {}\n", indent(name))).collect();
        let turns = [&*given.join("\n"), &record];
        let weights =
            model.weigh(&Chat { stored: Stored::Nothing, ..Chat::new(&instructions, &[], &turns) }, &options)?;
        let mut shares = vec![0.0; tools.len()];
        left.iter().zip(&weights).for_each(|(at, weight)| shares[*at] = weight * reach);
        for family in &families {
            // The model seldom ends its list, so a later name speaks for its own tool alone.
            let pooled = if round == 0 { family.iter().map(|at| shares[*at]).sum() } else { 0.0 };
            for at in family {
                chances[*at] = chances[*at].max(shares[*at]).max(pooled);
            }
        }
        reach *= weights[..left.len()].iter().sum::<f64>();
        let best = (0..left.len()).max_by(|a, b| weights[*a].total_cmp(&weights[*b]));
        let Some(best) = best.filter(|_| reach >= MIN_REACH && left.len() > 1) else { break };
        record += &format!("{}{}", options[best], brief.cue);
        left.remove(best);
    }
    let mut reply = Reply::default();
    for (id, _) in request.questions() {
        if let Topic::Tool { index } = request.context(id).topic
            && let Some(chance) = chances.get(index)
        {
            reply = reply.with_noul(id, chance.powf(1.0 / brief.temperature).clamp(0.0, 1.0));
        }
    }
    Ok(reply)
}

/// Tools of one server share a prefix of their names, or the first sentence of their descriptions.
fn families(tools: &[ActionInfo]) -> Vec<Vec<usize>> {
    let mut all = IndexMap::<_, Vec<_>>::new();
    for (at, ActionInfo { key: name, description, .. }) in tools.iter().enumerate() {
        let prefix = name.rsplit_once("__").or(name.rsplit_once('.')).or(description.split_once(". "));
        all.entry(prefix.map_or(&**name, |it| it.0)).or_default().push(at);
    }
    let split = |family: Vec<usize>| match family.len() {
        MIN_FAMILY.. => vec![family],
        _ => family.into_iter().map(|at| vec![at]).collect(),
    };
    all.into_values().flat_map(split).collect()
}

/// What a family's descriptions have in common is said once.
fn listing(tools: &[ActionInfo], families: &[Vec<usize>]) -> String {
    let room = (DESCRIPTION_BYTES / tools.len().max(1)).min(MAX_DESCRIPTION_BYTES);
    let mut lines = Vec::new();
    for family in families {
        let first = &tools[family[0]].description;
        let is_shared = |end: &usize| family[1..].iter().all(|at| tools[*at].description.starts_with(&first[..*end]));
        let ends = first.match_indices(['.', ':']).map(|(at, _)| at + 1).filter(|_| family.len() > 1);
        let shared = ends.take_while(is_shared).last().unwrap_or(0);
        if shared > 0 {
            lines.push(format!("\n{}", opening(&first[..shared], MAX_DESCRIPTION_BYTES)));
        }
        let line = |tool: &ActionInfo| format!("{}: {}", indent(&tool.key), opening(&tool.description[shared..], room));
        lines.extend(family.iter().map(|at| line(&tools[*at])));
    }
    lines.join("\n")
}

/// The whole words that fit, on one line.
fn opening(text: &str, bytes: usize) -> String {
    let mut used = 0;
    let fitting = text.split_whitespace().take_while(|word| {
        used += word.len() + 1;
        used <= bytes
    });
    fitting.collect::<Vec<_>>().join(" ") + if used > bytes { "…" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_is_found_by_name_or_by_description_and_introduced_once() {
        let tool = |name: &str, description: &str| ActionInfo {
            key: name.into(),
            description: description.into(),
            ..ActionInfo::default()
        };
        let mut tools = vec![tool("alone", "Stands. Alone")];
        tools.extend(["a", "b", "c"].map(|name| tool(name, &format!("For boats. Does {name}."))));
        tools.extend(["mcp__x__d", "mcp__x__e", "mcp__x__f"].map(|name| tool(name, name)));
        let families = families(&tools);
        assert_eq!(families, [vec![0], vec![1, 2, 3], vec![4, 5, 6]]);
        assert!(listing(&tools, &families).contains("Alone\n\nFor boats.\na: Does a.\nb: Does b."));
    }
}
