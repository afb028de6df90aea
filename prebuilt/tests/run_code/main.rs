//! `run_code`. This has its own `main`, since the test program is also the JavaScript worker.

#[expect(dead_code, reason = "its `main` is the example's")]
#[path = "../../../examples/agent/code_mode.rs"]
mod example;
mod limits;
mod policy;
mod scripts;
mod shop;

use libtest_mimic::{Arguments, Trial};

/// Lists async functions as tests.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$(crate::trial(module_path!(), stringify!($test), $test)),*]
        }
    };
}
pub(crate) use trials;

fn trial<F: Future<Output = ()> + 'static>(module: &str, name: &str, test: fn() -> F) -> Trial {
    Trial::test(format!("{module}::{name}"), move || {
        tokio::runtime::Runtime::new()?.block_on(test());
        Ok(())
    })
}

fn main() {
    toolwright_prebuilt::js::init();
    let all = [scripts::trials(), policy::trials(), limits::trials()];
    libtest_mimic::run(&Arguments::from_args(), all.into_iter().flatten().collect()).exit();
}
