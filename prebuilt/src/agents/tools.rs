//! The five tools by which agents start each other, talk and finish.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use toolwright::{AgentState, State, Structured, Tool, ToolError, tools};

use super::envelope::{self, Completion, MessageType, Priority};
use super::graph::{GraphState, Node};
use super::supervisor::{self, Assignment};
use super::{AgentGraph, FinalReport, Skill, Status};
use crate::support::wording::shorten;

pub(super) const TAG: &str = "agent";

const MAX_SKILLS: usize = 5;

/// `create_subagent`, `send_message`, `wait_for_message`, `agent_finish` and `finish_scan`.
///
/// They have the tag `agent`, and work only inside [`Team::run`](super::Team::run).
///
/// - With `inherit_context`, a child's first message has the parent's conversation as text, marked
///   as background. It holds up to 200 kB, and 20,000 characters for each entry. Beyond that, the
///   task and the newest entries are kept.
/// - A message arrives once and in order, as a user message with the text escaped inside an
///   `<inter_agent_message>` block. The sender is told if it was never read. `send_message` fails
///   if the inbox has 16 MiB unread.
/// - When every active agent is waiting, all are woken and told so.
/// - `finish_scan` is refused while another agent is active. It counts the findings that your tools
///   gave to [`AgentGraph::add_finding`].
pub fn tools() -> Vec<Tool> {
    SubagentTools.into_tools()
}

#[derive(Serialize, JsonSchema)]
struct AgentInfo {
    id: String,
    name: String,
    status: Status,
}

impl AgentInfo {
    fn of(node: &Node) -> Self {
        Self {
            id: node.state.id().to_owned(),
            name: node.state.name().to_owned(),
            status: node.status(),
        }
    }
}

fn locate(graph_state: &GraphState, agent: &AgentState) -> Result<usize, ToolError> {
    let missing = || ToolError::new(format!("Agent '{}' not found in graph", agent.id()));
    graph_state.position(agent.id()).ok_or_else(missing)
}

#[derive(Serialize, JsonSchema)]
struct Created {
    success: bool,
    agent_id: String,
    message: String,
    agent_info: ChildInfo,
}

#[derive(Serialize, JsonSchema)]
struct ChildInfo {
    #[serde(flatten)]
    info: AgentInfo,
    parent_id: String,
}

struct SubagentTools;

#[tools(tags = [TAG], overridable)]
impl SubagentTools {
    /// Start a sub-agent on a part of your task. It works at the same time as you, with your tools,
    /// and sends you a report when it ends. Use wait_for_message to wait for that.
    #[tool]
    async fn create_subagent(
        /// What it is to do, and what it is to report.
        task: &str,
        /// A short name for it.
        name: &str,
        /// Give it your conversation so far, as background.
        #[arg(default = true)]
        inherit_context: bool,
        /// Up to 5 skills, separated by commas. Each gives it a prompt and narrows its tools.
        skills: Option<&str>,
        agent: AgentState,
        graph: State<AgentGraph>,
    ) -> Result<Created, ToolError> {
        let name = name.trim();
        let task = task.trim();
        let start = || {
            for (label, text) in [("Task", task), ("Name", name)] {
                if text.is_empty() {
                    return Err(ToolError::new(format!("{label} cannot be empty")));
                }
            }
            let assignment = Assignment {
                name,
                task,
                skills: &find_skills(&graph, skills.unwrap_or_default())?,
                inherits_context: inherit_context,
            };
            let parent = locate(&graph.graph_state(), &agent)?;
            supervisor::start_child(&graph, parent, &assignment)
                .map_err(|limit| ToolError::new(limit).with_hint("Do this part yourself."))
        };
        let child = start().map_err(|e| e.with("success", false).with("agent_id", Value::Null))?;
        Ok(Created {
            success: true,
            agent_id: child.id().to_owned(),
            message: format!("Agent '{name}' was started"),
            agent_info: ChildInfo {
                info: AgentInfo {
                    id: child.id().to_owned(),
                    name: name.to_owned(),
                    status: Status::Running,
                },
                parent_id: agent.id().to_owned(),
            },
        })
    }

    /// Send a message to another agent, who reads it before its next turn.
    #[tool]
    async fn send_message(
        /// The id of the agent, such as agent_1a2b3c4d.
        target_agent_id: &str,
        /// What to tell it.
        message: &str,
        /// What kind of message this is.
        #[arg(default)]
        message_type: MessageType,
        /// A label for the reader. Messages arrive in the order that they were sent.
        #[arg(default)]
        priority: Priority,
        agent: AgentState,
        graph: State<AgentGraph>,
    ) -> Result<Sent, ToolError> {
        let mut graph_state = graph.graph_state();
        let mut send = || {
            let sender = locate(&graph_state, &agent)?;
            let id = shorten(target_agent_id, 80);
            let target = graph_state
                .position(target_agent_id.trim())
                .ok_or_else(|| {
                    let active: Vec<_> = graph_state.others(sender).map(AgentInfo::of).collect();
                    ToolError::new(format!("Target agent '{id}' not found in graph"))
                        .with("active_agents", active)
                })?;
            let info = AgentInfo::of(&graph_state.nodes[target]);
            if !info.status.is_active() {
                let status = info.status;
                return Err(
                    format!("Target agent '{id}' is no longer active: it has {status}").into(),
                );
            }
            let message_id = graph_state.send((sender, target), (message_type, priority), message);
            let full = || {
                ToolError::new(format!("The inbox of '{id}' is full")).with_hint("Send it later.")
            };
            Ok(Sent {
                success: true,
                message_id: message_id.ok_or_else(full)?,
                message: format!("Message sent to '{}'", info.name),
                delivery_status: "delivered",
                target_agent: info,
            })
        };
        send().map_err(|e: ToolError| e.with("success", false).with("message_id", Value::Null))
    }

    /// Pause until another agent sends you a message or a report.
    #[tool]
    async fn wait_for_message(
        /// What you are waiting for.
        #[arg(default = "Waiting for messages from other agents")]
        reason: String,
        agent: AgentState,
        graph: State<AgentGraph>,
    ) -> Result<Waiting, ToolError> {
        let mut graph_state = graph.graph_state();
        let caller = locate(&graph_state, &agent).map_err(|error| error.with("success", false))?;
        graph_state.start_waiting(caller);
        let agent_info = AgentInfo::of(&graph_state.nodes[caller]);
        Ok(Waiting {
            success: true,
            status: agent_info.status,
            message: "Your next turn begins when a message arrives",
            reason,
            agent_info,
            resume_conditions: vec![
                "A message or a report arrives".to_owned(),
                "Every other agent is waiting too, or has ended".to_owned(),
                format!("{} s pass", graph.team().wait_timeout.as_secs_f64()),
            ],
        })
    }

    /// End your work as a sub-agent, and report to your parent. Your own sub-agents are stopped. The
    /// root agent uses finish_scan instead.
    #[tool]
    async fn agent_finish(
        /// What you did and what came of it. Your parent sees nothing else of your work.
        result_summary: String,
        /// What you found, one item each.
        findings: Option<Vec<String>>,
        /// Whether you did the task.
        #[arg(default = true)]
        success: bool,
        /// Send your parent the report.
        #[arg(default = true)]
        report_to_parent: bool,
        /// What should be done next.
        final_recommendations: Option<Vec<String>>,
        agent: AgentState,
        graph: State<AgentGraph>,
    ) -> Result<Structured<Finished>, ToolError> {
        let mut graph_state = graph.graph_state();
        let caller =
            locate(&graph_state, &agent).and_then(|caller| match &graph_state.nodes[caller] {
                node if node.parent.is_none() => {
                    Err("agent_finish is for sub-agents; as the root, use finish_scan".into())
                }
                node if !node.status().is_active() => Err("This agent has already finished".into()),
                _ => Ok(caller),
            });
        let caller = caller.map_err(|e| {
            e.with("agent_completed", false)
                .with("parent_notified", false)
        })?;
        let completion = Completion {
            success,
            summary: result_summary,
            findings: findings.unwrap_or_default(),
            recommendations: final_recommendations.unwrap_or_default(),
            finished_at: envelope::now(),
        };
        let completion_summary = CompletionSummary {
            agent_id: agent.id().to_owned(),
            agent_name: agent.name().to_owned(),
            task: agent.task().to_owned(),
            success,
            findings_count: completion.findings.len(),
            has_recommendations: !completion.recommendations.is_empty(),
            finished_at: completion.finished_at.clone(),
        };
        let finished = Finished {
            agent_completed: true,
            parent_notified: graph_state.finish(caller, completion, report_to_parent),
            completion_summary,
        };
        Ok(Structured::new(finished).ending_run())
    }

    /// End the whole run with a final report. It is for the root agent, once all its sub-agents have
    /// ended. For a short answer, just reply in text.
    #[tool]
    async fn finish_scan(
        /// The outcome in a few sentences.
        executive_summary: &str,
        /// How the work was done.
        methodology: &str,
        /// What was found, in detail.
        technical_analysis: &str,
        /// What should be done next.
        recommendations: &str,
        agent: AgentState,
        graph: State<AgentGraph>,
    ) -> Result<Structured<ScanFinished>, ToolError> {
        let report = FinalReport {
            executive_summary: executive_summary.trim().to_owned(),
            methodology: methodology.trim().to_owned(),
            technical_analysis: technical_analysis.trim().to_owned(),
            recommendations: recommendations.trim().to_owned(),
        };
        let mut graph_state = graph.graph_state();
        check_scan(&graph_state, &agent, &report).map_err(|error| error.with("success", false))?;
        graph_state.report = Some(report);
        let finished = ScanFinished {
            success: true,
            scan_completed: true,
            message: "The report is stored, and the run is over",
            vulnerabilities_found: graph_state.findings.len(),
        };
        Ok(Structured::new(finished).ending_run())
    }
}

fn find_skills<'g>(graph: &'g AgentGraph, list: &str) -> Result<Vec<&'g Skill>, ToolError> {
    let mut names = Vec::new();
    for name in list.split(',').map(str::trim) {
        if !name.is_empty() && !names.contains(&name) {
            names.push(name);
        }
        if names.len() > MAX_SKILLS {
            return Err(format!("An agent can have at most {MAX_SKILLS} skills").into());
        }
    }
    let known = &graph.team().skills;
    let unknown = names.iter().filter(|name| !known.contains_key(**name));
    let unknown: Vec<_> = unknown.map(|name| shorten(name, 80)).collect();
    if unknown.is_empty() {
        return Ok(names.iter().map(|name| &known[*name]).collect());
    }
    let valid: Vec<_> = known.keys().map(String::as_str).collect();
    let valid = if valid.is_empty() {
        "There are none, so leave `skills` out".to_owned()
    } else {
        format!("Valid skills: {}", valid.join(", "))
    };
    Err(format!("Unknown skills: {}. {valid}", unknown.join(", ")).into())
}

#[derive(Serialize, JsonSchema)]
struct Sent {
    success: bool,
    message_id: String,
    message: String,
    delivery_status: &'static str,
    target_agent: AgentInfo,
}

#[derive(Serialize, JsonSchema)]
struct Waiting {
    success: bool,
    status: Status,
    message: &'static str,
    reason: String,
    agent_info: AgentInfo,
    resume_conditions: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Finished {
    agent_completed: bool,
    parent_notified: bool,
    completion_summary: CompletionSummary,
}

#[derive(Serialize, JsonSchema)]
struct CompletionSummary {
    agent_id: String,
    agent_name: String,
    task: String,
    success: bool,
    findings_count: usize,
    has_recommendations: bool,
    finished_at: String,
}

#[derive(Serialize, JsonSchema)]
struct ScanFinished {
    success: bool,
    scan_completed: bool,
    message: &'static str,
    vulnerabilities_found: usize,
}

fn check_scan(
    graph_state: &GraphState,
    agent: &AgentState,
    report: &FinalReport,
) -> Result<(), ToolError> {
    let refusal = |error, message| ToolError::new(error).with("message", message);
    let caller =
        locate(graph_state, agent).map_err(|e| e.with("message", "This is not your run"))?;
    if graph_state.nodes[caller].parent.is_some() {
        let message = "Only the root agent can finish the run";
        return Err(refusal("finish_scan_wrong_agent", message)
            .with("suggestion", "Call agent_finish instead"));
    }
    let describe = |node: &Node| {
        let AgentInfo { id, name, status } = AgentInfo::of(node);
        json!({"id": id, "name": name, "task": shorten(node.state.task(), 300), "status": status})
    };
    let active: Vec<_> = graph_state.others(caller).map(describe).collect();
    if !active.is_empty() {
        let suggestions = [
            "Call wait_for_message until each has reported",
            "Call send_message to ask one to finish",
        ];
        return Err(refusal("agents_still_active", "Other agents are at work")
            .with("total_active", active.len())
            .with("active_agents", active)
            .with("suggestions", suggestions));
    }
    let blank = report
        .sections()
        .into_iter()
        .filter(|(_, text)| text.is_empty());
    let errors = Vec::from_iter(blank.map(|(title, _)| format!("{title} cannot be empty")));
    if !errors.is_empty() {
        return Err(refusal("Validation failed", "Fill in every field").with("errors", errors));
    }
    Ok(())
}
