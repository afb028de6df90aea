//! Chromium's only way to the network: a SOCKS 5 proxy that connects where the guard allows.
//!
//! Chromium hands over names unresolved, so the addresses that are checked are the ones used.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use toolwright::ToolError;
use url::Url;

use crate::support::sync::lock;
use crate::web::{FetchErrorKind, GuardedClient};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const REMEMBERED_FAILURES: usize = 200;

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT_TO_NAME: [u8; 4] = [VERSION, 1, 0, 3];
const SUCCEEDED: [u8; 10] = [VERSION, 0, 0, 1, 0, 0, 0, 0, 0, 0];
const FAILED: [u8; 10] = [VERSION, 1, 0, 1, 0, 0, 0, 0, 0, 0];

/// It serves until it is dropped.
pub(super) struct Proxy {
    pub(super) address: SocketAddr,
    shared: Arc<Shared>,
    _stop: oneshot::Sender<()>,
}

struct Shared {
    guard: GuardedClient,
    /// By `host:port`, newest first. Chromium itself learns only that a connection failed.
    failures: Mutex<VecDeque<(String, ToolError)>>,
}

impl Proxy {
    pub(super) fn start(guard: GuardedClient) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let failures = Mutex::default();
        let shared = Arc::new(Shared { guard, failures });
        // A browser may outlive the runtime of the call that launched it.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let listener = {
            let _inside = runtime.enter();
            TcpListener::from_std(listener)?
        };
        runtime.spawn(shared.clone().accept(listener));
        let (_stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("toolwright-proxy".to_owned());
        thread.spawn(move || {
            let _ = runtime.block_on(stopped);
            runtime.shutdown_background();
        })?;
        Ok(Self {
            address,
            shared,
            _stop,
        })
    }

    /// Why the last connection for `url` was not made, if it was not.
    pub(super) fn failure(&self, url: &str) -> Option<ToolError> {
        let url = Url::parse(url).ok()?;
        let authority = format!("{}:{}", url.host_str()?, url.port_or_known_default()?);
        let failures = lock(&self.shared.failures);
        let (_, error) = failures.iter().find(|(known, _)| *known == authority)?;
        Some(error.clone())
    }
}

impl Shared {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((browser, _)) => drop(tokio::spawn(self.clone().serve(browser))),
                // Most likely there are no descriptors left just now.
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn serve(self: Arc<Self>, mut browser: TcpStream) -> io::Result<()> {
        let (authority, port) = timeout(CONNECT_TIME, socks_handshake(&mut browser)).await??;
        let connected = self.connect(&authority, port).await;
        {
            let mut failures = lock(&self.failures);
            failures.retain(|(known, _)| *known != authority);
            if let Err(error) = &connected {
                failures.push_front((authority, error.clone()));
                failures.truncate(REMEMBERED_FAILURES);
            }
        }
        let Ok(mut server) = connected else {
            return browser.write_all(&FAILED).await;
        };
        browser.write_all(&SUCCEEDED).await?;
        browser.set_nodelay(true)?;
        server.set_nodelay(true)?;
        copy_bidirectional(&mut browser, &mut server)
            .await
            .map(drop)
    }

    async fn connect(&self, authority: &str, port: u16) -> Result<TcpStream, ToolError> {
        // A tunnel has no scheme, so an allowed origin counts for its host and port.
        let addresses = match self.guard.check(&format!("https://{authority}/")).await {
            Err(error) if error.kind() == FetchErrorKind::HostNotAllowed => {
                self.guard.check(&format!("http://{authority}/")).await
            }
            checked => checked,
        }?;
        let mut failure = io::Error::from(io::ErrorKind::NotFound);
        for address in addresses {
            match timeout(CONNECT_TIME, TcpStream::connect((address, port))).await {
                Ok(Ok(server)) => return Ok(server),
                Ok(Err(error)) => failure = error,
                Err(late) => failure = late.into(),
            }
        }
        Err(ToolError::new(format!(
            "Cannot connect to {authority}: {failure}"
        )))
    }
}

/// Reads a request, and gives its `host:port` and its port.
async fn socks_handshake(browser: &mut TcpStream) -> io::Result<(String, u16)> {
    if browser.read_u8().await? != VERSION {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let _methods = read_counted(browser).await?;
    browser.write_all(&[VERSION, NO_AUTHENTICATION]).await?;
    if browser.read_u32().await?.to_be_bytes() != CONNECT_TO_NAME {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let host = String::from_utf8(read_counted(browser).await?).map_err(io::Error::other)?;
    let host = if host.contains(':') && !host.starts_with('[') {
        url::Host::parse(&format!("[{host}]"))
    } else {
        url::Host::parse(&host)
    };
    let port = browser.read_u16().await?;
    Ok((format!("{}:{port}", host.map_err(io::Error::other)?), port))
}

async fn read_counted(browser: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; browser.read_u8().await?.into()];
    browser.read_exact(&mut bytes).await?;
    Ok(bytes)
}
