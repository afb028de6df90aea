//! Starts a program under `keeper.sh`, in a session of its own.

mod pump;
mod terminal;

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use rustix::process::{self, Pid, Resource, Rlimit, Signal};

use self::pump::Pump;
use self::terminal::Terminal;
use super::{Deadline, Event, Program};
use crate::support::sync::lock;

/// The descriptor number on which `keeper.sh` expects its socket to the host.
const KEEPER_FD: RawFd = 9;
/// bash needs descriptors from 255 up for itself, and macOS allows only 256 by default.
const MIN_TERMINAL_DESCRIPTORS: u64 = 1024;
const STALLED_AFTER: Duration = Duration::from_secs(10);

pub(super) struct Child {
    /// Reaped only on drop, so that its id cannot pass to another process before then.
    keeper: std::process::Child,
    keeper_socket: UnixStream,
    sender: Sender,
    terminal: Option<Terminal>,
    /// Disconnects when the pump has seen the keeper end.
    pumping: mpsc::Receiver<()>,
}

#[derive(Clone)]
struct Sender(Arc<Mutex<UnixStream>>);

impl Sender {
    fn send(&self, bytes: &[u8]) {
        let mut socket = lock(&self.0);
        if socket.write_all(bytes).is_err() {
            // Whatever followed half a message would be misread.
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Child {
    pub(super) fn spawn(
        program: &Program<'_>,
        on_event: impl FnMut(Event<'_>, &mut Vec<u8>) + Send + 'static,
    ) -> io::Result<Self> {
        let (keeper_socket, their_keeper_socket) = UnixStream::pair()?;
        let (control, their_control) = UnixStream::pair()?;
        control.set_write_timeout(Some(STALLED_AFTER))?;

        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", include_str!("keeper.sh"), "toolwright-keeper"])
            .arg(program.scratch.unwrap_or(Path::new("")))
            .arg(&program.path)
            .args(&program.arguments)
            .current_dir(program.directory)
            .env_clear()
            .envs(&program.environment)
            .stdin(OwnedFd::from(their_control));
        let terminal = program.terminal.map(Terminal::open).transpose()?;
        let outputs = match &terminal {
            Some(terminal) => vec![terminal.attach(&mut command)?],
            None => {
                let stdout = io::pipe()?;
                let stderr = io::pipe()?;
                command.stdout(stdout.1).stderr(stderr.1);
                vec![stdout.0.into(), stderr.0.into()]
            }
        };
        detach(&mut command, their_keeper_socket.into(), program);

        let sender = Sender(Arc::new(Mutex::new(control.try_clone()?)));
        let pump = Pump::new(outputs, control, keeper_socket.try_clone()?, sender.clone())?;
        let (running, pumping) = mpsc::channel();
        let child = Self {
            keeper: command.spawn()?,
            keeper_socket,
            sender,
            terminal,
            pumping,
        };
        let thread = std::thread::Builder::new().name("toolwright-process".to_owned());
        thread.spawn(move || {
            pump.run(on_event);
            drop(running);
        })?;
        Ok(child)
    }

    pub(super) fn send(&self, bytes: &[u8]) {
        self.sender.send(bytes);
    }

    pub(super) fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    pub(super) fn type_in(&self, bytes: &[u8], deadline: Deadline<'_>) -> usize {
        match &self.terminal {
            Some(terminal) => terminal.type_in(bytes, deadline),
            None => bytes.len(),
        }
    }

    pub(super) fn reset_terminal(&self) {
        if let Some(terminal) = &self.terminal {
            terminal.reset();
        }
    }

    fn signal(&self, signal: Signal) {
        let _ = process::kill_process_group(Pid::from_child(&self.keeper), signal);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.keeper_socket.shutdown(Shutdown::Write);
        self.signal(Signal::CONT);
        let _ = self.pumping.recv_timeout(STALLED_AFTER);
        self.signal(Signal::KILL);
        let _ = self.keeper.wait();
    }
}

/// Arranges what only the new process can do for itself, before it runs the keeper.
#[expect(unsafe_code, reason = "std has no safe way to make these system calls")]
fn detach(command: &mut Command, keeper_socket: OwnedFd, program: &Program<'_>) {
    let has_terminal = program.terminal.is_some();
    // Unlike address space, this counts only memory that can be written to.
    let inherited = process::getrlimit(Resource::Data).current;
    let limit = program.memory_limit_bytes;
    // macOS refuses to set it, which would keep the program from starting.
    let lowers_limit =
        cfg!(target_os = "linux") && limit > 0 && inherited.is_none_or(|old| limit < old);
    let descriptors = process::getrlimit(Resource::Nofile);
    let wanted = MIN_TERMINAL_DESCRIPTORS.min(descriptors.maximum.unwrap_or(u64::MAX));
    let raised = Rlimit {
        current: descriptors.current.map(|old| old.max(wanted)),
        ..descriptors
    };
    let prepare = move || {
        process::setsid()?;
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        if lowers_limit {
            let current = Some(limit);
            let maximum = Some(limit);
            process::setrlimit(Resource::Data, Rlimit { current, maximum })?;
        }
        if has_terminal {
            // The keeper is still useful if this is refused.
            let _ = process::setrlimit(Resource::Nofile, raised);
        }
        // SAFETY: these calls take no pointers, and the descriptors are this process's own.
        let failed = unsafe {
            // A host that was started in the background ignores some, and so would its children.
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::dup2(keeper_socket.as_raw_fd(), KEEPER_FD) < 0
                || libc::fcntl(KEEPER_FD, libc::F_SETFD, 0) < 0
                || (has_terminal && libc::ioctl(1, libc::TIOCSCTTY as _, 0) < 0)
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    };
    // SAFETY: `prepare` makes only system calls. It neither allocates nor takes a lock.
    unsafe { command.pre_exec(prepare) };
}

pub(crate) fn is_root() -> bool {
    process::geteuid().is_root()
}
