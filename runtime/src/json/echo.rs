//! Quoting a faulty value back to the model, however large it is.

use super::{Cursor, Json, Shape};
use crate::text::{quote, shorten};

impl Cursor<'_> {
    /// The value as JSON, cut after `chars` characters. Reads no more of it than that takes.
    pub(crate) fn echo(self, chars: usize) -> String {
        if let Some(text) = self.text() {
            return quote(&shorten(text, chars));
        }
        let mut written = String::new();
        self.write(&mut written, chars.saturating_mul(4));
        shorten(&written, chars).into_owned()
    }

    fn write(self, out: &mut String, bytes: usize) {
        let (open, close) = match self.shape() {
            Shape::Null => return out.push_str("null"),
            Shape::Bool(flag) => return out.push_str(&flag.to_string()),
            Shape::Number(number) => return out.push_str(&number.to_string()),
            Shape::String(text) => return out.push_str(&quote(&shorten(text, bytes))),
            Shape::Array(_) => ('[', ']'),
            Shape::Object(_) => ('{', '}'),
        };
        out.push(open);
        let items = self.items().map(|item| (None, item));
        for (position, (key, child)) in items
            .chain(self.entries().map(|(k, v)| (Some(k), v)))
            .enumerate()
        {
            if out.len() > bytes {
                break;
            }
            out.extend((position > 0).then_some(','));
            out.extend(key.map(|key| quote(&shorten(key, bytes)) + ":"));
            child.write(out, bytes);
        }
        out.push(close);
    }
}
