// A real OAuth issuer on loopback. It prints its URL, and makes a new key for each line of input,
// which is "add" to keep the old ones or "replace" to withdraw them.
// `POST /sign` gives a token that the issuer itself would never make, for the claims in the body.

import { Buffer } from "node:buffer";
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { exit, stdin, stdout } from "node:process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
let keys = [];
let answer;

function rotate(keepsOld) {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  keys = [{ privateKey, kid: randomUUID() }, ...(keepsOld ? keys : [])];
  const client = (id) => ({
    client_id: id,
    client_secret: `secret-of-${id}`,
    grant_types: ["client_credentials"],
    redirect_uris: [],
    response_types: [],
  });
  const api = (_, audience) => ({ audience, scope: "send all", accessTokenFormat: "jwt" });
  const provider = new Provider(issuer, {
    clients: [client("a"), client("b")],
    jwks: { keys: keys.map(({ privateKey, kid }) => ({ ...privateKey.export({ format: "jwk" }), kid })) },
    features: {
      clientCredentials: { enabled: true },
      devInteractions: { enabled: false },
      resourceIndicators: { enabled: true, getResourceServerInfo: api },
    },
    ttl: { ClientCredentials: 600 },
  });
  answer = provider.callback();
  stdout.write(`ready ${issuer}\n`);
}

function token(claims) {
  const [{ privateKey, kid }] = keys;
  const parts = [JSON.stringify({ alg: "RS256", kid }), claims];
  const signed = parts.map((part) => Buffer.from(part).toString("base64url")).join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

server.on("request", async (request, response) => {
  if (request.url === "/sign") response.end(token(await text(request)));
  else answer(request, response);
});
rotate(false);
for await (const line of createInterface({ input: stdin })) rotate(line === "add");
exit();
