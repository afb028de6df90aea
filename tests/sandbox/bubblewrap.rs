//! What bubblewrap itself is given, and the versions and systems on which it differs.

use std::env::{split_paths, var_os};
use std::fs;
use std::os::unix::fs::PermissionsExt as _;

use serde_json::json;
use toolwright::ErrorKind;
use toolwright::sandbox::Local;

use crate::support::{Bench, Host, assert_fails, processes_in, this_program, trials};

trials! {
    plain: [a_refusal_by_apparmor_is_named_with_its_cure],
    local: [
        the_loaders_variables_reach_only_the_inside,
        values_are_in_no_command_line,
        any_value_arrives_as_it_is,
        a_variable_cannot_add_an_option,
        a_version_with_no_size_option_still_confines,
    ],
}

async fn variable(bench: &Bench, name: &str) -> String {
    bench.text("variable", json!({"name": name})).await
}

async fn the_loaders_variables_reach_only_the_inside() {
    let bench = Bench::new(|workspace| {
        // Bubblewrap needs this library and the worker does not, so only it would fail to start.
        fs::write(workspace.join("libcap.so.2"), "not a library").unwrap();
        // The loader writes this file, where only an unconfined program can.
        let trace = workspace.with_file_name("trace");
        Local::new(workspace)
            .with_env("LD_LIBRARY_PATH", workspace)
            .with_env("LD_DEBUG", "statistics")
            .with_env("LD_DEBUG_OUTPUT", trace)
    });
    let inside = variable(&bench, "LD_LIBRARY_PATH").await;
    assert_eq!(inside, bench.workspace.to_str().unwrap());
    assert_eq!(fs::read_dir(bench.outside.path()).unwrap().count(), 1);
}

async fn values_are_in_no_command_line() {
    let secret = format!("/no/such/library-{}.so", std::process::id());
    let bench = Bench::local(|local| local.with_env("LD_PRELOAD", &secret));
    assert_eq!(variable(&bench, "LD_PRELOAD").await, secret);

    let mut bubblewraps = 0;
    for process in processes_in(&bench.workspace) {
        let read = |file| fs::read(process.join(file)).unwrap_or_default();
        let has_secret = |file| String::from_utf8_lossy(&read(file)).contains(&secret);
        assert!(!has_secret("cmdline"));
        if read("comm") == b"bwrap\n" {
            assert!(!has_secret("environ"));
            bubblewraps += 1;
        }
    }
    assert!(bubblewraps > 0);
}

async fn any_value_arrives_as_it_is() {
    // The long one is more than a pipe holds.
    let long = "x".repeat(100_000);
    let variables = [
        ("EMPTY", ""),
        ("OPTION", "--share-net"),
        ("LINES", " a\nb='é' "),
        ("LONG", &long),
        ("PATH", "/opt/bin:/usr/bin"),
        ("HOME", "/tmp"),
    ];
    for adjust in [|local| local, Local::without_bubblewrap] {
        let with_env = |local: Local, (name, value)| local.with_env(name, value);
        let bench = Bench::local(|local| variables.into_iter().fold(adjust(local), with_env));
        for (name, value) in variables {
            assert_eq!(variable(&bench, name).await, value);
        }
    }
}

/// Bubblewrap reads options that are separated by NUL bytes.
async fn a_variable_cannot_add_an_option() {
    for (name, value) in [("A", "a\0--dir\0/added"), ("A\0a\0--dir", "/added")] {
        let bench = Bench::local(|local| local.with_env(name, value));
        let result = bench.call("count", json!({})).await;
        assert_fails(&result, ErrorKind::Sandbox, "did not run");
    }
}

/// A host whose `bwrap` is this script.
fn host_with_bubblewrap(bench: &Bench, script: &str) -> Host {
    let program = bench.outside.path().join("bwrap");
    fs::write(&program, script).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = this_program();
    command.env("PATH", bench.outside.path());
    Host::start(&mut command, "host", &bench.workspace)
}

/// Acts as the version in Ubuntu 22.04 does, and leaves the work to `REAL`.
const VERSION_0_6: &str = r#"#!/bin/bash
options=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  if [ "$1" = --args ]; then
    mapfile -d '' -u "$2" -O ${#options[@]} options; shift
  else
    options+=("$1")
  fi
  shift
done
for option in "${options[@]}"; do
  case $option in
    --version) echo 'bubblewrap 0.6.1'; exit ;;
    --help) REAL --help | /bin/grep -v -e --size; exit ;;
    --size | --disable-userns | --assert-userns-disabled | --argv0 | --level-prefix)
      echo "bwrap: Unknown option $option" >&2; exit 1 ;;
  esac
done
exec REAL "${options[@]}" "$@"
"#;

async fn a_version_with_no_size_option_still_confines() {
    let path = var_os("PATH").unwrap();
    let mut programs = split_paths(&path).map(|directory| directory.join("bwrap"));
    let real = programs.find(|program| program.is_file()).unwrap();
    let bench = Bench::local(|local| local);
    let script = VERSION_0_6.replace("REAL", real.to_str().unwrap());
    let mut host = host_with_bubblewrap(&bench, &script);
    assert_eq!(host.call("count", json!({})), "1");
    let writable = "for path in / /usr /tmp /dev/shm .; do test -w $path && echo $path; done";
    assert_eq!(
        host.call("shell", json!({"command": writable})),
        "/tmp /dev/shm ."
    );
    let outside = host.call("read", json!({"path": bench.outside.path().join("bwrap")}));
    assert!(outside.contains("No such file"), "{outside}");

    // A second worker starts as the first did.
    host.call("crash", json!({}));
    assert_eq!(host.call("count", json!({})), "1");
}

async fn a_refusal_by_apparmor_is_named_with_its_cure() {
    for refusal in [
        "setting up uid map: Permission denied",
        "loopback: Failed RTM_NEWADDR: Operation not permitted",
    ] {
        let bench = Bench::local(|local| local);
        let script = format!("#!/bin/sh\necho 'bwrap: {refusal}' >&2\nexit 1\n");
        let text = host_with_bubblewrap(&bench, &script).call("count", json!({}));
        for words in [refusal, "AppArmor", "a profile with the `userns` rule"] {
            assert!(text.contains(words), "{text}");
        }
    }
}
