//! A file of notes in UTF-8, changed by one writer at a time and all at once.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use toolwright::ToolContext;

use crate::memory::background;

const MAX_BYTES: usize = 16 << 20;
const BOM: char = '\u{FEFF}';
const LOCK_NAME: &str = ".toolwright-notes.lock";
/// The lock admits one writer, so the next one clears away what a killed process left behind.
const DRAFT_NAME: &str = ".toolwright-notes.draft";
const LOCK_RETRY: Duration = Duration::from_millis(2);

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
    let turn = queue(&path).lock_owned().await;
    let work = background::run_blocking(move || {
        let _turn = turn;
        Ok(change_now(&path, &ctx, edit))
    });
    work.await.map_err(io::Error::other)?
}

/// Where this process's writers of a file wait. They hold no thread there, and only the first of
/// them polls the lock that processes share.
fn queue(path: &Path) -> Arc<tokio::sync::Mutex<()>> {
    static QUEUES: Mutex<BTreeMap<PathBuf, Weak<tokio::sync::Mutex<()>>>> =
        Mutex::new(BTreeMap::new());
    let mut queues = QUEUES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(queue) = queues.get(path).and_then(Weak::upgrade) {
        return queue;
    }
    queues.retain(|_, queue| queue.strong_count() > 0);
    let queue = Arc::default();
    queues.insert(path.to_owned(), Arc::downgrade(&queue));
    queue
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
    let _lock = lock(&path.with_file_name(LOCK_NAME), ctx)?;
    let old = read_exactly(&path)?;
    let notes = old.trim_start_matches(BOM);
    let Some(changed) = edit(notes) else {
        return Ok(false);
    };
    let bom = &old[..old.len() - notes.len()];
    replace(&path, &[bom, &changed].concat())?;
    Ok(true)
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    if text.len() > MAX_BYTES {
        return Err(too_large());
    }
    let draft = path.with_file_name(DRAFT_NAME);
    let _ = fs::remove_file(&draft);
    if let Err(error) = write_draft(&draft, path, text).and_then(|()| fs::rename(&draft, path)) {
        let _ = fs::remove_file(&draft);
        return Err(error);
    }
    // The change is made by now, so a failure to flush it must not be reported as no change.
    let _ = File::open(path.with_file_name(".")).and_then(|directory| directory.sync_all());
    Ok(())
}

/// Keeps the permissions and the owner of `original`.
fn write_draft(draft: &Path, original: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create_new(draft)?;
    if let Ok(old) = fs::metadata(original) {
        if old.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        }
        file.set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

fn too_large() -> io::Error {
    io::Error::other(format!("it may hold at most {MAX_BYTES} bytes"))
}

/// The lock has a file of its own, since replacing the notes would leave a lock on them behind.
fn lock(path: &Path, ctx: &ToolContext) -> io::Result<File> {
    let file = File::options()
        .append(true)
        .read(true)
        .create(true)
        .open(path)
        .or_else(|error| {
            // Another account may have made it, and reading is enough to lock it.
            File::open(path).map_err(|_| error)
        })?;
    loop {
        match file.try_lock() {
            _ if ctx.is_cancelled() => return Err(io::Error::other("another writer holds it")),
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
