//! Which model plays each role.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use crate::base::progress::Progress;
use crate::write::ToolCaller;
use crate::{ChatDecider, Decider, Jev, OpenAi, Writer};

pub(super) struct Roles {
    pub(super) decider: Role<HostedDecider>,
    pub(super) writer: Role<OpenAi>,
}

pub(super) enum Role<Client> {
    Hosted(Client),
    #[cfg(feature = "local")]
    Embedded(crate::Embedded),
}

pub(super) enum HostedDecider {
    Jev(Jev),
    Chat(ChatDecider),
}

/// The model that plays any role without a service. It loads only if one does.
pub(super) struct StandIn(#[cfg(feature = "local")] crate::Embedded);

#[cfg(feature = "local")]
impl StandIn {
    pub(super) fn new(model: Option<&str>, progress: Progress) -> Self {
        Self(
            model
                .map_or_else(crate::Embedded::new, crate::Embedded::with_model)
                .on_progress(move |update| progress(update)),
        )
    }

    pub(super) fn unless<Client>(
        &self,
        hosted: Option<Client>,
        max_bytes: Option<usize>,
        _key: &str,
    ) -> Result<Role<Client>> {
        Ok(match (hosted, max_bytes) {
            (Some(client), _) => Role::Hosted(client),
            (None, Some(bytes)) => Role::Embedded(self.0.clone().max_bytes(bytes)),
            (None, None) => Role::Embedded(self.0.clone()),
        })
    }
}

#[cfg(not(feature = "local"))]
impl StandIn {
    pub(super) fn new(_model: Option<&str>, _progress: Progress) -> Self {
        Self()
    }

    pub(super) fn unless<Client>(
        &self,
        hosted: Option<Client>,
        _max_bytes: Option<usize>,
        key: &str,
    ) -> Result<Role<Client>> {
        let missing =
            || anyhow::anyhow!("this build has no embedded model. Set {key}, or build with the `local` feature.");
        hosted.map(Role::Hosted).ok_or_else(missing)
    }
}

impl Role<HostedDecider> {
    pub(super) fn shared(&self) -> Arc<dyn Decider> {
        match self {
            Self::Hosted(HostedDecider::Jev(client)) => Arc::new(client.clone()),
            Self::Hosted(HostedDecider::Chat(client)) => Arc::new(client.clone()),
            #[cfg(feature = "local")]
            Self::Embedded(model) => Arc::new(model.clone()),
        }
    }
}

impl Role<OpenAi> {
    pub(super) fn writer(&self) -> Arc<dyn ToolCaller> {
        match self {
            Self::Hosted(client) => Arc::new(client.clone()),
            #[cfg(feature = "local")]
            Self::Embedded(model) => Arc::new(model.clone()),
        }
    }
}

impl Roles {
    /// Whether the embedded model would be fetched to decide, though a chat endpoint is at hand.
    pub(super) fn fetches_a_decider_alone(&self) -> bool {
        match (&self.decider, &self.writer) {
            #[cfg(feature = "local")]
            (Role::Embedded(model), Role::Hosted(_)) => matches!(model.file(), Ok(None)),
            _ => false,
        }
    }

    pub(super) fn decider(&self) -> Arc<dyn Decider> {
        self.decider.shared()
    }

    pub(super) fn writer(&self) -> Arc<dyn ToolCaller> {
        self.writer.writer()
    }
}

impl fmt::Display for Roles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "decider: {}; writer: {}", self.decider().name(), Writer::name(&*self.writer()))
    }
}
