//! The official conformance suite.

use std::process::Output;

use serde_json::json;
use toolwright::Registry;
use toolwright::mcp::Server;

use crate::fixture::{Hosted, server};
use crate::node_servers::{installed, official};
use crate::wire::{CURRENT, PREVIOUS};

/// Each needs sampling, roots or logging, which MCP has deprecated.
const EXPECTED_FAILURES: [(&str, &str); 7] = [
    (CURRENT, "input-required-result-basic-sampling"),
    (CURRENT, "input-required-result-basic-list-roots"),
    (CURRENT, "input-required-result-multiple-input-requests"),
    (CURRENT, "input-required-result-capability-check"),
    (PREVIOUS, "logging-set-level"),
    (PREVIOUS, "tools-call-with-logging"),
    (PREVIOUS, "tools-call-sampling"),
];

/// The suite fails if a required scenario does, or if an expected failure passes.
async fn run(server: &Server, revision: &str) -> Output {
    let scratch = tempfile::tempdir().unwrap();
    let expected = EXPECTED_FAILURES.iter().filter(|(of, _)| *of == revision);
    let baseline = json!({"server": Vec::from_iter(expected.map(|(_, scenario)| scenario))});
    std::fs::write(scratch.path().join("baseline.yaml"), baseline.to_string()).unwrap();
    let hosted = Hosted::new(server).await;
    let mut suite = tokio::process::Command::from(official("conformance"));
    suite.current_dir(&scratch);
    suite.args(["server", "--url", &hosted.url, "--requirements", revision]);
    suite.args(["--expected-failures", "baseline.yaml"]);
    suite.output().await.unwrap()
}

/// The server scenarios that a revision requires.
fn required(revision: &str) -> Vec<String> {
    let list = format!("../@modelcontextprotocol/conformance/requirements/{revision}.yaml");
    let list = std::fs::read_to_string(installed(&list)).unwrap();
    let lines = list.lines().skip_while(|line| *line != "server:");
    let lines = lines.take_while(|line| *line != "client:");
    lines
        .filter_map(|line| line.strip_prefix("  - "))
        .map(String::from)
        .collect()
}

/// `optional` are scenarios that the revision does not require, and that must pass too.
async fn assert_pass(revision: &str, (passing, all): (usize, usize), optional: &[&str]) {
    let output = run(&server(), revision).await;
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
    let has_passed = |scenario: &str| report.contains(&format!("✓ {scenario}: "));
    assert!(optional.iter().all(|it| has_passed(it)), "{report}");
    let required = required(revision);
    let passed = required.iter().filter(|it| has_passed(it)).count();
    assert_eq!((passed, required.len()), (passing, all), "{report}");
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn the_current_revision_passes() {
    let optional = [
        "json-schema-2020-12",
        "http-header-validation",
        "http-custom-header-server-validation",
    ];
    assert_pass(CURRENT, (33, 37), &optional).await;
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn the_previous_revision_passes() {
    assert_pass(
        PREVIOUS,
        (27, 30),
        &["json-schema-2020-12", "server-session-lifecycle"],
    )
    .await;
}

#[tokio::test]
#[ignore = "needs the conformance suite"]
async fn a_server_without_the_fixtures_fails() {
    let output = run(&Server::new(Registry::new()), CURRENT).await;
    assert!(!output.status.success());
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("✗ tools-call-image"),
        "{output:?}"
    );
}
