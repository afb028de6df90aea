//! The `call` command.

use std::error::Error;
use std::process::ExitCode;

use super::input::given_or_read;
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
