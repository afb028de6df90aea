//! Shows the model what earlier sessions saved: the notes, and any preloaded memories.

use toolwright::cli::Command::Serve;
use toolwright::{Registry, ToolContext};
use toolwright_prebuilt::memory;

use super::{MemoryFlags, block_on};
use crate::Command;

/// Some clients cut a tool's description at about 2,000 characters.
const MAX_SERVED_CHARS: usize = 1500;

impl MemoryFlags {
    /// `run` gets them in its system prompt. `serve` has none, and gets them in a description.
    #[cfg_attr(not(feature = "agents"), expect(unused_mut))]
    pub(crate) fn load(
        &self,
        mut command: Command,
        mut registry: Registry,
        ctx: &ToolContext,
    ) -> (Command, Registry) {
        match command {
            #[cfg(feature = "agents")]
            Command::Run(ref mut run) => {
                let mut parts = Vec::from_iter(run.instructions.take());
                parts.extend(self.saved(&run.task, ctx));
                run.instructions = Some(parts.join("\n\n"));
            }
            // All users read the same description, so it must not hold anyone's notes.
            Command::Common(ref common) if common.is_multi_user() => {}
            Command::Common(Serve { .. }) => describe(&mut registry, &self.saved("", ctx)),
            _ => {}
        }
        (command, registry)
    }

    /// A read failure is only a warning, since the tools may still work.
    fn saved(&self, task: &str, ctx: &ToolContext) -> Vec<String> {
        let (Some(directory), Some(opened)) = (&self.memory, self.opened.get()) else {
            return Vec::new();
        };
        let notes = memory::load_notes(directory).map_err(Into::into);
        let memories = block_on(opened.config.preload(task, ctx));
        let mut parts = Vec::new();
        for part in [notes, memories] {
            match part {
                Ok(text) if text.is_empty() => {}
                Ok(text) => parts.push(text),
                Err(error) => print_error!("warning: {error}"),
            }
        }
        parts
    }
}

/// Adds `parts` to the description of the `memory` tool, if it is served.
fn describe(registry: &mut Registry, parts: &[String]) {
    if parts.is_empty() {
        return;
    }
    let Some(tool) = registry.remove("memory") else {
        return;
    };
    let mut saved = parts.join("\n\n");
    if let Some((end, _)) = saved.char_indices().nth(MAX_SERVED_CHARS) {
        saved.truncate(end);
        saved += "\n[Cut here. For the rest, use the read action on each target, and \
                  memory_tool's list action.]";
    }
    let description = format!("{}\n\n{saved}", tool.description());
    if let Err(clash) = registry.register(tool.with_description(description)) {
        print_error!("warning: {clash}");
    }
}
