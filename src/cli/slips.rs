//! A mistyped subcommand must not start a run, and with it perhaps a download.

use clap::CommandFactory;

use super::arguments::Arguments;

/// The command that `word` is nearly, without `jevex` before it.
pub(super) fn meant(word: &str) -> Option<String> {
    // "What" is a request, though it is one letter from "chat".
    let is_near = |name: &str| {
        word.len() < 16
            && !word.contains(char::is_whitespace)
            && strsim::damerau_levenshtein(name, word) <= 1 + name.len() / 5
            && (name.get(..1) == word.get(..1) || name.get(1..) != word.get(1..))
    };
    let definition = Arguments::command();
    let mut known = vec![("help", "help".to_owned()), ("version", "--version".to_owned())];
    known.extend(definition.get_subcommands().map(|command| (command.get_name(), command.get_name().to_owned())));
    for outer in definition.get_subcommands() {
        let inner = outer.get_subcommands().map(clap::Command::get_name);
        known.extend(inner.map(|name| (name, format!("{} {name}", outer.get_name()))));
    }
    let exact = known.iter().find(|(name, command)| *name == word || command == word);
    exact.or_else(|| known.iter().find(|(name, _)| is_near(name))).map(|(_, command)| command.clone())
}
