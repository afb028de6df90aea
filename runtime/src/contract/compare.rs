//! Comparing two contracts tool by tool: names, permissions and flags. `schemas.rs` does the rest.

use std::collections::BTreeMap;

use super::schemas::{compare_inputs, compare_outputs, sample_call};
use super::{Change, Contract, ToolContract};
use crate::text::quote;

#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) breaking: Vec<Change>,
    pub(crate) other: Vec<Change>,
}

/// The tool that each name or alias calls, with its own name.
fn by_any_name(contract: &Contract) -> BTreeMap<&str, (&str, &ToolContract)> {
    let mut found = BTreeMap::new();
    for (name, entry) in &contract.tools {
        for called in entry.aliases.iter().chain([name]) {
            found.insert(called.as_str(), (name.as_str(), entry));
        }
    }
    found
}

pub(super) fn changes(old: &Contract, new: &Contract) -> Changes {
    let mut changes = Changes::default();
    let old_tools = by_any_name(old);
    let new_tools = by_any_name(new);
    for (&called, &(old_name, before)) in &old_tools {
        let Some(&(new_name, after)) = new_tools.get(called) else {
            let message = if called == old_name {
                "was removed".to_owned()
            } else {
                format!("is no longer an alias of {old_name}")
            };
            changes.breaking.push(Change {
                example: sample_call(before),
                ..Change::new(called, "", message)
            });
            continue;
        };
        // An alias that still calls what its tool's own name calls is compared under that name.
        let is_same_tool = new_tools.get(old_name).is_some_and(|own| own.0 == new_name);
        if called != old_name && is_same_tool {
            continue;
        }
        if new_name != old_name {
            let message = format!("is now named {new_name}");
            changes.other.push(Change::new(called, "", message));
        }
        if before != after {
            compare_flags(called, before, after, &mut changes);
            compare_inputs(called, before, after, &mut changes);
            compare_outputs(called, before, after, &mut changes);
        }
    }
    for (name, entry) in &new.tools {
        let mut names = entry.aliases.iter().chain([name]);
        if !names.any(|name| old_tools.contains_key(name.as_str())) {
            changes.other.push(Change::new(name, "", "is new"));
        }
    }
    changes
}

fn compare_flags(tool: &str, old: &ToolContract, new: &ToolContract, changes: &mut Changes) {
    let change = |message: &str| Change::new(tool, "", message);
    for capability in new.capabilities.difference(&old.capabilities) {
        let message = format!("now needs the capability {}", quote(capability));
        changes.breaking.push(change(&message));
    }
    for tag in old.tags.difference(&new.tags) {
        let message = format!("no longer has the tag {}", quote(tag));
        changes.other.push(change(&message));
    }
    let breaking = [
        (
            !old.needs_approval && new.needs_approval,
            "now needs approval",
        ),
        (old.read_only && !new.read_only, "is no longer read_only"),
        (old.idempotent && !new.idempotent, "is no longer idempotent"),
        (
            !old.refuses_repair && new.refuses_repair,
            "no longer repairs arguments",
        ),
    ];
    let other = [
        (!old.destructive && new.destructive, "is now destructive"),
        (!old.taints && new.taints, "now taints"),
        (old.taints && !new.taints, "no longer taints"),
        (
            old.description != new.description,
            "has another description",
        ),
    ];
    let found = |(has_changed, message): (bool, &str)| has_changed.then(|| change(message));
    changes
        .breaking
        .extend(breaking.into_iter().filter_map(found));
    changes.other.extend(other.into_iter().filter_map(found));
}
