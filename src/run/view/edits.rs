//! Keeps a text whole through a write that replaces it, and the figures that go into a file true.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::View;
use super::history::Attempt;
use crate::base::secrets::HIDDEN;
use crate::catalog::{Candidates, Risk, Slot};
use crate::ground::{Evidence, Fault};
use crate::policy::Change;
use crate::text::fold;
use crate::text::terminal::visible;
use crate::tools::Output;
use crate::write::{Shape, Task};

/// After this long a difference is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// A write that puts a written text in the place of one that is known to exist.
struct Replacement<'a> {
    target: &'a str,
    argument: &'a str,
    new: &'a str,
    /// As it was read, where it is certain that `new` takes its place.
    old: Option<&'a str>,
    is_seen_whole: bool,
}

impl View {
    /// Why a write must go to a person, although the policy may allow it.
    pub(crate) fn objection(&self, attempt: &Attempt) -> Option<String> {
        if attempt.is_trimmed {
            // That value may have been a limit on what the call touches.
            return Some("an optional value was left out of it that may have been meant".into());
        }
        if let Some(it) =
            self.replacement(attempt).filter(|it| !it.is_seen_whole && !self.guard.is_users(it.new.trim()))
        {
            return Some(format!("it replaces {}, which the writer has not seen whole", visible(it.target)));
        }
        if let Some(figure) = self.fault_in_file(attempt).map(Fault::into_words) {
            return Some(format!(
                "it writes {} into a file, which neither the request nor a result gives",
                visible(&figure)
            ));
        }
        let sent = Value::Object(attempt.call.arguments.clone()).to_string();
        let omitted = self.catalog.writer.layout.omitted.as_str();
        let is_in_a_result = |mark: &str| self.history.texts().iter().any(|text| text.contains(mark));
        let has_gap = !omitted.is_empty() && sent.contains(omitted) && !self.shortened().is_empty();
        let has_hidden = sent.contains(HIDDEN) && is_in_a_result(HIDDEN);
        (has_gap || has_hidden).then(|| "it holds a mark that stands for text which the writer did not see".into())
    }

    /// The first figure that the writer would put into a file, and that is not grounded.
    pub(crate) fn fault_in_file(&self, attempt: &Attempt) -> Option<Fault> {
        attempt.recipe().filter(|recipe| recipe.writes_a_file())?;
        let (evidence, slots) = (Evidence::of(&self.assignment(Task::Answer)), &attempt.recipe()?.slots);
        let written =
            attempt.call.arguments.iter().filter(|(name, _)| matches!(slots.get(*name), Some(Slot::Written(_))));
        written.flat_map(|(_, value)| texts(value)).find_map(|text| evidence.check_its_figures(text).err())
    }

    pub(crate) fn change(&self, attempt: &Attempt) -> Option<Change> {
        let Replacement { argument, new, old, .. } = self.replacement(attempt)?;
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old?, new);
        let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
        Some(Change {
            argument: argument.to_owned(),
            diff: diff.unified_diff().context_radius(2).to_string(),
            lines_removed: count(ChangeTag::Delete),
            lines_added: count(ChangeTag::Insert),
        })
    }

    /// Gives a replacement the old text's edges and line ends, which a model's reply does not keep.
    pub(crate) fn keep_form(&self, attempt: &mut Attempt) {
        let Some(Replacement { argument, new, old: Some(old), .. }) = self.replacement(attempt) else { return };
        // Anything else must stay the user's value, letter for letter.
        if !self.guard.is_users(new) {
            let (argument, text) = (argument.to_owned(), in_form_of(old, new));
            attempt.call.arguments.insert(argument, text.into());
        }
    }

    fn replacement<'a>(&'a self, attempt: &'a Attempt) -> Option<Replacement<'a>> {
        let action = attempt.action.as_deref().filter(|action| action.recipe.risk != Risk::Read)?;
        let texts = || attempt.call.arguments.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
        for (name, target) in texts().filter(|(_, text)| !text.contains('\n')) {
            let is_path =
                matches!(action.recipe.slots.get(name), Some(Slot::Choice(it)) if it.from == Candidates::Paths);
            let path = match action.folders.as_slice() {
                [only] if is_path && !target.starts_with('/') => format!("{only}/{target}"),
                _ => target.to_owned(),
            };
            let read = self.reading_of(&path);
            if read.is_none() && !(is_path && self.is_known_to_exist(&path)) {
                continue;
            }
            let is_written = |other: &str| {
                other != name
                    && matches!(action.recipe.slots.get(other), Some(Slot::Written(it)) if it.shape == Shape::Text)
            };
            let written: Vec<_> = texts().filter(|(other, _)| is_written(other)).collect();
            let old = read.map(|(_, output)| output.text.as_str());
            // A call that quotes a piece beside its substitute leaves the rest alone.
            let is_quote = |text: &str| old.is_some_and(|old| !text.trim().is_empty() && old.contains(text));
            if written.len() > 1 && written.iter().any(|(_, text)| is_quote(text)) {
                continue;
            }
            // Of several texts, one may be a piece that is misquoted.
            let is_whole = is_path && written.len() == 1;
            let Some((argument, new)) = written.into_iter().max_by_key(|(_, text)| text.len()) else { continue };
            let is_a_copy = old.is_some_and(|old| begins_alike(old, new));
            if is_a_copy || action.recipe.risk == Risk::Destructive {
                let is_seen_whole = read.is_some_and(|(read, output)| self.is_seen_whole(read, output));
                return Some(Replacement {
                    target,
                    argument,
                    new,
                    old: old.filter(|_| is_whole || is_a_copy),
                    is_seen_whole,
                });
            }
        }
        None
    }

    /// The read that gave the text of `path`. Of different tools' latest, it is the longest, since others only describe it.
    fn reading_of(&self, path: &str) -> Option<(&Attempt, &Output)> {
        let mut latest = indexmap::IndexMap::new();
        for (attempt, output) in self.history.reads() {
            let Some(action) = &attempt.action else { continue };
            let mut siblings = self.menu.actions.values().filter(|other| other.server == action.server);
            let has_sources = siblings.any(|other| other.recipe.source.is_some());
            let names_it = attempt.call.arguments.iter().any(|(name, value)| {
                let is_query = attempt.field(name).is_some_and(|field| field.shape == Shape::Keywords);
                let is_source = !has_sources || action.recipe.source.as_ref() == Some(name);
                !is_query && is_source && value.as_str().is_some_and(|value| is_same_file(value, path))
            });
            if names_it {
                latest.insert(&attempt.call.action, (attempt, output));
            }
        }
        latest.into_values().max_by_key(|(_, output)| output.text.len())
    }

    fn is_seen_whole(&self, read: &Attempt, output: &Output) -> bool {
        let is_fixed =
            |name: &String| matches!(read.recipe().and_then(|it| it.slots.get(name)), Some(Slot::Fixed { .. }));
        // A number in a read is a count of lines or a page, and offers come with the outline of a table.
        let is_a_part = read.call.arguments.iter().any(|(name, value)| value.is_number() && !is_fixed(name));
        let is_converted =
            output.notes.parts.iter().any(|part| !matches!(part.place, crate::servers::notes::Place::Line(_)));
        !is_a_part
            && !is_converted
            && output.notes.offers.is_empty()
            && output.notes.lengths.is_empty()
            && read.reading.text().is_none()
            && output.text.len() <= self.history.writers_share(self.budgets.writer)
    }

    fn is_known_to_exist(&self, path: &str) -> bool {
        let listed = self.observed.in_results(Candidates::Paths).filter(|found| found.starts_with('/'));
        let mut names = self.menu.resources.values().flatten().chain(listed).chain(self.history.all_sources());
        names.any(|name| is_same_file(name, path))
    }
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(parts) => parts.values().flat_map(texts).collect(),
        other => Vec::from_iter(other.as_str()),
    }
}

/// Servers name one file from different folders, so a relative path is compared by its end.
fn is_same_file(a: &str, b: &str) -> bool {
    let steps = |path| str::rsplit(path, ['/', '\\']).filter(|step| !["", "."].contains(step)).collect::<Vec<_>>();
    let (first, second) = (steps(a), steps(b));
    let is_end_of = |short: &[&str], long: &[&str], text: &str| !text.starts_with('/') && long.starts_with(short);
    !first.is_empty()
        && !second.is_empty()
        && (first == second || is_end_of(&first, &second, a) || is_end_of(&second, &first, b))
}

/// Whether a text of several lines starts as the old one does.
fn begins_alike(old: &str, new: &str) -> bool {
    let start =
        |text: &str| text.lines().map(str::trim).filter(|line| !line.is_empty()).take(5).map(fold).collect::<Vec<_>>();
    let (old, new) = (start(old), start(new));
    new.len() > 1 && 2 * new.iter().filter(|line| old.contains(line)).count() >= new.len()
}

fn in_form_of(old: &str, new: &str) -> String {
    let inside_fence = new.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.rsplit_once("\n```"));
    let inside_fence =
        inside_fence.filter(|(_, after)| after.chars().all(|c| c == '`') && !old.trim_start().starts_with("```"));
    let new = inside_fence.map_or(new, |(inside, _)| inside);
    if old.trim().is_empty() {
        return new.to_owned();
    }
    let mut text = new.to_owned();
    let (lead, tail) = (&old[..old.len() - old.trim_start().len()], &old[old.trim_end().len()..]);
    if !new.starts_with(char::is_whitespace) && old.trim_start().lines().next() == new.lines().next() {
        text.insert_str(0, lead);
    }
    if !new.ends_with('\n') && tail.contains('\n') {
        let has_same_end = old.trim_end().lines().next_back() == new.lines().next_back();
        text.push_str(if has_same_end { tail } else { "\n" });
    }
    let has_crlf = old.contains('\n') && old.matches("\r\n").count() == old.matches('\n').count();
    if has_crlf {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if old.starts_with('\u{feff}') && !text.starts_with('\u{feff}') {
        text.insert(0, '\u{feff}');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_gets_back_what_a_reply_drops() {
        for (old, new, expected) in [
            ("a\n\nb\n", "a\n\nc", "a\n\nc\n"),
            ("\n  a\nb\n\n", "a\nx\nb", "\n  a\nx\nb\n\n"),
            ("  a\nb", "b", "b"),
            ("\u{feff}a\r\nb\r\n", "a\nc", "\u{feff}a\r\nc\r\n"),
            ("k: 1\n", "```yaml\nk: 2\n```", "k: 2\n"),
            ("```\na\n```\n", "```\nb\n```", "```\nb\n```\n"),
        ] {
            assert_eq!(in_form_of(old, new), expected);
        }
    }

    #[test]
    fn a_file_is_known_by_the_end_of_its_path() {
        assert!(is_same_file("./notes/a.md", "/srv/notes/a.md") && is_same_file("a.md", "a.md"));
        assert!(!is_same_file("/notes/a.md", "/srv/notes/a.md") && !is_same_file("a.md", "/srv/data.md"));
    }
}
