// @ts-check
// The dialog for a tool's question, an approval, or the confirmation of a destructive call.

import { answer } from "./api.js";
import { form } from "./arguments.js";
import { button, code, element, messageOf, newId, toast } from "./dom.js";
import { focusInside } from "./fields.js";

/**
 * Gives a function that closes the dialog, for a call that ends first.
 * @param {import("./api.js").Question} question
 * @param {string} asker
 */
export function ask(question, asker) {
  const heading = element("h2", { id: newId() }, question.is_approval ? "Confirm this call" : `${asker} asks`);
  const dialog = element("dialog", { "aria-labelledby": heading.id });
  const fields = question.is_approval ? undefined : form(question.schema);
  const close = () => {
    dialog.close();
    dialog.remove();
  };
  /** @param {Parameters<typeof answer>[1]} action */
  const reply = (action) => {
    close();
    answer(question.id, action, fields?.read() ?? "{}").catch((error) => toast(messageOf(error)));
  };

  const [first, ...rest] = question.message.split("\n");
  const message = fields ? [element("p", { class: "prose" }, question.message), fields.element] : [element("p", {}, first), code(rest.join("\n"))];
  const decline = button("Decline", () => reply("decline"));
  const accept = element("button", { class: fields ? "primary" : "danger" }, fields ? "Answer" : "Allow");
  const content = element("form", {}, heading, ...message, element("div", { class: "actions" }, accept, decline));
  content.addEventListener("submit", (event) => {
    event.preventDefault();
    reply("accept");
  });
  dialog.addEventListener("cancel", () => reply("cancel"));
  dialog.append(content);
  document.body.append(dialog);
  dialog.showModal();
  // A stray Enter must not allow a call.
  if (fields) focusInside(fields.element);
  else decline.focus();
  return close;
}
