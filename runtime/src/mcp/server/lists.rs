//! The pages of a server's lists, as one caller sees them.
//!
//! A cursor is the key of a page's last entry, so any replica can go on from it, and an entry that
//! comes or goes between pages makes no other one be missed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{self, PaginatedRequestParams};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::ServerLimits;
use super::catalogue::{Catalogue, Era};
use super::primitive::failure;
use super::users::Caller;
use crate::Tool;
use crate::provider::description;

const DEFAULT_PAGE_SIZE: usize = 1000;
const CURSOR_START: &str = "after:";

pub(super) struct Page<T> {
    pub(super) entries: Vec<T>,
    pub(super) next_cursor: Option<String>,
    /// As JSON.
    pub(super) bytes: usize,
}

/// A request for one page.
pub(super) struct Listing {
    catalogue: Arc<Catalogue>,
    caller: Arc<Caller>,
    size: Option<usize>,
    /// Empty for the first page.
    after: String,
}

impl Listing {
    pub(super) fn new(
        catalogue: Arc<Catalogue>,
        caller: Arc<Caller>,
        limits: &ServerLimits,
        page: Option<PaginatedRequestParams>,
    ) -> Result<Self, ErrorData> {
        let after = match page.and_then(|page| page.cursor).as_deref() {
            None | Some("") => String::new(),
            Some(cursor) => cursor
                .strip_prefix(CURSOR_START)
                .map(str::to_owned)
                .ok_or_else(|| {
                    ErrorData::invalid_params("unknown cursor: list again from the start", None)
                })?,
        };
        Ok(Self {
            catalogue,
            caller,
            size: limits.page_size,
            after,
        })
    }

    pub(super) fn tools(&self, era: Era) -> Page<model::Tool> {
        let visible = self.caller.visible(&self.catalogue.registry);
        let all = self.catalogue.listing(era).iter();
        let listed = all.filter(|(name, _)| visible.get(name).is_some());
        let (page, next_cursor) = self.cut(listed, self.size.unwrap_or(usize::MAX));
        let callable = self.caller.callable(&self.catalogue.registry);
        let mut entries = Vec::new();
        let mut bytes = 0;
        for (name, (entry, size)) in page {
            let mut entry = entry.clone();
            if let Some(Cow::Owned(own)) = visible.get(name).map(|tool| callable.described(tool)) {
                bytes += own.description().len();
                entry.description = Some(description(&own).into());
            }
            bytes += size;
            entries.push(entry);
        }
        Page {
            entries,
            next_cursor,
            bytes,
        }
    }

    pub(super) fn prompts(&self) -> Result<Page<model::Prompt>, ErrorData> {
        let all = self.catalogue.prompts()?.by_name.iter();
        let listed = all.filter(|(_, prompt)| self.sees(&prompt.function));
        self.page(listed, |_, prompt| prompt.entry())
    }

    pub(super) fn templates(&self) -> Result<Page<model::ResourceTemplate>, ErrorData> {
        let all = self.catalogue.resources()?.templates.iter();
        let listed = all.filter(|(_, template)| self.sees(&template.function));
        self.page(listed, |_, template| template.entry())
    }

    /// The plain resources, and the instances of the templates that the caller may read.
    pub(super) async fn resources(&self) -> Result<Page<model::Resource>, ErrorData> {
        let resources = self.catalogue.resources()?;
        let permitted = self.caller.permitted();
        let mut listed = BTreeMap::new();
        for template in resources.templates.values() {
            if !self.catalogue.admits(&template.function, &permitted) {
                continue;
            }
            let instances = template.instances(&self.caller.ctx).await;
            for (uri, instance) in instances.map_err(|error| failure(&template.function, &error))? {
                // Another resource may answer for this URI, and may be hidden.
                if self.catalogue.resource(&uri, &permitted).is_ok() {
                    listed.insert(uri, (template, Some(instance)));
                }
            }
        }
        let plain = resources
            .plain
            .iter()
            .filter(|(_, resource)| self.sees(&resource.function));
        listed.extend(plain.map(|(uri, resource)| (uri.clone(), (resource, None))));
        self.page(listed.iter(), |uri, (resource, instance)| match instance {
            Some(instance) => resource.entry_of(uri, instance),
            None => resource.entry(),
        })
    }

    fn sees(&self, function: &Tool) -> bool {
        self.catalogue.admits(function, &self.caller.filter)
    }

    fn cut<'k, T>(
        &self,
        sorted: impl Iterator<Item = (&'k String, T)>,
        size: usize,
    ) -> (Vec<(&'k String, T)>, Option<String>) {
        let mut rest = sorted.skip_while(|(key, _)| !self.after.is_empty() && **key <= self.after);
        let page: Vec<_> = rest.by_ref().take(size).collect();
        let last = if !page.is_empty() && rest.next().is_some() {
            page.last()
        } else {
            None
        };
        let cursor = last.map(|(key, _)| format!("{CURSOR_START}{key}"));
        (page, cursor)
    }

    fn page<'k, S, T: DeserializeOwned>(
        &self,
        sorted: impl Iterator<Item = (&'k String, S)>,
        entry: impl Fn(&str, S) -> Value,
    ) -> Result<Page<T>, ErrorData> {
        let (page, next_cursor) = self.cut(sorted, self.size.unwrap_or(DEFAULT_PAGE_SIZE));
        let entries: Value = page
            .into_iter()
            .map(|(key, source)| entry(key, source))
            .collect();
        Ok(Page {
            bytes: entries.to_string().len(),
            entries: typed(entries)?,
            next_cursor,
        })
    }
}

/// rmcp's form of what was written as JSON.
pub(super) fn typed<T: DeserializeOwned>(json: Value) -> Result<T, ErrorData> {
    serde_json::from_value(json)
        .map_err(|_| ErrorData::internal_error("the result does not fit the protocol", None))
}

pub(super) fn milliseconds(time: Duration) -> u64 {
    // More than this is no exact number in JavaScript.
    time.as_millis().min((1 << 53) - 1) as u64
}
