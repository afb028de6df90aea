//! Changes to a file that are all-or-nothing, and happen one at a time.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions};
use toolwright::{ToolContext, ToolError};

use super::errors;
use super::lock::Lock;
use super::workspace::{Location, Workspace, open_regular};

/// One name serves a whole directory, since its lock admits one writer. So the next write clears
/// away whatever a killed process left behind.
const DRAFT_NAME: &str = ".toolwright-draft";

/// The sole right to change one file, which need not exist yet.
pub(crate) struct LockedFile<'a> {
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

impl<'a> LockedFile<'a> {
    /// Waits until no other call is changing a file in the same directory.
    pub(crate) fn new(
        workspace: &Workspace,
        location: &'a Location,
        ctx: &'a ToolContext,
    ) -> Result<Self, ToolError> {
        check_not_reserved(location)?;
        let (parent, name) = workspace.open_parent(location)?;
        let lock = Lock::take(&parent, ctx)?;
        Ok(Self {
            parent,
            name,
            shown: &location.shown,
            lock,
            ctx,
        })
    }

    /// Opens the file that is there now, if there is one.
    ///
    /// A rename would get past the file's own permissions, so they are checked here.
    pub(crate) fn existing(&self) -> Result<Option<Existing>, ToolError> {
        let read_only = || errors::read_only(self.shown);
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

    /// Creates the file atomically with all of its content, unless the name exists.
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
        self.lock.sync_directory();
        Ok(())
    }

    /// Swaps in new content, keeping the old file's permissions and owner.
    pub(crate) fn replace(&self, old: Existing, content: &[u8]) -> Result<(), ToolError> {
        drop(old.file);
        self.rename(&self.draft(content, Some(&old.metadata))?)?;
        self.lock.sync_directory();
        Ok(())
    }

    /// Replaces the file, or makes it if there is none.
    pub(crate) fn write(&self, content: &[u8]) -> Result<(), ToolError> {
        match self.existing()? {
            Some(old) => self.replace(old, content),
            None => self.create(content),
        }
    }

    /// Appends in place, so that the cost does not grow with the file and `tail -f` keeps working.
    pub(crate) fn append(&self, mut old: Existing, content: &[u8]) -> Result<(), ToolError> {
        errors::check_cancelled(self.ctx)?;
        let written = old.file.write_all(content);
        let Err(error) = written.and_then(|()| old.file.sync_data()) else {
            return Ok(());
        };
        if self.truncate(old.metadata.len()).is_ok() {
            return Err(self.failed(error));
        }
        let hint = "A part of the text may have been appended. Read the end of the file.";
        Err(errors::system("write the file", self.shown, error).with_hint(hint))
    }

    /// Opens the file again, since Windows lets no handle that appends change the length.
    fn truncate(&self, len: u64) -> io::Result<()> {
        let mut options = OpenOptions::new();
        options.write(true).follow(FollowSymlinks::No);
        let opened = open_regular(&self.parent, self.name, &mut options)?;
        opened.ok_or(ErrorKind::NotFound)?.0.set_len(len)
    }

    fn draft(&self, content: &[u8], like: Option<&fs::Metadata>) -> Result<Draft<'_>, ToolError> {
        let name = if self.lock.binds_other_processes() {
            DRAFT_NAME.to_owned()
        } else {
            format!("{DRAFT_NAME}-{}", std::process::id())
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

    fn failed(&self, error: io::Error) -> ToolError {
        errors::system("write the file", self.shown, error).with_hint("Nothing was changed.")
    }
}

/// The next write in its directory would remove a file that is named like a draft.
pub(crate) fn check_not_reserved(location: &Location) -> Result<(), ToolError> {
    if location.real.ends_with(DRAFT_NAME) {
        let refusal = ToolError::new("that file name is reserved").with_hint("Choose another.");
        return Err(refusal.with("path", &*location.shown));
    }
    Ok(())
}

pub(crate) fn already_exists(path: &str) -> ToolError {
    ToolError::new("file already exists")
        .with_hint("Edit it, or replace it with file_write in overwrite mode.")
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
            // The old file may be private, and a process that opened the draft early would keep its
            // access.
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
