//! A call's result, in the pieces from which each format builds its message.

use std::borrow::Cow;

use serde_json::Value;

use crate::provider::ToolCall;
use crate::{Block, Image, ToolResult};

/// The image types that OpenAI, Anthropic and Bedrock take.
pub(super) const COMMON_IMAGES: &[&str] = &["image/png", "image/jpeg", "image/webp", "image/gif"];

pub(in crate::provider) struct Answer<'a> {
    pub call: &'a ToolCall,
    pub result: &'a ToolResult,
}

/// What a result says and shows to one provider.
pub(super) struct Content<'a> {
    /// Never blank, since some APIs refuse that and a model learns nothing from it.
    pub text: Cow<'a, str>,
    pub images: Vec<&'a Image>,
    has_notice: bool,
}

impl<'a> Answer<'a> {
    /// An image of a type that the provider would refuse is replaced by a notice in the text.
    pub(super) fn content(&self, media_types: &[&str]) -> Content<'a> {
        let mut text = Cow::Borrowed(self.result.text());
        if text.trim().is_empty() {
            text = self.stand_in().into();
        }
        let mut images = Vec::new();
        for block in blocks(self.result) {
            match block {
                Block::Image(image) if media_types.contains(&image.media_type()) => {
                    images.push(image)
                }
                Block::Image(image) => text.to_mut().push_str(&format!(
                    "\n[An image of type {} was left out: this model cannot be shown that type.]",
                    image.media_type()
                )),
                _ => {}
            }
        }
        let has_notice = text.len() != self.result.text().len();
        Content {
            text,
            images,
            has_notice,
        }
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

    /// The result as a value, if `content` says nothing but one piece of JSON.
    pub(super) fn json(&self, content: &Content<'_>) -> Option<Value> {
        if content.has_notice {
            return None;
        }
        self.result.output()?.sole_json()
    }
}

pub(super) fn blocks(result: &ToolResult) -> impl Iterator<Item = Block<'_>> {
    result
        .output()
        .into_iter()
        .flat_map(|output| output.blocks())
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type(), image.to_base64())
}
