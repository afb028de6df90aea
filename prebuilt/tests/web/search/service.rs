//! What all four services have in common.

use std::time::{Duration, Instant, SystemTime};

use serde_json::json;

use super::{Service, empty};
use crate::server::{Answer, Server, speed_up_time};
use crate::support::assert_has;

#[tokio::test]
async fn a_server_error_is_tried_four_times_at_most() {
    let busy = |status| Answer::status(status).header("retry-after", "0");
    for service in Service::ALL {
        let answers = [busy(500), busy(408), busy(529), empty()];
        let (found, requests) = service.given(answers).await;
        assert_eq!((found.0.is_error(), requests), (false, 4));

        let (reply, requests) = service.given([busy(503).body("<h1>Down</h1>")]).await;
        let expected = format!("{} search failed with status 503", service.name());
        assert_eq!((reply.error(), requests), (expected, 4));
        assert_eq!(reply.failure()["detail"], "<h1>Down</h1>");
    }
}

#[tokio::test]
async fn a_dropped_connection_or_a_cut_off_body_is_tried_four_times_at_most() {
    speed_up_time();
    for service in Service::ALL {
        for (broken, words) in Answer::broken() {
            let mut answers = [(); 6].map(|()| broken.clone());
            answers[5] = empty();
            let server = Server::in_turn(answers).await;
            let tool = service.tool_with(&server, |options| options["timeout_ms"] = 600_000.into());
            assert_has(service.search(&tool).await.error(), words);
            assert_eq!(server.seen().len(), 4);
            service.search(&tool).await.ok();
            assert_eq!(server.seen().len(), 6);
        }
    }
}

#[tokio::test]
async fn a_retry_waits_as_long_as_it_was_told_to() {
    let limited = Answer::status(429).header("retry-after", "1");
    let start = Instant::now();
    let (found, _) = Service::Tavily.given([limited, empty()]).await;
    assert!(!found.0.is_error() && start.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_wait_beyond_the_deadline_is_reported_instead() {
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    for service in Service::ALL {
        for hint in ["3600", &in_an_hour] {
            let limited = Answer::status(429).header("retry-after", hint);
            let (reply, requests) = service.given([limited]).await;
            let wait = reply.failure()["retry_after_seconds"].as_u64().unwrap();
            assert!(requests == 1 && (3000..=3600).contains(&wait));
        }
    }
}

#[tokio::test]
async fn a_nonsensical_wait_is_no_hint() {
    let limited = |hint| Answer::status(429).header("retry-after", hint);
    let answers = [limited("-1"), limited("1e300"), empty()];
    assert_eq!(Service::Tavily.given(answers).await.1, 3);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::always(empty()).await;
    for service in Service::ALL {
        let moved = Answer::redirect(307, &elsewhere.url("/"));
        assert_has(service.given([moved]).await.0.error(), "status 307");
    }
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn a_reply_that_is_not_the_services_is_an_error() {
    for service in Service::ALL {
        for (answer, expected) in [
            (Answer::html("<h1>Log in</h1>"), "Log in"),
            (Answer::text(b"\xFF\0"), "not a JSON object"),
            (Answer::text("[".repeat(10_000)), "not a JSON object"),
            (Answer::json(200, json!([])), "not a JSON object"),
            (Answer::text("").endless([b' '; 1 << 19]), "over 4194304"),
        ] {
            assert_has(service.given([answer]).await.0.failure(), expected);
        }
    }
}

#[tokio::test]
async fn a_service_that_stalls_or_drips_meets_the_deadline() {
    for (service, answer) in [
        (Service::Brave, Answer::silent()),
        (Service::Tavily, Answer::text("{").dripping()),
        (Service::Gemini, Answer::text("{").dripping()),
        (Service::Vertex, Answer::silent()),
    ] {
        let server = Server::always(answer).await;
        let tool = service.tool_with(&server, |options| options["timeout_ms"] = 300.into());
        let expected = format!("{} search timed out after 300 ms", service.name());
        assert_eq!(service.search(&tool).await.error(), expected);
    }
}

#[tokio::test]
async fn a_gateways_path_is_kept_and_its_connection_is_used_again() {
    for service in Service::ALL {
        let server = Server::https(|_| empty()).await;
        let tool = service.tool_with(&server, |options| {
            options["base_url"] = server.url("/gateway/").into();
            options["ca_file"] = json!(server.ca_file());
        });
        service.search(&tool).await.ok();
        service.search(&tool).await.ok();
        let path = server.last().target;
        assert!(path.starts_with("/gateway/") && !path.contains("//"));
        assert_eq!(server.connections(), 1);
    }
}

#[tokio::test]
async fn a_blank_query_is_not_sent() {
    let server = Server::always(empty()).await;
    for service in Service::ALL {
        let tool = service.tool(&server);
        let reply = service.call(&tool, json!({"query": " \n"})).await;
        assert_eq!(reply.error(), "query is required");
    }
    assert_eq!(server.connections(), 0);
}
