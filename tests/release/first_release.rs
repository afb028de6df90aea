//! A program as 13db9d9 allowed it, for what no list of items shows: the macros' options, the methods
//! that a trait requires, and the signatures that have since been generalised. Never edit it to fit.

#![allow(dead_code)]

use std::fmt::Debug;
use std::ops::Deref;

use serde_json::Value;
use toolwright::policy::{Call, Hook};
use toolwright::{
    AgentState, Filter, FromContext, Provider, Registry, State, Tool, ToolContext, ToolError, tool,
    tools,
};
use toolwright_prebuilt::agents::{AgentError, Member, Model, Runner, Skill, Team};
use toolwright_prebuilt::memory::{EmbedError, Embedder};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Page {
    page: Option<u8>,
}

struct Own;

impl FromContext for Own {
    fn from_context(_: &ToolContext) -> Result<Self, ToolError> {
        Ok(Self)
    }
}

impl Hook for Own {}

impl Model for Own {
    fn provider(&self) -> Provider {
        Provider::OpenAi
    }

    async fn ask(&self, request: Value) -> Result<Value, AgentError> {
        Ok(request)
    }
}

impl Embedder for Own {
    fn identity(&self) -> String {
        "own".to_owned()
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        Ok(vec![vec![1.0]; texts.len()])
    }
}

struct OwnRunner;

impl Runner for OwnRunner {
    async fn run(&self, _: Member) -> Result<String, AgentError> {
        Ok(String::new())
    }
}

fn is_even(number: &u32) -> Result<(), String> {
    if number.is_multiple_of(2) {
        Ok(())
    } else {
        Err("is odd".to_owned())
    }
}

#[tool(
    name = "every_option",
    title = "Every option",
    description = "Has every option.",
    tags = ["a"],
    capabilities = ["b"],
    metadata(owner = "c"),
    destructive,
    idempotent = true,
    taints,
    needs_approval = false,
    sandbox_execution = false,
    timeout_ms = 0,
    inline,
    register = false,
    overridable,
    crate = ::toolwright
)]
#[allow(clippy::too_many_arguments)]
fn options(
    #[arg(rename = "n", description = "Even.", default = 2, min = 0, max = 8, check = is_even)]
    number: u32,
    #[arg(min_len = 1, max_len = 3, pattern = "^a")] text: &str,
    #[arg(default)] flag: bool,
    #[arg(flatten)] page: Page,
    #[inject] _own: Own,
    _state: Option<State<u8>>,
    _agent: Option<AgentState>,
    _ctx: &ToolContext,
) -> String {
    format!("{number} {text} {flag} {:?}", page.page)
}

#[tools]
impl Own {
    /// A method.
    #[tool(read_only)]
    async fn method(&self) {}
}

fn generalised<T: Debug + Default + Send + Sync + 'static>(call: &Call<'_>, team: Team) {
    fn has<S: Clone + Debug + Default + Deref + FromContext + Send + Sync>(
        _: Option<State<S::Target>>,
    ) where
        S::Target: Sized,
    {
    }
    has::<State<T>>(call.context().state::<T>());
    let _ = format!("{call:?}");
    let _ = Skill::new("name", "description", Filter::default());
    let _ = team.with_filter(&Filter::default());
}

#[tokio::test]
async fn a_program_for_the_first_release_still_works() {
    let mut registry = Registry::new().with_hook(Own);
    let tool: Tool = options_tool();
    registry.register(tool).unwrap();
    let arguments = r#"{"text": "ab", "page": "3"}"#;
    let result = registry
        .call("every_option", arguments, &ToolContext::new())
        .await;
    assert_eq!(result.text(), "2 ab false Some(3)");
}
