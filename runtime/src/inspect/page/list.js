// @ts-check
// The searchable list of tools, resources and prompts.

import { badge, element, fill } from "./dom.js";

/** @import { Entry, Key } from "./api.js" */

const GROUPS = { tool: "Tools", resource: "Resources", prompt: "Prompts" };
const TONES = new Map([["read_only", "good"], ["destructive", "bad"], ["needs_approval", "warn"], ["taints", "warn"]]);

/** @param {Key} key */
export function hashOf({ kind, name }) {
  return `#/${kind}/${encodeURIComponent(name)}`;
}

/** @param {Entry} entry */
export function flagBadges(entry) {
  return entry.flags.map((flag) => badge(flag, TONES.get(flag) ?? "info"));
}

/** @param {Entry} entry */
function row(entry) {
  const link = element(
    "a",
    { href: hashOf(entry), tabindex: -1 },
    element("span", { class: "mono" }, entry.name),
    element("span", { class: "summary" }, entry.description.slice(0, 200).split("\n\n")[0]),
    element("span", { class: "badges" }, ...flagBadges(entry), ...entry.tags.map((tag) => badge(tag))),
  );
  const words = [entry.name, entry.title, entry.description, ...entry.tags, ...entry.flags, ...entry.capabilities];
  return { entry, link, item: element("li", {}, link), text: words.join(" ").toLowerCase() };
}

/** The list is one stop for Tab, and the arrow keys move within it. */
export class List {
  #rows;
  /** @type {HTMLAnchorElement[]} */
  #shown = [];
  #groups = element("div", { class: "groups" });
  #found = element("p", { class: "help", role: "status" });
  search = element("input", { type: "search", placeholder: "Search names, tags and flags", "aria-label": "Search", autocomplete: "off" });

  /**
   * @param {HTMLElement} parent
   * @param {Entry[]} entries
   */
  constructor(parent, entries) {
    this.#rows = entries.map(row);
    this.search.addEventListener("input", () => this.#filter());
    parent.addEventListener("keydown", (event) => this.#move(event));
    fill(parent, element("div", { class: "search" }, this.search, this.#found), this.#groups);
    this.#filter();
  }

  /** @param {string} hash */
  mark(hash) {
    for (const { link } of this.#rows) {
      if (link.hash === hash) link.setAttribute("aria-current", "page");
      else link.removeAttribute("aria-current");
    }
    this.#chooseTabStop();
    this.#shown.find((link) => link.hash === hash)?.scrollIntoView({ block: "nearest" });
  }

  #filter() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = this.#rows.filter(({ text }) => words.every((word) => text.includes(word)));
    /** @param {Entry} entry */
    const inName = (entry) => words.filter((word) => entry.name.toLowerCase().includes(word)).length;
    matching.sort((a, b) => inName(b.entry) - inName(a.entry));
    this.#shown = [];
    const groups = Object.entries(GROUPS).map(([kind, heading]) => {
      const rows = matching.filter(({ entry }) => entry.kind === kind);
      const list = element("ul");
      for (const { item, link } of rows) {
        list.append(item);
        this.#shown.push(link);
      }
      const amount = element("span", {}, rows.length.toLocaleString("en"));
      return rows.length > 0 && element("div", {}, element("h2", {}, heading, amount), list);
    });
    fill(this.#groups, ...groups);
    this.#found.textContent = words.length > 0 ? `${matching.length.toLocaleString("en")} of ${this.#rows.length.toLocaleString("en")} match` : "";
    this.#groups.scrollTop = 0;
    this.#chooseTabStop();
  }

  #chooseTabStop() {
    const stop = this.#shown.find((link) => link.hasAttribute("aria-current")) ?? this.#shown[0];
    for (const link of this.#shown) link.tabIndex = link === stop ? 0 : -1;
  }

  /** @param {KeyboardEvent} event */
  #move(event) {
    const stops = [this.search, ...this.#shown];
    const at = stops.findIndex((stop) => stop === event.target);
    if (event.key === "Enter" && at === 0) {
      this.#shown[0]?.click();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      stops[at + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
    } else {
      return;
    }
    event.preventDefault();
  }
}
