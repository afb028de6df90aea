/* global inputType, shownValue */
/* exported rendered */

/**
 * What the page shows, as plain HTML: with its shadow trees, its frames and its fields' values, and
 * without what its styles hide.
 * @param {number} limit
 * @returns {{html: string, url: string, truncated: boolean}}
 */
function rendered(limit) {
  // Nothing loads or runs in a document that has no window.
  const inert = document.implementation.createHTMLDocument();
  // The converter leaves these out of an article. Here they are how a model gets about.
  const KEPT = ["aside", "button", "footer", "iframe", "nav", "select", "textarea"];
  const INLINE = ["a", "b", "button", "em", "i", "img", "input", "label", "small", "span", "strong", "time"];

  /** @type {(node: Node, parent: Node, isVisible: boolean) => void} */
  const copy = (node, parent, isVisible) => {
    if (node.nodeType === Node.TEXT_NODE && isVisible) parent.append(node.data);
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    const style = getComputedStyle(node);
    const name = node.localName;
    if (style.display === "none" || ["noscript", "script", "style"].includes(name)) return;
    const isField = ["input", "select", "textarea"].includes(name);
    const isPreformatted = style.display === "block" && style.whiteSpace === "pre" && !parent.closest("pre");
    const isBlock = /^(block|flex|grid)$/.test(style.display) && (INLINE.includes(name) || name.includes("-"));
    if (isPreformatted && name === "div") parent = parent.appendChild(inert.createElement("pre"));
    else if (isBlock || ["aside", "footer", "iframe", "nav"].includes(name)) parent = parent.appendChild(inert.createElement("div"));

    const twin = KEPT.includes(name) ? inert.createElement("span") : inert.importNode(node, name === "math");
    Element.prototype.removeAttribute.call(twin, "hidden");
    // In a frame they are relative to another address.
    if (name === "a" && typeof node.href === "string" && node.href) twin.href = node.href;
    if (name === "img" && node.src) twin.src = node.src;
    if (name === "input") twin.toggleAttribute("checked", node.checked);
    const gap = isField || style.display.startsWith("inline-") ? " " : "";
    parent.append(gap, twin, gap);
    if (isField) {
      const isButton = ["button", "reset", "submit"].includes(inputType(node));
      if (style.visibility === "visible") parent.append((isButton ? node.value : shownValue(node)) ?? "", " ");
      return;
    }
    if (name === "math") return;
    if (name === "iframe" && !node.contentDocument) {
      const link = { href: node.src, textContent: `A frame from another site, not shown here: ${node.title || node.src}` };
      twin.append(Object.assign(inert.createElement("a"), link));
      return;
    }
    let children = (node.shadowRoot ?? node).childNodes;
    if (name === "iframe") children = [node.contentDocument.body].filter(Boolean);
    if (name === "slot" && node.assignedNodes().length) children = node.assignedNodes();
    for (const child of children) copy(child, twin, style.visibility === "visible");
  };

  const root = inert.createElement("div");
  if (document.documentElement) copy(document.documentElement, root, true);
  const html = root.innerHTML;
  return { html: html.slice(0, limit), url: document.baseURI.slice(0, 10000), truncated: html.length > limit };
}
