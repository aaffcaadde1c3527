//! Keeps one server running: it starts it, and starts it again when it has died.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::server::{Server, Service};
use super::stderr::Tail;
use super::{LAST_WORDS, late};
use crate::base::lock::locked;
use crate::base::secrets::Secrets;

/// After a start has failed, the next waits this many times as long as that one took.
const PATIENCE: u32 = 10;

pub(super) struct Connection {
    pub(super) service: Service,
    pub(super) stderr: Tail,
}

pub(super) struct Keeper {
    name: String,
    /// What is started next. A stream can be used only once.
    server: tokio::sync::Mutex<Option<Server>>,
    can_restart: bool,
    state: Mutex<State>,
    /// What its messages must not show.
    hidden: Secrets,
}

struct State {
    connection: Result<Arc<Connection>, String>,
    next_try: Instant,
    /// The revisions of earlier connections.
    earlier: usize,
}

impl Keeper {
    pub(super) fn new(name: String, server: Server, hidden: Secrets) -> Self {
        let state = State { connection: Err(String::new()), next_try: Instant::now(), earlier: 0 };
        Self { name, can_restart: server.again().is_some(), server: Some(server).into(), state: state.into(), hidden }
    }

    /// Or why there is none.
    pub(super) fn connection(&self) -> Result<Arc<Connection>, String> {
        locked(&self.state).connection.clone()
    }

    /// It changes when the server announces other tools, dies or is started.
    pub(super) fn revision(&self) -> usize {
        let state = locked(&self.state);
        let own = |it: &Arc<Connection>| it.service.service().changes() + usize::from(self.has_died(it));
        state.earlier + state.connection.as_ref().map_or(0, own)
    }

    fn has_died(&self, connection: &Connection) -> bool {
        self.can_restart && connection.service.is_transport_closed()
    }

    /// Starts the server unless it is running, or has failed to start a moment ago.
    pub(super) async fn start(&self, deadline: Duration) {
        let mut next = self.server.lock().await;
        let is_due = match self.connection() {
            Ok(connection) => self.has_died(&connection),
            Err(_) => locked(&self.state).next_try <= Instant::now(),
        };
        if !is_due {
            return;
        }
        let Some(server) = next.as_ref().and_then(Server::again).or_else(|| next.take()) else { return };
        let (stderr, began) = (Tail::hiding(self.hidden.clone()), Instant::now());
        let connection = match timeout(deadline, server.connect(&stderr)).await.unwrap_or_else(|_| Err(late(deadline)))
        {
            Ok(service) => Ok(Arc::new(Connection { service, stderr })),
            Err(cause) => {
                sleep(LAST_WORDS).await;
                Err(stderr.after(format!("the server `{}` did not start: {cause}", self.name)))
            }
        };
        self.replace(connection, began.elapsed() * PATIENCE).await;
    }

    /// Stops a server that no longer answers, so that the next run starts it anew. One that is busy with a call stays.
    pub(super) async fn give_up(&self, connection: Arc<Connection>, why: &str) {
        let is_current = self.connection().is_ok_and(|current| Arc::ptr_eq(&current, &connection));
        if self.can_restart && is_current && Arc::strong_count(&connection) == 2 {
            drop(connection);
            self.replace(Err(why.to_owned()), Duration::ZERO).await;
        }
    }

    /// Stops the server, and waits until its process is gone.
    pub(super) async fn close(&self) {
        self.replace(Err(String::new()), Duration::ZERO).await;
    }

    async fn replace(&self, connection: Result<Arc<Connection>, String>, pause: Duration) {
        let state = State { connection, next_try: Instant::now() + pause, earlier: self.revision() + 1 };
        let old = std::mem::replace(&mut *locked(&self.state), state);
        if let Some(old) = old.connection.ok().and_then(Arc::into_inner) {
            // It is gone either way.
            let _ = old.service.cancel().await;
        }
    }
}
