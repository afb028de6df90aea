use proptest::prelude::*;
use serde_json::json;

use super::random_concatenation;
use crate::support::{Reply, call, seeded};

fn exact(expression: &str) -> Reply {
    call("safe_calculator", json!({"expression": expression}))
}

fn formula(expression: &str) -> Reply {
    call("calculator", json!({"expression": expression}))
}

/// Compares text, since `2` and `2.0` must differ.
#[track_caller]
fn assert_result(reply: Reply, expected: &str) {
    assert_eq!(reply.text(), format!(r#"{{"result":{expected}}}"#));
}

#[test]
fn safe_calculator_follows_python() {
    #[rustfmt::skip]
    let cases = [
        ("(10 + 5) * 2", "30"), ("4/2", "2.0"), ("-2**2", "-4"), ("2**-1", "0.5"), ("2**3**2", "512"),
        ("-7//2", "-4"), ("-7%3", "2"), ("7%-3", "-2"), ("1//0.1", "9.0"), ("-7.5%2", "0.5"), ("2+3*4", "14"),
        (".5", "0.5"), ("1e3", "1000.0"), ("1_000", "1000"), ("2.", "2.0"), ("+-+1", "-1"), ("0**0", "1"),
        ("10**12", "1000000000000"), ("-999999999999-1", "-1000000000000"), (" 1 +\n1 ", "2"), ("1-2-3", "-4"),
    ];
    cases
        .into_iter()
        .for_each(|(expression, result)| assert_result(exact(expression), result));
}

#[test]
fn precision_rounds_floats_only_with_exact_ties_to_even() {
    #[rustfmt::skip]
    let cases = [
        ("2/3", 2, "0.67"), ("2.5", 0, "2.0"), ("3.5", 0, "4.0"), ("0.125", 2, "0.12"), ("2.675", 2, "2.67"),
        ("15", 0, "15"), ("2/3", -3, "1.0"), ("1/3", 99, "0.333333333333"),
    ];
    for (expression, precision, result) in cases {
        assert_result(
            call(
                "safe_calculator",
                json!({"expression": expression, "precision": precision}),
            ),
            result,
        );
    }
}

#[test]
fn safe_calculator_names_each_fault() {
    for (cause, expressions) in [
        ("expression is required", &["", " "][..]),
        (
            "numeric value is outside the allowed range",
            &["1000000000001", "1e13", "1e999", &"9".repeat(99)],
        ),
        (
            "power exponent is outside the allowed range",
            &["1**13", "2**-12.5", "9**9**9"],
        ),
        (
            "result is outside the allowed range",
            &[
                "10**12+1",
                "10**12*10/100",
                "(-8)**0.5",
                "1e-300**-12",
                "999999**12",
            ],
        ),
        ("division by zero", &["1/0", "1//0", "1%0.0", "0**-1"]),
        ("unsupported expression element: name", &["x+1", "True"]),
        (
            "unsupported expression element: call",
            &["sqrt(4)", "open('a')"],
        ),
        (
            "unsupported expression element: comparison",
            &["1<2", "1==1"],
        ),
        ("unsupported expression element: bitwise operator", &["2^3"]),
        ("unsupported expression element: comma", &["1,000"]),
        (
            "invalid syntax",
            &[
                "1+", "(1", "1)", "1 2", "1__0", "1_", "007", "1.2.3", "2×3", "()", ".",
            ],
        ),
    ] {
        expressions
            .iter()
            .for_each(|expression| assert_eq!(exact(expression).error(), cause, "{expression}"));
    }
    assert_result(exact(&format!("{:500}", 1)), "1");
}

#[test]
fn calculator_has_its_own_precedence_functions_and_logic() {
    #[rustfmt::skip]
    let cases = [
        ("3 + 4 * 2", "11"), ("7 / 2", "3.5"), ("2^3**2", "512"), ("-2^2", "-4"), ("2^-1", "0.5"), ("-7 % 3", "-1"),
        ("7 % -3", "1"), ("-0", "0"), ("10^15", "1000000000000000"), ("pi", "3.141592653589793"),
        ("e", "2.718281828459045"), ("1 + 1 == 2", "true"), ("1 != 1", "false"), ("1 <= 1 && 2 >= 3", "false"),
        ("true || false && false", "true"), ("!(1 > 2)", "true"), ("(1 < 2) == true", "true"),
        ("false && 1/0 > 0", "false"), ("abs(-2)", "2"), ("ceil(1.2)", "2"), ("floor(-1.2)", "-2"),
        ("round(2.5)", "3"), ("round(-2.5)", "-2"), ("round(0.49999999999999994)", "0"), ("sqrt(16)", "4"),
        ("exp(0)", "1"), ("ln(e)", "1"), ("log10(1000)", "3"), ("sin(pi/2)", "1"), ("cos(pi)", "-1"),
        ("round(tan(pi/4)*1e6)", "1000000"), ("min(3)", "3"), ("min(3, 1, 2)", "1"), ("max(3, 1+4, 2)", "5"),
    ];
    cases
        .into_iter()
        .for_each(|(expression, result)| assert_result(formula(expression), result));
}

#[test]
fn variables_shadow_the_constants() {
    let variables = json!({"_rate2": 0.5, "pi": 3, "true": 4});
    assert_result(
        call(
            "calculator",
            json!({"expression": "_rate2 * pi + true", "variables": variables}),
        ),
        "5.5",
    );
}

#[test]
fn calculator_names_each_fault() {
    for (expression, cause) in [
        ("1 $ 2", r#"unexpected character "$""#),
        ("1 = 2", r#"unexpected character "=""#),
        ("1 2", r#"unexpected token "2""#),
        ("* 2", r#"unexpected token "*""#),
        ("1 +", "unexpected end of expression"),
        (" ", "unexpected end of expression"),
        ("(1 + 2", r#"expected ")""#),
        ("max(1 2)", r#"expected ")""#),
        ("1.2.3", r#"invalid number "1.2.3""#),
    ] {
        assert_eq!(
            formula(expression).error(),
            format!("Invalid expression: {cause}")
        );
    }
    for (expression, cause) in [
        ("x", r#"unknown variable "x""#),
        ("log(1)", r#"unknown function "log""#),
        ("sqrt(1, 2)", "sqrt() expects 1 argument(s)"),
        ("abs()", "abs() expects 1 argument(s)"),
        ("max()", "max() expects at least one argument"),
        ("1 < 2 < 3", "expected a numeric operand"),
        ("true + 1", "expected a numeric operand"),
        ("true == 1", "expected a numeric operand"),
        ("1 && true", "expected a boolean operand"),
        ("!0", "expected a boolean operand"),
    ] {
        assert_eq!(
            formula(expression).error(),
            format!("Expression evaluation failed: {cause}")
        );
    }
    for expression in ["1/0", "sqrt(-1)", "1/(1/0)", "1e999 > 1", "min(1, ln(0))"] {
        assert_eq!(
            formula(expression).error(),
            "Expression evaluated to a non-finite number"
        );
    }
    formula("").assert_invalid("expression");
    formula(&format!("{:501}", 1)).assert_invalid("expression");
}

#[test]
fn the_deepest_expressions_fit_on_the_stack() {
    let nested = "(".repeat(249) + "1" + &")".repeat(249);
    for calculate in [exact, formula] {
        assert_result(calculate(&nested), "1");
        assert_result(calculate(&("-".repeat(499) + "1")), "-1");
        assert_result(calculate(&("1**".repeat(166) + "1")), "1");
        calculate(&"(".repeat(500)).failure();
    }
}

const PIECES: &[&str] = &[
    "0", "1", "12", "1e12", ".", "_", "e", "-", "+", "*", "**", "/", "//", "%", "^", "(", ")", "(",
    ")", ",", " ", "<", "==", "&&", "!", "max(", "pi", "é", "\u{0}",
];

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_expression_makes_either_panic(expression in random_concatenation(PIECES, 14)) {
        exact(&expression).assert_answered();
        formula(&expression).assert_answered();
    }
}
