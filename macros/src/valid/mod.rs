//! The third stage: the mistakes that show in how an item is written. Each error is at the token
//! to change, and says what to write. `Registry::check` finds those that a constant or a type alias
//! hides from the macro.

mod arg;
mod parameter;
mod template;
#[cfg(test)]
mod tests;

use proc_macro2::Span;
use syn::{Error, GenericParam, Receiver, ReceiverKind, Result, Safety, Type};
use toolwright_syntax::name::{NAME_RULE, is_portable_name};

use crate::ast::types::{type_name, ungrouped};
use crate::ast::{Argument, Place, Tool};
use crate::attr::{Options, Scope, given, key_span, string_literal};
use crate::errors::Errors;

impl Tool<'_> {
    pub(crate) fn validate(&self) -> Result<()> {
        // A type parameter would make errors of everything that mentions it.
        self.check_signature()?;
        let mut errors = Errors::default();
        errors.keep(self.check_options());
        // Only a tool's name and description go to a model provider.
        if self.options.scope == Scope::Tool {
            errors.keep(self.check_names());
            errors.keep(self.check_description());
        }
        for parameter in &self.parameters {
            errors.keep(parameter.validate());
        }
        errors.keep(self.check_keys());
        errors.keep(self.check_examples());
        errors.keep(self.check_completions());
        errors.finish()?;
        match &self.options.uri {
            Some(uri) => self.check_template(uri),
            None => Ok(()),
        }
    }

    fn check_completions(&self) -> Result<()> {
        for argument in self.arguments() {
            let message = if self.options.scope == Scope::Tool {
                "MCP completes only the parameters of resources and prompts; remove `complete`"
            } else if argument.is_flattened() {
                "`complete` is for one parameter; remove it, and call `with_completion` for a field"
            } else {
                continue;
            };
            if let Some(complete) = key_span(&argument.options.complete) {
                return Err(Error::new(complete, message));
            }
        }
        Ok(())
    }

    fn check_signature(&self) -> Result<()> {
        for generic in &self.sig.generics.params {
            match generic {
                GenericParam::Lifetime(param) if param.lifetime.ident == "async_trait" => {
                    let message =
                        "`#[async_trait]` has rewritten this method; move `#[tools]` above it";
                    return Err(Error::new_spanned(&self.sig.ident, message));
                }
                GenericParam::Lifetime(_) => {}
                _ => {
                    let message = format!(
                        "a {} has one schema, so it cannot be generic; write a concrete type",
                        self.options.scope.attribute()
                    );
                    return Err(Error::new_spanned(generic, message));
                }
            }
        }
        if let Safety::Unsafe(token) = &self.sig.safety {
            let message = "a model cannot uphold a safety contract, so a tool cannot be `unsafe`; wrap it in a safe function";
            return Err(Error::new_spanned(token, message));
        }
        let Some(receiver) = self.sig.receiver() else {
            return Ok(());
        };
        let message = match self.place {
            Place::Free if self.options.scope != Scope::Tool => {
                "only a tool can be a method; write a free function that takes `State<YourType>`"
            }
            Place::Free => {
                "a method becomes a tool only inside `#[tools]`; add `#[toolwright::tools]` above the `impl`"
            }
            Place::Impl(_) if is_shared(receiver) => return Ok(()),
            Place::Impl(_) => {
                "calls share the value, so a tool takes `&self` or `self: Arc<Self>`; put what changes in a `Mutex`"
            }
        };
        Err(Error::new_spanned(receiver, message))
    }

    fn check_options(&self) -> Result<()> {
        self.options.validate(self.place)?;
        if let (Some(list), Some(uri)) = (key_span(&self.options.list), &self.options.uri)
            && !uri.value().contains('{')
        {
            let message = "a URI with no variables is listed already; remove `list`";
            return Err(Error::new(list, message));
        }
        match (self.options.enables("inline"), self.sig.asyncness) {
            (Some(inline), Some(_)) => Err(Error::new(
                inline,
                "`inline` keeps a sync function off the blocking pool, and this one is async; remove it",
            )),
            _ => Ok(()),
        }
    }

    fn check_names(&self) -> Result<()> {
        let mut option = "name";
        for (name, span) in self.names() {
            if !is_portable_name(&name) {
                return Err(unportable(span, option));
            }
            option = "alias";
        }
        match first_repeat(self.names()) {
            Some((name, span)) => Err(Error::new(
                span,
                format!("this tool is named `{name}` already; remove this `alias`"),
            )),
            None => Ok(()),
        }
    }

    fn check_description(&self) -> Result<()> {
        let message = r#"a model needs to know what this tool does; add a doc comment, or `description = ".."`"#;
        match &self.description {
            None => Err(Error::new_spanned(&self.sig.ident, message)),
            Some(text) if is_blank(text) => Err(Error::new_spanned(text, message)),
            Some(_) => Ok(()),
        }
    }

    fn check_keys(&self) -> Result<()> {
        let named = self.arguments().filter(|argument| !argument.is_flattened());
        match first_repeat(named.flat_map(Argument::keys)) {
            Some((name, span)) => Err(Error::new(
                span,
                format!("two parameters are named `{name}`; rename one"),
            )),
            None => Ok(()),
        }
    }

    fn check_examples(&self) -> Result<()> {
        // Only the schema has the fields of a flattened parameter.
        if self.arguments().any(Argument::is_flattened) {
            return Ok(());
        }
        let names: Vec<_> = self
            .arguments()
            .filter_map(|argument| argument.name.as_deref())
            .collect();
        for entry in self.options.examples.iter().flatten() {
            let key = entry.key.value();
            if !names.contains(&key.as_str()) {
                let advice = if names.is_empty() {
                    "remove it".to_owned()
                } else {
                    format!("write one of `{}`", names.join("`, `"))
                };
                let message = format!("the model sends no parameter `{key}`; {advice}");
                return Err(Error::new(entry.key.span(), message));
            }
        }
        Ok(())
    }
}

impl Options {
    /// What can be wrong in the options of a tool and in those of a group alike.
    pub(crate) fn validate(&self, place: Place<'_>) -> Result<()> {
        if let (Some(_), Some(destructive)) =
            (self.enables("read_only"), self.enables("destructive"))
        {
            let message = "a `read_only` tool cannot be `destructive`; remove one";
            return Err(Error::new(destructive, message));
        }
        if let (Some(register), Place::Impl(_)) = (self.enables("register"), place) {
            let message = "a method cannot be discovered; remove `register`, and register the result of `into_tools()`";
            return Err(Error::new(register, message));
        }
        if let Some(prefix) = given(&self.prefix)
            && !is_portable_name(&format!("{}x", prefix.value()))
        {
            return Err(unportable(prefix.span(), "prefix"));
        }
        match given(&self.deprecated) {
            Some(advice) if is_blank(advice) => Err(Error::new_spanned(
                advice,
                r#"a model needs to know what to do instead; write `deprecated = "use search instead"`"#,
            )),
            _ => Ok(()),
        }
    }
}

/// Checks the names of a group's tools. Those under a `cfg` are left out, as they may be alternatives.
pub(crate) fn check_distinct(names: impl Iterator<Item = (String, Span)>) -> Result<()> {
    match first_repeat(names) {
        Some((name, span)) => Err(Error::new(
            span,
            format!("two tools are named `{name}`; rename one"),
        )),
        None => Ok(()),
    }
}

fn first_repeat(mut names: impl Iterator<Item = (String, Span)>) -> Option<(String, Span)> {
    let mut seen = std::collections::HashSet::new();
    names.find(|(name, _)| !seen.insert(name.clone()))
}

fn unportable(span: Span, option: &str) -> Error {
    let message = format!(
        "some providers would refuse this name; write `{option} = \"..\"` with {NAME_RULE}, \
         starting with a letter or `_`"
    );
    Error::new(span, message)
}

fn is_blank(text: &syn::Expr) -> bool {
    string_literal(text).is_some_and(|text| text.trim().is_empty())
}

/// Whether it is `&self`, `self: Arc<Self>`, or a reference written as a type.
fn is_shared(receiver: &Receiver) -> bool {
    match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => mutability.is_none(),
        ReceiverKind::Typed(_, ty) => match ungrouped(ty) {
            Type::Reference(reference) => reference.mutability.is_none(),
            ty => type_name(ty).is_some_and(|name| name == "Arc"),
        },
        _ => false,
    }
}
