//! A file of notes, changed by one writer at a time and all at once.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use toolwright::{ToolContext, ToolError};

use crate::support::charset::{Charset, NotText};

const MAX_BYTES: usize = 16 << 20;
const LOCK_NAME: &str = ".toolwright-notes.lock";
/// The lock admits one writer, so the next one clears away what a killed process left behind.
const DRAFT_NAME: &str = ".toolwright-notes.draft";
const LOCK_RETRY: Duration = Duration::from_millis(2);

/// The text of a file, and the sole right to change it.
pub(super) struct NotesFile {
    name: &'static str,
    /// With links resolved, so that a link stays one.
    path: PathBuf,
    text: String,
    charset: Charset,
    old: Option<fs::Metadata>,
    _lock: File,
}

fn cannot_change(name: &str, cause: impl Display) -> ToolError {
    ToolError::plain(format!("cannot change {name}: {cause}"))
}

impl NotesFile {
    pub(super) fn claim(
        directory: &Path,
        name: &'static str,
        ctx: &ToolContext,
    ) -> Result<Self, ToolError> {
        Self::read(directory, name, ctx).map_err(|error| cannot_change(name, error))
    }

    fn read(directory: &Path, name: &'static str, ctx: &ToolContext) -> io::Result<Self> {
        fs::create_dir_all(directory)?;
        let path = std::path::absolute(directory.join(name))?;
        let path = path.canonicalize().unwrap_or(path);
        let lock = lock(&path.with_file_name(LOCK_NAME), ctx)?;
        let (old, bytes) = match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => (None, Vec::new()),
            Err(error) => return Err(error),
            Ok(old) if !old.is_file() => return Err(io::Error::other("it is not a regular file")),
            Ok(old) if old.permissions().readonly() => {
                return Err(io::Error::other("it is read-only"));
            }
            Ok(old) if old.len() > MAX_BYTES as u64 => return Err(too_large()),
            Ok(old) => (Some(old), fs::read(&path)?),
        };
        let charset = Charset::detect(&bytes);
        let (text, is_malformed) = charset.decode(&bytes);
        if is_malformed || NotText::check(&bytes).is_err() {
            return Err(io::Error::other("it is not valid text; save it as UTF-8"));
        }
        let text = text.into_owned();
        Ok(Self {
            name,
            path,
            text,
            charset,
            old,
            _lock: lock,
        })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Keeps the file's encoding, permissions and owner.
    pub(super) fn save(&self, text: &str) -> Result<(), ToolError> {
        let bytes = self.charset.encode(text).map_err(|lacking| {
            let encoding = self.charset.name();
            cannot_change(
                self.name,
                format!("it is in {encoding}, which has no {lacking:?}; save it as UTF-8"),
            )
        })?;
        let draft = self.path.with_file_name(DRAFT_NAME);
        let _ = fs::remove_file(&draft);
        let saving = self.write(&draft, &[self.charset.bom(), &bytes].concat());
        if let Err(error) = saving.and_then(|()| fs::rename(&draft, &self.path)) {
            let _ = fs::remove_file(&draft);
            return Err(cannot_change(self.name, error));
        }
        // The change is made by now, so a failure to flush it must not be reported as no change.
        let _ =
            File::open(self.path.with_file_name(".")).and_then(|directory| directory.sync_all());
        Ok(())
    }

    fn write(&self, draft: &Path, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > MAX_BYTES {
            return Err(too_large());
        }
        let mut file = File::create_new(draft)?;
        if let Some(old) = &self.old {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            }
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()
    }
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
