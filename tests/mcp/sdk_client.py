"""Uses the test server through the official client. Usage: sdk_client.py REVISION TARGET_JSON"""

import base64
import json
import sys
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, ImageContent, TextContent, ToolListChangedNotification

CURRENT = "2026-07-28"


def text(result: CallToolResult) -> str:
    block = result.content[0]
    assert isinstance(block, TextContent), block
    return block.text


async def check_listing(client: Client) -> None:
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    add = tools["add"]
    assert add.annotations is not None and add.annotations.read_only_hint
    assert add.output_schema is not None and add.output_schema["required"] == ["sum"]
    assert client.instructions == "Add before you count."


async def check_calls(client: Client) -> None:
    assert (await client.call_tool("add", {"a": "2", "b": 3})).structured_content == {"sum": 5}

    refused = await client.call_tool("add", {"a": 2, "b": 101})
    assert refused.is_error and "must be at most 100" in text(refused), refused

    image = (await client.call_tool("test_image_content")).content[0]
    assert isinstance(image, ImageContent) and base64.b64decode(image.data).startswith(b"\x89PNG")

    try:
        await client.call_tool("no_such_tool")
    except MCPError as error:
        assert error.code == -32602, error
    else:
        raise AssertionError("an unknown tool gave a result")


async def check_progress(client: Client) -> None:
    heard: list[tuple[float, float | None, str | None]] = []

    async def record(progress: float, total: float | None, message: str | None) -> None:
        heard.append((progress, total, message))

    counted = await client.call_tool("count", {"to": 3}, progress_callback=record)
    assert text(counted) == "[0,1,2]"
    assert counted.structured_content == ([0, 1, 2] if client.protocol_version == CURRENT else None)
    assert heard == [(done, 3, "counting") for done in range(3)], heard


async def check_cancellation(client: Client) -> None:
    with anyio.CancelScope() as scope:

        async def cancel(progress: float, total: float | None, message: str | None) -> None:
            scope.cancel()

        await client.call_tool("hang", progress_callback=cancel)
    assert scope.cancelled_caught
    assert text(await client.call_tool("await_cancellations", {"count": 1})) == "seen"


async def check_list_change(client: Client, announced: anyio.Event) -> None:
    if client.protocol_version == CURRENT:
        async with client.listen(tools_list_changed=True) as changes:
            await client.call_tool("test_trigger_tool_change")
            await anext(aiter(changes))
    else:
        await client.call_tool("test_trigger_tool_change")
        await announced.wait()
    assert "added" in [tool.name for tool in (await client.list_tools()).tools]


def transport(target: dict[str, Any]) -> Any:
    if "url" not in target:
        return StdioServerParameters(**target)
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {target['token']}"}, trust_env=False, timeout=60)
    return streamable_http_client(target["url"], http_client=http)


async def main(revision: str, target: dict[str, Any]) -> None:
    announced = anyio.Event()

    async def notice(message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            announced.set()

    mode = "auto" if revision == CURRENT else "legacy"
    with anyio.fail_after(60):
        async with Client(transport(target), mode=mode, message_handler=notice) as client:
            assert client.protocol_version == revision, client.protocol_version
            await check_listing(client)
            await check_calls(client)
            await check_progress(client)
            await check_cancellation(client)
            await check_list_change(client, announced)


if __name__ == "__main__":
    anyio.run(main, sys.argv[1], json.loads(sys.argv[2]))
