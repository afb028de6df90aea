// Gives a script its globals `tools` and `search`, whose calls the host answers.
// @ts-check
/* exported connect */

/**
 * @param {(name: string | null, argument: unknown) => number} send Asks the host to call a tool, or to search. Gives the request's id.
 * @returns {(id: number, json?: string, failure?: string) => void} Settles the promise of a request.
 */
function connect(send) {
  /** @type {Map<number, {resolve: (value: unknown) => void, reject: (error: Error) => void, error: Error}>} */
  const waiting = new Map();

  /** @type {(name: string | null, argument: unknown) => Promise<unknown>} */
  const request = (name, argument) =>
    // The error is made now, so that it has the line of the call.
    new Promise((resolve, reject) => waiting.set(send(name, argument), { resolve, reject, error: new Error() }));

  // The engine is not told the names, so that the host alone decides which exist.
  const tools = new Proxy({}, {
    get: (_, name) => (typeof name === "string" && name !== "then" ? (args = {}) => request(name, args) : undefined),
    ownKeys() {
      throw new TypeError("the tools cannot be listed; find them with search()");
    },
  });
  Object.assign(globalThis, { tools, search: (/** @type {unknown} */ query) => request(null, String(query)) });

  return (id, json, failure) => {
    const promise = waiting.get(id);
    waiting.delete(id);
    if (json === undefined) {
      promise?.reject(Object.assign(promise.error, { message: failure }));
    } else {
      promise?.resolve(JSON.parse(json));
    }
  };
}
