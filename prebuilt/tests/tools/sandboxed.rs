//! The program's `--allow-code`, and the sandbox that comes with it.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::served::{Served, assert_all_end, program, status};
use crate::support::{Root, run};

fn terminal(served: &mut Served, command: &str) -> String {
    let result = served.ok(
        "terminal_execute",
        json!({"command": command, "timeout": 60}),
    );
    result["content"].as_str().unwrap().trim().to_owned()
}

fn python(served: &mut Served, code: &str) -> Value {
    served.ok("python_execute", json!({"code": code}))
}

/// The exit code, and all that was printed.
fn finish(command: &mut Command) -> (i32, String) {
    let output = run(command, "");
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[test]
fn the_tools_need_the_flag_and_the_list_says_where_they_run() {
    let root = Root::new();
    let places = |flags: &[&str], config: &str| {
        let output = run(
            program(&root, config).args(flags).args(["list", "--json"]),
            "",
        );
        let listed: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
        [
            "terminal_execute",
            "python_execute",
            "sandboxed_js",
            "file_read",
            "stats",
        ]
        .map(|name| {
            let tool = listed.iter().find(|tool| tool["name"] == name);
            tool.map_or("-", |tool| tool["runs_in"].as_str().unwrap_or("host"))
                .to_owned()
        })
        .join(" ")
    };
    assert_eq!(places(&[], "[terminal_execute]"), "- - - host host");
    assert_eq!(
        places(&[], "[sandbox]\nbubblewrap = false"),
        "- - - process host"
    );
    assert_eq!(places(&[], "[sandbox]"), "- - - sandbox host");
    assert_eq!(
        places(&["--allow-code"], ""),
        "sandbox sandbox host sandbox host"
    );
    assert_eq!(
        places(&["--allow-code", "--no-sandbox"], "[sandbox]"),
        "host host host host host"
    );
}

#[test]
fn the_terminal_and_python_say_what_their_sandbox_can_reach() {
    let root = Root::new();
    let remote = "[sandbox]\nurl = 'http://127.0.0.1/mcp'\ntoken_env = 'TEST_SECRET'";
    for tool in ["terminal_execute", "python_execute"] {
        let describe = |flags: &[&str], config| {
            let mut command = program(&root, config);
            finish(
                command
                    .arg("--allow-code")
                    .args(flags)
                    .args(["schema", tool]),
            )
            .1
        };
        for (config, words) in [
            ("", "write only to the workspace"),
            ("", "It has no network"),
            ("[sandbox]\nnetwork = true", "It has the host's network"),
            ("[sandbox]\nreadable = ['/opt']", "libraries, /opt;"),
            (
                "[sandbox]\nbubblewrap = false",
                "the host's files and network",
            ),
            (remote, "a remote sandbox"),
        ] {
            let schema = describe(&[], config);
            assert!(schema.contains(words), "{config}: {schema}");
        }
        let unconfined = describe(&["--no-sandbox"], "");
        assert!(unconfined.contains("between calls") && !unconfined.contains("It runs in"));
    }
}

#[test]
fn faulty_tables_are_wrong_usage() {
    for (config, words) in [
        (
            "[sandbox]\nnetwrok = true",
            "line 2: unknown field `netwrok`",
        ),
        (
            "[sandbox]\nurl = 'http://127.0.0.1/mcp'",
            "needs both `url` and `token_env`",
        ),
        (
            "[sandbox]\nurl = 'http://127.0.0.1/mcp'\ntoken_env = 'NOT_SET'",
            "NOT_SET is not set",
        ),
        (
            "[sandbox]\nurl = 'u'\ntoken_env = 'TEST_SECRET'\nnetwork = true",
            "the worker's own file",
        ),
        (
            "[sandboxed_js]\ndeadline_ms = 0",
            "[sandboxed_js]: option `deadline_ms`",
        ),
    ] {
        let (code, text) = finish(program(&Root::new(), config).args(["--allow-code", "list"]));
        assert!(code == 2 && text.contains(words), "{config}: {text}");
    }
}

#[test]
fn without_bubblewrap_nothing_runs() {
    let root = Root::new();
    let call = ["call", "file_write", r#"{"path": "trace", "content": ""}"#];
    let mut command = program(&root, "");
    let (code, text) = finish(
        command
            .env("PATH", root.dir())
            .arg("--allow-code")
            .args(call),
    );
    assert!(
        code == 1 && text.contains("its sandbox is not available"),
        "{text}"
    );
    assert!(root.names("").is_empty());
}

#[test]
#[ignore = "needs bubblewrap, and Python under /usr"]
fn the_terminal_python_and_the_file_tools_share_a_confined_workspace() {
    let config = "[terminal_execute.env]\nMODE = 'test'\n[sandbox]\nmemory_limit_bytes = 268435456";
    let mut served = Served::start(&["--allow-code"], config);
    served.ok(
        "file_write",
        json!({"path": "sub/a", "content": "one", "create_dirs": true}),
    );
    terminal(&mut served, "cd sub; sleep 600 & echo two > b");
    assert_eq!(
        terminal(&mut served, "cat a b; echo $MODE $TEST_SECRET"),
        "onetwo\ntest"
    );
    assert!(terminal(&mut served, "cat ../../config.toml").contains("No such file"));
    assert_eq!(served.root.text("sub/b"), "two\n");

    served.ok(
        "terminal_execute",
        json!({"command": "cat", "timeout": 0.2}),
    );
    served.ok("terminal_execute", json!({"command": "C-c"}));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = format!("import socket; socket.create_connection(('127.0.0.1', {port})).close()");
    python(&mut served, "kept = open('sub/a').read()");
    assert!(
        python(&mut served, &connect)["stderr"]
            .to_string()
            .contains("ConnectionRefusedError")
    );
    assert!(
        python(&mut served, "bytearray(300 << 20)")["stderr"]
            .to_string()
            .contains("MemoryError")
    );
    let endless = served.failure(
        "python_execute",
        json!({"code": "while True: pass", "timeout": 1}),
    );
    assert!(
        endless["error"].to_string().contains("timed out"),
        "{endless}"
    );
    assert_eq!(python(&mut served, "kept")["result"], "'one'");

    let processes = served.descendants();
    assert!(processes.len() >= 6, "{processes:?}");
    drop(served);
    assert_all_end(&processes);

    for (flags, config) in [
        (&["--allow-code"][..], "[sandbox]\nnetwork = true"),
        (&["--allow-code", "--no-sandbox"], ""),
    ] {
        assert_eq!(
            python(&mut Served::start(flags, config), &connect)["stderr"],
            ""
        );
    }
}

/// Serves one page on loopback, and gives its URL.
fn site() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let answer = |mut stream: TcpStream| {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        lines.take_while(|line| !line.is_empty()).for_each(drop);
        stream.write_all(b"HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<title>Tea</title><button>Brew</button><input type=file>")
    };
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || answer(stream));
        }
    });
    url
}

#[test]
#[ignore = "needs bubblewrap, Chromium, and Python under /usr"]
fn the_browser_has_a_confined_worker_with_the_network_and_the_terminal_does_not() {
    let url = site();
    let long_timeout = "[browser_action]\ntimeout_ms = 120000\nallow_uploads = true";
    let launch = json!({"action": "launch", "url": url});
    let mut served = Served::start(&["--allow-code", "--allow-private-hosts"], long_timeout);
    served.send("browser_action", launch.clone());
    let (content, is_error) = served.receive();
    assert!(
        !is_error && content[0]["text"].to_string().contains("Brew"),
        "{}",
        content[0]
    );
    assert_eq!(content[1]["mimeType"], "image/png");
    served.ok(
        "browser_action",
        json!({"action": "save_pdf", "file_path": "tea.pdf"}),
    );
    assert_eq!(terminal(&mut served, "head -c 4 tea.pdf"), "%PDF");
    let upload = json!({"action": "upload_file", "ref": "e2", "files": ["tea.pdf"]});
    served.ok("browser_action", upload);
    let read = "document.querySelector('input').files[0].slice(0, 4).text()";
    let read = json!({"action": "execute_js", "js_code": read});
    assert_eq!(served.ok("browser_action", read)["js_result"], "%PDF");
    let fetch = format!("import urllib.request; urllib.request.urlopen('{url}')");
    assert!(
        python(&mut served, &fetch)["stderr"]
            .to_string()
            .contains("Connection refused")
    );

    let processes = served.descendants();
    let is_chromium =
        |process: &&PathBuf| status(process, "Name").is_some_and(|name| name.starts_with("chrom"));
    let mounts = |process: &Path| std::fs::read_to_string(process.join("mounts")).unwrap();
    assert!(mounts(processes.iter().find(is_chromium).unwrap()).contains("/run/toolwright-worker"));
    drop(served);
    assert_all_end(&processes);

    let guarded = Served::start(&["--allow-code"], long_timeout).failure("browser_action", launch);
    assert!(
        guarded["error"].to_string().contains("SSRF guard"),
        "{guarded}"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_program_is_its_own_remote_worker() {
    let far = Root::with("far", "");
    let serve = ["--allow-code", "serve", "--http", "0", "--worker"];
    let (code, text) = finish(program(&far, "").args(serve));
    assert!(
        code == 2 && text.contains("set TOOLWRIGHT_MCP_TOKEN"),
        "{text}"
    );

    let mut command = program(&far, "");
    let command = command.args(serve).env("TOOLWRIGHT_MCP_TOKEN", "hunter2");
    let mut worker = KillOnDrop(command.stderr(Stdio::piped()).spawn().unwrap());
    let mut banner = String::new();
    BufReader::new(worker.0.stderr.as_mut().unwrap())
        .read_line(&mut banner)
        .unwrap();
    let url = banner.split_whitespace().last().unwrap();

    let config = |variable| format!("[sandbox]\nurl = '{url}'\ntoken_env = '{variable}'");
    let mut served = Served::start(&["--allow-code"], &config("TEST_SECRET"));
    assert_eq!(
        terminal(&mut served, "ls; echo $TOOLWRIGHT_MCP_TOKEN"),
        "far"
    );
    served.ok("file_write", json!({"path": "new", "content": ""}));
    assert_eq!(
        (far.names(""), served.root.names("")),
        (vec!["far".into(), "new".into()], vec![])
    );

    let mut stranger = program(&served.root, &config("WRONG"));
    let (code, text) =
        finish(
            stranger
                .env("WRONG", "x")
                .args(["call", "list_files", r#"{"path": "."}"#]),
        );
    assert!(
        code == 1 && text.contains("the token is missing, wrong"),
        "{text}"
    );
}

struct KillOnDrop(std::process::Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs bash"]
fn the_terminal_has_room_for_its_descriptors_whatever_the_hosts_limit() {
    let arguments = r#"{"command": "test -t 0 && ulimit -n"}"#;
    for (limit, expected) in [("128", "1024"), ("256", "1024"), ("1025", "1025")] {
        let output = Command::new("bash")
            .args(["-c", r#"ulimit -Sn "$0" && exec "$@""#, limit])
            .arg(env!("CARGO_BIN_EXE_toolwright"))
            .args(["--allow-code", "--no-sandbox"])
            .args(["call", "terminal_execute", arguments])
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["content"], expected);
    }
}
