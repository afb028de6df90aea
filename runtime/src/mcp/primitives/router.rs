//! Finding the resource for a URI, in a tree of the templates' segments.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use toolwright_syntax::template::{Pattern, Segment};

use super::Resource;
use super::uri::{canonical, capture, normalised, recoded, split};
use crate::SchemaError;

#[derive(Default)]
pub(crate) struct Resources {
    /// The resources with a plain URI, keyed by that URI.
    pub(crate) plain: BTreeMap<String, Arc<Resource>>,
    /// By the template as it is written.
    pub(crate) templates: BTreeMap<String, Arc<Resource>>,
    /// The plain ones again, by their normalised URI.
    exact: HashMap<String, Place>,
    root: Node,
    clashes: Vec<SchemaError>,
    all: Vec<Arc<Resource>>,
}

/// The resources that fit the same URIs. Several are a clash, unless they are one mounted server's.
type Place = Vec<Arc<Resource>>;

/// Puts more fixed text first. The names of variables are no part of it.
type Rank = (Reverse<usize>, Vec<String>);

#[derive(Default)]
struct Node {
    fixed: HashMap<String, Node>,
    patterns: BTreeMap<Rank, (Pattern, Node)>,
    /// What follows a `{+name}` here, from the last segment backwards.
    spanning: Option<Box<Node>>,
    end: Place,
}

impl Resources {
    pub(crate) fn new(all: Vec<Arc<Resource>>) -> Self {
        let mut resources = Self::default();
        for resource in &all {
            let place = resources.place_for(resource);
            let existing = place.first().filter(|it| !resource.is_mounted_with(it));
            let clash = existing.map(|other| resource.clash_with(other));
            place.push(resource.clone());
            resources.clashes.extend(clash);
        }
        Self { all, ..resources }
    }

    fn place_for(&mut self, resource: &Arc<Resource>) -> &mut Place {
        let uri = resource.uri().to_owned();
        let Some(template) = resource.template() else {
            self.plain.insert(uri, resource.clone());
            return self.exact.entry(normalised(resource.uri())).or_default();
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
        &mut node.end
    }

    /// The resource that answers for `uri`, whoever asks and however it is encoded. Any that follow
    /// it stand for the same thing, so that hiding one hides it.
    pub(crate) fn find(&self, uri: &str) -> Vec<&Arc<Resource>> {
        let key = normalised(uri);
        if let Some(place) = self.exact.get(&key) {
            return place.iter().collect();
        }
        let uri = canonical(uri);
        if uri.contains('#') {
            return Vec::new();
        }
        let Some(place) = self.root.find(&split(&uri).0) else {
            return Vec::new();
        };
        let without_query = key
            .split_once('?')
            .and_then(|(path, _)| self.exact.get(path));
        place
            .iter()
            .chain(without_query.into_iter().flatten())
            .collect()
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
            return self.fixed.entry(recoded(text)).or_default();
        }
        let rank = (
            Reverse(pattern.literals.concat().len()),
            pattern.literals.clone(),
        );
        let new = || (pattern.clone(), Self::default());
        &mut self.patterns.entry(rank).or_insert_with(new).1
    }

    fn place(&self) -> Option<&Place> {
        Some(&self.end).filter(|place| !place.is_empty())
    }

    /// The children that fit `segment`, the best first.
    fn fitting(&self, segment: &str) -> impl Iterator<Item = &Self> {
        let patterns = self.patterns.values();
        let patterns = patterns.filter(move |(pattern, _)| capture(pattern, segment).is_some());
        self.fixed
            .get(&recoded(segment))
            .into_iter()
            .chain(patterns.map(|(_, node)| node))
    }

    /// A node's depth says which segment it is tried on, so none is tried twice.
    fn find(&self, segments: &[&str]) -> Option<&Place> {
        let [first, rest @ ..] = segments else {
            return self.place();
        };
        let found = self.fitting(first).find_map(|node| node.find(rest));
        found.or_else(|| self.spanning.as_ref()?.find_backwards(segments))
    }

    /// Leaves at least one segment for the variable.
    fn find_backwards(&self, segments: &[&str]) -> Option<&Place> {
        if segments == [""] {
            return None;
        }
        let (last, rest) = segments.split_last()?;
        let found = self
            .fitting(last)
            .find_map(|node| node.find_backwards(rest));
        found.or(self.place())
    }
}
