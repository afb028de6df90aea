//! Tool search through the APIs' own deferred loading.

use serde_json::{Value, json};
use toolwright::policy::{Call, Hook};
use toolwright::{Conversation, Filter, Output, Provider, Registry, Tool, ToolContext, ToolResult};

use crate::awkward::registry_of;
use crate::oracles::complaints;
use crate::wire_stream;

const ANTHROPIC: [Provider; 2] = [Provider::Anthropic, Provider::AnthropicStrict];
const RESPONSES: [Provider; 2] = [Provider::OpenAiResponses, Provider::OpenAiResponsesStrict];

fn tool(name: &str, description: &str, parameter: &str) -> Tool {
    let schema = json!({"properties": {parameter: {"type": "string"}}, "required": [parameter], "additionalProperties": false});
    Tool::from_schema(name, description, schema, |arguments, _| async {
        Ok(arguments)
    })
    .unwrap()
}

fn office() -> Registry {
    let tools = [
        tool("help", "Explain the weather tools.", "topic"),
        tool("forecast", "Tomorrow's weather.", "city"),
        tool("radar", "The weather now.", "city"),
        tool("invoice", "Bill somebody.", "customer"),
    ];
    registry_of(tools).with_tool_search(Filter::names(["help"]))
}

fn search(provider: Provider, arguments: &Value) -> Value {
    if ANTHROPIC.contains(&provider) {
        let call = json!({"type": "tool_use", "id": "toolu_1", "name": "search_tools", "input": arguments});
        return json!({"content": [call], "stop_reason": "tool_use"});
    }
    let call = json!({"type": "tool_search_call", "id": "tsc_1", "call_id": "call_1", "execution": "client", "status": "completed", "arguments": arguments});
    json!({"status": "completed", "output": [call]})
}

fn use_found(provider: Provider) -> Value {
    if ANTHROPIC.contains(&provider) {
        let call = json!({"type": "tool_use", "id": "toolu_2", "name": "forecast", "input": {"city": "Porto"}});
        return json!({"content": [call], "stop_reason": "tool_use"});
    }
    let call = json!({"type": "function_call", "call_id": "call_2", "name": "forecast", "namespace": "forecast", "arguments": r#"{"city":"Porto"}"#});
    json!({"status": "completed", "output": [call]})
}

/// After a search with these arguments, and a call of `forecast`.
async fn conversation(provider: Provider, arguments: Value) -> Conversation {
    let mut conversation = Conversation::new(provider);
    conversation.push_user("Will it rain?");
    for reply in [search(provider, &arguments), use_found(provider)] {
        let reply = conversation.push_reply(&reply).unwrap();
        office()
            .process_tool_invocations(reply.calls(), &mut conversation, &ToolContext::new())
            .await;
    }
    conversation
}

/// Each one's name or type, with `*` if it is deferred.
fn outline(tools: &Value) -> String {
    let label = |tool: &Value| {
        let name = ["name", "tool_name", "type"]
            .iter()
            .find_map(|key| tool[key].as_str());
        format!(
            "{}{}",
            name.unwrap(),
            if tool["defer_loading"] == true {
                "*"
            } else {
                ""
            }
        )
    };
    Vec::from_iter(tools.as_array().unwrap().iter().map(label)).join(" ")
}

#[tokio::test]
async fn anthropic_gets_every_tool_and_references_only_to_those_that_are_still_there() {
    for provider in ANTHROPIC {
        let conversation = conversation(provider, json!({"query": "weather"})).await;
        let found = |request: &Value| request["messages"][2]["content"][0]["content"].clone();
        let request = conversation.request(&office()).unwrap();
        assert_eq!(
            outline(&request["tools"]),
            "help search_tools forecast* invoice* radar*"
        );
        assert_eq!(outline(&found(&request)), "forecast radar");
        assert_eq!(
            request["messages"][4]["content"][0]["content"],
            r#"{"city":"Porto"}"#
        );

        let hiding = |names: &[&str]| {
            conversation
                .request(&office().filter(&!Filter::names(names.to_vec())))
                .unwrap()
        };
        assert_eq!(outline(&found(&hiding(&["radar"]))), "forecast");
        assert!(found(&hiding(&["radar", "forecast"])).is_string());

        let plain = conversation
            .with_deferred_loading(false)
            .request(&office())
            .unwrap();
        assert_eq!(outline(&plain["tools"]), "call_tool help search_tools");
        assert!(found(&plain).as_str().unwrap().contains("input_schema"));
    }
}

#[test]
fn anthropic_gets_call_tool_if_it_would_refuse_the_deferred_tools() {
    let odd = vec![tool("odd", "Odd.", "$filter")];
    let many = Vec::from_iter((0..10_000).map(|n| tool(&format!("t{n}"), "Do.", "a")));
    for more in [odd, many] {
        let mut registry = office();
        registry.register_all(more).unwrap();
        let request = Conversation::new(Provider::Anthropic)
            .request(&registry)
            .unwrap();
        assert_eq!(outline(&request["tools"]), "call_tool help search_tools");
    }
}

#[tokio::test]
async fn responses_gets_definitions_in_the_answer_to_its_search_and_its_own_items_back() {
    for provider in RESPONSES {
        let arguments = json!({"query": "weather"});
        let conversation = conversation(provider, arguments.clone()).await;
        let request = conversation.request(&office()).unwrap();
        assert_eq!(outline(&request["tools"]), "help tool_search");
        let input = &request["input"];
        assert_eq!(input[1], search(provider, &arguments)["output"][0]);
        assert_eq!(
            (&input[2]["type"], &input[2]["call_id"]),
            (&json!("tool_search_output"), &json!("call_1"))
        );
        assert_eq!(outline(&input[2]["tools"]), "forecast* radar*");
        assert_eq!(
            input[2]["tools"][0]["strict"],
            provider == Provider::OpenAiResponsesStrict
        );
        assert_eq!(input[3], use_found(provider)["output"][0]);
        assert_eq!(input[4]["output"], r#"{"city":"Porto"}"#);

        let mut restored = Conversation::new(provider);
        restored
            .messages_mut()
            .extend_from_slice(conversation.messages());
        let hiding = restored
            .request(&office().filter(&!Filter::names(["radar"])))
            .unwrap();
        assert_eq!(outline(&hiding["input"][2]["tools"]), "forecast*");
    }
}

#[tokio::test]
async fn a_failed_search_is_told_to_the_model() {
    for provider in ANTHROPIC.into_iter().chain(RESPONSES) {
        let request = conversation(provider, json!({"limit": 0}))
            .await
            .request(&office());
        let request = request.unwrap();
        let holder = match request.get("input") {
            Some(input) => &input[4]["output"],
            None => &request["messages"][2]["content"][0]["content"],
        };
        assert!(holder.to_string().contains("query: required"), "{request}");
    }
}

#[tokio::test]
async fn tools_are_loaded_from_a_result_that_a_hook_has_wrapped() {
    struct Wrapping;
    impl Hook for Wrapping {
        async fn after(&self, _: &Call<'_>, result: &mut ToolResult) {
            *result = Output::text(format!("<data>{}</data>", result.text())).into();
        }
    }
    let registry = office().with_hook(Wrapping);
    for (provider, place) in [
        (Provider::Anthropic, "/messages/2/content/0/content"),
        (Provider::OpenAiResponses, "/input/2/tools"),
    ] {
        let mut conversation = Conversation::new(provider);
        conversation.push_user("Will it rain?");
        let reply = search(provider, &json!({"query": "weather"}));
        let reply = conversation.push_reply(&reply).unwrap();
        registry
            .process_tool_invocations(reply.calls(), &mut conversation, &ToolContext::new())
            .await;
        let request = conversation.request(&registry).unwrap();
        let loaded = outline(request.pointer(place).unwrap());
        assert_eq!(loaded.replace('*', ""), "forecast radar");
    }
}

#[test]
fn a_streamed_search_is_read_as_a_whole_one() {
    let provider = Provider::OpenAiResponses;
    let arguments = json!({"query": "weather"});
    let item = search(provider, &arguments)["output"][0].take();
    let events = [
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {}}),
    ];
    let mut conversation = Conversation::new(provider);
    let mut stream = conversation.stream_reply();
    stream
        .push_bytes(wire_stream::body(provider, &events))
        .unwrap();
    let reply = stream.finish().unwrap();
    let call = &reply.calls()[0];
    assert_eq!(
        (call.name(), call.arguments()),
        ("search_tools", &*arguments.to_string())
    );
    assert_eq!(conversation.messages(), [item]);
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_PYTHON"]
async fn the_sdks_accept_these_requests_and_the_plain_ones() {
    let mut cases = Vec::new();
    let registry = office().with_result_paging(1000);
    let mut add = |conversation: &Conversation| {
        let mut body = conversation.request(&registry).unwrap();
        if conversation.provider() == Provider::Mcp {
            body["responses"] = json!([]);
        }
        cases.push(json!({"dialect": conversation.provider().to_string(), "body": body}));
    };
    for provider in ANTHROPIC.into_iter().chain(RESPONSES) {
        for arguments in [
            json!({"query": "weather"}),
            json!({"query": "zebra"}),
            json!({}),
        ] {
            add(&conversation(provider, arguments).await);
        }
    }
    for &provider in Provider::ALL {
        let mut plain = Conversation::new(provider)
            .with_system("Help.")
            .with_deferred_loading(false);
        plain.push_user("Hello.");
        add(&plain);
    }
    assert_eq!(complaints(&cases), vec![None; cases.len()]);

    let mut reference = cases[0].clone();
    let mut output = cases[6].clone();
    reference["body"]["messages"][2]["content"][0]["content"][0]["name"] = "forecast".into();
    output["body"]["input"][2]["tools"][0]["type"] = "tool".into();
    assert!(complaints(&[reference, output]).iter().all(Option::is_some));
}
