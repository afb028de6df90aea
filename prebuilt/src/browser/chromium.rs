//! Starts Chromium, with its DevTools pipe on the socket of a [`Process`].

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;
use toolwright::{ToolContext, ToolError};

use super::events::BrowserState;
use super::link::{CommandError, Link};
use super::proxy::Proxy;
use super::{BrowserOptions, VIEWPORT};
use crate::support::process::{Deadline, Environment, Process, Program, START_TIMEOUT, is_root};
use crate::web::GuardedClient;

const NAMES: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// Chromium reads commands from descriptor 3 and answers on 4.
const ON_THE_SOCKET: &str = r#"exec "$@" 3<&0 4<&0 </dev/null"#;

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-back-forward-cache",
    "--disable-smooth-scrolling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--hide-scrollbars",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    // Prevent any way around the proxy: for loopback addresses, by a DNS lookup, or over UDP.
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // Turn off Chromium's own background requests.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-sync",
    "--disable-features=AutofillServerCommunication,HttpsUpgrades,MediaRouter,\
     NetworkTimeServiceQuerying,OptimizationHints,Translate",
    // These have no switch, so they get a port to which Chromium refuses to connect.
    "--component-updater=url-source=https://nowhere.invalid:1",
    "--gaia-url=https://nowhere.invalid:1",
    "--gcm-checkin-url=https://nowhere.invalid:1",
];

/// Without these, Chromium fetches a dictionary when a field is first focused.
const PREFERENCES: &str = r#"{"browser": {"enable_spellchecking": false},
    "spellcheck": {"dictionaries": [], "dictionary": ""}}"#;

pub(super) struct Chromium {
    pub(super) process: Process<BrowserState>,
    pub(super) proxy: Proxy,
    pub(super) profile: TempDir,
}

impl Chromium {
    pub(super) fn start(
        options: &BrowserOptions,
        guard: &GuardedClient,
        ctx: &ToolContext,
    ) -> Result<Self, ToolError> {
        let environment = Environment::default();
        let executable = environment.find(options.executable.as_deref(), &NAMES)?;
        let failed = |error| ToolError::new(format!("Cannot prepare the browser: {error}"));
        let profile = TempDir::with_prefix("toolwright-").map_err(failed)?;
        let settings = profile.path().join("profile/Default");
        fs::create_dir_all(&settings).map_err(failed)?;
        fs::write(settings.join("Preferences"), PREFERENCES).map_err(failed)?;
        let proxy = Proxy::start(guard.clone()).map_err(failed)?;

        let mut arguments = Vec::from(["-c", ON_THE_SOCKET, "sh"].map(OsString::from));
        arguments.push(executable.into());
        arguments.extend(FLAGS.iter().map(OsString::from));
        arguments.push(format!("--proxy-server=socks5://{}", proxy.address).into());
        arguments.push(format!("--window-size={},{}", VIEWPORT.width, VIEWPORT.height).into());
        let directory = profile.path().to_string_lossy();
        arguments.push(format!("--user-data-dir={directory}/profile").into());
        // Chromium's own sandbox refuses to start as root.
        if is_root() {
            arguments.push("--no-sandbox".into());
        }
        let inside =
            ["TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"].map(|name| (name, &*directory));
        let program = Program {
            path: Path::new("/bin/sh").to_owned(),
            arguments,
            directory: profile.path(),
            environment: environment.variables(&inside),
            memory_limit_bytes: options.memory_limit_bytes,
            terminal: None,
            scratch: Some(profile.path()),
        };

        let chromium = Self {
            process: Process::start(&program, BrowserState::default())?,
            proxy,
            profile,
        };
        let link = Link::new(&chromium, Deadline::after(START_TIMEOUT).or_cancelled(ctx));
        if set_up(&link).is_err() {
            let stderr = chromium.process.with(|state| state.stderr());
            return Err(ToolError::new("The browser did not start").with("stderr", stderr));
        }
        Ok(chromium)
    }
}

fn set_up(link: &Link<'_>) -> Result<(), CommandError> {
    link.send(
        "Browser.setDownloadBehavior",
        json!({"behavior": "deny", "eventsEnabled": true}),
    )?;
    link.send(
        "Target.setAutoAttach",
        json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true,
               "filter": [{"type": "page"}]}),
    )?;
    link.open_tab().map(drop)
}
