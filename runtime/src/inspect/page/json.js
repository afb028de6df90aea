// @ts-check
// JSON whose numbers stay as they were written, since JavaScript would round a 64-bit id.

export class Numeral {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

/** @typedef {null | boolean | string | Numeral | unknown[] | Record<string, unknown>} Json */

/**
 * @param {string} text
 * @returns {Json}
 */
export function parse(text) {
  /**
   * @param {string} _key
   * @param {unknown} value
   * @param {{source?: string}} [context]
   */
  const keepNumbers = (_key, value, context) =>
    typeof value === "number" ? new Numeral(context?.source ?? String(value)) : value;
  return JSON.parse(text, keepNumbers);
}

/** @param {string} text */
export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Numeral);
}

/**
 * @param {unknown} value
 * @returns {string}
 */
export function write(value) {
  if (value instanceof Numeral) return value.text;
  if (Array.isArray(value)) return `[${value.map(write).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, child]) => `${JSON.stringify(key)}:${write(child)}`);
  return `{${entries.join(",")}}`;
}

/**
 * Adds line breaks to JSON text, and changes nothing else. Other text is given back as it is.
 * @param {string} text
 */
export function indent(text) {
  if (!isJson(text)) return text;
  let depth = 0;
  const lineBreak = () => `\n${"  ".repeat(depth)}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") {
      depth += 1;
      return token + lineBreak();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return lineBreak() + token;
    }
    if (token === ",") return token + lineBreak();
    return token === ":" ? ": " : token.trim();
  });
}

const REDACTED = "[redacted]";

/**
 * Recorded arguments without the placeholders for their secrets, which must not be sent as values.
 * @param {string} text
 */
export function withoutPlaceholders(text) {
  if (!text.includes(REDACTED)) return text;
  /**
   * A list goes whole, since its other items would change places.
   * @type {(value: unknown) => boolean}
   */
  const isKept = (value) => (Array.isArray(value) ? value.every(isKept) : typeof value !== "string" || !value.includes(REDACTED));
  /** @type {(value: unknown) => unknown} */
  const strip = (value) => {
    if (Array.isArray(value)) return value.map(strip);
    if (!isObject(value)) return value;
    const kept = Object.entries(value).filter(([, child]) => isKept(child));
    return Object.fromEntries(kept.map(([key, child]) => [key, strip(child)]));
  };
  const value = isJson(text) ? parse(text) : null;
  return isObject(value) ? write(strip(value)) : "{}";
}
