//! A sandbox that is set up wrongly is an error that says what to do, and the tool runs nowhere.

use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use serde_json::{Value, json};
use toolwright::mcp::{Endpoint, Server};
use toolwright::sandbox::{self, Local, Placement, Remote};
use toolwright::{ErrorKind, Filter, Registry, ToolContext, tool};

use crate::support::{Bench, Host, TOKEN, assert_fails, this_program, trials};
use crate::tools;

trials! {
    plain: [
        a_registry_lists_where_its_tools_run,
        check_names_a_sandbox_that_applies_to_no_tool,
        a_renamed_tool_does_not_leave_its_sandbox_unnoticed,
        a_forgotten_init_never_runs_main_again,
        bubblewrap_that_is_missing_or_refused,
        unusable_settings,
        a_remote_worker_refuses_a_wrong_token,
        a_remote_worker_must_be_one,
    ],
    local: [a_tool_that_the_worker_lacks, a_registry_that_the_worker_cannot_build],
}

/// Arguments for `write`, which would succeed on the host.
fn trace(bench: &Bench) -> Value {
    json!({"path": bench.workspace.join("trace"), "text": ""})
}

async fn assert_unavailable(bench: &Bench, words: &str) {
    assert_fails(
        &bench.call("write", trace(bench)).await,
        ErrorKind::Sandbox,
        words,
    );
    assert!(!bench.workspace.join("trace").exists());
}

async fn a_registry_lists_where_its_tools_run() {
    let some = tools::registry().filter(&Filter::names(["host_only", "read"]));
    assert_eq!(
        some.placements(),
        [("host_only", Placement::Host), ("read", Placement::Host)]
    );
    let mut some = some
        .with_sandbox(Local::new("."))
        .with_sandbox_for("read", Remote::new("http://127.0.0.1/mcp", TOKEN))
        .filter(&Filter::default());
    some.register(tools::write_tool()).unwrap();
    let expected = [
        ("host_only", Placement::Host),
        ("read", Placement::Remote),
        ("write", Placement::Local),
    ];
    assert_eq!(some.placements(), expected);
    let process = some.call("host_only", "{}", &ToolContext::new()).await;
    assert_eq!(process.text(), std::process::id().to_string());
}

async fn check_names_a_sandbox_that_applies_to_no_tool() {
    let with_own = |name| tools::registry().with_sandbox_for(name, Local::new("."));
    for (name, words) in [
        ("shel", "no tool has that name (did you mean 'shell'?)"),
        ("zzz", "a sandbox is set for it, but no tool has that name"),
        ("host_only", "it does not have `sandbox_execution`"),
    ] {
        let error = with_own(name).check().unwrap_err().to_string();
        assert!(error.contains(name) && error.contains(words), "{error}");
    }

    // A tool that has been left out on purpose is no mistake.
    let mut sound = with_own("shell");
    let mut filtered = sound.filter(&Filter::names(["none"]));
    filtered
        .register(sound.get("read").unwrap().clone())
        .unwrap();
    filtered.check().unwrap();
    sound.check().unwrap();
    sound.filter(&Filter::names(["read"])).check().unwrap();
    sound.remove("shell").unwrap();
    sound.check().unwrap();
}

async fn a_renamed_tool_does_not_leave_its_sandbox_unnoticed() {
    let mut bench = Bench::local(|local| local);
    let own = Remote::new(bench.serve().await, "the-wrong-token");
    bench.registry = tools::registry().with_sandbox_for("write", own);
    let tool = bench.registry.remove("write").unwrap();
    let renamed = tool.with_prefix("files_").unwrap();
    bench.registry.register(renamed).unwrap();

    let placements = bench.registry.placements();
    assert!(placements.contains(&("files_write", Placement::Remote)));
    let result = bench.call("files_write", trace(&bench)).await;
    assert_fails(&result, ErrorKind::Sandbox, "did not run");
    assert!(!bench.workspace.join("trace").exists());
    for registry in [
        bench.registry.clone(),
        bench.registry.with_sandbox(Local::new(".")),
    ] {
        let error = registry.check().unwrap_err().to_string();
        assert!(error.contains("it is now named 'files_write'"), "{error}");
    }
}

async fn a_forgotten_init_never_runs_main_again() {
    let bench = Bench::local(|local| local);
    let mut host = Host::start(&mut this_program(), "forgetful", &bench.workspace);
    let text = host.call("write", trace(&bench));
    assert!(
        text.contains("must call `toolwright::sandbox::init` first in its `main`"),
        "{text}"
    );
    assert!(!bench.workspace.join("trace").exists());
}

async fn bubblewrap_that_is_missing_or_refused() {
    let bench = Bench::local(|local| local);
    let with_path = |directory: &Path| {
        let script =
            "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n";
        fs::write(directory.join("bwrap"), script).unwrap();
        fs::set_permissions(directory.join("bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
        let mut host = Host::start(
            this_program().env("PATH", directory),
            "host",
            &bench.workspace,
        );
        host.call("write", trace(&bench))
    };
    // One that a tool could have written does not count.
    let text = with_path(&bench.workspace);
    assert!(
        text.contains("(`bwrap`) is not on PATH; install it"),
        "{text}"
    );
    let text = with_path(bench.outside.path());
    assert!(
        text.contains("No permissions to create new namespace. It needs"),
        "{text}"
    );
    assert!(!bench.workspace.join("trace").exists());
}

async fn unusable_settings() {
    let missing = Bench::new(|workspace| Local::new(workspace.join("missing")));
    assert_unavailable(&missing, "missing cannot be used: No such file").await;
    assert_unavailable(
        &Bench::new(|_| Local::new("/")),
        "a directory other than the root",
    )
    .await;
    assert_unavailable(
        &Bench::local(|local| local.with_readable("/no/such")),
        "readable path /no/such",
    )
    .await;
    assert_unavailable(
        &Bench::local(|local| local.with_memory_limit(512)),
        "at least 32 MiB",
    )
    .await;
}

async fn a_remote_worker_refuses_a_wrong_token() {
    let url = Bench::local(|local| local).serve().await;
    for token in ["the-wrong-token", ""] {
        let bench = Bench::new(|_| Remote::new(&url, token));
        assert_unavailable(&bench, "the token is missing, wrong or not sufficient").await;
    }
    let sandboxed = Bench::local(|local| local).registry;
    let error = sandbox::bind(&sandboxed, Endpoint::loopback(0))
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("needs a bearer token"),
        "{error}"
    );
}

async fn a_remote_worker_must_be_one() {
    let endpoint = || Endpoint::with_token(([127, 0, 0, 1], 0).into(), TOKEN).unwrap();
    let error = sandbox::bind(&tools::registry(), endpoint())
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("`Registry::with_sandbox`"),
        "{error}"
    );

    let ordinary = Server::new(tools::registry())
        .bind(endpoint())
        .await
        .unwrap();
    let bench = Bench::new(|_| Remote::new(ordinary.url(), TOKEN));
    tokio::spawn(ordinary.serve());
    assert_unavailable(&bench, "the server is not a worker").await;
}

/// Has the name of a tool that the worker has.
#[tool(register = false)]
fn count() -> &'static str {
    "another tool"
}

async fn a_tool_that_the_worker_lacks() {
    let worker = Bench::local(|local| local);
    let url = worker.serve().await;
    let sandboxes: [sandbox::Sandbox; 2] = [
        Local::new(&worker.workspace).into(),
        Remote::new(url, TOKEN).into(),
    ];
    for sandbox in sandboxes {
        let mut registry = Registry::new().with_sandbox(sandbox);
        let renamed = tools::read_tool().with_name("peek").unwrap();
        let flagged_late = tools::host_only_tool().with_sandbox_execution(true);
        registry
            .register_all([renamed, flagged_late, count_tool()])
            .unwrap();
        for (name, arguments) in [
            ("peek", r#"{"path": "a"}"#),
            ("host_only", "{}"),
            ("count", "{}"),
        ] {
            let result = registry.call(name, arguments, &ToolContext::new()).await;
            assert_fails(
                &result,
                ErrorKind::Sandbox,
                "`sandbox::init` must register the same tool",
            );
        }
    }
}

async fn a_registry_that_the_worker_cannot_build() {
    let bench = Bench::local(|local| local.with_args(["--no-database"]));
    assert_unavailable(&bench, "the registry cannot be built: there is no database").await;
}
