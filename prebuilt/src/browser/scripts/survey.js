// The page's links, buttons and fields: lists them, finds one again, and sets its value.

/** @typedef {string | {x: number, y: number} | null} Target A ref, a point, or the focused element. */

const SELECTOR = `a[href], button, input, select, textarea, summary, iframe, [onclick],
  [contenteditable]:not([contenteditable=false]), [role=button], [role=link], [role=checkbox],
  [role=radio], [role=switch], [role=tab], [role=option], [role^=menuitem], [role=textbox],
  [role=searchbox], [role=combobox], [role=slider], [role=treeitem]`;
const TAG_ROLES = { a: "link", select: "combobox", textarea: "textbox", iframe: "iframe" };
const INPUT_ROLES = {
  checkbox: "checkbox", radio: "radio", range: "slider", search: "searchbox", number: "spinbutton",
  submit: "button", reset: "button", button: "button", image: "button", file: "button",
};
/** The types of field whose value cannot be typed, each with the form of that value. */
const PICKER_FORMATS = new Map([
  ["date", "YYYY-MM-DD"], ["time", "HH:MM"], ["datetime-local", "YYYY-MM-DDTHH:MM"], ["month", "YYYY-MM"],
  ["week", "YYYY-Www"], ["color", "#rrggbb"], ["range", "a number"],
]);
const MAX_LISTED_OPTIONS = 30;

/**
 * It lasts as long as the document, and the page's own scripts cannot reach it. The key is a symbol
 * because an element's id is a global name too.
 * @type {{refs: WeakMap<Element, string>, elements: Map<string, WeakRef<HTMLElement>>, last: number, filling?: HTMLElement}}
 */
const store = (globalThis[Symbol.for("store")] ??= { refs: new WeakMap(), elements: new Map(), last: 0 });

/** An error for the model to read. */
class Refusal extends Error {
  /** @param {string} message @param {string} hint */
  constructor(message, hint) {
    super(message);
    this.hint = hint;
  }
}

/** @type {(text: unknown) => string} */
const tidy = (text) => {
  const line = String(text ?? "").slice(0, 5000).replace(/\s+/g, " ").trim();
  return line.length > 100 ? `${line.slice(0, 97)}...` : line;
};

/** @type {(element: HTMLElement) => string} */
const inputType = (element) => (element.localName === "input" ? element.type : "");

/** @type {(element: HTMLElement) => string} */
const roleOf = (element) =>
  tidy(element.getAttribute("role")) ||
  (element.localName === "input" ? INPUT_ROLES[element.type] ?? "textbox" : TAG_ROLES[element.localName]) ||
  (element.isContentEditable ? "textbox" : "button");

/** @type {(element: HTMLElement, role: string) => string} */
const nameOf = (element, role) => {
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const own = (label) => label.innerText.replace(label.contains(element) ? element.innerText : "", "");
  const caption = element.type === "file" ? "file" : element.value || element.alt || element.type;
  const candidates = [
    ids.map((id) => element.getRootNode().getElementById(id)?.textContent ?? "").join(" "),
    element.getAttribute("aria-label"),
    [...(element.labels ?? [])].map(own).join(" "),
    element.localName === "input" && role === "button" ? caption : "",
    role === "combobox" || role === "textbox" ? "" : element.innerText ?? element.textContent,
    ...["placeholder", "title"].map((name) => element.getAttribute(name)),
    element.querySelector("img[alt]")?.getAttribute("alt"),
    ...["name", "id", "href"].map((name) => element.getAttribute(name)),
  ];
  return candidates.map(tidy).find(Boolean) ?? "";
};

/** @type {(element: HTMLElement) => string | undefined} */
const valueOf = (element) => {
  if (element.localName === "select") return [...element.selectedOptions].map((o) => o.label).join(", ");
  if (inputType(element) === "file") return [...element.files].map((file) => file.name).join(", ");
  if (inputType(element) === "password") return "*".repeat(element.value.length);
  if (["button", "checkbox", "radio"].includes(roleOf(element))) return undefined;
  return element.isContentEditable ? element.innerText : element.value;
};

/** @type {(element: HTMLElement) => string[]} */
const optionsOf = (element) => [...element.options].slice(0, MAX_LISTED_OPTIONS).map((o) => tidy(o.label));

/** The element, and its labels, which take a click for it. @type {(element: HTMLElement) => HTMLElement[]} */
const partsOf = (element) => [element, ...(element.labels ?? [])];

/** @type {(element: HTMLElement) => boolean} */
const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

/** Where a frame's own 0,0 is. @type {(frame: Element) => number[]} */
const originOf = (frame) => {
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  return [
    box.left + frame.clientLeft + parseFloat(style.paddingLeft),
    box.top + frame.clientTop + parseFloat(style.paddingTop),
  ];
};

/**
 * A point of the element's own window as a point of the viewport, if a click there would reach it.
 * @type {(element: Element, x: number, y: number) => {x: number, y: number} | undefined}
 */
const reach = (element, x, y) => {
  if (!element.contains(element.getRootNode().elementFromPoint(x, y)) && !isSlottedAt(element, x, y)) return undefined;
  const frame = element.ownerDocument.defaultView.frameElement;
  if (!frame) return { x: Math.floor(x), y: Math.floor(y) };
  const [left, top] = originOf(frame);
  return reach(frame, left + x, top + y);
};

/**
 * Whether what is at a point is shown in one of the element's slots, as a custom button's text is.
 * @type {(element: Element, x: number, y: number) => boolean}
 */
const isSlottedAt = (element, x, y) => {
  const root = element.getRootNode();
  const hit = root.elementFromPoint(x, y);
  const shows = (node) => node.contains(hit) || (hit === root.host && node.nodeType === Node.TEXT_NODE);
  return Boolean(root.host) && [...element.querySelectorAll("slot")].some((slot) => slot.assignedNodes().some(shows));
};

/**
 * The middle of a part of the element, or of its label, that is in view and not covered.
 * @type {(element: HTMLElement) => {x: number, y: number} | undefined}
 */
const pointOf = (element) => {
  const { innerWidth, innerHeight } = element.ownerDocument.defaultView;
  for (const part of partsOf(element)) {
    for (const box of part.getClientRects()) {
      const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
      const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
      if (right - left < 2 || bottom - top < 2) continue;
      const point = reach(part, (left + right) / 2, (top + bottom) / 2);
      if (point) return point;
    }
  }
};

/** @type {(element: HTMLElement) => string} */
const refOf = (element) => {
  if (!store.refs.has(element)) {
    const ref = `e${++store.last}`;
    store.refs.set(element, ref);
    store.elements.set(ref, new WeakRef(element));
  }
  return store.refs.get(element);
};

/** @type {(element: HTMLElement, point?: {x: number, y: number}) => object} */
const describe = (element, point) => {
  const role = roleOf(element);
  const type = inputType(element);
  const isToggle = ["checkbox", "radio", "switch"].includes(role);
  return {
    ref: refOf(element),
    role,
    name: nameOf(element, role),
    coordinate: point && `${point.x},${point.y}`,
    type: PICKER_FORMATS.has(type) || type === "file" ? type : undefined,
    value: tidy(valueOf(element)) || undefined,
    options: element.localName === "select" ? optionsOf(element) : undefined,
    checked: isToggle ? element.checked ?? element.ariaChecked === "true" : undefined,
    disabled: element.matches(":disabled") || undefined,
    // Chromium says why a form was not sent in a bubble, which is no part of the page.
    invalid: element.matches(":is(:user-invalid)") ? tidy(element.validationMessage) : undefined,
    focused: element.getRootNode().activeElement === element || undefined,
  };
};

/**
 * The title, and the elements that a click in the viewport would reach.
 * @param {number} limit
 * @param {number} lastRef The browser's, so that no ref of another page names an element of this one.
 * @param {boolean} wholePage Whether to go on with the elements that are out of view.
 * @returns {{title: string, elements: object[], count: number, lastRef: number}}
 */
function survey(limit, lastRef, wholePage) {
  store.last = Math.max(store.last, lastRef);
  const [inView, outOfView] = [[], []];
  /** @type {(root: Document | ShadowRoot) => void} */
  const visit = (root) => {
    for (const element of root.querySelectorAll("*")) {
      // A form's fields can hide its own properties.
      if (element.localName === "form" || typeof element.matches !== "function") continue;
      if (element.shadowRoot) visit(element.shadowRoot);
      if (!element.matches(SELECTOR)) continue;
      if (element.contentDocument) {
        if (isShown(element)) visit(element.contentDocument);
        continue;
      }
      const point = pointOf(element);
      if (point) inView.push([element, point]);
      else if (wholePage && partsOf(element).some(isShown)) outOfView.push([element]);
    }
  };
  visit(document);
  const found = inView.concat(outOfView);
  const elements = found.slice(0, limit).map(([element, point]) => describe(element, point));
  return { title: String(document.title).slice(0, 1000), elements, count: found.length, lastRef: store.last };
}

/** @type {(root: Document | ShadowRoot, x: number, y: number) => Element | null} */
const elementAt = (root, x, y) => {
  const element = root.elementFromPoint(x, y);
  if (element?.contentDocument?.nodeType === Node.DOCUMENT_NODE) {
    const [left, top] = originOf(element);
    return elementAt(element.contentDocument, x - left, y - top) ?? element;
  }
  return element?.shadowRoot && element.shadowRoot !== root ? elementAt(element.shadowRoot, x, y) : element;
};

/** @type {(root?: Document | ShadowRoot) => Element | null} */
const focusedElement = (root = document) => {
  const inner = root.activeElement?.shadowRoot ?? root.activeElement?.contentDocument;
  return (inner && focusedElement(inner)) ?? root.activeElement;
};

/** @type {(target: Target) => HTMLElement} */
const find = (target) => {
  if (target === null) return focusedElement() ?? document.documentElement;
  if (typeof target === "object") {
    const element = elementAt(document, target.x, target.y) ?? document.documentElement;
    const nearest = element.closest(`label, ${SELECTOR}`) ?? element;
    return nearest.control ?? nearest;
  }
  const element = store.elements.get(target.trim())?.deref();
  if (element?.isConnected && element.ownerDocument.defaultView) return element;
  throw new Refusal(
    `There is no element ${tidy(target)} in this tab`,
    "A ref lasts until its element is removed or the page is left. Use read_page for the current ones.",
  );
};

/**
 * Scrolls the element into view if need be, and gives the point at which to click it.
 * @type {(element: HTMLElement) => {x: number, y: number}}
 */
const reveal = (element) => {
  const shown = partsOf(element).find(isShown);
  if (!shown) throw new Refusal("That element is hidden", "Open the menu or the section that it is in.");
  if (!pointOf(element)) shown.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const point = pointOf(element);
  if (point) return point;
  throw new Refusal("That element is covered by another", "Close what is over it, such as a banner or a dialog.");
};

/** @type {(element: HTMLElement) => void} */
const checkEnabled = (element) => {
  if (element.matches(":disabled")) throw new Refusal("That element is disabled", "The page has to enable it first.");
};

/** The element, if a person could use it now. @type {(target: Target) => HTMLElement} */
const usable = (target) => {
  const element = find(target);
  checkEnabled(element);
  if (typeof target === "string") reveal(element);
  return element;
};

/**
 * @param {string} ref
 * @param {boolean} isForClick
 * @returns {{x: number, y: number}}
 */
function locate(ref, isForClick) {
  const element = find(ref);
  if (isForClick) checkEnabled(element);
  return reveal(element);
}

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
  if (element.getRootNode().activeElement === element) return;
  throw new Refusal("That element does not take the focus", "Click it, and go on without ref or coordinate.");
}

/**
 * @param {boolean} atEnd Whether to move the caret past the text that is there.
 * @returns {string | undefined} A note.
 */
function prepareToType(atEnd) {
  const element = find(null);
  if (["body", "html"].includes(element.localName) && !element.isContentEditable) {
    return "No field had the focus, so the keys went to the page";
  }
  if (atEnd) element.ownerDocument.getSelection().modify("move", "forward", "documentboundary");
}

/** The value that a field would keep if it were given `text`. @type {(element: HTMLElement, text: string) => string} */
const sanitised = (element, text) => Object.assign(element.cloneNode(), { value: text }).value;

/**
 * Selects all of a field's text, for the next input to replace.
 * @param {Target} target
 * @param {string} text
 */
function prepareToFill(target, text) {
  const element = (store.filling = find(target));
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
  // An editor has its own way with spaces and blank lines.
  const plain = (text) => (element.isContentEditable ? text.replace(/\s+/g, " ").trim() : text.replace(/\r\n?/g, "\n"));
  if (plain(element.isContentEditable ? element.innerText : element.value) === plain(text)) return undefined;
  return `The field did not keep the text as it was given, and holds ${JSON.stringify(tidy(valueOf(element)))}`;
}

/** @type {(element: HTMLElement) => void} */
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
  if (time) return `${pad((time[1] % 12) + (/p/i.test(time[3]) ? 12 : 0))}:${time[2]}`;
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
  const element = find(target);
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
