//! Deferring a call until somebody has decided on it, and resuming it.

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::approval::Defaults;
use super::state::Request;
use super::{Call, failure};
use crate::platform::unique_id;
use crate::result::{PENDING_VERSION, StoredCall, StoredTaint};
use crate::{PendingCall, ToolError};

/// Enough to show a person where the data came from.
const MAX_STORED_TAINT: usize = 100;

/// The state of a call that is being deferred or resumed.
#[derive(Default)]
pub(super) enum Deferral {
    #[default]
    None,
    /// A hook or the approver has asked for it.
    Wanted,
    Pending(PendingCall),
    /// It was allowed, with these arguments.
    Resumed(PendingCall),
}

impl Request<'_> {
    /// Whether it was or will be deferred.
    #[inline]
    pub(super) fn has_deferral(&self) -> bool {
        self.has_log() && !matches!(self.log().deferral, Deferral::None)
    }

    pub(super) fn resumed(&self) -> Option<PendingCall> {
        match &self.has_log().then(|| self.log())?.deferral {
            Deferral::Resumed(pending) => Some(pending.clone()),
            _ => None,
        }
    }

    /// A resumed call has had its decision.
    pub(super) fn want_deferral(&self) {
        let deferral = &mut self.log().deferral;
        if matches!(deferral, Deferral::None) {
            *deferral = Deferral::Wanted;
        }
    }
}

impl Call<'_> {
    /// Hooks and middleware changed a resumed call's arguments before it was deferred, and must not
    /// do so a second time. It runs with just what was allowed.
    #[inline]
    pub(super) fn keep_resumed_arguments(&mut self) {
        if self.is_rewritten && self.request.resumed().is_some() {
            self.value = OnceLock::new();
            self.is_rewritten = false;
        }
    }

    /// An error if the call is to be deferred. Attempts with the same arguments give one pending call.
    pub(super) fn defer_if_wanted(&self, defaults: &Defaults) -> Result<(), ToolError> {
        let deferral = &mut self.request.log().deferral;
        let pending = match &*deferral {
            Deferral::None | Deferral::Resumed(_) => return Ok(()),
            Deferral::Pending(same) if same.0.arguments == self.document().text() => same.clone(),
            Deferral::Pending(_) | Deferral::Wanted => self.to_pending(defaults),
        };
        let error = failure::deferred(&pending);
        *deferral = Deferral::Pending(pending);
        Err(error)
    }

    fn to_pending(&self, defaults: &Defaults) -> PendingCall {
        let records = self.context().taint_records();
        let newest = &records[records.len().saturating_sub(MAX_STORED_TAINT)..];
        let taint = newest.iter().map(|record| StoredTaint {
            tool: record.tool_name().to_owned(),
            created_at: record.created_at(),
        });
        let defaults = defaults.iter().cloned();
        PendingCall(Arc::new(StoredCall {
            version: PENDING_VERSION,
            id: unique_id(),
            tool: self.name().to_owned(),
            arguments: self.document().text().to_owned(),
            defaults: defaults.map(|(name, value)| (name.into(), value)).collect(),
            user_id: self.context().user_id().map(str::to_owned),
            multi_user: self.context().is_multi_user(),
            taint: taint.collect(),
            created_at: SystemTime::now(),
        }))
    }
}
