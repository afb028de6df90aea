//! The classes of element that reading a page depends on.

#[rustfmt::skip]
pub(super) const VOID: &[&str] = &[
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source",
    "track", "wbr",
];
/// These hold code, markup that the tokenizer does not parse, or a duplicate of the element beside
/// them.
#[rustfmt::skip]
pub(super) const NEVER_TEXT: &[&str] = &[
    "annotation", "annotation-xml", "iframe", "noembed", "noframes", "noscript", "rp", "script",
    "style",
];
/// These are not part of [`Scope::Content`](super::Scope), with the exceptions in the parser's `peripheral`.
#[rustfmt::skip]
pub(super) const PERIPHERAL: &[&str] = &[
    "aside", "audio", "button", "canvas", "datalist", "footer", "nav", "select", "svg", "template",
    "textarea", "title", "video",
];
/// An aside or a footer in one of these is about the content, and not about the site.
pub(super) const CONTENT: &[&str] = &[
    "article",
    "blockquote",
    "figure",
    "main",
    "section",
    BY_ROLE,
];
/// Stands among the open tags for one of [`CONTENT_ROLES`]. No tag can have this name.
pub(super) const BY_ROLE: &str = "[role]";
pub(super) const CONTENT_ROLES: &[&str] = &["alert", "article", "main", "note"];
#[rustfmt::skip]
pub(super) const BLOCKS: &[&str] = &[
    "address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog",
    "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4",
    "h5", "h6", "header", "hgroup", "hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre",
    "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul",
];
pub(super) const HEADINGS: &[&str] = &["h1", "h2", "h3", "h4", "h5", "h6"];
pub(super) const LISTS: &[&str] = &["ul", "ol", "menu", "table"];
pub(super) const TABLE: &[&str] = &["table"];
pub(super) const ROW_GROUPS: &[&str] = &["tr", "thead", "tbody", "tfoot"];
