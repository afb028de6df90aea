//! A handle to a server, which reconnects when its connection has ended.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::connection::Connection;
use super::remote::{Place, Remote};
use super::{child, http};
use crate::mcp::{Error, ErrorKind};

pub(super) struct Link {
    pub(super) remote: Remote,
    current: Mutex<Option<Arc<Connection>>>,
}

impl Link {
    pub(super) fn new(remote: Remote) -> Self {
        Self {
            remote,
            current: Mutex::default(),
        }
    }

    /// The open connection, or else a new one. A request that was lost with the last one is never
    /// sent again, since it may have run.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let mut current = self.current.lock().await;
        if let Some(open) = current.take().filter(|connection| connection.is_open()) {
            return Ok(current.insert(open).clone());
        }
        // Boxed, so that every call does not carry the state of a handshake.
        let opened = Box::pin(self.in_time(self.open())).await?;
        Ok(current.insert(Arc::new(opened)).clone())
    }

    async fn open(&self) -> Result<Connection, Error> {
        match &self.remote.place {
            Place::Url(url) => http::connect(url, &self.remote.headers).await,
            Place::Child(program) if self.remote.headers.is_empty() => {
                child::connect(program).await
            }
            Place::Child(_) => Err(Error::new(
                ErrorKind::Settings,
                "tokens and headers are for HTTP; give a child process its secrets with `Command::env`",
            )),
        }
    }

    pub(super) async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let limit = self.remote.connect_timeout;
        if limit.is_zero() {
            return work.await;
        }
        let late = format!("it did not answer within {} ms", limit.as_millis());
        tokio::time::timeout(limit, work)
            .await
            .unwrap_or_else(|_| Err(Error::new(ErrorKind::Timeout, late)))
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.within(format_args!("MCP server `{}`", self.remote.label()))
    }
}
