//! Keeps the start and the end of a stream of text, in bounded memory.

use crate::support::wording::first_chars;

/// Room for the notice of a cut, whatever its count.
const NOTICE_CHARS: usize = 80;
const MAX_BYTES_PER_CHAR: usize = 4;

pub(super) struct Excerpt {
    max_chars: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    total_chars: usize,
}

impl Excerpt {
    pub(super) fn new(max_chars: usize) -> Self {
        Self {
            max_chars,
            head: Vec::new(),
            tail: Vec::new(),
            total_chars: 0,
        }
    }

    /// A character may be split between two calls.
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.count(bytes.iter().filter(|&byte| byte & 0xc0 != 0x80).count());
        // One character more than the limit shows that there is too much.
        let capacity = MAX_BYTES_PER_CHAR * (self.max_chars + 1);
        let room = capacity - self.head.len();
        self.head.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.tail.extend_from_slice(bytes);
        // Not at every push, which would move the whole tail for each short line.
        if self.tail.len() > 2 * capacity {
            self.tail.drain(..self.tail.len() - capacity);
        }
    }

    /// Adds to the length of the stream, for a middle that was cut before it came here.
    pub(super) fn count(&mut self, chars: usize) {
        self.total_chars = self.total_chars.saturating_add(chars);
    }

    /// All the text since the last call, or else its start, a notice and its end, within the limit.
    pub(super) fn take(&mut self) -> String {
        let all = std::mem::replace(self, Self::new(self.max_chars));
        let head = String::from_utf8_lossy(&all.head);
        let head_chars = head.chars().count();
        if head_chars <= all.max_chars && all.total_chars <= all.max_chars {
            return head.into_owned();
        }
        let half = all.max_chars.saturating_sub(NOTICE_CHARS) / 2;
        let tail = String::from_utf8_lossy(&all.tail);
        let skipped = first_chars(&tail, tail.chars().count().saturating_sub(half));
        let mut start = first_chars(&head, half);
        let mut end = &tail[skipped.len()..];
        // A partial line could be mistaken for a whole one, so it is dropped unless it is much of
        // the text.
        if let Some(index) = start.rfind('\n').filter(|&index| index > start.len() / 2) {
            start = &start[..=index];
        }
        if let Some(index) = end.find('\n').filter(|&index| index < end.len() / 2) {
            end = &end[index + 1..];
        }
        let kept = start.chars().count() + end.chars().count();
        let left_out = all.total_chars.max(head_chars) - kept;
        let start = start.strip_suffix('\n').unwrap_or(start);
        format!("{start}\n[truncated: {left_out} characters are left out here]\n{end}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_stream_gives_its_two_ends_and_an_exact_count_within_the_limit() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let max_chars = random.usize(120..300);
            let alphabet = &['a', 'é', '語', '🦀', '\n'][..random.usize(1..=5)];
            let length = [max_chars, max_chars + 1, random.usize(..4000)][random.usize(..3)];
            let text = String::from_iter((0..length).flat_map(|_| random.choice(alphabet)));
            let mut excerpt = Excerpt::new(max_chars);
            for piece in text.as_bytes().chunks(random.usize(1..500)) {
                excerpt.push(piece);
            }
            let taken = excerpt.take();
            assert_eq!(excerpt.take(), "");
            assert!(taken.chars().count() <= max_chars);
            let Some((start, rest)) = taken.split_once("\n[truncated: ") else {
                assert_eq!(taken, text);
                continue;
            };
            let (count, end) = rest.split_once(" characters are left out here]\n").unwrap();
            let middle = text.strip_prefix(start).unwrap().strip_suffix(end).unwrap();
            // The line end before the notice may be the text's own.
            let uncounted = middle.chars().count() - count.parse::<usize>().unwrap();
            assert!(uncounted <= usize::from(middle.starts_with('\n')));
            assert!(length > max_chars && !start.is_empty() && !end.is_empty());
        }
    }
}
