//! The sandbox, with real bubblewrap. This program is the host, the worker, and for some tests
//! another host that they watch.

#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod confinement;
#[cfg(target_os = "linux")]
mod crossing;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod lifetime;
#[cfg(target_os = "linux")]
mod lost_sessions;
#[cfg(target_os = "linux")]
mod setup;
#[cfg(target_os = "linux")]
mod support;
#[cfg(target_os = "linux")]
mod tools;
#[cfg(target_os = "linux")]
#[allow(dead_code)]
#[path = "../mcp/wire.rs"]
mod wire;

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    let role = std::env::var(support::ROLE).ok();
    if role.as_deref() != Some("forgetful") {
        toolwright::sandbox::init(|| match std::env::args().nth(1).as_deref() {
            Some("--no-database") => Err("there is no database"),
            _ => Ok(tools::registry()),
        });
    }
    if role.is_some() {
        return support::act_as_host();
    }
    // SAFETY: there is no other thread yet.
    #[allow(unsafe_code)]
    unsafe {
        std::env::set_var(support::SECRET_VARIABLE, "hunter2");
    }
    let mut arguments = libtest_mimic::Arguments::from_args();
    // Several tests only wait for a worker to be killed.
    arguments.test_threads.get_or_insert(6);
    let trials = [
        bubblewrap::trials,
        confinement::trials,
        crossing::trials,
        faults::trials,
        lifetime::trials,
        lost_sessions::trials,
        setup::trials,
    ];
    libtest_mimic::run(
        &arguments,
        trials.into_iter().flat_map(|trials| trials()).collect(),
    )
    .exit_code()
}

#[cfg(not(target_os = "linux"))]
fn main() {}
