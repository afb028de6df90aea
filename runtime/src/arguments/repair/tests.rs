use std::cell::Cell;

use proptest::collection::vec;
use proptest::{prop_assert, prop_assert_eq};
use serde_json::Value;

use super::{Repair, RepairKind, Repairer};
use crate::Limits;
use crate::json::equal;
use crate::strategies::{for_all, schema, value};
use crate::validator::{Origin, Validator};

fn repaired(validator: &Validator, value: &Value) -> (Value, Vec<Repair>) {
    let (limits, mut value) = (Limits::new(), value.clone());
    let mut repairer = Repairer::new(validator, &limits, true);
    repairer.repair(Validator::ROOT, &mut value);
    (value, repairer.repairs)
}

#[test]
fn repair_never_alters_a_valid_value_and_is_idempotent() {
    let (untouched, mended) = (Cell::new(0), Cell::new(0));
    for_all(5000, (schema(), vec(value(), 12)), |(schema, values)| {
        let validator = Validator::compile(&schema, Origin::Foreign).unwrap();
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
                mended.update(|count| count + 1);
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
        untouched.get() > 10_000 && mended.get() > 1000,
        "{untouched:?}, {mended:?}"
    );
}
