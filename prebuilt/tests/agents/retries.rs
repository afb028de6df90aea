//! Which failures the HTTP client tries again, and after how long.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tokio::time::Instant;
use toolwright_prebuilt::agents::{HttpModel, Model, ModelOptions};

use crate::server::{Answer, Server, speed_up_time};
use crate::support::assert_has;

fn good() -> Answer {
    Answer::json(200, json!({"ok": 1}))
}

/// The outcome of one request, and how long it took.
async fn ask(url: String) -> (Result<Value, String>, Duration) {
    let model = HttpModel::new(ModelOptions::new(url, "m")).unwrap();
    let start = Instant::now();
    let reply = model.ask(json!({"messages": []})).await;
    (reply.map_err(|error| error.to_string()), start.elapsed())
}

#[tokio::test]
async fn a_dropped_connection_or_a_cut_off_body_is_tried_again() {
    speed_up_time();
    for (broken, words) in Answer::broken() {
        let server = Server::in_turn([broken.clone(), good()]).await;
        assert_eq!(ask(server.url("")).await.0, Ok(json!({"ok": 1})), "{words}");
        let seen = server.seen();
        assert_eq!((seen.len(), &seen[0].body), (2, &seen[1].body));
    }
    let server = Server::always(Answer::raw("")).await;
    assert_has(ask(server.url("")).await.0.unwrap_err(), "closed");
    assert_eq!(server.seen().len(), 6);
}

#[tokio::test]
async fn a_connection_that_is_reset_is_tried_again_even_during_the_tls_handshake() {
    speed_up_time();
    for scheme in ["http", "https"] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let reset_twice = async {
            for _ in 0..2 {
                // Closing a socket that has unread data resets it.
                let (mut stream, _) = listener.accept().await.unwrap();
                stream.read_u8().await.unwrap();
            }
        };
        tokio::select! {
            (outcome, _) = ask(url) => panic!("{scheme} gave up with {outcome:?}"),
            () = reset_twice => {}
        }
    }
}

#[tokio::test]
async fn a_refused_connection_is_tried_again_only_if_the_server_was_there() {
    speed_up_time();
    let bound_to = |address| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(address).unwrap();
        socket
    };
    // It never listens, and keeps the port for this test.
    let closed = bound_to(([127, 0, 0, 1], 0).into());
    let address = closed.local_addr().unwrap();
    let url = format!("http://{address}");
    let (outcome, took) = ask(url.clone()).await;
    assert_has(outcome.unwrap_err(), "refused");
    assert!(took < Duration::from_secs(31), "{took:?}");

    let listener = bound_to(address).listen(1).unwrap();
    let crash = async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.read_u8().await.unwrap();
    };
    let ((outcome, took), ()) = tokio::join!(ask(url), crash);
    assert_has(outcome.unwrap_err(), "refused");
    assert!(took >= Duration::from_secs(31), "{took:?}");
}

#[tokio::test]
async fn a_server_that_is_not_http_or_is_not_trusted_is_tried_once() {
    for server in [
        Server::always(Answer::raw("SSH-2.0-OpenSSH\r\n")).await,
        Server::https(|_| good()).await,
    ] {
        assert!(ask(server.url("")).await.0.is_err());
        assert_eq!(server.connections(), 1);
    }
}

#[tokio::test]
async fn waits_double_and_differ_from_client_to_client() {
    speed_up_time();
    let mut clients = JoinSet::new();
    for _ in 0..8 {
        clients.spawn(async {
            let times = Arc::new(Mutex::new(Vec::new()));
            let log = times.clone();
            let server = Server::new(move |_| {
                log.lock().unwrap().push(Instant::now());
                Answer::status(503)
            })
            .await;
            ask(server.url("")).await.0.unwrap_err();
            let times = times.lock().unwrap();
            Vec::from_iter(times.windows(2).map(|pair| pair[1] - pair[0]))
        });
    }
    let mut last_waits = Vec::new();
    for waits in clients.join_all().await {
        assert_eq!(waits.len(), 5);
        for (wait, seconds) in waits.iter().zip([1, 2, 4, 8, 16]) {
            assert!(*wait >= Duration::from_secs(seconds), "{waits:?}");
        }
        last_waits.push(waits[4]);
    }
    last_waits.sort();
    assert!(last_waits[0] < Duration::from_secs(21), "{last_waits:?}");
    let spread = last_waits[7] - last_waits[0];
    assert!(spread > Duration::from_millis(300), "{last_waits:?}");
}

#[tokio::test]
async fn the_servers_wait_is_kept_in_seconds_milliseconds_or_as_a_date_by_its_own_clock() {
    speed_up_time();
    let limited = || Answer::status(429);
    for answer in [
        limited().header("retry-after", "10"),
        limited()
            .header("retry-after-ms", "10000")
            .header("retry-after", "3600"),
        limited()
            .header("date", "Mon, 01 Jan 2001 00:00:00 GMT")
            .header("retry-after", "Mon, 01 Jan 2001 00:00:10 GMT"),
        limited()
            .header("date", "Fri, 01 Jan 2100 00:00:00 GMT")
            .header("retry-after", "Fri, 01 Jan 2100 00:00:10 GMT"),
    ] {
        let server = Server::in_turn([answer, good()]).await;
        let (outcome, took) = ask(server.url("")).await;
        assert_eq!(outcome, Ok(json!({"ok": 1})));
        assert!(took >= Duration::from_secs(10), "{took:?}");
    }
}

#[tokio::test]
async fn a_conflict_a_late_error_and_the_servers_own_verdict_are_heeded() {
    let late = |code| Answer::json(200, json!({"error": {"code": code, "message": "Upstream"}}));
    for (answer, requests) in [
        (Answer::status(409), 2),
        (late(502), 2),
        (late(400), 1),
        (Answer::status(400).header("x-should-retry", "true"), 2),
        (Answer::status(500).header("x-should-retry", "false"), 1),
    ] {
        let server = Server::in_turn([answer.header("retry-after", "0"), good()]).await;
        let is_answered = ask(server.url("")).await.0 == Ok(json!({"ok": 1}));
        assert_eq!(
            (server.seen().len(), is_answered),
            (requests, requests == 2)
        );
    }
}

#[tokio::test]
async fn a_spent_quota_is_not_tried_again_in_any_providers_spelling() {
    let anthropic = json!({"error_code": "enforced_spend_limit_reached"});
    let google = json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]);
    for (status, error) in [
        (429, json!({"type": "insufficient_quota", "code": null})),
        (
            429,
            json!({"type": "insufficient_quota", "code": "credit_balance_exhausted"}),
        ),
        (429, json!({"code": "project_spend_limit_exceeded"})),
        (
            429,
            json!({"type": "rate_limit_error", "details": anthropic}),
        ),
        (
            429,
            json!({"status": "RESOURCE_EXHAUSTED", "details": google}),
        ),
        (402, json!({"message": "Insufficient Balance"})),
    ] {
        let answer = Answer::json(status, json!({"error": error}));
        let answer = answer.header("retry-after", "0");
        let server = Server::always(answer.header("x-should-retry", "true")).await;
        assert_has(ask(server.url("")).await.0.unwrap_err(), "quota is spent");
        assert_eq!(server.seen().len(), 1, "{error}");
    }
}
