//! The `call` command.

use std::error::Error;
use std::io::Read;
use std::process::ExitCode;

use super::{Failure, block_on, print};
use crate::platform::print_error;
use crate::{Block, Registry, ToolContext};

pub(super) fn call(
    registry: &Registry,
    name: &str,
    arguments: String,
    ctx: &ToolContext,
) -> Result<ExitCode, Failure> {
    let arguments = given_or_read(arguments, registry)?;
    let result = block_on(async {
        let cancel_on_interrupt = async {
            if tokio::signal::ctrl_c().await.is_ok() {
                ctx.cancel();
            }
            std::future::pending().await
        };
        tokio::select! {
            result = registry.call(name, arguments, ctx) => result,
            never = cancel_on_interrupt => never,
        }
    })?;

    // What a model would not be shown goes to the operator, on standard error.
    for repair in result.repairs() {
        print_error!("repaired {repair}");
    }
    for block in result.output().iter().flat_map(|output| output.blocks()) {
        if let Block::Image(image) = block {
            print_error!(
                "not shown: {}, {} bytes",
                image.media_type(),
                image.bytes().len()
            );
        }
    }
    let causes = std::iter::successors(result.error().and_then(Error::source), |cause| {
        (*cause).source()
    });
    for cause in causes
        .map(ToString::to_string)
        .filter(|cause| !result.text().contains(cause))
    {
        print_error!("caused by: {cause}");
    }
    print(result.text())?;
    Ok(if result.is_error() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

pub(super) fn given_or_read(arguments: String, registry: &Registry) -> Result<String, Failure> {
    match arguments.as_str() {
        "-" => read_arguments(std::io::stdin(), registry.limits().argument_bytes),
        _ => Ok(arguments),
    }
}

/// Reads UTF-8, or the UTF-16 that Windows PowerShell writes.
fn read_arguments(input: impl Read, limit: usize) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    input
        .take((limit as u64).saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(Failure::Other(format!(
            "standard input is larger than the limit of {limit} bytes"
        )));
    }
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
            .ok()
            .filter(|_| odd.is_empty())
    };
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    text.ok_or_else(|| {
        Failure::Usage(
            "standard input is neither UTF-8 nor UTF-16 with a byte order mark".to_owned(),
        )
    })
}
