//! Our side of a connection. It notes a server's changes of tools and its progress, and passes its questions on.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    FormElicitationCapability, Implementation, ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::{mpsc, oneshot, watch};

use super::inquiry::{Asked, Asker, Inquiry};
use crate::base::lock::locked;

#[derive(Default)]
pub(super) struct Client {
    changes: AtomicUsize,
    /// How much it last said was done, and of how much.
    pub(super) progress: watch::Sender<(u64, u64)>,
    /// One for each call. Those of calls that have ended are closed.
    calls: Mutex<Vec<Asker>>,
}

impl Client {
    pub(super) fn changes(&self) -> usize {
        self.changes.load(Ordering::Relaxed)
    }

    pub(super) fn count_change(&self) {
        self.changes.fetch_add(1, Ordering::Relaxed);
    }

    /// The questions that come during a call.
    pub(super) fn questions(&self) -> mpsc::UnboundedReceiver<Asked> {
        let ((asker, questions), mut calls) = (mpsc::unbounded_channel(), locked(&self.calls));
        calls.retain(|call| !call.is_closed());
        calls.push(asker);
        questions
    }

    /// A question does not say which call it is about, so every call under way hears of it.
    async fn ask(&self, inquiry: Inquiry) -> Option<serde_json::Map<String, serde_json::Value>> {
        let calls: Vec<_> = locked(&self.calls).iter().filter(|call| !call.is_closed()).cloned().collect();
        if let [only] = calls.as_slice() {
            return inquiry.put(only).await;
        }
        for call in calls {
            // With its way back closed, it is put to nobody. It could be another person's.
            let _ = call.send((inquiry.clone(), oneshot::channel().0));
        }
        None
    }
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("jevex", env!("CARGO_PKG_VERSION"));
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = Some(ElicitationCapability::new().with_form(FormElicitationCapability::default()));
        ClientConfig::new(capabilities, us).with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(&self, said: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.progress.send_replace((said.progress as u64, said.total.unwrap_or_default() as u64));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.count_change();
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let mut answer = None;
        if let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } = request {
            answer =
                self.ask(Inquiry { server: String::new(), message, schema: serde_json::json!(requested_schema) }).await;
        }
        Ok(match answer {
            Some(answer) => ElicitResult::new(ElicitationAction::Accept).with_content(answer.into()),
            None => ElicitResult::new(ElicitationAction::Decline),
        })
    }
}
