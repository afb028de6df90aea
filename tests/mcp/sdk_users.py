"""Two users of the mounted desk, through the official client. Usage: sdk_users.py REVISION URL"""

import sys

import anyio
import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

REVISION, URL = sys.argv[1:]
replies = []


async def reply(context, params):
    return replies.pop(0)


def connect(token):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60)
    mode = "auto" if REVISION == "2026-07-28" else "legacy"
    return Client(streamable_http_client(URL, http_client=http), mode=mode, elicitation_callback=reply)


async def text(client, tool, *answers):
    replies.extend(answers)
    result = await client.call_tool(tool)
    assert not replies, result
    return result.content[0].text if result.content else ""


def accept(value):
    return ElicitResult(action="accept", content={"value": value})


async def main():
    with anyio.fail_after(60):
        async with connect("a") as a, connect("b.admin") as b:
            assert a.protocol_version == REVISION, a.protocol_version
            for client, name, has_audit in [(a, "a as staff", False), (b, "b as admin", True)]:
                assert await text(client, "whoami") == name
                assert ("audit" in [tool.name for tool in (await client.list_tools()).tools]) == has_audit
            await text(b, "audit")
            try:
                await a.call_tool("audit")
            except MCPError as error:
                assert error.code == -32602, error
            else:
                raise AssertionError("a hidden tool ran")

            for tool in ["book", "look"]:
                assert await text(a, tool, accept(4), accept(True)) == "4 true 0"
                assert "declined" in await text(a, tool, ElicitResult(action="decline"))
                assert "cancelled" in await text(a, tool, accept(4), ElicitResult(action="cancel"))

            await text(a, "read_mail")
            assert await text(b, "send_mail") == "sent"
            assert "declined" in await text(a, "send_mail", ElicitResult(action="decline"))
            assert await text(a, "send_mail", ElicitResult(action="accept", content={})) == "sent"


anyio.run(main)
