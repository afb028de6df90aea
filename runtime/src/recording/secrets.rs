//! Keeping secrets out of a recording: the context's, and the values of secret parameters.

use foldhash::HashSet;

use crate::json::{Document, Json as _, Path, Shape, Step, Written};
use crate::limits::MAX_DEPTH;
use crate::policy::Call;
use crate::text::{nearest_name, quote};
use crate::tool::Role;
use crate::validator::Validator;
use crate::validator::node::{Node, NodeId, Types};
use crate::{Tool, ToolContext};

pub(super) const REDACTED: &str = "[redacted]";

/// The path of the arguments as a whole.
pub(super) const WHOLE: &str = "arguments";

/// Each is sought in all of a call's text. With more than this, none of that text is kept.
const MAX_SECRETS: usize = 128;

/// A shorter text turns up by chance. So it is not sought in the other arguments, nor at all if it only
/// might be a secret.
const MIN_DISTINCT_BYTES: usize = 6;

/// The spellings of one call's secrets.
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn of(ctx: &ToolContext) -> Self {
        let mut secrets = Self(Vec::new());
        ctx.secrets().iter().for_each(|secret| secrets.add(secret));
        secrets
    }

    fn add(&mut self, secret: &str) {
        // A result may hold it as JSON, or as JSON inside a JSON string.
        let once = escaped(secret);
        for spelling in [secret.trim(), &once, &escaped(&once)] {
            let is_new = !spelling.is_empty() && self.0.iter().all(|known| known != spelling);
            if is_new && self.0.len() <= MAX_SECRETS {
                self.0.push(spelling.to_owned());
            }
        }
    }

    /// `text` with a placeholder for each secret.
    pub(super) fn scrub(&self, text: &str) -> String {
        self.scrub_from(text, 1)
    }

    /// A path is made of keys, which a parameter's short secret would only garble.
    pub(super) fn scrub_path(&self, path: &str, ctx: &ToolContext) -> String {
        Self::of(ctx).scrub(&self.scrub_from(path, MIN_DISTINCT_BYTES))
    }

    fn scrub_from(&self, text: &str, min_bytes: usize) -> String {
        if self.0.len() > MAX_SECRETS {
            return REDACTED.to_owned();
        }
        let sought = self.0.iter().filter(|secret| secret.len() >= min_bytes);
        let mut found = sought
            .flat_map(|it| text.match_indices(it.as_str()))
            .peekable();
        if found.peek().is_none() {
            return text.to_owned();
        }
        // All are marked first, since secrets may overlap each other or the placeholder.
        let mut is_secret = vec![false; text.len()];
        found.for_each(|(at, secret)| is_secret[at..at + secret.len()].fill(true));
        let mut scrubbed = String::new();
        for (at, c) in text.char_indices() {
            if !is_secret[at] {
                scrubbed.push(c);
            } else if at == 0 || !is_secret[at - 1] {
                scrubbed.push_str(REDACTED);
            }
        }
        scrubbed
    }

    /// The call's arguments as they may be stored, and the paths that were taken out of them.
    pub(super) fn take_from_arguments(&mut self, call: &Call<'_>) -> (String, Vec<String>) {
        let nothing = || (REDACTED.to_owned(), vec![WHOLE.to_owned()]);
        let sent = call.sent_arguments();
        let Some(sent) = sent.filter(|sent| sent.len() <= call.limits().argument_bytes) else {
            return nothing();
        };
        let (text, mut paths) = match call.tool() {
            Some(tool) if tool.has_secret_parameters() => {
                // Only repair may be able to read a secret, and the result may quote it.
                self.take_parameters(tool, &call.arguments().to_string());
                self.take_parameters(tool, &sent).unwrap_or_else(nothing)
            }
            Some(tool) if !matches!(tool.role(), Role::Forwarding) => (sent.into(), Vec::new()),
            _ if call.may_be_meant_for_secrets() => nothing(),
            _ => (sent.into(), Vec::new()),
        };
        let scrubbed = self.scrub_from(&text, MIN_DISTINCT_BYTES);
        if scrubbed != text {
            paths = vec![WHOLE.to_owned()];
        }
        (scrubbed, paths)
    }

    /// `None` if the text is not JSON.
    fn take_parameters(&mut self, tool: &Tool, text: &str) -> Option<(String, Vec<String>)> {
        let rules = tool.input_rules().ok()?;
        let document = Document::scan(text, MAX_DEPTH)?;
        let mut redactor = Redactor {
            validator: &rules.validator,
            aliases: &rules.aliases,
            holders: holders_of_secrets(&rules.validator),
            names: names_of_secrets(&rules.validator),
            secrets: self,
            path: Path::default(),
            redacted: Vec::new(),
        };
        let written = redactor.write(&[Validator::ROOT], document.written(), false);
        match redactor.redacted {
            paths if paths.is_empty() => Some((text.to_owned(), paths)),
            paths if paths.len() > MAX_SECRETS => None,
            paths => Some((written, paths)),
        }
    }
}

/// Writes arguments again without their secrets. Where they do not fit the schema, as with a
/// misspelt key, anything that might be a secret goes too.
struct Redactor<'r> {
    validator: &'r Validator,
    aliases: &'r [(&'static str, &'static str)],
    holders: HashSet<NodeId>,
    names: Vec<&'r str>,
    secrets: &'r mut Secrets,
    path: Path,
    redacted: Vec<String>,
}

impl Redactor<'_> {
    fn write(&mut self, ids: &[NodeId], value: Written<'_>, is_suspect: bool) -> String {
        let all = self.validator.reachable(ids, |it| it.operands().collect());
        let is_secret = all.iter().any(|id| self.validator.node(*id).is_secret);
        let is_kept = !is_secret && !is_suspect;
        match value.value.shape() {
            Shape::Null => value.to_text(),
            Shape::Object(_) if is_kept => format!("{{{}}}", self.children(&all, value)),
            Shape::Array(_) if is_kept => format!("[{}]", self.children(&all, value)),
            // Text in place of an object may be that object as JSON.
            _ if is_kept && !self.holds_secrets(&all) => value.to_text(),
            _ => {
                self.remember(value, if is_secret { 1 } else { MIN_DISTINCT_BYTES });
                if self.redacted.len() <= MAX_SECRETS {
                    self.redacted.push(self.path.to_string());
                }
                quote(REDACTED)
            }
        }
    }

    fn holds_secrets(&self, ids: &[NodeId]) -> bool {
        ids.iter().any(|id| self.holders.contains(id))
    }

    fn children(&mut self, ids: &[NodeId], parent: Written<'_>) -> String {
        let validator = self.validator;
        let mut text = String::new();
        for (index, (key, child)) in parent.children().enumerate() {
            if index > 0 {
                text.push(',');
            }
            let mut step = Step::Index(index);
            let mut is_suspect = false;
            if let Some(key) = key {
                text += &(quote(key) + ":");
                let mut aliases = self.aliases.iter();
                let alias = aliases.find(|(alias, _)| *alias == key && self.path.0.is_empty());
                let name = alias.map_or(key, |(_, name)| name);
                let mut rules = ids.iter().flat_map(|id| &validator.node(*id).object);
                is_suspect = rules.all(|rules| rules.property(name).is_none())
                    && nearest_name(name, self.names.iter().copied()).is_some();
                step = Step::key(name);
            }
            let below = validator.possible_below(ids, &step);
            let is_allowed = below
                .iter()
                .any(|id| validator.node(*id).admits != Types::NONE);
            is_suspect |= !is_allowed && self.holds_secrets(ids);
            self.path.0.push(step);
            text += &self.write(&below, child, is_suspect);
            self.path.0.pop();
        }
        text
    }

    fn remember(&mut self, value: Written<'_>, min_bytes: usize) {
        let text = match value.value.shape() {
            Shape::String(text) => text.to_owned(),
            Shape::Number(_) => value.to_text(),
            _ => return self.remember_children(value, min_bytes),
        };
        if text.len() >= min_bytes {
            self.secrets.add(&text);
        }
    }

    fn remember_children(&mut self, parent: Written<'_>, min_bytes: usize) {
        for (key, child) in parent.children() {
            // A map's keys are data. One that is within a field's name would garble that name.
            if let Some(key) = key
                && key.len() >= MIN_DISTINCT_BYTES
                && !is_in_a_field_name(self.validator, key)
            {
                self.secrets.add(key);
            }
            self.remember(child, min_bytes);
        }
    }
}

fn escaped(text: &str) -> String {
    let quoted = quote(text);
    quoted[1..quoted.len() - 1].to_owned()
}

fn is_in_a_field_name(validator: &Validator, key: &str) -> bool {
    let objects = validator.nodes().iter().flat_map(|node| &node.object);
    let mut properties = objects.flat_map(|rules| &rules.properties);
    properties.any(|property| property.name.as_str().contains(key))
}

fn names_of_secrets(validator: &Validator) -> Vec<&str> {
    let objects = validator.nodes().iter().flat_map(|node| &node.object);
    let properties = objects.flat_map(|rules| &rules.properties);
    let is_secret = |id| validator.node(id).is_secret || validator.resolve(id).is_secret;
    let secret = properties.filter(|property| is_secret(property.node));
    secret.map(|property| property.name.as_str()).collect()
}

/// The nodes that are secret, or that have a secret anywhere inside.
fn holders_of_secrets(validator: &Validator) -> HashSet<NodeId> {
    let mut holders = HashSet::default();
    loop {
        let known = holders.len();
        // Children mostly come after their parents, so this ends in a pass or two.
        for (id, node) in validator.nodes().iter().enumerate().rev() {
            if node.is_secret || subschemas(node).any(|child| holders.contains(&child)) {
                holders.insert(id);
            }
        }
        if holders.len() == known {
            return holders;
        }
    }
}

fn subschemas(node: &Node) -> impl Iterator<Item = NodeId> {
    let items = node
        .array
        .iter()
        .flat_map(|it| it.prefix.iter().copied().chain(it.items));
    let values = node.object.iter().flat_map(|rules| {
        let declared = rules.properties.iter().map(|property| property.node);
        let patterned = rules.patterns.iter().map(|(_, id)| *id);
        declared.chain(patterned).chain(rules.additional)
    });
    let applied = node.logic.iter().flat_map(|logic| {
        let rest = [logic.unevaluated_items, logic.unevaluated_properties];
        logic.operands().chain(rest.into_iter().flatten())
    });
    items.chain(values).chain(applied)
}
