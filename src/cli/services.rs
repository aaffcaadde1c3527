//! The hosted service of each role: its key, its address and its model.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::trust;
use crate::base::progress::{Progress, Update};
use crate::{Error, Jev, OpenAi, Reason};

/// Each role's key, address and model.
pub(super) const DECIDER_VARIABLES: [&str; 3] = ["TYPESAFE_API_KEY", "TYPESAFE_BASE_URL", "TYPESAFE_MODEL"];
pub(super) const WRITER_VARIABLES: [&str; 3] = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "LLM_MODEL"];
/// The name under which TypeSafe's own SDK pins a model.
pub(super) const JEV_MODEL_VARIABLE: &str = "TYPESAFE_DEFAULT_MODEL";

/// A blank one counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    given(std::env::var(name).ok())
}

/// The hosted service of one role.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Service {
    pub(super) api_key: Option<String>,
    base_url: Option<String>,
    model: Option<String>,
    timeout: Option<f64>,
    /// For the decider.
    max_options: Option<usize>,
    pub(super) max_bytes: Option<usize>,
    /// For a chat endpoint.
    use_max_tokens: bool,
    pub(super) temperature: Option<f64>,
    pub(super) extra: Option<serde_json::Map<String, serde_json::Value>>,
    /// What was passed over, and why.
    #[serde(skip)]
    warning: Option<String>,
    /// Why it cannot be used. It matters only to a command that needs this role.
    #[serde(skip)]
    fault: Option<String>,
}

fn given(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Service {
    /// `usual` is the role's public address, and `hosted` what a flag asked for.
    pub(super) fn resolve(
        self,
        [key, address, model]: [&str; 3],
        usual: &str,
        dotenv: &HashMap<String, String>,
        hosted: Option<bool>,
    ) -> Result<Option<Self>> {
        let in_environment = |name: &str| given(std::env::var(name).ok());
        let in_dotenv = |name: &str| given(dotenv.get(name).cloned());
        let mut service = Self {
            api_key: in_environment(key).or(given(self.api_key.clone())),
            base_url: in_environment(address).or(given(self.base_url.clone())),
            model: in_environment(model).or(given(self.model.clone())),
            ..self
        };
        let own_address = service.base_url.as_deref().unwrap_or(usual).trim_end_matches('/');
        // The folder may be a stranger's, who must not choose where the user's text or key goes.
        let other = in_dotenv(address)
            .filter(|it| in_environment(address).is_none() && it.trim_end_matches('/') != own_address);
        match other {
            None => {
                service.api_key = service.api_key.or(in_dotenv(key));
                service.base_url = service.base_url.or(in_dotenv(address));
                service.model = in_environment(model).or(in_dotenv(model)).or(service.model);
            }
            Some(other) if trust::covers(&other) => {
                if service.api_key.is_some() && in_dotenv(key).is_none() {
                    service.warning =
                        Some(format!("{address} comes from .env, so {key} is sent to it only from that file too."));
                }
                (service.api_key, service.base_url) = (in_dotenv(key), Some(other));
                service.model = in_environment(model).or(in_dotenv(model)).or(service.model);
            }
            Some(other) => {
                let message = format!(
                    "the .env here would send your text to {other}. If that is meant, run `jevex trust` in this folder once"
                );
                // It may well be the user's own local model, and then the public service is no stand-in for it.
                if service.base_url.is_some() {
                    service.warning = Some(format!("{address} is ignored: {message}."));
                } else {
                    service.fault = Some(message);
                }
            }
        }
        if model == DECIDER_VARIABLES[2] {
            service.model =
                service.model.or_else(|| in_environment(JEV_MODEL_VARIABLE).or(in_dotenv(JEV_MODEL_VARIABLE)));
        }
        match (hosted, service.api_key.is_some() || service.base_url.is_some() || service.fault.is_some()) {
            (Some(true), false) => {
                bail!("a hosted model needs {key} or {address}; set one in the environment or in .env")
            }
            (Some(false), _) | (_, false) => Ok(None),
            (_, true) => Ok(Some(service)),
        }
    }

    /// The chat endpoint that `[decider]` names, or else the writer's. A key goes only to the address beside it.
    pub(super) fn for_chat(self, writer: impl FnOnce() -> Result<Option<Self>>) -> Result<Option<Self>> {
        if given(self.base_url.clone()).is_some() {
            return Ok(Some(Self { api_key: given(self.api_key.clone()), ..self }));
        }
        let with_own = |writer: Self| Self {
            model: given(self.model).or(writer.model),
            timeout: self.timeout.or(writer.timeout),
            max_bytes: self.max_bytes.or(writer.max_bytes),
            // An approval must not become a draw because the prose should vary.
            temperature: self.temperature,
            extra: self.extra.or(writer.extra),
            use_max_tokens: self.use_max_tokens || writer.use_max_tokens,
            ..writer
        };
        Ok(writer()?.map(with_own))
    }

    pub(super) fn set_model(&mut self, model: String) {
        self.model = Some(model);
    }

    pub(super) fn warn(&self, progress: &Progress) {
        if let Some(warning) = &self.warning {
            progress(Update::Notice(warning));
        }
    }

    pub(super) fn jev(&self) -> Result<Jev> {
        let (address, model) = (self.address()?, self.model.as_deref());
        let [key, variable, _] = DECIDER_VARIABLES;
        let jev = Jev::new(address.unwrap_or(Jev::BASE_URL), self.api_key.as_deref(), model.unwrap_or(Jev::MODEL));
        let mut jev = jev.map_err(|error| naming(error, DECIDER_VARIABLES))?.settings_named(variable, key);
        if let Some(bytes) = self.max_bytes {
            jev = jev.max_bytes(bytes);
        }
        if let Some(timeout) = seconds(self.timeout)? {
            jev = jev.timeout(timeout);
        }
        if let Some(count) = self.max_options {
            jev = jev.max_options(count);
        }
        Ok(jev)
    }

    pub(super) fn openai(&self) -> Result<OpenAi> {
        let (address, model) = (self.address()?, self.model.as_deref());
        let [key, variable, _] = WRITER_VARIABLES;
        let client =
            OpenAi::new(address.unwrap_or(OpenAi::BASE_URL), self.api_key.as_deref(), model.unwrap_or(OpenAi::MODEL));
        let mut client = client.map_err(|error| naming(error, WRITER_VARIABLES))?.settings_named(variable, key);
        if self.use_max_tokens {
            client = client.use_max_tokens();
        }
        if let Some(timeout) = seconds(self.timeout)? {
            client = client.timeout(timeout);
        }
        if let Some(bytes) = self.max_bytes {
            client = client.max_bytes(bytes);
        }
        if let Some(temperature) = self.temperature {
            ensure!((0.0..=2.0).contains(&temperature), "a temperature must be from 0 to 2");
            client = client.temperature(temperature);
        }
        Ok(client.extra_fields(self.extra.clone().unwrap_or_default())?)
    }

    fn address(&self) -> Result<Option<&str>> {
        match &self.fault {
            Some(fault) => bail!("{fault}"),
            None => Ok(self.base_url.as_deref()),
        }
    }
}

/// The error, after the name of the variable at fault.
fn naming(error: Error, [key, address, _]: [&'static str; 3]) -> anyhow::Error {
    match error.reason() {
        Reason::Address => anyhow::Error::new(error).context(address),
        Reason::Key => anyhow::Error::new(error).context(key),
        _ => error.into(),
    }
}

pub(super) fn seconds(timeout: Option<f64>) -> Result<Option<Duration>> {
    let positive = |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    timeout.map(|seconds| positive(seconds).context("a timeout must be a positive number of seconds")).transpose()
}
