//! A script's calls are the caller's own.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::policy::Decision;
use toolwright::{ErrorKind, Filter, Provider, Registry};
use toolwright_prebuilt::js::RunCodeOptions;

use crate::shop::Shop;

crate::trials![
    each_call_has_the_callers_context_and_an_id_of_its_own,
    a_hidden_tool_is_not_declared_found_called_or_suggested,
    the_description_declares_what_is_listed_and_fits,
    taint_makes_a_later_call_need_approval,
    a_deferred_call_stops_the_script_and_can_be_resumed,
    code_cannot_run_code,
    cancelling_stops_the_script_and_its_calls,
];

fn listing(registry: &Registry) -> String {
    Value::from(registry.definitions(Provider::OpenAi).unwrap()).to_string()
}

async fn each_call_has_the_callers_context_and_an_id_of_its_own() {
    let mut shop = Shop::with(|registry| registry);
    shop.ctx = shop.ctx.with_user_id("u-17").with_call_id("c");
    assert_eq!(
        shop.ok("return Promise.all(['a', 'b'].map(to => tools['send-mail']({to})))")
            .await["result"],
        json!([r#"Some("u-17") Some("c.0")"#, r#"Some("u-17") Some("c.1")"#])
    );
}

async fn a_hidden_tool_is_not_declared_found_called_or_suggested() {
    let code = "const told = call => call.then(String, error => error.message.replace(/^Tool '\\w+'/, ''));
        return Promise.all([
            search('dismiss an employee'), search('fire_employee'), tools.fire(), tools.search_tools({query: 'dismiss'}),
        ].map(told))";
    for (filter, is_visible) in [
        (Filter::default(), true),
        (Filter::without_tags(["admin"]), false),
    ] {
        let shop = Shop::with(|registry| registry.filter(&filter));
        assert_eq!(
            listing(&shop.registry).contains("fire_employee("),
            is_visible
        );
        assert_eq!(
            shop.ok(code).await.to_string().contains("fire_employee"),
            is_visible
        );
        assert_eq!(
            shop.run("await tools.fire_employee()").await.is_error(),
            !is_visible
        );

        let searching = shop.registry.with_tool_search(Filter::any_tag(["admin"]));
        let found = searching
            .call("search_tools", r#"{"query": "run_code"}"#, &shop.ctx)
            .await;
        assert_eq!(found.text().contains("fire_employee"), is_visible);
    }
}

async fn the_description_declares_what_is_listed_and_fits() {
    let searching =
        Shop::with(|registry| registry.with_tool_search(Filter::names(["run_code", "add"])));
    let listed = listing(&searching.registry);
    assert!(
        listed.contains("add(args") && !listed.contains("rows("),
        "{listed}"
    );
    assert_eq!(
        searching.ok("return tools.rows({count: 1})").await["result"],
        json!([7])
    );

    let listed = listing(&Shop::new(RunCodeOptions::default().max_declaration_bytes(200)).registry);
    assert!(
        listed.contains("add(args")
            && listed.contains("fail(args")
            && listed.contains("Find the 6 other tools"),
        "{listed}"
    );
}

async fn taint_makes_a_later_call_need_approval() {
    let shop = Shop::with(|registry| registry.with_approval_when_tainted(["send"]));
    let code = "await tools['send-mail']({to: 'a'}); await tools['send-mail']({to: await tools.read_mail()})";
    let result = shop.run(code).await;
    assert!(
        result.text().contains("needs approval") && result.is_tainted() && shop.ctx.is_tainted()
    );
    assert_eq!(shop.sent(), ["a"]);
    assert!(
        !shop
            .run("return tools.add({a: 1, b: 1})")
            .await
            .is_tainted()
    );
}

async fn a_deferred_call_stops_the_script_and_can_be_resumed() {
    let shop = Shop::with(|registry| {
        let guarded = registry.with_approval_when_tainted(["send"]);
        guarded.with_approver(|_| async { Decision::Defer })
    });
    let code = "await tools.read_mail();
        try { await Promise.all(['a', 'b'].map(to => tools['send-mail']({to}))) } catch {}
        await tools.add({a: 1, b: 1})";
    let result = shop.run(code).await;
    let error = result.error().unwrap();
    assert!(error.message().contains("waiting for approval"), "{error}");
    let outcomes = error
        .get("calls")
        .unwrap()
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["outcome"]);
    assert_eq!(
        Vec::from_iter(outcomes),
        ["done", "waiting_for_approval", "waiting_for_approval"]
    );
    assert!(shop.sent().is_empty());
    for pending in result.pending_calls() {
        assert!(
            !shop
                .registry
                .resume(pending, true, &shop.ctx)
                .await
                .is_error()
        );
    }
    assert_eq!(shop.sent(), ["a", "b"]);
}

async fn code_cannot_run_code() {
    let mut shop = Shop::with(|registry| registry.with_tool_search(Filter::default()));
    shop.registry.remove("run_code");
    let again = toolwright_prebuilt::js::run_code(&shop.registry, RunCodeOptions::default());
    shop.registry.register(again.unwrap()).unwrap();
    for code in [
        "await tools.run_code({code: 'return 1'})",
        "await tools.call_tool({name: 'run_code', arguments: {code: 'return 1'}})",
    ] {
        shop.fails(code, "Tool 'run_code' not found").await;
    }
}

async fn cancelling_stops_the_script_and_its_calls() {
    let shop = Shop::with(|registry| registry);
    let cancel = async {
        while shop.call_log().started.load(Ordering::SeqCst) == 0 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        shop.ctx.cancel();
    };
    let code =
        "try { await tools.meet({calls: 2}) } finally { await tools['send-mail']({to: 'a'}) }";
    let (result, ()) = tokio::join!(shop.run(code), cancel);
    assert_eq!(result.error().unwrap().kind(), ErrorKind::Cancelled);
    assert!(shop.sent().is_empty());
}
