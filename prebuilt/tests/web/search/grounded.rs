//! Gemini and Vertex AI.

use serde_json::{Value, json};
use toolwright_prebuilt::search;

use super::Service::{self, Gemini, Vertex};
use super::{DATASTORE, empty, gemini_options, vertex_options};
use crate::server::{Answer, Server};
use crate::support::{KEY, assert_has, call, refusal};

fn candidate(candidate: Value) -> Answer {
    Answer::json(200, json!({"candidates": [candidate]}))
}

fn saying(text: &str, finish_reason: &str) -> Answer {
    candidate(json!({"content": {"parts": [{"text": text}]}, "finishReason": finish_reason}))
}

fn error(code: u16, message: &str, details: Value) -> Answer {
    let error = json!({"code": code, "message": message, "details": details});
    Answer::json(code, json!({"error": error}))
}

#[tokio::test]
async fn a_good_reply_from_gemini() {
    let parts =
        json!([{"text": "Hm.", "thought": true}, {"text": "Tea is "}, {}, {"text": "hot."}]);
    let metadata = json!({
        "webSearchQueries": ["keepsItsCase"],
        "groundingChunks": [{"web": {"uri": "https://a.test/", "title": "A"}}],
        "groundingSupports": [{"segment": {"endIndex": 4}, "groundingChunkIndices": [0]}],
        "searchEntryPoint": {"renderedContent": "<div>"},
    });
    let first =
        json!({"content": {"parts": parts}, "finishReason": "STOP", "groundingMetadata": metadata});
    let second = json!({"content": {"parts": [{"text": "Other."}]}});
    let server = Server::always(Answer::json(200, json!({"candidates": [first, second]}))).await;
    assert_eq!(
        Gemini.search(&Gemini.tool(&server)).await.ok(),
        json!({"content": "Tea is hot.", "truncated": false, "grounding_metadata": {
            "web_search_queries": ["keepsItsCase"],
            "grounding_chunks": [{"web": {"uri": "https://a.test/", "title": "A"}}],
            "grounding_supports": [{"segment": {"end_index": 4}, "grounding_chunk_indices": [0]}],
            "search_entry_point": {"rendered_content": "<div>"},
        }})
    );
    let seen = server.last();
    assert_eq!(
        [&seen.method, &seen.target],
        ["POST", "/v1beta/models/gemini-3.8-flash:generateContent"]
    );
    assert_eq!(seen.header("x-goog-api-key"), Some(KEY));
    let turn = json!({"role": "user", "parts": [{"text": "tea"}]});
    assert_eq!(seen.json()["contents"], json!([turn]));
    assert_eq!(seen.json()["tools"], json!([{"googleSearch": {}}]));
}

#[tokio::test]
async fn a_good_reply_from_vertex() {
    let chunk = json!({"retrievedContext": {"uri": "gs://a", "documentName": "d"}});
    let metadata = json!({"retrievalQueries": ["tea"], "groundingChunks": [chunk]});
    let content = json!({"parts": [{"text": "Hot."}]});
    let answer = candidate(json!({"content": content, "groundingMetadata": metadata}));
    let server = Server::always(answer).await;
    let options = vertex_options(&server).access_token(KEY).location("eu");
    let tool = search::vertex_ai_search(options.quota_project("payer")).unwrap();
    assert_eq!(
        Vertex.search(&tool).await.ok(),
        json!({"content": "Hot.", "truncated": false, "grounding_metadata": {
            "retrieval_queries": ["tea"],
            "grounding_chunks": [{"retrieved_context": {"uri": "gs://a", "document_name": "d"}}],
        }})
    );
    let seen = server.last();
    assert_eq!(
        seen.target,
        "/v1/projects/shop/locations/eu/publishers/google/models/gemini-3.8-flash:generateContent"
    );
    assert_eq!(
        seen.header("authorization"),
        Some(&*format!("Bearer {KEY}"))
    );
    assert_eq!(seen.header("x-goog-user-project"), Some("payer"));
    let tool = json!({"retrieval": {"vertexAiSearch": {"datastore": DATASTORE}}});
    assert_eq!(seen.json()["tools"], json!([tool]));
}

#[tokio::test]
async fn an_empty_unfinished_or_ungrounded_answer_says_so() {
    let no_candidates = Answer::json(200, json!({"candidates": []}));
    for (answer, content, truncated, note) in [
        (empty(), "", false, "no answer"),
        (no_candidates, "", false, "no answer"),
        (candidate(json!({})), "", false, "no answer"),
        (candidate(json!({"content": {}})), "", false, "no answer"),
        (saying("", "MAX_TOKENS"), "", true, "MAX_TOKENS"),
        (saying("Tea", "RECITATION"), "Tea", true, "RECITATION"),
        (saying("Tea", "STOP"), "Tea", false, "not grounded"),
    ] {
        for service in Service::GROUNDED {
            let mut result = service.given([answer.clone()]).await.0.ok();
            assert_has(result["notes"].take(), note);
            assert_eq!(
                result,
                json!({"content": content, "grounding_metadata": null, "truncated": truncated, "notes": null})
            );
        }
    }
}

#[tokio::test]
async fn a_blocked_query_or_answer_is_an_error_with_the_reason() {
    let query = Answer::json(200, json!({"promptFeedback": {"blockReason": "SAFETY"}}));
    let answer = candidate(json!({"finishReason": "RECITATION"}));
    for service in Service::GROUNDED {
        let (reply, _) = service.given([query.clone()]).await;
        assert_eq!(reply.error(), "The query was blocked: SAFETY");
        let (reply, _) = service.given([answer.clone()]).await;
        assert_eq!(reply.error(), "The answer was blocked: RECITATION");
    }
}

#[tokio::test]
async fn a_rate_limit_is_retried_after_its_delay_unless_the_quota_is_spent() {
    let limited = |delay, quota| {
        let details = json!([
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
        ]);
        error(429, "Resource exhausted.", details)
    };
    for service in Service::GROUNDED {
        let answers = [limited("0.01s", "RequestsPerMinute"), saying("Tea", "STOP")];
        let (reply, requests) = service.given(answers).await;
        assert_eq!((&reply.ok()["content"], requests), (&json!("Tea"), 2));

        let (reply, requests) = service.given([limited("88.5s", "RequestsPerMinute")]).await;
        assert_eq!(reply.failure()["retry_after_seconds"], 89);
        assert_eq!(requests, 1);

        let (reply, requests) = service.given([limited("0s", "RequestsPerDay")]).await;
        assert_has(&reply.failure()["hint"], "quota is spent");
        assert_eq!(requests, 1);
    }
}

#[tokio::test]
async fn refused_credentials_name_the_variable_to_check() {
    let invalid = json!([{"reason": "API_KEY_INVALID"}]);
    for (service, code, details, hint) in [
        (Gemini, 400, invalid, "GOOGLE_API_KEY"),
        (Gemini, 404, json!([]), "will fail again"),
        (Vertex, 401, json!([]), "GOOGLE_APPLICATION_CREDENTIALS"),
        (Vertex, 403, json!(null), "servingConfigs.search"),
    ] {
        let (reply, requests) = service.given([error(code, "Why.", details)]).await;
        let expected = format!("{} search failed with status {code}", service.name());
        assert_eq!((reply.error(), requests), (expected, 1));
        assert_eq!(reply.failure()["detail"], "Why.");
        assert_has(&reply.failure()["hint"], hint);
    }
}

#[tokio::test]
async fn max_chars_counts_characters_and_is_clamped() {
    let server = Server::always(saying(&"€".repeat(20_001), "STOP")).await;
    for service in Service::GROUNDED {
        let tool = service.tool(&server);
        for (max_chars, kept) in [
            (None, 20_000),
            (Some(3), 3),
            (Some(0), 1),
            (Some(1 << 20), 20_000),
        ] {
            let arguments = json!({"query": "tea", "max_chars": max_chars});
            let result = service.call(&tool, arguments).await.ok();
            assert_eq!(result["content"], "€".repeat(kept));
            assert_eq!(result["truncated"], true);
        }
    }
}

#[tokio::test]
async fn the_model_stays_one_segment_and_can_be_restricted() {
    let server = Server::always(empty()).await;
    for service in Service::GROUNDED {
        let tool = service.tool_with(&server, |options| {
            options["allowed_models"] = json!(["first", "second"]);
            options["api_version"] = "v9".into();
        });
        let shown = &tool.input_schema()["properties"]["model"];
        assert_eq!(shown["enum"], json!(["first", "second"]));
        assert_eq!(shown["default"], "first");
        let with = |model: Value| service.call(&tool, json!({"query": "tea", "model": model}));
        for model in ["../files", "a?b", "a\n", ""] {
            let reply = with(model.into()).await;
            // An empty string for a parameter with a default is repaired to the default.
            assert_eq!(reply.0.is_error(), !model.is_empty(), "{model}");
        }
        with("a/b".into()).await.assert_invalid("model");
        with("third".into()).await.assert_invalid("model");

        with("second".into()).await.ok();
        assert!(server.last().target.starts_with("/v9/"));
        assert_has(server.last().target, "/second:generateContent");
        with(Value::Null).await.ok();
        assert_has(server.last().target, "/first:generateContent");
    }
}

#[tokio::test]
async fn the_operator_can_change_the_default_model() {
    let server = Server::always(empty()).await;
    for service in Service::GROUNDED {
        for allowed in [json!(null), json!(["other", "next", "gemini-3.8-flash"])] {
            let tool = service.tool_with(&server, |options| {
                options["default_model"] = "next".into();
                options["allowed_models"] = allowed;
            });
            let shown = &tool.input_schema()["properties"]["model"];
            assert_eq!(shown["default"], "next");
            for (asked, used) in [
                (None, "next"),
                (Some("gemini-3.8-flash"), "gemini-3.8-flash"),
                (Some("other"), "other"),
            ] {
                let arguments = json!({"query": "tea", "model": asked});
                service.call(&tool, arguments).await.ok();
                assert_has(server.last().target, &format!("/{used}:generateContent"));
            }
        }
    }
}

#[tokio::test]
async fn a_retired_model_names_the_option_to_change() {
    for service in Service::GROUNDED {
        let retired = error(404, "Publisher Model was not found.", json!([]));
        let (reply, requests) = service.given([retired]).await;
        assert_has(&reply.failure()["hint"], "`default_model`");
        assert_eq!(requests, 1);
    }
}

#[tokio::test]
async fn the_datastore_is_a_full_path_and_can_be_restricted() {
    let server = Server::always(empty()).await;
    let options = vertex_options(&server).access_token(KEY);
    let open = search::vertex_ai_search(options.clone()).unwrap();
    let restricted = search::vertex_ai_search(options.allowed_datastores([DATASTORE])).unwrap();
    for (tool, datastore, expected) in [
        (&open, " ", "datastore is required"),
        (&open, "manuals", "not a full resource path"),
        (&open, &format!("{DATASTORE}/x"), "not a full resource path"),
    ] {
        let reply = call(tool, json!({"query": "tea", "datastore": datastore})).await;
        assert_has(reply.error(), expected);
    }
    let other = json!({"query": "tea", "datastore": format!("{DATASTORE}2")});
    call(&restricted, other).await.assert_invalid("datastore");
    assert_eq!(server.connections(), 0);
    Vertex.search(&restricted).await.ok();
    let shown = &restricted.input_schema()["properties"]["datastore"];
    assert_eq!(shown["enum"], json!([DATASTORE]));
}

#[tokio::test]
async fn useless_options_are_refused_by_name() {
    let server = Server::always(empty()).await;
    let gemini = || gemini_options(&server);
    for (options, expected) in [
        (gemini().allowed_models([""; 0]), "`allowed_models`"),
        (gemini().allowed_models(["models/a"]), "`allowed_models`"),
        (gemini().default_model("models/a"), "`default_model`"),
        (
            gemini().default_model("a").allowed_models(["b"]),
            "`default_model` must be one of",
        ),
        (gemini().api_version(".."), "`api_version`"),
        (gemini().timeout_ms(0), "`timeout_ms`"),
    ] {
        assert_has(refusal(search::google_web_search(options)), expected);
    }
    let vertex = || vertex_options(&server).access_token(KEY);
    for (options, expected) in [
        (vertex().location("evil.test"), "`location`"),
        (vertex().project("a/b"), "`project`"),
        (vertex().allowed_datastores(["a"]), "`allowed_datastores`"),
        (vertex().credentials_file("a.json"), "together"),
    ] {
        assert_has(refusal(search::vertex_ai_search(options)), expected);
    }
}
