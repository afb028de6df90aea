//! Trait objects as state, and state that is missing.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use toolwright::{ErrorKind, State, ToolContext, tool};

use crate::{call, call_in, failure, registry};

trait TicketRepo: Send + Sync {
    fn count(&self) -> u32;
}

impl TicketRepo for u32 {
    fn count(&self) -> u32 {
        *self
    }
}

/// Count tickets.
#[tool(register = false)]
async fn count(repo: State<dyn TicketRepo>, archive: Option<State<str>>) -> String {
    format!("{} {:?}", repo.count(), archive.as_deref())
}

fn with_repo() -> ToolContext {
    ToolContext::new().with_shared_state::<dyn TicketRepo>(Arc::new(3))
}

#[tokio::test]
async fn a_trait_object_comes_from_the_context_or_the_tool() {
    assert_eq!(
        call_in(count_tool(), "{}", &with_repo()).await.text(),
        "3 None"
    );
    let own = count_tool()
        .with_shared_state::<dyn TicketRepo>(Arc::new(4))
        .with_shared_state::<str>("old".into());
    assert_eq!(
        call_in(own, "{}", &with_repo()).await.text(),
        r#"4 Some("old")"#
    );
}

#[tokio::test]
async fn only_the_host_reads_the_name_of_a_missing_type() {
    let result = call(count_tool(), "{}").await;
    let (kind, text) = failure(&result);
    assert_eq!(kind, ErrorKind::MissingState);
    assert!(!text.contains("TicketRepo"), "{text}");
    let cause = result.error().unwrap().source().unwrap().to_string();
    assert!(
        cause.contains("TicketRepo") && cause.contains("with_shared_state"),
        "{cause}"
    );
}

#[tokio::test]
async fn nobody_is_asked_to_approve_a_call_that_cannot_run() {
    let asked = Arc::new(AtomicU32::new(0));
    let counter = asked.clone();
    let tools = registry([count_tool().with_needs_approval(true)]).with_approver(move |_| {
        counter.fetch_add(1, SeqCst);
        async { true }
    });
    let result = tools.call("count", "{}", &ToolContext::new()).await;
    assert_eq!(
        (failure(&result).0, asked.load(SeqCst)),
        (ErrorKind::MissingState, 0)
    );
    let result = tools.call("count", "{}", &with_repo()).await;
    assert_eq!((result.text(), asked.load(SeqCst)), ("3 None", 1));
}

#[test]
fn check_with_names_each_tool_and_what_it_lacks() {
    let tools = registry([count_tool(), count_tool().with_name("again").unwrap()]);
    tools.check().unwrap();
    tools.check_with(&with_repo()).unwrap();
    let error = tools
        .check_with(&ToolContext::new())
        .unwrap_err()
        .to_string();
    for part in ["count", "again", "TicketRepo"] {
        assert!(error.contains(part), "{error}");
    }
}
