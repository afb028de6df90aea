//! Turns bytes into text and back, in the encodings that people save files in.

use std::borrow::Cow;
use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{CoderResult, Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

const BLOCK: usize = 64 * 1024;
/// A file that is ASCII this far counts as UTF-8, so that a huge one is not read twice.
const MAX_DETECTED_BYTES: u64 = 64 << 20;
/// Bytes without a BOM are binary when there is a NUL among this many.
const BINARY_PROBE: usize = 2048;

#[derive(Debug)]
pub(crate) enum TextError {
    Binary,
    Io(io::Error),
}

impl From<io::Error> for TextError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// How a text is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Charset {
    encoding: &'static Encoding,
    bom_len: usize,
    is_guess: bool,
}

impl Charset {
    pub(crate) const UTF8: Self = Self::plain(UTF_8);

    const fn plain(encoding: &'static Encoding) -> Self {
        Self {
            encoding,
            bom_len: 0,
            is_guess: false,
        }
    }

    /// The charset that a label of the WHATWG Encoding Standard names, such as `latin1`.
    pub(crate) fn for_label(label: &str) -> Option<Self> {
        Encoding::for_label_no_replacement(label.as_bytes()).map(Self::plain)
    }

    /// The charset of a text: what its BOM says, else `named`, else UTF-8 if it reads as that,
    /// else chardetng's guess.
    pub(crate) fn detect(source: impl Read, named: Option<Self>) -> Result<Self, TextError> {
        let mut source = source.take(MAX_DETECTED_BYTES);
        let mut sample = Vec::with_capacity(BLOCK);
        let mut has_more = read_block(&mut source, &mut sample)?;
        if is_binary(&sample, named) {
            return Err(TextError::Binary);
        }
        if let Some((encoding, bom_len)) = Encoding::for_bom(&sample) {
            return Ok(Self {
                bom_len,
                ..Self::plain(encoding)
            });
        }
        if let Some(named) = named {
            return Ok(named);
        }
        while has_more && sample.is_ascii() {
            sample.clear();
            has_more = read_block(&mut source, &mut sample)?;
        }
        // The first byte that is not ASCII may be the last of its block.
        has_more = has_more && read_block(&mut source, &mut sample)?;
        // The detector would say the same, but a hundred times more slowly.
        if str::from_utf8(&sample).is_ok() {
            return Ok(Self::UTF8);
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&sample, !has_more && source.limit() > 0);
        let encoding = detector.guess(None, Utf8Detection::Allow);
        Ok(Self {
            is_guess: encoding != UTF_8,
            ..Self::plain(encoding)
        })
    }

    pub(crate) fn name(self) -> &'static str {
        self.encoding.name()
    }

    /// The encoding's name if it is a guess, which a result must say.
    pub(crate) fn guessed_name(self) -> Option<&'static str> {
        self.is_guess.then(|| self.name())
    }

    pub(crate) fn is_utf16(self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    /// The length of the byte order mark that the text starts with.
    pub(crate) fn bom_len(self) -> usize {
        self.bom_len
    }

    /// A whole text without its BOM, and whether any bytes had to be shown as U+FFFD.
    pub(crate) fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        self.encoding.decode_with_bom_removal(bytes)
    }

    pub(crate) fn decoder(self) -> Decoder {
        self.encoding.new_decoder_with_bom_removal()
    }

    /// The bytes of `text`, or the first character that the encoding lacks.
    pub(crate) fn encode(self, text: &str) -> Result<Cow<'_, [u8]>, char> {
        // encoding_rs reads UTF-16 but does not write it.
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        // Encoders put something else in place of what they lack, as `\` for `¥` in Shift_JIS.
        let bytes = self.encoding.encode(text).0;
        let read_back = self.encoding.decode_without_bom_handling(&bytes).0;
        let mut pairs = text.chars().zip(read_back.chars());
        match pairs.find(|(sent, stored)| sent != stored) {
            Some((lacking, _)) => Err(lacking),
            None => Ok(bytes),
        }
    }
}

fn is_binary(start: &[u8], named: Option<Charset>) -> bool {
    // The mark of UTF-32 starts with that of UTF-16.
    if start.starts_with(b"\xFF\xFE\0\0") {
        return true;
    }
    let may_have_nul = Encoding::for_bom(start).is_some() || named.is_some_and(Charset::is_utf16);
    !may_have_nul && start[..start.len().min(BINARY_PROBE)].contains(&0)
}

/// Adds a block to `bytes`, and says whether it was a full one.
fn read_block(source: impl Read, bytes: &mut Vec<u8>) -> io::Result<bool> {
    Ok(source.take(BLOCK as u64).read_to_end(bytes)? == BLOCK)
}

/// Decodes a stream of any length in constant memory. As a [`Read`] it gives UTF-8 without a BOM.
pub(crate) struct TextStream<R> {
    source: R,
    charset: Charset,
    /// `None` once the source has ended.
    decoder: Option<Decoder>,
    bytes: Vec<u8>,
    text: String,
    /// How much of `text` [`Read`] has handed out.
    consumed: usize,
    had_malformed_bytes: bool,
}

impl<R: Read> TextStream<R> {
    /// `source` must be at the start of the text.
    pub(crate) fn new(source: R, charset: Charset) -> Self {
        Self {
            source,
            charset,
            decoder: Some(charset.decoder()),
            bytes: Vec::with_capacity(BLOCK),
            text: String::new(),
            consumed: 0,
            had_malformed_bytes: false,
        }
    }

    /// The next piece of the text, which may end anywhere in a line.
    pub(crate) fn next_piece(&mut self) -> io::Result<Option<&str>> {
        let Some(decoder) = &mut self.decoder else {
            return Ok(None);
        };
        self.bytes.clear();
        self.text.clear();
        self.consumed = 0;
        let is_last = !read_block(&mut self.source, &mut self.bytes)?;
        let mut rest = &self.bytes[..];
        loop {
            self.text.reserve(rest.len() + 16);
            let (result, read, replaced) = decoder.decode_to_string(rest, &mut self.text, is_last);
            self.had_malformed_bytes |= replaced;
            rest = &rest[read..];
            if result == CoderResult::InputEmpty {
                break;
            }
        }
        if is_last {
            self.decoder = None;
        }
        Ok(Some(&self.text))
    }

    pub(crate) fn charset(&self) -> Charset {
        self.charset
    }

    /// Whether any bytes so far had to be shown as U+FFFD.
    pub(crate) fn had_malformed_bytes(&self) -> bool {
        self.had_malformed_bytes
    }
}

impl<R: Read> Read for TextStream<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.consumed == self.text.len() && self.next_piece()?.is_some() {}
        let count = (&self.text.as_bytes()[self.consumed..]).read(buffer)?;
        self.consumed += count;
        Ok(count)
    }
}
