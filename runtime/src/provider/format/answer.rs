//! A call's result, in the pieces from which each format builds its message.

use std::borrow::Cow;

use serde_json::Value;

use crate::provider::ToolCall;
use crate::{Block, Image, Output, ToolResult};

pub(in crate::provider) struct Answer<'a> {
    pub call: &'a ToolCall,
    pub result: &'a ToolResult,
}

impl<'a> Answer<'a> {
    /// Never blank, since some APIs refuse that and a model learns nothing from it.
    pub(super) fn text(&self) -> Cow<'a, str> {
        match self.result.text() {
            text if text.trim().is_empty() => self.stand_in().into(),
            text => text.into(),
        }
    }

    pub(super) fn images(&self) -> impl Iterator<Item = &'a Image> + use<'a> {
        blocks(self.result).filter_map(|block| match block {
            Block::Image(image) => Some(image),
            _ => None,
        })
    }

    /// The text for a result that has none.
    pub(super) fn stand_in(&self) -> String {
        let outcome = if self.result.is_error() {
            "failed"
        } else {
            "executed successfully"
        };
        format!("Tool {} {outcome}", self.call.name())
    }

    /// The result as a value, if it says nothing but one piece of JSON.
    pub(super) fn json(&self) -> Option<Value> {
        self.result.output()?.sole_json()
    }

    /// The result with a notice for each image that `refusal` gives a reason against, if any.
    pub(in crate::provider) fn without_images(
        &self,
        refusal: impl Fn(&Image) -> Option<String>,
    ) -> Option<ToolResult> {
        self.images().find_map(&refusal)?;
        let mut output = Output::text(self.text());
        for image in self.images() {
            let kind = image.media_type();
            output = match refusal(image) {
                Some(why) => {
                    output.with_text(format!("[An image of type {kind} was left out: {why}.]"))
                }
                None => output.with_image(kind, image.bytes()),
            };
        }
        Some(output.into())
    }
}

/// A plain string, unless there are images to follow the text.
pub(super) fn text_or_parts(
    text: &str,
    text_part: fn(&str) -> Value,
    images: impl Iterator<Item = Value>,
) -> Value {
    let mut images = images.peekable();
    if images.peek().is_none() {
        return text.into();
    }
    [text_part(text)].into_iter().chain(images).collect()
}

pub(super) fn blocks(result: &ToolResult) -> impl Iterator<Item = Block<'_>> {
    result.output().into_iter().flat_map(Output::blocks)
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type(), image.to_base64())
}
