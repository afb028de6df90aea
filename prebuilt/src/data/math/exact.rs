//! `safe_calculator`: Python's arithmetic, within fixed bounds.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolError, tool};

use super::syntax::{self, Expr, Grammar, Kind, MAX_CHARS, Token};

const MAX_MAGNITUDE: f64 = 1e12;
const MAX_EXPONENT: f64 = 12.0;
const BOUNDS: &str =
    "Every value must be a real number from -10**12 to 10**12, and an exponent from -12 to 12.";

#[derive(Serialize, JsonSchema)]
pub(in crate::data) struct Calculation {
    #[schemars(with = "f64")]
    result: Value,
}

/// Evaluate plain arithmetic as Python does, with exact integers, for values up to 10**12.
/// For functions, variables, comparisons or larger values, use calculator.
#[tool(
    tags = ["math", "calculator"],
    capabilities = ["calculate"],
    read_only,
    idempotent,
    inline,
    sandbox_execution = false,
    timeout_ms = 5000,
    overridable
)]
pub(in crate::data) fn safe_calculator(
    /// Numbers, parentheses and + - * / // % **. Exponents go up to 12.
    #[arg(max_len = MAX_CHARS)]
    expression: &str,
    /// Decimal places to round a result that is not an integer to.
    #[arg(min = 0, max = 12, clamp)]
    precision: Option<usize>,
) -> Result<Calculation, ToolError> {
    if expression.trim().is_empty() {
        return Err(
            ToolError::new("expression is required").with_hint("Send one such as (10 + 5) * 2.")
        );
    }
    let tokens = syntax::tokenize(expression);
    refuse_unsupported(&tokens)?;
    let expr = syntax::parse::<Python>(tokens).map_err(|error| {
        ToolError::new("invalid syntax").with_hint(format!("Fix this: {error}."))
    })?;
    let result = match (evaluate(&expr)?, precision) {
        (Value::Float(float), Some(places)) => Value::Float(round(float, places)),
        (value, _) => value,
    };
    Ok(Calculation { result })
}

/// Names the first thing that would be valid in Python but is not arithmetic.
fn refuse_unsupported(tokens: &[Token<'_>]) -> Result<(), ToolError> {
    for (index, token) in tokens.iter().enumerate() {
        let is_called = tokens.get(index + 1).is_some_and(|next| next.text == "(");
        let (kind, hint) = match (token.kind, token.text) {
            (Kind::Name, _) if is_called => (
                "call",
                "Use calculator for functions, or ** 0.5 for a root.",
            ),
            (Kind::Name, _) => ("name", "Write the number in its place."),
            (_, "==" | "!=" | "<" | "<=" | ">" | ">=") => {
                ("comparison", "Use calculator to compare.")
            }
            (_, "^" | "&" | "|" | "~" | "<<" | ">>") => {
                ("bitwise operator", "For a power, write **.")
            }
            (_, ",") => (
                "comma",
                "Write 1000 for a thousand, and 1.5 for one and a half.",
            ),
            (_, "'" | "\"") => ("string", "Leave the quotes out."),
            (_, "[" | "{") => ("collection", "Group with round parentheses."),
            _ => continue,
        };
        return Err(unsupported(kind, hint));
    }
    Ok(())
}

fn unsupported(kind: &str, hint: &str) -> ToolError {
    ToolError::new(format!("unsupported expression element: {kind}")).with_hint(hint)
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Value {
    Integer(i64),
    Float(f64),
}

impl Value {
    /// Exact for every integer within the bounds.
    fn as_float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    fn is_within_bounds(&self) -> bool {
        self.as_float().abs() <= MAX_MAGNITUDE
    }
}

#[derive(Clone, Copy)]
enum Sign {
    Plus,
    Minus,
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

struct Python;

impl Grammar for Python {
    type Literal = Value;
    type Prefix = Sign;
    type Infix = Operator;

    const PREFIX: &[(&str, Sign)] = &[("+", Sign::Plus), ("-", Sign::Minus)];
    const LEVELS: &[&[(&str, Operator)]] = &[
        &[("+", Operator::Add), ("-", Operator::Subtract)],
        &[
            ("*", Operator::Multiply),
            ("/", Operator::Divide),
            ("//", Operator::FloorDivide),
            ("%", Operator::Modulo),
        ],
    ];
    const POWER: &[(&str, Operator)] = &[("**", Operator::Power)];

    fn literal(text: &str) -> Option<Value> {
        let digits = syntax::literal_digits(text)?;
        if digits.contains(['.', 'e', 'E']) {
            return digits.parse().ok().map(Value::Float);
        }
        // An integer too long to parse is out of bounds in any case.
        let integer = digits.parse().unwrap_or(i64::MAX);
        // `010` is eight in some languages and ten in others, so Python refuses it.
        (integer == 0 || !digits.starts_with('0')).then_some(Value::Integer(integer))
    }
}

fn evaluate(expr: &Expr<'_, Python>) -> Result<Value, ToolError> {
    match expr {
        Expr::Literal(value) if value.is_within_bounds() => Ok(*value),
        Expr::Literal(_) => {
            Err(ToolError::new("numeric value is outside the allowed range").with_hint(BOUNDS))
        }
        Expr::Name(_) | Expr::Call(..) => {
            Err(unsupported("name", "Write the number in its place."))
        }
        Expr::Prefix(sign, operand) => Ok(match (sign, evaluate(operand)?) {
            (Sign::Plus, value) => value,
            (Sign::Minus, Value::Integer(integer)) => Value::Integer(-integer),
            (Sign::Minus, Value::Float(float)) => Value::Float(-float),
        }),
        Expr::Infix(operator, left, right) => apply(*operator, evaluate(left)?, evaluate(right)?),
    }
}

fn apply(operator: Operator, left: Value, right: Value) -> Result<Value, ToolError> {
    let x = left.as_float();
    let y = right.as_float();
    if operator == Operator::Power && y.abs() > MAX_EXPONENT {
        return Err(
            ToolError::new("power exponent is outside the allowed range").with_hint(BOUNDS),
        );
    }
    let divides_by_zero = match operator {
        Operator::Divide | Operator::FloorDivide | Operator::Modulo => y == 0.0,
        Operator::Power => x == 0.0 && y < 0.0,
        Operator::Add | Operator::Subtract | Operator::Multiply => false,
    };
    if divides_by_zero {
        return Err(ToolError::new("division by zero"));
    }

    // Floats hold every integer up to 2^53 exactly, so within the bounds nothing is lost.
    let float = match operator {
        Operator::Add => x + y,
        Operator::Subtract => x - y,
        Operator::Multiply => x * y,
        Operator::Divide => x / y,
        Operator::FloorDivide => floor_divide(x, y).0,
        Operator::Modulo => floor_divide(x, y).1,
        Operator::Power => x.powf(y),
    };
    let value = match (operator, left, right) {
        (Operator::Divide, ..) => Value::Float(float),
        (Operator::Power, Value::Integer(base), Value::Integer(exponent)) => {
            u32::try_from(exponent).map_or(Value::Float(float), |exponent| {
                Value::Integer(base.saturating_pow(exponent))
            })
        }
        (_, Value::Integer(_), Value::Integer(_)) => Value::Integer(float as i64),
        _ => Value::Float(float),
    };
    Some(value)
        .filter(Value::is_within_bounds)
        .ok_or_else(|| ToolError::new("result is outside the allowed range").with_hint(BOUNDS))
}

/// The quotient rounded down, and the remainder with the divisor's sign.
///
/// Flooring `x / y` would be wrong where that division rounds up to a whole number, as `1 / 0.1`
/// does, so the quotient comes from the remainder, which is exact.
fn floor_divide(x: f64, y: f64) -> (f64, f64) {
    let truncated = x % y;
    let quotient = ((x - truncated) / y).round();
    let (quotient, remainder) = if truncated != 0.0 && (truncated < 0.0) != (y < 0.0) {
        (quotient - 1.0, truncated + y)
    } else {
        (quotient, truncated)
    };
    (quotient.copysign(x / y), remainder.copysign(y))
}

/// Formatting rounds the exact binary value, ties to even; scaling by a power of ten would not.
fn round(float: f64, places: usize) -> f64 {
    format!("{float:.places$}").parse().unwrap_or(float)
}
