use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright_prebuilt::data::{self, TextExtractOptions};

use super::random_concatenation;
use crate::support::{Reply, call, call_tool, seeded};

fn extract(text: &str, pattern: &str, flags: &str) -> Reply {
    call(
        "text_extract",
        json!({"text": text, "pattern": pattern, "flags": flags}),
    )
}

/// One key of every match.
#[track_caller]
fn each(key: &str, reply: Reply) -> Value {
    reply.ok()["matches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found[key].clone())
        .collect()
}

#[test]
fn a_match_has_its_character_index_and_its_groups() {
    assert_eq!(
        call(
            "text_extract",
            json!({"text": "😀é a=1 b=2", "pattern": r"(?<key>\w)(?<sign>-)?=(\d)"})
        )
        .ok(),
        json!({"matches": [{"match": "a=1", "index": 3, "groups": ["a", "", "1"], "named": {"key": "a"}}], "count": 1})
    );
    assert_eq!(
        extract("a", "b", "g").ok(),
        json!({"matches": [], "count": 0})
    );
}

#[test]
fn flags_and_syntax_are_javascripts() {
    for (text, pattern, flags, matches) in [
        ("a A", "a", "g", &["a"][..]),
        ("a A é É", "a|é", "gi", &["a", "A", "é", "É"]),
        ("a\r\nb\n", r"^\w$", "g", &[]),
        ("a\r\nb\n", r"^\w$", "gm", &["a", "b"]),
        ("a\r\nb", ".+", "g", &["a", "b"]),
        ("a\r\nb", ".+", "gs", &["a\r\nb"]),
        ("$5 €6", r"(?<=\$)\d|\d(?!.)", "g", &["5", "6"]),
        ("id:   7", r"(?<=id:\s*)\d", "", &["7"]),
        ("the the cat", r"\b(\w+) \1\b", "", &["the the"]),
        ("'a' \"b'", r#"(?<q>['"])\w\k<q>"#, "g", &["'a'"]),
        ("b", r"(a)?\1b", "", &["b"]),
        ("café ٣", r"[\w\d]+", "g", &["caf"]),
        ("café", r"\p{L}+", "", &["café"]),
        (
            "<a> [b] {c} a/b",
            r"\<a\>|[[]b]|{c}|a\/b",
            "g",
            &["<a>", "[b]", "{c}", "a/b"],
        ),
        ("a-b&c", r"[\w-&&]+", "", &["a-b&c"]),
        ("a\nb", "a[^]b|[]", "", &["a\nb"]),
        ("é😀😀", r"\u00e9\uD83D\uDE00\u{1F600}", "", &["é😀😀"]),
        ("Aa", r"(?i)\A(?P<x>a)(?P=x)\Z", "", &["Aa"]),
    ] {
        assert_eq!(
            each("match", extract(text, pattern, flags)),
            json!(matches),
            "{pattern}"
        );
    }
}

#[test]
fn an_empty_match_advances_one_character() {
    assert_eq!(
        each("index", extract("😀aé", "a*", "g")),
        json!([0, 1, 2, 3])
    );
    assert_eq!(each("index", extract("😀é", "(?=.)", "g")), json!([0, 1]));
}

#[test]
fn truncated_appears_only_when_a_match_was_left_out() {
    let summary = |reply: Reply| json!([reply.ok()["count"], reply.ok().get("truncated")]);
    assert_eq!(
        summary(extract(&"a".repeat(100), "a", "g")),
        json!([100, null])
    );
    assert_eq!(
        summary(extract(&"a".repeat(101), "a", "g")),
        json!([100, true])
    );
    assert_eq!(summary(extract("aa", "a", "")), json!([1, null]));
    assert_eq!(
        summary(extract(&"a".repeat(50_000), "(?=(.*))", "g")),
        json!([20, true])
    );
    let two = data::text_extract(TextExtractOptions::default().max_matches(2)).unwrap();
    assert_eq!(
        summary(call_tool(
            &two,
            json!({"text": "aaa", "pattern": "a", "flags": "g"})
        )),
        json!([2, true])
    );
}

#[test]
fn ordinary_patterns_never_backtrack() {
    assert_eq!(
        extract(&("a".repeat(99_999) + "!"), r"^\b(a+)+$", "").ok()["count"],
        0
    );
}

#[test]
fn large_counts_work_on_long_texts() {
    let text = format!("key={}", "v".repeat(99_000));
    assert_eq!(
        each("match", extract(&text, "key=.{0,5000}", "")),
        json!([&text[..5004]])
    );
}

#[test]
fn a_runaway_pattern_is_stopped() {
    let tool = data::text_extract(TextExtractOptions::default().regex_timeout_ms(50)).unwrap();
    for (text, pattern) in [
        ("a".repeat(60) + "!", r"^(a|aa)+\1$".to_owned()),
        ("a".repeat(100_000), "^(?:(?=.*$).)*$".to_owned()),
        ("a".repeat(100_000), "(?:.{1,300}){1,300}[^a]".to_owned()),
        (
            "a".to_owned(),
            "(?:(?:(?:a|){9999}){9999}){9999}b".to_owned(),
        ),
        ("a".to_owned(), "(|)".repeat(60) + r"\1(?!)"),
    ] {
        let reply = call_tool(&tool, json!({"text": text, "pattern": pattern}));
        assert_eq!(reply.error(), "Regex execution exceeded 50ms", "{pattern}");
    }
}

#[test]
fn errors_name_their_cause() {
    for (pattern, cause) in [
        ("(a", "unclosed group"),
        ("a)", "unmatched )"),
        ("[a", "unclosed ["),
        ("*a", "nothing to repeat"),
        ("a++", "nothing to repeat"),
        ("a{2,1}", "the counts in {2,1} are out of order"),
        ("[z-a]", "a range in brackets is out of order"),
        (r"(a)\2", r"\2 refers to a group that does not exist"),
        (r"\k<x>", "no earlier group is named x"),
        (r"\h", r"unknown escape \h"),
        (r"\p{Nope}", "Unicode property not found"),
        ("a\\", "the pattern ends in a backslash"),
        (&"(".repeat(200), "unclosed group"),
    ] {
        assert_eq!(
            extract("a", pattern, "").error(),
            format!("Invalid regex: {cause}")
        );
    }
    extract("a", &("(".repeat(100) + &")".repeat(100)), "").assert_answered();
    extract("", "a", "").assert_invalid("text");
    extract(&"é".repeat(50_001), "a", "").assert_invalid("text");
    extract(&"é".repeat(50_000), &"a".repeat(200), "").ok();
    extract("a", "", "").assert_invalid("pattern");
    extract("a", &"a".repeat(201), "").assert_invalid("pattern");
    extract("a", "a", "gx").assert_invalid("flags");
}

const PIECES: &[&str] = &[
    "a", "é", "(", ")", "(?:", "(?=", "(?<=", "(?<!", "(?<n>", "[", "]", "^", "$", "-", "|", "*",
    "+?", "{2}", "{", ".", "\\", r"\1", r"\b", r"\B", r"\W", r"\k<n>", r"\u", r"\uD83D", r"\x{",
    r"\p{", "}",
];

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_pattern_makes_it_panic(pattern in random_concatenation(PIECES, 8), text in "[aé😀\n-]{1,6}") {
        extract(&text, &pattern, "gim").assert_answered();
    }
}
