// Readies a field for typing, or sets its value.
// @ts-check
/* global INPUT_ROLES, Refusal, checkEnabled, findElement, inputType, optionsOf, reveal, rootOf, shownValue, store, tidy */
/* exported kindOf, prepareToType, prepareToFill, checkFilled, setValue, choose */

/** The types of field whose value cannot be typed, each with the form of that value. */
const PICKER_FORMATS = new Map([
  ["date", "YYYY-MM-DD"], ["time", "HH:MM"], ["datetime-local", "YYYY-MM-DDTHH:MM"], ["month", "YYYY-MM"],
  ["week", "YYYY-Www"], ["color", "#rrggbb"], ["range", "a number"],
]);

/** The element, if a person could use it now. @type {(target: Target) => PageElement} */
const usable = (target) => {
  const element = findElement(target);
  checkEnabled(element);
  if (typeof target === "string") reveal(element);
  return element;
};

/**
 * @param {Target} target
 * @returns {"text" | "picker" | "select" | "control" | "other"}
 */
function kindOf(target) {
  const element = usable(target);
  const type = inputType(element);
  if (["button", "checkbox", "radio"].includes(INPUT_ROLES[type])) return "control";
  if (element.readOnly === true && (target !== null || PICKER_FORMATS.has(type))) {
    throw new Refusal("That field is read-only", "If a click on it opens a picker, choose there.");
  }
  if (PICKER_FORMATS.has(type)) return "picker";
  if (element.localName === "select") return "select";
  if (type || element.localName === "textarea" || element.isContentEditable) return "text";
  return element.matches("a, button, summary, [role=button], [role=link], [role=checkbox]") ? "control" : "other";
}

/** @param {Target} target */
function focusOn(target) {
  const element = usable(target);
  element.focus();
  if (rootOf(element).activeElement === element) return;
  throw new Refusal("That element does not take the focus", "Click it, and go on without ref or coordinate.");
}

/**
 * @param {boolean} atEnd Whether to move the caret past the text that is there.
 * @returns {string | undefined} A note.
 */
function prepareToType(atEnd) {
  const element = findElement(null);
  if (["body", "html"].includes(element.localName) && !element.isContentEditable) {
    return "No field had the focus, so the keys went to the page";
  }
  if (atEnd) element.ownerDocument.getSelection().modify("move", "forward", "documentboundary");
}

/** The value that a field would keep if it were given `text`. @type {(element: PageElement, text: string) => string} */
const sanitised = (element, text) => Object.assign(element.cloneNode(), { value: text }).value;

/**
 * Selects all of a field's text, for the next input to replace.
 * @param {Target} target
 * @param {string} text
 */
function prepareToFill(target, text) {
  const element = (store.filling = findElement(target));
  if (inputType(element) === "number" && sanitised(element, text) !== text) {
    throw new Refusal("That field takes a number", "Write it like 1234.5.");
  }
  focusOn(target);
  if (element.isContentEditable) element.ownerDocument.getSelection().selectAllChildren(element);
  else element.select();
}

/**
 * @param {string} text
 * @returns {string | undefined} A note, if a limit on length or the page's script changed the text.
 */
function checkFilled(text) {
  const element = store.filling;
  if (!element?.isConnected) return undefined;
  // A rich-text editor normalises spaces and blank lines.
  const plain = (text) => (element.isContentEditable ? text.replace(/\s+/g, " ").trim() : text.replace(/\r\n?/g, "\n"));
  if (plain(element.isContentEditable ? element.innerText : element.value) === plain(text)) return undefined;
  return `The field did not keep the text as it was given, and holds ${JSON.stringify(tidy(shownValue(element)))}`;
}

/** @type {(element: PageElement) => void} */
const announceChange = (element) => {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
};

/**
 * A date or a time that is written as the field shows it, such as 03/15/2024 or 2:30 PM, as its value.
 * @type {(type: string, text: string) => string | undefined}
 */
const fromShownForm = (type, text) => {
  const pad = (digits) => String(digits).padStart(2, "0");
  const time = type === "time" && /^(0?[1-9]|1[0-2]):?(\d\d) ?([ap])m?$/i.exec(text);
  if (time) return `${pad((Number(time[1]) % 12) + (/p/i.test(time[3]) ? 12 : 0))}:${time[2]}`;
  const date = type === "date" && (/^(\d\d?)\D(\d\d?)\D(\d{4})$/.exec(text) ?? /^(\d\d)(\d\d)(\d{4})$/.exec(text));
  if (!date) return undefined;
  const first = new Intl.DateTimeFormat().formatToParts()[0].type;
  if (first === "month") return `${date[3]}-${pad(date[1])}-${pad(date[2])}`;
  if (first === "day") return `${date[3]}-${pad(date[2])}-${pad(date[1])}`;
};

/**
 * Sets a date, a time, a colour or a slider, or leaves it as it is if it would not take the text.
 * @param {Target} target
 * @param {string} text
 * @returns {string | undefined} A note.
 */
function setValue(target, text) {
  const element = findElement(target);
  const { type } = element;
  const converted = fromShownForm(type, text.trim());
  const wanted = converted ?? text.trim();
  const kept = sanitised(element, wanted);
  // A slider moves to its nearest step and a colour turns black, where the others become empty.
  if (type === "range" && (!wanted || Number(kept) !== Number(wanted))) {
    const range = `${tidy(element.min) || 0} to ${tidy(element.max) || 100}, in steps of ${tidy(element.step) || 1}`;
    throw new Refusal(`That slider takes a number from ${range}`, "It is unchanged.");
  }
  if (type === "color" ? kept !== wanted.toLowerCase() : wanted && !kept) {
    throw new Refusal(`That field takes a valid ${type} as ${PICKER_FORMATS.get(type)}`, "It is unchanged.");
  }
  element.focus();
  element.value = kept;
  announceChange(element);
  return converted && `${text.trim()} was read as ${kept}`;
}

/**
 * @param {Target} target
 * @param {string[]} wanted Labels or values.
 */
function choose(target, wanted) {
  const element = usable(target);
  if (element.localName !== "select") {
    throw new Refusal("That element is not a select list", "Click it, and then click the option that it shows.");
  }
  if (!element.multiple && wanted.length !== 1) throw new Refusal("That list takes exactly one option", "Give one.");
  const options = [...element.options];
  const chosen = wanted.map((text) => {
    const option =
      options.find((o) => o.label === text) ??
      options.find((o) => o.value === text) ??
      options.find((o) => tidy(o.label).toLowerCase() === tidy(text).toLowerCase());
    const quoted = JSON.stringify(tidy(text));
    if (option?.matches(":disabled")) throw new Refusal(`The option ${quoted} is disabled`, "Choose another.");
    if (option) return option;
    // In a long list, those that contain the text are of more use than the first few.
    const similar = options.filter((o) => o.label.toLowerCase().includes(text.toLowerCase()));
    const labels = JSON.stringify(optionsOf({ options: similar.length ? similar : options }));
    throw new Refusal(`That list has no option ${quoted}`, `Its ${options.length} options include ${labels}.`);
  });
  element.focus();
  for (const option of options) option.selected = chosen.includes(option);
  announceChange(element);
}
