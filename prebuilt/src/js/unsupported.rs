//! On Linux the engine runs only under a system call filter, and there is none for this processor.

use std::{env, io};

use super::JsOptions;

pub(super) fn this_process(_: &JsOptions) -> io::Result<()> {
    Err(io::Error::other(format!(
        "it cannot be confined on {}; it needs x86-64, AArch64 or 64-bit RISC-V",
        env::consts::ARCH
    )))
}

#[test]
fn the_refusal_names_the_processor() {
    let error = this_process(&JsOptions::default()).unwrap_err();
    assert!(error.to_string().contains(env::consts::ARCH));
}
