//! A tool's schemas. Those of a declared tool are built at first use, so that start-up costs
//! the same however large they are.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::Spec;
use crate::arguments::Contract;
use crate::platform::catch;
use crate::schema::{self, Normalised, Parameters, Schema, normalise};
use crate::text::list;
use crate::validator::node::Types;
use crate::validator::{Origin, Validator};

const NOT_AN_OBJECT: &str = r#"its schema must describe an object, as {"type": "object"} does"#;

/// How many of a mounted tool's unenforced keywords are named.
const MAX_REASONS: usize = 8;

#[derive(Default)]
pub(super) struct Schemas {
    spec: Option<&'static Spec>,
    input: OnceLock<Input>,
    output: OnceLock<Option<Schema>>,
    pub(super) unenforced_reason: Option<String>,
}

pub(super) struct Input {
    pub(super) shown: Schema,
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

    pub(super) fn foreign(mut given: Value) -> Result<Self, String> {
        let keywords = given.as_object_mut().ok_or(NOT_AN_OBJECT)?;
        keywords.entry("type").or_insert_with(|| "object".into());
        let normalised = enforceable(normalise(&given))?;
        let validator = Validator::compile(&normalised, Origin::Foreign);
        let stated = &normalised.schema["type"];
        if stated != "object" || !validator.node(Validator::ROOT).admits.meets(Types::OBJECT) {
            return Err(NOT_AN_OBJECT.to_owned());
        }
        Ok(Self::compiled(given, normalised, validator))
    }

    /// For a tool that checks arguments itself, and so can be left the keywords that we cannot enforce.
    pub(super) fn remote(mut given: Value) -> Result<Self, String> {
        let keywords = given.as_object_mut().ok_or(NOT_AN_OBJECT)?;
        keywords.insert("type".to_owned(), "object".into());
        let normalised = normalise(&given);
        let validator = Validator::compile(&normalised, Origin::Foreign);
        Ok(Self::compiled(given, normalised, validator))
    }

    fn compiled(given: Value, normalised: Normalised, mut validator: Validator) -> Self {
        validator.require_object();
        let contract = Ok(Contract {
            validator,
            flattened: Vec::new(),
            decoder: None,
        });
        let shown = Schema::new(given);
        let reasons = normalised.unenforced;
        Self {
            input: Input { shown, contract }.into(),
            unenforced_reason: (!reasons.is_empty()).then(|| list(reasons, MAX_REASONS)),
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn input(&self) -> &Input {
        self.input.get_or_init(|| Input::derive(self.spec))
    }

    pub(super) fn output(&self) -> Option<&Schema> {
        let derive = || Some(Schema::new(schema::output_schema((self.spec?.output)()?)));
        self.output.get_or_init(derive).as_ref()
    }
}

impl Input {
    #[cold]
    fn derive(spec: Option<&Spec>) -> Self {
        let mut shown = json!({"type": "object", "properties": {}});
        let compile = || {
            let mut derived = Parameters::derive(spec.map_or(|_| (), |spec| spec.parameters))?;
            // The decoder comes first, since only it knows the keys of some maps.
            let mut contract = Contract {
                validator: Validator::default(),
                flattened: derived.flattened,
                decoder: spec.map(|spec| spec.start),
            };
            schema::name_map_keys(&mut derived.enforced, &|arguments, key| {
                contract.variants_instead_of(key, arguments)
            });
            let normalised = normalise(&derived.enforced);
            shown = schema::shown(&normalised.schema);
            contract.validator = Validator::compile(&enforceable(normalised)?, Origin::Derived);
            contract.validator.require_object();
            for (name, default) in &derived.defaults {
                contract.check_default(name, default)?;
            }
            Ok(contract)
        };
        let contract = catch(compile)
            .unwrap_or_else(|panic| Err(format!("building its schema panicked: {panic}")));
        let shown = Schema::new(shown);
        Self { shown, contract }
    }
}

fn enforceable(normalised: Normalised) -> Result<Normalised, String> {
    match normalised.unenforced.first() {
        Some(reason) => Err(reason.clone()),
        None => Ok(normalised),
    }
}
