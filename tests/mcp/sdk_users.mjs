// Two users of the mounted desk, through the official client. Usage: sdk_users.mjs REVISION URL

import assert from "node:assert/strict";
import { argv } from "node:process";
import { URL } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [revision, url] = argv.slice(2);
const replies = [];

async function connect(token) {
  const mode = revision === "2026-07-28" ? "auto" : "legacy";
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } };
  const client = new Client({ name: "test", version: "0" }, options);
  client.setRequestHandler("elicitation/create", async () => replies.shift());
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return client;
}

async function text(client, name, ...answers) {
  replies.push(...answers);
  const result = await client.callTool({ name, arguments: {} });
  assert.deepEqual(replies, []);
  return result.content[0]?.text;
}

const accept = (value) => ({ action: "accept", content: { value } });
const hasAudit = async (client) => (await client.listTools()).tools.some((tool) => tool.name === "audit");

const [a, b] = [await connect("a"), await connect("b.admin")];
assert.deepEqual([await text(a, "whoami"), await text(b, "whoami")], ["a as staff", "b as admin"]);
assert.deepEqual([await hasAudit(a), await hasAudit(b)], [false, true]);
await text(b, "audit");
await assert.rejects(text(a, "audit"), { code: -32602 });

for (const tool of ["book", "look"]) {
  assert.equal(await text(a, tool, accept(4), accept(true)), "4 true 0");
  assert.match(await text(a, tool, { action: "decline" }), /declined/);
  assert.match(await text(a, tool, accept(4), { action: "cancel" }), /cancelled/);
}

await text(a, "read_mail");
assert.equal(await text(b, "send_mail"), "sent");
assert.match(await text(a, "send_mail", { action: "decline" }), /declined/);
assert.equal(await text(a, "send_mail", { action: "accept", content: {} }), "sent");
await Promise.all([a.close(), b.close()]);
