//! A tool's questions and the client's approval, on the wire.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::mcp::{Server, ServerLimits};
use toolwright::policy::{Call, Decision, Hook};
use toolwright::{AskError, State, ToolContext, ToolResult, tool};

use crate::mounted::{Log, Mounted, book_tool, desk, for_users};
use crate::wire::{PREVIOUS, Pipe, call, text, watched};

const KEY: [u8; 32] = [7; 32];

/// A call from a client that can show forms.
fn askable(name: &str, arguments: Value) -> Value {
    let mut message = call(1, name, arguments);
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({"elicitation": {}});
    message
}

/// The key and the parameters of the one question in a response.
#[track_caller]
fn question(response: &Value) -> (&str, &Value) {
    let asked = response["result"]["inputRequests"].as_object();
    let (key, request) = asked
        .and_then(|all| all.iter().next())
        .unwrap_or_else(|| panic!("{response}"));
    (key, &request["params"])
}

fn replying(message: &Value, asked: &Value, reply: Value) -> Value {
    let mut next = message.clone();
    next["params"]["requestState"] = asked["result"]["requestState"].clone();
    next["params"]["inputResponses"] = json!({question(asked).0: reply});
    next
}

fn accepting(message: &Value, asked: &Value, value: impl Into<Value>) -> Value {
    replying(
        message,
        asked,
        json!({"action": "accept", "content": {"value": value.into()}}),
    )
}

#[track_caller]
fn assert_refused(response: &Value, words: &str) {
    assert_eq!(response["error"]["code"], -32602, "{response}");
    assert!(
        response["error"]["message"]
            .as_str()
            .unwrap()
            .contains(words),
        "{response}"
    );
}

async fn replica() -> Mounted {
    Mounted::desk(|server| server.with_signing_key(KEY).unwrap()).await
}

#[tokio::test]
async fn a_tool_with_side_effects_runs_once_and_an_answer_serves_once() {
    let app = replica().await;
    let other = replica().await;
    let book = askable("book", json!({}));
    let first = app.ask("a", &book).await;
    assert_eq!(question(&first).1["message"], "How many?");
    assert_refused(
        &other.ask("a", &accepting(&book, &first, 4)).await,
        "another replica",
    );

    let mut unanswered = accepting(&book, &first, 4);
    unanswered["params"]["inputResponses"] = json!({"guests": 12});
    assert_refused(
        &app.ask("a", &unanswered).await,
        "not an elicitation result",
    );
    unanswered["params"]["inputResponses"] = json!({});
    let again = app.ask("a", &unanswered).await;
    assert_eq!(question(&again), question(&first));

    let last = accepting(
        &book,
        &app.ask("a", &accepting(&book, &again, "4")).await,
        true,
    );
    assert_eq!(text(&app.ask("a", &last).await), "4 true 0");
    assert_refused(&app.ask("a", &last).await, "answered already");
    assert_eq!(app.log.take(), ["began", "booked"]);
    assert_eq!(other.log.take(), [""; 0]);
}

#[tokio::test]
async fn any_replica_with_the_key_takes_the_next_round_of_a_read_only_tool_with_its_taint() {
    let app = replica().await;
    let other = replica().await;
    let look = askable("look", json!({}));
    app.text("a", "read_mail").await;
    let first = accepting(&look, &app.ask("a", &look).await, 4);
    assert_refused(
        &Mounted::desk(|server| server).await.ask("a", &first).await,
        "another signing key",
    );
    let second = accepting(&look, &other.ask("a", &first).await, false);
    assert_eq!(text(&app.ask("a", &second).await), "4 false 0");
    assert!(
        other
            .text("a", "send_mail")
            .await
            .contains("untrusted data")
    );
}

#[tokio::test]
async fn state_is_bound_to_the_user_the_tool_and_the_arguments() {
    let app = replica().await;
    for (name, other_name) in [("book", "look"), ("look", "book")] {
        let message = askable(name, json!({"note": "x", "day": 1}));
        let answer = accepting(&message, &app.ask("a", &message).await, 4);
        let changed = |key: &str, value: Value| {
            let mut changed = answer.clone();
            changed["params"][key] = value;
            changed
        };
        let state = answer["params"]["requestState"].as_str().unwrap();
        for (user, wrong) in [
            ("b", answer.clone()),
            ("a", changed("name", other_name.into())),
            ("a", changed("arguments", json!({"note": "x", "day": 2}))),
            (
                "a",
                changed("requestState", state.replacen(".A", ".B", 1).into()),
            ),
            ("a", changed("requestState", "".into())),
        ] {
            assert_refused(&app.ask(user, &wrong).await, "not valid for this call");
        }
        assert_eq!(app.log.take(), ["began"]);
        let reordered = changed("arguments", json!({"day": 1, "note": "x"}));
        assert_eq!(question(&app.ask("a", &reordered).await).0, "outside");
        app.log.take();
    }
}

#[tokio::test]
async fn a_question_expires_and_its_tool_is_told() {
    let limits = ServerLimits::new().answer_time(Duration::from_millis(50));
    let app = Mounted::desk(|server| server.with_limits(limits)).await;
    let look = askable("look", json!({}));
    let book = askable("book", json!({}));
    let late = [
        accepting(&look, &app.ask("a", &look).await, 4),
        accepting(&book, &app.ask("a", &book).await, 4),
    ];
    app.log.wait_for("Timeout").await;
    tokio::time::sleep(Duration::from_millis(5)).await;
    for answer in late {
        assert_refused(&app.ask("a", &answer).await, "expired");
    }
}

#[tokio::test]
async fn a_wrong_answer_is_an_error_that_names_the_fault() {
    let app = replica().await;
    let book = askable("book", json!({}));
    let response = app
        .ask("a", &accepting(&book, &app.ask("a", &book).await, 300))
        .await;
    assert!(
        text(&response).contains("value: must be at most 255, got 300"),
        "{response}"
    );
    assert_eq!(app.log.take(), ["began", "InvalidAnswer"]);
}

#[tokio::test]
async fn an_answer_is_not_taken_for_a_question_that_has_changed() {
    /// Quote a price that rises.
    #[tool(tags = ["staff"], read_only, register = false)]
    async fn quote(
        price: State<std::sync::atomic::AtomicU32>,
        ctx: &ToolContext,
    ) -> Result<u32, AskError> {
        let price = price.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        ctx.ask::<bool>("agreed", format!("Pay {price}?")).await?;
        ctx.ask::<bool>("sure", "Are you sure?").await?;
        Ok(price)
    }

    let mut tools = desk();
    tools
        .register(quote_tool().with_state(std::sync::atomic::AtomicU32::new(5)))
        .unwrap();
    let app = Mounted::new(for_users(Server::new(tools))).await;
    let quote = askable("quote", json!({}));
    let second = app
        .ask("a", &accepting(&quote, &app.ask("a", &quote).await, true))
        .await;
    assert_eq!(question(&second).1["message"], "Pay 6?");
    let third = app.ask("a", &accepting(&quote, &second, true)).await;
    assert_eq!(
        text(&app.ask("a", &accepting(&quote, &third, true)).await),
        "6"
    );
}

#[tokio::test]
async fn a_client_without_forms_is_told_what_it_lacks_unless_the_tool_can_do_without() {
    /// Ask if that is possible.
    #[tool(register = false)]
    async fn lenient(ctx: &ToolContext) -> Result<(), String> {
        Err(format!(
            "no table for {}",
            ctx.ask("n", "How many?").await.unwrap_or(1)
        ))
    }

    let mut tools = desk();
    tools.register(lenient_tool()).unwrap();
    let server = Server::new(tools).with_context(ToolContext::new().with_state(Log::default()));
    let mut pipe = Pipe::to(&server);
    assert!(text(&pipe.ask(&call(1, "lenient", json!({}))).await).contains("no table for 1"));
    let error = &pipe.ask(&call(2, "book", json!({}))).await["error"];
    assert_eq!(error["code"], -32021);
    assert_eq!(
        error["data"]["requiredCapabilities"],
        json!({"elicitation": {"form": {}}})
    );

    let mut pipe = Pipe::to(&server);
    pipe.initialize(PREVIOUS).await;
    let response = pipe
        .ask_in_session("tools/call", json!({"name": "book"}))
        .await;
    assert!(
        text(&response).contains("does not support elicitation"),
        "{response}"
    );
}

#[tokio::test]
async fn progress_follows_a_waiting_call_from_round_to_round() {
    let server = Server::new(desk()).with_context(ToolContext::new().with_state(Log::default()));
    let mut pipe = Pipe::to(&server);
    let book = watched(askable("book", json!({})));
    assert_eq!(pipe.ask(&book).await["params"]["progress"], 1.0);
    let first = pipe.receive().await;
    assert_eq!(
        pipe.ask(&accepting(&book, &first, 4)).await["params"]["progress"],
        2.0
    );
    assert_eq!(question(&pipe.receive().await).0, "outside");
}

#[tokio::test]
async fn hooks_see_a_round_that_ends_in_a_question_as_such() {
    struct Outcomes;

    impl Hook for Outcomes {
        async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
            let kind = result.error().map(|error| error.kind());
            call.context()
                .state::<Log>()
                .unwrap()
                .add(format!("{kind:?}"));
        }
    }

    let app = Mounted::new(for_users(Server::new(desk().with_hook(Outcomes)))).await;
    app.ask("a", &askable("look", json!({}))).await;
    assert_eq!(app.log.take(), ["began", "Some(InputRequired)"]);
}

async fn approving(approver: Option<Decision>) -> Mounted {
    let mut tools = desk();
    let secret = book_tool().with_fixed_argument("note", "hunter2").unwrap();
    tools
        .register(
            secret
                .with_name("secret")
                .unwrap()
                .with_needs_approval(true),
        )
        .unwrap();
    if let Some(decision) = approver {
        tools = tools.with_approver(move |_| std::future::ready(decision.clone()));
    }
    let app = Mounted::new(for_users(Server::new(tools)).with_approval_from_client()).await;
    app.text("a", "read_mail").await;
    app
}

#[tokio::test]
async fn the_client_approves_one_run_of_the_call_that_it_is_shown() {
    let app = approving(None).await;
    let send = askable("send_mail", json!({"to": "x\u{202e}"}));
    let asked = app.ask("a", &send).await;
    assert_eq!(
        question(&asked).1["message"],
        "Allow this call of send_mail? Untrusted data has been read, which may have led to it.\n\
         {\n  \"to\": \"x\\u{202e}\"\n}"
    );
    let yes = replying(&send, &asked, json!({"action": "accept"}));
    let mut unprompted = yes.clone();
    unprompted["params"]
        .as_object_mut()
        .unwrap()
        .remove("requestState");
    for action in ["decline", "cancel"] {
        let no = replying(
            &send,
            &app.ask("a", &unprompted).await,
            json!({"action": action}),
        );
        assert!(text(&app.ask("a", &no).await).contains("was refused: the user d"));
    }
    assert_eq!(app.log.take(), [""; 0]);
    assert_eq!(text(&app.ask("a", &yes).await), "sent");
    assert_refused(&app.ask("a", &yes).await, "answered already");
    assert_eq!(app.log.take().len(), 1);

    let asked = app
        .ask("a", &askable("secret", json!({})))
        .await
        .to_string();
    assert!(
        asked.contains("Allow this call of secret?") && !asked.contains("hunter2"),
        "{asked}"
    );
}

#[tokio::test]
async fn the_clients_yes_does_not_overrule_the_hosts_approver() {
    for (decision, words) in [
        (Decision::refuse("never"), "never"),
        (Decision::Defer, "waiting for approval"),
    ] {
        let app = approving(Some(decision)).await;
        let send = askable("send_mail", json!({}));
        let yes = replying(
            &send,
            &app.ask("a", &send).await,
            json!({"action": "accept"}),
        );
        assert!(text(&app.ask("a", &yes).await).contains(words));
        assert_eq!(app.log.take(), [""; 0]);
    }
}

#[tokio::test]
async fn a_tool_is_not_tainted_by_its_own_unfinished_round() {
    let mut tools = desk();
    let look = tools.remove("look").unwrap().with_taints(true);
    tools.register(look.with_capabilities(["send"])).unwrap();
    let app = Mounted::new(for_users(Server::new(tools))).await;
    let look = askable("look", json!({}));
    let second = app
        .ask("a", &accepting(&look, &app.ask("a", &look).await, 4))
        .await;
    assert_eq!(
        text(&app.ask("a", &accepting(&look, &second, true)).await),
        "4 true 0"
    );
    assert!(app.text("a", "send_mail").await.contains("untrusted data"));
}

#[tokio::test]
async fn a_waiting_call_gets_to_undo_its_work_when_the_input_ends() {
    /// Take a moment to clean up after a failed question.
    #[tool(register = false)]
    async fn reserve(log: State<Log>, ctx: &ToolContext) {
        let error = ctx.ask::<bool>("keep", "Keep it?").await.unwrap_err();
        tokio::time::sleep(Duration::from_millis(100)).await;
        log.add(error.to_string());
    }

    let mut tools = desk();
    let ctx = ToolContext::new().with_state(Log::default());
    tools.register(reserve_tool()).unwrap();
    let mut pipe = Pipe::to(&Server::new(tools).with_context(ctx.clone()));
    pipe.ask(&askable("reserve", json!({}))).await;
    pipe.close();
    let log = ctx.state::<Log>().unwrap();
    log.wait_for("the user cannot be asked: the server is stopping")
        .await;
}
