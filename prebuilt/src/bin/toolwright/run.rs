//! The `run` command: an agent in the terminal.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use serde_json::Value;
use toolwright::policy::{ApprovalRequest, Decision};
use toolwright::{Answer, Filter, Provider, Registry, ToolContext};
use toolwright_prebuilt::agents::{self, HttpModel, ModelOptions, Team};

use crate::scale::ScaleFlags;
use crate::terminal::{Terminal, printable};

/// Once the model has read something from outside, tools with these need approval.
const GUARDED: [&str; 2] = ["write_files", "execute_code"];

#[derive(Args)]
pub(crate) struct Run {
    /// What the agent is to do
    pub(crate) task: String,
    /// The model's API, such as `https://api.openai.com/v1` or `http://127.0.0.1:8080`
    #[arg(long, value_name = "URL")]
    base_url: String,
    /// The model's name
    #[arg(long, value_name = "M")]
    model: String,
    /// openai, openai-responses, anthropic, gemini, ollama, llama-cpp or xml, or a variant of one
    #[arg(long, value_name = "DIALECT", default_value = "openai")]
    provider: Provider,
    /// The variable with the key, if not the dialect's own, such as OPENAI_API_KEY
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// Add a key to every request, as in temperature=0.2; the value is JSON, or else text
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    settings: Vec<(String, Value)>,
    /// Send a notice in place of each image in a result, for a model that takes only text
    #[arg(long)]
    no_images: bool,
    /// With --search, offer call_tool, for a model or a server that cannot load tools as they are found
    #[arg(long)]
    no_deferred_loading: bool,
    /// The system prompt
    #[arg(long, value_name = "TEXT")]
    pub(crate) instructions: Option<String>,
    /// Only tools with this tag; repeat it for several. The sub-agent tools have the tag agent
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Ask before each call of this tool; repeat it for several
    #[arg(long, value_name = "TOOL")]
    ask: Vec<String>,
    /// Approve every call without asking
    #[arg(long, conflicts_with = "ask")]
    yes: bool,
    /// The most turns for each agent
    #[arg(long, value_name = "N", default_value_t = 100)]
    max_turns: usize,
}

fn setting(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    Ok((key.into(), value.parse().unwrap_or_else(|_| value.into())))
}

impl Run {
    pub(crate) fn run(self, registry: Registry, scale: &ScaleFlags, ctx: &ToolContext) -> ExitCode {
        let terminal = Arc::new(Terminal::default());
        let outcome = match self.team(registry, scale, terminal.clone()) {
            Ok(team) => {
                finish(&team, &self.task, &asking_at(terminal, ctx)).map_err(|error| (1, error))
            }
            Err(error) => Err((2, error)),
        };
        let Err((code, error)) = outcome else {
            return ExitCode::SUCCESS;
        };
        print_error!("error: {}", printable(&error, "\n"));
        ExitCode::from(code)
    }

    fn team(
        &self,
        registry: Registry,
        scale: &ScaleFlags,
        terminal: Arc<Terminal>,
    ) -> Result<Team, String> {
        if self.task.trim().is_empty() {
            return Err("the task is empty".to_owned());
        }
        let asker = terminal.clone();
        let approves_all = self.yes;
        let registry = scale
            .apply(self.tools(registry)?)?
            .with_approval_when_tainted(GUARDED)
            .with_approver(move |request| {
                let asker = asker.clone();
                async move {
                    if approves_all || needs_no_guard(&request) {
                        return Decision::Allow;
                    }
                    let answer = tokio::task::spawn_blocking(move || asker.approve(&request));
                    answer.await.unwrap_or(false.into())
                }
            });
        Ok(Team::new(self.model()?, registry)
            .with_instructions(self.instructions.clone().unwrap_or_default())
            .with_images(!self.no_images)
            .with_deferred_loading(!self.no_deferred_loading)
            .with_max_turns(self.max_turns)
            .with_observer(move |agent, event| terminal.show(agent, event)))
    }

    fn tools(&self, mut all: Registry) -> Result<Registry, String> {
        all.register_all(agents::tools())
            .map_err(|clash| clash.to_string())?;
        let has_tools = |tag: &&String| all.tools().iter().any(|tool| tool.tags().contains(tag));
        if let Some(tag) = self.tags.iter().find(|tag| !has_tools(tag)) {
            return Err(format!("--tag: no tool has the tag {tag}"));
        }
        if let Some(name) = self.ask.iter().find(|name| all.get(name).is_none()) {
            return Err(format!("--ask: there is no tool named {name}"));
        }
        let filter = if self.tags.is_empty() {
            Filter::default()
        } else {
            Filter::any_tag(&self.tags)
        };
        let mut chosen = all.filter(&filter);
        for name in &self.ask {
            let asked = chosen
                .remove(name)
                .map(|tool| tool.with_needs_approval(true));
            chosen
                .register_all(asked)
                .map_err(|clash| clash.to_string())?;
        }
        Ok(chosen)
    }

    fn model(&self) -> Result<HttpModel, String> {
        let read = |name: &str| {
            std::env::var(name)
                .ok()
                .filter(|key| !key.trim().is_empty())
        };
        let key = match (&self.api_key_env, self.provider) {
            (Some(name), _) => Some(read(name).ok_or(format!("--api-key-env: {name} is not set"))?),
            (_, Provider::Anthropic | Provider::AnthropicStrict) => read("ANTHROPIC_API_KEY"),
            (_, Provider::Gemini | Provider::GeminiOpenApi) => {
                read("GOOGLE_API_KEY").or_else(|| read("GEMINI_API_KEY"))
            }
            (_, Provider::Ollama) => read("OLLAMA_API_KEY"),
            (_, Provider::LlamaCpp) => read("LLAMA_API_KEY"),
            _ => read("OPENAI_API_KEY"),
        };
        let options = ModelOptions::new(&self.base_url, &self.model).provider(self.provider);
        let mut options = key.into_iter().fold(options, ModelOptions::api_key);
        for (key, value) in &self.settings {
            options = options.setting(key, value.clone());
        }
        HttpModel::new(options).map_err(|error| error.to_string())
    }
}

/// With no terminal, a tool that asks is told that nobody can answer.
fn asking_at(terminal: Arc<Terminal>, ctx: &ToolContext) -> ToolContext {
    if !std::io::stdin().is_terminal() {
        return ctx.clone();
    }
    ctx.clone().with_asker(move |question| {
        let terminal = terminal.clone();
        let answer = tokio::task::spawn_blocking(move || terminal.ask(&question));
        async { answer.await.unwrap_or(Answer::Cancel) }
    })
}

/// A capability belongs to a whole tool, but these calls neither write nor send a file, and start
/// nothing on this machine.
fn needs_no_guard(request: &ApprovalRequest) -> bool {
    let arguments = request.arguments();
    let is_harmless = match request.tool().name() {
        "browser_action" => {
            arguments["action"] != "save_pdf" && arguments["action"] != "upload_file"
        }
        "str_replace_editor" => arguments["command"] == "view",
        "python_execute" => arguments["action"] == "list_sessions",
        "terminal_execute" => arguments["command"] == "",
        _ => false,
    };
    is_harmless && !request.tool().needs_approval()
}

fn finish(team: &Team, task: &str, ctx: &ToolContext) -> Result<(), String> {
    let runtime = tokio::runtime::Runtime::new().map_err(|error| error.to_string())?;
    let interrupted = ctx.clone();
    runtime.spawn(async move { tokio::signal::ctrl_c().await.map(|()| interrupted.cancel()) });
    let outcome = runtime.block_on(team.run(task, ctx));
    // Neither an unanswered question nor a blocking tool may keep the program alive.
    runtime.shutdown_background();
    let outcome = outcome.map_err(|error| error.to_string())?;
    let answer = if std::io::stdout().is_terminal() {
        &printable(outcome.answer(), "\n\t")
    } else {
        outcome.answer()
    };
    match writeln!(std::io::stdout(), "{answer}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.to_string()),
        _ => Ok(()),
    }
}
