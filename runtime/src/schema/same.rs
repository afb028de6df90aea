//! Whether two normalised schemas say the same, whatever their annotations and their definitions' names.

use foldhash::HashSet;
use serde_json::Value;

use super::keyword::{self, Form};
use super::{definition_name, entries, items, marker};
use crate::json::equal;

/// Compares subschemas of two documents, and remembers the pairs that it has found to be the same.
pub(crate) struct Sameness<'s> {
    roots: [&'s Value; 2],
    same: HashSet<[*const Value; 2]>,
}

impl<'s> Sameness<'s> {
    pub(crate) fn new(roots: [&'s Value; 2]) -> Self {
        let same = HashSet::default();
        Self { roots, same }
    }

    /// Adds the number of subschemas that it reads to `work`.
    pub(crate) fn holds(&mut self, first: &'s Value, second: &'s Value, work: &mut usize) -> bool {
        // A pair that comes up again is taken to be the same, which is what ends a recursive schema.
        let mut seen = HashSet::default();
        let mut pending = vec![[first, second]];
        while let Some(pair) = pending.pop() {
            let key = pair.map(std::ptr::from_ref);
            if self.same.contains(&key) || !seen.insert(key) {
                continue;
            }
            *work += 1;
            if !self.has_same_keywords(pair, &mut pending) {
                return false;
            }
        }
        self.same.extend(seen);
        true
    }

    /// Leaves the subschemas in `pending`.
    fn has_same_keywords(&self, [a, b]: [&'s Value; 2], pending: &mut Vec<[&'s Value; 2]>) -> bool {
        if (*a == false) != (*b == false) || rules(a).count() != rules(b).count() {
            return false;
        }
        rules(a).all(|(name, first)| {
            let Some(second) = b.get(name) else {
                return false;
            };
            match keyword::lookup(name).0 {
                Form::Schema => pending.push([first, second]),
                Form::Reference => {
                    let target = |root: &'s Value, schema| {
                        &root["$defs"][definition_name(schema).unwrap_or_default()]
                    };
                    pending.push([target(self.roots[0], a), target(self.roots[1], b)]);
                }
                Form::Schemas => {
                    let pairs = items(first).iter().zip(items(second));
                    pending.extend(pairs.map(<[_; 2]>::from));
                    return items(first).len() == items(second).len();
                }
                Form::NamedSchemas => {
                    pending.extend(entries(first).map(|(key, child)| [child, &second[key]]));
                    return entries(first).count() == entries(second).count()
                        && entries(first).all(|(key, _)| second.get(key).is_some());
                }
                _ => return equal(first, second),
            }
            true
        })
    }
}

fn rules(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entries(schema).filter(|(name, _)| {
        !keyword::is_annotation(name)
            || [marker::DECIMAL, marker::BOUNDS_TEXT, marker::PATCH].contains(&name.as_str())
    })
}

/// `schema` with no description, default or the like at any depth.
pub(crate) fn without_annotations(schema: &Value) -> Value {
    let mut schema = schema.clone();
    marker::for_each_schema(&mut schema, &|keywords| {
        keywords.retain(|name, _| keyword::role(name) != keyword::Role::Annotation);
    });
    schema
}
