//! Reads HTML into a tree, closing the tags that its author left open.

use std::collections::{BTreeSet, HashMap};

use html5gum::{Token, Tokenizer, naive_next_state};

use super::elements::{
    BLOCKS, BY_ROLE, CONTENT, HEADINGS, LISTS, NEVER_TEXT, PERIPHERAL, ROW_GROUPS, TABLE, VOID,
};
use super::style::Style;
use super::tag::{Tag, element_name};
use super::tree::{Document, Kind, Node};
use super::{Scope, Settings};

/// Deeper elements lose their formatting and keep their text. It bounds all recursion over the
/// tree. Wrappers such as `div` and `span` are not in the tree, and do not count.
const MAX_DEPTH: usize = 48;
/// Exponents and formulas mean something else as bare text, so they are followed further.
const MAX_INLINE_DEPTH: usize = 2 * MAX_DEPTH;

pub(super) fn parse(html: &str, settings: &Settings<'_>) -> Document {
    let mut builder = Builder {
        scope: settings.scope,
        ..Builder::default()
    };
    let mut truncated = false;
    let mut tokens = Tokenizer::new(html);
    while let Some(Ok(token)) = tokens.next() {
        if builder.node_count > settings.max_nodes || (settings.is_cancelled)() {
            truncated = true;
            break;
        }
        match token {
            Token::StartTag(tag) => {
                // A browser would let `<script src=x />` swallow the page; its author meant no such thing.
                if !tag.self_closing
                    && let Some(state) = naive_next_state(&tag.name)
                {
                    tokens.set_state(state);
                }
                builder.start(&Tag(tag));
            }
            Token::EndTag(tag) => builder.end(&element_name(&tag.name)),
            Token::String(text) => {
                builder.text(String::from_utf8_lossy(&text.value).replace('\0', ""));
            }
            _ => {}
        }
    }
    builder.close_from(0);
    Document {
        nodes: builder.nodes,
        base_href: builder.base_href,
        truncated,
        left_out: builder.left_out,
    }
}

/// What an open tag did, to be undone when it closes.
enum Effect {
    None,
    Spaces,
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
    /// What to report if the hidden element turns out to have text.
    hidden_as: Option<&'static str>,
    left_out: BTreeSet<&'static str>,
    /// Whether a formula has started, and no text has come since its end.
    follows_math: bool,
    base_href: Option<String>,
}

impl Builder {
    fn start(&mut self, tag: &Tag) {
        let name = element_name(&tag.0.name);
        let is_block = BLOCKS.contains(&&*name);
        self.close_implied(&name, is_block);
        let peripheral = self.peripheral(&name, tag);
        // KaTeX and Wikipedia follow each formula with a drawing of it.
        let repeats_math = self.follows_math && tag.has("aria-hidden", "true");
        let is_never_text = repeats_math || (NEVER_TEXT.contains(&&*name) && !tag.is_tex(&name));
        let is_dropped = is_never_text || (peripheral.is_some() && self.scope == Scope::Content);
        if VOID.contains(&&*name) {
            if !is_dropped {
                self.void(&name, tag);
            }
            return;
        }
        if name == "svg" && !is_never_text {
            // An icon may be all that a cell says.
            let alt = tag.attribute("aria-label").unwrap_or_default();
            self.push(Node::Image { alt, src: None });
        }
        if matches!(&*name, "html" | "head" | "body")
            || (tag.0.self_closing && (is_dropped || self.is_hidden || peripheral.is_some()))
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
            self.hidden_as = peripheral.filter(|&name| !is_never_text && name != "title");
            self.remember(name, Effect::Hides);
        } else if name == "math" || tag.is_tex(&name) || self.is_in(&["math"]) {
            self.start_math(name, tag);
        } else {
            let is_page_title = name == "title" && !self.is_in(&["svg"]);
            self.start_html(name, tag, is_block || is_page_title);
        }
    }

    /// What to call an element that is not part of the content.
    fn peripheral(&self, name: &str, tag: &Tag) -> Option<&'static str> {
        if tag.attribute("hidden").is_some() && !tag.has("hidden", "until-found") {
            return Some("hidden");
        }
        let is_content = match name {
            "aside" | "footer" => self.is_in(CONTENT) || tag.has_content_role(),
            // The title of a section that folds, or of a column that sorts.
            "button" => self.is_in(HEADINGS) || self.is_in(&["dt", "summary", "th"]),
            _ => false,
        };
        if is_content {
            return None;
        }
        PERIPHERAL.iter().find(|known| **known == name).copied()
    }

    fn start_math(&mut self, name: String, tag: &Tag) {
        let position = self.open.len();
        self.follows_math |= !self.is_hidden;
        let kind = Kind::Math(tag.math(&name));
        self.enter(name, Some(kind), false);
        if tag.0.self_closing {
            self.close_from(position);
        }
    }

    /// What the attributes imply is opened just inside the element, so that it closes with it.
    fn start_html(&mut self, name: String, tag: &Tag, is_block: bool) {
        // Anything between these and their children would hide the rows or the items.
        let holds_text = !LISTS.contains(&&*name) && !ROW_GROUPS.contains(&&*name);
        let css = tag.attribute("style").and_then(|css| Style::of_css(&css));
        let has_style = Style::of_element(&name).is_some_and(|own| Some(own) == css);
        // Where a button, a choice or a label is kept, it must not run into the next word.
        let is_set_off = PERIPHERAL.contains(&&*name) || matches!(&*name, "option" | "text");
        match tag.kind(&name) {
            None if is_set_off && !is_block => {
                self.push(Node::Text(" ".to_owned()));
                self.remember(name, Effect::Spaces);
            }
            kind => self.enter(name, kind, is_block),
        }
        if tag.has_content_role() {
            self.remember(BY_ROLE.to_owned(), Effect::None);
        }
        if let Some(style) = css
            && holds_text
            && !has_style
        {
            self.enter(String::new(), Some(Kind::Styled(style)), false);
        }
    }

    fn text(&mut self, text: String) {
        if !text.trim().is_empty() {
            if self.is_hidden {
                self.left_out.extend(self.hidden_as);
            } else if self.follows_math {
                self.follows_math = self.is_in(&["math"]);
            }
        } else if let Some(Node::Element(Kind::Cell { .. } | Kind::Row, _)) = self.nodes.last() {
            // The space between cells would be a third of a large table's nodes.
            return;
        }
        self.push(Node::Text(text));
    }

    fn void(&mut self, name: &str, tag: &Tag) {
        match name {
            "br" => self.push(Node::LineBreak),
            "hr" => self.push(Node::Rule),
            "img" => self.push(Node::Image {
                alt: tag.attribute("alt").unwrap_or_default(),
                src: tag.attribute("src"),
            }),
            // Elsewhere it is a form control, but here it is a task's state or a table's answer.
            "input" if tag.has("type", "checkbox") && self.is_in(&["li", "td"]) => {
                let is_checked = tag.attribute("checked").is_some();
                self.push(Node::Checkbox { is_checked });
            }
            "base" if self.base_href.is_none() => self.base_href = tag.attribute("href"),
            _ => {}
        }
    }

    fn enter(&mut self, name: String, kind: Option<Kind>, is_block: bool) {
        let max_depth = match kind {
            Some(Kind::Styled(Style::Bold | Style::Italic)) => MAX_DEPTH,
            Some(Kind::Styled(_) | Kind::Math(_)) => MAX_INLINE_DEPTH,
            _ => MAX_DEPTH,
        };
        let effect = match kind {
            Some(kind) if self.parents.len() < max_depth && !self.is_hidden => {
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
            self.close(&["math"], &["annotation-xml"]);
            self.close(&["p"], &["table", "button"]);
        }
        match name {
            "li" => self.close(&["li"], LISTS),
            "dt" | "dd" => self.close(&["dt", "dd"], &["dl", "table"]),
            "td" | "th" => self.close(&["td", "th", "caption"], TABLE),
            _ if ROW_GROUPS.contains(&name) => self.close(&["tr", "caption"], TABLE),
            "a" | "button" => self.close(&[name], TABLE),
            "rb" | "rp" | "rt" => self.close(&["rp", "rt"], &["ruby"]),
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
            _ if [BLOCKS, PERIPHERAL, NEVER_TEXT]
                .iter()
                .any(|names| names.contains(&name)) =>
            {
                self.close(&[name], TABLE);
            }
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

    fn is_in(&self, names: &[&str]) -> bool {
        self.innermost(names).is_some()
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
                Effect::Spaces => self.push(Node::Text(" ".to_owned())),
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
        if !self.is_hidden && !repeats_boundary {
            self.node_count += 1;
            self.nodes.push(node);
        }
    }
}
