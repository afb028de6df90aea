//! Resources and prompts through the official clients, on each transport and revision.

use serde_json::json;
use tokio::process::Command;

use crate::fixture::{Hosted, guarded, server};
use crate::python::{on_stdio, python};
use crate::sdk_users::{assert_succeeds, node};
use crate::wire::{CURRENT, PREVIOUS};

async fn use_the_shop(client: impl Fn() -> Command) {
    for revision in [CURRENT, PREVIOUS] {
        let hosted = Hosted::at(&server(), guarded("secret")).await;
        for target in [on_stdio(), json!({"url": hosted.url, "token": "secret"})] {
            assert_succeeds(client(), revision, &target.to_string()).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs Python with the mcp package"]
async fn the_python_client_lists_reads_completes_and_subscribes() {
    use_the_shop(|| python("sdk_resources.py").into()).await;
}

#[tokio::test]
#[ignore = "needs Node.js with the MCP client"]
async fn the_typescript_client_lists_reads_completes_and_subscribes() {
    use_the_shop(|| node("sdk_resources.mjs")).await;
}
