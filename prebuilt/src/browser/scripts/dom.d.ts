// An element in a frame has that frame's classes, so the scripts ask for its members and never use `instanceof`.
interface PageElement extends HTMLElement {
  checked?: boolean;
  control?: PageElement | null;
  data?: string;
  href?: string;
  labels?: Iterable<PageElement> | null;
  max?: string;
  min?: string;
  multiple?: boolean;
  options?: Iterable<HTMLOptionElement>;
  readOnly?: boolean;
  src?: string;
  step?: string;
  type?: string;
  value?: string;
  assignedNodes?(): Node[];
  select?(): void;
}

interface Element {
  readonly contentDocument?: Document | null;
}

/** What `getRootNode` gives for an element of a page. */
type Root = Node & DocumentOrShadowRoot & { host?: Element };
