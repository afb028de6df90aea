/**
 * Scrolls the window by a page, or else the box that is in the middle of it.
 * @param {1 | -1} direction
 * @returns {boolean} Whether anything moved.
 */
function scroll(direction) {
  const boxes = [document.scrollingElement ?? document.documentElement];
  for (let box = document.elementFromPoint(innerWidth / 2, innerHeight / 2); box; box = box.parentElement) {
    if (/auto|scroll/.test(getComputedStyle(box).overflowY)) boxes.push(box);
  }
  return boxes.some((box) => {
    const before = box.scrollTop;
    box.scrollBy({ top: direction * Math.min(box.clientHeight, innerHeight), behavior: "instant" });
    return box.scrollTop !== before;
  });
}
