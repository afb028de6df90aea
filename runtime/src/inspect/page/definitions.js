// @ts-check
// A tool's definition in each dialect.

import { badge, button, code, copy, count, element, fill, notice, table } from "./dom.js";
import { indent } from "./json.js";

/** @import { Definition, Details } from "./api.js" */

/** @param {Definition} definition */
function remarks({ error, not_strict, dropped }) {
  if (error) return badge("refused", "bad");
  const lost = dropped.length > 0 && badge(`${dropped.length} dropped`, "warn");
  return element("span", { class: "badges" }, not_strict && badge("not strict", "warn"), lost);
}

/** @param {Definition} definition */
function definitionView(definition) {
  const { dialect, text, bytes, error, not_strict, dropped } = definition;
  const heading = element("h2", {}, dialect);
  if (error) return [element("div", { class: "heading" }, heading), notice("bad", error)];
  const size = element("span", { class: "help" }, count(bytes, "byte"));
  const rows = [...new Set(dropped.map(({ path }) => path))].map((place) => {
    const keywords = dropped.filter(({ path }) => path === place).map(({ keyword, value }) => `${keyword}: ${value}`);
    return [element("code", {}, place), element("code", {}, keywords.join(", "))];
  });
  return [
    element("div", { class: "heading" }, heading, size, button("Copy", () => copy(text, "definition"))),
    not_strict && notice("warn", `Sent with strict off: ${not_strict}.`),
    rows.length > 0 && notice("warn", "This dialect's schema cannot carry these keywords. Calls are still held to them."),
    rows.length > 0 && table("Dropped keywords", ["Place", "Keywords"], rows),
    code(text),
  ];
}

/** @param {Details} details */
export function definitionsView({ definitions, output }) {
  const shown = element("section", { class: "card", "aria-label": "Definition" });
  /** @param {Definition} definition */
  const choose = (definition) => {
    show(definition);
    shown.firstElementChild?.scrollIntoView({ block: "nearest" });
  };
  const buttons = definitions.map((definition) => button(definition.dialect, () => choose(definition), { class: "link" }));
  /** @param {Definition} chosen */
  const show = (chosen) => {
    buttons.forEach((one, at) => one.setAttribute("aria-pressed", String(definitions[at] === chosen)));
    fill(shown, ...definitionView(chosen));
  };
  show(definitions[0]);
  const rows = definitions.map((one, at) => [buttons[at], one.error ? "" : one.bytes.toLocaleString("en"), remarks(one)]);
  const result = output && element("details", {}, element("summary", {}, "The schema of its result"), code(indent(output)));
  const all = element("section", { class: "card", "aria-label": "Dialects" }, table("Sizes by dialect", ["Dialect", "#Bytes", "Remarks"], rows), result);
  return element("div", { class: "columns uneven" }, all, shown);
}
