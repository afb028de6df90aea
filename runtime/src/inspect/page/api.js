// @ts-check
// Requests to the program. The types are those of the Rust files beside this folder.

/**
 * @typedef {"tool" | "resource" | "prompt"} Kind
 * @typedef {{kind: Kind, name: string}} Key
 * @typedef {Key & {title: string | null, description: string, tags: string[], capabilities: string[], flags: string[]}} Entry
 * @typedef {{program: string[], entries: Entry[]}} Catalogue
 * @typedef {{path: string, keyword: string, value: string}} Dropped
 * @typedef {{dialect: string, text: string, bytes: number, error: string | null, not_strict: string | null, dropped: Dropped[]}} Definition
 * @typedef {{input: string, output: string | null, examples: string[], timeout_ms: number | null, problem: string | null, definitions: Definition[]}} Details
 * @typedef {{path: string, message: string}} Note
 * @typedef {{label: string | null} & ({type: "text", text: string} | {type: "image", media_type: string, base64: string})} Part
 * @typedef {{event: "result", duration_ms: number, error: string | null, parts: Part[], faults: Note[], repairs: Note[], causes: string[], is_cut: boolean, is_tainted: boolean}} Result
 * @typedef {{event: "progress", done: number, total: number | null, message: string | null}} Progress
 * @typedef {{event: "question", id: number, is_approval: boolean, message: string, schema: string}} Question
 * @typedef {{event: "started", id: number} | Progress | Question | Result} CallEvent
 * @typedef {{time_ms: number, duration_ms: number, tool: string, arguments: string, redacted?: string[], repairs?: unknown[], error?: string, result: string}} RecordedCall
 * @typedef {{calls: number, invalid: number, repaired: number, failed: number}} Counts
 * @typedef {{tool: string, path: string, faults: number, repairs: number, message: string, arguments: string | null}} ParameterRow
 * @typedef {{total: Counts, tools: (Counts & {tool: string})[], parameters: ParameterRow[], warnings: string[]}} Summary
 */

/**
 * This script's own address has the token, and so does one that is relative to it.
 * @param {string} name
 */
export function address(name) {
  return new URL(`api/${name}`, import.meta.url).href;
}

/**
 * @param {string} name
 * @param {BodyInit} [body]
 */
async function send(name, body) {
  let response;
  try {
    response = await fetch(address(name), body === undefined ? {} : { method: "POST", body });
  } catch (cause) {
    throw new Error("The program does not answer. If you started it again, open the new address that it printed.", { cause });
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @returns {Promise<Catalogue>} */
export async function catalogue() {
  return (await send("catalogue")).json();
}

/**
 * @param {Key} key
 * @returns {Promise<Details>}
 */
export async function describe({ kind, name }) {
  return (await send("describe", JSON.stringify({ kind, name }))).json();
}

/** @returns {Promise<RecordedCall[]>} */
export async function history() {
  const lines = (await (await send("history")).text()).split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

/**
 * @param {Blob} recording
 * @returns {Promise<Summary>}
 */
export async function summarise(recording) {
  return (await send("recording", recording)).json();
}

/** @param {number} id */
export async function cancel(id) {
  await send("cancel", JSON.stringify({ id }));
}

/**
 * @param {number} id
 * @param {"accept" | "decline" | "cancel"} action
 * @param {string} content JSON text.
 */
export async function answer(id, action, content) {
  await send("answer", `{"id":${id},"action":"${action}","content":${content}}`);
}

// A browser opens six connections to a host, and cancelling or answering needs a free one.
const MAX_RUNNING = 4;
let running = 0;

/**
 * @param {Key} key
 * @param {string} text
 * @returns {AsyncGenerator<CallEvent>}
 */
export async function* call({ kind, name }, text) {
  if (running >= MAX_RUNNING) throw new Error(`${MAX_RUNNING} calls are running. Wait for one, or cancel it.`);
  running += 1;
  try {
    const response = await send("call", JSON.stringify({ kind, name, arguments: text }));
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let partial = "";
    for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
      const lines = piece.value.split("\n");
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      for (const line of lines) yield JSON.parse(line);
    }
  } finally {
    running -= 1;
  }
}
