//! The tables that need crates with many tools, which are written under `target/generated`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::measure::instructions;
use crate::reports::{heading, row, whole};

const BENCH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const TOOLWRIGHT: &str = concat!(
    "toolwright = { path = '",
    env!("CARGO_MANIFEST_DIR"),
    "/../../runtime' }"
);
const RMCP: &str =
    r#"rmcp = { version = "3.16", default-features = false, features = ["server", "macros"] }"#;
const DERIVES: &str = "schemars = '1'\nserde = { version = '1', features = ['derive'] }";

const EDITS: usize = 7;
const LOOKUPS: u32 = 10_000;

struct Crate(PathBuf);

impl Crate {
    fn new(name: &str, dependencies: &[&str], source: &str) -> Result<Self> {
        let root = Path::new(BENCH).join("target/generated").join(name);
        fs::create_dir_all(root.join("src"))?;
        // What is measured is in the dependencies. Optimising 10,000 tools would only take time.
        let profile = "[profile.release.package.generated]\nopt-level = 0";
        let dependencies = dependencies.join("\n");
        let manifest = format!(
            "[package]\nname = 'generated'\nedition = '2024'\n[workspace]\n{profile}\n[dependencies]\n{dependencies}\n"
        );
        fs::write(root.join("Cargo.toml"), manifest)?;
        let generated = Self(root);
        generated.write(source)?;
        Ok(generated)
    }

    fn write(&self, source: &str) -> Result<()> {
        Ok(fs::write(self.0.join("src/main.rs"), source)?)
    }

    fn target(&self) -> PathBuf {
        self.0.with_file_name("target")
    }

    fn cargo(&self, arguments: &[&str]) -> Result<String> {
        let mut cargo = Command::new(env!("CARGO"));
        let output = cargo
            .args(arguments)
            .current_dir(&self.0)
            .env("CARGO_TARGET_DIR", self.target())
            .output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// Does one more step for each argument, and fails if discovery builds a schema.
const REGISTRY_MAIN: &str = r#"
static SCHEMAS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[schemars(transform = |_: &mut schemars::Schema| { SCHEMAS.fetch_add(1, std::sync::atomic::Ordering::Relaxed); })]
struct Counted(u8);
fn main() {
    let Some(lookups) = std::env::args().nth(1) else { return };
    let registry = toolwright::Registry::discover().unwrap();
    assert_eq!(SCHEMAS.load(std::sync::atomic::Ordering::Relaxed), 0);
    for _ in 0..lookups.parse().unwrap() {
        assert!(registry.get("tool_7").is_some());
    }
    if std::env::args().nth(2).is_some() {
        registry.check().unwrap();
        assert!(SCHEMAS.load(std::sync::atomic::Ordering::Relaxed) >= 10);
    }
    std::process::exit(0);
}
"#;

pub fn registries() -> Result<()> {
    let columns = [
        "Tools",
        "`discover`, a tool",
        "Schemas that it builds",
        "One look-up",
        "`check`, a tool",
    ];
    heading("Start-up and look-up, in instructions", &columns);
    for count in [10, 1000, 10_000] {
        let tool = |n| {
            format!(
                "/// Do.\n#[toolwright::tool(tags = [\"a\"])] fn tool_{n}(n: Counted) -> u8 {{ n.0 }}\n"
            )
        };
        let source = (0..count).map(tool).collect::<String>() + REGISTRY_MAIN;
        let generated = Crate::new("registries", &[TOOLWRIGHT, DERIVES], &source)?;
        generated.cargo(&["build", "--release"])?;
        let run = |arguments: &[&str]| {
            instructions(generated.target().join("release/generated"), arguments)
        };
        let idle = run(&[])?;
        let discovered = run(&["0"])?;
        let lookup = (run(&[&LOOKUPS.to_string()])? - discovered) / f64::from(LOOKUPS);
        let [discover, check] = [discovered - idle, run(&["0", "check"])? - discovered]
            .map(|all| all / f64::from(count));
        row(
            &whole(count.into()),
            [
                whole(discover),
                "none".to_owned(),
                whole(lookup),
                whole(check),
            ],
        );
    }
    Ok(())
}

/// 200 tools like `search`, with `edit` in the body of one.
fn toolwright_source(edit: usize) -> String {
    let tool = |n| {
        let edit = if n == 100 { edit } else { 0 };
        format!(
            "/// Search.\n#[toolwright::tool] async fn tool_{n}(\n/// Words.\n#[arg(min_len = 1)] query: &str, \
             #[arg(min = 1, max = 100)] limit: u32, tags: Option<Vec<String>>) -> String \
             {{ format!(\"{{query}} {{limit}} {{tags:?}} {edit}\") }}\n"
        )
    };
    (0..200).map(tool).collect::<String>() + "fn main() { toolwright::get_tool_names(); }"
}

fn rmcp_source(edit: usize) -> String {
    let arguments = |n| {
        format!(
            "#[derive(serde::Deserialize, schemars::JsonSchema)] struct Args{n} {{\n/// Words.\n\
             #[schemars(length(min = 1))] query: String, #[schemars(range(min = 1, max = 100))] limit: u32, \
             tags: Option<Vec<String>> }}\n"
        )
    };
    let tool = |n| {
        let edit = if n == 100 { edit } else { 0 };
        format!(
            "/// Search.\n#[tool] async fn tool_{n}(&self, Parameters(Args{n} {{ query, limit, tags }}): Parameters<Args{n}>) \
             -> String {{ format!(\"{{query}} {{limit}} {{tags:?}} {edit}\") }}\n"
        )
    };
    let (arguments, tools): (String, String) = (0..200).map(|n| (arguments(n), tool(n))).unzip();
    format!(
        "use rmcp::{{handler::server::wrapper::Parameters, tool, tool_router}};\n{arguments}struct Server;\n\
         #[tool_router] impl Server {{\n{tools}}}\nfn main() {{ Server::tool_router(); }}"
    )
}

pub fn builds() -> Result<()> {
    let toolwright = Crate::new("toolwright", &[TOOLWRIGHT, DERIVES], &toolwright_source(0))?;
    let rmcp = Crate::new("rmcp", &[RMCP, DERIVES], &rmcp_source(0))?;
    let subjects = [
        (
            "Toolwright",
            toolwright,
            toolwright_source as fn(usize) -> String,
        ),
        ("rmcp", rmcp, rmcp_source),
    ];
    let mut seconds = [Vec::new(), Vec::new()];
    // In turns, so that a busy moment slows both. The first check builds the dependencies.
    for edit in 0..=EDITS {
        for ((_, generated, source), seconds) in subjects.iter().zip(&mut seconds) {
            generated.write(&source(edit))?;
            let start = Instant::now();
            generated.cargo(&["check"])?;
            if edit > 0 {
                seconds.push(start.elapsed().as_secs_f64());
            }
        }
    }
    heading(
        "Building",
        &[
            "Framework",
            "Crates",
            "`cargo check` after editing one of 200 tools",
        ],
    );
    let medians = seconds.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds[EDITS / 2]
    });
    for ((name, generated, _), median) in subjects.iter().zip(medians) {
        let tree = generated.cargo(&["tree", "--edges", "normal,build", "--prefix", "none"])?;
        let crates: std::collections::BTreeSet<_> = tree
            .lines()
            .skip(1)
            .map(|line| line.trim_end_matches(" (*)"))
            .collect();
        row(
            name,
            [
                crates.len().to_string(),
                format!("{median:.2} s ({:.2}x)", median / medians[1]),
            ],
        );
    }
    Ok(())
}
