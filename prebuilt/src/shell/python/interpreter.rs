//! One Python process, which runs `driver.py`.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use toolwright::{ToolContext, ToolError};

use super::capture::{Capture, cut};
use crate::shell::PythonOptions;
use crate::support::process::{Deadline, Event, Listener, Process, Program, START_TIME, Stop};

const MAX_OUTPUT_CHARS: usize = 10_000;
const MAX_STDERR_CHARS: usize = 5_000;
/// How long the code has to give way to each of two interrupts.
const INTERRUPT_WAIT: Duration = Duration::from_millis(1500);

const VARIABLES: [(&str, &str); 2] = [
    ("PYTHONIOENCODING", "utf-8:backslashreplace"),
    // There is no screen for `show()` to wait on.
    ("MPLBACKEND", "Agg"),
];

pub(in crate::shell) struct Interpreter(Process<Heard>);

#[derive(Default)]
struct Heard {
    stdout: Capture<MAX_OUTPUT_CHARS>,
    stderr: Capture<MAX_STDERR_CHARS>,
    answer: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    result: Option<String>,
    result_chars: usize,
    traceback: String,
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

impl Listener for Heard {
    fn hear(&mut self, event: Event<'_>, _: &mut Vec<u8>) {
        match event {
            Event::Stdout(bytes) => self.stdout.push(bytes),
            Event::Stderr(bytes) => self.stderr.push(bytes),
            Event::Message(answer) => self.answer = serde_json::from_slice(answer).ok(),
            Event::Exit(_) => {}
        }
    }
}

impl Interpreter {
    pub(super) fn start(
        options: &PythonOptions,
        root: &Path,
        ctx: &ToolContext,
    ) -> Result<Self, ToolError> {
        let python = Self(Process::start(&Program {
            path: (options.env).find(options.executable.as_deref(), &["python3", "python"])?,
            arguments: ["-u", "-c", include_str!("driver.py")]
                .map(Into::into)
                .into(),
            directory: root,
            environment: options.env.over(&VARIABLES),
            memory_limit_bytes: options.memory_limit_bytes,
            terminal: None,
            scratch: None,
        })?);
        match python.answer(Deadline::after(START_TIME).or_cancelled(ctx)) {
            Ok(_) => Ok(python),
            Err(_) => Err(ToolError::new("Python did not start").with("stderr", python.output().1)),
        }
    }

    pub(super) fn execute(&self, code: &str, deadline: Deadline<'_>) -> Ending {
        (self.0).send(format!("{}\n", serde_json::Value::from(code)).as_bytes());
        let mut answer = self.answer(deadline);
        let is_late = matches!(answer, Err(Stop::Late));
        for _ in 0..2 {
            if matches!(answer, Err(Stop::Late)) {
                self.0.interrupt();
                answer = self.answer(Deadline::after(INTERRUPT_WAIT));
            }
        }
        match answer {
            Err(Stop::Exited(status)) if !is_late => Ending::Exited(status),
            Err(_) => Ending::Stuck,
            Ok(_) if is_late => Ending::Interrupted,
            Ok(answer) if !answer.traceback.is_empty() => Ending::Raised,
            Ok(Answer {
                result,
                result_chars,
                ..
            }) => Ending::Returned(result.map(|text| cut(&text, MAX_OUTPUT_CHARS, result_chars))),
        }
    }

    fn answer(&self, deadline: Deadline<'_>) -> Result<Answer, Stop> {
        self.0.wait(deadline, |heard| {
            let answer = heard.answer.take()?;
            heard.stderr.push(answer.traceback.as_bytes());
            Some(answer)
        })
    }

    /// The start of stdout since the last call, and the end of stderr, where a traceback is.
    pub(super) fn output(&self) -> (String, String) {
        let heard = self.0.with(std::mem::take);
        (heard.stdout.start(), heard.stderr.end())
    }

    pub(super) fn is_running(&self) -> bool {
        self.0.is_running()
    }
}
