//! Vectors at four bits a dimension, which SQLite scans to choose the few worth an exact look.
//!
//! A block is a run of entries: a record's id (8 bytes, little-endian), then its sketch. Byte `i`
//! of a sketch of `n` bytes holds dimension `i` in its low half and `n + i` in its high half.
//! Sketches need no training, so they are as good for the first vector as for the millionth.

use super::RecordId;

const ID_BYTES: usize = 8;
const ENTRIES_PER_BLOCK: usize = 64;
/// The levels run from -7 to 7, and are stored plus 8.
const MAX_LEVEL: f32 = 7.0;
/// The top level, in multiples of a unit vector's typical component. Larger ones are clipped.
const RANGE: f32 = 2.5;
/// How many bytes of a sketch are summed in 16 bits, which is much faster than in 32.
const CHUNK_BYTES: usize = 64;
/// The most that a query's components may add up to in one chunk, before rounding. Each is
/// multiplied by a stored level of up to 15, and the sum must fit in an `i16`.
const MAX_CHUNK_WEIGHT: f32 = (i16::MAX as usize / 15 - CHUNK_BYTES - 1) as f32;

fn entry_bytes(dimensions: usize) -> usize {
    ID_BYTES + dimensions.div_ceil(2)
}

pub(super) fn is_full(block: &[u8], dimensions: usize) -> bool {
    block.len() >= ENTRIES_PER_BLOCK * entry_bytes(dimensions)
}

pub(super) fn append(block: &mut Vec<u8>, record: RecordId, vector: &[f32]) {
    let scale = (vector.len() as f32).sqrt() * MAX_LEVEL / RANGE;
    let level = |dimension: usize| {
        let component = vector.get(dimension).unwrap_or(&0.0);
        ((component * scale).round().clamp(-MAX_LEVEL, MAX_LEVEL) + 8.0) as u8
    };
    let half = vector.len().div_ceil(2);
    block.extend(record.0.to_le_bytes());
    block.extend((0..half).map(|i| level(i) | level(half + i) << 4));
}

pub(super) fn without(block: &[u8], record: RecordId, dimensions: usize) -> Vec<u8> {
    let entries = block.chunks_exact(entry_bytes(dimensions));
    let kept = entries.filter(|entry| !entry.starts_with(&record.0.to_le_bytes()));
    kept.collect::<Vec<_>>().concat()
}

/// Ranks the sketches that it is shown by their likeness to one query.
pub(super) struct Shortlist {
    low: Vec<i16>,
    high: Vec<i16>,
    length: usize,
    /// The negated score, so that the best sort first, and the record.
    best: Vec<(i32, i64)>,
}

impl Shortlist {
    pub(super) fn new(query: &[f32], length: usize) -> Self {
        let mut padded = query.to_vec();
        padded.resize(query.len().next_multiple_of(2), 0.0);
        let (low, high) = padded.split_at(padded.len() / 2);
        let heaviest = low
            .chunks(CHUNK_BYTES)
            .zip(high.chunks(CHUNK_BYTES))
            .map(|(low, high)| low.iter().chain(high).map(|x| x.abs()).sum())
            .fold(0.0, f32::max);
        let scaled = |x: &f32| (x / heaviest * MAX_CHUNK_WEIGHT).round() as i16;
        let [low, high] = [low, high].map(|half| half.iter().map(scaled).collect());
        Self {
            low,
            high,
            length,
            best: Vec::new(),
        }
    }

    pub(super) fn consider(&mut self, block: &[u8]) {
        let entries = block.chunks_exact(ID_BYTES + self.low.len());
        for (id, sketch) in entries.filter_map(<[u8]>::split_first_chunk::<ID_BYTES>) {
            // The 8 that was added to each level shifts every score alike.
            let score: i32 = sketch
                .chunks(CHUNK_BYTES)
                .zip(
                    self.low
                        .chunks(CHUNK_BYTES)
                        .zip(self.high.chunks(CHUNK_BYTES)),
                )
                .map(|(run, (low, high))| i32::from(dot(run, low, high)))
                .sum();
            self.best.push((-score, i64::from_le_bytes(*id)));
        }
        if self.best.len() > 8 * self.length {
            self.trim();
        }
    }

    fn trim(&mut self) {
        if self.best.len() > self.length {
            self.best.select_nth_unstable(self.length);
            self.best.truncate(self.length);
        }
    }

    pub(super) fn into_records(mut self) -> Vec<i64> {
        self.trim();
        self.best.into_iter().map(|(_, record)| record).collect()
    }
}

fn dot(run: &[u8], low: &[i16], high: &[i16]) -> i16 {
    let bytes = run.iter().map(|byte| i16::from(*byte));
    bytes
        .zip(low)
        .zip(high)
        .map(|((byte, low), high)| (byte & 15) * low + (byte >> 4) * high)
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_sums_do_not_overflow() {
        for dimensions in [1, 2, 127, 128, 384, 16_000] {
            for used in [1, dimensions] {
                let mut vector = vec![0.0; dimensions];
                vector[..used].fill((used as f32).sqrt().recip());
                let mut block = Vec::new();
                append(&mut block, RecordId(1), &vector);
                block.extend(2_i64.to_le_bytes());
                block.resize(2 * entry_bytes(dimensions), u8::MAX);
                let mut shortlist = Shortlist::new(&vector, 2);
                shortlist.consider(&block);
                let [(own, _), (highest, _)] = shortlist.best[..] else {
                    panic!("two sketches were considered");
                };
                assert!(highest <= own && own < 0, "{dimensions}: {highest}, {own}");
            }
        }
    }
}
