//! The URI templates of resources: the part of RFC 6570 in which the values can be recovered from a
//! URI.

/// The tree that templates are matched in is this deep.
const MAX_SEGMENTS: usize = 128;

/// A template, or a plain URI, which is one with no variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    /// What stands between the slashes, the scheme included.
    pub segments: Vec<Segment>,
    /// The names in a final `{?a,b}`.
    pub query: Vec<String>,
}

/// One part of a template between slashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Text and `{name}`s.
    One(Pattern),
    /// `{+name}`, which stands for one segment or more.
    Many(String),
}

/// Variables, with fixed text before, between and after them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// One more than there are names. The first and the last may be empty.
    pub literals: Vec<String>,
    /// The variables.
    pub names: Vec<String>,
}

impl Template {
    /// The error says what to write.
    pub fn parse(text: &str) -> Result<Self, String> {
        check_characters(text)?;
        check_expressions(text)?;
        let (path, query) = match text.split_once("{?") {
            None => (text, Vec::new()),
            Some((path, rest)) => match rest.split_once('}') {
                Some((names, "")) => (path, names.split(',').map(str::to_owned).collect()),
                _ => {
                    return Err(
                        "`{?..}` ends a template; move it to the end, as in `{?a,b}`".into(),
                    );
                }
            },
        };
        if text.contains('{') && path.contains(['?', '#']) {
            return Err("a template has no bare `?` or `#`; for a query, write `{?name}`".into());
        }
        if path.split('/').nth(MAX_SEGMENTS).is_some() {
            return Err(format!(
                "a template may have {MAX_SEGMENTS} segments; shorten it"
            ));
        }
        let segments = path.split('/').map(segment).collect::<Result<_, _>>()?;
        let template = Self { segments, query };
        template.check_variables()?;
        Ok(template)
    }

    /// The names of its variables, in order.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let in_path = self.segments.iter().flat_map(|segment| match segment {
            Segment::One(pattern) => pattern.names.as_slice(),
            Segment::Many(name) => std::slice::from_ref(name),
        });
        in_path.chain(&self.query).map(String::as_str)
    }

    fn check_variables(&self) -> Result<(), String> {
        let is_many = |segment: &&Segment| matches!(segment, Segment::Many(_));
        if self.segments.iter().filter(is_many).count() > 1 {
            return Err("only one variable can span slashes; take the `+` off the others".into());
        }
        let mut seen = std::collections::HashSet::new();
        match self.variables().find(|name| !seen.insert(*name)) {
            Some(name) => Err(format!("`{name}` is in the template twice; rename one")),
            None => Ok(()),
        }
    }
}

fn check_characters(text: &str) -> Result<(), String> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    if !text
        .split_once(':')
        .is_some_and(|(scheme, _)| is_scheme(scheme))
    {
        return Err(
            "a URI starts with a scheme of letters, digits, `+`, `-` or `.`; \
                    write it like `shop://orders/{id}`"
                .into(),
        );
    }
    let is_illegal = |c: &char| !c.is_ascii_graphic() || r#""<>\^`|"#.contains(*c);
    match text.chars().find(is_illegal) {
        Some(c) => Err(format!(
            "a URI cannot have {c:?}; remove it, or percent-encode it"
        )),
        None => Ok(()),
    }
}

fn check_expressions(text: &str) -> Result<(), String> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if text.matches('{').count() != text.matches('}').count() {
        return Err("a brace has no partner; write each variable as `{name}`".into());
    }
    for opened in text.split('{').skip(1) {
        let Some((inside, _)) = opened.split_once('}') else {
            return Err("braces cannot nest; write each variable as `{name}`".into());
        };
        let is_known = match inside.strip_prefix('?') {
            Some(names) => names.split(',').all(is_name),
            None => is_name(inside.strip_prefix('+').unwrap_or(inside)),
        };
        if !is_known {
            return Err(format!(
                "`{{{inside}}}` cannot be matched; write `{{name}}`, `{{+name}}` to span slashes, \
                 or `{{?a,b}}` for a query"
            ));
        }
    }
    Ok(())
}

fn segment(text: &str) -> Result<Segment, String> {
    let pieces: Vec<_> = text.split(['{', '}']).collect();
    if let ["", name, ""] = pieces[..]
        && let Some(name) = name.strip_prefix('+')
    {
        return Ok(Segment::Many(name.to_owned()));
    }
    let every_other = |first| {
        pieces[first..]
            .iter()
            .step_by(2)
            .map(|&piece| piece.to_owned())
    };
    let literals: Vec<_> = every_other(0).collect();
    let names: Vec<_> = every_other(1).collect();
    if let Some(name) = names.iter().find(|name| name.starts_with('+')) {
        return Err(format!(
            "`{{{name}}}` takes whole segments; put a `/` between it and the text beside it"
        ));
    }
    // Clients do not encode these, so a value may have them too.
    let may_be_in_a_value = |c: char| c.is_ascii_alphanumeric() || "-._~%".contains(c);
    for (pair, between) in names.windows(2).zip(&literals[1..]) {
        if between.chars().all(may_be_in_a_value) {
            return Err(format!(
                "nothing shows where `{}` ends and `{}` begins; put `/`, `,`, `@` or `:` between them",
                pair[0], pair[1]
            ));
        }
    }
    Ok(Segment::One(Pattern { literals, names }))
}
