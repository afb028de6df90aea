// Where on the screen a click would reach an element.
// @ts-check
/* global Refusal, findElement, rootOf */
/* exported locate */

/** The element, and its labels, which take a click for it. @type {(element: PageElement) => PageElement[]} */
const partsOf = (element) => [element, ...(element.labels ?? [])];

/** @type {(element: PageElement) => boolean} */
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
  if (!element.contains(rootOf(element).elementFromPoint(x, y)) && !isSlottedAt(element, x, y)) return undefined;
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
  const root = rootOf(element);
  const hit = root.elementFromPoint(x, y);
  const shows = (node) => node.contains(hit) || (hit === root.host && node.nodeType === Node.TEXT_NODE);
  return Boolean(root.host) && [...element.querySelectorAll("slot")].some((slot) => slot.assignedNodes().some(shows));
};

/**
 * The middle of a part of the element, or of its label, that is in view and not covered.
 * @type {(element: PageElement) => {x: number, y: number} | undefined}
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

/**
 * Scrolls the element into view if need be, and gives the point at which to click it.
 * @type {(element: PageElement) => {x: number, y: number}}
 */
const reveal = (element) => {
  const shown = partsOf(element).find(isShown);
  if (!shown) throw new Refusal("That element is hidden", "Open the menu or the section that it is in.");
  if (!pointOf(element)) shown.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const point = pointOf(element);
  if (point) return point;
  throw new Refusal("That element is covered by another", "Close what is over it, such as a banner or a dialog.");
};

/** @type {(element: PageElement) => void} */
const checkEnabled = (element) => {
  if (element.matches(":disabled")) throw new Refusal("That element is disabled", "The page has to enable it first.");
};

/**
 * @param {string} ref
 * @param {boolean} isForClick
 * @returns {{x: number, y: number}}
 */
function locate(ref, isForClick) {
  const element = findElement(ref);
  if (isForClick) checkEnabled(element);
  return reveal(element);
}
