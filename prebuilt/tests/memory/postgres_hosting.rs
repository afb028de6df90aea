//! PostgreSQL as it is often run: behind a pooler, or with little shared memory.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::thread;

use toolwright_prebuilt::memory::{Entry, Memory, Scope};

use crate::embedders::AngleEmbedder;
use crate::support::{Caller, Place, assert_mentions, wait};

/// Like PgBouncer in transaction mode, it refuses `options` and keeps no session from one
/// transaction to the next. Gives the URL that leads through it.
fn start_pooler(place: &Place) -> String {
    let setting = |value: &str| place.sql().texts(&format!("SELECT {value}")).remove(0);
    let socket = setting(
        "current_setting('unix_socket_directories') || '/.s.PGSQL.' || current_setting('port')",
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = UnixStream::connect(&socket).unwrap();
            thread::spawn(move || relay(client, server));
        }
    });
    let login = setting("'user=' || current_user || ' dbname=' || current_database()");
    format!("host=127.0.0.1 port={port} sslmode=disable {login}")
}

fn relay(mut client: TcpStream, mut server: UnixStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    let startup = read_message(&mut client, 0)?;
    if String::from_utf8_lossy(&startup).contains("\0options\0") {
        return Ok(());
    }
    server.write_all(&startup)?;
    let mut from_client = client.try_clone()?;
    let mut to_server = server.try_clone()?;
    thread::spawn(move || io::copy(&mut from_client, &mut to_server));
    loop {
        let message = read_message(&mut server, 1)?;
        if message == b"Z\0\0\0\x05I" {
            server.write_all(b"Q\0\0\0\x10DISCARD ALL\0")?;
            while read_message(&mut server, 1)?[0] != b'Z' {}
        }
        client.write_all(&message)?;
    }
}

fn read_message(stream: &mut impl Read, tag_bytes: usize) -> io::Result<Vec<u8>> {
    let mut message = vec![0; tag_bytes + 4];
    stream.read_exact(&mut message)?;
    let length = u32::from_be_bytes(message[tag_bytes..].try_into().unwrap());
    message.resize(tag_bytes + length as usize, 0);
    stream.read_exact(&mut message[tag_bytes + 4..])?;
    Ok(message)
}

/// Stores enough for an index, and gives what came of building it.
fn fill(store: &Memory) -> Result<(), String> {
    let entries = (0..5000).map(|number| Entry::new(format!("m{number}")));
    wait(store.store_all(&Scope::user(""), entries)).unwrap();
    wait(store.flush()).map_err(|error| error.to_string())
}

fn valid_indexes(place: &Place) -> usize {
    place.sql().count(
        "pg_index WHERE indrelid = 'vectors'::regclass AND indisvalid
                    AND pg_get_indexdef(indexrelid) LIKE '%hnsw%'",
    )
}

#[test]
#[ignore = "needs PostgreSQL with pgvector, on a socket: see scripts/with-postgres"]
fn everything_works_behind_a_pooler_in_transaction_mode() {
    let place = Place::postgres();
    let builder = Memory::postgres(start_pooler(&place), place.schema.as_ref().unwrap());
    let store = wait(builder.embedder(AngleEmbedder::default()).open()).unwrap();
    fill(&store).unwrap();
    assert_eq!(valid_indexes(&place), 1);
    assert_eq!(Caller::on(&store).best("m77")["content"], "m77");
}

/// A trigger gives the error of a full `/dev/shm`, first to every build and then to parallel ones.
#[test]
#[ignore = "needs PostgreSQL with pgvector: see scripts/with-postgres"]
fn the_index_is_built_without_shared_memory_or_the_error_names_the_cure() {
    let place = Place::postgres();
    let schema = place.schema.as_ref().unwrap();
    let store = place.open();
    let fail_if = |condition: &str| {
        place.sql().run(&format!(
            "CREATE OR REPLACE FUNCTION fail() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
                 IF current_query() LIKE 'CREATE INDEX CONCURRENTLY%{schema}%' AND {condition} THEN
                     RAISE disk_full USING MESSAGE = 'could not resize shared memory segment';
                 END IF;
             END $$"
        ));
    };
    fail_if("TRUE");
    place.sql().run(&format!(
        "CREATE EVENT TRIGGER {schema} ON ddl_command_start EXECUTE FUNCTION fail()"
    ));
    assert_mentions(fill(&store).unwrap_err(), "a larger /dev/shm");
    assert_eq!(Caller::on(&store).best("m77")["content"], "m77");

    fail_if("current_setting('max_parallel_maintenance_workers') <> '0'");
    wait(store.flush()).unwrap();
    assert_eq!(valid_indexes(&place), 1);
}
