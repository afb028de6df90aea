//! The program's flags for many tools and long results.

use toolwright::{Filter, Registry};
#[cfg(feature = "js")]
use toolwright_prebuilt::js::{self, RunCodeOptions};

#[derive(clap::Args)]
pub(crate) struct ScaleFlags {
    /// List search_tools and call_tool, with which a model finds and calls the others
    #[arg(long, global = true)]
    search: bool,
    /// Add run_code, for JavaScript that calls the other tools
    #[cfg(feature = "js")]
    #[arg(long, global = true)]
    code_mode: bool,
    /// Keep a result of more than CHARS characters (20000 unless given), and add read_result to read on in it
    #[arg(long, value_name = "CHARS", num_args = 0..=1, require_equals = true, default_missing_value = "20000", global = true,
        value_parser = clap::value_parser!(u32).range(1..))]
    page_results: Option<u32>,
    #[cfg(feature = "js")]
    #[arg(skip)]
    pub(crate) run_code: RunCodeOptions,
}

impl ScaleFlags {
    /// Comes last, since `run_code` calls the tools as they are when it is made.
    pub(crate) fn apply(&self, registry: Registry) -> Result<Registry, String> {
        let mut registry = registry;
        #[cfg(feature = "js")]
        if self.code_mode {
            let tool = js::run_code(&registry, self.run_code.clone());
            let tool = tool.map_err(|error| format!("[run_code]: {error}"))?;
            // `run_code` gets every tag, so that `--tag` narrows what it can call without hiding
            // it.
            let tags = registry
                .tools()
                .into_iter()
                .chain([&tool])
                .flat_map(toolwright::Tool::tags);
            let tags = std::collections::BTreeSet::from_iter(tags.cloned());
            registry
                .register(tool.with_tags(tags))
                .map_err(|clash| clash.to_string())?;
        }
        if self.search {
            // The sub-agent tools stay listed, because a sub-agent's prompt refers to them by name.
            registry = registry.with_tool_search(
                Filter::names(["run_code"])
                    .or(Filter::from_fn(toolwright::Tool::needs_agent_state)),
            );
        }
        if let Some(chars) = self.page_results {
            registry = registry.with_result_paging(chars as usize);
        }
        Ok(registry)
    }
}
