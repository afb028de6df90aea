//! Making a call's arguments valid: here, or off the async threads if that could take long.
//!
//! Arguments that fit the schema may still fail the tool's decoders and checks. The executor finds
//! that out as it starts the tool, so decoding once is enough for a call that nothing else looks at.
//! Any step that shows the arguments to someone, or makes the call wait, calls `validate` first.

use std::sync::Arc;

use super::deferral::Deferral;
use super::{Call, Pipeline, Rest, bounded, failure, trace};
use crate::arguments::{InputRules, Reader, Reading};
use crate::json::Document;
use crate::platform::{MAX_INLINE_BYTES, run_blocking};
use crate::{Arguments, ErrorKind, Tool, ToolError};

/// A tool that can be called, and the pipeline that calls it.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) tool: &'a Tool,
    pub(super) input_rules: &'a InputRules,
}

type Resolved<'a> = Result<(Target<'a>, &'a Arguments<'a>), ToolError>;

impl<'a> Target<'a> {
    #[inline]
    pub(super) fn resolve(
        pipeline: &'a Pipeline,
        tool: Option<&'a Tool>,
        arguments: &'a Arguments<'a>,
        error: Option<ToolError>,
    ) -> Resolved<'a> {
        if let Some(error) = error {
            return Err(error);
        }
        let tool =
            tool.ok_or_else(|| ToolError::framework(ErrorKind::UnknownTool, "No such tool."))?;
        let input_rules = tool.input_rules().map_err(|reason| {
            let what = "cannot be used: its definition is faulty, which only its author can fix.";
            failure::of(ErrorKind::InvalidSchema, tool.name(), what).with_source(reason)
        })?;
        Ok((
            Self {
                pipeline,
                tool,
                input_rules,
            },
            arguments,
        ))
    }

    #[inline]
    fn reader(self) -> Reader<'a> {
        Reader {
            tool: self.tool.name(),
            input_rules: self.input_rules,
            limits: &self.pipeline.limits,
            repairs: !self.pipeline.refuses_repair && self.tool.allows_repair(),
        }
    }

    /// Leaves the arguments in `sent`, if they are small text that fits the schema as it is. They
    /// are checked there, since moving a document takes longer than most steps.
    #[inline(always)]
    pub(super) fn accept(self, arguments: &'a Arguments<'_>, sent: &mut Option<Document<'a>>) {
        let limits = &self.pipeline.limits;
        if let Some(text) = arguments.as_text()
            && text.len() <= limits.argument_bytes.min(MAX_INLINE_BYTES)
        {
            *sent = Document::scan(text, limits.argument_depth);
            if sent
                .as_ref()
                .is_some_and(|document| !self.reader().fits(document))
            {
                *sent = None;
            }
        }
    }

    /// The first step. It prepares arguments that [`accept`](Self::accept) has not taken.
    #[inline(always)]
    pub(super) fn admit(resolved: Resolved<'a>, call: &'a mut Call<'_>) -> Rest<'a> {
        let (target, arguments) = match resolved {
            Ok(resolved) => resolved,
            Err(error) => return Rest::Ready(Err(error)),
        };
        if call.request.sent.is_some() {
            return target.run_hooks(call);
        }
        Rest::pending(async move {
            if let Some(pending) = arguments.resumed() {
                call.request.log().deferral = Deferral::Resumed(pending.clone());
            }
            match target.prepare(call, arguments).await {
                Ok(()) => target.run_hooks(call).wait().await,
                Err(error) => error.into(),
            }
        })
    }

    /// Gives `call` arguments that fit the schema, or says what is wrong with them.
    async fn prepare(
        self,
        call: &mut Call<'_>,
        arguments: &Arguments<'_>,
    ) -> Result<(), ToolError> {
        let text = self.reader().text(arguments)?;
        let reading = if text.len() > MAX_INLINE_BYTES {
            let text = text.into_owned();
            Box::pin(self.off_thread(call, move |reader| reader.repair_or_explain(text))).await?
        } else {
            self.reader().repair(&text)
        };
        call.is_decoded = false;
        if !adopt(call, reading)? {
            Box::pin(self.decode(call)).await?;
        }
        Ok(())
    }

    /// Makes sure that the tool can run with the arguments as they are now.
    pub(super) async fn validate(self, call: &mut Call<'_>) -> Result<(), ToolError> {
        if !self.is_valid(call)? {
            Box::pin(self.validate_fully(call)).await?;
        }
        Ok(())
    }

    /// True if that can be shown here and now.
    #[inline]
    fn is_valid(self, call: &mut Call<'_>) -> Result<bool, ToolError> {
        if call.is_rewritten {
            return Ok(false);
        }
        if call.is_decoded || self.input_rules.decoder.is_none() {
            return Ok(true);
        }
        if !self.may_block(call) {
            let decodes = self.reader().decodes(call.document());
            call.is_decoded = decodes.map_err(|panic| failure::panicked(self.tool, panic))?;
        }
        Ok(call.is_decoded)
    }

    async fn validate_fully(self, call: &mut Call<'_>) -> Result<(), ToolError> {
        if call.is_rewritten {
            self.prepare_rewritten(call).await?;
            if self.is_valid(call)? {
                return Ok(());
            }
        }
        self.decode(call).await
    }

    async fn prepare_rewritten(self, call: &mut Call<'_>) -> Result<(), ToolError> {
        let rewritten = call.shared_arguments().clone();
        let prepared = self.prepare(call, &Arguments::from(&*rewritten)).await;
        // Arguments that were refused must be refused again, if a middleware tries once more.
        call.is_rewritten = prepared.is_err();
        prepared
    }

    /// Runs the tool's decoders and checks, and reports every fault in the arguments.
    pub(super) async fn decode(self, call: &mut Call<'_>) -> Result<(), ToolError> {
        let reading = if self.may_block(call) {
            let document = call.owned_document();
            self.off_thread(call, move |reader| reader.decode(document.borrow_owner()))
                .await?
        } else {
            let reading = self.reader().decode(call.document().text());
            reading.map_err(|panic| failure::panicked(self.tool, panic))?
        };
        call.is_decoded = adopt(call, reading)?;
        Ok(())
    }

    fn may_block(self, call: &Call<'_>) -> bool {
        self.tool.blocks() || call.document().text().len() > MAX_INLINE_BYTES
    }

    /// Takes a step on the blocking pool, within the tool's time-out.
    async fn off_thread(
        self,
        call: &Call<'_>,
        step: impl FnOnce(Reader<'_>) -> Result<Reading, String> + Send + 'static,
    ) -> Result<Reading, ToolError> {
        let tool = self.tool.clone();
        let limits = self.pipeline.limits.clone();
        let repairs = self.reader().repairs;
        let work = run_blocking(trace::in_current_span(move || {
            step(Reader {
                tool: tool.name(),
                input_rules: tool.input_rules()?,
                limits: &limits,
                repairs,
            })
        }));
        let reading = bounded(work, self.tool, call.context()).await;
        let reading =
            reading.map_err(|why| why.before_start(call, "was still reading its arguments"))?;
        reading
            .flatten()
            .map_err(|panic| failure::panicked(self.tool, panic))
    }
}

/// Takes on what a step made of the arguments, and says whether they fit.
fn adopt(call: &mut Call<'_>, mut reading: Reading) -> Result<bool, ToolError> {
    if let Some(document) = reading.document {
        call.set_document(Some(Arc::new(document)));
        let mut log = call.request.log();
        log.arguments = call.own.clone();
        log.repairs.append(&mut reading.repairs);
    }
    reading.fits
}
