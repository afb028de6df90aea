//! Which template a URI matches, and the values that it gives.

use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use toolwright::mcp::{Resource, resource};
use toolwright::{State, ToolContext};

use crate::resources::{echoed, echoing, error, pages, serving};
use crate::wire::{Pipe, read};

#[resource("files://one/{name}", register = false)]
fn one(name: &str, root: State<PathBuf>) -> Option<String> {
    std::fs::read_to_string(root.join(name)).ok()
}

#[resource("files://deep/{+path}", register = false)]
fn deep(path: &str, root: State<PathBuf>) -> Option<String> {
    std::fs::read_to_string(root.join(path)).ok()
}

#[tokio::test]
async fn no_value_leaves_the_folder_that_it_is_joined_to() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("root");
    let outside = folder.path().join("key");
    std::fs::create_dir_all(root.join("a")).unwrap();
    std::fs::write(root.join("a/..b c"), "inside").unwrap();
    std::fs::write(&outside, "a secret").unwrap();
    let ctx = ToolContext::new().with_state(root);
    let mut pipe = Pipe::to(&serving([one_resource(), deep_resource()]).with_context(ctx));

    let inside = pipe.ask(&read("files://deep/a/..b%20c")).await;
    assert_eq!(inside["result"]["contents"][0]["text"], "inside");
    let absolute = outside.to_str().unwrap();
    for start in ["files://one/", "files://deep/"] {
        for way_out in [
            "..",
            "%2e%2E",
            "../key",
            "..%2Fkey",
            "%2e%2e/key",
            "a/../../key",
            "a%2F..%2F..%2Fkey",
            "..%5Ckey",
            "C:%5Ckey",
            "key%00",
            absolute,
            &absolute.replace('/', "%2F"),
        ] {
            let (code, message) = error(&mut pipe, &format!("{start}{way_out}")).await;
            let spans = start.contains("one") && way_out.contains('/');
            let cause = if spans { "not found" } else { "must not" };
            assert!(
                code == -32602 && message.contains(cause),
                "{way_out}: {message}"
            );
        }
    }
}

#[tokio::test]
async fn an_encoded_slash_stays_in_its_segment() {
    let mut pipe = Pipe::to(&serving(["x://{a}", "x://{a}/{b}"].map(echoing)));
    assert_eq!(
        echoed(&mut pipe, "x://p%2Fq").await,
        json!(["x://{a}", {"a": "p/q"}])
    );
    assert_eq!(echoed(&mut pipe, "x://%252e%252e").await[1]["a"], "%2e%2e");
}

#[tokio::test]
async fn the_stated_template_wins_in_any_order_and_any_encoding() {
    let mut winners = [
        ("docs://en/index", "docs://en/index"),
        ("docs://en/index", "docs://%65n/inde%78"),
        ("docs://en/{page}", "docs://en/intro.md"),
        ("docs://{lang}/index", "docs://de/%69ndex"),
        ("docs://{lang}/{page}.txt.md", "docs://de/intro.txt.md"),
        ("docs://{lang}/{page}.md", "docs://de/intro%2emd"),
        ("docs://{lang}/{page}", "docs://de/intro"),
        ("docs://{lang}/{+path}/raw", "docs://de/a/b/raw"),
        ("docs://{lang}/{+path}", "docs://en/guide/intro"),
        ("docs://{lang}/caf%C3%A9", "docs://de/caf%c3%a9"),
        ("docs://{lang}/caf%C3%A9", "docs://de/café"),
    ];
    for _ in 0..2 {
        let mut templates = winners.map(|(template, _)| template).to_vec();
        templates.dedup();
        let mut pipe = Pipe::to(&serving(templates.into_iter().map(echoing)));
        for (template, uri) in winners {
            assert_eq!(echoed(&mut pipe, uri).await[0], template, "{uri}");
        }
        winners.reverse();
    }
}

#[tokio::test]
async fn fixed_text_matches_a_whole_escape_and_no_part_of_one() {
    let mut pipe = Pipe::to(&serving(["x://{a}0", "x://{a}", "x://a@b"].map(echoing)));
    assert_eq!(
        echoed(&mut pipe, "x://a%20").await,
        json!(["x://{a}", {"a": "a "}])
    );
    assert_eq!(echoed(&mut pipe, "x://a%40b").await[0], "x://a@b");
}

#[tokio::test]
async fn resources_that_are_added_to_a_clone_are_its_own() {
    let public = serving([]);
    let admin = public.clone().with_resources([echoing("x://books")]);
    assert_eq!(
        echoed(&mut Pipe::to(&admin), "x://books").await[0],
        "x://books"
    );
    assert_eq!(
        error(&mut Pipe::to(&public), "x://books").await.1,
        "Resource not found"
    );
}

#[test]
fn a_template_too_deep_to_match_is_refused() {
    let deep = format!("x:{}{{a}}", "/".repeat(200_000));
    let refusal = Resource::from_schema(deep, "deep", "", json!({}), |_, _| async { Ok(Some("")) });
    assert!(refusal.unwrap_err().to_string().contains("128 segments"));
}

#[test]
fn check_names_both_sides_of_a_clash() {
    for pair in [
        ["x://a", "x://a"],
        ["x://a", "x://%61"],
        ["x://{a}/b", "x://{c}/b"],
        ["x://{a}", "x://{a}{?q}"],
        ["x://{+a}/b", "x://{+c}/b"],
    ] {
        let message = serving(pair.map(echoing)).check().unwrap_err().to_string();
        assert!(pair.iter().all(|uri| message.contains(uri)), "{message}");
        assert_eq!(message.matches("resources.rs:").count(), 2, "{message}");
    }
}

#[test]
fn expanding_and_then_matching_gives_the_values_back() {
    let templates = [
        "a://{x}/{y}/{z}",
        "b://host/{x}@{y}.json{?z}",
        "c://{x}/files/{+y}/v{z}",
        "d://{+x}{?y,z}",
        "e:{x},{y}:{z}",
        "f://caf%C3%A9/%20{x}%20/{y}=1/2{z}0",
    ]
    .map(echoing);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let pipe = runtime.block_on(async { Pipe::to(&serving(templates.clone())) });
    let pipe = std::cell::RefCell::new(pipe);
    let read_back = std::cell::Cell::new(0);
    let value = || prop_oneof!["[a-c0-2./%?#&=+@,: {}\\\\é日🙂]{1,8}", "\\PC{1,12}"];
    let mut runner = TestRunner::new(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        ..Config::default()
    });
    let cases = (0..templates.len(), value(), value(), value());
    let outcome = runner.run(&cases, |(index, x, y, z)| {
        let template = &templates[index];
        match template.uri_for([("x", &x), ("y", &y), ("z", &z)]) {
            Ok(uri) => {
                let given = runtime.block_on(echoed(&mut pipe.borrow_mut(), &uri));
                prop_assert_eq!(given, json!([template.uri(), {"x": x, "y": y, "z": z}]));
                read_back.set(read_back.get() + 1);
            }
            Err(refusal) => {
                prop_assert!([x, y, z].concat().contains(['.', '/', '\\']), "{refusal}")
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(read_back.get() > 1500, "{read_back:?}");
}

#[tokio::test]
async fn ten_thousand_templates_are_listed_in_pages_and_each_is_found() {
    let templates = (0..10_000).map(|n| echoing(&format!("db://{{tenant}}/t{n}/{{id}}")));
    let mut pipe = Pipe::to(&serving(templates));
    let method = "resources/templates/list";
    let listed = pages(&mut pipe, method, "resourceTemplates", "uriTemplate").await;
    assert!(listed.len() == 10 && listed.iter().all(|page| page.len() == 1000));
    assert!(listed.concat().is_sorted_by(|a, b| a < b));
    for n in [0, 4999, 9999] {
        let found = echoed(&mut pipe, &format!("db://x/t{n}/7")).await;
        assert_eq!(found[0], format!("db://{{tenant}}/t{n}/{{id}}"));
    }
}
