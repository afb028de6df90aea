//! schemars lists the keys of a map that is keyed by an enum only if no variant has docs. For the
//! others, the tool's decoder is given a key that no enum has, and its error names them.

use serde_json::{Value, json};

use crate::schema::tag::constant;
use crate::schema::{Keywords, definition_name, entries};

const NO_SUCH_KEY: &str = "\0";

/// The variants of the enum that refuses a name in these arguments, if one does.
type Decoder<'d> = &'d dyn Fn(&Value, &str) -> Option<&'static [&'static str]>;

/// One step from the arguments down to a value.
#[derive(Clone)]
enum Step {
    Item,
    /// The key, in an object that has its tags already.
    Key(Keywords, String),
}

/// Gives each such map in a derived input schema a property for each variant.
pub(crate) fn name_map_keys(root: &mut Value, decoder: Decoder<'_>) {
    let mut finder = Finder {
        decoder,
        definitions: Vec::new(),
    };
    finder.visit(root, &mut Vec::new());
    let mut done = 0;
    while let Some((name, mut path)) = finder.definitions.get(done).cloned() {
        if let Some(definition) = root.get_mut("$defs").and_then(|all| all.get_mut(name)) {
            finder.visit(definition, &mut path);
        }
        done += 1;
    }
}

struct Finder<'d> {
    decoder: Decoder<'d>,
    /// Each with the first path that leads to it.
    definitions: Vec<(String, Vec<Step>)>,
}

impl Finder<'_> {
    fn visit(&mut self, schema: &mut Value, path: &mut Vec<Step>) {
        if let Some(name) = definition_name(schema)
            && self.definitions.iter().all(|(known, _)| known != name)
        {
            self.definitions.push((name.to_owned(), path.clone()));
        }
        let is_map = schema["additionalProperties"].is_object()
            && entries(&schema["properties"]).next().is_none();
        if is_map && let Some(keys) = (self.decoder)(&arguments_for(path), NO_SUCH_KEY) {
            let values = std::mem::replace(&mut schema["additionalProperties"], false.into());
            schema["properties"] = keys.iter().map(|key| (*key, values.clone())).collect();
        }
        let tags: Keywords = entries(&schema["properties"])
            .filter_map(|(name, property)| Some((name.clone(), constant(property)?.clone())))
            .collect();
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("anyOf" | "oneOf", Value::Array(branches)) => {
                    branches.iter_mut().for_each(|one| self.visit(one, path));
                }
                ("items", items) => self.visit_below(Step::Item, items, path),
                ("properties", Value::Object(properties)) => {
                    for (name, property) in properties {
                        self.visit_below(Step::Key(tags.clone(), name.clone()), property, path);
                    }
                }
                ("additionalProperties", values) => {
                    self.visit_below(Step::Key(tags.clone(), "0".into()), values, path);
                }
                _ => {}
            }
        }
    }

    fn visit_below(&mut self, step: Step, schema: &mut Value, path: &mut Vec<Step>) {
        path.push(step);
        self.visit(schema, path);
        path.pop();
    }
}

/// serde reports a missing field only after those that are there, so the rest can be left out.
fn arguments_for(path: &[Step]) -> Value {
    let wrap = |inner: Value, step: &Step| match step {
        Step::Item => json!([inner]),
        Step::Key(tags, key) => {
            let mut object = tags.clone();
            object.insert(key.clone(), inner);
            object.into()
        }
    };
    path.iter().rev().fold(json!({NO_SUCH_KEY: null}), wrap)
}
