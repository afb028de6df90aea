/* global findElement */
/* exported scrollPage */

/**
 * Scrolls by a page: the box that the target is in, or else the window, or else the box in its middle.
 * @param {1 | -1} direction
 * @param {Target} target
 * @returns {boolean} Whether anything moved.
 */
function scrollPage(direction, target) {
  const start = findElement(target ?? { x: innerWidth / 2, y: innerHeight / 2 });
  const inner = [];
  for (let box = start; box; box = box.parentElement ?? box.getRootNode().host) {
    if (/auto|scroll/.test(getComputedStyle(box).overflowY)) inner.push(box);
  }
  inner.push(start.ownerDocument.scrollingElement);
  const page = document.scrollingElement ?? document.documentElement;
  return (target ? [...inner, page] : [page, ...inner]).filter(Boolean).some((box) => {
    const before = box.scrollTop;
    box.scrollBy({ top: direction * Math.min(box.clientHeight, innerHeight), behavior: "instant" });
    return box.scrollTop !== before;
  });
}
