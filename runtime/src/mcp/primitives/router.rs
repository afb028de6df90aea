//! Finding the resource for a URI, in a tree of the templates' segments.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use toolwright_syntax::template::{Pattern, Segment};

use super::Resource;
use super::uri::{capture, split};
use crate::SchemaError;

#[derive(Default)]
pub(crate) struct Resources {
    /// Those with a plain URI, by it.
    pub(crate) plain: BTreeMap<String, Arc<Resource>>,
    /// By the template as it is written.
    pub(crate) templates: BTreeMap<String, Arc<Resource>>,
    root: Node,
    clashes: Vec<SchemaError>,
    all: Vec<Arc<Resource>>,
}

/// Puts more fixed text first. The names of variables are no part of it.
type Rank = (Reverse<usize>, Vec<String>);

#[derive(Default)]
struct Node {
    fixed: HashMap<String, Node>,
    patterns: BTreeMap<Rank, (Pattern, Node)>,
    /// What follows a `{+name}` here, from the last segment backwards.
    spanning: Option<Box<Node>>,
    end: Option<Arc<Resource>>,
}

impl Resources {
    pub(crate) fn new(all: Vec<Arc<Resource>>) -> Self {
        let mut resources = Self::default();
        for resource in &all {
            if let Some(other) = resources.insert(resource)
                && !resource.is_mounted_with(&other)
            {
                resources.clashes.push(resource.clash_with(&other));
            }
        }
        Self { all, ..resources }
    }

    /// Gives the resource that has its place already.
    fn insert(&mut self, resource: &Arc<Resource>) -> Option<Arc<Resource>> {
        let uri = resource.uri().to_owned();
        let Some(template) = resource.template() else {
            return self.plain.insert(uri, resource.clone());
        };
        self.templates.insert(uri, resource.clone());
        let is_many = |segment: &Segment| matches!(segment, Segment::Many(_));
        let mut halves = template.segments.split(is_many);
        let before = halves.next().unwrap_or_default();
        let mut node = before.iter().fold(&mut self.root, Node::child);
        if let Some(after) = halves.next() {
            let spanning = &mut **node.spanning.get_or_insert_default();
            node = after.iter().rev().fold(spanning, Node::child);
        }
        node.end.replace(resource.clone())
    }

    /// The one resource that answers for `uri`, whoever asks.
    pub(crate) fn find(&self, uri: &str) -> Option<&Arc<Resource>> {
        let by_template = || self.root.find(&split(uri).0).filter(|_| !uri.contains('#'));
        self.plain.get(uri).or_else(by_template)
    }

    pub(crate) fn mistakes(&self) -> impl Iterator<Item = SchemaError> {
        let own = self
            .all
            .iter()
            .filter_map(|resource| resource.check().err());
        self.clashes.iter().cloned().chain(own)
    }
}

impl Node {
    fn child<'a>(&'a mut self, segment: &Segment) -> &'a mut Self {
        let Segment::One(pattern) = segment else {
            return self;
        };
        if let [text] = &pattern.literals[..] {
            return self.fixed.entry(text.clone()).or_default();
        }
        let rank = (
            Reverse(pattern.literals.concat().len()),
            pattern.literals.clone(),
        );
        let new = || (pattern.clone(), Self::default());
        &mut self.patterns.entry(rank).or_insert_with(new).1
    }

    /// The children that fit `segment`, the best first.
    fn fitting(&self, segment: &str) -> impl Iterator<Item = &Self> {
        let patterns = self.patterns.values();
        let patterns = patterns.filter(move |(pattern, _)| capture(pattern, segment).is_some());
        self.fixed
            .get(segment)
            .into_iter()
            .chain(patterns.map(|(_, node)| node))
    }

    /// A node's depth says which segment it is tried on, so none is tried twice.
    fn find(&self, segments: &[&str]) -> Option<&Arc<Resource>> {
        let [first, rest @ ..] = segments else {
            return self.end.as_ref();
        };
        let found = self.fitting(first).find_map(|node| node.find(rest));
        found.or_else(|| self.spanning.as_ref()?.find_backwards(segments))
    }

    /// Leaves at least one segment for the variable.
    fn find_backwards(&self, segments: &[&str]) -> Option<&Arc<Resource>> {
        let (last, rest) = segments.split_last().filter(|_| segments != [""])?;
        let found = self
            .fitting(last)
            .find_map(|node| node.find_backwards(rest));
        found.or(self.end.as_ref())
    }
}
