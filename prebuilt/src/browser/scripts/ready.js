/* exported ready */

/**
 * Whether the DOM is loaded and its deferred scripts have run.
 * @returns {boolean}
 */
function ready() {
  const [navigation] = performance.getEntriesByType("navigation");
  return document.readyState === "complete" || !navigation || navigation.domContentLoadedEventEnd > 0;
}
