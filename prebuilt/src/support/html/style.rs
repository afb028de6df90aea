//! The inline styles, and the marks that stand for them.

use super::Format;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Bold,
    Italic,
    Struck,
    Superscript,
    Subscript,
    Quotation,
    /// The pronunciation that is printed above a word.
    Ruby,
}

impl Style {
    pub(super) fn of_element(name: &str) -> Option<Self> {
        Some(match name {
            "b" | "strong" => Self::Bold,
            "i" | "em" => Self::Italic,
            "del" | "s" | "strike" => Self::Struck,
            "sup" => Self::Superscript,
            "sub" => Self::Subscript,
            "q" => Self::Quotation,
            "rt" => Self::Ruby,
            _ => return None,
        })
    }

    /// Word processors and shops write these as a `style` attribute rather than as elements.
    pub(super) fn of_css(css: &str) -> Option<Self> {
        css.to_ascii_lowercase().split(';').find_map(|declaration| {
            let (property, value) = declaration.split_once(':')?;
            match (property.trim(), value.trim()) {
                ("text-decoration" | "text-decoration-line", value) => {
                    value.contains("line-through").then_some(Self::Struck)
                }
                ("vertical-align", "super") => Some(Self::Superscript),
                ("vertical-align", "sub") => Some(Self::Subscript),
                _ => None,
            }
        })
    }

    /// What goes before and after the text. Plain text keeps only the marks that change a meaning.
    pub(super) fn marks(self, format: Format) -> Option<(&'static str, &'static str)> {
        Some(match (self, format) {
            (Self::Bold | Self::Italic, Format::Text) => return None,
            (Self::Bold, Format::Markdown) => ("**", "**"),
            (Self::Italic, Format::Markdown) => ("*", "*"),
            (Self::Superscript, Format::Markdown) => ("<sup>", "</sup>"),
            (Self::Superscript, Format::Text) => ("^(", ")"),
            (Self::Subscript, Format::Markdown) => ("<sub>", "</sub>"),
            (Self::Subscript, Format::Text) => ("_(", ")"),
            (Self::Struck, _) => ("~~", "~~"),
            (Self::Quotation, _) => ("“", "”"),
            (Self::Ruby, _) => ("(", ")"),
        })
    }
}
