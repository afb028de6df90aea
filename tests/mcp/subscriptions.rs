//! The notices that a resource's subscribers get.

use serde_json::json;
use toolwright::mcp::Server;

use crate::resources::{echoing, serving};
use crate::wire::{PREVIOUS, Pipe, listen};

/// A client of each revision that follows `uris` and the list of resources.
async fn subscribers(server: &Server, uris: &[&str]) -> [Pipe; 2] {
    let mut current = Pipe::to(server);
    let mut previous = Pipe::to(server);
    let acknowledgement = current.ask(&listen(uris)).await;
    assert_eq!(
        acknowledgement["params"]["notifications"]["resourceSubscriptions"],
        json!(uris)
    );
    previous.initialize(PREVIOUS).await;
    for uri in uris {
        let response = previous.ask_in_session("resources/subscribe", json!({"uri": uri}));
        assert_eq!(response.await["result"], json!({}));
    }
    [current, previous]
}

#[tokio::test]
async fn subscribers_hear_of_their_own_resources_and_of_the_list() {
    let server = serving([echoing("x://{id}")]);
    let mut clients = subscribers(&server, &["x://caf%c3%a9", "x://b"]).await;
    server.notifier().resource_updated("x://other");
    server.notifier().resource_updated("x://café");
    for client in &mut clients {
        let notice = client.receive().await;
        assert_eq!(notice["method"], "notifications/resources/updated");
        assert_eq!(notice["params"]["uri"], "x://caf%c3%a9");
    }

    let ended = clients[1].ask_in_session("resources/unsubscribe", json!({"uri": "x://b"}));
    assert_eq!(ended.await["result"], json!({}));
    server.notifier().resource_updated("x://b");
    assert_eq!(clients[0].receive().await["params"]["uri"], "x://b");
    assert!(
        server
            .set_resources(["x://a", "x://a"].map(echoing))
            .is_err()
    );
    server.set_resources([echoing("x://a")]).unwrap();
    for client in &mut clients {
        assert_eq!(
            client.receive().await["method"],
            "notifications/resources/list_changed"
        );
    }
}

#[tokio::test]
async fn each_spelling_of_a_uri_is_told_of_its_change() {
    let server = serving([echoing("x://{id}{?a,b}")]);
    let spellings = ["x://1?a=p%2Fq&b=2", "x://1?b=2&a=p/q"];
    let mut clients = subscribers(&server, &spellings).await;
    server.notifier().resource_updated(spellings[0]);
    for client in &mut clients {
        for uri in spellings {
            assert_eq!(client.receive().await["params"]["uri"], uri);
        }
    }
}

#[tokio::test]
async fn a_listen_for_too_many_resources_gets_none() {
    let mut pipe = Pipe::to(&serving([echoing("x://{id}")]));
    let acknowledgement = pipe.ask(&listen(&vec!["x://a"; 10_001])).await;
    assert_eq!(
        acknowledgement["params"]["notifications"],
        json!({"resourcesListChanged": true})
    );
}

#[tokio::test]
async fn a_subscriber_that_falls_far_behind_misses_no_change() {
    let server = serving([echoing("x://{id}")]);
    let mut clients = subscribers(&server, &["x://mine"]).await;
    server.notifier().resource_updated("x://mine");
    for n in 0..5000 {
        server.notifier().resource_updated(format!("x://{n}"));
    }
    for client in &mut clients {
        assert_eq!(client.receive().await["params"]["uri"], "x://mine");
    }
}
