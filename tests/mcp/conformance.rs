//! The official conformance suite.

use std::path::PathBuf;
use std::process::Output;

use toolwright::Registry;
use toolwright::mcp::Server;

use crate::fixture::{Hosted, server};
use crate::wire::{CURRENT, PREVIOUS};

/// Every tool scenario but those for logging and sampling, which the current revision does not have.
const ON_BOTH: [&str; 11] = [
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
];

async fn run(url: &str, revision: &str, scenario: &str) -> Output {
    let bin = std::env::var_os("TOOLWRIGHT_TEST_NODE_BIN").expect("TOOLWRIGHT_TEST_NODE_BIN");
    let (bin, scratch) = (PathBuf::from(bin), tempfile::tempdir().unwrap());
    let mut suite = tokio::process::Command::new(bin.join("node"));
    suite.arg(bin.join("conformance")).current_dir(&scratch);
    suite.args([
        "server",
        "--url",
        url,
        "--spec-version",
        revision,
        "--scenario",
        scenario,
    ]);
    suite.output().await.unwrap()
}

async fn assert_pass(revision: &str, more: &[&str]) {
    let hosted = Hosted::new(&server()).await;
    for scenario in ON_BOTH.iter().chain(more) {
        let output = run(&hosted.url, revision, scenario).await;
        let report = String::from_utf8_lossy(&output.stdout);
        let passed = report.contains("Passed: ") && !report.contains("Passed: 0/");
        let passed = passed && report.contains(" 0 warnings");
        assert!(
            output.status.success() && passed,
            "{scenario}: {report}\n{output:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn the_current_revision_passes() {
    let more = [
        "http-header-validation",
        "http-custom-header-server-validation",
        "input-required-result-basic-elicitation",
        "input-required-result-request-state",
        "input-required-result-multi-round",
        "input-required-result-missing-input-response",
        "input-required-result-result-type",
        "input-required-result-unsupported-methods",
        "input-required-result-tampered-state",
        "input-required-result-ignore-extra-params",
        "input-required-result-validate-input",
    ];
    assert_pass(CURRENT, &more).await;
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn the_previous_revision_passes() {
    assert_pass(
        PREVIOUS,
        &[
            "server-initialize",
            "server-session-lifecycle",
            "ping",
            "tools-call-elicitation",
            "elicitation-sep1034-defaults",
            "elicitation-sep1330-enums",
        ],
    )
    .await;
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn a_server_without_the_tool_fails() {
    let hosted = Hosted::new(&Server::new(Registry::new())).await;
    let output = run(&hosted.url, CURRENT, "tools-call-image").await;
    assert!(!output.status.success());
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("not found"),
        "{output:?}"
    );
}
