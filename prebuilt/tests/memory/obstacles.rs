//! A store that is locked, full or out of reach gives an error, and loses nothing.

use std::fs;
use std::time::Duration;

use serde_json::json;
use toolwright_prebuilt::memory::{Memory, MemoryErrorKind};

use crate::support::{Caller, Place, assert_mentions, wait};

on_both_stores! {
    a_locked_store_can_be_read_and_says_so_to_a_writer,
    a_write_that_fails_half_way_leaves_nothing,
    another_applications_database_is_left_alone,
}

fn a_locked_store_can_be_read_and_says_so_to_a_writer(place: &Place) {
    Caller::on(&place.words_only()).store("tea before");
    let holder = place.sql();
    holder.run(if place.schema.is_some() {
        "BEGIN; SELECT FROM scopes FOR UPDATE"
    } else {
        "BEGIN IMMEDIATE"
    });
    let tool = Caller::on(
        &wait(
            place
                .builder()
                .lock_timeout(Duration::from_millis(200))
                .open(),
        )
        .unwrap(),
    );
    assert_mentions(
        tool.error(json!({"action": "store", "content": "tea during"})),
        "locked by another connection",
    );
    assert_eq!(tool.search("tea"), ["tea before"]);
    holder.run("ROLLBACK");
    tool.store("tea after");
    assert_eq!(holder.contents(), ["tea before", "tea after"]);
}

/// A trigger gives the error of a full disk at the last step of a write.
fn a_write_that_fails_half_way_leaves_nothing(place: &Place) {
    let tool = Caller::on(&place.words_only());
    tool.store_with("tea before", json!({"memory_key": "k"}));
    place.sql().run(match place.schema {
        Some(_) => {
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
             CREATE TRIGGER fail BEFORE INSERT ON backlog EXECUTE FUNCTION fail()"
        }
        None => "CREATE TRIGGER fail BEFORE INSERT ON backlog BEGIN SELECT RAISE(FAIL, 'disk_full'); END",
    });
    for key in ["", "k"] {
        let error =
            tool.error(json!({"action": "store", "content": "tea during", "memory_key": key}));
        assert_eq!(error, "memory store is unavailable: disk_full");
    }
    assert_eq!(tool.search("tea"), ["tea before"]);
}

fn another_applications_database_is_left_alone(place: &Place) {
    if let Some(schema) = &place.schema {
        place.sql().run(&format!("CREATE SCHEMA {schema}"));
    }
    place.sql().run("CREATE TABLE orders (id BIGINT)");
    let before = fs::read(place.path("memory.db")).ok();
    assert_mentions(
        wait(place.builder().open()).unwrap_err(),
        "another application's",
    );
    assert_eq!(fs::read(place.path("memory.db")).ok(), before);
}

#[test]
fn a_path_that_is_no_database_is_named() {
    let place = Place::sqlite();
    fs::write(place.path("text"), "Some notes of mine. ".repeat(100)).unwrap();
    for (path, cause) in [
        ("text", "not a database"),
        ("text/memory.db", "cannot make room"),
        ("", "is a directory"),
    ] {
        let error = wait(Memory::sqlite(place.path(path)).open()).unwrap_err();
        assert_eq!(error.kind(), MemoryErrorKind::Unavailable);
        assert_mentions(error, cause);
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_grow_keeps_what_was_acknowledged() {
    use crate::support::{NO_EMBEDDER, printed, store_command};

    let place = Place::sqlite();
    let flags = place.flags(NO_EMBEDDER);
    let mut acknowledged = vec!["first".to_owned()];
    Caller::on(&place.words_only()).store("first");
    let complaint = (0..50).find_map(|turn| {
        let text = format!("{turn} {}", "tea ".repeat(20_000));
        let program = store_command(&flags, &text);
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", r#"trap '' XFSZ; ulimit -f 1200; exec "$@""#, "sh"]);
        let output = limited
            .arg(program.get_program())
            .args(program.get_args())
            .output()
            .unwrap();
        if !output.status.success() {
            return Some(printed(&output));
        }
        acknowledged.push(text);
        None
    });
    assert_mentions(complaint.unwrap(), "the disk may be full");
    assert!(acknowledged.len() > 1);
    assert_eq!(place.sql().contents(), acknowledged);
    Caller::on(&place.words_only()).store("room again");
}

#[cfg(all(unix, feature = "memory-postgres"))]
mod postgres_server {
    use std::net::TcpListener;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn failures_to_connect_name_no_password() {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = silent.local_addr().unwrap();
        for (url, schema, cause) in [
            (
                format!("postgres://u:hunter2@{address}/db?connect_timeout=1"),
                "s",
                "no answer within 1s",
            ),
            (
                "host=/nonexistent user=u password=hunter2".into(),
                "s",
                "error connecting",
            ),
            ("password=a hunter2=b".into(), "s", "URL is not valid"),
            ("password=hunter2".into(), "s\"; --", "the schema must be"),
        ] {
            let builder = Memory::postgres(url, schema);
            let shown = format!("{builder:?}") + &format!("{:?}", wait(builder.open()));
            assert_mentions(&shown, cause);
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }

    #[test]
    #[ignore = "needs PostgreSQL with pgvector, on a socket: see scripts/with-postgres"]
    fn a_lost_connection_is_an_error_until_the_server_is_back() {
        let place = Place::postgres();
        let sql = place.sql();
        let schema = place.schema.as_ref().unwrap();
        let link = place.path("server");
        let sockets = sql.texts("SHOW unix_socket_directories").remove(0);
        let [user, database, port] = [
            "current_user",
            "current_database()",
            "current_setting('port')",
        ]
        .map(|value| sql.texts(&format!("SELECT {value}::text")).remove(0));
        let url = format!(
            "host={} port={port} user={user} dbname={database} application_name={schema}",
            link.display()
        );
        let cut = || {
            sql.run(&format!(
                "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = '{schema}'"
            ));
        };
        symlink(&sockets, &link).unwrap();
        let tool = Caller::on(&wait(Memory::postgres(url, schema).open()).unwrap());
        tool.store("one");
        cut();
        tool.store("two");
        fs::remove_file(&link).unwrap();
        cut();
        assert_mentions(
            tool.error(json!({"action": "store", "content": "lost"})),
            "memory store is unavailable",
        );
        symlink(&sockets, &link).unwrap();
        tool.store("three");
        assert_eq!(sql.contents(), ["one", "two", "three"]);
    }
}
