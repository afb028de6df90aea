//! Turns bytes into text and back, in the encodings that people save files in.

use std::borrow::Cow;
use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{CoderResult, Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Text is read in blocks of this size. A guess rests on the first block that is not ASCII and
/// the one after it, so a stream and a whole buffer always get the same answer.
const BLOCK: usize = 64 * 1024;

/// Bytes without a BOM are binary when there is a NUL among this many.
const BINARY_PROBE: usize = 2048;

/// Why some bytes are not text.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NotText {
    Binary,
    UnmarkedUtf16,
    Utf32,
}

impl NotText {
    /// Judges the bytes that a file starts with.
    pub(crate) fn check(bytes: &[u8]) -> Result<(), Self> {
        if bytes.starts_with(b"\xFF\xFE\0\0") || bytes.starts_with(b"\0\0\xFE\xFF") {
            return Err(Self::Utf32);
        }
        let head = &bytes[..bytes.len().min(BINARY_PROBE)];
        if Encoding::for_bom(head).is_some() || !head.contains(&0) {
            return Ok(());
        }
        let pairs = head.chunks_exact(2);
        let mostly_ascii_at = |side: usize| {
            let is_ascii = |pair: &&[u8]| pair[1 - side] == 0 && matches!(pair[side], 9..=126);
            pairs.clone().filter(is_ascii).count() * 4 > pairs.len() * 3
        };
        Err(if mostly_ascii_at(0) || mostly_ascii_at(1) {
            Self::UnmarkedUtf16
        } else {
            Self::Binary
        })
    }
}

/// How a text is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Charset {
    encoding: &'static Encoding,
    bom_len: usize,
}

impl Charset {
    pub(crate) const PLAIN_UTF8: Self = Self {
        encoding: UTF_8,
        bom_len: 0,
    };

    /// The charset that a BOM declares, else UTF-8 if the bytes read as that, else a guess.
    pub(crate) fn detect(bytes: &[u8]) -> Self {
        Self::from_bom(bytes).unwrap_or_else(|| {
            let start = Encoding::ascii_valid_up_to(bytes) / BLOCK * BLOCK;
            Self::guess(&bytes[start..bytes.len().min(start + 2 * BLOCK)])
        })
    }

    fn from_bom(bytes: &[u8]) -> Option<Self> {
        Encoding::for_bom(bytes).map(|(encoding, bom_len)| Self { encoding, bom_len })
    }

    fn guess(sample: &[u8]) -> Self {
        let is_whole = sample.len() < 2 * BLOCK;
        // The end of a sample may cut a character in two.
        let cut_at = sample
            .iter()
            .rposition(|byte| !(0x80..0xC0).contains(byte))
            .filter(|_| !is_whole);
        if is_mostly_utf8(&sample[..cut_at.unwrap_or(sample.len())]) {
            return Self::PLAIN_UTF8;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(sample, is_whole);
        Self {
            encoding: detector.guess(None, Utf8Detection::Deny),
            bom_len: 0,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.encoding.name()
    }

    /// The name of a legacy encoding. It is only ever a guess, so results state it.
    pub(crate) fn guessed_name(self) -> Option<&'static str> {
        (self.bom_len == 0 && self.encoding != UTF_8).then(|| self.name())
    }

    /// The byte order mark that the text starts with; empty if it has none.
    pub(crate) fn bom(self) -> &'static [u8] {
        match self.bom_len {
            0 => b"",
            _ if self.encoding == UTF_16LE => b"\xFF\xFE",
            _ if self.encoding == UTF_16BE => b"\xFE\xFF",
            _ => b"\xEF\xBB\xBF",
        }
    }

    /// The text without its BOM, and whether any bytes had to be shown as U+FFFD.
    pub(crate) fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        self.encoding
            .decode_without_bom_handling(&bytes[self.bom_len..])
    }

    /// The bytes of `text` without a BOM, or the first character that the encoding lacks.
    pub(crate) fn encode(self, text: &str) -> Result<Cow<'_, [u8]>, char> {
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        let (bytes, _, lacks_some) = self.encoding.encode(text);
        if !lacks_some {
            return Ok(bytes);
        }
        let is_lacking = |c: &char| self.encoding.encode(c.encode_utf8(&mut [0; 4])).2;
        Err(text
            .chars()
            .find(is_lacking)
            .unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    /// Where in `bytes` the position `offset` of their decoded `text` lies.
    ///
    /// Encoding the text again would not tell: malformed bytes and characters that have two
    /// spellings do not survive the round trip. `None` if the position is inside a byte sequence.
    pub(crate) fn byte_offset(self, bytes: &[u8], text: &str, offset: usize) -> Option<usize> {
        let body = &bytes[self.bom_len..];
        if body == text.as_bytes() {
            return Some(self.bom_len + offset);
        }
        let (mut low, mut high) = (0, body.len());
        let mut decoded = String::new();
        while low < high {
            let middle = low + (high - low) / 2;
            decoded.clear();
            decode_into(&mut self.decoder(), &body[..middle], false, &mut decoded);
            if decoded.len() < offset {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        // A malformed sequence is known as such only up to three bytes after its end.
        let decode = |part| self.encoding.decode_without_bom_handling(part).0;
        (low.saturating_sub(3)..=low)
            .rev()
            .find(|&at| {
                decode(&body[..at]) == text[..offset] && decode(&body[at..]) == text[offset..]
            })
            .map(|at| self.bom_len + at)
    }

    fn decoder(self) -> Decoder {
        self.encoding.new_decoder_without_bom_handling()
    }
}

/// A few stray bytes must not turn every accent of a UTF-8 file into two wrong letters.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    if Encoding::utf8_valid_up_to(sample) == sample.len() {
        return true;
    }
    let (mut sound, mut malformed) = (0, 0);
    for chunk in sample.utf8_chunks() {
        sound += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        malformed += usize::from(!chunk.invalid().is_empty());
    }
    sound >= 2 * malformed
}

/// Appends the decoded `bytes` to `text`, and says whether any were malformed.
pub(crate) fn decode_into(
    decoder: &mut Decoder,
    mut bytes: &[u8],
    last: bool,
    text: &mut String,
) -> bool {
    let mut malformed = false;
    loop {
        text.reserve(bytes.len() + 16);
        let (result, read, replaced) = decoder.decode_to_string(bytes, text, last);
        malformed |= replaced;
        bytes = &bytes[read..];
        if result == CoderResult::InputEmpty {
            return malformed;
        }
    }
}

/// Decodes a stream of any length in constant memory.
pub(crate) struct TextStream<R> {
    source: R,
    bytes: Vec<u8>,
    text: String,
    /// Unset for as long as all is ASCII, which every candidate encoding reads alike.
    decoding: Option<(Charset, Decoder)>,
    malformed: bool,
    finished: bool,
}

impl<R: Read> TextStream<R> {
    /// Reads the first block, to judge whether this is text at all.
    pub(crate) fn open(source: R) -> io::Result<Result<Self, NotText>> {
        let mut stream = Self {
            source,
            bytes: Vec::with_capacity(BLOCK),
            text: String::new(),
            decoding: None,
            malformed: false,
            finished: false,
        };
        stream.read_block()?;
        if let Err(reason) = NotText::check(&stream.bytes) {
            return Ok(Err(reason));
        }
        if let Some(charset) = Charset::from_bom(&stream.bytes) {
            stream.bytes.drain(..charset.bom_len);
            stream.decoding = Some((charset, charset.decoder()));
        }
        Ok(Ok(stream))
    }

    /// The next piece of the text, which may end anywhere in a line.
    pub(crate) fn next_piece(&mut self) -> io::Result<Option<&str>> {
        if self.finished {
            return Ok(None);
        }
        if self.decoding.is_none() && !self.bytes.is_ascii() {
            self.read_block()?;
            let charset = Charset::guess(&self.bytes);
            self.decoding = Some((charset, charset.decoder()));
        }
        self.finished = self.bytes.is_empty();
        self.text.clear();
        let mut ascii = Charset::PLAIN_UTF8.decoder();
        let decoder = self
            .decoding
            .as_mut()
            .map_or(&mut ascii, |(_, decoder)| decoder);
        self.malformed |= decode_into(decoder, &self.bytes, self.finished, &mut self.text);
        self.bytes.clear();
        self.read_block()?;
        Ok(Some(&self.text))
    }

    /// The charset, once the stream has shown a BOM or something other than ASCII.
    pub(crate) fn charset(&self) -> Option<Charset> {
        self.decoding.as_ref().map(|(charset, _)| *charset)
    }

    /// Whether any bytes so far had to be shown as U+FFFD.
    pub(crate) fn had_malformed_bytes(&self) -> bool {
        self.malformed
    }

    fn read_block(&mut self) -> io::Result<()> {
        self.source
            .by_ref()
            .take(BLOCK as u64)
            .read_to_end(&mut self.bytes)
            .map(drop)
    }
}
