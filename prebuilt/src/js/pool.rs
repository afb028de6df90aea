//! The host's workers: each runs one script at a time, and is killed if that takes too long.

use std::io::{self, BufReader};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use toolwright::{ToolContext, ToolError};

use super::protocol::{self, ENTRY_CHARS, Event, Fault, Job, WORKER_FLAG};
use super::{JsOptions, worker};
use crate::support::wording::shorten;

/// Further calls wait, so that the memory limit means something.
const MOST_WORKERS: usize = 16;
const START_LIMIT: Duration = Duration::from_secs(30);
const CANCELLATION_CHECK: Duration = Duration::from_millis(20);

pub(super) struct Pool {
    options: JsOptions,
    /// The free places, with `None` for each that has no process. The last is taken first.
    free: Mutex<Vec<Option<Worker>>>,
    freed: Condvar,
}

pub(super) struct Report {
    pub(super) outcome: Result<String, Fault>,
    pub(super) logs: Vec<String>,
    pub(super) has_more_logs: bool,
}

impl Pool {
    pub(super) fn new(options: JsOptions) -> Self {
        Self {
            options,
            free: Mutex::new((0..MOST_WORKERS).map(|_| None).collect()),
            freed: Condvar::new(),
        }
    }

    pub(super) fn options(&self) -> &JsOptions {
        &self.options
    }

    pub(super) fn run(&self, job: &Job, ctx: &ToolContext) -> Result<Report, ToolError> {
        let mut place = self.take_place(ctx)?;
        let mut worker = match place.worker.take_if(|worker| worker.is_alive()) {
            Some(worker) => worker,
            None => Worker::start(&self.options, ctx)?,
        };
        let (report, is_sound) = worker.run(job, &self.options, ctx);
        place.worker = is_sound.then_some(worker);
        Ok(report)
    }

    fn take_place(&self, ctx: &ToolContext) -> Result<Place<'_>, ToolError> {
        let mut free = self.free();
        while !ctx.is_cancelled() {
            if let Some(worker) = free.pop() {
                return Ok(Place { pool: self, worker });
            }
            let woken = self.freed.wait_timeout(free, CANCELLATION_CHECK);
            free = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        Err(ToolError::new("Execution was cancelled"))
    }

    fn free(&self) -> MutexGuard<'_, Vec<Option<Worker>>> {
        self.free.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Goes back to the pool when it is dropped.
struct Place<'a> {
    pool: &'a Pool,
    worker: Option<Worker>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        match self.worker.take() {
            None => self.pool.free().insert(0, None),
            running => self.pool.free().push(running),
        }
        self.pool.freed.notify_one();
    }
}

/// Is killed when it is dropped.
struct Worker {
    process: Child,
    jobs: ChildStdin,
    events: Receiver<Event>,
}

enum Silence {
    TimeIsUp,
    Ended,
}

impl Worker {
    fn start(options: &JsOptions, ctx: &ToolContext) -> Result<Self, ToolError> {
        let unavailable = |reason: &dyn std::fmt::Display| {
            ToolError::new(format_args!(
                "The JavaScript worker cannot be started: {reason}"
            ))
        };
        if !worker::is_initialised() {
            let advice =
                "the program must call `toolwright_prebuilt::js::init()` first in its `main`";
            return Err(unavailable(&advice));
        }
        let worker = Self::spawn(options).map_err(|error| unavailable(&error))?;
        match worker.next_event(Instant::now() + START_LIMIT, ctx) {
            Ok(Event::Started(Ok(()))) => Ok(worker),
            Ok(Event::Started(Err(reason))) => Err(unavailable(&reason)),
            _ => Err(unavailable(
                &"it did not answer; `js::init()` must come first in `main`",
            )),
        }
    }

    fn spawn(options: &JsOptions) -> io::Result<Self> {
        let mut command = match cfg!(target_os = "linux") {
            // This is still the running program after its file has been replaced.
            true => Command::new("/proc/self/exe"),
            false => Command::new(env::current_exe()?),
        };
        command.args([WORKER_FLAG, &serde_json::to_string(options)?]);
        command.env_clear().env("TZ", "UTC0");
        // Windows cannot start a program without it.
        command.envs(env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        let streams = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = streams.stderr(Stdio::null()).spawn()?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (jobs, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, events) = mpsc::sync_channel(1);
        let worker = Self {
            process,
            jobs,
            events,
        };

        // Escaping makes JSON at most twice as long, and a character of text six bytes.
        let longest = (options.max_result_bytes as u64).saturating_mul(2);
        let longest = longest.saturating_add(8 * ENTRY_CHARS as u64);
        thread::Builder::new()
            .name("js-worker".to_owned())
            .spawn(move || {
                let mut output = BufReader::new(output);
                std::iter::from_fn(|| protocol::receive(&mut output, longest))
                    .try_for_each(|event| sender.send(event).map_err(drop))
            })?;
        Ok(worker)
    }

    fn is_alive(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    /// Also says whether the worker can take another job.
    fn run(&mut self, job: &Job, options: &JsOptions, ctx: &ToolContext) -> (Report, bool) {
        let deadline = Instant::now() + options.hard_deadline();
        // A worker that cannot be written to has ended, which reading shows.
        let _ = protocol::send(&mut self.jobs, job);
        let (mut logs, mut has_more_logs) = (Vec::new(), false);
        let (outcome, is_sound) = loop {
            match self.next_event(deadline, ctx) {
                Ok(Event::Log(entry)) if logs.len() < options.max_log_entries => {
                    logs.push(shorten(&entry, ENTRY_CHARS).into_owned());
                }
                Ok(Event::Log(_) | Event::MoreLogs) => has_more_logs = true,
                Ok(Event::Done(outcome)) => break (outcome, true),
                Err(Silence::TimeIsUp) => break (Err(Fault::Deadline), false),
                Ok(Event::Started(_)) | Err(Silence::Ended) => {
                    let cause = "the engine crashed or ran out of memory".to_owned();
                    break (Err(Fault::Failed(cause)), false);
                }
            }
        };
        (
            Report {
                outcome,
                logs,
                has_more_logs,
            },
            is_sound,
        )
    }

    fn next_event(&self, deadline: Instant, ctx: &ToolContext) -> Result<Event, Silence> {
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || ctx.is_cancelled() {
                return Err(Silence::TimeIsUp);
            }
            match self.events.recv_timeout(left.min(CANCELLATION_CHECK)) {
                Ok(event) => return Ok(event),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Silence::Ended),
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
