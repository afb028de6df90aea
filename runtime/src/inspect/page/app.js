// @ts-check
// Start-up, the theme, and the view that the address names.

import { catalogue, describe } from "./api.js";
import { byId, count, element, fill, messageOf, notice } from "./dom.js";
import { EntryView } from "./entry.js";
import { historyView } from "./history.js";
import { withoutPlaceholders } from "./json.js";
import { List, hashOf } from "./list.js";
import { recordingView } from "./recording.js";

/** @import { Catalogue, Entry } from "./api.js" */

const main = byId("main");

export class App {
  #entries;
  #list;
  /**
   * Kept, so that a form and a running call outlast a look at something else.
   * @type {Map<Entry, Promise<EntryView>>}
   */
  #views = new Map();
  #recording = recordingView(this);
  program;

  /** @param {Catalogue} found */
  constructor({ program, entries }) {
    this.program = program;
    this.#entries = new Map(entries.map((entry) => [hashOf(entry), entry]));
    this.#list = new List(byId("list"), entries);
    byId("program").textContent = program[0].split(/[\\/]/).pop() ?? "";
    addEventListener("hashchange", () => this.show(true));
    addEventListener("keydown", (event) => {
      const isTyping = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
      if (event.key !== "/" || isTyping) return;
      event.preventDefault();
      if (!this.#list.search.checkVisibility()) {
        history.pushState(null, "", "#/");
        this.show(false);
      }
      this.#list.search.select();
      this.#list.search.focus();
    });
  }

  /** @param {string} tool */
  has(tool) {
    return this.#entries.has(hashOf({ kind: "tool", name: tool }));
  }

  /**
   * @param {string} tool
   * @param {string} text
   * @param {boolean} runs
   */
  async openCall(tool, text, runs) {
    const hash = hashOf({ kind: "tool", name: tool });
    const entry = this.#entries.get(hash);
    if (!entry) return;
    location.hash = hash;
    const view = await this.#view(entry);
    view.fillIn(runs ? text : withoutPlaceholders(text));
    if (runs) view.run(text);
  }

  /** @param {Entry} entry */
  #view(entry) {
    const view = this.#views.get(entry) ?? describe(entry).then((details) => new EntryView(entry, details, this.program));
    this.#views.set(entry, view);
    view.catch(() => this.#views.delete(entry));
    return view;
  }

  /** @param {boolean} movesFocus */
  async show(movesFocus) {
    const { hash } = location;
    const entry = this.#entries.get(hash);
    const name = ["history", "recording"].find((view) => hash === `#/${view}`) ?? "explore";
    document.body.dataset.view = entry ? "entry" : name;
    document.title = `${entry?.name ?? name} · Toolwright inspector`;
    for (const link of document.querySelectorAll(".top a")) {
      link.setAttribute("aria-current", link.getAttribute("data-view") === name ? "page" : "false");
    }
    this.#list.mark(hash);
    const content = await this.#content(name, entry).catch((error) => notice("bad", messageOf(error)));
    // The reader may have moved on in the meantime.
    if (location.hash !== hash) return;
    fill(main, content);
    main.scrollTop = 0;
    if (movesFocus) main.focus({ preventScroll: true });
  }

  /**
   * @param {string} name
   * @param {Entry | undefined} entry
   */
  async #content(name, entry) {
    if (entry) return (await this.#view(entry)).element;
    if (name === "history") return historyView(this);
    if (name === "recording") return this.#recording;
    const all = [...this.#entries.values()];
    const amounts = ["tool", "resource", "prompt"].map((kind) => count(all.filter((one) => one.kind === kind).length, kind));
    const advice = all.length > 0
      ? "Choose one to see it as a model does, and to try it."
      : "A crate that the program never names is not linked, and its tools are not discovered.";
    const keys = element("p", { class: "help keys" }, element("kbd", {}, "/"), " search ", element("kbd", {}, "↑ ↓"), " move ", element("kbd", {}, "Ctrl+Enter"), " run");
    return element("article", { class: "welcome" }, element("h1", {}, amounts.join(", ")), element("p", { class: "help" }, advice), keys);
  }
}

function startTheme() {
  const toggle = byId("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (localStorage.getItem("theme") ?? (system.matches ? "dark" : "light")) === "dark";
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    toggle.textContent = isDark() ? "Light" : "Dark";
    toggle.setAttribute("aria-label", `${toggle.textContent} theme`);
  };
  toggle.addEventListener("click", () => {
    localStorage.setItem("theme", isDark() ? "light" : "dark");
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}

try {
  startTheme();
  await new App(await catalogue()).show(false);
} catch (error) {
  document.body.dataset.view = "failed";
  fill(main, notice("bad", messageOf(error)));
}
