// Resources and prompts through the official client. Usage: sdk_resources.mjs REVISION TARGET

import assert from "node:assert/strict";
import { argv } from "node:process";
import { URL } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, target] = [argv[2], JSON.parse(argv[3])];
const isCurrent = revision === "2026-07-28";
const [template, watched] = ["shop://orders/{id}{?currency}", "shop://orders/7"];

const client = new Client({ name: "test", version: "0" }, { versionNegotiation: { mode: isCurrent ? "auto" : "legacy" } });
const requestInit = { headers: { authorization: `Bearer ${target.token}` } };
await client.connect(
  target.url ? new StreamableHTTPClientTransport(new URL(target.url), { requestInit }) : new StdioClientTransport(target),
);
assert.equal(client.getNegotiatedProtocolVersion(), revision);

assert.ok((await client.listResources()).resources.some(({ uri }) => uri === watched));
assert.ok((await client.listResourceTemplates()).resourceTemplates.some(({ uriTemplate }) => uriTemplate === template));
const read = async (uri) => (await client.readResource({ uri })).contents[0];
assert.deepEqual(JSON.parse((await read("shop://orders/7?currency=gbp")).text), { id: 7, currency: "gbp" });
assert.equal((await read("test://static-binary")).blob, "iVBORw0KGgo=");
await assert.rejects(read("shop://orders/9"), /not found/);

assert.ok((await client.listPrompts()).prompts.some(({ name }) => name === "trip"));
const { messages } = await client.getPrompt({ name: "trip", arguments: { city: "Porto", country: "PT", days: "3" } });
assert.deepEqual(
  messages.map(({ role, content }) => `${role}: ${content.text}`),
  ["user: 3 days in Porto, PT", "assistant: Gladly."],
);
const complete = async (ref, name, value) => (await client.complete({ ref, argument: { name, value } })).completion.values;
assert.deepEqual(await complete({ type: "ref/prompt", name: "trip" }, "city", "L"), ["London"]);
assert.deepEqual(await complete({ type: "ref/resource", uri: template }, "currency", "g"), ["gbp"]);

const update = new Promise((resolve) => client.setNotificationHandler("notifications/resources/updated", resolve));
await (isCurrent ? client.listen({ resourceSubscriptions: [watched] }) : client.subscribeResource({ uri: watched }));
await client.callTool({ name: "touch", arguments: { uri: watched } });
assert.equal((await update).params.uri, watched);
await client.close();
