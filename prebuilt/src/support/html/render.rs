//! Says how each kind of element is written.

use url::Url;

use super::tree::{Kind, Node};
use super::writer::{Gap, Writer};
use super::{Format, Page, links};

/// Row spans are followed only in the columns before this one, which keeps a row's cost bounded.
const MAX_SPANNED_COLUMNS: usize = 64;

pub(super) fn page(nodes: &[Node], format: Format, base: Option<&Url>, max_bytes: usize) -> Page {
    let writer = Writer::new(format, None);
    let mut renderer = Renderer {
        writer,
        format,
        base,
        max_bytes,
        held_bytes: 0,
        in_item: false,
        truncated: false,
    };
    renderer.nodes(nodes);
    Page {
        content: renderer.writer.finish(),
        truncated: renderer.truncated,
    }
}

struct Renderer<'a> {
    writer: Writer,
    format: Format,
    base: Option<&'a Url>,
    max_bytes: usize,
    /// What has been made but is not in `writer`: the cells of a table, or links without text.
    held_bytes: usize,
    in_item: bool,
    truncated: bool,
}

impl Renderer<'_> {
    fn is_full(&mut self) -> bool {
        self.truncated |= self.held_bytes + self.writer.len() > self.max_bytes;
        self.truncated
    }

    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            if self.is_full() {
                return;
            }
            match node {
                Node::Text(text) => self.writer.text(text),
                Node::Boundary => self.writer.gap(Gap::Paragraph),
                Node::LineBreak => self.writer.gap(Gap::Break),
                Node::Rule if self.format == Format::Text || self.writer.is_single_line() => {
                    self.writer.gap(Gap::Paragraph);
                }
                Node::Rule => self.block(|this| this.writer.line("---")),
                Node::Image { alt, src } => self.image(alt, src.as_deref()),
                Node::Element(kind, children) => self.element(kind, children),
            }
        }
    }

    fn element(&mut self, kind: &Kind, children: &[Node]) {
        match kind {
            Kind::Emphasis(mark) => self.marked(mark, (*mark).to_owned(), children),
            Kind::Link { href } => match self.destination(href) {
                Some(destination) => self.marked("[", format!("]({destination})"), children),
                None => self.nodes(children),
            },
            Kind::Code { .. } if children.iter().any(is_preformatted) => self.nodes(children),
            Kind::Code { .. } => self.code_span(children),
            Kind::Preformatted { .. } if self.writer.is_single_line() => {
                self.block(|this| this.code_span(children))
            }
            _ if self.writer.is_single_line() => self.block(|this| this.nodes(children)),
            Kind::Heading(level) => self.block(|this| this.heading(*level, children)),
            Kind::Quote if self.format == Format::Markdown => {
                self.block(|this| this.indented("> ".to_owned(), "> ".to_owned(), children));
            }
            Kind::List { start } => self.list(*start, children),
            Kind::Item => self.item("- ".to_owned(), children),
            Kind::Preformatted { language } => {
                self.block(|this| this.code_block(language.as_deref(), children))
            }
            Kind::Table if is_data_table(children) => self.block(|this| this.table(children)),
            Kind::Quote | Kind::Table | Kind::Row | Kind::Cell { .. } => {
                self.block(|this| this.nodes(children))
            }
        }
    }

    fn block(&mut self, write: impl FnOnce(&mut Self)) {
        self.writer.gap(Gap::Paragraph);
        write(self);
        self.writer.gap(Gap::Paragraph);
    }

    fn marked(&mut self, opening: &'static str, closing: String, children: &[Node]) {
        let (before, cost) = (self.writer.len(), closing.len());
        let is_opened = self.writer.open_mark(opening, closing);
        self.nodes(children);
        if is_opened {
            self.writer.close_mark();
        }
        if self.writer.len() == before {
            self.held_bytes += cost;
        }
    }

    fn indented(&mut self, marker: String, rest: String, children: &[Node]) {
        self.writer.indent(marker, rest);
        self.nodes(children);
        self.writer.outdent();
    }

    /// Renders `children` apart from the page, on one line.
    fn single_line(&mut self, break_substitute: &'static str, children: &[Node]) -> String {
        let line = self.writer.single_line(break_substitute);
        let page = std::mem::replace(&mut self.writer, line);
        self.held_bytes += page.len();
        self.nodes(children);
        self.held_bytes -= page.len();
        std::mem::replace(&mut self.writer, page).finish()
    }

    fn destination(&self, href: &str) -> Option<String> {
        (self.format == Format::Markdown).then(|| links::destination(href, self.base))?
    }

    fn heading(&mut self, level: usize, children: &[Node]) {
        match self.single_line(" ", children) {
            text if text.is_empty() => {}
            text if self.format == Format::Text => self.writer.line(&text),
            text => self.writer.line(&format!("{} {text}", "#".repeat(level))),
        }
    }

    fn image(&mut self, alt: &str, src: Option<&str>) {
        if alt.trim().is_empty() {
            return;
        }
        let Some(source) = src.and_then(|src| self.destination(src)) else {
            return self.writer.text(alt);
        };
        let mut description = Writer::new(self.format, Some(" "));
        description.text(alt);
        self.writer
            .markup(&format!("![{}]({source})", description.finish()));
    }

    fn list(&mut self, start: Option<u32>, children: &[Node]) {
        // Only a list that starts at 1 may follow a paragraph without a blank line.
        let is_tight = self.in_item && start.is_none_or(|start| start == 1);
        if is_tight {
            self.writer.tighten()
        } else {
            self.writer.gap(Gap::Paragraph)
        }
        let (mut count, mut marker_width) = (0, 0);
        for child in children {
            match child {
                Node::Element(Kind::Item, content) => {
                    if count > 0 {
                        self.writer.tighten();
                    }
                    let marker = start.map_or("- ".to_owned(), |start| {
                        format!("{}. ", u64::from(start) + count)
                    });
                    (count, marker_width) = (count + 1, marker.len());
                    self.item(marker, content);
                }
                // Editors often put a sublist after its item rather than inside it.
                Node::Element(Kind::List { .. }, _) if count > 0 => {
                    self.item(" ".repeat(marker_width), std::slice::from_ref(child));
                }
                _ => self.nodes(std::slice::from_ref(child)),
            }
        }
        self.writer.gap(Gap::Paragraph);
    }

    fn item(&mut self, marker: String, children: &[Node]) {
        let was_in_item = std::mem::replace(&mut self.in_item, true);
        let rest = " ".repeat(marker.len());
        self.writer.gap(Gap::Line);
        self.indented(marker, rest, children);
        self.writer.gap(Gap::Line);
        self.in_item = was_in_item;
    }

    fn code_span(&mut self, children: &[Node]) {
        let text = plain_text(children);
        let code = text.trim().replace(['\n', '\r'], " ");
        if self.format == Format::Text || code.is_empty() {
            return self.writer.text(&text);
        }
        let ticks = "`".repeat(longest_backtick_run(&code) + 1);
        let padding = if code.starts_with('`') || code.ends_with('`') {
            " "
        } else {
            ""
        };
        if text.starts_with(char::is_whitespace) {
            self.writer.gap(Gap::Space);
        }
        self.writer
            .markup(&format!("{ticks}{padding}{code}{padding}{ticks}"));
        if text.ends_with(char::is_whitespace) {
            self.writer.gap(Gap::Space);
        }
    }

    fn code_block(&mut self, language: Option<&str>, children: &[Node]) {
        let text = plain_text(children).replace('\r', "\n");
        let code = text.trim_start_matches('\n').trim_end();
        if code.is_empty() {
            return;
        }
        let fence = (self.format == Format::Markdown)
            .then(|| "`".repeat(longest_backtick_run(code).max(2) + 1));
        if let Some(fence) = &fence {
            let inner_language = children.iter().find_map(|child| match child {
                Node::Element(Kind::Code { language }, _) => language.as_deref(),
                _ => None,
            });
            self.writer.line(&format!(
                "{fence}{}",
                inner_language.or(language).unwrap_or_default()
            ));
        }
        for line in code.split('\n') {
            if self.is_full() {
                break;
            }
            self.writer.line(line);
        }
        if let Some(fence) = &fence {
            self.writer.line(fence);
        }
    }

    fn table(&mut self, children: &[Node]) {
        let mut grid = Vec::new();
        let mut spanned = [0; MAX_SPANNED_COLUMNS];
        let held_before = self.held_bytes;
        for child in children {
            match child {
                Node::Element(Kind::Row, cells) => grid.push(self.row(cells, &mut spanned)),
                // A caption, or stray content, which a browser too shows above the table.
                _ => self.nodes(std::slice::from_ref(child)),
            }
        }
        self.held_bytes = held_before;
        grid.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        let width = grid.iter().map(Vec::len).max().unwrap_or_default();
        self.writer.gap(Gap::Paragraph);
        for (index, mut row) in grid.into_iter().enumerate() {
            if self.format == Format::Text {
                self.writer.line(row.join("\t").trim_end());
                continue;
            }
            // The first row sets the width: Markdown pads shorter rows, but cuts longer ones.
            if index == 0 {
                row.resize(width, String::new());
            }
            self.writer.line(&format!("| {} |", row.join(" | ")));
            if index == 0 {
                self.writer.line(&format!("|{}", " --- |".repeat(width)));
            }
        }
    }

    /// A row's cells, with an empty one wherever another reaches in. `spanned` counts, for each
    /// column, the rows that a cell from above still covers.
    fn row(&mut self, children: &[Node], spanned: &mut [usize]) -> Vec<String> {
        let mut cells = Vec::new();
        for child in children {
            if self.is_full() {
                break;
            }
            let Node::Element(Kind::Cell { columns, rows }, content) = child else {
                self.nodes(std::slice::from_ref(child));
                continue;
            };
            let before = cells.len();
            while spanned.get(cells.len()).is_some_and(|&rows| rows > 0) {
                cells.push(String::new());
            }
            spanned
                .iter_mut()
                .skip(cells.len())
                .take(*columns)
                .for_each(|covered| *covered = *rows);
            let text = match self.format {
                Format::Markdown => self.single_line("<br>", content).replace('|', "\\|"),
                Format::Text => self.single_line(" ", content),
            };
            self.held_bytes += text.len() + " | ".len() * (cells.len() - before + columns);
            cells.push(text);
            cells.resize(cells.len() + columns - 1, String::new());
        }
        spanned
            .iter_mut()
            .for_each(|covered| *covered = covered.saturating_sub(1));
        cells
    }
}

/// Tables also serve for layout. One with a single cell, or with another table or a block of code
/// inside, reads better as a run of blocks.
fn is_data_table(children: &[Node]) -> bool {
    let mut cells = 0;
    let is_layout = any_element(children, &mut |kind| {
        cells += usize::from(matches!(kind, Kind::Cell { .. }));
        matches!(kind, Kind::Table | Kind::Preformatted { .. })
    });
    !is_layout && cells > 1
}

fn any_element(nodes: &[Node], test: &mut impl FnMut(&Kind) -> bool) -> bool {
    nodes.iter().any(|node| matches!(node, Node::Element(kind, children) if test(kind) || any_element(children, test)))
}

fn is_preformatted(node: &Node) -> bool {
    matches!(node, Node::Element(Kind::Preformatted { .. }, _))
}

fn plain_text(nodes: &[Node]) -> String {
    fn collect(nodes: &[Node], text: &mut String) {
        for node in nodes {
            match node {
                Node::Text(words) | Node::Image { alt: words, .. } => text.push_str(words),
                Node::Element(kind, children) => {
                    collect(children, text);
                    if matches!(kind, Kind::Item | Kind::Row) {
                        collect(&[Node::Boundary], text);
                    }
                }
                Node::Boundary if text.ends_with('\n') => {}
                Node::Boundary | Node::LineBreak | Node::Rule => text.push('\n'),
            }
        }
    }
    let mut text = String::new();
    collect(nodes, &mut text);
    text
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`')
        .map(str::len)
        .max()
        .unwrap_or_default()
}
