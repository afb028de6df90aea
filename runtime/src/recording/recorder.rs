//! The hook that queues each call, and the thread that writes the queue.

use std::collections::VecDeque;
use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{self, Read as _, Seek as _, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::json;

use super::entry::VERSION;
use super::{Entry, RecordingError};
use crate::ToolResult;
use crate::platform::{catch, lock, print_error};
use crate::policy::{Call, Hook};
use crate::text::count;

/// The size of the queue, which also bounds any one line.
pub(super) const MAX_QUEUED_BYTES: usize = 64 * 1024 * 1024;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// A [`Hook`] that appends each call to a recording, refused calls included. Add it before the other
/// hooks, so that it sees each result as they leave it. Clones write to the same place.
///
/// A thread of its own does the writing, so no call waits for it or fails with it. If a write fails,
/// or 64 MiB of calls are waiting, calls are lost. The first loss is reported on standard error, and
/// all of them by [`flush`](Self::flush) and in the recording itself.
///
/// The values of `#[arg(secret)]` parameters and of
/// [`with_secret`](crate::ToolContext::with_secret) are left out. Of the context, only the user id is kept.
///
/// Dropping the last clone waits up to 5 seconds for the calls that are still to be written.
#[derive(Clone)]
pub struct Recorder(Arc<Handle>);

/// Tells the thread to end when the last clone has gone.
struct Handle(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    lines: VecDeque<String>,
    /// Of those lines, and of the one that is being written.
    bytes: usize,
    lost: u64,
    /// Those of them that the recording does not count yet.
    unnoted: u64,
    first_cause: Option<String>,
    is_closed: bool,
}

impl Recorder {
    /// Appends to the file at `path`. A new file can be read by its owner alone.
    pub fn append_to(path: impl AsRef<Path>) -> Result<Self, RecordingError> {
        let path = path.as_ref();
        let failed =
            |error| RecordingError(format!("cannot record to {}: {error}", path.display()));
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options
            .append(true)
            .create(true)
            .open(path)
            .map_err(failed)?;
        let is_file = file.metadata().map_err(failed)?.is_file();
        let is_mid_line = is_file && last_byte(path).is_ok_and(|byte| byte != b'\n');
        Self::start(file, is_mid_line)
    }

    /// Writes to anything else. Each line is one call of `write_all`, and is flushed.
    pub fn new(writer: impl Write + Send + 'static) -> Result<Self, RecordingError> {
        Self::start(writer, false)
    }

    fn start(
        writer: impl Write + Send + 'static,
        is_mid_line: bool,
    ) -> Result<Self, RecordingError> {
        let shared = Arc::new(Shared::default());
        let own = shared.clone();
        let sink = Sink {
            writer,
            is_mid_line,
        };
        std::thread::Builder::new()
            .name("toolwright-recorder".to_owned())
            .spawn(move || own.write_all_to(sink))
            .map_err(|error| RecordingError(format!("cannot start the recorder: {error}")))?;
        Ok(Self(Arc::new(Handle(shared))))
    }

    /// Blocks until every call so far is written, for at most 5 seconds.
    ///
    /// # Errors
    /// If that time passes, or any call has been lost since the recorder was made.
    pub fn flush(&self) -> Result<(), RecordingError> {
        let Handle(shared) = &*self.0;
        let queue = shared.wait_until_written();
        if let Some(cause) = &queue.first_cause {
            let calls = count(queue.lost as usize, "call");
            return Err(RecordingError(format!(
                "the recording lacks {calls}: {cause}"
            )));
        }
        if queue.bytes > 0 {
            let bytes = queue.bytes;
            return Err(RecordingError(format!(
                "{bytes} bytes of the recording are still not written"
            )));
        }
        Ok(())
    }
}

impl Hook for Recorder {
    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        let Handle(shared) = &*self.0;
        let Some(entry) = Entry::of(call, result) else {
            return;
        };
        let line = entry.to_line();
        let mut queue = lock(&shared.queue);
        if queue.bytes + line.len() > MAX_QUEUED_BYTES {
            queue.lose(format!(
                "more than {MAX_QUEUED_BYTES} bytes were waiting to be written"
            ));
        } else {
            queue.bytes += line.len();
            queue.lines.push_back(line);
        }
        shared.changed.notify_all();
    }
}

impl Queue {
    fn lose(&mut self, cause: String) {
        self.lost += 1;
        self.unnoted += 1;
        self.first_cause.get_or_insert(cause);
    }
}

impl Shared {
    fn wait_until_written(&self) -> MutexGuard<'_, Queue> {
        let is_busy = |queue: &mut Queue| queue.bytes > 0;
        let waited = self
            .changed
            .wait_timeout_while(lock(&self.queue), FLUSH_TIMEOUT, is_busy);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn note_losses(&self, sink: &mut Sink<impl Write>) -> Result<(), String> {
        let unnoted = lock(&self.queue).unnoted;
        sink.write(&format!(
            "{}\n",
            json!({"version": VERSION, "lost": unnoted})
        ))?;
        lock(&self.queue).unnoted -= unnoted;
        Ok(())
    }

    /// The thread's loop. Losses are reported from here, since standard error can block too.
    fn write_all_to(&self, mut sink: Sink<impl Write>) {
        let mut has_warned = false;
        loop {
            let is_idle = |queue: &mut Queue| queue.lines.is_empty() && !queue.is_closed;
            let waited = self.changed.wait_while(lock(&self.queue), is_idle);
            let Some(line) = waited
                .unwrap_or_else(PoisonError::into_inner)
                .lines
                .pop_front()
            else {
                return;
            };
            // A reader takes a line for cut off, and not for damaged, only if a note follows it.
            let noted = if sink.is_mid_line {
                self.note_losses(&mut sink)
            } else {
                Ok(())
            };
            if let Err(cause) = noted.and_then(|()| sink.write(&line)) {
                lock(&self.queue).lose(cause);
            } else if lock(&self.queue).unnoted > 0 {
                // If this fails, the next line tries again.
                let _ = self.note_losses(&mut sink);
            }
            let cause = lock(&self.queue).first_cause.clone();
            if let Some(cause) = cause
                && !has_warned
            {
                has_warned = true;
                print_error!("toolwright: calls are missing from the recording: {cause}");
            }
            lock(&self.queue).bytes -= line.len();
            self.changed.notify_all();
        }
    }
}

struct Sink<W> {
    writer: W,
    /// A line was cut off, so the next must not be joined to it.
    is_mid_line: bool,
}

impl<W: Write> Sink<W> {
    fn write(&mut self, line: &str) -> Result<(), String> {
        let written = catch(|| {
            if self.is_mid_line {
                self.writer.write_all(b"\n")?;
            }
            self.writer.write_all(line.as_bytes())?;
            self.writer.flush()
        });
        let written = written.and_then(|result| result.map_err(|error| error.to_string()));
        self.is_mid_line = written.is_err();
        written
    }
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let mut file = File::open(path)?;
    let mut byte = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte)?;
    Ok(byte[0])
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.0.wait_until_written().is_closed = true;
        self.0.changed.notify_all();
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}
