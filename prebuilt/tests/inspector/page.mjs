// Uses the inspector in Chromium: node page.mjs SCENARIO URL

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";

const require = createRequire(join(process.env.TOOLWRIGHT_TEST_NODE_BIN, "..", "..", "index.js"));
const [scenario, url] = process.argv.slice(2);

const executablePath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find((path) => existsSync(path));
const browser = await require("playwright-core").chromium.launch({ executablePath, args: ["--disable-quic"] });
const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, permissions: ["clipboard-read", "clipboard-write"] });
const page = await context.newPage();
const complaints = [];
page.on("pageerror", (error) => complaints.push(error.message));
// A breach of the content security policy shows here too.
page.on("console", (message) => message.type() === "error" && !message.text().includes("status of 400") && complaints.push(message.text()));
page.on("request", (request) => /^(data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || complaints.push(request.url()));

const button = (name, within = page) => within.getByRole("button", { name, exact: true });
const input = (name, within = page) => within.getByLabel(name, { exact: true });
const group = (name) => page.getByRole("group", { name, exact: true });
const view = (name) => page.getByRole("link", { name, exact: true }).click();
const sees = (text, within = page) => within.getByText(text).first().waitFor();
const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
const result = page.getByRole("region", { name: "Result" });
const dialog = page.getByRole("dialog");
const links = page.locator("#list li a");
const submit = page.locator("main button.primary");
const raw = input("Arguments as JSON");

async function open(name, kind = "tool") {
  await page.evaluate((hash) => (location.hash = hash), `#/${kind}/${encodeURIComponent(name)}`);
  await page.getByRole("heading", { name, exact: true, level: 1 }).waitFor();
}

async function outcome() {
  await result.locator(".status").waitFor();
  return result.locator(".parts").innerText();
}

async function run() {
  await submit.click();
  return outcome();
}

async function runRaw(text) {
  await button("JSON").click();
  await raw.fill(text);
  return run();
}

/** What a screen reader says of a control beside its name. */
function described(control) {
  return control.evaluate((node) => node.getAttribute("aria-describedby").split(" ").map((id) => document.getElementById(id).textContent).join(" "));
}

async function assertAccessible(what) {
  await page.evaluate(require("axe-core").source);
  const { violations, passes } = await page.evaluate(() => window.axe.run());
  const found = violations.map(({ id, impact, nodes }) => `${id} (${impact}): ${nodes[0].html} ${nodes[0].failureSummary}`);
  assert.deepEqual(found, [], what);
  assert.ok(passes.some(({ id }) => id === "color-contrast"), what);
}

const line = (tool, more) => JSON.stringify({ version: 1, tool, arguments: "{}", ...more });
const RECORDING = [
  ...Array(5).fill(line("place_order", { arguments: '{"items": [{"sku": "t1", "quantity": 0}]}', error: "invalid_arguments", faults: [
    { path: "items[0].quantity", message: "must be at least 1, got 0" },
    { path: "items[1].quantity", message: "must be at least 1, got 0" },
  ] })),
  ...Array(2).fill(line("refund", { repairs: [{ path: "cents", kind: "to_number" }] })),
  ...Array(9).fill(line("chart", {})),
  line("<b>refunds</b>", { error: "unknown_tool" }),
  '{"version":1,"tool":"ch',
].join("\n");

function openRecording(text) {
  return input("Recording file").setInputFiles({ name: "calls.jsonl", mimeType: "text/plain", buffer: Buffer.from(text) });
}

async function rows(name) {
  const table = page.getByRole("region", { name });
  await table.waitFor();
  return (await table.locator("tbody tr").allInnerTexts()).map((row) => row.replace(/\s+/g, " ").trim());
}

const scenarios = {
  async form() {
    await open("place_order");
    await sees("default \"standard\"");
    await input("name", group("customer")).fill("Ana\nMaria");
    for (const [index, [sku, quantity]] of [["X-9", "1"], ["T-1", "2.0"], ["tea", "100"]].entries()) {
      await button("Add an item to items").click();
      await input("sku", group(`items[${index}]`)).fill(sku);
      await input("quantity", group(`items[${index}]`)).fill(quantity);
    }
    await sees("integer · ≥ 1 · ≤ 99");
    await button("Remove items[0]").click();
    await input("Variant of payment").selectOption("card");
    await input("last_digits").fill("0042");
    await input("gift").selectOption("false");
    await input("reference").fill("18446744073709551615");
    await button("Set labels").click();
    await button("Add a key to labels").click();
    await input("Key in labels").fill("rush order");
    await input("value").fill("300");
    await button("Set category").click();
    await input("name", group("category")).fill("Green");
    await button("Set parent").click();
    await input("name", group("parent")).fill("Tea");

    assert.match(await run(), /received invalid arguments/);
    const quantity = (index) => input("quantity", group(`items[${index}]`));
    assert.match(await described(quantity(1)), /must be at most 99, got 100/);
    assert.match(await described(input("sku", group("items[1]"))), /must match/);
    assert.match(await described(input("value")), /must be at most 255/);
    assert.match(await described(quantity(0)), /repaired: converted/);
    assert.equal(await page.locator("[aria-invalid=true]").count(), 3);

    await quantity(1).fill("3");
    await input("sku", group("items[1]")).fill("T-2");
    await input("value").fill("1");
    await run();
    await button("As sent").click();
    assert.equal(
      await outcome(),
      '{"customer":"Ana\\nMaria","items":[{"sku":"T-1","quantity":2},{"sku":"T-2","quantity":3}],"payment":{"by":"card","last_digits":"0042"},' +
        '"speed":"standard","gift":false,"reference":18446744073709551615,"labels":{"rush order":1},"category":{"name":"Green","parent":{"name":"Tea","parent":null}}}',
    );
    assert.equal(await page.locator("[aria-invalid=true]").count(), 0);
    await sees("items[0].quantity: converted", result);

    await open("chart");
    await button("Add an item to weeks").click();
    await button("Add an item to weeks").click();
    await input("weeks[1]").fill("7");
    assert.match(await run(), /weeks\[0\]: must be an integer, got null/);
    await input("weeks[0]").fill("1");
    assert.match(await run(), /Sales rose/);
    assert.equal(await result.getByRole("img").evaluate(async (image) => (await image.decode(), image.naturalWidth)), 240);
  },

  async raw_json() {
    await open("place_order");
    await button("Example 1").click();
    assert.equal(await input("sku").inputValue(), "T-1");

    // Nothing is lost on the way through the form, whether or not it fits.
    const text = '{"customer":{"name":"a\\r\\nb","email":""},"items":"T-1","payment":{"by":"card","last_digits":7},"speed":"Fast","reference":18446744073709551615,"labels":{},"extra":[1.50]}';
    await button("JSON").click();
    await raw.fill(text);
    await button("Form").click();
    assert.equal(await input("Variant of payment").inputValue(), "card");
    await button("JSON").click();
    assert.equal((await raw.inputValue()).replace(/\s/g, ""), text);
    await run();
    await sees('speed: must be one of "standard", "express"', page.locator("form"));

    for (const [action, sent] of [[undefined, '{"customer":{}}'], ["Send an empty list", '{"customer":{},"items":[]}']]) {
      await raw.fill("{}");
      await button("Form").click();
      if (action) await button(action).click();
      await button("JSON").click();
      assert.equal((await raw.inputValue()).replace(/\s/g, ""), sent);
    }

    await raw.fill('{"customer": ');
    await button("Form").click();
    await sees("The form cannot show this");
    assert.equal(await raw.inputValue(), '{"customer": ');
    assert.match(await runRaw('```json\n{"customer": {"name": "A"}, "items": [{"sku": "T-1", "quantity": "4"}]}\n```'), /"quantity": 4/);
    await sees("arguments: taken out of a code fence", result);
  },

  async progress_and_questions() {
    await open("import_catalogue");
    await submit.click();
    await sees("reading teas.csv · 3 of 10");
    assert.equal(await page.getByRole("progressbar").evaluate((bar) => bar.position), 0.3);
    await open("chart");
    await open("import_catalogue");
    await button("Cancel").click();
    assert.match(await outcome(), /cancelled/);

    await open("book_table");
    await submit.click();
    await input("guests", dialog).fill("4");
    await input("outside", dialog).selectOption("true");
    await button("Answer").click();
    assert.equal(await outcome(), "booked for 4, outside: true");
    await submit.click();
    await dialog.waitFor();
    await page.keyboard.press("Escape");
    assert.match(await outcome(), /cancelled without an answer/);

    for (const [tool, parameter, refused, done] of [
      ["refund", "cents", /the user declined it/, "paid 7"],
      ["delete_order", "id", /did not confirm/, "deletion 1 was of order 7"],
    ]) {
      await open(tool);
      assert.match(await run(), /required, but missing/);
      await input(parameter).fill("7");
      await submit.click();
      await sees(`"${parameter}": 7`, dialog);
      await sees('"notify": true', dialog);
      await page.keyboard.press("Enter");
      assert.match(await outcome(), refused);
      await submit.click();
      await button("Allow").click();
      assert.equal(await outcome(), done);
    }
  },

  async markup() {
    const markup = '<script>window.injected = 1</script><img src=x onerror="window.injected = 1">';
    const assertText = async (where) => {
      assert.ok((await where.innerText()).includes(markup.slice(0, 36)));
      assert.equal(await page.locator("body script, body img").count(), 0);
    };
    await open("markup");
    await assertText(page.getByRole("region", { name: "Description" }));
    await assertText(page.locator("#list"));
    await assertText(page.locator("form"));
    await input("__proto__").fill("1");
    assert.equal(await run(), markup);
    await button("Definitions").click();
    await assertText(page.getByRole("region", { name: "Definition", exact: true }));
    await view("History");
    await page.locator("summary").click();
    await sees('"__proto__": 1');
    await assertText(page.locator("main"));
    await open("book_table");
    await submit.click();
    await assertText(dialog);
    await button("Decline").click();
    await open("chart");
    await run();
    await result.getByRole("img").evaluate((image) => image.decode());
    assert.equal(await page.evaluate(() => window.injected), undefined);
    assert.deepEqual(complaints, []);
    await assert.rejects(page.evaluate(() => (document.body.innerHTML = "<b>")), /TrustedHTML/);
    complaints.length = 0;
  },

  async definitions() {
    await open("place_order");
    await button("Definitions").click();
    assert.equal((await rows("Sizes by dialect")).length, 13);
    const shown = page.getByRole("region", { name: "Definition", exact: true });
    const sent = JSON.stringify(JSON.parse(await shown.locator("pre").innerText()));
    await sees(`${sent.length.toLocaleString("en")} bytes`, shown);
    assert.equal(await shown.getByRole("table").count(), 0);

    await button("ollama").click();
    assert.ok((await rows("Dropped keywords")).includes("items[].quantity minimum: 1, maximum: 99"));
    await button("openai-strict").click();
    await sees(/Sent with strict off: .*labels/, shown);
    await button("Copy").click();
    assert.equal(JSON.parse(await clipboard()).function.name, "place_order");
    await open("markup");
    await button("Definitions").click();
    await button("gemini").click();
    await sees("a name must be 1 to 64 ASCII letters", shown);
  },

  async resources_and_prompts() {
    await page.getByRole("searchbox").fill("orders/");
    await links.click();
    await input("id").fill("7");
    assert.match(await run(), /shop:\/\/orders\/7 \(text\/plain\)\s+Order 7 has shipped/);
    await input("id").fill("seven");
    assert.match(await run(), /must be an integer/);
    await open("apology", "prompt");
    await input("name").fill("Ana");
    assert.match(await run(), /user\s+Apologise to Ana/);
  },

  async history_and_recordings() {
    await view("History");
    await sees("No tool has been called yet");
    await open("login");
    await input("user").fill("ana");
    await input("password").fill("hunter2");
    assert.equal(await run(), "ana has a password of 7 bytes");
    await open("place_order");
    await runRaw(`{"customer": {"name": "O'Neil $HOME"}, "items": [{"sku": "T-1", "quantity": "2"}]}`);

    await view("History");
    await button("Copy as a command").last().click();
    await sees("without the values that held a secret");
    assert.ok((await clipboard()).endsWith(`call login '{"user":"ana"}'`), await clipboard());
    await button("Fill in again").click();
    await page.waitForFunction(() => document.querySelector("input[type=password]")?.value === "");
    assert.equal(await input("user").inputValue(), "ana");
    await view("History");
    await button("Copy as a command").first().click();
    const env = { ...process.env, TOOLWRIGHT_TEST_INSPECTED_TOOLS: "0" };
    const printed = execFileSync("sh", ["-c", await clipboard()], { env, stdio: "pipe" });
    assert.equal(JSON.parse(printed).customer, "O'Neil $HOME");
    await button("Run again").click();
    await sees("O'Neil", result);
    await outcome();

    await view("History");
    await sees("3 calls");
    const [download] = await Promise.all([page.waitForEvent("download"), view("Save as a recording")]);
    const saved = readFileSync(await download.path(), "utf8");
    assert.ok(!saved.includes("hunter2"));
    const program = (await clipboard()).split(" call ")[0];
    const replayed = execFileSync("sh", ["-c", `${program} replay --run-all-tools "$0"`, await download.path()], { env });
    assert.equal(String(replayed), "3 calls: 2 run, 1 with only the arguments checked, 0 different\n");

    await view("Recording");
    await openRecording('{"version": 2}');
    await sees("line 1 has version 2, and this release reads version 1");
    await openRecording(RECORDING);
    assert.deepEqual(await rows("Parameters with mistakes"), ["place_order items[].quantity 5 0 must be at least 1, got 0 Open", "refund cents 0 2 repaired: to number Open"]);
    assert.deepEqual(await rows("Tools with mistakes"), ["place_order 5 5 0 0 100%", "refund 2 0 2 0 100%", "<b>refunds</b> (no such tool here) 1 1 0 0 100%", "chart 9 0 0 0 0%"]);
    await sees("line 18 is cut off");
    await page.getByRole("button", { name: /mistake in items/ }).click();
    assert.equal(await input("sku").inputValue(), "t1");
  },

  async keyboard() {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const tabTo = async (target) => {
      await target.waitFor();
      for (let presses = 0; !(await target.evaluate((node) => node === document.activeElement)); presses += 1) {
        assert.ok(presses < 12, "it is out of the keyboard's reach");
        await press("Tab");
      }
    };
    await press("/");
    await page.keyboard.type("destructive");
    await press("ArrowDown", "ArrowDown", "ArrowUp", "Enter");
    await tabTo(input("id"));
    await page.keyboard.type("3");
    await press("Control+Enter");
    await tabTo(button("Allow"));
    await press("Enter");
    assert.equal(await outcome(), "deletion 1 was of order 3");

    await button("Dark theme").click();
    await page.reload();
    await button("Light theme").waitFor();
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(15, 18, 23)");
  },

  async other_origin() {
    const server = createServer((_, response) => response.end("<title>Another site</title>"));
    await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
    const other = await context.newPage();
    const { origin, searchParams } = new URL(url);
    assert.equal((await other.goto(origin)).status(), 403);
    await other.goto(`http://127.0.0.1:${server.address().port}/`);
    const address = `${origin}/${searchParams.get("token")}/api/call`;
    const send = (to) => fetch(to, { method: "POST", mode: "no-cors", body: '{"kind": "tool", "name": "chart", "arguments": "{}"}' }).catch(String);
    await other.evaluate(send, address);
    server.close();
    await view("History");
    await sees("No tool has been called yet");
    // The same request does run a tool when the page itself sends it.
    await page.evaluate(async (to) => (await fetch(to, { method: "POST", body: '{"kind": "tool", "name": "chart", "arguments": "{}"}' })).text(), address);
    await page.reload();
    await sees("1 call,");
  },

  async views() {
    const check = async (name) => {
      for (const [width, height] of [[1360, 860], [390, 800]]) {
        for (const colorScheme of ["light", "dark"]) {
          const what = `${name}-${width}-${colorScheme}`;
          await page.setViewportSize({ width, height });
          await page.emulateMedia({ colorScheme });
          await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
          const folder = process.env.TOOLWRIGHT_TEST_SCREENSHOTS;
          if (folder) await page.screenshot({ path: join(folder, `${what}.png`) });
          const overflow = await page.evaluate(() => [document.documentElement, document.querySelector("main")].map((node) => node.scrollWidth - node.clientWidth));
          assert.deepEqual(overflow, [0, 0], what);
          await assertAccessible(what);
        }
      }
      await page.setViewportSize({ width: 1360, height: 860 });
    };
    await check("list");
    await open("place_order");
    await runRaw('{"customer": {"name": "Ana"}, "items": [{"sku": "tea", "quantity": "2"}], "speed": "fast"}');
    await check("json");
    await button("Form").click();
    await run();
    await page.locator("main").evaluate((main) => main.scrollTo(0, 0));
    await check("form");
    await button("Definitions").click();
    await button("ollama").click();
    await check("definitions");
    await open("chart");
    await run();
    await check("image");
    await open("import_catalogue");
    await submit.click();
    await sees("3 of 10");
    await check("progress");
    await button("Cancel").click();
    await open("book_table");
    await submit.click();
    await dialog.waitFor();
    await check("question");
    await button("Decline").click();
    await open("delete_order");
    await input("id").fill("7");
    await submit.click();
    await dialog.waitFor();
    await check("confirmation");
    await button("Allow").click();
    await outcome();
    await view("History");
    await page.locator("summary").last().click();
    await check("history");
    await view("Recording");
    await openRecording(RECORDING);
    await sees("is cut off");
    await check("recording");
  },

  async thousand_tools() {
    await sees("1,000 tools, 1 resource, 1 prompt");
    assert.equal(await links.count(), 1002);
    assert.equal(await page.locator('#list [tabindex="0"]').count(), 1);
    await page.getByRole("searchbox").fill("REGION-7 branch_9");
    await sees("11 of 1,002 match");
    await assertAccessible("a search");
    await links.filter({ hasText: "branch_997_order" }).click();
    await button("Example 1").click();
    assert.match(await run(), /"customer": "Ana"/);
    await button("Definitions").click();
    assert.ok((await rows("Sizes by dialect")).every((row) => !row.includes("refused")));
    await page.getByRole("searchbox").fill("no such thing");
    await sees("0 of 1,002 match");
  },

  async prebuilt_tools() {
    const names = await links.locator(".mono").allTextContents();
    assert.ok(names.length > 20, String(names));
    for (const name of names) {
      await open(name);
      assert.equal(await page.locator("main .notice").count(), 0, name);
      assert.equal(await page.locator("form .field").count() > 0, true, name);
    }
    await open("file_read");
    await input("path").fill("it's.txt");
    await input("start_line").fill("2");
    assert.match(await run(), /"content": "coffee"/);
    await assertAccessible("file_read");
    await button("Copy as a command").click();
    assert.equal(JSON.parse(execFileSync("sh", ["-c", await clipboard()], { stdio: "pipe" })).content, "coffee");

    await open("file_delete");
    await input("path").fill("it's.txt");
    await submit.click();
    await dialog.waitFor();
    assert.ok(existsSync("it's.txt"));
    await button("Allow").click();
    await outcome();
  },
};

try {
  await page.goto(url);
  await links.first().waitFor();
  await scenarios[scenario]();
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}
