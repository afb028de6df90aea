// The official client, on a gateway over the three official servers. Usage: sdk_gateway.mjs REVISION TARGET FOLDER

import assert from "node:assert/strict";
import { argv } from "node:process";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, target, folder] = argv.slice(2);
const mode = revision === "2026-07-28" ? "auto" : "legacy";
const client = new Client({ name: "test", version: "0" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport(JSON.parse(target)));
assert.equal(client.getNegotiatedProtocolVersion(), revision);

async function text(name, args, isError = false) {
  const result = await client.callTool({ name, arguments: args });
  assert.equal(result.isError, isError, JSON.stringify(result));
  return result.content[0].text;
}
const through = (name, args, isError) => text("call_tool", { name, arguments: args }, isError);
const run = async (code) => JSON.parse(await text("run_code", { code })).result;

const { tools } = await client.listTools();
assert.deepEqual(tools.map(({ name }) => name), ["call_tool", "read_result", "run_code", "search_tools"]);

for (const [query, name] of [
  ["sum of two numbers", "everything_get-sum"],
  ["read a text file", "files_read_text_file"],
  ["create entities", "memory_create_entities"],
]) {
  const found = JSON.parse(await text("search_tools", { query }));
  assert.ok(found.tools.some((tool) => tool.name === name && tool.input_schema), query);
}
assert.match(await through("everything_get-sum", { a: 2, b: "3" }), /is 5/);
assert.match(await through("everything_get-sum", { a: 2 }, true), /b: required/);

const path = `${folder}/people.txt`;
const [, next] = (await through("files_read_text_file", { path })).match(/with (\{.*\}) to read on/);
assert.match(await text("read_result", { ...JSON.parse(next), find: "person 1999" }), /person 1999/);

assert.match(await run("return search('read the knowledge graph')"), /memory_read_graph\(args\?: .*Promise<\{/s);
const stored = await run(`
  const content = await tools.files_read_text_file({ path: ${JSON.stringify(path)} });
  const names = content.split("\\n").filter((line) => line.endsWith("99"));
  await tools.memory_create_entities({ entities: names.map((name) => ({ name, entityType: "person", observations: [] })) });
  return (await tools.memory_read_graph()).entities.length;
`);
assert.equal(stored, 20);

const [resource] = (await client.listResources()).resources.filter(({ uri }) => uri.includes("everything_"));
assert.ok((await client.readResource({ uri: resource.uri })).contents[0].text);
assert.ok((await client.listPrompts()).prompts.some(({ name }) => name === "everything_simple-prompt"));
assert.deepEqual((await client.listTools()).tools, tools);
await client.close();
