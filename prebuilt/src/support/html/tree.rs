//! A page as a shallow tree of only the elements that shape its text.

use std::collections::BTreeSet;

use super::math::Math;
use super::numbering::Numbering;
use super::style::Style;

pub(super) struct Document {
    pub(super) nodes: Vec<Node>,
    pub(super) base_href: Option<String>,
    /// Whether reading stopped before the end.
    pub(super) truncated: bool,
    pub(super) left_out: BTreeSet<&'static str>,
}

pub(super) enum Node {
    Text(String),
    /// The edge of a paragraph or of any other plain block.
    Boundary,
    LineBreak,
    Rule,
    Checkbox {
        is_checked: bool,
    },
    Image {
        alt: String,
        src: Option<String>,
    },
    Element(Kind, Vec<Node>),
}

pub(super) enum Kind {
    Heading(usize),
    Quote,
    List(Option<Numbering>),
    Item {
        value: Option<i32>,
    },
    Preformatted {
        language: Option<String>,
    },
    Table,
    Row,
    Cell {
        columns: usize,
        rows: usize,
        is_header: bool,
    },
    Link {
        href: String,
    },
    Styled(Style),
    Math(Math),
    Code {
        language: Option<String>,
    },
}
