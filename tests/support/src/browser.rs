//! One tab of the Chromium on `PATH`, driven over its DevTools pipe.

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::exporter::TEST_TIMEOUT;

/// Chromium reads commands from file descriptor 3 and writes responses to 4. As root it requires
/// `--no-sandbox`.
const LAUNCH_SCRIPT: &str = r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox
exec chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
  --disable-component-update --disable-sync --no-proxy-server --hide-scrollbars --remote-debugging-pipe \
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

pub struct Browser {
    commands: ChildStdin,
    messages: BufReader<ChildStdout>,
    last_command_id: u64,
    session: Option<Value>,
    _child: Child,
    _profile: TempDir,
}

impl Browser {
    pub async fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args([
            "-c",
            LAUNCH_SCRIPT,
            "sh",
            &format!("--user-data-dir={}", profile.path().display()),
        ]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();

        let mut browser = Self {
            commands: child.stdin.take().unwrap(),
            messages: BufReader::new(child.stdout.take().unwrap()),
            last_command_id: 0,
            session: None,
            _child: child,
            _profile: profile,
        };
        let tab = browser
            .send_command("Target.createTarget", json!({"url": "about:blank"}))
            .await;
        let mut attached = browser
            .send_command(
                "Target.attachToTarget",
                json!({"targetId": tab["targetId"], "flatten": true}),
            )
            .await;
        browser.session = Some(attached["sessionId"].take());
        browser
    }

    /// `scheme` is `light` or `dark`.
    pub async fn open(&mut self, url: &str, width: u32, scheme: &str) {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.send_command("Emulation.setDeviceMetricsOverride", screen)
            .await;
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.send_command("Emulation.setEmulatedMedia", media).await;
        self.send_command("Page.navigate", json!({"url": url}))
            .await;
        self.evaluate(
            "document.readyState == 'complete' || new Promise(loaded => onload = () => loaded())",
        )
        .await;
    }

    /// The browser responds to a Basic challenge with the credentials in the URL instead of prompting,
    /// and caches them for the origin.
    pub async fn sign_in(&mut self, url: &str, password: &str) {
        let url = url.replacen("://", &format!("://anyone:{password}@"), 1);
        self.open(&url, 1_280, "light").await;
    }

    pub async fn evaluate(&mut self, expression: &str) -> Value {
        let parameters =
            json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut response = self.send_command("Runtime.evaluate", parameters).await;
        assert!(response["exceptionDetails"].is_null(), "{response}");
        response["result"]["value"].take()
    }

    /// Writes the full page to `path` as a PNG.
    pub async fn save_screenshot(&mut self, path: &Path) {
        let image = self
            .send_command(
                "Page.captureScreenshot",
                json!({"captureBeyondViewport": true}),
            )
            .await;
        let file = std::fs::File::create(path).unwrap();
        let mut decoder = Command::new("base64")
            .arg("-d")
            .stdin(Stdio::piped())
            .stdout(file)
            .spawn()
            .unwrap();
        decoder
            .stdin
            .take()
            .unwrap()
            .write_all(image["data"].as_str().unwrap().as_bytes())
            .await
            .unwrap();
        assert!(decoder.wait().await.unwrap().success());
    }

    async fn send_command(&mut self, method: &str, params: Value) -> Value {
        self.last_command_id += 1;
        let mut command = json!({"id": self.last_command_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.commands
            .write_all(format!("{command}\0").as_bytes())
            .await
            .expect("chromium is on PATH and runs");
        loop {
            let mut bytes = Vec::new();
            timeout(TEST_TIMEOUT, self.messages.read_until(0, &mut bytes))
                .await
                .expect("chromium responds within TEST_TIMEOUT")
                .unwrap();
            bytes.pop().expect("chromium is on PATH and runs");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.last_command_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }
}
