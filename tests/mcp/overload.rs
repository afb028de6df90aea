//! Clients that send or leave unread more than a server should hold. The server is a process of
//! its own, with the default budget, under a cap on its memory.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::process::Child;
use toolwright::mcp::ServerLimits;

use crate::fixture::{Hosted, server};
use crate::mounted::Mounted;
use crate::process::{pipe_to, program, signal, spawn};
use crate::wire::{CURRENT, ask, call, post, text, watched};

const MIB: usize = 1 << 20;
/// It counts the stacks of threads too, which are mostly unused.
const CAP_KIB: usize = 1024 * 1024;
/// The budget, and half as much for the program and for what its allocator has not given back.
const MAX_RESIDENT_KIB: usize = (256 + 128) * 1024;

fn capped(role: &str) -> Child {
    let server = program(role);
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"ulimit -d {CAP_KIB} && exec "$0" "$@""#)]);
    command.arg(server.get_program()).args(server.get_args());
    command.envs(
        server
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    command.env("TOKIO_WORKER_THREADS", "2");
    spawn(command)
}

#[track_caller]
fn assert_stayed_small(server: &Child) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id().unwrap())).unwrap();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    let peak: usize = peak.trim_end_matches("kB").trim().parse().unwrap();
    println!("peak of {peak} KiB");
    assert!(peak <= MAX_RESIDENT_KIB);
}

async fn url_of(server: &mut Child) -> String {
    let mut line = String::new();
    BufReader::new(server.stderr.as_mut().unwrap())
        .read_line(&mut line)
        .await
        .unwrap();
    line.trim()
        .strip_prefix("serving MCP at ")
        .unwrap()
        .to_owned()
}

/// Sends the head of a call, on a connection that takes in little until it is read.
async fn begin(url: &str, token: &str, tool: &str, length: usize) -> TcpStream {
    let (address, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket.connect(address.parse().unwrap()).await.unwrap();
    let head = format!(
        "POST /{path} HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\naccept: application/json, text/event-stream\r\n\
         mcp-protocol-version: {CURRENT}\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n\
         content-length: {length}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn unread_call(url: &str, bytes: usize) -> TcpStream {
    let body = call(1, "large", json!({"bytes": bytes})).to_string();
    let mut stream = begin(url, "", "large", body.len()).await;
    stream.write_all(body.as_bytes()).await.unwrap();
    stream
}

#[tokio::test]
async fn sixty_unfinished_uploads_of_32_mb_stay_within_the_budget() {
    let mut server = capped("serve --http 0");
    let url = url_of(&mut server).await;
    let most = vec![b' '; 32_000_000];
    let mut uploads = Vec::new();
    for _ in 0..60 {
        let mut upload = begin(&url, "", "echo", most.len() + 1).await;
        // The server hangs up on those that it refuses.
        if upload.write_all(&most).await.is_ok() {
            uploads.push(upload);
        }
    }
    assert!((4..10).contains(&uploads.len()), "{}", uploads.len());
    assert_eq!(
        text(&ask(&url, &call(1, "echo", json!({"text": "small"}))).await),
        "small"
    );
    assert_stayed_small(&server);

    drop(uploads);
    let large = call(1, "echo", json!({"text": "x".repeat(8 * MIB)}));
    while !post(&url, &large)
        .send()
        .await
        .is_ok_and(|response| response.status() == 200)
    {}
}

#[tokio::test]
async fn one_users_uploads_leave_room_for_the_others() {
    let limits = ServerLimits::new().bytes_in_flight(800_000);
    let app = Mounted::desk(|server| server.with_limits(limits)).await;
    let mut upload = begin(&app.url, "a", "send_mail", 90_001).await;
    upload.write_all(&[b' '; 90_000]).await.unwrap();
    let message = call(1, "send_mail", json!({"to": "x".repeat(20_000)}));
    let refused = loop {
        let response = post(&app.url, &message)
            .bearer_auth("a")
            .send()
            .await
            .unwrap();
        if response.status() != 200 {
            break response;
        }
    };
    assert_eq!(refused.status(), 503);
    assert_eq!(refused.headers()["retry-after"], "1");
    assert_eq!(text(&app.ask("b", &message).await), "sent");
}

/// Makes 900 calls, waits until the server has done all that it will, and then reads the replies.
async fn unread_replies(tool: &str, arguments: Value) -> Vec<String> {
    let mut server = capped("serve");
    let mut pipe = pipe_to(&mut server).await;
    for id in 0..900 {
        pipe.send(&call(id, tool, arguments.clone())).await;
    }
    let stat = format!("/proc/{}/stat", server.id().unwrap());
    let cpu_time = || {
        Vec::from_iter(
            std::fs::read_to_string(&stat)
                .unwrap()
                .split(' ')
                .skip(13)
                .take(2)
                .map(str::to_owned),
        )
    };
    let mut before = Vec::new();
    while std::mem::replace(&mut before, cpu_time()) != before {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let mut starts = Vec::new();
    for _ in 0..900 {
        starts.push(pipe.line().await.unwrap().chars().take(400).collect());
    }
    assert_stayed_small(&server);
    starts
}

#[tokio::test]
async fn nine_hundred_unread_replies_of_1_mb_wait_their_turn() {
    let replies = unread_replies("large", json!({"bytes": 1_000_000})).await;
    assert!(replies.iter().all(|reply| reply.contains("xxxxxxxx")));
}

#[tokio::test]
async fn replies_that_all_come_at_once_are_dropped_with_the_reason() {
    let replies = unread_replies("large", json!({"bytes": 1_000_000, "after_ms": 700})).await;
    let count = |words| replies.iter().filter(|reply| reply.contains(words)).count();
    let dropped = count("has run, but its result of 1000000 bytes was dropped");
    assert_eq!(count("xxxxxxxx") + dropped, 900);
    assert!(count("xxxxxxxx") >= 100);
}

#[tokio::test]
async fn an_upload_that_stalls_is_closed() {
    let limits = ServerLimits::new().transfer_time(Duration::from_millis(200));
    let hosted = Hosted::new(&server().with_limits(limits)).await;
    let mut upload = begin(&hosted.url, "", "echo", 100).await;
    upload.write_all(b"{").await.unwrap();
    let mut response = String::new();
    upload.read_to_string(&mut response).await.unwrap();
    assert!(response.starts_with("HTTP/1.1 408"), "{response}");
}

#[tokio::test]
async fn a_reply_that_is_not_read_is_given_up_and_makes_room() {
    let limits = ServerLimits::new()
        .transfer_time(Duration::from_millis(300))
        .bytes_in_flight(MIB);
    let tools =
        crate::fixture::registry().with_limits(toolwright::Limits::new().result_bytes(16 * MIB));
    let hosted = Hosted::new(&toolwright::mcp::Server::new(tools).with_limits(limits)).await;
    let mut stalled = unread_call(&hosted.url, 16 * MIB).await;
    stalled.readable().await.unwrap();
    assert_eq!(
        text(&ask(&hosted.url, &call(1, "large", json!({"bytes": 1}))).await),
        "x"
    );
    let received = tokio::io::copy(&mut stalled, &mut tokio::io::sink()).await;
    assert!(received.unwrap_or(0) < 16 * MIB as u64);
}

#[tokio::test]
async fn sigterm_on_stdio_lets_a_call_finish() {
    let mut server = capped("serve");
    let mut pipe = pipe_to(&mut server).await;
    pipe.ask(&watched(call(
        1,
        "echo",
        json!({"text": "finished", "after_ms": 700}),
    )))
    .await;
    assert!(signal("-TERM", &server.id().unwrap().to_string()));
    assert_eq!(text(&pipe.receive().await), "finished");
    assert!(server.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_reply_does_not_repeat_a_huge_id_or_method() {
    let hosted = Hosted::new(&server()).await;
    for key in ["id", "method"] {
        let small = call(1, "echo", json!({"text": "x"}));
        let mut message = small.clone();
        message[key] = "x".repeat(MIB).into();
        let response = post(&hosted.url, &small)
            .body(message.to_string())
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), 400);
        let body = response.text().await.unwrap();
        assert!(body.len() < 1000 && body.contains("1024 bytes"));
    }
}
