//! Finds the proxy that a user has set in an agent's own settings, so that its requests still go there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::harness::{Environment, Harness};
use crate::Error;
use crate::base::error::fault;
use crate::base::files::read_file;

pub(super) struct OwnUpstream {
    pub(super) address: String,
    /// The id of the user's own provider in Codex, which holds its key and its protocol too.
    pub(super) codex_provider: Option<String>,
}

/// `provider` is the agent's id for it.
pub(super) fn find(
    harness: Harness,
    provider: &str,
    environment: Environment<'_>,
) -> Result<Option<OwnUpstream>, Error> {
    let home = dirs::home_dir().unwrap_or_default();
    let folder = |variable: &str, usual: &str| environment(variable).map_or_else(|| home.join(usual), PathBuf::from);
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let address = match harness {
        Harness::Opencode => {
            let mut settings = merged(&opencode_files(&folder("XDG_CONFIG_HOME", ".config"), environment))?;
            json_patch::merge(&mut settings, &opencode_variable(environment)?);
            let address = text(&settings["provider"][provider]["options"]["baseURL"]);
            let in_variable = |address: &str| environment(address.strip_prefix("{env:")?.strip_suffix('}')?);
            let for_its_sdk = || environment("ANTHROPIC_BASE_URL").filter(|_| provider == "anthropic");
            address.map(|address| in_variable(&address).unwrap_or(address)).or_else(for_its_sdk)
        }
        Harness::Pi => {
            let models = merged(&[folder("PI_CODING_AGENT_DIR", ".pi/agent").join("models.json")])?;
            text(&models["providers"][provider]["baseUrl"])
        }
        Harness::Claude => {
            let own = folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json");
            let settings = merged(&[own, ".claude/settings.json".into(), ".claude/settings.local.json".into()])?;
            text(&settings["env"]["ANTHROPIC_BASE_URL"]).or_else(|| environment("ANTHROPIC_BASE_URL"))
        }
        Harness::Codex => {
            let settings = merged(&[super::codex::home(environment).join("config.toml")])?;
            let profile = &settings["profiles"][settings["profile"].as_str().unwrap_or_default()];
            match text(&profile["model_provider"]).or(text(&settings["model_provider"])).filter(|id| id != "openai") {
                Some(id) => {
                    let address = text(&settings["model_providers"][&id]["base_url"]).ok_or_else(|| {
                        fault!(Settings, "Codex is set to the provider \"{id}\". Give its address with --upstream")
                    })?;
                    return Ok(Some(OwnUpstream { address, codex_provider: Some(id) }));
                }
                None => text(&settings["openai_base_url"]),
            }
        }
        Harness::Grok => environment("GROK_MODELS_BASE_URL"),
        Harness::Antigravity => None,
    };
    Ok(address.map(|address| OwnUpstream { address, codex_provider: None }))
}

/// Whether any file that Claude Code may read here names an address.
pub(super) fn claude_may_set_address(environment: Environment<'_>) -> bool {
    let (home, here) = (dirs::home_dir().unwrap_or_default(), std::env::current_dir().unwrap_or_default());
    let own = environment("CLAUDE_CONFIG_DIR").map_or_else(|| home.join(".claude"), PathBuf::from);
    let folders = here.ancestors().map(|folder| folder.join(".claude")).chain([own]);
    let files = folders.flat_map(|folder| ["settings.json", "settings.local.json"].map(|name| folder.join(name)));
    files
        .chain([home.join(".claude.json")])
        .any(|file| read_file(&file).is_ok_and(|it| it.contains("ANTHROPIC_BASE_URL")))
}

/// The value of the last `--settings` among Claude Code's arguments.
pub(super) fn claude_flag_value(arguments: &[OsString]) -> Option<String> {
    let flags: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).take_while(|word| word != "--").collect();
    (0..flags.len()).rev().find_map(|at| match flags[at].strip_prefix("--settings")? {
        "" => flags.get(at + 1).map(|value| value.to_string()),
        joined => joined.strip_prefix('=').map(str::to_owned),
    })
}

/// The settings that it holds or names.
pub(super) fn claude_flag(arguments: &[OsString]) -> Result<Value, Error> {
    let settings = match claude_flag_value(arguments) {
        None => return Ok(serde_json::json!({})),
        Some(json) if json.trim_start().starts_with('{') => serde_json::from_str(&json).ok(),
        Some(file) => Path::new(&file).is_file().then(|| merged(&[file.into()])).transpose()?,
    };
    settings.ok_or_else(|| fault!(Settings, "the --settings for Claude Code are neither JSON nor a file"))
}

pub(super) fn opencode_variable(environment: Environment<'_>) -> Result<Value, Error> {
    let users = environment("OPENCODE_CONFIG_CONTENT").unwrap_or("{}".into());
    jsonc_parser::parse_to_serde_value(&users, &Default::default())
        .map_err(|error| fault!(Settings, "OPENCODE_CONFIG_CONTENT is not JSON: {error}"))
}

/// In the order in which each overrides the last: the user's, a named one, then the project's from its root down.
fn opencode_files(configuration: &Path, environment: Environment<'_>) -> Vec<PathBuf> {
    let in_folder = |folder: PathBuf| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let mut files = vec![configuration.join("opencode/config.json")];
    files.extend(in_folder(configuration.join("opencode")));
    files.extend(environment("OPENCODE_CONFIG").map(PathBuf::from));
    let here = std::env::current_dir().unwrap_or_default();
    let depth = here.ancestors().position(|folder| folder.join(".git").exists()).map_or(usize::MAX, |at| at + 1);
    let project: Vec<_> = here.ancestors().take(depth).collect();
    files.extend(project.iter().rev().flat_map(|folder| in_folder(folder.to_path_buf())));
    files.extend(project.iter().rev().flat_map(|folder| in_folder(folder.join(".opencode"))));
    files.extend(environment("OPENCODE_CONFIG_DIR").map(PathBuf::from).into_iter().flat_map(in_folder));
    files
}

/// A file that cannot be read might name a proxy, so it is an error.
pub(super) fn merged(files: &[PathBuf]) -> Result<Value, Error> {
    let mut settings = serde_json::json!({});
    for file in files.iter().filter(|file| file.is_file()) {
        // A parser's message would show the line, which may hold a key.
        let parse = |text: String| match file.extension().is_some_and(|ending| ending == "toml") {
            true => toml::from_str(&text).ok(),
            false => jsonc_parser::parse_to_serde_value::<Value>(&text, &Default::default()).ok(),
        };
        let own = read_file(file).ok().and_then(parse).ok_or_else(|| {
            fault!(
                Settings,
                "cannot read {}, which may name a proxy. Mend it, or give the address with --upstream",
                file.display()
            )
        })?;
        if own.is_object() {
            json_patch::merge(&mut settings, &own);
        }
    }
    Ok(settings)
}
