//! The mistakes in a resource's template, and between it and the function's parameters.

use syn::{Error, LitStr, Result};
use toolwright_syntax::template::Template;

use crate::ast::types::{Kind, without_option};
use crate::ast::{Argument, Tool};

impl Tool<'_> {
    pub(super) fn check_template(&self, uri: &LitStr) -> Result<()> {
        let template =
            Template::parse(&uri.value()).map_err(|advice| Error::new(uri.span(), advice))?;
        let names: Vec<_> = self.arguments().flat_map(Argument::keys).collect();
        let is_taken = |variable: &str| names.iter().any(|(name, _)| name == variable);
        // Only the schema has the fields of a flattened parameter.
        if !self.arguments().any(Argument::is_flattened)
            && let Some(variable) = template.variables().find(|variable| !is_taken(variable))
        {
            let message = format!(
                "no parameter takes `{{{variable}}}`; add one named `{variable}`, or rename the variable"
            );
            return Err(Error::new(uri.span(), message));
        }
        for parameter in &self.parameters {
            let Some(argument) = parameter.argument().filter(|it| !it.is_flattened()) else {
                continue;
            };
            let is_given = |(key, _): (String, _)| template.variables().any(|name| name == key);
            if let Some(name) = &argument.name
                && !argument.keys().any(is_given)
            {
                let message = format!(
                    "the URI gives `{name}` no value; add `{{{name}}}` to its path, or end it with `{{?{name}}}`"
                );
                return Err(Error::new(argument.name_span, message));
            }
            if Kind::of(without_option(&parameter.held)) == Some(Kind::Collection) {
                let message = "a variable of a URI has one value; take a `&str`, and split it";
                return Err(Error::new_spanned(&parameter.written.ty, message));
            }
        }
        Ok(())
    }
}
