//! The rules for arrays and objects.

use serde_json::Value;

use super::scalars::size_gaps;
use super::{Case, Comparison, Gap, MAX_GAPS, Reason};
use crate::contract::sample::keys_like;
use crate::json::Step;
use crate::schema::distinct;
use crate::text::quote;
use crate::validator::node::{NodeId, ObjectRules, Pattern, Types};

impl<'c> Comparison<'c> {
    pub(super) fn arrays(&mut self, case: &Case<'c>, to: NodeId) -> Vec<Gap> {
        let Some(rules) = &self.to.node(to).array else {
            return Vec::new();
        };
        let mut gaps = Vec::new();
        let len = case.array_len();
        for (reason, len) in size_gaps(len, rules.len, "item") {
            let array = self.sampler.array(case, len, None);
            gaps.push(self.gap(case, to, reason, Vec::from_iter(array)));
        }
        // From here on, every item has the same schemas on both sides.
        let rest = case.prefix_len().max(rules.prefix.len());
        for index in (0..=rest).take(len.max) {
            let Some(item) = rules.item(index) else { break };
            let step = if index < rest {
                Step::Index(index)
            } else {
                Step::AnyIndex
            };
            for gap in self.value(&case.item(index), item) {
                let len = len.min.max(index + 1);
                let wrap = |item| self.sampler.array(case, len, Some((index, item)));
                gaps.push(gap.under(step.clone(), wrap));
            }
        }
        if rules.unique && !case.has_unique_items() && len.max > 1 {
            let array = self.sampler.array(case, len.min.max(2), None);
            let reason = Reason::Rule("have no item twice".to_owned());
            gaps.push(self.gap(case, to, reason, Vec::from_iter(array)));
        }
        if let Some((wanted, times)) = rules.contains {
            let mut own = case.arrays().filter_map(|own| own.contains);
            if !own.any(|(id, own)| {
                own.min >= times.min && own.max <= times.max && self.has_same(&[id], wanted)
            }) {
                gaps.push(self.sampled_gap(case, Types::ARRAY, to, Reason::keyword("contains")));
            }
        }
        gaps
    }

    pub(super) fn objects(&mut self, case: &Case<'c>, to: NodeId) -> Vec<Gap> {
        let Some(rules) = &self.to.node(to).object else {
            return Vec::new();
        };
        let mut gaps = Vec::new();
        let listed = rules.properties.iter().map(|it| it.name.as_str());
        let wanted = rules.required.iter().map(String::as_str);
        let own_required = case.required();
        for key in distinct(case.declared().into_iter().chain(listed).chain(wanted)) {
            self.work += 1;
            if gaps.len() >= MAX_GAPS {
                return gaps;
            }
            let is_newly_required =
                rules.required.iter().any(|name| name == key) && !own_required.contains(&key);
            if is_newly_required {
                let object = self.sampler.object(case, 0, None);
                let gap = self.gap(case, to, Reason::Required, Vec::from_iter(object));
                gaps.push(gap.under(Step::key(key), Some));
            }
            // That a new key is required says enough about it.
            let is_reported = is_newly_required && case.property(key).is_empty();
            if !is_reported && !case.forbids(key) {
                gaps.extend(self.property(case, rules, key));
            }
        }
        if !case.is_closed() {
            gaps.extend(self.other_keys(case, rules));
        }
        for (reason, len) in size_gaps(case.object_len(), rules.len, "key") {
            let object = self.sampler.object(case, len, None);
            gaps.push(self.gap(case, to, reason, Vec::from_iter(object)));
        }
        for pair @ (key, companion) in &rules.companions {
            let holds = own_required.contains(&companion.as_str())
                || case.forbids(key)
                || case.objects().any(|own| own.companions.contains(pair));
            if !holds {
                let reason = Reason::Rule(format!("come with {}", quote(companion)));
                let gap = self.any_value_gap(&case.property(key), reason);
                gaps.push(self.under_key(case, gap, key, Step::key(key)));
            }
        }
        gaps
    }

    fn property(&mut self, case: &Case<'c>, rules: &ObjectRules, key: &str) -> Vec<Gap> {
        let own = case.property(key);
        let is_refused = |id| self.to.node(id).admits == Types::NONE;
        let is_bad_name = |id| !self.passes(id, &key.into());
        let mut gaps = Vec::new();
        if rules.nodes_for(key).any(is_refused) || rules.names.is_some_and(is_bad_name) {
            gaps.push(self.any_value_gap(&own, Reason::Forbidden));
        } else {
            for id in rules.nodes_for(key) {
                gaps.extend(self.value(&own, id));
            }
        }
        if own.is_empty() && rules.property(key).is_some() && !gaps.is_empty() {
            let examples = gaps.into_iter().flat_map(|gap| gap.examples);
            gaps = vec![Gap::new(Reason::Undeclared, examples.collect())];
        }
        let lift = |gap| self.under_key(case, gap, key, Step::key(key));
        gaps.into_iter().map(lift).collect()
    }

    /// The keys that neither side lists.
    fn other_keys(&mut self, case: &Case<'c>, rules: &ObjectRules) -> Vec<Gap> {
        // Such a key either matches one of the case's patterns, or none.
        let own = case
            .objects()
            .find(|own| own.additional.is_some() || !own.patterns.is_empty());
        let patterns = own.iter().flat_map(|own| &own.patterns);
        let mut groups: Vec<_> = patterns.map(|(it, id)| (Some(it), Some(*id))).collect();
        groups.push((None, own.and_then(|own| own.additional)));
        let is_same = |own: Option<&Pattern>, other: &Pattern| {
            own.is_some_and(|own| own.source == other.source)
        };

        let mut gaps = Vec::new();
        for (pattern, wanted) in &rules.patterns {
            let is_known = groups.iter().any(|(own, _)| is_same(*own, pattern));
            for (own, id) in &groups {
                if !is_known || is_same(*own, pattern) {
                    gaps.extend(self.other_values(case, Some(pattern), *id, *wanted));
                }
            }
        }
        for (own, id) in &groups {
            if let Some(wanted) = rules.additional
                && !rules.patterns.iter().any(|(it, _)| is_same(*own, it))
            {
                gaps.extend(self.other_values(case, *own, *id, wanted));
            }
        }
        if let Some(wanted) = rules.names {
            let own: Vec<_> = case.objects().filter_map(|own| own.names).collect();
            let lost = self.of_types(&own, Types::STRING, wanted);
            if !lost.is_empty() {
                let keys = lost.iter().flat_map(|gap| &gap.examples);
                let objects = keys.filter_map(Value::as_str).filter_map(|key| {
                    let value = self.sampler.first(&case.property(key))?;
                    self.sampler.object(case, 0, Some((key, value)))
                });
                gaps.push(Gap::new(
                    Reason::keyword("propertyNames"),
                    objects.collect(),
                ));
            }
        }
        gaps
    }

    /// Compares the values under the unlisted keys that `pattern` matches.
    fn other_values(
        &mut self,
        case: &Case<'c>,
        pattern: Option<&Pattern>,
        own: Option<NodeId>,
        wanted: NodeId,
    ) -> Vec<Gap> {
        let mut gaps = self.value(own.as_slice(), wanted);
        let declared = case.declared();
        let mut keys = keys_like(pattern).into_iter();
        let key = keys.find(|key| !declared.contains(&key.as_str()) && !case.forbids(key));
        let key = key.unwrap_or_default();
        if !gaps.is_empty() && self.to.node(wanted).admits == Types::NONE {
            let gap = self.any_value_gap(own.as_slice(), Reason::OtherKeys);
            let mut gap = self.under_key(case, gap, &key, Step::AnyKey);
            gap.path.0.clear();
            return vec![gap];
        }
        let lift = |gap| self.under_key(case, gap, &key, Step::AnyKey);
        gaps.drain(..).map(lift).collect()
    }

    fn any_value_gap(&mut self, from: &[NodeId], reason: Reason) -> Gap {
        Gap::new(reason, Vec::from_iter(self.sampler.first(from)))
    }

    fn under_key(&mut self, case: &Case<'c>, gap: Gap, key: &str, step: Step) -> Gap {
        gap.under(step, |value| {
            self.sampler.object(case, 0, Some((key, value)))
        })
    }
}
