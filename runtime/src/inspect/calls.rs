//! Running a call for the page: its stream of events, its questions and its cancellation.

use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use foldhash::HashMap;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::TaskTracker;

use super::Site;
use super::describe::{Key, Kind};
use super::http::{Refusal, Response, stream};
use super::outcome::Outcome;
use crate::context::Asker;
use crate::platform::lock;
use crate::policy::{Call, Middleware, Next};
use crate::text::escape_invisible;
use crate::{Answer, Filter, Progress, Question, Tool, ToolContext, ToolResult};

const MAX_RUNNING_CALLS: usize = 64;

/// Progress that comes while this many events wait for the page is left out.
const MAX_QUEUED_EVENTS: usize = 64;

#[derive(Default)]
pub(super) struct Calls {
    next_id: AtomicU64,
    running: Mutex<HashMap<u64, ToolContext>>,
    questions: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
    tasks: TaskTracker,
}

#[derive(Deserialize)]
pub(super) struct CallRequest {
    #[serde(flatten)]
    key: Key,
    arguments: String,
}

#[derive(Deserialize)]
pub(super) struct Cancellation {
    id: u64,
}

#[derive(Deserialize)]
pub(super) struct Reply {
    id: u64,
    action: Action,
    #[serde(default)]
    content: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Accept,
    Decline,
    Cancel,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event<'a> {
    Started {
        id: u64,
    },
    Progress {
        done: f64,
        total: Option<f64>,
        message: Option<&'a str>,
    },
    Question {
        id: u64,
        is_approval: bool,
        message: &'a str,
        schema: String,
    },
    Result {
        duration_ms: f64,
        #[serde(flatten)]
        outcome: Outcome,
    },
}

impl Event<'_> {
    fn to_line(&self) -> Bytes {
        (serde_json::to_string(self).unwrap_or_default() + "\n").into()
    }
}

impl Calls {
    /// False if the call has ended.
    pub(super) fn cancel(&self, Cancellation { id }: Cancellation) -> bool {
        let ctx = lock(&self.running).get(&id).cloned();
        ctx.map(|ctx| ctx.cancel()).is_some()
    }

    /// False if nobody waits for it any longer.
    pub(super) fn answer(&self, reply: Reply) -> bool {
        let answer = match reply.action {
            Action::Accept => Answer::Accept(reply.content),
            Action::Decline => Answer::Decline,
            Action::Cancel => Answer::Cancel,
        };
        let waiting = lock(&self.questions).remove(&reply.id);
        waiting.is_some_and(|waiting| waiting.send(answer).is_ok())
    }

    pub(super) async fn all_ended(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }
}

pub(super) fn start(site: &Arc<Site>, request: CallRequest) -> Result<Response, Refusal> {
    if site.calls.tasks.len() >= MAX_RUNNING_CALLS {
        let message = format!("{MAX_RUNNING_CALLS} calls are running already.");
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
    }
    let (events, lines) = mpsc::channel(MAX_QUEUED_EVENTS);
    let id = site.calls.new_id();
    let ctx = context(site, &events);
    lock(&site.calls.running).insert(id, ctx.clone());
    let own = site.clone();
    site.calls.tasks.spawn(async move {
        let _ = events.send(Event::Started { id }.to_line()).await;
        let started = Instant::now();
        let mut work = pin!(run(&own, &request, &ctx));
        let outcome = tokio::select! {
            outcome = &mut work => outcome,
            // The page has gone.
            () = events.closed() => {
                ctx.cancel();
                work.await
            }
        };
        lock(&own.calls.running).remove(&id);
        lock(&own.calls.questions).retain(|_, waiting| !waiting.is_closed());
        let duration_ms = started.elapsed().as_secs_f64() * 1000.0;
        let _ = events
            .send(
                Event::Result {
                    duration_ms,
                    outcome,
                }
                .to_line(),
            )
            .await;
    });
    Ok(stream(lines))
}

/// Its senders are weak, since a tool may keep its context, and the stream must end with the call.
fn context(site: &Arc<Site>, events: &mpsc::Sender<Bytes>) -> ToolContext {
    let listening = events.downgrade();
    let report = move |progress: Progress| {
        let event = Event::Progress {
            done: progress.done(),
            total: progress.total(),
            message: progress.message(),
        };
        if let Some(events) = listening.upgrade() {
            let _ = events.try_send(event.to_line());
        }
    };
    let asking = (site.clone(), events.downgrade());
    let mut asker = Asker::new(move |question| {
        let (site, events) = asking.clone();
        async move {
            Ok(ask(&site.calls, events, question)
                .await
                .unwrap_or(Answer::Cancel))
        }
    });
    asker.approves = true;
    site.context
        .child()
        .with_progress(report)
        .asking(Some(asker))
}

async fn ask(calls: &Calls, events: mpsc::WeakSender<Bytes>, question: Question) -> Option<Answer> {
    let (answered, answer) = oneshot::channel();
    let id = calls.new_id();
    lock(&calls.questions).insert(id, answered);
    let event = Event::Question {
        id,
        is_approval: question.is_approval,
        message: question.message(),
        schema: question.schema().to_string(),
    };
    events.upgrade()?.send(event.to_line()).await.ok()?;
    answer.await.ok()
}

async fn run(site: &Site, request: &CallRequest, ctx: &ToolContext) -> Outcome {
    let CallRequest { key, arguments } = request;
    if key.kind == Kind::Tool {
        let registry = site.server.registry();
        let registry = registry.with_middleware_for(Filter::from_fn(Tool::is_destructive), Confirm);
        return Outcome::of_tool(&registry.call(&key.name, arguments, ctx).await);
    }
    let outcome = run_primitive(site, key, arguments, ctx).await;
    outcome.unwrap_or_else(Outcome::failure)
}

async fn run_primitive(
    site: &Site,
    key: &Key,
    arguments: &str,
    ctx: &ToolContext,
) -> Result<Outcome, String> {
    let arguments: Map<String, Value> = serde_json::from_str(arguments)
        .map_err(|error| format!("The arguments are not a JSON object: {error}"))?;
    let server = site.server.clone().with_context(ctx.clone());
    if key.kind == Kind::Prompt {
        return Ok(Outcome::of_prompt(
            &server.render_here(&key.name, arguments).await?,
        ));
    }
    let (resources, _) = server.primitives();
    let resource = resources.iter().find(|it| it.uri() == key.name);
    let resource = resource.ok_or("There is no such resource.")?;
    let values = arguments.into_iter().map(|(name, value)| match value {
        Value::String(text) => (name, text),
        other => (name, other.to_string()),
    });
    let uri = resource
        .uri_for(values)
        .map_err(|error| error.to_string())?;
    Ok(Outcome::of_resource(&server.read_here(uri).await?))
}

/// Asks before a destructive tool runs, also when another tool calls it.
struct Confirm;

impl Middleware for Confirm {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        // The approval that follows asks the same.
        if call.tool().is_some_and(Tool::needs_approval) {
            return next.run(call).await;
        }
        let arguments = escape_invisible(&format!("{:#}", call.arguments_with_defaults()));
        let question = Question {
            key: "confirmation".to_owned(),
            message: format!(
                "{} may delete or overwrite. Run it?\n{arguments}",
                call.name()
            ),
            schema: Value::Object(Map::new()),
            context: call.context().clone(),
            is_approval: true,
        };
        match call.context().put_question(question).await {
            Ok(Answer::Accept(_)) => next.run(call).await,
            _ => call.refuse("the user did not confirm it"),
        }
    }
}
