// @ts-check
// Building elements. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== null && value !== undefined) {
      made.setAttribute(name, value === true ? "" : String(value));
    }
  }
  fill(made, ...children);
  return made;
}

/**
 * Replaces what is in `parent`.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child instanceof Node || typeof child === "string"));
}

/**
 * @param {string} text
 * @param {() => unknown} action
 * @param {Parameters<typeof element>[1]} attributes
 */
export function button(text, action, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, text);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}.`);
  return found;
}

let lastId = 0;

export function newId() {
  lastId += 1;
  return `id${lastId}`;
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {string[]} names
 * @param {(name: string) => void} choose
 */
export function switcher(label, names, choose) {
  const buttons = names.map((name) => button(name, () => choose(name)));
  /** @param {string} chosen */
  const show = (chosen) => {
    for (const one of buttons) one.setAttribute("aria-pressed", String(one.textContent === chosen));
  };
  show(names[0]);
  return { element: element("div", { class: "switcher", role: "group", "aria-label": label }, ...buttons), show };
}

/**
 * @param {string} text
 * @param {string} tone
 */
export function badge(text, tone = "") {
  return element("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {string} tone
 * @param {...Child} children
 */
export function notice(tone, ...children) {
  return element("p", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, ...children);
}

/** @param {string} text */
export function code(text) {
  // It can scroll, so the keyboard must be able to reach it.
  return element("pre", { tabindex: 0 }, text);
}

/**
 * @param {string} caption
 * @param {string[]} headings A heading that starts with # is that of a column of numbers.
 * @param {Child[][]} rows
 */
export function table(caption, headings, rows) {
  const kinds = headings.map((heading) => heading.startsWith("#") && "number");
  const head = headings.map((text, at) => element("th", { scope: "col", class: kinds[at] }, text.replace("#", "")));
  const body = rows.map((row) => element("tr", {}, ...row.map((cell, at) => element("td", { class: kinds[at] }, cell))));
  return element(
    "div",
    { class: "table", role: "region", "aria-label": caption, tabindex: 0 },
    element("table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body)),
  );
}

let toastTimer = 0;

/** @param {string} message */
export function toast(message) {
  const area = byId("toast");
  area.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (area.textContent = ""), 4000);
}

/**
 * @param {string} text
 * @param {string} what
 */
export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied the ${what}.`);
  } catch (error) {
    toast(`Could not copy: ${messageOf(error)}`);
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export function count(amount, noun) {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms >= 1000) return `${Number((ms / 1000).toFixed(1))} s`;
  return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}
