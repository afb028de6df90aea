//! Choosing tools by their labels.

use std::fmt;
use std::ops::Not;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use super::Tool;

/// A test that a tool passes or fails, for [`Registry::filter`](crate::Registry::filter). The
/// default filter passes every tool. Filters combine with [`and`](Self::and), [`or`](Self::or)
/// and `!`.
///
/// ```
/// use toolwright::Filter;
///
/// let safe = Filter::any_tag(["search"]).or(Filter::from_fn(|tool| tool.is_read_only()));
/// let offered = safe.and(!Filter::names(["read_secrets"]));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Filter(
    // Shared, since a server applies a request's filter several times. `None` has no rules.
    Option<Arc<[Arc<Rule>]>>,
);

/// A tool must pass every rule of a filter.
#[derive(Debug, PartialEq, Eq)]
enum Rule {
    AnyTag(Vec<String>),
    AllTags(Vec<String>),
    WithinCapabilities(Vec<String>),
    Names(Vec<String>),
    FromCrate(String),
    Either(Filter, Filter),
    Not(Filter),
    Test(Test),
}

/// A function, which equals only itself.
struct Test(AssertUnwindSafe<Box<Predicate>>);

type Predicate = dyn Fn(&Tool) -> bool + Send + Sync;

impl PartialEq for Test {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Test {}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

fn owned(labels: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    labels.into_iter().map(Into::into).collect()
}

impl Filter {
    fn of(rule: Rule) -> Self {
        Self(Some(Arc::new([Arc::new(rule)])))
    }

    /// Tools that have at least one of these tags.
    pub fn any_tag(tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::AnyTag(owned(tags)))
    }

    /// Tools that have all of these tags. An untagged tool never passes.
    pub fn all_tags(tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::AllTags(owned(tags)))
    }

    /// Tools that have none of these tags, untagged ones included.
    pub fn without_tags(tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        !Self::any_tag(tags)
    }

    /// Tools that need no capability beyond these.
    pub fn within_capabilities(granted: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::WithinCapabilities(owned(granted)))
    }

    /// Tools with one of these names or aliases.
    pub fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Rule::Names(owned(names)))
    }

    /// Tools declared in this crate or package, where `-` and `_` count as the same.
    pub fn from_crate(name: impl Into<String>) -> Self {
        Self::of(Rule::FromCrate(name.into().replace('-', "_")))
    }

    /// Tools that pass both filters.
    pub fn and(self, other: Self) -> Self {
        Self(match (self.0, other.0) {
            (Some(first), Some(second)) => Some(first.iter().chain(&*second).cloned().collect()),
            (first, second) => first.or(second),
        })
    }

    /// Tools that pass either filter.
    pub fn or(self, other: Self) -> Self {
        Self::of(Rule::Either(self, other))
    }

    /// Tools for which `test` is true. A registry asks it at each call and listing, so it should be
    /// quick, and always give one answer for one tool.
    pub fn from_fn(test: impl Fn(&Tool) -> bool + Send + Sync + 'static) -> Self {
        Self::of(Rule::Test(Test(AssertUnwindSafe(Box::new(test)))))
    }

    /// Whether `tool` passes.
    #[inline]
    pub fn matches(&self, tool: &Tool) -> bool {
        let rules = self.0.as_deref().unwrap_or_default();
        rules.iter().all(|rule| rule.matches(tool))
    }
}

impl Not for Filter {
    type Output = Self;

    fn not(self) -> Self {
        Self::of(Rule::Not(self))
    }
}

impl Rule {
    fn matches(&self, tool: &Tool) -> bool {
        let has_tag = |tag| tool.tags().contains(tag);
        match self {
            Self::AnyTag(tags) => tags.iter().any(has_tag),
            Self::AllTags(tags) => !tool.tags().is_empty() && tags.iter().all(has_tag),
            Self::WithinCapabilities(granted) => tool
                .capabilities()
                .iter()
                .all(|needed| granted.contains(needed)),
            Self::Names(names) => tool
                .all_names()
                .any(|own| names.iter().any(|name| name == own)),
            Self::FromCrate(wanted) => {
                let source = tool.source();
                let crates = [source.package, source.module.split("::").next()];
                let is_wanted = |name: &str| !name.is_empty() && name.replace('-', "_") == *wanted;
                crates.into_iter().flatten().any(is_wanted)
            }
            Self::Either(first, second) => first.matches(tool) || second.matches(tool),
            Self::Not(filter) => !filter.matches(tool),
            Self::Test(test) => test.0(tool),
        }
    }
}
