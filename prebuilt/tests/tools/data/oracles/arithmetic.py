"""Prints 10,000 expressions that Python evaluates within the limits, and those on the way that break one."""

import ast
import json
import random

rng = random.Random(1)


def literal() -> str:
    return rng.choice([
        str(rng.randint(0, 4)),
        str(rng.randint(0, 13)),
        f"{rng.randint(0, 10 ** rng.randint(1, 12)):_}",
        repr(round(rng.uniform(0, 100), rng.randint(0, 6))),
        f".{rng.randint(0, 999)}",
        f"{rng.randint(1, 99)}e{rng.randint(-9, 11)}",
    ])


def expression(depth: int) -> str:
    kind = rng.random()
    if depth == 0 or kind < 0.1:
        return literal()
    if kind < 0.25:
        return rng.choice("--+") + expression(depth - 1)
    if kind < 0.4:
        return f"({expression(depth - 1)})"
    operator = rng.choice(["+", "-", "*", "/", "//", "%", "**"])
    return rng.choice(["", " "]).join([expression(depth - 1), operator, expression(depth - 1)])


def check_limits(node: ast.expr) -> int | float:
    """Has Python evaluate each part in turn, and raises the tool's message at the first breach."""
    operands = [check_limits(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow) and abs(operands[1]) > 12:
        raise ValueError("power exponent is outside the allowed range")
    value = eval(compile(ast.Expression(node), "<case>", "eval"))
    if isinstance(value, complex) or abs(value) > 10**12:
        what = "numeric value" if isinstance(node, ast.Constant) else "result"
        raise ValueError(f"{what} is outside the allowed range")
    return value


def answer(text: str, precision: int | None) -> int | float | str:
    try:
        value = check_limits(ast.parse(text, mode="eval").body)
    except ZeroDivisionError:
        return "division by zero"
    except OverflowError:
        return "result is outside the allowed range"
    except ValueError as breach:
        return str(breach)
    return value if precision is None else round(value, precision)


within_limits = 0
while within_limits < 10_000:
    text, precision = expression(rng.randint(1, 4)), rng.choice([None, None, rng.randint(0, 12)])
    expected = answer(text, precision)
    within_limits += not isinstance(expected, str)
    print(json.dumps({"arguments": {"expression": text, "precision": precision}, "expected": expected}))
