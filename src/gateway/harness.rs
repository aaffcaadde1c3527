//! How each coding agent is pointed at a gateway, with settings that last for one process.

use std::ffi::OsString;
use std::path::Path;

use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;

use super::codex::{self, Login};
use super::own_upstream;
use crate::Error;
use crate::base::error::fault;

/// What a harness sends in place of a key that the gateway inserts.
const PLACEHOLDER: &str = "jevex-inserts-the-key";
const OWN_PROVIDER: &str = "jevex";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Harness {
    Opencode,
    Claude,
    Grok,
    Pi,
    Codex,
    Antigravity,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Provider {
    Openai,
    Anthropic,
    Google,
    Xai,
    /// Any service that speaks Chat Completions; needs --upstream and --model
    Compatible,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Support {
    Routable,
    /// Its requests reach the gateway, but the provider adds the tools afterwards.
    GatewayLimited,
    DetectOnly,
}

/// The variables of the environment that a launch starts from.
pub(crate) type Environment<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

pub(crate) struct Launch<'a> {
    pub(crate) harness: Harness,
    pub(crate) provider: Provider,
    pub(crate) model: Option<&'a str>,
    pub(crate) upstream: String,
    pub(crate) inserts_key: bool,
    /// Whether the agent's own settings gave the upstream, so that it is the very base that the agent adds paths to.
    is_own_address: bool,
    codex_provider: Option<String>,
    environment: Environment<'a>,
}

/// What to run. None of it holds a key, unless the user has put one in a flag.
#[derive(Default, Serialize)]
pub(crate) struct Plan {
    pub(crate) arguments: Vec<String>,
    pub(crate) variables: indexmap::IndexMap<&'static str, String>,
    /// By path.
    pub(crate) files: indexmap::IndexMap<String, String>,
    /// Whether the arguments must come after the user's own flags, which would otherwise undo them.
    #[serde(skip)]
    follows: bool,
}

impl Plan {
    pub(crate) fn with(&self, mut own: Vec<OsString>) -> Vec<OsString> {
        let at = if self.follows { own.iter().position(|word| word == "--").unwrap_or(own.len()) } else { 0 };
        own.splice(at..at, self.arguments.iter().map(OsString::from));
        own
    }
}

pub(crate) fn name(value: impl Serialize) -> String {
    crate::text::spoken(&json!(value))
}

impl Harness {
    pub(crate) fn program(self) -> String {
        if self == Self::Antigravity { "agy".into() } else { name(self) }
    }

    /// The first is its default.
    pub(crate) fn providers(self) -> &'static [Provider] {
        use Provider::*;
        match self {
            Self::Opencode => &[Openai, Anthropic, Google, Xai, Compatible],
            Self::Pi => &[Anthropic, Openai, Google, Xai, Compatible],
            Self::Claude => &[Anthropic],
            Self::Grok => &[Xai],
            Self::Codex => &[Openai],
            Self::Antigravity => &[],
        }
    }

    pub(crate) fn support(self, environment: Environment<'_>) -> Support {
        match self {
            Self::Antigravity => Support::DetectOnly,
            Self::Codex => match codex::login(environment) {
                Login::Subscription => Support::GatewayLimited,
                Login::None if environment("OPENAI_API_KEY").is_none() => Support::GatewayLimited,
                Login::Key | Login::Unknown | Login::None => Support::Routable,
            },
            Self::Opencode | Self::Pi | Self::Claude | Self::Grok => Support::Routable,
        }
    }

    /// Whether the real program has been run through the gateway.
    pub(crate) fn is_tested(self) -> bool {
        matches!(self, Self::Opencode | Self::Pi | Self::Claude | Self::Codex)
    }
}

impl Provider {
    fn key_variable(self) -> &'static str {
        match self {
            Self::Openai | Self::Compatible => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::Google => "GEMINI_API_KEY",
            Self::Xai => "XAI_API_KEY",
        }
    }

    fn id(self) -> String {
        if self == Self::Compatible { OWN_PROVIDER.into() } else { name(self) }
    }
}

impl<'a> Launch<'a> {
    /// A model may name its provider, as in `anthropic/NAME`.
    pub(crate) fn new(
        harness: Harness,
        provider: Option<Provider>,
        model: Option<&'a str>,
        upstream: Option<&str>,
        inserts_key: bool,
        environment: Environment<'a>,
    ) -> Result<Self, Error> {
        let (own_name, providers) = (name(harness), harness.providers());
        let default = providers
            .first()
            .ok_or_else(|| fault!(Settings, "{own_name} is detect-only: it has no setting for its model's address"))?;
        let named = model
            .and_then(|model| model.split_once('/'))
            .and_then(|(first, rest)| Some((Provider::from_str(first, true).ok()?, rest)));
        let named = named.filter(|(named, _)| provider.is_none_or(|provider| provider == *named));
        if let (None, None, Some((unknown, _)), [_, _, ..]) =
            (provider, named, model.and_then(|model| model.split_once('/')), providers)
        {
            return Err(fault!(
                Settings,
                "jevex does not know the provider \"{unknown}\"; give --provider compatible, --upstream and the model's own name"
            ));
        }
        let (provider, model) =
            named.map_or((provider.unwrap_or(*default), model), |(named, rest)| (named, Some(rest)));
        if !providers.contains(&provider) {
            return Err(fault!(Settings, "{own_name} takes --provider {}", name(providers)));
        }
        let usual = match provider {
            Provider::Compatible if model.is_none() || upstream.is_none() => {
                return Err(fault!(Settings, "--provider compatible needs --upstream and --model"));
            }
            _ if harness.support(environment) == Support::GatewayLimited && upstream.is_none() && !inserts_key => {
                "https://chatgpt.com/backend-api/codex"
            }
            Provider::Openai | Provider::Compatible => "https://api.openai.com",
            Provider::Anthropic => "https://api.anthropic.com",
            Provider::Google => "https://generativelanguage.googleapis.com",
            Provider::Xai => "https://api.x.ai",
        };
        // Whoever has pointed a harness at a proxy wants their requests to go on there.
        let own = match upstream {
            Some(_) => None,
            None => own_upstream::find(harness, &provider.id(), environment)?,
        };
        let codex_provider = own.as_ref().and_then(|own| own.codex_provider.clone());
        let is_own_address = own.is_some();
        if harness == Harness::Codex
            && upstream.is_none()
            && !is_own_address
            && !inserts_key
            && codex::login(environment) == Login::Unknown
        {
            return Err(fault!(
                Settings,
                "jevex cannot see how Codex logs in. Give --upstream https://api.openai.com for a key, or https://chatgpt.com/backend-api/codex for a subscription"
            ));
        }
        let upstream = upstream.map(str::to_owned).or(own.map(|own| own.address)).unwrap_or(usual.into());
        super::proxy::Upstream::address(&upstream)?;
        Ok(Self { harness, provider, model, upstream, inserts_key, is_own_address, codex_provider, environment })
    }

    /// `gateway` is an origin, `folder` is where files may be put, and `own` are the user's arguments for the agent.
    pub(crate) fn plan(&self, gateway: &str, folder: &Path, own: &[OsString]) -> Result<Plan, Error> {
        let base = match (self.harness, self.provider) {
            _ if self.is_own_address && !super::proxy::is_versioned(self.upstream.trim_end_matches('/')) => {
                gateway.to_owned()
            }
            // Anthropic's own client adds the version.
            (Harness::Claude | Harness::Pi, Provider::Anthropic) => gateway.to_owned(),
            (_, Provider::Google) => format!("{gateway}/v1beta"),
            _ => format!("{gateway}/v1"),
        };
        let (mut plan, key) = (Plan::default(), self.provider.key_variable());
        if self.inserts_key {
            plan.variables.insert(key, PLACEHOLDER.to_owned());
        }
        let model = self.model.into_iter().flat_map(|model| ["--model".to_owned(), model.to_owned()]);
        match self.harness {
            Harness::Opencode => drop(plan.variables.insert("OPENCODE_CONFIG_CONTENT", self.opencode_settings(&base)?)),
            Harness::Pi => {
                // An extension leaves the user's own settings, logins and sessions in force.
                let file = folder.join("jevex-route.js").display().to_string();
                plan.files.insert(file.clone(), self.pi_extension(&base));
                plan.arguments.extend(["--extension".into(), file]);
                plan.arguments.extend(
                    self.model.into_iter().flat_map(|_| ["--provider".into(), self.provider.id()]).chain(model),
                );
            }
            Harness::Claude => {
                plan.variables.insert("ANTHROPIC_BASE_URL", base.clone());
                // Under any other address, Claude Code stops deferring tools and sends them all.
                let defers = self.upstream.trim_end_matches('/') == "https://api.anthropic.com"
                    && (self.environment)("ENABLE_TOOL_SEARCH").is_none();
                if defers {
                    plan.variables.insert("ENABLE_TOOL_SEARCH", "true".to_owned());
                }
                plan.arguments.extend(model);
                // The `env` of a settings file wins over the environment, and the last --settings over every file.
                let mut settings = own_upstream::claude_flag(own)?;
                if !settings["env"]["ANTHROPIC_BASE_URL"].is_null()
                    || own_upstream::claude_may_set_address(self.environment)
                {
                    json_patch::merge(&mut settings, &json!({ "env": { "ANTHROPIC_BASE_URL": base } }));
                    let file = folder.join("jevex-route.json").display().to_string();
                    plan.files.insert(file.clone(), settings.to_string());
                    plan.arguments.extend(["--settings".into(), file]);
                    plan.follows = own_upstream::claude_flag_value(own).is_some();
                }
            }
            Harness::Grok => {
                plan.variables.insert("GROK_MODELS_BASE_URL", base);
                plan.arguments.extend(model);
            }
            Harness::Codex if let Some(id) = &self.codex_provider => {
                let settings = [("base_url", json!(base)), ("supports_websockets", json!(false))];
                for (name, value) in settings {
                    plan.arguments.extend(["-c".to_owned(), format!("model_providers.{id}.{name}={value}")]);
                }
                plan.arguments.extend(model);
            }
            // Under its own provider, Codex keeps its login, its earlier sessions and its compaction.
            Harness::Codex
                if codex::login(self.environment) != Login::None
                    || !(self.inserts_key || (self.environment)(key).is_some()) =>
            {
                plan.arguments
                    .extend(["-c".to_owned(), format!("openai_base_url={}", json!(base))].into_iter().chain(model));
            }
            Harness::Codex => {
                let settings = [
                    ("name", json!(OWN_PROVIDER)),
                    ("base_url", json!(base)),
                    ("wire_api", json!("responses")),
                    ("supports_websockets", json!(false)),
                    ("env_key", json!(key)),
                ];
                let settings = settings.map(|(name, value)| format!("model_providers.{OWN_PROVIDER}.{name}={value}"));
                let settings = settings.into_iter().chain([format!("model_provider=\"{OWN_PROVIDER}\"")]);
                plan.arguments.extend(settings.flat_map(|setting| ["-c".to_owned(), setting]).chain(model));
            }
            Harness::Antigravity => {}
        }
        // Some releases of Codex forget each -c before a subcommand if another follows it.
        plan.follows |= self.harness == Harness::Codex
            && own.iter().any(|word| {
                word == "--config"
                    || word.as_encoded_bytes().starts_with(b"-c")
                    || word.as_encoded_bytes().starts_with(b"--config=")
            });
        Ok(plan)
    }

    /// Laid over any that the user passes in the same variable.
    fn opencode_settings(&self, base: &str) -> Result<String, Error> {
        let mut settings = own_upstream::opencode_variable(self.environment)?;
        let (id, key) = (self.provider.id(), self.provider.key_variable());
        let mut own = json!({ "options": { "baseURL": base } });
        if self.inserts_key || (self.provider == Provider::Google && (self.environment)(key).is_some()) {
            own["options"]["apiKey"] = format!("{{env:{key}}}").into();
        }
        if let (Provider::Compatible, Some(model)) = (self.provider, self.model) {
            (own["npm"], own["models"]) = (json!("@ai-sdk/openai-compatible"), json!({ model: {} }));
        }
        let mut changes = json!({ "provider": { &id: own } });
        if let Some(model) = self.model {
            changes["model"] = format!("{id}/{model}").into();
        }
        json_patch::merge(&mut settings, &changes);
        Ok(settings.to_string())
    }

    fn pi_extension(&self, base: &str) -> String {
        let mut settings = json!({ "baseUrl": base });

        if let (Provider::Compatible, Some(model)) = (self.provider, self.model) {
            let cost = json!({ "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0 });
            let model = json!({ "id": model, "name": model, "reasoning": false, "input": ["text"], "cost": cost, "contextWindow": 128_000, "maxTokens": 16_384 });
            (settings["api"], settings["models"]) = (json!("openai-completions"), json!([model]));
            // Pi wants a key, and the user's OpenAI key is not for another service.
            settings["apiKey"] = PLACEHOLDER.into();
        }
        format!("export default (pi) => pi.registerProvider({}, {settings});\n", json!(self.provider.id()))
    }
}
