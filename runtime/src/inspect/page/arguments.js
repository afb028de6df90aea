// @ts-check
// The arguments of a call, as a form or as raw JSON, with faults and repairs beside their fields.

import { element, fill, messageOf, notice, switcher } from "./dom.js";
import { editor } from "./fields.js";
import { indent, isObject, parse } from "./json.js";
import { branches, resolve } from "./schema.js";

/** @import { Note } from "./api.js" */
/** @import { Editor, Field } from "./fields.js" */
/** @import { Schema } from "./schema.js" */

/**
 * @param {string} schemaText
 * @param {unknown} [value]
 */
export function form(schemaText, value) {
  const root = /** @type {Schema} */ (parse(schemaText));
  const schema = resolve(root, root);
  // Beside properties of its own, a union at the root adds optional ones, and says which go together.
  if (Object.keys(schema.properties ?? {}).length > 0) {
    const others = branches(schema, root).flatMap((branch) => Object.entries(branch.properties ?? {}));
    const own = Object.entries(schema.properties ?? {});
    schema.properties = Object.fromEntries([...own, ...others, ...own]);
    delete schema.anyOf;
    delete schema.oneOf;
  }
  return editor(schema, value, { root, name: "arguments", required: true, depth: 0 });
}

/**
 * Every field, by its path as the program writes it.
 * @param {Editor} parent
 * @param {string} prefix
 * @returns {[string, Field][]}
 */
function fieldsByPath(parent, prefix = "") {
  return (parent.children?.() ?? []).flatMap(([step, child]) => {
    const isPlain = typeof step === "string" && /^[\p{L}\p{N}_$-]+$/u.test(step);
    const path = isPlain ? [prefix, step].filter(Boolean).join(".") : `${prefix}[${JSON.stringify(step)}]`;
    return [[path, child], ...fieldsByPath(child, path)];
  });
}

export class Arguments {
  #schema;
  #form;
  #isRaw = false;
  #raw = element("textarea", { class: "raw", "aria-label": "Arguments as JSON", spellcheck: "false" });
  #notes = element("div", { class: "notes" });
  #holder = element("div");
  mode = switcher("Edit as", ["Form", "JSON"], (name) => (name === "JSON" ? this.#showRaw(indent(this.read())) : this.#switchToForm()));
  element = element("div", {}, this.#notes, this.#holder);

  /** @param {string} schema */
  constructor(schema) {
    this.#schema = schema;
    this.#form = form(schema);
    fill(this.#holder, this.#form.element);
  }

  read() {
    return this.#isRaw ? this.#raw.value : (this.#form.read() ?? "{}");
  }

  /**
   * Shows `text` in the form, or as raw text if it is no JSON object.
   * @param {string} text
   */
  write(text) {
    if (this.#showForm(text) !== undefined) this.#showRaw(text);
  }

  #switchToForm() {
    const problem = this.#showForm(this.read().trim() || "{}");
    if (problem) fill(this.#notes, notice("bad", `The form cannot show this: ${problem}`));
  }

  /**
   * Gives the reason if it cannot.
   * @param {string} text
   */
  #showForm(text) {
    let value;
    try {
      value = parse(text);
    } catch (error) {
      return messageOf(error);
    }
    if (!isObject(value)) return "it is not a JSON object.";
    this.#form = form(this.#schema, value);
    this.#show(false, this.#form.element);
    return undefined;
  }

  /** @param {string} text */
  #showRaw(text) {
    this.#raw.value = text;
    this.#show(true, this.#raw);
  }

  /**
   * @param {boolean} isRaw
   * @param {HTMLElement} content
   */
  #show(isRaw, content) {
    this.#isRaw = isRaw;
    this.mode.show(isRaw ? "JSON" : "Form");
    fill(this.#notes);
    fill(this.#holder, content);
  }

  /**
   * Puts each note beside its field, or else beside the nearest field that holds that place.
   * @param {Note[]} faults
   * @param {Note[]} repairs
   */
  annotate(faults, repairs) {
    const fields = this.#isRaw ? [] : fieldsByPath(this.#form);
    for (const notes of this.element.querySelectorAll(".notes")) fill(notes);
    for (const control of this.element.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
    for (const note of [...faults, ...repairs]) {
      const isFault = faults.includes(note);
      const [path, field] = fields.findLast(([own]) => note.path === own || [".", "["].some((next) => note.path.startsWith(own + next))) ?? [];
      const message = (isFault ? "" : "repaired: ") + note.message;
      const text = path === note.path ? message : `${note.path}: ${message}`;
      (field?.notes ?? this.#notes).append(element("p", { class: isFault ? "fault" : "repair" }, text));
      if (isFault && field?.control.matches("input, select, textarea")) field.control.setAttribute("aria-invalid", "true");
    }
  }
}
