//! Keys from the environment, and Google's credential files.

use rcgen::{KeyPair, PKCS_RSA_SHA256};
use serde_json::{Value, json};
use toolwright::Tool;
use toolwright_prebuilt::search;

use super::Service::Vertex;
use super::{DATASTORE, empty, vertex_options};
use crate::server::{Answer, Server};
use crate::support::{Exit, File, KEY, assert_has, program};

fn token(token: &str) -> Answer {
    let body = json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600});
    Answer::json(200, body)
}

/// What `gcloud auth application-default login` writes.
fn login(tokens: &Server) -> Value {
    json!({
        "type": "authorized_user", "client_id": "client", "client_secret": "client-secret",
        "refresh_token": KEY, "quota_project_id": "payer", "token_uri": tokens.url("/token"),
    })
}

fn tool_with(file: &File, vertex: &Server) -> Tool {
    search::vertex_ai_search(vertex_options(vertex).credentials_file(file.path())).unwrap()
}

/// Calls a discovered tool on a machine whose metadata server has no token.
async fn discovered(tool: &str, server: &Server, variables: &[(&str, &str)]) -> Exit {
    let metadata = Server::always(Answer::status(404)).await;
    discovered_beside(&metadata, tool, server, variables).await
}

/// Calls a discovered tool, whose only settings are these variables and these local servers.
async fn discovered_beside(
    metadata: &Server,
    tool: &str,
    server: &Server,
    variables: &[(&str, &str)],
) -> Exit {
    let mut arguments = json!({"query": "tea"});
    if tool == "vertex_ai_search" {
        arguments["datastore"] = DATASTORE.into();
    }
    let url = server.url("");
    let base_urls = ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"].map(|name| (name, &*url));
    let host = metadata.address.to_string();
    let variables = [&base_urls, variables, &[("GCE_METADATA_HOST", &*host)]].concat();
    program(&["call", tool, &arguments.to_string()], &variables).await
}

#[tokio::test]
async fn missing_credentials_name_the_variable_to_set() {
    let server = Server::always(empty()).await;
    for (tool, variable) in [
        ("google_web_search", "GOOGLE_API_KEY or GEMINI_API_KEY"),
        ("vertex_ai_search", "GOOGLE_APPLICATION_CREDENTIALS"),
    ] {
        let exit = discovered(tool, &server, &[("GOOGLE_API_KEY", " ")]).await;
        assert_has(&exit.json(1)["error"], variable);
    }
    for (provider, variable) in [("brave", "BRAVE_API_KEY"), ("tavily", "TAVILY_API_KEY")] {
        let config = File::with(format!("[web_search]\nprovider = '{provider}'"));
        let exit = program(&["--config", config.path(), "list"], &[]).await;
        assert_eq!(exit.code, 2);
        assert_has(exit.stderr, variable);
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn keys_come_from_the_environment() {
    let server = Server::always(empty()).await;
    let both = [("GEMINI_API_KEY", "second"), ("GOOGLE_API_KEY", "first\n")];
    for (variables, expected) in [(&both[..], "first"), (&both[..1], "second")] {
        discovered("google_web_search", &server, variables)
            .await
            .json(0);
        assert_eq!(server.last().header("x-goog-api-key"), Some(expected));
    }
    let url = server.url("");
    let config = File::with(format!(
        "[web_search]\nprovider = 'brave'\nbase_url = '{url}'"
    ));
    let command = [
        "--config",
        config.path(),
        "call",
        "web_search",
        r#"{"query":"tea"}"#,
    ];
    program(&command, &[("BRAVE_API_KEY", KEY)]).await.json(0);
    assert_eq!(server.last().header("x-subscription-token"), Some(KEY));
}

#[tokio::test]
async fn default_credentials_come_from_the_variable_or_from_gclouds_folder() {
    let tokens = Server::always(token("fresh-token")).await;
    let vertex = Server::always(empty()).await;
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join(".config/gcloud");
    std::fs::create_dir_all(&path).unwrap();
    let path = path.join("application_default_credentials.json");
    std::fs::write(&path, login(&tokens).to_string()).unwrap();

    let in_home = [("HOME", home.path().to_str().unwrap())];
    let blank = [in_home[0], ("GOOGLE_APPLICATION_CREDENTIALS", "")];
    let moved = [("CLOUDSDK_CONFIG", path.parent().unwrap().to_str().unwrap())];
    let named = [
        ("GOOGLE_APPLICATION_CREDENTIALS", path.to_str().unwrap()),
        ("GOOGLE_CLOUD_PROJECT", "shop"),
        ("GOOGLE_CLOUD_LOCATION", "us-east4"),
        ("GOOGLE_CLOUD_QUOTA_PROJECT", "other"),
    ];
    for (variables, place, billed) in [
        (&in_home[..], "/projects/payer/locations/global/", "payer"),
        (&blank, "/projects/payer/locations/global/", "payer"),
        (&moved, "/projects/payer/locations/global/", "payer"),
        (&named, "/projects/shop/locations/us-east4/", "other"),
    ] {
        discovered("vertex_ai_search", &vertex, variables)
            .await
            .json(0);
        let seen = vertex.last();
        assert_has(&seen.target, place);
        assert_eq!(seen.header("authorization"), Some("Bearer fresh-token"));
        assert_eq!(seen.header("x-goog-user-project"), Some(billed));
    }

    let mut no_project = login(&tokens);
    no_project["quota_project_id"].take();
    std::fs::write(&path, no_project.to_string()).unwrap();
    let exit = discovered("vertex_ai_search", &vertex, &in_home).await;
    assert_has(&exit.json(1)["error"], "GOOGLE_CLOUD_PROJECT");
}

#[tokio::test]
async fn without_a_file_the_token_comes_from_the_metadata_server() {
    let metadata = Server::always(token("machine-token")).await;
    let vertex = Server::always(empty()).await;
    let project = [("GOOGLE_CLOUD_PROJECT", "shop")];
    let exit = discovered_beside(&metadata, "vertex_ai_search", &vertex, &project).await;
    exit.json(0);
    assert_has(metadata.last().target, "/service-accounts/default/token");
    assert_eq!(
        vertex.last().header("authorization"),
        Some("Bearer machine-token")
    );

    let silent = Server::always(Answer::silent()).await;
    let exit = discovered_beside(&silent, "vertex_ai_search", &vertex, &project).await;
    assert_has(&exit.json(1)["error"], "No Google credentials");
}

#[tokio::test]
async fn the_refusal_of_a_gcloud_login_is_not_quoted() {
    let tokens = Server::always(Answer::json(400, json!({"error": KEY}))).await;
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join(".config/gcloud");
    std::fs::create_dir_all(&folder).unwrap();
    let path = folder.join("application_default_credentials.json");
    std::fs::write(path, login(&tokens).to_string()).unwrap();
    let variables = [("HOME", home.path().to_str().unwrap())];
    let exit = discovered("vertex_ai_search", &tokens, &variables).await;
    assert_has(&exit.json(1)["hint"], "may have expired");
    assert_eq!(tokens.last().target, "/token");
    assert!(!exit.stdout.contains(KEY) && !exit.stderr.contains(KEY));
}

#[tokio::test]
async fn a_token_is_kept_until_it_is_refused() {
    let tokens = Server::in_turn([token("first-token"), token("second-token")]).await;
    let vertex = Server::in_turn([empty(), Answer::status(401), empty()]).await;
    let file = File::with(format!("\u{FEFF}{}", login(&tokens)));
    let tool = tool_with(&file, &vertex);
    for expected in ["first-token", "first-token", "second-token"] {
        Vertex.search(&tool).await;
        assert_has(vertex.last().header("authorization").unwrap(), expected);
    }
    assert_eq!(tokens.seen().len(), 2);
    assert_eq!(tokens.last().json()["refresh_token"], KEY);
}

#[tokio::test]
async fn an_expired_login_is_explained_and_a_new_one_is_picked_up() {
    let refusal = json!({"error": "invalid_grant", "error_description": KEY});
    let expired = Server::always(Answer::json(400, refusal)).await;
    let vertex = Server::always(empty()).await;
    let file = File::with(login(&expired).to_string());
    let tool = tool_with(&file, &vertex);
    let reply = Vertex.search(&tool).await;
    assert_eq!(reply.error(), "Could not get a Google access token");
    assert_has(&reply.failure()["detail"], "invalid_grant");
    assert!(!format!("{:?}", reply.0).contains(KEY));

    let renewed = Server::always(token("fresh-token")).await;
    file.write(login(&renewed).to_string());
    Vertex.search(&tool).await.ok();
}

#[tokio::test]
async fn the_deadline_covers_the_token() {
    let tokens = Server::always(Answer::silent()).await;
    let vertex = Server::always(empty()).await;
    let file = File::with(login(&tokens).to_string());
    let options = vertex_options(&vertex).credentials_file(file.path());
    let tool = search::vertex_ai_search(options.timeout_ms(300)).unwrap();
    assert_has(Vertex.search(&tool).await.error(), "timed out after 300 ms");
}

#[tokio::test]
async fn a_service_account_signs_its_own_token() {
    let vertex = Server::always(empty()).await;
    let key = KeyPair::generate_for(&PKCS_RSA_SHA256).unwrap();
    let account = json!({
        "type": "service_account", "project_id": "shop", "private_key_id": "1",
        "private_key": key.serialize_pem(), "client_email": "bot@shop.test",
        "token_uri": vertex.url("/token"),
    });
    let file = File::with(account.to_string());
    Vertex.search(&tool_with(&file, &vertex)).await.ok();
    let seen = vertex.last();
    let jwt = seen.header("authorization").unwrap();
    assert!(jwt.starts_with("Bearer eyJ") && jwt.split('.').count() == 3);
    assert_eq!(vertex.seen().len(), 1);
}

#[tokio::test]
async fn a_workload_identity_is_exchanged_for_a_token() {
    let exchanged = json!({
        "access_token": "federated-token", "token_type": "Bearer", "expires_in": 3600,
        "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
    });
    let tokens = Server::always(Answer::json(200, exchanged)).await;
    let vertex = Server::always(empty()).await;
    let subject = File::with("subject-token");
    let account = json!({
        "type": "external_account", "audience": "pool", "token_url": tokens.url("/exchange"),
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "credential_source": {"file": subject.path()},
    });
    let file = File::with(account.to_string());
    Vertex.search(&tool_with(&file, &vertex)).await.ok();
    assert_has(tokens.last().body, "subject_token=subject-token");
    assert_has(
        vertex.last().header("authorization").unwrap(),
        "federated-token",
    );
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_explained() {
    let vertex = Server::always(empty()).await;
    for (content, expected) in [
        ("", "not JSON"),
        ("[]", "`type`"),
        (r#"{"type": "other"}"#, "other"),
        (r#"{"type": "authorized_user"}"#, "client_id"),
    ] {
        let file = File::with(content);
        let error = Vertex.search(&tool_with(&file, &vertex)).await.error();
        assert_has(&error, "`credentials_file` cannot be used");
        assert_has(&error, expected);
    }
    let pasted = json!({"private_key": KEY}).to_string();
    let variables = [("GOOGLE_APPLICATION_CREDENTIALS", &*pasted)];
    let exit = discovered("vertex_ai_search", &vertex, &variables).await;
    assert_has(&exit.json(1)["error"], "GOOGLE_APPLICATION_CREDENTIALS");
    assert!(!exit.stdout.contains(KEY));
    assert_eq!(vertex.connections(), 0);
}
