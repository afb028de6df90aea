//! What a sandboxed tool can and cannot reach.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;
use toolwright::sandbox::Local;
use toolwright::{ErrorKind, Registry, ToolContext};

use crate::support::{Bench, Host, SECRET_VARIABLE, assert_fails, trials};

trials! {
    both: [only_the_workspace_is_within_reach, the_system_is_read_only_and_the_host_is_hidden],
    local: [the_operator_can_open_it_up, paths_keep_their_spelling, open_files_are_not_inherited],
}

async fn only_the_workspace_is_within_reach(bench: Bench) {
    bench
        .text("write", json!({"path": "note", "text": "kept"}))
        .await;
    assert_eq!(
        fs::read_to_string(bench.workspace.join("note")).unwrap(),
        "kept"
    );

    // Under /tmp this succeeds, in the sandbox's own.
    let beside = bench.outside.path().join("beside");
    let _ = bench
        .call("write", json!({"path": beside, "text": ""}))
        .await;
    assert!(!beside.exists());

    let secret = bench.outside.path().join("secret");
    fs::write(&secret, "hunter2").unwrap();
    symlink(&secret, bench.workspace.join("link")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let attempts = [
        ("read", json!({"path": secret}), "No such file"),
        (
            "read",
            json!({"path": bench.workspace.join("link")}),
            "No such file",
        ),
        ("variable", json!({"name": SECRET_VARIABLE}), "not found"),
        (
            "connect",
            json!({"port": listener.local_addr().unwrap().port()}),
            "refused",
        ),
    ];
    for (name, arguments, words) in attempts {
        assert_fails(
            &bench.call(name, arguments.clone()).await,
            ErrorKind::Tool,
            words,
        );

        let mut unflagged = Registry::new().with_sandbox(Local::new(&bench.workspace));
        let tool = bench.registry.get(name).unwrap().clone();
        unflagged
            .register(tool.with_sandbox_execution(false))
            .unwrap();
        let result = unflagged.call(name, arguments, &ToolContext::new()).await;
        assert!(!result.is_error(), "{name}: {}", result.text());
    }
}

async fn the_system_is_read_only_and_the_host_is_hidden(bench: Bench) {
    let shell = async |command: &str| bench.text("shell", json!({"command": command})).await;
    let writable = "for path in / /usr /usr/bin/env /etc /etc/passwd /dev /run/toolwright-worker \
                    /proc/sys/kernel/hostname /proc/sys/kernel/core_pattern /tmp $HOME; do \
                    test -w $path && echo $path; done";
    assert_eq!(shell(writable).await, "/tmp\n/tmp/home");
    let hidden = format!(
        "ls -d /etc/shadow /etc/ssh /var /sys {}/Cargo.toml",
        env!("CARGO_MANIFEST_DIR")
    );
    assert_eq!(shell(&hidden).await, "");
    assert_eq!(
        shell("env | cut -d= -f1 | sort | xargs").await,
        "HOME LANG PATH PWD"
    );
    assert_eq!(shell("cat /proc/*/environ | grep -ac hunter2").await, "0");
    assert_eq!(
        shell("grep CapEff /proc/self/status").await,
        "CapEff:\t0000000000000000"
    );
    let host = format!("test -e /proc/{} || echo unseen", std::process::id());
    assert_eq!(shell(&host).await, "unseen");
}

async fn the_operator_can_open_it_up() {
    let shared = tempfile::tempdir().unwrap();
    let file = shared.path().join("file");
    fs::write(&file, "shared").unwrap();
    let bench = Bench::local(|local| {
        local
            .with_network(true)
            .with_readable(shared.path())
            .with_env("MODE", "test")
    });
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    bench
        .text(
            "connect",
            json!({"port": listener.local_addr().unwrap().port()}),
        )
        .await;
    assert_eq!(
        bench.text("variable", json!({"name": "MODE"})).await,
        "test"
    );
    assert_eq!(bench.text("read", json!({"path": file})).await, "shared");
    let written = bench.call("write", json!({"path": file, "text": ""})).await;
    assert_fails(&written, ErrorKind::Tool, "Read-only");

    // One tool has the network, and the rest do not.
    let mut bench = Bench::local(|local| local);
    let online = Local::new(&bench.workspace)
        .with_network(true)
        .with_env("MODE", "online");
    bench.registry = bench.registry.with_sandbox_for("connect", online);
    bench
        .text(
            "connect",
            json!({"port": listener.local_addr().unwrap().port()}),
        )
        .await;
    assert!(
        bench
            .call("variable", json!({"name": "MODE"}))
            .await
            .is_error()
    );
}

async fn paths_keep_their_spelling() {
    let bench = Bench::new(|workspace| {
        symlink(workspace, workspace.with_file_name("alias")).unwrap();
        Local::new(workspace.with_file_name("alias/"))
    });
    let alias = bench.workspace.with_file_name("alias");
    bench
        .text("write", json!({"path": alias.join("a"), "text": "1"}))
        .await;
    assert_eq!(
        bench
            .text("read", json!({"path": bench.workspace.join("a")}))
            .await,
        "1"
    );

    let root = async |root: &std::path::Path| {
        let ctx = ToolContext::new().with_config("file_tool_root", root.to_str());
        bench.registry.call("root", "{}", &ctx).await
    };
    let up = "../".repeat(std::env::current_dir().unwrap().components().count());
    let relative = std::path::Path::new(&up).join(alias.strip_prefix("/").unwrap());
    assert_eq!(
        root(&relative).await.text(),
        json!(bench.workspace).to_string()
    );
    let outside = root(bench.outside.path()).await;
    assert_fails(
        &outside,
        ErrorKind::Sandbox,
        "must be a directory in the sandbox's workspace",
    );
}

async fn open_files_are_not_inherited() {
    let bench = Bench::local(|local| local);
    let secret = bench.outside.path().join("secret");
    fs::write(&secret, "hunter2").unwrap();
    let mut launcher = Command::new("sh");
    launcher
        .args(["-c", r#"exec 9<"$0" && exec "$@""#])
        .arg(secret);
    let mut host = Host::start(
        launcher.arg(std::env::current_exe().unwrap()),
        "host",
        &bench.workspace,
    );
    let descriptor = format!("/proc/{}/fd/9", host.process.id());
    assert_eq!(fs::read_to_string(descriptor).unwrap(), "hunter2");
    assert_eq!(
        host.call("shell", json!({"command": "cat /dev/fd/9; echo end"})),
        "end"
    );
}
