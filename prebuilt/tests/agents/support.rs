//! Runners that play a script in place of a model.

use serde_json::{Value, json};
use toolwright::{Registry, ToolCall, ToolContext, tool};
use toolwright_prebuilt::agents::{self, AgentError, Member, Outcome, Runner, Team};

pub(crate) type Ending = Result<String, AgentError>;

/// Read a page.
#[tool(tags = ["read"], taints, register = false)]
async fn browse() -> &'static str {
    "a stranger's words"
}

/// Write something.
#[tool(tags = ["write"], capabilities = ["write_files"], register = false)]
async fn write() {}

pub(crate) fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register_all(agents::tools()).unwrap();
    registry
        .register_all([browse_tool(), write_tool()])
        .unwrap();
    registry
}

struct Script<F>(F);

impl<F, Run> Runner for Script<F>
where
    F: Fn(ScriptedAgent) -> Run + Send + Sync + 'static,
    Run: Future<Output = Ending> + Send,
{
    async fn run(&self, member: Member) -> Ending {
        self.0(ScriptedAgent(member)).await
    }
}

pub(crate) fn scripted<Run: Future<Output = Ending> + Send>(
    script: impl Fn(ScriptedAgent) -> Run + Send + Sync + 'static,
) -> impl Runner {
    Script(script)
}

pub(crate) fn team<Run: Future<Output = Ending> + Send>(
    script: impl Fn(ScriptedAgent) -> Run + Send + Sync + 'static,
) -> Team {
    Team::new(scripted(script), registry())
}

/// Runs a team, and fails if an assertion did in any of its agents.
pub(crate) async fn run(team: Team) -> Outcome {
    let outcome = team.run("The task", &ToolContext::new()).await.unwrap();
    for error in outcome.agents().iter().filter_map(|agent| agent.error()) {
        assert_ne!(error.kind(), agents::AgentErrorKind::Panic, "{error}");
    }
    outcome
}

pub(crate) struct ScriptedAgent(pub(crate) Member);

impl ScriptedAgent {
    pub(crate) fn name(&self) -> &str {
        self.0.state().name()
    }

    pub(crate) fn id(&self) -> String {
        self.0.state().id().to_owned()
    }

    pub(crate) fn parent(&self) -> String {
        self.0.state().parent_id().unwrap().to_owned()
    }

    /// The JSON of a result, which is checked against the output schema unless it is an error.
    pub(crate) async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let calls = [ToolCall::new("1", tool, arguments)];
        let result = self.0.call_tools(&calls).await.remove(0);
        let json: Value = result.text().parse().unwrap_or(result.text().into());
        if let Some(schema) = self.0.tools().get(tool).and_then(|t| t.output_schema())
            && !result.is_error()
        {
            jsonschema::validate(schema, &json).unwrap();
        }
        assert_eq!(
            json.get("error").is_some(),
            result.is_error() && json.is_object()
        );
        json
    }

    pub(crate) async fn start(&mut self, name: &str) -> String {
        let arguments = json!({"task": format!("Be {name}"), "name": name});
        let created = self.call("create_subagent", arguments).await;
        created["agent_id"].as_str().unwrap().to_owned()
    }

    pub(crate) async fn send(&mut self, target: &str, message: &str) -> Value {
        let arguments = json!({"target_agent_id": target, "message": message});
        self.call("send_message", arguments).await
    }

    pub(crate) async fn news(&mut self) -> String {
        self.0.next_turn().await.unwrap().unwrap_or_default()
    }

    pub(crate) async fn wait(&mut self) -> String {
        self.call("wait_for_message", json!({})).await;
        self.news().await
    }

    pub(crate) async fn finish(&mut self) -> Ending {
        let arguments = json!({"result_summary": "Done"});
        Ok(self.call("agent_finish", arguments).await.to_string())
    }
}

/// The text of each element named `tag`.
pub(crate) fn elements<'a>(text: &'a str, tag: &str) -> Vec<&'a str> {
    let open = format!("<{tag}>");
    let close = format!("</{tag}>");
    let pieces = text.split(&open).skip(1);
    Vec::from_iter(pieces.map(|piece| piece.split(&close).next().unwrap()))
}

#[track_caller]
pub(crate) fn assert_id(id: &str, prefix: &str) {
    let digits = id.strip_prefix(prefix).unwrap();
    assert!(
        digits.len() == 8 && u32::from_str_radix(digits, 16).is_ok(),
        "{id}"
    );
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text}");
}
