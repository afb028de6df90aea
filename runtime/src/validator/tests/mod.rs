mod dialects;
pub(crate) mod suite;

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prop_assert_eq;
use serde_json::{Value, json};

use super::{Checker, Origin, Validator};
use crate::Limits;
use crate::json::Document;
use crate::schema::normalise;
use crate::strategies::{for_all, schema, value};

pub(crate) fn compile(schema: &Value) -> Result<Validator, String> {
    let normalised = normalise(schema);
    match normalised.unenforced.first() {
        Some(reason) => Err(reason.clone()),
        None => Ok(Validator::compile(&normalised, Origin::Foreign)),
    }
}

/// The verdict, once the three ways of reaching it are seen to agree.
fn verdict(validator: &Validator, value: &Value) -> bool {
    let limits = Limits::new().argument_depth(usize::MAX);
    let text = value.to_string();
    let document = Document::scan(&text, limits.argument_depth).unwrap();
    let valid = validator.is_valid(value);
    assert_eq!(validator.is_valid(document.root()), valid, "{value}");
    assert_eq!(
        validator
            .explain(document.root(), &limits)
            .faults
            .is_empty(),
        valid,
        "{value}"
    );
    valid
}

#[test]
fn agrees_with_the_jsonschema_crate() {
    let verdicts = [Cell::new(0), Cell::new(0)];
    for_all(2500, (schema(), vec(value(), 12)), |(schema, values)| {
        let ours = compile(&schema).unwrap();
        let oracle = jsonschema::draft202012::new(&schema).unwrap();
        for value in values {
            let valid = verdict(&ours, &value);
            prop_assert_eq!(
                valid,
                oracle.is_valid(&value),
                "{} against {}",
                value,
                schema
            );
            verdicts[usize::from(valid)].update(|count| count + 1);
        }
        Ok(())
    });
    assert!(
        verdicts.iter().all(|count| count.get() > 5000),
        "one-sided cases: {verdicts:?}"
    );
}

#[test]
fn leaving_out_a_keyword_never_refuses_a_valid_value() {
    let loosened = Cell::new(0);
    for_all(2500, (schema(), vec(value(), 12)), |(schema, values)| {
        // The same patterns, in a form that only the oracle can run.
        let text = schema.to_string().replace(r#""^a""#, r#""^(?=a)""#);
        let schema: Value = text.replace("[,.]", "(?=[,.])").parse().unwrap();
        let normalised = normalise(&schema);
        if normalised.unenforced.is_empty() {
            return Ok(());
        }
        loosened.update(|count| count + 1);
        let ours = Validator::compile(&normalised, Origin::Foreign);
        let oracle = jsonschema::draft202012::new(&schema).unwrap();
        for value in values.iter().filter(|value| oracle.is_valid(value)) {
            proptest::prop_assert!(ours.is_valid(value), "{} against {}", value, schema);
        }
        Ok(())
    });
    assert!(loosened.get() > 300, "{loosened:?}");
}

#[test]
fn what_cannot_be_enforced_affects_nothing_else() {
    let unenforceable = [
        json!({"pattern": "(?!x)"}),
        json!({"pattern": r"^\p{L}{1,100000}$"}),
        json!({"$ref": "other.json"}),
        json!({"$ref": "#/$defs/loop"}),
        json!({"not": {"$ref": "#/$defs/peeks"}}),
        json!({"oneOf": [{"pattern": "^(?=a)"}, {"pattern": "^(?=b)"}]}),
        json!({"type": "text"}),
    ];
    for mut property in unenforceable {
        property["maxLength"] = 2.into();
        let normalised = normalise(&json!({
            "properties": {"a": property, "n": {"type": "integer"}},
            "$defs": {"loop": {"allOf": [{"$ref": "#/$defs/loop"}]}, "peeks": {"pattern": "(?=x)"}},
        }));
        assert!(!normalised.unenforced.is_empty(), "{property}");
        let validator = Validator::compile(&normalised, Origin::Foreign);
        let verdicts = [json!({"a": "ab"}), json!({"a": "abc"}), json!({"n": "one"})]
            .map(|value| verdict(&validator, &value));
        assert_eq!(verdicts, [true, false, false], "{property}");
    }
}

#[test]
fn numbers_are_compared_exactly() {
    for (schema, value, valid) in [
        (
            json!({"maximum": 9_007_199_254_740_992.0}),
            json!(9_007_199_254_740_993_u64),
            false,
        ),
        (json!({"minimum": u64::MAX}), json!(u64::MAX - 1), false),
        (json!({"exclusiveMinimum": 1.5}), json!(2), true),
        (json!({"exclusiveMaximum": -1.5}), json!(-1), false),
        (json!({"multipleOf": 0.1}), json!(0.3), true),
        (json!({"multipleOf": 0.01}), json!(19.99), true),
        (json!({"multipleOf": 0.01}), json!(19.999), false),
        (json!({"multipleOf": 1e300}), json!(1e-300), false),
        (json!({"uniqueItems": true}), json!([0.0, -0.0]), false),
        (
            json!({"uniqueItems": true}),
            json!([u64::MAX, u64::MAX - 1]),
            true,
        ),
    ] {
        assert_eq!(
            verdict(&compile(&schema).unwrap(), &value),
            valid,
            "{value} against {schema}"
        );
    }
}

#[test]
fn patterns_mean_what_they_do_in_javascript() {
    for (pattern, matching, other) in [
        (r"^\d+$", "42", "٤٢"),
        (r"^\w+$", "a_1", "é"),
        (r"^[\w-.]+$", "a-b.c", "a b"),
        (r"^[a-\d]+$", "a-1", "b"),
        (r"^[\--9]+$", "-./9", ","),
        (r"^[--9]+$", "-./9", ","),
        (r"^[^--9]$", ",", "."),
        (r"^[+--]+$", "+,-", "."),
        (r"^\D\W\S$", "é!x", "é! "),
        (r"^a.b$", "a-b", "a\rb"),
        (r"^a$", "a", "a\n"),
        (r"^[^]$", "\n", ""),
        (r"^[[a]+$", "[a", "]"),
        (r"^[[:alpha:]]+$", "abc", "a]"),
        (r"^[^[:digit:][:punct:]]$", "a", "]"),
        (r"^[:alpha:]$", ":", "b"),
        (r"^[a&&b]$", "&", "c"),
        (r"^{x}$", "{x}", "x"),
        (r"^a{2,3}$", "aa", "a"),
        (r"^\<\/\cJ\u00e9$", "</\né", "/"),
        (r"\bé", "aé", " é"),
        (r"^\p{Lu}\p{L}{1,255}$", "Éa", "éa"),
    ] {
        let validator = compile(&json!({"pattern": pattern})).unwrap();
        assert!(
            verdict(&validator, &json!(matching)),
            "{pattern} should match {matching:?}"
        );
        assert!(
            !verdict(&validator, &json!(other)),
            "{pattern} should not match {other:?}"
        );
    }
}

#[test]
fn refuses_what_it_cannot_enforce_and_says_where() {
    const LOOPS: &str = "at #: references and unions loop, or nest more than 32 deep, without reaching into the value";
    for (schema, reason) in [
        (
            json!({"properties": {"a": {"pattern": "(?!x)"}}}),
            "at #/properties/a: the pattern \"(?!x)\" cannot be enforced: look-around, including look-ahead and look-behind, is not supported",
        ),
        (
            json!({"items": {"$ref": "#/$defs/gone"}}),
            "at #/items: \"#/$defs/gone\" refers to nothing",
        ),
        (
            json!({"$ref": "other.json"}),
            "at #: \"other.json\" refers to another document; put its target under `$defs`",
        ),
        (
            json!({"$ref": "#name"}),
            "at #: \"#name\" refers to an anchor; use a pointer such as \"#/$defs/name\"",
        ),
        (
            json!({"$dynamicRef": "#a"}),
            "at #: `$dynamicRef` is not supported; use `$ref`",
        ),
        (json!({"$ref": "#"}), LOOPS),
        (
            json!({"type": "text"}),
            "at #: `type` must be a JSON type or a list of them",
        ),
        (
            json!({"minLength": -1}),
            "at #: `minLength` must be a count",
        ),
        (
            json!({"multipleOf": 0}),
            "at #: `multipleOf` must be above zero",
        ),
        (
            json!({"required": true}),
            "at #: `required` must be a list of names",
        ),
        (
            json!({"not": 3}),
            "at #/not: a schema must be an object or a boolean",
        ),
    ] {
        assert_eq!(compile(&schema).unwrap_err(), reason);
    }
}

fn logic_visits(schema: &Value, value: &Value) -> usize {
    let validator = compile(schema).unwrap();
    let mut checker = Checker::new(&validator);
    assert!(!checker.passes(Validator::ROOT, value));
    assert!(!verdict(&validator, value));
    checker.logic_visits
}

#[test]
fn nested_unions_take_a_linear_number_of_steps() {
    // Each branch walks all of `next` before it finds its own fault.
    let branch = |key| json!({"properties": {"next": {"$ref": "#"}}, "required": [key]});
    let schema = json!({"anyOf": [branch("a"), branch("b"), branch("c")]});
    let nested = (0..60).fold(json!({}), |next, _| json!({"next": next, "c": 1}));
    assert!(logic_visits(&schema, &nested) < 1000);
}

#[test]
fn references_that_fan_out_take_a_linear_number_of_steps() {
    let mut schema = json!({"$ref": "#/$defs/0", "$defs": {"15": false}});
    for level in 0..15 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        schema["$defs"][level.to_string()] = json!({"anyOf": [next, next, next, next, next, next]});
    }
    assert!(logic_visits(&schema, &json!(1)) < 1000);
}

#[test]
fn gives_up_rather_than_exhaust_the_stack() {
    let step = json!({"items": {"$ref": "#"}});
    let schema = (0..30).fold(step, |inner, _| json!({"allOf": [inner]}));
    let nested = (0..120).fold(json!([]), |inner, _| json!([inner]));
    // Giving up must not read as a failure that `not` turns into a pass.
    for schema in [
        schema.clone(),
        json!({"not": {"$ref": "#/$defs/a"}, "$defs": {"a": {"items": {"allOf": [{"allOf": [{"allOf": [{"$ref": "#/$defs/a"}]}]}]}}}}),
    ] {
        assert!(!verdict(&compile(&schema).unwrap(), &nested));
    }
}

#[test]
fn the_shortcut_for_scalars_never_passes_what_the_full_check_refuses() {
    const BIG: u64 = 1 << 53;
    let near = [BIG - 1, BIG, BIG + 1, BIG + 2, BIG + 3].map(Value::from);
    let floats = [0.0, -0.0, 0.5, 1.0, 1.0_f64.next_up(), BIG as f64, 1e300].map(Value::from);
    let numbers = [
        &near[..],
        &floats,
        &[json!(0), json!(1), json!(i64::MIN), json!(u64::MAX)],
    ]
    .concat();
    let keywords = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
    for (keyword, limit) in keywords
        .iter()
        .flat_map(|keyword| numbers.iter().map(move |limit| (keyword, limit)))
    {
        // `not: false` changes no verdict, and turns the shortcut off.
        let [quick, full] = [
            json!({*keyword: limit}),
            json!({*keyword: limit, "not": false}),
        ]
        .map(|schema| compile(&schema).unwrap());
        for number in &numbers {
            assert_eq!(
                verdict(&quick, number),
                verdict(&full, number),
                "{number} against {keyword} {limit}"
            );
        }
    }
    let two_or_three = compile(&json!({"minLength": 2, "maxLength": 3})).unwrap();
    let verdicts =
        ["😀", "ab", "😀a", "😀😀😀", "abcd"].map(|text| verdict(&two_or_three, &json!(text)));
    assert_eq!(verdicts, [false, true, true, true, false]);
}
