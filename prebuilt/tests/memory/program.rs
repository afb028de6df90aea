//! `--memory`, `--user`, `--reembed` and the `[memory]` table.

use std::process::Command;

use serde_json::json;
use toolwright_prebuilt::memory::{Entry, Fact, Scope};

use crate::embedders::{Server, response};
use crate::support::{
    NO_EMBEDDER, NOTHING, PROGRAM, Place, assert_mentions, call_command, column, printed, run,
    run_failing, store_command, wait,
};

on_both_stores! {
    one_run_finds_what_another_stored_for_the_same_user,
    a_change_of_embedder_needs_reembed,
    a_write_is_kept_when_the_embedder_is_down,
}

fn with(flags: &[String], more: &[&str]) -> Vec<String> {
    flags
        .iter()
        .cloned()
        .chain(more.iter().map(|flag| (*flag).to_owned()))
        .collect()
}

fn search(flags: &[String], query: &str) -> Command {
    call_command(flags, "memory_tool", json!({"query": query}))
}

fn one_run_finds_what_another_stored_for_the_same_user(place: &Place) {
    let flags = place.flags(NO_EMBEDDER);
    let [first, second] = ["u-1", "u-2"].map(|user| with(&flags, &["--user", user]));
    run(&mut call_command(
        &first,
        "user_memory_tool",
        json!({"action": "remember", "text": "Likes tea"}),
    ));
    run(&mut store_command(&flags, "Nobody's tea"));
    let found = |flags| column(&run(&mut search(flags, "tea")), "content");
    assert_eq!(found(&first), ["Likes tea"]);
    assert_eq!(found(&second), NOTHING);
    assert_eq!(found(&flags), ["Nobody's tea"]);

    wait(
        place
            .words_only()
            .graph("default")
            .put_fact(Fact::new("A fact").tags(["t"])),
    )
    .unwrap();
    let answer = run(&mut call_command(
        &flags,
        "memory_search",
        json!({"tags": ["t"]}),
    ));
    assert_eq!(column(&answer["facts"], "content"), ["A fact"]);
}

fn a_change_of_embedder_needs_reembed(place: &Place) {
    let server = Server::embeddings();
    let [old, new] = ["old", "new"].map(|model| place.flags(&server.config(model)));
    run(&mut store_command(&old, "tea @60"));
    assert_eq!(place.sql().count("vectors"), 1);
    assert_mentions(run_failing(&mut search(&new, "@0")), "--reembed");
    assert_eq!(
        run(&mut search(&with(&new, &["--reembed"]), "@0"))[0]["score"],
        0.5
    );
    assert_eq!(run(&mut search(&new, "@0"))[0]["score"], 0.5);
}

fn a_write_is_kept_when_the_embedder_is_down(place: &Place) {
    let down = Server::start(|_, _| response("404 Not Found", "no such model"));
    let output = store_command(&place.flags(&down.config("m")), "tea @60")
        .output()
        .unwrap();
    assert!(output.status.success());
    assert_mentions(printed(&output), "saved but not yet embedded");
    let flags = place.flags(&Server::embeddings().config("m"));
    assert_eq!(run(&mut search(&flags, "@0"))[0]["score"], 0.5);
}

#[test]
fn the_tools_are_on_only_when_asked_for() {
    let listed = |flags: &[String]| {
        let list = run(Command::new(PROGRAM)
            .args(flags)
            .args(["list", "--json", "--tag", "memory"]));
        column(&list, "name").join(" ")
    };
    let place = Place::sqlite();
    assert_eq!(listed(&[]), "");
    assert_eq!(
        listed(&place.flags("")),
        "memory memory_search memory_tool user_memory_tool"
    );
    let agent_only = "long_term = { agent_memory.enabled = true, user_memory.enabled = false }";
    assert_eq!(
        listed(&place.flags(agent_only)),
        "agent_memory_tool memory memory_search memory_tool"
    );
}

#[test]
fn mistakes_in_the_config_are_named() {
    let place = Place::sqlite();
    for (settings, cause) in [
        ("long_term.limt = 3", "unknown field `limt`"),
        (
            "embedder.kind = 'none'\nlong_term.limit = 0",
            "`limit` must be from 1 to 50",
        ),
        ("embedder.kind = 'magic'", "unknown variant `magic`"),
        (
            "embedder = { kind = 'openai', base_url = 'http://127.0.0.1:1', model = 'm', api_key.env = 'UNSET_KEY' }",
            "UNSET_KEY, which is not set",
        ),
    ] {
        assert_mentions(run_failing(&mut search(&place.flags(settings), "x")), cause);
    }
}

#[test]
fn a_table_without_the_flag_gets_a_warning() {
    let place = Place::sqlite();
    let only_config = &place.flags(NO_EMBEDDER)[2..];
    assert_mentions(
        run_failing(&mut search(only_config, "x")),
        "no effect without --memory",
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_call_that_waits_for_the_embedder() {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    let place = Place::sqlite();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = place.flags(&format!(
        "embedder = {{ kind = 'openai', base_url = 'http://{}', model = 'm' }}",
        silent.local_addr().unwrap()
    ));
    // Again and again, since one that falls just between the call and the flush can be missed.
    let interrupt = |mut child: std::process::Child| {
        let pid = rustix::process::Pid::from_child(&child);
        while child.try_wait().unwrap().is_none() {
            rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        child.wait_with_output().unwrap()
    };

    // During the call, with a backlog that the program must not stay to embed.
    wait(
        place
            .words_only()
            .store(&Scope::user(""), Entry::new("coffee")),
    )
    .unwrap();
    let child = search(&flags, "tea").spawn().unwrap();
    let _backlog_and_query = [silent.accept().unwrap(), silent.accept().unwrap()];
    let output = printed(&interrupt(child));
    assert!(
        output.contains("was cancelled") && !output.contains("warning"),
        "{output}"
    );

    // After the call has answered. Without the interruption, the warning would be of a time-out.
    let mut child = store_command(&flags, "tea").spawn().unwrap();
    let mut reply = String::new();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut reply)
        .unwrap();
    assert_mentions(reply, "scheduled");
    let output = interrupt(child);
    assert!(output.status.success());
    assert_mentions(printed(&output), "saved but not yet embedded: interrupted");
    assert_eq!(place.sql().contents(), ["coffee", "tea"]);
}
