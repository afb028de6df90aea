//! The root directory, and the paths inside it.
//!
//! Confinement does not rest on [`Workspace::locate`], which a link swapped in a moment later would
//! outdate. Everything is opened through a `cap_std` handle on the root, which refuses a way out as
//! part of the open itself. Locating only maps what `cap_std` would refuse although it is inside
//! (absolute paths and absolute links), and finds the file that a write should replace.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, OpenOptions};
use toolwright::{ToolContext, ToolError};

use super::{errors, lookalike};
use crate::support::root::configured_root;

/// Linux's own limit.
const MAX_LINKS: usize = 40;

pub(crate) struct Workspace {
    dir: Dir,
    /// Absolute, but otherwise as the operator spelt it.
    root: PathBuf,
    canonical_root: PathBuf,
}

/// A path that was inside the root when it was located.
pub(crate) struct Location {
    /// From the root, with all links resolved.
    pub(crate) real: PathBuf,
    /// From the root, as results show it.
    pub(crate) shown: String,
}

impl Workspace {
    pub(crate) fn open(ctx: &ToolContext) -> Result<Self, ToolError> {
        let root = configured_root(ctx)?;
        let open = || -> io::Result<Self> {
            let canonical_root = fs::canonicalize(root)?;
            let dir = Dir::open_ambient_dir(&canonical_root, ambient_authority())?;
            Ok(Self {
                dir,
                root: std::path::absolute(root)?,
                canonical_root,
            })
        };
        open().map_err(|error| errors::system("open the configured root", root, error))
    }

    pub(crate) fn dir(&self) -> &Dir {
        &self.dir
    }

    /// Locates a path that a model sent. It need not exist.
    pub(crate) fn locate(&self, path: &str) -> Result<Location, ToolError> {
        let relative = self.relative(errors::check_path(path)?)?;
        let real = self.resolve(&relative)?;
        // After a link, `..` does not undo the name before it, so only the resolved path is
        // correct.
        let climbs = relative
            .components()
            .any(|part| part == Component::ParentDir);
        let shown = show(if climbs { &real } else { &relative });
        Ok(Location { real, shown })
    }

    /// Maps an absolute path to the same place as seen from the root.
    pub(crate) fn relative(&self, path: &Path) -> Result<PathBuf, ToolError> {
        if matches!(
            path.components().next(),
            Some(Component::RootDir | Component::Prefix(_))
        ) {
            let is_root = |prefix: &&Path| {
                *prefix == self.root
                    || *prefix == self.canonical_root
                    || fs::canonicalize(prefix).is_ok_and(|real| real == self.canonical_root)
            };
            let root = path.ancestors().filter(is_root).last();
            let inside = root.and_then(|root| path.strip_prefix(root).ok());
            return inside.map(Path::to_owned).ok_or_else(|| self.escape());
        }
        Ok(path.to_owned())
    }

    /// Replaces every link and `..` in a path from the root by what it stands for.
    pub(crate) fn resolve(&self, path: &Path) -> Result<PathBuf, ToolError> {
        let mut real = PathBuf::new();
        let mut links_left = MAX_LINKS;
        self.follow(path, &mut real, &mut links_left)?;
        Ok(real)
    }

    fn follow(
        &self,
        path: &Path,
        real: &mut PathBuf,
        links_left: &mut usize,
    ) -> Result<(), ToolError> {
        for part in path.components() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir if real.pop() => continue,
                Component::Normal(name) => real.push(name),
                _ => return Err(self.escape()),
            }
            let Ok(target) = self.dir.read_link_contents(&real) else {
                continue;
            };
            *links_left = links_left.checked_sub(1).ok_or_else(|| {
                ToolError::new("path leads into a loop of symbolic links").with("path", show(real))
            })?;
            if target.has_root() {
                real.clear();
            } else {
                real.pop();
            }
            self.follow(&self.relative(&target)?, real, links_left)?;
        }
        Ok(())
    }

    /// What is at a location, if anything.
    pub(crate) fn metadata(&self, location: &Location) -> Result<Option<Metadata>, ToolError> {
        match self.dir.metadata(or_dot(&location.real)) {
            Ok(metadata) => Ok(Some(metadata)),
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(self.explain("look up the path", location, error)),
        }
    }

    /// Opens a regular file for reading.
    pub(crate) fn open_file(&self, location: &Location) -> Result<fs::File, ToolError> {
        let path = &location.shown;
        // Asking first matters, since merely opening a device can have an effect.
        if !self
            .metadata(location)?
            .ok_or_else(|| self.missing_file(location))?
            .is_file()
        {
            return Err(errors::not_a_file(path));
        }
        match open_regular(&self.dir, &location.real, OpenOptions::new().read(true)) {
            Ok(Some((file, _))) => Ok(file),
            Ok(None) => Err(errors::not_a_file(path)),
            Err(error) => Err(self.explain("read the file", location, error)),
        }
    }

    /// Opens the directory that holds a location, and gives the name in it.
    pub(crate) fn open_parent<'a>(
        &self,
        location: &'a Location,
    ) -> Result<(Dir, &'a Path), ToolError> {
        let (Some(parent), Some(name)) = (location.real.parent(), location.real.file_name()) else {
            return Err(errors::not_a_file(&location.shown));
        };
        match self.dir.open_dir(or_dot(parent)) {
            Ok(parent) => Ok((parent, Path::new(name))),
            Err(error) if is_missing(&error) => {
                let hint = "file_write makes missing directories when create_dirs is true.";
                Err(self.not_found("parent directory does not exist", hint, location))
            }
            Err(error) => Err(self.explain("open the parent directory", location, error)),
        }
    }

    pub(crate) fn create_parents(&self, location: &Location) -> Result<(), ToolError> {
        let parent = location.real.parent().unwrap_or(Path::new(""));
        self.dir
            .create_dir_all(parent)
            .map_err(|error| self.explain("create the parent directory", location, error))
    }

    /// An error about a missing path. If another path looks the same, the hint names that instead.
    pub(crate) fn not_found(&self, cause: &str, hint: &str, location: &Location) -> ToolError {
        let lookalike = lookalike::describe(&self.dir, &location.real);
        ToolError::new(cause).with_hint(lookalike.as_deref().unwrap_or(hint))
    }

    pub(crate) fn missing_file(&self, location: &Location) -> ToolError {
        let hint = "Paths start at the root. List the directory to see what is there.";
        self.not_found("file does not exist", hint, location)
            .with("path", &*location.shown)
    }

    pub(crate) fn missing_directory(&self, location: &Location) -> ToolError {
        let cause = format!("Directory not found: {}", location.shown);
        self.not_found(&cause, "Paths start at the root, which is \".\".", location)
    }

    /// Words an error from an operation on [`Self::dir`].
    pub(crate) fn explain(&self, action: &str, location: &Location, error: io::Error) -> ToolError {
        // This is how `cap_std` reports an escape from the root. The system's own errors have a
        // code.
        if error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none() {
            return self.escape();
        }
        errors::system(action, &location.shown, error)
    }

    pub(crate) fn escape(&self) -> ToolError {
        ToolError::new(format!(
            "path must stay within the configured root: {}",
            self.root.display()
        ))
    }
}

/// Opens a file and gives its metadata, or `None` if it turns out not to be a regular one.
/// It never waits, as a plain open of a named pipe would.
pub(crate) fn open_regular(
    dir: &Dir,
    path: &Path,
    options: &mut OpenOptions,
) -> io::Result<Option<(fs::File, fs::Metadata)>> {
    let file = dir.open_with(path, options.nonblock(true))?.into_std();
    let metadata = file.metadata()?;
    Ok(metadata.is_file().then_some((file, metadata)))
}

pub(crate) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// The root is the empty path, which system calls do not take.
pub(crate) fn or_dot(path: &Path) -> &Path {
    if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    }
}

/// A relative path with `/` between its names, or `.` if it has none.
pub(crate) fn show(path: &Path) -> String {
    let names = path.components().filter(|part| *part != Component::CurDir);
    let names: Vec<_> = names
        .map(|name| name.as_os_str().to_string_lossy())
        .collect();
    if names.is_empty() {
        ".".to_owned()
    } else {
        names.join("/")
    }
}
