//! Lists the manual's pages, so that a new one cannot be left untested.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../../docs");
    let root = Path::new("../..").canonicalize()?;
    let mut pages = vec![root.join("README.md")];
    for entry in root.join("docs").read_dir()? {
        pages.push(entry?.path());
    }
    let module = |page: &PathBuf| {
        let name = page.file_stem()?.to_str()?.replace('-', "_").to_lowercase();
        Some(format!("#[doc = include_str!({page:?})] mod {name} {{}}\n"))
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(
        out.join("pages.rs"),
        pages.iter().filter_map(module).collect::<String>(),
    )
}
