//! A page reaches only what the guard allows. What it must not reach is a server of the test's.

use std::future::ready;
use std::io;
use std::net::UdpSocket;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{browser, showing, site};
use crate::server::{Answer, Server};
use crate::support::assert_has;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn no_kind_of_request_reaches_a_private_address() {
    let private = site("private").await;
    let url = private.url("/");
    let address = private.address;
    let (browser, _server, view) = showing(&format!(
        "<link rel=preconnect href={url}><link rel=prefetch href={url}><img src={url}>\
         <iframe src={url}></iframe><script src={url}></script><a href={url}>Inside</a>"
    ))
    .await;
    assert_has(&view["notes"], "is blocked (SSRF guard)");

    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let attempts = format!(
        "const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{}'}},
             {{urls: 'turn:{address}?transport=tcp', username: 'u', credential: 'c'}}]}});
         peer.createDataChannel('');
         await peer.setLocalDescription();
         navigator.sendBeacon('{url}');
         const inWorker = `fetch('{url}', {{mode: 'no-cors'}}).catch(() => postMessage(0))`;
         await Promise.all([
             fetch('{url}', {{mode: 'no-cors'}}).catch(() => 'fetch'),
             new Promise(r => new WebSocket('ws://{address}').onerror = () => r('socket')),
             new Promise(r => new Worker(URL.createObjectURL(new Blob([inWorker]))).onmessage = () => r('worker')),
             new Promise(r => setTimeout(r, 1000, 'peer')),
         ])",
        udp.local_addr().unwrap()
    );
    assert_eq!(
        browser.js(&attempts).await,
        json!(["fetch", "socket", "worker", "peer"])
    );
    udp.set_nonblocking(true).unwrap();
    assert!(udp.recv(&mut [0; 100]).is_err());

    assert_has(
        &browser.click(&view, "Inside").await["notes"],
        "is blocked (SSRF guard)",
    );
    for host in [
        "127.0.0.1",
        "localhost",
        "0x7f.1",
        "inside.test",
        "[::ffff:127.0.0.1]",
    ] {
        let error = browser
            .refuses("goto", "url", private.url_on(host, "/"))
            .await;
        assert_has(error, "is blocked (SSRF guard)");
    }
    assert_eq!(private.connections(), 0);

    let file = browser.root().join("own.html");
    std::fs::write(&file, "<title>file</title>").unwrap();
    browser.act("goto", "url", "about:blank").await;
    let code = format!("location = 'file://{}'", file.display());
    assert_eq!(
        browser.act("execute_js", "js_code", code).await["title"],
        ""
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn redirects_hosts_and_certificates_are_checked() {
    let private = site("private").await;
    let inside = private.url_on("site.test", "/");
    let server = Server::new(move |seen| match &*seen.target {
        "/inside" => Answer::redirect(302, &inside),
        "/away" => Answer::redirect(302, "http://other.test/"),
        _ => Answer::html("<title>Home</title>"),
    })
    .await;
    let secure = Server::https(|_| Answer::html("secret")).await;
    let browser = browser(|options| {
        options
            .allowed_hosts(["site.test"])
            .allowed_addresses([server.address, secure.address])
    });
    let failure = browser
        .failure(json!({"action": "launch", "url": server.url_on("site.test", "/inside")}))
        .await;
    assert_eq!(
        failure["error"],
        "Host \"site.test\" is blocked (SSRF guard)"
    );
    assert_has(&failure["message"], "is launched");
    assert_eq!(private.connections(), 0);
    assert_eq!(
        browser
            .refuses("goto", "url", server.url_on("site.test", "/away"))
            .await,
        "Host \"other.test\" is not in this tool's allowed hosts"
    );
    assert_has(
        browser
            .refuses("goto", "url", secure.url_on("site.test", "/"))
            .await,
        "ERR_CERT_AUTHORITY_INVALID",
    );
    for (action, parameter) in [
        ("click", "coordinate"),
        ("type", "text"),
        ("execute_js", "js_code"),
    ] {
        assert_has(
            browser.refuses(action, parameter, "1,1").await,
            "takes no input",
        );
    }
    assert!(secure.seen().is_empty());
    assert_eq!(
        browser
            .act("goto", "url", server.url_on("site.test", "/"))
            .await["title"],
        "Home"
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn private_hosts_can_be_allowed_and_chromium_asks_for_nothing_itself() {
    let server =
        site("<title>Home</title><form><input name=email><input type=password></form>").await;
    let asked = Arc::new(Mutex::new(Vec::new()));
    let record = asked.clone();
    let browser = browser(|options| {
        options.allow_private_hosts(true).resolver(move |name| {
            record.lock().unwrap().push(name);
            ready(Err(io::ErrorKind::NotFound.into()))
        })
    });
    assert_eq!(
        browser.act("launch", "url", server.url("/")).await["title"],
        "Home"
    );
    browser.act("press_key", "key", "Tab").await;
    browser.act("type", "text", "speling ").await;
    browser.act("wait", "duration", 3).await;
    assert_eq!(*asked.lock().unwrap(), [""; 0]);
    assert_has(
        browser.refuses("goto", "url", "http://nowhere.test").await,
        "could not be resolved",
    );
}
