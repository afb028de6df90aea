//! Asking before a tool runs.

use std::fmt;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::hook::enforce;
use super::prepare::Target;
use super::{Call, Decision, Rest, bounded, failure};
use crate::json::{Json as _, OwnedDocument, Shape};
use crate::platform::{BoxFuture, catch, run_blocking};
use crate::text::escape_invisible;
use crate::{Answer, Question, Tool, ToolContext, ToolError};

pub(super) type Approver =
    Arc<dyn Fn(ApprovalRequest) -> BoxFuture<'static, Decision> + Send + Sync>;

/// The value of each `#[arg(default)]`, by parameter.
pub(super) type Defaults = Vec<(&'static str, Value)>;

/// More than this cannot be shown for approval, and what is not shown cannot be approved.
const MAX_SHOWN_BYTES: usize = 1 << 20;

/// A call that waits for the approver's decision.
///
/// An `#[arg(default)]` is evaluated before the approver is asked and again afterwards. If it has
/// changed, as the current time would, every attempt runs with the value that was shown. A
/// `#[serde(default)]` that changes is shown with the value in the schema. A run-time or mounted
/// tool is given the defaults that were shown, unless they break its own schema.
///
/// If a middleware retries with the same arguments, the first decision is used again.
#[derive(Clone)]
pub struct ApprovalRequest {
    tool: Tool,
    document: Arc<OwnedDocument>,
    /// Built when it is first asked for, since it is many times the size of the text.
    arguments: Arc<OnceLock<Value>>,
    context: ToolContext,
    guarded_capability: Option<String>,
}

impl ApprovalRequest {
    /// The tool that would run.
    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// What it would run with: after repair, hooks and middleware, with its fixed arguments, and
    /// with the defaults filled in, in the first 10,000 objects and arrays.
    pub fn arguments(&self) -> &Value {
        self.arguments.get_or_init(|| {
            let mut arguments = self.visible_arguments();
            if let Ok(input_rules) = self.tool.input_rules() {
                input_rules.supplied.add_to(&mut arguments);
            }
            arguments
        })
    }

    /// The same without the fixed ones, which may be secrets.
    pub(crate) fn visible_arguments(&self) -> Value {
        let sent = self.document.borrow_dependent().root();
        match self.tool.input_rules() {
            Ok(input_rules) => input_rules.with_defaults(sent),
            Err(_) => sent.to_value(),
        }
    }

    /// The caller's context, with its taint record.
    pub fn context(&self) -> &ToolContext {
        &self.context
    }

    /// The capability of the tool that needs approval because the context is tainted. `None` if
    /// the only reason to ask is that the tool is marked `needs_approval`.
    pub fn guarded_capability(&self) -> Option<&str> {
        self.guarded_capability.as_deref()
    }

    /// Asks the person who makes the call. The form is empty, so to accept it is to approve.
    async fn ask_caller(&self) -> Decision {
        let arguments = format!("{:#}", self.visible_arguments());
        if arguments.len() > MAX_SHOWN_BYTES {
            return Decision::refuse(format!(
                "it needs approval, and more than {MAX_SHOWN_BYTES} bytes of arguments cannot be shown"
            ));
        }
        let why = match self.guarded_capability {
            Some(_) => " Untrusted data has been read, which may have led to it.",
            None => "",
        };
        let name = self.tool.name();
        let arguments = escape_invisible(&arguments);
        let question = Question {
            key: "approval".to_owned(),
            message: format!("Allow this call of {name}?{why}\n{arguments}"),
            schema: json!({"type": "object", "properties": {}}),
            context: self.context.clone(),
            is_approval: true,
        };
        match self.context.put_question(question).await {
            Ok(Answer::Accept(_)) => Decision::Allow,
            Ok(Answer::Decline) => Decision::refuse("the user declined it"),
            Ok(Answer::Cancel) => Decision::refuse("the user did not approve it"),
            Err(error) => Decision::refuse(format!("it needs approval, and {error}")),
        }
    }

    fn asks_the_same(&self, other: &Self) -> bool {
        self.document.borrow_owner() == other.document.borrow_owner()
            || self.arguments() == other.arguments()
    }
}

impl fmt::Debug for ApprovalRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApprovalRequest")
            .field("tool", &self.tool)
            .field("arguments", &self.visible_arguments())
            .field("context", &self.context)
            .field("guarded_capability", &self.guarded_capability)
            .finish()
    }
}

impl Call<'_> {
    /// Whether somebody must agree before the tool runs: because the tool is marked `needs_approval`,
    /// or has a capability that is guarded in this tainted context, or the call is or was deferred.
    #[inline]
    pub fn needs_approval(&self) -> bool {
        self.tool()
            .is_some_and(|tool| tool.needs_approval() || self.guarded_capability(tool).is_some())
            || self.request.has_deferral()
    }

    #[inline]
    fn guarded_capability(&self, tool: &Tool) -> Option<&String> {
        let mut guarded = self.request.pipeline.guarded.iter();
        guarded.find(|guarded| tool.capabilities().contains(guarded) && self.context().is_tainted())
    }
}

impl<'a> Target<'a> {
    /// Arguments that have been rewritten are validated here too, at the latest.
    #[inline(always)]
    pub(super) fn get_approval(self, call: &'a mut Call<'_>) -> Rest<'a> {
        if !call.is_rewritten && !call.needs_approval() {
            return self.get_permit(call);
        }
        Rest::pending(async move {
            match self.approve(call).await {
                Ok(()) => self.get_permit(call).wait().await,
                Err(error) => error.into(),
            }
        })
    }

    async fn approve(self, call: &mut Call<'_>) -> Result<(), ToolError> {
        self.validate(call).await?;
        if !call.needs_approval() {
            return Ok(());
        }
        self.check_injection(call).await?;
        let guarded_capability = call.guarded_capability(self.tool).cloned();
        let must_ask = (self.tool.needs_approval() || guarded_capability.is_some())
            && call.request.resumed().is_none();
        if must_ask && self.pipeline.approver.is_none() && !caller_approves(call.context()) {
            let why = match guarded_capability {
                Some(capability) => {
                    format!("`{capability}` needs approval once untrusted data has been read")
                }
                None => "it needs approval".to_owned(),
            };
            let reason = why + ", and the host has no approver";
            return Err(failure::refused(call.request, reason));
        }
        let shown = self.defaults_to_show(call)?;
        let in_schema = &self.tool.input_schema()["properties"];
        pin_defaults(call, &shown, |name| &in_schema[name]["default"]);
        self.validate(call).await?;
        let request = ApprovalRequest {
            tool: self.tool.clone(),
            document: call.owned_document(),
            arguments: Arc::default(),
            context: call.context().clone(),
            guarded_capability,
        };
        if must_ask {
            ask_once(&request, call).await?;
        }
        call.defer_if_wanted(&shown)?;

        // A default such as `now()` may have changed while the approver was deciding.
        let current = Value::from_iter(self.current_defaults()?);
        pin_defaults(call, &shown, |name| &current[name]);
        // A handler is given a `Value`, and need not know the defaults in its schema.
        let filled = self
            .input_rules
            .decoder
            .is_none()
            .then(|| request.visible_arguments());
        if let Some(filled) = filled.filter(|filled| self.input_rules.validator.fits(filled)) {
            *call.arguments_mut() = filled;
        }
        self.validate(call).await
    }

    /// Tries the injected parameters, so that nobody approves a call that cannot run. A sandboxed
    /// tool has its state in the worker, where it cannot be checked from here.
    async fn check_injection(self, call: &Call<'_>) -> Result<(), ToolError> {
        if !self.tool.injects() || self.pipeline.executor_for(self.tool).is_some() {
            return Ok(());
        }
        let tool = self.tool.clone();
        let ctx = call.context().clone();
        let inject = move || tool.try_injecting(&ctx);
        let injected = if self.tool.blocks() {
            let injected = bounded(run_blocking(inject), self.tool, call.context()).await;
            injected.map_err(|why| why.before_start(call, "was still reading its context"))?
        } else {
            catch(inject)
        };
        let injected = injected.map_err(|panic| failure::panicked(self.tool, panic))?;
        injected.map_err(|rejection| rejection.into_missing_state(self.tool.name()))
    }

    fn current_defaults(self) -> Result<Defaults, ToolError> {
        catch(|| self.tool.current_defaults()).map_err(|panic| failure::panicked(self.tool, panic))
    }

    /// The same for every attempt of a call, so that a default which generates a key does not
    /// generate a new one on a retry.
    fn defaults_to_show(self, call: &Call<'_>) -> Result<Defaults, ToolError> {
        if let Some(defaults) = call.request.log().defaults.clone() {
            return Ok(defaults);
        }
        let mut defaults = self.current_defaults()?;
        if let Some(pending) = call.request.resumed() {
            for (name, default) in &mut defaults {
                if let Some(allowed) = pending.0.defaults.get(*name) {
                    *default = allowed.clone();
                }
            }
        }
        Ok(call.request.log().defaults.insert(defaults).clone())
    }
}

fn caller_approves(ctx: &ToolContext) -> bool {
    ctx.asker().is_some_and(|asker| asker.approves)
}

/// If both the caller and the host's approver are to be asked, both must agree.
async fn ask_once(request: &ApprovalRequest, call: &Call<'_>) -> Result<(), ToolError> {
    let earlier = call.request.log().approvals.clone();
    if let Some((_, answer)) = earlier.iter().find(|(seen, _)| seen.asks_the_same(request)) {
        return answer.clone();
    }
    let decision = pin!(async {
        let mut decision = Decision::Allow;
        if caller_approves(call.context()) {
            decision = request.ask_caller().await;
        }
        match &call.request.pipeline.approver {
            Some(approver) if decision == Decision::Allow => approver(request.clone()).await,
            _ => decision,
        }
    });
    let answer = enforce(call.request, decision).await;
    let answered = (request.clone(), answer.clone());
    call.request.log().approvals.push(answered);
    answer
}

/// Writes into the arguments each of the defaults `shown` that is not what leaving it out would
/// give, and each that stands for a `null`.
fn pin_defaults<'v>(call: &mut Call<'_>, shown: &Defaults, left_out: impl Fn(&str) -> &'v Value) {
    for (name, default) in shown {
        let is_needed = match call.document().root().field(name) {
            Some(sent) => matches!(sent.shape(), Shape::Null) && !default.is_null(),
            None => default != left_out(name),
        };
        if is_needed {
            call.arguments_mut()[name] = default.clone();
        }
    }
}
