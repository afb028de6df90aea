"""Judges request bodies with the official SDKs' offline checks.

Reads a JSON list of {"dialect", "body"} from stdin, and prints a list that holds each one's
complaint, or null. None of these checks proves that a provider accepts a request.
"""

import copy
import json
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import anthropic
import botocore.eventstream
import botocore.session
import botocore.validate
import ollama
import pydantic
from anthropic.types import MessageParam, ToolParam
from google.genai import types as genai
from mcp_types import _v2025_11_25, _v2026_07_28
from openai.lib._pydantic import _ensure_strict_json_schema
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessageParam
from openai.types.responses import FunctionToolParam, ResponseInputItemParam, ToolSearchToolParam

Json = dict[str, Any]
adapter = cache(pydantic.TypeAdapter)


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def exhaust(value: object) -> None:
    """Pydantic checks an `Iterable` field only as it is iterated."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, Iterator)):
        for item in value:
            exhaust(item)


def validate(kind: Any, values: list[Json]) -> None:
    for value in values:
        exhaust(adapter(kind).validate_python(value, extra="forbid"))


def require_strict(functions: list[Json]) -> None:
    for function in functions:
        if function["strict"]:
            schema = copy.deepcopy(function["parameters"])
            rewritten = _ensure_strict_json_schema(schema, path=(), root=schema)
            require(rewritten == function["parameters"], f"the SDK rewrites {function['name']}")


def chat(body: Json) -> None:
    validate(ChatCompletionMessageParam, body["messages"])
    validate(ChatCompletionFunctionToolParam, body.get("tools", []))
    require_strict([tool["function"] for tool in body.get("tools", [])])


def responses(body: Json) -> None:
    validate(ResponseInputItemParam, body["input"])
    validate(FunctionToolParam | ToolSearchToolParam, body["tools"])
    loaded = [tool for item in body["input"] for tool in item.get("tools", [])]
    require_strict([tool for tool in body["tools"] + loaded if tool["type"] == "function"])


def without_what_anthropic_allows(schema: Json) -> Json:
    """The SDK's rewriter also removes three things that the API documents as legal."""
    legal = {"pattern", "default"} | ({"type"} if "enum" in schema else set())
    rest = {keyword: value for keyword, value in schema.items() if keyword not in legal}
    if "properties" in rest:
        rest["properties"] = {
            name: without_what_anthropic_allows(inner) for name, inner in rest["properties"].items()
        }
    if "items" in rest:
        rest["items"] = without_what_anthropic_allows(rest["items"])
    if "anyOf" in rest:
        rest["anyOf"] = [without_what_anthropic_allows(branch) for branch in rest["anyOf"]]
    return rest


def messages(body: Json) -> None:
    validate(MessageParam, body["messages"])
    validate(ToolParam, body["tools"])
    for tool in body["tools"]:
        if tool.get("strict"):
            schema = without_what_anthropic_allows(tool["input_schema"])
            require(anthropic.transform_schema(schema) == schema, f"the SDK rewrites {tool['name']}")


def gemini(body: Json) -> None:
    with warnings.catch_warnings():
        # An unknown `type` is only a warning.
        warnings.simplefilter("error", UserWarning)
        for content in [body["systemInstruction"], *body["contents"]]:
            genai.Content.model_validate_json(json.dumps(content))
        for tool in body["tools"]:
            genai.Tool.model_validate(tool)


def check_metadata(value: Any, shape: Any) -> None:
    """Patterns, maximum lengths and enums, which botocore knows but does not check."""
    if shape.type_name == "structure" and not shape.is_document_type:
        for name, member in value.items():
            check_metadata(member, shape.members[name])
    elif shape.type_name == "list":
        for item in value:
            check_metadata(item, shape.member)
    elif shape.type_name == "string":
        rules = shape.metadata
        require(value in rules.get("enum", [value]), f"{value!r} is no {shape.name}")
        require(len(value) <= rules.get("max", len(value)), f"{shape.name} is too long")
        require(re.fullmatch(rules.get("pattern", "(?s).*"), value), f"{value!r} is no {shape.name}")


@cache
def converse_shape() -> Any:
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    return service.operation_model("Converse").input_shape


def bedrock(body: Json) -> None:
    report = botocore.validate.ParamValidator().validate({"modelId": "m", **body}, converse_shape())
    require(not report.has_errors(), report.generate_report())
    check_metadata(body, converse_shape())


def aws_event_stream(body: Json) -> None:
    """Confirms that the frames which the Rust tests write are what AWS's own decoder reads."""
    frames = botocore.eventstream.EventStreamBuffer()
    frames.add_data(bytes(body["bytes"]))
    events = [{frame.headers[":event-type"]: json.loads(frame.payload)} for frame in frames]
    require(events == body["events"], "the frames hold other events")


def ollama_chat(body: Json) -> None:
    """The client's models ignore what they do not know, so this checks only the types of fields."""
    for tool in body["tools"]:
        ollama.Tool.model_validate(tool)
    for message in body["messages"]:
        images = [ollama.Image(value=image) for image in message.get("images", [])]
        ollama.Message.model_validate({**message, "images": images}).model_dump()


def mcp(body: Json) -> None:
    for revision in (_v2025_11_25, _v2026_07_28):
        for tool in body["tools"]:
            revision.Tool.model_validate(tool)
        for response in body["responses"]:
            revision.CallToolResult.model_validate(response["result"])


ORACLES: dict[str, Callable[[Json], None]] = {
    "openai": chat,
    "openai-strict": chat,
    "llama-cpp": chat,
    "xml": chat,
    "openai-responses": responses,
    "openai-responses-strict": responses,
    "anthropic": messages,
    "anthropic-strict": messages,
    "gemini": gemini,
    "gemini-openapi": gemini,
    "bedrock": bedrock,
    "aws-event-stream": aws_event_stream,
    "ollama": ollama_chat,
    "mcp": mcp,
}


def complaint(case: Json) -> str | None:
    try:
        ORACLES[case["dialect"]](case["body"])
    except (ValueError, UserWarning, botocore.eventstream.ParserError) as error:
        return str(error)[:2000]
    return None


if __name__ == "__main__":
    json.dump([complaint(case) for case in json.load(sys.stdin.buffer)], sys.stdout)
