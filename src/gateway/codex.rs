//! How Codex logs in, which decides where its requests go and who pays for them.

use std::path::PathBuf;

use super::harness::Environment;
use super::own_upstream::merged;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Login {
    Key,
    Subscription,
    /// It is in the system's keyring, where jevex does not look.
    Unknown,
    None,
}

pub(super) fn home(environment: Environment<'_>) -> PathBuf {
    environment("CODEX_HOME").map_or_else(|| dirs::home_dir().unwrap_or_default().join(".codex"), PathBuf::from)
}

/// Codex itself pays no heed to `OPENAI_API_KEY`, which may well be set for jevex's writer.
pub(super) fn login(environment: Environment<'_>) -> Login {
    let [stored, settings] = ["auth.json", "config.toml"].map(|name| merged(&[home(environment).join(name)]));
    let (Ok(stored), settings) = (stored, settings.unwrap_or_default()) else { return Login::Unknown };
    match stored["auth_mode"].as_str() {
        _ if environment("CODEX_API_KEY").is_some() => Login::Key,
        Some(mode) if mode.eq_ignore_ascii_case("apikey") => Login::Key,
        Some(_) => Login::Subscription,
        None if stored["OPENAI_API_KEY"].is_string() => Login::Key,
        None if stored["tokens"].is_object() => Login::Subscription,
        None if ["keyring", "auto"].iter().any(|store| settings["cli_auth_credentials_store"] == *store) => {
            Login::Unknown
        }
        None => Login::None,
    }
}
