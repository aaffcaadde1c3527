//! Which of a server's resource names the decider is shown, and which of them the request gives.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;

use super::View;
use crate::catalog::Candidates;
use crate::servers::Bundled;
use crate::text::fold;
use crate::text::passages::Ranking;

/// With its way out, a Choice of this many names suits every System One host.
const MAX_NAMES: usize = 24;
/// The list in which a result offers the tables that it outlines.
pub(super) const TABLES: &str = "tables";

impl View {
    /// The files that the request names, in its order, and then those that came with it.
    pub(crate) fn named<'a>(&self, names: &Names<'a>) -> Vec<&'a str> {
        let request = fold(self.request());
        let files: Vec<_> = names.values().flatten().map(|name| file(name)).collect();
        let place = |name: &&'a str| {
            // "Q3 budget.md" does not name budget.md too.
            let own = file(name);
            let longer = files.iter().filter(|other| other.len() > own.len() && other.contains(&own));
            let rest = longer.fold(request.clone(), |text, other| text.replace(other, &" ".repeat(other.len())));
            Some((mention(&rest, &own).or(self.came_with_request(name).then_some(usize::MAX))?, *name))
        };
        names.values().flatten().filter_map(place).collect::<BTreeSet<_>>().into_iter().map(|(_, name)| name).collect()
    }

    fn came_with_request(&self, name: &str) -> bool {
        self.extras.files.iter().any(|path| std::path::Path::new(path).ends_with(name))
    }

    /// What the request names like a file, although the documents server has no such file.
    pub(crate) fn absent_files(&self) -> Vec<&String> {
        let Some(names) = self.menu.resources.get(Bundled::Documents.name()) else { return Vec::new() };
        let is_absent = |path: &&String| {
            let own = file(path);
            own.contains('.') && !names.iter().any(|name| file(name).ends_with(&own))
        };
        self.observed.in_request(Candidates::Paths).filter(is_absent).collect()
    }

    /// The named files that no call has taken, while the run is unhindered. Of several
    /// with one name, any will do.
    pub(crate) fn unread<'a>(&self, names: &Names<'a>) -> Vec<&'a str> {
        if self.at_step_limit() || self.history.setbacks().next().is_some() {
            return Vec::new();
        }
        let arguments = self.history.steps().flat_map(|(call, _)| call.arguments.values());
        // A search gives as much of a table as a read would.
        let tables = self.history.offers(TABLES).map(|name| name.rsplit_once('#').map_or(name, |(book, _)| book));
        let taken: HashSet<_> = arguments.filter_map(|value| value.as_str()).chain(tables).map(file).collect();
        self.named(names).into_iter().filter(|name| !taken.contains(&file(name))).collect()
    }

    pub(crate) fn shortlists(&self) -> Names<'_> {
        self.menu.resources.iter().map(|(server, all)| (&**server, self.shortlist(all))).collect()
    }

    /// Names that the request or a result gives come first, then those that share its words.
    fn shortlist<'a>(&self, all: &'a [String]) -> Vec<&'a str> {
        if all.len() <= MAX_NAMES {
            return all.iter().map(String::as_str).collect();
        }
        let request = fold(self.request());
        let linked: HashSet<_> = self.history.steps().flat_map(|(_, output)| &output.sources).collect();
        let mut ranking = Ranking::new(self.request());
        all.iter().enumerate().for_each(|(at, name)| ranking.add(&[name], at));
        let named = (0..all.len())
            .filter(|at| mention(&request, &fold(&all[*at])).is_some() || self.came_with_request(&all[*at]));
        let found = (0..all.len()).filter(|at| linked.contains(&all[*at]));
        let named_in_part = (0..all.len()).filter(|at| mention(&request, &file(&all[*at])).is_some());
        let ranked = ranking.best().into_iter().map(|(_, at)| at);
        let mut kept = BTreeSet::new();
        for at in named.chain(found).chain(named_in_part).chain(ranked).chain(0..all.len()) {
            if kept.insert(at) && kept.len() == MAX_NAMES {
                break;
            }
        }
        kept.into_iter().map(|at| all[at].as_str()).collect()
    }
}

/// Where `name` stands in `text`, and not as the end of a longer name.
fn mention(text: &str, name: &str) -> Option<usize> {
    let joins = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    text.match_indices(name).map(|(at, _)| at).find(|at| !text[..*at].ends_with(joins))
}

/// The last part of a path, as a request may spell it.
fn file(name: &str) -> String {
    fold(name.rsplit('/').next().unwrap_or(name))
}

/// For each server, the resource names that the decider is shown.
pub(crate) type Names<'a> = IndexMap<&'a str, Vec<&'a str>>;
