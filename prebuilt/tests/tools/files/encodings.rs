//! Text as people save it reads, searches and edits like a clean file.

use encoding_rs::{EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use serde_json::json;

use super::replace;
use crate::support::{Root, seeded};

const FRENCH: &str = "Le café coûte 3 € à Besançon, où l’été est très agréable.";

type Save = Box<dyn Fn(&str) -> Vec<u8>>;

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

/// A line of prose, a way to save it, and the `encoding` that results should name.
fn saved_forms() -> Vec<(&'static str, Save, Option<&'static str>)> {
    let legacy = |prose, encoding: &'static Encoding| -> (_, Save, _) {
        (
            prose,
            Box::new(|text| encoding.encode(text).0.into_owned()),
            Some(encoding.name()),
        )
    };
    vec![
        (FRENCH, Box::new(|text| text.into()), None),
        (
            FRENCH,
            Box::new(|text| format!("\u{FEFF}{text}").into()),
            None,
        ),
        (
            "né 😀",
            Box::new(|text| utf16(&format!("\u{FEFF}{text}"), u16::to_le_bytes)),
            None,
        ),
        (
            "né 😀",
            Box::new(|text| utf16(&format!("\u{FEFF}{text}"), u16::to_be_bytes)),
            None,
        ),
        legacy(FRENCH, WINDOWS_1252),
        legacy("Съешь ещё этих мягких французских булок", WINDOWS_1251),
        legacy("これは日本語で書かれた設定ファイルです。", SHIFT_JIS),
        legacy("这是一个用简体中文写的配置文件。", GBK),
        legacy("이것은 한국어로 작성된 설정 파일입니다.", EUC_KR),
    ]
}

#[test]
fn every_tool_sees_the_same_text_however_it_was_saved() {
    for (prose, save, encoding) in saved_forms() {
        for line_end in ["\n", "\r\n"] {
            let saved = |text: String| save(&text.replace('\n', line_end));
            let root = Root::with("a.txt", saved(format!("port=1\n{prose}\nend\n")));

            let read = root.call("file_read", json!({"path": "a.txt"})).ok();
            assert_eq!(read["content"], format!("port=1\n{prose}\nend"));
            assert_eq!(read["encoding"].as_str(), encoding);
            let found = root.call("file_search", json!({"query": prose})).ok();
            assert_eq!(found["results"][0]["preview"], prose);
            let guess = encoding.map(|name| format!("Read in a guessed encoding: a.txt ({name})"));
            assert_eq!(found["notes"][0].as_str(), guess.as_deref());
            let grepped = root
                .call("search_files", json!({"path": ".", "regex": "^port=1$"}))
                .ok();
            assert_eq!(grepped["output"], "a.txt:1:port=1");

            replace(&root, "a.txt", "port=1", "port=2").ok();
            let edited = replace(
                &root,
                "a.txt",
                &format!("{prose}\nend"),
                &format!("new\n{prose}"),
            )
            .ok();
            assert_eq!(edited["encoding"].as_str(), encoding);
            root.call(
                "str_replace_editor",
                json!({"command": "insert", "path": "a.txt", "insert_line": 0, "new_str": "top"}),
            )
            .ok();
            root.call(
                "file_write",
                json!({"path": "a.txt", "content": prose, "mode": "append"}),
            )
            .ok();
            assert_eq!(
                root.bytes("a.txt"),
                saved(format!("top\nport=2\nnew\n{prose}\n{prose}"))
            );
        }
    }
}

#[test]
fn overwriting_keeps_a_bom_but_not_a_guess() {
    for (prose, save, encoding) in saved_forms() {
        let root = Root::with("a.txt", save(prose));
        let result = root
            .call(
                "file_write",
                json!({"path": "a.txt", "content": "ñ😀", "mode": "overwrite"}),
            )
            .ok();
        assert_eq!(
            root.bytes("a.txt"),
            if encoding.is_some() {
                "ñ😀".into()
            } else {
                save("ñ😀")
            }
        );
        let note = encoding.map(|name| format!("The file was in {name} and is now in UTF-8."));
        assert_eq!(result["notes"][0].as_str(), note.as_deref());
    }
}

#[test]
fn short_utf16_and_long_runs_of_wide_characters_are_text() {
    for (bytes, text) in [
        (b"\xFF\xFEo\0k\0".to_vec(), "ok".to_owned()),
        ("€".repeat(5000).into(), "€".repeat(5000)),
    ] {
        assert_eq!(
            Root::with("a", bytes)
                .call("file_read", json!({"path": "a"}))
                .ok()["content"],
            text
        );
    }
}

#[test]
fn the_first_accent_may_come_late_or_straddle_two_blocks() {
    for padding in [65_530, 65_531, 200_000] {
        for encoding in [encoding_rs::UTF_8, WINDOWS_1252] {
            let text = format!("{}\ncafé très agréable\n", "x".repeat(padding));
            let root = Root::with("a", encoding.encode(&text).0);
            assert_eq!(
                root.call("file_read", json!({"path": "a", "start_line": 2}))
                    .ok()["content"],
                "café très agréable"
            );
            assert_eq!(
                root.call("file_search", json!({"query": "très"})).ok()["results"][0]["line"],
                2
            );
        }
    }
}

#[test]
fn a_character_cut_by_the_end_of_the_sample_is_no_sign_of_a_legacy_encoding() {
    let root = Root::with("a", format!("é\n{}é", "x".repeat(128 * 1024 - 4)));
    assert_eq!(
        root.call("file_read", json!({"path": "a", "end_line": 1}))
            .ok()["content"],
        "é"
    );
}

#[test]
fn lines_that_end_in_cr_alone_are_pointed_out() {
    let root = Root::with("a", "one\rtwo\r");
    let notes =
        json!(["Carriage returns without a line feed are kept as text, and do not end a line."]);
    assert_eq!(
        root.call("file_read", json!({"path": "a"})).ok()["notes"],
        notes
    );
    assert_eq!(
        root.call(
            "str_replace_editor",
            json!({"command": "view", "path": "a"})
        )
        .ok()["notes"],
        notes
    );
}

#[test]
fn bytes_that_an_edit_does_not_name_survive() {
    let root = Root::with("legacy", b"n\xE9\nx=1\n");
    replace(&root, "legacy", "x=1", "x=2").ok();
    assert_eq!(root.bytes("legacy"), b"n\xE9\nx=2\n");

    root.write("damaged", ["déjà ".as_bytes(), b"\xE9x=1"].concat());
    let read = root.call("file_read", json!({"path": "damaged"})).ok();
    assert_eq!(read["content"], "déjà \u{FFFD}x=1");
    assert_eq!(
        read["notes"],
        json!(["Bytes that are not valid UTF-8 are shown as \u{FFFD}."])
    );
    replace(&root, "damaged", "x=1", "x=2").ok();
    assert_eq!(
        root.bytes("damaged"),
        ["déjà ".as_bytes(), b"\xE9x=2"].concat()
    );
}

#[test]
fn text_that_the_encoding_cannot_hold_is_refused() {
    let bytes = WINDOWS_1252.encode(FRENCH).0;
    let root = Root::with("a", &bytes);
    let cause = "the file's encoding, windows-1252, cannot hold '茶'";
    assert_eq!(replace(&root, "a", "café", "é茶").error(), cause);
    assert_eq!(
        root.call(
            "file_write",
            json!({"path": "a", "content": "茶", "mode": "append"})
        )
        .error(),
        cause
    );
    assert_eq!(root.bytes("a"), *bytes);
}

#[test]
fn an_encoding_that_cannot_be_read_is_named() {
    for (bytes, cause) in [
        (
            utf16(FRENCH, u16::to_le_bytes),
            "It looks like UTF-16 without a byte order mark. Convert it to UTF-8.",
        ),
        (
            b"\xFF\xFE\0\0a\0\0\0".to_vec(),
            "It is UTF-32, which is not supported. Convert it to UTF-8.",
        ),
    ] {
        assert_eq!(
            Root::with("a", bytes)
                .call("file_read", json!({"path": "a"}))
                .failure()["hint"],
            cause
        );
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_edit_keeps_any_bytes_around_it(
        before in prop::collection::vec(1..=255_u8, 0..12),
        after in prop::collection::vec(1..=255_u8, 0..12),
        bom in prop::sample::select(vec![&b""[..], b"\xEF\xBB\xBF"]),
    ) {
        let file = |middle: &[u8]| [bom, &before, middle, &after].concat();
        let root = Root::with("a", file(b" old "));
        replace(&root, "a", " old ", " newer ").ok();
        prop_assert_eq!(root.bytes("a"), file(b" newer "));
    }
}
