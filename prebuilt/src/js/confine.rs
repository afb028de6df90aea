//! The second boundary, for code that has broken out of the engine.

use std::collections::BTreeMap;
use std::{env, fs, io};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::JsOptions;

/// For the allocator's own use, and for messages on their way in and out.
const SPARE_MEMORY: u64 = 64 << 20;

/// Memory, clocks, and what threads need that exist already, such as an async `main`'s.
#[rustfmt::skip]
const ALLOWED: &[libc::c_long] = &[
    libc::SYS_brk, libc::SYS_munmap, libc::SYS_mremap, libc::SYS_mprotect, libc::SYS_madvise,
    libc::SYS_clock_gettime, libc::SYS_gettimeofday, libc::SYS_clock_nanosleep, libc::SYS_getrandom,
    libc::SYS_futex, libc::SYS_sched_yield, libc::SYS_sched_getaffinity, libc::SYS_gettid,
    libc::SYS_rseq, libc::SYS_set_robust_list, libc::SYS_sigaltstack, libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigaction, libc::SYS_rt_sigreturn, libc::SYS_restart_syscall, libc::SYS_epoll_pwait,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_epoll_wait,
    libc::SYS_exit, libc::SYS_exit_group,
];

/// Caps the memory of this process, and blocks all I/O except on its two pipes.
pub(super) fn this_process(options: &JsOptions) -> io::Result<()> {
    // A string is copied on its way out of the engine, and may grow as it is.
    let engine = options.memory_limit_bytes as u64 * 3;
    let messages = (options.max_input_bytes as u64).saturating_mul(4);
    lower(
        Resource::Data,
        (data_in_use() + engine + SPARE_MEMORY).saturating_add(messages),
    )?;
    lower(Resource::Core, 0)?;
    let filter = filter().map_err(io::Error::other)?;
    seccompiler::apply_filter_all_threads(&filter).map_err(io::Error::other)
}

/// Includes the thread stacks of an async `main`, which has one thread for each core.
fn data_in_use() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field = status.lines().find_map(|line| line.strip_prefix("VmData:"));
    let kib = field.and_then(|size| size.split_whitespace().next()?.parse::<u64>().ok());
    kib.unwrap_or_default() * 1024
}

fn lower(resource: Resource, max: u64) -> io::Result<()> {
    let current = Some(max.min(getrlimit(resource).maximum.unwrap_or(max)));
    let maximum = current;
    Ok(setrlimit(resource, Rlimit { current, maximum })?)
}

fn filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let when = |argument, test, value| {
        let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?;
        SeccompRule::new(vec![condition]).map(|rule| vec![rule])
    };
    let private = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as u64;
    let kind_of_mapping = SeccompCmpOp::MaskedEq(private | libc::MAP_SHARED as u64);
    let mut rules: BTreeMap<_, _> = ALLOWED.iter().map(|call| (*call, Vec::new())).collect();
    rules.insert(libc::SYS_read, when(0, SeccompCmpOp::Eq, 0)?);
    rules.insert(libc::SYS_write, when(0, SeccompCmpOp::Eq, 1)?);
    rules.insert(libc::SYS_mmap, when(3, kind_of_mapping, private)?);
    // Return an error instead of killing the process, since the C library looks for optional files.
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let architecture = env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules, refusal, SeccompAction::Allow, architecture)?.try_into()
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind::PermissionDenied;
    use std::io::Read as _;

    use super::*;

    /// On one thread, so that the other tests are left alone.
    #[test]
    fn the_filter_refuses_files_sockets_and_processes() {
        let mut opened_before = fs::File::open("/dev/zero").unwrap();
        let filtered = std::thread::spawn(move || {
            seccompiler::apply_filter(&filter().unwrap()).unwrap();
            [
                fs::File::open("/dev/zero").map(drop),
                opened_before.read(&mut [0]).map(drop),
                std::net::TcpListener::bind("127.0.0.1:0").map(drop),
                std::process::Command::new("/bin/true").status().map(drop),
            ]
            .map(|attempt| attempt.map_err(|error| error.kind()))
        });
        assert_eq!(filtered.join().unwrap(), [Err(PermissionDenied); 4]);
    }
}
