//! Changes to a file that are all-or-nothing, and happen one at a time.

use std::fs::{self, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions};
use toolwright::{ToolContext, ToolError};

use super::errors;
use super::workspace::{Location, Workspace, is_missing, open_regular, or_dot};
use crate::support::wording::failure;

/// One name serves a whole directory, since its lock admits one writer. So the next write clears
/// away whatever a killed process left behind.
const DRAFT_NAME: &str = ".toolwright-draft";
const LOCK_RETRY: Duration = Duration::from_millis(2);

/// The sole right to change one file, which need not exist yet.
pub(crate) struct Slot<'a> {
    parent: Dir,
    name: &'a Path,
    shown: &'a str,
    lock: Lock,
    ctx: &'a ToolContext,
}

/// A file that is open for reading and appending.
pub(crate) struct Existing {
    pub(crate) file: fs::File,
    pub(crate) metadata: fs::Metadata,
}

/// The lock is on the directory, since replacing a file would leave a lock on it behind.
enum Lock {
    /// Binds other processes too, sandboxed calls among them.
    Directory(fs::File),
    /// Where directories cannot be locked.
    Process { _guard: MutexGuard<'static, ()> },
}

impl Lock {
    fn take(parent: &Dir, ctx: &ToolContext) -> Result<Self, ToolError> {
        static WRITER: Mutex<()> = Mutex::new(());
        if let Ok(directory) = parent.open(".").map(cap_std::fs::File::into_std) {
            loop {
                match directory.try_lock() {
                    Ok(()) => return Ok(Self::Directory(directory)),
                    Err(TryLockError::WouldBlock) => errors::check_cancelled(ctx)?,
                    Err(TryLockError::Error(_)) => break,
                }
                std::thread::sleep(LOCK_RETRY);
            }
        }
        Ok(Self::Process {
            _guard: WRITER.lock().unwrap_or_else(PoisonError::into_inner),
        })
    }
}

impl<'a> Slot<'a> {
    /// Waits until no other call is changing a file in the same directory.
    pub(crate) fn claim(
        workspace: &Workspace,
        location: &'a Location,
        ctx: &'a ToolContext,
    ) -> Result<Self, ToolError> {
        let shown = &location.shown;
        let (Some(parent), Some(name)) = (location.real.parent(), location.real.file_name()) else {
            return Err(errors::not_a_file(shown));
        };
        if name == DRAFT_NAME {
            return Err(
                failure("that file name is reserved", "Choose another.").with("path", &**shown)
            );
        }
        let parent = workspace.dir().open_dir(or_dot(parent)).map_err(|error| {
            if is_missing(&error) {
                let hint = "file_write makes missing directories when create_dirs is true.";
                return failure("parent directory does not exist", hint);
            }
            workspace.explain("open the parent directory", location, error)
        })?;
        let lock = Lock::take(&parent, ctx)?;
        Ok(Self {
            parent,
            name: Path::new(name),
            shown,
            lock,
            ctx,
        })
    }

    /// Opens the file that is there now, if there is one.
    ///
    /// A rename would get past the file's own permissions, so they are checked here.
    pub(crate) fn existing(&self) -> Result<Option<Existing>, ToolError> {
        let read_only = || {
            failure(
                "file is read-only",
                "Its permissions have to be changed first.",
            )
            .with("path", self.shown)
        };
        let mut options = OpenOptions::new();
        options.read(true).append(true).follow(FollowSymlinks::No);
        match open_regular(&self.parent, self.name, &mut options) {
            Ok(Some((_, metadata))) if metadata.permissions().readonly() => Err(read_only()),
            Ok(Some((file, metadata))) => Ok(Some(Existing { file, metadata })),
            Ok(None) => Err(errors::not_a_file(self.shown)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(read_only()),
            Err(error) => Err(self.failed(error)),
        }
    }

    /// Makes the file, complete from its first moment, unless something has that name.
    pub(crate) fn create(&self, content: &[u8]) -> Result<(), ToolError> {
        let draft = self.draft(content, None)?;
        match self.parent.hard_link(&draft.name, &self.parent, self.name) {
            Ok(()) => {}
            Err(_) if self.parent.symlink_metadata(self.name).is_ok() => {
                return Err(already_exists(self.shown));
            }
            // Some file systems have no hard links.
            Err(_) => self.rename(&draft)?,
        }
        drop(draft);
        self.sync_directory();
        Ok(())
    }

    /// Swaps in new content, keeping the old file's permissions and owner.
    pub(crate) fn replace(&self, old: Existing, content: &[u8]) -> Result<(), ToolError> {
        drop(old.file);
        self.rename(&self.draft(content, Some(&old.metadata))?)?;
        self.sync_directory();
        Ok(())
    }

    /// Appends in place, so that the cost does not grow with the file and `tail -f` keeps working.
    pub(crate) fn append(&self, mut old: Existing, content: &[u8]) -> Result<(), ToolError> {
        errors::check_cancelled(self.ctx)?;
        old.file
            .write_all(content)
            .and_then(|()| old.file.sync_data())
            .map_err(|error| {
                let _ = old.file.set_len(old.metadata.len());
                self.failed(error)
            })
    }

    fn draft(&self, content: &[u8], like: Option<&fs::Metadata>) -> Result<Draft<'_>, ToolError> {
        let name = match self.lock {
            Lock::Directory(_) => DRAFT_NAME.to_owned(),
            Lock::Process { .. } => format!("{DRAFT_NAME}-{}", std::process::id()),
        };
        let draft = Draft {
            parent: &self.parent,
            name,
        };
        draft
            .write(content, like)
            .map_err(|error| self.failed(error))?;
        errors::check_cancelled(self.ctx)?;
        Ok(draft)
    }

    fn rename(&self, draft: &Draft<'_>) -> Result<(), ToolError> {
        self.parent
            .rename(&draft.name, &self.parent, self.name)
            .map_err(|error| self.failed(error))
    }

    /// The change is made by now, so a failure to flush it must not be reported as no change.
    fn sync_directory(&self) {
        if let Lock::Directory(directory) = &self.lock {
            let _ = directory.sync_all();
        }
    }

    fn failed(&self, error: io::Error) -> ToolError {
        errors::system("write the file", self.shown, error).with("hint", "Nothing was changed.")
    }
}

pub(crate) fn already_exists(path: &str) -> ToolError {
    failure(
        "file already exists",
        "Edit it, or replace it with file_write in overwrite mode.",
    )
    .with("path", path)
}

/// New content under a temporary name, which is removed on drop.
struct Draft<'a> {
    parent: &'a Dir,
    name: String,
}

impl Draft<'_> {
    fn write(&self, content: &[u8], like: Option<&fs::Metadata>) -> io::Result<()> {
        let _ = self.parent.remove_file(&self.name);
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if like.is_some() {
            // The old file may be private, and a reader who got in early would stay in.
            cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let mut file = self.parent.open_with(&self.name, &options)?.into_std();
        file.write_all(content)?;
        if let Some(old) = like {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, but anyone may keep a group that they are in.
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                    .or_else(|_| fchown(&file, None, Some(old.gid())));
            }
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let _ = self.parent.remove_file(&self.name);
    }
}
