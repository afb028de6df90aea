//! Any pattern on any text. An input is a line of flags, a line of pattern, and then the text.

#![no_main]

mod call;

use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use serde_json::json;
use toolwright::Tool;
use toolwright_prebuilt::data::{self, TextExtractOptions};

use self::call::call;

static TEXT_EXTRACT: LazyLock<Tool> = LazyLock::new(|| {
    data::text_extract(TextExtractOptions::default().regex_timeout_ms(50)).unwrap()
});

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let input = String::from_utf8_lossy(bytes);
    let [flags, pattern, text] = input.splitn(3, '\n').collect::<Vec<_>>()[..] else {
        return Corpus::Reject;
    };
    let flags: String = "gims"
        .chars()
        .filter(|&flag| flags.contains(flag))
        .collect();
    if let Some(found) = call(
        &TEXT_EXTRACT,
        json!({"text": text, "pattern": pattern, "flags": flags}),
    ) {
        for one in found["matches"].as_array().unwrap() {
            let rest: String = text
                .chars()
                .skip(one["index"].as_u64().unwrap() as usize)
                .collect();
            assert!(rest.starts_with(one["match"].as_str().unwrap()));
        }
    }
    Corpus::Keep
});
