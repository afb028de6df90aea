//! Runs the example's two scripts on the program that `cargo test` has built.

use std::env;
use std::path::Path;
use std::process::Command;

fn run(script: &str, database: &str) {
    let program = env::current_exe()
        .unwrap()
        .with_file_name("../examples/support_desk");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(script);
    let mut python = Command::new("python3");
    python
        .arg("-B")
        .args([script, program])
        .env("DESK_DATABASE", database);
    let output = python.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
#[ignore = "needs Python"]
fn one_process_works_on_sqlite() {
    run("scenario.py", "");
}

#[test]
#[ignore = "needs Python, nginx and PostgreSQL"]
fn two_replicas_behind_nginx_on_postgres_pay_a_refund_once() {
    let server = env::var("TOOLWRIGHT_TEST_POSTGRES").expect("TOOLWRIGHT_TEST_POSTGRES");
    // A schema of its own, since the server may have been used before.
    let schema = format!(
        "desk_{}",
        std::time::UNIX_EPOCH.elapsed().unwrap().as_micros()
    );
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (client, connection) = tokio_postgres::connect(&server, tokio_postgres::NoTls)
            .await
            .unwrap();
        tokio::spawn(connection);
        client
            .batch_execute(&format!("CREATE SCHEMA {schema}"))
            .await
            .unwrap();
    });
    let option = match (server.contains("://"), server.contains('?')) {
        (false, _) => " options=-csearch_path=",
        (true, false) => "?options=-csearch_path%3D",
        (true, true) => "&options=-csearch_path%3D",
    };
    run("replicas.py", &format!("{server}{option}{schema}"));
}
