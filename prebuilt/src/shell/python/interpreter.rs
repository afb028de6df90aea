//! One Python process, which runs `driver.py`.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use toolwright::{ToolContext, ToolError};

use crate::shell::PythonOptions;
use crate::shell::excerpt::Excerpt;
use crate::support::process::{Deadline, Event, Listener, Process, Program, START_TIMEOUT, Stop};

/// How long the code has to stop after each of two interrupts.
const INTERRUPT_WAIT: Duration = Duration::from_millis(1500);

const VARIABLES: [(&str, &str); 2] = [
    ("PYTHONIOENCODING", "utf-8:backslashreplace"),
    // There is no screen for `show()` to wait on.
    ("MPLBACKEND", "Agg"),
];

pub(in crate::shell) struct Interpreter(Process<Received>);

struct Received {
    stdout: Excerpt,
    stderr: Excerpt,
    result: Excerpt,
    ending: Option<Ending>,
}

#[derive(Deserialize)]
struct Answer {
    result: Option<HeadAndTail>,
    traceback: Option<HeadAndTail>,
}

#[derive(Deserialize)]
struct HeadAndTail {
    kept: String,
    left_out: usize,
}

impl HeadAndTail {
    fn add_to(&self, excerpt: &mut Excerpt) {
        excerpt.push(self.kept.as_bytes());
        excerpt.count(self.left_out);
    }
}

/// How a piece of code ended.
pub(super) enum Ending {
    /// With the `repr` of its last expression.
    Returned(Option<String>),
    Raised,
    Interrupted,
    /// It ignored the interrupts, so the interpreter is of no more use.
    Stuck,
    Exited(Option<i32>),
}

impl Listener for Received {
    fn on_event(&mut self, event: Event<'_>, _: &mut Vec<u8>) {
        match event {
            Event::Stdout(bytes) => self.stdout.push(bytes),
            Event::Stderr(bytes) => self.stderr.push(bytes),
            Event::Message(message) => {
                let answer = serde_json::from_slice(message).ok();
                self.ending = answer.map(|answer| self.read(answer));
            }
            Event::Exit(_) => {}
        }
    }
}

impl Received {
    fn read(&mut self, answer: Answer) -> Ending {
        if let Some(traceback) = answer.traceback {
            traceback.add_to(&mut self.stderr);
            return Ending::Raised;
        }
        Ending::Returned(answer.result.map(|result| {
            result.add_to(&mut self.result);
            self.result.take()
        }))
    }
}

impl Interpreter {
    pub(super) fn start(
        options: &PythonOptions,
        root: &Path,
        ctx: &ToolContext,
    ) -> Result<Self, ToolError> {
        let executable = options.executable.as_deref();
        let program = Program {
            path: options.env.find(executable, &["python3", "python"])?,
            arguments: ["-u", "-c", include_str!("driver.py")]
                .map(Into::into)
                .into(),
            directory: root,
            environment: options.env.variables(&VARIABLES),
            memory_limit_bytes: options.memory_limit_bytes,
            terminal: None,
            scratch: None,
        };
        let received = Received {
            stdout: Excerpt::new(options.max_output_chars),
            stderr: Excerpt::new(options.max_output_chars / 2),
            result: Excerpt::new(options.max_output_chars),
            ending: None,
        };
        let python = Self(Process::start(&program, received)?);
        match python.wait(Deadline::after(START_TIMEOUT).or_cancelled(ctx)) {
            Ok(_) => Ok(python),
            Err(_) => Err(ToolError::new("Python did not start").with("stderr", python.output().1)),
        }
    }

    pub(super) fn execute(&self, code: &str, deadline: Deadline<'_>) -> Ending {
        let request = format!("{}\n", serde_json::Value::from(code));
        self.0.send(request.as_bytes());
        match self.wait(deadline) {
            Ok(ending) => ending,
            Err(Stop::Exited(status)) => Ending::Exited(status),
            Err(Stop::TimedOut) if self.interrupt() || self.interrupt() => Ending::Interrupted,
            Err(Stop::TimedOut) => Ending::Stuck,
        }
    }

    /// Says whether the code stopped.
    fn interrupt(&self) -> bool {
        self.0.interrupt();
        self.wait(Deadline::after(INTERRUPT_WAIT)).is_ok()
    }

    fn wait(&self, deadline: Deadline<'_>) -> Result<Ending, Stop> {
        self.0.wait(deadline, |received| received.ending.take())
    }

    /// Standard output and standard error since the last call.
    pub(super) fn output(&self) -> (String, String) {
        self.0.with(|r| (r.stdout.take(), r.stderr.take()))
    }

    pub(super) fn is_running(&self) -> bool {
        self.0.is_running()
    }
}
