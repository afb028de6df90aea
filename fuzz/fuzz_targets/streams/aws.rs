//! The first byte of an input gives the size of the pieces. The rest is read as a body, and then as
//! the contents of frames: 0xFF parts the frames, and 0xFE parts a frame's headers from its payload.

#![no_main]

mod pieces;

use libfuzzer_sys::fuzz_target;
use toolwright::Provider;

fuzz_target!(|input: &[u8]| {
    if let [size, body @ ..] = input {
        pieces::check(Provider::Bedrock, body, *size);
        let framed: Vec<u8> = body.split(|byte| *byte == 0xFF).flat_map(frame).collect();
        pieces::check(Provider::Bedrock, &framed, *size);
    }
});

/// A frame with right checksums. Without 0xFE, the first eight bytes of `content` are its two
/// lengths, so that wrong lengths get past the checksums too.
fn frame(content: &[u8]) -> Vec<u8> {
    let (mut frame, rest) = match content.iter().position(|byte| *byte == 0xFE) {
        Some(at) => {
            let rest = [&content[..at], &content[at + 1..]].concat();
            let lengths = [16 + rest.len(), at].map(|length| (length as u32).to_be_bytes());
            (lengths.concat(), rest)
        }
        None => {
            let (lengths, rest) = content.split_at(content.len().min(8));
            (lengths.to_vec(), rest.to_vec())
        }
    };
    frame.extend(crc32(&frame).to_be_bytes());
    frame.extend(rest);
    frame.extend(crc32(&frame).to_be_bytes());
    frame
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = u32::MAX;
    for byte in bytes {
        crc ^= u32::from(*byte);
        for _ in 0..8 {
            crc = (crc >> 1) ^ (0xEDB8_8320 * (crc & 1));
        }
    }
    !crc
}
