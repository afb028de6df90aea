//! Choosing what a server offers, before it serves and while it does.

use std::sync::Arc;

use super::Server;
use super::catalogue::Catalogue;
use super::changes::List;
use crate::mcp::{Error, ErrorKind, Prompt, Resource};
use crate::platform::lock;
use crate::{Filter, Registry};

/// What a catalogue is made from.
#[derive(Clone, Default)]
pub(super) struct Offer {
    pub(super) registry: Registry,
    /// `None` if the server does not say that it has any.
    pub(super) resources: Option<Vec<Resource>>,
    pub(super) prompts: Option<Vec<Prompt>>,
    /// The operator's, which holds through later changes.
    pub(super) filter: Filter,
}

impl Offer {
    pub(super) fn of(registry: Registry) -> Self {
        Self {
            registry,
            ..Self::default()
        }
    }
}

impl Server {
    /// A server of every `#[tool]`, `#[resource]` and `#[prompt]` in the program, which are found as
    /// [`Registry::discover`] finds tools. Fails as [`check`](Self::check) does.
    ///
    /// For a policy, give [`new`](Self::new) a registry that has it, and add
    /// [`Resource::discover`] and [`Prompt::discover`].
    pub fn discover() -> Result<Self, Error> {
        let registry = Registry::discover().map_err(|clash| Error::new(ErrorKind::Tools, clash))?;
        let server = Self::new(registry)
            .with_resources(Resource::discover())
            .with_prompts(Prompt::discover());
        server.check().map(|()| server)
    }

    /// Adds resources. They are read under the registry's policy.
    #[must_use]
    pub fn with_resources(self, resources: impl IntoIterator<Item = Resource>) -> Self {
        self.extend(|offer| offer.resources.get_or_insert_default().extend(resources))
    }

    /// Adds prompts. They are rendered under the registry's policy.
    #[must_use]
    pub fn with_prompts(self, prompts: impl IntoIterator<Item = Prompt>) -> Self {
        self.extend(|offer| offer.prompts.get_or_insert_default().extend(prompts))
    }

    /// Names each schema that cannot be enforced, each pair of resources that fit the same URIs, and
    /// each pair of prompts with one name. A server with such a mistake does not serve.
    pub fn check(&self) -> Result<(), Error> {
        self.catalogue().check()
    }

    /// Serves `registry` from now on, and tells the clients that the list has changed. Calls in
    /// progress finish as they began. If a tool fails [`Tool::check`](crate::Tool::check), nothing
    /// changes.
    pub fn set_registry(&self, registry: Registry) -> Result<(), Error> {
        self.replace(List::Tools, |offer| offer.registry = registry)
    }

    /// Like [`set_registry`](Self::set_registry), for all of its resources. A client learns whether
    /// there are any as it connects, so start with [`with_resources`](Self::with_resources), even of none.
    pub fn set_resources(
        &self,
        resources: impl IntoIterator<Item = Resource>,
    ) -> Result<(), Error> {
        let resources = resources.into_iter().collect();
        self.replace(List::Resources, |offer| offer.resources = Some(resources))
    }

    /// Like [`set_resources`](Self::set_resources), for all of its prompts.
    pub fn set_prompts(&self, prompts: impl IntoIterator<Item = Prompt>) -> Result<(), Error> {
        let prompts = prompts.into_iter().collect();
        self.replace(List::Prompts, |offer| offer.prompts = Some(prompts))
    }

    pub(crate) fn narrowed(self, filter: &Filter) -> Self {
        self.extend(|offer| offer.filter = offer.filter.clone().and(filter.clone()))
    }

    pub(crate) fn registry(&self) -> Registry {
        self.catalogue().registry.clone()
    }

    pub(crate) fn context(&self) -> &crate::ToolContext {
        &self.context
    }

    fn changed(&self, change: impl FnOnce(&mut Offer)) -> Catalogue {
        let mut offer = self.catalogue().offer.clone();
        change(&mut offer);
        Catalogue::new(offer)
    }

    fn extend(self, change: impl FnOnce(&mut Offer)) -> Self {
        let changing = lock(&self.changing);
        self.catalogue.send_replace(Arc::new(self.changed(change)));
        drop(changing);
        self
    }

    fn replace(&self, list: List, change: impl FnOnce(&mut Offer)) -> Result<(), Error> {
        let _changing = lock(&self.changing);
        let catalogue = self.changed(change);
        catalogue.check()?;
        self.catalogue.send_replace(Arc::new(catalogue));
        self.notifier.list_changed(list);
        Ok(())
    }
}
