// @ts-check
// The fields of a form, made from a schema. A value that a field cannot show gets a JSON field
// instead, so that going from JSON to the form loses nothing.

import { button, element, fill, newId } from "./dom.js";
import { isJson, isObject, write } from "./json.js";
import { branchName, branches, canShow, choiceName, choices, isMeantFor, resolve, summary, typeOf } from "./schema.js";

/** @import { Schema } from "./schema.js" */

/**
 * @typedef {object} Editor
 * @property {HTMLElement} element
 * @property {() => string | undefined} read Its JSON text, or undefined if it is not set.
 * @property {() => [string | number, Field][]} [children] Each with its key or its index.
 *
 * @typedef {Editor & {notes: HTMLElement, control: HTMLElement}} Field
 *
 * @typedef {object} Place
 * @property {Schema} root
 * @property {string} name
 * @property {boolean} required
 * @property {number} depth
 */

// Deeper objects are built only when asked for, since a schema may be recursive.
const MAX_EAGER_DEPTH = 4;
// A longer list or map is edited as JSON.
const MAX_ROWS = 200;

/**
 * An editor with its label, its description and room for faults.
 * @param {Schema} given
 * @param {unknown} value
 * @param {Place} place
 * @param {HTMLElement} [action] A button for the label's line.
 * @returns {Field}
 */
function field(given, value, place, action) {
  const schema = resolve(given, place.root);
  const made = editor(schema, value, place);
  const control = made.element;
  const isInput = control.matches("input, select, textarea");
  const label = element(isInput ? "label" : "span", { class: "name", id: newId() }, place.name);
  const notes = element("div", { class: "notes", id: newId() });
  const help = element("p", { class: "help", id: newId() }, schema.description);
  control.id = newId();
  control.setAttribute("aria-describedby", `${notes.id} ${help.id}`);
  if (isInput) {
    label.setAttribute("for", control.id);
    control.setAttribute("aria-required", String(place.required));
  } else {
    control.setAttribute("role", "group");
    control.setAttribute("aria-labelledby", label.id);
  }
  const mark = place.required && !action && element("span", { class: "required" }, "required");
  const line = element("div", { class: "label" }, label, mark, element("span", { class: "rules" }, summary(schema)), action);
  const parts = isInput ? [control, notes] : [notes, control];
  return { ...made, notes, control, element: element("div", { class: "field" }, line, help, ...parts) };
}

/**
 * @param {Schema} schema Resolved.
 * @param {unknown} value
 * @param {Place} place
 * @returns {Editor}
 */
export function editor(schema, value, place) {
  const alternatives = branches(schema, place.root);
  if (alternatives.length > 0) return unionEditor(alternatives, value, place);
  const rows = Array.isArray(value) || isObject(value) ? Object.keys(value).length : 0;
  if ((value !== undefined && !canShow(schema, value)) || rows > MAX_ROWS) return jsonEditor(value);
  const values = choices(schema);
  if (values) return choiceEditor(schema, values, value, place);
  switch (typeOf(schema)) {
    case "string":
      return textEditor(schema, value, place);
    case "integer":
    case "number":
      return numberEditor(schema, value);
    case "array":
      return arrayEditor(schema, Array.isArray(value) ? value : undefined, place);
    case "object":
      return optionalObjectEditor(schema, isObject(value) ? value : undefined, place);
    default:
      return jsonEditor(value);
  }
}

/** @param {Schema} schema */
function placeholder(schema) {
  return "default" in schema && choiceName(schema.default);
}

/**
 * @param {Schema} schema
 * @param {unknown} value
 * @param {Place} place
 * @returns {Editor}
 */
function textEditor(schema, value, place) {
  const attributes = { spellcheck: "false", autocomplete: "off", placeholder: placeholder(schema) };
  const isSecret = schema.writeOnly || schema.format === "password";
  const input = isSecret ? element("input", { type: "password", ...attributes }) : element("textarea", { rows: 1, ...attributes });
  input.value = typeof value === "string" ? value : "";
  // The browser changes line endings, so text that was not edited is sent as it came.
  let isEdited = false;
  input.addEventListener("input", () => (isEdited = true));
  const read = () => {
    if (!isEdited) return value === undefined ? undefined : write(value);
    return input.value === "" && !place.required ? undefined : write(input.value);
  };
  return { element: input, read };
}

/**
 * @param {Schema} schema
 * @param {unknown} value
 * @returns {Editor}
 */
function numberEditor(schema, value) {
  // Not type="number", which would round, and hide the mistakes that one comes here to try.
  const input = element("input", { class: "short", inputmode: "decimal", autocomplete: "off", placeholder: placeholder(schema) });
  input.value = value === undefined ? "" : write(value);
  return { element: input, read: () => typedJson(input.value) };
}

/**
 * @param {unknown} value
 * @returns {Editor}
 */
function jsonEditor(value) {
  const input = element("textarea", { rows: 1, spellcheck: "false", placeholder: "Any JSON" });
  input.value = value === undefined ? "" : write(value);
  return { element: input, read: () => typedJson(input.value) };
}

/**
 * What is not JSON is sent as a string, for the program to repair or explain.
 * @param {string} text
 */
function typedJson(text) {
  if (text.trim() === "") return undefined;
  return isJson(text) ? text.trim() : write(text);
}

/**
 * @param {string[]} names
 * @param {number} chosen -1 for none.
 * @param {string} unset
 */
function select(names, chosen, unset) {
  const options = [unset, ...names].map((name) => element("option", {}, name));
  const made = element("select", {}, ...options);
  made.selectedIndex = chosen + 1;
  return made;
}

/**
 * @param {Schema} schema
 * @param {unknown[]} values
 * @param {unknown} value
 * @param {Place} place
 * @returns {Editor}
 */
function choiceEditor(schema, values, value, place) {
  const texts = values.map(write);
  const chosen = place.required && values.length === 1 ? 0 : texts.indexOf(write(value));
  const unset = "default" in schema ? `not set (${placeholder(schema)})` : "not set";
  const input = select(values.map(choiceName), chosen, unset);
  return { element: input, read: () => texts[input.selectedIndex - 1] };
}

/**
 * @param {Schema[]} alternatives
 * @param {unknown} value
 * @param {Place} place
 * @returns {Editor}
 */
function unionEditor(alternatives, value, place) {
  const chosen = value === undefined ? -1 : alternatives.findIndex((branch) => isMeantFor(branch, value));
  if (value !== undefined && chosen < 0) return jsonEditor(value);
  const input = select(alternatives.map(branchName), chosen, "not set");
  input.setAttribute("aria-label", `Variant of ${place.name}`);
  const holder = element("div");
  /** @type {Editor | undefined} */
  let inner;
  /** @param {unknown} [start] */
  const build = (start) => {
    const branch = alternatives[input.selectedIndex - 1];
    inner = branch && editor(branch, start, { ...place, required: true });
    if (inner?.element.matches("input, select, textarea")) inner.element.setAttribute("aria-label", `Value of ${place.name}`);
    const help = [branch?.description, branch && typeOf(branch) !== "object" && summary(branch)].filter(Boolean);
    const isFixed = branch && choices(branch)?.length === 1;
    fill(holder, !isFixed && element("p", { class: "help" }, help.join(" · ")), !isFixed && inner?.element);
  };
  build(value);
  input.addEventListener("change", () => build());
  return {
    element: element("div", { class: "union" }, input, holder),
    read: () => inner?.read(),
    children: () => inner?.children?.() ?? [],
  };
}

/**
 * Moves the focus to the first control in `container`.
 * @param {HTMLElement} container
 */
export function focusInside(container) {
  const first = container.querySelector("input, select, textarea") ?? container.querySelector("button");
  if (first instanceof HTMLElement) first.focus();
}

/**
 * @param {Schema} schema
 * @param {unknown[] | undefined} value
 * @param {Place} place
 * @returns {Editor}
 */
function arrayEditor(schema, value, place) {
  /** @type {Field[]} */
  const items = [];
  const list = element("div", { class: "rows" });
  // With no items, this tells an empty list from none.
  let isSet = value !== undefined;
  const empty = button("", () => {
    isSet = !isSet;
    renumber();
  }, { class: "quiet" });
  const renumber = () => {
    empty.hidden = items.length > 0;
    empty.textContent = isSet ? "Sent as []. Leave it out" : "Send an empty list";
    items.forEach((item, index) => {
      item.element.querySelector(".name")?.replaceChildren(`${place.name}[${index}]`);
      item.element.querySelector(".label button")?.setAttribute("aria-label", `Remove ${place.name}[${index}]`);
    });
  };
  /** @param {unknown} [start] */
  const add = (start) => {
    const remove = button("Remove", () => {
      items.splice(items.indexOf(item), 1);
      item.element.remove();
      renumber();
      more.focus();
    }, { class: "quiet" });
    const own = schema.prefixItems?.[items.length] ?? schema.items ?? {};
    const name = `${place.name}[${items.length}]`;
    const item = field(own, start, { ...place, name, required: true, depth: place.depth + 1 }, remove);
    items.push(item);
    list.append(item.element);
    renumber();
    return item;
  };
  const more = button("Add an item", () => focusInside(add().element), { "aria-label": `Add an item to ${place.name}` });
  const isTuple = place.required && place.depth < MAX_EAGER_DEPTH && schema.prefixItems;
  for (const start of value ?? (isTuple ? isTuple.map(() => undefined) : [])) add(start);
  renumber();
  const read = () => {
    const texts = items.map((item) => item.read());
    const end = texts.findLastIndex((text) => text !== undefined) + 1;
    // An item that is not filled in keeps its place, so that no other value moves.
    return end > 0 || isSet ? `[${texts.slice(0, end).map((text) => text ?? "null").join(",")}]` : undefined;
  };
  const actions = element("div", { class: "actions" }, more, empty);
  return { element: element("div", { class: "nested" }, list, actions), read, children: () => [...items.entries()] };
}

/**
 * @param {Schema} schema
 * @param {Record<string, unknown> | undefined} value
 * @param {Place} place
 * @returns {Editor}
 */
function optionalObjectEditor(schema, value, place) {
  if (place.required && place.depth < MAX_EAGER_DEPTH) return objectEditor(schema, value ?? {}, place);
  const holder = element("div");
  /** @type {Editor | undefined} */
  let inner;
  /** @param {Record<string, unknown> | undefined} start */
  const build = (start) => {
    inner = start && objectEditor(schema, start, place);
    const verb = inner ? "Leave out" : "Set";
    const toggle = button(`${verb} ${place.name}`, () => {
      build(inner ? undefined : {});
      focusInside(holder);
    }, { class: inner && "quiet" });
    fill(holder, inner?.element, toggle);
  };
  build(value);
  return { element: holder, read: () => inner?.read(), children: () => inner?.children?.() ?? [] };
}

/**
 * @param {Schema} schema
 * @param {Record<string, unknown>} value
 * @param {Place} place
 * @returns {Editor}
 */
function objectEditor(schema, value, place) {
  const below = { ...place, depth: place.depth + 1 };
  const properties = schema.properties ?? {};
  /** @type {{key: () => string, field: Field, element: HTMLElement}[]} */
  const entries = Object.entries(properties).map(([name, property]) => {
    const required = schema.required?.includes(name) ?? false;
    const made = field(property, Object.hasOwn(value, name) ? value[name] : undefined, { ...below, name, required });
    return { key: () => name, field: made, element: made.element };
  });
  const list = element("div", { class: "rows" }, ...entries.map((entry) => entry.element));

  const others = schema.additionalProperties || Object.values(schema.patternProperties ?? {})[0];
  /**
   * @param {string} name
   * @param {unknown} [start]
   */
  const add = (name, start) => {
    const key = element("input", { "aria-label": `Key in ${place.name}`, placeholder: "key", autocomplete: "off" });
    key.value = name;
    const remove = button("Remove", () => {
      entries.splice(entries.indexOf(entry), 1);
      entry.element.remove();
      focusInside(container);
    }, { class: "quiet" });
    const made = field(others ?? {}, start, { ...below, name: "value", required: true }, remove);
    const entry = { key: () => key.value, field: made, element: element("div", { class: "pair" }, key, made.element) };
    entries.push(entry);
    list.append(entry.element);
    return entry.element;
  };
  for (const [name, start] of Object.entries(value)) {
    if (!Object.hasOwn(properties, name)) add(name, start);
  }
  const isMap = others || (!schema.properties && schema.additionalProperties !== false);
  const more = isMap && button("Add a key", () => focusInside(add("")), { "aria-label": `Add a key to ${place.name}` });
  const isEmpty = entries.length === 0 && !more && element("p", { class: "help" }, "There is nothing to fill in.");
  const container = element("div", { class: place.depth > 0 && "nested" }, list, more, isEmpty);
  const read = () => {
    const texts = entries.map((entry) => [write(entry.key()), entry.field.read()]);
    return `{${texts.filter(([, text]) => text !== undefined).map((pair) => pair.join(":")).join(",")}}`;
  };
  return { element: container, read, children: () => entries.map((entry) => [entry.key(), entry.field]) };
}
