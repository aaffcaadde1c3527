//! A model's whole chat interface, for the baselines and the proposer. A run only ever uses its `Writer` half.

use serde_json::Value;

use crate::{Draft, ModelError, OpenAi, Writer};

/// A writer whose model can also call tools itself.
#[async_trait::async_trait]
pub(crate) trait ToolCaller: Writer {
    /// Takes a Chat Completions body, and gives the reply with its message.
    async fn turn(&self, body: &Value, limit: u32) -> Result<(Draft, Value), ModelError>;
}

#[async_trait::async_trait]
impl ToolCaller for OpenAi {
    async fn turn(&self, body: &Value, limit: u32) -> Result<(Draft, Value), ModelError> {
        let (draft, mut choice) = self.complete(body, limit).await?;
        Ok((draft, choice["message"].take()))
    }
}
