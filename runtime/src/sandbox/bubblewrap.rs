//! The command that starts a local worker.

use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io::{Seek as _, Write as _};
use std::os::fd::{AsFd as _, AsRawFd as _};
use std::os::unix::fs::MetadataExt as _;
use std::os::unix::process::CommandExt as _;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::{env, io};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};

use super::local::{Resolved, Shared};
use super::start::WORKER_PATH;

const OWN_PROGRAM: &str = "/proc/self/exe";
const PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
const HOME: &str = "/tmp/home";
const SYSTEM: [&str; 7] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
];

/// What programs need of `/etc`. The rest has password hashes, keys and services' credentials.
#[rustfmt::skip]
const SETTINGS: [&str; 26] = [
    "alternatives", "ld.so.cache", "localtime", "os-release", "passwd", "group", "nsswitch.conf",
    "hosts", "resolv.conf", "services", "protocols", "mime.types", "fonts", "chromium", "chromium.d",
    "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies",
    "pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "terminfo", "perl",
];

/// Processes and threads together. The kernel does not hold root to it.
const MAX_TASKS: u64 = 4096;

pub(super) async fn command(resolved: &Resolved) -> Result<Command, String> {
    let Resolved {
        local, workspace, ..
    } = resolved;
    let home = if local.uses_bubblewrap {
        Path::new(HOME)
    } else {
        &workspace.real
    };
    let defaults = [
        ("HOME", home.as_os_str()),
        ("PATH", PATH.as_ref()),
        ("LANG", "C.UTF-8".as_ref()),
    ];
    let chosen = local
        .variables
        .iter()
        .map(|(name, value)| (&**name, &**value));
    let variables = defaults
        .into_iter()
        .map(|(name, value)| (name.as_ref(), value))
        .chain(chosen);

    let mut inherited = Vec::new();
    let mut command;
    if local.uses_bubblewrap {
        let bubblewrap = find_bubblewrap(&workspace.real)?;
        command = Command::new(&bubblewrap);
        command.env_clear();
        confine(&mut command, resolved, takes_size(&bubblewrap).await);
        let program = add_program(&mut command);
        inherited.extend(
            program.map_err(|error| format!("this program's own file cannot be read: {error}"))?,
        );
        let options = add_variables(&mut command, variables);
        inherited.push(options.map_err(|error| format!("its variables cannot be set: {error}"))?);
        command.args(["--remount-ro", "/", "--", WORKER_PATH]);
    } else {
        command = Command::new(OWN_PROGRAM);
        command.arg0(WORKER_PATH).current_dir(&workspace.real);
        command.env_clear().envs(variables);
    }
    command.args(&local.arguments);
    restrict(&mut command, local.memory_limit, inherited);
    Ok(command)
}

/// Before 0.7, and when it is setuid, bubblewrap cannot limit the size of a `tmpfs`.
async fn takes_size(bubblewrap: &Path) -> bool {
    let mut probe = tokio::process::Command::new(bubblewrap);
    probe
        .args(["--size", "1", "--version"])
        .env_clear()
        .kill_on_drop(true);
    // Only a refusal of the option may lift the limit.
    let output = probe.output().await;
    !output.is_ok_and(|output| output.status.code() == Some(1))
}

/// Sets variables for the inside alone, through the file that this returns. In bubblewrap's own
/// environment `LD_PRELOAD` would act before anything is confined, and its command line is public.
fn add_variables<'a>(
    command: &mut Command,
    variables: impl Iterator<Item = (&'a OsStr, &'a OsStr)>,
) -> io::Result<File> {
    let mut file = File::from(memfd_create("variables", MemfdFlags::CLOEXEC)?);
    for (name, value) in variables {
        for word in ["--setenv".as_ref(), name, value] {
            // A NUL in a value would begin another option.
            file.write_all(CString::new(word.as_encoded_bytes())?.as_bytes_with_nul())?;
        }
    }
    file.rewind()?;
    command.arg("--args").arg(file.as_raw_fd().to_string());
    Ok(file)
}

/// Never from a directory that a sandboxed tool could have written to.
fn find_bubblewrap(workspace: &Path) -> Result<PathBuf, String> {
    let path = env::var_os("PATH").unwrap_or_else(|| PATH.into());
    let is_outside = |path: &Path| {
        path.ancestors()
            .all(|up| up.canonicalize().is_ok_and(|up| !up.starts_with(workspace)))
    };
    env::split_paths(&path)
        .filter(|directory| directory.is_absolute())
        .map(|directory| directory.join("bwrap"))
        .find(|program| program.is_file() && is_outside(program))
        .ok_or_else(|| {
            "bubblewrap (`bwrap`) is not on PATH; install it, as with `apt install bubblewrap`, \
             or use a remote worker"
                .to_owned()
        })
}

fn confine(command: &mut Command, resolved: &Resolved, takes_size: bool) {
    let Resolved {
        local,
        workspace,
        readable,
    } = resolved;
    // The new session keeps the worker from typing into the host's terminal.
    command.args(["--unshare-all", "--die-with-parent", "--new-session"]);
    command.args(["--cap-drop", "ALL"]);
    if local.has_network {
        command.arg("--share-net");
    }
    for path in SYSTEM {
        match fs::read_link(path) {
            Ok(target) => command.arg("--symlink").arg(target).arg(path),
            Err(_) => command.args(["--ro-bind-try", path, path]),
        };
    }
    for path in SETTINGS.map(|name| format!("/etc/{name}")) {
        command.args(["--ro-bind-try", &path, &path]);
    }
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    if geteuid().is_root() {
        // Root needs no capability to write the kernel's settings under /proc/sys.
        command.args(["--remount-ro", "/proc"]);
    }
    for path in ["/tmp", "/dev/shm"] {
        if takes_size {
            command.arg("--size").arg(local.memory_limit.to_string());
        }
        command.args(["--tmpfs", path]);
    }
    command.args(["--remount-ro", "/dev", "--dir", HOME]);

    // Inside the workspace a path is readable already, and a tool could swap it for a link.
    let outside = || {
        readable
            .iter()
            .filter(|path| !path.real.starts_with(&workspace.real))
    };
    for Shared { real, .. } in outside() {
        command.arg("--ro-bind").args([real, real]);
    }
    command.arg("--bind").args([&workspace.real; 2]);
    let shared = || outside().chain([workspace]);
    for Shared { real, written } in shared() {
        let is_there = shared().any(|other| written.starts_with(&other.real))
            || SYSTEM.iter().any(|system| written.starts_with(system));
        if !is_there
            && !written
                .components()
                .any(|part| part == Component::ParentDir)
        {
            // Without a trailing slash, which a link cannot have.
            let written: PathBuf = written.components().collect();
            command.arg("--symlink").arg(real).arg(written);
        }
    }
    command.arg("--chdir").arg(&workspace.real);
}

/// Mounts the running program. If its file has been replaced since it started, as by a new build,
/// it is copied in from the file that this returns.
fn add_program(command: &mut Command) -> io::Result<Option<File>> {
    let running = File::open(OWN_PROGRAM)?;
    let path = env::current_exe()?;
    let identity = |file: fs::Metadata| (file.dev(), file.ino());
    if path.metadata().ok().map(identity) == Some(identity(running.metadata()?)) {
        command.arg("--ro-bind").arg(path).arg(WORKER_PATH);
        return Ok(None);
    }
    let descriptor = running.as_raw_fd().to_string();
    command.args([
        "--perms",
        "0555",
        "--ro-bind-data",
        &descriptor,
        WORKER_PATH,
    ]);
    Ok(Some(running))
}

#[allow(unsafe_code)]
fn restrict(command: &mut Command, memory_limit: u64, inherited: Vec<File>) {
    let in_child = move || {
        // Not the address space, of which browsers and virtual machines reserve terabytes.
        lower(Resource::Data, memory_limit)?;
        lower(Resource::Core, 0)?;
        // Bubblewrap would pass on whatever the host has left open. Kernels before 5.11 refuse this.
        // SAFETY: it takes no pointers, and closes nothing before the exec.
        unsafe {
            libc::syscall(
                libc::SYS_close_range,
                3,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            )
        };
        for file in &inherited {
            fcntl_setfd(file.as_fd(), FdFlags::empty())?;
        }
        Ok(())
    };
    // SAFETY: between fork and exec it only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(in_child) };
}

/// The worker sets this itself, since in its own user namespace only its own tasks count.
pub(super) fn limit_tasks() -> io::Result<()> {
    lower(Resource::Nproc, MAX_TASKS)
}

fn lower(resource: Resource, max: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).maximum.map_or(max, |now| now.min(max)));
    let limit = Rlimit {
        current: limit,
        maximum: limit,
    };
    Ok(setrlimit(resource, limit)?)
}
