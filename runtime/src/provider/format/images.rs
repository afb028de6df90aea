//! Keeping the images of a history within what its API takes.

use serde_json::Value;

use crate::Image;

/// Stands where an image was.
pub(super) const NOTICE: &str = "[An image was left out here.]";

/// What an API takes. Sizes are in bytes of Base64, as sent.
pub(in crate::provider) struct ImageRules {
    pub media_types: &'static [&'static str],
    pub max_side_pixels: u32,
    pub max_bytes: usize,
    pub max_count: usize,
    /// Below the limit on a request, to leave room for its text.
    pub max_total_bytes: usize,
    /// Replaces the images of a message that the budget has no room for, last first.
    pub replace: fn(&mut Value, &mut Budget),
}

impl ImageRules {
    /// Why the API would refuse even a request with this image alone.
    pub(in crate::provider) fn refusal(&self, image: &Image) -> Option<String> {
        let bytes = image.bytes();
        let max_file_bytes = self.max_bytes / 4 * 3;
        if !self.media_types.contains(&image.media_type()) {
            Some("this model cannot be shown that type".into())
        } else if bytes.is_empty() {
            Some("it is empty".into())
        } else if bytes.len() > max_file_bytes {
            Some(format!("it is over {max_file_bytes} bytes"))
        } else if longer_side(bytes).is_some_and(|side| side > self.max_side_pixels) {
            Some(format!("a side is over {} pixels", self.max_side_pixels))
        } else {
            None
        }
    }

    /// Keeps the newest images that fit a request, or none.
    pub(in crate::provider) fn limit(&self, messages: &mut [Value], shows_images: bool) {
        let mut budget = Budget {
            count: if shows_images { self.max_count } else { 0 },
            bytes: self.max_total_bytes,
        };
        for message in messages.iter_mut().rev() {
            // The model's own turns may be signed.
            if message["role"] != "assistant" && message["role"] != "model" {
                (self.replace)(message, &mut budget);
            }
        }
    }
}

/// The room that a request has left for images.
pub(in crate::provider) struct Budget {
    count: usize,
    bytes: usize,
}

impl Budget {
    /// Takes room for an image. Once one does not fit, no older one does.
    fn take(&mut self, image: &Value) -> bool {
        let bytes = string_bytes(image);
        if self.count == 0 || bytes > self.bytes {
            self.count = 0;
            return false;
        }
        self.count -= 1;
        self.bytes -= bytes;
        true
    }

    /// For images that are parts of a message, beside parts of text.
    pub(super) fn replace_parts(
        &mut self,
        value: &mut Value,
        is_image: fn(&Value) -> bool,
        text_part: fn(&str) -> Value,
    ) {
        if is_image(value) {
            if !self.take(value) {
                *value = text_part(NOTICE);
            }
        } else if let Value::Array(parts) = value {
            for part in parts.iter_mut().rev() {
                self.replace_parts(part, is_image, text_part);
            }
        } else {
            // Only through keys that hold parts: a JSON result may look like an image.
            for key in ["content", "output", "parts", "toolResult"] {
                if let Some(inner) = value.get_mut(key) {
                    self.replace_parts(inner, is_image, text_part);
                }
            }
        }
    }

    /// For a list under `key` that can hold nothing but images. Returns whether it lost any.
    pub(super) fn trim_list(&mut self, holder: &mut Value, key: &str) -> bool {
        let Some(Value::Array(images)) = holder.get_mut(key) else {
            return false;
        };
        let Some(last_dropped) = images.iter().rposition(|image| !self.take(image)) else {
            return false;
        };
        images.drain(..=last_dropped);
        if images.is_empty()
            && let Value::Object(fields) = holder
        {
            fields.shift_remove(key);
        }
        true
    }
}

fn string_bytes(value: &Value) -> usize {
    match value {
        Value::Object(fields) => fields.values().map(string_bytes).sum(),
        other => other.as_str().map_or(0, str::len),
    }
}

/// The longer side in pixels of a PNG or a JPEG, which are what screenshots come as.
fn longer_side(file: &[u8]) -> Option<u32> {
    let number = |at: usize, length: usize| {
        let bytes = file.get(at..at + length)?.iter();
        Some(bytes.fold(0, |number, byte| number << 8 | u32::from(*byte)))
    };
    if file.starts_with(b"\x89PNG") {
        return Some(number(16, 4)?.max(number(20, 4)?));
    }
    if !file.starts_with(b"\xFF\xD8") {
        return None;
    }
    // Each segment is a marker and a length. The size is in the one that starts the frame.
    let mut at = 2;
    while !matches!(number(at, 2)?, 0xFFC0..=0xFFC2) {
        at += 2 + number(at + 2, 2)? as usize;
    }
    Some(number(at + 5, 2)?.max(number(at + 7, 2)?))
}
