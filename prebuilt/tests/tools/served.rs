//! The program as an MCP server, for tools that start it again as their worker.

use std::fs;
use std::io::{BufRead as _, BufReader, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{PROGRAM, Root};

pub(crate) struct Served {
    pub(crate) process: Child,
    answers: BufReader<std::process::ChildStdout>,
    requests: u32,
    pub(crate) root: Root,
}

/// The program, with `config` as its file.
pub(crate) fn program(root: &Root, config: &str) -> Command {
    fs::write(root.parent().join("config.toml"), config).unwrap();
    let mut command = Command::new(PROGRAM);
    command
        .current_dir(root.parent())
        .env("TEST_SECRET", "hunter2");
    command.args(["--root", "root", "--config", "config.toml"]);
    command
}

impl Served {
    pub(crate) fn start(flags: &[&str], config: &str) -> Self {
        let root = Root::new();
        let mut command = program(&root, config);
        let command = command.args(flags).arg("serve").stdin(Stdio::piped());
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        Self {
            process,
            answers,
            requests: 0,
            root,
        }
    }

    /// Sends a call, and does not wait.
    pub(crate) fn send(&mut self, name: &str, arguments: Value) {
        self.requests += 1;
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": name, "arguments": arguments, "_meta": meta});
        let request = json!({"jsonrpc": "2.0", "id": self.requests, "method": "tools/call", "params": params});
        writeln!(self.process.stdin.as_ref().unwrap(), "{request}").unwrap();
    }

    /// The content of the next answer, and whether that is an error.
    pub(crate) fn receive(&mut self) -> (Value, bool) {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let mut answer: Value = serde_json::from_str(&line).unwrap();
        assert!(answer["result"].is_object(), "{line}");
        (
            answer["result"]["content"].take(),
            answer["result"]["isError"] == true,
        )
    }

    /// The JSON that the tool gave, or the framework's text.
    #[track_caller]
    fn call(&mut self, name: &str, arguments: Value, should_fail: bool) -> Value {
        self.send(name, arguments.clone());
        let (content, is_error) = self.receive();
        let text = content[0]["text"].as_str().unwrap();
        assert_eq!(is_error, should_fail, "{arguments:.200} gave {text:.2000}");
        serde_json::from_str(text).unwrap_or_else(|_| text.into())
    }

    #[track_caller]
    pub(crate) fn ok(&mut self, name: &str, arguments: Value) -> Value {
        self.call(name, arguments, false)
    }

    #[track_caller]
    pub(crate) fn failure(&mut self, name: &str, arguments: Value) -> Value {
        self.call(name, arguments, true)
    }

    /// The `/proc` entries of all that this server has started, at any depth.
    pub(crate) fn descendants(&self) -> Vec<PathBuf> {
        let mut found = children(Path::new(&format!("/proc/{}", self.process.id())));
        let mut next = 0;
        while let Some(process) = found.get(next) {
            found.extend(children(process));
            next += 1;
        }
        found
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn children(parent: &Path) -> Vec<PathBuf> {
    let id = parent.file_name().unwrap().to_str();
    let all = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|entry| entry.path());
    let is_process = |path: &PathBuf| !path.is_symlink();
    all.filter(is_process)
        .filter(|process| status(process, "PPid").as_deref() == id)
        .collect()
}

/// A field of a process's status, unless the process has gone.
pub(crate) fn status(process: &Path, field: &str) -> Option<String> {
    let status = fs::read_to_string(process.join("status")).ok()?;
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    Some(value.trim().to_owned())
}

pub(crate) fn eventually(what: &str, is_so: impl Fn() -> bool) {
    let waited = (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        is_so()
    });
    assert!(waited, "waited a minute for {what}");
}

pub(crate) fn assert_all_end(processes: &[PathBuf]) {
    let has_ended =
        |process: &PathBuf| status(process, "State").is_none_or(|state| state.starts_with('Z'));
    eventually("the processes to end", || processes.iter().all(has_ended));
}
