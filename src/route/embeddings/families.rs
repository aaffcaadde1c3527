//! What tools have in common, found from the catalogue alone.

use std::collections::{HashMap, HashSet};

use unicode_segmentation::UnicodeSegmentation;

use crate::ActionInfo;
use crate::text::words;

/// Fewer tools may share a sentence or a prefix by chance.
const MIN_SHARING: usize = 3;

pub(super) struct Families {
    /// For each tool, its name in words and the sentences that set it apart.
    pub(super) texts: Vec<String>,
    /// The places of the tools in each family. A tool that has none is one by itself.
    pub(super) members: Vec<Vec<usize>>,
}

impl Families {
    /// Tools of one server share a prefix of their names, or the first sentence of their descriptions.
    pub(super) fn of(tools: &[ActionInfo]) -> Self {
        let split = |tool| sentences(tool).collect::<Vec<_>>();
        let (all, mut holders): (Vec<_>, HashMap<_, usize>) = (tools.iter().map(split).collect(), HashMap::new());
        for sentence in all.iter().flat_map(HashSet::<_>::from_iter) {
            *holders.entry(*sentence).or_default() += 1;
        }
        let (mut texts, mut groups) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (at, (ActionInfo { key: name, .. }, sentences)) in tools.iter().zip(&all).enumerate() {
            let own: Vec<_> = sentences.iter().copied().filter(|sentence| holders[sentence] < MIN_SHARING).collect();
            texts.push(format!("{}: {}", words(name).join(" "), own.join(" ")));
            let prefix = name.rsplit_once("__").or(name.rsplit_once('.')).map(|(prefix, _)| prefix);
            groups.entry(prefix.or(sentences.first().copied()).unwrap_or(name)).or_default().push(at);
        }
        let (mut members, lone): (Vec<_>, Vec<_>) = groups.into_values().partition(|group| group.len() >= MIN_SHARING);
        members.extend(lone.into_iter().flatten().map(|at| vec![at]));
        Self { texts, members }
    }
}

fn sentences(tool: &ActionInfo) -> impl Iterator<Item = &str> {
    tool.description.unicode_sentences().map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_is_found_by_name_or_by_description_and_what_it_shares_is_left_out() {
        let tool = |name: &str, about: &str| ActionInfo {
            key: name.into(),
            description: about.into(),
            ..ActionInfo::default()
        };
        let mut tools = vec![tool("standAlone", "It stands. Alone")];
        tools.extend(["a", "b", "c"].map(|name| tool(name, &format!("For boats. Does {name}."))));
        tools.extend(["mcp__x__d", "mcp__x__e", "mcp__x__f", "mcp__y__g"].map(|name| tool(name, name)));
        let Families { texts, mut members } = Families::of(&tools);
        members.sort();
        assert_eq!(members, [vec![0], vec![1, 2, 3], vec![4, 5, 6], vec![7]]);
        assert_eq!(texts[..2], ["stand alone: It stands. Alone", "a: Does a."]);
    }
}
