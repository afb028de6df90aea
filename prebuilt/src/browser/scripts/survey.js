/**
 * The title, and the links, buttons and fields that a click in the viewport would reach.
 * @param {number} limit
 * @returns {{title: string, elements: object[], count: number}}
 */
function survey(limit) {
  const SELECTOR = `a[href], button, input, select, textarea, summary, iframe, [onclick],
    [contenteditable]:not([contenteditable=false]), [role=button], [role=link], [role=checkbox],
    [role=radio], [role=switch], [role=tab], [role=option], [role^=menuitem], [role=textbox],
    [role=searchbox], [role=combobox], [role=slider], [role=treeitem]`;
  const TAG_ROLES = { a: "link", select: "combobox", textarea: "textbox", iframe: "iframe" };
  const INPUT_ROLES = {
    checkbox: "checkbox", radio: "radio", range: "slider", search: "searchbox", number: "spinbutton",
    submit: "button", reset: "button", button: "button", image: "button", file: "button",
  };

  /** @type {(text: unknown) => string} */
  const tidy = (text) => {
    const line = String(text ?? "").slice(0, 5000).replace(/\s+/g, " ").trim();
    return line.length > 100 ? `${line.slice(0, 97)}...` : line;
  };

  /** @type {(element: HTMLElement) => string} */
  const roleOf = (element) =>
    tidy(element.getAttribute("role")) ||
    (element.localName === "input" ? INPUT_ROLES[element.type] ?? "textbox" : TAG_ROLES[element.localName]) ||
    (element.isContentEditable ? "textbox" : "button");

  /** @type {(element: HTMLElement, role: string) => string} */
  const nameOf = (element, role) => {
    const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const own = (label) => label.innerText.replace(label.contains(element) ? element.innerText : "", "");
    const candidates = [
      ids.map((id) => element.getRootNode().getElementById(id)?.textContent ?? "").join(" "),
      element.getAttribute("aria-label"),
      [...(element.labels ?? [])].map(own).join(" "),
      element.localName === "input" && role === "button" ? element.value || element.alt || element.type : "",
      role === "combobox" || role === "textbox" ? "" : element.innerText ?? element.textContent,
      ...["placeholder", "title"].map((name) => element.getAttribute(name)),
      element.querySelector("img[alt]")?.getAttribute("alt"),
      ...["name", "id", "href"].map((name) => element.getAttribute(name)),
    ];
    return candidates.map(tidy).find(Boolean) ?? "";
  };

  /** @type {(element: HTMLElement, role: string) => string | undefined} */
  const valueOf = (element, role) => {
    if (element.localName === "select") return [...element.selectedOptions].map((o) => o.label).join(", ");
    if (element.type === "password") return "*".repeat(element.value.length);
    if (["button", "checkbox", "radio"].includes(role)) return undefined;
    return element.isContentEditable ? element.innerText : element.value;
  };

  /**
   * The middle of a part of the element, or of its label, that is in view and not covered.
   * @type {(element: HTMLElement) => number[] | undefined}
   */
  const pointOf = (element) => {
    const { innerWidth, innerHeight } = element.ownerDocument.defaultView;
    for (const part of [element, ...(element.labels ?? [])]) {
      for (const box of part.getClientRects()) {
        const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
        const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
        if (right - left < 2 || bottom - top < 2) continue;
        const point = [(left + right) / 2, (top + bottom) / 2];
        if (part.contains(part.getRootNode().elementFromPoint(...point))) return point;
      }
    }
  };

  const elements = [];
  let count = 0;
  /** @type {(root: Document | ShadowRoot, left: number, top: number) => void} */
  const visit = (root, left, top) => {
    for (const element of root.querySelectorAll("*")) {
      // A form's fields can hide its own properties.
      if (element.localName === "form" || typeof element.matches !== "function") continue;
      if (element.shadowRoot) visit(element.shadowRoot, left, top);
      const point = element.matches(SELECTOR) && pointOf(element);
      if (!point) continue;
      if (element.contentDocument) {
        const box = element.getBoundingClientRect();
        visit(element.contentDocument, left + box.left + element.clientLeft, top + box.top + element.clientTop);
        continue;
      }
      const [x, y] = [Math.floor(left + point[0]), Math.floor(top + point[1])];
      if (x < 0 || y < 0 || x >= innerWidth || y >= innerHeight || ++count > limit) continue;
      const role = roleOf(element);
      const isToggle = ["checkbox", "radio", "switch"].includes(role);
      elements.push({
        role,
        name: nameOf(element, role),
        coordinate: `${x},${y}`,
        value: tidy(valueOf(element, role)) || undefined,
        options: element.localName === "select" ? [...element.options].slice(0, 30).map((o) => tidy(o.label)) : undefined,
        checked: isToggle ? element.checked ?? element.ariaChecked === "true" : undefined,
        disabled: element.matches(":disabled") || undefined,
        focused: root.activeElement === element || undefined,
      });
    }
  };
  visit(document, 0, 0);
  return { title: String(document.title).slice(0, 1000), elements, count };
}
