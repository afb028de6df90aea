use std::cell::Cell;

use proptest::collection::vec;
use proptest::{prop_assert, prop_assert_eq};
use serde_json::Value;

use super::Repairer;
use crate::json::{OwnedDocument, equal};
use crate::strategies::{for_all, schema, value};
use crate::validator::Validator;
use crate::validator::tests::compile;
use crate::validator::tests::suite::groups;
use crate::{Limits, Repair, RepairKind};

fn repaired(validator: &Validator, value: &Value) -> (Value, Vec<Repair>) {
    let limits = Limits::new();
    let sent = OwnedDocument::scan(value.to_string(), limits.argument_depth).unwrap();
    let mut repairer = Repairer::new(validator, &limits, true);
    let Some(repaired) = repairer.repair(Validator::ROOT, sent) else {
        // The schema asks for arrays within arrays without end.
        assert!(!validator.is_valid(value), "{value} was made too deep");
        return (value.clone(), Vec::new());
    };
    let value = repaired.borrow_dependent().root().to_value();
    (value, repairer.repairs)
}

#[test]
fn repair_never_alters_a_valid_value_and_is_idempotent() {
    let untouched = Cell::new(0);
    let changed = Cell::new(0);
    for_all(5000, (schema(), vec(value(), 12)), |(schema, values)| {
        let validator = compile(&schema).unwrap();
        for value in values {
            let (once, repairs) = repaired(&validator, &value);
            if validator.fits(&value) {
                prop_assert_eq!((&once, &repairs), (&value, &Vec::new()), "{}", schema);
                untouched.update(|count| count + 1);
            } else if validator.is_valid(&value) {
                // Only `7.0` to `7`, which is the same number.
                prop_assert!(
                    equal(&once, &value),
                    "{} to {} under {}",
                    value,
                    once,
                    schema
                );
                prop_assert!(
                    repairs
                        .iter()
                        .all(|repair| repair.kind() == RepairKind::ToNumber)
                );
            } else if validator.is_valid(&once) {
                prop_assert!(!repairs.is_empty(), "{} to {} went unrecorded", value, once);
                changed.update(|count| count + 1);
            }
            prop_assert_eq!(
                &repaired(&validator, &once).0,
                &once,
                "{} under {}",
                value,
                schema
            );
        }
        Ok(())
    });
    assert!(
        untouched.get() > 10_000 && changed.get() > 1000,
        "{untouched:?}, {changed:?}"
    );
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
fn corpus_json_schema_test_suite_has_no_valid_value_that_repair_alters() {
    for group in groups() {
        let Ok(validator) = compile(&group.schema) else {
            continue;
        };
        for case in group.tests {
            let (value, _) = repaired(&validator, &case.data);
            assert!(!case.valid || equal(&value, &case.data), "{}", case.data);
        }
    }
}
