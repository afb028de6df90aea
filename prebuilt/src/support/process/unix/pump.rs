//! Reads all that a program sends for as long as it lives, so that it never waits for a call.

use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::{Event, Sender};

/// A longer message is cut to this.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The most that a pipe can hold. Reading more would let endless output delay a message for ever.
const MAX_BACKLOG_BYTES: usize = 1 << 20;

pub(super) struct Pump {
    /// Standard output, then standard error, each until it closes.
    outputs: Vec<Option<OwnedFd>>,
    control: Option<UnixStream>,
    keeper_socket: UnixStream,
    sender: Sender,
}

impl Pump {
    pub(super) fn new(
        outputs: Vec<OwnedFd>,
        control: UnixStream,
        keeper_socket: UnixStream,
        sender: Sender,
    ) -> io::Result<Self> {
        for output in &outputs {
            rustix::io::ioctl_fionbio(output, true)?;
        }
        Ok(Self {
            outputs: outputs.into_iter().map(Some).collect(),
            control: Some(control),
            keeper_socket,
            sender,
        })
    }

    pub(super) fn run(mut self, mut on_event: impl FnMut(Event<'_>, &mut Vec<u8>)) {
        let sender = self.sender.clone();
        let mut on_event = |event: Event<'_>| {
            let mut reply = Vec::new();
            on_event(event, &mut reply);
            if !reply.is_empty() {
                sender.send(&reply);
            }
        };
        let mut buffer = vec![0; 1 << 16];
        let mut spare = vec![0; 1 << 16];
        let mut message = Vec::new();
        while let Ok((keeper_ready, control_ready)) = self.wait() {
            let received = match &mut self.control {
                Some(control) if control_ready => Some(control.read(&mut buffer).unwrap_or(0)),
                _ => None,
            };
            // Output printed before those bytes is certain to be in the pipes only now.
            self.drain(&mut spare, &mut on_event);
            match received {
                Some(0) => {
                    self.control = None;
                    on_event(Event::Exit(None));
                }
                Some(count) => split(&buffer[..count], &mut message, &mut on_event),
                None if keeper_ready => match self.keeper_socket.read(&mut buffer) {
                    Ok(0) | Err(_) => break,
                    Ok(count) => {
                        let status = String::from_utf8_lossy(&buffer[..count]);
                        on_event(Event::Exit(status.trim().parse().ok()));
                    }
                },
                None => {}
            }
        }
        on_event(Event::Exit(None));
    }

    /// Waits for anything to read, and says whether the keeper's and the control socket are
    /// readable.
    fn wait(&self) -> io::Result<(bool, bool)> {
        let sockets = [&self.keeper_socket].into_iter().chain(&self.control);
        let all = sockets
            .map(AsFd::as_fd)
            .chain(self.outputs.iter().flatten().map(AsFd::as_fd));
        let mut polled = Vec::from_iter(all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
        rustix::io::retry_on_intr(|| poll(&mut polled, None))?;
        let is_ready = |index: usize| !polled[index].revents().is_empty();
        Ok((is_ready(0), self.control.is_some() && is_ready(1)))
    }

    fn drain(&mut self, buffer: &mut [u8], on_event: &mut impl FnMut(Event<'_>)) {
        for (index, output) in self.outputs.iter_mut().enumerate() {
            let mut total = 0;
            while total < MAX_BACKLOG_BYTES
                && let Some(open) = output.as_ref()
            {
                match rustix::io::retry_on_intr(|| rustix::io::read(open, &mut *buffer)) {
                    Err(Errno::AGAIN) => break,
                    Ok(0) | Err(_) => *output = None,
                    Ok(count) => {
                        total += count;
                        on_event(match index {
                            0 => Event::Stdout(&buffer[..count]),
                            _ => Event::Stderr(&buffer[..count]),
                        });
                    }
                }
            }
        }
    }
}

/// Adds `bytes` to the message so far, and passes on each one that they complete.
fn split(bytes: &[u8], message: &mut Vec<u8>, on_event: &mut impl FnMut(Event<'_>)) {
    for (index, piece) in bytes.split(|&byte| byte == 0).enumerate() {
        if index > 0 {
            on_event(Event::Message(&std::mem::take(message)));
        }
        message.extend_from_slice(&piece[..piece.len().min(MAX_MESSAGE_BYTES - message.len())]);
    }
}
