//! The declarations that `run_code` gives a model, judged by `tsc`.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use toolwright::{Registry, Tool};
use toolwright_prebuilt::js;

use crate::prebuilt::every_tool;

fn from_env(name: &str) -> PathBuf {
    std::env::var_os(name).expect(name).into()
}

/// `tsc` must accept the declarations and each line of `right`, and reject each line of `wrong`.
fn assert_checked(registry: &Registry, right: &[&str], wrong: &[&str]) {
    let wrong = wrong
        .iter()
        .map(|line| format!("// @ts-expect-error\n{line};\n"));
    let declared = js::declarations(registry);
    let right = right.join(";\n");
    let source = format!(
        "{declared}\n{right};\n{}export {{}};",
        String::from_iter(wrong)
    );
    let folder = tempfile::tempdir().unwrap();
    let bin = from_env("TOOLWRIGHT_TEST_NODE_BIN");
    std::fs::write(folder.path().join("script.ts"), source).unwrap();
    let output = Command::new(bin.join("node"))
        .arg(bin.join("tsc"))
        .args([
            "--noEmit",
            "--strict",
            "--target",
            "esnext",
            "--module",
            "esnext",
            "--lib",
            "esnext",
            "script.ts",
        ])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stdout)
    );
}

fn tool(name: &str, description: &str, schema: Value) -> Tool {
    Tool::from_schema(name, description, schema, |_, _| async { Ok(()) }).unwrap()
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN"]
async fn every_prebuilt_tool_is_declared() {
    assert_checked(
        &every_tool().await.unwrap(),
        &[
            "const text: string = (await tools.file_read({ path: 'a' })).content",
            "await tools.current_time()",
            "await tools.file_write({ path: 'a', content: 'b', mode: 'append' })",
        ],
        &[
            "await tools.file_read({ path: 7 })",
            "await tools.file_read({})",
            "await tools.file_read({ path: 'a', colour: 'red' })",
            "(await tools.file_read({ path: 'a' })).colour",
            "await tools.file_write({ path: 'a', content: 'b', mode: 'prepend' })",
            "await tools.file_burn()",
        ],
    );
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN and TOOLWRIGHT_TEST_DATA"]
fn the_corpus_of_github_tools_is_declared() {
    let mut registry = Registry::new();
    for entry in from_env("TOOLWRIGHT_TEST_DATA")
        .join("github-mcp-tools")
        .read_dir()
        .unwrap()
    {
        let Ok(mut listed) =
            serde_json::from_slice::<Value>(&std::fs::read(entry.unwrap().path()).unwrap())
        else {
            continue;
        };
        let schema = listed["inputSchema"].take();
        let text = |key: &str| listed[key].as_str().unwrap();
        registry
            .register(tool(text("name"), text("description"), schema))
            .unwrap();
    }
    assert_eq!(registry.names().len(), 117);
    assert_checked(
        &registry,
        &["await tools.list_branches({ owner: 'a', repo: 'b', page: 2 })"],
        &[
            "await tools.list_branches({ owner: 'a' })",
            "await tools.list_branches({ owner: 'a', repo: 'b', page: '2' })",
        ],
    );
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN"]
fn awkward_names_texts_and_shapes_are_declared() {
    let tree = json!({"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/definitions/Array"}}}});
    let schema = json!({
        "definitions": {"Array": tree},
        "properties": {
            "tree": {"$ref": "#/definitions/Array"},
            "a \"b\"\n": {"enum": ["x\u{2028}", 1, null, [true]], "description": "*/ ends\nnothing"},
            "pair": {"type": "array", "items": [{"type": "string"}, {"type": ["number", "null"]}], "additionalItems": false, "minItems": 1},
            "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
            "shape": {"oneOf": [
                {"properties": {"kind": {"const": "circle"}, "r": {"type": "number"}}, "required": ["kind", "r"]},
                {"properties": {"kind": {"const": "dot"}}, "required": ["kind"]},
            ]},
        },
    });
    let mut registry = Registry::new();
    for name in ["new", "get-sum", "delete"] {
        let tool = tool(name, "*/ }; let x: =", schema.clone());
        registry
            .register(tool.with_output_schema(schema.clone()))
            .unwrap();
    }
    assert_checked(
        &registry,
        &[
            "(await tools.new({ tree: { children: [{ children: [] }] } })).tree?.children?.[0].children",
            "await tools['get-sum']({ pair: ['a', null], counts: { a: 1 }, shape: { kind: 'dot' } })",
            r#"await tools.delete({ 'a "b"\n': [true], pair: ['a'] })"#,
        ],
        &[
            "await tools.new({ tree: { children: [7] } })",
            "await tools.new({ pair: ['a', 1, 2] })",
            "await tools.new({ counts: { a: 'b' } })",
            "await tools.new({ shape: { kind: 'circle' } })",
        ],
    );
}
