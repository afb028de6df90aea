//! A pseudo-terminal that does not echo.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Command;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{
    self, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios, Winsize,
};

use crate::support::process::Deadline;

/// In line mode a terminal drops the rest of a line that is much longer than this.
const MAX_LINE_BYTES: usize = 1000;

pub(super) struct Terminal {
    master: OwnedFd,
    slave: OwnedFd,
    modes: Termios,
}

impl Terminal {
    pub(super) fn open((columns, rows): (u16, u16)) -> io::Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        #[cfg(target_os = "linux")]
        let flags = flags | OpenptFlags::CLOEXEC;
        let master = pty::openpt(flags)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        let size = Winsize {
            ws_col: columns,
            ws_row: rows,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        termios::tcsetwinsize(&slave, size)?;
        let mut modes = termios::tcgetattr(&slave)?;
        modes.local_modes.remove(LocalModes::ECHO);
        // Or else C-c would throw away output, and C-s would stop it with nothing to say why.
        modes.local_modes.insert(LocalModes::NOFLSH);
        modes.input_modes.remove(termios::InputModes::IXON);
        termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
        Ok(Self {
            master,
            slave,
            modes,
        })
    }

    /// Makes this the output of `command`, and returns where to read it.
    pub(super) fn attach(&self, command: &mut Command) -> io::Result<OwnedFd> {
        command.stdout(self.slave.try_clone()?);
        command.stderr(self.slave.try_clone()?);
        self.master.try_clone()
    }

    pub(super) fn reset(&self) {
        let _ = termios::tcflush(&self.slave, QueueSelector::IFlush);
        let _ = termios::tcsetattr(&self.slave, OptionalActions::Now, &self.modes);
        // A program may have left the file that it shares with the next one non-blocking.
        let _ = rustix::io::ioctl_fionbio(&self.slave, false);
    }

    pub(super) fn type_in(&self, bytes: &[u8], deadline: Deadline<'_>) -> usize {
        let modes = termios::tcgetattr(&self.slave).unwrap_or_else(|_| self.modes.clone());
        let code = |index| [modes.special_codes[index]];
        let signals = [SpecialCodeIndex::VINTR, SpecialCodeIndex::VQUIT].map(code);
        if modes.local_modes.contains(LocalModes::ISIG) && signals.iter().any(|key| key == bytes) {
            // Input that is not being read would keep the key from getting through.
            let _ = termios::tcflush(&self.slave, QueueSelector::IFlush);
        }
        let is_line_mode = modes.local_modes.contains(LocalModes::ICANON);
        let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
        let lines = bytes.split_inclusive(ends_line);
        let mut left = bytes.len();
        for piece in lines.flat_map(|line| line.chunks(MAX_LINE_BYTES)) {
            let written = self.write(piece, deadline);
            left -= written;
            if written < piece.len() {
                break;
            }
            if is_line_mode && written == MAX_LINE_BYTES && !piece.last().is_some_and(ends_line) {
                // Within a line, the end-of-file key hands over what there is so far.
                self.write(&code(SpecialCodeIndex::VEOF), deadline);
            }
        }
        left
    }

    fn write(&self, bytes: &[u8], deadline: Deadline<'_>) -> usize {
        let mut written = 0;
        while written < bytes.len() {
            match rustix::io::write(&self.master, &bytes[written..]) {
                Ok(count) => written += count,
                Err(Errno::AGAIN | Errno::INTR) if !deadline.left().is_zero() => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                Err(_) => break,
            }
        }
        written
    }
}
