//! The tools with questions that the conformance suite asks for by name.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use toolwright::{AskError, ToolContext, tool};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Contact {
    username: String,
    email: String,
}

/// Ask who the user is.
#[tool]
async fn test_elicitation(message: &str, ctx: &ToolContext) -> Result<Contact, AskError> {
    ctx.ask("contact", message).await
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Active,
    Inactive,
    Pending,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Profile {
    name: String,
    age: u8,
    score: f64,
    status: Status,
    verified: bool,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            name: "John Doe".to_owned(),
            age: 30,
            score: 95.5,
            status: Status::Active,
            verified: true,
        }
    }
}

/// Ask with a default for each kind of field.
#[tool]
async fn test_elicitation_sep1034_defaults(ctx: &ToolContext) -> Result<Profile, AskError> {
    ctx.ask("profile", "Is this right?").await
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Untitled {
    Option1,
    Option2,
    Option3,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Titled {
    /// First
    Value1,
    /// Second
    Value2,
}

fn legacy(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]})
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Choices {
    untitled_single: Untitled,
    titled_single: Titled,
    #[schemars(schema_with = "legacy")]
    legacy_enum: String,
    untitled_multi: Vec<Untitled>,
    titled_multi: Vec<Titled>,
}

/// Ask with each kind of choice.
#[tool]
async fn test_elicitation_sep1330_enums(ctx: &ToolContext) -> Result<Choices, AskError> {
    ctx.ask("choices", "Choose.").await
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Colour {
    color: String,
}

#[derive(Deserialize, JsonSchema)]
struct Confirmation {
    ok: bool,
}

/// Ask for a name.
#[tool]
async fn test_input_required_result_elicitation(ctx: &ToolContext) -> Result<String, AskError> {
    let Name { name } = ctx.ask("user_name", "What is your name?").await?;
    Ok(format!("Hello, {name}!"))
}

/// Ask for a confirmation.
#[tool(read_only, alias = "test_input_required_result_tampered_state")]
async fn test_input_required_result_request_state(ctx: &ToolContext) -> Result<String, AskError> {
    let Confirmation { ok } = ctx.ask("confirm", "Please confirm").await?;
    Ok(format!("state-ok: {ok}"))
}

/// Ask twice.
#[tool(read_only)]
async fn test_input_required_result_multi_round(ctx: &ToolContext) -> Result<String, AskError> {
    let Name { name } = ctx.ask("step1", "What is your name?").await?;
    let Colour { color } = ctx.ask("step2", "What is your favourite colour?").await?;
    Ok(format!("{name} likes {color}"))
}
