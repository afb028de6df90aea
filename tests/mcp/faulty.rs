//! A stdio server of an older revision, written by hand so that it can be wrong in any way.

use std::io::Write;

use serde_json::{Value, json};

fn listed(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

fn list(fault: &str, params: &Value) -> Value {
    match fault {
        "names" => {
            let long = ["a", "b"].map(|end| "n".repeat(100) + end);
            let names = [
                "a.b",
                "a_b",
                "x/y.z",
                "two words",
                "",
                "twice",
                "twice",
                &long[0],
                &long[1],
            ];
            let mut tools = Vec::from(names.map(listed));
            tools.extend([json!({"name": "schemaless"}), json!(7)]);
            json!({"tools": tools})
        }
        "endless-list" => json!({"tools": [], "nextCursor": "again"}),
        "empty-cursor" if params["cursor"] == "" => json!({"tools": [listed("second")]}),
        "empty-cursor" | "empty-cursor-again" => {
            json!({"tools": [listed("first")], "nextCursor": ""})
        }
        "empty-cursor-last" if params["cursor"].is_null() => {
            json!({"tools": [listed("first")], "nextCursor": "2"})
        }
        "empty-cursor-last" => json!({"tools": [listed("second")], "nextCursor": ""}),
        "sloppy" => {
            let count = json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true, "required": true});
            let schema = json!({
                "$schema": "http://json-schema.org/draft-04/schema#",
                "type": "object",
                "properties": {"count": count, "note": {"type": "string", "nullable": true, "required": false}},
            });
            json!({"tools": [{"name": "sloppy", "inputSchema": schema, "outputSchema": schema}]})
        }
        "no-list" => json!({"tools": "none"}),
        _ if params["cursor"] == "second" => {
            let elsewhere = json!({"properties": {"x": {"$ref": "other.json"}}});
            json!({"tools": [{"name": "unenforced", "inputSchema": elsewhere}]})
        }
        _ => {
            let names = [
                "reply",
                "raw",
                "pid",
                "stall",
                "endless_line",
                "noise",
                "chatter",
            ];
            json!({"tools": names.map(listed), "nextCursor": "second"})
        }
    }
}

fn repeat_for_ever(bytes: &[u8]) -> ! {
    while std::io::stdout().write_all(bytes).is_ok() {}
    std::process::exit(0)
}

fn call(id: &Value, params: &Value) -> Option<Value> {
    let arguments = &params["arguments"];
    let text = |text: String| Some(json!({"content": [{"type": "text", "text": text}]}));
    match params["name"].as_str().unwrap() {
        "reply" => Some(arguments["result"].clone()),
        "raw" => {
            println!(
                r#"{{"jsonrpc": "2.0", "id": {id}, {}}}"#,
                arguments["rest"].as_str().unwrap()
            );
            None
        }
        "pid" => text(std::process::id().to_string()),
        "stall" => loop {
            std::thread::park();
        },
        "endless_line" => repeat_for_ever(&[b'x'; 1 << 16]),
        "noise" => repeat_for_ever(&b"y\n".repeat(1000)),
        "chatter" => {
            for n in 0..1000 {
                let params = json!({"level": "info", "data": n});
                println!(
                    "{}",
                    json!({"jsonrpc": "2.0", "method": "notifications/message", "params": params})
                );
                println!("{}", json!({"jsonrpc": "2.0", "id": n, "method": "ping"}));
            }
            text("done".to_owned())
        }
        name => text(format!("{name} got {arguments}")),
    }
}

pub(crate) fn serve(fault: &str) {
    if fault == "dead" {
        std::process::exit(7);
    }
    for line in std::io::stdin().lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let id = &message["id"];
        let params = &message["params"];
        let result = match message["method"].as_str() {
            _ if fault == "silent" => None,
            Some("server/discover") if fault == "touchy" => std::process::exit(1),
            Some("server/discover") => {
                let error = json!({"code": -32601, "message": "no such method"});
                println!("{}", json!({"jsonrpc": "2.0", "id": id, "error": error}));
                None
            }
            Some("initialize") => Some(json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "faulty", "version": "0"},
            })),
            Some("tools/list") => Some(list(fault, params)),
            Some("tools/call") => call(id, params),
            _ => None,
        };
        if let Some(result) = result {
            println!("{}", json!({"jsonrpc": "2.0", "id": id, "result": result}));
        }
    }
}
