//! The official clients, as two users of a mounted service.

use std::path::{Path, PathBuf};

use tokio::process::Command;
use toolwright::mcp::Server;

use crate::mounted::Mounted;
use crate::python::python;
use crate::wire::{CURRENT, PREVIOUS};

/// Runs a script of this folder as if it were beside the installed packages.
pub(crate) fn node(script: &str) -> Command {
    let bin = std::env::var_os("TOOLWRIGHT_TEST_NODE_BIN").expect("TOOLWRIGHT_TEST_NODE_BIN");
    let bin = PathBuf::from(bin);
    let source = std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("mcp")
            .join(script),
    );
    let mut command = Command::new(bin.join("node"));
    command.current_dir(bin.join("../..")).kill_on_drop(true);
    command.args(["--input-type=module", "--eval", &source.unwrap(), script]);
    command
}

pub(crate) async fn assert_succeeds(mut client: Command, revision: &str, url: &str) {
    let output = client.args([revision, url]).output().await.unwrap();
    assert!(
        output.status.success(),
        "{revision}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

async fn use_the_desk(client: impl Fn() -> Command) {
    for revision in [CURRENT, PREVIOUS] {
        let app = Mounted::desk(Server::with_approval_from_client).await;
        assert_succeeds(client(), revision, &app.url).await;
        let log = app.log.take();
        let count = |entry: &str| log.iter().filter(|logged| *logged == entry).count();
        assert_eq!(
            [count("audit"), count("booked"), count("sent to ")],
            [1, 2, 2]
        );
    }
}

#[tokio::test]
#[ignore = "needs Python with the mcp package"]
async fn the_python_client_calls_and_answers_as_two_users() {
    use_the_desk(|| python("sdk_users.py").into()).await;
}

#[tokio::test]
#[ignore = "needs Node.js with the MCP client"]
async fn the_typescript_client_calls_and_answers_as_two_users() {
    use_the_desk(|| node("sdk_users.mjs")).await;
}
