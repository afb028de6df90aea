//! What each tool declares about itself, and its options.

use serde_json::json;
use toolwright::Registry;
use toolwright_prebuilt::browser::{self, BrowserOptions};
use toolwright_prebuilt::shell::{self, PythonOptions, TerminalOptions};

use crate::signature::parameters;
use crate::support::{Bench, assert_has};

#[test]
fn every_tool_is_as_catalogued_and_none_is_discovered() {
    let catalogue = [
        (
            shell::terminal_execute(Default::default()),
            r#"command is_input=false timeout=30.0 terminal_id="default" no_enter=false"#,
            ["code terminal", "execute_code"],
        ),
        (
            shell::python_execute(Default::default()),
            r#"action="execute" code? timeout=30 session_id="default""#,
            ["code python", "execute_code"],
        ),
        (
            browser::browser_action(Default::default()),
            "action url? coordinate? text? tab_id? js_code? key? file_path? duration? clear=false \
             ref? options? files? start_index? dialog? dialog_text?",
            ["web browser", "network_access write_files"],
        ),
    ];
    for (tool, expected, labels) in catalogue {
        let tool = tool.unwrap();
        tool.check().unwrap();
        assert_eq!(parameters(&tool), expected);
        assert_eq!(
            [tool.tags(), tool.capabilities()].map(|l| l.join(" ")),
            labels
        );
        assert!(tool.is_destructive() && tool.is_overridable());
        assert_eq!(tool.sandbox_execution(), tool.name() != "browser_action");
        assert_eq!(tool.taints(), tool.name() == "browser_action");
        assert!(Registry::discover().unwrap().get(tool.name()).is_none());
    }
}

#[test]
fn options_are_read_from_toml_and_checked() {
    let toml = "executable = 'python3.12'\nmax_sessions = 2\nenv = { TOKEN = 'hunter2' }";
    let shown = format!("{:?}", toml::from_str::<PythonOptions>(toml).unwrap());
    assert!(shown.contains("python3.12") && shown.contains("TOKEN") && !shown.contains("hunter2"));
    assert!(toml::from_str::<TerminalOptions>("max_session = 2").is_err());

    let refusal = |options| shell::terminal_execute(options).unwrap_err();
    assert_has(
        refusal(TerminalOptions::default().max_sessions(0)),
        "`max_sessions`",
    );
    let too_few = TerminalOptions::default().max_output_chars(199);
    assert_has(refusal(too_few), "`max_output_chars` must be from 200");
    assert_has(refusal(TerminalOptions::default().env("A=B", "c")), "`env`");
}

#[tokio::test]
async fn a_missing_program_or_root_is_named() {
    let options = PythonOptions::default().executable("no-such-python");
    let mut python = Bench::new(shell::python_execute(options).unwrap());
    let failure = python.failure(json!({"code": "1"})).await;
    assert_eq!(failure["error"], "Cannot find the program no-such-python");
    assert_has(&failure["hint"], "`executable`");

    let missing = python.root().join("missing");
    python.ctx = python
        .ctx
        .clone()
        .with_config("file_tool_root", missing.to_str().unwrap());
    assert_has(python.error(json!({"code": "1"})).await, "/missing");
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_file_on_the_path_that_cannot_be_run_is_passed_over() {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("bash"), "").unwrap();
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}:{path}", folder.path().display());
    let options = TerminalOptions::default().env("PATH", path);
    let terminal = Bench::new(shell::terminal_execute(options).unwrap());
    assert_eq!(
        terminal.ok(json!({"command": "echo 1"})).await["content"],
        "1"
    );
}

#[tokio::test]
async fn a_program_that_ends_at_once_is_an_error() {
    let options = TerminalOptions::default().executable("false");
    let terminal = Bench::new(shell::terminal_execute(options).unwrap());
    assert_eq!(
        terminal.error(json!({"command": "ls"})).await,
        "The shell did not start"
    );
    let options = PythonOptions::default().executable("false");
    let python = Bench::new(shell::python_execute(options).unwrap());
    assert_eq!(
        python.error(json!({"code": "1"})).await,
        "Python did not start"
    );
}

#[tokio::test]
async fn the_browsers_options_are_read_from_toml_and_checked() {
    let build = |toml| browser::browser_action(toml::from_str::<BrowserOptions>(toml).unwrap());
    assert_has(build("timeout_ms = 0").unwrap_err(), "`timeout_ms`");
    assert_has(
        build("allowed_hosts = ['*.test']").unwrap_err(),
        "`allowed_hosts`",
    );
    assert_has(
        build("allowed_addresses = ['x']").unwrap_err(),
        "`allowed_addresses`",
    );
    let tool = build("executable = 'false'\nallowed_hosts = ['site.test']").unwrap();
    assert_has(tool.description(), "Allowed hosts: site.test.");
    let launch = json!({"action": "launch"});
    assert_eq!(
        Bench::new(tool).error(launch).await,
        "The browser did not start"
    );
}
