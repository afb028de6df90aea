//! Parameters that are sent under an old name. The schema has only the new one.

use super::InputRules;
use super::repair::Repairer;
use crate::RepairKind;
use crate::json::{Json as _, OwnedDocument, Step, object_text};
use crate::text::quote;
use crate::validator::Finding;

impl InputRules {
    pub(crate) fn name_behind(&self, key: &str) -> Option<&'static str> {
        let mut aliases = self.aliases.iter();
        aliases.find_map(|(alias, name)| (*alias == key).then_some(*name))
    }

    /// Gives each parameter its own name. A second key for one parameter stays, and is refused.
    pub(super) fn rename_aliases(
        &self,
        document: OwnedDocument,
        repairer: &mut Repairer<'_>,
    ) -> OwnedDocument {
        let sent = document.borrow_dependent().written();
        let mut renames: Vec<(&str, &str)> = Vec::new();
        for (alias, name) in &self.aliases {
            let is_given =
                sent.value.field(name).is_some() || renames.iter().any(|(_, to)| to == name);
            if !is_given && sent.value.field(alias).is_some() {
                renames.push((alias, name));
                repairer.note_at(name, RepairKind::Alias);
            }
        }
        if renames.is_empty() {
            return document;
        }
        let text = object_text(sent.entries().map(|(key, value)| {
            let rename = renames.iter().find(|(alias, _)| *alias == key);
            (rename.map_or(key, |(_, name)| name), value)
        }));
        OwnedDocument::scan(text, usize::MAX).unwrap_or(document)
    }

    /// An alias that is still in the arguments is no unknown parameter, but a second value.
    pub(super) fn explain_aliases(&self, faults: &mut [Finding]) {
        for fault in faults {
            if let [Step::Key(key)] = &fault.path.0[..]
                && let Some(name) = self.name_behind(key).map(quote)
            {
                fault.message = format!("is another name for {name}; send only {name}");
            }
        }
    }
}
