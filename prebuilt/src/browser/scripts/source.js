/* exported source */

/**
 * The document as it is now, without its middle if it is longer than `limit` characters.
 * @param {number} limit
 * @param {string} advice What to add to the notice of a cut.
 * @returns {string}
 */
function source(limit, advice) {
  const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
  const html = doctype + (document.documentElement?.outerHTML ?? "");
  let length = 0;
  for (const characters = html[Symbol.iterator](); !characters.next().done; ) length++;
  if (length <= limit) return html;
  const half = limit / 2 - 50;
  const head = [...html.slice(0, limit)].slice(0, half).join("");
  const tail = [...html.slice(-limit)].slice(-half).join("");
  return `${head}\n[truncated: ${length - 2 * half} characters are left out here${advice}]\n${tail}`;
}
