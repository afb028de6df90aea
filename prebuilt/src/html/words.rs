//! Reduces a page to its words, on one line and with no markup at all.

use super::tree::{self, Kind, Node, Scope};

/// All of a page's text, its title and navigation included, with one space for each gap.
pub(crate) fn words(html: &str) -> String {
    let mut text = String::new();
    gather(&tree::parse(html, Scope::AllText).nodes, &mut text);
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}

fn gather(nodes: &[Node], text: &mut String) {
    for node in nodes {
        match node {
            Node::Text(piece) => text.push_str(piece),
            Node::Element(Kind::Link { .. } | Kind::Emphasis(_) | Kind::Code { .. }, children) => {
                gather(children, text);
            }
            Node::Element(_, children) => {
                text.push(' ');
                gather(children, text);
                text.push(' ');
            }
            Node::Boundary | Node::LineBreak | Node::Rule | Node::Image { .. } => text.push(' '),
        }
    }
}
