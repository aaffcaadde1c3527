//! Stands in for servers, with what they offered and replied in an earlier run.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use super::{Call, Inventory, Output, json};
use crate::base::lock::locked;

#[derive(Debug, Default)]
pub(crate) struct Recording {
    /// These never start. Any other server is asked whatever has no reply here.
    pub(crate) servers: Inventory,
    pub(crate) replies: Vec<Reply>,
    /// The paths of the documents that were given by themselves.
    pub(crate) files: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) action: String,
    /// `None` fits any call of the tool.
    pub(crate) arguments: Option<Map<String, Value>>,
    pub(crate) output: Output,
}

/// One pass through a recording.
#[derive(Default)]
pub(crate) struct Playback {
    pub(super) recording: Arc<Recording>,
    used: Mutex<HashSet<usize>>,
    missed: Mutex<Vec<Call>>,
}

impl Playback {
    pub(crate) fn new(recording: Arc<Recording>) -> Self {
        Self { recording, ..Self::default() }
    }

    /// Replies to one call are given in their order, and the last then stands. `None` leaves the call to a server.
    pub(super) fn reply(&self, call: &Call) -> Option<Output> {
        let Recording { servers, replies, .. } = &*self.recording;
        let of_tool = || replies.iter().enumerate().filter(|(_, reply)| reply.action == call.action);
        let is_same = |own: &Map<_, _>| json::states(own, &call.arguments) && json::states(&call.arguments, own);
        let mut fitting: Vec<_> = of_tool().filter(|(_, it)| it.arguments.as_ref().is_some_and(is_same)).collect();
        if fitting.is_empty() {
            fitting.extend(of_tool().filter(|(_, reply)| reply.arguments.is_none()));
        }
        let mut used = locked(&self.used);
        if let Some((_, reply)) = fitting.iter().find(|(at, _)| used.insert(*at)).or(fitting.last()) {
            return Some(reply.output.clone());
        }
        servers.get(call.action.split_once('.')?.0)?;
        locked(&self.missed).push(call.clone());
        Some(Output::refusal("This call was not recorded."))
    }

    /// The calls that had no reply.
    pub(crate) fn missed(&self) -> Vec<Call> {
        locked(&self.missed).clone()
    }
}
