//! Writes MathML as TeX. Its bare text would turn the fraction 1/2 into `12`.

use super::tree::{Kind, Node};

pub(super) enum Math {
    /// The formula as its author typed it, which many pages carry beside the MathML.
    Source,
    /// The opening and the closing bracket, boxed so that every node stays small.
    Fenced(Box<(String, String)>),
    /// A fraction without its bar, as in a binomial coefficient.
    Stack,
    Named(String),
}

/// The element's name, without the prefix that XML documents give it.
pub(super) fn without_prefix(name: &str) -> &str {
    let unprefixed = name.strip_prefix("mml:").or(name.strip_prefix("m:"));
    unprefixed.unwrap_or(name)
}

pub(super) fn tex(element: &Math, children: &[Node]) -> String {
    let source = children.iter().find_map(|child| match child {
        Node::Element(Kind::Math(Math::Source), text) => Some(parts(text).join(" ")),
        _ => None,
    });
    if let Some(source) = source.filter(|source| !source.is_empty()) {
        return source;
    }
    let parts = parts(children);
    let name = match element {
        Math::Source => return parts.join(" "),
        Math::Fenced(fences) => return format!("{}{}{}", fences.0, parts.join(", "), fences.1),
        Math::Stack => return format!("{{{}}}", parts.join(r" \atop ")),
        Math::Named(name) => name.as_str(),
    };
    match (name, &parts[..]) {
        ("msup", [base, above]) => format!("{}^{{{above}}}", grouped(base)),
        ("msub", [base, below]) => format!("{}_{{{below}}}", grouped(base)),
        ("msubsup" | "munderover", [base, below, above]) => {
            format!("{}_{{{below}}}^{{{above}}}", grouped(base))
        }
        ("mover", [base, above]) => format!(r"\overset{{{above}}}{{{base}}}"),
        ("munder", [base, below]) => format!(r"\underset{{{below}}}{{{base}}}"),
        ("mfrac", [above, below]) => format!(r"\frac{{{above}}}{{{below}}}"),
        ("mroot", [base, index]) => format!(r"\sqrt[{index}]{{{base}}}"),
        ("msqrt", _) => format!(r"\sqrt{{{}}}", row(&parts)),
        ("mtable", _) => format!(r"\begin{{matrix}} {} \end{{matrix}}", parts.join(r" \\ ")),
        ("mtr" | "mlabeledtr", _) => parts.join(" & "),
        ("mphantom" | "mspace", _) => String::new(),
        ("mi" | "mn" | "mo" | "ms" | "mtext", _) => {
            row(&parts).replace('{', r"\{").replace('}', r"\}")
        }
        ("math" | "mrow" | "mstyle" | "mpadded" | "mtd" | "semantics" | "ci" | "cn", _) => {
            row(&parts)
        }
        // Whatever else there is keeps its name and its structure.
        (_, []) => name.to_owned(),
        _ => format!("{name}({})", parts.join(", ")),
    }
}

/// One string for each child. An empty child is kept, since position decides a child's meaning.
fn parts(children: &[Node]) -> Vec<String> {
    // U+2061 to U+2064 are operators that are not drawn.
    let is_space = |c: char| c.is_whitespace() || ('\u{2061}'..='\u{2064}').contains(&c);
    let mut parts = Vec::new();
    for child in children {
        match child {
            Node::Element(Kind::Math(element), children) => parts.push(tex(element, children)),
            Node::Text(text) if !text.chars().all(is_space) => {
                parts.push(row(&Vec::from_iter(text.split(is_space))));
            }
            _ => {}
        }
    }
    parts
}

fn row(parts: &[impl AsRef<str>]) -> String {
    let parts = parts.iter().map(AsRef::as_ref);
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" ")
}

/// In braces, unless it is one symbol or number.
fn grouped(base: &str) -> String {
    if base.is_empty() || base.contains([' ', '^', '_', '\\']) {
        return format!("{{{base}}}");
    }
    base.to_owned()
}
