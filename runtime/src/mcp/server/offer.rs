//! Choosing what a server offers, before it serves and while it does.

use std::sync::Arc;

use tokio::sync::watch;

use super::Server;
use super::catalogue::Catalogue;
use super::changes::List;
use crate::call::{DynHook, Hook};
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
    /// The operator's filter, which also applies after later changes.
    pub(super) filter: Filter,
    /// Likewise. It comes before the registry's own hooks.
    pub(super) observer: Option<Arc<dyn DynHook>>,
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

    /// Adds resources. They are read under the registry's policy. The result is a server of its own:
    /// an earlier clone neither serves them nor can [change](Self::set_registry) what this one serves.
    #[must_use]
    pub fn with_resources(self, resources: impl IntoIterator<Item = Resource>) -> Self {
        self.extend(|offer| offer.resources.get_or_insert_default().extend(resources))
    }

    /// Like [`with_resources`](Self::with_resources), for prompts.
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

    /// Holds for its clones too, so that they can still change what it serves.
    pub(crate) fn narrowed(self, filter: &Filter) -> Self {
        self.amend(|offer| offer.filter = offer.filter.clone().and(filter.clone()))
    }

    /// Adds a hook that sees each result as a client will get it. This holds for its clones too.
    pub(crate) fn observed_by(self, hook: impl Hook) -> Self {
        self.amend(|offer| offer.observer = Some(Arc::new(hook)))
    }

    fn amend(self, change: impl FnOnce(&mut Offer)) -> Self {
        let changing = lock(&self.changing);
        self.catalogue.send_replace(Arc::new(self.changed(change)));
        drop(changing);
        self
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

    /// Detaches this server from its earlier clones, which must not serve what is added to it.
    fn extend(mut self, change: impl FnOnce(&mut Offer)) -> Self {
        self.catalogue = watch::Sender::new(Arc::new(self.changed(change)));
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
