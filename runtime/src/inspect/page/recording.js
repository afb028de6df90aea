// @ts-check
// A recording that is opened, with what its calls get wrong most.

import { summarise } from "./api.js";
import { button, element, fill, messageOf, newId, notice, table } from "./dom.js";

/** @import { Summary } from "./api.js" */
/** @import { App } from "./app.js" */

/** @param {number} amount */
const number = (amount) => amount.toLocaleString("en");

/**
 * @param {string} label
 * @param {number} amount
 */
function figure(label, amount) {
  return element("div", { class: "card" }, element("dt", {}, label), element("dd", {}, number(amount)));
}

/**
 * @param {Summary} summary
 * @param {App} app
 */
function summaryView({ total, tools, parameters, warnings }, app) {
  const toolRows = tools.map(({ tool, calls, invalid, repaired, failed }) => {
    const share = (invalid + repaired) / calls;
    const meter = element("meter", { value: share, "aria-label": `Share of the calls of ${tool} with a mistake` });
    const name = element("span", {}, element("code", {}, tool), !app.has(tool) && " (no such tool here)");
    return [name, ...[calls, invalid, repaired, failed].map(number), element("span", { class: "share" }, meter, `${Math.round(share * 100)}%`)];
  });
  const parameterRows = parameters.map(({ tool, path, faults, repairs, message, arguments: sent }) => [
    element("code", {}, tool),
    element("code", {}, path),
    number(faults),
    number(repairs),
    element("span", { class: "message" }, message),
    sent !== null && app.has(tool) && button("Open", () => app.openCall(tool, sent, false), { class: "link", "aria-label": `Open a call with this mistake in ${path}` }),
  ]);
  const mistakes = parameterRows.length > 0
    ? table("Parameters with mistakes", ["Tool", "Parameter", "#Faults", "#Repairs", "For example", "Call"], parameterRows)
    : element("p", { class: "help" }, "No call had a fault or needed repair.");
  return [
    ...warnings.map((warning) => notice("warn", `In this recording, ${warning}.`)),
    element("dl", { class: "figures" }, figure("Calls", total.calls), figure("Invalid", total.invalid), figure("Repaired", total.repaired), figure("Other errors", total.failed)),
    element("section", { class: "card" }, element("h2", {}, "Parameters that go wrong most"), mistakes),
    element("section", { class: "card" }, element("h2", {}, "Tools that go wrong most"), table("Tools with mistakes", ["Tool", "#Calls", "#Invalid", "#Repaired", "#Other errors", "Invalid or repaired"], toolRows)),
  ];
}

/** @param {App} app */
export function recordingView(app) {
  const input = element("input", { type: "file", id: newId() });
  const shown = element("div", { class: "stack" });
  input.addEventListener("change", async () => {
    const file = input.files?.[0];
    if (!file) return;
    fill(shown, element("p", { class: "help", role: "status" }, `Reading ${file.name}…`));
    try {
      fill(shown, ...summaryView(await summarise(file), app));
    } catch (error) {
      fill(shown, notice("bad", `${file.name}: ${messageOf(error)}`));
    }
  });
  return element(
    "article",
    {},
    element("div", { class: "heading" }, element("h1", {}, "Recording")),
    element("p", { class: "help" }, "Open a file from ", element("code", {}, "serve --record"), " to see which tools and parameters models get wrong most. Nothing in it is run."),
    element("div", { class: "actions picker" }, element("label", { for: input.id }, "Recording file"), input),
    shown,
  );
}
