//! A folder to run in, and the least of an editor.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/processes/agent.sh");
pub const BINARY: &str = env!("CARGO_BIN_EXE_acp-switchboard");
pub const SYSTEM_PATH: &str = "/usr/bin:/bin";
/// Only a failing test waits this long.
const HANG: Duration = Duration::from_secs(60);

pub struct Stage(TempDir);

impl Stage {
    /// `agent.sh` is the only agent, and `more` continues its table in the config.
    pub fn new(more: &str) -> Self {
        Self::with_command(AGENT, more)
    }

    pub fn with_command(command: &str, more: &str) -> Self {
        let stage = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        fs::write(
            stage.path("config.toml"),
            format!("[agents.mock]\ncommand = {}\n{more}", json!(command)),
        )
        .unwrap();
        fs::create_dir(stage.path("project")).unwrap();
        stage
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// Another process writes it. A file that this one had open could be busy when it is run.
    pub fn script(&self, name: &str, text: &str) {
        let write = r#"mkdir -p "${1%/*}" && printf %s "$2" >"$1" && chmod +x "$1""#;
        succeed(Command::new("sh").args(["-c", write, "sh"]).arg(self.path(name)).arg(text));
    }

    pub fn fifo(&self, name: &str) -> PathBuf {
        succeed(Command::new("mkfifo").arg(self.path(name)));
        self.path(name)
    }

    /// As an editor starts it: in the project, and in a group of its own.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", SYSTEM_PATH)
            .current_dir(self.path("project"))
            .process_group(0);
        command.envs(["HOME", "ACP_SWITCHBOARD_HOME", "STAGE"].map(|name| (name, self.0.path())));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
            .stderr(File::options().create(true).append(true).open(self.path("stderr")).unwrap());
        command
    }

    pub fn editor(&self) -> Editor {
        self.editor_of(&mut self.command(BINARY))
    }

    pub fn editor_of(&self, command: &mut Command) -> Editor {
        let mut child = command.spawn().unwrap();
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        self.editor_on(child, input, output)
    }

    pub fn editor_on(
        &self,
        child: Child,
        input: impl Write + 'static,
        output: impl Read + Send + 'static,
    ) -> Editor {
        let (sender, lines) = mpsc::sync_channel(16);
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let project = self.path("project");
        let mut editor = Editor {
            child,
            input: Some(Box::new(input)),
            lines,
            project,
            thread: Value::Null,
            text: String::new(),
            id: 0,
        };
        editor.call("initialize", initialize()).unwrap();
        editor
    }
}

pub fn initialize() -> Value {
    json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "test-editor", "version": "1"}})
}

pub struct Editor {
    pub child: Child,
    pub input: Option<Box<dyn Write>>,
    /// What the agent has said.
    pub text: String,
    lines: mpsc::Receiver<String>,
    project: PathBuf,
    thread: Value,
    id: u32,
}

impl Editor {
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Has `agent.sh` run a function. An error is the message of the first request that failed.
    pub fn turn(&mut self, action: &str) -> Result<Value, String> {
        self.begin_turn(action)?;
        self.response()
    }

    pub fn begin_turn(&mut self, action: &str) -> Result<(), String> {
        if self.thread.is_null() {
            self.thread = self
                .call("session/new", json!({"cwd": self.project, "mcpServers": []}))?["sessionId"]
                .take();
        }
        self.send(
            "session/prompt",
            json!({"sessionId": self.thread, "prompt": [{"type": "text", "text": action}]}),
        );
        Ok(())
    }

    /// Closes stdin, and waits for a clean exit.
    pub fn quit(&mut self) {
        self.input = None;
        assert!(eventually(|| self.child.try_wait().unwrap()).success());
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.send(method, params);
        self.response()
    }

    fn send(&mut self, method: &str, params: Value) {
        self.id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.id, "method": method, "params": params});
        self.input.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
    }

    pub fn response(&mut self) -> Result<Value, String> {
        loop {
            let line = self.lines.recv_timeout(HANG).unwrap();
            let mut message: Value =
                serde_json::from_str(&line).unwrap_or_else(|_| panic!("not ACP: {line}"));
            self.text +=
                message["params"]["update"]["content"]["text"].as_str().unwrap_or_default();
            match message["error"]["message"].as_str() {
                Some(error) => return Err(error.into()),
                None if message["id"] == self.id => return Ok(message["result"].take()),
                None => {}
            }
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs something that blocks, and fails if it hangs.
pub fn without_hanging<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, done) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    done.recv_timeout(HANG).expect("it hung or failed")
}

/// For what happens with no event to wait on.
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < HANG, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
