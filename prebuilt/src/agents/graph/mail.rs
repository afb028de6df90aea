//! Inboxes, and waiting on them.

use std::sync::Arc;

use tokio::sync::Notify;
use toolwright::TaintRecord;

use super::{AgentGraph, GraphState};
use crate::agents::Status;
use crate::agents::envelope::{self, Completion, Markup, MessageType, Priority};
use crate::support::wording::Examples;

/// An inbox that holds this much takes no further message. Reports and notices still get in.
const MAX_UNREAD_BYTES: usize = 16 << 20;

const DEADLOCK: &str = "Every active agent was waiting, so no message could come, and all were \
    woken. Go on with your task, send the message that is missing, or finish.";

#[derive(Default)]
pub(super) struct Inbox {
    entries: Vec<InboxEntry>,
    bytes: usize,
    /// Whether the agent is blocked before its next turn. An agent that is only marked as waiting
    /// may still be sending messages.
    is_blocked: bool,
    arrived: Arc<Notify>,
}

struct InboxEntry {
    block: String,
    /// The sender and the id, if this is a message and not a report or a notice.
    origin: Option<(usize, String)>,
    taint: Vec<TaintRecord>,
}

impl Inbox {
    fn put(&mut self, entry: InboxEntry) {
        self.bytes += entry.block.len() + size_of_val(&entry.taint[..]);
        self.entries.push(entry);
        self.is_blocked = false;
        self.arrived.notify_one();
    }

    fn notify(&mut self, text: &str) {
        self.put(InboxEntry {
            block: envelope::notice(text),
            origin: None,
            taint: Vec::new(),
        });
    }

    fn take(&mut self) -> Vec<InboxEntry> {
        (self.bytes, self.is_blocked) = (0, false);
        std::mem::take(&mut self.entries)
    }
}

impl GraphState {
    /// Returns the message's id, unless the inbox is full.
    pub(in crate::agents) fn send(
        &mut self,
        (sender, target): (usize, usize),
        labels: (MessageType, Priority),
        text: &str,
    ) -> Option<String> {
        if self.nodes[target].inbox.bytes >= MAX_UNREAD_BYTES {
            return None;
        }
        let id = self.new_id("msg");
        let from = &self.nodes[sender];
        let entry = InboxEntry {
            block: envelope::message(&id, &from.state, labels, &Markup::text(text)),
            origin: Some((sender, id.clone())),
            taint: from.ctx.taint_records(),
        };
        self.nodes[target].inbox.put(entry);
        Some(id)
    }

    pub(super) fn report_to_parent(&mut self, agent: usize, completion: &Completion) -> bool {
        let parent = self.nodes[agent].parent;
        let Some(parent) = parent.filter(|parent| self.nodes[*parent].status.is_active()) else {
            return false;
        };
        let id = self.new_id("report");
        let from = &self.nodes[agent];
        let report = envelope::report(&from.state, completion);
        let labels = (MessageType::Information, Priority::High);
        let entry = InboxEntry {
            block: envelope::message(&id, &from.state, labels, &report),
            origin: None,
            taint: from.ctx.taint_records(),
        };
        self.nodes[parent].inbox.put(entry);
        true
    }

    /// Tells each sender which of its messages `agent` ended without reading.
    pub(super) fn report_unread(&mut self, agent: usize) {
        let mut unread = std::collections::BTreeMap::<_, Examples>::new();
        let entries = self.nodes[agent].inbox.take();
        for (sender, id) in entries.into_iter().filter_map(|entry| entry.origin) {
            unread.entry(sender).or_default().add(id);
        }
        let id = self.nodes[agent].state.id();
        let label = format!("Agent {id} ended without reading");
        for (sender, ids) in unread {
            let sender = &mut self.nodes[sender];
            if sender.status.is_active()
                && let Some(note) = ids.note(&label)
            {
                sender.inbox.notify(&note);
            }
        }
    }

    pub(super) fn break_deadlock(&mut self) {
        let is_stuck = self
            .nodes
            .iter()
            .all(|node| node.inbox.is_blocked || !node.status.is_active());
        if is_stuck {
            for node in self.nodes.iter_mut().filter(|node| node.inbox.is_blocked) {
                node.inbox.notify(DEADLOCK);
            }
        }
    }

    pub(in crate::agents) fn start_waiting(&mut self, agent: usize) {
        let status = &mut self.nodes[agent].status;
        if status.is_active() {
            *status = Status::Waiting;
        }
    }

    /// Whether anything is unread, or a sub-agent has yet to report.
    pub(in crate::agents) fn expects_mail(&self, agent: usize) -> bool {
        !self.nodes[agent].inbox.entries.is_empty()
            || self.others(agent).any(|node| node.parent == Some(agent))
    }

    /// What to wait on, if `agent` is waiting and has nothing to read.
    fn block(&mut self, agent: usize) -> Option<Arc<Notify>> {
        let node = &mut self.nodes[agent];
        if node.status != Status::Waiting || !node.inbox.entries.is_empty() {
            return None;
        }
        node.inbox.is_blocked = true;
        let arrived = node.inbox.arrived.clone();
        self.break_deadlock();
        Some(arrived)
    }
}

impl AgentGraph {
    /// The unread blocks, oldest first. If the agent is waiting, this waits for there to be one.
    pub(in crate::agents) async fn read_mail(&self, agent: usize) -> Vec<String> {
        let timeout = self.team().wait_timeout;
        let arrival = async {
            loop {
                let arrived = self.graph_state().block(agent);
                match arrived {
                    Some(arrived) => arrived.notified().await,
                    None => break,
                }
            }
        };
        let is_late = tokio::time::timeout(timeout, arrival).await.is_err();

        let node = &mut self.graph_state().nodes[agent];
        if is_late && node.inbox.entries.is_empty() {
            let seconds = timeout.as_secs_f64();
            node.inbox
                .notify(&format!("No message came within {seconds} s."));
        }
        if node.status == Status::Waiting {
            node.status = Status::Running;
        }
        let entries = node.inbox.take().into_iter();
        let (blocks, taint): (_, Vec<_>) = entries.map(|mail| (mail.block, mail.taint)).unzip();
        node.ctx.add_taint(taint.into_iter().flatten());
        blocks
    }
}
