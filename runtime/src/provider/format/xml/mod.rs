//! Calls as tags in plain text, for models with no tool calling. The messages around the text
//! are those of Chat Completions, which is what serves such models.

mod entities;
mod parse;

use serde_json::{Value, json};

use super::answer::{blocks, text_or_parts};
use super::chat::{self, Chat};
use super::json::text_part;
use super::{Answer, Assembler, Export, Format, Rules, StreamForm, Turn};
use crate::Block;
use crate::provider::{ReplyError, ReplyErrorKind};

const INSTRUCTIONS: &str = "\
You can call the tools listed below. To call one, write:

<function=TOOL_NAME>
<parameter=PARAMETER_NAME>value</parameter>
</function>

Write text as it is, without quotes, null as <null/>, and any other value as JSON. Leave out the \
optional parameters that you do not need. Inside a value, write &lt; for a < that would begin one \
of these tags, and &amp; for an & that would begin an entity. You may make several calls in one \
message. Then end your message: the results come in the next one.";

pub(in crate::provider) struct Xml;

impl Format for Xml {
    /// A string, ready to go into a prompt.
    fn definition(&self, Export { tool, schema, .. }: Export<'_>) -> Value {
        let tags = ["tool", "description", "parameters"];
        let name = tool.name();
        let description = escape_closing(&super::description(tool), &tags, "&lt;");
        let schema = escape_closing(&schema.to_string(), &tags, "\\u003c");
        format!("<tool name=\"{name}\">\n<description>{description}</description>\n<parameters>{schema}</parameters>\n</tool>").into()
    }

    fn rules(&self) -> &'static Rules {
        &Rules {
            history_key: "messages",
            stream: StreamForm::EventsOrText,
            calls: None,
            images: Some(chat::IMAGES),
        }
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value {
        let instructions = (!tools.is_empty()).then_some(INSTRUCTIONS);
        let tools = tools.iter().filter_map(Value::as_str);
        let prompt: Vec<_> = system
            .into_iter()
            .chain(instructions)
            .chain(tools)
            .collect();
        let prompt = (!prompt.is_empty()).then(|| prompt.join("\n\n"));
        Chat.request(prompt.as_deref(), messages, Vec::new())
    }

    /// A string is the model's own text, unless it is recognisably a response, whole or cut.
    fn body_from_text(&self, text: &str) -> Result<Value, ReplyError> {
        let is_response = |body: &Value| {
            body["choices"][0]["message"].is_object()
                || body["error"]["message"].is_string()
                || body["object"] == "error"
        };
        match Chat.body_from_text(text) {
            Ok(body) if is_response(&body) => Ok(body),
            Err(error)
                if error.kind() == ReplyErrorKind::CutOff && text.contains("\"choices\"") =>
            {
                Err(error)
            }
            _ => Ok(json!({"role": "assistant", "content": text})),
        }
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        let mut turn = Chat.read(body)?;
        if turn
            .messages
            .iter()
            .any(|message| message["tool_calls"].is_array())
        {
            return Err(ReplyError::malformed(
                "it has `tool_calls`, so this server wants the openai dialect",
            ));
        }
        (turn.reply.text, turn.reply.calls) = parse::parse(&turn.reply.text);
        Ok(turn)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Pieces>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let escape =
            |text: &str| escape_closing(text, &["tool_result", "tool_name", "result"], "&lt;");
        let mut text = String::from("Tool Results:");
        for answer in answers {
            let mut blocks = blocks(answer.result);
            let result = match (blocks.next(), blocks.next()) {
                (Some(Block::Text(text)), None) => escape(text),
                (Some(Block::Json("null")), None) => escape(&answer.stand_in()),
                _ => escape(&answer.text()),
            };
            let name = escape(answer.call.name());
            text += &format!(
                "\n\n<tool_result>\n<tool_name>{name}</tool_name>\n<result>{result}</result>\n</tool_result>"
            );
        }
        let images = answers.iter().flat_map(Answer::images);
        let content = text_or_parts(&text, text_part, images.map(chat::image_part));
        vec![json!({"role": "user", "content": content})]
    }
}

/// Writes `escaped` for the `<` of each closing tag in `names`, in any case and spacing.
fn escape_closing(text: &str, names: &[&str], escaped: &str) -> String {
    let closes = |after_bracket: &str| {
        let Some(tag) = after_bracket
            .trim_start()
            .strip_prefix('/')
            .map(str::trim_start)
        else {
            return false;
        };
        let end = tag
            .find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(tag.len());
        names
            .iter()
            .any(|name| tag[..end].eq_ignore_ascii_case(name))
    };
    let mut pieces = text.split('<');
    let mut out = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        out.extend([if closes(piece) { escaped } else { "<" }, piece]);
    }
    out
}

/// A stream of Chat Completions chunks, or of bare text, which has no event to end it.
#[derive(Default)]
struct Pieces {
    chunks: chat::Chunks,
    bare: Option<String>,
}

impl Assembler for Pieces {
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError> {
        let Value::String(piece) = event else {
            return self.chunks.push(event, text);
        };
        text.push_str(&piece);
        self.bare.get_or_insert_default().push_str(&piece);
        Ok(())
    }

    fn done(&mut self) {
        self.chunks.done();
    }

    fn finish(&mut self) -> Option<Value> {
        let bare = self
            .bare
            .take()
            .map(|text| json!({"role": "assistant", "content": text}));
        bare.or_else(|| self.chunks.finish())
    }
}
