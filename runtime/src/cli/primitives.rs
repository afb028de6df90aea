//! The commands for resources and prompts.

use std::process::ExitCode;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::input::given_or_read;
use super::show::Section;
use super::{Failure, Offered, block_on, print, write};
use crate::mcp::{Prompt, Resource, Server, add_block};
use crate::registry::passes;
use crate::result::not_shown;
use crate::schema::items;
use crate::{Block, Filter, Output, Registry};

/// It says that it has resources or prompts only if it has some.
pub(super) fn discover(registry: &Registry) -> Server {
    let mut resources = Resource::discover();
    let mut prompts = Prompt::discover();
    let filter = registry.filters();
    resources.retain(|resource| passes(&filter, &resource.function));
    prompts.retain(|prompt| passes(&filter, &prompt.function));
    let mut server = Server::new(registry.clone());
    if !resources.is_empty() {
        server = server.with_resources(resources);
    }
    if !prompts.is_empty() {
        server = server.with_prompts(prompts);
    }
    server
}

impl Offered {
    pub(super) fn primitive_sections(&self, filter: &Filter) -> Vec<Section> {
        let (resources, prompts) = self.server.primitives();
        let resources = resources
            .into_iter()
            .map(|it| (it.uri().to_owned(), it.function));
        let prompts = prompts
            .into_iter()
            .map(|it| (it.name().to_owned(), it.function));
        let section = |kind, mut rows: Vec<_>| {
            rows.retain(|(_, function)| passes(filter, function));
            Section { kind, rows }
        };
        vec![
            section("resource", resources.collect()),
            section("prompt", prompts.collect()),
        ]
    }
}

/// Bytes are written as they are, so that they can be sent to a file.
pub(super) fn read(server: &Server, uri: String) -> Result<ExitCode, Failure> {
    let result = block_on(server.read_here(uri))?.map_err(Failure::Other)?;
    for entry in items(&result["contents"]) {
        match (
            entry["blob"].as_str(),
            entry["text"].as_str().unwrap_or_default(),
        ) {
            (Some(blob), _) => write(
                &STANDARD
                    .decode(blob)
                    .map_err(|error| Failure::Other(error.to_string()))?,
            )?,
            (None, text) => print(text.strip_suffix('\n').unwrap_or(text))?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn render(server: &Server, name: &str, arguments: String) -> Result<ExitCode, Failure> {
    let arguments = given_or_read(arguments, &server.registry())?;
    let arguments = serde_json::from_str(arguments.trim_start_matches('\u{feff}'))
        .map_err(|error| Failure::Usage(format!("the arguments are not a JSON object: {error}")))?;
    let result = block_on(server.render_here(name, arguments))?.map_err(Failure::Other)?;
    for message in items(&result["messages"]) {
        let content = add_block(Output::default(), &message["content"]);
        let text = match content.blocks().next() {
            Some(Block::Image(image)) => not_shown(image.media_type()),
            _ => content.as_text().to_owned(),
        };
        print(&format!(
            "{}: {text}",
            message["role"].as_str().unwrap_or_default()
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
