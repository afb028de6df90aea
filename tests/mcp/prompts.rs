//! Prompts and completion on the wire.

use serde_json::{Value, json};
use toolwright::Registry;
use toolwright::mcp::{Prompt, Server, prompt};

use crate::fixture::server;
use crate::wire::{Pipe, complete, render, request};

#[tokio::test]
async fn a_prompt_lists_its_parameters_and_converts_their_text() {
    let mut pipe = Pipe::to(&server());
    let listed = pipe.ask(&request(1, "prompts/list", json!({}))).await;
    let trip = json!({"name": "trip", "description": "Plan a trip.", "arguments": [
        {"name": "city", "description": "Where to.", "required": true},
        {"name": "country", "required": false},
        {"name": "days", "required": false},
    ]});
    assert!(
        listed["result"]["prompts"]
            .as_array()
            .unwrap()
            .contains(&trip),
        "{listed}"
    );

    for (arguments, text) in [
        (
            json!({"city": "007", "country": "PT", "days": "3"}),
            "3 days in 007, PT",
        ),
        (
            json!({"city": "Porto", "country": "", "days": ""}),
            "2 days in Porto, any country",
        ),
    ] {
        assert_eq!(
            pipe.ask(&render("trip", arguments)).await["result"]["messages"],
            json!([
                {"role": "user", "content": {"type": "text", "text": text}},
                {"role": "assistant", "content": {"type": "text", "text": "Gladly."}},
            ])
        );
    }
}

#[tokio::test]
async fn text_is_converted_even_with_repair_off() {
    let server = Server::new(Registry::new().with_repair(false)).with_prompts(Prompt::discover());
    let request = render("trip", json!({"city": "Porto", "days": "3"}));
    let response = Pipe::to(&server).ask(&request).await;
    assert_eq!(
        response["result"]["messages"][0]["content"]["text"],
        "3 days in Porto, any country"
    );
}

#[prompt(register = false)]
fn panicking() -> String {
    panic!("a secret detail")
}

#[tokio::test]
async fn each_failure_has_its_code_and_tells_no_detail() {
    let completing = |_, _| async { panic!("a secret detail") };
    let topic = json!({"properties": {"topic": {"type": "string"}}});
    let quiz = Prompt::from_schema("quiz", "", topic, |_, _| async { Ok("") }).unwrap();
    let faulty = [
        panicking_prompt(),
        quiz.with_completion("topic", completing),
    ];
    let mut pipe = Pipe::to(&server().with_prompts(faulty));
    let of_quiz = json!({"type": "ref/prompt", "name": "quiz"});
    for (request, code, causes) in [
        (
            render("trip", json!({"days": "15"})),
            -32602,
            &["city: required", "days: must be at most 14"][..],
        ),
        (
            render("trip", json!({"city": "a", "dais": "1"})),
            -32602,
            &["dais", "days"],
        ),
        (
            render("tour", json!({})),
            -32602,
            &["Unknown prompt \"tour\""],
        ),
        (
            render("panicking", json!({})),
            -32603,
            &["Prompt 'panicking' failed with an internal error."],
        ),
        (
            complete(of_quiz, "topic", ""),
            -32603,
            &["Prompt 'quiz' failed with an internal error."],
        ),
    ] {
        let error = pipe.ask(&request).await["error"].take();
        let message = error["message"].as_str().unwrap();
        assert!(
            error["code"] == code && causes.iter().all(|it| message.contains(it)),
            "{error}"
        );
        assert!(!error.to_string().contains("secret"), "{error}");
    }
}

#[test]
fn check_names_two_prompts_with_one_name_and_a_completion_of_nothing() {
    let checked = |prompts: Vec<Prompt>| {
        let server = Server::new(Registry::new()).with_prompts(prompts);
        server.check().unwrap_err().to_string()
    };
    assert!(checked(vec![panicking_prompt(); 2]).contains("two have this name"));
    let stray = panicking_prompt().with_completion("topic", |_, _| async { Ok(Vec::new()) });
    assert!(checked(vec![stray]).contains("'topic', and no such parameter"));
}

#[tokio::test]
async fn enums_complete_by_themselves_and_the_rest_by_a_function() {
    let mut pipe = Pipe::to(&server());
    let order = json!({"type": "ref/resource", "uri": "shop://orders/{id}{?currency}"});
    let trip = json!({"type": "ref/prompt", "name": "trip"});
    let mut in_portugal = complete(trip.clone(), "city", "P");
    in_portugal["params"]["context"] = json!({"arguments": {"country": "PT"}});
    for (request, values) in [
        (
            complete(order.clone(), "currency", ""),
            json!(["eur", "gbp", "usd"]),
        ),
        (complete(order.clone(), "currency", "G"), json!(["gbp"])),
        (complete(order, "id", ""), json!([])),
        (complete(trip, "city", "P"), json!(["Paris"])),
        (in_portugal, json!(["Porto"])),
    ] {
        let response = pipe.ask(&request).await;
        assert_eq!(
            response["result"]["completion"]["values"], values,
            "{response}"
        );
    }
}

#[tokio::test]
async fn a_long_list_of_values_is_cut_and_says_so() {
    let schema = json!({"properties": {"n": {"enum": Value::from_iter(0..150)}}});
    let pick = Prompt::from_schema("pick", "", schema, |_, _| async { Ok("") }).unwrap();
    let request = complete(json!({"type": "ref/prompt", "name": "pick"}), "n", "");
    let response = Pipe::to(&server().with_prompts([pick])).ask(&request).await;
    let first = Value::from_iter((0..100).map(|n| n.to_string()));
    assert_eq!(
        response["result"]["completion"],
        json!({"values": first, "total": 150, "hasMore": true})
    );
}
