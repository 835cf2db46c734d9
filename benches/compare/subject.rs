//! What is measured, and how it is started and stopped.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

use crate::client::Client;
use crate::stored::Stored;
use crate::usage::Usage;

/// A subject that is still running after this long has hung.
const TIME_LIMIT: Duration = Duration::from_mins(5);
const EXIT_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Subject {
    Switchboard,
    Cat,
    Conductor,
    Thinkwell,
}

impl Subject {
    pub const ALL: [Self; 4] = [Self::Switchboard, Self::Cat, Self::Conductor, Self::Thinkwell];

    pub fn name(self) -> &'static str {
        match self {
            Self::Switchboard => "switchboard",
            Self::Cat => "cat",
            Self::Conductor => "conductor",
            Self::Thinkwell => "thinkwell",
        }
    }

    pub fn is_peer(self) -> bool {
        matches!(self, Self::Conductor | Self::Thinkwell)
    }
}

/// A throw-away home folder. It is on the build's disk, since `/tmp` may be memory.
pub struct Home(TempDir);

impl Home {
    /// Its config has default settings and two mock agents, `first` and `second`.
    pub fn new(agent_name: &str) -> Result<Rc<Self>> {
        let home = Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?);
        let agent = format!(
            "command = {}\nargs = {}\n",
            json!(env::current_exe()?),
            json!(["--agent", agent_name])
        );
        fs::write(
            home.path().join("config.toml"),
            format!("[agents.first]\n{agent}[agents.second]\n{agent}"),
        )?;
        fs::create_dir(home.path().join("project"))?;
        Ok(Rc::new(home))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command
            .env("HOME", self.path())
            .env("ACP_SWITCHBOARD_HOME", self.path())
            .current_dir(self.path());
        command
    }
}

pub struct Bench {
    pub binary: PathBuf,
    peers: Option<PathBuf>,
    /// Homes that take long to make, by their number of threads and of turns in each.
    pub stored: RefCell<HashMap<(usize, usize), Rc<Stored>>>,
    /// Homes of many files. For seconds after those are removed, ext4 is slow to create others.
    kept: RefCell<Vec<Rc<Home>>>,
}

impl Bench {
    pub fn new(binary: PathBuf, peers: Option<PathBuf>) -> Self {
        Self { binary, peers, stored: RefCell::default(), kept: RefCell::default() }
    }

    /// The subject in a new home, initialized.
    pub fn connect(&self, subject: Subject) -> Result<Client> {
        self.connect_in(&Home::new("mock")?, subject, "mock")
    }

    /// Like [`Self::connect`], in a home that stays until the benchmark ends.
    pub fn connect_and_keep(&self, subject: Subject) -> Result<Client> {
        let home = Home::new("mock")?;
        self.kept.borrow_mut().push(home.clone());
        self.connect_in(&home, subject, "mock")
    }

    pub fn connect_in(
        &self,
        home: &Rc<Home>,
        subject: Subject,
        agent_name: &str,
    ) -> Result<Client> {
        let agent = env::current_exe()?.to_string_lossy().into_owned();
        let agent = [&*agent, "--agent", agent_name];
        let peer = |path| Some(self.peers.as_ref()?.join(path));
        let no_peers = "the peers are not installed; run scripts/bench.sh";
        let command = |program: &Path, args: &[&str]| {
            let mut command = home.command(program);
            command.args(args);
            command
        };
        let pipeline = match subject {
            Subject::Switchboard => vec![home.command(&self.binary)],
            Subject::Cat => vec![
                home.command("cat"),
                command(agent[0].as_ref(), &agent[1..]),
                home.command("cat"),
            ],
            Subject::Conductor => {
                let conductor = peer("bin/agent-client-protocol-conductor").context(no_peers)?;
                vec![command(&conductor, &["agent", &shell_words::join(agent)])]
            }
            Subject::Thinkwell => {
                let mut node = home.command("node");
                node.arg(peer("thinkwell.mjs").context(no_peers)?).args(agent);
                vec![node]
            }
        };
        Client::new(Running::start(home, pipeline)?)
    }
}

pub struct Running {
    children: Arc<Mutex<Vec<Child>>>,
    home: Rc<Home>,
    _alive: mpsc::Sender<()>,
}

impl Running {
    pub fn start(home: &Rc<Home>, pipeline: Vec<Command>) -> Result<Self> {
        let (alive, ended) = mpsc::channel();
        let running = Self { children: Arc::default(), home: home.clone(), _alive: alive };
        let stderr = File::create(home.path().join("stderr"))?;
        for mut command in pipeline {
            let mut children = running.children.lock();
            let input = children.last_mut().and_then(|child| child.stdout.take());
            command
                .stdin(input.map_or(Stdio::piped(), Stdio::from))
                .stdout(Stdio::piped())
                .stderr(stderr.try_clone()?);
            children.push(
                command.spawn().with_context(|| command.get_program().display().to_string())?,
            );
        }
        let children = running.children.clone();
        thread::spawn(move || {
            if ended.recv_timeout(TIME_LIMIT) == Err(mpsc::RecvTimeoutError::Timeout) {
                children.lock().iter_mut().for_each(|child| drop(child.kill()));
            }
        });
        Ok(running)
    }

    pub fn pipes(&mut self) -> Result<(ChildStdin, ChildStdout)> {
        let mut children = self.children.lock();
        let input = children.first_mut().and_then(|child| child.stdin.take());
        input.zip(children.last_mut().and_then(|child| child.stdout.take())).context("no pipes")
    }

    pub fn project(&self) -> PathBuf {
        self.home.path().join("project")
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.home.path().join("stderr")).unwrap_or_default()
    }

    pub fn usage(&self) -> Result<Usage> {
        Usage::of(self.children.lock().iter().map(Child::id).collect())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let deadline = Instant::now() + EXIT_LIMIT;
        for child in self.children.lock().iter_mut() {
            while matches!(child.try_wait(), Ok(None)) {
                if Instant::now() > deadline {
                    let _ = child.kill();
                }
                thread::sleep(Duration::from_millis(2));
            }
        }
    }
}
