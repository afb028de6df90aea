//! The host's workers: each runs one script at a time, and is killed if that takes too long.

use std::collections::BTreeSet;
use std::io::{self, BufReader};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::{env, thread};

use tokio::sync::Semaphore;
use toolwright::{State, ToolContext, ToolError};

use super::protocol::{self, Event, Job, MAX_ENTRY_CHARS, Note, Order, ScriptError, WORKER_FLAG};
use super::requests::Requests;
use super::{JsOptions, worker};
use crate::support::process::{CANCELLATION_POLL, Deadline, START_TIMEOUT, Stop, on_thread};
use crate::support::sync::lock;
use crate::support::wording::shorten;

/// Further calls wait, which bounds the memory of all workers together.
const MAX_WORKERS: usize = 16;

pub(super) struct Pool {
    pub(super) options: JsOptions,
    permits: Arc<Semaphore>,
    idle: Mutex<Vec<Worker>>,
}

pub(super) struct Report {
    pub(super) outcome: Result<String, ScriptError>,
    pub(super) logs: Vec<String>,
    pub(super) notes: BTreeSet<Note>,
}

impl Pool {
    pub(super) fn new(options: JsOptions) -> Self {
        Self {
            options,
            permits: Arc::new(Semaphore::new(MAX_WORKERS)),
            idle: Mutex::default(),
        }
    }

    /// Waits, without a thread, until fewer than [`MAX_WORKERS`] scripts are running.
    pub(super) async fn run(
        pool: State<Self>,
        job: Job,
        mut requests: Option<Requests>,
        ctx: &ToolContext,
    ) -> Result<Report, ToolError> {
        let permit = pool.permits.clone().acquire_owned().await;
        on_thread(ctx, move |ctx| {
            let _permit = permit;
            let mut idle = lock(&pool.idle).pop();
            let mut worker = match idle.take_if(Worker::is_alive) {
                Some(worker) => worker,
                None => Worker::start(&pool.options, ctx)?,
            };
            let (report, is_reusable) = worker.run(job, requests.as_mut(), &pool.options, ctx);
            if is_reusable {
                lock(&pool.idle).push(worker);
            }
            if let Some(requests) = requests {
                requests.finish();
            }
            Ok(report)
        })
        .await
    }
}

/// Is killed when it is dropped.
struct Worker {
    process: Child,
    jobs: ChildStdin,
    events: Receiver<Event>,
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
        match worker.next_event(Deadline::after(START_TIMEOUT).or_cancelled(ctx)) {
            Ok(Event::Started(Ok(()))) => Ok(worker),
            Ok(Event::Started(Err(reason))) => Err(unavailable(&reason)),
            _ => Err(unavailable(
                &"it did not answer; `js::init()` must come first in `main`",
            )),
        }
    }

    fn spawn(options: &JsOptions) -> io::Result<Self> {
        let mut command = if cfg!(target_os = "linux") {
            // This is still the running program after its file has been replaced.
            Command::new("/proc/self/exe")
        } else {
            Command::new(env::current_exe()?)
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

        // JSON escaping turns one byte into at most six.
        let max_bytes =
            (options.max_result_bytes.max(options.max_input_bytes) as u64).saturating_mul(6);
        let max_bytes = max_bytes.saturating_add(8 * MAX_ENTRY_CHARS as u64);
        thread::Builder::new()
            .name("js-worker".to_owned())
            .spawn(move || {
                let mut output = BufReader::new(output);
                std::iter::from_fn(|| protocol::receive(&mut output, max_bytes))
                    .try_for_each(|event| sender.send(event).map_err(drop))
            })?;
        Ok(worker)
    }

    fn is_alive(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    /// Also says whether the worker can take another job.
    fn run(
        &mut self,
        job: Job,
        mut requests: Option<&mut Requests>,
        options: &JsOptions,
        ctx: &ToolContext,
    ) -> (Report, bool) {
        let mut deadline = Deadline::after(options.hard_deadline()).or_cancelled(ctx);
        // A worker that cannot be written to has ended, which reading shows.
        let _ = protocol::send(&mut self.jobs, &Order::Run(job));
        let mut logs = Vec::new();
        let mut notes = BTreeSet::new();
        let (outcome, is_reusable) = loop {
            match (self.next_event(deadline), &mut requests) {
                (Ok(Event::Log(entry)), _) if logs.len() < options.max_log_entries => {
                    logs.push(shorten(&entry, MAX_ENTRY_CHARS).into_owned());
                }
                (Ok(Event::Log(_)), _) => _ = notes.insert(Note::MoreLogs),
                (Ok(Event::Note(note)), _) => _ = notes.insert(note),
                (Ok(Event::Request(request)), Some(requests)) => {
                    if let Err(error) = requests.add(request) {
                        break (Err(error), false);
                    }
                }
                (Ok(Event::Waiting), Some(requests)) => {
                    let left = deadline.left();
                    match requests.next_reply() {
                        Ok(reply) => _ = protocol::send(&mut self.jobs, &Order::Reply(reply)),
                        Err(error) => break (Err(error), false),
                    }
                    deadline = Deadline::after(left).or_cancelled(ctx);
                }
                (Ok(Event::Done(outcome)), _) => break (outcome, true),
                (Err(Stop::TimedOut), _) => break (Err(ScriptError::Deadline), false),
                (Ok(_) | Err(Stop::Exited(_)), _) => {
                    let cause = "the engine crashed or ran out of memory".to_owned();
                    break (Err(ScriptError::Failed(cause)), false);
                }
            }
        };
        let report = Report {
            outcome,
            logs,
            notes,
        };
        (report, is_reusable)
    }

    fn next_event(&self, deadline: Deadline<'_>) -> Result<Event, Stop> {
        while !deadline.left().is_zero() {
            let wait = deadline.left().min(CANCELLATION_POLL);
            match self.events.recv_timeout(wait) {
                Ok(event) => return Ok(event),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Stop::Exited(None)),
            }
        }
        Err(Stop::TimedOut)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
