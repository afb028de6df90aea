//! Narrowing what a model may send to any tool: fixed arguments, constraints and format checks.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Tool;
use super::schemas::{Draft, Schemas};
use crate::SchemaError;
use crate::arguments::Supplied;
use crate::schema::{Narrower, normalise};
use crate::validator::Validator;

#[derive(Clone)]
pub(super) struct Narrowing {
    name: String,
    rule: Rule,
}

#[derive(Clone)]
enum Rule {
    Fixed(Value),
    Constraint(Value),
}

impl Tool {
    /// Hides a parameter from the model, and supplies `value` for it in every call.
    ///
    /// No model can set it, by its name or by an alias. Hooks and middleware do not see it, and
    /// the approver does. `null` keeps an optional parameter absent, and a `Patch` as
    /// `Keep`. If the schema says nothing of unknown keys, they are refused from now on, since a
    /// server may read one as an old name of this.
    ///
    /// ```
    /// use toolwright::{ToolContext, tool};
    ///
    /// /// List a tenant's tickets.
    /// #[tool]
    /// fn tickets(tenant: &str, status: &str) -> String {
    ///     format!("{status} tickets of {tenant}")
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), toolwright::SchemaError> {
    /// let tool = tickets_tool().with_fixed_argument("tenant", "acme")?;
    /// assert!(tool.input_schema()["properties"].get("tenant").is_none());
    /// let result = tool.call(r#"{"status": "open"}"#, &ToolContext::new()).await;
    /// assert_eq!(result.text(), "open tickets of acme");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If there is no such parameter, only some variants of the arguments have it, or the value is
    /// one that a model would be refused.
    pub fn with_fixed_argument(
        self,
        name: &str,
        value: impl Into<Value>,
    ) -> Result<Self, SchemaError> {
        let value = value.into();
        let narrowed = self.narrowed(name, Rule::Fixed(value.clone()))?;
        self.check_supplied(name, &value)?;
        Ok(narrowed)
    }

    /// Makes a parameter fit `constraint`, which is JSON Schema, as well as its own schema. The model
    /// is shown the result. A `description` or a `default` in it replaces the parameter's, and a
    /// `format` is enforced. `"writeOnly": true` marks it as a secret, as `#[arg(secret)]` does.
    ///
    /// If the old default does not fit, the parameter becomes required; a clamped parameter has its
    /// default clamped instead. A server's own default, or one in the function's body, cannot be
    /// checked.
    ///
    /// A default that cannot be serialised also makes the parameter required. Bounds apply to a
    /// number that is sent as text too.
    ///
    /// ```
    /// use serde_json::json;
    /// use toolwright::tool;
    ///
    /// /// Send a request.
    /// #[tool]
    /// fn request(method: &str) {}
    ///
    /// let tool = request_tool().with_constraint("method", json!({"enum": ["GET", "HEAD"]}))?;
    /// assert_eq!(tool.input_schema()["properties"]["method"]["enum"], json!(["GET", "HEAD"]));
    /// # Ok::<(), toolwright::SchemaError>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such parameter, or the constraint has a keyword that is unknown, cannot be
    /// enforced or is for another type, or lists a value that the parameter does not take.
    pub fn with_constraint(self, name: &str, constraint: Value) -> Result<Self, SchemaError> {
        let default = constraint.get("default").cloned();
        let narrowed = self.narrowed(name, Rule::Constraint(constraint))?;
        default.map_or(Ok(()), |default| self.check_supplied(name, &default))?;
        Ok(narrowed)
    }

    fn check_supplied(&self, name: &str, value: &Value) -> Result<(), SchemaError> {
        match self.input_rules() {
            Ok(input_rules) if !value.is_null() => input_rules
                .check_decodes(name, value)
                .map_err(|reason| SchemaError::new(self.name(), blame(name, &reason))),
            _ => Ok(()),
        }
    }

    fn narrowed(&self, name: &str, rule: Rule) -> Result<Self, SchemaError> {
        self.check_usable()?;
        let mut examples = self.examples().to_vec();
        if let Rule::Fixed(_) = rule {
            for example in examples.iter_mut().filter_map(Value::as_object_mut) {
                example.shift_remove(name);
            }
        }
        let mut recipe = self.0.schemas.recipe.clone();
        let name = name.to_owned();
        recipe.narrowings.push(Narrowing { name, rule });
        let schemas = Schemas::new(recipe).compiled();
        let schemas = Arc::new(schemas.map_err(|reason| SchemaError::new(self.name(), reason))?);
        let narrowed = self.clone().adjust(|tool| tool.schemas = schemas);
        // An example that was wrong all along stays, for `check` to find.
        let is_stale = |(old, new): &(&Value, Value)| self.takes(old) && !narrowed.takes(new);
        let kept = self
            .examples()
            .iter()
            .zip(examples)
            .filter(|pair| !is_stale(pair));
        let examples = kept.map(|(_, new)| new).collect();
        Ok(narrowed.adjust(|tool| tool.examples = examples))
    }

    pub(crate) fn with_format_checks(self, checks_formats: bool) -> Self {
        let mut recipe = self.0.schemas.recipe.clone();
        if std::mem::replace(&mut recipe.checks_formats, checks_formats) == checks_formats {
            return self;
        }
        self.adjust(|tool| tool.schemas = Arc::new(Schemas::new(recipe)))
    }
}

fn blame(name: &str, reason: &str) -> String {
    format!("parameter `{name}`: {reason}")
}

/// Narrows `draft`, and refuses the keys that only an open schema would let through. Gives the
/// schema to show, unless there was nothing to do.
pub(super) fn apply(narrowings: &[Narrowing], draft: &mut Draft) -> Result<Option<Value>, String> {
    if narrowings.is_empty() && draft.input_rules.aliases.is_empty() {
        return Ok(None);
    }
    let origin = draft.origin;
    let fits =
        |schema: &Value, value: &Value| Validator::compile(&normalise(schema), origin).fits(value);
    let mut narrower = Narrower::new(draft.normalised.schema.take(), &fits)?;
    let mut values = Map::new();
    let mut fixed = Vec::new();
    for Narrowing { name, rule } in narrowings {
        let supplied = match rule {
            Rule::Fixed(value) => {
                values.shift_remove(name);
                fixed.push(name.clone());
                narrower
                    .fix(name, value)
                    .map(|is_supplied| is_supplied.then(|| value.clone()))
            }
            Rule::Constraint(constraint) => narrower.constrain(name, constraint),
        };
        let supplied = supplied.map_err(|reason| blame(name, &reason))?;
        values.extend(supplied.map(|value| (name.clone(), value)));
        draft.defaults.retain(|(own, _)| own != name);
    }
    let shown = narrower.schema();

    let input_rules = &mut draft.input_rules;
    let aliases = input_rules.aliases.iter().map(|(alias, _)| *alias);
    aliases
        .chain(fixed.iter().map(String::as_str))
        .for_each(|key| narrower.forbid(key));
    input_rules.supplied = Supplied::new(values, fixed);
    input_rules
        .aliases
        .retain(|(_, name)| !input_rules.supplied.is_fixed(name));
    draft.normalised = normalise(&narrower.schema());
    match draft.normalised.unenforced.pop() {
        Some(reason) => Err(reason),
        None => Ok(Some(shown)),
    }
}
