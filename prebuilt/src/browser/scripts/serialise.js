/* exported serialise */

/**
 * The start of the JSON of `this`, once it has settled.
 * @this {unknown}
 * @returns {Promise<string>}
 */
async function serialise() {
  "use strict";
  /** @type {(key: string, value: unknown) => unknown} */
  const writable = (_, value) => {
    if (value instanceof Node) return value instanceof Element ? value.outerHTML : value.textContent;
    if ([Map, Set, NodeList, HTMLCollection].some((kind) => value instanceof kind)) return [...value];
    if (typeof value?.next === "function" && Symbol.iterator in value) return [...value];
    const isOpaque = ["bigint", "function", "symbol"].includes(typeof value);
    return isOpaque || value instanceof Error || value instanceof RegExp ? String(value) : value;
  };
  return (JSON.stringify(await this, writable) ?? "null").slice(0, 20000);
}
