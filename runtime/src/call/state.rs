//! What is known about a call as it goes through the pipeline.

use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::approval::Defaults;
use super::deferral::Deferral;
use super::{ApprovalRequest, Caller, Pipeline, failure};
use crate::json::{Document, OwnedDocument};
use crate::limits::MAX_DEPTH;
use crate::{Arguments, PendingCall, Repair, Tool, ToolContext, ToolError, ToolResult};

static NO_ARGUMENTS: Document<'static> = Document::NONE;

/// What every step and every attempt of a call shares.
pub(super) struct Request<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) name: &'a str,
    tool: Option<&'a Tool>,
    pub(super) context: &'a ToolContext,
    pub(super) caller: Option<&'a dyn Caller>,
    /// The arguments as they came, whether or not they can be read.
    pub(super) original: Option<&'a Arguments<'a>>,
    /// The arguments, if they fit just as they were sent.
    pub(super) sent: Option<Document<'a>>,
    pub(super) started: Option<Instant>,
    has_run: AtomicBool,
    /// An executor has the call, and will end it by itself if it is cancelled.
    pub(super) is_handed_over: AtomicBool,
    /// Made at first need, which most calls never have. Unlike a `Box`, an `Arc` is dropped out of line.
    log: OnceLock<Arc<Mutex<Log>>>,
}

/// What the inner steps leave for later attempts and for `finish`.
#[derive(Default)]
pub(super) struct Log {
    pub(super) repairs: Vec<Repair>,
    /// The arguments as the last step had them. `None` for those that were sent.
    pub(super) arguments: Option<Arc<OwnedDocument>>,
    /// The approver's answers, with what it was asked.
    pub(super) approvals: Vec<(ApprovalRequest, Result<(), ToolError>)>,
    /// Those that the approver is shown.
    pub(super) defaults: Option<Defaults>,
    pub(super) deferral: Deferral,
    pub(super) ends_run: bool,
    pub(super) is_tainted: bool,
    /// The tool's own calls that were deferred.
    pub(super) inner_pending: Vec<PendingCall>,
    /// An executor's error that the caller must get. Every later attempt gives it again.
    pub(super) final_error: Option<ToolError>,
}

impl<'a> Request<'a> {
    #[inline]
    pub(super) fn new(
        pipeline: &'a Pipeline,
        name: &'a str,
        tool: Option<&'a Tool>,
        context: &'a ToolContext,
    ) -> Self {
        // Only these are given a `Call`, and so can ask for the time.
        let is_watched = !pipeline.hooks.is_empty() || !pipeline.middleware.is_empty();
        Self {
            pipeline,
            name,
            tool,
            context,
            caller: None,
            original: None,
            sent: None,
            started: is_watched.then(Instant::now),
            has_run: AtomicBool::new(false),
            is_handed_over: AtomicBool::new(false),
            log: OnceLock::new(),
        }
    }

    /// Whether the tool has been started, in any attempt.
    #[inline]
    pub(super) fn has_run(&self) -> bool {
        self.has_run.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn set_has_run(&self, has_run: bool) {
        self.has_run.store(has_run, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn has_log(&self) -> bool {
        self.log.get().is_some()
    }

    pub(super) fn shared_log(&self) -> Arc<Mutex<Log>> {
        self.log.get_or_init(Arc::default).clone()
    }

    pub(super) fn log(&self) -> MutexGuard<'_, Log> {
        let log = self.log.get_or_init(Arc::default);
        log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A call, as a [`Hook`](super::Hook) or a [`Middleware`](super::Middleware) sees it.
pub struct Call<'a> {
    pub(super) request: &'a Request<'a>,
    /// The arguments, in place of those that were sent.
    pub(super) own: Option<Arc<OwnedDocument>>,
    /// The same as a `Value`, once somebody has asked for one.
    pub(super) value: OnceLock<Arc<Value>>,
    /// `value` has been changed, and not yet validated.
    pub(super) is_rewritten: bool,
    /// The arguments are known to pass the tool's decoders and checks.
    pub(super) is_decoded: bool,
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(request: &'a Request<'a>) -> Self {
        Self {
            request,
            own: None,
            value: OnceLock::new(),
            is_rewritten: false,
            is_decoded: false,
        }
    }

    /// A copy for a middleware to change, so that a second attempt starts as the first did.
    #[inline(always)]
    pub(super) fn copy(&self) -> Self {
        Self {
            own: self.own.clone(),
            value: self.value.clone(),
            ..*self
        }
    }

    /// Null if the arguments have not been read, or could not be.
    #[inline]
    pub(super) fn document(&self) -> &Document<'_> {
        match &self.own {
            Some(own) => own.borrow_dependent(),
            None => self.request.sent.as_ref().unwrap_or(&NO_ARGUMENTS),
        }
    }

    /// The arguments, for another thread.
    pub(super) fn owned_document(&self) -> Arc<OwnedDocument> {
        let copy = || Arc::new(self.document().to_owned_document());
        self.own.clone().unwrap_or_else(copy)
    }

    pub(super) fn set_document(&mut self, document: Option<Arc<OwnedDocument>>) {
        self.own = document;
        self.value = OnceLock::new();
    }

    /// The tool's own name, even if an alias was called. If there is no such tool, the name that was called.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.request.name
    }

    /// The tool of that name. Only [`Hook::after`](super::Hook::after) can find that there is none.
    #[inline]
    pub fn tool(&self) -> Option<&'a Tool> {
        self.request.tool
    }

    /// The caller's context.
    #[inline]
    pub fn context(&self) -> &'a ToolContext {
        self.request.context
    }

    /// The arguments after repair. Null if the tool is unknown or they could not be read. The
    /// `Value` is built when it is first asked for.
    pub fn arguments(&self) -> &Value {
        self.shared_arguments()
    }

    /// The arguments as the caller sent them, before any repair, and whether or not they are JSON.
    /// `None` for a `Value` that is too deep for any registry.
    pub fn sent_arguments(&self) -> Option<Cow<'a, str>> {
        let sent = self.request.original?;
        (!sent.is_value_deeper_than(MAX_DEPTH)).then(|| sent.to_text())
    }

    /// Whether another tool is making it, through `Tool::with_registry`.
    pub(crate) fn is_nested(&self) -> bool {
        self.request.pipeline.is_nested
    }

    pub(crate) fn arguments_with_defaults(&self) -> Value {
        match self.tool().map(Tool::input_rules) {
            Some(Ok(input_rules)) => input_rules.with_defaults(self.document().root()),
            _ => self.arguments().clone(),
        }
    }

    pub(crate) fn limits(&self) -> &crate::Limits {
        &self.request.pipeline.limits
    }

    /// Whether a call that names no tool may have been meant for one with a secret parameter.
    pub(crate) fn may_be_meant_for_secrets(&self) -> bool {
        self.request
            .caller
            .is_none_or(Caller::has_secret_parameters)
    }

    pub(super) fn shared_arguments(&self) -> &Arc<Value> {
        self.value
            .get_or_init(|| Arc::new(self.document().root().to_value()))
    }

    /// The arguments, to be changed. They are validated again afterwards.
    pub fn arguments_mut(&mut self) -> &mut Value {
        self.arguments();
        self.is_rewritten = true;
        Arc::make_mut(self.value.get_mut().expect("the value has just been built"))
    }

    /// The time since the call reached the registry, any wait for approval included.
    pub fn elapsed(&self) -> Duration {
        self.request
            .started
            .map_or(Duration::ZERO, |started| started.elapsed())
    }

    /// The result that refuses this call, with a reason that the model will read.
    pub fn refuse(&self, reason: impl fmt::Display) -> ToolResult {
        failure::refused(self.request, reason).into()
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("name", &self.name())
            .field("arguments", self.arguments())
            .field("context", self.context())
            .finish_non_exhaustive()
    }
}
