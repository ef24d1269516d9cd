//! A real Chromium, driven through the few WebDriver commands that scenarios need.

use std::process::Stdio;

use heptad_servers::{Child, Signal};
use reqwest::Client;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{eventually, free_address, web};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    client: Client,
    session: String,
    /// Chromium talks to the driver through a pipe, and ends when that closes.
    _driver: Child,
    _profile: TempDir,
}

impl Browser {
    /// WebDriver's code for the key.
    pub const ENTER: &str = "\u{e007}";

    pub async fn start() -> Self {
        let (address, profile) = (free_address(), tempfile::tempdir().unwrap());
        let mut command = Command::new("chromedriver");
        command.arg(format!("--port={}", address.port())).env("TMPDIR", profile.path());
        let driver = Child::spawn(command.stdout(Stdio::null()).stderr(Stdio::null()), Signal::KILL)
            .expect("chromedriver should be installed: run `deploy/install.sh --browser`");
        let client = web::http_client(&heptad_config::Tls::default());
        eventually("chromedriver", async || client.get(format!("http://{address}/status")).send().await)
            .await;

        let mut browser =
            Self { client, session: format!("http://{address}/session"), _driver: driver, _profile: profile };
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--remote-debugging-pipe",
            "--window-size=1360,900",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let wanted = json!({ "goog:chromeOptions": { "args": arguments }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let started = browser.send("", json!({ "capabilities": { "alwaysMatch": wanted } })).await.unwrap();
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    pub async fn open(&self, url: &str) {
        self.send("/url", json!({ "url": url })).await.unwrap();
    }

    /// Of the page, in pixels. A window cannot be as narrow as a telephone.
    pub async fn set_width(&self, width: u32) {
        let size = json!({ "width": width, "height": 844, "deviceScaleFactor": 1, "mobile": false });
        self.send(
            "/goog/cdp/execute",
            json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": size }),
        )
        .await
        .unwrap();
    }

    /// Clicks the first link or button whose text holds `text`, as soon as there is one.
    pub async fn click(&self, text: &str) {
        self.act(&format!("(//a|//button)[contains(., '{text}')]"), "click", json!({})).await;
    }

    /// Clicks the table cell that holds `text`.
    pub async fn click_cell(&self, text: &str) {
        self.act(&format!("//td[contains(., '{text}')]"), "click", json!({})).await;
    }

    /// Replaces what the form field holds.
    pub async fn fill(&self, name: &str, text: &str) {
        let field = format!("//*[@name='{name}']");
        self.act(&field, "clear", json!({})).await;
        self.act(&field, "value", json!({ "text": text })).await;
    }

    /// Presses keys wherever the focus is.
    pub async fn press(&self, keys: &str) {
        let strokes: Vec<Value> = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })))
            .collect();
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": strokes });
        self.send("/actions", json!({ "actions": [keyboard] })).await.unwrap();
    }

    pub async fn evaluate(&self, expression: &str) -> Result<Value, String> {
        self.send("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] })).await
    }

    /// Waits until the page shows `text`, without reloading it.
    pub async fn sees(&self, text: &str) {
        eventually(&format!("{text:?} on the page"), async || {
            let shown = self
                .evaluate("document.readyState == 'complete' ? document.body.innerText : ''")
                .await?
                .to_string();
            if shown.contains(text) { Ok(()) } else { Err(shown) }
        })
        .await;
    }

    /// Script errors, failed requests and breaches of the content security policy.
    pub async fn errors(&self) -> Value {
        self.send("/se/log", json!({ "type": "browser" })).await.unwrap()
    }

    pub async fn quit(self) {
        self.client.delete(&self.session).send().await.unwrap();
    }

    async fn act(&self, xpath: &str, command: &str, arguments: Value) {
        eventually(&format!("to {command} {xpath}"), async || {
            let found = self.send("/element", json!({ "using": "xpath", "value": xpath })).await?;
            self.send(&format!("/element/{}/{command}", found[ELEMENT].as_str().unwrap()), arguments.clone())
                .await
        })
        .await;
    }

    async fn send(&self, command: &str, arguments: Value) -> Result<Value, String> {
        let request = self.client.post(format!("{}{command}", self.session)).body(arguments.to_string());
        let response = crate::wait::in_time(command, request.send()).await.unwrap();
        let succeeded = response.status().is_success();
        let mut answer: Value = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap();
        if succeeded { Ok(answer["value"].take()) } else { Err(answer["value"]["message"].to_string()) }
    }
}
