// Lists the page's links, buttons and fields.
/* global PICKER_FORMATS, isShown, partsOf, pointOf, refOf, store */
/* exported survey */

const SELECTOR = `a[href], button, input, select, textarea, summary, frame, iframe, [onclick],
  [contenteditable]:not([contenteditable=false]), [role=button], [role=link], [role=checkbox],
  [role=radio], [role=switch], [role=tab], [role=option], [role^=menuitem], [role=textbox],
  [role=searchbox], [role=combobox], [role=slider], [role=treeitem]`;
const TAG_ROLES = { a: "link", select: "combobox", textarea: "textbox", frame: "iframe", iframe: "iframe" };
const INPUT_ROLES = {
  checkbox: "checkbox", radio: "radio", range: "slider", search: "searchbox", number: "spinbutton",
  submit: "button", reset: "button", button: "button", image: "button", file: "button",
};
const MAX_LISTED_OPTIONS = 30;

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
const shownValue = (element) => {
  if (element.localName === "select") return [...element.selectedOptions].map((o) => o.label).join(", ");
  if (inputType(element) === "file") return [...element.files].map((file) => file.name).join(", ");
  if (inputType(element) === "password") return "*".repeat(element.value.length);
  if (["button", "checkbox", "radio"].includes(roleOf(element))) return undefined;
  if (element.isContentEditable) return element.innerText;
  // A list that a script draws has no value but its text.
  return element.value ?? (roleOf(element) === "combobox" ? element.innerText : undefined);
};

/** @type {(element: {options?: Iterable<HTMLOptionElement>}) => string[]} */
const optionsOf = (element) => [...element.options].slice(0, MAX_LISTED_OPTIONS).map((o) => tidy(o.label));

/**
 * Whether it is the outermost part of something that only a script makes clickable. A listener
 * cannot be seen from here, but the hand that the page shows over such a thing can.
 * @type {(element: HTMLElement) => boolean}
 */
const looksClickable = (element) => {
  const hasHand = (part) => Boolean(part) && getComputedStyle(part).cursor === "pointer";
  if (!hasHand(element) || hasHand(element.parentElement ?? element.getRootNode().host)) return false;
  const isListedOtherwise = element.closest(SELECTOR) || element.closest("label")?.control;
  return !isListedOtherwise;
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
    value: tidy(shownValue(element)) || undefined,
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
      if (!element.matches(SELECTOR) && !looksClickable(element)) continue;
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
