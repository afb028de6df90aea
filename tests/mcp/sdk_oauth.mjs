// The official client, which knows only the server's URL and its own credentials.
// Usage: sdk_oauth.mjs REVISION URL

import assert from "node:assert/strict";
import { argv } from "node:process";
import { URL } from "node:url";
import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [revision, url] = argv.slice(2);
const mode = revision === "2026-07-28" ? "auto" : "legacy";
const client = new Client({ name: "test", version: "0" }, { versionNegotiation: { mode } });
const authProvider = new ClientCredentialsProvider({ clientId: "a", clientSecret: "secret-of-a" });
await client.connect(new StreamableHTTPClientTransport(new URL(url), { authProvider }));
assert.equal(client.getNegotiatedProtocolVersion(), revision);

const text = async (name) => (await client.callTool({ name, arguments: {} })).content[0].text;
assert.equal(await text("bearer"), "a with []");
// It is refused for lack of a scope, and asks the issuer for that.
assert.equal(await text("send_mail"), "sent");
assert.equal(await text("bearer"), 'a with ["send"]');
await client.close();
