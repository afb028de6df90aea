//! `calculator`: floating-point formulas with functions, variables and logic.

use std::collections::BTreeMap;
use std::f64::consts::{E, PI};

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolError, tool};

use super::Number;
use super::syntax::{self, Expr, Grammar};

#[derive(Serialize, JsonSchema)]
pub(in crate::data) struct Evaluation {
    result: Value,
}

/// Evaluate a floating-point formula with functions, variables, comparisons and logic.
/// For exact integer arithmetic or rounding to decimal places, use safe_calculator.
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
pub(in crate::data) fn calculator(
    /// Operators: + - * / % ^ == != < <= > >= && || !. Constants: pi, e, true, false.
    /// Functions: abs ceil floor round sqrt exp ln log10 sin cos tan (radians) of one argument,
    /// and min, max of any number.
    #[arg(min_len = 1, max_len = 500)]
    expression: &str,
    /// Values of the names that the expression uses.
    variables: Option<BTreeMap<String, f64>>,
) -> Result<Evaluation, ToolError> {
    let expr = syntax::parse::<Formula>(syntax::tokenize(expression))
        .map_err(|error| ToolError::new(format!("Invalid expression: {error}")))?;
    Ok(Evaluation {
        result: Scope(variables.unwrap_or_default()).evaluate(&expr)?,
    })
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(untagged)]
enum Value {
    Number(Number),
    Boolean(bool),
}

impl Value {
    fn finite(number: f64) -> Result<Self, ToolError> {
        if !number.is_finite() {
            let hint = "Look for a division by zero, an overflow, or a root or logarithm of a negative number.";
            return Err(
                ToolError::new("Expression evaluated to a non-finite number").with_hint(hint),
            );
        }
        Ok(Self::Number(Number(number)))
    }

    fn number(self) -> Result<f64, ToolError> {
        match self {
            Self::Number(Number(number)) => Ok(number),
            Self::Boolean(_) => Err(failed(
                "expected a numeric operand",
                "Write a < b && b < c, not a < b < c.",
            )),
        }
    }

    fn boolean(self) -> Result<bool, ToolError> {
        match self {
            Self::Boolean(boolean) => Ok(boolean),
            Self::Number(_) => Err(failed(
                "expected a boolean operand",
                "Compare the number, as in x != 0.",
            )),
        }
    }
}

fn failed(reason: &str, hint: &str) -> ToolError {
    ToolError::new(format!("Expression evaluation failed: {reason}")).with_hint(hint)
}

#[derive(Clone, Copy)]
enum Prefix {
    Plus,
    Minus,
    Not,
}

#[derive(Clone, Copy)]
enum Infix {
    /// `&&` and `||`, which short-circuit when the left side has this value.
    Logic {
        settled_by: bool,
    },
    Equality {
        negated: bool,
    },
    Order(fn(&f64, &f64) -> bool),
    Arithmetic(fn(f64, f64) -> f64),
}

struct Formula;

impl Grammar for Formula {
    type Literal = f64;
    type Prefix = Prefix;
    type Infix = Infix;

    const PREFIX: &[(&str, Prefix)] = &[
        ("+", Prefix::Plus),
        ("-", Prefix::Minus),
        ("!", Prefix::Not),
    ];
    const LEVELS: &[&[(&str, Infix)]] = &[
        &[("||", Infix::Logic { settled_by: true })],
        &[("&&", Infix::Logic { settled_by: false })],
        &[
            ("==", Infix::Equality { negated: false }),
            ("!=", Infix::Equality { negated: true }),
            ("<", Infix::Order(f64::lt)),
            ("<=", Infix::Order(f64::le)),
            (">", Infix::Order(f64::gt)),
            (">=", Infix::Order(f64::ge)),
        ],
        &[
            ("+", Infix::Arithmetic(|x, y| x + y)),
            ("-", Infix::Arithmetic(|x, y| x - y)),
        ],
        &[
            ("*", Infix::Arithmetic(|x, y| x * y)),
            ("/", Infix::Arithmetic(|x, y| x / y)),
            ("%", Infix::Arithmetic(|x, y| x % y)),
        ],
    ];
    const POWER: &[(&str, Infix)] = &[
        ("**", Infix::Arithmetic(f64::powf)),
        ("^", Infix::Arithmetic(f64::powf)),
    ];

    fn literal(text: &str) -> Option<f64> {
        syntax::literal_digits(text)?.parse().ok()
    }
}

struct Scope(BTreeMap<String, f64>);

impl Scope {
    fn evaluate(&self, expr: &Expr<'_, Formula>) -> Result<Value, ToolError> {
        match expr {
            Expr::Literal(number) => Value::finite(*number),
            Expr::Name(name) => self.look_up(name),
            Expr::Call(name, arguments) => self.call(name, arguments),
            Expr::Prefix(prefix, operand) => match (prefix, self.evaluate(operand)?) {
                (Prefix::Plus, value) => Value::finite(value.number()?),
                (Prefix::Minus, value) => Value::finite(-value.number()?),
                (Prefix::Not, value) => Ok(Value::Boolean(!value.boolean()?)),
            },
            Expr::Infix(operator, left, right) => {
                self.apply(*operator, self.evaluate(left)?, right)
            }
        }
    }

    fn apply(
        &self,
        operator: Infix,
        left: Value,
        right: &Expr<'_, Formula>,
    ) -> Result<Value, ToolError> {
        let right = || self.evaluate(right);
        Ok(Value::Boolean(match operator {
            Infix::Logic { settled_by } if left.boolean()? == settled_by => settled_by,
            Infix::Logic { .. } => right()?.boolean()?,
            Infix::Equality { negated } => match (left, right()?) {
                (Value::Boolean(a), Value::Boolean(b)) => (a == b) != negated,
                (a, b) => (a.number()? == b.number()?) != negated,
            },
            Infix::Order(holds) => holds(&left.number()?, &right()?.number()?),
            Infix::Arithmetic(compute) => {
                return Value::finite(compute(left.number()?, right()?.number()?));
            }
        }))
    }

    fn look_up(&self, name: &str) -> Result<Value, ToolError> {
        match (self.0.get(name), name) {
            (Some(number), _) => Value::finite(*number),
            (None, "pi") => Value::finite(PI),
            (None, "e") => Value::finite(E),
            (None, "true" | "false") => Ok(Value::Boolean(name == "true")),
            _ => Err(failed(
                &format!("unknown variable \"{name}\""),
                "Give its value in variables.",
            )),
        }
    }

    fn call(&self, name: &str, arguments: &[Expr<'_, Formula>]) -> Result<Value, ToolError> {
        let function: fn(f64) -> f64 = match name {
            "min" => return self.extreme(name, arguments, f64::min),
            "max" => return self.extreme(name, arguments, f64::max),
            "abs" => f64::abs,
            "ceil" => f64::ceil,
            "floor" => f64::floor,
            "round" => round_half_up,
            "sqrt" => f64::sqrt,
            "exp" => f64::exp,
            "ln" => f64::ln,
            "log10" => f64::log10,
            "sin" => f64::sin,
            "cos" => f64::cos,
            "tan" => f64::tan,
            _ => {
                let hint =
                    "The functions are abs ceil floor round sqrt exp ln log10 sin cos tan min max.";
                return Err(failed(&format!("unknown function \"{name}\""), hint));
            }
        };
        let [argument] = arguments else {
            let hint = match name {
                "round" => "For two decimal places, write round(x * 100) / 100.",
                _ => "Give exactly one.",
            };
            return Err(failed(&format!("{name}() expects 1 argument(s)"), hint));
        };
        Value::finite(function(self.evaluate(argument)?.number()?))
    }

    fn extreme(
        &self,
        name: &str,
        arguments: &[Expr<'_, Formula>],
        pick: fn(f64, f64) -> f64,
    ) -> Result<Value, ToolError> {
        let numbers = arguments
            .iter()
            .map(|argument| self.evaluate(argument)?.number());
        let extreme = numbers
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .reduce(pick);
        Value::finite(extreme.ok_or_else(|| {
            failed(
                &format!("{name}() expects at least one argument"),
                "Separate them with commas.",
            )
        })?)
    }
}

/// `(x + 0.5).floor()` would round the number just below one half up.
fn round_half_up(x: f64) -> f64 {
    if x - x.floor() >= 0.5 {
        x.ceil()
    } else {
        x.floor()
    }
}
