//! The policies that the table is run under. Each acts on a few words given to `echo`, and lets all
//! else pass.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};

use serde_json::json;
use toolwright::policy::{Call, Decision, Hook, Middleware, Next};
use toolwright::{Limits, Output, Registry, ToolResult};

use crate::case::Stage;
use crate::tools::NEIGHBOUR;

/// Enough for arguments that are too large to be prepared on an async thread.
pub(crate) const MAX_ARGUMENT_BYTES: usize = 70_000;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Policy {
    Neither,
    Hook,
    Middleware,
    Both,
}

impl Policy {
    pub(crate) const ALL: [Self; 4] = [Self::Neither, Self::Hook, Self::Middleware, Self::Both];

    pub(crate) fn has_hook(self) -> bool {
        matches!(self, Self::Hook | Self::Both)
    }

    pub(crate) fn has_middleware(self) -> bool {
        matches!(self, Self::Middleware | Self::Both)
    }

    pub(crate) fn apply(self, registry: Registry, log: &Log) -> Registry {
        let limits = Limits::new()
            .argument_bytes(MAX_ARGUMENT_BYTES)
            .argument_depth(6)
            .faults(3)
            .result_bytes(400);
        let mut registry = registry.with_limits(limits).with_approver(|request| {
            let percent = request.arguments()["percent"].as_u64();
            async move {
                match percent {
                    Some(13) => resume_unwind(Box::new("unlucky")),
                    Some(100) => Decision::refuse("no full refunds"),
                    _ => (percent <= Some(50)).into(),
                }
            }
        });
        if self.has_hook() {
            registry = registry.with_hook(log.clone());
        }
        if self.has_middleware() {
            registry = registry.with_middleware(log.clone());
        }
        registry
    }

    /// What the log must hold after a call that ends at `stage`.
    pub(crate) fn steps(self, stage: Stage) -> Vec<&'static str> {
        let mut steps = Vec::new();
        if self.has_hook() && stage >= Stage::Hook {
            steps.push("before");
        }
        if self.has_middleware() && stage >= Stage::Middleware {
            steps.push("middleware");
        }
        if self.has_hook() {
            steps.push("after");
        }
        steps
    }
}

/// The steps that a call took, and the result that the hook was given.
type Record = (Vec<&'static str>, Option<ToolResult>);

#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Record>>);

impl Log {
    pub(crate) fn take(&self) -> Record {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn note(&self, call: &Call<'_>, step: &'static str, result: Option<&ToolResult>) {
        if call.name() != NEIGHBOUR {
            let mut record = self.0.lock().unwrap();
            record.0.push(step);
            record.1 = result.cloned();
        }
    }
}

impl Hook for Log {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        self.note(call, "before", None);
        match call.arguments()["text"].as_str() {
            Some("hook: refuse") => return Decision::refuse("the hook says no"),
            Some("hook: panic") => resume_unwind(Box::new("in the hook")),
            Some("hook: rewrite") => call.arguments_mut()["text"] = json!("rewritten"),
            Some("hook: spoil") => call.arguments_mut()["text"] = json!([]),
            _ => {}
        }
        Decision::Allow
    }

    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        self.note(call, "after", Some(result));
        if result.text() == "hook: withhold" {
            *result = Output::text("[withheld]").into();
        }
    }
}

impl Middleware for Log {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        self.note(call, "middleware", None);
        tokio::task::yield_now().await;
        match call.arguments()["text"].as_str() {
            Some("middleware: refuse") => return call.refuse("the middleware says no"),
            Some("middleware: answer") => return Output::text("answered").into(),
            Some("middleware: panic") => resume_unwind(Box::new("in the middleware")),
            Some("middleware: rewrite") => call.arguments_mut()["text"] = json!("rewritten"),
            Some("middleware: spoil") => call.arguments_mut()["text"] = json!([]),
            _ => {}
        }
        next.run(call).await
    }
}
