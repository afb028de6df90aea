//! The `serve` command.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{Failure, block_on};
use crate::mcp::{self, Endpoint, KEY_VARIABLE, Server, TOKEN_VARIABLE};
use crate::platform::print_error;
use crate::recording::Recorder;

#[derive(Debug, Args)]
#[doc(hidden)]
pub struct Listening {
    /// Serve Streamable HTTP at /mcp instead of stdio: a port on loopback, or IP:PORT. Clients must
    /// send the bearer token in TOOLWRIGHT_MCP_TOKEN if that is set; any address but loopback needs that or OAuth
    #[arg(long, value_name = "ADDR", value_parser = address)]
    http: Option<SocketAddr>,
    /// Let web pages from this origin call the server, such as https://app.example.com
    #[arg(long = "allow-origin", value_name = "ORIGIN", requires = "http")]
    origins: Vec<String>,
    /// Ask the client's user before each call that needs approval. Replicas need the same secret of
    /// 32 bytes or more in TOOLWRIGHT_MCP_SIGNING_KEY
    #[arg(long)]
    approve_from_client: bool,
    /// Append each call to this JSON Lines file, for `replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[cfg(feature = "oauth")]
    #[command(flatten)]
    oauth: super::oauth::OAuthFlags,
    /// Be the remote sandbox of hosts that have the token, and offer only the sandboxed tools
    #[cfg(feature = "sandbox")]
    #[arg(long, requires = "http", conflicts_with_all = ["approve_from_client", "record"])]
    worker: bool,
}

impl Listening {
    pub(super) fn has_users(&self) -> bool {
        #[cfg(feature = "oauth")]
        return self.oauth.is_given();
        #[cfg(not(feature = "oauth"))]
        false
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").unwrap_or(text);
    if let Ok(port) = port.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    text.parse()
        .map_err(|_| "write a port, or an IP address and a port, such as 127.0.0.1:8080")
}

pub(super) fn serve(server: Server, listening: Listening) -> Result<ExitCode, Failure> {
    let token = std::env::var_os(TOKEN_VARIABLE);
    let token = token.as_ref().map(|token| token.to_string_lossy());
    let registry = server.registry();
    let (resources, prompts) = server.primitives();
    let mut server = configure(server, &listening).map_err(Failure::Usage)?;
    let has_users = listening.has_users();
    let endpoint = listening
        .http
        .map(|address| endpoint(address, token.as_deref(), has_users, &listening.origins))
        .transpose()
        .map_err(Failure::Usage)?;
    if registry.tools().is_empty() && resources.is_empty() && prompts.is_empty() {
        print_error!("warning: there are no tools to serve");
    }
    #[cfg(feature = "sandbox")]
    if listening.worker && token.is_none() {
        return Err(Failure::Usage(format!(
            "a worker needs a bearer token: set {TOKEN_VARIABLE}"
        )));
    }
    let recorder = listening.record.map(Recorder::append_to).transpose();
    let recorder = recorder.map_err(|error| Failure::Usage(error.to_string()))?;
    if let Some(recorder) = &recorder {
        server = server.observed_by(recorder.clone());
    }
    let served = block_on(async {
        let stop = stop_signal()?;
        match endpoint {
            #[cfg(feature = "sandbox")]
            Some(endpoint) if listening.worker => {
                let listener = crate::sandbox::bind(&registry, endpoint).await?;
                print_error!("serving a sandbox at {}", listener.url());
                listener.serve_until(stop).await;
            }
            Some(endpoint) => {
                let listener = server.bind(endpoint).await?;
                print_error!("serving MCP at {}", listener.url());
                listener.serve_until(stop).await;
            }
            None => server.serve_stdio_until(stop).await?,
        }
        Ok(ExitCode::SUCCESS)
    });
    if let Some(Err(error)) = recorder.map(|recorder| recorder.flush()) {
        print_error!("warning: {error}");
    }
    served?
}

fn configure(mut server: Server, listening: &Listening) -> Result<Server, String> {
    if listening.approve_from_client {
        server = server.with_approval_from_client();
    }
    if let Some(key) = std::env::var_os(KEY_VARIABLE) {
        let keyed = server.with_signing_key(key.as_encoded_bytes().trim_ascii());
        server = keyed.map_err(|error| format!("{KEY_VARIABLE}: {error}"))?;
    }
    #[cfg(feature = "oauth")]
    if let Some(oauth) = listening
        .oauth
        .to_oauth()
        .map_err(|error| error.to_string())?
    {
        server = server.with_oauth(oauth);
    }
    Ok(server)
}

fn endpoint(
    address: SocketAddr,
    token: Option<&str>,
    has_users: bool,
    origins: &[String],
) -> Result<Endpoint, String> {
    let endpoint = match token {
        Some(_) if has_users => Err(format!(
            "{TOKEN_VARIABLE} cannot be combined with OAuth: unset it"
        )),
        None if has_users => Ok(Endpoint::for_users(address)),
        // A token that was read from a file often keeps its line ending.
        Some(token) => Endpoint::with_token(address, token.trim())
            .map_err(|error| format!("{TOKEN_VARIABLE}: {error}")),
        None => Endpoint::new(address).map_err(|error| format!("{error}: set {TOKEN_VARIABLE}")),
    }?;
    origins
        .iter()
        .try_fold(endpoint, |endpoint, origin| endpoint.allow_origin(origin))
        .map_err(|error: mcp::Error| error.to_string())
}

/// Listens from now on, so that a signal which follows the first line of output is not fatal.
#[cfg(unix)]
pub(super) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(super) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_port_means_loopback() {
        for text in ["8080", "localhost:8080", "127.0.0.1:8080"] {
            assert_eq!(address(text), Ok(SocketAddr::from(([127, 0, 0, 1], 8080))));
        }
        for text in ["", "70000", "example.com:80", "http://127.0.0.1:80"] {
            assert!(address(text).is_err(), "{text}");
        }
    }

    /// An `Endpoint` is only a description: nothing here is bound.
    #[test]
    fn other_addresses_need_the_token_variable() {
        let public = address("192.0.2.1:8080").unwrap();
        for token in [None, Some(""), Some(" \n")] {
            let error = endpoint(public, token, false, &[]).unwrap_err();
            assert!(error.contains(TOKEN_VARIABLE), "{error}");
        }
        assert!(endpoint(public, Some("secret\r\n"), false, &[]).is_ok());
    }
}
