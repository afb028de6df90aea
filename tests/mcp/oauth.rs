//! The server as an OAuth resource server, against a real issuer.

use std::process::Stdio;
use std::time::SystemTime;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpListener;
use tokio::process::{Child, ChildStdout};
use toolwright::mcp::{Access, Claims, ErrorKind, OAuth, Prompt, Server};
use toolwright::{Filter, State, ToolContext, tool};

use crate::mounted::{Log, desk, last_message};
use crate::process::{program, spawn};
use crate::resources::echoing;
use crate::sdk_users::{assert_succeeds, node};
use crate::wire::{CURRENT, PREVIOUS, call, post, read, render, text};

/// Say what the token says.
#[tool(tags = ["staff"], register = false)]
async fn bearer(claims: State<Claims>, ctx: &ToolContext) -> String {
    format!(
        "{} with {:?}",
        ctx.user_id().unwrap(),
        Vec::from_iter(claims.scopes())
    )
}

fn http() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap()
}

struct Issuer {
    url: String,
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Issuer {
    async fn start() -> Self {
        let mut command = node("issuer.mjs");
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut issuer = Self {
            url: String::new(),
            process,
            output,
        };
        issuer.wait_until_ready().await;
        issuer
    }

    async fn wait_until_ready(&mut self) {
        loop {
            let line = self.output.next_line().await.unwrap().unwrap();
            if let Some(url) = line.strip_prefix("ready ") {
                return url.clone_into(&mut self.url);
            }
        }
    }

    async fn rotate(&mut self, how: &str) {
        let input = self.process.stdin.as_mut().unwrap();
        input
            .write_all(format!("{how}\n").as_bytes())
            .await
            .unwrap();
        self.wait_until_ready().await;
    }

    async fn token(&self, client: &str, resource: &str, scope: &str) -> String {
        let request = http().post(format!("{}/token", self.url));
        let request = request
            .basic_auth(client, Some(format!("secret-of-{client}")))
            .header("content-type", "application/x-www-form-urlencoded")
            .body(format!(
                "grant_type=client_credentials&resource={resource}&scope={scope}"
            ));
        let granted: Value = request.send().await.unwrap().json().await.unwrap();
        granted["access_token"]
            .as_str()
            .unwrap_or_else(|| panic!("{granted}"))
            .to_owned()
    }

    /// A rightly signed token, with some claims changed. `null` leaves one out.
    async fn forged(&self, resource: &str, changes: Value) -> String {
        let mut claims = json!({"iss": self.url, "aud": resource, "sub": "a", "scope": "send", "exp": now() + 600});
        let all = claims.as_object_mut().unwrap();
        all.extend(changes.as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        let signed = http()
            .post(format!("{}/sign", self.url))
            .json(&claims)
            .send()
            .await;
        signed.unwrap().text().await.unwrap()
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

struct Resource {
    url: String,
    log: State<Log>,
}

impl Resource {
    async fn start(issuer: &str, adjust: impl FnOnce(Server) -> Server) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/api/tools", socket.local_addr().unwrap());
        let oauth = OAuth::new(issuer, &url)
            .unwrap()
            .with_implied_scopes("all", ["send"]);
        let metadata_path = oauth.metadata_path().to_owned();
        let mut tools = desk();
        let ctx = ToolContext::new().with_state(Log::default());
        tools.register(bearer_tool()).unwrap();
        let log = ctx.state().unwrap();
        let service = adjust(Server::new(tools).with_context(ctx).with_oauth(oauth)).into_service();
        let app = axum::Router::new().route_service(&metadata_path, service.clone());
        tokio::spawn(axum::serve(socket, app.nest_service("/api/tools", service)).into_future());
        Self { url, log }
    }

    async fn call(&self, tool: &str, token: &str) -> reqwest::Response {
        let request = post(&self.url, &call(1, tool, json!({}))).bearer_auth(token);
        request.send().await.unwrap()
    }

    fn challenge(&self, first: &str) -> String {
        let metadata = self
            .url
            .replace("/api", "/.well-known/oauth-protected-resource/api");
        format!(r#"Bearer {first}resource_metadata="{metadata}""#)
    }
}

#[tokio::test]
#[ignore = "needs Node.js with an issuer and the MCP client"]
async fn the_official_client_finds_the_issuer_and_gets_the_scopes_that_it_needs() {
    let issuer = Issuer::start().await;
    for revision in [CURRENT, PREVIOUS] {
        let resource = Resource::start(&issuer.url, |server| server).await;
        assert_succeeds(node("sdk_oauth.mjs"), revision, &resource.url).await;
        assert_eq!(resource.log.take(), ["sent to "]);
    }
}

#[tokio::test]
#[ignore = "needs Node.js with an issuer"]
async fn each_bad_token_gets_its_challenge_and_runs_nothing() {
    let (issuer, stranger) = tokio::join!(Issuer::start(), Issuer::start());
    let resource = Resource::start(&issuer.url, |server| server).await;
    let url = &resource.url;
    let good = issuer.token("a", url, "send").await;

    let in_query = format!("{url}?access_token={good}");
    let missing = post(&in_query, &call(1, "send_mail", json!({})))
        .send()
        .await
        .unwrap();
    assert_eq!(missing.status(), 401);
    assert_eq!(
        missing.headers()["www-authenticate"],
        resource.challenge("")
    );

    let parts: Vec<_> = good.split('.').collect();
    let with_header =
        |header: &str, signature| [&URL_SAFE_NO_PAD.encode(header), parts[1], signature].join(".");
    let other = issuer.token("b", url, "send").await;
    let forged = async |changes| issuer.forged(url, changes).await;
    for (token, reason) in [
        (forged(json!({"exp": now() - 2})).await, "has expired"),
        (forged(json!({"exp": null})).await, "lacks one of"),
        (forged(json!({"nbf": now() + 300})).await, "not valid yet"),
        (forged(json!({"iss": stranger.url})).await, "another issuer"),
        (forged(json!({"aud": null})).await, "lacks one of"),
        (
            forged(json!({"aud": [format!("{url}/more")]})).await,
            "another audience",
        ),
        (forged(json!({"sub": ""})).await, "names no user"),
        (forged(json!({"cnf": {"jkt": "x"}})).await, "bound to a key"),
        (
            issuer
                .token("a", "https://other.example.com/mcp", "send")
                .await,
            "another audience",
        ),
        (with_header(r#"{"alg":"none"}"#, ""), "public-key signature"),
        (
            with_header(r#"{"alg":"HS256"}"#, parts[2]),
            "public-key signature",
        ),
        (with_header(r#"{"alg":"RS256"}"#, ""), "not signed by"),
        (
            [parts[0], other.split('.').nth(1).unwrap(), parts[2]].join("."),
            "not signed by",
        ),
        (
            stranger.forged(url, json!({"iss": issuer.url})).await,
            "not signed by",
        ),
        ("opaque".to_owned(), "is not a JWT"),
    ] {
        let response = resource.call("send_mail", &token).await;
        assert_eq!(response.status(), 401, "{reason}");
        assert_eq!(
            response.headers()["www-authenticate"],
            resource.challenge(r#"error="invalid_token", "#)
        );
        let body = response.text().await.unwrap();
        assert!(
            body.contains(reason) && !body.contains(&token),
            "{reason}: {body}"
        );
    }

    let narrow = resource
        .call("send_mail", &issuer.token("a", url, "").await)
        .await;
    assert_eq!(narrow.status(), 403);
    let challenge = resource.challenge(r#"error="insufficient_scope", scope="send", "#);
    assert_eq!(narrow.headers()["www-authenticate"], challenge);
    assert_eq!(resource.log.take(), [""; 0]);

    for token in [
        good.clone(),
        issuer.token("a", url, "all").await,
        forged(json!({"scope": null, "scp": ["x", "send"], "nbf": now() + 5})).await,
        forged(json!({"aud": ["x", url.replace("http", "HTTP") + "/"]})).await,
    ] {
        assert_eq!(
            text(&last_message(resource.call("send_mail", &token).await).await),
            "sent"
        );
    }
}

#[tokio::test]
#[ignore = "needs Node.js with an issuer"]
async fn a_resource_and_a_prompt_need_their_scopes() {
    let issuer = Issuer::start().await;
    let outbox = echoing("mail://outbox").with_capabilities(["send"]);
    let draft = Prompt::from_schema("draft", "", json!({}), |_, _| async { Ok("Write.") });
    let draft = draft.unwrap().with_capabilities(["send"]);
    let offer = |server: Server| server.with_resources([outbox]).with_prompts([draft]);
    let resource = Resource::start(&issuer.url, offer).await;
    for request in [read("mail://outbox"), render("draft", json!({}))] {
        let send = async |scope: &str| {
            let token = issuer.forged(&resource.url, json!({"scope": scope})).await;
            post(&resource.url, &request)
                .bearer_auth(token)
                .send()
                .await
                .unwrap()
        };
        let refused = send("other").await;
        assert_eq!(refused.status(), 403);
        assert!(
            refused.headers()["www-authenticate"]
                .to_str()
                .unwrap()
                .contains("send")
        );
        assert!(last_message(send("send").await).await["result"].is_object());
    }
}

#[tokio::test]
#[ignore = "needs Node.js with an issuer"]
async fn a_tool_is_found_without_its_scopes_and_call_tool_asks_for_them() {
    let issuer = Issuer::start().await;
    let searching = |server: Server| {
        server
            .set_registry(desk().with_tool_search(Filter::names(["whoami"])))
            .unwrap();
        server
    };
    let resource = Resource::start(&issuer.url, searching).await;
    let send = async |scope: &str, request: Value| {
        let token = issuer.forged(&resource.url, json!({"scope": scope})).await;
        post(&resource.url, &request)
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
    };
    let found = send("other", call(1, "search_tools", json!({"query": "send"}))).await;
    assert!(text(&last_message(found).await).contains("send_mail"));
    let envelope = call(1, "call_tool", json!({"name": "send_mail"}));
    assert_eq!(send("other", envelope.clone()).await.status(), 403);
    assert_eq!(
        text(&last_message(send("send", envelope).await).await),
        "sent"
    );
    assert_eq!(resource.log.take(), ["sent to "]);
}

#[tokio::test]
#[ignore = "needs Node.js with an issuer"]
async fn keys_are_followed_as_they_rotate_and_outlast_the_issuer() {
    let mut issuer = Issuer::start().await;
    let resource = Resource::start(&issuer.url, |server| server).await;
    let status = async |token: &str| resource.call("bearer", token).await.status();
    let first = issuer.token("a", &resource.url, "").await;
    assert_eq!(status(&first).await, 200);
    issuer.rotate("add").await;
    assert_eq!(
        status(&issuer.token("a", &resource.url, "").await).await,
        200
    );
    assert_eq!(status(&first).await, 200);
    issuer.rotate("replace").await;
    let last = issuer.token("a", &resource.url, "").await;
    assert_eq!(status(&last).await, 200);
    assert_eq!(status(&first).await, 401);

    // A listener that hangs up stands in for an issuer that is down.
    let down = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let unready = Resource::start(
        &format!("http://{}", down.local_addr().unwrap()),
        |server| server,
    )
    .await;
    tokio::spawn(async move { while down.accept().await.is_ok() {} });
    assert_eq!(unready.call("bearer", &last).await.status(), 503);
    issuer.process.kill().await.unwrap();
    assert_eq!(status(&last).await, 200);
}

#[tokio::test]
#[ignore = "needs Node.js with an issuer"]
async fn access_gets_the_claims_and_not_the_token_and_a_hidden_tool_asks_for_no_scope() {
    let issuer = Issuer::start().await;
    let resource = Resource::start(&issuer.url, |server| {
        server.with_access(|request| async move {
            assert!(!request.headers.contains_key("authorization"));
            let claims = request.extensions.get::<Claims>().unwrap();
            let access = Access::user(format!("client {}", claims.subject()));
            Ok(access.with_filter(!Filter::names(["send_mail"])))
        })
    })
    .await;
    let token = issuer.token("b", &resource.url, "").await;
    assert_eq!(
        text(&last_message(resource.call("bearer", &token).await).await),
        "client b with []"
    );
    assert_eq!(
        last_message(resource.call("send_mail", &token).await).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
#[ignore = "needs Node.js with an issuer"]
async fn the_program_has_flags_for_it() {
    const PUBLIC: &str = "https://tools.example.com/mcp";
    let issuer = Issuer::start().await;
    let flags = format!(
        "--oauth-issuer {} --oauth-resource {PUBLIC} --oauth-audience api --oauth-scope read",
        issuer.url
    );
    let mut child = spawn(program(&format!("serve --http 0 {flags}")));
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let announcement = log.next_line().await.unwrap().unwrap();
    let url = announcement.strip_prefix("serving MCP at ").unwrap();

    let metadata = http().get(url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp"));
    assert_eq!(
        metadata
            .send()
            .await
            .unwrap()
            .json::<Value>()
            .await
            .unwrap(),
        json!({
            "resource": PUBLIC, "authorization_servers": [issuer.url],
            "bearer_methods_supported": ["header"], "scopes_supported": ["read"],
        })
    );
    for (audience, scope, status) in [
        ("api", "write", 200),
        ("api", "read", 403),
        (PUBLIC, "write", 401),
    ] {
        let token = issuer.forged(audience, json!({"scope": scope})).await;
        let request = post(url, &call(1, "write", json!({}))).bearer_auth(token);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

/// An `OAuth` is only a description: nothing here is fetched.
#[test]
fn tokens_and_keys_must_not_travel_in_the_clear() {
    for (issuer, resource) in [
        ("http://login.example.com", "https://a.example.com/mcp"),
        ("https://login.example.com", "http://a.example.com/mcp"),
        (
            "https://login.example.com",
            "https://a.example.com/mcp#part",
        ),
        ("login.example.com", "https://a.example.com/mcp"),
    ] {
        assert_eq!(
            OAuth::new(issuer, resource).unwrap_err().kind(),
            ErrorKind::Settings
        );
    }
}
