//! Answers a question about a folder of code, and writes the answer to a report.
//!
//!     cargo run -p toolwright-examples-agent --example codebase_assistant -- BASE_URL MODEL FOLDER QUESTION REPORT.md
//!
//! BASE_URL is `https://api.openai.com/v1`, or any server that speaks Chat Completions. Its key,
//! if it needs one, is `OPENAI_API_KEY`.

use std::error::Error;
use std::{env, fs};

use toolwright::{Filter, Provider, Registry, ToolContext};
use toolwright_prebuilt::agents::{self, Event, HttpModel, Model, ModelOptions, Skill, Team};

const INSTRUCTIONS: &str = "You answer questions about a codebase. Search before you read, and \
    name the file and line behind each claim. Give separate parts of a large question to \
    sub-agents. The root ends with finish_scan.";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [base_url, model, folder, question, report] = &arguments[..] else {
        return Err("usage: codebase_assistant BASE_URL MODEL FOLDER QUESTION REPORT.md".into());
    };
    let mut options = ModelOptions::new(base_url, model);
    // OpenAI's current models take tools only through Responses, which not every server has.
    if base_url.starts_with("https://api.openai.com") {
        options = options.provider(Provider::OpenAiResponses);
    }
    if let Ok(key) = env::var("OPENAI_API_KEY") {
        options = options.api_key(key);
    }
    let answer = investigate(HttpModel::new(options)?, folder, question).await?;
    fs::write(report, format!("# {question}\n\n{answer}\n"))?;
    println!("wrote {report}");
    Ok(())
}

async fn investigate(
    model: impl Model,
    folder: &str,
    question: &str,
) -> Result<String, Box<dyn Error>> {
    let mut registry = Registry::discover()?;
    registry.register_all(agents::tools())?;
    let can_only_read =
        Filter::any_tag(["file", "agent"]).and(Filter::within_capabilities(["read_files"]));
    let finder = Skill::new(
        "finder",
        "Report where things are.",
        Filter::any_tag(["search"]),
    );

    let team = Team::new(model, registry)
        .with_filter(&can_only_read)
        .with_instructions(INSTRUCTIONS)
        .with_skill(finder)
        .with_observer(|agent, event| {
            if let Event::Calling(call) = event {
                eprintln!("{:?} calls {:?}", agent.name(), call.name());
            }
        });
    let ctx = ToolContext::new().with_config("file_tool_root", folder);
    Ok(team.run(question, &ctx).await?.answer().to_owned())
}

#[cfg(test)]
mod tests;
