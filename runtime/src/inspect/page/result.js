// @ts-check
// A call's progress and its result.

import { badge, code, count, duration, element, fill, switcher } from "./dom.js";
import { indent } from "./json.js";

/** @import { Part, Progress, Result } from "./api.js" */

/** @param {string | null | undefined} error The kind of error. */
export function statusBadge(error) {
  if (!error) return badge("ok", "good");
  return badge(error === "tool" ? "error" : error.replaceAll("_", " "), "bad");
}

/** @param {Progress} [progress] */
export function progressView(progress) {
  const bar = element("progress", { "aria-label": "Progress" });
  const words = [progress?.message ?? "Running…"];
  if (progress?.total) {
    bar.max = progress.total;
    bar.value = progress.done;
    words.push(`${progress.done} of ${progress.total}`);
  } else if (progress) {
    words.push(String(progress.done));
  }
  return element("div", { class: "progress" }, bar, element("p", { class: "help" }, words.join(" · ")));
}

/**
 * @param {Part} part
 * @param {boolean} isIndented
 */
function partView(part, isIndented) {
  const label = part.label && element("figcaption", {}, part.label);
  if (part.type === "text") return element("figure", {}, label, code(isIndented ? indent(part.text) : part.text));
  // Only an image can load here, and an image runs no script.
  const src = `data:${part.media_type.replace(/[^\w/+.-]/g, "")};base64,${part.base64}`;
  return element("figure", {}, label, element("img", { src, alt: `An image in the result, ${part.media_type}` }));
}

/**
 * @param {string} heading
 * @param {string[]} lines
 */
function listView(heading, lines) {
  const items = lines.map((line) => element("li", {}, line));
  return lines.length > 0 && element("div", { class: "aside" }, element("h3", {}, heading), element("ul", {}, ...items));
}

/** @param {Result} result */
export function resultView(result) {
  const texts = result.parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
  const characters = texts.reduce((sum, text) => sum + [...text].length, 0);
  const parts = element("div", { class: "parts" });
  /** @param {string} name */
  const show = (name) => {
    layout.show(name);
    fill(parts, ...result.parts.map((part) => partView(part, name === "Indented")));
    if (result.parts.length === 0) fill(parts, element("p", { class: "help" }, "The result is empty."));
  };
  const layout = switcher("Show JSON", ["Indented", "As sent"], show);
  show("Indented");
  const status = element(
    "div",
    { class: "status" },
    statusBadge(result.error),
    result.is_cut && badge("cut to size", "warn"),
    result.is_tainted && badge("untrusted", "warn"),
    element("span", { class: "help" }, `${duration(result.duration_ms)} · ${count(characters, "character")}`),
    texts.some((text) => indent(text) !== text) && layout.element,
  );
  const repairs = result.repairs.map((repair) => `${repair.path}: ${repair.message}`);
  return element(
    "div",
    {},
    status,
    parts,
    listView("Repairs, which the model is not told of", repairs),
    listView("Causes, which the model is not shown", result.causes),
  );
}
