//! Agreement with the languages whose behaviour the tools follow. Each script prints seeded cases,
//! one a line, with the answer that its language gives.

use std::env;
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{call, run};

#[derive(Deserialize)]
struct Case {
    arguments: Value,
    expected: Value,
}

fn cases(interpreter: &mut Command, script: &str) -> Vec<Case> {
    let output = run(interpreter.arg("-"), script);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

fn python() -> Command {
    Command::new(env::var_os("TOOLWRIGHT_TEST_PYTHON").expect("TOOLWRIGHT_TEST_PYTHON is not set"))
}

#[test]
#[ignore = "needs Python in TOOLWRIGHT_TEST_PYTHON"]
fn safe_calculator_agrees_with_python() {
    let cases = cases(&mut python(), include_str!("arithmetic.py"));
    assert_eq!(
        cases
            .iter()
            .filter(|case| case.expected.is_number())
            .count(),
        10_000
    );
    for Case {
        arguments,
        expected,
    } in cases
    {
        let reply = call("safe_calculator", arguments.clone());
        let got = if reply.is_error() {
            reply.error().into()
        } else {
            reply.ok()["result"].take()
        };
        // As text, so that an integer differs from a float, and 0.0 from -0.0.
        assert_eq!(got.to_string(), expected.to_string(), "{arguments}");
    }
}

#[test]
#[ignore = "needs Python in TOOLWRIGHT_TEST_PYTHON"]
fn stats_agrees_with_pythons_statistics() {
    let cases = cases(&mut python(), include_str!("samples.py"));
    assert_eq!(cases.len(), 2000);
    for Case {
        arguments,
        expected,
    } in cases
    {
        let result = call("stats", arguments.clone()).ok();
        for (name, wanted) in expected.as_object().unwrap() {
            let got = result[name].as_f64().unwrap();
            let wanted = wanted.as_f64().unwrap();
            let tolerance = if matches!(&**name, "count" | "min" | "max" | "median") {
                0.0
            } else {
                2.0 * f64::EPSILON * wanted.abs()
            };
            assert!(
                (got - wanted).abs() <= tolerance,
                "{name}: {got:e}, not {wanted:e}, for {arguments}"
            );
        }
    }
}

#[test]
#[ignore = "needs node on the PATH"]
fn text_extract_agrees_with_javascript() {
    let cases = cases(&mut Command::new("node"), include_str!("patterns.js"));
    assert_eq!(cases.len(), 3000);
    for Case {
        arguments,
        expected,
    } in cases
    {
        let reply = call("text_extract", arguments.clone());
        assert!(!reply.is_error(), "{arguments}: {}", reply.text());
        assert_eq!(reply.ok()["matches"], expected, "{arguments}");
    }
}
