//! One recorded call. This is a stored format, which the module's documentation describes.

use std::ops::Not;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::secrets::{REDACTED, Secrets, WHOLE};
use crate::policy::Call;
use crate::text::shorten;
use crate::{Block, ErrorKind, Limits, ToolContext, ToolResult};

pub(super) const VERSION: u64 = 1;

/// A model can send anything for the name of a tool.
const MAX_NAME_CHARS: usize = 200;

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    version: u64,
    #[serde(default)]
    time_ms: u64,
    #[serde(default)]
    duration_ms: f64,
    pub(crate) tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) user: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) multi_user: bool,
    /// Another tool made the call.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) nested: bool,
    pub(crate) arguments: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) redacted: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) repairs: Vec<Repair>,
    #[serde(flatten)]
    pub(crate) outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    /// As text, since a later release may record kinds that this one does not know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) faults: Vec<Fault>,
    #[serde(default)]
    pub(super) result: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) images: Vec<Image>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Repair {
    pub(crate) path: String,
    pub(crate) kind: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Fault {
    pub(crate) path: String,
    pub(crate) message: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Image {
    pub(super) media_type: String,
    pub(super) bytes: usize,
}

impl Entry {
    /// `None` for a resource or a prompt, and for a call that stopped to ask and will be made again.
    pub(crate) fn of(call: &Call<'_>, result: &ToolResult) -> Option<Self> {
        let kind = result.error().map(|error| error.kind());
        if kind == Some(ErrorKind::InputRequired)
            || call.tool().is_some_and(|tool| tool.mcp().is_primitive)
        {
            return None;
        }
        let ctx = call.context();
        let mut secrets = Secrets::of(ctx);
        let (arguments, redacted) = secrets.take_from_arguments(call);
        let mut outcome = Outcome::of(result, ctx, &secrets, call.limits());
        // These may quote a part of a secret, which no search for the whole would find.
        let quotes_the_call = matches!(
            kind,
            Some(ErrorKind::InvalidArguments | ErrorKind::UnknownTool)
        );
        if !redacted.is_empty() && quotes_the_call {
            outcome.result = REDACTED.to_owned();
            for fault in &mut outcome.faults {
                fault.message = REDACTED.to_owned();
            }
        }
        let repair = |repair: &crate::Repair| Repair {
            path: secrets.scrub_path(&repair.path(), ctx),
            kind: repair.kind().name().to_owned(),
        };
        let name = match call.tool() {
            Some(_) => call.name().to_owned(),
            None if redacted.is_empty() => secrets.scrub(call.name()),
            None => without_arguments(&secrets.scrub(call.name())),
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Some(Self {
            version: VERSION,
            time_ms: now.as_millis() as u64,
            duration_ms: call.elapsed().as_micros() as f64 / 1000.0,
            tool: shorten(&name, MAX_NAME_CHARS).into_owned(),
            user: ctx.user_id().map(str::to_owned),
            multi_user: ctx.is_multi_user(),
            nested: call.is_nested(),
            arguments,
            redacted,
            repairs: result.repairs().iter().map(repair).collect(),
            outcome,
        })
    }

    /// With its line feed.
    pub(crate) fn to_line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    pub(super) fn has_arguments(&self) -> bool {
        self.redacted.iter().all(|path| path != WHOLE)
    }
}

impl Outcome {
    pub(super) fn of(
        result: &ToolResult,
        ctx: &ToolContext,
        secrets: &Secrets,
        limits: &Limits,
    ) -> Self {
        let mut text = secrets.scrub(result.text());
        // Hooks see a result before it is cut to size.
        if text.len() > limits.result_bytes {
            let mut cut = result.clone();
            if text != result.text() {
                cut.replace_text(text);
            }
            cut.limit(limits);
            text = cut.text().to_owned();
        }
        let faults = result
            .error()
            .iter()
            .flat_map(|it| it.faults())
            .map(|fault| Fault {
                path: secrets.scrub_path(fault.path(), ctx),
                message: secrets.scrub(fault.message()),
            })
            .collect();
        let image = |block| match block {
            Block::Image(image) => Some(Image {
                media_type: image.media_type().to_owned(),
                bytes: image.bytes().len(),
            }),
            _ => None,
        };
        let blocks = result.output().into_iter().flat_map(|it| it.blocks());
        Self {
            error: result.error().map(|error| error.kind().name().to_owned()),
            faults,
            result: text,
            images: blocks.filter_map(image).collect(),
        }
    }

    pub(crate) fn is(&self, kind: ErrorKind) -> bool {
        self.error.as_deref() == Some(kind.name())
    }
}

/// A model may send a whole call, such as `login(password="...")`, for the name.
fn without_arguments(name: &str) -> String {
    match name.split_once(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)) {
        Some((start, _)) => format!("{start}{REDACTED}"),
        None => name.to_owned(),
    }
}
