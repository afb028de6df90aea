// @ts-check
// The calls that have been made in this run of the inspector.

import { address, history } from "./api.js";
import { badge, button, code, copy, count, duration, element } from "./dom.js";
import { command } from "./entry.js";
import { indent, withoutPlaceholders } from "./json.js";
import { statusBadge } from "./result.js";

/** @import { RecordedCall } from "./api.js" */
/** @import { App } from "./app.js" */

/**
 * @param {RecordedCall} call
 * @param {App} app
 */
function callView(call, app) {
  const summary = element(
    "summary",
    {},
    element("span", { class: "mono" }, call.tool),
    statusBadge(call.error),
    call.repairs && badge(count(call.repairs.length, "repair"), "warn"),
    element("code", { class: "summary" }, call.arguments.slice(0, 200)),
    element("span", { class: "help" }, `${duration(call.duration_ms)} · ${new Date(call.time_ms).toLocaleTimeString()}`),
  );
  const details = element("details", {}, summary);
  // Results can be large, so each is laid out when it is first opened.
  const expand = () => {
    const part = (/** @type {string} */ label, /** @type {string} */ text) => element("figure", {}, element("figcaption", {}, label), code(indent(text)));
    details.append(element("div", { class: "columns" }, part("Arguments", call.arguments), part("Result", call.result)));
  };
  details.addEventListener("toggle", expand, { once: true });
  // A secret is not kept, so it has to be typed again.
  const again = call.redacted
    ? button("Fill in again", () => app.openCall(call.tool, call.arguments, false))
    : button("Run again", () => app.openCall(call.tool, call.arguments, true));
  const sendable = call.redacted ? withoutPlaceholders(call.arguments) : call.arguments;
  const what = call.redacted ? "command, without the values that held a secret" : "command";
  const asCommand = () => copy(command([...app.program, "call", call.tool, sendable]), what);
  const actions = element("div", { class: "actions" }, app.has(call.tool) && again, button("Copy as a command", asCommand, { class: "quiet" }));
  return element("li", { class: "card" }, details, actions);
}

/** @param {App} app */
export async function historyView(app) {
  const calls = (await history()).reverse();
  const save = calls.length > 0 && element("a", { class: "button", href: address("history"), download: "calls.jsonl" }, "Save as a recording");
  const intro = calls.length > 0 ? `${count(calls.length, "call")}, the latest first.` : "No tool has been called yet. Calls that you make appear here.";
  return element(
    "article",
    {},
    element("div", { class: "heading" }, element("h1", {}, "History"), save),
    element("p", { class: "help" }, intro),
    element("ol", { class: "calls" }, ...calls.map((call) => callView(call, app))),
  );
}
