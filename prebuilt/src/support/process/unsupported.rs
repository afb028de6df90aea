//! Where there are no Unix processes, the tools can be listed and sent to a remote sandbox.

use std::io;

use super::{Deadline, Event, Program};

pub(super) enum Child {}

impl Child {
    pub(super) fn spawn(
        _: &Program<'_>,
        _: impl FnMut(Event<'_>, &mut Vec<u8>),
    ) -> io::Result<Self> {
        let reason = "this tool needs a Unix system; run it in a remote sandbox";
        Err(io::Error::new(io::ErrorKind::Unsupported, reason))
    }

    pub(super) fn send(&self, _: &[u8]) {}

    pub(super) fn interrupt(&self) {}

    pub(super) fn type_in(&self, _: &[u8], _: Deadline<'_>) -> usize {
        match *self {}
    }

    pub(super) fn reset_terminal(&self) {}
}

pub(crate) fn is_root() -> bool {
    false
}
