/* global inputType, shownValue */
// @ts-check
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
  // The converter leaves these out of an article. Here a model needs them to navigate.
  const KEPT = ["button", "select", "textarea"];
  // Likewise, as blocks. A form is here because a field named "append" would hide that method.
  const KEPT_BLOCKS = ["aside", "footer", "form", "frame", "frameset", "iframe", "nav"];
  const INLINE = ["a", "b", "button", "em", "i", "img", "input", "label", "small", "span", "strong", "time"];

  /** @type {(text: string, parent: Element, style: CSSStyleDeclaration) => void} */
  const copyText = (text, parent, style) => {
    if (style.visibility !== "visible") return;
    const keepsLines = /^(pre|break-spaces)/.test(style.whiteSpace) && !parent.closest("pre");
    const [first, ...rest] = keepsLines ? text.split("\n") : [text];
    parent.append(first);
    for (const line of rest) parent.append(inert.createElement("br"), line);
  };

  /** @type {(node: PageElement, parent: Element, parentStyle?: CSSStyleDeclaration) => void} */
  const copy = (node, parent, parentStyle) => {
    if (node.nodeType === Node.TEXT_NODE) copyText(node.data, parent, parentStyle);
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    const style = getComputedStyle(node);
    const name = node.localName;
    if (style.display === "none" || ["noscript", "script", "style"].includes(name)) return;
    const isField = ["input", "select", "textarea"].includes(name);
    const isPreformatted = style.display === "block" && style.whiteSpace === "pre" && !parent.closest("pre");
    const isBlock = /^(block|flex|grid)$/.test(style.display) && (INLINE.includes(name) || name.includes("-"));
    if (isPreformatted && name === "div") parent = parent.appendChild(inert.createElement("pre"));
    else if (isBlock || KEPT_BLOCKS.includes(name)) parent = parent.appendChild(inert.createElement("div"));

    const isKept = KEPT.includes(name) || KEPT_BLOCKS.includes(name);
    /** @type {PageElement} */
    const twin = isKept ? inert.createElement("span") : inert.importNode(node, name === "math");
    twin.removeAttribute("hidden");
    // In a frame they are relative to another address.
    if (name === "a" && typeof node.href === "string" && node.href) twin.href = node.href;
    if (name === "img" && node.src) twin.src = node.src;
    if (name === "input") twin.toggleAttribute("checked", node.checked);
    const gap = isField || style.display.startsWith("inline-") ? " " : "";
    parent.append(gap, twin, gap);
    if (isField) {
      const isButton = ["button", "reset", "submit"].includes(inputType(node));
      copyText(`${(isButton ? node.value : shownValue(node)) ?? ""} `, parent, style);
      return;
    }
    if (name === "math") return;
    const isFrame = name === "iframe" || name === "frame";
    if (isFrame && !node.contentDocument) {
      const link = { href: node.src, textContent: `A frame from another site, not shown here: ${node.title || node.src}` };
      twin.append(Object.assign(inert.createElement("a"), link));
      return;
    }
    /** @type {Iterable<Node>} */
    let children = (node.shadowRoot ?? node).childNodes;
    if (isFrame) children = [node.contentDocument.body].filter(Boolean);
    if (name === "slot" && node.assignedNodes().length) children = node.assignedNodes();
    for (const child of children) copy(/** @type {PageElement} */ (child), twin, style);
  };

  const root = inert.createElement("div");
  if (document.documentElement) copy(document.documentElement, root);
  const html = root.innerHTML;
  return { html: html.slice(0, limit), url: document.baseURI.slice(0, 10000), truncated: html.length > limit };
}
