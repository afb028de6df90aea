//! Bodies in every encoding, and servers that misbehave.

use std::convert::identity;
use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::json;

use crate::server::Answer;
use crate::support::{assert_has, fetch};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[tokio::test]
async fn the_bom_outranks_the_header_which_outranks_the_meta_tag() {
    let late_meta = format!("<script>{}</script><meta charset=koi8-r>", " ".repeat(5000));
    #[rustfmt::skip]
    let cases: [(&str, &[u8], &str); 13] = [
        ("text/html", b"<meta charset=\"windows-1252\">th\xE9", "thé"),
        ("text/html", b"<META HTTP-EQUIV=Content-Type CONTENT='text/html; charset=KOI8-R'>\xC4\xC1", "да"),
        ("text/html", &[late_meta.as_bytes(), b"\xC4\xC1"].concat(), "да"),
        ("text/html", "<!-- <meta charset=koi8-r> --><meta charset=utf-16>thé".as_bytes(), "thé"),
        ("text/html; charset=nonsense", b"<meta charset=latin1>th\xE9", "thé"),
        ("text/html; Charset=\"ISO-8859-1\"", b"<meta charset=utf-8>th\xE9", "thé"),
        ("text/plain;charset=shift_jis", b"\x93\xfa\x96\x7b", "日本"),
        ("text/plain; charset=latin1", b"\xEF\xBB\xBFth\xC3\xA9", "thé"),
        ("text/plain; charset=utf-8", &utf16("\u{FEFF}thé"), "thé"),
        ("text/plain; charset=utf-16le", &utf16("thé"), "thé"),
        ("text/plain", "<meta charset=koi8-r>thé".as_bytes(), "thé"),
        ("application/octet-stream", "thé".as_bytes(), "thé"),
        ("image/svg+xml", "<svg>thé".as_bytes(), "thé"),
    ];
    for (content_type, body, expected) in cases {
        let page = fetch(Answer::typed(content_type, body), identity).await;
        let page = page.ok();
        let text = page["body"].as_str().unwrap().rsplit('>').next();
        assert_eq!((text, page.get("notes")), (Some(expected), None), "{page}");
    }
}

#[tokio::test]
async fn bytes_that_do_not_decode_are_noted_and_never_guessed_at() {
    let page = fetch(Answer::text(b"\xA33"), identity).await.ok();
    assert_eq!(page["body"], "\u{FFFD}3");
    assert_has(&page["notes"], "No known charset is declared");

    let answer = Answer::typed("text/plain; charset=utf-8", b"th\xE9!");
    let page = fetch(answer, identity).await.ok();
    assert_eq!(page["body"], "th\u{FFFD}!");
    assert_has(&page["notes"], "U+FFFD");
}

#[tokio::test]
async fn binary_data_is_an_error_that_names_its_type() {
    for (content_type, body) in [
        ("image/png", &b"\x89PNG\r\n"[..]),
        ("application/pdf", b"%PDF-1.7\n"),
        ("text/html", b"%PDF-1.7\n"),
        ("text/plain", b"\x7FELF\x02\x01\0\0\0"),
        ("application/zip", b"PK\x03\x04\x14"),
    ] {
        let failure = fetch(Answer::typed(content_type, body), identity).await;
        let expected = format!("Response body is binary (content type \"{content_type}\")");
        assert_eq!(failure.error(), expected);
        assert_eq!(failure.failure()["status"], 200);
    }
    let untyped = fetch(Answer::status(200).body(b"\0\0\x01"), identity).await;
    assert_has(untyped.error(), "no content type");
    let unmarked = fetch(Answer::text(utf16("plain")), identity).await;
    assert_has(&unmarked.failure()["hint"], "UTF-16");
}

#[tokio::test]
async fn an_empty_body_is_empty_text_whatever_is_said_of_it() {
    for answer in [
        Answer::status(204),
        Answer::typed("image/png", ""),
        Answer::text("").header("content-encoding", "gzip"),
        Answer::text("").header("content-encoding", "br"),
    ] {
        assert_eq!(fetch(answer, identity).await.ok()["body"], "");
    }
}

#[tokio::test]
async fn the_cap_cuts_only_what_is_longer_and_splits_no_character() {
    for (cap, body, truncated) in [(7, "abc€d", false), (6, "abc€", true), (5, "abc", true)] {
        let page = fetch(Answer::text("abc€d"), |o| o.max_response_bytes(cap)).await;
        let page = page.ok();
        assert_eq!(
            (&page["body"], &page["truncated"], page.get("notes")),
            (&json!(body), &json!(truncated), None)
        );
    }
}

#[tokio::test]
async fn an_endless_body_stops_at_one_mebibyte() {
    let answer = Answer::text("").endless("x".repeat(100_000));
    let page = fetch(answer, identity).await.ok();
    assert_eq!(page["body"].as_str().unwrap().len(), 1 << 20);
    assert_eq!(page["truncated"], true);
}

#[tokio::test]
async fn a_body_that_outgrows_a_result_when_escaped_is_cut_to_valid_json() {
    let page = fetch(Answer::text([1; 500_000]), identity).await.ok();
    assert_eq!(page["body"].as_str().unwrap().len(), 2_000_000 / 6);
    assert_eq!(page["truncated"], true);
}

#[tokio::test]
async fn gzip_and_deflate_are_undone_and_anything_else_is_named() {
    let coded = |coding, body: &[u8]| Answer::text(body).header("content-encoding", coding);
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    zlib.write_all(b"plain").unwrap();
    for answer in [
        coded("gzip", &gzip(b"plain")),
        coded("deflate", &zlib.finish().unwrap()),
        coded("identity", b"plain"),
    ] {
        assert_eq!(fetch(answer, identity).await.ok()["body"], "plain");
    }
    for (answer, expected) in [
        (coded("br", b"\x0b\x02"), r#"unsupported encoding "br""#),
        (coded("gzip", b"this is no gzip"), "incomplete or corrupt"),
        (
            coded("gzip", &gzip(b"plain")[..14]),
            "incomplete or corrupt",
        ),
    ] {
        assert_has(fetch(answer, identity).await.error(), expected);
    }
}

#[tokio::test]
async fn a_compression_bomb_is_cut_after_decompression() {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let mut more = || {
        encoder.write_all(&[b'a'; 200_000]).unwrap();
        encoder.flush().unwrap();
        std::mem::take(encoder.get_mut())
    };
    let answer = Answer::text(more()).header("content-encoding", "gzip");
    let page = fetch(answer.endless(more()), identity).await.ok();
    assert!(page["body"] == "a".repeat(1 << 20));
    assert_eq!(page["truncated"], true);
}

#[tokio::test]
async fn a_server_that_stalls_or_drips_meets_the_deadline() {
    for answer in [Answer::silent(), Answer::text("a").dripping()] {
        let reply = fetch(answer, |options| options.timeout_ms(500)).await;
        assert_eq!(reply.error(), "Request timed out after 500 ms");
    }
}

#[tokio::test]
async fn a_false_length_or_a_malformed_response_is_no_whole_page() {
    let endless_head = format!("HTTP/1.1 200 OK\r\nx: {}", "y".repeat(1 << 20));
    let chunked = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n";
    for (answer, expected) in [
        (Answer::text("short").declaring(100), "incomplete"),
        (Answer::text("short").declaring(1 << 50), "incomplete"),
        (Answer::raw(chunked), "incomplete"),
        (Answer::raw(""), "connection closed"),
        (Answer::raw("SSH-2.0-OpenSSH\r\n"), "invalid HTTP"),
        (Answer::raw(&endless_head), "too large"),
    ] {
        assert_has(fetch(answer, identity).await.error(), expected);
    }
    let understated = fetch(Answer::text("longer").declaring(4), identity).await;
    assert_eq!(understated.ok()["body"], "long");
}
