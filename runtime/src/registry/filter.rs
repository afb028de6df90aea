//! Choosing tools by their labels.

use crate::Tool;

/// A test that a tool passes or fails, for [`Registry::filter`](crate::Registry::filter). The
/// default filter passes every tool.
///
/// ```
/// use toolwright::Filter;
///
/// let safe = Filter::any_tag(["read", "search"]).and(Filter::within_capabilities(["read_files"]));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Filter(Vec<(Rule, Vec<String>)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rule {
    AnyTag,
    AllTags,
    WithoutTags,
    WithinCapabilities,
    Names,
    FromCrate,
}

impl Filter {
    fn of(rule: Rule, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(vec![(rule, labels.into_iter().map(Into::into).collect())])
    }

    /// Tools that have at least one of these tags.
    pub fn any_tag(tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::AnyTag, tags)
    }

    /// Tools that have all of these tags. An untagged tool never passes.
    pub fn all_tags(tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::AllTags, tags)
    }

    /// Tools that have none of these tags, untagged ones included.
    pub fn without_tags(tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::WithoutTags, tags)
    }

    /// Tools that need no capability beyond these.
    pub fn within_capabilities(granted: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::WithinCapabilities, granted)
    }

    /// Tools with one of these names.
    pub fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::Names, names)
    }

    /// Tools declared in this crate or package, where `-` and `_` count as the same.
    pub fn from_crate(name: impl Into<String>) -> Self {
        Self::of(Rule::FromCrate, [name.into().replace('-', "_")])
    }

    /// Tools that pass both filters.
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Whether `tool` passes.
    pub fn matches(&self, tool: &Tool) -> bool {
        let has_tag = |tag| tool.tags().contains(tag);
        self.0.iter().all(|(rule, labels)| match rule {
            Rule::AnyTag => labels.iter().any(has_tag),
            Rule::AllTags => !tool.tags().is_empty() && labels.iter().all(has_tag),
            Rule::WithoutTags => !labels.iter().any(has_tag),
            Rule::WithinCapabilities => tool
                .capabilities()
                .iter()
                .all(|needed| labels.contains(needed)),
            Rule::Names => labels.iter().any(|name| name == tool.name()),
            Rule::FromCrate => [
                tool.source().package.unwrap_or_default(),
                tool.source().module,
            ]
            .into_iter()
            .filter_map(|path| path.split("::").next().filter(|name| !name.is_empty()))
            .any(|name| labels.contains(&name.replace('-', "_"))),
        })
    }
}
