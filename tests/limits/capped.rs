//! A switchboard with little memory. The test plays both its peers, and decodes no JSON values.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use acp_switchboard::wire::json::Object;
use serde_json::json;
use tempfile::TempDir;

pub const CAP_MIB: usize = 512;
const PATIENCE: Duration = Duration::from_mins(2);
const CONFIG: &str = "[agents.ash]\ncommand = 'sh'\nargs = ['-c', 'cat out & exec cat >in']\n";

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        fs::write(home.0.path().join("config.toml"), CONFIG).unwrap();
        home
    }

    fn command(&self, args: &[&str]) -> Command {
        let (kib, seconds) = (CAP_MIB << 10, PATIENCE.as_secs());
        let mut command = Command::new("sh");
        command.args(["-c", &format!(r#"ulimit -v {kib}; exec timeout {seconds} "$@""#), "sh"]);
        command.arg(env!("CARGO_BIN_EXE_acp-switchboard")).args(args).current_dir(&self.0);
        // Or else each thread reserves 64 MiB of addresses that it never uses.
        command.env("MALLOC_ARENA_MAX", "1").env("ACP_SWITCHBOARD_HOME", self.0.path());
        command
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{args:?} ended with {}: {stderr:.2000}", output.status);
        String::from_utf8(output.stdout).unwrap()
    }

    /// A switchboard with one thread, whose agent has answered one prompt.
    pub fn serve(&self, args: &[&str]) -> Served {
        let cwd = self.0.path().to_owned();
        let fifo = |name| {
            // An earlier agent's reader still has the old one.
            _ = fs::remove_file(cwd.join(name));
            assert!(Command::new("mkfifo").arg(cwd.join(name)).status()?.success());
            File::options().read(true).write(true).open(cwd.join(name))
        };
        let agent = Peer::new(fifo("in").unwrap(), fifo("out").unwrap());
        let mut command = self.command(args);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let editor = Peer::new(child.stdout.take().unwrap(), child.stdin.take().unwrap());
        let mut served =
            Served { editor, agent, thread: String::new(), cwd, _child: Reaped(child) };

        let hello =
            r#"{"protocolVersion":1,"clientCapabilities":{"_meta":{"terminal_output":true}}}"#;
        served.editor.request("hello", "initialize", hello);
        served.open("new", "session/new", "");
        served.agent.answer("initialize", r#"{"protocolVersion":1}"#);
        served.agent.answer("session/new", r#"{"sessionId":"leg"}"#);
        let opened = served.editor.response("new");
        let result = Object::parse(&opened).unwrap().object("result").unwrap();
        served.thread = result.str("sessionId").unwrap().into();
        served.still_works();
        served
    }
}

pub struct Served {
    pub editor: Peer,
    pub agent: Peer,
    pub thread: String,
    cwd: PathBuf,
    /// After the pipes, since it waits for the end that closing them brings.
    _child: Reaped,
}

/// Wherever these take `more`, it is further members of an object, each with a comma before it.
impl Served {
    pub fn open(&self, id: &str, method: &str, more: &str) {
        let cwd = json!(self.cwd);
        self.editor.request(id, method, &format!(r#"{{"cwd":{cwd},"mcpServers":[]{more}}}"#));
    }

    pub fn in_thread(&self, more: &str) -> String {
        format!(r#"{{"sessionId":"{}"{more}}}"#, self.thread)
    }

    pub fn prompt(&self, id: &str, words: &str, more: &str) {
        let prompt = format!(r#","prompt":[{{"type":"text","text":"{words}"{more}}}]"#);
        self.editor.request(id, "session/prompt", &self.in_thread(&prompt));
    }

    /// Returns the prompt as the agent got it.
    pub fn begin_turn(&self) -> String {
        self.prompt("turn", "Go", "");
        self.agent.expect("session/prompt")
    }

    pub fn update(&self, kind: &str, more: &str) {
        let update = format!(r#","update":{{"sessionUpdate":"{kind}"{more}}}"#);
        self.agent.notify("session/update", &in_leg(&update));
    }

    #[track_caller]
    pub fn end_turn(&self, prompt: &str) {
        self.update("agent_message_chunk", r#","content":{"type":"text","text":"Done"}"#);
        self.agent.reply(prompt, r#"{"stopReason":"end_turn"}"#);
        assert_has(&self.editor.response("turn"), "end_turn");
    }

    #[track_caller]
    pub fn still_works(&self) {
        self.end_turn(&self.begin_turn());
    }
}

pub fn in_leg(more: &str) -> String {
    format!(r#"{{"sessionId":"leg"{more}}}"#)
}

struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        let status = self.0.wait().unwrap();
        assert!(thread::panicking() || status.success(), "the switchboard ended with {status}");
    }
}

/// Reads only while the test waits for a line. What it sends queues without bound.
pub struct Peer {
    lines: mpsc::Receiver<String>,
    outbox: mpsc::Sender<(String, usize)>,
}

impl Peer {
    fn new(input: impl Read + Send + 'static, mut output: impl Write + Send + 'static) -> Self {
        let ((read, lines), (outbox, queued)) = (mpsc::sync_channel(0), mpsc::channel());
        thread::spawn(move || {
            BufReader::new(input).lines().map_while(Result::ok).try_for_each(|line| read.send(line))
        });
        thread::spawn(move || {
            queued.into_iter().try_for_each(|(text, times): (String, usize)| {
                (0..times).try_for_each(|_| output.write_all(text.as_bytes()))
            })
        });
        Self { lines, outbox }
    }

    pub fn write(&self, text: &str, times: usize) {
        self.outbox.send((text.into(), times)).expect("the switchboard has ended");
    }

    pub fn request(&self, id: &str, method: &str, params: &str) {
        self.write(&line(&format!(r#""id":"{id}","method":"{method}","params":{params}"#)), 1);
    }

    pub fn notify(&self, method: &str, params: &str) {
        self.write(&notification(method, params), 1);
    }

    pub fn reply(&self, request: &str, result: &str) {
        self.respond(request, "result", result);
    }

    pub fn respond(&self, request: &str, key: &str, value: &str) {
        let id = Object::parse(request).unwrap().get("id").unwrap();
        self.write(&line(&format!(r#""id":{id},"{key}":{value}"#)), 1);
    }

    #[track_caller]
    pub fn answer(&self, method: &str, result: &str) {
        self.reply(&self.expect(method), result);
    }

    #[track_caller]
    pub fn next(&self) -> String {
        let line = self.lines.recv_timeout(PATIENCE).expect("the switchboard has ended or hangs");
        assert!(Object::parse(&line).is_some(), "not JSON: {line:.2000}");
        line
    }

    /// Skips to the next line that has `part`.
    #[track_caller]
    pub fn line_with(&self, part: &str) -> String {
        loop {
            let line = self.next();
            if line.contains(part) {
                return line;
            }
        }
    }

    #[track_caller]
    pub fn expect(&self, method: &str) -> String {
        self.line_with(&format!(r#""method":"{method}""#))
    }

    #[track_caller]
    pub fn response(&self, id: &str) -> String {
        self.line_with(&format!(r#""id":"{id}""#))
    }
}

pub fn notification(method: &str, params: &str) -> String {
    line(&format!(r#""method":"{method}","params":{params}"#))
}

fn line(members: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",{members}}}\n")
}

#[track_caller]
pub fn assert_has(whole: &str, part: &str) {
    assert!(whole.contains(part), "{part:.200} is missing from {whole:.2000}");
}
