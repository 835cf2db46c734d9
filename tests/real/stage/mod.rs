//! What real agents need around them: a home, a project and a model to talk to.

pub mod agents;
pub mod json;
pub mod model;

use std::fs;
use std::path::{Path, PathBuf};

use agents::Agent;
use model::Model;

pub const GREETING: &str = "Dear reader,\nHelo, world!\nGoodbye.\n";
pub const FIXED_GREETING: &str = "Dear reader,\nHello, world!\nGoodbye.\n";

pub struct Stage {
    pub home: PathBuf,
    pub project: PathBuf,
    pub model: Model,
}

impl Stage {
    /// Sets all five agents up under `home`, each pointed at a new scripted model.
    pub fn new(home: PathBuf) -> Self {
        assert_isolated();
        let project = home.join("project");
        let model = Model::start(&project, &home.join("model.jsonl"));
        let stage = Self { home, project, model };
        for agent in Agent::ALL {
            if let Some((path, text)) = stage.launch(agent).settings {
                write(&stage.home.join(path), &text);
            }
        }
        stage.reset_project();
        stage.configure("");
        stage
    }

    pub fn launch(&self, agent: Agent) -> agents::Launch {
        agent.launch(&self.model.url(agent))
    }

    pub fn reset_project(&self) {
        write(&self.project.join("greeting.txt"), GREETING);
        write(
            &self.project.join("check.sh"),
            "echo \"checked $(grep -c Hello greeting.txt) greeting\"\n",
        );
        write(&self.project.join("lint.sh"), "echo 'greeting.txt: no signature' >&2\nexit 3\n");
        let notes = self.project.join("notes.txt");
        if notes.exists() {
            fs::remove_file(notes).unwrap();
        }
    }

    /// Writes the switchboard's config: the five agents, then `extra`.
    pub fn configure(&self, extra: &str) {
        let agents: String =
            Agent::ALL.map(|agent| self.launch(agent).to_toml(agent.name())).concat();
        write(&self.home.join(".config/acp-switchboard/config.toml"), &(agents + extra));
    }
}

/// Where `scripts/install-agents` put the npm packages.
pub fn node_modules() -> PathBuf {
    PathBuf::from(std::env::var_os("LAB_DIR").expect("scripts/isolate sets LAB_DIR"))
        .join("node_modules")
}

/// The throw-away HOME that `scripts/isolate` made.
pub fn isolated_home() -> PathBuf {
    assert_isolated();
    std::env::home_dir().unwrap()
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Real agents run commands and call home, and the tests kill what they find running.
fn assert_isolated() {
    let init = fs::read_to_string("/proc/1/cmdline").unwrap_or_default();
    let own_processes = init.split('\0').nth(3) == Some("isolate");
    // A new namespace may hold unconfigured tunnel devices, so look for routes, not interfaces.
    let routes = fs::read_to_string("/proc/net/route").unwrap_or_default();
    let no_network = routes.lines().count() <= 1;
    assert!(
        own_processes && no_network,
        "real agents run only under scripts/isolate: use scripts/real-agents"
    );
}
