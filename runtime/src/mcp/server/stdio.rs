//! Taking the process's standard input and output for the protocol alone.

use std::io::{self, Read};

use tokio::io::{AsyncWriteExt, DuplexStream};

use super::Server;
use crate::mcp::{Error, ErrorKind};

const CHUNK_BYTES: usize = 64 * 1024;

impl Server {
    /// Serves the client that started this process, until it closes standard input. Calls that are
    /// still running then get 5 seconds to finish.
    ///
    /// On Unix the protocol has both streams to itself from here on: what a tool or its child
    /// process prints goes to standard error, and what it reads is empty.
    pub async fn serve_stdio(&self) -> Result<(), Error> {
        self.serve_stdio_until(std::future::pending()).await
    }

    /// Like [`serve_stdio`](Self::serve_stdio), and takes the completion of `stop` as the end of the input.
    pub async fn serve_stdio_until(&self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let unusable = |error| Error::new(ErrorKind::Connection, error).within("cannot use stdio");
        let (input, output) = claim().map_err(unusable)?;
        let input = read_on_thread(input).map_err(unusable)?;
        self.serve_streams_until(input, output, stop).await
    }
}

/// The streams are never given back, since a tool may outlive the connection.
#[cfg(unix)]
fn claim() -> io::Result<(std::fs::File, tokio::fs::File)> {
    use std::fs::File;
    use std::io::Write as _;
    use std::os::fd::AsFd as _;

    // These copies are closed on exec, so no child process gets them.
    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    io::stdout().flush()?;
    Ok((input, output.into()))
}

#[cfg(not(unix))]
fn claim() -> io::Result<(io::Stdin, tokio::io::Stdout)> {
    Ok((io::stdin(), tokio::io::stdout()))
}

/// A read on Tokio's blocking pool would keep the runtime from shutting down until the next line.
fn read_on_thread(mut input: impl Read + Send + 'static) -> io::Result<DuplexStream> {
    let (reader, mut writer) = tokio::io::duplex(CHUNK_BYTES);
    let runtime = tokio::runtime::Handle::current();
    let pump = move || -> io::Result<()> {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            match input.read(&mut chunk) {
                Ok(0) => return Ok(()),
                Ok(count) => runtime.block_on(writer.write_all(&chunk[..count]))?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    };
    let thread = std::thread::Builder::new().name("mcp-stdin".to_owned());
    thread.spawn(pump)?;
    Ok(reader)
}
