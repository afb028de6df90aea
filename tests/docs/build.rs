//! Lists the manual's pages, so that a new one cannot be left untested, and copies out the tutorial's
//! finished program.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../../docs");
    let root = Path::new("../..").canonicalize()?;
    let mut pages = vec![root.join("README.md")];
    for entry in root.join("docs").read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    let module = |page: &PathBuf| {
        let name = page.file_stem()?.to_str()?.replace('-', "_").to_lowercase();
        Some(format!("#[doc = include_str!({page:?})] mod {name} {{}}\n"))
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let tutorial = fs::read_to_string(root.join("docs/tutorial.md"))?;
    let (program, _) = tutorial
        .rsplit_once("```rust\n")
        .and_then(|(_, rest)| rest.split_once("```"))
        .ok_or_else(|| io::Error::other("the tutorial has no Rust block"))?;
    fs::write(out.join("shop.rs"), program)?;
    fs::write(
        out.join("pages.rs"),
        pages.iter().filter_map(module).collect::<String>(),
    )
}
