//! Reduces a page to its words, on one line and with no markup at all.

use super::tree::{self, Node, Scope};

/// All of a page's text, its title and navigation included, with one space for each gap.
pub(crate) fn words(html: &str) -> String {
    let mut line = String::new();
    for node in tree::parse(html, Scope::AllText, usize::MAX).nodes {
        let Node::Text(text) = node else { continue };
        for word in text.split_whitespace() {
            if !line.is_empty() {
                line.push(' ');
            }
            line.push_str(word);
        }
    }
    line
}
