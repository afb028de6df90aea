//! A tool's schemas. Those of a declared tool are built at first use, so that start-up costs
//! the same however large they are.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::Spec;
use crate::arguments::Contract;
use crate::platform::catch;
use crate::schema::{self, Parameters};
use crate::validator::node::Types;
use crate::validator::{Origin, Validator};

#[derive(Default)]
pub(super) struct Schemas {
    spec: Option<&'static Spec>,
    input: OnceLock<Input>,
    output: OnceLock<Option<Value>>,
    pub(super) unenforced_reason: Option<String>,
}

pub(super) struct Input {
    pub(super) shown: Value,
    pub(super) contract: Result<Contract, String>,
}

impl Schemas {
    pub(super) fn declared(spec: &'static Spec) -> Self {
        let spec = Some(spec);
        Self {
            spec,
            ..Self::default()
        }
    }

    pub(super) fn foreign(mut shown: Value) -> Result<Self, String> {
        let not_an_object = r#"its schema must describe an object, as {"type": "object"} does"#;
        let keywords = shown.as_object_mut().ok_or(not_an_object)?;
        keywords.entry("type").or_insert_with(|| "object".into());
        let mut validator = Validator::compile(&shown, Origin::Foreign)?;
        if !validator.node(Validator::ROOT).admits.meets(Types::OBJECT) || shown["type"] != "object"
        {
            return Err(not_an_object.to_owned());
        }
        validator.require_object();
        let contract = Ok(Contract {
            validator,
            flattened: Vec::new(),
            decoder: None,
        });
        let input = Input { shown, contract }.into();
        Ok(Self {
            input,
            ..Self::default()
        })
    }

    /// Like [`foreign`](Self::foreign), for a tool that checks arguments itself. If the schema
    /// cannot be enforced here it is still shown, and any object is let through.
    pub(super) fn remote(schema: Value) -> Result<Self, String> {
        let reason = match Self::foreign(schema.clone()) {
            Ok(schemas) => return Ok(schemas),
            Err(reason) => reason,
        };
        let mut schemas = Self::foreign(json!({"properties": {}}))?;
        if let (Some(input), Value::Object(mut shown)) = (schemas.input.get_mut(), schema) {
            shown.insert("type".to_owned(), "object".into());
            input.shown = shown.into();
        }
        schemas.unenforced_reason = Some(reason);
        Ok(schemas)
    }

    #[inline]
    pub(super) fn input(&self) -> &Input {
        self.input.get_or_init(|| Input::derive(self.spec))
    }

    pub(super) fn output(&self) -> Option<&Value> {
        let derive = || Some(schema::output_schema((self.spec?.output)()?));
        self.output.get_or_init(derive).as_ref()
    }
}

impl Input {
    #[cold]
    fn derive(spec: Option<&Spec>) -> Self {
        let mut shown = json!({"type": "object", "properties": {}});
        let compile = || {
            let derived = Parameters::derive(spec.map_or(|_| (), |spec| spec.parameters))?;
            shown = derived.shown;
            let mut validator = Validator::compile(&derived.enforced, Origin::Derived)?;
            validator.require_object();
            let contract = Contract {
                validator,
                flattened: derived.flattened,
                decoder: spec.map(|spec| spec.start),
            };
            for (name, default) in &derived.defaults {
                contract.check_default(name, default)?;
            }
            Ok(contract)
        };
        let contract = catch(compile)
            .unwrap_or_else(|panic| Err(format!("building its schema panicked: {panic}")));
        Self { shown, contract }
    }
}
