//! A workspace with a sandbox around it, and the making of trials.

use std::io::{BufRead as _, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs};

use libtest_mimic::Trial;
use serde_json::{Value, json};
use tempfile::TempDir;
use toolwright::mcp::Endpoint;
use toolwright::sandbox::{self, Local, Remote, Sandbox};
use toolwright::{ErrorKind, Registry, ToolContext, ToolResult};

use crate::tools;

pub(crate) const ROLE: &str = "SANDBOX_TEST_ROLE";
pub(crate) const SECRET_VARIABLE: &str = "SANDBOX_TEST_SECRET";
pub(crate) const TOKEN: &str = "the-right-token";

/// Lists async functions as trials. `both` are run against a local and a remote worker, and only
/// `plain` need no bubblewrap.
macro_rules! trials {
    ($($kind:ident: [$($test:ident),* $(,)?]),* $(,)?) => {
        pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
            let mut trials = Vec::new();
            $($(trials.extend($crate::support::$kind(
                format!("{}::{}", module_path!(), stringify!($test)),
                $test,
            ));)*)*
            trials
        }
    };
}
pub(crate) use trials;

pub(crate) fn plain<F: Future<Output = ()>>(
    name: String,
    test: impl FnOnce() -> F + Send + 'static,
) -> [Trial; 1] {
    [Trial::test(name, move || {
        tokio::runtime::Runtime::new()?.block_on(test());
        Ok(())
    })]
}

pub(crate) fn local<F: Future<Output = ()> + 'static>(name: String, test: fn() -> F) -> [Trial; 1] {
    plain(name, test).map(needs_bubblewrap)
}

pub(crate) fn both<F: Future<Output = ()> + 'static>(
    name: String,
    test: fn(Bench) -> F,
) -> [Trial; 2] {
    let [near] = plain(format!("{name}::local"), move || {
        test(Bench::local(|local| local))
    });
    let [far] = plain(format!("{name}::remote"), move || async move {
        test(Bench::remote(|local| local).await).await;
    });
    [near, far].map(needs_bubblewrap)
}

fn needs_bubblewrap(trial: Trial) -> Trial {
    trial.with_kind("needs bubblewrap").with_ignored_flag(true)
}

/// A directory with `workspace` in it, and the tools under a sandbox of that.
pub(crate) struct Bench {
    pub(crate) registry: Registry,
    pub(crate) outside: TempDir,
    pub(crate) workspace: PathBuf,
}

impl Bench {
    pub(crate) fn new<S: Into<Sandbox>>(sandbox: impl FnOnce(&Path) -> S) -> Self {
        // On the file system of this program, which one test links to.
        let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let workspace = outside.path().canonicalize().unwrap().join("workspace");
        fs::create_dir(&workspace).unwrap();
        let registry = tools::registry().with_sandbox(sandbox(&workspace));
        Self {
            registry,
            outside,
            workspace,
        }
    }

    pub(crate) fn local(adjust: impl FnOnce(Local) -> Local) -> Self {
        Self::new(|workspace| adjust(Local::new(workspace)))
    }

    pub(crate) async fn remote(adjust: impl FnOnce(Local) -> Local) -> Self {
        let mut bench = Self::local(adjust);
        bench.registry = tools::registry().with_sandbox(Remote::new(bench.serve().await, TOKEN));
        bench
    }

    /// Serves this as a remote worker, and gives the URL.
    pub(crate) async fn serve(&self) -> String {
        let endpoint = Endpoint::with_token(([127, 0, 0, 1], 0).into(), TOKEN).unwrap();
        let listener = sandbox::bind(&self.registry, endpoint).await.unwrap();
        let url = listener.url();
        tokio::spawn(listener.serve());
        url
    }

    pub(crate) async fn call(&self, name: &str, arguments: Value) -> ToolResult {
        self.registry
            .call(name, arguments, &ToolContext::new())
            .await
    }

    /// The text of a call that must succeed.
    pub(crate) async fn text(&self, name: &str, arguments: Value) -> String {
        let result = self.call(name, arguments).await;
        assert!(!result.is_error(), "{name}: {}", result.text());
        result.text().to_owned()
    }

    /// How many times this worker has been asked, this time included.
    pub(crate) async fn count(&self) -> String {
        self.text("count", json!({})).await
    }
}

#[track_caller]
pub(crate) fn assert_fails(result: &ToolResult, kind: ErrorKind, words: &str) {
    let text = result.text();
    assert_eq!(
        result.error().map(|error| error.kind()),
        Some(kind),
        "{text}"
    );
    assert!(text.contains(words), "{text}");
}

pub(crate) async fn eventually(what: &str, is_so: impl Fn() -> bool) {
    for _ in 0..3000 {
        if is_so() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("waited a minute for {what}");
}

/// The processes that work in `workspace`, or were started with its path.
pub(crate) fn processes_in(workspace: &Path) -> Vec<PathBuf> {
    let is_involved = |process: &PathBuf| {
        let arguments = fs::read(process.join("cmdline")).unwrap_or_default();
        fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == workspace)
            || String::from_utf8_lossy(&arguments).contains(&*workspace.to_string_lossy())
    };
    let all = fs::read_dir("/proc").unwrap().flatten();
    all.map(|entry| entry.path()).filter(is_involved).collect()
}

pub(crate) fn processes(workspace: &Path) -> usize {
    processes_in(workspace).len()
}

/// Another process, which makes a call in a sandbox of the workspace for each line of its input.
pub(crate) struct Host {
    pub(crate) process: Child,
    output: BufReader<ChildStdout>,
}

impl Host {
    pub(crate) fn start(command: &mut Command, role: &str, workspace: &Path) -> Self {
        let command = command.arg(workspace).env(ROLE, role);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut host = Self { process, output };
        assert_eq!(host.line(), "main has begun");
        host
    }

    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> String {
        use std::io::Write as _;
        writeln!(self.process.stdin.as_ref().unwrap(), "{name} {arguments}").unwrap();
        self.line()
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(crate) fn this_program() -> Command {
    Command::new(env::current_exe().unwrap())
}

/// With no Tokio runtime, and each call from a thread that then ends.
pub(crate) fn act_as_host() -> ExitCode {
    println!("main has begun");
    let registry = tools::registry().with_sandbox(Local::new(env::args_os().nth(1).unwrap()));
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let (name, arguments) = line.split_once(' ').unwrap();
        let call = || pollster::block_on(registry.call(name, arguments, &ToolContext::new()));
        let result = std::thread::scope(|scope| scope.spawn(call).join().unwrap());
        println!("{}", result.text().replace('\n', " "));
    }
    ExitCode::SUCCESS
}
