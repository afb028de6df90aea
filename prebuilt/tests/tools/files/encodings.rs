//! Text as people save it reads, searches and edits like a clean file.

use encoding_rs::{EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use serde_json::json;

use super::{replace, replacement, with};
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
        let note = encoding
            .map(|name| format!("The file was in {name}, at a guess, and is now in UTF-8."));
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
    assert_eq!(
        root.call("file_search", json!({"query": "two"})).ok()["notes"],
        json!(["Has carriage returns without a line feed, which end no line: a"])
    );
    let failure = replace(&root, "a", "one\ntwo", "three").failure();
    assert!(
        failure["hint"]
            .as_str()
            .unwrap()
            .contains("carriage returns")
    );
}

#[test]
fn bytes_that_an_edit_does_not_name_survive() {
    let root = Root::with("legacy", b"n\xE9\nx=1\n");
    replace(&root, "legacy", "x=1", "x=2").ok();
    assert_eq!(root.bytes("legacy"), b"n\xE9\nx=2\n");

    root.write("damaged", ["déjà ".as_bytes(), b"\xE9x=1"].concat());
    let read = root
        .call("file_read", json!({"path": "damaged", "encoding": "utf-8"}))
        .ok();
    assert_eq!(read["content"], "déjà \u{FFFD}x=1");
    assert_eq!(
        read["notes"],
        json!(["Bytes that are not valid UTF-8 are shown as \u{FFFD}."])
    );
    replace(&root, "damaged", "x=1", "x=3").ok();
    let edit = with(
        replacement("damaged", "x=3", "x=2"),
        json!({"encoding": "utf-8"}),
    );
    root.call("str_replace_editor", edit).ok();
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
        (utf16(FRENCH, u16::to_le_bytes), "set encoding to utf-16le"),
        (b"\xFF\xFE\0\0a\0\0\0".to_vec(), "UTF-32 is not supported"),
        (b"\0\0\xFE\xFF\0\0\0a".to_vec(), "UTF-32 is not supported"),
    ] {
        let failure = Root::with("a", bytes)
            .call("file_read", json!({"path": "a"}))
            .failure();
        assert!(failure["hint"].as_str().unwrap().contains(cause));
    }
}

#[test]
fn a_guess_is_called_one_even_where_it_hides_a_match() {
    let root = Root::with("a", b"price: \xA33\n");
    let failure = replace(&root, "a", "€3", "€4").failure();
    assert!(failure["notes"][0].as_str().unwrap().contains("guess"));
    for (tool, arguments) in [
        ("file_read", json!({"path": "a"})),
        ("file_search", json!({"query": "£3"})),
        ("search_files", json!({"path": "a", "regex": "£3"})),
        (
            "str_replace_editor",
            json!({"command": "view", "path": "a"}),
        ),
        ("str_replace_editor", replacement("a", "price", "cost")),
        (
            "file_write",
            json!({"path": "a", "content": "é", "mode": "append"}),
        ),
    ] {
        let result = root.call(tool, arguments).ok();
        assert!(
            result["notes"][0].as_str().unwrap().contains("guess"),
            "{result}"
        );
    }
}

#[test]
fn a_named_encoding_settles_it_in_every_tool() {
    let forms: [(&str, Save); 3] = [
        (
            "cp1252",
            Box::new(|text| WINDOWS_1252.encode(text).0.into()),
        ),
        ("UTF-16LE", Box::new(|text| utf16(text, u16::to_le_bytes))),
        ("utf-16be", Box::new(|text| utf16(text, u16::to_be_bytes))),
    ];
    for (label, save) in forms {
        let root = Root::with("a", save("£3\r\n£3\r\n"));
        root.write("b", "£3 in UTF-8");
        let call = |tool, arguments| {
            let result = root
                .call(tool, with(arguments, json!({"encoding": label})))
                .ok();
            assert_eq!((result.get("encoding"), result.get("notes")), (None, None));
            result
        };
        assert_eq!(call("file_read", json!({"path": "a"}))["content"], "£3\n£3");
        assert_eq!(
            call("file_search", json!({"query": "£3", "path": "a"}))["results"][1]["line"],
            2
        );
        assert_eq!(
            call("search_files", json!({"path": ".", "regex": "£3"}))["output"],
            "a:1:£3\na:2:£3\nb:1:£3 in UTF-8"
        );
        call(
            "str_replace_editor",
            with(replacement("a", "£3", "€4"), json!({"replace_all": true})),
        );
        call(
            "file_write",
            json!({"path": "a", "content": "£5", "mode": "append"}),
        );
        assert_eq!(root.bytes("a"), save("€4\r\n€4\r\n£5"));

        root.write("empty", "");
        call(
            "file_write",
            json!({"path": "empty", "content": "£", "mode": "append"}),
        );
        call(
            "file_write",
            json!({"path": "b", "content": "£", "mode": "overwrite"}),
        );
        call("file_write", json!({"path": "c", "content": "£"}));
        call(
            "str_replace_editor",
            json!({"command": "create", "path": "d", "file_text": "£"}),
        );
        let whole = save(if label == "cp1252" {
            "£"
        } else {
            "\u{FEFF}£"
        });
        assert!(
            ["empty", "b", "c", "d"]
                .iter()
                .all(|name| root.bytes(name) == whole)
        );
    }
}

#[test]
fn a_log_with_a_stray_byte_takes_any_text_once_it_is_called_utf8() {
    let root = Root::with("log", b"ok \xFF\n");
    let append = json!({"path": "log", "content": "✓", "mode": "append"});
    let failure = root.call("file_write", append.clone()).failure();
    assert!(
        failure["hint"]
            .as_str()
            .unwrap()
            .starts_with("That encoding is a guess")
    );
    root.call("file_write", with(append, json!({"encoding": "utf-8"})))
        .ok();
    assert_eq!(root.bytes("log"), [b"ok \xFF\n", "✓".as_bytes()].concat());
}

#[test]
fn a_bom_outranks_a_label_unless_the_file_is_overwritten() {
    let root = Root::with("a", "\u{FEFF}£");
    let read = |label| root.call("file_read", json!({"path": "a", "encoding": label}));
    assert_eq!(read("latin1").ok()["content"], "£");
    assert_eq!(read("klingon").error(), r#"unknown encoding "klingon""#);
    for (label, bytes) in [("utf-8", "\u{FEFF}é".as_bytes()), ("latin1", b"\xE9")] {
        root.call(
            "file_write",
            json!({"path": "a", "content": "é", "mode": "overwrite", "encoding": label}),
        )
        .ok();
        assert_eq!(root.bytes("a"), bytes);
    }
}

#[test]
fn an_edit_neither_respells_its_neighbours_nor_joins_them() {
    let edit = |root: &Root, old, new, label| {
        root.call(
            "str_replace_editor",
            with(replacement("a", old, new), json!({"encoding": label})),
        )
    };
    // Shift_JIS has a second spelling of this sign, which is the one that an encoder writes.
    let root = Root::with("a", b"\x87\x90=1");
    edit(&root, "=1", "=2", "shift_jis").ok();
    let lacking = edit(&root, "=", "¥", "shift_jis").error();
    assert_eq!(lacking, "the file's encoding, Shift_JIS, cannot hold '¥'");
    assert_eq!(root.bytes("a"), b"\x87\x90=2");

    let root = Root::with("a", b"\xC3x\xA9");
    let joining = edit(&root, "x", "", "utf-8").error();
    assert_eq!(
        joining,
        "in UTF-8, the edit would also change the bytes next to it"
    );
    assert_eq!(root.bytes("a"), b"\xC3x\xA9");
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
