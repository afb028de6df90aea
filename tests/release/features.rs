//! The Cargo features, and those that each turns on.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::released::assert_nothing_is_gone;

/// Adds `feature` and all that it turns on in the two crates, as `crate/feature`.
fn turn_on(packages: &[Value], package: &str, feature: &str, found: &mut BTreeSet<String>) {
    let own = packages.iter().find(|it| it["name"] == package);
    let Some(Value::Array(implied)) = own.map(|own| &own["features"][feature]) else {
        return;
    };
    if found.insert(format!("{package}/{feature}")) {
        for name in implied.iter().filter_map(Value::as_str) {
            let (package, feature) = name.split_once('/').unwrap_or((package, name));
            turn_on(packages, package, feature, found);
        }
    }
}

#[test]
fn each_released_feature_turns_on_what_it_did() {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version=1"])
        .output();
    let metadata: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let mut lines = String::new();
    for name in ["toolwright", "toolwright-prebuilt"] {
        let package = packages.iter().find(|it| it["name"] == name).unwrap();
        for feature in package["features"].as_object().unwrap().keys() {
            let mut found = BTreeSet::new();
            turn_on(packages, name, feature, &mut found);
            lines.extend(
                found
                    .iter()
                    .map(|it| format!("{name}/{feature} turns on {it}\n")),
            );
        }
    }
    assert_nothing_is_gone("features.txt", &lines, str::to_owned);
}
