//! Descriptions from doc comments.

use syn::{Attribute, Error, Meta, Result};

use super::string_literal;

/// The doc comment up to its first heading, since `# Errors` and the like are for programmers.
pub(crate) fn description(attrs: &[Attribute]) -> Result<Option<String>> {
    let mut lines = Vec::new();
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("doc")) {
        let Meta::NameValue(doc) = &attr.meta else {
            continue;
        };
        let text = string_literal(&doc.value).ok_or_else(|| {
            Error::new_spanned(
                &doc.value,
                "a macro cannot read this doc; give it as `description = ..` too",
            )
        })?;
        lines.extend(comment_lines(&text));
    }
    let indent = |line: &String| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines
        .iter()
        .filter(|line| !line.is_empty())
        .map(indent)
        .min()
        .unwrap_or(0);
    let mut in_code = false;
    let before_heading = |line: &&str| {
        in_code ^= line.starts_with("```");
        in_code || !is_heading(line)
    };
    let lines: Vec<_> = lines
        .iter()
        .map(|line| line.get(margin..).unwrap_or_default())
        .take_while(before_heading)
        .collect();
    Ok(Some(unwrapped(&lines).trim().to_owned()).filter(|text| !text.is_empty()))
}

/// Joins the lines of each paragraph, as Markdown does, and leaves lists, tables and code alone.
fn unwrapped(lines: &[&str]) -> String {
    let mut text = String::new();
    let mut in_code = false;
    let mut in_paragraph = false;
    for line in lines {
        let is_fence = line.starts_with("```");
        let is_prose = !(in_code || is_fence || line.is_empty() || line.starts_with('|'));
        let after_number = line
            .trim_start()
            .trim_start_matches(|c: char| c.is_ascii_digit());
        let starts_item = ["- ", "* ", ". ", "> "]
            .iter()
            .any(|marker| after_number.starts_with(marker));
        if in_paragraph && is_prose && !starts_item {
            text.extend([" ", line.trim_start()]);
        } else {
            text.extend(["\n", line]);
        }
        in_paragraph = is_prose && (in_paragraph || !line.starts_with("    "));
        in_code ^= is_fence;
    }
    text
}

/// The lines of one comment, without the column of stars that a block comment may have.
fn comment_lines(text: &str) -> Vec<String> {
    let lines = || text.split('\n').map(str::trim_end);
    let is_starred = lines()
        .skip(1)
        .all(|line| line.is_empty() || line.trim_start().starts_with('*'));
    let unstar = |(position, line): (usize, &str)| match line.trim_start().strip_prefix('*') {
        Some(rest) if is_starred && position > 0 => rest.to_owned(),
        _ => line.to_owned(),
    };
    lines().enumerate().map(unstar).collect()
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}
