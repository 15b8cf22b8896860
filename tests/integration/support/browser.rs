//! Chromium, driven over its DevTools pipe as a user's hands would.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{PATIENCE, eventually};

pub struct Browser {
    child: Child,
    pipe: BufReader<UnixStream>,
    calls: u64,
    session: Option<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn desktop() -> Self {
        Self::start(1100, false)
    }

    pub fn phone() -> Self {
        Self::start(360, true)
    }

    fn start(width: u32, mobile: bool) -> Self {
        let (profile, (ours, theirs)) = (TempDir::new().unwrap(), UnixStream::pair().unwrap());
        ours.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut command = Command::new("sh");
        // It reads descriptor 3 and writes 4.
        command.args(["-c", "exec chromium \"$@\" 3<&0 4<&0 </dev/null", "sh", "--remote-debugging-pipe"]);
        command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
        command.args(["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]);
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let child = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        drop(command);
        let mut browser = Self { child, pipe: BufReader::new(ours), calls: 0, session: None, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": mobile});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.call("Emulation.setTouchEmulationEnabled", json!({"enabled": mobile}));
        browser.call("Runtime.enable", json!({}));
        browser
    }

    /// Fails if the page has thrown meanwhile.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": params});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.pipe.get_mut().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.pipe.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            assert!(message["method"] != "Runtime.exceptionThrown" && message["error"].is_null(), "{message}");
            if message["id"] == self.calls {
                return message["result"].take();
            }
        }
    }

    #[track_caller]
    pub fn eval(&mut self, code: &str) -> Value {
        let mut outcome =
            self.call("Runtime.evaluate", json!({"expression": code, "returnByValue": true, "awaitPromise": true}));
        assert!(outcome["exceptionDetails"].is_null(), "{code}: {outcome}");
        outcome["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        eventually(condition, || (self.eval(condition) == true).then_some(()));
    }

    /// Anew, even if only the fragment differs.
    pub fn load(&mut self, url: &str) {
        for url in ["about:blank", url] {
            self.call("Page.navigate", json!({"url": url}));
            let is_blank = url == "about:blank";
            self.wait_until(&format!(
                "document.readyState == 'complete' && (location.protocol == 'about:') == {is_blank}"
            ));
        }
    }

    /// Returns once the report's charts are drawn.
    pub fn open(&mut self, url: &str) {
        self.load(url);
        self.wait_until("document.querySelector('.u-over') != null");
    }

    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let code = format!("[...document.querySelectorAll({})].map(each => each.textContent)", json!(selector));
        serde_json::from_value(self.eval(&code)).unwrap()
    }

    /// Of the first that matches, or empty.
    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).into_iter().next().unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, selector: &str, part: &str) {
        eventually(part, || self.text(selector).contains(part).then_some(()));
    }

    /// What each chart shows.
    pub fn pictures(&mut self) -> Vec<String> {
        let code = "[...document.querySelectorAll('.chart canvas')].map(canvas => canvas.toDataURL())";
        serde_json::from_value(self.eval(code)).unwrap()
    }

    /// The point that is `share` of the way along the first chart, once that is in view.
    fn point(&mut self, share: f64) -> Value {
        self.eval(&format!(
            "(async () => {{
                document.querySelector('.u-over').scrollIntoView({{block: 'center'}});
                await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
                const box = document.querySelector('.u-over').getBoundingClientRect();
                return {{x: box.left + box.width * {share}, y: box.top + box.height / 2}};
            }})()"
        ))
    }

    fn mouse(&mut self, kind: &str, share: f64, button: &str) {
        let at = self.point(share);
        let event = json!({"type": kind, "x": at["x"], "y": at["y"], "button": button, "clickCount": 1});
        self.call("Input.dispatchMouseEvent", event);
    }

    pub fn hover(&mut self, share: f64) {
        self.mouse("mouseMoved", share, "none");
    }

    /// A click, if it ends where it began.
    pub fn drag(&mut self, from: f64, to: f64) {
        for (kind, share) in [("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)] {
            self.mouse(kind, share, "left");
        }
    }

    pub fn tap(&mut self, share: f64) {
        self.swipe(share, share);
    }

    pub fn swipe(&mut self, from: f64, to: f64) {
        let [from, to] = [from, to].map(|share| json!([self.point(share)]));
        for (kind, points) in [("touchStart", from), ("touchMove", to), ("touchEnd", json!([]))] {
            self.call("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
        }
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": kind, "key": key}));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
