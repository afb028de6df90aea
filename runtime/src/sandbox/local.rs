//! The settings of a worker on this machine.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value};

/// The configuration keys that name the directory which tools work in.
const ROOT_KEYS: [&str; 2] = ["file_tool_root", "workspace_root"];

/// A worker on this machine, under bubblewrap 0.6 or later. Only Linux has one.
///
/// It can write to its workspace and to a `/tmp` of its own, and read the system's programs and
/// libraries. It has no network, and sees no other files, processes or environment variables.
///
/// ```
/// use toolwright::sandbox::Local;
///
/// let sandbox = Local::new("workspace").with_readable("/opt/tools").with_memory_limit(512 << 20);
/// ```
///
/// # What the worker sees
///
/// | Access | Inside |
/// |---|---|
/// | Writable | The workspace. A private `/tmp` and `/dev/shm`, which hold `HOME` and end with the worker. |
/// | Readable | `/usr`, `/bin`, `/sbin`, `/lib*`, `/nix/store`, your program's file, the paths that you add, and of `/etc` the user names, name service, certificates, fonts and the like |
/// | Hidden | Every other file, such as homes, `/var`, `/run`, `/sys` and `/etc/shadow`; the host's variables, processes and terminal; its open files, from Linux 5.11 on |
/// | Network | A loopback of its own, unless you turn the host's on. Then there is **no guard**: local services, abstract Unix sockets and cloud metadata are within reach. |
/// | Limits | Private memory for each process; the size of `/tmp` and of `/dev/shm`; 4096 processes and threads, which the kernel does not enforce on root |
///
/// If the host runs as root, `/proc` is read-only.
#[derive(Clone)]
#[must_use]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Local {
    pub(super) workspace: PathBuf,
    pub(super) readable: Vec<PathBuf>,
    pub(super) variables: Vec<(OsString, OsString)>,
    pub(super) arguments: Vec<OsString>,
    pub(super) has_network: bool,
    pub(super) memory_limit: u64,
    pub(super) grace: Duration,
    pub(super) uses_bubblewrap: bool,
}

impl Local {
    /// `workspace` must exist. It keeps its path inside, and is the worker's current directory.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        Self {
            workspace: workspace.into(),
            readable: Vec::new(),
            variables: Vec::new(),
            arguments: Vec::new(),
            has_network: false,
            memory_limit: 2 << 30,
            grace: Duration::from_secs(4),
            uses_bubblewrap: true,
        }
    }

    /// Gives the worker all of this machine's network, its loopback services included.
    pub fn with_network(mut self, has_network: bool) -> Self {
        self.has_network = has_network;
        self
    }

    /// Sets the most memory that each process in the sandbox may allocate, and from bubblewrap 0.7
    /// on the size of its `/tmp`: 2 GiB.
    ///
    /// With an older or a setuid bubblewrap, `/tmp` may take half of the machine's memory.
    pub fn with_memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = bytes;
        self
    }

    /// Sets how long a tool gets to stop after a time-out or a cancellation: 4 seconds. Its call
    /// returns when it has stopped, or else when the worker has been killed.
    pub fn with_grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Lets the worker read a file or directory, such as a toolchain, at the path that it has here.
    pub fn with_readable(mut self, path: impl Into<PathBuf>) -> Self {
        self.readable.push(path.into());
        self
    }

    /// Sets an environment variable in the worker, which starts with only `PATH`, `HOME` and `LANG`.
    ///
    /// Bubblewrap itself does not get the variable, and it does not appear on its command line.
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Adds command-line arguments for the worker, which starts with none. They are for a function
    /// that builds its registry from them.
    pub fn with_args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Starts the worker as a plain child process, for a [remote worker](super::bind) whose
    /// container is the boundary. **Files and the network are then not confined at all**: what is
    /// left is the memory limit, the empty environment, and a new worker after a crash.
    pub fn without_bubblewrap(mut self) -> Self {
        self.uses_bubblewrap = false;
        self
    }

    /// Resolves the paths once, before any tool has run and could have put a link in their way.
    pub(super) fn resolve(self) -> Result<Resolved, String> {
        if self.memory_limit < 32 << 20 {
            return Err(format!(
                "a memory limit of {} bytes is too low for a worker; give it at least 32 MiB",
                self.memory_limit
            ));
        }
        let workspace = Shared::find("workspace", &self.workspace)?;
        if !workspace.real.is_dir() || workspace.real.parent().is_none() {
            return Err(format!(
                "its workspace must be a directory other than the root, which {} is not",
                workspace.real.display()
            ));
        }
        let readable = self
            .readable
            .iter()
            .map(|path| Shared::find("readable path", path));
        Ok(Resolved {
            readable: readable.collect::<Result<_, _>>()?,
            workspace,
            local: self,
        })
    }
}

/// Shows no variables or arguments, which may hold secrets.
impl fmt::Debug for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Local")
            .field("workspace", &self.workspace)
            .field("readable", &self.readable)
            .field("has_network", &self.has_network)
            .field("memory_limit", &self.memory_limit)
            .field("uses_bubblewrap", &self.uses_bubblewrap)
            .finish_non_exhaustive()
    }
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct Resolved {
    pub(super) local: Local,
    pub(super) workspace: Shared,
    pub(super) readable: Vec<Shared>,
}

/// A path of the host's that the worker sees.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct Shared {
    pub(super) real: PathBuf,
    /// Absolute, but with the links that the operator wrote.
    pub(super) written: PathBuf,
}

impl Shared {
    fn find(role: &str, path: &Path) -> Result<Self, String> {
        let find = || {
            std::io::Result::Ok(Self {
                real: path.canonicalize()?,
                written: std::path::absolute(path)?,
            })
        };
        find().map_err(|error| format!("its {role} {} cannot be used: {error}", path.display()))
    }
}

impl Resolved {
    /// Makes the configured roots mean in the worker what they mean here, although its current
    /// directory differs. One that is not shared would be missing there, or a private `/tmp`.
    pub(super) fn translate_roots(&self, config: &mut Map<String, Value>) -> Result<(), String> {
        for key in ROOT_KEYS {
            let Some(Value::String(root)) = config.get_mut(key).filter(|root| *root != "") else {
                continue;
            };
            let real = Path::new(root).canonicalize().ok().filter(|real| {
                let mut shared = std::iter::once(&self.workspace).chain(&self.readable);
                shared.any(|shared| real.starts_with(&shared.real))
            });
            let real = real.ok_or_else(|| {
                format!(
                    "the `{key}` setting, {root}, must be a directory in the sandbox's workspace, {}",
                    self.workspace.real.display()
                )
            })?;
            *root = real.to_string_lossy().into_owned();
        }
        Ok(())
    }
}
