//! A file of notes in UTF-8, changed under the same lock as the file tools use.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use toolwright::{ToolContext, ToolError};

use crate::memory::background;
use crate::support::fs::atomic::LockedFile;
use crate::support::fs::workspace::{Location, Workspace};
use crate::support::sync::SharedByKey;

const MAX_BYTES: usize = 16 << 20;
const BOM: char = '\u{FEFF}';

/// Where this process's writers of a file wait. They hold no thread there, and only the first of
/// them polls the lock that processes share.
static QUEUES: SharedByKey<PathBuf, tokio::sync::Mutex<()>> = SharedByKey::new();

/// The notes in a file, without any byte order mark. A missing file has none.
pub(super) fn read(path: &Path) -> io::Result<String> {
    Ok(read_exactly(path)?.trim_start_matches(BOM).to_owned())
}

fn read_exactly(path: &Path) -> io::Result<String> {
    let bytes = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(error),
        Ok(file) if !file.is_file() => return Err(io::Error::other("it is not a regular file")),
        Ok(file) if file.len() > MAX_BYTES as u64 => return Err(too_large()),
        Ok(_) => fs::read(path)?,
    };
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => Err(io::Error::other("it is not valid text; save it as UTF-8")),
    }
}

/// Replaces the notes with what `edit` makes of them. False, with nothing written, if that is `None`.
pub(super) async fn change(
    path: PathBuf,
    ctx: ToolContext,
    edit: impl Fn(&str) -> Option<String> + Send + 'static,
) -> io::Result<bool> {
    let turn = QUEUES.get(path.clone()).lock_owned().await;
    let work = background::run_blocking(move || {
        let _turn = turn;
        Ok(change_now(&path, &ctx, edit))
    });
    work.await.map_err(io::Error::other)?
}

fn change_now(
    path: &Path,
    ctx: &ToolContext,
    edit: impl Fn(&str) -> Option<String>,
) -> io::Result<bool> {
    let path = std::path::absolute(path)?;
    // An edit that finds nothing must not make the directory.
    if !path.try_exists()? && edit("").is_none() {
        return Ok(false);
    }
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    // With links resolved, so that a link stays one.
    let path = path.canonicalize().unwrap_or(path);
    let (workspace, location) = locate(&path)?;
    let target = LockedFile::new(&workspace, &location, ctx).map_err(to_io_error)?;
    let old = read_exactly(&path)?;
    let notes = old.trim_start_matches(BOM);
    let Some(changed) = edit(notes) else {
        return Ok(false);
    };
    let bom = &old[..old.len() - notes.len()];
    let new = [bom, &changed].concat();
    if new.len() > MAX_BYTES {
        return Err(too_large());
    }
    target.write(new.as_bytes()).map_err(to_io_error)?;
    Ok(true)
}

/// The nearest directory above `path` whose name is valid UTF-8, which a root has to be.
fn locate(path: &Path) -> io::Result<(Workspace, Location)> {
    let root = path.ancestors().skip(1).find_map(Path::to_str);
    let root = root.unwrap_or_default();
    let ctx = ToolContext::new().with_config("file_tool_root", root);
    let real = path.strip_prefix(root).map_err(io::Error::other)?;
    let location = Location {
        real: real.to_owned(),
        shown: real.display().to_string(),
    };
    Ok((Workspace::open(&ctx).map_err(to_io_error)?, location))
}

fn to_io_error(error: ToolError) -> io::Error {
    io::Error::other(error.message())
}

fn too_large() -> io::Error {
    io::Error::other(format!("it may hold at most {MAX_BYTES} bytes"))
}
