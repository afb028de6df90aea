"""Resources and prompts through the official client. Usage: sdk_resources.py REVISION TARGET"""

import base64
import json
import sys

import anyio
from mcp import Client, MCPError
from mcp.types import (
    PromptReference,
    ResourceTemplateReference,
    ResourceUpdatedNotification,
)
from sdk_client import CURRENT, transport

REVISION, TARGET = sys.argv[1], json.loads(sys.argv[2])
ORDER = "shop://orders/{id}{?currency}"
WATCHED = "shop://orders/7"


async def check_resources(client):
    listed = [resource.uri for resource in (await client.list_resources()).resources]
    assert {WATCHED, "test://static-text"} <= set(listed), listed
    assert ORDER in [it.uri_template for it in (await client.list_resource_templates()).resource_templates]
    [order] = (await client.read_resource("shop://orders/7?currency=gbp")).contents
    assert (order.mime_type, json.loads(order.text)) == ("application/json", {"id": 7, "currency": "gbp"})
    [image] = (await client.read_resource("test://static-binary")).contents
    assert base64.b64decode(image.blob).startswith(b"\x89PNG")
    try:
        await client.read_resource("shop://orders/9")
    except MCPError as error:
        assert error.code == (-32602 if REVISION == CURRENT else -32002), error
    else:
        raise AssertionError("a missing order was read")


async def check_prompts(client):
    assert "trip" in [prompt.name for prompt in (await client.list_prompts()).prompts]
    messages = (await client.get_prompt("trip", {"city": "Porto", "country": "PT", "days": "3"})).messages
    assert [(it.role, it.content.text) for it in messages] == [("user", "3 days in Porto, PT"), ("assistant", "Gladly.")]
    trip = PromptReference(type="ref/prompt", name="trip")
    cities = await client.complete(trip, {"name": "city", "value": "P"}, {"country": "PT"})
    assert cities.completion.values == ["Porto"]
    order = ResourceTemplateReference(type="ref/resource", uri=ORDER)
    assert (await client.complete(order, {"name": "currency", "value": "g"})).completion.values == ["gbp"]


async def main():
    send, updates = anyio.create_memory_object_stream(10)

    async def notice(message):
        if isinstance(message, ResourceUpdatedNotification):
            await send.send(message.params)

    mode = "auto" if REVISION == CURRENT else "legacy"
    with anyio.fail_after(60):
        async with Client(transport(TARGET), mode=mode, message_handler=notice) as client:
            assert client.protocol_version == REVISION, client.protocol_version
            await check_resources(client)
            await check_prompts(client)
            if REVISION == CURRENT:
                async with client.listen(resource_subscriptions=[WATCHED]) as changes:
                    await client.call_tool("touch", {"uri": WATCHED})
                    update = await anext(aiter(changes))
            else:
                await client.subscribe_resource(WATCHED)
                await client.call_tool("touch", {"uri": WATCHED})
                update = await updates.receive()
            assert update.uri == WATCHED


anyio.run(main)
