/**
 * The document as it is now, without its middle if it is longer than `limit` characters.
 * @param {number} limit
 * @returns {string}
 */
function source(limit) {
  const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
  const html = doctype + (document.documentElement?.outerHTML ?? "");
  let length = 0;
  for (const _ of html) length++;
  if (length <= limit) return html;
  const half = limit / 2 - 50;
  const head = [...html.slice(0, limit)].slice(0, half).join("");
  const tail = [...html.slice(-limit)].slice(-half).join("");
  return `${head}\n[truncated: ${length - 2 * half} characters are left out here]\n${tail}`;
}
