//! The `toolwright` program's `--only` and `--without`.

use toolwright::Registry;

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Offer only these tools; repeat it, or put commas between names
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out these tools; repeat it, or put commas between names
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    without: Vec<String>,
}

impl Selection {
    /// A misspelt name is an error, since it would leave a tool on offer that was meant to go.
    pub(crate) fn apply(&self, registry: &mut Registry) -> Result<(), String> {
        let known = registry.names();
        for (flag, names) in [("--only", &self.only), ("--without", &self.without)] {
            if let Some(name) = names.iter().find(|name| !known.contains(name)) {
                let known = known.join(", ");
                return Err(format!(
                    "{flag}: there is no tool named {name}, only {known}"
                ));
            }
        }
        for name in &known {
            let is_picked = self.only.is_empty() || self.only.contains(name);
            if !is_picked || self.without.contains(name) {
                registry.remove(name);
            }
        }
        Ok(())
    }
}
