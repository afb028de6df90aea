//! A tool's schemas. Those of a declared tool are built at first use, so that start-up costs
//! the same however large they are.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::Spec;
use super::narrow::{self, Narrowing};
use crate::arguments::InputRules;
use crate::platform::catch;
use crate::schema::{self, Normalised, Parameters, Schema, marker, normalise};
use crate::text::list;
use crate::validator::node::Types;
use crate::validator::{Origin, Validator};

const NOT_AN_OBJECT: &str = r#"its schema must describe an object, as {"type": "object"} does"#;

/// How many of a mounted tool's unenforced keywords are named.
const MAX_REASONS: usize = 8;

pub(super) struct Schemas {
    pub(super) recipe: Recipe,
    input: OnceLock<Input>,
    output: OnceLock<Option<Schema>>,
}

/// What the input schema is built from.
#[derive(Clone)]
pub(super) struct Recipe {
    author: Author,
    pub(super) narrowings: Vec<Narrowing>,
    pub(super) checks_formats: bool,
}

#[derive(Clone)]
enum Author {
    Macro(&'static Spec),
    Host(Arc<Value>),
    /// It checks arguments itself, and so can be left the keywords that we cannot enforce.
    Server(Arc<Value>),
}

pub(super) struct Input {
    pub(super) shown: Schema,
    pub(super) input_rules: Result<InputRules, String>,
    unenforced_reason: Option<String>,
}

impl Schemas {
    pub(super) fn new(recipe: Recipe) -> Self {
        Self {
            recipe,
            input: OnceLock::new(),
            output: OnceLock::new(),
        }
    }

    fn by(author: Author) -> Self {
        Self::new(Recipe {
            author,
            narrowings: Vec::new(),
            checks_formats: false,
        })
    }

    pub(super) fn declared(spec: &'static Spec) -> Self {
        Self::by(Author::Macro(spec))
    }

    pub(super) fn foreign(mut given: Value) -> Result<Self, String> {
        let keywords = given.as_object_mut().ok_or(NOT_AN_OBJECT)?;
        keywords.entry("type").or_insert_with(|| "object".into());
        Self::by(Author::Host(given.into())).compiled()
    }

    pub(super) fn remote(mut given: Value) -> Result<Self, String> {
        let keywords = given.as_object_mut().ok_or(NOT_AN_OBJECT)?;
        keywords.insert("type".to_owned(), "object".into());
        Self::by(Author::Server(given.into())).compiled()
    }

    /// Builds the input schema now, and not at first use.
    pub(super) fn compiled(self) -> Result<Self, String> {
        self.input().input_rules.as_ref().map_err(String::clone)?;
        Ok(self)
    }

    #[inline]
    pub(super) fn input(&self) -> &Input {
        self.input.get_or_init(|| self.recipe.build())
    }

    pub(super) fn output(&self) -> Option<&Schema> {
        let derive = || self.derive_output(false).map(Schema::new);
        self.output.get_or_init(derive).as_ref()
    }

    pub(super) fn derive_output(&self, has_ranges: bool) -> Option<Value> {
        let Author::Macro(spec) = self.recipe.author else {
            return None;
        };
        Some(schema::output_schema((spec.output)()?, has_ranges))
    }

    pub(super) fn unenforced_reason(&self) -> Option<&str> {
        match self.recipe.author {
            Author::Server(_) => self.input().unenforced_reason.as_deref(),
            Author::Macro(_) | Author::Host(_) => None,
        }
    }
}

/// An input schema on its way to being compiled.
pub(super) struct Draft {
    pub(super) normalised: Normalised,
    pub(super) origin: Origin,
    /// Has no validator yet.
    pub(super) input_rules: InputRules,
    pub(super) defaults: Vec<(&'static str, Value)>,
}

impl Recipe {
    #[cold]
    fn build(&self) -> Input {
        let mut shown = Arc::new(json!({"type": "object", "properties": {}}));
        let mut unenforced = Vec::new();
        let input_rules = catch(|| {
            let mut draft = self.draft()?;
            unenforced = std::mem::take(&mut draft.normalised.unenforced);
            let narrowed = narrow::apply(&self.narrowings, &mut draft)?;
            shown = match (&self.author, narrowed) {
                (Author::Macro(_), Some(narrowed)) => schema::shown(&narrowed).into(),
                (Author::Macro(_), None) => schema::shown(&draft.normalised.schema).into(),
                (_, Some(narrowed)) => marker::without_markers(narrowed).into(),
                (Author::Host(given) | Author::Server(given), None) => given.clone(),
            };
            match (&self.author, unenforced.first()) {
                (Author::Macro(_) | Author::Host(_), Some(reason)) => Err(reason.clone()),
                _ => self.compile(draft),
            }
        });
        Input {
            shown: Schema::new(shown),
            input_rules: input_rules
                .unwrap_or_else(|panic| Err(format!("building its schema panicked: {panic}"))),
            unenforced_reason: (!unenforced.is_empty()).then(|| list(unenforced, MAX_REASONS)),
        }
    }

    pub(super) fn enforced_schema(&self) -> Result<(Value, Origin), String> {
        let mut draft = self.draft()?;
        narrow::apply(&self.narrowings, &mut draft)?;
        if self.checks_formats {
            marker::enforce_formats(&mut draft.normalised.schema);
        }
        Ok((draft.normalised.schema, draft.origin))
    }

    fn draft(&self) -> Result<Draft, String> {
        let spec = match &self.author {
            Author::Macro(spec) => spec,
            Author::Host(given) | Author::Server(given) => {
                return Ok(Draft {
                    normalised: normalise(given),
                    origin: Origin::Foreign,
                    input_rules: InputRules::default(),
                    defaults: Vec::new(),
                });
            }
        };
        let mut derived = Parameters::derive(spec.parameters)?;
        // The decoder comes first, since only it knows the keys of some maps.
        let input_rules = InputRules {
            flattened: derived.flattened,
            decoder: Some(spec.start),
            aliases: derived.aliases,
            ..InputRules::default()
        };
        schema::name_map_keys(&mut derived.enforced, &|arguments, key| {
            input_rules.variants_instead_of(key, arguments)
        });
        Ok(Draft {
            normalised: normalise(&derived.enforced),
            origin: Origin::Derived,
            input_rules,
            defaults: derived.defaults,
        })
    }

    fn compile(&self, mut draft: Draft) -> Result<InputRules, String> {
        if self.checks_formats {
            marker::enforce_formats(&mut draft.normalised.schema);
        }
        let mut validator = Validator::compile(&draft.normalised, draft.origin);
        let is_object = draft.normalised.schema["type"] == "object"
            && validator.node(Validator::ROOT).admits.meets(Types::OBJECT);
        if !is_object && matches!(self.author, Author::Host(_)) {
            return Err(NOT_AN_OBJECT.to_owned());
        }
        validator.require_object();
        draft.input_rules.validator = validator;
        for (name, default) in &draft.defaults {
            draft.input_rules.check_default(name, default)?;
        }
        Ok(draft.input_rules)
    }
}
