//! The mistakes in a parameter's pattern, type and marks.

use quote::ToTokens;
use syn::{Error, Meta, Result, Type};

use crate::ast::types::{mentions_impl, ungrouped, without_option};
use crate::ast::{Parameter, state_pattern};

impl Parameter<'_> {
    pub(super) fn validate(&self) -> Result<()> {
        self.check_marks()?;
        self.check_type()?;
        if let Some(pattern) = state_pattern(self.written) {
            let message = "a tool's `State` is not axum's, and is not taken apart; write `name: toolwright::State<T>`";
            return Err(Error::new_spanned(pattern, message));
        }
        let Some(argument) = self.argument() else {
            return Ok(());
        };
        match argument.name.as_deref() {
            None => {
                let message = r#"the model needs a name for this parameter; use a plain name, or add `#[arg(rename = "name")]`"#;
                Err(Error::new_spanned(&self.written.pat, message))
            }
            Some(_) => super::arg::validate(argument, &self.held),
        }
    }

    fn check_marks(&self) -> Result<()> {
        if let Some(cfg) = self.attribute("cfg").or(self.attribute("cfg_attr")) {
            let message = "a tool's parameter cannot be conditional; put the `cfg` on two versions of the function";
            return Err(Error::new_spanned(cfg, message));
        }
        match (self.attribute("inject"), self.attribute("arg")) {
            (Some(_), Some(arg)) => {
                let message = "`#[arg]` is for what the model sends and `#[inject]` for what the host supplies; keep one";
                Err(Error::new_spanned(arg, message))
            }
            (Some(inject), None) if !matches!(inject.meta, Meta::Path(_)) => {
                let message = "write a bare `#[inject]`; it has no options";
                Err(Error::new_spanned(inject, message))
            }
            _ => Ok(()),
        }
    }

    fn check_type(&self) -> Result<()> {
        let declared = &*self.written.ty;
        if mentions_impl(declared.to_token_stream()) {
            let message =
                "a tool has one schema, so it cannot take `impl Trait`; write a concrete type";
            return Err(Error::new_spanned(declared, message));
        }
        let Type::Reference(reference) = without_option(declared) else {
            return Ok(());
        };
        if reference.mutability.is_some() {
            let message = "a tool cannot borrow a parameter mutably; take it by value or by `&`";
            return Err(Error::new_spanned(reference, message));
        }
        if let Some(lifetime) = &reference.lifetime
            && lifetime.ident == "static"
        {
            let message = "an argument lives only as long as the call; remove `'static`";
            return Err(Error::new_spanned(lifetime, message));
        }
        if let object @ Type::TraitObject(_) = ungrouped(&reference.elem) {
            let message = format!(
                "a model cannot send a trait object; write `State<{}>`, and give the context one with `with_shared_state`",
                object.to_token_stream()
            );
            return Err(Error::new_spanned(reference, message));
        }
        Ok(())
    }
}
