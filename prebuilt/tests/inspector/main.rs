//! The inspector, in Chromium and over plain HTTP. `page.mjs` has the steps in the browser.
//!
//! With `TOOLWRIGHT_TEST_SCREENSHOTS` set to a folder, the `views` test saves each view there.

mod fixture;

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};

use libtest_mimic::{Arguments, Failed, Trial};

const SCENARIOS: [&str; 11] = [
    "form",
    "raw_json",
    "progress_and_questions",
    "markup",
    "definitions",
    "resources_and_prompts",
    "history_and_recordings",
    "keyboard",
    "other_origin",
    "views",
    "thousand_tools",
];

fn main() -> ExitCode {
    if let Ok(size) = std::env::var(fixture::SIZE_VARIABLE) {
        return fixture::run(size.parse().unwrap());
    }
    let in_browser = |name: &str, run: Box<dyn FnOnce() -> Result<(), Failed> + Send>| {
        let trial = Trial::test(format!("page::{name}"), run);
        trial
            .with_kind("needs Chromium and Node.js")
            .with_ignored_flag(true)
    };
    let mut trials = Vec::from(SCENARIOS.map(|name| {
        let size = if name == "thousand_tools" { 1000 } else { 0 };
        in_browser(
            name,
            Box::new(move || browse(name, &Running::fixture(size), Path::new("."))),
        )
    }));
    trials.push(in_browser(
        "prebuilt_tools",
        Box::new(browse_the_prebuilt_tools),
    ));
    trials.push(Trial::test(
        "only_its_own_page_with_the_token_is_let_in",
        admission,
    ));
    trials.push(Trial::test("a_port_that_is_taken_is_an_error", port_taken));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

struct Running {
    child: Child,
    url: String,
}

fn fixture_command(size: usize) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(fixture::SIZE_VARIABLE, size.to_string());
    command
}

impl Running {
    fn fixture(size: usize) -> Self {
        Self::start(fixture_command(size))
    }

    fn start(mut command: Command) -> Self {
        let mut child = command
            .arg("inspect")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let url = line
            .trim()
            .strip_prefix("The inspector is at ")
            .unwrap()
            .to_owned();
        Self { child, url }
    }

    /// Its address and its token.
    fn parts(&self) -> (&str, &str) {
        self.url["http://".len()..].split_once("/?token=").unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn browse(scenario: &str, inspector: &Running, folder: &Path) -> Result<(), Failed> {
    let bin = std::env::var_os("TOOLWRIGHT_TEST_NODE_BIN")
        .ok_or("TOOLWRIGHT_TEST_NODE_BIN is not set")?;
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inspector/page.mjs");
    let output = Command::new(PathBuf::from(bin).join("node"))
        .arg(script)
        .args([scenario, &inspector.url])
        .current_dir(folder)
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(())
}

fn browse_the_prebuilt_tools() -> Result<(), Failed> {
    let root = tempfile::tempdir()?;
    std::fs::write(root.path().join("it's.txt"), "tea\ncoffee\n")?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_toolwright"));
    command.current_dir(&root);
    command.args(["--allow-delete", "--allow-code", "--no-sandbox"]);
    browse("prebuilt_tools", &Running::start(command), root.path())?;
    assert!(!root.path().join("it's.txt").exists());
    Ok(())
}

fn admission() -> Result<(), Failed> {
    let inspector = Running::fixture(0);
    let (address, token) = inspector.parts();
    assert!(address.starts_with("127.0.0.1:") && token.len() >= 32);
    assert_ne!(Running::fixture(0).parts().1, token);
    let send = |line: &str, headers: &str| {
        let body = r#"{"kind": "tool", "name": "chart", "arguments": "{}"}"#;
        let mut stream = TcpStream::connect(address).unwrap();
        let head = format!(
            "{line} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {}",
            body.len()
        );
        stream
            .write_all(format!("{head}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    };
    let host = format!("Host: {address}");
    let call = format!("POST /{token}/api/call");
    for (line, headers) in [
        ("GET /", host.clone()),
        ("GET /?token=", host.clone()),
        (&format!("GET /?token={}", &token[1..]), host.clone()),
        ("GET /app.js", host.clone()),
        ("GET /api/catalogue", host.clone()),
        ("POST /api/call", host.clone()),
        (&format!("POST /{token}x/api/call"), host.clone()),
        (&call, "Host: rebound.example".to_owned()),
        (&call, "Host: rebound.example/x".to_owned()),
        (&call, "Accept: */*".to_owned()),
        (
            &call,
            format!("{host}\r\nOrigin: https://elsewhere.example"),
        ),
        (&call, format!("{host}\r\nOrigin: http://127.0.0.1:1")),
        (&call, format!("{host}\r\nOrigin: null")),
    ] {
        let response = send(line, &headers);
        assert!(
            response.starts_with("HTTP/1.1 403"),
            "{line} {headers}: {response}"
        );
        assert!(
            !response.contains(token) && !response.contains("access-control"),
            "{response}"
        );
    }
    assert!(!send(&format!("GET /{token}/api/history"), &host).contains("chart"));

    let response = send(&call, &format!("{host}\r\nOrigin: http://{address}"));
    assert!(response.contains("Sales rose"), "{response}");
    let page = send(&format!("GET /?token={token}"), &host);
    assert!(
        page.contains("content-security-policy: default-src 'none'; script-src 'self';"),
        "{page}"
    );
    Ok(())
}

fn port_taken() -> Result<(), Failed> {
    let first = Running::fixture(0);
    let port = first.parts().0.trim_start_matches("127.0.0.1:");
    let second = fixture_command(0)
        .args(["inspect", "--port", port])
        .output()?;
    let error = String::from_utf8(second.stderr)?;
    assert_eq!(second.status.code(), Some(1));
    assert!(
        error.starts_with(&format!("error: cannot listen on port {port}: ")),
        "{error}"
    );
    Ok(())
}
