//! One life of the switchboard, and the editor's end of its pipes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// Longer than the longest back-off.
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Debug, thiserror::Error)]
#[error("the switchboard is gone")]
pub struct Gone;

pub struct Editor {
    input: Mutex<Option<ChildStdin>>,
    /// Who waits, by request id and by session id. `None` once the output has ended.
    listeners: Mutex<Option<HashMap<Value, mpsc::Sender<Value>>>>,
    last_id: AtomicU32,
}

impl Editor {
    pub fn start(binary: &Path, home: &Path) -> Result<(Self, Child)> {
        let mut command = Command::new(binary);
        command.env_clear().env("HOME", home).env("ACP_SWITCHBOARD_HOME", home).current_dir(home);
        let stderr = File::options().create(true).append(true).open(home.join("stderr"))?;
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn()?;
        let (input, listeners) = (child.stdin.take().into(), Some(HashMap::new()).into());
        Ok((Self { input, listeners, last_id: 0.into() }, child))
    }

    /// Passes each message to whoever waits for it, until the output ends.
    pub fn listen(&self, output: ChildStdout) -> Result<()> {
        let (mut output, mut line) = (BufReader::new(output), Vec::new());
        let mut route = || {
            // A kill may leave half a line.
            while output.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                self.deliver(serde_json::from_slice(&line)?)?;
                line.clear();
            }
            Ok(())
        };
        let routed = route();
        *self.listeners.lock() = None;
        routed
    }

    fn deliver(&self, message: Value) -> Result<()> {
        let mut listeners = self.listeners.lock();
        let listeners = listeners.as_mut().context(Gone)?;
        if message.get("method").is_none() {
            let listener = listeners.remove(&message["id"]);
            let listener = listener.with_context(|| format!("nothing awaits {message}"))?;
            _ = listener.send(message);
        } else if let Some(listener) = listeners.get(&message["params"]["sessionId"]) {
            _ = listener.send(message);
        }
        Ok(())
    }

    /// Returns the response. Until then, shows `see` the session's updates and allows everything.
    pub fn request(
        &self,
        method: &str,
        params: Value,
        mut see: impl FnMut(&Value),
    ) -> Result<Value> {
        let id = json!(self.last_id.fetch_add(1, Ordering::Relaxed));
        let (listener, heard) = mpsc::channel();
        let keys = [Some(&id), params.get("sessionId")].into_iter().flatten();
        let waiting = keys.map(|key| (key.clone(), listener.clone()));
        self.listeners.lock().as_mut().ok_or(Gone)?.extend(waiting);
        drop(listener);
        self.send(json!({"id": id, "method": method, "params": params}));
        loop {
            let message = match heard.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) => bail!("{method} hangs"),
                heard => heard.or(Err(Gone))?,
            };
            match message["method"].as_str() {
                None => return Ok(message),
                Some("session/request_permission") => {
                    let option = &message["params"]["options"][0]["optionId"];
                    let outcome = json!({"outcome": "selected", "optionId": option});
                    self.send(json!({"id": message["id"], "result": {"outcome": outcome}}));
                }
                Some(_) => see(&message["params"]["update"]),
            }
        }
    }

    /// The result of a request that must succeed.
    pub fn call(&self, method: &str, params: Value, see: impl FnMut(&Value)) -> Result<Value> {
        let mut response = self.request(method, params, see)?;
        ensure!(response.get("result").is_some(), "{method} failed: {response}");
        Ok(response["result"].take())
    }

    pub fn hang_up(&self) {
        self.input.lock().take();
    }

    /// A broken pipe shows as the end of the output.
    fn send(&self, message: Value) {
        if let Some(input) = &mut *self.input.lock() {
            _ = write_message(input, message);
        }
    }
}

pub fn write_message(out: &mut impl Write, mut message: Value) -> io::Result<()> {
    message["jsonrpc"] = "2.0".into();
    out.write_all(format!("{message}\n").as_bytes())
}
