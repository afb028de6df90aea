//! The embedder for OpenAI-compatible servers.

use std::net::TcpListener;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::json;
use toolwright_prebuilt::memory::{EmbedError, Embedder, Entry, OpenAiEmbedder, Scope};

use crate::embedders::{Server, angle_vector, embeddings, response, use_proxy};
use crate::support::{Caller, Place, assert_mentions, run, store_command, wait};

const KEY: &str = "sk-hunter2";

fn embedder(url: &str) -> OpenAiEmbedder {
    OpenAiEmbedder::new(url, "small").unwrap().api_key(KEY)
}

fn embed(embedder: &OpenAiEmbedder) -> Result<Vec<Vec<f32>>, EmbedError> {
    wait(embedder.embed(&["één @0".to_owned(), "twö".to_owned()]))
}

#[test]
fn the_request_follows_the_protocol_and_the_reply_is_put_in_order() {
    let server = Server::embeddings();
    let plain = OpenAiEmbedder::new(&format!("{}/v1/", server.url), "small").unwrap();
    assert_eq!(
        embed(&plain).unwrap(),
        [angle_vector("één @0"), angle_vector("twö")]
    );
    let tuned = embedder(&format!("{}/v1/embeddings?version=2", server.url))
        .dimensions(49)
        .max_input_chars(3);
    embed(&tuned).unwrap();
    assert_eq!([plain.identity(), tuned.identity()], ["small", "small@49"]);

    let requests = server.requests();
    assert_mentions(&requests[0].head, "POST /v1/embeddings HTTP");
    assert!(!requests[0].head.contains("authorization"));
    assert_eq!(
        requests[0].body,
        json!({"model": "small", "input": ["één @0", "twö"]})
    );
    assert_mentions(&requests[1].head, "POST /v1/embeddings?version=2 HTTP");
    assert_mentions(&requests[1].head, "authorization: Bearer sk-hunter2");
    assert_eq!(
        requests[1].body,
        json!({"model": "small", "input": ["één", "twö"], "dimensions": 49})
    );
}

#[test]
fn a_busy_server_is_tried_three_times() {
    let server = Server::start(|request, earlier| match earlier {
        2 => embeddings(request),
        _ => response("429 Too Many Requests\r\nretry-after: 0", "slow down"),
    });
    embed(&embedder(&server.url)).unwrap();
    assert_mentions(
        embed(&embedder(&server.url)).unwrap_err(),
        "429 Too Many Requests: slow down",
    );
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn a_dropped_connection_or_a_cut_off_body_is_tried_again() {
    for broken in [
        "",
        "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{",
        "HTTP/1.1 200 OK\r\n\r\n{\"data\": [",
    ] {
        let server = Server::start(move |request, earlier| match earlier {
            0 => broken.into(),
            _ => embeddings(request),
        });
        assert_eq!(embed(&embedder(&server.url)).unwrap().len(), 2);
        assert_eq!(server.requests().len(), 2);
    }
}

#[test]
fn a_spent_quota_a_long_wait_and_a_text_that_is_too_large_are_not_tried_again() {
    for (status, body, cause) in [
        (
            "429 Too Many Requests",
            r#"{"error": {"type": "insufficient_quota", "message": "No credit"}}"#,
            "No credit",
        ),
        (
            "503 Service Unavailable\r\nretry-after: Fri, 01 Jan 2100 00:00:00 GMT",
            "Closed",
            "Closed",
        ),
        (
            "500 Internal Server Error",
            r#"{"error": {"code": 500, "message": "input is too large to process"}}"#,
            "too large",
        ),
    ] {
        let server = Server::start(move |_, _| response(status, body));
        assert_mentions(embed(&embedder(&server.url)).unwrap_err(), cause);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn failures_name_their_cause_and_never_the_key() {
    for (status, body, cause) in [
        (
            "401 Unauthorized",
            r#"{"error": {"message": "Bad key sk-hunter2"}}"#,
            "check the API key",
        ),
        (
            "404 Not Found",
            r#"{"error": "no model small for sk-hunter2"}"#,
            "no model small for [redacted]",
        ),
        ("307 Temporary Redirect\r\nlocation: /elsewhere", "", "307"),
        ("200 OK", "<html>", "not a list of embeddings"),
    ] {
        let server = Server::start(move |_, _| response(status, body));
        let embedder = embedder(&format!("{}/?key={KEY}", server.url));
        let shown = format!("{embedder:?} {:?}", embed(&embedder).unwrap_err());
        assert_mentions(&shown, cause);
        assert!(!shown.contains(KEY), "{shown}");
        assert_eq!(server.requests().len(), 1);
    }
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/?key={KEY}", silent.local_addr().unwrap());
    let error = embed(&embedder(&url).timeout(Duration::from_millis(50)))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("timed out") && !error.contains(KEY),
        "{error}"
    );
    assert_mentions(
        OpenAiEmbedder::new("localhost:8080", "m").unwrap_err(),
        "`base_url`",
    );
}

#[test]
fn a_text_that_the_server_rejects_is_set_aside() {
    let server = Server::start(|request, _| {
        if request.body.to_string().contains("endless") {
            response(
                "400 Bad Request",
                r#"{"error": {"message": "too many tokens"}}"#,
            )
        } else {
            embeddings(request)
        }
    });
    let place = Place::sqlite();
    let store = wait(place.builder().embedder(embedder(&server.url)).open()).unwrap();
    wait(store.store_all(&Scope::user("u"), ["endless", "short"].map(Entry::new))).unwrap();
    assert_mentions(wait(store.flush()).unwrap_err(), "too many tokens");
    assert_eq!(place.sql().count("vectors"), 1);
}

#[test]
fn a_400_for_every_text_is_an_outage_that_a_search_recovers_from() {
    static IS_FIXED: AtomicBool = AtomicBool::new(false);
    let server = Server::start(|request, _| {
        if IS_FIXED.load(SeqCst) {
            return embeddings(request);
        }
        response("400 Bad Request", r#"{"error": "no model is loaded"}"#)
    });
    let place = Place::sqlite();
    let store = wait(place.builder().embedder(embedder(&server.url)).open()).unwrap();
    Caller::on(&store).store("tea @60");
    assert_mentions(wait(store.flush()).unwrap_err(), "no model is loaded");
    assert_eq!(place.sql().count("backlog WHERE refusal IS NULL"), 1);
    IS_FIXED.store(true, SeqCst);
    assert_eq!(Caller::on(&store).best("@0")["score"], 0.5);
}

#[test]
fn a_loopback_server_is_never_reached_through_a_proxy() {
    let server = Server::embeddings();
    let proxy = Server::embeddings();
    let place = Place::sqlite();
    let store = |settings: String| {
        let mut command = store_command(&place.flags(&settings), &settings);
        run(use_proxy(&mut command, &proxy));
    };
    store(server.config("m"));
    store(server.config("m").replace("127.0.0.1", "localhost"));
    assert_eq!((server.requests().len(), proxy.requests().len()), (2, 0));
    // The proxy answers by itself, so this name is never looked up.
    store(server.config("m").replace("127.0.0.1", "embedder.invalid"));
    assert_mentions(&proxy.requests()[0].head, "POST http://embedder.invalid");
}
