//! Puts each fault into words, with the path to it and the likely fix.

use std::fmt::Write as _;

use serde_json::Value;

use super::Validator;
use super::check::{Checker, Child, Problem, Report, Stop, Walk};
use super::navigate::Visited;
use super::node::{Node, NodeId, ObjectRules, Pattern, Size, Types};
use crate::Limits;
use crate::json::{Address, Cursor, Json, Path, Step};
use crate::text::{count, list, nearest_name, quote, shorten};

/// The search for faults stops here, unless a message may list more.
const MAX_FAULTS_COUNTED: usize = 1000;

/// A fault, with what it takes to look for further ones behind it.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) path: Path,
    pub(crate) message: String,
    /// The address of the faulty value, or of the object that lacks one.
    pub(crate) address: Address,
    pub(crate) is_missing: bool,
}

impl Finding {
    pub(crate) fn too_deep(arguments: Cursor<'_>) -> Self {
        let message = "nested too deeply to be read; send a flatter value".to_owned();
        Self {
            path: Path::default(),
            message,
            address: arguments.address(),
            is_missing: false,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Explanation {
    pub(crate) faults: Vec<Finding>,
    /// There may be more faults than these.
    pub(crate) is_partial: bool,
}

impl Validator {
    /// No faults means that `value` is valid.
    pub(crate) fn explain(&self, value: Cursor<'_>, limits: &Limits) -> Explanation {
        let mut report = Explainer {
            validator: self,
            limits,
            trail: Vec::new(),
            settled: Vec::new(),
            found: 0,
            faults: Vec::new(),
        };
        let mut checker = Checker::new(self);
        let is_partial = checker.visit(Self::ROOT, value, &mut report).is_err();
        if checker.gave_up() {
            return Explanation {
                faults: vec![Finding::too_deep(value)],
                is_partial: false,
            };
        }
        Explanation {
            faults: report.faults,
            is_partial,
        }
    }

    /// The keys that an open object lets through, but that resemble an optional one which it lacks.
    /// They do not fail a call, but are mentioned if it fails for another reason.
    pub(crate) fn misspelt_keys(&self, arguments: Cursor<'_>, limits: &Limits) -> Vec<Finding> {
        let mut found = Vec::new();
        self.for_each_object(
            arguments,
            MAX_FAULTS_COUNTED,
            |Visited {
                 trail,
                 object,
                 rules,
             }| {
                let sent: Vec<_> = object.entries().take(limits.listed_names).collect();
                for (key, value) in &sent {
                    let is_known = rules
                        .iter()
                        .any(|rules| rules.nodes_for(key).next().is_some());
                    if is_known || found.len() == limits.faults {
                        continue;
                    }
                    let declared = rules.iter().flat_map(|rules| &rules.properties);
                    let optional = declared.filter(|property| !property.required);
                    let names = optional.map(|property| property.name.as_str());
                    let unused = names.filter(|name| sent.iter().all(|(key, _)| key != name));
                    if let Some(meant) = nearest_name(key, unused) {
                        found.push(Finding {
                            path: path(trail.iter().copied(), Some(key)),
                            message: format!("unknown key (did you mean {}?)", quote(meant)),
                            address: value.address(),
                            is_missing: false,
                        });
                    }
                }
            },
        );
        found
    }
}

fn path<'a>(trail: impl Iterator<Item = Child<'a>>, last_key: Option<&str>) -> Path {
    let steps = trail.map(|child| match child {
        Child::Key(key) => Step::key(key),
        Child::Index(index) => Step::Index(index),
    });
    Path(steps.chain(last_key.map(Step::key)).collect())
}

struct Explainer<'e, 'a> {
    validator: &'e Validator,
    limits: &'e Limits,
    /// The steps to the current value, each with the container that it starts from.
    trail: Vec<(Child<'a>, Cursor<'a>)>,
    settled: Vec<Path>,
    /// Includes the faults at settled paths.
    found: usize,
    faults: Vec<Finding>,
}

impl<'a> Report<'a, Cursor<'a>> for Explainer<'_, 'a> {
    const EXPLAINS: bool = true;

    fn fault(&mut self, value: Cursor<'a>, problem: Problem<'_>) -> Walk {
        let missing = match problem {
            Problem::Missing(key, _)
            | Problem::MissingCompanion { key, .. }
            | Problem::MissingTag(key, _) => Some(key),
            _ => None,
        };
        let path = self.path(missing);
        if !self.settled.contains(&path) {
            let message = self.message(value, &problem);
            self.faults.push(Finding {
                path,
                message,
                address: value.address(),
                is_missing: missing.is_some(),
            });
        }
        self.found += 1;
        if self.found < MAX_FAULTS_COUNTED.max(self.limits.faults) {
            Ok(())
        } else {
            Err(Stop)
        }
    }

    fn enter(&mut self, child: Child<'a>, parent: Cursor<'a>) {
        self.trail.push((child, parent));
    }

    fn leave(&mut self) {
        self.trail.pop();
    }

    fn settle(&mut self, key: &str) {
        self.settled.push(self.path(Some(key)));
    }
}

impl Explainer<'_, '_> {
    fn path(&self, last_key: Option<&str>) -> Path {
        path(self.trail.iter().map(|(child, _)| *child), last_key)
    }

    fn message(&self, value: Cursor<'_>, problem: &Problem<'_>) -> String {
        let got = || value.echo(self.limits.echoed_chars);
        let signature = |branches: &[NodeId]| self.validator.signature(branches, self.limits);
        match *problem {
            Problem::Type(node) if node.types == Types::NONE => {
                "is not allowed here; leave it out".to_owned()
            }
            Problem::Type(node @ &Node { types, .. }) => {
                let is_list = types.meets(Types::ARRAY)
                    && value.text().is_some_and(|text| text.contains(','));
                let hint = if is_list {
                    r#" (write a JSON array, such as ["a", "b"])"#
                } else {
                    ""
                };
                let example = example_note(node.example.as_deref(), self.limits);
                format!(
                    "must be {}, got {}{hint}{example}",
                    type_phrase(types),
                    got()
                )
            }
            Problem::NotAllowed(allowed) => {
                format!(
                    "must be {}, got {}{}",
                    self.choices(allowed),
                    got(),
                    suggest_value(value, allowed)
                )
            }
            Problem::Bound(bound) => format!("must be {bound}, got {}", got()),
            Problem::Size(size, found, unit) => {
                format!("must have {}, got {found}", amount(size, found, unit))
            }
            Problem::Pattern(Pattern { source, .. }, node) => {
                let example = example_note(node.example.as_deref(), self.limits);
                format!("must match the pattern {source}, got {}{example}", got())
            }
            Problem::Format(format) => {
                let example = example_note(Some(format.example), self.limits);
                format!("must be {}, got {}{example}", format.phrase, got())
            }
            Problem::Repeat(earlier, later) => {
                format!("must not repeat an item, but [{later}] equals [{earlier}]")
            }
            Problem::Contains(node, size, found) => {
                format!(
                    "must have {} like {}, got {found}",
                    amount(size, found, "item"),
                    signature(&[node])
                )
            }
            Problem::Unknown(declared) => self.unknown_key(declared),
            Problem::BadName(node) => {
                let rules = self.validator.resolve(node).string.as_ref();
                match rules.and_then(|rules| rules.pattern.as_ref()) {
                    Some(pattern) => format!(
                        "this key is not allowed: keys must match {}",
                        pattern.source
                    ),
                    None => format!(
                        "this key does not fit the schema for keys, {}",
                        signature(&[node])
                    ),
                }
            }
            Problem::Missing(key, rules) => self.missing(value, key, rules),
            Problem::MissingCompanion { of, .. } => {
                format!("required when {} is given, but missing", quote(of))
            }
            Problem::MissingTag(_, values) => {
                format!("required, but missing; must be {}", self.choices(values))
            }
            Problem::NoBranch(branches) => {
                let lists = branches
                    .iter()
                    .filter_map(|id| self.validator.resolve(*id).allowed.as_deref());
                format!(
                    "must be {}, got {}{}{}",
                    signature(branches),
                    got(),
                    suggest_value(value, lists.flatten()),
                    example_note(self.validator.first_example(branches), self.limits)
                )
            }
            Problem::SeveralBranches(branches) => {
                format!(
                    "must fit exactly one of {}, but fits several",
                    signature(branches)
                )
            }
            Problem::Excluded(node) => format!("must not be {}, got {}", signature(&[node]), got()),
        }
    }

    fn missing(&self, object: Cursor<'_>, key: &str, rules: &ObjectRules) -> String {
        let mut message = "required, but missing".to_owned();
        // In a closed object the misspelt key is a fault of its own.
        if rules.additional.is_none() {
            let keys = object.entries().map(|(key, _)| key);
            let undeclared = keys.filter(|key| rules.property(key).is_none());
            if let Some(sent) = nearest_name(key, undeclared.take(self.limits.listed_names)) {
                let _ = write!(message, " (was {} meant as this?)", quote(sent));
            }
        }
        let depth = self.trail.len();
        if let Some(property) = rules.property(key)
            && let Some(shape) = self
                .validator
                .beyond_usage(property.node, depth, self.limits)
        {
            let _ = write!(message, "; must be {shape}");
        }
        message
    }

    fn choices(&self, allowed: &[Value]) -> String {
        let written =
            |value: &Value| shorten(&value.to_string(), self.limits.echoed_chars).into_owned();
        match allowed {
            [] => "left out".to_owned(),
            [only] => written(only),
            _ => format!(
                "one of {}",
                list(allowed.iter().map(written), self.limits.listed_names)
            ),
        }
    }

    fn unknown_key(&self, declared: Option<&ObjectRules>) -> String {
        let mut message = format!(
            "unknown {}",
            if self.trail.len() == 1 {
                "parameter"
            } else {
                "field"
            }
        );
        let (Some(rules), Some((Child::Key(key), object))) = (declared, self.trail.last()) else {
            return message;
        };
        let names = || {
            rules
                .properties
                .iter()
                .map(|property| property.name.as_str())
        };
        let sent: Vec<_> = object
            .entries()
            .map(|(key, _)| key)
            .take(MAX_FAULTS_COUNTED)
            .collect();
        if let Some(meant) = nearest_name(key, names().filter(|name| !sent.contains(name))) {
            let _ = write!(message, " (did you mean {}?)", quote(meant));
        } else if self.trail.len() > 1 {
            // The usage line lists parameters, but may not reach this deep.
            let patterns = rules
                .patterns
                .iter()
                .map(|(pattern, _)| format!("/{}/", pattern.source));
            let known = list(
                names().map(str::to_owned).chain(patterns),
                self.limits.listed_names,
            );
            let _ = write!(
                message,
                " (known: {})",
                if known.is_empty() { "none" } else { &known }
            );
        }
        message
    }
}

/// What ends the message about a value of the wrong form.
pub(crate) fn example_note(example: Option<&str>, limits: &Limits) -> String {
    let note = |example| {
        format!(
            " (example: {})",
            quote(&shorten(example, limits.echoed_chars))
        )
    };
    example.map(note).unwrap_or_default()
}

fn suggest_value<'v>(sent: Cursor<'_>, allowed: impl IntoIterator<Item = &'v Value>) -> String {
    let meant = sent
        .text()
        .and_then(|sent| nearest_name(sent, allowed.into_iter().filter_map(Value::as_str)));
    meant
        .map(|meant| format!(" (did you mean {}?)", quote(meant)))
        .unwrap_or_default()
}

pub(crate) fn type_phrase(types: Types) -> String {
    let with_article = |name| match name {
        "null" => "null".to_owned(),
        "integer" | "array" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    };
    types
        .names()
        .map(with_article)
        .collect::<Vec<_>>()
        .join(" or ")
}

fn amount(size: Size, found: usize, unit: &str) -> String {
    if size.min == size.max {
        format!("exactly {}", count(size.min, unit))
    } else if found < size.min {
        format!("at least {}", count(size.min, unit))
    } else {
        format!("at most {}", count(size.max, unit))
    }
}
