//! One test's stage, and the programs that it starts there.

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::editor::{Editor, Persona};
use crate::stage::agents::Agent;
use crate::stage::{self, FIXED_GREETING, Stage};
use crate::{processes, schema};

pub const SWITCHBOARD: &str = env!("CARGO_BIN_EXE_acp-switchboard");

/// Held for a whole test, which takes every other process in the namespace for its own.
static ALONE: Mutex<()> = Mutex::new(());

pub struct Lab {
    stage: Stage,
    recordings: AtomicUsize,
    _alone: MutexGuard<'static, ()>,
}

impl Lab {
    /// The test's HOME is a folder called `name`.
    pub fn new(name: &str) -> Self {
        Self {
            _alone: ALONE.lock(),
            stage: Stage::new(stage::isolated_home().join(name)),
            recordings: AtomicUsize::new(0),
        }
    }

    /// Runs in the project, with this test's HOME, and with stderr kept there.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let stderr =
            std::fs::File::options().create(true).append(true).open(self.home.join("stderr.log"));
        let mut command = Command::new(program);
        command.current_dir(&self.project).env("HOME", &self.home).stderr(stderr.unwrap());
        command
    }

    /// An editor on the switchboard. All that the switchboard says is held to the schema when the
    /// test ends.
    pub fn editor(&self, persona: Persona, args: &[&str]) -> Editor {
        let recording = self.recording(self.recordings.fetch_add(1, Ordering::Relaxed));
        let mut command = self.command(SWITCHBOARD);
        command.arg("--record").arg(recording).args(args);
        Editor::start(command, persona)
    }

    /// The agent by itself, with no switchboard.
    pub fn agent_command(&self, agent: Agent) -> Command {
        let launch = self.launch(agent);
        let mut command = self.command(launch.command);
        command.args(launch.args).envs(launch.env);
        command
    }

    pub fn greeting_is_fixed(&self) -> bool {
        std::fs::read_to_string(self.project.join("greeting.txt")).unwrap() == FIXED_GREETING
    }

    /// Checks that `agent` did the script `FIX`, then undoes the edit for the next agent.
    pub fn assert_fixed_by(&self, agent: Agent) {
        assert!(self.greeting_is_fixed(), "{agent:?} did not edit the file");
        let heard = self.model.first_heard(agent, "checked 1 greeting");
        assert!(heard.is_some(), "{agent:?} did not run the command");
        self.reset_project();
    }

    fn recording(&self, number: usize) -> PathBuf {
        self.home.join(format!("recording-{number}.jsonl"))
    }
}

impl Deref for Lab {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let mut left = processes::left_after(Duration::from_secs(5));
        while !left.is_empty() {
            processes::kill(&left);
            left = processes::left_after(Duration::from_millis(200));
        }
        if !std::thread::panicking() {
            for number in 0..*self.recordings.get_mut() {
                schema::assert_valid(&self.recording(number));
            }
        }
    }
}
