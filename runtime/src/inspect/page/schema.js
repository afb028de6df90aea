// @ts-check
// Reading a normalised JSON Schema for the form. The program does the validating.

import { Numeral, isObject, write } from "./json.js";

/**
 * @typedef {object} Schema
 * @property {string | string[]} [type]
 * @property {string} [title]
 * @property {string} [description]
 * @property {string} [format]
 * @property {string} [pattern]
 * @property {boolean} [writeOnly]
 * @property {unknown} [default]
 * @property {unknown} [const]
 * @property {unknown[]} [enum]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 * @property {Schema | false} [additionalProperties]
 * @property {Record<string, Schema>} [patternProperties]
 * @property {Schema} [items]
 * @property {Schema[]} [prefixItems]
 * @property {Schema[]} [allOf]
 * @property {Schema[]} [anyOf]
 * @property {Schema[]} [oneOf]
 * @property {string} [$ref]
 * @property {Record<string, Schema>} [$defs]
 */

/**
 * `schema` with its reference and its `allOf` merged in. The program has refused those that loop.
 * @param {Schema} schema
 * @param {Schema} root
 * @returns {Schema}
 */
export function resolve(schema, root) {
  const { $ref, allOf = [], ...own } = schema;
  const target = $ref ? [root.$defs?.[$ref.replace("#/$defs/", "")] ?? {}] : [];
  return [...target, ...allOf].map((part) => resolve(part, root)).reduceRight((all, part) => merge(part, all), own);
}

/**
 * @param {Schema} base
 * @param {Schema} over
 * @returns {Schema}
 */
function merge(base, over) {
  const merged = { ...base, ...over };
  if (base.properties && over.properties) merged.properties = { ...base.properties, ...over.properties };
  if (base.required && over.required) merged.required = [...base.required, ...over.required];
  return merged;
}

/**
 * The alternatives of a union or of a list of types. Empty if there is no choice.
 * @param {Schema} schema
 * @param {Schema} root
 * @returns {Schema[]}
 */
export function branches(schema, root) {
  if (choices(schema)) return [];
  const { anyOf, oneOf, ...shared } = schema;
  delete shared.title;
  delete shared.description;
  delete shared.default;
  const types = Array.isArray(schema.type) ? schema.type.map((type) => ({ type })) : [];
  return (anyOf ?? oneOf ?? types).map((branch) => merge(shared, resolve(branch, root)));
}

/** @param {Schema} schema */
export function choices(schema) {
  if ("const" in schema) return [schema.const];
  if (schema.type === "null") return [null];
  return schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);
}

/** @param {Schema} schema */
export function typeOf(schema) {
  return schema.type ?? (schema.properties && "object") ?? "any";
}

/**
 * The property that has one fixed value, as the tag of a union's branch does.
 * @param {Schema} branch
 */
function tagOf(branch) {
  for (const [key, property] of Object.entries(branch.properties ?? {})) {
    const values = choices(property);
    if (values?.length === 1 && branch.required?.includes(key)) return { key, value: values[0] };
  }
  return undefined;
}

/** @param {Schema} branch */
export function branchName(branch) {
  const tag = tagOf(branch);
  if (tag) return choiceName(tag.value);
  if (branch.title) return branch.title;
  if (branch.enum) return branch.enum.map(choiceName).join(" | ");
  return branch.required?.length ? `{ ${branch.required.join(", ")} }` : String(typeOf(branch));
}

/** @param {unknown} value */
export function choiceName(value) {
  return typeof value === "string" && value !== "" ? value : write(value);
}

/**
 * Whether the field for `schema` can show `value`.
 * @param {Schema} schema
 * @param {unknown} value
 */
export function canShow(schema, value) {
  const values = choices(schema);
  if (values) return values.some((choice) => write(choice) === write(value));
  switch (typeOf(schema)) {
    case "string":
      return typeof value === "string";
    case "integer":
    case "number":
      return value instanceof Numeral;
    case "array":
      return Array.isArray(value);
    case "object":
      return isObject(value);
    default:
      return true;
  }
}

/**
 * Whether `value` was meant for this branch of a union.
 * @param {Schema} branch
 * @param {unknown} value
 */
export function isMeantFor(branch, value) {
  if (!canShow(branch, value)) return false;
  if (!isObject(value)) return true;
  const tag = tagOf(branch);
  if (tag) return write(value[tag.key]) === write(tag.value);
  return (branch.required ?? []).every((key) => Object.hasOwn(value, key));
}

const RULES = {
  format: "",
  minimum: "≥ ",
  exclusiveMinimum: "> ",
  maximum: "≤ ",
  exclusiveMaximum: "< ",
  multipleOf: "multiple of ",
  minLength: "length ≥ ",
  maxLength: "length ≤ ",
  minItems: "items ≥ ",
  maxItems: "items ≤ ",
  pattern: "matches ",
};

/**
 * Its type, bounds and default in a line.
 * @param {Schema} schema
 */
export function summary(schema) {
  const words = [[schema.type ?? []].flat().join(" | ")];
  const keywords = new Map(Object.entries(schema));
  for (const [keyword, prefix] of Object.entries(RULES)) {
    if (keywords.has(keyword)) words.push(`${prefix}${keywords.get(keyword)}`);
  }
  if ("default" in schema) words.push(`default ${write(schema.default)}`);
  if (schema.writeOnly) words.push("secret");
  return words.filter(Boolean).join(" · ");
}
