//! What a route is asked for.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock};

use crate::base::secrets::without_likely;
use crate::text::shorten;

/// A tool's purpose stands at the start of its description. The rest is how to call it.
const DESCRIPTION_BYTES: usize = 500;
const NAME_BYTES: usize = 200;

/// A tool of the agent whose catalogue is routed.
#[derive(Debug, Clone, Hash)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    /// The tools inside it, if it is a namespace.
    pub(crate) members: Vec<String>,
    /// Whether it is of a kind that is never dropped.
    pub(crate) stays: bool,
    pub(crate) is_deferred: bool,
}

impl Tool {
    /// A tool, as the decider is told of it.
    pub fn new(name: &str, description: &str) -> Self {
        let description =
            shorten(&without_likely(&shorten(description.trim(), 2 * DESCRIPTION_BYTES)), DESCRIPTION_BYTES);
        let stays = name.is_empty() || name.len() > NAME_BYTES;
        Self { name: name.to_owned(), description, members: Vec::new(), stays, is_deferred: false }
    }

    /// Marks it as loaded only on demand. It costs no context, so it always stays.
    #[must_use]
    pub fn deferred(self) -> Self {
        Self { stays: true, is_deferred: true, ..self }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.members).map(String::as_str)
    }
}

#[derive(Debug)]
pub(crate) struct Catalogue {
    pub(crate) tools: Vec<Tool>,
    id: u64,
}

impl Catalogue {
    pub(crate) fn new(tools: Vec<Tool>) -> Arc<Self> {
        Arc::new(Self { id: fingerprint(&tools), tools })
    }
}

/// One request of a user, with the tools on offer. Equal turns share one decision.
#[derive(Debug, Clone)]
pub struct Turn {
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) said: Said,
    pub(crate) earlier: Vec<String>,
    pub(crate) required: Vec<String>,
    /// The fingerprints of the credential, and of the session id or the first message.
    pub(crate) caller: u64,
    pub(crate) session: u64,
    pub(crate) id: u64,
    /// Whether `id` tells it from an earlier turn with the same words.
    pub(crate) is_numbered: bool,
    /// Whether it is decided even if everything would stay, so that its record serves any threshold.
    pub(crate) is_thorough: bool,
    /// In place of the router's own.
    pub(crate) threshold: Option<f64>,
}

#[derive(Debug, Clone)]
pub(crate) enum Said {
    Text(String),
    /// A further step, which takes the route that its conversation has.
    Nothing,
    /// Something that a decider cannot read, such as a picture.
    Unreadable,
}

impl Turn {
    /// A turn that is a conversation of its own, unless [`Turn::conversation`] says otherwise.
    pub fn new(request: &str, tools: impl IntoIterator<Item = Tool>) -> Self {
        Self::of(request, Catalogue::new(tools.into_iter().collect()))
    }

    pub(crate) fn of(request: &str, catalogue: Arc<Catalogue>) -> Self {
        let said = if request.trim().is_empty() { Said::Unreadable } else { Said::Text(request.to_owned()) };
        let (id, (earlier, required)) = (fingerprint(request), Default::default());
        Self {
            catalogue,
            said,
            earlier,
            required,
            caller: 0,
            session: id,
            id,
            is_numbered: false,
            is_thorough: false,
            threshold: None,
        }
    }

    /// Makes it a turn of this conversation, whose route only ever widens while its tools stay the same.
    #[must_use]
    pub fn conversation(self, id: &str) -> Self {
        Self { session: fingerprint(id), ..self }
    }

    /// Adds something said before the request, oldest first, so that the decider understands "yes, go ahead".
    #[must_use]
    pub fn earlier(mut self, text: &str) -> Self {
        self.id = fingerprint((self.id, text));
        self.earlier.push(text.to_owned());
        self
    }

    /// Names a tool that must stay, because it has been called or is forced.
    #[must_use]
    pub fn require(mut self, tool: &str) -> Self {
        self.required.push(tool.to_owned());
        self
    }

    pub(crate) fn key(&self) -> u64 {
        fingerprint((self.caller, self.catalogue.id, self.session, self.threshold.map(f64::to_bits)))
    }
}

/// Keyed anew in each process, so that no caller can aim at another's conversation and no log can be searched for a key.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(value)
}
