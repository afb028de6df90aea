"""A server written with the official SDK: on stdio, or given a revision on HTTP, printing its URL."""

import os
import socket
import sys
import time
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

CURRENT = "2026-07-28"

server = MCPServer("sdk", log_level="CRITICAL")
cancelled = anyio.Event()


class Point(BaseModel):
    x: int
    y: int


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: Annotated[int, Field(le=100)]) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="text.shout")
def shout(text: str) -> str:
    """Put text in capitals."""
    return text.upper()


@server.tool()
def mirror(points: list[Point]) -> list[Point]:
    """Swap each point's coordinates."""
    return [Point(x=point.y, y=point.x) for point in points]


@server.tool()
def picture() -> Image:
    """Return an image."""
    return Image(data=b"\x89PNG\r\n\x1a\n", format="png")


@server.tool()
def fail() -> None:
    """Fail."""
    raise ToolError("out of stock")


@server.tool()
async def count(to: int, ctx: Context) -> None:
    """Report each number."""
    for done in range(to):
        await ctx.report_progress(done, to)


@server.tool()
async def hang(ctx: Context) -> None:
    """Wait until cancelled."""
    try:
        await ctx.report_progress(0)
        await anyio.sleep_forever()
    finally:
        cancelled.set()


@server.tool()
async def await_cancellation() -> str:
    """Wait until `hang` has been cancelled."""
    await cancelled.wait()
    return "seen"


@server.tool()
async def grow(ctx: Context) -> None:
    """Add a tool, once the client has had time to start listening."""
    await anyio.sleep(0.2)
    server.add_tool(add, name="added")
    if ctx.protocol_version == CURRENT:
        await ctx.notify_tools_changed()
    else:
        await ctx.session.send_tool_list_changed()


def without_current_revision(app: ASGIApp) -> ASGIApp:
    async def older(scope: Scope, receive: Receive, send: Send) -> None:
        is_current = (b"mcp-protocol-version", CURRENT.encode()) in scope.get("headers", [])
        answer = PlainTextResponse("Unsupported protocol version", 400) if is_current else app
        await answer(scope, receive, send)

    return older


def serve_http(revision: str) -> None:
    app: ASGIApp = server.streamable_http_app()
    if revision != CURRENT:
        app = without_current_revision(app)
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])


if __name__ == "__main__":
    time.sleep(float(os.environ.get("START_DELAY_SECONDS", "0")))
    if len(sys.argv) > 1:
        serve_http(sys.argv[1])
    else:
        server.run()
