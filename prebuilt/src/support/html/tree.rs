//! Reads HTML into a shallow tree of only the elements that shape its text.

use std::collections::HashMap;

use html5gum::{StartTag, Token, Tokenizer, naive_next_state};

/// Deeper elements lose their formatting and keep their text. It bounds all recursion over the
/// tree. Wrappers such as `div` and `span` are not in the tree, and do not count.
const MAX_DEPTH: usize = 48;

#[rustfmt::skip]
const VOID: &[&str] = &[
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source",
    "track", "wbr",
];
#[rustfmt::skip]
const DROPPED: &[&str] = &[
    "annotation", "aside", "audio", "button", "canvas", "datalist", "footer", "iframe", "nav",
    "noembed", "noframes", "noscript", "rp", "script", "select", "style", "svg", "template",
    "textarea", "title", "video",
];
/// These hold code, or markup that the tokenizer does not read.
const NEVER_TEXT: &[&str] = &[
    "iframe", "noembed", "noframes", "noscript", "script", "style",
];
#[rustfmt::skip]
const BLOCKS: &[&str] = &[
    "address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog",
    "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4",
    "h5", "h6", "header", "hgroup", "hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre",
    "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul",
];
const HEADINGS: &[&str] = &["h1", "h2", "h3", "h4", "h5", "h6"];
const LISTS: &[&str] = &["ul", "ol", "menu", "table"];
const TABLE: &[&str] = &["table"];

/// How much of a page is kept.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Scope {
    /// Leaves out navigation, form controls and whatever is hidden.
    #[default]
    Content,
    /// Keeps all the text and none of its shape, so the tree is one node.
    AllText,
}

pub(super) struct Document {
    pub(super) nodes: Vec<Node>,
    pub(super) base_href: Option<String>,
    /// Whether the page went on beyond the limit on nodes.
    pub(super) truncated: bool,
}

pub(super) enum Node {
    Text(String),
    /// The edge of a paragraph or of any other plain block.
    Boundary,
    LineBreak,
    Rule,
    Image {
        alt: String,
        src: Option<String>,
    },
    Element(Kind, Vec<Node>),
}

pub(super) enum Kind {
    Heading(usize),
    Quote,
    List { start: Option<u32> },
    Item,
    Preformatted { language: Option<String> },
    Table,
    Row,
    Cell { columns: usize, rows: usize },
    Link { href: String },
    Emphasis(&'static str),
    Code { language: Option<String> },
}

pub(super) fn parse(html: &str, scope: Scope, max_nodes: usize) -> Document {
    let mut builder = Builder {
        scope,
        ..Builder::default()
    };
    let mut truncated = false;
    let mut tokens = Tokenizer::new(html);
    while let Some(Ok(token)) = tokens.next() {
        if builder.node_count > max_nodes {
            truncated = true;
            break;
        }
        match token {
            Token::StartTag(tag) => {
                // A browser would let `<script src=x />` swallow the page; its author meant no such thing.
                if let Some(state) = naive_next_state(&tag.name).filter(|_| !tag.self_closing) {
                    tokens.set_state(state);
                }
                builder.start(&Tag(tag));
            }
            Token::EndTag(tag) => builder.end(&String::from_utf8_lossy(&tag.name)),
            Token::String(text) => builder.push(Node::Text(
                String::from_utf8_lossy(&text.value).replace('\0', ""),
            )),
            _ => {}
        }
    }
    builder.close_from(0);
    Document {
        nodes: builder.nodes,
        base_href: builder.base_href,
        truncated,
    }
}

struct Tag(StartTag<()>);

impl Tag {
    fn attribute(&self, name: &str) -> Option<String> {
        self.0
            .attributes
            .get(name.as_bytes())
            .map(|value| String::from_utf8_lossy(&value.value).into_owned())
    }

    fn number<N: std::str::FromStr>(&self, name: &str) -> Option<N> {
        self.attribute(name)?.trim().parse().ok()
    }

    fn language(&self) -> Option<String> {
        let classes = self.attribute("class")?;
        let language = classes
            .split_whitespace()
            .find_map(|class| class.strip_prefix("language-"))?;
        language
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+#-_".contains(c))
            .then(|| language.to_owned())
    }

    fn kind(&self, name: &str) -> Option<Kind> {
        Some(match name {
            "blockquote" => Kind::Quote,
            "ul" | "menu" => Kind::List { start: None },
            "ol" => Kind::List {
                start: Some(
                    self.number("start")
                        .filter(|&start| start < 100_000_000)
                        .unwrap_or(1),
                ),
            },
            "li" => Kind::Item,
            "pre" => Kind::Preformatted {
                language: self.language(),
            },
            "table" => Kind::Table,
            "tr" => Kind::Row,
            "td" | "th" => {
                let span = |name| self.number(name).unwrap_or(1).clamp(1, 1000);
                Kind::Cell {
                    columns: span("colspan"),
                    rows: span("rowspan"),
                }
            }
            "a" => Kind::Link {
                href: self.attribute("href")?,
            },
            "b" | "strong" => Kind::Emphasis("**"),
            "i" | "em" => Kind::Emphasis("*"),
            "del" | "s" | "strike" => Kind::Emphasis("~~"),
            "code" | "kbd" | "samp" | "tt" => Kind::Code {
                language: self.language(),
            },
            _ => Kind::Heading(HEADINGS.iter().position(|heading| *heading == name)? + 1),
        })
    }
}

/// What an open tag did, to be undone when it closes.
enum Effect {
    None,
    Bounds,
    Hides,
    Nests,
}

#[derive(Default)]
struct Builder {
    scope: Scope,
    /// The children so far of the innermost element.
    nodes: Vec<Node>,
    /// Each unfinished element, with the nodes that came before it.
    parents: Vec<(Kind, Vec<Node>)>,
    /// Each open tag, by the number of its name.
    open: Vec<(usize, Effect)>,
    name_numbers: HashMap<String, usize>,
    /// Where each name is in `open`, so that no tag needs a search of it.
    positions: Vec<Vec<usize>>,
    node_count: usize,
    is_hidden: bool,
    base_href: Option<String>,
}

impl Builder {
    fn start(&mut self, tag: &Tag) {
        let name = String::from_utf8_lossy(&tag.0.name).into_owned();
        let is_block = BLOCKS.contains(&&*name);
        self.close_implied(&name, is_block);
        let is_peripheral = DROPPED.contains(&&*name)
            || tag
                .attribute("hidden")
                .is_some_and(|how| how != "until-found");
        let is_dropped = match self.scope {
            Scope::Content => is_peripheral,
            Scope::AllText => NEVER_TEXT.contains(&&*name),
        };
        if VOID.contains(&&*name) {
            if !is_dropped {
                self.void(&name, tag);
            }
            return;
        }
        if matches!(&*name, "html" | "head" | "body")
            || (tag.0.self_closing && (is_dropped || self.is_hidden))
        {
            return;
        }
        if matches!(&*name, "td" | "th") && self.innermost(&["tr"]) < self.innermost(TABLE) {
            self.enter("tr".to_owned(), Some(Kind::Row), true);
        }
        if is_dropped && !self.is_hidden {
            if is_block {
                self.push(Node::Boundary);
            }
            self.is_hidden = true;
            return self.remember(name, Effect::Hides);
        }
        let kind = tag.kind(&name).filter(|_| self.scope == Scope::Content);
        // Where a title, a button or a choice is kept, it must not run into the next word.
        let is_set_off = self.scope == Scope::AllText && (is_peripheral || name == "option");
        self.enter(name, kind, is_block || is_set_off);
    }

    fn void(&mut self, name: &str, tag: &Tag) {
        match name {
            "br" => self.push(Node::LineBreak),
            "hr" => self.push(Node::Rule),
            "img" => self.push(Node::Image {
                alt: tag.attribute("alt").unwrap_or_default(),
                src: tag.attribute("src"),
            }),
            "base" if self.base_href.is_none() => self.base_href = tag.attribute("href"),
            _ => {}
        }
    }

    fn enter(&mut self, name: String, kind: Option<Kind>, is_block: bool) {
        let effect = match kind {
            Some(kind) if self.parents.len() < MAX_DEPTH && !self.is_hidden => {
                self.node_count += 1;
                self.parents.push((kind, std::mem::take(&mut self.nodes)));
                Effect::Nests
            }
            _ if is_block => {
                self.push(Node::Boundary);
                Effect::Bounds
            }
            _ => Effect::None,
        };
        self.remember(name, effect);
    }

    fn remember(&mut self, name: String, effect: Effect) {
        let number = *self.name_numbers.entry(name).or_insert_with(|| {
            self.positions.push(Vec::new());
            self.positions.len() - 1
        });
        self.positions[number].push(self.open.len());
        self.open.push((number, effect));
    }

    /// Closes the elements whose end tags HTML lets an author leave out before this one.
    fn close_implied(&mut self, name: &str, is_block: bool) {
        if is_block {
            self.close(&["p"], &["table", "button"]);
        }
        match name {
            "li" => self.close(&["li"], LISTS),
            "dt" | "dd" => self.close(&["dt", "dd"], &["dl", "table"]),
            "td" | "th" => self.close(&["td", "th", "caption"], TABLE),
            "tr" | "thead" | "tbody" | "tfoot" => self.close(&["tr", "caption"], TABLE),
            "a" | "button" => self.close(&[name], TABLE),
            "rt" => self.close(&["rp"], &["ruby"]),
            _ if HEADINGS.contains(&name) => self.close(HEADINGS, TABLE),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        match name {
            "br" => self.push(Node::LineBreak),
            "table" => self.close(TABLE, &[]),
            "li" => self.close(&["li"], LISTS),
            _ if HEADINGS.contains(&name) => self.close(HEADINGS, TABLE),
            _ if BLOCKS.contains(&name) || DROPPED.contains(&name) => self.close(&[name], TABLE),
            // A stray `</span>` must not end the list or the navigation bar that it is in.
            _ => self.close(&[name], &["table", "li", "nav", "aside", "footer", "pre"]),
        }
        if name == "p" {
            self.push(Node::Boundary);
        }
    }

    /// Closes the innermost of `names` and all inside it, unless one of `barriers` is inside it.
    fn close(&mut self, names: &[&str], barriers: &[&str]) {
        if let Some(position) = self.innermost(names)
            && Some(position) > self.innermost(barriers)
        {
            self.close_from(position);
        }
    }

    fn innermost(&self, names: &[&str]) -> Option<usize> {
        names
            .iter()
            .filter_map(|name| {
                self.positions[*self.name_numbers.get(*name)?]
                    .last()
                    .copied()
            })
            .max()
    }

    fn close_from(&mut self, position: usize) {
        for (number, effect) in self.open.split_off(position).into_iter().rev() {
            self.positions[number].pop();
            match effect {
                Effect::None => {}
                Effect::Bounds => self.push(Node::Boundary),
                Effect::Hides => self.is_hidden = false,
                Effect::Nests => {
                    let Some((kind, siblings)) = self.parents.pop() else {
                        continue;
                    };
                    let mut children = std::mem::replace(&mut self.nodes, siblings);
                    children.shrink_to_fit();
                    self.nodes.push(Node::Element(kind, children));
                }
            }
        }
    }

    fn push(&mut self, node: Node) {
        let repeats_boundary = matches!(
            (&node, self.nodes.last()),
            (Node::Boundary, Some(Node::Boundary))
        );
        if self.is_hidden || repeats_boundary {
            return;
        }
        match (self.scope, self.nodes.last_mut(), node) {
            (Scope::AllText, Some(Node::Text(all)), Node::Text(text)) => all.push_str(&text),
            (Scope::AllText, Some(Node::Text(all)), _) => all.push(' '),
            (_, _, node) => {
                self.node_count += 1;
                self.nodes.push(node);
            }
        }
    }
}
