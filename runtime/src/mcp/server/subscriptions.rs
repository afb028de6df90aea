//! The resources that one client follows, and the notices that it is due.

use std::collections::BTreeSet;

use rmcp::ErrorData;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ResourceUpdatedNotification,
    ResourceUpdatedNotificationParam, ServerNotification, ToolListChangedNotification,
};

use super::budget::Charge;
use super::catalogue::Catalogue;
use super::changes::{Changes, List};
use super::request::over_budget;
use super::users::Caller;
use crate::mcp::primitives::normalised;

pub(super) const MAX_SUBSCRIPTIONS: usize = 10_000;
/// The approximate memory that a subscription takes, apart from its URI.
const OVERHEAD_BYTES: usize = 128;

pub(super) struct Subscriptions {
    /// Each URI normalised, and as the client wrote it.
    uris: BTreeSet<(String, String)>,
    bytes: usize,
    charge: Charge,
}

impl Subscriptions {
    pub(super) fn new(caller: &Caller) -> Self {
        Self {
            uris: BTreeSet::new(),
            bytes: 0,
            charge: caller.user.budgets.request_bytes.charge(0),
        }
    }

    pub(super) fn add(
        &mut self,
        uri: &str,
        catalogue: &Catalogue,
        caller: &Caller,
    ) -> Result<(), ErrorData> {
        if catalogue.resource(uri, &caller.permitted())?.is_mounted() {
            let reason = "this resource is another server's, whose changes are not passed on";
            return Err(ErrorData::invalid_params(reason, None));
        }
        self.remove(uri);
        if self.uris.len() >= MAX_SUBSCRIPTIONS {
            let rule = format!("a client may subscribe to {MAX_SUBSCRIPTIONS} resources");
            return Err(ErrorData::invalid_params(rule, None));
        }
        let key = normalised(uri);
        let bytes = self.bytes + size(&key, uri);
        let charged = self.charge.try_set(bytes);
        charged.map_err(|limit| ErrorData::internal_error(over_budget(limit), None))?;
        self.bytes = bytes;
        self.uris.insert((key, uri.to_owned()));
        Ok(())
    }

    pub(super) fn remove(&mut self, uri: &str) {
        if let Some((key, uri)) = self.uris.take(&(normalised(uri), uri.to_owned())) {
            self.bytes -= size(&key, &uri);
            self.charge.set(self.bytes);
        }
    }

    fn spellings<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a String> {
        let from = self.uris.range((key.to_owned(), String::new())..);
        from.map_while(move |(own, uri)| (own == key).then_some(uri))
    }

    /// Access is checked again, since the resources or the caller's rights may have changed.
    pub(super) fn notices(
        &self,
        changes: Changes,
        catalogue: &Catalogue,
        caller: &Caller,
    ) -> Vec<ServerNotification> {
        let mut uris: BTreeSet<_> = match &changes.uris {
            Some(changed) => changed.iter().flat_map(|key| self.spellings(key)).collect(),
            None => self.uris.iter().map(|(_, uri)| uri).collect(),
        };
        uris.retain(|uri| catalogue.resource(uri, &caller.permitted()).is_ok());
        let updated = |uri| {
            ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into()
        };
        let list_changed = |list| match list {
            List::Tools => Some(ToolListChangedNotification::default().into()),
            List::Resources => catalogue
                .resources
                .as_ref()
                .map(|_| ResourceListChangedNotification::default().into()),
            List::Prompts => Some(PromptListChangedNotification::default().into()),
        };
        let lists = changes.lists.iter().copied().filter_map(list_changed);
        lists.chain(uris.into_iter().map(updated)).collect()
    }
}

fn size(key: &str, uri: &str) -> usize {
    OVERHEAD_BYTES + key.len() + uri.len()
}
