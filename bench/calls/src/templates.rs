//! What a read of a resource costs as the server's templates grow in number.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use toolwright::Registry;
use toolwright::mcp::{Resource, Server};

use crate::reports::{heading, row, whole};

const COUNTS: [usize; 3] = [10, 1000, 10_000];
const READS: usize = 1000;
const RUNS: usize = 9;

/// `N` is the template's number.
const SHAPES: [&str; 3] = [
    "db://{tenant}/tableN/{id}",
    "db://{tenant}/{+id}/viewN",
    "db://{tenant}/tableN-{id}",
];

fn server(shape: &str, count: usize) -> Result<Server> {
    let template = |n: usize| {
        let name = move |_, _| async move { Ok(Some(format!("number {n}."))) };
        Resource::from_schema(
            shape.replace('N', &n.to_string()),
            "row",
            "",
            json!({}),
            name,
        )
    };
    let templates: Result<Vec<_>, _> = (0..count).map(template).collect();
    Ok(Server::new(Registry::new()).with_resources(templates?))
}

/// Reads templates from all over the list, and checks that the right one answers.
async fn nanoseconds_a_read(server: Server, shape: &str, count: usize) -> Result<f64> {
    let (mut requests, input) = tokio::io::duplex(4096);
    let (output, replies) = tokio::io::duplex(4096);
    tokio::spawn(async move { server.serve_streams(input, output).await });
    let mut replies = BufReader::new(replies).lines();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let read = |id: usize| {
        let n = id * count / READS;
        let uri = shape
            .replace('N', &n.to_string())
            .replace(['{', '+', '}'], "");
        let params = json!({"uri": uri, "_meta": meta});
        let request =
            json!({"jsonrpc": "2.0", "id": id, "method": "resources/read", "params": params});
        (format!("{request}\n"), format!("number {n}."))
    };
    let reads = Vec::from_iter((0..READS).map(read));
    let mut fastest = f64::INFINITY;
    for _ in 0..RUNS {
        let start = Instant::now();
        for (request, expected) in &reads {
            requests.write_all(request.as_bytes()).await?;
            let reply = replies.next_line().await?.unwrap_or_default();
            ensure!(reply.contains(expected), "{request} got {reply}");
        }
        fastest = fastest.min(start.elapsed().as_nanos() as f64 / READS as f64);
    }
    Ok(fastest)
}

pub fn report() -> Result<()> {
    heading(
        "A whole `resources/read` in stdio's framing, in nanoseconds",
        &["Templates", "10", "1,000", "10,000"],
    );
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    for shape in SHAPES {
        let time =
            |count| runtime.block_on(nanoseconds_a_read(server(shape, count)?, shape, count));
        let times: Vec<_> = COUNTS.into_iter().map(time).collect::<Result<_>>()?;
        let cell = |time: &f64| format!("{} ({:.2}x)", whole(*time), time / times[0]);
        row(&format!("`{shape}`"), times.iter().map(cell));
    }
    Ok(())
}
