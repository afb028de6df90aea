// Gives each element a ref, and finds the element that a ref or a point names.
// @ts-check
/* global SELECTOR, originOf, tidy */
/* exported refOf, rootOf, findElement */

/** @typedef {string | {x: number, y: number} | null} Target A ref, a point, or the focused element. */

/**
 * It lasts as long as the document, and the page's own scripts cannot reach it. The key is a symbol
 * because an element's id is a global name too.
 * @type {{refs: WeakMap<Element, string>, elements: Map<string, WeakRef<PageElement>>, last: number, filling?: PageElement}}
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

/** @type {(element: PageElement) => string} */
const refOf = (element) => {
  if (!store.refs.has(element)) {
    const ref = `e${++store.last}`;
    store.refs.set(element, ref);
    store.elements.set(ref, new WeakRef(element));
  }
  return store.refs.get(element);
};

/** @type {(element: Element) => Root} */
const rootOf = (element) => /** @type {Root} */ (element.getRootNode());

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

/** @type {(target: Target) => PageElement} */
const findElement = (target) => {
  if (target === null) return /** @type {PageElement} */ (focusedElement()) ?? document.documentElement;
  if (typeof target === "object") {
    const element = elementAt(document, target.x, target.y) ?? document.documentElement;
    const nearest = /** @type {PageElement} */ (element.closest(`label, ${SELECTOR}`) ?? element);
    return nearest.control ?? nearest;
  }
  const element = store.elements.get(target.trim())?.deref();
  if (element?.isConnected && element.ownerDocument.defaultView) return element;
  throw new Refusal(
    `There is no element ${tidy(target)} in this tab`,
    "A ref lasts until its element is removed or the page is left. Use read_page for the current ones.",
  );
};
