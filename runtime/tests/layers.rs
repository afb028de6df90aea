//! The runtime's modules use each other in one direction only.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use regex::Regex;

/// Each may use those before it.
const ORDER: [&str; 22] = [
    "platform",
    "limits",
    "text",
    "json",
    "schema",
    "validator",
    "result",
    "context",
    "arguments",
    "tool",
    "ask",
    "call",
    "policy",
    "registry",
    "contract",
    "recording",
    "provider",
    "mcp",
    "sandbox",
    "inspect",
    "cli",
    "private",
];

struct Source {
    /// From `src`, with `/` between its parts.
    path: String,
    /// With no comments.
    code: String,
}

impl Source {
    fn module(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap()
    }

    /// The first segment of each path that starts at the crate's root.
    fn names_from_root(&self) -> Vec<&str> {
        let depth = self.path.trim_end_matches("/mod.rs").split('/').count();
        let root = Regex::new(&format!(r"\bcrate::|(super::){{{depth}}}")).unwrap();
        let paths = root
            .find_iter(&self.code)
            .map(|root| &self.code[root.end()..]);
        paths.flat_map(first_segments).collect()
    }
}

/// `a` for `a::b`, and `a` and `d` for `{a::{b, c}, d}`.
fn first_segments(path: &str) -> Vec<&str> {
    let mut starts = Vec::new();
    let mut depth = 0;
    for (at, c) in path.char_indices() {
        match c {
            '{' => depth += 1,
            '}' => depth -= 1,
            _ if at == 0 => starts.push(0),
            _ => {}
        }
        match (c, depth) {
            (_, 0) => break,
            ('{' | ',', 1) => starts.push(at + 1),
            _ => {}
        }
    }
    let word = |at: usize| {
        path[at..]
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
    };
    starts
        .into_iter()
        .filter_map(word)
        .filter(|word| !word.is_empty())
        .collect()
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut pending = vec![root.clone()];
    let mut sources = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let code = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        sources.push(Source {
            path: path
                .strip_prefix(&root)
                .unwrap()
                .to_str()
                .unwrap()
                .replace('\\', "/"),
            code: code.collect::<Vec<_>>().join("\n"),
        });
    }
    sources
}

/// Each use of a later module, as `file: name`.
fn violations(sources: &[Source]) -> Vec<String> {
    let mut homes: HashMap<_, _> = ORDER.iter().map(|module| (*module, *module)).collect();
    homes.insert("__private", "private");
    let lib = sources
        .iter()
        .find(|source| source.path == "lib.rs")
        .unwrap();
    for export in Regex::new(r"pub use (\w+)::([^;]+);")
        .unwrap()
        .captures_iter(&lib.code)
    {
        let (_, [module, names]) = export.extract();
        for name in first_segments(names) {
            homes.entry(name).or_insert(module);
        }
    }
    let rank = |module: &str| {
        let rank = ORDER.iter().position(|known| *known == module);
        rank.unwrap_or_else(|| panic!("`{module}` has no place in the order"))
    };
    let mut found = Vec::new();
    // `strategies` is for unit tests alone.
    for source in sources
        .iter()
        .filter(|source| !matches!(source.module(), "lib" | "strategies"))
    {
        for name in source.names_from_root() {
            if name != "strategies"
                && rank(homes.get(name).unwrap_or(&name)) > rank(source.module())
            {
                found.push(format!("{}: {name}", source.path));
            }
        }
    }
    found
}

#[test]
fn each_module_uses_only_those_before_it() {
    assert_eq!(violations(&sources()), [""; 0]);
}

#[test]
fn a_use_of_a_later_module_is_found_however_it_is_written() {
    for (path, code, name) in [
        ("json/new.rs", "use crate::schema::Parameters;", "schema"),
        (
            "tool/new.rs",
            "use crate::{json::{A, B},\n Registry};",
            "Registry",
        ),
        (
            "call/new.rs",
            "fn f() { crate::sandbox::init() }",
            "sandbox",
        ),
        ("call/new.rs", "use super::super::provider::X;", "provider"),
        ("mcp/new/mod.rs", "use super::super::{Tool, cli};", "cli"),
    ] {
        let mut sources = sources();
        sources.retain(|source| source.path == "lib.rs");
        sources.push(Source {
            path: path.to_owned(),
            code: code.to_owned(),
        });
        assert_eq!(violations(&sources), [format!("{path}: {name}")]);
    }
}

#[test]
fn only_the_sandbox_and_the_command_line_know_of_the_sandbox_feature() {
    let feature = Regex::new(r#"feature\s*=\s*"sandbox""#).unwrap();
    let sources = sources();
    let knowing = sources
        .iter()
        .filter(|source| feature.is_match(&source.code));
    let mut modules: Vec<_> = knowing
        .map(Source::module)
        .filter(|module| *module != "sandbox")
        .collect();
    modules.sort_unstable();
    modules.dedup();
    assert_eq!(modules, ["cli", "lib"]);
}
