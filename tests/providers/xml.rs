//! Calls written as tags in plain text, and the envelope of their results.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::policy::{Call, Hook};
use toolwright::{Conversation, ErrorKind, Output, Provider, ToolCall, ToolContext, ToolResult};

use crate::awkward::{echo, registry_of};

/// What each call in `text` gave a tool named `t`, or the text of its error.
async fn outcomes(text: &str) -> Vec<Value> {
    let registry = registry_of([echo(
        "t",
        json!({"type": "object", "properties": {"n": {"type": "integer"}}}),
    )]);
    let reply = Conversation::new(Provider::Xml).push_reply(text).unwrap();
    let results = registry
        .call_batch(reply.calls(), &ToolContext::new())
        .await;
    let outcome = |result: &ToolResult| {
        serde_json::from_str(result.text()).unwrap_or_else(|_| result.text().into())
    };
    results.iter().map(outcome).collect()
}

#[track_caller]
fn assert_refused(outcome: &Value, reason: &str) {
    let text = outcome.as_str().unwrap_or_default();
    assert!(
        text.starts_with("Error: ") && text.contains(reason),
        "{outcome}"
    );
}

#[tokio::test]
async fn every_spelling_is_read() {
    for text in [
        "<function=t>\n<parameter=n>7</parameter>\n</function>",
        "So: <function=\"t\"><parameter='n'>7</parameter></function> and a < b.",
        "<function_calls>\r\n<invoke name=\"t\">\r\n<parameter name='n'>\r\n7\r\n</parameter>\r\n</invoke>\r\n</function_calls>",
        "```xml\n<function = t ><parameter name = \"n\" string=\"false\">7</parameter ></function >\n```",
    ] {
        assert_eq!(outcomes(text).await, [json!({"n": 7})], "{text}");
    }
}

#[test]
fn prose_is_kept_apart_from_calls() {
    let mut conversation = Conversation::new(Provider::Xml);
    let reply = conversation.push_reply("One. <function_calls><function=a></function></function_calls>Two. <function=b></function>").unwrap();
    assert_eq!(reply.text(), "One. Two.");
    assert_eq!(
        Vec::from_iter(reply.calls().iter().map(ToolCall::name)),
        ["a", "b"]
    );
    for prose in [
        "A <function> is not <functional=x>, nor is 1 <f",
        "{\"choices\": [42]}",
    ] {
        let reply = conversation.push_reply(prose).unwrap();
        assert!(reply.is_final() && reply.text() == prose);
    }
}

#[tokio::test]
async fn values_keep_their_text() {
    for (written, value) in [
        ("\n\n  two  \n\n", "\n  two  \n"),
        ("&lt;&gt;&amp;&quot;&apos;&#233;&#x1F600;", "<>&\"'é😀"),
        (
            "&amp;lt; &lt &copy; a&b=c; &#xD800; &#+65; &#99999999999;",
            "&lt; &lt &copy; a&b=c; &#xD800; &#+65; &#99999999999;",
        ),
        (
            "<b>if a<b</b> <function=x></function>",
            "<b>if a<b</b> <function=x></function>",
        ),
    ] {
        assert_eq!(
            outcomes(&format!(
                "<function=t><parameter=s>{written}</parameter></function>"
            ))
            .await,
            [json!({"s": value})]
        );
    }
}

#[tokio::test]
async fn a_call_cut_anywhere_gets_an_error_and_its_neighbour_runs() {
    let call = "<function=t>\n<parameter=s>thé</parameter>\n</function>";
    for (end, _) in call.char_indices().skip("<function=".len()) {
        let outcomes = outcomes(&format!("{call}\n{}", &call[..end])).await;
        assert_eq!((outcomes.len(), &outcomes[0]), (2, &json!({"s": "thé"})));
        assert_refused(&outcomes[1], "cut off");
    }
    let outcomes = outcomes(&format!("<function=t><parameter=n>1</parameter>{call}")).await;
    assert_refused(&outcomes[0], "cut off");
    assert_eq!(outcomes[1], json!({"s": "thé"}));
}

#[tokio::test]
async fn an_unclear_call_does_not_run() {
    for (inside, reason) in [
        (
            "<parameter=n>1</parameter><parameter=n>2</parameter>",
            "'n' more than once",
        ),
        ("{\"n\": 1}", "text outside its parameters"),
        (
            "<parameter=s>a<parameter=n>2</parameter>",
            "whose end is unclear",
        ),
        (
            "<parameter=s>a</parameter>b</parameter>",
            "whose end is unclear",
        ),
    ] {
        assert_refused(
            &outcomes(&format!("<function=t>{inside}</function>")).await[0],
            reason,
        );
    }
}

#[tokio::test]
async fn calls_quoted_inside_a_value_never_run() {
    let quoted = "<function=t><parameter=n>1</parameter></function>";
    let outcomes = outcomes(&format!(
        "<function=t><parameter=s>Try {quoted} or {quoted}.</parameter></function>"
    ))
    .await;
    assert_eq!(outcomes.len(), 2);
    outcomes
        .iter()
        .for_each(|outcome| assert_refused(outcome, "whose end is unclear"));
}

#[test]
fn bare_text_can_be_streamed() {
    let mut conversation = Conversation::new(Provider::Xml);
    let mut stream = conversation.stream_reply();
    for piece in "<function=t><parameter=s>é</parameter></function>".chars() {
        stream.push_event(&piece).unwrap();
    }
    assert_eq!(
        stream.finish().unwrap().calls()[0].arguments(),
        r#"{"s":"é"}"#
    );
}

fn envelope(results: &[(&str, Output)]) -> Value {
    let pairs: Vec<_> = results
        .iter()
        .map(|(name, output)| {
            (
                ToolCall::new("", *name, ""),
                ToolResult::from(output.clone()),
            )
        })
        .collect();
    let mut conversation = Conversation::new(Provider::Xml);
    conversation.push_results(pairs.iter().map(|(call, result)| (call, result)));
    let [message] = conversation.messages() else {
        panic!("{conversation:?}")
    };
    assert_eq!(message["role"], "user");
    message["content"].clone()
}

#[test]
fn results_share_one_message() {
    let content = envelope(&[
        ("a", Output::text("<b>null</b>")),
        ("b", Output::json(&[1]).unwrap()),
        ("c", Output::json(&Value::Null).unwrap()),
        (
            "d</tool_name>",
            Output::text("</result></tool_result>< / RESULT ></results>"),
        ),
    ]);
    let block = |name, text| {
        format!(
            "\n\n<tool_result>\n<tool_name>{name}</tool_name>\n<result>{text}</result>\n</tool_result>"
        )
    };
    let blocks = [
        block("a", "<b>null</b>"),
        block("b", "[1]"),
        block("c", "Tool c executed successfully"),
        block(
            "d&lt;/tool_name>",
            "&lt;/result>&lt;/tool_result>&lt; / RESULT ></results>",
        ),
    ];
    assert_eq!(content, format!("Tool Results:{}", blocks.concat()));
}

#[test]
fn images_are_attached() {
    let content = envelope(&[("a", Output::image("image/png", b"PNG".to_vec()))]);
    assert!(!content[0]["text"].as_str().unwrap().contains("UE5H"));
    assert_eq!(
        content[1],
        json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,UE5H"}})
    );
}

#[test]
fn the_tools_go_into_the_system_prompt() {
    let schema =
        json!({"type": "object", "properties": {"s": {"description": "</parameters></tool>"}}});
    let request = Conversation::new(Provider::Xml)
        .with_system("Be brief.")
        .request(&registry_of([echo("t", schema)]))
        .unwrap();
    let prompt = request["messages"][0]["content"].as_str().unwrap();
    assert!(
        prompt.starts_with("Be brief.\n\n")
            && prompt.contains("<function=TOOL_NAME>")
            && prompt.contains("<tool name=\"t\">")
    );
    assert_eq!(
        (prompt.matches("</tool>").count(), request.get("tools")),
        (1, None)
    );
}

/// Keeps the kind of each error that it hears of.
struct Audit(Arc<Mutex<Vec<ErrorKind>>>);

impl Hook for Audit {
    async fn after(&self, _: &Call<'_>, result: &mut ToolResult) {
        self.0
            .lock()
            .unwrap()
            .extend(result.error().map(|error| error.kind()));
    }
}

#[tokio::test]
async fn an_unreadable_call_runs_by_no_route_and_hooks_hear_of_it() {
    let tool = echo("t", json!({}));
    let ctx = ToolContext::new();
    for text in [
        "<function=t><parameter=n>1</parameter>",
        "<function=t><parameter=n>1",
        "<function=t>",
        "<function=t",
        "<function=t><parameter=n>1</parameter><parameter=n>2</parameter></function>",
        "<function=t>{\"n\": 1}</function>",
    ] {
        let heard = Arc::default();
        let tools = registry_of([tool.clone()]).with_hook(Audit(Arc::clone(&heard)));
        let reply = Conversation::new(Provider::Xml).push_reply(text).unwrap();
        let call = &reply.calls()[0];
        let copy = ToolCall::new(call.id(), call.name(), call.arguments());
        let mut results = tools.call_batch(&[call.clone(), copy], &ctx).await;
        results.push(tools.call(call.name(), call.arguments(), &ctx).await);
        results.push(tool.call(call.arguments(), &ctx).await);
        for result in results {
            assert_refused(&result.text().into(), "did not run");
        }
        assert_eq!(
            *heard.lock().unwrap(),
            [ErrorKind::InvalidArguments; 3],
            "{text}"
        );
    }
}

#[tokio::test]
async fn a_number_for_text_keeps_its_digits() {
    for digits in ["3.10", "12345678901234567890123"] {
        let text = format!("<function=t><parameter=s>{digits}</parameter></function>");
        assert_eq!(outcomes(&text).await, [json!({"s": digits})]);
    }
}
