//! The program's `--allow-private-hosts` and `--config`, with `call` and `serve`.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::search::DATASTORE;
use crate::server::{Answer, Server};
use crate::support::{Exit, File, KEY, assert_has, program, program_with};

async fn call(options: &[&str], tool: &str, arguments: Value) -> Exit {
    let arguments = arguments.to_string();
    let command = [options, &["call", tool, &arguments]].concat();
    program(&command, &[("TOKEN", KEY)]).await
}

#[tokio::test]
async fn the_flag_opens_private_hosts_to_all_three_tools() {
    let server = Server::always(Answer::text("reached")).await;
    let config = File::with("[http_request]\nallowed_hosts = ['127.0.0.1']");
    let options = ["--allow-private-hosts", "--config", config.path()];
    let url = json!({"url": server.url("/")});
    for tool in ["fetch_url", "web_fetch", "http_request"] {
        call(&options[1..], tool, url.clone()).await.json(1);
    }
    assert_eq!(server.connections(), 0);
    for tool in ["fetch_url", "web_fetch", "http_request"] {
        assert_has(call(&options, tool, url.clone()).await.json(0), "reached");
    }
}

#[tokio::test]
async fn serve_offers_the_configured_tools_and_their_calls_share_a_connection() {
    let server = Server::always(Answer::text("reached")).await;
    let mut command = program_with(&["--allow-private-hosts", "serve"], &[]);
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();

    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let fetch = json!({"name": "web_fetch", "arguments": {"url": server.url("/")}});
    for mut message in [
        json!({"id": 1, "method": "initialize", "params": hello}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 2, "method": "tools/call", "params": fetch}),
        json!({"id": 3, "method": "tools/call", "params": fetch}),
    ] {
        message["jsonrpc"] = "2.0".into();
        let line = format!("{message}\n");
        input.write_all(line.as_bytes()).await.unwrap();
        if message.get("id").is_some() {
            let reply = lines.next_line().await.unwrap().unwrap();
            assert_eq!(reply.contains("reached"), message["id"] != 1, "{reply}");
        }
    }
    drop(input);
    assert!(child.wait().await.unwrap().success());
    assert_eq!((server.seen().len(), server.connections()), (2, 1));
}

#[tokio::test]
async fn a_file_sets_the_options_of_every_family() {
    let server = Server::new(|seen| match &*seen.target {
        "/page" => Answer::html("<h1>Tea</h1>"),
        _ => Answer::json(200, json!({})),
    })
    .await;
    let address = server.address;
    let base_url = server.url("");
    let text = format!(
        r#"
        current_time.timezone = "Asia/Tokyo"
        csv_parse.max_rows = 1
        text_extract.max_matches = 1
        html_to_markdown.max_input_bytes = 3

        [fetch_url]
        allow_private_hosts = true
        max_response_bytes = 6

        [web_fetch]
        allowed_addresses = ["{address}"]
        extract = "markdown"

        [http_request]
        allowed_hosts = ["{base_url}"]
        allowed_addresses = ["127.0.0.1"]
        allowed_methods = ["PUT"]
        default_headers = {{ x-team = "tea", authorization = {{ env = "TOKEN", prefix = "Bearer " }} }}

        [web_search]
        provider = "tavily"
        api_key = {{ env = "TOKEN" }}
        base_url = "{base_url}"

        [google_web_search]
        api_key = {{ env = "TOKEN" }}
        base_url = "{base_url}"

        [vertex_ai_search]
        access_token = {{ env = "TOKEN" }}
        project = "shop"
        base_url = "{base_url}"
        "#
    );
    // As an editor on Windows saves it.
    let config = File::with(format!("\u{FEFF}{}", text.replace('\n', "\r\n")));
    let options = ["--config", config.path()];
    let url = server.url("/page");
    #[rustfmt::skip]
    let calls = [
        ("current_time", json!({}), "Asia/Tokyo"),
        ("csv_parse", json!({"csv": "a\n1\n2"}), r#""truncated":true"#),
        ("text_extract", json!({"text": "aa", "pattern": "a", "flags": "g"}), r#""truncated":true"#),
        ("html_to_markdown", json!({"html": "<p>a"}), "3-byte cap"),
        ("fetch_url", json!({"url": url}), r#""content":"Te""#),
        ("web_fetch", json!({"url": url}), "# Tea"),
    ];
    for (tool, arguments, expected) in calls {
        assert_has(call(&options, tool, arguments).await.stdout, expected);
    }
    let bearer = format!("Bearer {KEY}");
    #[rustfmt::skip]
    let calls = [
        ("http_request", json!({"url": url, "method": "PUT"}), "authorization", &*bearer),
        ("web_search", json!({"query": "a"}), "authorization", &bearer),
        ("google_web_search", json!({"query": "a"}), "x-goog-api-key", KEY),
        ("vertex_ai_search", json!({"query": "a", "datastore": DATASTORE}), "authorization", &bearer),
    ];
    for (tool, arguments, header, expected) in calls {
        call(&options, tool, arguments).await.json(0);
        assert_eq!(server.last().header(header), Some(expected), "{tool}");
    }
}

#[tokio::test]
async fn one_list_of_hosts_covers_every_tool_that_fetches() {
    let listed = Server::always(Answer::text("reached")).await;
    let other = Server::always(Answer::text("reached")).await;
    let host = listed.address;
    let config = File::with(format!(
        "[fetching]\nallowed_hosts = ['{host}']\n[http_request]\nallowed_hosts = ['{host}']"
    ));
    let options = ["--allow-private-hosts", "--config", config.path()];
    for tool in ["fetch_url", "web_fetch", "http_request"] {
        let exit = call(&options, tool, json!({"url": listed.url("/")})).await;
        assert_has(exit.json(0), "reached");
        assert_eq!(exit.stderr, "");
        let exit = call(&options, tool, json!({"url": other.url("/")})).await;
        assert_has(&exit.json(1)["error"], "allowed hosts");
    }
    assert_eq!(other.connections(), 0);
    let command = [
        &options[..],
        &["--allow-code", "--no-sandbox", "schema", "browser_action"],
    ];
    assert_has(
        program(&command.concat(), &[]).await.stdout,
        &host.to_string(),
    );
}

#[tokio::test]
async fn a_tools_own_list_may_only_narrow_the_shared_one() {
    for (shared, own, code) in [
        ("a.test", "https://A.test:8443", 0),
        ("https://a.test", "https://a.test", 0),
        ("https://a.test", "a.test", 2),
        ("a.test", "b.test", 2),
    ] {
        let config = File::with(format!(
            "fetching.allowed_hosts = ['{shared}']\nweb_fetch.allowed_hosts = ['{own}']"
        ));
        let exit = program(&["--config", config.path(), "list"], &[]).await;
        assert_eq!(exit.code, code, "{own}: {}", exit.stderr);
        assert_eq!(exit.stderr.contains("[fetching] does not allow"), code == 2);
    }
}

#[tokio::test]
async fn a_list_of_hosts_that_cannot_bind_a_remote_browser_is_warned_of() {
    let worker = Server::always(Answer::text("")).await;
    let sandbox = format!(
        "[sandbox]\nurl = '{}'\ntoken_env = 'TOKEN'",
        worker.url("/mcp")
    );
    let warning = "allowed_hosts under [fetching] does not bind the browser of a remote sandbox";
    let list = "fetching.allowed_hosts = ['a.test']";
    for (text, flags, is_warned) in [
        (format!("{list}\n{sandbox}"), &[][..], true),
        (
            format!("{list}\n{sandbox}"),
            &["--without", "browser_action"],
            false,
        ),
        (list.to_owned(), &[], false),
        (sandbox.clone(), &[], false),
    ] {
        let config = File::with(text);
        let command = [flags, &["--allow-code", "--config", config.path(), "list"]].concat();
        let exit = program(&command, &[("TOKEN", KEY)]).await;
        assert_eq!(exit.code, 0, "{}", exit.stderr);
        assert_eq!(exit.stderr.contains(warning), is_warned, "{}", exit.stderr);
    }
}

#[tokio::test]
async fn a_table_that_does_less_than_it_seems_to_is_warned_of() {
    let limited = "[web_fetch]\nallowed_hosts = ['a.test']";
    #[rustfmt::skip]
    let cases: [(&str, &[&str], &str); 5] = [
        (limited, &[], "fetch_url can reach any public host"),
        (limited, &["--without", "fetch_url"], ""),
        ("[terminal_execute]", &[], "[terminal_execute] has no effect without --allow-code"),
        ("[terminal_execute]", &["--allow-code", "--no-sandbox"], ""),
        ("", &["--allow-private-hosts"], ""),
    ];
    for (text, flags, warning) in cases {
        let config = File::with(text);
        let exit = program(&[flags, &["--config", config.path(), "list"]].concat(), &[]).await;
        assert_eq!(
            (exit.code, exit.stderr.is_empty()),
            (0, warning.is_empty()),
            "{}",
            exit.stderr
        );
        assert_has(exit.stderr, warning);
    }
}

#[tokio::test]
async fn tools_are_picked_and_dropped_by_name() {
    let flags = [
        "--only",
        "stats,fetch_url",
        "--only",
        "file_read",
        "--without",
        "fetch_url",
    ];
    let listed = program(&[&flags[..], &["list", "--json"]].concat(), &[])
        .await
        .json(0);
    let names = Vec::from_iter(listed.as_array().unwrap().iter().map(|tool| &tool["name"]));
    assert_eq!(names, ["file_read", "stats"]);

    let values = json!({"values": [1]});
    call(&[], "stats", values.clone()).await.json(0);
    assert_ne!(call(&["--without", "stats"], "stats", values).await.code, 0);
    let misspelt = program(&["--without", "fetch_ur", "list"], &[]).await;
    assert_eq!(misspelt.code, 2);
    assert_has(
        misspelt.stderr,
        "--without: there is no tool named fetch_ur",
    );
}

#[tokio::test]
async fn a_larger_cap_on_bodies_gives_whole_results() {
    let server = Server::always(Answer::text("a".repeat(3_000_000))).await;
    let config = File::with("[web_fetch]\nmax_response_bytes = 4000000");
    let options = ["--allow-private-hosts", "--config", config.path()];
    let exit = call(&options, "web_fetch", json!({"url": server.url("/")})).await;
    assert_eq!(exit.json(0)["body"].as_str().unwrap().len(), 3_000_000);
}

#[tokio::test]
async fn a_mistake_in_the_file_is_placed_and_explained_without_quoting_a_secret() {
    let utf16 = b"\xFF\xFE[\0a\0]\0".to_vec();
    #[rustfmt::skip]
    let mistakes = [
        ("\n[web_fech]".into(), "line 2: unknown field `web_fech`, expected one of"),
        ("[web_fetch]\ntimeoutMs = 1".into(), "line 2: unknown field `timeoutMs`, expected one of"),
        ("[web_fetch]\nextract = 'html'".into(), "`raw`, `markdown`, `text`"),
        ("[csv_parse]\nmax_rows = 0".into(), "[csv_parse]: option `max_rows` must be at least 1"),
        ("[http_request]".into(), "[http_request]: option `allowed_hosts`"),
        ("[fetching]\nallowed_hosts = ['*.test']".into(), "[fetching]: option `allowed_hosts`"),
        ("[fetching]\nallowed_hosts = ['a.test']\n[http_request]".into(), "[http_request]: option `allowed_hosts`"),
        ("[http_request]\n[http_request]".into(), "line 2: `http_request` may be given only once; for several APIs"),
        ("[[http_request]]\n[[http_request]]".into(), "`http_request` may be given only once; for several APIs"),
        ("csv_parse = [1, 2]".into(), "write [csv_parse], not a list"),
        (format!("[web_search]\napi_key = '{KEY}'\napi_key = '{KEY}'").into(), "line 3: `api_key` may be given only once"),
        ("[web_search]".into(), "missing field `provider`"),
        ("[google_web_search]\napi_key = { env = 'UNSET' }".into(), "variable UNSET"),
        (format!("[google_web_search]\napi_key = '{KEY}").into_bytes(), "line 2"),
        (format!("[google_web_search]\napi_key = ['{KEY}']").into(), "expected a string"),
        (format!("[http_request]\ndefault_headers = '{KEY}'").into(), "expected a table"),
        (utf16, "UTF-8"),
    ];
    for (text, expected) in mistakes {
        let config = File::with(text);
        let exit = program(&["--config", config.path(), "list"], &[]).await;
        assert_eq!((exit.code, &*exit.stdout), (2, ""), "{expected}");
        assert_has(&exit.stderr, config.path());
        assert_has(&exit.stderr, expected);
        assert!(!exit.stderr.contains(KEY), "{}", exit.stderr);
    }
    let exit = program(&["--config", "missing.toml", "list"], &[]).await;
    assert_eq!(exit.code, 2);
    assert_has(exit.stderr, "missing.toml");
}
