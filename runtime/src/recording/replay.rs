//! Making a recording's calls again.

use std::fs::File;
use std::io::{BufReader, Read as _};
use std::path::PathBuf;

use tokio::runtime::Builder;

use super::entry::Outcome;
use super::secrets::Secrets;
use super::{Difference, Entry, Reader, RecordingError, Report, compare};
use crate::call::{Pipeline, READ_RESULT};
use crate::platform::{block_on_with, print_error};
use crate::policy::{Call, Middleware, Next};
use crate::text::{escape_invisible, shorten};
use crate::{ErrorKind, Filter, Output, Registry, ToolContext, ToolResult};

const MAX_SHOWN_ARGUMENT_CHARS: usize = 200;

const NO_TOOLS: &str = "the registry has no tools. A test in `tests/` sees only a library's tools, \
    after `use that_crate as _;`";

/// These outcomes came from a person or from the moment, and the tool may never have run.
const NOT_RUN_AGAIN: [ErrorKind; 4] = [
    ErrorKind::Refused,
    ErrorKind::Deferred,
    ErrorKind::Cancelled,
    ErrorKind::UnknownTool,
];

/// Makes the calls of a recording again, in order and as their users, and compares the outcomes.
///
/// Only `read_only` tools run. For the others it checks that the arguments are accepted or refused
/// as they were. It does the same for a call that was refused by policy or cancelled, that had a
/// secret, or that needs an approver which the registry lacks.
///
/// A result that is JSON is compared as JSON. Of a refusal for bad arguments, only the faults' paths
/// are compared.
///
/// ```no_run
/// # use toolwright::{Registry, recording::Replay};
/// # fn yesterday() {
/// Replay::new("tests/calls.jsonl").ignore("created_at").assert_same(&Registry::discover().unwrap());
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Replay {
    path: PathBuf,
    context: ToolContext,
    ignored: Vec<String>,
    runs_all_tools: bool,
}

impl Replay {
    /// A replay of the recording at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            context: ToolContext::new(),
            ignored: Vec::new(),
            runs_all_tools: false,
        }
    }

    /// Sets the state and configuration that tools receive.
    #[must_use]
    pub fn with_context(self, context: ToolContext) -> Self {
        Self { context, ..self }
    }

    /// Leaves a volatile field out of the comparison. `id` is that key at any depth, and `order.id`
    /// only under `order`. A pattern may start with a tool's name, and the name alone is that tool's
    /// whole result. A path as a difference prints it, such as `result.lines[0].id`, works too, for
    /// every item of the list.
    #[must_use]
    pub fn ignore(mut self, field: impl Into<String>) -> Self {
        let field = field.into();
        let keys = field.split(['.', '[', ']']);
        let keys = keys.filter(|key| !key.is_empty() && key.parse::<usize>().is_err());
        self.ignored.push(
            keys.map(|key| key.trim_matches('"'))
                .collect::<Vec<_>>()
                .join("."),
        );
        self
    }

    /// Also runs the tools that are not `read_only`, with all their effects.
    #[must_use]
    pub fn run_all_tools(mut self) -> Self {
        self.runs_all_tools = true;
        self
    }

    /// Replays the calls against `registry`, under its policy. It reads the file on the caller's
    /// thread, one line at a time.
    ///
    /// # Errors
    /// If the file cannot be read, has no calls, has a line that is not a call, or has a newer version, or
    /// if the registry has no tools.
    pub async fn run(&self, registry: &Registry) -> Result<Report, RecordingError> {
        self.run_reporting(registry, |_| {}).await
    }

    /// [`run`](Self::run) for a plain `#[test]`, on a runtime of its own.
    ///
    /// # Panics
    /// If that fails, or any call differs.
    #[track_caller]
    pub fn assert_same(&self, registry: &Registry) {
        let report = match block_on_with(Builder::new_current_thread(), self.run(registry)) {
            Ok(Ok(report)) => report,
            Ok(Err(error)) => panic!("{error}"),
            Err(error) => panic!("cannot start a runtime: {error}"),
        };
        let path = self.path.display();
        assert!(
            report.differing() == 0,
            "{path} replays differently:\n{report}"
        );
        for warning in report.warnings() {
            print_error!("warning: {path}: {warning}");
        }
    }

    pub(crate) async fn run_reporting(
        &self,
        registry: &Registry,
        mut on_difference: impl FnMut(&Difference),
    ) -> Result<Report, RecordingError> {
        let failed =
            |why: &dyn std::fmt::Display| RecordingError(format!("{}: {why}", self.path.display()));
        if registry.tools().is_empty() {
            return Err(failed(&NO_TOOLS));
        }
        let file = File::open(&self.path).map_err(|error| failed(&error))?;
        let metadata = file.metadata().map_err(|error| failed(&error))?;
        // If the registry records to this very file, its end would never come.
        let len = if metadata.is_file() {
            metadata.len()
        } else {
            u64::MAX
        };
        let mut reader = Reader::new(BufReader::new(file.take(len)));

        // The recorder saw each result before it was paged.
        let runner = registry.clone().with_pipeline(|all| all.pager = None);
        let read_only_runner = without_effects(&runner);
        let mut checkers = vec![checker(registry)];
        checkers.extend(registry.nested_registries().iter().map(checker));
        let mut report = Report::default();
        while let Some(entry) = reader.next_call().map_err(|error| failed(&error))? {
            let details = if self.runs(&entry, registry) {
                report.ran += 1;
                let runner = if self.may_have_effects(&entry) {
                    &runner
                } else {
                    &read_only_runner
                };
                compare::outcomes(&entry, &self.call(runner, &entry).await, &self.ignored)
            } else {
                report.checked += 1;
                report.without_arguments += usize::from(!entry.has_arguments());
                let reached = if entry.nested { checkers.len() } else { 1 };
                self.check(&checkers[..reached], &entry).await
            };
            if !details.is_empty() {
                let difference = Difference {
                    line: reader.number,
                    arguments: on_one_line(&entry.arguments),
                    tool: entry.tool,
                    details,
                };
                on_difference(&difference);
                report.add(difference);
            }
        }
        report.omissions = reader.omissions;
        if report.ran + report.checked == 0 {
            let mut why = vec!["there are no calls in it".to_owned()];
            why.extend(report.warnings());
            return Err(failed(&why.join("; ")));
        }
        Ok(report)
    }

    fn runs(&self, entry: &Entry, registry: &Registry) -> bool {
        let Some(tool) = registry.target(&entry.tool, &entry.arguments) else {
            return false;
        };
        (self.may_have_effects(entry) || tool.is_read_only())
            && entry.redacted.is_empty()
            && !NOT_RUN_AGAIN.iter().any(|kind| entry.outcome.is(*kind))
            && (!tool.needs_approval() || registry.pipeline.approver.is_some())
            // Its id names a paged result, which is no longer kept.
            && tool.name() != READ_RESULT
    }

    /// The effects of a nested call are repeated by the tool that made it.
    fn may_have_effects(&self, entry: &Entry) -> bool {
        self.runs_all_tools && !entry.nested
    }

    /// A line does not say which registry a nested call went to, so any that agrees will do.
    async fn check(&self, checkers: &[Registry], entry: &Entry) -> Vec<String> {
        let mut details = Vec::new();
        for checker in checkers {
            let found = compare::verdicts(entry, &self.call(checker, entry).await);
            if found.is_empty() {
                return found;
            }
            if details.is_empty() || checker.get(&entry.tool).is_some() {
                details = found;
            }
        }
        details
    }

    async fn call(&self, registry: &Registry, entry: &Entry) -> Outcome {
        // Calls of different conversations stand side by side in a recording.
        let mut ctx = self.context.clone().with_separate_taint();
        if let Some(user) = &entry.user {
            ctx = ctx.with_user_id(user);
        }
        if entry.multi_user {
            ctx = ctx.for_many_users();
        }
        let result = registry.call(&entry.tool, &entry.arguments, &ctx).await;
        Outcome::of(&result, &ctx, &Secrets::of(&ctx), registry.limits())
    }
}

/// This also holds for the calls that a tool makes.
fn without_effects(registry: &Registry) -> Registry {
    let has_effects = Filter::from_fn(|tool| !tool.is_read_only());
    registry.clone().with_middleware_for(has_effects, Refuse)
}

/// A registry that reads arguments as `registry` does, and has no policy and runs nothing.
fn checker(registry: &Registry) -> Registry {
    let bare = registry.clone().with_pipeline(|all| {
        *all = Pipeline {
            limits: all.limits.clone(),
            refuses_repair: all.refuses_repair,
            ..Pipeline::default()
        };
    });
    bare.with_middleware(Accept)
}

/// A middleware is reached only by arguments that are valid.
struct Accept;

impl Middleware for Accept {
    async fn call(&self, _: &mut Call<'_>, _: Next<'_>) -> ToolResult {
        Output::default().into()
    }
}

struct Refuse;

impl Middleware for Refuse {
    async fn call(&self, call: &mut Call<'_>, _: Next<'_>) -> ToolResult {
        call.refuse("a replay runs only read-only tools")
    }
}

fn on_one_line(arguments: &str) -> String {
    let start = shorten(arguments, MAX_SHOWN_ARGUMENT_CHARS);
    escape_invisible(&start.replace(char::is_control, " "))
}
