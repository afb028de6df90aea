//! What a script can do, and what it is told.

use std::sync::atomic::Ordering;

use serde_json::json;
use toolwright::{Limits, Output, Ranker, Registry, Tool, ToolError};
use toolwright_prebuilt::js::RunCodeOptions;

use crate::shop::Shop;

crate::trials![
    results_are_values_and_failures_are_thrown,
    what_is_changed_or_left_out_is_noted,
    a_failed_script_says_why_and_which_calls_had_run,
    calls_run_together_up_to_the_limit,
    calls_that_are_not_awaited_are_finished_and_listed,
    a_result_that_was_cut_is_an_error,
    a_number_that_would_change_reaches_no_tool,
    calls_that_differ_only_at_the_end_are_listed_apart,
    a_tool_that_ends_the_run_stops_the_script,
    a_ranker_that_hangs_does_not_outlast_the_run,
    joining_in_code_takes_twenty_times_fewer_characters,
];

async fn results_are_values_and_failures_are_thrown() {
    let shop = Shop::with(|registry| registry);
    let caught = |call| {
        format!("try {{ await {call} }} catch (error) {{ return error.message.split('\\n') }}")
    };
    for (code, expected) in [
        (
            "return await tools.add({a: 1, b: '2'}) + 1".to_owned(),
            json!(4),
        ),
        ("return tools.read_mail() // text".to_owned(), json!("[1]")),
        (
            "return [await tools.fire_employee()]".to_owned(),
            json!([null]),
        ),
        (
            "globalThis.left = 1; return typeof tools.then".to_owned(),
            json!("undefined"),
        ),
        ("return typeof left".to_owned(), json!("undefined")),
        (
            caught("tools.fail()"),
            json!([r#"Tool 'fail' failed: {"error":"out of stock","hint":"Wait."}"#]),
        ),
    ] {
        assert_eq!(
            shop.ok(&code).await,
            json!({"result": expected, "logs": []}),
            "{code}"
        );
    }
    let message = shop.ok(&caught("tools.add({b: 101})")).await;
    let direct = shop.registry.call("add", r#"{"b":101}"#, &shop.ctx).await;
    assert_eq!(
        message["result"],
        json!(Vec::from_iter(direct.error().unwrap().message().lines()))
    );
    let found = shop.ok("return search('adding numbers')").await;
    assert!(
        found["result"]
            .as_str()
            .unwrap()
            .contains("): Promise<number>;"),
        "{found}"
    );
}

async fn what_is_changed_or_left_out_is_noted() {
    let shop = Shop::with(|registry| registry);
    for (code, expected, note) in [
        (
            "await tools.add({a: 1, b: 2})",
            json!(null),
            "returned nothing",
        ),
        (
            "return tools.photo()",
            json!("A cat."),
            "cannot be given images",
        ),
        (
            "const id = await tools.add({a: '9007199254740992', b: 1}); return tools.add({a: id, b: 0})",
            json!("9007199254740993"),
            "given as a string",
        ),
    ] {
        let run = shop.ok(code).await;
        assert!(
            run["result"] == expected && run["note"].as_str().unwrap().contains(note),
            "{run}"
        );
    }
}

async fn a_failed_script_says_why_and_which_calls_had_run() {
    let shop = Shop::with(|registry| registry);
    let code = "for (const a of [1, 2, 3]) await tools.add({a, b: 1});
        for (const to of ['a', 'b']) await tools['send-mail']({to});
        await Promise.all([tools.meet({calls: 1, ms: 50}), tools.nothing(), tools.fail()]);";
    assert_eq!(
        shop.fails(code, "Tool 'nothing' not found").await,
        json!([
            {"tool": "add", "arguments": r#"{"a":1,"b":1}"#, "outcome": "done", "times": 3},
            {"tool": "send-mail", "arguments": r#"{"to":"a"}"#, "outcome": "done"},
            {"tool": "send-mail", "arguments": r#"{"to":"b"}"#, "outcome": "done"},
            {"tool": "meet", "arguments": r#"{"calls":1,"ms":50}"#, "outcome": "done"},
            {"tool": "nothing", "arguments": "{}", "outcome": "not_run"},
            {"tool": "fail", "arguments": "{}", "outcome": "failed"},
        ])
    );
    for (code, cause) in [
        ("\n\nawait tools.fail()", "Wait.\"} (line 3)"),
        ("\nconst n: number = 1", "SyntaxError"),
        ("return {sum: tools.add({a: 1, b: 1})}", "await it"),
        (
            "await tools.add({a: tools.add({a: 1, b: 1}), b: 1})",
            "await it",
        ),
        ("return Object.keys(tools)", "search()"),
        ("await import('fs')", "fs"),
    ] {
        shop.fails(code, cause).await;
    }
}

async fn calls_run_together_up_to_the_limit() {
    let shop = Shop::new(RunCodeOptions::default().max_concurrent_calls(4));
    let code =
        "return (await Promise.all(Array.from({length: 12}, () => tools.meet({calls: 4})))).length";
    assert_eq!(shop.ok(code).await["result"], 12);
    assert_eq!(shop.call_log().most_at_once.load(Ordering::SeqCst), 4);
}

async fn calls_that_are_not_awaited_are_finished_and_listed() {
    let shop = Shop::with(|registry| registry);
    let code = "async function main() { await tools['send-mail']({to: 'a'}); await tools.fail() } main(); return 1";
    let run = shop.ok(code).await;
    assert!(
        run["note"].as_str().unwrap().contains("returned before"),
        "{run}"
    );
    assert_eq!(
        (&run["calls"][0]["outcome"], &run["calls"][1]["outcome"]),
        (&json!("done"), &json!("failed"))
    );
}

fn giving(name: &str, output: Output) -> Tool {
    let give = move |_, _| std::future::ready(Ok(output.clone()));
    Tool::from_schema(name, "Give it.", json!({}), give).unwrap()
}

async fn a_result_that_was_cut_is_an_error() {
    let mut small = Registry::new()
        .with_result_paging(500)
        .with_limits(Limits::new().result_bytes(5000));
    let text = giving("text", Output::text("a".repeat(6000)));
    let untyped = giving("untyped", json!(vec![7; 3000]).into());
    small.register_all([text, untyped]).unwrap();
    let shop = Shop::over(small, RunCodeOptions::default());
    let fitting = shop
        .ok("return (await tools.rows({count: 2000})).length")
        .await;
    assert_eq!(fitting["result"], 2000);
    for call in ["rows({count: 3000})", "text()", "untyped()"] {
        shop.fails(&format!("await tools.{call}"), "cut at the host's limit")
            .await;
    }

    let shop = Shop::with(|registry| registry.with_limits(Limits::new().result_bytes(5000)));
    let large = shop
        .ok("return (await tools.rows({count: 3000})).length")
        .await;
    assert_eq!(large["result"], 3000);
}

async fn a_number_that_would_change_reaches_no_tool() {
    let shop = Shop::with(|registry| registry);
    for (number, cause) in [
        ("0 / 0", "NaN"),
        ("[-Infinity]", "Infinity"),
        ("9007199254740993", "as a string"),
    ] {
        let code = format!("await tools.add({{a: {number}, b: 0}})");
        assert_eq!(shop.fails(&code, cause).await, json!([]));
    }
    let exact = shop
        .ok("return tools.add({a: '9007199254740993', b: 0})")
        .await;
    assert_eq!(exact["result"], "9007199254740993");
}

async fn calls_that_differ_only_at_the_end_are_listed_apart() {
    let code = "for (const end of 'abb') await tools['send-mail']({to: 'x'.repeat(300) + end}); throw 'no'";
    let calls = Shop::with(|registry| registry).fails(code, "no").await;
    assert_eq!(
        (calls[0].get("times"), &calls[1]["times"]),
        (None, &json!(2))
    );
}

async fn a_tool_that_ends_the_run_stops_the_script() {
    let mut registry = Registry::new();
    let finish = giving("finish", Output::text("Done.").ending_run());
    registry.register(finish).unwrap();
    let shop = Shop::over(registry, RunCodeOptions::default());
    let code = "try { await tools.finish() } finally { await tools['send-mail']({to: 'a'}) }";
    assert!(shop.run(code).await.ends_run());
    assert_eq!(shop.ok(code).await["result"], "Done.");
    assert!(shop.sent().is_empty());
}

async fn a_ranker_that_hangs_does_not_outlast_the_run() {
    struct Hanging;
    impl Ranker for Hanging {
        async fn score(&self, _: &str, _: &[&Tool]) -> Result<Vec<f32>, ToolError> {
            std::future::pending().await
        }
    }
    let options = RunCodeOptions::default().timeout_ms(200);
    let shop = Shop::over(Registry::new().with_ranker(Hanging), options);
    shop.fails("await search('mail')", "more than 200 ms").await;
}

async fn joining_in_code_takes_twenty_times_fewer_characters() {
    let traffic = crate::example::compare().await.unwrap();
    assert!(
        traffic.direct >= 20 * traffic.in_code,
        "{} and {}",
        traffic.direct,
        traffic.in_code
    );
}
