//! Says how each kind of element is written.

use url::Url;

use super::numbering::Numbering;
use super::tree::{Document, Kind, Node};
use super::writer::{Gap, Writer};
use super::{Format, Page, Settings, links, math};

pub(super) fn page(document: Document, settings: &Settings<'_>, max_bytes: usize) -> Page {
    let mut renderer = Renderer {
        writer: Writer::new(settings.format, None),
        format: settings.format,
        base: links::base(settings.url, document.base_href.as_deref()),
        is_cancelled: settings.is_cancelled,
        max_bytes,
        held_bytes: 0,
        in_item: false,
        truncated: false,
    };
    renderer.nodes(&document.nodes);
    Page {
        content: renderer.writer.finish(),
        truncated: renderer.truncated || document.truncated,
        left_out: document.left_out,
    }
}

struct Renderer<'a> {
    writer: Writer,
    format: Format,
    base: Option<Url>,
    is_cancelled: &'a dyn Fn() -> bool,
    max_bytes: usize,
    /// What has been made but is not in `writer`: the cells of a table, or links without text.
    held_bytes: usize,
    in_item: bool,
    truncated: bool,
}

impl Renderer<'_> {
    fn must_stop(&mut self) -> bool {
        self.truncated |= self.held_bytes + self.writer.len() > self.max_bytes;
        self.truncated |= (self.is_cancelled)();
        self.truncated
    }

    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            if self.must_stop() {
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
                Node::Checkbox { is_checked } => self.word(checkbox(*is_checked)),
                Node::Image { alt, src } => self.image(alt, src.as_deref()),
                Node::Element(kind, children) => self.element(kind, children),
            }
        }
    }

    fn element(&mut self, kind: &Kind, children: &[Node]) {
        match kind {
            Kind::Styled(style) => match style.marks(self.format) {
                Some((opening, closing)) => self.marked(opening, closing, children),
                None => self.nodes(children),
            },
            Kind::Math(element) => self.formula(&math::tex(element, children)),
            Kind::Link { href } => match self.destination(href) {
                Some(destination) => self.marked("[", &format!("]({destination})"), children),
                None => self.nodes(children),
            },
            Kind::Code { .. } if children.iter().any(is_preformatted) => self.nodes(children),
            Kind::Code { .. } => self.code_span(children),
            Kind::Preformatted { .. } if self.writer.is_single_line() => {
                self.block(|this| this.code_lines(children))
            }
            Kind::List(numbering) => self.list(*numbering, children),
            Kind::Row if self.writer.is_single_line() => {
                self.block(|this| this.inline_row(children))
            }
            _ if self.writer.is_single_line() => self.block(|this| this.nodes(children)),
            Kind::Heading(level) => self.block(|this| this.heading(*level, children)),
            Kind::Quote if self.format == Format::Markdown => {
                self.block(|this| this.quote(children))
            }
            Kind::Item { .. } => self.item("- ", None, children),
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

    fn marked(&mut self, opening: &'static str, closing: &str, children: &[Node]) {
        let before = self.writer.len();
        let is_opened = self.writer.open_mark(opening, closing.into());
        self.nodes(children);
        if is_opened {
            self.writer.close_mark();
        }
        if self.writer.len() == before {
            self.held_bytes += closing.len();
        }
    }

    /// Writes `word` as it is, with a space on each side.
    fn word(&mut self, word: &str) {
        self.writer.gap(Gap::Space);
        self.writer.markup(word);
        self.writer.gap(Gap::Space);
    }

    fn quote(&mut self, children: &[Node]) {
        self.writer.indent("> ".to_owned(), "> ".to_owned());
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
        (self.format == Format::Markdown).then(|| links::destination(href, self.base.as_ref()))?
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

    fn list(&mut self, numbering: Option<Numbering>, children: &[Node]) {
        let is_item = |node: &&Node| matches!(node, Node::Element(Kind::Item { .. }, _));
        let items = children.iter().filter(is_item).count();
        let mut number = numbering.map_or(1, |numbering| numbering.first(items));
        // Only a list that starts at 1 may follow a paragraph without a blank line.
        if self.in_item && number == 1 {
            self.writer.force_single_newline()
        } else {
            self.writer.gap(Gap::Paragraph)
        }
        let mut marker = String::new();
        for child in children {
            match child {
                Node::Element(Kind::Item { value }, content) => {
                    if !marker.is_empty() {
                        self.writer.force_single_newline();
                    }
                    number = value.map_or(number, i64::from);
                    let label = numbering.and_then(|numbering| numbering.label(number));
                    marker = match (numbering, &label) {
                        (Some(_), None) => format!("{number}. "),
                        _ => "- ".to_owned(),
                    };
                    self.item(&marker, label, content);
                    number = numbering.map_or(number, |numbering| numbering.after(number));
                }
                // Editors often put a sublist after its item rather than inside it.
                Node::Element(Kind::List(_), _) if !marker.is_empty() => {
                    self.item(&" ".repeat(marker.len()), None, std::slice::from_ref(child));
                }
                _ => self.nodes(std::slice::from_ref(child)),
            }
        }
        self.writer.gap(Gap::Paragraph);
    }

    /// `label` is for a kind of number that Markdown has no marker for.
    fn item(&mut self, marker: &str, label: Option<String>, children: &[Node]) {
        let was_in_item = std::mem::replace(&mut self.in_item, true);
        let first = match label {
            Some(label) => format!("{marker}({label}) "),
            None => marker.to_owned(),
        };
        self.writer.gap(Gap::Line);
        self.writer.indent(first, " ".repeat(marker.len()));
        self.nodes(children);
        self.writer.outdent();
        self.writer.gap(Gap::Line);
        self.in_item = was_in_item;
    }

    fn formula(&mut self, tex: &str) {
        match self.format {
            _ if tex.is_empty() => {}
            // GitHub's form, in which nothing can be taken for Markdown.
            Format::Markdown => self.writer.markup(&format!("${}$", backticked(tex))),
            Format::Text => self.writer.markup(&format!("${tex}$")),
        }
    }

    fn code_span(&mut self, children: &[Node]) {
        let text = plain_text(children);
        let code = text.trim();
        if self.format == Format::Text || code.is_empty() {
            return self.writer.text(&text);
        }
        if text.starts_with(char::is_whitespace) {
            self.writer.gap(Gap::Space);
        }
        self.writer.markup(&backticked(code));
        if text.ends_with(char::is_whitespace) {
            self.writer.gap(Gap::Space);
        }
    }

    /// A block of code inside a cell, where a line end would end the row and a tab the cell.
    fn code_lines(&mut self, children: &[Node]) {
        let text = plain_text(children).replace('\t', "    ");
        let lines = text.split(['\n', '\r']).map(str::trim_end);
        for (index, line) in lines.filter(|line| !line.is_empty()).enumerate() {
            if self.must_stop() {
                break;
            }
            match self.format {
                Format::Markdown => self.writer.markup(&backticked(line)),
                Format::Text if index == 0 => self.writer.markup(line),
                Format::Text => self.writer.markup(&format!("↵ {line}")),
            }
            self.writer.gap(Gap::Line);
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
            if self.must_stop() {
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
        let mut free_from = Vec::new();
        for child in children {
            match child {
                Node::Element(Kind::Row, cells) => {
                    grid.push(self.row(cells, grid.len(), &mut free_from));
                }
                // A caption, or stray content, which a browser too shows above the table.
                _ => self.nodes(std::slice::from_ref(child)),
            }
        }
        // Empty rows stay counted, so that making them is bounded like any other work.
        grid.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        self.held_bytes -= grid.iter().map(|row| cell_bytes(row)).sum::<usize>();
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

    /// A row's cells, with an empty one wherever another reaches in. `free_from` has, for each
    /// column, the first row that no cell from above covers.
    fn row(&mut self, children: &[Node], index: usize, free_from: &mut Vec<usize>) -> Vec<String> {
        let mut cells = Vec::new();
        for child in children {
            if self.must_stop() {
                break;
            }
            let Node::Element(Kind::Cell { columns, rows, .. }, content) = child else {
                self.nodes(std::slice::from_ref(child));
                continue;
            };
            let before = cells.len();
            while free_from.get(cells.len()).is_some_and(|&row| row > index) {
                cells.push(String::new());
            }
            let end = cells.len() + columns;
            free_from.resize(free_from.len().max(end), 0);
            free_from[cells.len()..end].fill(index + rows);
            cells.push(match self.format {
                Format::Markdown => self.single_line("<br>", content).replace('|', "\\|"),
                Format::Text => self.single_line(" ", content),
            });
            cells.resize(end, String::new());
            self.held_bytes += cell_bytes(&cells[before..]);
        }
        cells
    }

    /// A row of a table that is itself inside a cell.
    fn inline_row(&mut self, children: &[Node]) {
        let mut is_first = true;
        for child in children {
            let Node::Element(Kind::Cell { .. }, content) = child else {
                self.nodes(std::slice::from_ref(child));
                continue;
            };
            if !std::mem::take(&mut is_first) {
                self.word("|");
            }
            self.nodes(content);
        }
    }
}

fn cell_bytes(cells: &[String]) -> usize {
    cells.iter().map(|cell| cell.len() + " | ".len()).sum()
}

/// Tables also serve for layout, and then read better as a run of blocks. The signs are a single
/// cell, an inner table where there is no header, and code that is a listing with its line numbers
/// or part of a whole article.
fn is_data_table(children: &[Node]) -> bool {
    let mut rows = Vec::new();
    let mut has_header = false;
    for child in children {
        let Node::Element(Kind::Row, row) = child else {
            continue;
        };
        let mut cells = Vec::new();
        for node in row {
            if let Node::Element(Kind::Cell { is_header, .. }, content) = node {
                has_header |= is_header;
                cells.push(&content[..]);
            }
        }
        rows.push(cells);
    }
    let has_code = |nodes| any_element(nodes, &|kind| matches!(kind, Kind::Preformatted { .. }));
    let has_table = any_element(children, &|kind| matches!(kind, Kind::Table));
    let has_heading = any_element(children, &|kind| matches!(kind, Kind::Heading(_)));
    let is_listing = matches!(&rows[..], [cells] if cells.iter().all(|cell| has_code(cell)));
    let is_layout = has_table || is_listing || (has_heading && has_code(children));
    rows.iter().map(Vec::len).sum::<usize>() > 1 && (has_header || !is_layout)
}

fn any_element(nodes: &[Node], test: &impl Fn(&Kind) -> bool) -> bool {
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
                Node::Checkbox { is_checked } => text.push_str(checkbox(*is_checked)),
                Node::Element(Kind::Math(element), children) => {
                    text.push_str(&math::tex(element, children));
                }
                Node::Element(Kind::Styled(style), children) => {
                    let (opening, closing) = style.marks(Format::Text).unwrap_or_default();
                    text.push_str(opening);
                    collect(children, text);
                    text.push_str(closing);
                }
                Node::Element(kind, children) => {
                    collect(children, text);
                    match kind {
                        Kind::Item { .. } | Kind::Row => collect(&[Node::Boundary], text),
                        Kind::Cell { .. } => text.push('\t'),
                        _ => {}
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

fn checkbox(is_checked: bool) -> &'static str {
    if is_checked { "[x]" } else { "[ ]" }
}

/// `code` as a code span, on one line.
fn backticked(code: &str) -> String {
    let ticks = "`".repeat(longest_backtick_run(code) + 1);
    let touches_ticks = code.starts_with('`') || code.ends_with('`');
    let padding = if touches_ticks { " " } else { "" };
    let code = code.replace(['\n', '\r'], " ");
    format!("{ticks}{padding}{code}{padding}{ticks}")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`')
        .map(str::len)
        .max()
        .unwrap_or_default()
}
