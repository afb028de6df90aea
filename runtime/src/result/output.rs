//! What a tool returns: text, JSON and images.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine as _;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::finite::find_non_finite;
use crate::text::{count, cut_middle};
use crate::{Limits, ToolError};

/// A tool's answer, as blocks of text, JSON and images.
///
/// A tool returns this only to mix kinds or to end a run; text and anything that implements
/// `Serialize` become one by themselves.
///
/// ```
/// use toolwright::Output;
///
/// # let png = vec![0x89, b'P', b'N', b'G'];
/// let output = Output::text("The page has loaded.").with_image("image/png", png);
/// assert_eq!(output.as_text(), "The page has loaded.");
/// assert_eq!(output.blocks().count(), 2);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// The text and JSON blocks, with a newline between them.
    text: String,
    layout: Layout,
    ends_run: bool,
}

/// One block needs no list, which saves most calls an allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Layout {
    #[default]
    Empty,
    Text,
    Json,
    Mixed(Box<[Part]>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(Range<usize>),
    Json(Range<usize>),
    Image(Image),
    /// Text that stands in for a block which only MCP can carry, and that block as JSON.
    StandIn(Range<usize>, Arc<str>),
    /// Not a content block: only the host reads it.
    HostData(String, Arc<Value>),
}

impl Part {
    /// What it takes beside its text.
    fn extra_bytes(&self) -> usize {
        match self {
            Self::Image(image) => image.bytes.len(),
            Self::StandIn(_, block) => block.len(),
            Self::Text(_) | Self::Json(_) | Self::HostData(..) => 0,
        }
    }
}

/// One block of an [`Output`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Block<'a> {
    /// Text, to be sent as it is.
    Text(&'a str),
    /// One JSON value, serialised.
    Json(&'a str),
    /// An image, never to be sent as text.
    Image(&'a Image),
}

/// An encoded image.
#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    media_type: String,
    bytes: Arc<[u8]>,
}

impl Image {
    /// Such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The content of the image file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes in standard, padded Base64.
    pub fn to_base64(&self) -> String {
        base64::engine::general_purpose::STANDARD.encode(&self.bytes)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({}, {} bytes)", self.media_type, self.bytes.len())
    }
}

impl Output {
    /// One block of text.
    #[inline]
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Layout::Text, text.into())
    }

    /// One block of JSON. Fails if `value` has no JSON form, like a NaN or a map whose keys are tuples.
    #[inline(always)]
    pub fn json<T: Serialize + ?Sized>(value: &T) -> Result<Self, ToolError> {
        let text = serde_json::to_string(value)
            .map_err(|error| unserialisable(&error).with_source(error))?;
        if has_null(&text) {
            refuse_non_finite(value)?;
        }
        Ok(Self::of(Layout::Json, text))
    }

    #[inline]
    fn of(layout: Layout, text: String) -> Self {
        Self {
            text,
            layout,
            ends_run: false,
        }
    }

    /// One image, from the content of its file.
    pub fn image(media_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::default().with_image(media_type, bytes)
    }

    /// Adds a block of text.
    #[must_use]
    pub fn with_text(self, text: impl AsRef<str>) -> Self {
        self.with_written(text.as_ref(), Part::Text)
    }

    /// Adds a block of JSON, and fails as [`Output::json`] does.
    pub fn with_json<T: Serialize + ?Sized>(self, value: &T) -> Result<Self, ToolError> {
        Ok(self.with_written(&Self::json(value)?.text, Part::Json))
    }

    /// Adds an image.
    #[must_use]
    pub fn with_image(self, media_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.with_part(Part::Image(Image {
            media_type: media_type.into(),
            bytes: bytes.into().into(),
        }))
    }

    /// Keeps a value for the host, in place of any other under this key. No model and no MCP
    /// client is sent it, and it stays whole when the result is cut.
    #[must_use]
    pub fn with_host_data(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.with_part(Part::HostData(key.into(), Arc::new(value.into())))
    }

    /// What [`with_host_data`](Self::with_host_data) kept under this key.
    pub fn host_data(&self, key: &str) -> Option<&Value> {
        let values = self.all_host_data().filter(|(own, _)| *own == key);
        values.last().map(|(_, value)| value)
    }

    pub(crate) fn all_host_data(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.parts().iter().filter_map(|part| match part {
            Part::HostData(key, value) => Some((key.as_str(), &**value)),
            _ => None,
        })
    }

    /// Marks this as the end of the agent's run, which
    /// [`process_tool_invocations`](crate::process_tool_invocations) reports.
    #[must_use]
    pub fn ending_run(mut self) -> Self {
        self.ends_run = true;
        self
    }

    /// The text and JSON blocks, with a newline between them. Empty for a tool that returns `()`.
    #[inline]
    pub fn as_text(&self) -> &str {
        &self.text
    }

    /// Reads [`as_text`](Self::as_text) as JSON, less what stands in for links and files beside
    /// one block of JSON.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        serde_json::from_str(self.structured().unwrap_or(&self.text))
    }

    /// The blocks, in order.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        let only = match &self.layout {
            Layout::Text => Some(Block::Text(&self.text)),
            Layout::Json => Some(Block::Json(&self.text)),
            Layout::Empty | Layout::Mixed(_) => None,
        };
        only.into_iter()
            .chain(self.parts().iter().filter_map(|part| match part {
                Part::Text(range) | Part::StandIn(range, _) => {
                    Some(Block::Text(&self.text[range.clone()]))
                }
                Part::Json(range) => Some(Block::Json(&self.text[range.clone()])),
                Part::Image(image) => Some(Block::Image(image)),
                Part::HostData(..) => None,
            }))
    }

    /// Its one block of JSON, if all the others are images or blocks that only MCP can carry.
    pub(crate) fn structured(&self) -> Option<&str> {
        let is_written = |part: &&Part| matches!(part, Part::Text(_) | Part::Json(_));
        let mut written = self.parts().iter().filter(is_written);
        match (written.next(), written.next()) {
            (Some(Part::Json(range)), None) => Some(&self.text[range.clone()]),
            _ => (self.layout == Layout::Json).then_some(&self.text),
        }
    }

    /// The value, if this is one JSON block, with or without images.
    pub(crate) fn sole_json(&self) -> Option<Value> {
        let mut written = self
            .blocks()
            .filter(|block| !matches!(block, Block::Image(_)));
        match (written.next(), written.next()) {
            (Some(Block::Json(json)), None) => serde_json::from_str(json).ok(),
            _ => None,
        }
    }

    /// Adds `text`, which an MCP client gets as `block` instead.
    pub(crate) fn with_stand_in(self, text: &str, block: &Value) -> Self {
        self.with_written(text, |range| Part::StandIn(range, block.to_string().into()))
    }

    /// The blocks that only MCP can carry, each with the index of the text that stands in for it.
    pub(crate) fn mcp_blocks(&self) -> impl Iterator<Item = (usize, &str)> {
        let is_block = |part: &&Part| !matches!(part, Part::HostData(..));
        let parts = self.parts().iter().filter(is_block).enumerate();
        parts.filter_map(|(index, part)| match part {
            Part::StandIn(_, block) => Some((index, &**block)),
            _ => None,
        })
    }

    /// Adds a block that is written already. One alone gives what its constructor would.
    pub(crate) fn with_received(self, text: String, is_json: bool) -> Self {
        match (&self.layout, is_json) {
            (Layout::Empty, false) => Self::text(text),
            (Layout::Empty, true) => Self::of(Layout::Json, text),
            (_, false) => self.with_written(&text, Part::Text),
            (_, true) => self.with_written(&text, Part::Json),
        }
    }

    /// This, and then all that `more` has.
    pub(crate) fn followed_by(mut self, mut more: Self) -> Self {
        self.ends_run |= more.ends_run;
        let parts = more.take_parts().into_iter();
        parts.fold(self, |output, part| match part {
            Part::Text(range) => output.with_written(&more.text[range], Part::Text),
            Part::Json(range) => output.with_written(&more.text[range], Part::Json),
            Part::StandIn(range, block) => {
                output.with_written(&more.text[range], |range| Part::StandIn(range, block))
            }
            Part::Image(_) | Part::HostData(..) => output.with_part(part),
        })
    }

    /// The bytes that its blocks and its host data take.
    pub(crate) fn size(&self) -> usize {
        let blocks = self.parts().iter().map(Part::extra_bytes);
        let data = self.all_host_data();
        let data = data.map(|(key, value)| key.len() + value.to_string().len());
        self.text.len() + blocks.chain(data).sum::<usize>()
    }

    /// The bytes of its blocks, less the text that stands in for some.
    pub(crate) fn size_over_mcp(&self) -> usize {
        let bytes = |part: &Part| match part {
            Part::Text(range) | Part::Json(range) => range.len(),
            _ => part.extra_bytes(),
        };
        match &self.layout {
            Layout::Mixed(parts) => parts.iter().map(bytes).sum(),
            _ => self.text.len(),
        }
    }

    fn parts(&self) -> &[Part] {
        match &self.layout {
            Layout::Mixed(parts) => parts,
            _ => &[],
        }
    }

    pub(crate) fn ends_run(&self) -> bool {
        self.ends_run
    }

    fn take_parts(&mut self) -> Vec<Part> {
        match std::mem::take(&mut self.layout) {
            Layout::Empty => Vec::new(),
            Layout::Text => vec![Part::Text(0..self.text.len())],
            Layout::Json => vec![Part::Json(0..self.text.len())],
            Layout::Mixed(parts) => parts.into(),
        }
    }

    fn with_part(mut self, part: Part) -> Self {
        let mut parts = self.take_parts();
        parts.push(part);
        // Host data goes first, so that where it was added makes no difference to equality.
        if let Some(Part::HostData(..)) = parts.last() {
            parts.sort_by_key(|part| !matches!(part, Part::HostData(..)));
        }
        self.layout = Layout::Mixed(parts.into());
        self
    }

    fn with_written(mut self, text: &str, part: impl FnOnce(Range<usize>) -> Part) -> Self {
        let mut parts = self.take_parts();
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        parts.push(part(self.text.len()..self.text.len() + text.len()));
        self.text.push_str(text);
        self.layout = Layout::Mixed(parts.into());
        self
    }

    /// Whether it is plain that [`limit`](Self::limit) has nothing to do.
    #[inline]
    pub(super) fn is_within(&self, limits: &Limits) -> bool {
        self.text.len() <= limits.result_bytes && !matches!(self.layout, Layout::Mixed(_))
    }

    /// Cut JSON is no longer JSON, so all that is written becomes one block of text.
    pub(super) fn replace_text(&mut self, text: String) {
        let mut parts = vec![Part::Text(0..text.len())];
        for part in self.take_parts() {
            match part {
                Part::StandIn(_, block) if has_bytes(&block) => {
                    parts.push(Part::StandIn(0..0, block));
                }
                Part::Text(_) | Part::Json(_) | Part::StandIn(..) => {}
                Part::Image(_) | Part::HostData(..) => parts.push(part),
            }
        }
        self.text = text;
        self.layout = Layout::Mixed(parts.into());
    }

    pub(super) fn limit(&mut self, limits: &Limits) {
        if self.text.len() > limits.result_bytes {
            self.replace_text(cut_middle(&self.text, limits.bytes_after_cut()));
        }
        let parts = self.take_parts();
        let mut room = limits.image_bytes;
        let mut dropped = 0;
        let mut kept = Vec::new();
        for part in parts {
            let bytes = part.extra_bytes();
            if bytes <= room {
                room -= bytes;
                kept.push(part);
            } else if let Part::StandIn(range, _) = part
                && !range.is_empty()
            {
                kept.push(Part::Text(range));
            } else {
                dropped += 1;
            }
        }
        self.layout = Layout::Mixed(kept.into());
        if dropped > 0 {
            let images = count(dropped, "image");
            let bytes = limits.image_bytes;
            let notice = format!("[{images} left out: a result may have {bytes} bytes of images]");
            *self = std::mem::take(self).with_text(notice);
        }
    }
}

/// Whether an MCP block is audio or a binary file, which its stand-in only mentions.
fn has_bytes(block: &str) -> bool {
    let block: Value = serde_json::from_str(block).unwrap_or_default();
    block["data"].is_string() || block["resource"]["blob"].is_string()
}

/// Whether `json` may have a `null`, which is how serde_json writes a NaN.
#[inline]
fn has_null(json: &str) -> bool {
    json.len() >= "null".len() && json.contains("null")
}

#[inline(never)]
fn refuse_non_finite<T: Serialize + ?Sized>(value: &T) -> Result<(), ToolError> {
    match find_non_finite(value) {
        Some((path, number)) => Err(unserialisable(format_args!("{path} is {number}"))),
        None => Ok(()),
    }
}

#[cold]
fn unserialisable(reason: impl fmt::Display) -> ToolError {
    ToolError::new(format!("the result cannot be written as JSON: {reason}"))
}

impl From<()> for Output {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Output {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<Cow<'_, str>> for Output {
    fn from(text: Cow<'_, str>) -> Self {
        Self::text(text)
    }
}

impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self::of(Layout::Json, value.to_string())
    }
}
