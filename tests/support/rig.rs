//! One test's world: a config, a store, a clock, and the switchboards that run in it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::{Arc, Once};
use std::time::Duration;
use std::{env, panic, thread};

use acp_switchboard::Switchboard;
use acp_switchboard::pool::Cache;
use acp_switchboard::transcript::Store;
use proxy_config::{Config, ConfigSource};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, duplex};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, timeout_at};

use super::binary::{self, BRIDGE};
use super::editor::{Editor, Thread};
use super::link::{Event, Hub, Output};
use super::memory::{self, MemoryLauncher, PIPE_SIZE};
use super::peer::{Incoming, Peer, Pending};
use super::script::Script;
use super::shapes::zed;
use super::state::State;

/// How long a wait may take before it counts as a hang, on whichever clock runs.
const PATIENCE: Duration = Duration::from_secs(45);

thread_local! {
    /// Tokio swallows a task's panic, so a hook notes it.
    static PANICKED: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone)]
pub struct Rig(Rc<World>);

pub struct World {
    pub(super) state: RefCell<State>,
    children: RefCell<BTreeMap<usize, tokio::process::Child>>,
    runtime: RefCell<Runtime>,
    events: RefCell<UnboundedReceiver<Event>>,
    hub: Hub,
    backend: Backend,
}

enum Backend {
    Binary { root: PathBuf, address: String, _cleanup: TempDir },
    Memory { config: Box<Config>, store: Store, cache: Cache },
}

impl Rig {
    /// Runs the built binary. An agent with no `command` in `config` is played by the test.
    pub fn binary(config: &str) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let folder = tempfile::tempdir().unwrap();
        let root = fs::canonicalize(&folder).unwrap();
        let rig = Self::new(runtime, Backend::Binary { root, address, _cleanup: folder });
        rig.runtime.borrow().spawn(binary::accept_bridges(listener, rig.hub.clone()));
        rig.configure(config);
        rig
    }

    /// Runs the library on a paused clock, which jumps whenever everything waits.
    pub fn memory(config: &str) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                PANICKED.set(true);
                report(info);
            }));
        });
        PANICKED.set(false);
        let config = with_commands(config, |_| vec![memory::COMMAND.to_owned()]);
        let config = Config::parse(&config, Path::new("config.toml")).unwrap().into();
        let (store, cache) = (Store::in_memory(), Cache::default());
        Self::new(paused_runtime(), Backend::Memory { config, store, cache })
    }

    fn new(runtime: Runtime, backend: Backend) -> Self {
        let (hub, events) = Hub::new();
        let (runtime, events) = (runtime.into(), events.into());
        let (state, children) = Default::default();
        Self(Rc::new(World { state, children, runtime, events, hub, backend }))
    }

    /// Writes the config file, with `ROOT` standing for the folder that holds the test's folders.
    pub fn configure(&self, config: &str) {
        let config = config.replace("ROOT", self.root().to_str().unwrap());
        let config = with_commands(&config, |agent| self.agent_command(agent));
        fs::write(self.folder("home").join("config.toml"), config).unwrap();
    }

    /// The command line of an agent that the test plays.
    pub fn agent_command(&self, agent: &str) -> Vec<String> {
        let Backend::Binary { address, .. } = &self.backend else { panic!("needs the binary") };
        vec![BRIDGE.display().to_string(), address.clone(), agent.to_owned()]
    }

    pub fn root(&self) -> &Path {
        let Backend::Binary { root, .. } = &self.backend else { panic!("needs the binary") };
        root
    }

    pub fn store(&self) -> &Store {
        let Backend::Memory { store, .. } = &self.backend else { panic!("needs to run in memory") };
        store
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        let folder = self.root().join(name);
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    /// Where a thread opens unless the test says otherwise.
    pub fn cwd(&self) -> PathBuf {
        match self.backend {
            Backend::Binary { .. } => self.folder("work"),
            Backend::Memory { .. } => env::temp_dir(),
        }
    }

    /// The files that the switchboard has written.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.folder("home")];
        while let Some(index) = paths.iter().position(|path| path.is_dir()) {
            let entries = fs::read_dir(paths.swap_remove(index)).into_iter().flatten().flatten();
            paths.extend(entries.map(|entry| entry.path()));
        }
        paths.retain(|path| !path.ends_with("config.toml"));
        paths
    }

    /// All that the switchboard has written to its files and to stderr.
    pub fn written(&self) -> String {
        let files = self.files().into_iter().chain([self.root().join("stderr")]);
        String::from_utf8_lossy(&files.flat_map(fs::read).flatten().collect::<Vec<_>>()).into()
    }

    pub fn command(&self) -> Command {
        binary::switchboard(self.root())
    }

    pub fn script(&self, agent: &str, change: impl FnOnce(&mut Script)) {
        change(self.state.borrow_mut().scripts.entry(agent.to_owned()).or_default());
    }

    /// A new thread in a new editor.
    #[track_caller]
    pub fn thread(&self) -> Thread {
        self.editor().thread()
    }

    /// A new switchboard, initialized as Zed would.
    #[track_caller]
    pub fn editor(&self) -> Editor {
        self.start().initialized(zed())
    }

    /// A new switchboard that has been sent nothing.
    pub fn start(&self) -> Editor {
        let Backend::Memory { config, store, cache } = &self.backend else {
            return self.spawn(&mut self.command());
        };
        let config = ConfigSource::fixed(Config::clone(config));
        let (launcher, store) = (Arc::new(MemoryLauncher(self.hub.clone())), store.clone());
        let (stdin, input) = duplex(PIPE_SIZE);
        let (output, stdout) = duplex(PIPE_SIZE);
        let switchboard =
            Switchboard { cache: cache.clone(), ..Switchboard::new(config, launcher, store) };
        self.runtime.borrow().spawn(switchboard.serve(input, output));
        self.attach_editor(stdin, stdout)
    }

    /// Like `start`, for a `command()` with arguments or variables of the test's own.
    pub fn spawn(&self, command: &mut Command) -> Editor {
        let log = File::options().create(true).append(true).open(self.root().join("stderr"));
        let mut command = tokio::process::Command::from(std::mem::replace(command, self.command()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.unwrap());
        let mut child = self.block_on(async { command.kill_on_drop(true).spawn().unwrap() });
        let editor = self.attach_editor(child.stdin.take().unwrap(), child.stdout.take().unwrap());
        self.children.borrow_mut().insert(editor.id, child);
        editor
    }

    fn attach_editor(
        &self,
        mut stdin: impl AsyncWrite + Send + Unpin + 'static,
        stdout: impl AsyncRead + Send + Unpin + 'static,
    ) -> Editor {
        let (id, mut outputs, read) = self.hub.attach(None, BufReader::new(stdout));
        self.runtime.borrow().spawn(read);
        self.runtime.borrow().spawn(async move {
            while let Some(Output::Stdout(bytes)) = outputs.next().await {
                let _ = stdin.write_all(&bytes).await;
            }
        });
        self.wait("the editor's pipes", |state| state.peers.get(&id).map(drop));
        Editor::new(Peer { rig: self.clone(), id })
    }

    /// SIGKILL. In memory it takes every switchboard of this rig.
    pub(super) fn kill(&self, editor: usize) {
        match self.children.borrow_mut().remove(&editor) {
            Some(mut child) => self.block_on(child.kill()).unwrap(),
            None => {
                // Dropping runs destructors, which a kill does not, so they get to write nothing.
                self.store().set_free_space(Some(0));
                drop(self.runtime.replace(paused_runtime()));
                self.store().set_free_space(None);
            }
        }
    }

    pub(super) fn reap(&self, editor: usize) {
        if let Some(mut child) = self.children.borrow_mut().remove(&editor) {
            let status = self.block_on(child.wait()).unwrap();
            assert!(status.success(), "the switchboard ended with {status}");
        }
    }

    /// Every process of `agent` so far, oldest first.
    pub fn processes(&self, agent: &str) -> Vec<Peer> {
        self.state.borrow().processes(agent).map(|id| Peer { rig: self.clone(), id }).collect()
    }

    /// Waits for the process of `agent` that starts as number `index`, from 0.
    #[track_caller]
    pub fn process(&self, agent: &str, index: usize) -> Peer {
        let id = self.wait(&format!("{agent} to start"), |state| state.processes(agent).nth(index));
        Peer { rig: self.clone(), id }
    }

    /// Waits until a running process of `agent` receives `method`.
    #[track_caller]
    pub fn expect(&self, agent: &str, method: &str) -> Incoming {
        self.expect_before(agent, method, None)
    }

    /// Like `expect`, but fails at once if the `cause` is answered first.
    #[track_caller]
    pub(super) fn expect_before(
        &self,
        agent: &str,
        method: &str,
        cause: Option<&Pending>,
    ) -> Incoming {
        let (id, message) = self.wait(&format!("{method} to reach {agent}"), |state| {
            if let Some(response) = cause.and_then(|cause| cause.find(state)) {
                panic!("{method} did not reach {agent}, and was answered: {response}");
            }
            let running = state.processes(agent).filter(|id| state.peers[id].open);
            let running: Vec<_> = running.collect();
            running.into_iter().find_map(|id| Some((id, state.peer(id).take(method)?)))
        });
        Incoming::new(Peer { rig: self.clone(), id }, message)
    }

    /// The parameters of each `method` that any process of `agent` has received.
    pub fn received(&self, agent: &str, method: &str) -> Vec<Value> {
        self.processes(agent).iter().flat_map(|process| process.received(method)).collect()
    }

    /// Lets the switchboard and the scripts run until `found` has something.
    #[track_caller]
    pub fn wait<T>(&self, what: &str, mut found: impl FnMut(&mut State) -> Option<T>) -> T {
        let deadline = self.now() + PATIENCE;
        loop {
            if let Some(value) = found(&mut self.state.borrow_mut()) {
                return value;
            }
            assert!(self.step(deadline), "gave up waiting for {what}");
        }
    }

    /// Lets `time` pass on the paused clock.
    pub fn pass(&self, time: Duration) {
        assert!(matches!(self.backend, Backend::Memory { .. }), "only a paused clock may pass");
        let deadline = self.now() + time;
        while self.step(deadline) {}
    }

    /// Runs until nothing more can happen without time passing.
    pub fn settle(&self) {
        self.pass(Duration::from_millis(1));
    }

    pub fn now(&self) -> Instant {
        let runtime = self.runtime.borrow();
        let _entered = runtime.enter();
        Instant::now()
    }

    /// How many tasks are alive, the rig's own included.
    pub fn tasks(&self) -> usize {
        self.runtime.borrow().metrics().num_alive_tasks()
    }

    fn step(&self, deadline: Instant) -> bool {
        let mut events = self.events.borrow_mut();
        let event = events.try_recv().ok().or_else(|| {
            self.block_on(async { timeout_at(deadline, events.recv()).await.ok().flatten() })
        });
        assert!(!PANICKED.take(), "a task of the switchboard panicked");
        event.map(|event| self.state.borrow_mut().handle(event)).is_some()
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.borrow().block_on(future)
    }
}

impl Deref for Rig {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let stderr = match &self.backend {
            Backend::Binary { root, .. } => fs::read_to_string(root.join("stderr")).ok(),
            Backend::Memory { .. } => None,
        };
        let stderr = stderr.unwrap_or_default();
        if thread::panicking() {
            let lines = env::var("HISTORY").map_or(40, |lines| lines.parse().unwrap_or(usize::MAX));
            eprintln!("{}{stderr:.4000}", self.state.get_mut().history(lines));
        } else {
            assert!(!stderr.contains("panicked at"), "{stderr}");
        }
    }
}

fn paused_runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

fn with_commands(config: &str, command_line: impl Fn(&str) -> Vec<String>) -> String {
    let Ok(mut document) = config.parse::<toml_edit::DocumentMut>() else { return config.into() };
    let agents = document.get_mut("agents").and_then(|agents| agents.as_table_mut());
    for (name, agent) in agents.into_iter().flat_map(|agents| agents.iter_mut()) {
        if agent.get("command").is_none() {
            let words = command_line(&name);
            agent["command"] = toml_edit::value(&words[0]);
            agent["args"] = toml_edit::value(words[1..].iter().collect::<toml_edit::Array>());
        }
    }
    document.to_string()
}
