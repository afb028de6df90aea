//! Scripts that would never end, or take too much.

use serde_json::json;
use toolwright::Registry;
use toolwright_prebuilt::js::{self, RunCodeOptions};

use crate::shop::Shop;

crate::trials![
    each_runaway_ends_with_its_cause_and_the_next_run_works,
    a_flood_runs_no_more_calls_than_the_limit,
    waiting_for_a_tool_counts_only_towards_the_whole_time,
    an_option_out_of_range_is_named,
];

async fn each_runaway_ends_with_its_cause_and_the_next_run_works() {
    let usual = RunCodeOptions::default;
    let brief = usual().deadline_ms(500);
    let small = usual().memory_limit_bytes(8 << 20);
    for (options, code, cause) in [
        (brief.clone(), "for (;;) {}", "500ms deadline"),
        (
            brief.clone(),
            "await tools.add({a: 1, b: 1}); for (;;) try { for (;;) {} } catch {}",
            "500ms deadline",
        ),
        (brief, "for (;;) await 1", "500ms deadline"),
        (
            usual(),
            "await new Promise(() => {})",
            "nothing will settle",
        ),
        (
            usual(),
            "await Promise.all([tools.add({a: 1, b: 1}), new Promise(() => {})])",
            "nothing will settle",
        ),
        (usual(), "const f = async () => f(); await f()", "stack"),
        (
            small.clone(),
            "const all = []; for (;;) all.push(await tools.rows({count: 100000}))",
            "memory",
        ),
        (
            small,
            "const to = 'x'.repeat(1 << 20); for (;;) tools['send-mail']({to})",
            "waiting to be sent",
        ),
        (
            usual().max_call_bytes(100),
            "await tools['send-mail']({to: 'x'.repeat(100)})",
            "may have 100 bytes",
        ),
        (
            usual().max_call_bytes(100),
            "await tools.rows({count: 100})",
            "has run, but its result",
        ),
        (
            usual().max_result_bytes(100),
            "return tools.rows({count: 100})",
            "Result",
        ),
        (usual().max_code_bytes(40), &"1;".repeat(21), "Code"),
    ] {
        let shop = Shop::new(options);
        shop.fails(code, cause).await;
        assert_eq!(shop.ok("return tools.add({a: 1, b: 2})").await["result"], 3);
    }
}

async fn a_flood_runs_no_more_calls_than_the_limit() {
    for (wait, times) in [("", 0), ("await", 1000)] {
        let shop = Shop::with(|registry| registry);
        let code = format!("for (;;) try {{ {wait} tools['send-mail']({{to: 'a'}}) }} catch {{}}");
        let calls = shop.fails(&code, "more than 1000 calls").await;
        assert_eq!(
            (shop.sent().len(), calls[0]["times"].as_u64().unwrap_or(0)),
            (times, times as u64)
        );
        assert_eq!(shop.ok("return tools.add({a: 1, b: 2})").await["result"], 3);
    }
}

async fn waiting_for_a_tool_counts_only_towards_the_whole_time() {
    let shop = Shop::new(RunCodeOptions::default().deadline_ms(1000).timeout_ms(4000));
    let code = "await tools.meet({calls: 1, ms: 1200}); await tools.meet({calls: 3})";
    let calls = shop.fails(code, "more than 4000 ms").await;
    assert_eq!(
        (&calls[0]["outcome"], &calls[1]["outcome"]),
        (&json!("done"), &json!("unknown"))
    );
}

async fn an_option_out_of_range_is_named() {
    let error = js::run_code(
        &Registry::new(),
        RunCodeOptions::default().max_concurrent_calls(0),
    );
    assert!(
        error
            .unwrap_err()
            .to_string()
            .contains("max_concurrent_calls")
    );
}
