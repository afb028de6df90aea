//! Follows Chromium's events, between calls too, and answers those that would hold a page up.

use serde::Deserialize;
use serde_json::{Value, json};

use super::VIEWPORT;
use super::console::Console;
use super::dialog::{Answer, Dialog};
use super::files::Upload;
use crate::support::process::{Event, Listener, replace_lone_surrogates};

pub(super) const MAX_TABS: usize = 50;
const MAX_NOTES: usize = 20;
const MAX_STDERR_BYTES: usize = 2000;

#[derive(Default)]
pub(super) struct BrowserState {
    /// Oldest first.
    pub(super) tabs: Vec<Tab>,
    pub(super) tabs_ever: u32,
    /// The target of the tab that was last chosen.
    pub(super) chosen: String,
    pub(super) answer: Option<Result<Value, String>>,
    pub(super) notes: Vec<String>,
    /// What pages asked for and the proxy did not connect to.
    pub(super) failed_urls: Vec<String>,
    pub(super) dialog_answer: Answer,
    /// The latest that a page opened, until a call deals with it.
    pub(super) file_chooser: Option<FileChooser>,
    pub(super) uploads: Vec<Upload>,
    /// The number of the newest element reference in any tab.
    pub(super) last_ref: u64,
    last_id: u64,
    awaited_id: u64,
    stderr: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Tab {
    pub(super) name: String,
    pub(super) target: String,
    pub(super) session: String,
    /// The command whose answer will show that the tab is set up.
    pub(super) setup_id: Option<u64>,
    pub(super) has_crashed: bool,
    /// The URL in whose place an error page is showing.
    pub(super) unreachable: Option<String>,
    pub(super) console: Console,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    #[serde(default)]
    result: Value,
    error: Option<Rejection>,
    #[serde(default)]
    method: String,
    #[serde(default)]
    params: Value,
    session_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileChooser {
    pub(super) backend_node_id: i64,
    pub(super) mode: String,
}

#[derive(Deserialize)]
struct Rejection {
    message: String,
}

impl Message {
    fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_str(&replace_lone_surrogates(&String::from_utf8_lossy(bytes)))
    }
}

impl Listener for BrowserState {
    fn on_event(&mut self, event: Event<'_>, reply: &mut Vec<u8>) {
        match event {
            Event::Message(bytes) => match Message::parse(bytes) {
                Ok(message) => _ = self.follow(message, reply),
                Err(_)
                    if bytes.starts_with(format!("{{\"id\":{},", self.awaited_id).as_bytes()) =>
                {
                    self.answer = Some(Err("the result is too large".to_owned()));
                }
                Err(_) => {}
            },
            Event::Stderr(bytes) => {
                self.stderr.extend_from_slice(bytes);
                self.stderr
                    .drain(..self.stderr.len().saturating_sub(MAX_STDERR_BYTES));
            }
            Event::Stdout(_) | Event::Exit(_) => {}
        }
    }
}

impl BrowserState {
    pub(super) fn tab(&mut self, target: &str) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.target == target)
    }

    /// The chosen tab while it lasts, and then the oldest.
    pub(super) fn current(&self) -> Option<&Tab> {
        let chosen = self.tabs.iter().find(|tab| tab.target == self.chosen);
        chosen.or(self.tabs.first())
    }

    pub(super) fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into_owned()
    }

    pub(super) fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) fn awaited_command(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Vec<u8> {
        let command = self.command(session, method, params);
        self.awaited_id = self.last_id;
        self.answer = None;
        command
    }

    fn command(&mut self, session: Option<&str>, method: &str, params: Value) -> Vec<u8> {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = session {
            command["sessionId"] = session.into();
        }
        format!("{command}\0").into_bytes()
    }

    fn follow(&mut self, message: Message, reply: &mut Vec<u8>) -> Option<()> {
        if let Some(id) = message.id {
            if id == self.awaited_id {
                self.answer = Some(message.error.map_or(Ok(message.result), |e| Err(e.message)));
            }
            self.tabs
                .iter_mut()
                .find_map(|tab| tab.setup_id.take_if(|setup| *setup == id));
            return None;
        }
        let params = &message.params;
        let Some(session) = message.session_id.as_deref() else {
            return self.follow_browser(&message.method, params, reply);
        };
        let tab = self.tabs.iter_mut().find(|tab| tab.session == session)?;
        match &*message.method {
            "Page.frameNavigated" if params["frame"]["id"] == *tab.target => {
                tab.unreachable = params["frame"]["unreachableUrl"].as_str().map(Into::into);
            }
            "Inspector.targetCrashed" => tab.has_crashed = true,
            "Runtime.consoleAPICalled" => tab.console.add_call(params),
            "Runtime.exceptionThrown" => tab.console.add_exception(params),
            "Log.entryAdded" => {
                let entry = &params["entry"];
                tab.console.add_report(entry);
                if entry["text"].as_str()?.contains("ERR_SOCKS")
                    && self.failed_urls.len() < MAX_NOTES
                {
                    self.failed_urls.push(entry["url"].as_str()?.to_owned());
                }
            }
            "Page.javascriptDialogOpening" => {
                let dialog = Dialog::deserialize(params).unwrap_or_default();
                let (answer, note) = self.dialog_answer.respond_to(&dialog);
                reply.extend(self.command(Some(session), "Page.handleJavaScriptDialog", answer));
                self.note(note);
            }
            "Page.fileChooserOpened" => self.file_chooser = FileChooser::deserialize(params).ok(),
            _ => {}
        }
        None
    }

    fn follow_browser(&mut self, method: &str, params: &Value, reply: &mut Vec<u8>) -> Option<()> {
        match method {
            "Target.attachedToTarget" => {
                let session = params["sessionId"].as_str()?;
                let info = &params["targetInfo"];
                self.attach(session, info["targetId"].as_str()?, reply);
                if info["openerId"].is_string() {
                    self.note(
                        match self.tabs.last().filter(|tab| tab.session == session) {
                            Some(tab) => format!("A page opened {}; switch_tab shows it", tab.name),
                            None => {
                                format!("A page was kept from opening more than {MAX_TABS} tabs")
                            }
                        },
                    );
                }
            }
            "Target.detachedFromTarget" => self.tabs.retain(|t| params["sessionId"] != *t.session),
            "Browser.downloadWillBegin" => self.note("A download was refused".to_owned()),
            _ => {}
        }
        None
    }

    /// Sets a new tab up before any of its scripts run.
    fn attach(&mut self, session: &str, target: &str, reply: &mut Vec<u8>) {
        let metrics = json!({"width": VIEWPORT.width, "height": VIEWPORT.height,
                             "deviceScaleFactor": 1, "mobile": false});
        for (method, params) in [
            ("Inspector.enable", json!({})),
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Log.enable", json!({})),
            (
                "Page.setInterceptFileChooserDialog",
                json!({"enabled": true}),
            ),
            ("Emulation.setDeviceMetricsOverride", metrics),
            (
                "Emulation.setFocusEmulationEnabled",
                json!({"enabled": true}),
            ),
            ("Runtime.runIfWaitingForDebugger", json!({})),
        ] {
            reply.extend(self.command(Some(session), method, params));
        }
        if self.tabs.len() >= MAX_TABS {
            reply.extend(self.command(None, "Target.closeTarget", json!({"targetId": target})));
            return;
        }
        self.tabs_ever += 1;
        self.tabs.push(Tab {
            name: format!("tab_{}", self.tabs_ever),
            target: target.to_owned(),
            session: session.to_owned(),
            setup_id: Some(self.last_id),
            ..Tab::default()
        });
    }
}
