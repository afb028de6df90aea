//! A bare connection for the sandbox, which lists nothing and decides itself when to make another.

use std::process::Command;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, CustomRequest, Implementation,
};
use serde_json::{Map, Value};

use super::child::{self, Program};
use super::connection::{Connection, Handshake, closed};
use super::http;
use super::remote::{Place, Remote};
use crate::ToolContext;
use crate::mcp::Error;

pub(crate) struct Channel(Connection);

impl Channel {
    pub(crate) async fn spawn(command: Command) -> Result<Self, Error> {
        // The program is dropped here, and with it this process's copies of the child's streams.
        let (lines, process) = child::start(&Program::new(command))?;
        let opened = Connection::open(lines, Some(process), Handshake::Discover).await;
        opened.map(Self).map_err(|failed| failed.error)
    }

    pub(crate) async fn connect(remote: &Remote) -> Result<Self, Error> {
        let opened = match &remote.place {
            Place::Url(url) => http::connect(url, &remote.headers).await,
            Place::Child(_) => Err(closed()),
        };
        let worker =
            |error: Error| error.within(format_args!("remote worker `{}`", remote.label()));
        opened.map(Self).map_err(worker)
    }

    pub(crate) fn server_identity(&self) -> Option<Implementation> {
        self.0.server_info()?.server_info.clone()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.0.is_open()
    }

    /// Ends a child process at once.
    pub(crate) fn kill(&self) {
        if let Some(process) = &self.0.process {
            process.kill();
        }
    }

    /// Calls a tool, with one more entry in the request's `_meta`.
    pub(crate) async fn call(
        &self,
        params: CallToolRequestParams,
        (key, value): (&str, Value),
        ctx: ToolContext,
    ) -> Result<Value, Error> {
        let meta = Map::from_iter([(key.to_owned(), value)]);
        self.0.call(CallToolRequest::new(params), meta, ctx).await
    }

    pub(crate) async fn send(&self, method: &str, params: Value) -> Result<Value, Error> {
        let request = CustomRequest::new(method, Some(params));
        self.0.request(ClientRequest::CustomRequest(request)).await
    }
}
