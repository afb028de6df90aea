//! Decides where a request may go, and opens connections nowhere else.
//!
//! A name is checked inside the connector's own lookup, so there is no second lookup whose answer
//! could differ, and a connection that is used again was checked when it was opened.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::{fmt, io};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use super::address::is_public_address;
use super::error::FetchError;
use super::hosts::{AllowedHost, without_root};
use super::options::Network;
use crate::OptionsError;
use crate::support::http::{self, Pool};

type Lookup = Pin<Box<dyn Future<Output = io::Result<Vec<IpAddr>>> + Send>>;

/// Finds the addresses of a host name.
#[derive(Clone)]
pub(super) struct Resolver(Arc<dyn Fn(String) -> Lookup + Send + Sync>);

impl Resolver {
    pub(super) fn new<F>(resolve: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Vec<IpAddr>>> + Send + 'static,
    {
        Self(Arc::new(move |name| Box::pin(resolve(name))))
    }
}

impl Default for Resolver {
    fn default() -> Self {
        Self::new(|name| async move {
            let found = tokio::net::lookup_host((name, 0)).await?;
            Ok(found.map(|address| address.ip()).collect())
        })
    }
}

impl fmt::Debug for Resolver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Resolver")
    }
}

pub(super) struct Guard {
    allowed_hosts: Option<Vec<AllowedHost>>,
    /// A connector's lookup is not told the port, so a port with exemptions has its own.
    by_port: HashMap<u16, Route>,
    other_ports: Route,
}

struct Route {
    rules: AddressRules,
    pool: Pool,
}

impl Guard {
    pub(super) fn new(network: &Network) -> Result<Self, OptionsError> {
        let exemptions = network
            .allowed_addresses
            .iter()
            .map(|entry| parse_exemption(entry))
            .collect::<Result<Vec<_>, _>>()?;
        let roots = http::extra_roots(network.ca_file.as_deref())?;
        let route = |port: Option<u16>| {
            let exempt = exemptions
                .iter()
                .filter(|(_, only)| only.is_none() || *only == port);
            let rules = AddressRules {
                allow_private: network.allow_private_hosts,
                exempt: exempt.map(|(address, _)| address.to_canonical()).collect(),
                resolver: network.resolver.clone(),
            };
            let lookup = rules.clone();
            // A proxy would look the name up for itself.
            let pool = Pool::new(roots.clone(), move |builder| {
                builder.no_proxy().dns_resolver(lookup.clone())
            });
            Route { rules, pool }
        };
        let ports = exemptions.iter().filter_map(|(_, port)| *port);
        Ok(Self {
            allowed_hosts: network
                .allowed_hosts
                .as_deref()
                .map(AllowedHost::parse_all)
                .transpose()?,
            by_port: ports.map(|port| (port, route(Some(port)))).collect(),
            other_ports: route(None),
        })
    }

    /// The allowed hosts as a model is to read them, unless all public ones are.
    pub(super) fn allowed_hosts(&self) -> Option<String> {
        let hosts = self.allowed_hosts.as_ref()?.iter().map(ToString::to_string);
        Some(Vec::from_iter(hosts).join(", "))
    }

    /// The pool to send a request through, if the URL passes the checks that need no lookup.
    pub(super) fn pool(&self, url: &Url) -> Result<&Pool, FetchError> {
        Ok(&self.route(url)?.pool)
    }

    /// Makes every check, and returns the addresses that passed.
    pub(super) async fn addresses(&self, url: &Url) -> Result<Vec<IpAddr>, FetchError> {
        let route = self.route(url)?;
        match literal_address(url) {
            Some(address) => Ok(vec![address]),
            None => route.rules.look_up(host(url)).await,
        }
    }

    fn route(&self, url: &Url) -> Result<&Route, FetchError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FetchError::scheme(url.scheme()));
        }
        if let Some(hosts) = &self.allowed_hosts
            && !hosts.iter().any(|allowed| allowed.matches(url))
        {
            let allowed = self.allowed_hosts().unwrap_or_default();
            return Err(FetchError::host_not_allowed(host(url), &allowed));
        }
        let route = url
            .port_or_known_default()
            .and_then(|port| self.by_port.get(&port))
            .unwrap_or(&self.other_ports);
        // The connector looks up only names. `Url` has already read every spelling of an address.
        if literal_address(url).is_some_and(|address| !route.rules.permit(address)) {
            return Err(FetchError::blocked(host(url)));
        }
        Ok(route)
    }
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}

fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

fn parse_exemption(entry: &str) -> Result<(IpAddr, Option<u16>), OptionsError> {
    if let Ok(socket) = entry.trim().parse::<SocketAddr>() {
        return Ok((socket.ip(), Some(socket.port())));
    }
    let address = entry.trim().parse().map_err(|_| {
        let reason =
            format!("takes entries like 10.0.0.5, 10.0.0.5:8080 or [::1]:8080, got {entry:?}");
        OptionsError::new("allowed_addresses", reason)
    })?;
    Ok((address, None))
}

/// The addresses that may be reached on one port.
#[derive(Clone)]
struct AddressRules {
    allow_private: bool,
    exempt: Arc<[IpAddr]>,
    resolver: Resolver,
}

impl AddressRules {
    fn permit(&self, address: IpAddr) -> bool {
        self.allow_private
            || is_public_address(address)
            || self.exempt.contains(&address.to_canonical())
    }

    async fn look_up(&self, name: &str) -> Result<Vec<IpAddr>, FetchError> {
        // These names mean this machine, whatever a name server says (RFC 6761).
        if without_root(name).rsplit('.').next() == Some("localhost") {
            let mut loopback = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
            loopback.retain(|&address| self.permit(address));
            if loopback.is_empty() {
                return Err(FetchError::blocked(name));
            }
            return Ok(loopback);
        }
        match (self.resolver.0)(name.to_owned()).await {
            Ok(found) if found.iter().any(|&address| !self.permit(address)) => {
                Err(FetchError::blocked(name))
            }
            Ok(found) if !found.is_empty() => Ok(found),
            _ => Err(FetchError::unresolved(name)),
        }
    }
}

impl Resolve for AddressRules {
    fn resolve(&self, name: Name) -> Resolving {
        let rules = self.clone();
        Box::pin(async move {
            let checked = rules.look_up(name.as_str()).await?.into_iter();
            // The connector puts the URL's port in the place of 0.
            Ok(Box::new(checked.map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
