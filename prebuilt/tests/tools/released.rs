//! The program's commands, flags and TOML keys, against those of each release.

#[path = "../../../tests/release/released.rs"]
mod guard;

use std::process::Command;

use crate::support::{PROGRAM, Root};

fn output(arguments: &[&str]) -> String {
    let output = Command::new(PROGRAM).args(arguments).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// The text between `[label: ` and `]`.
fn bracketed<'t>(text: &'t str, label: &str) -> Option<&'t str> {
    Some(
        text.split_once(&format!("[{label}: "))?
            .1
            .split_once(']')?
            .0,
    )
}

/// A line for each command, argument, flag, default and possible value in the help of `command`.
fn syntax(command: &[&str], lines: &mut Vec<String>) {
    let help = output(&[command, &["-h"]].concat());
    let prefix = ["toolwright"]
        .iter()
        .chain(command)
        .copied()
        .collect::<Vec<_>>()
        .join(" ");
    let mut heading = "";
    let mut item = "";
    for line in help.lines() {
        if let Some(usage) = line.strip_prefix("Usage: ") {
            // What is required must stay just as it is.
            let words = usage
                .split(' ')
                .skip(1)
                .filter(|word| !word.starts_with('['));
            lines.push(format!("usage: {}", words.collect::<Vec<_>>().join(" ")));
        }
        if !line.starts_with(' ') {
            heading = line;
            continue;
        }
        // Deeper lines continue the description of the item above.
        if !line.starts_with("       ") {
            item = line.trim().split("  ").next().unwrap();
        }
        match heading {
            "Commands:" if item != "help" => syntax(&[command, &[item]].concat(), lines),
            "Arguments:" | "Options:" => lines.push(format!("{prefix} {item}")),
            _ => continue,
        }
        lines.extend(
            bracketed(line, "default").map(|it| format!("{prefix} {item} defaults to {it}")),
        );
        let values = bracketed(line, "possible values")
            .into_iter()
            .flat_map(|it| it.split(", "));
        lines.extend(values.map(|value| format!("{prefix} {item} takes {value}")));
    }
}

/// The names that the program expects in place of the one that `toml` has wrong.
fn expected(toml: &str) -> Vec<String> {
    let root = Root::with("options.toml", toml);
    let error = output(&[
        "--config",
        root.dir().join("options.toml").to_str().unwrap(),
        "list",
    ]);
    let names = error
        .split_once("`unknown`, expected")
        .map_or("", |(_, names)| names);
    names
        .split('`')
        .skip(1)
        .step_by(2)
        .map(str::to_owned)
        .collect()
}

/// A line for each key of `table`, at any depth, and for each value of a key that is an enum.
fn keys(table: &str, fixed: &str, lines: &mut Vec<String>) {
    let prefix = if table.is_empty() {
        String::new()
    } else {
        format!("{table}.")
    };
    for key in expected(&format!("{fixed}{prefix}unknown = 1")) {
        let path = format!("{prefix}{key}");
        lines.push(format!("key {path}"));
        if !path.ends_with(".embedder") {
            keys(&path, fixed, lines);
        }
        let values = expected(&format!("{fixed}{path} = 'unknown'"));
        lines.extend(
            values
                .iter()
                .map(|value| format!("key {path} takes {value}")),
        );
    }
}

#[test]
#[cfg_attr(not(feature = "full"), ignore = "needs the feature `full`")]
fn each_released_command_flag_and_key_is_still_there() {
    let mut lines = Vec::new();
    syntax(&[], &mut lines);
    keys("", "", &mut lines);
    // Its keys depend on its kind.
    for kind in expected("memory.embedder.kind = 'unknown'") {
        lines.push(format!("key memory.embedder.kind takes {kind}"));
        keys(
            "memory.embedder",
            &format!("memory.embedder.kind = '{kind}'\n"),
            &mut lines,
        );
    }
    lines.sort();
    lines.dedup();
    guard::assert_nothing_is_gone("program.txt", &(lines.join("\n") + "\n"), str::to_owned);
}
