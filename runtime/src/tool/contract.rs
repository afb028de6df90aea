//! A tool's schemas. Those of a declared tool are built at first use, so that start-up costs
//! the same however large they are.

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::Limits;
use crate::private::Spec;
use crate::repair::Repairer;
use crate::schema::{self, Derived, FlattenedKeys, Parameters};
use crate::unwind::catch;
use crate::validator::node::Types;
use crate::validator::{Checker, Origin, Validator};

/// What arguments are held to.
pub(crate) struct Contract {
    pub(crate) validator: Validator,
    pub(crate) flattened: Vec<FlattenedKeys>,
}

pub(super) struct Schemas {
    spec: Option<&'static Spec>,
    input: OnceLock<Input>,
    output: OnceLock<Option<Value>>,
    pub(super) unenforced_reason: Option<String>,
}

struct Input {
    shown: Value,
    contract: Result<Contract, String>,
}

impl Schemas {
    pub(super) fn declared(spec: &'static Spec) -> Self {
        Self {
            spec: Some(spec),
            input: OnceLock::new(),
            output: OnceLock::new(),
            unenforced_reason: None,
        }
    }

    pub(super) fn foreign(mut schema: Value) -> Result<Self, String> {
        let not_an_object =
            || r#"its schema must describe an object, as {"type": "object"} does"#.to_owned();
        let keywords = schema.as_object_mut().ok_or_else(not_an_object)?;
        keywords.entry("type").or_insert_with(|| "object".into());
        let mut validator = Validator::compile(&schema, Origin::Foreign)?;
        if !validator.node(Validator::ROOT).admits.meets(Types::OBJECT)
            || schema["type"] != "object"
        {
            return Err(not_an_object());
        }
        validator.require_object();
        let contract = Ok(Contract {
            validator,
            flattened: Vec::new(),
        });
        Ok(Self {
            spec: None,
            input: Input {
                shown: schema,
                contract,
            }
            .into(),
            output: OnceLock::new(),
            unenforced_reason: None,
        })
    }

    /// Shows `schema`, but asks only for an object.
    #[cfg(feature = "mcp")]
    pub(super) fn unenforced(schema: Value, reason: String) -> Result<Self, String> {
        let mut schemas = Self::foreign(json!({"properties": {}}))?;
        if let (Some(input), Value::Object(mut shown)) = (schemas.input.get_mut(), schema) {
            shown.insert("type".to_owned(), "object".into());
            input.shown = shown.into();
        }
        Ok(Self {
            unenforced_reason: Some(reason),
            ..schemas
        })
    }

    #[inline]
    fn compiled(&self) -> &Input {
        self.input
            .get_or_init(|| Input::derive(self.spec.map_or(|_| (), |spec| spec.parameters)))
    }

    pub(super) fn input(&self) -> &Value {
        &self.compiled().shown
    }

    #[inline]
    pub(super) fn contract(&self) -> Result<&Contract, &str> {
        self.compiled().contract.as_ref().map_err(String::as_str)
    }

    pub(super) fn output(&self) -> Option<&Value> {
        let derive = || Some(schema::output_schema((self.spec?.output)()?));
        self.output.get_or_init(derive).as_ref()
    }
}

impl Input {
    #[cold]
    fn derive(declare: fn(&mut Parameters)) -> Self {
        let derived = catch(|| Parameters::derive(declare))
            .unwrap_or_else(|panic| Err(format!("building its schema panicked: {panic}")));
        match derived {
            Ok(Derived {
                enforced,
                shown,
                defaults,
                flattened,
            }) => {
                let contract =
                    Validator::compile(&enforced, Origin::Derived).and_then(|mut validator| {
                        validator.require_object();
                        defaults
                            .into_iter()
                            .try_for_each(|(name, value)| check_default(&validator, name, value))?;
                        Ok(Contract {
                            validator,
                            flattened,
                        })
                    });
                Self { shown, contract }
            }
            Err(reason) => Self {
                shown: json!({"type": "object", "properties": {}}),
                contract: Err(reason),
            },
        }
    }
}

fn check_default(validator: &Validator, name: &str, mut default: Value) -> Result<(), String> {
    let property = validator
        .root_forms()
        .into_iter()
        .find_map(|form| form.object.as_ref()?.property(name));
    let Some(property) = property.filter(|_| !default.is_null()) else {
        return Ok(());
    };
    // A serialised `None` is a null that the schema leaves out.
    Repairer::new(validator, &Limits::new(), false).repair(property.node, &mut default);
    match Checker::new(validator).passes(property.node, &default) {
        true => Ok(()),
        false => Err(format!(
            "parameter `{name}`: the default {default} does not fit the parameter's own schema"
        )),
    }
}
