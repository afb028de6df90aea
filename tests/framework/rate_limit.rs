//! The `RateLimit` middleware.

use std::time::Duration;

use toolwright::policy::RateLimit;
use toolwright::{ErrorKind, Filter, Registry};

use crate::middleware::{context, runs, work_tool};
use crate::{failure, registry};

fn two_a_minute() -> Registry {
    registry([work_tool(), work_tool().with_name("twin").unwrap()])
        .with_middleware(RateLimit::new(2, Duration::from_secs(60)))
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_when_to_try_again_and_does_not_count() {
    let tools = two_a_minute();
    let ctx = context();
    for (ms, wait) in [
        (0, None),
        (20_000, None),
        (0, Some(40)),
        (39_500, Some(1)),
        (500, None),
        (0, Some(20)),
        (600_000, None),
        (0, None),
        (0, Some(60)),
    ] {
        tokio::time::advance(Duration::from_millis(ms)).await;
        let before = runs(&ctx);
        let result = tools.call("work", "{}", &ctx).await;
        assert_eq!(runs(&ctx) > before, wait.is_none(), "{result:?}");
        if let Some(wait) = wait {
            let text = format!(
                "Error: Tool 'work' was refused: the rate limit of 2 in 60s is used up. Try again in {wait} s."
            );
            assert_eq!(failure(&result), (ErrorKind::Refused, &*text));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_user_has_one_count_across_tools_and_filtered_registries() {
    let tools = two_a_minute();
    let filtered = tools.filter(&Filter::names(["twin"]));
    for user in [Some("ana"), Some("bo"), Some(""), None] {
        let ctx = || context().with_config("user_id", user);
        assert!(tools.call("work", r#"{"n": 101}"#, &ctx()).await.is_error());
        let refusals = [
            tools.call("work", "{}", &ctx()).await,
            filtered.call("twin", "{}", &ctx()).await,
            tools.call("twin", "{}", &ctx()).await,
        ];
        assert_eq!(
            refusals.map(|result| result.is_error()),
            [false, false, true],
            "{user:?}"
        );
    }
}
