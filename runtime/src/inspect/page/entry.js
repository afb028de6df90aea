// @ts-check
// The view of one tool, resource or prompt, in which it is run.

import { call, cancel } from "./api.js";
import { Arguments } from "./arguments.js";
import { definitionsView } from "./definitions.js";
import { badge, button, copy, duration, element, fill, messageOf, notice, switcher, toast } from "./dom.js";
import { flagBadges } from "./list.js";
import { ask } from "./question.js";
import { progressView, resultView } from "./result.js";

/** @import { Details, Entry } from "./api.js" */

const VERBS = { tool: "Run", resource: "Read", prompt: "Render" };

/**
 * A command for a POSIX shell.
 * @param {string[]} words
 */
export function command(words) {
  return words.map((word) => (/^[\w./:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

export class EntryView {
  #entry;
  #arguments;
  #result = element("div", {}, element("p", { class: "help" }, "Nothing has run yet."));
  #announcement = element("span", { class: "unseen", role: "status" });
  #start;
  #cancel = button("Cancel", () => cancel(this.#callId).catch((error) => toast(messageOf(error))), { hidden: true });
  #callId = -1;
  #isRunning = false;
  #body = element("div");
  #tabs = switcher("View", ["Run", "Definitions"], (name) => this.#showTab(name));
  #pages;
  element;

  /**
   * @param {Entry} entry
   * @param {Details} details
   * @param {string[]} program
   */
  constructor(entry, details, program) {
    this.#entry = entry;
    this.#arguments = new Arguments(details.input);
    this.#start = element("button", { class: "primary", title: "Ctrl+Enter", "aria-keyshortcuts": "Control+Enter Meta+Enter" }, VERBS[entry.kind]);
    const hasDefinitions = details.definitions.length > 0;
    this.#pages = new Map([["Run", this.#runPage(details, program)]]);
    if (hasDefinitions) this.#pages.set("Definitions", definitionsView(details));
    this.#tabs.element.classList.add("tabs");
    this.#showTab("Run");

    const facts = [
      ...flagBadges(entry),
      ...entry.tags.map((tag) => badge(tag)),
      ...entry.capabilities.map((capability) => badge(`needs ${capability}`, "outline")),
      details.timeout_ms !== null && badge(`time-out ${duration(details.timeout_ms)}`, "outline"),
    ];
    this.element = element(
      "article",
      {},
      element("a", { class: "back", href: "#/" }, "← Back to the list"),
      element("div", { class: "heading" }, element("h1", { class: "mono" }, entry.name), element("span", { class: "help" }, entry.title ?? entry.kind)),
      element("div", { class: "badges" }, ...facts),
      entry.description !== "" && element("div", { class: "prose description", tabindex: 0, role: "region", "aria-label": "Description" }, entry.description),
      details.problem && notice("bad", details.problem),
      hasDefinitions && this.#tabs.element,
      this.#body,
    );
  }

  /**
   * @param {Details} details
   * @param {string[]} program
   */
  #runPage({ examples }, program) {
    const { kind, name } = this.#entry;
    const words = () => [...program, kind === "tool" ? "call" : "render-prompt", name, this.#arguments.read()];
    const actions = element(
      "div",
      { class: "actions" },
      this.#start,
      this.#cancel,
      kind !== "resource" && button("Copy as a command", () => copy(command(words()), "command"), { class: "quiet" }),
    );
    const fillers = examples.map((example, at) => button(`Example ${at + 1}`, () => this.#arguments.write(example), { class: "link" }));
    const heading = element("div", { class: "heading" }, element("h2", {}, "Arguments"), ...fillers, this.#arguments.mode.element);
    const form = element("form", { class: "card", "aria-label": "Arguments", novalidate: true }, heading, this.#arguments.element, actions);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.run();
    });
    form.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.run();
    });
    const title = element("h2", {}, kind === "tool" ? "What the model reads" : "What the client gets");
    const result = element("section", { class: "card result", "aria-label": "Result" }, element("div", { class: "heading" }, title), this.#announcement, this.#result);
    return element("div", { class: "columns" }, form, result);
  }

  /** @param {string} name */
  #showTab(name) {
    this.#tabs.show(name);
    fill(this.#body, this.#pages.get(name));
  }

  /** @param {string} text */
  fillIn(text) {
    this.#showTab("Run");
    this.#arguments.write(text);
    if (!this.#isRunning) fill(this.#result, element("p", { class: "help" }, "These arguments have not run yet."));
  }

  /** @param {string} text */
  async run(text = this.#arguments.read()) {
    if (this.#isRunning) return;
    this.#setRunning(true);
    this.#arguments.annotate([], []);
    fill(this.#result, progressView());
    const closers = [];
    let hasEnded = false;
    try {
      for await (const event of call(this.#entry, text)) {
        if (event.event === "started") {
          this.#callId = event.id;
          this.#cancel.hidden = false;
        } else if (event.event === "progress") {
          fill(this.#result, progressView(event));
        } else if (event.event === "question") {
          closers.push(ask(event, this.#entry.name));
        } else {
          hasEnded = true;
          fill(this.#result, resultView(event));
          this.#arguments.annotate(event.faults, event.repairs);
          this.#announcement.textContent = event.error ? "The call failed." : "The call succeeded.";
          this.#result.scrollIntoView({ block: "nearest" });
        }
      }
      if (!hasEnded) throw new Error("The program ended before the call did.");
    } catch (error) {
      fill(this.#result, notice("bad", messageOf(error)));
    }
    for (const close of closers) close();
    this.#setRunning(false);
  }

  /** @param {boolean} isRunning */
  #setRunning(isRunning) {
    this.#isRunning = isRunning;
    // Not `disabled`, which would take the keyboard's focus away.
    this.#start.setAttribute("aria-disabled", String(isRunning));
    if (isRunning) this.#announcement.textContent = "Running.";
    if (document.activeElement === this.#cancel) this.#start.focus();
    this.#cancel.hidden = true;
  }
}
