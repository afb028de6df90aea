//! What `run` and `serve` show a model of earlier sessions.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::embedders::{Server, response};
use crate::support::{Caller, NO_EMBEDDER, PROGRAM, Place, assert_mentions, call_command, printed};

/// A note and two memories, and the flags that preload the memories.
fn earlier_session(place: &Place) -> Vec<String> {
    let flags = place.flags(&format!(
        "{NO_EMBEDDER}\nlong_term.retrieval_mode = 'preload'"
    ));
    let note = json!({"action": "add", "text": "Uses make"});
    let output = call_command(&flags, "memory", note).output().unwrap();
    assert_mentions(printed(&output), "loads next session");
    let tool = Caller::on(&place.words_only());
    tool.store("Likes tea");
    tool.store("Rides a bicycle");
    flags
}

/// The system prompt that the model gets, and what the program prints.
fn run_agent(flags: &[String]) -> (String, String) {
    let message = json!({"role": "assistant", "content": "Done"});
    let reply = json!({"choices": [{"message": message, "finish_reason": "stop"}]});
    let model = Server::start(move |_, _| response("200 OK", reply.to_string()));
    let output = Command::new(PROGRAM)
        .env_clear()
        .args(flags)
        .args(["run", "Order tea", "--instructions", "Be brief."])
        .args(["--model", "m", "--base-url", &model.url])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", printed(&output));
    let system = &model.requests()[0].body["messages"][0]["content"];
    (system.as_str().unwrap().to_owned(), printed(&output))
}

/// The description of the `memory` tool that a client of `serve` gets.
fn served_description(flags: &[String]) -> String {
    let mut child = Command::new(PROGRAM)
        .args(flags)
        .arg("serve")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let client = json!({"name": "test", "version": "1"});
    let initialize =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": initialize}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let listing = BufReader::new(child.stdout.take().unwrap()).lines().nth(1);
    drop(input);
    child.wait().unwrap();
    let listing: Value = serde_json::from_str(&listing.unwrap().unwrap()).unwrap();
    let tools = listing["result"]["tools"].as_array().unwrap();
    let tool = tools.iter().find(|tool| tool["name"] == "memory").unwrap();
    tool["description"].as_str().unwrap().to_owned()
}

#[test]
fn run_puts_the_notes_and_the_memories_for_its_task_in_the_prompt() {
    let place = Place::sqlite();
    let flags = earlier_session(&place);
    let (system, _) = run_agent(&flags);
    assert_mentions(
        &system,
        "Be brief.\n\nYour notes from earlier sessions (MEMORY.md):\n- Uses make",
    );
    assert_mentions(&system, "] Likes tea");
    assert!(!system.contains("bicycle"), "{system}");

    fs::write(place.path("MEMORY.md"), b"\xE9").unwrap();
    let (system, output) = run_agent(&flags);
    assert_mentions(system, "] Likes tea");
    assert_mentions(output, "MEMORY.md: it is not valid text");
}

#[test]
fn serve_puts_the_notes_and_the_newest_memories_in_a_description() {
    let place = Place::sqlite();
    let flags = earlier_session(&place);
    let description = served_description(&flags);
    for part in ["- Uses make", "] Likes tea", "] Rides a bicycle"] {
        assert_mentions(&description, part);
    }

    fs::write(place.path("MEMORY.md"), "茶".repeat(5000)).unwrap();
    let description = served_description(&flags);
    assert_mentions(&description, "茶\n[Cut here. For the rest, use the read");
    assert!(description.chars().count() < 2000);
}
