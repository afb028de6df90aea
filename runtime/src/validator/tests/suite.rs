//! The official JSON Schema Test Suite, draft 2020-12.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{compile, verdict};

#[derive(Deserialize)]
pub(crate) struct Group {
    description: String,
    pub(crate) schema: Value,
    pub(crate) tests: Vec<Case>,
}

#[derive(Deserialize)]
pub(crate) struct Case {
    description: String,
    pub(crate) data: Value,
    pub(crate) valid: bool,
}

/// The only reasons for which a schema may be refused, with the words that identify each in the
/// error.
const REFUSALS: [(&str, &str); 5] = [
    ("refers to another document", "reference by URI"),
    ("its own `$id`", "$id rebasing"),
    ("refers to an anchor", "anchor"),
    ("`$dynamicRef`", "$dynamicRef"),
    ("the dialect", "vocabulary"),
];

pub(crate) fn groups() -> impl Iterator<Item = Group> {
    let data = std::env::var_os("TOOLWRIGHT_TEST_DATA").expect("TOOLWRIGHT_TEST_DATA is not set");
    let files = Path::new(&data)
        .join("json-schema-test-suite")
        .read_dir()
        .unwrap();
    files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|e| e == "json"))
        .flat_map(|file| serde_json::from_slice::<Vec<_>>(&std::fs::read(file).unwrap()).unwrap())
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
fn corpus_json_schema_test_suite_has_no_wrong_verdict() {
    let mut counts = BTreeMap::new();
    let mut wrong = Vec::new();
    for group in groups() {
        let outcome = match compile(&group.schema) {
            Ok(validator) => {
                let misjudged = group
                    .tests
                    .iter()
                    .filter(|case| verdict(&validator, &case.data) != case.valid);
                wrong.extend(
                    misjudged.map(|case| format!("{}: {}", group.description, case.description)),
                );
                "judged"
            }
            Err(reason) => {
                let known = REFUSALS.iter().find(|(words, _)| reason.contains(words));
                known
                    .unwrap_or_else(|| panic!("{}: {reason}", group.description))
                    .1
            }
        };
        *counts.entry(outcome).or_insert(0) += group.tests.len();
    }
    assert_eq!(wrong, Vec::<String>::new());
    // docs/schemas.md quotes these.
    let expected = [
        ("judged", 1175),
        ("reference by URI", 94),
        ("anchor", 8),
        ("$dynamicRef", 6),
        ("$id rebasing", 11),
        ("vocabulary", 5),
    ];
    assert_eq!(counts, BTreeMap::from(expected));
}
