//! What a start tag and its attributes mean.

use html5gum::StartTag;

use super::elements::{CONTENT_ROLES, HEADINGS};
use super::math::{self, Math};
use super::numbering::Numbering;
use super::style::Style;
use super::tree::Kind;

pub(super) fn element_name(name: &[u8]) -> String {
    math::without_prefix(&String::from_utf8_lossy(name)).to_owned()
}

pub(super) struct Tag(pub(super) StartTag<()>);

impl Tag {
    pub(super) fn attribute(&self, name: &str) -> Option<String> {
        self.0
            .attributes
            .get(name.as_bytes())
            .map(|value| String::from_utf8_lossy(&value.value).into_owned())
    }

    pub(super) fn has(&self, name: &str, value: &str) -> bool {
        let found = self.attribute(name);
        found.is_some_and(|found| found.trim().eq_ignore_ascii_case(value))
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

    pub(super) fn has_content_role(&self) -> bool {
        // The `doc-` roles are those of footnotes, tips and the like.
        self.attribute("role")
            .is_some_and(|role| CONTENT_ROLES.contains(&&*role) || role.starts_with("doc-"))
    }

    pub(super) fn is_tex(&self, name: &str) -> bool {
        match name {
            "annotation" => self.has("encoding", "application/x-tex"),
            "script" => self
                .attribute("type")
                .is_some_and(|kind| kind.starts_with("math/tex")),
            _ => false,
        }
    }

    pub(super) fn math(&self, name: &str) -> Math {
        match name {
            _ if self.is_tex(name) => Math::Source,
            "mfenced" => Math::Fenced(Box::new((
                self.attribute("open").unwrap_or("(".to_owned()),
                self.attribute("close").unwrap_or(")".to_owned()),
            ))),
            "mfrac" if self.has("linethickness", "0") => Math::Stack,
            _ => Math::Named(name.to_owned()),
        }
    }

    pub(super) fn kind(&self, name: &str) -> Option<Kind> {
        if let Some(style) = Style::of_element(name) {
            return Some(Kind::Styled(style));
        }
        Some(match name {
            "blockquote" => Kind::Quote,
            "ul" | "menu" => Kind::List(None),
            "ol" => Kind::List(Some(Numbering {
                start: self.number("start"),
                is_reversed: self.attribute("reversed").is_some(),
                symbol: self.attribute("type").and_then(|kind| kind.parse().ok()),
            })),
            "li" => Kind::Item {
                value: self.number("value"),
            },
            "pre" | "listing" | "textarea" | "xmp" => Kind::Preformatted {
                language: self.language(),
            },
            "table" => Kind::Table,
            "tr" => Kind::Row,
            "td" | "th" => {
                // The limits are the standard's.
                let span = |name, max| self.number(name).unwrap_or(1).clamp(1, max);
                Kind::Cell {
                    columns: span("colspan", 1000),
                    rows: span("rowspan", 65_534),
                    is_header: name == "th",
                }
            }
            "a" => Kind::Link {
                href: self.attribute("href")?,
            },
            "code" | "kbd" | "samp" | "tt" => Kind::Code {
                language: self.language(),
            },
            _ => Kind::Heading(HEADINGS.iter().position(|heading| *heading == name)? + 1),
        })
    }
}
