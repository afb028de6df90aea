"""Runs each line of JSON that comes on the standard input as code, and answers on that socket."""

from __future__ import annotations

import sys

# A json.py or token.py in the working directory must not be taken for the library's.
search_path = sys.path[:]
sys.path[:] = [entry for entry in search_path if entry]
import ast
import json
import linecache
import os
import signal
import traceback
import types

sys.path[:] = search_path

# Of each end of a text. The host keeps no more, whatever its options are.
MAX_CHARS = 500_000
is_executing = False


def interrupt(_signal: int, _frame: types.FrameType | None) -> None:
    if is_executing:
        raise KeyboardInterrupt


def evaluate(code: str, name: str, variables: dict[str, object]) -> str | None:
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)
    module = compile(code, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, name, "exec", dont_inherit=True), variables)
    if last is None:
        return None
    value = eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), variables)
    return None if value is None else repr(value)


def explain(error: BaseException) -> str:
    report = traceback.TracebackException(type(error), error, error.__traceback__)
    report.stack[:] = [frame for frame in report.stack if frame.filename != "<string>"]
    return "".join(report.format())


def both_ends(text: str) -> dict[str, str | int]:
    left_out = max(len(text) - 2 * MAX_CHARS, 0)
    kept = text[:MAX_CHARS] + text[MAX_CHARS + left_out :]
    return {"kept": kept.encode("utf-8", "backslashreplace").decode(), "left_out": left_out}


def serve() -> None:
    global is_executing
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(0), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    loads, dumps, process_id = json.loads, json.dumps, os.getpid()
    # Pickle finds a class by the name of its module.
    driver = sys.modules["__main__"]
    main = sys.modules["__main__"] = types.ModuleType(driver.__name__)
    signal.signal(signal.SIGINT, interrupt)
    result: str | None = None
    failure, number = "", 0
    while os.getpid() == process_id:
        answer = {
            "result": None if result is None else both_ends(result),
            "traceback": both_ends(failure) if failure else None,
        }
        answers.write(dumps(answer).encode() + b"\0")
        answers.flush()
        line = requests.readline()
        if not line:
            break
        result, failure, number = None, "", number + 1
        try:
            try:
                is_executing = True
                result = evaluate(loads(line), f"<code {number}>", vars(main))
            finally:
                is_executing = False
        except BaseException as error:
            failure = explain(error)
    # This also ends a child that the code forked.
    os._exit(0)


serve()
