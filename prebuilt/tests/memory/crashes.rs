//! Every write that the program acknowledged is there exactly once, whatever happens to it.

use std::collections::HashSet;
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use serde_json::json;
use toolwright_prebuilt::memory::{OpenAiEmbedder, Scope, Search};

use crate::embedders::Server;
use crate::support::{NO_EMBEDDER, Place, call_command, printed, store_command, wait};

const WRITERS: u64 = 4;
const KILLS: u64 = 200;

on_both_stores! {
    four_processes_write_at_once_and_are_killed_at_random,
    four_processes_store_the_same_text_and_key_at_once,
}

/// Runs writers side by side, each to its end and then cut short at a random point in the time that
/// a whole run took, until `KILLS` have died. Gives the texts of the acknowledged writes.
fn write_amid_kills(command: impl Fn(&str) -> Command + Sync) -> Vec<String> {
    let writer = |number: u64| {
        let mut rng = fastrand::Rng::with_seed(number);
        let mut acknowledged = Vec::new();
        let mut kills = 0;
        let mut whole_run = None;
        for turn in 0.. {
            let text = format!("w{number}n{turn}");
            let started = Instant::now();
            let mut child = command(&text).spawn().unwrap();
            let kill_within = if turn % 6 == 0 { None } else { whole_run };
            if let Some(whole_run) = kill_within {
                thread::sleep(std::time::Duration::mul_f64(whole_run, rng.f64()));
                child.kill().unwrap();
            }
            let output = child.wait_with_output().unwrap();
            if kill_within.is_some()
                && !output.status.success()
                && output.stderr.is_empty()
                && output.status.code() != Some(1)
            {
                kills += 1;
            } else {
                assert!(
                    output.status.success() && output.stderr.is_empty(),
                    "{}",
                    printed(&output)
                );
                whole_run = Some(started.elapsed());
            }
            if !output.stdout.is_empty() {
                acknowledged.push(text);
            }
            if kills == KILLS / WRITERS {
                break;
            }
        }
        acknowledged
    };
    thread::scope(|scope| {
        let writers: Vec<_> = (0..WRITERS)
            .map(|number| scope.spawn(move || writer(number)))
            .collect();
        writers
            .into_iter()
            .flat_map(|writer| writer.join().unwrap())
            .collect()
    })
}

#[track_caller]
fn assert_each_once(acknowledged: &[String], stored: &[String]) {
    let distinct: HashSet<_> = stored.iter().collect();
    assert_eq!(distinct.len(), stored.len(), "{stored:?}");
    for text in acknowledged {
        assert!(distinct.contains(text), "{text} was lost");
    }
}

fn four_processes_write_at_once_and_are_killed_at_random(place: &Place) {
    let server = Server::embeddings();
    let flags = place.flags(&server.config("m"));
    let acknowledged = write_amid_kills(|text| store_command(&flags, text));

    let embedder = OpenAiEmbedder::new(&server.url, "m").unwrap();
    let store = wait(place.builder().embedder(embedder).open()).unwrap();
    wait(store.flush()).unwrap();
    let sql = place.sql();
    let stored = place.sql().contents();
    assert_each_once(&acknowledged, &stored);
    assert_eq!(
        ["words", "vectors", "backlog"].map(|table| sql.count(table)),
        [stored.len(), stored.len(), 0]
    );
    for text in &acknowledged {
        let hits =
            wait(store.search(&Scope::user(""), Search::new(text).score_threshold(1.0))).unwrap();
        assert_eq!(
            hits.iter().map(|hit| &hit.content).collect::<Vec<_>>(),
            [text]
        );
    }
    if place.schema.is_none() {
        assert_eq!(sql.texts("PRAGMA integrity_check"), ["ok"]);
    }
}

fn four_processes_store_the_same_text_and_key_at_once(place: &Place) {
    let flags = place.flags(NO_EMBEDDER);
    for round in 0..6 {
        let key = if round % 2 == 0 {
            String::new()
        } else {
            format!("key {round}")
        };
        let store =
            json!({"action": "store", "content": format!("round {round}"), "memory_key": key});
        let start = |_| {
            call_command(&flags, "memory_tool", store.clone())
                .spawn()
                .unwrap()
        };
        for child in (0..WRITERS).map(start).collect::<Vec<_>>() {
            let output = child.wait_with_output().unwrap();
            assert!(output.status.success(), "{}", printed(&output));
        }
        assert_eq!(place.sql().contents().len(), round + 1);
    }
}

#[test]
fn four_processes_add_notes_at_once_and_are_killed_at_random() {
    let place = Place::sqlite();
    let flags = place.flags(NO_EMBEDDER);
    let acknowledged = write_amid_kills(|text| {
        call_command(&flags, "memory", json!({"action": "add", "text": text}))
    });
    let notes = fs::read_to_string(place.path("MEMORY.md")).unwrap();
    let lines = notes
        .lines()
        .map(|line| line.strip_prefix("- ").unwrap().to_owned());
    assert_each_once(&acknowledged, &lines.collect::<Vec<_>>());
}
