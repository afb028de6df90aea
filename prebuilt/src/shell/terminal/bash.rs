//! An interactive bash that reads its commands from a socket and runs them on a terminal.
//!
//! Its prompts are discarded, terminal input is never run as a command, and it reports on that same
//! socket, which a command does not inherit. So a command's output cannot fake its completion.

use std::fmt::Write;
use std::path::Path;

use toolwright::{ToolContext, ToolError};

use super::transcript::Transcript;
use crate::shell::TerminalOptions;
use crate::support::process::{
    Deadline, Event, Listener, Process, Program, START_TIMEOUT, Stop, directory_of,
};

const ARGUMENTS: [&str; 7] = [
    "--norc",
    "--noprofile",
    "--noediting",
    "+H",
    "+o",
    "history",
    "-i",
];

/// A pager would wait for a key after every screen.
const VARIABLES: [(&str, &str); 4] = [
    ("TERM", "xterm"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("HISTFILE", ""),
];

/// The function passes `$?` on, and `&& :` after a call keeps that from tripping `set -e`.
const SETUP: &str = r#"exec 2>/dev/null
__toolwright() { builtin set -- "$?" "$@"; builtin printf '%s %s %s %s %s\0' "$2" "$3" "$1" "$$" "${PWD-}" >&0; builtin return "$1"; }
readonly -f __toolwright
"#;

/// An interactive bash keeps its terminal on descriptor 255, and while a command runs it saves the
/// two that these replace just above that. So every lower number is free for the command's own use.
const ON_THE_TERMINAL: &str = "<&255 2>&255";

pub(in crate::shell) struct Bash {
    process: Process<Received>,
    /// The number of the latest command. The setup is the first.
    latest: u64,
}

struct Received {
    transcript: Transcript,
    status: Status,
}

/// What bash has reported.
#[derive(Default)]
struct Status {
    begun: u64,
    ended: u64,
    unreported_exit_code: Option<i32>,
    process_id: u32,
    directory: String,
}

impl Listener for Received {
    fn on_event(&mut self, event: Event<'_>, _: &mut Vec<u8>) {
        match event {
            Event::Stdout(bytes) => self.transcript.push(bytes),
            Event::Message(report) => _ = self.status.update(&String::from_utf8_lossy(report)),
            Event::Stderr(_) | Event::Exit(_) => {}
        }
    }
}

impl Status {
    fn update(&mut self, report: &str) -> Option<()> {
        let mut fields = report.splitn(5, ' ');
        let stage = fields.next()?;
        let number = fields.next()?.parse().ok()?;
        let status = fields.next()?.parse().ok()?;
        self.process_id = fields.next()?.parse().ok()?;
        self.directory = fields.next()?.to_owned();
        self.begun = self.begun.max(number);
        if stage == "end" && number > self.ended {
            self.ended = number;
            self.unreported_exit_code = Some(status);
        }
        Some(())
    }
}

impl Bash {
    pub(super) fn start(
        options: &TerminalOptions,
        root: &Path,
        ctx: &ToolContext,
    ) -> Result<Self, ToolError> {
        let program = Program {
            path: options.env.find(options.executable.as_deref(), &["bash"])?,
            arguments: ARGUMENTS.map(Into::into).into(),
            directory: root,
            environment: options.env.variables(&VARIABLES),
            memory_limit_bytes: options.memory_limit_bytes,
            terminal: Some((120, 30)),
            scratch: None,
        };
        let received = Received {
            transcript: Transcript::new(options.max_output_chars),
            status: Status::default(),
        };
        let process = Process::start(&program, received)?;
        let bash = Self { process, latest: 1 };
        bash.process.send(SETUP.as_bytes());
        bash.ask_for_report();
        let started = bash.wait(Deadline::after(START_TIMEOUT).or_cancelled(ctx));
        let output = bash.take_output();
        bash.take_exit_code();
        match started {
            Ok(()) => Ok(bash),
            Err(_) => Err(ToolError::new("The shell did not start").with("stderr", output)),
        }
    }

    pub(super) fn run(&mut self, command: &str, ctx: &ToolContext) {
        self.latest += 1;
        self.process.reset_terminal();
        self.process
            .with(|received| received.transcript.end_sequence());
        let line = format!(
            "__toolwright begin {} && :; builtin eval -- {} {ON_THE_TERMINAL}\n",
            self.latest,
            quote(command)
        );
        self.process.send(line.as_bytes());
        self.ask_for_report();
        // A C-c that came while bash was still reading the line would leave it the rest to run.
        let deadline = Deadline::after(START_TIMEOUT).or_cancelled(ctx);
        let has_begun = |r: &mut Received| (r.status.begun >= self.latest).then_some(());
        let _ = self.process.wait(deadline, has_begun);
    }

    /// Returns how many bytes could not be sent.
    pub(super) fn type_in(&self, text: &str, deadline: Deadline<'_>) -> usize {
        self.process.type_in(text.as_bytes(), deadline)
    }

    /// On a line of its own, since bash abandons the rest of a line at a C-c.
    fn ask_for_report(&self) {
        let line = format!("__toolwright end {} && :\n", self.latest);
        // A C-c can also come just as bash is reading the first.
        self.process.send(line.repeat(2).as_bytes());
    }

    /// Waits until no command is in progress.
    pub(super) fn wait(&self, deadline: Deadline<'_>) -> Result<(), Stop> {
        let has_ended = |r: &mut Received| (r.status.ended >= self.latest).then_some(());
        self.process.wait(deadline, has_ended)
    }

    pub(super) fn is_busy(&self) -> bool {
        self.process.with(|r| r.status.ended < self.latest)
    }

    pub(super) fn is_running(&self) -> bool {
        self.process.is_running()
    }

    pub(super) fn has_ended_idle(&self) -> bool {
        !self.is_running() && !self.is_busy()
    }

    pub(super) fn take_output(&self) -> String {
        self.process.with(|received| received.transcript.take())
    }

    pub(super) fn take_exit_code(&self) -> Option<i32> {
        self.process.with(|r| r.status.unreported_exit_code.take())
    }

    pub(super) fn directory(&self) -> String {
        let id = self.process.with(|r| r.status.process_id);
        let reported = self.process.with(|r| r.status.directory.clone());
        let actual = self.is_running().then(|| directory_of(id)).flatten();
        actual.map_or(reported, |path| path.to_string_lossy().into_owned())
    }
}

/// `text` as one word of printable ASCII.
fn quote(text: &str) -> String {
    let mut quoted = "$'".to_owned();
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !b"'\\!".contains(&byte) => quoted.push(byte.into()),
            _ => _ = write!(quoted, "\\x{byte:02x}"),
        }
    }
    quoted + "'"
}
